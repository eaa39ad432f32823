"""Logistic regression, for two classes and for more."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from bayescompare.data.dataset import Cells, Dataset
from bayescompare.data.statistics import Statistics
from bayescompare.data.targets import class_position, draw_classes
from bayescompare.estimators.base import Classifier, likelihood_weights
from bayescompare.estimators.regression import Regression, RegressionProblem
from bayescompare.estimators.scales import Scales
from bayescompare.solvers import degeneracy
from bayescompare.solvers.choice import Choice
from bayescompare.solvers.cross_validation import choose_by_cross_validation
from bayescompare.solvers.densities import Density, ScoreDensity
from bayescompare.solvers.dispatch import minimise
from bayescompare.solvers.gradient import minimise_by_gradient
from bayescompare.solvers.losses import (
    ClassLoss,
    LogisticLoss,
    SoftmaxLoss,
    log_softmax,
    sigmoid_pair,
    softmax,
)
from bayescompare.solvers.marginal_likelihood import choose_by_evidence
from bayescompare.solvers.objective import Objective, Solution
from bayescompare.support.arguments import require_option
from bayescompare.support.arrays import Array, Parameters, row_blocks
from bayescompare.support.errors import InputError, NoFiniteOptimumError, listing


class LogisticProblem(RegressionProblem):
    loss: ClassLoss
    _weight_units = "in log-odds"

    def __init__(self, estimator: LogisticRegression, data: Dataset, statistics: Statistics) -> None:
        require_option("solver", estimator.solver, ("auto", "gradient"))
        assert data.classes is not None
        self.classes = data.classes
        if len(self.classes) < 2:
            raise InputError(
                f"y has only one class, {listing(self.classes)}; a classifier needs two or more."
            )
        super().__init__(estimator, data, statistics)
        reference = estimator.reference
        if reference is not None:
            reference = class_position(self.classes, reference, "reference")
        self.reference = reference if len(self.classes) > 2 else None
        weights = likelihood_weights(data, estimator.class_weight)
        if len(self.classes) == 2:
            self.loss = LogisticLoss(data.y, weights)
        else:
            self.loss = SoftmaxLoss(data.y, weights, len(self.classes), reference)
        self.scales = Scales(self.design, self.has_intercept, self.loss.outputs, self.reference)

    def _choose(self, unit: Objective) -> Choice:
        return choose_by_cross_validation(unit) if unit.l1.any() else choose_by_evidence(unit)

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
                f"There is no finite unpenalised fit: {listing(self._names(self._kept[error.columns]))} can "
                "separate the classes, wholly or in part, so a weight grows without bound. "
                "Use a prior such as prior='gaussian'."
            ) from None

    @cached_property
    def mode(self) -> Parameters:
        return self._fitted_state

    def install(self, estimator: Any) -> None:
        super().install(estimator)
        estimator.coef_, estimator.intercept_ = (
            np.atleast_2d(estimator.coef_),
            np.atleast_1d(estimator.intercept_),
        )

    def estimates_of(self, model: Any) -> Parameters:
        self._require_terms_of(model)
        order = model.class_order(self.classes)
        values = {"coef": model.coef_, "intercept": model.intercept_}
        if self.loss.outputs > 1:
            return {name: values[name][order] for name in self.dims}
        return {name: np.asarray((1 if order[1] else -1) * values[name][0]) for name in self.dims}

    @property
    def coords(self) -> dict[str, list[Any]]:
        return super().coords | ({"class": self.classes.tolist()} if self.loss.outputs > 1 else {})

    def equations(self) -> list[str]:
        if self.loss.outputs == 1:
            likelihood = f"P({self.data.target} = {self.classes[1]} | x) = 1 / (1 + exp(−(w₀ + w·x)))"
        else:
            fixed = (
                "Σₖ w₀ₖ = 0"
                if self.reference is None
                else f"the weights of {self.classes[self.reference]} are 0"
            )
            likelihood = (
                f"P({self.data.target} = k | x) = exp(w₀ₖ + wₖ·x) / Σⱼ exp(w₀ⱼ + wⱼ·x), where {fixed}"
            )
        return [likelihood, f"w ~ {self.describe_prior()}", "w₀ ~ flat" if self.has_intercept else "w₀ = 0"]

    @property
    def pymc_builder(self) -> Callable[..., Any]:
        from bayescompare.models.logistic import logistic_model

        return logistic_model

    def _objective_at(self, state: Parameters) -> Objective:
        return self.penalised

    def objective(self, state: Parameters) -> float:
        return float(self.penalised.at(self.scales.to_solver(state)).value)

    def density(self) -> Density:
        scales = self.scales
        return ScoreDensity(
            self.penalised,
            scales.to_solver(self.mode),
            lambda weights, _: scales.from_solver(weights),
            lambda draws: (scales.to_solver(draws), None),
        )

    def log_likelihood(self, draws: Parameters, rows: Any) -> Array:
        return -self.loss.take(rows).evaluate(self._scores(draws, self.data.cells.take(rows)))[0].T

    def expected(self, draws: Parameters, cells: Cells) -> Array:
        return self.loss.probabilities(self._scores(draws, cells).T).swapaxes(1, 2)

    def simulate(self, rng: np.random.Generator, draws: Parameters, cells: Cells) -> Array:
        return draw_classes(rng, self.expected(draws, cells))

    def require_scorable(self, rows: Array) -> None:
        if self.strengths.penalised == self.terms:
            return
        for row in degeneracy.influential_rows(self.penalised, self.solution.weights, np.asarray(rows)):
            try:
                self.estimator.problem_on(self.data.take(np.arange(len(self.data)) != row)).require_unique()
            except InputError:
                cause = "there is no finite, unique unpenalised fit. Use a prior such as prior='gaussian'"
                raise self._unscorable([row], cause) from None


class LogisticRegression(Classifier, Regression):
    """Minimises `−Σ log P(y | x) + penalty(w)`, where `P(y = classes_[1] | x) = sigmoid(w₀ + w·x)`.

    With more than two classes it is the softmax of a score for each class.

    Parameters
    ----------
    prior : `Flat`, `Gaussian`, `Laplace` or `Elastic`; or "gaussian" or "laplace", to have the
        strength chosen from the training rows.
    standardize : whether the prior is on the weights of standardised columns.
    reference : with more than two classes, the label whose weights are 0. None is the symmetric form.
    solver : "auto", or "gradient" for textbook gradient ascent.
    categorical : names or positions of numeric columns that hold levels.
    fit_intercept : True or False; "centred" fixes the score at 0 where every column is at its mean.
    class_weight : None, "balanced", or a mapping from label to weight.
    tol : the distance from the optimum at which to stop, as an effect per standard deviation.
    max_iter : the iterations after which to raise `ConvergenceError`; None leaves it to the solver.

    Attributes
    ----------
    coef_ : (1, terms) for two classes, else (classes, terms), in the user's units.
    intercept_ : (1,) or (classes,).
    terms_ : the name of each coefficient.
    prior_ : the prior, with its strength settled.
    history_ : the objective at each step of gradient ascent; empty for other solvers.
    """

    _problem_type = LogisticProblem

    def __init__(
        self,
        prior: Any = "gaussian",
        standardize: bool = True,
        reference: Any = None,
        solver: str = "auto",
        *,
        categorical: Any = None,
        fit_intercept: bool | str = True,
        class_weight: Any = None,
        tol: float = 1e-9,
        max_iter: int | None = None,
    ) -> None:
        self.prior = prior
        self.standardize = standardize
        self.reference = reference
        self.solver = solver
        self.categorical = categorical
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter

    def decision_function(self, X: Any) -> Array:
        """The log-odds of `classes_[1]`, or rows × classes scores."""
        scores = self._scores(self._cells(X))
        return scores[0] if len(scores) == 1 else scores.T

    def predict_proba(self, X: Any) -> Array:
        cells, link = self._cells(X), sigmoid_pair if len(self.classes_) == 2 else softmax
        if len(cells) < 2**15:
            return link(self._scores(cells)).T
        probabilities = np.empty((len(self.classes_), len(cells)))
        for rows in row_blocks(len(cells), len(self.classes_), 2**16):  # keeps the temporaries in cache
            probabilities[:, rows] = link(self._scores(cells.take(rows)))
        return probabilities.T

    def predict_cells(self, cells: Cells) -> Array:
        scores = self._scores(cells)
        return log_softmax(np.vstack([np.zeros_like(scores), scores]) if len(scores) == 1 else scores).T
