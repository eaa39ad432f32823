"""Newton's method without an L1 penalty. Between Hessians, L-BFGS corrects the last one."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import blas, lapack

from bayescompare.solvers.objective import Objective, Solution, not_converged, step_size
from bayescompare.solvers.schedule import HessianSchedule
from bayescompare.support.arrays import Array

_MEMORY = 25


def minimise_smooth(objective: Objective, start: Solution, tol: float, max_iter: int) -> Solution:
    """Stop when the estimated distance to the optimum, the next step, is under `tol`."""
    point, hessian = objective.at(_without_shift(objective, start.weights)), start.hessian
    size = point.weights.size
    schedule = HessianSchedule(objective, tol)
    diagonal, flatness = _diagonal_bound(objective), 1.0
    precondition = (lambda vector: vector / diagonal) if hessian is None else _cholesky_solver(hessian)
    pairs: list[tuple[Array, Array, float]] = []
    for iteration in range(1, max_iter + 1):
        if (hessian is None and schedule.cost(size) < 4) or schedule.is_due(size):
            hessian = objective.hessian(point.scores, dtype=schedule.refresh(size))
            objective.pin_shifts(hessian, np.arange(objective.columns.width))
            precondition, pairs = _cholesky_solver(hessian), []
        gradient = point.gradient.ravel()
        step = -_corrected(gradient, precondition, pairs, rescale=hessian is None).reshape(objective.shape)
        step = _without_shift(objective, step)
        distance = step_size(step, point.weights)
        if hessian is None:  # the step may then understate the distance along the flattest direction
            distance = max(distance, np.abs(precondition(gradient)).max() * flatness)
        if distance <= tol:
            return Solution(point.weights + step, iteration, hessian=hessian)
        if distance < 1e-4 and np.abs(gradient).max() <= objective.rounding(point):
            return Solution(point.weights, iteration, hessian=hessian)
        schedule.steps.append(distance)
        previous, point = point, objective.descend(point, step, refine=distance > 0.1 or size > 200)
        moved, change = (point.weights - previous.weights).ravel(), point.gradient.ravel() - gradient
        if (curvature := moved @ change) > 0:
            pairs = [*pairs[1 - _MEMORY :], (moved, change, curvature)]
            if hessian is None:
                flatness = max(flatness, moved @ (moved * diagonal) / curvature)
    raise not_converged("Newton's method", max_iter)


def _corrected(gradient: Array, precondition: Callable[[Array], Array], pairs: list, rescale: bool) -> Array:
    """The L-BFGS two-loop recursion: the inverse Hessian, updated by `pairs`, times the gradient."""
    vector, shares = gradient.copy(), []
    for moved, change, curvature in reversed(pairs):
        shares.append(blas.ddot(moved, vector) / curvature)
        vector = blas.daxpy(change, vector, a=-shares[-1])
    vector = precondition(vector)
    if rescale and pairs:
        _, change, curvature = pairs[-1]
        vector *= curvature / (change @ precondition(change))
    for (moved, change, curvature), share in zip(pairs, reversed(shares), strict=True):
        vector = blas.daxpy(moved, vector, a=share - blas.ddot(change, vector) / curvature)
    return vector


def _without_shift(objective: Objective, weights: Array) -> Array:
    """A symmetric loss has its optimum where the outputs' weights sum to zero."""
    return weights - weights.sum(0) / len(weights) if objective.loss.is_symmetric else weights


def _diagonal_bound(objective: Objective) -> Array:
    loss = objective.loss
    return np.concatenate([loss.curvature_at_zero * loss.size + 2 * objective.l2] * loss.outputs)


def _cholesky_solver(hessian: Array) -> Callable[[Array], Array]:
    factor, failed = lapack.dpotrf(hessian.T, clean=False)
    damping = 1e-13
    while failed:
        damped = hessian + np.diag(damping * hessian.diagonal() + 1e-3 * damping * hessian.max() + 1e-200)
        factor, failed = lapack.dpotrf(damped.T, clean=False)
        damping *= 100
    return lambda vector: blas.dtrsv(factor, blas.dtrsv(factor, vector, trans=1), overwrite_x=True)
