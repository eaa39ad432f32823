"""Linear regression: least squares, ridge, lasso and elastic net."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from math import log, sqrt
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from bayescompare.data.dataset import Cells, Dataset
from bayescompare.data.statistics import Statistics
from bayescompare.estimators.bayesian_model import HeldOut
from bayescompare.estimators.regression import Regression, RegressionProblem
from bayescompare.estimators.scales import Scales
from bayescompare.estimators.strengths import per_term
from bayescompare.priors import Elastic, Prior, prior_of
from bayescompare.solvers.choice import Choice
from bayescompare.solvers.cross_validation import choose_by_cross_validation
from bayescompare.solvers.densities import Density, LinearDensity
from bayescompare.solvers.least_squares import by_refined_qr
from bayescompare.solvers.losses import SquaredLoss
from bayescompare.solvers.objective import Objective, Solution
from bayescompare.solvers.ridge import RidgePosterior, choose_ridge_strength
from bayescompare.solvers.squared import SquaredSolver
from bayescompare.support.arguments import require_count, require_number, require_option
from bayescompare.support.arrays import Array, Parameters
from bayescompare.support.errors import ImproperPosteriorError, InputError, NoFiniteOptimumError
from bayescompare.support.memory import require_memory


class LinearProblem(RegressionProblem):
    def __init__(self, estimator: LinearRegression, data: Dataset, statistics: Statistics) -> None:
        require_option("solver", estimator.solver, ("auto", "closed_form", "gradient"))
        if estimator.sigma is not None:
            require_number("sigma", estimator.sigma, positive=True)
        super().__init__(estimator, data, statistics, require_count("degree", estimator.degree, 1))
        center, scale = map(float, statistics.of("target_moments", self._target_moments))
        if scale == np.inf:
            raise InputError(f"{data.target} holds numbers too large to square; change its units.")
        self.scales = Scales(self.design, self.has_intercept, y_center=center, y_scale=scale)
        self.loss = SquaredLoss((data.y - center) / scale, data.weights)
        self.noise = None if estimator.sigma is None else estimator.sigma / self.y_scale
        self._weight_units = "in units of σ" if self.noise is None else f"in units of {data.target}"
        self._fits_exactly = False

    def _target_moments(self) -> Array:
        y, weights = self.data.y, self.data.weights
        # From the first value, so that a constant y has exactly no deviation.
        center = y[0] + _mean(y - y[0], weights) if self.has_intercept else 0.0
        return np.array([center, sqrt(_mean(np.square(y - center), weights)) or 1.0])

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

    def install(self, estimator: Any) -> None:
        super().install(estimator)
        estimator.intercept_ = float(estimator.intercept_)
        estimator.sigma_mode_ = self._noise_mode * self.y_scale
        estimator.sigma_ = estimator.sigma or self._noise_level() * self.y_scale

    def _noise_level(self) -> float:
        weights, l1, l2 = self.solution.weights[0].astype(float), self.penalised.l1, self.penalised.l2
        is_spent = np.where(l1 > 0, weights != 0, l2 == 0)
        freedom = self.loss.size - np.count_nonzero(is_spent) + len(self._dependence[0])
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

    def estimates_of(self, model: Any) -> Parameters:
        self._require_terms_of(model)
        values = {"coef": model.coef_, "intercept": model.intercept_, "sigma": model.sigma_mode_}
        return {name: np.array(values[name]) for name in self.dims}

    def state_of_fit(self, model: Any) -> Parameters:
        state = super().state_of_fit(model)
        ours, theirs = self.design.encoding, model.encoding_
        if model._basis and (ours.origin == theirs.origin).all() and (ours.width == theirs.width).all():
            state |= self.scales.from_terms(*model._basis)
        return state

    @property
    def dims(self) -> dict[str, tuple[str, ...]]:
        return super().dims if self.noise else super().dims | {"sigma": ()}

    def equations(self) -> list[str]:
        degree, sigma = self.estimator.degree, self.estimator.sigma
        mean = "w₀" + bool(self.terms) * (" + w·x" if degree == 1 else f" + w·(x, x², … to degree {degree})")
        return [
            f"{self.data.target} ~ Normal({mean}, σ)",
            *([f"w ~ {self.describe_prior()}"] if self.terms else []),
            "w₀ ~ flat" if self.has_intercept else "w₀ = 0",
            f"σ = {sigma:g}" if sigma else "σ ~ flat",
        ]

    # The PyMC side, and what to hold it against

    @property
    def pymc_builder(self) -> Callable[..., Any]:
        from bayescompare.models.linear import linear_model

        return linear_model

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
        """The posterior; under an L1 penalty, a Gaussian stand-in that is improper in the same cases."""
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

    def log_likelihood(self, draws: Parameters, rows: Any) -> Array:
        sigma = self._sigma(draws)
        errors = self.expected(draws, self.data.cells.take(rows))
        errors -= self.data.y[rows, None]
        np.square(errors, out=errors)
        errors *= -0.5 / sigma**2
        errors -= np.log(sigma) + log(2 * np.pi) / 2
        return errors

    def expected(self, draws: Parameters, cells: Cells) -> Array:
        return self._scores(draws, cells)[:, 0].T

    def simulate(self, rng: np.random.Generator, draws: Parameters, cells: Cells) -> Array:
        return rng.normal(self.expected(draws, cells), self._sigma(draws))

    def _sigma(self, draws: Parameters) -> Any:
        return self.estimator.sigma or draws["sigma"]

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


def _mean(values: Array, weights: Array | None) -> float:
    return np.add.reduce(values) / len(values) if weights is None else values @ weights / weights.sum()


class LinearRegression(RegressorMixin, Regression):
    """`y ~ Normal(w₀ + w·h(x), σ²)`, where h is the columns or their powers.

    With `sigma` given it minimises `RSS/2σ² + penalty(w)`. Otherwise the prior is on `w/σ`, and it
    minimises `(n + p)·ln σ + RSS/2σ² + penalty(w/σ)`, with p the number of penalised weights.

    Parameters
    ----------
    prior, standardize, categorical, fit_intercept, tol, max_iter : as for `LogisticRegression`.
    sigma : the noise's standard deviation, if it is known.
    degree : the highest power of each numeric column. Columns are not multiplied by each other.
    solver : "auto", "closed_form" (no L1 penalty), or "gradient" for textbook gradient descent.

    Attributes
    ----------
    coef_ : (terms,), in the user's units; a column's powers are in rising order.
    intercept_ : float.
    sigma_ : the noise level, corrected for the weights that were fitted.
    sigma_mode_ : σ at the mode, which understates the noise.
    terms_, prior_, history_ : as for `LogisticRegression`. The history is of `RSS/2` plus the penalty.
    """

    _problem_type = LinearProblem

    def __init__(
        self,
        prior: Any = "gaussian",
        standardize: bool = True,
        sigma: float | None = None,
        degree: int = 1,
        solver: str = "auto",
        *,
        categorical: Any = None,
        fit_intercept: bool | str = True,
        tol: float = 1e-9,
        max_iter: int | None = None,
    ) -> None:
        self.prior = prior
        self.standardize = standardize
        self.sigma = sigma
        self.degree = degree
        self.solver = solver
        self.categorical = categorical
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter

    def predict(self, X: Any) -> Array:
        return self.predict_cells(self._cells(X))

    def predict_cells(self, cells: Cells) -> Array:
        return self._scores(cells)[0]
