"""Our model with the same objective as one of scikit-learn's linear or naive Bayes models."""

from __future__ import annotations

from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
from sklearn import linear_model, naive_bayes
from sklearn.base import clone
from sklearn.utils.validation import check_array, validate_data

from bayescompare.data.columns import read_features, refuse_sparse
from bayescompare.data.targets import read_weights
from bayescompare.estimators.linear import LinearRegression
from bayescompare.estimators.logistic import LogisticRegression
from bayescompare.estimators.naive_bayes import NaiveBayes
from bayescompare.interop.composition import is_fitted
from bayescompare.interop.errors import as_bad_input
from bayescompare.priors import Flat, prior_of
from bayescompare.support.arguments import require_number
from bayescompare.support.errors import InputError, listing

LOGISTIC = (linear_model.LogisticRegression, linear_model.LogisticRegressionCV)
SUMMED_LOSS = (linear_model.LinearRegression, linear_model.Ridge, linear_model.RidgeCV)
MEAN_LOSS = (linear_model.Lasso, linear_model.LassoCV, linear_model.ElasticNet, linear_model.ElasticNetCV)
SUPPORTED = (*LOGISTIC, *SUMMED_LOSS, *MEAN_LOSS, naive_bayes.GaussianNB, naive_bayes.CategoricalNB)

# Any other setting is refused unless it is at its default, so one that a later release adds is not ignored.
_CONVERTED_SETTINGS = {
    *("alpha", "C", "l1_ratio", "fit_intercept", "class_weight"),
    *("priors", "var_smoothing", "class_prior", "fit_prior", "force_alpha", "min_categories"),
}
_TUNING_SETTINGS = {"alphas", "Cs", "l1_ratios", "cv", "eps", "scoring", "gcv_mode", "alpha_per_target"}
_SOLVER_SETTINGS = {
    *("solver", "tol", "max_iter", "dual", "selection", "precompute", "warm_start", "random_state", "n_jobs"),
    *("copy_X", "verbose", "store_cv_results", "use_legacy_attributes", "intercept_scaling"),
}


