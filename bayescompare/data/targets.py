"""Validation of targets and row weights, and random draws of classes."""

import warnings
from typing import Any

import numpy as np

from bayescompare.support.arrays import Array
from bayescompare.support.errors import InputError, TooLargeError, listing

MAX_CLASSES = 500


def collected(table: Any) -> Any:
    """Evaluate a lazy table, such as a polars `LazyFrame`. Any other table is returned unchanged."""
    return table.collect() if hasattr(type(table), "collect") else table


def as_array(values: Any, argument: str, dtype: Any = None) -> Array:
    """`np.asarray` of what the user passed as `argument`."""
    try:
        return np.asarray(values, dtype=dtype)
    except (TypeError, ValueError) as error:
        remedy = "Give only numbers" if dtype is float else "Give every row the same number of values"
        raise InputError(f"{argument} cannot be read as an array. {remedy}. NumPy says: {error}") from None


def target_vector(y: Any, rows: int) -> Array:
    if y is None:
        raise InputError("This model requires y to be passed, but the target y is None.")
    values = as_array(collected(y), "y")
    if values.ndim == 2 and values.shape[1] == 1:
        from sklearn.exceptions import DataConversionWarning

        note = "A column-vector y was passed when a 1d array was expected; pass y.ravel()."
        warnings.warn(note, DataConversionWarning, stacklevel=2)
        values = values[:, 0]
    if values.ndim != 1:
        raise InputError(f"y should be a 1d array, but has shape {values.shape}; fit one target at a time.")
    if len(values) != rows:
        raise InputError(f"X has {rows} rows but y has {len(values)}; give one target value a row.")
    return values


def read_numbers(values: Array) -> Array:
    try:
        numbers = np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        _refuse_missing(_missing(values))
        raise InputError(
            f"Regression needs a numeric y, but y starts {listing(values[:3])}; use a classifier for labels."
        ) from None
    _refuse_missing(~np.isfinite(numbers))
    return numbers


def read_classes(values: Array, positive: Any = None) -> tuple[Array, Array]:
    """Each row's position among the sorted labels, and those labels, `positive` last."""
    _refuse_missing(_missing(values))
    if values.dtype.kind == "f" and (values != np.round(values)).any():
        raise InputError(
            "Unknown label type: y is continuous, and a classifier needs class labels. "
            "Use LinearRegression, or pass the labels as text."
        )
    try:
        codes, classes = _factorize(values)
    except TypeError:
        raise InputError("y mixes text and numbers; give every label the same type.") from None
    if len(classes) > MAX_CLASSES:
        raise TooLargeError(
            f"y has {len(classes):,} classes and the limit is {MAX_CLASSES}. "
            "Merge the rare ones, or use regression if y is a quantity."
        )
    if positive is None:
        return codes, classes
    if len(classes) != 2:
        raise InputError(f"A positive class needs a target with 2 classes, and this has {len(classes)}.")
    return (codes, classes) if class_position(classes, positive, "positive") else (1 - codes, classes[::-1])


def class_position(classes: Array, label: Any, argument: str) -> int:
    """The position of `label` in `classes`. Its text matches too, since a command line gives only text."""
    for position, known in enumerate(classes.tolist()):
        # `tolist` turns a date in nanoseconds into an integer.
        if known == label or str(label) in (str(known), str(classes[position])):
            return position
    raise InputError(f"{argument}={label!r} is not a class; the classes are {listing(classes)}.")


def read_weights(sample_weight: Any, rows: int) -> Array | None:
    if sample_weight is None:
        return None
    weights = as_array(sample_weight, "sample_weight", float)
    if weights.ndim == 0:
        weights = np.full(rows, weights)
    if weights.shape != (rows,):
        raise InputError(f"sample_weight has shape {weights.shape}; give one weight for each of {rows} rows.")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("sample_weight holds a negative, infinite or missing value; use finite weights ≥ 0.")
    if not weights.any():
        raise InputError("Every sample weight is zero; give at least one row a weight above zero.")
    return weights


def _factorize(values: Array) -> tuple[Array, Array]:
    if values.dtype.kind in "iu" and values.min() >= 0 and values.max() < MAX_CLASSES:
        present = np.bincount(values.astype(np.intp, copy=False)) > 0  # much quicker than sorting
        return (np.cumsum(present) - 1)[values], np.flatnonzero(present).astype(values.dtype)
    if values.dtype.kind == "O":
        labels = values.tolist()
        ordered = sorted(set(labels))
        position = {label: at for at, label in enumerate(ordered)}
        classes = np.array(ordered, dtype=object if isinstance(ordered[0], str) else None)
        return np.array([position[label] for label in labels]), classes
    classes, codes = np.unique(values, return_inverse=True)
    return codes, classes


def _missing(values: Array) -> Array:
    if values.dtype.kind == "O":
        import pandas as pd

        return pd.isna(values)
    return ~np.isfinite(values) if values.dtype.kind == "f" else np.zeros(1, dtype=bool)


def _refuse_missing(bad: Array) -> None:
    if np.count_nonzero(bad):
        raise InputError(
            f"y is missing (NaN) or infinite in {bad.sum()} of its rows, first at position {bad.argmax()}; "
            "drop those rows."
        )


def draw_classes(rng: np.random.Generator, probabilities: Array) -> Array:
    """One class from each set of probabilities along the last axis."""
    return (probabilities.cumsum(-1)[..., :-1] < rng.random((*probabilities.shape[:-1], 1))).sum(-1)
