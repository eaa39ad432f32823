"""Scoring a row from draws of the posterior without it, where reweighting cannot reach that far.

An outlier's density given the other rows is itself a tail average, which the new draws alone would
miss. It is also the ratio of the two posteriors' constants, so it is bridged between both sets of
draws. Where those barely overlap, each is first mapped onto its own frame (Meng and Schilling, 2002).
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import logsumexp

from bayescompare.posterior.bridge import Bridge, bridge
from bayescompare.posterior.hmc import Chains, acceptance
from bayescompare.posterior.psis import Reweighting
from bayescompare.posterior.runs import evenly
from bayescompare.posterior.trajectories import Trace
from bayescompare.posterior.whitening import Stretch, Whitening
from bayescompare.solvers.threads import one_blas_thread
from bayescompare.support.arrays import Array, row_blocks
from bayescompare.support.progress import progress

_WINDOWS = (6, 8)  # iterations between fits of a row's shift and stretch
_ITERATIONS = 40
_MOST_CHAINS = 16  # for one row
_GROSS = 1000  # a loss that single precision cannot take out of the sum over rows again
_CORRELATION = 2.0  # draws that are worth one independent draw
_CLOSE_ENOUGH = 0.08  # the error in a row's score at which a plain bridge will do


def refit(held: Reweighting, rng: np.random.Generator) -> None:
    """Replace what `held` says of its unreliable rows."""
    count = int(held.unreliable.sum())
    # Rows' errors average out, so the more there are, the fewer chains each needs.
    fewest = int(np.clip(96 // count, 2, _MOST_CHAINS))
    with progress("Refitting without the most influential rows", total=count) as task, one_blas_thread():
        refitter = _Refitter(held, rng)
        for chains_a_row in sorted({fewest, _MOST_CHAINS}):
            todo = np.setdiff1d(np.flatnonzero(held.unreliable), list(refitter.gross))
            for batch in row_blocks(len(todo), chains_a_row, 128):
                refitter.together(todo[batch], chains_a_row)
                task.done = count - int(held.unreliable.sum())
        for at in np.flatnonzero(held.unreliable).tolist():
            refitter.alone(at)


class _Refitter:
    def __init__(self, held: Reweighting, rng: np.random.Generator) -> None:
        self.held, self.rng, self.density = held, rng, held.density
        self.step = float(np.mean(held.run.stats.get("step_size", 0.3)))
        self.points = held.points[evenly(len(held.points), max(500, 4 * len(self.density.mode)))]
        self.gross: set[int] = set()
        self.frame = Whitening.at_mode(self.density)
        self.z = solve_triangular(self.density.root.T, (self.points - self.density.mode).T).T
        for _ in range(2):  # each pass is shrunk towards the frame before it
            self.energy, gradients = self.frame.evaluate(self.z)
            self.frame, self.z = self.frame.improved(self.z, gradients)

    def together(self, at: Array, chains_a_row: int) -> None:
        """Refit many rows in one matrix, changing the frame only along the direction that each row holds."""
        rows = self.held.rows[at]
        values = self.density.log_likelihood(self.points, rows) * self.density.row_weights[rows, None]
        worst = self.z[values.argmin(1)]
        pull = replace(self.frame, omit=rows).evaluate(worst)[1] - self.frame.evaluate(worst)[1]
        pull /= np.maximum(np.linalg.norm(pull, axis=1, keepdims=True), 1e-30)
        owners = np.arange(len(rows)).repeat(chains_a_row)
        stretch = Stretch(pull[owners], np.zeros(len(owners)), np.ones(len(owners)))
        # Chains start at distinct draws, picked by their importance weights.
        starts = np.argsort(values - self.rng.gumbel(size=values.shape))[:, :chains_a_row].ravel()
        chains = Chains(
            replace(self.frame, omit=rows[owners], stretch=stretch), self.z[starts], self.rng, self.step
        )
        for iterations in _WINDOWS:
            stretch, z = _restretched(stretch, chains.tune(iterations), chains_a_row)
            chains.move(replace(chains.frame, stretch=stretch), z)
        self.step = chains.step
        trace = chains.draw(_ITERATIONS)
        for number, position in enumerate(at):
            first = np.array([number * chains_a_row])
            own = Trace(*(values[:, owners == number] for values in trace))
            frame = replace(self.frame, omit=rows[[number]], stretch=stretch.take(first))
            if self.density.log_likelihood(frame.place(own.z[-1]), frame.omit).min() < -_GROSS:
                self.gross.add(position)
            elif acceptance(own).mean() > 0.4:
                self._score(position, frame, np.log(stretch.factor[first[0]]), own, is_last=False)

    def alone(self, at: int) -> None:
        """Refit one row with a whole warm-up, as it changes the posterior in more than one direction."""
        density = self.density.in_double() if at in self.gross else self.density
        centre, root = self.frame.centre.astype(density.dtype), self.frame.root.astype(density.dtype)
        frame = Whitening(density, centre, root, self.held.rows[[at]])
        chains = Chains(frame, self.z[evenly(len(self.z), _MOST_CHAINS)], self.rng, self.step)
        chains.warm_up()
        growth = np.linalg.slogdet(chains.frame.root)[1] - np.linalg.slogdet(root)[1]
        self._score(at, chains.frame, growth, chains.draw(2 * _ITERATIONS), is_last=True)

    def _score(self, at: int, frame: Whitening, growth: float, trace: Trace, is_last: bool) -> None:
        """`growth` is the log of `frame`'s volume over that of the full posterior's frame."""
        held, row = self.held, frame.omit
        z = trace.z.reshape(-1, trace.z.shape[-1])
        points = frame.place(z).astype(frame.density.dtype)
        new, old = (self.density.log_likelihood(each, row)[0].astype(float) for each in (points, held.points))
        weight = self.density.row_weights[row[0]]
        link = bridge(weight * new, weight * old)
        if _error(link) > _CLOSE_ENOUGH:
            some = evenly(len(self.z), 2 * len(z))
            at_new = trace.potential.ravel() - self.frame.evaluate(z)[0]
            at_old = frame.evaluate(self.z[some])[0] - self.energy[some]
            link = min(link, bridge(at_new - growth, at_old - growth), key=_error)
        # Weights that turn both sets of draws, pooled, into draws without the row.
        values = np.concatenate([new, old])
        log_weights = -np.logaddexp(np.log(len(new)), np.log(len(old)) + weight * values - link.log_ratio)
        log_weights -= logsumexp(log_weights)
        score = held.constant + logsumexp(log_weights + values)
        is_reliable = _error(link) < max(0.3, 0.005 * abs(score))
        if not is_reliable and not is_last:
            return
        weights, draws = np.exp(log_weights)[None], self.density.states(points)
        parts = (draws, weights[:, : len(new)]), (held.run.draws, weights[:, len(new) :])
        held.score[at] = score
        held.prediction[at] = sum(held.average(each, part, np.array([at]))[0] for each, part in parts)
        log_prior = np.concatenate([held.problem.log_prior(draws), held.log_prior])
        held.sensitivity[at] = held.log_prior.mean() - weights[0] @ log_prior
        held.refit_variance += min(_error(link), abs(score)) ** 2
        if is_reliable:
            held.unreliable[at] = False


def _error(link: Bridge) -> float:
    return float(np.sqrt(_CORRELATION * link.variance))


def _restretched(stretch: Stretch, trace: Trace, chains_a_row: int) -> tuple[Stretch, Array]:
    """`Whitening.improved` in one dimension, for each row from its own chains."""
    shape = (len(trace.z), -1, chains_a_row)
    position, slope = (stretch.along(each).astype(float).reshape(shape) for each in (trace.z, trace.gradient))
    variance = np.sqrt((position.var((0, 2)) + 0.01) / (slope.var((0, 2)) + 0.01))
    shift = (position.mean((0, 2)) - variance * slope.mean((0, 2))).repeat(chains_a_row)
    factor = np.sqrt(variance).repeat(chains_a_row)
    z = Stretch(stretch.directions, -shift / factor, 1 / factor).applied(trace.z[-1])
    return Stretch(stretch.directions, stretch.shift + stretch.factor * shift, stretch.factor * factor), z
