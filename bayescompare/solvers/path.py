"""The weights along a falling sequence of strengths."""

from collections.abc import Iterator
from dataclasses import replace
from math import log

import numpy as np

from bayescompare.solvers.losses import SquaredLoss
from bayescompare.solvers.newton import minimise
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


def follow_path(
    unit: Objective, strengths: Array, tol: float, max_iter: int, gram: Array | None = None
) -> Iterator[Array]:
    """The weights at each multiple of `unit`'s penalties, each fit starting from those before it."""
    if isinstance(unit.loss, SquaredLoss) and unit.has_l1:
        from bayescompare.solvers.lasso import Lasso

        lasso = Lasso(unit, tol, max_iter, gram, is_path=True)
        yield from (lasso.solve(strength * unit.l1, strength * unit.l2) for strength in strengths)
        return
    start, values = Solution(null_fit(unit), 0), strengths.tolist()
    if unit.has_l1:
        from bayescompare.solvers.sparse import ProximalNewton

        solver = ProximalNewton(unit, tol, max_iter, start, is_path=True)
    weights = previous = start.weights
    for at, strength in enumerate(values):
        guess = weights
        if at > 1 and values[at - 2] > values[at - 1] > strength > 0:
            ahead = log(strength / values[at - 1]) / log(values[at - 1] / values[at - 2])
            guess = weights + min(ahead, 1) * (weights - previous)
            guess *= (guess * weights > 0) | (unit.l1 == 0)
        previous = weights
        if unit.has_l1:
            solver.weights = guess.ravel()
            weights = solver.solve(strength * unit.l1, strength * unit.l2)
        else:
            start = minimise(unit.scaled(strength), tol, max_iter, replace(start, weights=guess))
            weights = start.weights
        yield weights
