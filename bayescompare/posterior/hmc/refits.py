"""Scoring a row by HMC on the posterior without it, where importance sampling is unreliable.

The score is bridged between the draws with the row and without it; see `bridge`. Where those barely overlap,
each set is first mapped by its own whitening (Meng and Schilling, 2002).
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import logsumexp

from bayescompare.posterior.bridge import CLOSE_ENOUGH, bridge, is_reliable
from bayescompare.posterior.hmc.chains import Chains, acceptance
from bayescompare.posterior.hmc.trajectories import Trace
from bayescompare.posterior.hmc.whitening import Stretch, Whitening
from bayescompare.posterior.psis import DensityReweighting
from bayescompare.posterior.runs import evenly
from bayescompare.solvers.threads import one_blas_thread
from bayescompare.support.arrays import Array, row_blocks
from bayescompare.support.progress import progress

_WINDOWS = (6, 8)  # iterations between fits of a row's shift and stretch
_ITERATIONS = 40
_MOST_CHAINS = 16  # for one row
_HUGE_LOSS = 1000  # subtracting a larger loss from the sum over rows needs double precision


def refit(held: DensityReweighting, rng: np.random.Generator) -> None:
    """Replace the estimates of the unreliable rows."""
    count = int(held.unreliable.sum())
    # Rows' errors average out, so the more there are, the fewer chains each needs.
    fewest = int(np.clip(96 // count, 2, _MOST_CHAINS))
    with progress("Refitting without the most influential rows", total=count) as task, one_blas_thread():
        refitter = _Refitter(held, rng)
        for chains_a_row in sorted({fewest, _MOST_CHAINS}):
            todo = np.setdiff1d(np.flatnonzero(held.unreliable), list(refitter.needs_double))
            for batch in row_blocks(len(todo), chains_a_row, 128):
                refitter.together(todo[batch], chains_a_row)
                task.done = count - int(held.unreliable.sum())
        for at in np.flatnonzero(held.unreliable).tolist():
            refitter.alone(at)


class _Refitter:
    def __init__(self, held: DensityReweighting, rng: np.random.Generator) -> None:
        self.held, self.rng, self.density = held, rng, held.density
        self.step = float(np.mean(held.run.stats.get("step_size", 0.3)))
        self.points = held.points[evenly(len(held.points), max(500, 4 * len(self.density.mode)))]
        self.needs_double: set[int] = set()
        self.whitening = Whitening.at_mode(self.density)
        self.z = solve_triangular(self.density.root.T, (self.points - self.density.mode).T).T
        for _ in range(2):  # each pass is shrunk towards the whitening before it
            self.energy, gradients = self.whitening.evaluate(self.z)
            self.whitening, self.z = self.whitening.improved(self.z, gradients)

    def together(self, at: Array, chains_a_row: int) -> None:
        """Refit many rows in one matrix, changing the whitening only along each row's own gradient."""
        rows = self.held.rows[at]
        values = self.density.log_likelihood(self.points, rows) * self.density.row_weights[rows, None]
        worst = self.z[values.argmin(1)]
        pull = replace(self.whitening, omit=rows).evaluate(worst)[1] - self.whitening.evaluate(worst)[1]
        pull /= np.maximum(np.linalg.norm(pull, axis=1, keepdims=True), 1e-30)
        owners = np.arange(len(rows)).repeat(chains_a_row)
        stretch = Stretch(pull[owners], np.zeros(len(owners)), np.ones(len(owners)))
        # Chains start at distinct draws, picked by their importance weights.
        starts = np.argsort(values - self.rng.gumbel(size=values.shape))[:, :chains_a_row].ravel()
        chains = Chains(
            replace(self.whitening, omit=rows[owners], stretch=stretch), self.z[starts], self.rng, self.step
        )
        for iterations in _WINDOWS:
            stretch, z = _restretched(stretch, chains.tune(iterations), chains_a_row)
            chains.move(replace(chains.whitening, stretch=stretch), z)
        self.step = chains.step
        trace = chains.draw(_ITERATIONS)
        for number, position in enumerate(at):
            first = np.array([number * chains_a_row])
            own = Trace(*(values[:, owners == number] for values in trace))
            whitening = replace(self.whitening, omit=rows[[number]], stretch=stretch.take(first))
            if self.density.log_likelihood(whitening.place(own.z[-1]), whitening.omit).min() < -_HUGE_LOSS:
                self.needs_double.add(position)
            elif acceptance(own).mean() > 0.4:
                self._score(position, whitening, np.log(stretch.factor[first[0]]), own, is_last=False)

    def alone(self, at: int) -> None:
        """Refit one row with a whole warm-up, as it changes the posterior in more than one direction."""
        density = self.density.in_double() if at in self.needs_double else self.density
        centre, root = self.whitening.centre.astype(density.dtype), self.whitening.root.astype(density.dtype)
        whitening = Whitening(density, centre, root, self.held.rows[[at]])
        chains = Chains(whitening, self.z[evenly(len(self.z), _MOST_CHAINS)], self.rng, self.step)
        chains.warm_up()
        growth = np.linalg.slogdet(chains.whitening.root)[1] - np.linalg.slogdet(root)[1]
        self._score(at, chains.whitening, growth, chains.draw(2 * _ITERATIONS), is_last=True)

    def _score(self, at: int, whitening: Whitening, growth: float, trace: Trace, is_last: bool) -> None:
        """`growth` is the log of `whitening`'s volume over that of the full posterior's whitening."""
        held, row = self.held, whitening.omit
        z = trace.z.reshape(-1, trace.z.shape[-1])
        points = whitening.place(z).astype(whitening.density.dtype)
        new, old = (self.density.log_likelihood(each, row)[0].astype(float) for each in (points, held.points))
        weight = self.density.row_weights[row[0]]
        link = bridge(weight * new, weight * old)
        if link.error > CLOSE_ENOUGH:
            some = evenly(len(self.z), 2 * len(z))
            at_new = trace.potential.ravel() - self.whitening.evaluate(z)[0]
            at_old = whitening.evaluate(self.z[some])[0] - self.energy[some]
            link = min(link, bridge(at_new - growth, at_old - growth), key=lambda each: each.error)
        # Weights that turn both sets of draws, pooled, into draws without the row.
        values = np.concatenate([new, old])
        log_weights = -np.logaddexp(np.log(len(new)), np.log(len(old)) + weight * values - link.log_ratio)
        log_weights -= logsumexp(log_weights)
        score = held.constant + logsumexp(log_weights + values)
        if not is_reliable(score, link.error) and not is_last:
            return
        weights, draws = np.exp(log_weights), self.density.states(points)
        parts = (draws, weights[: len(new)]), (held.run.draws, weights[len(new) :])
        held.record_refit(at, score, link.error, parts)
        held.unreliable[at] = not is_reliable(score, link.error)


def _restretched(stretch: Stretch, trace: Trace, chains_a_row: int) -> tuple[Stretch, Array]:
    """`Whitening.improved` in one dimension, for each row from its own chains."""
    shape = (len(trace.z), -1, chains_a_row)
    position, slope = (stretch.along(each).astype(float).reshape(shape) for each in (trace.z, trace.gradient))
    variance = np.sqrt((position.var((0, 2)) + 0.01) / (slope.var((0, 2)) + 0.01))
    shift = (position.mean((0, 2)) - variance * slope.mean((0, 2))).repeat(chains_a_row)
    factor = np.sqrt(variance).repeat(chains_a_row)
    z = Stretch(stretch.directions, -shift / factor, 1 / factor).applied(trace.z[-1])
    return Stretch(stretch.directions, stretch.shift + stretch.factor * shift, stretch.factor * factor), z
