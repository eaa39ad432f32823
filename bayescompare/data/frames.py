"""Conversion between data frames of mixed types and a `Schema` with its `Cells`."""

from typing import Any

import numpy as np
import pandas as pd

from bayescompare.data.conventions import CLOCK, DAYS, Conventions, NewRows, TableConventions
from bayescompare.data.dataset import MISSING, UNSEEN, Cells, Schema
from bayescompare.data.parsing.new_rows import NewRowReader, level_name, match_levels
from bayescompare.data.parsing.options import FileOptions
from bayescompare.data.parsing.spelling import MISSING_MARKS
from bayescompare.support.arrays import Array
from bayescompare.support.errors import InputError, listing

_NUMBER_KINDS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}
_DATE_KINDS = {"datetime64", "datetime", "date", "period"}
_UNIT_OF_KIND = {"timedelta64": DAYS, "timedelta": DAYS, "time": CLOCK}
_EPOCH = np.datetime64("1970-01-01")  # models count days from here
_FEW_LEVELS = 10


def infer_schema(
    table: Any, names: list[str], named: bool, declared: dict[str, Any]
) -> tuple[Schema, dict[str, Conventions]]:
    """The schema, and the units of the columns that hold durations or times of day."""
    levels, dates, units = {}, [], {}
    for name, column in zip(names, _columns(table), strict=True):
        kind = pd.api.types.infer_dtype(column)
        if declared.get(name) is not None:
            levels[name] = [level_name(level) for level in declared[name]]
        elif name not in declared and kind in _DATE_KINDS:
            dates.append(name)
        elif name not in declared and kind in _UNIT_OF_KIND:
            units[name] = Conventions(unit=_UNIT_OF_KIND[kind])
        elif name in declared or kind not in _NUMBER_KINDS:
            found = _levels(column)
            if name not in declared and kind != "categorical":
                _refuse_numbers_as_text(name, found)
            if found:
                levels[name] = found
    return Schema(names, levels, dates, named), units


def cells_of(table: Any, schema: Schema, whole: Any = None) -> tuple[Cells, dict[str, list[str]]]:
    """The table's cells, and each column's levels that the schema does not know.

    `whole` is the table with the columns that the model does not use, which may show its decimal mark.
    """
    numbers = np.empty((len(table), len(schema.numeric)), order="F")
    codes = np.empty((len(table), len(schema.levels)), dtype=np.int32, order="F")
    number_columns, code_columns = iter(numbers.T), iter(codes.T)
    new = NewRows.of(schema.reading, table)
    whole = table if whole is None else whole
    reader = NewRowReader(whole if hasattr(whole, "iloc") else pd.DataFrame(whole), FileOptions(), new)
    unseen = {}
    for name, column in zip(schema.names, _columns(table), strict=True):
        if name in schema.levels:
            next(code_columns)[:], new_levels = _codes(name, column, schema.levels[name], new)
            if new_levels:
                unseen[name] = new_levels
        elif name in schema.dates:
            next(number_columns)[:] = (reader.dates(column.rename(name)) - _EPOCH) / np.timedelta64(1, "D")
        elif column.dtype.kind in "iuf":
            next(number_columns)[:] = new.numbers(name, column.to_numpy(float, na_value=np.nan), column.index)
        else:
            next(number_columns)[:] = reader.numbers(column.rename(name))
    return Cells(numbers, codes), unseen


def frame_of(cells: Cells, schema: Schema) -> pd.DataFrame:
    """The inverse of `cells_of`, with levels as their text."""
    columns: dict[str, Any] = dict(zip(schema.numeric, cells.numbers.T, strict=True))
    for name in schema.dates:
        columns[name] = pd.to_datetime(columns[name], unit="D")
    for (name, levels), codes in zip(schema.levels.items(), cells.codes.T, strict=True):
        columns[name] = pd.Categorical.from_codes(np.maximum(codes, MISSING), pd.Index(levels))
    frame = pd.DataFrame({name: columns[name] for name in schema.names}, index=range(len(cells)))
    TableConventions.from_json(schema.reading or {}).admitting(schema.numeric, cells.numbers).attach_to(frame)
    return frame


def _columns(table: Any) -> list[pd.Series]:
    return [column for _, column in pd.DataFrame(table).items()]


def _distinct(column: pd.Series) -> tuple[Array, list[Any]]:
    try:
        codes, values = pd.factorize(column, sort=True)
    except TypeError:  # cells that cannot be ordered or hashed, such as lists
        codes, values = pd.factorize(column.map(level_name, na_action="ignore"), sort=True)
    return codes, list(values)


def _levels(column: pd.Series) -> list[str]:
    return list(dict.fromkeys(map(level_name, _distinct(column)[1])))


def _codes(name: str, column: pd.Series, levels: list[str], new: NewRows) -> tuple[Array, list[str]]:
    codes, values = _distinct(column)
    labels = [level_name(value) for value in values]
    positions = match_levels(labels, levels, new.conventions(name), new.trained is not None)
    unseen = [label for label, at in zip(labels, positions, strict=True) if at == UNSEEN]
    return np.array([*positions, MISSING])[codes], unseen


def _refuse_numbers_as_text(name: str, levels: list[str]) -> None:
    is_mark = np.array([level.strip() in MISSING_MARKS for level in levels], dtype=bool)
    is_many = len(levels) > _FEW_LEVELS
    if not (is_many or is_mark.any()):
        return
    is_word = pd.to_numeric(pd.Series(levels), errors="coerce").isna().to_numpy()
    # A column of two numbers is a fine indicator as it is.
    only_marks = (~is_word).sum() > 2 and not (is_word & ~is_mark).any()
    if only_marks or (is_many and is_word.mean() < 0.2):
        words = f", beside {listing(np.array(levels)[is_word])}" if is_word.any() else ""
        raise InputError(
            f"Column {name!r} holds numbers as text{words}. Read the file with read_table or convert the "
            f"column with pandas.to_numeric, or pass categorical=[{name!r}] if they are labels."
        )
