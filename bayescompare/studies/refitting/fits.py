"""Fitting a model on some rows and predicting others, with all learning inside the training part."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from traceback import walk_tb
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from bayescompare.data.columns import read_cells
from bayescompare.data.dataset import MISSING, UNSEEN, Cells, Dataset
from bayescompare.estimators.base import Estimator
from bayescompare.interop.composition import seeded_copy
from bayescompare.interop.converted_pipeline import ConvertedPipeline
from bayescompare.studies.refitting.rows import Rows
from bayescompare.support.arrays import Array
from bayescompare.support.errors import InputError, NoFiniteOptimumError, NoUniqueOptimumError

type Predictor = Callable[[Rows], Array]  # means, or rows × classes log-probabilities

# Stands for a probability of 0, as in scikit-learn's log loss, so that one row cannot make a mean infinite.
IMPOSSIBLE = float(np.log(np.finfo(float).eps))


def classifies(models: Iterable[Any]) -> bool:
    """Whether the models are all classifiers, or else all regressors."""
    kinds = set()
    for model in models:
        if isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, "predict")):
            raise InputError(f"{model!r} is not an estimator; give an object with fit and predict methods.")
        tagged = hasattr(model, "__sklearn_tags__")
        kinds.add(is_classifier(model) if tagged else hasattr(model, "predict_proba"))
    if len(kinds) != 1:
        raise InputError("Give at least one model, and either classifiers only or regressors only.")
    return kinds.pop()


def refuse_exposure(models: Iterable[Any], study: str) -> None:
    """For a study that chooses or varies the columns itself."""
    if any(getattr(model, "exposure", None) is not None for model in models):
        raise InputError(
            f"{study} chooses the columns itself, so it cannot keep an exposure. Leave exposure= out."
        )


def fit(model: Any, train: Rows, rng: np.random.Generator, labels_only: bool = False) -> Predictor:
    """Fit a copy of `model`. With `labels_only` a classifier need have no probabilities."""
    # A converted pipeline is refitted whole from the raw rows, as another library's estimator is.
    is_ours = isinstance(model, Estimator) and not isinstance(model, ConvertedPipeline)
    if train.classes is None:
        return _fit_ours(model, train, None) if is_ours else _fit_other(model, train, rng, True)
    count = len(train.classes)
    seen = np.flatnonzero(np.bincount(train.y, minlength=count))
    if len(seen) == 1:
        return lambda test: _every_class(np.zeros((len(test), 1)), seen, count)
    if not is_ours:
        return _fit_other(model, train, rng, labels_only)
    predict = _fit_ours(model, train, seen if len(seen) < count else None)
    return lambda test: _every_class(predict(test), seen, count)


def without_columns(train: Rows, count: int) -> Array:
    """The baseline's prediction for `count` rows: the training mean, or the logs of the classes' shares."""
    if train.classes is None:
        return np.full(count, train.y.mean())
    shares = np.bincount(train.y, minlength=len(train.classes)) / len(train)
    return np.tile(np.log(np.maximum(shares, np.exp(IMPOSSIBLE))), (count, 1))


def _every_class(log_probability: Array, seen: Array, count: int) -> Array:
    if log_probability.min() == -np.inf:
        log_probability = np.where(log_probability == -np.inf, IMPOSSIBLE, log_probability)
    if len(seen) == count:
        return log_probability
    full = np.full((len(log_probability), count), IMPOSSIBLE)
    full[:, seen] = log_probability
    return full


def _fit_ours(model: Any, train: Rows, only_classes: Array | None) -> Predictor:
    """Skips reading the table again, which costs more than a small fit."""
    data, recode = _with_own_levels(train.dataset(model.categorical), model.categorical)
    if only_classes is not None and data.classes is not None:
        data = replace(data, y=only_classes.searchsorted(data.y), classes=data.classes[only_classes])
    problem = model.problem_on(data)
    try:
        problem.require_unique()
    except (NoFiniteOptimumError, NoUniqueOptimumError) as error:
        raise type(error)(f"A training set of {len(data):,} rows could not be fitted. {error}") from None
    fitted = problem.fitted()

    def predict(test: Rows) -> Array:
        if test.source is not train.source:
            return fitted.predict_cells(read_cells(test.X, data.schema))
        cells = test.source.dataset(model.categorical).cells
        return fitted.predict_cells(recode(cells if test.positions is None else cells.take(test.positions)))

    return predict


def _with_own_levels(data: Dataset, declared: Any) -> tuple[Dataset, Callable[[Cells], Cells]]:
    """Forget the levels that only other rows have: naive Bayes' smoothing counts them."""
    levels, lookups = dict(data.schema.levels), {}
    listed = [key for key in declared if declared[key] is not None] if isinstance(declared, Mapping) else []
    listed += [name for at, name in enumerate(data.schema.names) if at in listed] if listed else []
    for column, (name, known) in enumerate(data.schema.levels.items()):
        present = np.bincount(data.cells.codes[:, column] - UNSEEN, minlength=len(known) + 2)[2:] > 0
        if present.any() and not present.all() and name not in listed:
            levels[name] = [known[at] for at in np.flatnonzero(present)]
            lookups[column] = np.append(np.where(present, present.cumsum() - 1, UNSEEN), [UNSEEN, MISSING])
    if not lookups:
        return data, lambda cells: cells

    def recode(cells: Cells) -> Cells:
        codes = cells.codes.copy(order="K")
        for column, lookup in lookups.items():
            codes[:, column] = lookup[codes[:, column]]
        return Cells(cells.numbers, codes)

    return replace(data, schema=replace(data.schema, levels=levels), cells=recode(data.cells)), recode


def _fit_other(model: Any, train: Rows, rng: np.random.Generator, labels_only: bool) -> Predictor:
    if not (labels_only or hasattr(model, "predict_proba")):
        raise InputError(f"{type(model).__name__} gives no probabilities; use loss='zero_one'.")
    X, labels, classes = train.X, train.labels, train.classes
    fitted = seeded_copy(model, rng, labels)
    try:
        fitted.fit(X, labels)
    except ValueError as error:  # this is how another library's estimator refuses its rows
        if not isinstance(error, InputError) and _passed_through_us(error):
            raise
        raise InputError(
            f"{type(model).__name__} could not be fitted on {len(train):,} rows: {error}"
        ) from error

    def predict(test: Rows) -> Array:
        if classes is None:
            return np.asarray(fitted.predict(test.X), dtype=float).reshape(len(test))
        if labels_only:
            return np.where(np.reshape(fitted.predict(test.X), (-1, 1)) == classes, 0.0, IMPOSSIBLE)
        columns = np.asarray(fitted.classes_)[:, None] == classes
        return np.log(np.maximum(np.asarray(fitted.predict_proba(test.X)) @ columns, np.finfo(float).eps))

    return predict


def _passed_through_us(error: Exception) -> bool:
    """Whether it came from one of our estimators inside the other library's, where it would be a fault."""
    modules = [frame.f_globals.get("__name__", "") for frame, _ in walk_tb(error.__traceback__)]
    return any(name.startswith("bayescompare.") for name in modules[1:])


def variants(model: Any, parameter: str, values: Iterable[Any]) -> list[Any]:
    """Copies of `model`, one for each value of a parameter."""
    copies = [clone(model).set_params(**{parameter: value}) for value in values]
    if len(copies) < 2:
        raise InputError(f"Give at least two values of {parameter!r} to compare.")
    return copies
