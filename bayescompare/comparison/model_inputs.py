"""Which table a scikit-learn model is given in a comparison: the user's own, or the one our models use."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder
from sklearn.utils import _safe_indexing  # public, despite its name

from bayescompare.data.dataset import Dataset
from bayescompare.data.tables import Table
from bayescompare.estimators.base import Estimator
from bayescompare.interop.composition import Steps, fit_last_step_weighted, is_search, parts, seeded_copy
from bayescompare.studies.refitting.rows import Rows
from bayescompare.support.errors import InputError
from bayescompare.support.words import in_words

_COLUMN_HANDLERS = (ColumnTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder)
_TRIAL_ROWS = 200


@dataclass(frozen=True, eq=False)
class ModelInput:
    """A table, and the estimator to fit on it, with an encoder in front if `is_encoded`."""

    estimator: Any
    X: Any
    notes: list[str] = field(default_factory=list)
    is_raw: bool = False
    is_encoded: bool = False


def choose_input(estimator: Any, X_raw: Any, prepared: Table, data: Dataset) -> ModelInput:
    """The first table that `estimator` can be fitted on, of those that it may have been written for."""
    raw = _raw(estimator, X_raw, prepared)
    found = [part for part in parts(estimator) if hasattr(part, "fit")]
    if any(map(_handles_columns, found)):
        return raw
    options = _prepared(estimator, prepared.X)
    fallback = options[-1]
    # Code from elsewhere may ask for columns by name. A transformer is more likely to than a last step.
    if unknown := [part for part in found if _is_unknown(part)]:
        transforms = any(hasattr(part, "transform") for part in unknown)
        options, fallback = ([raw, *options], raw) if transforms else ([*options, raw], fallback)
    if len(options) == 1:
        return fallback
    rows = _trial_rows(data)
    return next((option for option in options if _can_be_fitted(option, data, rows)), fallback)


def target_labels(data: Dataset) -> Any:
    """The target as scikit-learn takes it: the user's own labels, so that `class_weight` finds them."""
    return data.y if data.classes is None else class_labels(data)[data.y]


def class_labels(data: Dataset) -> Any:
    assert data.classes is not None
    return data.classes.astype(str) if data.classes.dtype.kind in "OmM" else data.classes


def _handles_columns(part: Any) -> bool:
    is_vectoriser = type(part).__module__.startswith("sklearn.feature_extraction")
    names_its_labels = not isinstance(getattr(part, "categorical_features", None), str | None)
    return is_vectoriser or names_its_labels or isinstance(part, _COLUMN_HANDLERS)


def _is_unknown(part: Any) -> bool:
    if isinstance(part, FunctionTransformer):
        return part.func is not None and not isinstance(part.func, np.ufunc)
    return not type(part).__module__.startswith(("sklearn.", "bayescompare."))


def _raw(estimator: Any, X_raw: Any, prepared: Table) -> ModelInput:
    aside = [column.name for column in prepared.columns if column.role == "ignored"]
    aside = [name for name in aside if name in map(str, getattr(X_raw, "columns", aside))]
    note = (
        f"It is given the table as you passed it, including {in_words(aside)}, which the others do not use."
    )
    return ModelInput(estimator, X_raw, [note] if aside else [], is_raw=True)


def _prepared(estimator: Any, X: Any) -> list[ModelInput]:
    """Our models' columns: with any gaps left to the estimator, and then with them filled."""
    first = _first_step(estimator)
    if isinstance(first, Estimator) or type(first).__module__.startswith("bayescompare."):
        return [ModelInput(estimator, X)]
    frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X).add_prefix("x")
    frame = frame.rename(columns=str)
    labels = [name for name in frame if isinstance(frame[name].dtype, pd.CategoricalDtype)]
    dates = [name for name in frame if frame[name].dtype.kind == "M"]
    gaps = [name for name in frame if name not in labels and frame[name].isna().any()]
    if not (labels or dates or gaps):
        return [ModelInput(estimator, X)]
    frame = frame.assign(**{name: (frame[name] - pd.Timestamp(0)) / pd.Timedelta(days=1) for name in dates})
    notes = [f"The dates in {in_words(dates)} are given to it as days since 1970."] if dates else []
    options = []
    if not labels or getattr(first, "categorical_features", None) == "from_dtype":
        options.append(ModelInput(estimator, frame if labels or dates else X, notes))
    frame = frame.assign(**{name: frame[name].astype(object).map(str, na_action="ignore") for name in labels})
    if labels:
        notes = [*notes, f"The labels in {in_words(labels)} become indicators, inside each fold."]
        options.append(ModelInput(_encoded(estimator, labels, []), frame, notes, is_encoded=True))
    if gaps:
        filled = f"Gaps in {in_words(gaps)} are filled with the training mean and flagged, inside each fold."
        options.append(
            ModelInput(_encoded(estimator, labels, gaps), frame, [*notes, filled], is_encoded=True)
        )
    return options


def _first_step(estimator: Any) -> Any:
    steps = Steps.of(estimator)
    first = (steps.transformers or [steps.last])[0]
    return _first_step(first.estimator) if is_search(first) else first


def _encoded(estimator: Any, labels: list[str], gaps: list[str]) -> Pipeline:
    indicators = OneHotEncoder(
        drop="if_binary", handle_unknown="ignore", sparse_output=False, feature_name_combiner=_level_name
    )
    means = SimpleImputer(add_indicator=True, keep_empty_features=True)
    encoder = ColumnTransformer(
        [("labels", indicators, labels), ("gaps", means, gaps)],
        remainder="passthrough",
        verbose_feature_names_out=False,
    )
    return Pipeline([("encoder", encoder.set_output(transform="pandas")), ("model", estimator)])


def _level_name(column: str, level: Any) -> str:
    return f"{column}={level}"


def _trial_rows(data: Dataset) -> Any:
    """A stratified sample, with a row for each column's gaps, as some estimators refuse those."""
    sample = Rows.of(data).shuffled_order(np.random.default_rng(0))[:_TRIAL_ROWS]
    return np.union1d(sample, np.isnan(data.cells.numbers).argmax(axis=0))


def _can_be_fitted(option: ModelInput, data: Dataset, rows: Any) -> bool:
    """Tags do not tell whether a pipeline or an ensemble takes gaps, so it is tried on a few rows."""
    y = target_labels(data)[rows]
    try:
        fit_last_step_weighted(seeded_copy(option.estimator, 0, y), _safe_indexing(option.X, rows), y, None)
    except InputError:
        return False
    return True
