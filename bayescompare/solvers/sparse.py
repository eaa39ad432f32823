"""Proximal Newton on a working set, for any loss with an L1 penalty."""

import numpy as np

from bayescompare.solvers.gradient import minimise_by_gradient
from bayescompare.solvers.objective import Objective, Solution, not_converged, step_size
from bayescompare.solvers.quadratic import minimise_quadratic
from bayescompare.solvers.schedule import LARGEST_HESSIAN, HessianSchedule
from bayescompare.support.arrays import Array


def minimise_sparse(objective: Objective, start: Solution, tol: float, max_iter: int) -> Solution:
    """Stop when no zero weight wants to move and the next step ends within `tol` of the optimum."""
    point, working = objective.at(start.weights, rough=start.hessian is not None), start.working
    hessian = None if start.hessian is None else start.hessian.copy()
    l1, schedule = np.concatenate([objective.l1] * objective.loss.outputs), HessianSchedule(objective, tol)
    is_small = schedule.cost(len(l1)) < 0.9
    is_stale = hessian is None or working is None
    for iteration in range(1, max_iter + 1):
        weights, gradient = point.weights.ravel(), point.gradient.ravel()
        violation, rounding = objective.violation(point).ravel(), objective.rounding(point)
        worst, outside = violation.max(), 0.0
        if worst <= rounding and point.drift:
            point = objective.at(point.weights)
            continue
        if worst <= rounding:
            return Solution(point.weights, iteration, hessian=hessian, working=working)
        if working is not None and len(working) < len(l1):
            violation[working] = 0
            outside = violation.max()
        if hessian is None or working is None or is_stale or outside > 0.3 * worst:
            working, outside = working_set(weights, gradient, l1, is_small)
            if len(working) > LARGEST_HESSIAN:
                return minimise_by_gradient(objective, point.weights, tol, 100 * max_iter)
            covered = None if len(working) == len(l1) else working
            hessian = objective.hessian(point.scores, covered, schedule.refresh(len(working)))

        target, rough = weights[working], np.zeros(len(working)) + 1e-4 * worst
        # As a ridge, `rough` bounds the step where the loss has gone flat.
        is_solved = minimise_quadratic(
            hessian, rough, l1[working], -gradient[working], target, rough + rounding / 2, 20
        )
        step = np.zeros(objective.shape)
        step.ravel()[working] = target - weights[working]
        distance = step_size(step, point.weights)
        if not is_solved and not distance < 1e5 and schedule.distrust():
            is_stale = True  # rounding has left the Hessian indefinite
            continue
        if schedule.has_arrived(distance) and outside <= rounding and not point.drift:
            return Solution(point.weights + step, iteration, hessian=hessian, working=working)
        # Going beyond the step is safe only from zero, where no weight can change sign.
        point = objective.descend(point, step, schedule.is_rough(distance), not np.count_nonzero(weights))
        if not (is_stale := schedule.is_due(schedule.cost(len(working)))):
            moved, change = point.weights.ravel() - weights, point.gradient.ravel() - gradient
            _update(hessian, moved[working], change[working])
    raise not_converged("The proximal Newton method", max_iter)


def working_set(weights: Array, gradient: Array, l1: Array, everything: bool = False) -> tuple[Array, float]:
    """The non-zero weights and the zeros nearest to moving, and the worst violation left outside."""
    if everything:
        return np.arange(len(l1)), 0.0
    kept = (weights != 0) | (l1 == 0)
    excess = np.where(kept, np.inf, np.abs(gradient) - l1)
    near, nonzero = int(np.count_nonzero(excess > -0.1 * l1)), int(np.count_nonzero(kept))
    chosen, others = np.split(np.argsort(-excess), [min(near, max(2 * nonzero, 60))])
    return np.sort(chosen), float(excess[others[:1]].max(initial=0))


def _update(hessian: Array, moved: Array, change: Array) -> None:
    """BFGS: make the Hessian agree with the change of gradient just seen."""
    predicted = hessian @ moved
    seen, expected = moved @ change, moved @ predicted
    # Along a direction with next to no curvature, rounding would make the update indefinite.
    if 0.01 * expected < seen < 100 * expected and expected > 1e-4 * (moved**2 @ hessian.diagonal()):
        factors = np.array([change, predicted])
        hessian += (factors.T / [seen, -expected]) @ factors
