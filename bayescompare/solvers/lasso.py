"""Squared loss with an L1 penalty, solved on the Gram matrix of a working set of columns."""

import numpy as np

from bayescompare.solvers.compiled.quadratic import minimise_squares, workspace_for
from bayescompare.solvers.least_squares import loss_from_gram, weighted_target
from bayescompare.solvers.objective import Objective, Solution, not_converged
from bayescompare.solvers.working_set import WorkingSetSolver
from bayescompare.support.arrays import Array


class Lasso(WorkingSetSolver):
    def __init__(
        self,
        objective: Objective,
        tol: float,
        max_iter: int,
        gram: Array | None = None,
        is_path: bool = False,
    ) -> None:
        super().__init__(objective, tol, max_iter, is_path)
        self.size = self.loss.size
        target = weighted_target(objective)
        self.total, self.correlations = target @ self.loss.y, self.columns.transposed_times(target)
        if gram is None and (self.columns.width <= 250 or self.columns.has_gram(self.loss.weights)):
            gram = self.columns.gram(self.loss.weights)
        self.gram = np.empty((0, 0)) if gram is None else np.ascontiguousarray(gram)
        self.working = np.arange(len(self.gram))
        self._abs_gradient = np.abs(self.correlations) if gram is None else None
        self._workspace = workspace_for(len(self.gram))

    def solution(self, l1: Array, l2: Array) -> Solution:
        weights, working = self.solve(l1, l2), self.working
        # Where the objective is nearly flat, a small gradient does not imply a small error, so continue until
        # only rounding error is left. Large weights that cancel, or a very small L2 part, indicate that case.
        if np.vdot(weights, weights) * self.size > self.total or 0 < l2.max() < 1e-4 * self.size:
            part, settings = weights[0, working], (float(self.size), 0.0, 0.0, 5)
            terms = self.gram, self.correlations[working], l1[working], l2[working]
            minimise_squares(*terms, part, *settings, *self._workspace)
            weights[0, working] = part
        loss = loss_from_gram(self.total, self.correlations[working], self.gram, weights[0, working])
        return Solution(weights, 1, loss=loss)

    def _descend(self, l1: Array, l2: Array, weights: Array, max_violation: float) -> None:
        settings = float(self.size), float(self.tol), max_violation, int(self.max_iter)
        correlations = self.correlations[self.working]
        # The rounding tolerance depends on the starting weights, so a second call can succeed.
        for _ in range(2):
            if minimise_squares(self.gram, correlations, l1, l2, weights, *settings, *self._workspace):
                return
        raise not_converged("Coordinate descent", self.max_iter)

    def _work_on(self, wanted: Array) -> None:
        stored, is_known = self.columns.stored, np.isin(self.working, wanted, kind="table")
        entering, known = wanted[~np.isin(wanted, self.working, kind="table")], np.count_nonzero(is_known)
        self.working = np.concatenate([self.working[is_known], entering])
        added, places = stored.block(columns=entering).T, stored.places(self.working)
        weighted = added if self.loss.weights is None else added * self.loss.weights
        products = (weighted @ stored.copies[: places.max() + 1].T)[:, places]
        gram = np.empty((len(places), len(places)))
        gram[:known, :known] = self.gram if is_known.all() else self.gram[is_known].compress(is_known, 1)
        gram[known:], gram[:known, known:] = products, products[:, :known].T
        self.gram, self._workspace = gram, workspace_for(len(gram))
