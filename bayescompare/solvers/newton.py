"""Newton's method for smooth objectives. Between Hessians, L-BFGS updates the most recent one."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg import blas

from bayescompare.solvers.objective import Objective, Solution, not_converged, step_size
from bayescompare.solvers.preconditioners import (
    BlockPreconditioner,
    DiagonalPreconditioner,
    HessianPreconditioner,
)
from bayescompare.solvers.schedule import HessianSchedule
from bayescompare.support.arrays import Array

_MEMORY = 25

type Pairs = list[tuple[Array, Array, float]]


def minimise_smooth(
    objective: Objective,
    start: Solution,
    tol: float,
    max_iter: int,
    solve_in_row_space: Callable[[], Array] | None = None,
) -> Solution:
    """Stop when the next step is estimated to end within `tol` of the optimum.

    `solve_in_row_space`, if given, takes over when progress is slow.
    """
    schedule = HessianSchedule(objective, tol)
    point = objective.at(objective.without_shift(start.weights), in_single=start.hessian is not None)
    (outputs, width), size = objective.shape, point.weights.size
    preconditioner: Any = (
        DiagonalPreconditioner(objective)
        if start.hessian is None
        else HessianPreconditioner(start.hessian, start.factor)
    )
    pairs: Pairs = []
    overstatement = 1.0  # the largest factor by which the preconditioner has overstated the curvature
    is_correlated = False  # whether it has understated the curvature, as correlated columns make it do
    cost = schedule.cost(size)
    for iteration in range(1, max_iter + 1):
        is_diagonal = isinstance(preconditioner, DiagonalPreconditioner)
        may_use_block = is_diagonal and outputs > 1 and (is_correlated or iteration > 60)
        if solve_in_row_space:
            if schedule.is_due(schedule.kernel_cost(width)):
                return minimise_smooth(objective, Solution(solve_in_row_space(), 0), tol, max_iter)
        elif (is_diagonal and cost < 4) or schedule.is_due(cost):
            preconditioner, pairs, overstatement = _new_hessian(objective, point.scores, schedule), [], 1.0
        elif may_use_block and schedule.is_due(schedule.cost(width)):
            schedule.refresh(width)
            preconditioner, pairs, overstatement = BlockPreconditioner(objective, point.scores), [], 1.0
        gradient = point.gradient.ravel()
        step = objective.without_shift(_two_loop(-gradient, preconditioner, pairs).reshape(outputs, width))
        distance = step_size(step, point.weights)
        # The step may understate the error along a flat direction.
        if overstatement > 3 or not preconditioner.is_hessian:
            distance = max(distance, np.abs(preconditioner.solve(gradient)).max() * overstatement)
        has_converged = schedule.has_converged(distance)
        if not point.single_distance and (
            has_converged or (distance < 1e-4 and np.abs(gradient).max() <= objective.rounding(point))
        ):
            weights = point.weights + step * has_converged
            if not preconditioner.is_hessian:
                return Solution(weights, iteration)
            return Solution(weights, iteration, hessian=preconditioner.hessian, factor=preconditioner.factor)

        refine = distance > 0.1 or (size > 200 and not preconditioner.is_hessian)
        in_single = schedule.allows_single_precision(distance)
        previous, point = point, objective.descend(point, step, in_single, refine)
        moved, change = (point.weights - previous.weights).ravel(), point.gradient.ravel() - gradient
        if (curvature := moved @ change) > 0:
            pairs = [*pairs[1 - _MEMORY :], (moved, change, curvature)]
            if distance < 1e-3 or not preconditioner.is_hessian:
                ratio = preconditioner.norm(moved) / curvature
                overstatement, is_correlated = max(overstatement, ratio), is_correlated or ratio < 0.4
    raise not_converged("Newton's method", max_iter)


def _new_hessian(objective: Objective, scores: Array, schedule: HessianSchedule) -> HessianPreconditioner:
    dtype = schedule.refresh(objective.loss.outputs * objective.columns.width)
    preconditioner = HessianPreconditioner(objective.pin_shifts(objective.hessian(scores, dtype=dtype)))
    factor, hessian = preconditioner.factor, preconditioner.hessian
    if dtype is np.float32 and (factor.diagonal() ** 2 < 2e-4 * hessian.diagonal()).any():
        schedule.use_double_precision()  # single precision cannot resolve its smallest eigenvalues
        return _new_hessian(objective, scores, schedule)
    return preconditioner


def _two_loop(vector: Array, preconditioner: Any, pairs: Pairs) -> Array:
    """The L-BFGS two-loop recursion: the inverse preconditioner, updated by `pairs`, times `vector`."""
    alphas = []
    for moved, change, curvature in reversed(pairs):
        alphas.append(blas.ddot(moved, vector) / curvature)
        vector = blas.daxpy(change, vector, a=-alphas[-1])
    vector = preconditioner.solve(vector)
    if pairs and not preconditioner.is_hessian:
        _, change, curvature = pairs[-1]
        vector *= curvature / (change @ preconditioner.solve(change))
    for (moved, change, curvature), alpha in zip(pairs, reversed(alphas), strict=True):
        vector = blas.daxpy(moved, vector, a=alpha - blas.ddot(change, vector) / curvature)
    return vector
