"""A loss on a matrix, plus penalties: what every iterative solver minimises."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg.blas import dasum

from bayescompare.solvers.losses import Loss
from bayescompare.solvers.matrix import ALL, Columns
from bayescompare.support.arrays import Array
from bayescompare.support.errors import ConvergenceError


@dataclass(slots=True)
class Point:
    weights: Array
    scores: Array
    value: float  # the whole objective
    residuals: Array
    gradient: Array  # of all but the L1 penalty
    single_distance: float  # the length of the steps taken in single precision since it was last exact


@dataclass(slots=True, frozen=True)
class Solution:
    """A solver returns one only when it has met its optimality conditions."""

    weights: Array
    iterations: int
    history: list[float] = field(default_factory=list)
    loss: float | None = None  # where the solver has computed it already
    hessian: Array | None = None  # the last one used, to start a nearby problem from
    factor: Array | None = None  # its Cholesky factor, if it was computed
    working: Array | None = None  # the weights that `hessian` covers, if not all


@dataclass
class Objective:
    """`loss(weights · columnsᵀ) + Σ l1·|w| + Σ l2·w²`, with one l1 and one l2 a column."""

    columns: Columns
    loss: Loss
    l1: Array
    l2: Array

    @property
    def shape(self) -> tuple[int, int]:
        return self.loss.outputs, self.columns.width

    @property
    def is_free(self) -> Array:
        """The columns that no penalty touches."""
        return (self.l1 == 0) & (self.l2 == 0)

    def scaled(self, strength: float) -> Objective:
        return Objective(self.columns, self.loss, self.l1 * strength, self.l2 * strength)

    def take(self, rows: Any) -> Objective:
        return replace(self, columns=self.columns.take(rows), loss=self.loss.take(rows))

    def restricted(self, columns: Array) -> Objective:
        part = Columns(self.columns.block(ALL, columns))
        return Objective(part, self.loss, self.l1[columns], self.l2[columns])

    @cached_property
    def has_l1(self) -> bool:
        return bool(np.count_nonzero(self.l1))

    def penalty(self, weights: Array) -> float:
        return float(np.vdot(self.l2 * weights, weights)) + self._l1_penalty(weights)

    def _l1_penalty(self, weights: Array) -> float:
        return dasum((self.l1 * weights).ravel()) if self.has_l1 else 0.0

    def at(self, weights: Array, in_single: bool = False) -> Point:
        """With `in_single`, a large table is read in single precision, which is over twice as quick."""
        columns = self.columns.single if in_single else self.columns
        is_zero = not np.count_nonzero(weights)
        scores = np.zeros((len(weights), columns.rows)) if is_zero else columns.times(weights)
        loss, residuals = self.loss.total(scores)
        gradient = self._gradient(columns, residuals, weights)
        single_distance = 0.0 if columns is self.columns else 1.0
        return Point(
            weights, scores, float(loss) + self.penalty(weights), residuals, gradient, single_distance
        )

    def descend(self, point: Point, step: Array, in_single: bool = False, refine: bool = False) -> Point:
        """Go along `step` as far as lowers the objective enough; with `refine`, to near its lowest.

        Refining is for an objective without an L1 penalty. A step in single precision computes only changes,
        so that its errors shrink with the steps.
        """
        columns, largest = self.columns.single if in_single else self.columns, 0.0
        if (
            columns is not self.columns
            and (largest := float(np.abs(step).max())) <= 1e-4 * point.single_distance
        ):
            columns, largest = self.columns, 0.0
        if point.single_distance and not largest:
            return self.at(point.weights + step)
        change = columns.times(step)
        weights, scores, length = point.weights + step, point.scores + change, 1.0
        l1_slope = self._l1_penalty(weights) - self._l1_penalty(point.weights)
        slope = float(np.vdot(point.gradient, step)) + l1_slope
        size = self.loss.size
        rounding = (
            1e-14 * (point.value + size * (1 + _length(point.weights)))
            + 1e-6 * largest * (size * step.size) ** 0.5
        )
        for _ in range(60):
            loss, residuals = self.loss.total(scores)
            share = 0.0  # of the slope, that is left at the end of the step
            if refine and slope < 0:
                share = (np.vdot(residuals, change) + 2 * np.vdot(self.l2 * weights, step)) / slope
            if abs(share) > 0.05 and share < 1:
                length = min(max((1 - share) ** (-self.loss.secant_power if share > 0 else -1), 0.1), 5.0)
            elif (
                value := float(loss) + self.penalty(weights)
            ) <= point.value + 1e-4 * length * slope + rounding:
                if not largest:
                    return Point(
                        weights, scores, value, residuals, self._gradient(columns, residuals, weights), 0.0
                    )
                gradient = point.gradient + self._gradient(
                    columns, residuals - point.residuals, length * step
                )
                return Point(
                    weights, scores, value, residuals, gradient, point.single_distance + length * largest
                )
            else:
                length *= 0.4
            weights, scores, refine = point.weights + length * step, point.scores + length * change, False
        raise no_descent()

    def _gradient(self, columns: Columns, residuals: Array, weights: Array) -> Array:
        return self.without_shift(columns.transposed_times(residuals)) + self._ridge * weights

    @cached_property
    def _ridge(self) -> Array:
        return 2 * self.l2

    def without_shift(self, weights: Array) -> Array:
        """A symmetric loss is flat along a shift of all outputs, so any slope there is rounding error."""
        return weights - weights.sum(0) / len(weights) if self.loss.is_symmetric else weights

    def violation(self, point: Point) -> Array:
        """How far each weight is from its optimality condition."""
        signs = np.sign(point.weights)
        return np.maximum(np.abs(point.gradient + self.l1 * signs) - self.l1 * (signs == 0), 0)

    def rounding(self, point: Point) -> float:
        """The violation below which only rounding error remains."""
        return 1e-15 * dasum(point.residuals.ravel()) * (1 + _length(point.weights))

    def hessian(self, scores: Array, working: Array | None = None, dtype: Any = np.float64) -> Array:
        """The Hessian of all but the L1 penalty, on the flattened weights or the `working` ones."""
        diagonal, coupling = self.loss.curvature(scores)
        if self.loss.weights is not None:
            diagonal = diagonal * self.loss.weights
            coupling = None if coupling is None else coupling * np.sqrt(self.loss.weights)
        source = self.columns if dtype is np.float64 else self.columns.single
        outputs, width = self.shape
        chosen = np.arange(outputs * width) if working is None else working
        if coupling is None:
            hessian = source.weighted_grams(diagonal, ALL if len(chosen) == width else chosen, dtype)[0]
        elif working is None and self.loss.is_symmetric and width >= 15 * outputs:
            hessian = source.pairwise_gram(coupling, dtype)
        else:
            hessian = source.coupled_gram(diagonal, coupling, chosen, dtype)
        on_diagonal = hessian.reshape(-1)[:: len(hessian) + 1]
        if dtype is np.float32:
            on_diagonal *= 1 + 3e-7 * len(hessian) ** 0.5  # keeps it positive definite through the rounding
        on_diagonal += self._ridge[chosen % width]
        return hessian

    def mean_hessian(self, scores: Array) -> Array:
        """The mean of the Hessian's diagonal blocks, one an output."""
        weights = self.loss.curvature(scores)[0].mean(0)
        if self.loss.weights is not None:
            weights *= self.loss.weights
        return self.columns.single.weighted_grams(weights[None], ALL, np.float32)[0] + np.diag(self._ridge)

    def pin_shifts(self, hessian: Array, columns: Array | None = None, working: Array | None = None) -> Array:
        """Give a symmetric loss's Hessian curvature along a common shift of a column's weights.

        The named `columns` get `shift_curvature`. Without any, every column gets as much as it has.
        """
        if self.loss.is_symmetric:
            outputs, width = self.shape
            level: Any = self.shift_curvature
            if columns is None:
                columns = np.arange(width)
                level = hessian.diagonal().reshape(outputs, width).mean(0)[:, None, None] / outputs
            places = columns[:, None] + width * np.arange(outputs)
            places = places if working is None else working.searchsorted(places)
            hessian[places[:, :, None], places[:, None]] += level
        return hessian

    @property
    def shift_curvature(self) -> float:
        """Any positive number gives the same answers; this one is on the scale of the rest."""
        return 0.05 * self.loss.size / self.loss.outputs**2


def step_size(step: Array, weights: Array) -> float:
    """A step's largest entry, relative where the weight exceeds 1."""
    return float((np.abs(step) / np.maximum(np.abs(weights), 1)).max())


def not_converged(solver: str, iterations: int) -> ConvergenceError:
    return ConvergenceError(
        f"{solver} had not met its optimality conditions after {iterations} iterations. "
        "Raise max_iter, or use a stronger prior."
    )


def no_descent() -> ConvergenceError:
    return ConvergenceError("The solver found no step that lowers the objective; use a stronger prior.")


def _length(weights: Array) -> float:
    return float(np.vdot(weights, weights)) ** 0.5
