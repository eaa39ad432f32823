"""The working-set method for L1 penalties: solve for the weights that may be non-zero, and check the rest."""

from abc import ABC, abstractmethod

import numpy as np

from bayescompare.solvers.objective import Objective, not_converged
from bayescompare.support.arrays import Array


class WorkingSetSolver(ABC):
    """Solves one table at any penalties, with a warm start from the previous solution in `weights`.

    Weights are flattened, and `working` holds the positions of the working set among them.
    """

    def __init__(self, objective: Objective, tol: float, max_iter: int, is_path: bool) -> None:
        self.tol, self.max_iter, self.shape = tol, max_iter, objective.shape
        self.columns, self.loss = objective.columns, objective.loss
        self.weights = np.zeros(self.shape[0] * self.shape[1])
        self.working = np.empty(0, int)
        # A zero weight is admitted if its gradient is within this fraction of l1.
        self._margin = 0.5 if is_path else 0.1
        self._abs_gradient: Array | None = None  # the absolute gradient of the loss, minus its rounding error

    @abstractmethod
    def _work_on(self, wanted: Array) -> None:
        """Make `working` cover these positions."""

    @abstractmethod
    def _descend(self, l1: Array, l2: Array, weights: Array, max_violation: float) -> None:
        """Optimise the working `weights`, stopping early once no KKT violation exceeds `max_violation`."""

    def solve(self, l1: Array, l2: Array) -> Array:
        """Outputs × columns of weights, from one l1 and one l2 a column."""
        if self.shape[0] > 1:
            l1, l2 = np.concatenate([l1] * self.shape[0]), np.concatenate([l2] * self.shape[0])
        if self._abs_gradient is None and len(self.working) == len(l1):  # every weight is in the working set
            self.weights = self.weights.copy()
            self._descend(l1, l2, self.weights, 0.0)
            return self.weights.reshape(self.shape)
        if self._abs_gradient is None and not len(self.working):
            self._update_gradient()
        left_out = self._admit(l1, 0)
        for rounds in range(self.max_iter):
            working, weights = self.working, self.weights[self.working]
            if len(working):
                # An inexact solution is enough while violating weights remain outside the working set.
                self._descend(l1[working], l2[working], weights, 0.3 * (left_out or 0))
            self.weights = np.zeros(len(l1))
            self.weights[working] = weights
            if len(working) < len(l1):
                self._update_gradient()
            was_inexact, left_out = left_out, self._admit(l1, rounds)
            if left_out is None and not was_inexact:
                return self.weights.reshape(self.shape)
        raise not_converged("The working set", self.max_iter)

    def _update_gradient(self) -> None:
        nothing = np.zeros(self.shape[1])
        loss = Objective(self.columns.stored, self.loss, nothing, nothing)
        point = loss.at(self.weights.reshape(self.shape))
        self._abs_gradient = np.abs(point.gradient.ravel()) - loss.rounding(point)

    def _admit(self, l1: Array, rounds: int) -> float | None:
        """If a weight outside the working set violates the KKT conditions, add the worst, up to doubling it.

        Returns the worst violation that is still outside; None if there was none to begin with.
        """
        if self._abs_gradient is None or len(self.working) == len(l1):
            return None
        excess = self._abs_gradient - l1
        if self._worst_outside(excess) <= 0:
            return None
        excess[kept := (self.weights != 0) | (l1 == 0)] = np.inf
        near, nonzero = int(np.count_nonzero(excess > -self._margin * l1)), int(np.count_nonzero(kept))
        # The limit grows with the rounds, or tied columns could cycle for ever
        count = min(near, max(2 * nonzero, 60, 2**rounds))
        order = np.argsort(-excess)
        self._work_on(np.sort(order[: count if count < 0.8 * len(l1) else None]))
        return self._worst_outside(excess)

    def _worst_outside(self, excess: Array) -> float:
        outside = excess.copy()
        outside[self.working] = 0
        return float(outside.max())
