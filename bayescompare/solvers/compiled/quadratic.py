"""Exact minimisation of a quadratic with an L1 penalty: the inner loop of every L1 fit.

Coordinate descent finds the active set (the non-zero weights) and its signs. With those fixed the optimality
conditions are linear, and a Cholesky factorisation solves them however correlated the columns are.
"""

from math import sqrt

import numpy as np

from bayescompare.solvers.compiled.primitives import OPTIONS, add, cholesky, dot, inner
from bayescompare.support.arrays import Array
from bayescompare.support.caches import cached_njit

# Makes collinear columns solvable: the step then follows their null direction until a weight reaches 0.
_DAMPING = 1e-12
# Scratch rows below the square in `work`: the last five are for `_solve_active`, the rest for callers.
_SCRATCH_ROWS = 12


def workspace_for(size: int) -> tuple[Array, Array]:
    """Allocate the workspace arrays `work` and `active` for this many weights."""
    return np.empty((size + _SCRATCH_ROWS, size)), np.empty(size, int)


@cached_njit(nogil=True, **OPTIONS)
def minimise_squares(
    gram: Array,
    correlations: Array,
    l1: Array,
    l2: Array,
    weights: Array,
    rows: float,
    tol: float,
    max_violation: float,
    rounds: int,
    work: Array,
    active: Array,
) -> bool:
    """`minimise_quadratic` for `RSS/2`, to `tol` or until no KKT violation exceeds `max_violation`."""
    size, slope, ridge, tolerance, magnitude = len(weights), work[-6], work[-7], work[-8], 1.0
    for j in range(size):
        ridge[j] = 2 * l2[j]
        slope[j] = correlations[j] - ridge[j] * weights[j]
        magnitude += abs(weights[j])
    for j in range(size):
        if weights[j]:
            add(slope, -weights[j], gram[j], size)
        # Relative to the penalty too, since a tiny one still decides which weights are zero.
        tolerance[j] = 100 * tol * (l1[j] if 0 < l1[j] < rows / 1e4 else rows / 1e4)
        tolerance[j] += max_violation / 6 + 2e-15 * rows * magnitude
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
            # A factorisation costs about size/10 sweeps, so use it when that many sweeps would not converge.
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
    """The largest KKT violation over its tolerance, and the number of non-zeros, listed in `active`."""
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
        unshrunk = slope[j] + curvature * weights[j]
        value = 0.0
        if abs(unshrunk) > l1[j] and curvature > 0:
            value = (unshrunk - (l1[j] if unshrunk > 0 else -l1[j])) / curvature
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
    """Newton steps on the active set. A weight that would change sign stops at 0 and leaves the set."""
    lower, values, residual, step = work, work[-1], work[-2], work[-3]
    damping = _DAMPING
    while damping < 1e12:
        for a in range(size):
            j = active[a]
            for b in range(a):
                lower[a, b] = hessian[j, active[b]]
            lower[a, a] = (hessian[j, j] + ridge[j]) * (1 + damping)
            values[a], residual[a] = weights[j], slope[j] - (l1[j] if weights[j] > 0 else -l1[j])
        if cholesky(lower, size):
            break
        damping *= 100

    while size > 0:
        for a in range(size):
            step[a] = (residual[a] - dot(lower[a], step, a)) / lower[a, a]
        for a in range(size - 1, -1, -1):
            step[a] = along = step[a] / lower[a, a]
            add(step, -along, lower[a], a)
        length, leaving = 1.0, size
        for a in range(size):
            if l1[active[a]] > 0 and values[a] * (values[a] + length * step[a]) < 0:
                length, leaving = -values[a] / step[a], a
        for a in range(size):
            values[a] += length * step[a]
            residual[a] *= 1 - length
        if leaving == size:
            break
        _move(hessian, ridge, slope, weights, active[leaving], 0.0)
        size -= 1
        for a in range(leaving, size):
            active[a], values[a], residual[a] = active[a + 1], values[a + 1], residual[a + 1]
        _delete_from_factor(lower, leaving, size, work[-4], work[-5])
    for a in range(size):
        _move(hessian, ridge, slope, weights, active[a], values[a])


@inner
def _delete_from_factor(lower: Array, row: int, size: int, cosines: Array, sines: Array) -> None:
    """Delete a row from the Cholesky factor, and restore its triangular form by Givens rotations."""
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
