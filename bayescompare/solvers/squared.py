"""Chooses the method for a squared loss. Under an L1 penalty it finds σ and the weights jointly."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from math import sqrt
from typing import TYPE_CHECKING

import numpy as np

from bayescompare.solvers.dispatch import minimise
from bayescompare.solvers.gradient import minimise_by_gradient
from bayescompare.solvers.least_squares import by_normal_equations, weighted_target
from bayescompare.solvers.objective import Objective, Solution, not_converged
from bayescompare.solvers.row_space import is_wide
from bayescompare.support.arrays import Array
from bayescompare.support.errors import InputError

if TYPE_CHECKING:
    from bayescompare.solvers.lasso import Lasso


@dataclass
class SquaredSolver:
    """Minimises `RSS/2` plus penalties on one table. `by_qr` is the slow, precise closed form."""

    objective: Objective
    method: str
    tol: float
    max_iter: int
    by_qr: Callable[[Objective], Array]
    start: Solution | None = None

    @cached_property
    def _lasso(self) -> "Lasso":
        from bayescompare.solvers.lasso import Lasso  # Numba is slow to import

        return Lasso(self.objective, self.tol, self.max_iter)

    def solve(self, objective: Objective) -> Solution:
        """`objective` is this table's, at any penalties."""
        columns = objective.columns
        if self.method == "gradient":
            return minimise_by_gradient(objective, np.zeros(objective.shape), self.tol, self.max_iter)
        if objective.has_l1:
            if self.method == "closed_form":
                raise InputError("An L1 penalty has no closed form; use solver='auto' or 'gradient'.")
            solution = self._lasso.solution(objective.l1, objective.l2)
            if _is_lost_in_rounding(objective, solution):
                return minimise(objective, self.tol, self.max_iter, Solution(solution.weights, 0))
            return solution
        is_penalised = np.count_nonzero(objective.l2)
        is_costly = columns.width > 600 and not columns.has_gram(objective.loss.weights)
        if self.method == "auto" and is_penalised and (is_costly or is_wide(objective)):
            return minimise(objective, self.tol, self.max_iter, self.start)
        is_small = columns.rows * columns.width < 20_000  # then the precise method costs little
        quick = None if is_small and not is_penalised else by_normal_equations(objective)
        return quick or Solution(self.by_qr(objective)[None], 1)

    def noise_mode(self, objective: Objective, solution: Solution) -> float:
        """The σ for which this optimum of `objective` is the mode under a prior on `w/σ`."""
        weights = solution.weights.astype(float)
        loss = solution.loss or objective.loss.total(objective.columns.times(weights))[0]
        return sqrt((2 * loss + objective.penalty(weights) + weights[0] ** 2 @ objective.l2) / self._count)

    @cached_property
    def _count(self) -> float:
        return self.objective.loss.size + np.count_nonzero(~self.objective.is_free)

    def with_unknown_noise(self) -> Solution:
        """The joint mode of the weights and σ, where the L1 penalty on the weights is `σ·l1`.

        The square of `noise_mode` is piecewise linear in σ, so a line through its last two values
        soon gives the σ that reproduces itself.
        """
        objective = self.objective
        lower, last = 0.0, None
        upper = sigma = sqrt(weighted_target(objective) @ objective.loss.y / self._count) or 1.0
        for _ in range(100):
            penalised = replace(objective, l1=objective.l1 * sigma)
            solution = self.solve(penalised)
            implied = self.noise_mode(penalised, solution)
            if (
                abs(implied - sigma) <= self.tol * sigma / 100
                or upper - lower <= 1e-12 * upper
                or implied < 1e-14
            ):
                return solution
            lower, upper = (sigma, upper) if implied > sigma else (lower, sigma)
            slope = 0.0 if last is None else (implied**2 - last[1] ** 2) / (sigma - last[0])
            last = sigma, implied
            sigma = (slope + sqrt(max(slope**2 + 4 * (implied**2 - slope * sigma), 0))) / 2
            if not lower < sigma < upper:
                sigma = (lower + upper) / 2
        raise not_converged("The search for sigma", 100)


def _is_lost_in_rounding(objective: Objective, solution: Solution) -> bool:
    """Whether the penalty selects among exact fits, but is below the Gram matrix's rounding error."""
    if objective.columns.width <= objective.columns.rows:
        return False
    is_tiny = objective.l1 + 2 * objective.l2 < np.where(objective.l2, 1e-6, 1e-11) * objective.loss.size
    return bool(np.count_nonzero(solution.weights[0, is_tiny]) > objective.columns.rows)