class Equivalence:
    """A supported scikit-learn model on a table of numbers, and ours with the same objective.

    `final` is scikit-learn's model, which sees `(X − center) / scale` if a `StandardScaler` comes before it.
    `equivalent` is ours, unfitted, which sees `columns`, the table X.
    """

    def __init__(self, scaler: Any, final: Any, X: Any, y: Any, sample_weight: Any) -> None:
        self.final, self.columns, self.y, self.sample_weight = final, X, y, sample_weight
        require_equivalent(self.final)
        self.is_fitted = is_fitted(self.final)
        refuse_sparse(X)
        self.numbers = finite_numbers(X)
        if is_fitted(first := scaler or self.final):
            with as_bad_input(first):
                validate_data(first, X, reset=False, skip_check_array=True)
        self.weights = read_weights(sample_weight, len(self.numbers))
        self.center, self.scale = np.zeros(self.numbers.shape[1]), np.ones(self.numbers.shape[1])
        self.is_scaled, self.is_centred = bool(scaler and scaler.with_std), bool(scaler and scaler.with_mean)
        if scaler:
            with as_bad_input(scaler):
                scaler = scaler if is_fitted(scaler) else clone(scaler).fit(self.numbers)
            self.center = scaler.mean_ if self.is_centred else self.center
            self.scale = scaler.scale_ if self.is_scaled else self.scale
        if type(self.final) is naive_bayes.GaussianNB:
            self.equivalent = self._require_numeric_columns(self._gaussian())
        elif type(self.final) is naive_bayes.CategoricalNB:
            if scaler:
                raise InputError("CategoricalNB after a StandardScaler has no equivalent; drop the scaler.")
            self.equivalent = self._categorical()
        else:
            self.equivalent = self._regression()

    @property
    def scaled(self) -> Any:
        return (self.numbers - self.center) / self.scale

    def fit(self, model: Any, units: Any = 1.0) -> Any:
        """Fit a scikit-learn model to the columns that the last step sees, each divided by its `units`."""
        scaled = self.scaled / units
        with as_bad_input(model):
            return model.fit(scaled, np.ravel(self.y), sample_weight=self.weights)

    @cached_property
    def tuned(self) -> Any:
        """The last step, fitted if its strength or its levels are only known after a fit."""
        kind = type(self.final)
        needs_fit = kind.__name__.endswith("CV") or kind is naive_bayes.CategoricalNB
        return self.fit(clone(self.final)) if needs_fit and not self.is_fitted else self.final

    def _require_numeric_columns(self, model: Any) -> Any:
        """scikit-learn reads every column as numbers. In a regression, a boolean's indicator is the same."""
        levels = model.problem(self.columns, self.y, self.sample_weight).data.schema.levels
        is_regression = not isinstance(model, NaiveBayes)
        if others := [n for n, found in levels.items() if not (is_regression and found == ["False", "True"])]:
            raise InputError(
                f"scikit-learn reads {listing(others)} as numbers, where bayescompare sees levels. "
                "Pass X.astype(float)."
            )
        return model

    def _gaussian(self) -> NaiveBayes:
        share, weights = self.final.var_smoothing, self.weights
        require_number("var_smoothing", share)
        # scikit-learn adds a share of the largest variance of a scaled column. We add a share of the
        # largest variance of a raw column, among the rows of positive weight.
        largest = (self.numbers if weights is None else self.numbers[weights > 0]).var(0).max()
        if share and largest and (self.is_scaled or weights is not None):
            share = (share * self.scaled.var(0).max() * self.scale**2 / largest).tolist()
        return NaiveBayes(smoothing=0.0, class_prior=self.final.priors, var_smoothing=share)

    def _categorical(self) -> NaiveBayes:
        fitted = self.tuned
        if np.ndim(fitted.alpha):
            raise InputError("An alpha for each column has no equivalent; give CategoricalNB one alpha.")
        # scikit-learn reads False and True as the levels 0 and 1, where ours keep their names.
        found = read_features(self.columns, "all")[0].levels.values()
        levels = [
            [*([False, True] if set(seen) <= {"False", "True"} else [0, 1]), *range(2, count)][:count]
            for seen, count in zip(found, fitted.n_categories_, strict=True)
        ]
        schema, cells = read_features(self.columns, dict(enumerate(levels)))
        if others := list(
            compress(schema.names, (cells.codes != self.numbers).any(0) | (cells.codes < 0).any(0))
        ):
            raise InputError(
                f"CategoricalNB numbers each column's levels 0, 1, 2, …, but {listing(others)} holds other "
                "values, or levels that it was not fitted on. Pass whole numbers, as OrdinalEncoder gives."
            )
        prior = None
        if fitted.class_prior is not None or not fitted.fit_prior:
            prior = np.exp(fitted.class_log_prior_)
            prior = (prior / prior.sum()).tolist()
        return NaiveBayes(
            smoothing=float(fitted.alpha if fitted.force_alpha else max(fitted.alpha, 1e-10)),
            categorical=dict(enumerate(levels)),
            class_smoothing=0.0,
            class_prior=prior,
        )

    def _regression(self) -> Any:
        intercept: Any = bool(self.final.fit_intercept) or ("centred" if self.is_centred else False)
        model: Any = LinearRegression(Flat(), fit_intercept=intercept)
        if type(self.final) in LOGISTIC:
            model = LogisticRegression(Flat(), fit_intercept=intercept, class_weight=self.final.class_weight)
        design = self._require_numeric_columns(model).problem(self.columns, self.y, self.sample_weight).design
        if intercept == "centred" and np.any(np.abs(design.center - self.center) > 1e-10 * self.scale):
            raise InputError(
                "fit_intercept=False after a StandardScaler whose means are not those of these rows has no "
                "equivalent. Pass the rows that it was fitted on, or use fit_intercept=True."
            )
        # A scaler that was fitted on other rows or weights is equivalent to a strength for each raw column.
        standardize = self.is_scaled and np.allclose(
            (design.unit * self.scale)[~design.is_empty], 1, 1e-12, 0
        )
        factor = self.scale if self.is_scaled and not standardize else 1.0
        model.set_params(prior="gaussian", standardize=bool(standardize))
        total, ratio = self._strength()
        l1, l2 = total * ratio * factor, total * (1 - ratio) / 2 * factor**2
        if isinstance(model, LinearRegression):
            problem: Any = model.problem(self.columns, self.y, self.sample_weight)
            return model.set_params(prior=problem.prior_matching(l1, l2))
        return model.set_params(prior=prior_of(l1, l2))

    def _strength(self) -> tuple[float, float]:
        """`total` and `ratio` in the summed loss plus `total·(ratio·Σ|w| + (1 − ratio)·Σw²/2)`."""
        kind = type(self.final)
        final, suffix = self.tuned, "_" * kind.__name__.endswith("CV")
        total = getattr(final, f"alpha{suffix}", 0.0)
        ratio = getattr(final, f"l1_ratio{suffix}", float(kind in MEAN_LOSS))
        if kind is linear_model.LogisticRegression and getattr(final, "C", "deprecated") != "deprecated":
            if np.inf != final.C:
                require_number("C", final.C, positive=True)
            total = 1 / final.C
        if len(np.unique(total)) > 1:
            raise InputError("An alpha for each target has no equivalent; fit one target at a time.")
        total, ratio = np.ravel(total).tolist()[0], np.ravel(ratio).tolist()[0]
        require_number("alpha", total)
        require_number("l1_ratio", ratio)
        if ratio > 1:
            raise InputError(f"l1_ratio={ratio!r} is not valid; use a number from 0 to 1.")
        if kind in MEAN_LOSS:
            total *= len(self.numbers) if self.weights is None else self.weights.sum()
        return float(total), float(ratio)


def finite_numbers(X: Any) -> Any:
    try:
        return check_array(X, dtype=float, input_name="X", ensure_all_finite=True)
    except (TypeError, ValueError) as error:
        cause = str(error).splitlines()[0].rstrip(".:")
        raise InputError(
            f"A scikit-learn model needs a table of finite numbers ({cause}). "
            "Encode text and fill gaps in a pipeline before it, or use a bayescompare model, which takes "
            "both."
        ) from None


def require_equivalent(final: Any) -> None:
    """Refuse any other model or setting. Types must be exact, as a subclass may change the objective."""
    if isinstance(final, type):
        raise InputError(f"{final.__name__} is a class; pass a model, as in {final.__name__}().")
    if type(final) not in SUPPORTED:
        raise InputError(
            f"{type(final).__name__} has no equivalent. Use a bayescompare model, or one of scikit-learn's "
            f"{', '.join(kind.__name__ for kind in SUPPORTED)}."
        )
    name, defaults = type(final).__name__, type(final)().get_params()
    for setting, value in final.get_params(deep=False).items():
        if (
            setting not in _CONVERTED_SETTINGS | _TUNING_SETTINGS | _SOLVER_SETTINGS
            and value != defaults[setting]
        ):
            raise InputError(
                f"{name}({setting}={value!r}) has no equivalent; use {setting}={defaults[setting]!r}."
            )
    if (
        "liblinear" in (getattr(final, "solver", None), getattr(final, "solver_", None))
        and final.fit_intercept
    ):
        raise InputError(
            f"{name}(solver='liblinear') has no equivalent, as it penalises the intercept. "
            "Use another solver, or fit_intercept=False."
        )
