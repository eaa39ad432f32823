"""Proximal Newton, for any loss with an L1 penalty. Hessians come from BLAS, and steps are compiled."""

from typing import Any

import numpy as np

from bayescompare.solvers.compiled.proximal import (
    INDEFINITE,
    SOLVED,
    STUCK,
    Room,
    Table,
    take_steps,
)
from bayescompare.solvers.compiled.quadratic import room_for
from bayescompare.solvers.compiled.residuals import SPARE_ROWS
from bayescompare.solvers.gradient import minimise_by_gradient
from bayescompare.solvers.objective import Objective, Solution, no_descent, not_converged
from bayescompare.solvers.schedule import LARGEST_HESSIAN, ROUGH_HESSIANS, hessian_time, precision
from bayescompare.solvers.working_set import WorkingSetSolver
from bayescompare.support.arrays import Array


class _TooManyWeights(Exception):
    pass


class ProximalNewton(WorkingSetSolver):
    def __init__(
        self, objective: Objective, tol: float, max_iter: int, start: Solution, is_path: bool = False
    ) -> None:
        super().__init__(objective, tol, max_iter, is_path)
        self.weights, self.hessian, self.steps = start.weights.ravel(), None, 0
        self._targets, self._counts = self.loss.targets, self.loss.row_weights.copy()
        size = len(self.weights)
        if start.working is not None:
            self._work_on(start.working)
            self.hessian = start.hessian
        # Over a path most weights get their turn, and in a small table choosing costs more than it saves.
        elif size <= 200 and (is_path or self.columns.rows * size * (size + 60) < 4e7):
            self._work_on(np.arange(size))

    def solve(self, l1: Array, l2: Array) -> Array:
        self._objective, self.steps = Objective(self.columns.stored, self.loss, l1, l2), 0
        try:
            return super().solve(l1, l2)
        except _TooManyWeights:
            objective, start = Objective(self.columns, self.loss, l1, l2), self.weights.reshape(self.shape)
            self.weights = minimise_by_gradient(
                objective, start, self.tol, 100 * self.max_iter
            ).weights.ravel()
            return self.weights.reshape(self.shape)

    def restart(self, weights: Array, counts: Array, hessian: Array) -> None:
        """Go on from these weights and this Hessian, with other row weights."""
        self.weights, self.hessian, self.loss = weights.ravel(), hessian, self.loss.weighted(counts)
        self._counts[:] = counts

    def _work_on(self, wanted: Array) -> None:
        if (size := len(wanted)) > LARGEST_HESSIAN:
            raise _TooManyWeights
        loss, stored, rows = self.loss, self.columns.stored, self.columns.rows
        output_of, column_of = np.divmod(wanted, self.shape[1])
        self.working, self.hessian = wanted, None
        self._table = Table(
            *(loss.kind, loss.reference is not None, loss.outputs, self._targets, self._counts),
            *(stored.copies, stored.places(column_of), output_of),
        )
        scores = np.empty((loss.outputs + SPARE_ROWS, min(rows, 1024)))
        self._room = Room(*room_for(size), scores, np.empty(2))
        step_time = 3000 + rows * (0.3 * size + 4 * loss.outputs) + size**2 * (3 + 0.01 * size)
        self._cost = (60_000 + hessian_time(rows, size, size, loss.outputs)) / step_time

    def _descend(self, l1: Array, l2: Array, weights: Array, enough: float) -> None:
        renewals = 0
        while self.steps < self.max_iter:
            is_fresh = self.hessian is None
            if self.hessian is None:
                everywhere, dtype = np.zeros(self.shape), precision(self.columns.rows, len(weights), renewals)
                everywhere.ravel()[self.working] = weights
                self.hessian = _hessian(self._objective, everywhere, self.working, dtype)
                renewals += 1
            settings = float(self.tol), float(enough), self._cost, int(self.max_iter - self.steps)
            status, steps = take_steps(self._table, self._room, self.hessian, l1, l2, weights, *settings)
            self.steps += steps
            if status == SOLVED:
                return
            if status in (STUCK, INDEFINITE):
                if renewals > ROUGH_HESSIANS and is_fresh and steps <= 1:
                    raise no_descent()
                renewals = max(renewals, ROUGH_HESSIANS)  # from now on in double precision
            self.hessian = None
        raise not_converged("The proximal Newton method", self.max_iter)


def _hessian(objective: Objective, weights: Array, working: Array, dtype: Any) -> Array:
    hessian = objective.hessian(objective.columns.times(weights), working, dtype)
    return objective.pin_shifts(hessian, np.flatnonzero(objective.is_free), working)


def minimise_sparse(objective: Objective, start: Solution, tol: float, max_iter: int) -> Solution:
    solver = ProximalNewton(objective, tol, max_iter, start)
    weights = solver.solve(objective.l1, objective.l2)
    return Solution(weights, max(solver.steps, 1), working=solver.working)


class RowWeightings:
    """Solves one table at many sets of row weights, each from the optimum that the whole table has."""

    def __init__(self, objective: Objective, optimum: Array) -> None:
        self.objective, self.start = objective, Solution(optimum, 0, working=np.arange(optimum.size))
        self.hessian = _hessian(objective, optimum, np.arange(optimum.size), np.float64) / objective.loss.size

    def optima(self, counts: Array, l1: Array, l2: Array) -> Array:
        """One for each row of `counts`, `l1` and `l2`."""
        solver, found = ProximalNewton(self.objective, 1e-7, 1000, self.start), []
        for rows, *penalties in zip(counts, l1, l2, strict=True):
            solver.restart(self.start.weights, rows, self.hessian * rows.sum())
            found.append(solver.solve(*penalties))
        return np.array(found)
