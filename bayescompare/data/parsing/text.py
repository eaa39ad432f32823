"""A text column, encoded as its distinct values, and the labels that they make."""

from __future__ import annotations

import datetime
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api import types

from bayescompare.data.conventions import Conventions, UnclearCellError
from bayescompare.data.parsing.spelling import MISSING_MARKS, label_key, tidy
from bayescompare.support.arrays import Array

# A missing value turns a column of integers into floats, such as -999.0.
_ZERO_DECIMALS = r"^(-?\d+)[.,]0{1,2}$"


@dataclass(frozen=True)
class Text:
    """A column as its distinct normalised texts, so that each is parsed only once."""

    column: pd.Series
    distinct: pa.Array
    codes: Array  # each row's position in `distinct`; -1 where missing
    counts: Array
    marks: frozenset[str]  # the missing marks that it held

    @classmethod
    def of(cls, column: pd.Series, cells: pa.ChunkedArray, conventions: Conventions) -> Text:
        raw = cells.combine_chunks().dictionary_encode()
        texts = tidy(raw.dictionary)
        is_missing, marks = find_marks(texts, conventions)
        clean = pc.if_else(is_missing, None, texts).dictionary_encode()
        codes = np.asarray(clean.indices.take(raw.indices).fill_null(-1))
        counts = np.bincount(codes + 1, minlength=len(clean.dictionary) + 1)[1:]
        return cls(column, clean.dictionary, codes, counts, marks)

    def for_each_row(self, values: Array) -> Array:
        return pd.api.extensions.take(values, self.codes, allow_fill=True)

    def labels(self, keep_case: bool) -> tuple[pd.Categorical, str]:
        """Each label in its commonest spelling, and a note on the other spellings."""
        spellings = self.distinct.to_pylist()
        keys = spellings if keep_case else [label_key(spelling) for spelling in spellings]
        commonest: dict[str, str] = {}
        for position in np.argsort(-self.counts, kind="stable").tolist():
            commonest.setdefault(keys[position], spellings[position])
        levels = sorted(commonest.values())
        if all(level.isdecimal() for level in levels):
            levels.sort(key=len)
        position_of = {level: position for position, level in enumerate(levels)}
        codes = np.array([*(position_of[commonest[key]] for key in keys), -1])[self.codes]
        merged = [(old, commonest[key]) for old, key in zip(spellings, keys, strict=True)]
        notes = [f"{old[:30]!r} read as {new[:30]!r}" for old, new in merged if old != new]
        note = ", ".join(notes[:3]) + (f" and {len(notes) - 3} more like that" if notes[3:] else "")
        return pd.Categorical.from_codes(codes, pd.Index(levels, dtype="str")), note

    def error(self, chosen: Array, problem: str) -> UnclearCellError:
        return cell_error(self.column, np.append(chosen, False)[self.codes], problem)

    def error_at(self, fragment: str, problem: str) -> UnclearCellError:
        return self.error(np.asarray(pc.match_substring(self.distinct, fragment)), problem)


def find_marks(
    texts: pa.Array, conventions: Conventions, standard: tuple[str, ...] = MISSING_MARKS
) -> tuple[Array, frozenset[str]]:
    """Which of the tidy `texts` mean a missing value, and the marks that occur among them."""
    marks = [mark for mark in standard if mark not in conventions.not_missing] + list(conventions.marks)
    keys = pa.array(marks, texts.type)
    if conventions.marks:
        texts, keys = (pc.replace_substring_regex(each, _ZERO_DECIMALS, r"\1") for each in (texts, keys))
    is_missing = pc.is_in(texts, keys)
    occurs = pc.is_in(keys, texts.filter(is_missing)).to_pylist()
    return np.asarray(is_missing), frozenset(mark for mark, found in zip(marks, occurs, strict=True) if found)


def cell_error(column: pd.Series, rows: Array, problem: str) -> UnclearCellError:
    first = int(rows.argmax())
    return UnclearCellError(column.index[first], column.name, str(column.iloc[first]).strip(), problem)


def with_plain_type(column: pd.Series) -> pd.Series:
    """The column, as numbers, dates or durations if its objects are such. A period is its first day."""
    if column.dtype == object:
        column = column.infer_objects()
    return column.dt.start_time if isinstance(column.dtype, pd.PeriodDtype) else column


def as_text(column: pd.Series, spell: Callable[[object], str] = str) -> pa.ChunkedArray:
    if not holds_only_text(column):
        column = column.astype(object).map(spell, na_action="ignore")
    return pa.chunked_array(pa.array(column, from_pandas=True)).cast(pa.large_string())


def holds_only_text(column: pd.Series) -> bool:
    return (
        types.infer_dtype(column) == "string"
        if column.dtype == object
        else types.is_string_dtype(column.dtype)
    )


def unambiguous(cell: object) -> str:
    """A cell as text that means the same under either decimal mark: the number 5.636 gives 5636e-3."""
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(round(abs(cell.total_seconds()), 3), 60)
        sign = "-" if cell.total_seconds() < 0 else ""
        return f"{sign}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
    if not isinstance(cell, float | np.floating | Decimal) or not Decimal(str(cell)).is_finite():
        return str(cell)
    if cell == int(cell):
        return str(int(cell))
    negative, digits, exponent = Decimal(str(cell)).as_tuple()
    return f"{'-' * negative}{''.join(map(str, digits))}e{exponent}"
