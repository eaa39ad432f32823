"""Leaving each row out by reweighting the draws (Vehtari et al., 2024), a block of rows at a time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from arviz_stats.base import array_stats

from bayescompare.estimators.bayesian_model import BayesianModel
from bayescompare.posterior.near_certain import most_misclassified
from bayescompare.posterior.pareto import smoothed
from bayescompare.posterior.runs import Run, evenly, take
from bayescompare.support.arrays import Array, Parameters, row_blocks
from bayescompare.support.progress import progress

if TYPE_CHECKING:
    from bayescompare.solvers.densities import Density

GOOD_K = 0.7
_FINITE_VARIANCE_K = 0.5
_WIDE_SPREAD = 0.35  # the sd of the log weights of a row whose leverage is about ½
_NEARLY_EQUAL = np.log(2)  # where no draw has twice the typical weight, there is no tail to smooth
_FEWEST_EFFECTIVE = 0.1  # the share of draws below which weights are distrusted, whatever their k
_NEGLIGIBLE_LOSS = 0.1  # a row whose loss cannot be much more than this needs no refit


def monte_carlo_variance(influence: Array, chains: int) -> float:
    """Of a total, from each draw's influence on it. Rows share their draws, so their errors do not add."""
    series = influence.reshape(chains, -1) * len(influence)
    return float(array_stats.mcse(series, method="mean")) ** 2 if np.ptp(series) else 0.0


