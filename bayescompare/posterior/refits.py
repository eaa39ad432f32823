"""Scoring a row from draws of the posterior without it, where reweighting cannot reach that far.

An outlier's density given the other rows is itself a tail average, which the new draws alone would
miss. It is also the ratio of the two posteriors' constants, so it is bridged between both sets of
draws. Where those barely overlap, each is first mapped onto its own frame (Meng and Schilling, 2002).
"""

from copy import copy

import numpy as np
from scipy.special import logsumexp

from bayescompare.posterior.bridge import Bridge, bridge
from bayescompare.posterior.frames import Frame, StretchedFrame
from bayescompare.posterior.hmc import Chains, Trace
from bayescompare.posterior.psis import Reweighting
from bayescompare.posterior.runs import evenly
from bayescompare.support.arrays import Array, row_blocks
from bayescompare.support.progress import progress

_WINDOWS = (6, 8)  # iterations between fits of a row's shift and stretch
_ITERATIONS = 40
_CORRELATION = 2.0  # draws that are worth one independent draw
_CLOSE_ENOUGH = 0.08  # the error in a row's score at which a plain bridge will do
_BLUR = 0.3


def refit(held: Reweighting, rng: np.random.Generator) -> None:
    """Replace what `held` says of its unreliable rows."""
    todo = np.flatnonzero(held.unreliable)
    # Rows' errors average out, so the more there are, the fewer chains each needs.
    chains_a_row = int(np.clip(96 // len(todo), 2, 16))
    with progress("Refitting without the most influential rows", total=len(todo)) as task:
        refitter = _Refitter(held, rng)
        for batch in row_blocks(len(todo), chains_a_row, 128):
            refitter.together(todo[batch], chains_a_row)
            task.done = batch.stop
        for at in np.flatnonzero(held.unreliable):
            refitter.alone(at)


class _Refitter:
    def __init__(self, held: Reweighting, rng: np.random.Generator) -> None:
        self.held, self.rng, self.density, self.step = held, rng, held.density, 0.5
        self.points = held.points[evenly(len(held.points), max(500, 4 * len(self.density.mode)))]
        self.frame = Frame(self.density, self.density.mode, self.density.root)
        self.z = self.frame.locate(self.points)
        for _ in range(2):  # each pass is shrunk towards the frame before it
            self.energy, gradients = _evaluate(self.frame, self.z)
            self.frame, self.z = self.frame.improved(self.z, gradients)

    def together(self, at: Array, chains_a_row: int) -> None:
        """Refit many rows in one matrix, changing the frame along one direction a row."""
        rows = self.held.rows[at]
        values = self.density.log_likelihood(self.points, rows) * self.density.row_weights[rows, None]
        # Chains start at distinct draws, picked by their importance weights.
        starts = np.argsort(values - self.rng.gumbel(size=values.shape))[:, :chains_a_row]
        worst = self.points[values.argmin(1)].astype(self.density.dtype)
        pull = (self.density.gradient(worst, rows) - self.density.gradient(worst)) @ self.frame.root.T
        pull /= np.maximum(np.linalg.norm(pull, axis=1, keepdims=True), 1e-30)
        frame = StretchedFrame(self.frame, rows.repeat(chains_a_row), pull.repeat(chains_a_row, axis=0))
        chains = Chains(frame, self.z[starts.ravel()], self.rng, self.step)
        for iterations in _WINDOWS:
            _restretch(frame, chains, chains.run(iterations, tune=True), chains_a_row)
        self.step = chains.step
        trace = chains.run(_ITERATIONS)
        for number, position in enumerate(at):
            own = slice(number * chains_a_row, (number + 1) * chains_a_row)
            if trace.acceptance[:, own].mean() > 0.4:
                self._score(
                    position, _one_chain(frame, own.start), np.log(frame.stretch[own.start]), trace, own
                )

    def alone(self, at: int) -> None:
        """Refit one row with a whole warm-up, as it changes the posterior in more than one direction."""
        frame = Frame(self.density, self.frame.centre, self.frame.root, omit=self.held.rows[at])
        chains = Chains(frame, self.z[evenly(len(self.z), 16)], self.rng, self.step)
        chains.warm_up()
        growth = [np.linalg.slogdet(each.root.astype(float))[1] for each in (chains.frame, self.frame)]
        self._score(at, chains.frame, growth[0] - growth[1], chains.run(2 * _ITERATIONS), slice(None), True)

    def _score(
        self, at: int, frame: Frame, growth: float, trace: Trace, own: slice, last: bool = False
    ) -> None:
        """`growth` is the log of `frame`'s volume over the full posterior's frame's."""
        held, row = self.held, self.held.rows[at : at + 1]
        z = trace.z[:, own].reshape(-1, trace.z.shape[-1])
        points = frame.place(z)
        new, old = (self.density.log_likelihood(each, row)[0].astype(float) for each in (points, held.points))
        weight = self.density.row_weights[row[0]]
        link = bridge(weight * new, weight * old)
        if _error(link) > _CLOSE_ENOUGH:
            some = evenly(len(self.z), 2 * len(z))
            at_new = trace.potential[:, own].ravel() - _evaluate(self.frame, z)[0]
            at_old = _evaluate(frame, self.z[some])[0] - self.energy[some]
            link = min(link, bridge(at_new - growth, at_old - growth), key=_error)
        # Weights that turn both sets of draws, pooled, into draws without the row.
        values = np.concatenate([new, old])
        log_weights = -np.logaddexp(np.log(len(new)), np.log(len(old)) + weight * values - link.log_ratio)
        log_weights -= logsumexp(log_weights)
        score = held.constant + logsumexp(log_weights + values)
        is_reliable = _error(link) < max(0.3, 0.005 * abs(score))
        if not is_reliable and not last:
            return
        weights, draws = np.exp(log_weights)[None], self.density.states(points)
        parts = (draws, weights[:, : len(new)]), (held.run.draws, weights[:, len(new) :])
        held.score[at] = score
        held.prediction[at] = sum(held.average(each, part, np.array([at]))[0] for each, part in parts)
        log_prior = np.concatenate([held.problem.log_prior(draws), held.log_prior])
        held.sensitivity[at] = held.log_prior.mean() - weights[0] @ log_prior
        held.refit_variance += min(_error(link), abs(score)) ** 2
        if is_reliable:
            held.k[at], held.unreliable[at] = 0, False


def _error(link: Bridge) -> float:
    return float(np.sqrt(_CORRELATION * link.variance))


def _evaluate(frame: Frame, z: Array) -> tuple[Array, Array]:
    parts = [frame.evaluate(z[block], _BLUR) for block in row_blocks(len(z), 1, 128)]
    return np.concatenate([part[0] for part in parts]), np.concatenate([part[1] for part in parts])


def _one_chain(frame: StretchedFrame, chain: int) -> Frame:
    one, part = copy(frame), slice(chain, chain + 1)
    one.rows, one.directions = frame.rows[part], frame.directions[part]
    one.shift, one.stretch = frame.shift[part], frame.stretch[part]
    return one


def _restretch(frame: StretchedFrame, chains: Chains, trace: Trace, chains_a_row: int) -> None:
    """`Frame.improved` in one dimension, for each row from its own chains."""
    shape = (len(trace.z), -1, chains_a_row)
    position, slope = (frame.along(values).reshape(shape) for values in (trace.z, trace.gradient))
    variance = np.sqrt((position.var((0, 2)) + 0.01) / (slope.var((0, 2)) + 0.01))
    shift = (position.mean((0, 2)) - variance * slope.mean((0, 2))).repeat(chains_a_row)
    stretch = np.sqrt(variance).repeat(chains_a_row)
    here = frame.along(chains.z)
    chains.z = chains.z + ((here - shift) / stretch - here)[:, None] * frame.directions
    frame.shift, frame.stretch = frame.shift + frame.stretch * shift, frame.stretch * stretch
