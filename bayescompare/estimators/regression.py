"""What logistic and linear regression share: weights on encoded columns, under a prior."""

from __future__ import annotations

from abc import abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bayescompare.data.dataset import Cells, Dataset
from bayescompare.data.design import Design
from bayescompare.data.encoding import Encoding
from bayescompare.data.statistics import Statistics
from bayescompare.estimators.base import Estimator
from bayescompare.estimators.problem import Problem
from bayescompare.estimators.scales import Scales
from bayescompare.estimators.strengths import CHOSEN, Strengths, per_term, unpenalised_columns
from bayescompare.priors import Prior
from bayescompare.solvers import degeneracy
from bayescompare.solvers.choice import Choice
from bayescompare.solvers.losses import Loss
from bayescompare.solvers.matrix import Columns, standardised
from bayescompare.solvers.objective import Objective, Solution
from bayescompare.solvers.path import follow_path, path_strengths
from bayescompare.solvers.threads import one_thread_pool
from bayescompare.support.arguments import require_count, require_number, require_option
from bayescompare.support.arrays import Array, Parameters, row_blocks
from bayescompare.support.errors import InputError, NoUniqueOptimumError, listing

if TYPE_CHECKING:
    import pymc as pm

    from bayescompare.models.regression_inputs import RegressionInputs


class Regression(Estimator):
    encoding_: Encoding
    coef_: Any
    intercept_: Any
    _basis: tuple[Array, Array] | None = None  # powers of a shifted column, whose weights keep their digits
    _absent_coef: Array | None = None  # outputs × columns: added where a cell is missing or unseen

    @property
    def terms_(self) -> list[str]:
        """The name of each coefficient."""
        return self.encoding_.terms

    @np.errstate(invalid="ignore")
    def _scores(self, cells: Cells) -> Array:
        """Outputs × rows."""
        coef, intercept = self._basis or (np.atleast_2d(self.coef_), np.asarray(self.intercept_))
        scores = coef @ cells.numbers.T if self.encoding_.is_plain else np.empty((len(coef), len(cells)))
        # A missing or infinite cell shows in the result, which is quicker to check than the table.
        if not self.encoding_.is_plain or not np.isfinite(scores.sum()):
            for rows in row_blocks(len(cells), coef.shape[1], 2**20):
                part = cells.take(rows)
                scores[:, rows] = coef @ self.encoding_.matrix(part).T
                if self._absent_coef is not None:
                    scores[:, rows] += self._absent_coef @ self.encoding_.absent(part).T
        scores += intercept[..., None]
        return scores


