"""Converting a pipeline: its transformers are kept, and its last step becomes one of our models."""

from __future__ import annotations

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from bayescompare.data.targets import collected, read_weights
from bayescompare.estimators.base import Estimator
from bayescompare.interop.composition import (
    Steps,
    fit_last_step_weighted,
    is_fitted,
    is_search,
    parts,
    require_refit,
    seeded_copy,
    table_copy,
    unfitted_copy,
)
from bayescompare.interop.equivalents import SUPPORTED, Equivalence, finite_numbers, require_equivalent
from bayescompare.interop.errors import as_bad_input
from bayescompare.interop.terms import describe_units, term_names, term_units
from bayescompare.interop.transformers import (
    as_frame,
    fit_transform,
    require_room,
    same_output,
    transform,
    use_of_target,
)
from bayescompare.priors import Flat
from bayescompare.support.arrays import Array
from bayescompare.support.errors import InputError, listing
from bayescompare.support.words import in_words

_TOO_OPTIMISTIC = (
    "The posterior takes that choice as given, so on the rows that it was made from its intervals and loo() "
    "are too optimistic. compare() refits the whole pipeline in each fold."
)


@dataclass(frozen=True)
class FittedTransformers:
    """The `Preprocessing` of a converted pipeline, which makes the model's columns from the raw table."""

    transformers: list[Any]
    names: list[str]
    is_numeric: bool  # False before one of our own models, which takes labels and gaps
    aliased: list[str]  # the columns that are left out
    caveats: list[str]

    def transform(self, X: Any) -> pd.DataFrame:
        X = collected(X)
        return self.named(transform(self.transformers, X), X).drop(columns=self.aliased)

    def named(self, output: Any, X: Any) -> pd.DataFrame:
        """The transformers' output for X, as a frame with the terms' names and the rows' labels."""
        frame = as_frame(output)
        if not frame.shape[1]:
            raise InputError("The pipeline's transformers leave no column for its last step; keep one.")
        if frame.shape[1] != len(self.names):
            raise InputError(
                f"The pipeline makes {frame.shape[1]:,} columns from these rows, and made "
                f"{len(self.names):,} from its training rows. Give it the same columns, and use steps that "
                "remember theirs, such as OneHotEncoder in place of pandas.get_dummies."
            )
        frame = pd.DataFrame(finite_numbers(frame)) if self.is_numeric else frame
        frame = frame.set_axis(self.names, axis=1)
        return frame.set_axis(X.index) if hasattr(X, "iloc") and len(X) == len(frame) else frame


