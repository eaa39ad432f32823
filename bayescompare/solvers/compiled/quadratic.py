"""A quadratic with an L1 penalty, minimised exactly: the inner loop of every L1 fit.

Coordinate descent finds the non-zero weights and their signs. With those fixed the problem is
linear, and a Cholesky factor finishes it, however correlated the columns are.
"""

from math import sqrt

import numpy as np

from bayescompare.solvers.compiled.primitives import OPTIONS, add, cholesky, dot, inner
from bayescompare.support.arrays import Array
from bayescompare.support.caches import cached_njit

# Makes dependent columns solvable: the step then runs along the dependency until a weight is 0.
_DAMPING = 1e-12
_SPARE_VECTORS = 12  # rows of `work` beyond a square; the last five are the factor's, and the rest a caller's


def room_for(size: int) -> tuple[Array, Array]:
    """`work` and `active`, for this many weights."""
    return np.empty((size + _SPARE_VECTORS, size)), np.empty(size, int)


@cached_njit(nogil=True, **OPTIONS)
def minimise_squares(
    gram: Array,
    correlations: Array,
    l1: Array,
    l2: Array,
    weights: Array,
    rows: float,
    tol: float,
    enough: float,
    rounds: int,
    work: Array,
    active: Array,
) -> bool:
    """`minimise_quadratic` for `RSS/2`, to `tol` or until no condition is off by more than `enough`."""
    size, slope, ridge, tolerance, reach = len(weights), work[-6], work[-7], work[-8], 1.0
    for j in range(size):
        ridge[j] = 2 * l2[j]
        slope[j] = correlations[j] - ridge[j] * weights[j]
        reach += abs(weights[j])
    for j in range(size):
        if weights[j]:
            add(slope, -weights[j], gram[j], size)
        # Relative to the penalty too, since a tiny one still decides which weights are zero.
        tolerance[j] = 100 * tol * (l1[j] if 0 < l1[j] < rows / 1e4 else rows / 1e4)
        tolerance[j] += enough / 6 + 2e-15 * rows * reach
    return minimise_quadratic(gram, ridge, l1, slope, weights, tolerance, rounds, work, active)


@inner
def minimise_quadratic(
    hessian: Array,
    ridge: Array,
    l1: Array,
    slope: Array,
    weights: Array,
    tolerance: Array,
    rounds: int,
    work: Array,
    active: Array,
) -> bool:
    """Update `weights` until each optimality condition holds to its `tolerance`; False if it never does.

    The smooth part has curvature `hessian + diag(ridge)`, and `slope` is minus its gradient.
    """
    for finished in range(rounds + 1):
        sweeps, previous = 0, np.inf
        while True:
            worst, size = worst_violation(l1, slope, weights, tolerance, active)
            if worst <= 1 or finished == rounds:
                return worst <= 1
            # A factor costs about size/10 sweeps: take it when those would not finish the job.
            budget = size / 10
            if sweeps >= 2 + budget / 8 and (sweeps > 2 * budget or worst * (worst / previous) ** budget > 1):
                break
            _sweep(hessian, ridge, l1, slope, weights)
            sweeps, previous = sweeps + 1, worst
        _solve_active(hessian, ridge, l1, slope, weights, work, active, size)
    return False


@inner
def worst_violation(
    l1: Array, slope: Array, weights: Array, tolerance: Array, active: Array
) -> tuple[float, int]:
    """Also lists the non-zero weights in `active`, and counts them."""
    worst, size = 0.0, 0
    for j in range(len(weights)):
        if weights[j] == 0:
            violation = abs(slope[j]) - l1[j]
        else:
            violation = abs(slope[j] - (l1[j] if weights[j] > 0 else -l1[j]))
            active[size] = j
            size += 1
        if violation > worst * tolerance[j]:
            worst = violation / tolerance[j]
    return worst, size


@inner
def _move(hessian: Array, ridge: Array, slope: Array, weights: Array, j: int, value: float) -> None:
    change = value - weights[j]
    weights[j] = value
    add(slope, -change, hessian[j], len(slope))
    slope[j] -= change * ridge[j]


@inner
def _sweep(hessian: Array, ridge: Array, l1: Array, slope: Array, weights: Array) -> None:
    for j in range(len(weights)):
        if weights[j] == 0 and abs(slope[j]) <= l1[j] * (1 + 1e-13):
            continue
        curvature = hessian[j, j] + ridge[j]
        pull = slope[j] + curvature * weights[j]
        value = 0.0
        if abs(pull) > l1[j] and curvature > 0:
            value = (pull - (l1[j] if pull > 0 else -l1[j])) / curvature
        _move(hessian, ridge, slope, weights, j, value)


@inner
def _solve_active(
    hessian: Array,
    ridge: Array,
    l1: Array,
    slope: Array,
    weights: Array,
    work: Array,
    active: Array,
    size: int,
) -> None:
    """Newton steps on the non-zero weights. One that would change sign stops at 0 and leaves."""
    lower, values, pull, step = work, work[-1], work[-2], work[-3]
    damping = _DAMPING
    while damping < 1e12:
        for a in range(size):
            j = active[a]
            for b in range(a):
                lower[a, b] = hessian[j, active[b]]
            lower[a, a] = (hessian[j, j] + ridge[j]) * (1 + damping)
            values[a], pull[a] = weights[j], slope[j] - (l1[j] if weights[j] > 0 else -l1[j])
        if cholesky(lower, size):
            break
        damping *= 100

    while size > 0:
        for a in range(size):
            step[a] = (pull[a] - dot(lower[a], step, a)) / lower[a, a]
        for a in range(size - 1, -1, -1):
            step[a] = along = step[a] / lower[a, a]
            add(step, -along, lower[a], a)
        length, leaving = 1.0, size
        for a in range(size):
            if l1[active[a]] > 0 and values[a] * (values[a] + length * step[a]) < 0:
                length, leaving = -values[a] / step[a], a
        for a in range(size):
            values[a] += length * step[a]
            pull[a] *= 1 - length
        if leaving == size:
            break
        _move(hessian, ridge, slope, weights, active[leaving], 0.0)
        size -= 1
        for a in range(leaving, size):
            active[a], values[a], pull[a] = active[a + 1], values[a + 1], pull[a + 1]
        _delete_from_factor(lower, leaving, size, work[-4], work[-5])
    for a in range(size):
        _move(hessian, ridge, slope, weights, active[a], values[a])


@inner
def _delete_from_factor(lower: Array, row: int, size: int, cosines: Array, sines: Array) -> None:
    """Shift the later rows up, and rotate away the entry that each then has above the diagonal."""
    for a in range(row, size):
        for b in range(row):
            lower[a, b] = lower[a + 1, b]
        carried = lower[a + 1, row]
        for b in range(row, a):
            following = lower[a + 1, b + 1]
            lower[a, b] = cosines[b] * carried + sines[b] * following
            carried = cosines[b] * following - sines[b] * carried
        lower[a, a] = radius = sqrt(carried * carried + lower[a + 1, a + 1] * lower[a + 1, a + 1])
        cosines[a], sines[a] = carried / radius, lower[a + 1, a + 1] / radius
