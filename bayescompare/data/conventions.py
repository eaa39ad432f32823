"""How the training rows were written: missing-value marks, decimal mark, date order and units.

They are detected when a table is read, passed to `fit` in `X.attrs`, and kept in the model's `Schema`, so
that new rows are read in the same way. This module does not import pandas, since arrays use it too.
"""

from __future__ import annotations

import json
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np

from bayescompare.support.arrays import Array
from bayescompare.support.errors import DataNote, InputError

PERCENT, CLOCK, DAYS = "%", "hours:minutes", "days"  # the units whose numbers are converted

_KEY = "bayescompare_reading"  # in `X.attrs`


class UnclearCellError(InputError):
    """A cell cannot be read without guessing."""

    def __init__(self, row: object, column: object, value: object, problem: str) -> None:
        super().__init__(f"Row {row}, column {str(column)!r}: {str(value)[:60]!r} {problem}")


@dataclass(frozen=True)
class Conventions:
    """How one column is written. The first five fields are the options of `read_table`."""

    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()
    decimal: str | None = None
    dates: str | None = None
    keep_case: bool = False
    unit: str = ""
    fraction_limit: float | None = None  # among percentages, a number above this is not taken as a fraction
    decimal_given: bool = False  # whether the user stated the decimal mark, as opposed to its being detected
    guessed: bool = False  # whether every cell fits both decimal marks, or both date orders

    @property
    def marks(self) -> tuple[str, ...]:
        """The user's marks for a missing value."""
        return tuple(mark for mark in self.missing if mark not in self.not_missing)

    def marks_in(self, numbers: Array, scale: float = 1) -> dict[str, Array]:
        """The cells of `numbers` that equal each mark, once the mark is divided by `scale`."""
        found = {}
        for mark in self.marks:
            value = _mark_as_number(mark, self.decimal or ".") / scale
            if scale == 1 and abs(value) <= (self.fraction_limit or -1):
                continue  # among fractions, 1.0 means 100%, even if the text "1" marks a missing value
            with np.errstate(over="ignore"):  # a file may hold the mark in single precision
                single = float(np.float32(value))
            # Single precision rounds 99,999,999 to 100,000,000, which may well be a real value.
            is_count = single.is_integer() and abs(single) < 2**53
            cells = (numbers == value) | (numbers == (value if is_count else single))
            if cells.any():
                found[mark] = cells
        return found

    def updated(self, later: Conventions) -> Conventions:
        """These conventions, overridden by whatever `later` states. The missing-value marks are merged."""
        stated = {name: value for name, value in vars(later).items() if value}
        stated["missing"] = tuple(dict.fromkeys(self.missing + later.missing))
        kept = [mark for mark in self.not_missing if mark not in later.marks]
        stated["not_missing"] = tuple(dict.fromkeys([*kept, *later.not_missing]))
        if later.decimal or later.dates:
            stated["guessed"] = later.guessed
        if later.unit:
            stated["fraction_limit"] = later.fraction_limit
        return replace(self, **stated)

    def as_json(self) -> dict[str, Any]:
        stated = {name: value for name, value in vars(self).items() if value}
        return {name: list(value) if isinstance(value, tuple) else value for name, value in stated.items()}

    @classmethod
    def from_json(cls, stated: dict[str, Any]) -> Conventions:
        fields: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in stated.items()}
        return cls(**fields)


_UNSTATED = Conventions()


@dataclass(frozen=True)
class TableConventions:
    """The conventions of a table, and of the columns that differ from it."""

    usual: Conventions = _UNSTATED
    columns: dict[str, Conventions] = field(default_factory=dict)
    flags: Sequence[str] = ()  # the numeric columns that hold only 0 and 1

    def of(self, name: str) -> Conventions:
        return self.columns.get(name, self.usual)

    def updated(self, usual: Conventions, found: dict[str, Conventions]) -> TableConventions:
        """With the options in `usual`, and what was `found` in each column.

        A column that shows no decimal mark or date order gets the one that all others share.
        """
        shown = {key: {getattr(c, key) for c in found.values()} - {None} for key in ("decimal", "dates")}
        shared = {key: values.pop() for key, values in shown.items() if len(values) == 1}
        usual = Conventions(**shared).updated(usual)
        columns = {name: self.of(name).updated(usual).updated(own) for name, own in found.items()}
        usual = self.usual.updated(usual)
        return TableConventions(usual, {name: c for name, c in columns.items() if c != usual})

    def admitting(self, names: list[str], numbers: Array) -> TableConventions:
        """These conventions, relaxed so that they change none of the values in these numeric columns.

        The user may have added or rescaled a column since reading it, so that a real value equals a mark.
        """
        columns = dict(self.columns)
        for name, values in zip(names, numbers.T, strict=True) if self.usual.missing or columns else ():
            conventions = self.of(name)
            if conventions.fraction_limit and (np.abs(values) > conventions.fraction_limit).any():
                conventions = columns[name] = replace(conventions, fraction_limit=None)
            if present := conventions.marks_in(values):
                columns[name] = conventions.updated(Conventions(not_missing=tuple(present)))
        return replace(self, columns=columns)

    def as_json(self) -> dict[str, Any]:
        columns = {name: conventions.as_json() for name, conventions in self.columns.items()}
        stated = {"usual": self.usual.as_json(), "columns": columns, "flags": list(self.flags)}
        return {key: value for key, value in stated.items() if value}

    @classmethod
    def from_json(cls, stated: dict[str, Any]) -> TableConventions:
        columns = {name: Conventions.from_json(c) for name, c in stated.get("columns", {}).items()}
        return cls(Conventions.from_json(stated.get("usual", {})), columns, stated.get("flags", ()))

    def attach_to(self, frame: Any) -> None:
        """Put these in `frame.attrs`, which pandas passes on to any selection of rows or columns."""
        if stated := replace(self, flags=()).as_json():
            # pandas deep-copies attrs in every operation, which is cheap for a string
            frame.attrs[_KEY] = json.dumps(stated)

    @staticmethod
    def attached_to(table: Any) -> TableConventions:
        return _parsed(getattr(table, "attrs", {}).get(_KEY, "{}"))


