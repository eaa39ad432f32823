"""Squared loss with an L1 penalty, solved on the Gram matrix of the columns that matter."""

import numpy as np

from bayescompare.solvers.least_squares import loss_from_gram, weighted_target
from bayescompare.solvers.objective import Objective, Solution, not_converged
from bayescompare.solvers.quadratic import minimise_quadratic
from bayescompare.solvers.sparse import working_set
from bayescompare.support.arrays import Array


class Lasso:
    """Solves one table at any penalties, each time from the last answer."""

    def __init__(self, objective: Objective, tol: float, max_iter: int, gram: Array | None = None) -> None:
        self.columns, self.loss, self.max_iter = objective.columns, objective.loss, max_iter
        self.size, self.precision = self.loss.size, tol / 100 * self.loss.size
        target = weighted_target(objective)
        self.total, self.correlations = target @ self.loss.y, self.columns.transposed_times(target)
        self.weights, self.slope = np.zeros(self.columns.width), self.correlations
        if gram is None and self.columns.width <= 250:
            gram = self.columns.gram(self.loss.weights)
        self.is_complete = gram is not None
        self.gram = np.empty((0, 0)) if gram is None else np.ascontiguousarray(gram)
        self.working = np.arange(len(self.gram))
        self.stored = np.empty((0, self.columns.rows))  # the working columns, one a row

    def solve(self, l1: Array, l2: Array) -> Array:
        if self.is_complete:
            self.weights = self._on_working_set(l1, l2, self.precision)
            return self.weights
        # Rough answers are enough until no column outside the working set wants to enter.
        is_settled = False
        for _ in range(self.max_iter):
            excess = np.abs(self.slope) - l1
            excess[self.working] = 0
            if excess.max() > 1e-15 * self.size:
                self._grow(l1)
                precision = 0.05 * excess.max()
            elif is_settled:
                return self.weights
            else:
                precision = self.precision
            is_settled = precision <= self.precision
            active = self._on_working_set(l1[self.working], l2[self.working], precision)
            self.weights = np.zeros(self.columns.width)
            self.weights[self.working] = active
            residuals = self.loss.total((active @ self.stored)[None])[1]
            self.slope = -self.columns.transposed_times(residuals[0])
        raise not_converged("The lasso's working set", self.max_iter)

    def solution(self, l1: Array, l2: Array) -> Solution:
        weights = self.solve(l1, l2)
        loss = loss_from_gram(self.total, self.correlations[self.working], self.gram, weights[self.working])
        return Solution(weights[None], 1, loss=loss)

    def _on_working_set(self, l1: Array, l2: Array, precision: float) -> Array:
        weights = self.weights[self.working]
        slope = self.correlations[self.working] - self.gram @ weights - 2 * l2 * weights
        # Relative to the penalty too, since a tiny one still decides which weights are zero.
        tolerance = np.minimum(precision, np.where(l1 > 0, l1 * (1e4 * precision / self.size), precision))
        tolerance += 2e-15 * self.size * (1 + np.abs(weights).sum())
        if not minimise_quadratic(self.gram, 2 * l2, l1, slope, weights, tolerance, self.max_iter):
            raise not_converged("Coordinate descent", self.max_iter)
        return weights

    def _grow(self, l1: Array) -> None:
        wanted = working_set(self.weights, self.slope, l1)[0]
        entering = np.setdiff1d(wanted, self.working, assume_unique=True)
        if len(entering) == 0:
            entering = np.setdiff1d(np.flatnonzero(np.abs(self.slope) > l1), self.working, assume_unique=True)
        added, known = self.columns.block(columns=entering).T, len(self.working)
        self.working, self.stored = np.append(self.working, entering), np.vstack([self.stored, added])
        products = (added if self.loss.weights is None else added * self.loss.weights) @ self.stored.T
        self.gram = np.block([[self.gram, products[:, :known].T], [products]])
