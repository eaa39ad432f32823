"""Reading a column of text as numbers, dates or labels."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api import types

from bayescompare.data.parsing.dates import compact_dates, read_dates
from bayescompare.data.parsing.numbers import decimal_votes, matches, plain_numbers, read_numbers
from bayescompare.data.parsing.options import FileOptions, UnclearCellError
from bayescompare.data.parsing.spelling import MISSING_MARKS, label_key, tidy
from bayescompare.support.arrays import Array
from bayescompare.support.errors import listing

# Labels in their own right, but gaps among numbers or dates.
_GAPS = r"(?i)^([-–—.]+|none|null|nil|nan|na|n/a|missing)$"


@dataclass(frozen=True)
class Typed:
    values: Any  # float64 or datetime64 array, or pd.Categorical
    note: str = ""


class ColumnReader:
    """Types the columns of one table, whose index holds the row numbers to quote in messages."""

    def __init__(self, frame: pd.DataFrame, options: FileOptions) -> None:
        self.frame, self.options = frame, options

    def read(self, column: pd.Series, kind: str | None = None) -> Typed:
        """`kind` is "numbers", "dates" or "labels"; by default, the cells decide."""
        if column.dtype == object:
            column = column.infer_objects()
        if kind is None and _has_variants(column):
            kind = "labels"
        is_text = _needs_reading(column, kind)
        typed = self._from_text(column, kind) if is_text else _as_typed(column)
        if typed.values.dtype != float:
            return Typed(pd.Categorical(typed.values), typed.note) if kind == "labels" else typed
        if (infinite := np.isinf(typed.values)).any():
            raise _cell_error(
                column, infinite, "is infinite. Correct it, empty the cell, or --drop the column."
            )
        if kind == "labels":
            return Typed(numbers_as_labels(typed.values))
        dates = compact_dates(typed.values) if kind == "dates" or (is_text and not kind) else None
        if dates is None and kind == "dates":
            raise _cell_error(column, ~np.isnan(typed.values), "is a number, not a date such as 2024-01-31.")
        return typed if dates is None else Typed(dates)

    def _from_text(self, column: pd.Series, kind: str | None) -> Typed:
        cells = _as_text(column)
        if kind != "labels" and not self.options.missing:
            numbers = plain_numbers(cells, self.options.decimal)
            if numbers is not None:
                return Typed(numbers)
        text = _Text.of(column, cells, self.options.missing)
        if kind == "labels" or not len(text.distinct):
            return text.labels(self.options.keep_case)

        note = ""
        for name, (values, how) in ((name, read(text)) for name, read in self._readers(kind)):
            words = pd.isna(values) & ~matches(text.distinct, _GAPS)
            if not words.any() and (kind or not pd.isna(values).all()):
                gaps = text.distinct.filter(pd.isna(values)).to_pylist()
                return Typed(text.spread(values), _joined(how, gaps and f"{listing(gaps)} read as missing"))
            if kind or _has_stray_words(text.counts, words, ~pd.isna(values)):
                raise text.error(
                    words, _stray_advice(name, np.append(words, False)[text.codes[0]], bool(kind))
                )
            if text.counts[~pd.isna(values)].sum() >= 0.2 * text.counts.sum() and words.any():
                note = f"mixes {name} with words such as {text.distinct[int(words.argmax())].as_py()[:30]!r}"
        labels = text.labels(self.options.keep_case)
        return Typed(labels.values, _joined(note, labels.note))

    def _readers(self, kind: str | None) -> list[tuple[str, Callable[[_Text], tuple[Array, str]]]]:
        readers = [("numbers", self._numbers), ("dates", self._dates)]
        return [(name, read) for name, read in readers if kind in (None, name)]

    def _numbers(self, text: _Text) -> tuple[Array, str]:
        def settle(example: str, mixed: bool) -> str:
            separator = self.options.separator
            if self._decimal_elsewhere:
                return self._decimal_elsewhere
            if separator == "," if "," in example else separator in (",", None) and not mixed:
                return "."
            raise text.error_at(example, "may be a decimal or thousands. Use --decimal . or --decimal ,")

        numbers = read_numbers(text.distinct, text.counts, self.options.decimal, settle)
        return numbers.values, numbers.note

    def _dates(self, text: _Text) -> tuple[Array, str]:
        advice = "may have the day or the month first. Use --dates day-first or --dates month-first."
        return read_dates(text.distinct, self.options.dates, lambda cell: text.error_at(cell, advice)), ""

    @cached_property
    def _decimal_elsewhere(self) -> str | None:
        """The decimal mark that the table's other columns agree on."""
        heads = [_as_text(column) for _, column in self.frame.head(200).items() if _needs_reading(column)]
        cells = pa.chunked_array([chunk for head in heads for chunk in head.chunks], pa.large_string())
        point, comma = decimal_votes(pc.ascii_trim_whitespace(cells))
        return "." if point > 10 * comma else "," if comma > 10 * point else None


