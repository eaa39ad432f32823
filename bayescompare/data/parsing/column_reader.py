"""Reading a column as numbers, dates or labels."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayescompare.data.conventions import CHOICES, CLOCK, DAYS, PERCENT, Conventions
from bayescompare.data.parsing.dates import compact_dates, order_evidence, read_dates
from bayescompare.data.parsing.numbers import (
    agreed_decimal,
    are_codes,
    decimal_evidence,
    has_leading_zeros,
    matches,
    plain_numbers,
    read_numbers,
    split_numbers,
)
from bayescompare.data.parsing.options import FileOptions
from bayescompare.data.parsing.spelling import MISSING_MARKS, POSSIBLE_LABEL, label_key
from bayescompare.data.parsing.text import (
    Text,
    as_text,
    cell_error,
    find_marks,
    holds_only_text,
    unambiguous,
    with_plain_type,
)
from bayescompare.support.arrays import Array
from bayescompare.support.errors import listing

# These are missing values in a column of numbers or dates, and ordinary labels elsewhere.
_MISSING_AMONG_NUMBERS = rf"(?i)^([-–—.]+|none|nil|missing|{'|'.join(map(re.escape, MISSING_MARKS))})$"
_SECONDS_A_DAY = 86_400


@dataclass(frozen=True)
class Typed:
    """A column's values, and how they were written."""

    values: Any  # float64 or datetime64 array, or pd.Categorical
    note: str = ""
    shown: Conventions = field(default_factory=Conventions)  # the decimal mark, date order and unit
    marks: frozenset[str] = frozenset()  # the missing marks that it held


