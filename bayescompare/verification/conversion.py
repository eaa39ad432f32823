"""Checking a converted model against scikit-learn, and a scikit-learn fit against its own optimum."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import linear_model
from sklearn.base import clone

from bayescompare.interop.equivalents import LOGISTIC, MEAN_LOSS, SUMMED_LOSS, Equivalence
from bayescompare.interop.pipelines import FittedTransformers, PipelineConversion, predictions
from bayescompare.interop.scikit_learn import Conversion
from bayescompare.support.arrays import Array
from bayescompare.support.errors import InputError, listing
from bayescompare.support.quiet import quiet
from bayescompare.support.words import number
from bayescompare.verification.certificate import (
    TOLERANCE,
    Check,
    Outcome,
    Verification,
    differences,
    largest,
)

_PREDICTION_TOLERANCE = 1e-7  # the solver's tolerance, summed over the terms of a row
_OBJECTIVE_SETTINGS = {"alpha", "C", "l1_ratio", "fit_intercept", "class_weight"}


@quiet()
def with_conversion_checked(result: Verification, conversion: Conversion, problem: Any) -> Verification:
    """Add to the certificate of a converted model whether scikit-learn has the same optimum."""
    if isinstance(conversion, PipelineConversion):
        result = with_pipeline_described(result, conversion.preprocessing)
    if result.mle is None:
        return result
    models = _BothModels(conversion, problem)
    result = replace(result, checks=[*result.checks, *models.checks])
    if failed := [check for check in models.checks if not check.passed]:
        said = (
            f"Different: bayescompare's conversion of this {models.name} is wrong. Refitted at a tight "
            "tolerance, scikit-learn's predictions differ from the converted model's by "
            f"{number(failed[0].value, 2)}. The fault is bayescompare's, not your model's; please report it."
        )
        return replace(result, outcome=Outcome.DIFFERENT, sentences=[said, *result.sentences * result.failed])
    return _with_shortfall(result, models) if conversion.is_fitted else result


def with_pipeline_described(result: Verification, preprocessing: FittedTransformers) -> Verification:
    """Say that the two sides start from the transformers' columns, and what those take as given."""
    shared = f"{result.shared} That table is the one that the pipeline's fitted transformers make."
    sentences = [shared if sentence == result.shared else sentence for sentence in result.sentences]
    return replace(result, shared=shared, sentences=[*sentences, *preprocessing.caveats])


class _BothModels:
    """scikit-learn's model and the converted one, on the training rows."""

    def __init__(self, conversion: Conversion, problem: Any) -> None:
        self.problem, self.ours, self.final = problem, problem.fitted(), conversion.final
        self.name, self.conversion = type(self.final).__name__, conversion
        self.equivalence = conversion if isinstance(conversion, Equivalence) else conversion.equivalence
        classes = getattr(self.final, "classes_", None)
        if classes is not None and {*map(str, classes)} != {*map(str, self.ours.classes_)}:
            raise InputError(f"The model was fitted on other classes ({listing(classes)}).")
        self.checks: list[Check] = []
        self.limit, optimum = _PREDICTION_TOLERANCE, self.ours
        if self.equivalence:
            self.limit += self._rounding_error(self.equivalence.numbers, float)
            optimum = self._check_optimum(self.equivalence)
        if isinstance(conversion, PipelineConversion):
            self._check_from_raw_table(conversion, optimum)

    def _check_optimum(self, equivalence: Equivalence) -> Any:
        """Returns scikit-learn's model at its optimum."""
        fits = []
        for model in _tight_fits(equivalence, self.ours):
            fits.append((self._gap(self._predict(model, equivalence.scaled), equivalence.columns), model))
            if fits[-1][0] <= self.limit:
                break
        gap, model = min(fits, key=lambda fit: fit[0])
        detail = (
            f"The predictions of {self.name}, refitted at a tight tolerance, against the converted model's."
        )
        self.checks.append(Check("scikit-learn reaches the same optimum", gap, self.limit, detail))
        return model

    def _check_from_raw_table(self, pipeline: PipelineConversion, optimum: Any) -> None:
        """The whole pipeline's own predictions, moved by as much as its last step is from its optimum."""
        preprocessing, own = pipeline.preprocessing, self._predict(pipeline.original, pipeline.X)
        columns = preprocessing.transform(pipeline.X)
        moved = self._predict(optimum, columns) - self._predict(self.final, pipeline.input_of_last_step())
        # On float32 columns scikit-learn predicts in single precision.
        limit = self.limit + (own.dtype == np.float32) * self._rounding_error(columns, np.float32)
        detail = (
            "The pipeline's own predictions from the raw table, corrected for where its solver stopped, "
            "against the converted pipeline's."
        )
        gap = self._gap(own + moved, columns)
        self.checks.append(Check("The predictions from the raw table agree", gap, limit, detail))

    def prediction_shortfall(self) -> float:
        """How far the predictions of the user's own fit are from those at the optimum."""
        given = self.conversion
        if isinstance(given, Equivalence):
            return self._gap(self._predict(self.final, given.scaled), given.columns)
        return self._gap(self._predict(given.original, given.X), given.preprocessing.transform(given.X))

    def coefficient_shortfall(self) -> float | None:
        """The same for its coefficients; None if it has none, or they cannot be matched with ours."""
        problem, final, given = self.problem, self.final, self.equivalence
        if not (given and given.is_fitted and hasattr(final, "coef_")) or problem.tied_columns(problem.mode):
            return None
        best = problem.report(problem.mode)
        sign = (
            1 if problem.data.classes is None or str(final.classes_[0]) == str(self.ours.classes_[0]) else -1
        )
        coef = sign * np.reshape(final.coef_ / given.scale, best["coef"].shape)
        intercept = sign * np.squeeze(final.intercept_) - coef @ given.center
        theirs = problem.state_of(best | {"coef": coef, "intercept": intercept})
        return largest(differences(problem, best, problem.report(problem.canonical(theirs))))

    def _predict(self, model: Any, X: Any) -> Array:
        """Means, or probabilities in the order of our classes."""
        values = predictions(model, X)
        return values if values.ndim == 1 else values[:, np.argsort(self.ours.class_order(model.classes_))]

    def _gap(self, theirs: Array, columns: Any) -> float:
        unit = self.problem.y_scale if theirs.ndim == 1 else 1.0
        return float(np.abs(theirs - predictions(self.ours, columns)).max() / unit)

    def _rounding_error(self, columns: Any, dtype: Any) -> float:
        """Of a prediction whose terms are large and cancel."""
        ours = self.ours
        if not self.equivalence:
            return 0.0
        if hasattr(ours, "coef_"):
            size = np.abs(np.asarray(columns)) @ np.abs(ours.coef_).T + np.abs(ours.intercept_)
            size = size / self.problem.y_scale
        else:
            size = np.abs(ours.theta_) / np.sqrt(np.where(ours.var_ > 0, ours.var_, np.inf))
        return 100 * float(np.finfo(dtype).eps) * float(np.max(size, initial=0))