class Reweighting:
    """Each array has one entry for each of `rows`. Refits replace those that are `unreliable`."""

    # A PyMC model's graph evaluates all of its rows whichever are asked for, so blocks are large.
    block_size = 2**23  # rows × draws
    prediction_draws = (1000, 1000)  # for a row whose weights are nearly equal, and for any other
    constant = 0.0  # what `log_likelihood` lacks

    def __init__(self, model: BayesianModel, run: Run, rows: Array) -> None:
        self.model, self.run, self.rows = model, run, rows
        self.log_prior = model.log_prior(run.draws) + np.zeros(run.count)
        self.prediction = np.empty((len(rows), *model.data.prediction_shape))
        self.score = np.empty(len(rows))  # log p(y_i | x_i, other rows)
        self.fitted = np.empty(len(rows))  # log p(y_i | x_i, all rows)
        self.sensitivity = np.empty(len(rows))  # see `BayesianModel.choice_correction`
        self.k = np.full(len(rows), np.nan)  # stays NaN where the weights have no tail to fit
        self.near_certain = np.zeros(len(rows), dtype=bool)
        self.unreliable = np.zeros(len(rows), dtype=bool)
        self.influence = np.zeros(run.count)  # of each draw on the total
        self.refit_variance = 0.0
        with progress("Leaving each row out", total=len(rows)) as task:
            for block in row_blocks(len(rows), run.count, self.block_size):
                self._reweight(np.arange(block.start, block.stop))
                task.done = block.stop

    @property
    def row_weights(self) -> Array:
        return self.model.data.row_weights

    def log_likelihood(self, rows: Array) -> Array:
        return self.model.log_likelihood(self.run.draws, rows)

    def needs_refit(self, rows: Array) -> Array:
        """Whether each row's weights are distrusted, however good they look."""
        return np.zeros(len(rows), dtype=bool)

    def monte_carlo_error(self) -> float:
        return float(np.sqrt(monte_carlo_variance(self.influence, self.run.chains) + self.refit_variance))

    def record_refit(
        self, at: int, score: float, error: float, parts: Sequence[tuple[Parameters, Array]]
    ) -> None:
        """`parts` are sets of draws, with the weights that make them the posterior without `rows[at]`."""
        self.score[at] = score
        self.prediction[at] = sum(self._average(draws, w[None], np.array([at]))[0] for draws, w in parts)
        priors = [
            self.log_prior if each is self.run.draws else self.model.log_prior(each) for each, _ in parts
        ]
        without = sum(np.sum(w * values) for (_, w), values in zip(parts, priors, strict=True))
        self.sensitivity[at] = self.log_prior.mean() - without
        self.refit_variance += min(error, abs(score)) ** 2

    def _average(self, draws: Parameters, weights: Array, at: Array) -> Array:
        """The predictions for `rows[at]`, summed over draws under rows × draws weights."""
        return np.einsum("rd,rd...->r...", weights, self.model.fitted_values(draws, self.rows[at]))

    def _reweight(self, at: Array) -> None:
        # Along a contiguous axis NumPy sums pairwise, which is accurate enough in single precision.
        values = np.ascontiguousarray(self.log_likelihood(self.rows[at]))
        row_weights = self.row_weights[self.rows[at], None].astype(values.dtype)
        lowest, highest = values.min(1, keepdims=True), values.max(1, keepdims=True)
        is_equal = (row_weights * (values.mean(1, keepdims=True) - lowest))[:, 0] < _NEARLY_EQUAL
        raw = np.exp(row_weights * (lowest - values))
        weights = raw.copy()
        if not is_equal.all():
            spread = row_weights[~is_equal, 0] * values[~is_equal].std(1)
            weights[~is_equal] = self._smoothed(weights[~is_equal], spread, at[~is_equal])
        weights /= weights.sum(1, keepdims=True)
        likelihood = np.exp(values - highest)
        joint = weights * likelihood
        held_out = np.maximum(joint.sum(1).astype(float), 1e-30)
        self.score[at] = self.constant + highest[:, 0] + np.log(held_out)
        self.fitted[at] = self.constant + highest[:, 0] + np.log(likelihood.mean(1))
        self.sensitivity[at] = weights @ (self.log_prior.mean() - self.log_prior).astype(weights.dtype)
        if self.model.data.classes is not None:
            is_doubted = self.unreliable[at] & (self.score[at] > -_NEGLIGIBLE_LOSS)
            self._accept_near_certain(raw[is_doubted], at[is_doubted])
        self.unreliable[at] |= self.needs_refit(self.rows[at]) & ~self.near_certain[at]
        kept = ~self.unreliable[at]
        self.influence += (kept / held_out).astype(joint.dtype) @ joint - kept.astype(joint.dtype) @ weights
        for which, most in zip((is_equal & kept, ~is_equal & kept), self.prediction_draws, strict=True):
            if which.any():
                some = evenly(self.run.count, most)
                shares = weights[:, some][which]
                shares = shares / shares.sum(1, dtype=float, keepdims=True)
                self.prediction[at[which]] = self._average(take(self.run.draws, some), shares, at[which])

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

    def _accept_near_certain(self, weights: Array, at: Array) -> None:
        if len(at):
            data, rows = self.model.data, self.rows[at]
            probabilities = self.model.fitted_values(self.run.draws, rows)
            bounds = np.array(
                list(map(most_misclassified, probabilities, data.y[rows], weights.astype(float)))
            )
            accepted = at[bounds < _NEGLIGIBLE_LOSS]
            self.near_certain[accepted], self.unreliable[accepted] = True, False


class DensityReweighting(Reweighting):
    """The same from a model's fast density, which works in single precision where it can."""

    block_size = 2**18

    def __init__(
        self, model: BayesianModel, run: Run, rows: Array, density: Density, rng: np.random.Generator
    ) -> None:
        self.density, self.points = density, density.points(run.draws, rng)
        self.prediction_draws = 250, run.count
        first = slice(1)
        self.constant = float(
            model.log_likelihood(take(run.draws, first), rows[first]).item()
            - density.log_likelihood(self.points[first], rows[first]).item()
        )
        super().__init__(model, run, rows)

    @property
    def row_weights(self) -> Array:
        return self.density.row_weights

    def log_likelihood(self, rows: Array) -> Array:
        return self.density.log_likelihood(self.points, rows)
