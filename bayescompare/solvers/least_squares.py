"""Least squares and ridge in closed form: `w = (ZᵀZ + 2·l2)⁻¹ Zᵀy`."""

from typing import Any

import numpy as np
from scipy.linalg import lapack, qr, solve_triangular

from bayescompare.solvers.objective import Objective, Solution
from bayescompare.support.arrays import Array


def weighted_target(objective: Objective) -> Array:
    loss = objective.loss
    return loss.y if loss.weights is None else loss.y * loss.weights


def loss_from_gram(total: Any, correlations: Array, gram: Array, weights: Array) -> float | None:
    """`RSS/2` without a pass over the rows; None if the fit is so close that cancellation would spoil it."""
    rss = total - weights @ (2 * correlations - gram @ weights)
    return rss / 2 if rss > 1e-3 * total * (1 + weights @ weights) else None


def by_normal_equations(objective: Objective) -> Solution | None:
    """Solve by Cholesky; None if `ZᵀZ` is so ill-conditioned that under ten digits would remain."""
    gram = objective.columns.gram(objective.loss.weights)
    size = np.sqrt(gram.diagonal() + 2 * objective.l2)
    system = gram / size / size[:, None]
    system.flat[:: len(size) + 1] = 1
    norm = lapack.dlange("1", system.T)
    factor, failed = lapack.dpotrf(system.T, overwrite_a=True, clean=False)
    if failed or lapack.dpocon(factor, norm)[0] < 2e-7:
        return None
    target = weighted_target(objective)
    correlations = objective.columns.transposed_times(target)
    weights = lapack.dpotrs(factor, correlations / size)[0] / size
    return Solution(
        weights[None], 1, loss=loss_from_gram(target @ objective.loss.y, correlations, gram, weights)
    )


def by_refined_qr(matrix: Array, y: Array, weights: Array | None, l2: Array) -> Array:
    """QR in double precision, then iterative refinement in the precision of `matrix` and `y`.

    Refinement recovers the digits that are lost with a large residual or a high-degree polynomial.
    """
    row_weights = np.ones(len(y)) if weights is None else weights
    stacked = np.column_stack([matrix, y]).astype(float) * np.sqrt(row_weights)[:, None]
    width = len(l2)
    if l2.any():
        stacked = np.vstack([stacked, np.eye(width, width + 1)[l2 > 0] * np.sqrt(2 * l2[l2 > 0, None])])
    triangle = qr(stacked, mode="raw", overwrite_a=True, check_finite=False)[1]
    factor = triangle[:width, :width]
    solution = solve_triangular(factor, triangle[:width, width], check_finite=False).astype(matrix.dtype)
    diagonal = np.abs(factor.diagonal())
    for _ in range(2 if diagonal.min() > 1e-7 * diagonal.max() else 0):
        slope = (row_weights * (y - matrix @ solution)) @ matrix - 2 * l2 * solution
        solution += lapack.dpotrs(factor, slope.astype(float))[0]
    return solution
