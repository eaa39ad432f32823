"""Tables as text, the same in a terminal and on a page."""

from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np
import pandas as pd

from bayescompare.support.words import number


def cell(value: object) -> str:
    if value is None or value is pd.NA:
        return ""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return f"{int(value):,}"
    return number(float(value), 4) if isinstance(value, Real) else str(value)


@dataclass
class Grid:
    """A table's cells as text. The first `labels` columns were its index."""

    header: list[str]
    rows: list[list[str]]
    numeric: list[bool]
    labels: int
    omitted: int


def grid(frame: pd.DataFrame, most: int) -> Grid:
    """The first `most` rows. An index that only counts the rows is left out."""
    shown = frame.head(most)
    counting = isinstance(frame.index, pd.RangeIndex) and frame.index.name is None
    levels = [] if counting else [shown.index.get_level_values(i) for i in range(shown.index.nlevels)]
    columns = [column for _, column in shown.items()]
    texts = [[number(v, 4) if isinstance(v, float) else str(v) for v in level] for level in levels]
    texts += [[cell(value) for value in column] for column in columns]
    return Grid(
        header=[_heading(part.name) for part in [*levels, *columns]],
        rows=[list(row) for row in zip(*texts, strict=True)],
        numeric=[False] * len(levels) + [_reads_as_numbers(column) for column in columns],
        labels=len(levels),
        omitted=len(frame) - len(shown),
    )


def _heading(name: object) -> str:
    return " ".join(map(str, name)) if isinstance(name, tuple) else "" if name is None else str(name)


def _reads_as_numbers(column: pd.Series) -> bool:
    return all(cell(value).lstrip("+-−")[:1] in "0123456789" for value in column)
