"""Reading the columns of new rows as the training rows were read."""

from collections.abc import Hashable
from dataclasses import replace
from decimal import Decimal, InvalidOperation
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from bayescompare.data.conventions import (
    CHOICES,
    CLOCK,
    DAYS,
    NO_PERCENT_SIGN,
    PERCENT,
    Conventions,
    NewRows,
    other_unit,
)
from bayescompare.data.dataset import MISSING, UNSEEN
from bayescompare.data.parsing.column_reader import ColumnReader, Typed, in_days, needs_reading
from bayescompare.data.parsing.dates import order_evidence
from bayescompare.data.parsing.numbers import CURRENCIES, agreed_decimal, decimal_evidence, split_numbers
from bayescompare.data.parsing.options import FileOptions
from bayescompare.data.parsing.spelling import FLAGS, label_key, tidy
from bayescompare.data.parsing.text import Text, cell_error, find_marks, with_plain_type
from bayescompare.support.arrays import Array


class NewRowReader(ColumnReader):
    """Reads columns under the model's names for them, and refuses a cell that contradicts its conventions."""

    def __init__(self, frame: pd.DataFrame, options: FileOptions, new: NewRows) -> None:
        super().__init__(frame, options)
        self.new = new

    def numbers(self, column: pd.Series) -> Array:
        """The column in the training rows' unit, with NaN where it is missing."""
        column, name, trained = with_plain_type(column), str(column.name), self.new.trained
        filled, unit = column.notna().to_numpy(), self._conventions(column).unit
        if not filled.any():
            return np.full(len(column), np.nan)
        if column.dtype.kind == "M":
            raise cell_error(column, filled, "is a date, but the training rows held numbers. Give a number.")
        if column.dtype.kind == "m":
            if trained and unit not in (CLOCK, DAYS):
                raise cell_error(column, filled, other_unit(DAYS, unit))
            return in_days(column) * (24 if unit == CLOCK else 1)
        if column.dtype.kind == "b":
            return column.to_numpy(float, na_value=np.nan)
        values = self.read(column, "numbers").values
        if values.dtype != float:  # every cell is a missing mark
            return np.full(len(column), np.nan)
        return values if needs_reading(column, "numbers") else self.new.numbers(name, values, column.index)

    def dates(self, column: pd.Series) -> Array:
        """The column as datetime64, with NaT where it is missing."""
        values = self.read(column, "dates").values
        if pd.isna(values).all():
            return np.full(len(column), None, "datetime64[us]")
        if values.dtype.kind != "M":
            raise cell_error(column, ~pd.isna(values), "is not a date such as 2024-01-31.")
        return values

    def labels(self, column: pd.Series, levels: list[str]) -> pd.Categorical:
        """The labels, each spelt as the level that it means, if there is one."""
        # Spellings and marks are matched against the model's levels, not within this table.
        as_written = FileOptions(
            not_missing=[*levels, *self._conventions(column).not_missing], keep_case=True
        )
        labels = ColumnReader(self.frame, as_written).read(column, "labels").values
        texts = [level_name(label) for label in labels.categories]
        positions = match_levels(texts, levels, self._conventions(column), self.new.trained is not None)
        respelt = [
            text if at == UNSEEN else None if at == MISSING else levels[at]
            for text, at in zip(texts, positions, strict=True)
        ]
        return pd.Categorical(np.array([*respelt, None], object)[labels.codes])

    def _conventions(self, column: pd.Series) -> Conventions:
        return self.new.conventions(str(column.name))

    def _plain_numbers(
        self, column: pd.Series, cells: pa.ChunkedArray, conventions: Conventions
    ) -> Typed | None:
        # If the user stated no decimal mark, the fast path takes only columns whose cells determine it.
        fast = super()._plain_numbers(column, cells, replace(conventions, decimal=self.options.decimal))
        if fast is None or conventions.unit == PERCENT:
            return None
        agrees = conventions.decimal is None or fast.shown.decimal in (None, conventions.decimal)
        return fast if agrees else None

    @cached_property
    def _decimal_shown(self) -> str | None:
        """The decimal mark that the table's numbers agree on, with or without a unit."""
        digits, units = split_numbers(self._first_texts.combine_chunks())
        return agreed_decimal(digits.filter(pd.notna(units)))

    def _numbers(self, text: Text, conventions: Conventions, unit: str | None = None) -> Typed:
        if self.new.trained is None:
            return super()._numbers(text, conventions)
        digits, units = split_numbers(text.distinct)
        unit, is_number = conventions.unit, pd.notna(units)
        if not unit:  # as in training, a currency sign may appear on only some rows
            unit = next((found for found in pd.unique(units) if found in CURRENCIES), "")
        if (foreign := is_number & (units != unit) & (units != "")).any():
            raise text.error(foreign, other_unit(units[foreign.argmax()], unit))
        if (trained := conventions.decimal) and not self.options.decimal:
            evidence = decimal_evidence(digits)
            # Software writes decimal points in every locale, so a model trained on them accepts decimal
            # commas.
            only_commas = evidence[","].any() and not (evidence["."] | evidence[None]).any()
            if only_commas and not conventions.decimal_given:
                conventions = replace(conventions, decimal=",")
            else:
                self._require(text, trained, evidence, self._decimal_shown)
        typed = super()._numbers(text, conventions, unit)
        if unit == PERCENT and (bare := (units == "") & (np.abs(typed.values) > 0)).any():
            marks = conventions.marks_in(typed.values, 100).values()
            if (bare := bare & ~np.any([*marks], axis=0)).any():
                raise text.error(bare, NO_PERCENT_SIGN)
        if str(text.column.name) not in self.new.trained.flags:
            return typed
        flags = np.array([FLAGS.get(label_key(word), np.nan) for word in text.distinct.to_pylist()])
        return replace(typed, values=np.where(np.isnan(flags), typed.values, flags))

    def _dates(self, text: Text, conventions: Conventions) -> Typed:
        if conventions.dates and not self.options.dates:
            shown = [
                order for order, cells in order_evidence(self._first_texts).items() if order and cells.any()
            ]
            elsewhere = shown[0] if len(shown) == 1 else None
            self._require(text, conventions.dates, order_evidence(text.distinct), elsewhere)
        return super()._dates(text, conventions)

    @staticmethod
    def _require(text: Text, trained: str, evidence: dict[str | None, Array], elsewhere: str | None) -> None:
        """Raise if the column, or else the rest of the table, implies the other decimal mark or date order.

        `evidence` masks the cells that fit only one choice and, under the key None, those that fit both.
        """
        other = next(choice for choice in evidence if choice not in (trained, None))
        (found, option), (expected, keeping) = CHOICES[other], CHOICES[trained]
        contrast = f"{found}, but the training rows had {expected}. Write it as they did, or"
        if evidence[other].any():
            raise text.error(evidence[other], f"has {contrast} predict with {option}")
        if elsewhere == other and evidence[None].any() and not evidence[trained].any():
            problem = (
                f"can be read in two ways. Other cells have {found}, but the training rows had {expected}."
            )
            raise text.error(evidence[None], f"{problem} Predict with {option} or {keeping}")


