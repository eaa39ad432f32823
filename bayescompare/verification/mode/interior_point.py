"""Minimising a convex quadratic plus piecewise linear terms, by a primal-dual interior-point method.

It handles a singular quadratic, terms that involve several variables, and more terms than variables. It also
reports which terms end at their kink.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve

from bayescompare.support.arrays import Array

_MAX_BARRIER_WEIGHT = 1e9  # a larger barrier weight would swamp the quadratic with rounding error
_SIDES = np.array([[1.0], [-1.0]])


def minimise(
    hessian: Array, gradient: Array, rows: sparse.csr_array, offsets: Array, low: Array, high: Array
) -> tuple[Array, Array]:
    """Minimise `gradient·d + d·hessian·d/2 + Σ max(low·r, high·r)`, where `r = offsets + rows·d`.

    The Hessian's diagonal and the rows' lengths should be near 1. Returns `d`, and which `r` are 0.
    Each `r` is split into a positive and a negative part, and its multiplier lies between `low` and `high`.
    """
    gram = _Gram(rows)
    columns = rows.T.tocsr()
    magnitude = 1 + np.abs(gradient).max()
    slacks = np.array([high - low, high - low]) / 2
    parts = np.maximum(_SIDES * offsets, 0) + magnitude * np.minimum(1, magnitude / slacks)
    multipliers, d = (high + low) / 2, np.zeros(len(gradient))
    for _ in range(100):
        barrier_weights = 1 / ((parts / slacks).sum(axis=0) + 1 / _MAX_BARRIER_WEIGHT)
        products = parts * slacks
        if np.all(products < 1e-26 * np.minimum(1, high - low) ** 2):
            break
        factor = _factor(gram.added_to(hessian, barrier_weights))
        dual_residual = hessian @ d + gradient + columns @ multipliers
        primal_residual = offsets + rows @ d - parts[0] + parts[1]
        target = -products
        for predicting in (True, False):  # Mehrotra's predictor, then its corrector
            right_side = (_SIDES * target / slacks).sum(axis=0) - primal_residual
            move = cho_solve(
                factor, columns @ (barrier_weights * right_side) - dual_residual, check_finite=False
            )
            shift = barrier_weights * (rows @ move - right_side)
            slack_moves = -_SIDES * shift
            part_moves = (target - parts * slack_moves) / slacks
            shrink = max(1.0, np.max(-part_moves / parts), np.max(-slack_moves / slacks))
            if predicting:
                reached = np.mean((parts + part_moves / shrink) * (slacks + slack_moves / shrink))
                centre = products.mean() * (reached / products.mean()) ** 3
                target = centre - products - part_moves * slack_moves / shrink
        length = 0.995 / shrink
        d, multipliers = d + length * move, multipliers + length * shift
        parts, slacks = parts + length * part_moves, slacks + length * slack_moves
    return d, np.all(parts < np.maximum(slacks, 1e-12), axis=0)


class _Gram:
    """Adds `rowsᵀ·diag(weights)·rows`. Most rows involve one variable, and affect only the diagonal."""

    def __init__(self, rows: sparse.csr_array) -> None:
        self.single = np.diff(rows.indptr) == 1
        self.squares = rows[self.single].power(2).T.tocsr()
        self.others = rows[~self.single].toarray()

    def added_to(self, matrix: Array, weights: Array) -> Array:
        total = matrix.copy()
        total.flat[:: len(total) + 1] += self.squares @ weights[self.single]
        if len(self.others):
            total += (self.others.T * weights[~self.single]) @ self.others
        return total


def _factor(matrix: Array) -> tuple[Array, bool]:
    """The Cholesky factor, with the least jitter on the diagonal that overcomes rounding error."""
    for jitter in (1e-14, 1e-12, 1e-9):
        try:
            return cho_factor(matrix, check_finite=False)
        except np.linalg.LinAlgError:
            matrix.flat[:: len(matrix) + 1] *= 1 + jitter
    return cho_factor(matrix, check_finite=False)