@dataclass(frozen=True)
class NewRows:
    """The conventions for a table of new rows."""

    trained: TableConventions | None  # None for a model that was saved without them
    given: Conventions = _UNSTATED  # what the user says about the new table
    applied: TableConventions = field(default_factory=TableConventions)  # if the table has been read already

    @classmethod
    def of(cls, reading: dict[str, Any] | None, table: Any, given: Conventions = _UNSTATED) -> NewRows:
        """The conventions for `table`, given a trained schema's `reading`."""
        trained = None if reading is None else TableConventions.from_json(reading)
        return cls(trained, given, TableConventions.attached_to(table))

    def conventions(self, name: str) -> Conventions:
        conventions = (self.trained.of(name) if self.trained else _UNSTATED).updated(self.given)
        applied = self.applied.of(name)
        for option in ("decimal", "dates") if applied.guessed else ():
            trained, found = getattr(conventions, option), getattr(applied, option)
            if trained and found and trained != found:
                raise InputError(
                    f"Column {name!r} can be read in two ways. It was read with {option}={found!r}, but the "
                    f"training rows had {trained!r}. Read its file again, and give {option}=."
                )
        if applied.not_missing or applied.keep_case:
            return conventions.updated(Conventions((), applied.not_missing, keep_case=applied.keep_case))
        return conventions

    def table_of_numbers(self, names: list[str], numbers: Array, rows: Any) -> Array:
        """Apply `numbers` to every column. The array is copied only if a cell changes."""
        if self.trained is None:
            return numbers
        special = self.trained.columns.keys() | self.applied.columns.keys()
        every, result = bool(self.trained.usual.marks_in(numbers)), numbers
        for at, name in enumerate(names) if every or special else ():
            if every or name in special:
                column = numbers[:, at]
                if (values := self.numbers(name, column, rows)) is not column:
                    result = numbers.copy(order="K") if result is numbers else result
                    result[:, at] = values
        return result

    def numbers(self, name: str, values: Array, rows: Any) -> Array:
        """A column that arrives as numbers, with NaN for each missing mark. `rows` labels its cells."""
        conventions, applied = self.conventions(name), self.applied.of(name)
        for cells in conventions.marks_in(values).values():
            values = np.where(cells, np.nan, values)
        # A model whose training frame lost its `attrs` does not know that its columns had no unit.
        known = self.trained is not None and bool(self.trained.columns or self.trained.usual != _UNSTATED)
        if known and applied.unit not in ("", conventions.unit):
            remedy = "Once it is converted, X.attrs.clear() forgets how its file was written."
            raise InputError(f"Column {name!r} {other_unit(applied.unit, conventions.unit)} {remedy}")
        if conventions.unit != PERCENT:
            return values
        limits = [c.fraction_limit or np.inf for c in (conventions, applied) if c.unit == PERCENT]
        if (large := np.abs(values) > max(limits)).any():
            first = int(large.argmax())
            raise UnclearCellError(rows[first], name, values[first], NO_PERCENT_SIGN)
        if applied.unit != PERCENT and np.nan_to_num(values).any():
            note = f"Column {name!r} held percentages in training; its numbers are read as fractions of 1."
            warnings.warn(note, DataNote, stacklevel=2)
        return values


NO_PERCENT_SIGN = (
    "has no % sign, but the training rows had one, so it may be a percentage or a fraction. "
    "Write it with the sign, as in 12.5%."
)


# For each decimal mark and date order: its description in a message, and the option that selects it.
CHOICES = {
    ".": ("a decimal point", "--decimal ."),
    ",": ("a decimal comma", "--decimal ,"),
    "day-first": ("the day first", "--dates day-first"),
    "month-first": ("the month first", "--dates month-first"),
}


def other_unit(found: str, trained: str) -> str:
    """The message for a cell or column whose unit differs from that of the training rows."""
    if trained:
        return f"is in {found}, but the training rows were in {trained}. Convert it to {trained}."
    return f"is in {found}, but the training rows were plain numbers. Write it as a number on their scale."


def flag_columns(names: list[str], numbers: Array) -> list[str]:
    """The columns that hold only 0, 1 and missing values."""

    def only_flags(cells: Array) -> Array:
        return ((cells == 0) | (cells == 1) | np.isnan(cells)).all(axis=0)

    return [names[at] for at in np.flatnonzero(only_flags(numbers[:50])) if only_flags(numbers[:, at])]


@lru_cache(maxsize=8)
def _parsed(text: str) -> TableConventions:
    return TableConventions.from_json(json.loads(text))


def _mark_as_number(mark: str, decimal: str) -> float:
    """The mark's numeric value, or NaN (which equals nothing) if it is not a number."""
    thousands = "," if decimal == "." else "."
    if re.fullmatch(rf"-?[1-9]\d{{0,2}}([{thousands}]\d{{3}})+([{decimal}]\d*)?", mark):
        mark = mark.replace(thousands, "")
    with suppress(ValueError):
        return float(mark.replace(",", "."))
    return np.nan