class PipelineConversion:
    """A scikit-learn pipeline or search on a table, and its last step as one of our models.

    Attributes
    ----------
    original : a fitted scikit-learn model that predicts from the raw table; the user's own if possible.
    final : the last step of `original`.
    is_fitted : whether `original` predicts as the model that the user fitted.
    is_cross_fitted : whether a step gives its training rows other values than it would give new rows.
    preprocessing : the fitted transformers.
    columns : what the last step is trained on.
    equivalence : the conversion of the last step; None if that is one of our models already.
    equivalent : our model of `columns`, unfitted.
    units : what a rise of 1 in each column is.
    """

    def __init__(self, estimator: Any, X: Any, y: Any, sample_weight: Any, seed: int = 0) -> None:
        self.X, self.y, self.sample_weight = collected(X), _as_target(y), sample_weight
        self.is_fitted = is_fitted(Steps.of(estimator).last)
        self.original = self._with_searches_run(estimator, seed)
        steps = Steps.of(self.original)
        is_ours = isinstance(steps.last, Estimator)
        if not is_ours:
            require_equivalent(steps.last)
        self.final, caveats = steps.last, [_describe_search(search) for search in steps.searches]
        transformers, output, is_refitted = self._training_columns(steps, seed)
        names = term_names(transformers, self.X)
        preprocessing = FittedTransformers(transformers, names, not is_ours, [], [])
        self.columns = preprocessing.named(output, self.X)
        if is_refitted:
            caveats += self._refit_last_step(transformers, output, seed)
        self.equivalence = None if is_ours else Equivalence(None, self.final, self.columns, y, sample_weight)
        aliased = self._drop_aliased_columns()
        self.equivalent = self.equivalence.equivalent if self.equivalence else unfitted_copy(self.final)
        self.units = term_units(self.columns, self.X)
        if use := use_of_target(transformers, self.X, self.y):
            caveats.insert(0, f"The pipeline's {use}. {_TOO_OPTIMISTIC}")
        if aliased:
            caveats.append(_describe_aliased(aliased))
        if hasattr(self.final, "coef_"):
            caveats += describe_units(self.units)
        self.preprocessing = replace(preprocessing, aliased=aliased, caveats=caveats)

    def input_of_last_step(self) -> Any:
        """What `final` predicts from for the rows of X, as our side computes it."""
        if not self.equivalence:
            return transform(self.preprocessing.transformers, self.X)
        columns = replace(self.preprocessing, aliased=[]).transform(self.X)
        return columns if hasattr(self.final, "feature_names_in_") else columns.to_numpy()

    def _with_searches_run(self, estimator: Any, seed: int) -> Any:
        search = Steps.of(estimator).last
        if not is_search(search):
            return estimator
        require_refit(search)
        if not any(type(part) in SUPPORTED or isinstance(part, Estimator) for part in parts(search)):
            require_equivalent(Steps.of(search.estimator).last)  # refuses now, and not after a long search
        copy = seeded_copy(estimator, seed, self.y)
        return fit_last_step_weighted(copy, self.X, self.y, self.sample_weight)

    def _training_columns(self, steps: Steps, seed: int) -> tuple[list[Any], Any, bool]:
        """Fitted transformers, their output for training, and whether they had to be fitted here.

        A fitted step is used as it is, unless `fit_transform` differs from `transform`, as in TargetEncoder.
        Then only a new fit gives the columns that the last step should be trained on.
        """
        copies = seeded_copy(steps.transformers, seed, self.y)
        try:
            output = fit_transform(copies, self.X, self.y)
        except InputError:
            if not is_fitted(steps.last):
                raise
            self.is_cross_fitted = False  # a prefitted step still transforms
        else:
            require_room(output)
            self.is_cross_fitted = not same_output(output, transform(copies, self.X))
            if self.is_cross_fitted or not is_fitted(steps.last):
                return copies, output, True
        return deepcopy(steps.transformers), transform(steps.transformers, self.X), False

    def _refit_last_step(self, transformers: list[Any], output: Any, seed: int) -> list[str]:
        """Replace `original` by a new fit on `output`. Returns a caveat if that is not the user's fit."""
        given = self.original
        last = seeded_copy(self.final, seed, self.y)
        self.final = fit_last_step_weighted(last, output, self.y, self.sample_weight)
        self.original = Pipeline([(f"step{at}", step) for at, step in enumerate([*transformers, self.final])])
        if not self.is_fitted:
            return []
        before, after = predictions(given, self.X), predictions(self.original, self.X)
        self.is_fitted = same_output(before, after)
        caveat = (
            "A step gives its training rows other values than it gives new rows, as TargetEncoder does, and "
            "fitting it again does not repeat them. So this is a new, seeded fit of the pipeline, whose "
            "predictions differ a little from those of yours. To convert your own fit, give every step and "
            "every cv= splitter a random_state, and pass the rows that it was fitted on."
        )
        return [] if self.is_fitted else [caveat]

    def _drop_aliased_columns(self) -> list[str]:
        """An unpenalised model of a full set of indicators predicts well, but its posterior is improper."""
        if not (self.equivalence and isinstance(getattr(self.equivalence.equivalent, "prior", None), Flat)):
            return []
        weights = read_weights(self.sample_weight, len(self.columns))
        values = self.columns.to_numpy()[slice(None) if weights is None else weights > 0]
        aliased = list(self.columns.columns[_aliased(values, self.final.fit_intercept)])
        if aliased:
            self.columns = self.columns.drop(columns=aliased)
            self.equivalence = Equivalence(
                None, unfitted_copy(self.final), self.columns, self.y, self.sample_weight
            )
        return aliased


def predictions(model: Any, X: Any) -> Array:
    """A fitted model's probabilities, or else its means."""
    with as_bad_input(model):
        if hasattr(model, "predict_proba"):
            return np.asarray(model.predict_proba(table_copy(X)))
        return np.ravel(model.predict(table_copy(X)))


def _as_target(y: Any) -> Any:
    """One column, as the transformers expect it. Our model refuses any other shape."""
    y = collected(y)
    if y is None:
        raise InputError("y is None; give the target that the model is fitted to.")
    if isinstance(y, pd.Series):
        return y
    values = np.asarray(y)
    return values[:, 0] if values.ndim == 2 and values.shape[1] == 1 else values


def _describe_search(search: Any) -> str:
    chosen = in_words(f"{name}={value}" for name, value in search.best_params_.items()) or "a model"
    return f"{type(search).__name__} chose {chosen} using y. {_TOO_OPTIMISTIC}"


def _describe_aliased(names: list[str]) -> str:
    return (
        "The last step has no penalty, so each column that is constant or a linear combination of earlier "
        f"ones is left out: {listing(names)}. Where that is a level's indicator, the column's other levels "
        "are compared with that level, and an unseen level is predicted as that one."
    )


def _aliased(values: Array, has_intercept: bool) -> list[int]:
    """The columns in the span of the intercept and the earlier columns, by Gram-Schmidt.

    None are listed if the columns span all the rows, as leaving some out would then be arbitrary.
    """
    rounding = 1e-13 * np.linalg.norm(values, axis=0)
    triangle = np.linalg.qr(values - values.mean(axis=0) * has_intercept, mode="r")
    basis, rank, aliased = np.empty((len(triangle), len(triangle))), 0, []
    for position, column in enumerate(triangle.T):
        rest = column
        for _ in range(2):  # the second pass removes the rounding error of the first
            rest = rest - basis[:rank] @ rest @ basis[:rank]
        if (size := np.linalg.norm(rest)) <= rounding[position] + 1e-11 * np.linalg.norm(column):
            aliased.append(position)
        else:
            basis[rank], rank = rest / size, rank + 1
    return aliased if 0 < rank < len(values) - has_intercept else []
