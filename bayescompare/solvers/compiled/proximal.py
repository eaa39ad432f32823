"""Proximal Newton steps on a working set, with one Hessian and its BFGS updates."""

from math import inf, log, sqrt
from typing import NamedTuple

from bayescompare.solvers.compiled.primitives import OPTIONS, add, dot, inlined
from bayescompare.solvers.compiled.quadratic import minimise_quadratic, worst_violation
from bayescompare.solvers.compiled.residuals import to_residuals
from bayescompare.support.arrays import Array
from bayescompare.support.caches import cached_njit

SOLVED, NEEDS_HESSIAN, NO_DESCENT = range(3)


class WorkingLoss(NamedTuple):
    """A loss, and where each working weight acts."""

    kernel: int
    callback: int  # the address of a `Callback`, for a loss without a kernel
    has_reference: bool
    outputs: int
    targets: Array
    counts: Array
    size: float  # their sum, roughly
    columns: Array  # one a row
    column_of: Array
    output_of: Array


class Workspace(NamedTuple):
    vectors: Array  # this and the next are from `quadratic.workspace_for`
    active: Array
    scores: Array  # (outputs + SPARE_ROWS) × the rows that are taken at a time
    sums: Array  # the objective, and the sum of the residuals' sizes


@cached_njit(nogil=True, **OPTIONS)
def proximal_steps(
    loss: WorkingLoss,
    workspace: Workspace,
    hessian: Array,
    l1: Array,
    l2: Array,
    weights: Array,
    tol: float,
    enough: float,
    cost: float,
    most: int,
) -> tuple[int, int]:
    """Update `weights` and `hessian`. Returns why it stopped, and the steps taken.

    It is SOLVED when the next step ends within `tol` of the optimum, or no optimality condition is off by
    more than `enough`, and NEEDS_HESSIAN when a new Hessian, at the `cost` of so many steps, would save time.
    """
    size, vectors, sums = len(weights), workspace.vectors, workspace.sums
    # `start` is where the last step began, and `before` the slope there.
    slope, before, start, step = vectors[-6], vectors[-7], vectors[-8], vectors[-9]
    left, ridge, tolerance = vectors[-10], vectors[-11], vectors[-12]
    length, value, decrease, distance, ratio, taken = 0.0, 0.0, 0.0, 0.0, 1.0, 0
    while True:
        _evaluate(loss, l1, l2, weights, slope, workspace.scores, sums)
        norm = 1 + sqrt(dot(weights, weights, size))
        # Go back along the last step until the objective falls by a share of the predicted decrease (Armijo).
        if taken and sums[0] > value - 1e-4 * length * decrease + 1e-14 * (value + loss.size * norm):
            length *= 0.4
            if length < 1e-24:
                return NO_DESCENT, taken
            for j in range(size):
                weights[j] = start[j] + length * step[j]
            continue
        value, rounding = sums[0], 1e-15 * sums[1] * norm
        for j in range(size):
            step[j], before[j], tolerance[j] = weights[j] - start[j], before[j] - slope[j], 1.0
        worst = worst_violation(l1, slope, weights, tolerance, workspace.active)[0]
        if worst <= rounding or worst <= enough:
            return SOLVED, taken
        if taken == most:
            return NEEDS_HESSIAN, taken
        if taken:
            _update(hessian, step, before, left)

        # Far from the end, a large quadratic is not worth solving closely.
        slack = 1e-2 if size > 100 and worst > 300 * tol * loss.size else 1e-4
        for j in range(size):
            start[j], before[j], left[j] = weights[j], slope[j], slope[j]
            # The ridge bounds the step where the loss has no curvature.
            ridge[j], tolerance[j] = 1e-4 * worst, slack * worst + enough / 4 + rounding / 2
        is_solved = minimise_quadratic(
            hessian, ridge, l1, left, weights, tolerance, 20, vectors, workspace.active
        )
        last_distance, last_ratio, distance, decrease, length = distance, ratio, 1e-300, 0.0, 1.0
        for j in range(size):
            step[j] = weights[j] - start[j]
            decrease += slope[j] * step[j] - l1[j] * (abs(weights[j]) - abs(start[j]))
            moved = abs(step[j]) / (abs(start[j]) if abs(start[j]) > 1 else 1.0)
            distance = distance if moved <= distance else moved
        taken += 1
        if not (abs(decrease) < inf and (is_solved or distance < 1e5)):  # the Hessian is indefinite
            for j in range(size):
                weights[j] = start[j]
            return NO_DESCENT, taken
        ratio = distance / last_distance if distance < last_distance else 1.0
        slowest = ratio if ratio > last_ratio else last_ratio
        if distance <= tol or distance * (4 * slowest + 0.004) <= tol:
            return SOLVED, taken
        # The last two ratios say how many steps are left.
        if taken > 2 + cost / 5 and log(distance / tol) > -log(ratio * last_ratio) / 2 * (cost + 4):
            most = taken


@inlined
def _evaluate(
    loss: WorkingLoss, l1: Array, l2: Array, weights: Array, slope: Array, scores: Array, sums: Array
) -> None:
    """Fill `sums`, and `slope` with minus the gradient of all but the L1 penalty."""
    sums[0] = sums[1] = 0.0
    for j in range(len(weights)):
        slope[j] = -2 * l2[j] * weights[j]
        sums[0] += l1[j] * abs(weights[j]) + l2[j] * weights[j] * weights[j]
    for first in range(0, len(loss.targets), scores.shape[1]):
        rows = slice(first, first + scores.shape[1])
        targets, noise = loss.targets[rows], 0.0
        count = len(targets)
        for output in range(loss.outputs):
            for i in range(count):
                scores[output, i] = 0.0
        for j in range(len(weights)):
            if weights[j]:
                add(scores[loss.output_of[j]], weights[j], loss.columns[loss.column_of[j], rows], count)
        to_residuals(loss, scores, 0, 1, loss.outputs, targets, loss.counts[rows], sums)
        for j in range(len(weights)):
            slope[j] -= dot(scores[loss.output_of[j]], loss.columns[loss.column_of[j], rows], count)
        for output in range(loss.outputs):
            for i in range(count):
                noise += abs(scores[output, i])
        sums[1] += noise


@inlined
def _update(hessian: Array, moved: Array, change: Array, predicted: Array) -> None:
    """BFGS: make the Hessian agree with the change of gradient just seen."""
    size, uncoupled = len(moved), 0.0
    for j in range(size):
        predicted[j] = dot(hessian[j], moved, size)
        uncoupled += moved[j] * moved[j] * hessian[j, j]
    seen, expected = dot(moved, change, size), dot(moved, predicted, size)
    # Along a direction with next to no curvature, rounding would make the update indefinite.
    if 0.01 * expected < seen < 100 * expected and expected > 1e-4 * uncoupled:
        for j in range(size):
            add(hessian[j], change[j] / seen, change, size)
            add(hessian[j], -predicted[j] / expected, predicted, size)
