"""Naive Bayes: GNB-1, GNB-2, counts, and both kinds of column in one model."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import logsumexp

from bayescompare.data.class_summary import ClassSummary
from bayescompare.data.dataset import Cells, Dataset
from bayescompare.data.encoding import Encoding
from bayescompare.data.limits import refuse_too_large
from bayescompare.data.moments import refuse_infinite
from bayescompare.data.statistics import Statistics
from bayescompare.data.targets import draw_classes
from bayescompare.estimators.base import Classifier, Estimator, likelihood_weights
from bayescompare.estimators.bayesian_model import HeldOut
from bayescompare.estimators.log_odds import LogOdds
from bayescompare.estimators.logistic import LogisticRegression
from bayescompare.estimators.problem import Problem
from bayescompare.solvers.joint import Joint
from bayescompare.solvers.losses import log_softmax, softmax
from bayescompare.solvers.naive_bayes import Counts
from bayescompare.support.arguments import require_count, require_number, require_option
from bayescompare.support.arrays import Array, Parameters
from bayescompare.support.errors import InputError, NoFiniteOptimumError, NoUniqueOptimumError, listing

if TYPE_CHECKING:
    import pandas as pd

    from bayescompare.models.naive_bayes_inputs import NaiveBayesInputs


class NaiveBayesProblem(Problem):
    """States hold the `mean` and `precision` of standardised columns. A constant column has neither."""

    def __init__(self, estimator: NaiveBayes, data: Dataset, statistics: Statistics) -> None:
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

    def install(self, estimator: Any) -> None:
        parameters = self._in_user_units(self.mode)
        estimator._remember(self.data.schema, self.classes)
        estimator.class_prior_, estimator.theta_, estimator.var_, tables = parameters
        estimator.level_probability_ = dict(zip(self.data.schema.levels, tables, strict=True))
        estimator.encoding_, estimator._joint = self.columns.encoding, Joint(*parameters)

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

    def estimates_of(self, model: NaiveBayes) -> Parameters:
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

    # The PyMC side, and what to hold it against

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

    def log_likelihood(self, draws: Parameters, rows: Any) -> Array:
        y = self.data.y[rows]
        return self._log_probabilities(draws, self.data.cells.take(rows))[:, y, np.arange(len(y))].T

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


class NaiveBayes(Classifier, Estimator):
    """`p(x, y) = p(y) · Π p(x_i | y)`: Gaussian for numeric columns, counts for categorical ones.

    A missing cell or an unseen level is left out of the product, and so is a constant column.

    Parameters
    ----------
    variance : "per_class" (GNB-1), or "shared" by the classes (GNB-2).
    smoothing : imaginary rows in each class: of every level, and with each numeric column's overall
        mean and variance. 0 gives the maximum-likelihood estimate.
    categorical : names or positions of numeric columns that hold levels; "all"; or a mapping from
        column to all its levels, seen or not.
    class_smoothing : imaginary rows of each class for `p(y)`; None is `smoothing`.
    class_prior : fixed probabilities of the sorted classes, in place of fitted ones.
    var_smoothing : the share of the largest column variance that is added to every variance, as in
        scikit-learn; one number, or one a numeric column. It makes predictions depend on units.
    class_weight : None, "balanced", or a mapping from label to weight.

    Attributes
    ----------
    class_prior_ : (classes,).
    theta_, var_ : (classes, numeric columns) means and variances.
    level_probability_ : for each categorical column, (classes, levels); `schema_.levels` names them.
    """

    _problem_type = NaiveBayesProblem
    class_prior_: Array
    theta_: Array
    var_: Array
    level_probability_: dict[str, Array]
    encoding_: Encoding
    _joint: Joint

    def __init__(
        self,
        variance: str = "per_class",
        smoothing: float = 1.0,
        *,
        categorical: Any = None,
        class_smoothing: float | None = None,
        class_prior: Any = None,
        var_smoothing: Any = 0.0,
        class_weight: Any = None,
    ) -> None:
        self.variance = variance
        self.smoothing = smoothing
        self.categorical = categorical
        self.class_smoothing = class_smoothing
        self.class_prior = class_prior
        self.var_smoothing = var_smoothing
        self.class_weight = class_weight

    def _log_joint(self, cells: Cells) -> Array:
        joint = self._joint.log_density(cells.numbers, cells.codes)
        if not np.isfinite(joint.sum()):
            refuse_infinite(cells.numbers, self.schema_.numeric)
        return joint

    def predict_joint_log_proba(self, X: Any) -> Array:
        """Rows × classes of `log p(x, y)`."""
        return self._log_joint(self._cells(X)).T

    def predict_proba(self, X: Any) -> Array:
        return softmax(self._log_joint(self._cells(X))).T

    def predict_cells(self, cells: Cells) -> Array:
        return log_softmax(self._log_joint(cells)).T

    def score_samples(self, X: Any) -> Array:
        """`log p(x)` of each row."""
        return logsumexp(self.predict_joint_log_proba(X), axis=1)

    def sample(self, n: int = 1, seed: Any = None) -> tuple[Any, Array]:
        """Draw `n` new rows: X, as a data frame unless it was fitted on a numeric array, and y."""
        self._require_fitted()
        require_count("n", n, 0)
        rng, schema = np.random.default_rng(seed), self.schema_
        y = rng.choice(len(self.classes_), n, p=self.class_prior_)
        numbers = rng.normal(self.theta_[y], np.sqrt(self.var_[y]))
        if not schema.named and not schema.levels:
            return numbers, self.classes_[y]

        from bayescompare.data.frames import frame_of

        codes = np.array([draw_classes(rng, table[y]) for table in self.level_probability_.values()])
        return frame_of(Cells(numbers, codes.reshape(-1, n).T), schema), self.classes_[y]

    def _log_odds(self) -> LogOdds:
        self._require_fitted()
        return LogOdds(
            self.encoding_, self.class_prior_, self.theta_, self.var_, [*self.level_probability_.values()]
        )

    def quadratic_terms(self) -> pd.DataFrame:
        """What each numeric column x adds to the log-odds: `quadratic·x² + linear·x + constant`.

        With two classes these are the log-odds of `classes_[1]`; with more, each class's score
        less the mean score. Under a shared variance the quadratic terms are 0.
        """
        import pandas as pd

        odds, index = self._log_odds(), pd.Index(self.schema_.numeric, name="feature")
        if len(self.classes_) != 2:
            index = pd.MultiIndex.from_product([self.classes_, index], names=["class", "feature"])
        terms = {"quadratic": odds.quadratic, "linear": odds.linear, "constant": odds.constant}
        return pd.DataFrame({name: values.ravel() for name, values in terms.items()}, index=index)

    def as_logistic(self) -> LogisticRegression:
        """The fitted logistic regression that gives the same probabilities, missing cells included."""
        odds = self._log_odds()
        if self.variance != "shared" and self.var_.any():
            raise InputError(
                "With a variance per class (GNB-1) the x² terms do not cancel, so the log-odds are "
                "quadratic and have no logistic form. See quadratic_terms(), or use variance='shared'."
            )
        if len(self.classes_) < 2:
            raise InputError("With one class there are no odds to model; fit on two or more classes.")
        model = LogisticRegression(categorical=self.categorical)
        model._remember(self.schema_, self.classes_)
        model.encoding_ = self.encoding_
        model.coef_, model.intercept_, model._absent_coef = odds.linear_part()
        return model
