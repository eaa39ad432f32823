"""Proximal Newton, for any loss with an L1 penalty. Hessians come from BLAS, and steps are compiled."""

from dataclasses import replace
from typing import Any

import numpy as np

from bayescompare.solvers.compiled.callback import Callback
from bayescompare.solvers.compiled.proximal import (
    NEEDS_HESSIAN,
    SOLVED,
    WorkingLoss,
    Workspace,
    proximal_steps,
)
from bayescompare.solvers.compiled.quadratic import workspace_for
from bayescompare.solvers.compiled.residuals import SPARE_ROWS
from bayescompare.solvers.gradient import minimise_by_gradient
from bayescompare.solvers.objective import Objective, Solution, no_descent, not_converged
from bayescompare.solvers.schedule import LARGEST_HESSIAN, MOST_SINGLE_HESSIANS, hessian_time, precision
from bayescompare.solvers.working_set import WorkingSetSolver
from bayescompare.support.arrays import Array


class _TooManyWeights(Exception):
    """Their Hessian would not fit in memory."""


class ProximalNewton(WorkingSetSolver):
    """Begins with the working set and the Hessian of `start`, if it has them."""

    hessian: Array | None

    def __init__(
        self, objective: Objective, tol: float, max_iter: int, start: Solution, is_path: bool = False
    ) -> None:
        super().__init__(objective, tol, max_iter, is_path)
        self._targets, self._counts = self.loss.targets, self.loss.row_weights.copy()
        self._callback = Callback(self.loss)
        size = len(self.weights)
        if start.working is not None:
            self._work_on(start.working)
            self.hessian = start.hessian
        # Along a path most weights become active, and in a small table a working set saves no time.
        elif size <= 200 and (is_path or self.columns.rows * size * (size + 60) < 4e7):
            self._work_on(np.arange(size))

    def solve_from(self, start: Array, l1: Array, l2: Array) -> Array:
        self.weights, self.steps = start.ravel(), 0
        self._objective = Objective(self.columns.stored, self.loss, l1, l2)
        try:
            return self.solve(l1, l2)
        except _TooManyWeights:
            objective, reached = Objective(self.columns, self.loss, l1, l2), self.weights.reshape(self.shape)
            return minimise_by_gradient(objective, reached, self.tol, 100 * self.max_iter).weights

    def reweight(self, counts: Array, hessian: Array) -> None:
        """Go on with other row weights, from this Hessian."""
        self.hessian, self.loss, self._counts[:] = hessian, self.loss.weighted(counts), counts

    def _work_on(self, wanted: Array) -> None:
        if (size := len(wanted)) > LARGEST_HESSIAN:
            raise _TooManyWeights
        loss, stored, rows = self.loss, self.columns.stored, self.columns.rows
        output_of, column_of = np.divmod(wanted, self.shape[1])
        self.working, self.hessian = wanted, None
        self._working_loss = WorkingLoss(
            kernel=loss.kernel,
            callback=self._callback.address,
            has_reference=loss.reference is not None,
            outputs=loss.outputs,
            targets=self._targets,
            counts=self._counts,
            size=float(loss.size),
            columns=stored.copies,
            column_of=stored.places(column_of),
            output_of=output_of,
        )
        scores = np.empty((loss.outputs + SPARE_ROWS, min(rows, 1024)))
        self._workspace = Workspace(*workspace_for(size), scores, np.empty(2))
        # A new Hessian's cost in steps, from approximate times in nanoseconds.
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
            status, steps = proximal_steps(
                self._working_loss, self._workspace, self.hessian, l1, l2, weights, *settings
            )
            self.steps += steps
            if status == SOLVED:
                return
            if status != NEEDS_HESSIAN:  # rounding may be at fault
                if renewals > MOST_SINGLE_HESSIANS and is_fresh and steps <= 1:
                    raise no_descent()
                renewals = max(renewals, MOST_SINGLE_HESSIANS)  # from now on in double precision
            self.hessian = None
        raise not_converged("The proximal Newton method", self.max_iter)


def _hessian(objective: Objective, weights: Array, working: Array, dtype: Any) -> Array:
    hessian = objective.hessian(objective.columns.times(weights), working, dtype)
    return objective.pin_shifts(hessian, np.flatnonzero(objective.is_free), working)


def minimise_sparse(objective: Objective, start: Solution, tol: float, max_iter: int) -> Solution:
    solver = ProximalNewton(objective, tol, max_iter, start)
    weights = solver.solve_from(start.weights, objective.l1, objective.l2)
    return Solution(weights, max(solver.steps, 1), working=solver.working)


class RowWeightings:
    """Solves one table at many sets of row weights, each from the optimum that the whole table has."""

    def __init__(self, objective: Objective, optimum: Array) -> None:
        everything = np.arange(optimum.size)
        self.objective, self.start = objective, Solution(optimum, 0, working=everything)
        stored = replace(objective, columns=objective.columns.stored)  # filled now, as threads may share it
        self.hessian = _hessian(stored, optimum, everything, np.float64) / objective.loss.size

    def optima(self, counts: Array, l1: Array, l2: Array) -> Array:
        """One for each row of `counts`, `l1` and `l2`."""
        solver, found = ProximalNewton(self.objective, 1e-7, 1000, self.start), []
        for rows, *penalties in zip(counts, l1, l2, strict=True):
            solver.reweight(rows, self.hessian * rows.sum())
            found.append(solver.solve_from(self.start.weights, *penalties))
        return np.array(found)