def _with_shortfall(result: Verification, models: _BothModels) -> Verification:
    """Add how far the user's fit stopped from its optimum."""
    gap, measure = models.coefficient_shortfall(), "as an effect per standard deviation"
    if gap is None:
        is_linear = models.problem.data.classes is None
        measure = "in its predictions, over the target's sd" if is_linear else "in its probabilities"
        gap = models.prediction_shortfall()
    size = f"{number(gap, 2)}, {measure}"
    if gap <= TOLERANCE:
        said = f"The fitted {models.name} is at its own optimum, to {size}."
    elif result.outcome is Outcome.ROUNDING and models.prediction_shortfall() <= models.limit:
        said = f"The fitted {models.name} predicts as its own optimum does, and differs from it by {size}."
    else:
        said = (
            f"The fitted {models.name} stopped short of its own optimum by {size}. "
            f"The table shows the optimum itself; to reach it, {_remedy(models.final)}."
        )
    return replace(result, shortfall=gap, sentences=[*result.sentences, said])


def _tight_fits(given: Equivalence, ours: Any) -> Iterator[Any]:
    """scikit-learn's optimum for the user's settings, by each of its solvers that is accurate enough.

    An iterative solver starts at our answer. If that is its optimum it stays there, however slowly it would
    converge from elsewhere.
    """
    kind = type(given.final)
    if kind not in (*SUMMED_LOSS, *MEAN_LOSS, *LOGISTIC):
        yield given.fit(clone(given.final))
        return
    final = given.tuned
    settings = {name: value for name, value in final.get_params().items() if name in _OBJECTIVE_SETTINGS}
    if kind.__name__.endswith("CV"):
        chosen = [name for name in ("alpha", "l1_ratio") if hasattr(final, f"{name}_")]
        settings |= {name: np.ravel(getattr(final, f"{name}_"))[0] for name in chosen}
    if kind is linear_model.LinearRegression or (kind in SUMMED_LOSS and not np.any(settings["alpha"])):
        # Least squares drops small singular values, so columns in small units would be lost.
        sizes = given.scaled.std(0) if final.fit_intercept else np.abs(given.scaled).max(0)
        sizes[sizes <= 1e-14 * np.abs(given.scaled).max(0)] = np.inf
        model = given.fit(linear_model.LinearRegression(fit_intercept=final.fit_intercept, tol=1e-12), sizes)
        model.coef_ = model.coef_ / sizes
        yield model
    elif kind in SUMMED_LOSS:
        # Cholesky is accurate for columns in very different units, and the SVD for dependent columns.
        for solver in ("cholesky", "svd"):
            yield given.fit(linear_model.Ridge(**settings, solver=solver))
    else:
        if kind in MEAN_LOSS:
            model = linear_model.ElasticNet(**{"l1_ratio": 1.0} | settings, max_iter=100)
        else:
            solver = "newton-cd" if settings["l1_ratio"] else "newton-cholesky"
            model = linear_model.LogisticRegression(**settings, solver=solver, max_iter=10)
        sign = -1 if kind in LOGISTIC and ours.classes_[0] > ours.classes_[1] else 1
        model.coef_ = sign * ours.coef_ * given.scale
        model.intercept_ = sign * (ours.intercept_ + ours.coef_ @ given.center)
        yield given.fit(model.set_params(warm_start=True, tol=1e-14))


def _remedy(final: Any) -> str:
    advice = {"tol": "lower its tol", "max_iter": "raise its max_iter"}
    return (
        " and ".join(text for setting, text in advice.items() if hasattr(final, setting)) or "check its rows"
    )
