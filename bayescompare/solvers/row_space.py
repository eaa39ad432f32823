"""Under an L2 penalty the optimum lies in the span of the rows, so a wide problem shrinks to a square one."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack, solve_triangular

from bayescompare.solvers.matrix import Columns
from bayescompare.solvers.objective import Objective
from bayescompare.support.arrays import Array


def is_wide(objective: Objective) -> bool:
    penalised = int(np.count_nonzero(objective.l2))
    return penalised > max(1.5 * objective.columns.rows, 100) and not objective.has_l1


def row_kernel(objective: Objective) -> Array:
    """`Z diag(1/l2) Zᵀ`, over the penalised columns."""
    factors = np.divide(1, np.sqrt(objective.l2), out=np.zeros_like(objective.l2), where=objective.l2 > 0)
    return objective.columns.row_products(factors)


def in_row_space(objective: Objective) -> tuple[Objective, Callable[[Array], Array]]:
    """The same objective on no more penalised columns than rows, and the map back from its weights."""
    factor, pivots, rank, _ = lapack.dpstrf(row_kernel(objective).T, lower=True)
    factor, pivots = np.tril(factor[:, :rank]), pivots - 1
    free = np.flatnonzero(objective.is_free)
    size = np.sqrt(np.mean(factor**2, axis=0))
    values = np.empty((len(factor), rank + len(free)))
    values[pivots, :rank] = factor / size
    if len(free):
        values[:, rank:] = objective.columns.block(columns=free)
    l2 = np.append(size**-2, np.zeros(len(free)))

    def to_original(reduced: Array) -> Array:
        by_row = np.zeros((len(reduced), len(factor)))
        solved = solve_triangular(factor[:rank], (reduced[:, :rank] / size).T, lower=True, trans="T")
        by_row[:, pivots[:rank]] = solved.T
        weights = objective.columns.transposed_times(by_row) / np.where(objective.l2 > 0, objective.l2, 1)
        weights[:, free] = reduced[:, rank:]
        return weights

    return Objective(Columns(values), objective.loss, np.zeros_like(l2), l2), to_original
