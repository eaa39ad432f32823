"""Newton's method without an L1 penalty. Between Hessians, L-BFGS corrects the last one."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg import blas

from bayescompare.solvers.objective import Objective, Solution, not_converged, step_size
from bayescompare.solvers.preconditioners import DiagonalMetric, HessianMetric, SharedMetric
from bayescompare.solvers.schedule import HessianSchedule
from bayescompare.support.arrays import Array

_MEMORY = 25

type Pairs = list[tuple[Array, Array, float]]


def minimise_smooth(
    objective: Objective,
    start: Solution,
    tol: float,
    max_iter: int,
    shortcut: Callable[[], Array] | None = None,
) -> Solution:
    """Stop when the next step is estimated to end within `tol` of the optimum.

    `shortcut` gives the weights by way of the span of the rows, and is taken if progress is slow.
    """
    schedule = HessianSchedule(objective, tol)
    point = objective.at(objective.without_shift(start.weights), rough=start.hessian is not None)
    (outputs, width), size = objective.shape, point.weights.size
    metric: Any = (
        DiagonalMetric(objective) if start.hessian is None else HessianMetric(start.hessian, start.factor)
    )
    pairs: Pairs = []
    flatness = 1.0  # how far the metric has been seen to overstate the curvature
    is_correlated = False  # whether the columns' own curvatures have been seen to understate it
    cost = schedule.cost(size)
    for iteration in range(1, max_iter + 1):
        is_plain = isinstance(metric, DiagonalMetric)
        may_share = is_plain and outputs > 1 and (is_correlated or iteration > 60)
        if shortcut:
            if schedule.is_due(schedule.kernel_cost(width)):
                return minimise_smooth(objective, Solution(shortcut(), 0), tol, max_iter)
        elif (is_plain and cost < 4) or schedule.is_due(cost):
            metric, pairs, flatness = _new_hessian(objective, point.scores, schedule), [], 1.0
        elif may_share and schedule.is_due(schedule.cost(width)):
            schedule.refresh(width)
            metric, pairs, flatness = SharedMetric(objective, point.scores), [], 1.0
        gradient = point.gradient.ravel()
        step = objective.without_shift(_corrected(-gradient, metric, pairs).reshape(outputs, width))
        distance = step_size(step, point.weights)
        if flatness > 3 or not metric.is_hessian:  # the step may understate a flat direction's distance
            distance = max(distance, np.abs(metric.solve(gradient)).max() * flatness)
        has_arrived = schedule.has_arrived(distance)
        if not point.drift and (
            has_arrived or (distance < 1e-4 and np.abs(gradient).max() <= objective.rounding(point))
        ):
            weights = point.weights + step * has_arrived
            known = {"hessian": metric.hessian, "factor": metric.factor} if metric.is_hessian else {}
            return Solution(weights, iteration, **known)

        refine = distance > 0.1 or (size > 200 and not metric.is_hessian)
        previous, point = point, objective.descend(point, step, schedule.is_rough(distance), refine)
        moved, change = (point.weights - previous.weights).ravel(), point.gradient.ravel() - gradient
        if (curvature := moved @ change) > 0:
            pairs = [*pairs[1 - _MEMORY :], (moved, change, curvature)]
            if distance < 1e-3 or not metric.is_hessian:
                stated = metric.norm(moved) / curvature
                flatness, is_correlated = max(flatness, stated), is_correlated or stated < 0.4
    raise not_converged("Newton's method", max_iter)


def _new_hessian(objective: Objective, scores: Array, schedule: HessianSchedule) -> HessianMetric:
    dtype = schedule.refresh(objective.loss.outputs * objective.columns.width)
    metric = HessianMetric(objective.pin_shifts(objective.hessian(scores, dtype=dtype)))
    if dtype is np.float32 and (metric.factor.diagonal() ** 2 < 2e-4 * metric.hessian.diagonal()).any():
        schedule.distrust()  # its flattest directions are lost in the rounding
        return _new_hessian(objective, scores, schedule)
    return metric


def _corrected(vector: Array, metric: Any, pairs: Pairs) -> Array:
    """The L-BFGS two-loop recursion: the inverse of the metric, updated by `pairs`, times `vector`."""
    shares = []
    for moved, change, curvature in reversed(pairs):
        shares.append(blas.ddot(moved, vector) / curvature)
        vector = blas.daxpy(change, vector, a=-shares[-1])
    vector = metric.solve(vector)
    if pairs and not metric.is_hessian:
        _, change, curvature = pairs[-1]
        vector *= curvature / (change @ metric.solve(change))
    for (moved, change, curvature), share in zip(pairs, reversed(shares), strict=True):
        vector = blas.daxpy(moved, vector, a=share - blas.ddot(change, vector) / curvature)
    return vector
