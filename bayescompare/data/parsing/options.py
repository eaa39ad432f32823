"""The options that describe a file where its format cannot be detected."""

import codecs
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayescompare.data.conventions import Conventions
from bayescompare.support.arguments import require_option
from bayescompare.support.errors import InputError

DATE_ORDERS = ("day-first", "month-first")


@dataclass(frozen=True)
class FileOptions:
    """The file options of `read_table`. Marks may be one value or several, as text or numbers."""

    missing: Any = ()
    not_missing: Any = ()
    decimal: str | None = None
    dates: str | None = None
    separator: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    keep_case: bool = False

    def __post_init__(self) -> None:
        for option in ("missing", "not_missing"):
            marks = tuple(str(mark).strip() for mark in as_list(getattr(self, option)))
            object.__setattr__(self, option, marks)
        require_option("decimal", self.decimal, (".", ",", None))
        require_option("dates", self.dates, (*DATE_ORDERS, None))
        mark = self.separator
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0'):
            raise InputError(f"The separator must be one ASCII character, such as ';', not {mark!r}.")
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise InputError(
                f"There is no encoding {self.encoding!r}. Name one such as utf-8 or cp1252."
            ) from None

    @property
    def conventions(self) -> Conventions:
        stated = self.missing, self.not_missing, self.decimal, self.dates, bool(self.keep_case)
        return Conventions(*stated, decimal_given=self.decimal is not None)


def as_list(given: Any) -> list[Any]:
    """An option that takes none, one or several values, as a list."""
    if given is None:
        return []
    return list(given) if np.iterable(given) and not isinstance(given, str) else [given]
