"""Parsing of dates in their common written forms."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayescompare.data.parsing.numbers import matches
from bayescompare.support.arrays import Array

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_TIME = r"((?:,? |T)\d{1,2}:\d\d.*)?$"
_MONTH = rf"((?:{'|'.join(_MONTHS)}))[a-z]*\.?"
_DAY = r"(\d{1,2})(?:st|nd|rd|th|\.)?"
_YEAR_LAST = r"^(\d{1,2})[-/.] ?(\d{1,2})[-/.] ?(\d{4}|\d\d)" + _TIME
# Each spelling, and how to rewrite it as year-month-day.
_SPELLINGS = (
    (r"^(\d{4})[-/.年] ?(\d{1,2})[-/.月] ?(\d{1,2})日?" + _TIME, r"\1-\2-\3\4"),
    (r"^((?:19|20)\d\d)-(\d\d)$", r"\1-\2-1"),
    (rf"(?i)^(?:[a-z]+, )?{_DAY}[- /]?{_MONTH}[- /,]*(\d{{4}}|\d\d){_TIME}", r"\3-\2-\1\4"),
    (rf"(?i)^(?:[a-z]+, )?{_MONTH} {_DAY},? (\d{{4}}){_TIME}", r"\3-\1-\2\4"),
    (rf"(?i)^{_MONTH}[- ](\d{{4}})$", r"\2-\1-1"),
)
# A season such as 2012-13; in the same column, 2011-12 is then not a month.
_SEASON = r"^(?:19|20)\d\d-(?:00|1[3-9]|[2-9]\d)$"
_VERSION = r"^(?:\d\.\d+|\d+\.\d)\.\d\d$"  # a version number such as 1.2.10


def read_dates(
    texts: pa.Array, order: str | None, refuse: Callable[[str], Exception]
) -> tuple[Array, str | None]:
    """Distinct `texts` as datetime64, NaT where one is not a date, and their order of day and month.

    Zoned times become UTC. Raises `refuse(example)` if nothing says whether 01/02/2024 is in January
    or February.
    """
    values = np.full(len(texts), "NaT", "datetime64[us]")
    if not matches(texts, r"\d{4}|\d\D+\d\d").any():
        return values, order
    dated = np.zeros(len(texts), bool)
    spellings = list(_SPELLINGS)
    if matches(texts, _YEAR_LAST).any():
        order = order or _order(texts, refuse)
        spellings.append((_YEAR_LAST, r"\3-\1-\2\4" if order == "month-first" else r"\3-\2-\1\4"))
    excluded = matches(texts, _VERSION) | matches(texts, _SEASON).any()
    for pattern, rewrite in spellings:
        found = matches(texts, pattern) & ~dated & ~excluded
        if found.any():
            texts = pc.if_else(found, pc.replace_substring_regex(texts, pattern, rewrite), texts)
            dated |= found
    if dated.any():
        values[dated] = _timestamps(texts.filter(dated))
    return values, order


def order_evidence(texts: pa.Array) -> dict[str | None, Array]:
    """Masks of the texts that are valid only "day-first", only "month-first", and (key None) either way."""
    year_last = matches(texts, _YEAR_LAST) & ~matches(texts, _VERSION)
    first, second = np.zeros((2, len(texts)), int)
    for numbers, group in ((first, r"\1"), (second, r"\2")):
        numbers[year_last] = pc.replace_substring_regex(texts.filter(year_last), _YEAR_LAST, group).cast(
            "int64"
        )
    return {
        "day-first": (first > 12) & (second <= 12),
        "month-first": (second > 12) & (first <= 12),
        None: (first != second) & (first <= 12) & (second <= 12),
    }


def compact_dates(numbers: Array) -> Array | None:
    """Numbers such as 20240131 as dates; None unless every number is a valid date."""
    if np.fmin.reduce(numbers) < 19000101 or np.fmax.reduce(numbers) > 21001231:
        return None
    known = ~np.isnan(numbers)
    distinct, position = np.unique(numbers[known], return_inverse=True)
    dates = pd.to_datetime(distinct.astype(int).astype(str), format="%Y%m%d", errors="coerce")
    if dates.hasnans or (distinct % 1).any():
        return None
    values = np.full(len(numbers), "NaT", "datetime64[us]")
    values[known] = dates.to_numpy()[position]
    return values


def _order(texts: pa.Array, refuse: Callable[[str], Exception]) -> str | None:
    """The order of day and month that the texts imply; None if both orders give the same dates."""
    evidence = order_evidence(texts)
    days_first, days_second = evidence["day-first"].sum(), evidence["month-first"].sum()
    if days_first or days_second:
        return "day-first" if days_first >= days_second else "month-first"
    if not evidence[None].any():
        return None
    if matches(texts.filter(evidence[None]), r"^\d+\.").all():  # nobody writes month.day.year
        return "day-first"
    raise refuse(texts[int(evidence[None].argmax())].as_py())


def _timestamps(texts: pa.Array) -> Array:
    """Parse year-month-day texts, whose month may be a name and whose year may have two digits."""
    if matches(texts, r"^\d+-\pL").any():
        for number, month in enumerate(_MONTHS, 1):
            texts = pc.replace_substring_regex(texts, f"(?i)-{month}-", f"-{number}-")
    for short_year, century in ((r"^([0-4]\d-)", "20"), (r"^([5-9]\d-)", "19")):
        texts = pc.replace_substring_regex(texts, short_year, century + r"\1")
    series = pc.replace_substring(texts, ",", "").to_pandas()
    stamps = pd.to_datetime(series, format="ISO8601", errors="coerce", utc=True).dt.as_unit("us")
    for form in ("%Y-%m-%d %I:%M %p", "%Y-%m-%d %I:%M:%S %p", "%Y-%m-%d %H:%M:%S %Z"):
        if stamps.hasnans:
            stamps = stamps.fillna(pd.to_datetime(series, format=form, errors="coerce", utc=True))
    return stamps.dt.tz_localize(None).to_numpy()
