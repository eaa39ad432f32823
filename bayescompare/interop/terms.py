"""The names and units of the columns that a pipeline's transformers make."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import _safe_indexing  # public, despite its name

from bayescompare.data.parsing.spelling import distinct_names
from bayescompare.interop.composition import Steps
from bayescompare.interop.transformers import as_frame, transform
from bayescompare.support.words import in_words, number

INDICATOR = "1 against 0"
TRANSFORMED = "one unit of the transformed column"
_UNCHANGED, _STANDARDISED = "one unit of", "one standard deviation of"


def term_names(transformers: Sequence[Any], X: Any) -> list[str]:
    """A distinct name for each column that the fitted transformers make from X."""
    return distinct_names(_names_after(transformers, X, _column_names(X)))[0]


def _column_names(X: Any) -> list[str]:
    if hasattr(X, "columns"):
        return [str(name) for name in X.columns]
    return [f"x{position}" for position in range(_width(X))]


def _width(table: Any) -> int:
    shape = table.shape if hasattr(table, "shape") else np.asarray(table, dtype=object).shape
    return shape[1] if len(shape) > 1 else 1


def _names_after(transformers: Sequence[Any], X: Any, names: list[str]) -> list[str]:
    for step in transformers:
        output = transform([step], X)
        X, names = output, _names_out(step, X, names, output)
    return names


def _names_out(step: Any, X: Any, names: list[str], output: Any) -> list[str]:
    # Any step without `get_feature_names_out`, however deeply nested, makes its parents' raise too.
    for arguments in ([names], []):
        with suppress(AttributeError, TypeError, ValueError):
            if len(found := step.get_feature_names_out(*arguments)) == _width(output):
                return [str(name) for name in found]
    if hasattr(output, "columns") and all(isinstance(name, str) for name in output.columns):
        return list(output.columns)
    if isinstance(step, Pipeline):
        inner = Steps.of(step)
        return _names_after([*inner.transformers, inner.last], X, names)
    if isinstance(step, ColumnTransformer | FeatureUnion):
        return _names_of_branches(step, X, names)
    label = type(step).__name__.lower()
    if isinstance(step, FunctionTransformer) and getattr(step.func, "__name__", "").isidentifier():
        label = step.func.__name__
    return _names_by_content(label, X, names, output)


def _names_of_branches(step: Any, X: Any, names: list[str]) -> list[str]:
    """The names from each branch of a `ColumnTransformer` or `FeatureUnion`, prefixed as it would."""
    if isinstance(step, FeatureUnion):
        branches = [(label, branch, None) for label, branch in step.transformer_list if branch != "drop"]
    else:
        spans = step.output_indices_
        branches = [entry for entry in step.transformers_ if spans[entry[0]].stop > spans[entry[0]].start]
    found, table_of_names = [], pd.DataFrame([names], columns=pd.Index(names))
    for label, branch, columns in branches:
        given, given_names = X, names
        if columns is not None:
            given = _safe_indexing(X, columns, axis=1)
            given_names = np.ravel(_safe_indexing(table_of_names, columns, axis=1)).tolist()
        made = _names_after([] if branch == "passthrough" else [branch], given, given_names)
        found += [f"{label}__{name}" if step.verbose_feature_names_out else name for name in made]
    return found


def _names_by_content(label: str, X: Any, names: list[str], output: Any) -> list[str]:
    """A column keeps the name of the input that it copies, or that it is a monotone function of."""
    found = [f"{label}{position}" for position in range(_width(output))]
    if sparse.issparse(X) or sparse.issparse(output):
        return found
    before, after = as_frame(X), as_frame(output)
    copied = {_content(column): name for name, (_, column) in zip(names, before.items(), strict=False)}
    for position, (_, column) in enumerate(after.items()):
        if name := copied.get(_content(column)):
            found[position] = name
        elif len(found) == len(names) and _is_monotone(before.iloc[:, position], column):
            found[position] = f"{label}({names[position]})"
    return found


def _content(column: pd.Series) -> Any:
    if column.dtype.kind in "iufb":
        return column.to_numpy(float, na_value=np.nan).tobytes()
    return tuple(column.map(str))


def _is_monotone(before: pd.Series, after: pd.Series) -> bool:
    if before.dtype.kind not in "iuf" or after.dtype.kind not in "iuf":
        return False
    known = before.notna().to_numpy()
    rises = np.diff(after.to_numpy(float)[known][np.argsort(before.to_numpy(float)[known])])
    return bool((rises >= 0).all() or (rises <= 0).all())


def term_units(columns: pd.DataFrame, X: Any) -> dict[str, str]:
    """For each numeric column that was made from X, what a rise of 1 in it is.

    A column is compared with the raw column whose name it ends in, so this holds for any scaler.
    """
    raw = {} if sparse.issparse(X) else dict(zip(_column_names(X), as_frame(X).items(), strict=False))
    units = {}
    for term, column in columns.items():
        if column.dtype.kind in "iuf":
            pieces = str(term).split("__")
            endings = ("__".join(pieces[start:]) for start in range(len(pieces)))
            name = next((ending for ending in endings if ending in raw), None)
            units[str(term)] = _unit(column.to_numpy(float), name, raw[name][1] if name else None)
    return units


def _unit(values: Any, name: str | None, raw: pd.Series | None) -> str:
    step = None if raw is None or raw.dtype.kind not in "iufb" else _raw_units_per_unit(values, raw)
    if step is None:
        return INDICATOR if np.isin(values, (0, 1)).all() else TRANSFORMED
    if np.isclose(step, 1, rtol=1e-6):
        return f"{_UNCHANGED} {name}"
    if step > 0 and np.isclose(np.nanstd(values), 1, rtol=1e-3):
        return f"{_STANDARDISED} {name} ({number(step)})"
    return f"{number(step)} units of {name}"


def _raw_units_per_unit(values: Any, raw: pd.Series) -> float | None:
    """None unless `values` is a linear function of `raw`, where that is not missing."""
    before = raw.to_numpy(float, na_value=np.nan)
    known = np.isfinite(before) & np.isfinite(values)
    if not known.any():
        return None
    before, after = before[known] - before[known].mean(), values[known] - values[known].mean()
    if not after.any():
        return None
    slope = float(before @ after / (after @ after))
    return slope if slope and np.abs(before - slope * after).max() <= 1e-5 * np.abs(before).max() else None


def describe_units(units: dict[str, str]) -> list[str]:
    """A caveat on the coefficients that are not per unit of a raw column; none if all are."""
    groups: dict[str, list[str]] = {}
    for term, unit in units.items():
        if unit.startswith(_STANDARDISED):
            groups.setdefault("standard deviation of the raw column", []).append(term)
        elif unit == TRANSFORMED:
            groups.setdefault("unit of the transformed column", []).append(term)
        elif unit != INDICATOR and not unit.startswith(_UNCHANGED):
            groups.setdefault("unit of the rescaled column", []).append(term)
    clauses = "; ".join(f"per {unit} for {in_words(terms, 8)}" for unit, terms in groups.items())
    caveat = (
        f"Some coefficients are not per unit of a raw column. They are {clauses}. "
        "The converted model's units_ gives each term's unit."
    )
    return [caveat] if groups else []
