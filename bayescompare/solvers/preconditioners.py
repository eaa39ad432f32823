"""Approximations to the Hessian, from cheap to exact, that turn a gradient into a step."""

import numpy as np
from scipy.linalg import blas, lapack

from bayescompare.solvers.objective import Objective
from bayescompare.solvers.row_space import is_wide
from bayescompare.support.arrays import Array


class DiagonalPreconditioner:
    """The Hessian's diagonal at zero weights, which treats the columns as uncorrelated."""

    is_hessian = False

    def __init__(self, objective: Objective) -> None:
        loss, l2 = objective.loss, objective.l2
        diagonal = loss.curvature_at_zero * loss.size + 2 * l2
        if is_wide(objective):  # a multiple of the penalty keeps the steps in the span of the rows
            diagonal = np.where(l2 > 0, l2 * np.mean(diagonal[l2 > 0] / l2[l2 > 0]), diagonal)
        self.diagonal = np.concatenate([diagonal] * loss.outputs)

    def solve(self, vector: Array) -> Array:
        return vector / self.diagonal

    def norm(self, vector: Array) -> float:
        return vector @ (vector * self.diagonal)


class BlockPreconditioner:
    """A block-diagonal Hessian with one block for all outputs: it ignores the coupling between classes."""

    is_hessian = False

    def __init__(self, objective: Objective, scores: Array) -> None:
        self.shape, self.block = objective.shape, objective.mean_hessian(scores)
        self.inverse = lapack.dpotri(upper_factor(self.block))[0]
        self.inverse = np.triu(self.inverse) + np.triu(self.inverse, 1).T

    def solve(self, vector: Array) -> Array:
        return (vector.reshape(self.shape) @ self.inverse).ravel()

    def norm(self, vector: Array) -> float:
        return np.vdot(vector, vector.reshape(self.shape) @ self.block)


class HessianPreconditioner:
    """The exact Hessian, with its Cholesky factor."""

    is_hessian = True

    def __init__(self, hessian: Array, factor: Array | None = None) -> None:
        self.hessian, self.factor = hessian, upper_factor(hessian) if factor is None else factor

    def solve(self, vector: Array) -> Array:
        return blas.dtrsv(self.factor, blas.dtrsv(self.factor, vector, trans=1), overwrite_x=True)

    def norm(self, vector: Array) -> float:
        return vector @ self.hessian @ vector


def upper_factor(matrix: Array) -> Array:
    """The upper Cholesky factor, with as much jitter on the diagonal as rounding error requires."""
    factor, failed = lapack.dpotrf(matrix.T, clean=False)
    damping = 1e-13
    while failed:
        damped = matrix + np.diag(damping * matrix.diagonal() + 1e-3 * damping * matrix.max() + 1e-200)
        factor, failed = lapack.dpotrf(damped.T, clean=False)
        damping *= 100
    return factor
