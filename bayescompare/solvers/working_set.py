"""An L1 penalty leaves most weights at zero, so solve for the few that may not be, and check the rest."""

from abc import ABC, abstractmethod

import numpy as np

from bayescompare.solvers.objective import Objective, not_converged
from bayescompare.support.arrays import Array


class WorkingSetSolver(ABC):
    """Solves one table at any penalties, each time from `weights`, which hold the last answer.

    Weights are flattened, and `working` holds positions among them.
    """

    def __init__(self, objective: Objective, tol: float, max_iter: int, is_path: bool) -> None:
        self.tol, self.max_iter, self.shape = tol, max_iter, objective.shape
        self.columns, self.loss = objective.columns, objective.loss
        self.weights = np.zeros(self.shape[0] * self.shape[1])
        self.working = np.empty(0, int)
        self._margin = 0.5 if is_path else 0.1  # a zero this near to moving, as a share of l1, is worked on
        self._pull: Array | None = None  # the size of the loss's gradient, less its rounding error

    @abstractmethod
    def _work_on(self, wanted: Array) -> None:
        """Make `working` cover these positions."""

    @abstractmethod
    def _descend(self, l1: Array, l2: Array, weights: Array, enough: float) -> None:
        """Update the working `weights` to their optimum, or until no condition is off by over `enough`."""

    def solve(self, l1: Array, l2: Array) -> Array:
        """Outputs × columns of weights, from one l1 and one l2 a column."""
        if self.shape[0] > 1:
            l1, l2 = np.concatenate([l1] * self.shape[0]), np.concatenate([l2] * self.shape[0])
        if self._pull is None and len(self.working) == len(l1):  # there was never anything to choose
            self.weights = self.weights.copy()
            self._descend(l1, l2, self.weights, 0.0)
            return self.weights.reshape(self.shape)
        if self._pull is None and not len(self.working):
            self._measure()
        left_out = self._admit(l1, 0)
        for rounds in range(self.max_iter):
            working, weights = self.working, self.weights[self.working]
            if len(working):
                # A rough answer will do while other weights wait to enter.
                self._descend(l1[working], l2[working], weights, 0.3 * (left_out or 0))
            self.weights = np.zeros(len(l1))
            self.weights[working] = weights
            if len(working) < len(l1):
                self._measure()
            was_rough, left_out = left_out, self._admit(l1, rounds)
            if left_out is None and not was_rough:
                return self.weights.reshape(self.shape)
        raise not_converged("The working set", self.max_iter)

    def _measure(self) -> None:
        nothing = np.zeros(self.shape[1])
        loss = Objective(self.columns.stored, self.loss, nothing, nothing)
        point = loss.at(self.weights.reshape(self.shape))
        self._pull = np.abs(point.gradient.ravel()) - loss.rounding(point)

    def _admit(self, l1: Array, rounds: int) -> float | None:
        """If a weight outside wants to move, work on the zeros nearest to moving, up to twice the others.

        Returns the worst violation that is still left out; None if there was none to begin with.
        """
        if self._pull is None or len(self.working) == len(l1):
            return None
        excess = self._pull - l1
        if self._worst_outside(excess) <= 0:
            return None
        excess[kept := (self.weights != 0) | (l1 == 0)] = np.inf
        near, nonzero = int(np.count_nonzero(excess > -self._margin * l1)), int(np.count_nonzero(kept))
        count = min(near, max(2 * nonzero, 60, 2**rounds))  # or tied columns could take turns for ever
        order = np.argsort(-excess)
        self._work_on(np.sort(order[: count if count < 0.8 * len(l1) else None]))
        return self._worst_outside(excess)

    def _worst_outside(self, excess: Array) -> float:
        outside = excess.copy()
        outside[self.working] = 0
        return float(outside.max())
