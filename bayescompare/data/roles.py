"""The role of each column: numeric, categorical, or ignored because no model can learn from it."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayescompare.data.parsing.column_reader import Typed, numbers_as_labels
from bayescompare.data.parsing.spelling import name_words
from bayescompare.support.arrays import Array
from bayescompare.support.words import counted

MAX_LEVELS = 250  # beyond this a column is used only on request

_ENTITIES = (
    "account|case|client|customer|employee|invoice|item|loan|member|obs|observation|order|participant|"
    "passenger|patient|person|phone|product|record|respondent|row|sample|serial|student|subject|ticket|user"
)
_IDENTIFIER = re.compile(
    rf"(.* )?(id|uuid|guid|identifier)( \d+)?|id .*"
    rf"|({_ENTITIES}) ?(id|no|nr|num|number|code|key|index|name|#)"
    r"|index|idx|key|row|rownames|row names|no|nr|#|unnamed \d+"
)
# Names under which 1, 2, 3, ... is a measurement.
_QUANTITY = re.compile(
    r"x ?\d*|t|(.* )?(time|second|minute|hour|day|week|month|quarter|year|period|trend|step|epoch|age|dose"
    r"|temp|temperature|depth|distance|length|size|level|experience)s?( .*)?"
)
_REMARKS = {"comment", "comments", "note", "notes", "remark", "remarks", "description", "text"}


@dataclass(frozen=True)
class Column:
    """What was done with one column."""

    name: str
    role: str  # "numeric", "categorical" or "ignored"
    note: str = ""


def named_as_identifier(name: str) -> bool:
    return bool(_IDENTIFIER.fullmatch(" ".join(name_words(name))))


def assign_role(name: str, typed: Typed, *, wanted: bool, first: bool, only: bool) -> tuple[Column, Any]:
    """A column's role, and its values as the models should see them (None if it is set aside).

    `wanted` says that the user named it; `first` and `only` give its place among the features.
    """
    values, notes = typed.values, [typed.note]
    missing = int(pd.isna(values).sum())
    if missing == len(values):
        return Column(name, "ignored", "empty"), None
    if _is_constant(values):
        # One value in some rows and missing values in the rest make a binary indicator.
        if min(missing, len(values) - missing) >= max(3, 0.05 * len(values)):
            notes.append("the regressions use whether it is filled in")
        elif not wanted:
            return Column(name, "ignored", "constant"), None
    elif not wanted:
        if values.dtype == float:
            if reason := _numbering(name, values, first, only):
                return Column(name, "ignored", reason), None
            if named_as_identifier(name) and name_words(name) != ["index"] and _is_whole(values):
                values = numbers_as_labels(values)
                notes.append("named as a code")
        if isinstance(values, pd.Categorical) and (reason := _too_varied(name, values)):
            return Column(name, "ignored", "; ".join(filter(None, [reason, typed.note]))), None

    categorical = isinstance(values, pd.Categorical)
    kind = counted(len(values.categories), "level") if categorical else "dates" * (values.dtype.kind == "M")
    notes = [kind, *notes, f"{missing:,} missing" if missing else ""]
    return Column(name, "categorical" if categorical else "numeric", "; ".join(filter(None, notes))), values


def _is_constant(values: Any) -> bool:
    if isinstance(values, pd.Categorical):
        return len(values.categories) == 1
    return bool(np.fmin.reduce(values) == np.fmax.reduce(values))


def _is_whole(values: Array) -> bool:
    return not (values[:100] % 1 > 0).any() and not (values % 1 > 0).any()


def _numbering(name: str, values: Array, first: bool, only: bool) -> str:
    """Why these numbers only count or name the rows; empty if they may be measurements."""
    if named_as_identifier(name) and _is_whole(values):
        distinct = len(pd.unique(values))
        if distinct > len(values) / 2:
            return f"identifier: named as one, with {distinct:,} different values"
    # R calls a column of row numbers X.
    is_quantity = _QUANTITY.fullmatch(" ".join(name_words(name))) and not (first and name == "X")
    if only or is_quantity or len(values) < 8 or not _is_whole(values):
        return ""
    low, high = values.min(), values.max()
    # Deleted rows leave gaps in the sequence of row numbers.
    if not len(values) <= high - low + 1 <= 1.5 * len(values):
        return ""
    if (np.diff(values) > 0).all() and low <= 1 + (high - len(values)) * (low < 10):
        return "row numbers" if low >= 0 else ""
    are_years = low >= 1500 and high <= 2200
    if first and low >= 0 and len(values) >= 30 and not are_years and len(pd.unique(values)) == len(values):
        return "identifier: consecutive numbers, one a row"
    return ""


def _too_varied(name: str, labels: pd.Categorical) -> str:
    """Why these labels cannot serve as categories; empty if they can."""
    counts = np.bincount(labels.codes[labels.codes >= 0])
    levels, rows, singletons = len(counts), counts.sum(), (counts == 1).sum()
    words = np.mean([len(str(label).split()) for label in labels.categories[:200]])
    tally = f"{levels:,} different values in {rows:,} rows"
    is_remarks = _REMARKS.intersection(name_words(name)) and words >= 3 and singletons
    if is_remarks or (words >= 5 and levels >= 8 and singletons > levels / 2):
        return f"free text: {tally}"
    seldom_repeat = levels > rows / (5 if named_as_identifier(name) else 2)
    if (levels >= 10 and seldom_repeat) or levels == rows >= 4:
        return f"names or identifiers: {tally}"
    if levels > MAX_LEVELS:
        return f"more than {MAX_LEVELS} levels: {tally}"
    return ""
