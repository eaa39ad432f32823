"""Leaving each row out by reweighting the draws (Vehtari et al., 2024), a block of rows at a time."""

import numpy as np
from arviz_stats.base import array_stats

from bayescompare.estimators.bayesian_model import BayesianModel
from bayescompare.posterior.near_certain import most_misclassified
from bayescompare.posterior.pareto import smoothed
from bayescompare.posterior.runs import Run, evenly, take
from bayescompare.support.arrays import Array, Parameters, row_blocks
from bayescompare.support.progress import progress

GOOD_K = 0.7
_FINITE_VARIANCE_K = 0.5
_WIDE_SPREAD = 0.35  # as of a row that settles half of its own fitted value
_CALM = np.log(2)  # where no draw has twice the typical weight, there is no tail to smooth or to fear
_FEWEST_EFFECTIVE = 0.1  # the share of draws below which weights are distrusted, whatever their k
_SLIGHT = 0.1  # a row whose loss cannot be much more than this is spared a refit
_CALM_DRAWS = 250  # enough for the prediction of a row whose weights are calm


class Reweighting:
    """Each array has one entry for each of `rows`. Refits replace those that are `unreliable`."""

    def __init__(self, problem: BayesianModel, run: Run, rows: Array, rng: np.random.Generator) -> None:
        self.problem, self.run, self.rows = problem, run, rows
        density = problem.density()
        assert density is not None
        self.density = density
        self.points = self.density.points(run.draws, rng)
        self.log_prior = problem.log_prior(run.draws)
        first = slice(1)
        self.constant = float(
            problem.log_likelihood(take(run.draws, first), rows[first]).item()
            - self.density.log_likelihood(self.points[first], rows[first]).item()
        )
        classes = problem.data.classes
        self.prediction = np.empty(len(rows) if classes is None else (len(rows), len(classes)))
        self.score = np.empty(len(rows))  # log p(y_i | x_i, other rows)
        self.fitted = np.empty(len(rows))  # log p(y_i | x_i, all rows)
        self.sensitivity = np.empty(len(rows))  # see `Problem.choice_correction`
        self.k = np.full(len(rows), np.nan)  # stays NaN where the weights have no tail to fit
        self.near_certain = np.zeros(len(rows), dtype=bool)
        self.unreliable = np.zeros(len(rows), dtype=bool)
        self.influence = np.zeros(run.count)  # of each draw on the total: rows' errors are not independent
        self.refit_variance = 0.0
        with progress("Leaving each row out", total=len(rows)) as task:
            for block in row_blocks(len(rows), run.count, 2**18):
                self._reweight(np.arange(block.start, block.stop))
                task.done = block.stop

    def monte_carlo_error(self) -> float:
        series = self.influence.reshape(self.run.chains, -1) * self.run.count
        error = array_stats.mcse(series, method="mean") if np.ptp(series) else 0.0
        return float(np.sqrt(error**2 + self.refit_variance))

    def average(self, draws: Parameters, weights: Array, at: Array) -> Array:
        """The predictions for `rows[at]`, summed over draws under rows × draws weights."""
        expected = self.problem.fitted_values(draws, self.rows[at])
        return np.einsum("rd,rd...->r...", weights, expected)

    def _reweight(self, at: Array) -> None:
        # Along a contiguous axis NumPy sums pairwise, which is accurate enough in single precision.
        values = np.ascontiguousarray(self.density.log_likelihood(self.points, self.rows[at]))
        row_weights = self.density.row_weights[self.rows[at], None].astype(values.dtype)
        lowest, highest = values.min(1, keepdims=True), values.max(1, keepdims=True)
        is_calm = (row_weights * (values.mean(1, keepdims=True) - lowest))[:, 0] < _CALM
        raw = np.exp(row_weights * (lowest - values))
        weights = raw.copy()
        if not is_calm.all():
            spread = row_weights[~is_calm, 0] * values[~is_calm].std(1)
            weights[~is_calm] = self._smoothed(weights[~is_calm], spread, at[~is_calm])
        weights /= weights.sum(1, keepdims=True)
        likelihood = np.exp(values - highest)
        joint = weights * likelihood
        held_out = np.maximum(joint.sum(1).astype(float), 1e-30)
        self.score[at] = self.constant + highest[:, 0] + np.log(held_out)
        self.fitted[at] = self.constant + highest[:, 0] + np.log(likelihood.mean(1))
        self.sensitivity[at] = weights @ (self.log_prior.mean() - self.log_prior).astype(weights.dtype)
        if self.problem.data.classes is not None:
            is_doubted = self.unreliable[at] & (self.score[at] > -_SLIGHT)
            self._spare_near_certain(raw[is_doubted], at[is_doubted])
        kept = ~self.unreliable[at]
        self.influence += (kept / held_out).astype(joint.dtype) @ joint - kept.astype(joint.dtype) @ weights
        self._predict(weights[:, evenly(self.run.count, _CALM_DRAWS)][is_calm], at[is_calm], _CALM_DRAWS)
        self._predict(weights[~is_calm & kept], at[~is_calm & kept], self.run.count)

    def _smoothed(self, weights: Array, spread: Array, at: Array) -> Array:
        """`spread` is the sd of the log weights.

        An estimate of k is noisy, and a row that passes by luck is scored too well. On a wide table
        that adds up, so the more a row's weights vary, the lower the k that it is allowed.
        """
        weights, self.k[at] = smoothed(weights)
        effective = weights.mean(1) ** 2 / np.square(weights).mean(1)
        allowed = np.where(spread > _WIDE_SPREAD, _FINITE_VARIANCE_K, GOOD_K)
        self.unreliable[at] = (self.k[at] > allowed) | (effective < _FEWEST_EFFECTIVE)
        return weights

    def _spare_near_certain(self, weights: Array, at: Array) -> None:
        if len(at):
            data, rows = self.problem.data, self.rows[at]
            probabilities = self.problem.fitted_values(self.run.draws, rows)
            bounds = np.array(
                list(map(most_misclassified, probabilities, data.y[rows], weights.astype(float)))
            )
            spared = at[bounds < _SLIGHT]
            self.near_certain[spared], self.unreliable[spared] = True, False

    def _predict(self, weights: Array, at: Array, most: int) -> None:
        if len(at):
            weights = weights / weights.sum(1, dtype=float, keepdims=True)
            self.prediction[at] = self.average(
                take(self.run.draws, evenly(self.run.count, most)), weights, at
            )
