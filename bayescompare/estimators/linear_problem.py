"""Linear regression on one table."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from math import log, sqrt
from typing import Any

import numpy as np

from bayescompare.data.dataset import Cells, Dataset
from bayescompare.data.statistics import Statistics
from bayescompare.estimators.bayesian_model import HeldOut
from bayescompare.estimators.regression_problem import RegressionProblem
from bayescompare.estimators.strengths import per_term
from bayescompare.priors import Elastic, Prior, prior_of
from bayescompare.solvers.choice import Choice
from bayescompare.solvers.cross_validation import choose_by_cross_validation
from bayescompare.solvers.densities import Density, LinearDensity
from bayescompare.solvers.least_squares import by_refined_qr
from bayescompare.solvers.objective import Objective, Solution
from bayescompare.solvers.ridge import RidgePosterior, choose_ridge_strength
from bayescompare.solvers.squared import SquaredSolver
from bayescompare.support.arrays import Array, Parameters
from bayescompare.support.errors import ImproperPosteriorError, NoFiniteOptimumError
from bayescompare.support.memory import require_memory


class LinearProblem(RegressionProblem):
    """Adds what only a Normal likelihood has: σ, least squares, and a conjugate posterior."""

    def __init__(self, estimator: Any, data: Dataset, statistics: Statistics) -> None:
        super().__init__(estimator, data, statistics)
        self.noise = None if estimator.sigma is None else estimator.sigma / self.y_scale
        self._fits_exactly = False

    # The fit

    def _at_noise(self, objective: Objective, sigma: float) -> Objective:
        """The objective times σ², which is `RSS/2` plus penalties on the weights themselves."""
        if self.noise is None:
            return Objective(objective.columns, objective.loss, objective.l1 * sigma, objective.l2)
        variance = (self.noise * self.y_scale) ** 2
        l1, l2 = objective.l1 * (variance / self.y_scale), objective.l2 * variance
        return Objective(objective.columns, objective.loss, l1, l2)

    @property
    def fixed_objective(self) -> Objective | None:
        return None if self.noise is None and self.penalised.has_l1 else self._at_noise(self.penalised, 1.0)

    def _solver(self, objective: Objective) -> SquaredSolver:
        method, tol = self.estimator.solver, self.estimator.tol
        return SquaredSolver(objective, method, tol, self._iterations, self._by_qr, self._start)

    def _by_qr(self, objective: Objective) -> Array:
        """From the user's own numbers, standardised in extended precision."""
        cells, design = self.data.cells, self.design
        needed = 64 * (len(cells) + self.terms) * self.terms
        require_memory(needed, "Least squares on nearly dependent columns", "Use a stronger prior")
        matrix = design.matrix(Cells(cells.numbers.astype(np.longdouble), cells.codes)) / design.spread
        matrix = np.column_stack([matrix, np.ones(len(matrix))])[:, self._kept]
        y = (self.data.y.astype(np.longdouble) - self.scales.y_center) / self.y_scale
        return by_refined_qr(matrix, y, self.loss.weights, objective.l2)

    def _solve(self, objective: Objective) -> Solution:
        solver = self._solver(objective)
        if self.noise is None and objective.has_l1:
            return solver.with_unknown_noise()
        return solver.solve(self._at_noise(objective, 1.0))

    def _choose(self, unit: Objective) -> Choice:
        sigma = self.estimator.sigma
        if not unit.l1.any():
            choice, self._fits_exactly = choose_ridge_strength(unit, self.noise)
            return choice if sigma is None else replace(choice, strength=choice.strength / sigma**2)
        choice = choose_by_cross_validation(unit)
        if sigma is not None:
            return replace(choice, strength=choice.strength * self.y_scale / sigma**2)
        return replace(
            choice, strength=choice.strength / (self._implied_noise(unit.scaled(choice.strength)) or 1)
        )

    def _implied_noise(self, objective: Objective) -> float:
        solver = SquaredSolver(objective, "auto", self.estimator.tol, 1000, self._by_qr)
        return solver.noise_mode(objective, solver.solve(objective))

    def prior_matching(self, l1: Any, l2: Any) -> Prior:
        """The prior on `w/σ`, with σ unknown, whose mode minimises `RSS/2 + l1·|w| + l2·w²`."""
        if not np.any(l1):
            return prior_of(l1, l2)
        objective = self._penalised(per_term(Elastic(np.divide(l1, self.y_scale), l2), self.design))
        return prior_of(np.divide(l1, self.y_scale * (self._implied_noise(objective) or 1)), l2)

    @cached_property
    def _rss(self) -> float:
        loss = self.solution.loss
        if loss is None:
            loss = self.loss.total(self.columns.times(self.solution.weights.astype(float)))[0]
        return (
            2 * float(loss)
            if loss > 1e-29 * self.loss.size * (1 + abs(self.scales.y_center) / self.y_scale) ** 2
            else 0.0
        )

    @cached_property
    def _noise_mode(self) -> float:
        return self.noise or self._best_noise(self.solution.weights.astype(float), self._rss)

    def _best_noise(self, weights: Array, rss: float) -> float:
        """The σ that is best for these weights: the root of `count·σ² = RSS + σ·L1 + 2·L2`."""
        count = self.loss.size + self.strengths.penalised
        linear, constant = (
            np.abs(weights[0]) @ self.penalised.l1,
            rss + 2 * weights[0] ** 2 @ self.penalised.l2,
        )
        return (linear + sqrt(linear**2 + 4 * count * constant)) / (2 * count)

    @cached_property
    def mode(self) -> Parameters:
        if self._noise_mode == 0:
            raise NoFiniteOptimumError(
                f"The columns give {self.data.target} exactly, so the density grows without bound as σ falls "
                "to 0. Give sigma=, or drop the columns that the target was computed from."
            )
        state = {name: np.asarray(value, dtype=float) for name, value in self._fitted_state.items()}
        return state if self.noise else state | {"sigma": np.asarray(self._noise_mode * self.y_scale)}

    def fitted_attributes(self) -> dict[str, Any]:
        return super().fitted_attributes() | {
            "sigma_mode_": self._noise_mode * self.y_scale,
            "sigma_": self.estimator.sigma or self._noise_level() * self.y_scale,
        }

    def _noise_level(self) -> float:
        weights, l1, l2 = self.solution.weights[0].astype(float), self.penalised.l1, self.penalised.l2
        is_fitted = np.where(l1 > 0, weights != 0, l2 == 0)
        freedom = self.loss.size - np.count_nonzero(is_fitted) + len(self._dependence[0])
        return sqrt((self._rss + 2 * weights**2 @ (l2 * (l1 == 0))) / freedom) if freedom > 0 else np.nan

    def _prior_multiples(self, unit: Objective, multiples: Array, weights: Array) -> Array:
        if self.noise or not unit.has_l1 or np.any(unit.l2):
            return multiples
        # The lasso's penalty on w is the prior's times σ, and σ falls along the path.
        rss = np.array([2 * self.loss.total(self.columns.times(step))[0] for step in weights])
        variance = (rss + multiples * (np.abs(weights[:, 0]) @ unit.l1)) / (
            self.loss.size + self.strengths.penalised
        )
        return multiples * self._noise_mode / np.sqrt(variance)

    # States

    def _to_state(self, weights: Array, sigma: Array | None = None) -> Parameters:
        state = self.scales.from_solver(weights)
        return state if sigma is None or self.noise else state | {"sigma": sigma * self.y_scale}

    def _from_state(self, state: Parameters) -> tuple[Array, Array]:
        weights = self.scales.to_solver(state)
        return weights, np.full(weights.shape[:-2], self.noise) if self.noise else state[
            "sigma"
        ] / self.y_scale

    def state_of(self, reported: Parameters) -> Parameters:
        state = super().state_of(reported)
        return state if self.noise else state | {"sigma": np.asarray(reported["sigma"], dtype=float)}

    def state_of_fit(self, model: Any) -> Parameters:
        state = super().state_of_fit(model)
        ours, theirs = self.design.encoding, model.encoding_
        if model._basis and (ours.origin == theirs.origin).all() and (ours.width == theirs.width).all():
            state |= self.scales.join(*self.design.from_terms(*model._basis))
        return state

    @property
    def dims(self) -> dict[str, tuple[str, ...]]:
        return super().dims if self.noise else super().dims | {"sigma": ()}

    def equations(self) -> list[str]:
        sigma = self.estimator.sigma
        return [*super().equations(), f"σ = {sigma:g}" if sigma else "σ ~ flat"]

    def _objective_at(self, state: Parameters) -> Objective:
        return self._at_noise(self.penalised, float(self._from_state(state)[1]))

    def objective(self, state: Parameters) -> float:
        weights, sigma = self._from_state(state)
        value = float(self._objective_at(state).at(weights).value / sigma**2)
        return (
            value if self.noise else value + (self.loss.size + self.strengths.penalised) * log(state["sigma"])
        )

    def optimality(self, state: Parameters) -> float:
        if self.noise:
            return super().optimality(state)
        weights, sigma = self._from_state(state)
        best = self._best_noise(weights, 2 * self.loss.total(self.columns.times(weights))[0])
        return max(super().optimality(state), abs(float(sigma) - best))

    # The posterior

    def require_proper(self) -> None:
        super().require_proper()
        if self.noise:
            return
        needed = np.count_nonzero(self.penalised.is_free) + 1
        if self.loss.size <= needed:
            raise ImproperPosteriorError(
                f"The posterior is improper: a flat prior on σ needs more than {needed} rows here, and "
                f"there are {self.loss.size:g}. Use more rows, or give sigma=."
            )
        if self._noise_mode == 0 or self._fits_exactly:
            raise ImproperPosteriorError(
                f"The posterior is improper: the columns give {self.data.target} exactly, so σ would be 0. "
                "Give sigma=, or drop the columns that the target was computed from."
            )

    @cached_property
    def _conjugate(self) -> RidgePosterior:
        """The posterior; under an L1 penalty, a Gaussian one that is improper in the same cases."""
        objective = self._at_noise(self.penalised, 1.0)
        return RidgePosterior(replace(objective, l2=objective.l2 + (objective.l1 > 0)), self.noise)

    @property
    def closed_form(self) -> ConjugateNormal | None:
        return None if self.strengths.l1.any() else ConjugateNormal(self)

    def density(self) -> Density:
        sigma = self._noise_mode
        objective = self._at_noise(self.penalised, sigma)
        objective = replace(objective, l1=objective.l1 / sigma)
        mode = self._from_state(self.mode)[0]
        return LinearDensity(objective, mode, sigma, bool(self.noise), self._to_state, self._from_state)

    def log_predictive(self, draws: Parameters, cells: Cells, y: Array) -> Array:
        """If conjugate, Student's t, or a Normal where σ is known.

        An average over draws would understate the density of a far outlier. Only each row's leverage is
        taken from the draws, since a saved posterior may have no rows.
        """
        from scipy import stats

        if not self.closed_form:
            return super().log_predictive(draws, cells, y)
        sigma = self.estimator.sigma
        mean = self.expected(self.mode_as_draws, cells)
        widening = np.sqrt(
            1 + np.mean(((self.expected(draws, cells) - mean) / (sigma or draws["sigma"])) ** 2, 1)
        )
        if sigma:
            return stats.norm.logpdf(y, mean[:, 0], sigma * widening)
        rows, penalised = self.totals.weight, self.strengths.penalised
        freedom = rows - (self.terms + self.has_intercept - penalised) - 1
        scale = self.mode["sigma"] * np.sqrt((rows + penalised) / freedom)
        return stats.t.logpdf(y, freedom, mean[:, 0], scale * widening)

    @cached_property
    def _held_out(self) -> HeldOut:
        log_density, mean = self._conjugate.leave_one_out(rechoose=self.estimator.prior == "gaussian")
        return HeldOut(log_density - log(self.y_scale), mean * self.y_scale + self.scales.y_center)

    def require_scorable(self, rows: Array) -> None:
        lost = np.asarray(rows)[np.isnan(self._held_out.log_density[rows])]
        if len(lost):
            cause = "nothing settles a coefficient or σ. Use more rows, or a prior such as prior='gaussian'"
            raise self._unscorable(lost, cause)


@dataclass(frozen=True)
class ConjugateNormal:
    """The closed form of a linear regression without an L1 penalty."""

    problem: LinearProblem

    def draws(self, rng: np.random.Generator, count: int) -> Parameters:
        weights, sigma = self.problem._conjugate.draws(rng, count)
        return self.problem._to_state(weights[:, None], sigma)

    @property
    def held_out(self) -> HeldOut:
        return self.problem._held_out

    def predict(self, cells: Cells) -> None:
        return None