@dataclass(frozen=True)
class _Text:
    """A column as its distinct tidied texts, so that each is read once."""

    column: pd.Series
    distinct: pa.Array
    codes: Array  # each row's position in `distinct`; -1 where missing
    counts: Array

    @classmethod
    def of(cls, column: pd.Series, cells: pa.ChunkedArray, missing: tuple[str, ...]) -> _Text:
        raw = cells.combine_chunks().dictionary_encode()
        texts = tidy(raw.dictionary)
        marks = pa.array([*MISSING_MARKS, *missing], texts.type)
        clean = pc.if_else(pc.is_in(texts, marks), None, texts).dictionary_encode()
        codes = np.asarray(clean.indices.take(raw.indices).fill_null(-1))
        counts = np.bincount(codes + 1, minlength=len(clean.dictionary) + 1)[1:]
        return cls(column, clean.dictionary, codes, counts)

    def spread(self, values: Array) -> Array:
        return pd.api.extensions.take(values, self.codes, allow_fill=True)

    def labels(self, keep_case: bool) -> Typed:
        """Each label in its commonest spelling."""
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
        return Typed(pd.Categorical.from_codes(codes, pd.Index(levels, dtype="str")), note)

    def error(self, chosen: Array, problem: str) -> UnclearCellError:
        return _cell_error(self.column, np.append(chosen, False)[self.codes], problem)

    def error_at(self, fragment: str, problem: str) -> UnclearCellError:
        return self.error(np.asarray(pc.match_substring(self.distinct, fragment)), problem)


def read_as(column: pd.Series, kind: str) -> Array:
    """A column in memory as "numbers" or "dates", by the rules for files."""
    return ColumnReader(column.to_frame(), FileOptions()).read(column, kind).values


def numbers_as_labels(numbers: Array) -> pd.Categorical:
    labels = pd.Categorical(numbers)
    levels = labels.categories.to_numpy()
    whole = (levels % 1 == 0).all() and (np.abs(levels) < 2**63).all()
    return labels.rename_categories(levels.astype(np.int64)) if whole else labels


def _cell_error(column: pd.Series, rows: Array, problem: str) -> UnclearCellError:
    first = int(rows.argmax())
    return UnclearCellError(column.index[first], column.name, str(column.iloc[first]).strip(), problem)


def _has_stray_words(counts: Array, words: Array, read: Array) -> bool:
    """Whether this is a column of numbers with some words in it, not labels that include numbers."""
    word_rows, read_rows = counts[words].sum(), counts[read].sum()
    rare = word_rows <= max(2, 0.05 * read_rows) and read_rows >= 2 * word_rows
    # Codes such as tickets mix the two as well, but hardly repeat and so are set aside.
    repeating = read_rows >= 2 * word_rows and len(counts) <= counts.sum() / 2
    return bool(words.any() and (rare or (read.sum() > 10 and (words.sum() <= 5 or repeating))))


def _stray_advice(kind: str, first_row: bool, required: bool) -> str:
    units = "Delete the row if it holds units. Otherwise correct" if first_row else "Correct"
    others = "" if required else ", or name the column in --categorical or --drop"
    return f"is not a {kind[:-1]}, in a column of {kind}. {units} it, name it in --missing{others}."


def _needs_reading(column: pd.Series, kind: str | None = None) -> bool:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return kind in ("numbers", "dates") or _has_variants(column)
    return column.dtype.kind not in "biufM"


def _has_variants(column: pd.Series) -> bool:
    """Whether a column that is already categorical spells one label in two ways."""
    levels = column.cat.categories if isinstance(column.dtype, pd.CategoricalDtype) else []
    return len({label_key(str(level).strip()) for level in levels}) < len(levels)


def _as_text(column: pd.Series) -> pa.ChunkedArray:
    if column.dtype.kind == "m":
        column = column.dt.total_seconds() / 86_400  # days, as the estimators count them
    if column.dtype == object or not types.is_string_dtype(column.dtype):
        column = column.astype(object).map(str, na_action="ignore")
    return pa.chunked_array(pa.array(column, from_pandas=True)).cast(pa.large_string())


def _as_typed(column: pd.Series) -> Typed:
    if column.dtype.kind == "M":
        return Typed(pd.to_datetime(column, utc=True).dt.tz_localize(None).to_numpy())
    if column.dtype.kind in "iuf":
        return Typed(column.to_numpy(float, na_value=np.nan))
    return Typed(pd.Categorical(column).remove_unused_categories())


def _joined(*notes: object) -> str:
    return "; ".join(str(note) for note in notes if note)
