"""Locating the table within a sheet: its header, and the rows around it that are not data."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayescompare.data.conventions import UnclearCellError
from bayescompare.data.parsing.spelling import name_key, tidy
from bayescompare.support.arrays import Array
from bayescompare.support.words import counted

type Rows = Sequence[Sequence[str]]

HEAD_ROWS = 100  # the header is looked for in these
_TAIL_ROWS = 20
_TOTAL = re.compile(
    r"(grand |sub-?)?totals?|sum|summe|gesamt|totale|totaal|average|mean|итого|合计|合計", re.IGNORECASE
)


@dataclass
class Sheet:
    """A file's cells. The frame's index is each row's number in the file, and names may repeat."""

    frame: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    separator: str | None = None
    positions: list[int] = field(default_factory=list)  # of the frame's columns in the file


def filled(row: Sequence[str]) -> int:
    return sum(map(bool, map(str.strip, row)))


def names_found(row: Sequence[str], expected: Collection[str]) -> int:
    """How many cells of `row` are among the `expected` name keys."""
    return len(set(name_key("\0".join(row)).split("\0")).intersection(expected))


def find_header(rows: Rows, expected: Collection[str]) -> int:
    """The position of the first full row that holds the expected names, or else the first full row."""
    fullness = [filled(row[1:]) + any(map(str.strip, row)) for row in rows]  # row labels often have no name
    widest = max(fullness)
    full = [position for position, count in enumerate(fullness) if count > widest / 2]
    found = {at: names_found(rows[at], expected) for at in full}
    for at in full[1:]:
        if found[at] and _is_data(rows, at, full, expected):
            found[at] = 0  # a label was given where a column's name belongs
    return max(full, key=lambda at: (found[at], fullness[at], -at))


def _is_data(rows: Rows, at: int, full: list[int], expected: Collection[str]) -> bool:
    """Whether a row is data: its expected names recur in their columns, or it repeats a cell above it."""
    row = rows[at]
    repeats = {
        other: {a for a, b in zip(row, rows[other], strict=False) if a == b and a.strip()}
        for other in full[1:]
        if other != at
    }
    recurring = list(set().union(*repeats.values()))
    repeats_above = any(cells for other, cells in repeats.items() if other < at)
    return repeats_above or names_found(recurring, expected) == names_found(row, expected)


def usual_width(rows: Rows) -> tuple[int, float]:
    """The commonest number of cells in a row, and the share of rows that have it."""
    widths = Counter(len(row) for row in rows if any(map(str.strip, row)))
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    return width, widths[width] / max(1, widths.total())


def make_sheet(rows: Rows, header: int, columns: list[pa.ChunkedArray], numbers: Array) -> Sheet:
    """The table under `rows[header]`, from text `columns` in which an empty cell is null."""
    names = tidy(pa.array(rows[header], pa.string())).to_pylist()
    names += [""] * (len(columns) - len(names))
    notes = []
    if above := sum(1 for row in rows[:header] if filled(row)):
        notes.append(f"Skipped {counted(above, 'row')} above the header, which is row {header + 1}.")
    kept = [at for at, column in enumerate(columns) if names[at] or not _blank(column).all()]
    table = pa.table([columns[at] for at in kept], [str(at) for at in kept])
    frame = table.to_pandas(types_mapper=pd.ArrowDtype)
    frame.index, frame.columns = numbers, [names[at] or f"Unnamed: {at}" for at in kept]

    frame = _without_empty_rows(frame, table)
    if len(frame) and all(re.fullmatch(r"\s*:?[-=]{3,}:?\s*", cell) for cell in frame.iloc[0].fillna("")):
        frame = frame.iloc[1:]  # a rule of dashes under the header
    while len(frame) > 1 and _ends_in_remark(frame):
        notes.append(f"Skipped row {frame.index[-1]}, a remark below the table.")
        frame = frame.iloc[:-1]
    _refuse_totals(frame)
    return Sheet(frame, notes, positions=kept)


def _blank(cells: pa.ChunkedArray) -> Array:
    return np.asarray(pc.equal(pc.utf8_trim_whitespace(cells), "").fill_null(True))


def _without_empty_rows(frame: pd.DataFrame, table: pa.Table) -> pd.DataFrame:
    empty = np.arange(len(frame))
    for column in table.columns:
        empty = empty[_blank(column if len(empty) == len(frame) else column.take(empty))]
        if not len(empty):
            return frame
    return frame.drop(frame.index[empty])


def _ends_in_remark(frame: pd.DataFrame) -> bool:
    """Whether the last row is one cell of prose, such as a source or a count of rows."""
    first, *rest = frame.iloc[-1].fillna("")
    is_prose = " " in first.strip() or first.startswith(("```", "\x1a"))
    if not rest or filled(rest) or not is_prose or not re.search(r"[^\d\s.,:/+-]", first):
        return False
    above = frame.iloc[:-1, 0].dropna()
    # If other cells of the column are prose too, this may be a row of data with missing values.
    set_apart = frame.index[-1] - frame.index[-2] > 1 or ":" in first
    return not (above == first).any() and (
        set_apart or not above.head(50).str.strip().str.contains(" ").any()
    )


def _refuse_totals(frame: pd.DataFrame) -> None:
    """Raise if the last row is labelled as a total, or holds the sums of the rows above."""
    if len(frame) < 4:
        return
    last = frame.iloc[-1].fillna("").str.strip().tolist()
    advice = "looks like part of a totals row, which is not data. Delete that row."
    for at, cell in enumerate(last):
        is_named_so = _TOTAL.fullmatch(cell.rstrip(":"))
        if is_named_so and (frame.iloc[:, at].str.strip().str.lower() == cell.lower()).sum() == 1:
            raise UnclearCellError(frame.index[-1], frame.columns[at], cell, advice)
    sums = _summed_columns(frame, last)
    if sums:
        raise UnclearCellError(frame.index[-1], frame.columns[sums[0]], last[sums[0]], advice)


def _summed_columns(frame: pd.DataFrame, last: list[str]) -> list[int]:
    """The columns whose last cell is the sum of the rest, if there are too many for chance."""
    sums, misses = [], 0
    for at, total in enumerate(_coerced_numbers(pd.Series(last))):
        if np.isnan(total) or total == 0:
            continue
        above = (
            _coerced_numbers(frame.iloc[:-1, at]) if _may_be_total(total, frame.iloc[:, at]) else np.zeros(0)
        )
        if np.count_nonzero(np.nan_to_num(above)) >= 3 and np.isclose(np.nansum(above), total, rtol=1e-6):
            sums.append(at)
        elif (misses := misses + 1) > len(sums) + 3:
            break
    return sums if len(sums) >= max(1 if len(frame) > _TAIL_ROWS else 2, misses) else []


def _may_be_total(total: float, column: pd.Series) -> bool:
    """Whether `total` exceeds the first cells of a long column, as a cheap test before summing it."""
    return len(column) < 10_000 or abs(total) > np.abs(np.nan_to_num(_coerced_numbers(column[:200]))).max()


def _coerced_numbers(cells: pd.Series) -> Array:
    return pd.to_numeric(cells.astype("str").str.replace(",", "."), errors="coerce").to_numpy(float)