def level_name(value: object) -> str:
    """A level as text. 1 and 1.0 are one level, since a missing value turns integers into floats."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def match_levels(labels: list[str], levels: list[str], conventions: Conventions, marks: bool) -> list[int]:
    """Each label's position among `levels`, or MISSING or UNSEEN.

    A label may differ from its level in letter case, as 7.0 from 07, or as 1 from True in a column of
    flags. One that could mean two levels is unseen. `marks` says whether `NA` and the like are missing.
    """
    exact = {level: at for at, level in enumerate(levels)}
    if exact.keys() >= set(labels):
        return [exact[label] for label in labels]
    are_flags = all(FLAGS.get(label_key(level), _number(level)) in (0, 1) for level in levels)

    def key(label: str) -> Hashable:
        if are_flags and label_key(label) in FLAGS:
            return FLAGS[label_key(label)]
        number = _number(label)
        return number if number is not None else label if conventions.keep_case else label_key(label)

    by_key: dict[Hashable, int] = {}
    for at, level in enumerate(tidy(pa.array(levels, pa.string())).to_pylist()):
        by_key[key(level)] = UNSEEN if key(level) in by_key else at
    texts = tidy(pa.array(labels, pa.string()))
    is_missing = (find_marks(texts, conventions) if marks else find_marks(texts, conventions, ()))[0]
    return [
        exact.get(label, exact.get(text, MISSING if missing else by_key.get(key(text), UNSEEN)))
        for label, text, missing in zip(labels, texts.to_pylist(), is_missing, strict=True)
    ]


def _number(label: str) -> Decimal | None:
    try:
        number = Decimal(label)
    except InvalidOperation:
        return None
    return number if number.is_finite() else None
