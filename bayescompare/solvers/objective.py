"""A loss on a matrix, plus penalties: what every iterative solver minimises."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bayescompare.solvers.losses import Loss, SquaredLoss
from bayescompare.solvers.matrix import ALL, Columns
from bayescompare.support.arrays import Array, row_blocks
from bayescompare.support.errors import ConvergenceError


@dataclass(slots=True)
class Point:
    weights: Array
    scores: Array
    value: float  # the whole objective
    residuals: Array
    gradient: Array  # of all but the L1 penalty
    drift: float  # the length of the steps taken in single precision since it was last exact


@dataclass(slots=True)
class Solution:
    """A solver returns one only when it has met its optimality conditions."""

    weights: Array
    iterations: int
    history: list[float] = field(default_factory=list)
    loss: float | None = None  # where the solver has it at no cost
    hessian: Array | None = None  # the last one used, to start a nearby problem from
    working: Array | None = None  # the weights that `hessian` covers, if not all


@dataclass(frozen=True)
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

    def penalty(self, weights: Array) -> Any:
        return (np.abs(weights) @ self.l1 + np.square(weights) @ self.l2).sum(-1)

    def at(self, weights: Array, rough: bool = False) -> Point:
        """With `rough`, a large table is read in single precision, which is over twice as quick."""
        columns = self.columns.single if rough else self.columns
        scores = columns.times(weights) if weights.any() else np.zeros((len(weights), columns.rows))
        loss, residuals = self.loss.total(scores)
        gradient = self._loss_gradient(columns, residuals) + 2 * self.l2 * weights
        drift = 0.0 if columns is self.columns else 1.0
        return Point(weights, scores, loss + self.penalty(weights), residuals, gradient, drift)

    def descend(self, point: Point, step: Array, rough: bool = False, refine: bool = False) -> Point:
        """Go along `step` as far as lowers the objective enough; with `refine`, to near its lowest.

        A rough step computes only changes, so that its errors shrink with the steps.
        """
        reach = float(np.abs(step).max())
        columns = self.columns.single if rough and reach > 1e-4 * point.drift else self.columns
        is_exact = columns is self.columns
        if is_exact and point.drift:
            return self.at(point.weights + step)
        change = columns.times(step)
        slope = np.vdot(point.gradient, step)
        promised = slope + ((np.abs(point.weights + step) - np.abs(point.weights)) @ self.l1).sum()
        rounding = 1e-14 * (abs(point.value) + self.loss.size * (1 + np.abs(point.weights).max()))
        if not is_exact:
            rounding += 1e-6 * reach * np.sqrt(self.loss.size * step.size)
        length = 1.0
        for _ in range(60):
            weights, scores = point.weights + length * step, point.scores + length * change
            loss, residuals = self.loss.total(scores)
            if refine:
                refine = False
                end_slope = np.vdot(residuals, change) + 2 * np.vdot(self.l2 * weights, step)
                if end_slope > slope and abs(end_slope) > -0.05 * slope:
                    length = min(max(slope / (slope - end_slope), 0.1), 5.0)
                    continue
            value = loss + self.penalty(weights)
            if value <= point.value + 1e-4 * length * promised + rounding:
                if is_exact:
                    gradient = self._loss_gradient(columns, residuals) + 2 * self.l2 * weights
                    return Point(weights, scores, value, residuals, gradient, 0.0)
                gradient = self._loss_gradient(columns, residuals - point.residuals)
                gradient += point.gradient + 2 * length * self.l2 * step
                return Point(weights, scores, value, residuals, gradient, point.drift + length * reach)
            length *= 0.4
        raise ConvergenceError("The solver found no step that lowers the objective; use a stronger prior.")

    def _loss_gradient(self, columns: Columns, residuals: Array) -> Array:
        return self.without_shift(columns.transposed_times(residuals))

    def without_shift(self, weights: Array) -> Array:
        """A symmetric loss is flat along a shift of all outputs, and rounding must not tilt it."""
        return weights - weights.sum(0) / len(weights) if self.loss.is_symmetric else weights

    def violation(self, point: Point) -> Array:
        """How far each weight is from its optimality condition."""
        signs = np.sign(point.weights)
        return np.maximum(np.abs(point.gradient + self.l1 * signs) - self.l1 * (signs == 0), 0)

    def rounding(self, point: Point) -> float:
        """The violation below which rounding error is all that is left."""
        return 1e-15 * float(np.abs(point.residuals).sum() * (1 + np.abs(point.weights).max()))

    def hessian(self, scores: Array, working: Array | None = None, dtype: Any = np.float64) -> Array:
        """The Hessian of all but the L1 penalty, on the flattened weights or the `working` ones."""
        outputs, width = self.shape
        output_of, column_of = np.divmod(np.arange(outputs * width) if working is None else working, width)
        bounds = np.searchsorted(output_of, np.arange(outputs + 1))
        needed: Any = ALL
        picks: list[Any] = [ALL] * outputs
        if working is not None and outputs == 1:
            needed = working
        elif working is not None:
            needed, places = np.unique(column_of, return_inverse=True)
            picks = np.split(places, bounds[1:-1])

        diagonal, coupling = self.loss.curvature(scores)
        if self.loss.weights is not None:
            diagonal = diagonal * self.loss.weights
            coupling = None if coupling is None else coupling * np.sqrt(self.loss.weights)
        roots = _flushed(np.sqrt(diagonal), dtype)
        size = len(column_of)
        hessian, source = np.zeros((size, size)), self.columns if dtype is np.float64 else self.columns.single
        for rows in row_blocks(self.columns.rows, size, max(2**17, 1000 * size)):
            block = source.block(rows, needed, dtype)
            parts = [block[:, pick] for pick in picks]
            if coupling is None:
                part = block * roots[0, rows, None]
                hessian += part.T @ part
                continue
            factors = _flushed(coupling[:, rows], dtype)
            stacked = np.hstack([part * factor[:, None] for part, factor in zip(parts, factors, strict=True)])
            product = -(stacked.T @ stacked)
            for part, root, start, stop in zip(parts, roots, bounds, bounds[1:], strict=False):
                part = part * root[rows, None]
                product[start:stop, start:stop] = part.T @ part
            hessian += product
        on_diagonal = hessian.reshape(-1)[:: size + 1]
        if dtype is np.float32:
            on_diagonal *= 1 + 3e-7 * np.sqrt(size)  # keeps it positive definite through the rounding
        on_diagonal += 2 * self.l2[column_of]
        return hessian

    def mean_hessian(self, scores: Array) -> Array:
        """The mean of the Hessian's diagonal blocks, one an output."""
        weights = self.loss.curvature(scores)[0].mean(0) * (
            1 if self.loss.weights is None else self.loss.weights
        )
        squared = replace(self, loss=SquaredLoss(weights, weights))
        return squared.hessian(scores[:1], dtype=np.float32)

    def pin_shifts(self, hessian: Array, columns: Array | None = None) -> Array:
        """Give a symmetric loss's full Hessian curvature along a common shift of a column's weights.

        The named `columns` get `shift_curvature`. Without any, every column gets as much as it has.
        """
        if self.loss.is_symmetric:
            outputs, width = self.shape
            level: Any = self.shift_curvature
            if columns is None:
                columns = np.arange(width)
                level = hessian.diagonal().reshape(outputs, width).mean(0)[:, None, None] / outputs
            hessian.reshape(outputs, width, outputs, width)[:, columns, :, columns] += level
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


def _flushed(values: Array, dtype: Any) -> Array:
    """Products of tiny float32 numbers are subnormal, which processors handle very slowly."""
    return values if dtype is np.float64 else (values * (values > 1e-12)).astype(dtype)
