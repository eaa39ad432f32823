"""Columns of mixed kinds, as a `Schema` and `Cells`."""

from typing import Any

import numpy as np
import pandas as pd

from bayescompare.data.dataset import MISSING, UNSEEN, Cells, Schema
from bayescompare.data.parsing.spelling import MISSING_MARKS, label_key
from bayescompare.support.arrays import Array
from bayescompare.support.errors import InputError, listing

_NUMBER_KINDS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}
_DATE_KINDS = {"datetime64", "datetime", "date"}
_SECONDS_A_DAY = 86_400
_FEW_LEVELS = 10


def infer_schema(table: Any, names: list[str], named: bool, declared: dict[str, Any]) -> Schema:
    levels, dates = {}, []
    for name, column in zip(names, _columns(table), strict=True):
        kind = pd.api.types.infer_dtype(column)
        if declared.get(name) is not None:
            levels[name] = [_label(level) for level in declared[name]]
        elif name not in declared and kind in _DATE_KINDS:
            dates.append(name)
        elif name in declared or kind not in {*_NUMBER_KINDS, "timedelta64"}:
            found = _levels(column)
            if name not in declared and kind != "categorical":
                _refuse_numbers_as_text(name, found)
            if found:
                levels[name] = found
    return Schema(names, levels, dates, named)


def cells_of(table: Any, schema: Schema) -> tuple[Cells, dict[str, list[str]]]:
    """The table's cells, and each column's levels that the schema does not know."""
    numbers = np.empty((len(table), len(schema.numeric)), order="F")
    codes = np.empty((len(table), len(schema.levels)), dtype=np.int32, order="F")
    number_columns, code_columns = iter(numbers.T), iter(codes.T)
    unseen = {}
    for name, column in zip(schema.names, _columns(table), strict=True):
        if name in schema.levels:
            next(code_columns)[:], strangers = _codes(column, schema.levels[name])
            if strangers:
                unseen[name] = strangers
        else:
            next(number_columns)[:] = _numbers(name, column, name in schema.dates)
    return Cells(numbers, codes), unseen


def frame_of(cells: Cells, schema: Schema) -> pd.DataFrame:
    """The inverse of `cells_of`, with levels as their text."""
    columns: dict[str, Any] = dict(zip(schema.numeric, cells.numbers.T, strict=True))
    for name in schema.dates:
        columns[name] = pd.to_datetime(columns[name], unit="D")
    for (name, levels), codes in zip(schema.levels.items(), cells.codes.T, strict=True):
        columns[name] = pd.Categorical.from_codes(np.maximum(codes, MISSING), pd.Index(levels))
    return pd.DataFrame({name: columns[name] for name in schema.names}, index=range(len(cells)))


def _columns(table: Any) -> list[pd.Series]:
    return [column for _, column in pd.DataFrame(table).items()]


def _label(value: Any) -> str:
    """A level's name. 1 and 1.0 are one level, as a gap turns a column of integers into floats."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def _distinct(column: pd.Series) -> tuple[Array, list[Any]]:
    try:
        codes, values = pd.factorize(column, sort=True)
    except TypeError:  # cells that cannot be ordered or hashed, such as lists
        codes, values = pd.factorize(column.map(_label, na_action="ignore"), sort=True)
    return codes, list(values)


def _levels(column: pd.Series) -> list[str]:
    return list(dict.fromkeys(map(_label, _distinct(column)[1])))


def _codes(column: pd.Series, levels: list[str]) -> tuple[Array, list[str]]:
    codes, values = _distinct(column)
    position = {level: at for at, level in enumerate(levels)}
    labels = [_label(value) for value in values]
    if not position.keys() >= set(labels):  # reading a file merges spellings, so new rows may have another
        by_key = {label_key(level.strip()): at for level, at in position.items()}
        position = {
            label: position.get(label, by_key.get(label_key(label.strip()), UNSEEN)) for label in labels
        }
    lookup = np.array([position[label] for label in labels] + [MISSING])
    return lookup[codes], [label for label in labels if position[label] == UNSEEN]


def _refuse_numbers_as_text(name: str, levels: list[str]) -> None:
    is_mark = np.array([level.strip() in MISSING_MARKS for level in levels], dtype=bool)
    is_many = len(levels) > _FEW_LEVELS
    if not (is_many or is_mark.any()):
        return
    is_word = pd.to_numeric(pd.Series(levels), errors="coerce").isna().to_numpy()
    only_marks = (~is_word).sum() > 2 and not (is_word & ~is_mark).any()  # two numbers make one indicator
    if only_marks or (is_many and is_word.mean() < 0.2):
        words = f", beside {listing(np.array(levels)[is_word])}" if is_word.any() else ""
        raise InputError(
            f"Column {name!r} holds numbers as text{words}. Read the file with read_table or convert the "
            f"column with pandas.to_numeric, or pass categorical=[{name!r}] if they are labels."
        )


def _numbers(name: str, column: pd.Series, is_date: bool) -> Array:
    """Dates count days from 1970, and durations count days. Text is read by the rules for files."""
    if column.dtype.kind not in ("M" if is_date else "biufm"):
        from bayescompare.data.parsing.values import read_as

        column = pd.Series(read_as(column.rename(name), "dates" if is_date else "numbers"))
    if is_date:
        column = pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")
    if column.dtype.kind == "m":
        column = column.dt.total_seconds() / _SECONDS_A_DAY
    return column.to_numpy(dtype=float, na_value=np.nan)
