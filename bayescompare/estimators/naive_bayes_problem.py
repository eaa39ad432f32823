"""Naive Bayes on one table."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from bayescompare.data.class_summary import ClassSummary
from bayescompare.data.dataset import Cells, Dataset
from bayescompare.data.limits import refuse_too_large
from bayescompare.data.statistics import Statistics
from bayescompare.data.targets import draw_classes
from bayescompare.estimators.bayesian_model import HeldOut
from bayescompare.estimators.log_odds import LogOdds
from bayescompare.estimators.problem import Problem, likelihood_weights
from bayescompare.solvers.joint import Joint
from bayescompare.solvers.losses import log_softmax, softmax
from bayescompare.solvers.naive_bayes import Counts
from bayescompare.support.arguments import require_number, require_option
from bayescompare.support.arrays import Array, Parameters
from bayescompare.support.errors import InputError, NoFiniteOptimumError, NoUniqueOptimumError, listing

if TYPE_CHECKING:
    from bayescompare.models.naive_bayes_inputs import NaiveBayesInputs


class NaiveBayesProblem(Problem):
    """States hold the `mean` and `precision` of standardised columns. A constant column has neither."""

    def __init__(self, estimator: Any, data: Dataset, statistics: Statistics) -> None:
        require_option("variance", estimator.variance, ("per_class", "shared"))
        smoothing, class_smoothing = estimator.smoothing, estimator.class_smoothing
        require_number("smoothing", smoothing)
        require_number("class_smoothing", class_smoothing or 0)
        for share in np.ravel(estimator.var_smoothing):
            require_number("var_smoothing", share)
        if np.shape(estimator.var_smoothing) not in ((), (1,), (len(data.schema.numeric),)):
            raise InputError(
                f"var_smoothing has {np.size(estimator.var_smoothing)} numbers; give one, or one for each "
                f"of the {len(data.schema.numeric)} numeric columns."
            )
        refuse_too_large(data, len(data.schema.names), prior=None)
        assert data.classes is not None
        self.estimator, self.data, self.classes, self.statistics = estimator, data, data.classes, statistics
        self.weights = likelihood_weights(data, estimator.class_weight)
        self.columns = columns = ClassSummary(data, self.weights, statistics)
        extra = (estimator.var_smoothing * columns.varies)[columns.varies] / columns.scale**2
        if extra.any():
            extra *= statistics.of("largest_sd", self._largest_sd) ** 2
        self.counts = Counts(
            columns.class_totals,
            *columns.standardised_moments(),
            levels=columns.levels,
            shared=estimator.variance == "shared",
            smoothing=float(smoothing),
            class_smoothing=float(smoothing if class_smoothing is None else class_smoothing),
            class_prior=_fixed_prior(estimator.class_prior, len(self.classes)),
            extra=extra,
        )

    def _largest_sd(self) -> Array:
        """scikit-learn's ignores the weights."""
        unweighted = self.columns if self.weights is None else ClassSummary(self.data, None, Statistics())
        return unweighted.scale.max(keepdims=True)

    @property
    def is_discrete(self) -> bool:
        return True

    @property
    def ratio_of(self) -> str:
        return "odds"

    # The fit

    @cached_property
    def mode(self) -> Parameters:
        counts, columns = self.counts, self.columns
        if not counts.smoothing:
            empty = [*(counts.count == 0).any(0), *(not table.sum(1).all() for table in counts.levels)]
            if names := listing(compress(columns.numeric + columns.categorical, empty)):
                cause = f"{names} is missing in every row of a class"
                raise NoUniqueOptimumError(f"There is no unique unsmoothed fit: {cause}. Use smoothing=1.")
            if names := listing(compress(columns.numeric, (counts.gaussians.variance == 0).any(0))):
                cause = f"{names} is constant within a class, so its variance there is 0"
                raise NoFiniteOptimumError(f"There is no finite unsmoothed fit: {cause}. Use smoothing=1.")
        return counts.mode()

    def require_unique(self) -> None:
        _ = self.mode

    def _in_user_units(self, state: Parameters) -> tuple[Array, Array, Array, list[Array]]:
        class_prior, mean, variance, tables = self.counts.parameters(state)
        return class_prior, *self.columns.for_every_column(mean, variance, tables)

    def fitted_attributes(self) -> dict[str, Any]:
        class_prior, mean, variance, tables = parameters = self._in_user_units(self.mode)
        return {
            "class_prior_": class_prior,
            "theta_": mean,
            "var_": variance,
            "level_probability_": dict(zip(self.data.schema.levels, tables, strict=True)),
            "encoding_": self.columns.encoding,
            "_joint": Joint(*parameters),
        }

    def report(self, state: Parameters) -> Parameters:
        reported, columns = dict(state), self.columns
        if "mean" in state:
            reported["mean"] = columns.center + state["mean"] * columns.scale
            reported["sd"] = columns.scale / np.sqrt(state["precision"])
        return {name: reported[name] for name in self.dims}

    def state_of(self, reported: Parameters) -> Parameters:
        state = {name: np.asarray(reported[name], dtype=float) for name in self.dims}
        if "mean" in state:
            state["mean"] = (state["mean"] - self.columns.center) / self.columns.scale
            state["precision"] = (self.columns.scale / state.pop("sd")) ** 2
        return state

    def estimates_of(self, model: Any) -> Parameters:
        if model.schema_ != self.data.schema:
            raise InputError("The model was fitted on other columns or levels; fit it on this table.")
        order = model.class_order(self.classes)
        mean, variance = (part[order][:, self.columns.varies] for part in (model.theta_, model.var_))
        tables = [model.level_probability_[name][order] for name in self.columns.categorical]
        reported = {"class_probability": model.class_prior_[order], "mean": mean}
        reported["sd"] = np.sqrt(variance[0] if self.counts.shared else variance)
        reported |= {"level_probability": np.hstack(tables)} if tables else {}
        return {name: reported[name] for name in self.dims}

    @property
    def dims(self) -> dict[str, tuple[str, ...]]:
        dims: dict[str, tuple[str, ...]] = (
            {"class_probability": ("class",)} if self.counts.class_prior is None else {}
        )
        if self.columns.numeric:
            dims |= {
                "mean": ("class", "feature"),
                "sd": ("feature",) if self.counts.shared else ("class", "feature"),
            }
        return dims | ({"level_probability": ("class", "level")} if self.columns.levels else {})

    @property
    def coords(self) -> dict[str, list[Any]]:
        levels = [
            f"{name}={level}" for name in self.columns.categorical for level in self.data.schema.levels[name]
        ]
        coords = {"class": self.classes.tolist(), "feature": self.columns.numeric, "level": levels}
        return {dimension: labels for dimension, labels in coords.items() if labels}

    @property
    def effect_scales(self) -> Parameters:
        return {name: 1 / self.columns.scale if name in ("mean", "sd") else np.ones(()) for name in self.dims}

    def describe_prior(self) -> str:
        if not self.counts.smoothing:
            return "uniform (no smoothing), so the mode is the maximum-likelihood estimate"
        rows = f"{self.counts.smoothing:g} imaginary row{'s' * (self.counts.smoothing != 1)}"
        return f"conjugate: in each class, {rows} of each level, with each column's overall mean and variance"

    def equations(self) -> list[str]:
        given, sd = f"{self.data.target} = k", "σᵢ" if self.counts.shared else "σᵢₖ"
        lines = [f"xᵢ | {given} ~ Normal(μᵢₖ, {sd}), for numeric columns"] if self.columns.numeric else []
        lines += [f"xᵢ | {given} ~ Categorical(θᵢₖ), for categorical columns"] if self.columns.levels else []
        lines += [f"P({given} | x) ∝ πₖ · Πᵢ p(xᵢ | {given})"] if lines else []
        return [f"P({given}) = πₖ", *lines, f"Prior: {self.describe_prior()}"]

    # Verification

    @property
    def pymc_builder(self) -> Callable[..., Any]:
        from bayescompare.models.naive_bayes import naive_bayes_model

        return naive_bayes_model

    @cached_property
    def inputs(self) -> NaiveBayesInputs:
        from bayescompare.models.naive_bayes_inputs import NaiveBayesInputs

        return NaiveBayesInputs(self.data, self.estimator)

    def objective(self, state: Parameters) -> float:
        return -float(self.counts.log_density(state))

    def optimality(self, state: Parameters) -> float:
        return self.counts.violation(state)

    def logistic_form(self, state: Parameters) -> Parameters:
        coef, intercept, _ = LogOdds(self.columns.encoding, *self._in_user_units(state)).linear_part()
        if len(self.classes) == 2:
            coef, intercept = coef[..., 0, :], intercept[..., 0]
        return {"coef": coef, "intercept": intercept}

    # The posterior

    @property
    def closed_form(self) -> NaiveBayesProblem:
        return self

    def draws(self, rng: np.random.Generator, count: int) -> Parameters:
        return self.counts.draws(rng, count)

    def prior_draws(self, rng: np.random.Generator, draws: Parameters) -> Parameters:
        return draws | self.counts.prior().draws(rng, len(next(iter(draws.values()))))

    def log_prior(self, draws: Parameters) -> Array:
        return self.counts.prior().log_density(draws)

    def _log_probabilities(self, draws: Parameters, cells: Cells) -> Array:
        """Draws × classes × rows."""
        return log_softmax(
            Joint(*self.counts.parameters(draws)).log_density(*self.columns.standardised(cells))
        )

    def log_density(self, draws: Parameters, cells: Cells, y: Array) -> Array:
        return self._log_probabilities(draws, cells)[:, y, np.arange(len(y))].T

    def log_mass(self, draws: Parameters, rows: Any) -> Array:
        return self.log_likelihood(draws, rows)

    def log_predictive(self, draws: Parameters, cells: Cells, y: Array) -> Array:
        return log_softmax(self.counts.log_predictive(*self.columns.standardised(cells)))[
            y, np.arange(len(y))
        ]

    def expected(self, draws: Parameters, cells: Cells) -> Array:
        return np.exp(self._log_probabilities(draws, cells)).transpose(2, 0, 1)

    def simulate(self, rng: np.random.Generator, draws: Parameters, cells: Cells) -> Array:
        return draw_classes(rng, self.expected(draws, cells))

    def predict(self, cells: Cells) -> Array:
        return softmax(self.counts.log_predictive(*self.columns.standardised(cells))).T

    @cached_property
    def held_out(self) -> HeldOut:
        weights = np.ones(len(self.data)) if self.weights is None else self.weights
        joint = self.counts.leave_one_out(*self.columns.standardised(self.data.cells), self.data.y, weights)
        log_probabilities = log_softmax(joint).T
        return HeldOut(log_probabilities[np.arange(len(self.data)), self.data.y], np.exp(log_probabilities))

    def require_scorable(self, rows: Array) -> None:
        lost = np.asarray(rows)[np.isnan(self.held_out.log_density[rows])]
        if len(lost):
            raise self._unscorable(lost, "a column has no variance in its class. Use smoothing=1")


def _fixed_prior(class_prior: Any, classes: int) -> Array | None:
    if class_prior is None:
        return np.ones(1) if classes == 1 else None
    try:
        prior = np.asarray(class_prior, dtype=float)
    except (TypeError, ValueError):
        prior = np.empty(0)
    if prior.shape != (classes,) or not (prior > 0).all() or not np.isclose(prior.sum(), 1):
        raise InputError(
            f"class_prior={class_prior!r} is not valid; give {classes} positive numbers that sum to 1."
        )
    return prior / prior.sum()
