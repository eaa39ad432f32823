"""Naive Bayes in closed form. Every prior is conjugate, so counts and moments give the whole posterior.

`smoothing` adds that many pseudo-observations to each class, with each column's overall mean and variance.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import xlogy

from bayescompare.solvers.ridge import log_student_t
from bayescompare.support.arrays import Array, Parameters, row_blocks


@dataclass(frozen=True)
class Gaussians:
    """The Normal-Gamma posterior of the numeric columns. Arrays are `(..., classes, columns)`."""

    count: Array  # rows plus pseudo-observations
    mean: Array
    squares: Array  # the sum of squares about `mean`, including the pseudo-observations
    shared: bool  # whether the classes have one variance

    @classmethod
    def from_moments(
        cls, count: Array, mean: Array, squares: Array, smoothing: float, extra: Array, shared: bool
    ) -> Gaussians:
        """The posterior from each class's own moments. `extra` is added to every variance."""
        total = np.maximum(count.sum(-2, keepdims=True), 1e-300)
        centre = (count * mean).sum(-2, keepdims=True) / total
        distance = (mean - centre) ** 2
        variance = (squares + count * distance).sum(-2, keepdims=True) / total
        share = smoothing / np.maximum(count + smoothing, 1e-300)
        squares = squares + smoothing * variance + count * (share * distance + extra)
        return cls(count + smoothing, mean + share * (centre - mean), squares, shared)

    def pooled(self, values: Array) -> Array:
        return values.sum(-2, keepdims=True) if self.shared else values

    @property
    def variance(self) -> Array:
        """The variance at the mode."""
        return self.pooled(self.squares) / self.pooled(self.count)

    @property
    def df(self) -> Array:
        return self.pooled(self.count - 1) + 2

    def draws(self, rng: np.random.Generator, count: int) -> tuple[Array, Array]:
        """Independent draws of the means and the precisions."""
        precision = rng.chisquare(self.df, (count, *self.df.shape)) / self.pooled(self.squares)
        return self.mean + rng.standard_normal((count, *self.mean.shape)) / np.sqrt(
            precision * self.count
        ), precision

    def log_predictive(self, values: Array) -> Array:
        """Log predictive densities of shape rows × classes × columns, for rows × columns of values."""
        spread = self.pooled(self.squares) * (1 + 1 / self.count)
        return log_student_t((values[:, None] - self.mean) ** 2, spread, self.df)


def _without_rows(
    count: Array, mean: Array, squares: Array, values: Array, removed: Array
) -> tuple[Array, ...]:
    """Rows × classes × columns of moments, each without its row; `removed` is its weight in each class."""
    removed = removed[:, :, None] * ~np.isnan(values)[:, None]
    deviation = np.nan_to_num(values)[:, None] - mean
    left = count - removed
    left[left < 1e-12 * count] = 0
    fraction = np.divide(removed, left, out=np.zeros_like(left), where=left > 0)
    remaining = squares - fraction * count * deviation**2
    remaining[remaining < 1e-13 * squares] = 0
    return left, mean - fraction * deviation, remaining


