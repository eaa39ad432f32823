"""The weights along a falling sequence of strengths."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from math import inf

import numpy as np
from scipy.linalg.blas import dnrm2

from bayescompare.solvers.dispatch import minimise
from bayescompare.solvers.objective import Objective, Solution
from bayescompare.support.arrays import Array


def null_fit(unit: Objective) -> Array:
    """The optimum with every penalised weight at zero."""
    weights, free = np.zeros(unit.shape), np.flatnonzero(unit.is_free)
    if not len(free):
        return weights
    rest = unit.restricted(free)
    if len(free) == 1 and (rest.columns.values == 1).all():
        weights[:, free[0]] = unit.loss.best_constant()
    else:
        weights[:, free] = minimise(rest, 1e-9, 200).weights
    return weights


def largest_strength(unit: Objective) -> float:
    """The least multiple of the L1 penalty at which every weight under it is zero."""
    penalised = unit.l1 > 0
    return float((np.abs(unit.at(null_fit(unit)).gradient[:, penalised]) / unit.l1[penalised]).max(initial=0))


def path_strengths(unit: Objective, is_whole: bool) -> Array:
    """From where the weights are zero, or close to it: 50 down to almost none, or else 15 to below 1."""
    if unit.has_l1:
        top = largest_strength(unit) or 1.0
        depth = 1e-3 if unit.columns.rows > np.count_nonzero(unit.l1) else 1e-2
    else:
        top, depth = 10 * unit.loss.size / unit.l2[unit.l2 > 0].min(), 1e-4 / unit.loss.size
    bottom, count = (top * depth, 50) if is_whole else (min(0.5, top / 4), 15)
    return top * (bottom / top) ** (np.arange(count) / (count - 1))


def follow_path(
    unit: Objective, strengths: Array, tol: float, max_iter: int, gram: Array | None = None
) -> Iterator[Array]:
    """The weights at each multiple of `unit`'s penalties, each fit starting from those before it."""
    if unit.loss.is_quadratic and unit.has_l1:
        from bayescompare.solvers.lasso import Lasso  # Numba is slow to import

        lasso = Lasso(unit, tol, max_iter, gram, is_path=True)
        yield from (lasso.solve(strength * unit.l1, strength * unit.l2) for strength in strengths)
        return
    weights = guess = null_fit(unit)
    solve, length = _newton(unit, weights, tol, max_iter), 0.0
    for strength in strengths.tolist():
        previous, weights = weights, solve(strength, guess)
        yield weights
        # Strengths fall by a constant ratio, so the weights' moves tend to change by one too.
        move = weights - previous
        earlier, length = length, dnrm2(move.ravel())
        guess = weights + min(length / (earlier or inf), 1.0) * move


def _newton(unit: Objective, start: Array, tol: float, max_iter: int) -> Callable[[float, Array], Array]:
    """From a strength and a guess to the optimum. Each call leaves its Hessian for the next."""
    last = Solution(start, 0)
    if unit.has_l1:
        from bayescompare.solvers.proximal_newton import ProximalNewton

        solver = ProximalNewton(unit, tol, max_iter, last, is_path=True)
        return lambda strength, guess: solver.solve_from(guess, strength * unit.l1, strength * unit.l2)

    def solve(strength: float, guess: Array) -> Array:
        nonlocal last
        last = minimise(unit.scaled(strength), tol, max_iter, replace(last, weights=guess))
        return last.weights

    return solve