class RegressionProblem(Problem):
    loss: Loss
    scales: Scales
    _weight_units: str

    def __init__(self, estimator: Any, data: Dataset, statistics: Statistics, degree: int = 1) -> None:
        require_option("fit_intercept", estimator.fit_intercept, (True, False, "centred"))
        require_option("standardize", estimator.standardize, (True, False))
        require_number("tol", estimator.tol, positive=True)
        if estimator.max_iter is not None:
            require_count("max_iter", estimator.max_iter, 1)
        self.estimator, self.data, self.statistics = estimator, data, statistics
        self.is_centred = bool(estimator.fit_intercept)
        self.has_intercept = self.is_centred and estimator.fit_intercept != "centred"
        unpenalised = unpenalised_columns(estimator.prior, data.schema.names)
        levels = data.schema.levels
        dropping = [name for name in levels if len(levels[name]) > 2 and name in unpenalised]
        self.design = Design(
            data,
            statistics,
            standardize=estimator.standardize,
            centred=self.is_centred,
            prior=estimator.prior,
            degree=degree,
            shift_powers=estimator.standardize or len(unpenalised) == len(data.schema.names),
            # With no intercept, one column's full set of indicators takes its place.
            without_first=set(unpenalised) - set(dropping[: not self.is_centred]),
        )
        self.terms = len(self.design.unit)
        if self.terms == 0 and not self.has_intercept:
            raise InputError(
                "With no columns and no intercept there is nothing to fit; set fit_intercept=True."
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

    @abstractmethod
    def _choose(self, unit: Objective) -> Choice: ...

    @cached_property
    def strengths(self) -> Strengths:
        return per_term(self.prior, self.design)

    def describe_prior(self) -> str:
        columns = "standardised columns" if self.estimator.standardize else "columns in their own units"
        how = {"gaussian": "marginal likelihood", "laplace": "cross-validation"}
        given = self.estimator.prior
        chosen = f", chosen by {how[given]}" if isinstance(given, str) and given in how else ""
        return f"{self.prior.describe()}, on the weights of {columns}, {self._weight_units}{chosen}"

    def log_prior(self, draws: Parameters) -> Array:
        return -self.strengths.penalty(self.in_prior_units(draws))

    def prior_draws(self, rng: np.random.Generator, draws: Parameters) -> Parameters:
        unit = draws["sigma"].reshape(-1, 1) if "sigma" in draws else 1.0
        return draws | {"weight": self.strengths.draw(rng, draws.get("weight", np.empty((1, 0))), unit)}

    def in_prior_units(self, draws: Parameters) -> Array:
        weight = self.scales.split(draws)[0]
        return weight / draws["sigma"][..., None, None] if "sigma" in draws else weight

    def choice_correction(self, sensitivity: Array) -> Array:
        with one_thread_pool():
            return self.choice.correction(sensitivity)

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
            solution.weights = weights
        return solution

    @abstractmethod
    def _solve(self, objective: Objective) -> Solution: ...

    @property
    def _start(self) -> Solution | None:
        """What choosing the strength left behind, if it has been chosen."""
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

    def report(self, state: Parameters) -> Parameters:
        reported = state | self.scales.to_user(state)
        return {name: reported[name] for name in self.dims}

    def state_of(self, reported: Parameters) -> Parameters:
        coef = (
            np.asarray(reported["coef"], float)
            if self.terms
            else np.zeros((*np.shape(reported["intercept"]), 0))
        )
        return self.scales.from_user(
            coef, np.asarray(reported.get("intercept", np.zeros(coef.shape[:-1])), float)
        )

    def _require_terms_of(self, model: Any) -> None:
        if model.terms_ != self.design.terms:
            terms = listing(model.terms_)
            raise InputError(f"The model was fitted on other terms ({terms}); fit it on this table.")

    @property
    def dims(self) -> dict[str, tuple[str, ...]]:
        by_class = ("class",) if self.loss.outputs > 1 else ()
        dims: dict[str, tuple[str, ...]] = {"intercept": by_class} if self.is_centred else {}
        return dims | ({"coef": (*by_class, "feature")} if self.terms else {})

    @property
    def coords(self) -> dict[str, list[Any]]:
        return {"feature": self.design.terms} if self.terms else {}

    @property
    def effect_scales(self) -> Parameters:
        scales = {
            "coef": self.statistics.of("term_sd", lambda: self.design.user_sd(self.data.cells)),
            "intercept": np.ones(()),
            "sigma": np.ones(()),
        }
        return {name: scales[name] / self.y_scale for name in self.dims}

    def canonical(self, state: Parameters) -> Parameters:
        return self.scales.midpoint(state, self.strengths)

    @abstractmethod
    def _objective_at(self, state: Parameters) -> Objective:
        """The solvers' objective of which this state's weights should be the optimum."""

    def optimality(self, state: Parameters) -> float:
        objective = self._objective_at(state)
        return float(objective.violation(objective.at(self.scales.to_solver(state))).max() / self.loss.size)

    def tied_columns(self, state: Parameters) -> list[str]:
        if not self.strengths.l1.any():
            return self._names(self._dependence[1])
        weights = self.scales.to_solver(state)
        return self._names(
            degeneracy.tied_columns(
                self._objective_at(state), weights, self.scales.level_groups(self.strengths)
            )
        )

    def _scores(self, draws: Parameters, cells: Cells) -> Array:
        """Draws × outputs × rows, with the draws adjacent in memory, as sums and sorts run along them."""
        weight, offset = self.scales.split(draws)
        scores = self.design.matrix(cells) @ weight.transpose(1, 2, 0)
        scores += offset.T[:, None]
        return scores.transpose(2, 0, 1)

    def path(self, is_whole: bool) -> tuple[Array, Array, Array]:
        """Falling multiples of the penalty on w at the mode, the same for the prior, and `coef` at each.

        Unless it `is_whole`, the path is short and rough, and ends soon after a multiple of 1.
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

    @cached_property
    def inputs(self) -> RegressionInputs:
        from bayescompare.models.regression_inputs import RegressionInputs

        return RegressionInputs(self.data, self.estimator)

    def to_pymc(self, data: Dataset | None = None) -> pm.Model:
        from bayescompare.models.parts import add_user_units

        model = super().to_pymc(data)
        add_user_units(model, self.dims, self.coords, *self.inputs.user_map())
        return model

    def install(self, estimator: Any) -> None:
        fitted = self.scales.to_user(self._fitted_state)
        estimator._remember(self.data.schema, self.data.classes)
        estimator.coef_, estimator.intercept_ = fitted["coef"], fitted["intercept"]
        estimator.encoding_, estimator.prior_ = self.design.encoding, self.prior
        estimator.n_iter_ = self.solution.iterations
        estimator.history_ = np.array(self.solution.history) * self.y_scale**2
        estimator._basis = estimator._absent_coef = None
        if self.design.encoding.degree > 1:
            estimator._basis = tuple(part.astype(float) for part in self.scales.to_terms(self._fitted_state))

    @cached_property
    def _fitted_state(self) -> Parameters:
        return self.canonical(self.scales.from_solver(self.solution.weights))