@dataclass(frozen=True)
class Counts:
    """The sufficient statistics of the training rows, and the prior. Numeric columns are standardised."""

    classes: Array  # the rows of each class
    count: Array  # this and the next two are classes × numeric columns
    mean: Array
    squares: Array
    levels: list[Array]  # for each categorical column, classes × levels
    shared: bool
    smoothing: float
    class_smoothing: float
    class_prior: Array | None  # if it is fixed
    extra: Array  # added to each column's variance

    @cached_property
    def gaussians(self) -> Gaussians:
        if not self.count.any():  # the prior alone
            rows = self.count + self.smoothing
            return Gaussians(rows, self.count, rows, self.shared)
        return Gaussians.from_moments(
            self.count, self.mean, self.squares, self.smoothing, self.extra, self.shared
        )

    def prior(self) -> Counts:
        return replace(
            self, classes=0 * self.classes, count=0 * self.count, levels=[0 * table for table in self.levels]
        )

    def _state(
        self, class_probability: Array, numeric: tuple[Array, Array] | None, tables: list[Array]
    ) -> Parameters:
        state = {"class_probability": class_probability} if self.class_prior is None else {}
        if numeric is not None and self.count.size:
            state |= {"mean": numeric[0], "precision": numeric[1][..., 0, :] if self.shared else numeric[1]}
        return state | ({"level_probability": np.concatenate(tables, -1)} if tables else {})

    def parameters(self, state: Parameters) -> tuple[Array, Array, Array, list[Array]]:
        """From a state or draws: class probabilities, means, variances, and each column's levels."""
        class_probability = state["class_probability"] if self.class_prior is None else self.class_prior
        tables = []
        if self.levels:
            ends = np.cumsum([table.shape[1] for table in self.levels])
            tables = np.split(state["level_probability"], ends[:-1], axis=-1)
        if not self.count.size:
            nothing = np.empty((*(tables[0].shape[:-1] if tables else class_probability.shape), 0))
            return class_probability, nothing, nothing, tables
        variance = 1 / (state["precision"][..., None, :] if self.shared else state["precision"])
        return class_probability, state["mean"], variance, tables

    def mode(self) -> Parameters:
        tables = [_shares(table + self.smoothing) for table in self.levels]
        numeric = self.gaussians.mean, 1 / self.gaussians.variance
        return self._state(_shares(self.classes + self.class_smoothing), numeric, tables)

    def draws(self, rng: np.random.Generator, count: int) -> Parameters:
        """Independent draws of every parameter whose distribution is proper."""
        gaussians = self.gaussians
        is_proper = (gaussians.df > 0).all() and gaussians.count.all()
        return self._state(
            _dirichlet_draws(rng, self.classes + self.class_smoothing + 1, count),
            gaussians.draws(rng, count) if is_proper else None,
            [_dirichlet_draws(rng, table + self.smoothing + 1, count) for table in self.levels],
        )

    def log_density(self, state: Parameters) -> Array:
        """The log posterior of a state or of draws, up to a constant."""
        class_probability, mean, variance, tables = self.parameters(state)
        gaussians = self.gaussians
        squares = gaussians.squares + gaussians.count * (mean - gaussians.mean) ** 2
        total = -0.5 * (gaussians.count * np.log(variance) + squares / variance).sum((-2, -1))
        for counts, table in zip(self.levels, tables, strict=True):
            total += xlogy(counts + self.smoothing, table).sum((-2, -1))
        return total + xlogy(self.classes + self.class_smoothing, class_probability).sum(-1)

    def violation(self, state: Parameters) -> float:
        """The largest difference of a state from the closed-form mode, relative where that exceeds 1."""
        errors = [
            np.abs(state[name] - best) / np.maximum(np.abs(best), 1) for name, best in self.mode().items()
        ]
        return float(max((error.max() for error in errors), default=0))

    def log_predictive(self, numbers: Array, codes: Array) -> Array:
        """Classes × rows of `log p(x, y | training rows)`."""
        joint = np.empty((len(self.classes), len(numbers)))
        for rows in row_blocks(len(numbers), self.count.size):
            joint[:, rows] = np.nansum(self.gaussians.log_predictive(numbers[rows]), axis=-1).T
        for table, column in zip(self.levels, codes.T, strict=True):
            joint += np.log(_shares(table + self.smoothing + 1))[:, np.maximum(column, 0)] * (column >= 0)
        return joint + self._log_class_prior(self.classes).T

    def leave_one_out(self, numbers: Array, codes: Array, y: Array, weights: Array) -> Array:
        """`log_predictive` of each training row from a fit to the others; NaN if that is improper."""
        joint = np.empty((len(y), len(self.classes)))
        for rows in row_blocks(len(y), self.count.size + len(self.classes), 2**15):
            removed = (y[rows, None] == np.arange(len(self.classes))) * weights[rows, None]
            joint[rows] = self._log_class_prior(self.classes - removed) + self._held_out_numbers(
                numbers[rows], removed
            )
            for table, column in zip(self.levels, codes[rows].T, strict=True):
                seen = table.T[np.maximum(column, 0)] - removed
                is_known = (column >= 0) & (seen.sum(1) > 1e-9 * weights[rows])
                total = table.sum(1) - removed + table.shape[1] * (self.smoothing + 1)
                joint[rows][is_known] += np.log((seen[is_known] + self.smoothing + 1) / total[is_known])
        return joint.T

    def _held_out_numbers(self, values: Array, removed: Array) -> Array:
        count, mean, squares = _without_rows(self.count, self.mean, self.squares, values, removed)
        gaussians = Gaussians.from_moments(count, mean, squares, self.smoothing, self.extra, self.shared)
        with np.errstate(divide="ignore", invalid="ignore"):
            densities = gaussians.log_predictive(values)
        # A column that is constant without this row would be left out of the fit to the others.
        commonest = np.take_along_axis(mean, count.argmax(1)[:, None], 1)  # a class with no cells has no mean
        varies = ((squares + count * (mean - commonest) ** 2).sum(1) > 1e-11) & ~np.isnan(values)
        return np.where(varies[:, None], np.where(np.isinf(densities), np.nan, densities), 0).sum(-1)

    def _log_class_prior(self, classes: Array) -> Array:
        fitted = _shares(classes + self.class_smoothing + 1)
        return np.atleast_2d(np.log(fitted if self.class_prior is None else self.class_prior))


def _shares(counts: Array) -> Array:
    return counts / counts.sum(-1, keepdims=True)


def _dirichlet_draws(rng: np.random.Generator, parameters: Array, count: int) -> Array:
    return _shares(rng.standard_gamma(parameters, (count, *parameters.shape)))
