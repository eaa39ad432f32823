"""The weights along a falling sequence of strengths."""

from collections.abc import Iterator

import numpy as np

from bayescompare.solvers.losses import SquaredLoss
from bayescompare.solvers.newton import minimise
from bayescompare.solvers.objective import Objective, Solution
from bayescompare.support.arrays import Array


def null_fit(unit: Objective) -> Array:
    """The optimum with every penalised weight at zero."""
    weights, free = np.zeros(unit.shape), np.flatnonzero(unit.is_free)
    if len(free):
        weights[:, free] = minimise(unit.restricted(free), 1e-9, 200).weights
    return weights


def largest_strength(unit: Objective) -> float:
    """The least multiple of the L1 penalty at which every weight under it is zero."""
    penalised = unit.l1 > 0
    return float((np.abs(unit.at(null_fit(unit)).gradient[:, penalised]) / unit.l1[penalised]).max(initial=0))


def follow_path(
    unit: Objective, strengths: Array, tol: float, max_iter: int, gram: Array | None = None
) -> Iterator[Array]:
    """The weights at each multiple of `unit`'s penalties, each fit starting from those before it."""
    if isinstance(unit.loss, SquaredLoss) and unit.l1.any():
        from bayescompare.solvers.lasso import Lasso

        lasso = Lasso(unit, tol, max_iter, gram)
        yield from (lasso.solve(strength * unit.l1, strength * unit.l2)[None] for strength in strengths)
        return
    start, previous = Solution(null_fit(unit), 0), None
    for at, strength in enumerate(strengths):
        start = minimise(unit.scaled(strength), tol, max_iter, start)
        weights = start.weights
        yield weights
        if (
            previous is not None
            and at + 1 < len(strengths)
            and strengths[at - 1] > strength > strengths[at + 1] > 0
        ):
            ahead = np.log(strengths[at + 1] / strength) / np.log(strength / strengths[at - 1])
            guess = weights + min(ahead, 1) * (weights - previous)
            start.weights = np.where((guess * weights > 0) | (unit.l1 == 0), guess, 0)
        previous = weights
