"""The penalised fit of a regression: its design, the strength of its prior, and the solver's answer."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bayescompare.data.dataset import Dataset
from bayescompare.data.design import Design
from bayescompare.data.exposure import exposure_column
from bayescompare.data.statistics import Statistics
from bayescompare.estimators.problem import Problem, likelihood_weights
from bayescompare.estimators.scales import Scales
from bayescompare.estimators.strengths import CHOSEN, Strengths, per_term, unpenalised_columns
from bayescompare.likelihoods.base import Likelihood
from bayescompare.priors import Prior
from bayescompare.solvers import degeneracy
from bayescompare.solvers.choice import Choice
from bayescompare.solvers.cross_validation import choose_by_cross_validation
from bayescompare.solvers.dispatch import minimise
from bayescompare.solvers.gradient import minimise_by_gradient
from bayescompare.solvers.marginal_likelihood import choose_by_evidence
from bayescompare.solvers.matrix import Columns, standardised
from bayescompare.solvers.objective import Objective, Solution
from bayescompare.solvers.path import follow_path, path_strengths
from bayescompare.solvers.threads import one_thread_pool
from bayescompare.support.arguments import require_count, require_number, require_option
from bayescompare.support.arrays import Array, Parameters
from bayescompare.support.errors import InputError, NoFiniteOptimumError, NoUniqueOptimumError, listing

if TYPE_CHECKING:
    pass


class RegressionFit(Problem):
    """The part of `RegressionProblem` that finds the mode."""

    def __init__(self, estimator: Any, data: Dataset, statistics: Statistics) -> None:
        self.likelihood: Likelihood = estimator._likelihood(data)
        require_option("solver", estimator.solver, estimator._solvers)
        degree = require_count("degree", estimator.degree, 1)
        require_option("fit_intercept", estimator.fit_intercept, (True, False, "centred"))
        require_option("standardize", estimator.standardize, (True, False))
        require_number("tol", estimator.tol, positive=True)
        if estimator.max_iter is not None:
            require_count("max_iter", estimator.max_iter, 1)
        self.estimator, self.data, self.statistics = estimator, data, statistics
        self.is_centred = bool(estimator.fit_intercept)
        self.has_intercept = self.is_centred and estimator.fit_intercept != "centred"
        exposure = exposure_column(estimator.exposure, data.schema)
        names = data.schema.names if exposure is None else [n for n in data.schema.names if n != exposure]
        unpenalised = unpenalised_columns(estimator.prior, names)
        levels = data.schema.levels
        dropping = [name for name in levels if len(levels[name]) > 2 and name in unpenalised]
        self.design = Design(
            data,
            statistics,
            standardize=estimator.standardize,
            centred=self.is_centred,
            prior=estimator.prior,
            degree=degree,
            shift_powers=estimator.standardize or len(unpenalised) == len(names),
            # With no intercept, one column's full set of indicators takes its place.
            without_first=set(unpenalised) - set(dropping[: not self.is_centred]),
            exposure=exposure,
        )
        self.terms = len(self.design.unit)
        if self.terms == 0 and not self.has_intercept:
            raise InputError(
                "With no columns and no intercept there is nothing to fit; set fit_intercept=True."
            )
        likelihood, offset = self.likelihood, self.design.encoding.offset(data.cells, is_observed=True)
        weights = likelihood_weights(data, estimator.class_weight)
        likelihood.require_support(data.y, data.target)
        if self.has_intercept and len(data):
            likelihood.require_finite_intercept(data.y, data.target)
        origin, scale = statistics.of(
            "target_moments", lambda: likelihood.origin_and_scale(data.y, weights, offset, self.has_intercept)
        ).tolist()
        if scale == np.inf:
            raise InputError(f"{data.target} holds numbers too large to square; change its units.")
        self.loss = likelihood.loss(data.y, weights, offset + origin, scale)
        self.scales = Scales(
            self.design, self.has_intercept, likelihood.outputs, likelihood.reference, origin, scale
        )

    # The prior

    @cached_property
    def prior(self) -> Prior:  # type: ignore[override]
        given = self.estimator.prior
        return given if isinstance(given, Prior) else CHOSEN[given](self.choice.strength)

    @cached_property
    def choice(self) -> Choice:
        given = self.estimator.prior
        if isinstance(given, Prior) or not self.terms:
            return Choice(1.0)
        with one_thread_pool():
            return self._choose(self._penalised(per_term(CHOSEN[given](1.0), self.design)))

    def _choose(self, unit: Objective) -> Choice:
        return choose_by_cross_validation(unit) if unit.l1.any() else choose_by_evidence(unit)

    @cached_property
    def strengths(self) -> Strengths:
        return per_term(self.prior, self.design)

    # The solvers' view

    @cached_property
    def columns(self) -> Columns:
        design = self.design
        return standardised(
            design.values, design.center, design.unit / design.spread * ~design.is_empty, self.has_intercept
        )

    def _penalised(self, strengths: Strengths) -> Objective:
        l1, l2 = np.zeros((2, self.columns.width))
        l1[: self.terms], l2[: self.terms] = (
            strengths.l1 / self.design.spread,
            strengths.l2 / self.design.spread**2,
        )
        return Objective(self.columns, self.loss, l1, l2)

    @cached_property
    def penalised(self) -> Objective:
        return self._penalised(self.strengths)

    @property
    def fixed_objective(self) -> Objective | None:
        """What the solver minimises; None where that depends on the answer."""
        return self.penalised

    @cached_property
    def _dependence(self) -> tuple[Array, Array]:
        if self.strengths.penalised == self.terms:
            return np.empty(0, int), np.empty(0, int)
        return degeneracy.dependent_columns(self.penalised)

    @cached_property
    def _kept(self) -> Array:
        return np.delete(np.arange(self.columns.width), self._dependence[0])

    @cached_property
    def solvable(self) -> Objective:
        """`penalised`, less the unpenalised columns that repeat others."""
        return self.penalised.restricted(self._kept) if len(self._dependence[0]) else self.penalised

    @cached_property
    def solution(self) -> Solution:
        with one_thread_pool():
            solution = self._solve(self.solvable)
        if len(self._dependence[0]):
            weights = np.zeros(self.penalised.shape, dtype=solution.weights.dtype)
            weights[:, self._kept] = solution.weights
            return replace(solution, weights=weights)
        return solution

    def _solve(self, objective: Objective) -> Solution:
        def solve(max_iter: int) -> Solution:
            if self.estimator.solver == "gradient":
                return minimise_by_gradient(
                    objective, np.zeros(objective.shape), self.estimator.tol, max_iter
                )
            return minimise(objective, self.estimator.tol, max_iter, self._start)

        if self.strengths.penalised == self.terms:
            return solve(self._iterations)
        try:
            return degeneracy.solve_unless_separable(objective, solve, self._iterations)
        except degeneracy.SeparationError as error:
            raise NoFiniteOptimumError(
                f"There is no finite unpenalised fit: {listing(self._names(self._kept[error.columns]))} "
                f"{self.likelihood.unbounded_because}, so a weight grows without bound. "
                "Use a prior such as prior='gaussian'."
            ) from None

    @cached_property
    def mode(self) -> Parameters:
        return self._fitted_state

    @property
    def _start(self) -> Solution | None:
        """A fit near the optimum, if the strength has been chosen."""
        return self.choice.start if "choice" in vars(self) else None

    @property
    def _iterations(self) -> int:
        return self.estimator.max_iter or (1_000_000 if self.estimator.solver == "gradient" else 1000)

    def _names(self, columns: Array) -> list[str]:
        names = self.design.term_columns
        return list(dict.fromkeys(names[column] for column in columns if column < self.terms))

    def require_unique(self) -> None:
        _ = self.solution  # that no finite optimum exists is the more basic fault
        if len(involved := self._dependence[1]):
            if self.columns.width > len(self.data):
                cause = f"there are {self.columns.width} coefficients for {len(self.data)} sample(s)"
            elif self.design.is_empty[involved[involved < self.terms]].all():
                cause = "a constant column cannot be told from the intercept"
            else:
                cause = "one column is a linear combination of others"
            raise NoUniqueOptimumError(
                f"There is no unique unpenalised fit, as {cause}: see {listing(self._names(involved))}. "
                "Drop a column, or use a prior such as prior='gaussian'."
            )

    # States

    @property
    def y_scale(self) -> float:
        return self.scales.y_scale

    def canonical(self, state: Parameters) -> Parameters:
        return self.scales.midpoint(state, self.strengths)

    def _objective_at(self, state: Parameters) -> Objective:
        """The solvers' objective of which this state's weights should be the optimum."""
        return self.penalised

    def path(self, is_whole: bool) -> tuple[Array, Array, Array]:
        """Falling multiples of the penalty on w at the mode, the same for the prior, and `coef` at each.

        Unless it `is_whole`, the path is short and loosely converged, and ends soon after a multiple of 1.
        """
        unit, tol = self._objective_at(self.mode), self.estimator.tol if is_whole else 1e-4
        with one_thread_pool():
            multiples = path_strengths(unit, is_whole)
            weights = np.array(list(follow_path(unit, multiples, tol, self._iterations)))
        coef = self.scales.to_user(self.canonical(self.scales.from_solver(weights)))["coef"]
        return multiples, self._prior_multiples(unit, multiples, weights), coef

    def _prior_multiples(self, unit: Objective, multiples: Array, weights: Array) -> Array:
        """The multiples of the prior's strength whose modes are these `weights`."""
        return multiples

    def fitted_attributes(self) -> dict[str, Any]:
        fitted = self.scales.to_user(self._fitted_state)
        attributes = {
            "coef_": fitted["coef"],
            "intercept_": fitted["intercept"],
            "encoding_": self.design.encoding,
            "prior_": self.prior,
            "n_iter_": self.solution.iterations,
            "history_": np.array(self.solution.history) * self.y_scale**2,
            "_basis": None,
            "_absent_coef": None,
        }
        if self.design.encoding.degree > 1:
            parts = self.design.to_terms(*self.scales.split(self._fitted_state))
            attributes["_basis"] = tuple(part.astype(float) for part in parts)
        return attributes

    @cached_property
    def _fitted_state(self) -> Parameters:
        return self.canonical(self.scales.from_solver(self.solution.weights))
