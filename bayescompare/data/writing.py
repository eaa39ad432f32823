"""Writing tables as CSV, with text escaped so that a spreadsheet does not run it as a formula."""

import os

import pandas as pd

from bayescompare.support.files import atomic_path

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def csv_text(frame: pd.DataFrame) -> str:
    """The table as CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    frame = frame.copy(deep=False)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biufM":
            frame.isetitem(position, frame.iloc[:, position].astype(object).map(_escaped))
    header = [_escaped(str(name)) for name in frame.columns]
    text = frame.to_csv(index=False, header=header, lineterminator="\n")
    # A carriage return in a cell is quoted only if lines end with one.
    return frame.to_csv(index=False, header=header, lineterminator="\r\n") if "\r" in text else text


def write_csv(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write `csv_text` atomically, in UTF-8, marked as such where Excel would need it."""
    text = csv_text(frame)
    with atomic_path(path) as draft:
        draft.write_text(text, encoding="utf-8" if text.isascii() else "utf-8-sig", newline="")


def _escaped(value: object) -> object:
    is_formula = isinstance(value, str) and value.lstrip(" \n").startswith(_FORMULA_STARTS)
    return f"'{value}" if is_formula else value