class ColumnReader:
    """Types the columns of one table, whose index holds the row numbers to quote in messages."""

    def __init__(self, frame: pd.DataFrame, options: FileOptions) -> None:
        self.frame, self.options, self._given = frame, options, options.conventions

    def read(self, column: pd.Series, kind: str | None = None) -> Typed:
        """`kind` is "numbers", "dates" or "labels"; by default, the cells decide."""
        column, conventions = with_plain_type(column), self._conventions(column)
        if kind is None and _has_variants(column):
            kind = "labels"
        is_text = needs_reading(column, kind)
        typed = self._from_text(column, kind, conventions) if is_text else _as_typed(column)
        typed = _without_marks(typed, conventions)
        if typed.values.dtype != float:
            return replace(typed, values=pd.Categorical(typed.values)) if kind == "labels" else typed
        if (infinite := np.isinf(typed.values)).any():
            raise cell_error(
                column, infinite, "is infinite. Correct it, empty the cell, or --drop the column."
            )
        if kind == "labels":
            return Typed(numbers_as_labels(typed.values), marks=typed.marks)
        if typed.shown.unit == PERCENT and kind != "dates":
            # Two to four times the largest fraction. Rounding to a power of two keeps a saved model from
            # revealing that value.
            limit = 2 ** np.ceil(np.log2(2 * np.abs(np.nan_to_num(typed.values)).max() or 1))
            return replace(typed, shown=replace(typed.shown, fraction_limit=float(limit)))
        dates = compact_dates(typed.values) if kind == "dates" or (is_text and not kind) else None
        if dates is None and kind == "dates":
            raise cell_error(column, ~np.isnan(typed.values), "is a number, not a date such as 2024-01-31.")
        return typed if dates is None else Typed(dates, marks=typed.marks)

    def _conventions(self, column: pd.Series) -> Conventions:
        return self._given

    def _from_text(self, column: pd.Series, kind: str | None, conventions: Conventions) -> Typed:
        if kind == "labels":
            return _labels(Text.of(column, as_text(column), conventions), conventions)
        cells = as_text(column, unambiguous)
        fast = self._plain_numbers(column, cells, conventions)
        if fast is not None and (kind or fast.shown.decimal or not has_leading_zeros(cells)):
            return fast
        text, note = Text.of(column, cells, conventions), ""
        if not kind and are_codes(text.distinct, text.counts):
            note = "codes, as some start with 0"
        for name, read in self._readers(kind) if len(text.distinct) and not note else ():
            typed = read(text, conventions)
            known = ~pd.isna(typed.values)
            words = ~known & ~matches(text.distinct, _MISSING_AMONG_NUMBERS)
            if not words.any() and (kind or known.any()):
                absent = text.distinct.filter(~known).to_pylist()
                note = _joined(typed.note, absent and f"{listing(absent)} read as missing")
                return Typed(text.for_each_row(typed.values), note, typed.shown, text.marks)
            if kind or _has_stray_words(text.counts, words, known):
                raise text.error(
                    words, _stray_advice(name, np.append(words, False)[text.codes[0]], bool(kind))
                )
            if text.counts[known].sum() >= 0.2 * text.counts.sum() and words.any():
                note = f"mixes {name} with words such as {text.distinct[int(words.argmax())].as_py()[:30]!r}"
        if not holds_only_text(column):
            text = Text.of(column, as_text(column), conventions)
        labels = _labels(text, conventions)
        return replace(labels, note=_joined(note, labels.note))

    def _plain_numbers(
        self, column: pd.Series, cells: pa.ChunkedArray, conventions: Conventions
    ) -> Typed | None:
        marks = set()
        for mark in (POSSIBLE_LABEL, *conventions.marks):
            if pc.index(cells, cell := pa.scalar(mark, cells.type)).as_py() >= 0:
                cells = pc.if_else(pc.equal(cells, cell), None, cells)
                marks.add(mark)
        numbers = plain_numbers(cells, conventions.decimal)
        if numbers is None or (marks and cells.null_count == len(cells)):
            return None
        return Typed(numbers.values, "", Conventions(decimal=numbers.decimal), frozenset(marks))

    def _readers(self, kind: str | None) -> list[tuple[str, Callable[[Text, Conventions], Typed]]]:
        readers = [("numbers", self._numbers), ("dates", self._dates)]
        return [(name, read) for name, read in readers if kind in (None, name)]

    def _numbers(self, text: Text, conventions: Conventions, unit: str | None = None) -> Typed:
        """Parse each distinct text as a number."""
        guessed = False

        def choose_decimal(example: str, mixed: bool) -> str:
            nonlocal guessed
            separator = self.options.separator
            if self._decimal_elsewhere:
                return self._decimal_elsewhere
            if separator == "," if "," in example else separator in (",", None) and not mixed:
                guessed = True
                return "."
            raise text.error_at(example, "may be a decimal or thousands. Use --decimal . or --decimal ,")

        numbers = read_numbers(text.distinct, text.counts, conventions.decimal, choose_decimal, unit)
        if (given := self.options.decimal) and np.isnan(numbers.values).mean() > 0.2:
            digits, units = split_numbers(text.distinct)
            if pd.notna(units).mean() > 0.8:
                _require_given(text, given, decimal_evidence(digits))
        shown = Conventions(decimal=numbers.decimal, unit=numbers.unit, guessed=guessed)
        return Typed(numbers.values, numbers.note, shown)

    def _dates(self, text: Text, conventions: Conventions) -> Typed:
        advice = "may have the day or the month first. Use --dates day-first or --dates month-first."
        dates, order = read_dates(text.distinct, conventions.dates, lambda cell: text.error_at(cell, advice))
        if order is None:
            return Typed(dates)
        evidence = order_evidence(text.distinct)
        if given := self.options.dates:
            _require_given(text, given, evidence)
        guessed = not conventions.dates and not evidence[order].any()
        return Typed(dates, shown=Conventions(dates=order, guessed=guessed))

    @cached_property
    def _first_texts(self) -> pa.ChunkedArray:
        """The text cells in the table's first rows."""
        columns = [column for _, column in self.frame.head(200).items() if needs_reading(column)]
        chunks = [chunk for column in columns for chunk in as_text(column, unambiguous).chunks]
        return pc.ascii_trim_whitespace(pa.chunked_array(chunks, pa.large_string()))

    @cached_property
    def _decimal_elsewhere(self) -> str | None:
        """The decimal mark that the table's other columns agree on."""
        return agreed_decimal(self._first_texts)


def needs_reading(column: pd.Series, kind: str | None = None) -> bool:
    """Whether the cells are text, or must be treated as text."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return kind in ("numbers", "dates") or _has_variants(column)
    return column.dtype.kind not in "biufmM"


def numbers_as_labels(numbers: Array) -> pd.Categorical:
    labels = pd.Categorical(numbers)
    levels = labels.categories.to_numpy()
    whole = (levels % 1 == 0).all() and (np.abs(levels) < 2**63).all()
    return labels.rename_categories(levels.astype(np.int64)) if whole else labels


def in_days(durations: pd.Series) -> Array:
    return (durations.dt.total_seconds() / _SECONDS_A_DAY).to_numpy(float, na_value=np.nan)


def notes_on_marks(options: FileOptions, read: dict[str, Typed], target_marks: frozenset[str]) -> list[str]:
    """Notes on the user's marks that match nothing, and on an `NA` among similar two-letter codes."""
    found = target_marks.union(MISSING_MARKS, *(typed.marks for typed in read.values()))
    unmatched = [mark for mark in options.conventions.marks if mark not in found]
    notes = (
        [f"No cell in use matches --missing {listing(unmatched)}; check its spelling."] if unmatched else []
    )
    among_codes = [
        name
        for name, typed in read.items()
        if POSSIBLE_LABEL in typed.marks.difference(options.missing)
        and any(re.fullmatch("[A-Z]{2,3}", str(label)) for label in getattr(typed.values, "categories", ()))
    ]
    if among_codes:
        notes.append(
            f"Read {POSSIBLE_LABEL!r} as missing in {listing(among_codes)}; "
            f"if it is a label, use --not-missing {POSSIBLE_LABEL}."
        )
    return notes


