"""Conversion of the arrays and data frames that users pass into a `Dataset`.

A numeric array passes through without a copy, and without importing pandas.
"""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from bayescompare.data.conventions import NewRows, TableConventions, flag_columns
from bayescompare.data.dataset import Cells, Dataset, Schema
from bayescompare.data.targets import (
    as_array,
    collected,
    read_classes,
    read_numbers,
    read_weights,
    target_vector,
)
from bayescompare.support.arrays import Array
from bayescompare.support.errors import DataNote, InputError, listing


def make_dataset(
    X: Any,
    y: Any,
    *,
    classify: bool,
    categorical: Any = None,
    sample_weight: Any = None,
    positive: Any = None,
) -> Dataset:
    """Check and type the training rows. `positive` names which of two classes is the positive one."""
    table, y = _as_table(X), collected(y)
    rows = len(table)
    if rows == 0:
        raise InputError(f"X has 0 sample(s) (shape={table.shape}); a model needs at least one row.")
    values = target_vector(y, rows)
    weights = read_weights(sample_weight, rows)
    index = getattr(table, "index", range(rows))
    if weights is not None and not weights.all():
        kept = weights > 0
        table, values, weights, index = table[kept], values[kept], weights[kept], np.asarray(index)[kept]
    schema, cells = read_features(table, categorical)
    target, classes = read_classes(values, positive) if classify else (read_numbers(values), None)
    return Dataset(schema, cells, target, classes, weights, str(getattr(y, "name", None) or "y"), index)


def read_features(X: Any, categorical: Any = None) -> tuple[Schema, Cells]:
    """Type each column. Text, booleans and the columns in `categorical` are categorical.

    `categorical` lists names or positions, or is "all", or maps a column to all its levels.
    """
    table = _as_table(X)
    is_array = isinstance(table, np.ndarray)
    if is_array and table.shape[1] == 0:
        raise InputError(f"X has 0 feature(s) (shape={table.shape}) while a minimum of 1 is required.")
    names = _default_names(table.shape[1]) if is_array else [str(name) for name in table.columns]
    named = not is_array and all(isinstance(name, str) for name in table.columns)
    if not is_array and len(set(names)) < len(names):
        repeated = sorted({name for name in names if names.count(name) > 1})
        raise InputError(f"More than one column is named {listing(repeated)}; rename or drop the repeats.")
    declared = _declared_levels(categorical, names)
    conventions = TableConventions.attached_to(table)
    if not declared and _all_numbers(table):
        schema, cells = Schema(names, {}, [], named), _numeric_cells(table)
    else:
        from bayescompare.data import frames

        schema, units = frames.infer_schema(table, names, named, declared)
        cells = frames.cells_of(table, schema)[0]
        conventions = replace(conventions, columns=conventions.columns | units)
    if is_array and not conventions.columns:
        return replace(schema, reading={}), cells
    used = {name: conventions.columns[name] for name in names if name in conventions.columns}
    conventions = TableConventions(conventions.usual, used, flag_columns(schema.numeric, cells.numbers))
    return replace(schema, reading=conventions.admitting(schema.numeric, cells.numbers).as_json()), cells


def read_cells(X: Any, schema: Schema, owner: str = "The model") -> Cells:
    """New rows, read as the training rows were. Columns are matched by name where both sides have names."""
    table = whole = _as_table(X)
    if not isinstance(table, np.ndarray):
        table = _in_training_order(table, schema)
    if table.shape[1] != len(schema.names):
        raise InputError(
            f"X has {table.shape[1]} features, but {owner} is expecting {len(schema.names)} features "
            f"as input: {listing(schema.names)}."
        )
    if not schema.levels and not (schema.dates and schema.reading is not None) and _all_numbers(table):
        cells = _numeric_cells(table)
        if not schema.reading:
            return cells
        new, rows = NewRows.of(schema.reading, table), getattr(table, "index", range(len(table)))
        return Cells(new.table_of_numbers(schema.names, cells.numbers, rows), cells.codes)

    from bayescompare.data import frames

    cells, unseen = frames.cells_of(table, schema, whole)
    for name, levels in unseen.items():
        note = f"Column {name!r} has levels not seen in training ({listing(levels)}); it is left out there."
        warnings.warn(note, DataNote, stacklevel=3)
    return cells


def _as_table(X: Any) -> Any:
    """A 2-D NumPy array or a pandas frame."""
    if not isinstance(X, np.ndarray):
        X = collected(X)
        if hasattr(X, "columns"):
            return X if hasattr(X, "iloc") else X.to_pandas()
        refuse_sparse(X)
        array = as_array(X, "X")
        # NumPy turns the numbers in a mixed list into text.
        X = np.array(X, dtype=object) if array.dtype.kind in "US" else array
    if X.ndim != 2:
        raise InputError(
            f"X must be a table of rows and columns, but has shape {X.shape}. Reshape your data with "
            "X.reshape(-1, 1) if it is one column, or X.reshape(1, -1) if it is one row."
        )
    if X.dtype.kind == "c":
        raise InputError("Complex data not supported; pass the real and imaginary parts as two columns.")
    return X


def _all_numbers(table: Any) -> bool:
    if isinstance(table, np.ndarray):
        return table.dtype.kind in "fiu"
    return all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in set(table.dtypes))


def _numeric_cells(table: Any) -> Cells:
    numbers: Array = table if isinstance(table, np.ndarray) else table.to_numpy(dtype=float)
    if isinstance(numbers, np.ma.MaskedArray):
        numbers = np.ma.filled(numbers.astype(float), np.nan)
    return Cells(np.asarray(numbers, dtype=float), np.empty((len(numbers), 0), dtype=np.int32))


@lru_cache(maxsize=16)
def _default_names(count: int) -> list[str]:
    return [f"x{position}" for position in range(count)]


def _in_training_order(frame: Any, schema: Schema) -> Any:
    """Select and order the columns by name, or by position for a model trained without text names."""
    present = list(map(str, frame.columns.tolist()))
    if present == schema.names:
        return frame
    wanted = set(schema.names)
    if absent := wanted.difference(present):
        if not schema.named:
            return frame
        lacking = listing([name for name in schema.names if name in absent])
        raise InputError(f"X lacks {lacking}, which the model needs; it has {listing(present)}.")
    used = [at for at, name in enumerate(present) if name in wanted]
    rank = {name: at for at, name in enumerate(schema.names)}
    return frame.iloc[:, sorted(used, key=lambda at: rank[present[at]])]


def _declared_levels(categorical: Any, names: list[str]) -> dict[str, Any]:
    """The columns that the user calls categorical, each with its levels or None."""
    if categorical is None:
        return {}
    if isinstance(categorical, str):
        categorical = names if categorical == "all" else [categorical]
    elif not np.iterable(categorical):
        categorical = [categorical]
    given = categorical if isinstance(categorical, Mapping) else dict.fromkeys(categorical)
    return {names[column_position(column, names, "categorical")]: given[column] for column in given}


def column_position(column: Any, names: list[str], argument: str) -> int:
    """The position of a column given by position or name. An integer that could be either is a position."""
    if (
        isinstance(column, int | np.integer)
        and not isinstance(column, bool)
        and -len(names) <= column < len(names)
    ):
        return int(column) % len(names)
    if str(column) not in names:
        raise InputError(f"There is no column {column!r} for {argument}=; the columns are {listing(names)}.")
    return names.index(str(column))


def refuse_sparse(X: Any) -> None:
    if hasattr(X, "toarray"):
        raise InputError("X is a sparse matrix, which is not supported; pass X.toarray().")