def _require_given(text: Text, given: str, evidence: dict[str | None, Array]) -> None:
    """Raise if cells fit only the other decimal mark or date order, as they would otherwise be labels."""
    other = next(choice for choice in evidence if choice not in (given, None))
    if evidence[other].any():
        (found, _), (_, option) = CHOICES[other], CHOICES[given]
        remedy = "Leave the option out, correct the cell, or name the column in --categorical."
        raise text.error(evidence[other], f"has {found}, which contradicts {option}. {remedy}")


def _labels(text: Text, conventions: Conventions) -> Typed:
    labels, note = text.labels(conventions.keep_case)
    if POSSIBLE_LABEL in text.marks.difference(conventions.marks) and len(text.distinct):
        note = _joined(note, f"{POSSIBLE_LABEL!r} read as missing (--not-missing {POSSIBLE_LABEL} keeps it)")
    return Typed(labels, note, marks=text.marks)


def _without_marks(typed: Typed, conventions: Conventions) -> Typed:
    """Empty the cells that equal one of the user's marks in value, as the number -999.0 does "-999"."""
    values, unit = typed.values, typed.shown.unit
    if not conventions.marks or unit in (CLOCK, DAYS):
        return typed
    if isinstance(values, pd.Categorical):
        absent, marks = find_marks(pa.array(map(str, values.categories), pa.string()), conventions, ())
        return replace(
            typed, values=values.remove_categories(values.categories[absent]), marks=typed.marks | marks
        )
    if values.dtype == float:
        found = conventions.updated(typed.shown).marks_in(values, 100 if unit == PERCENT else 1)
    else:
        dates = np.asarray(pc.strptime(pa.array(conventions.marks), "%Y-%m-%d", "us", error_is_null=True))
        found = {mark: values == date for mark, date in zip(conventions.marks, dates, strict=True)}
    found = {mark: cells for mark, cells in found.items() if cells.any()}
    for cells in found.values():
        values = np.where(cells, np.array(None, values.dtype), values)
    return replace(typed, values=values, marks=typed.marks.union(found))


def _has_stray_words(counts: Array, words: Array, read: Array) -> bool:
    """Whether this is a numeric column with some words in it, as opposed to labels that include numbers."""
    word_rows, read_rows = counts[words].sum(), counts[read].sum()
    rare = word_rows <= max(2, 0.05 * read_rows) and read_rows >= 2 * word_rows
    # Codes such as ticket numbers also mix the two, but they seldom repeat, and are set aside later.
    repeating = read_rows >= 2 * word_rows and len(counts) <= counts.sum() / 2
    return bool(words.any() and (rare or (read.sum() > 10 and (words.sum() <= 5 or repeating))))


def _stray_advice(kind: str, first_row: bool, required: bool) -> str:
    units = "Delete the row if it holds units. Otherwise correct" if first_row else "Correct"
    others = "" if required else ", or name the column in --categorical or --drop"
    return f"is not a {kind[:-1]}, in a column of {kind}. {units} it, name it in --missing{others}."


def _has_variants(column: pd.Series) -> bool:
    """Whether a column that is already categorical spells one label in two ways."""
    levels = column.cat.categories if isinstance(column.dtype, pd.CategoricalDtype) else []
    return len({label_key(str(level).strip()) for level in levels}) < len(levels)


def _as_typed(column: pd.Series) -> Typed:
    if column.dtype.kind == "M":
        return Typed(pd.to_datetime(column, utc=True).dt.tz_localize(None).to_numpy())
    if column.dtype.kind == "m":
        return Typed(in_days(column), "durations read as days", Conventions(unit=DAYS))
    if column.dtype.kind in "iuf":
        return Typed(column.to_numpy(float, na_value=np.nan))
    return Typed(pd.Categorical(column).remove_unused_categories())


def _joined(*notes: object) -> str:
    return "; ".join(str(note) for note in notes if note)
