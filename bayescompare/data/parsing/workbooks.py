"""Excel and OpenDocument workbooks."""

import datetime
import io
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetVisibleEnum,
)

from bayescompare.data.parsing.layout import HEAD_ROWS, Sheet, filled, find_header, make_sheet, names_found
from bayescompare.data.parsing.text import unambiguous
from bayescompare.support.errors import InputError, listing


def read_workbook(content: bytes, expected: Collection[str], sheet: str | None) -> Sheet:
    """The table in `sheet`, or else in the first visible sheet that has the `expected` names."""
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"it has no sheet {sheet!r}, only {listing(book.sheet_names)}.")
        visible = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
        chosen = visible if sheet is None else [sheet]
        grids = {name: _Grid(book.get_sheet_by_name(name, load_merged_cells=True)) for name in chosen}
    except CalamineError as error:
        raise InputError(f"it is damaged, protected, or not a workbook ({error}).") from None
    hidden = [name for name in book.sheet_names if name not in chosen and sheet is None]
    skipped = f"Skipped the hidden {listing(hidden)}; --sheet reads a hidden sheet." if hidden else ""
    headers = {name: grid.header(expected) for name, grid in grids.items() if any(map(filled, grid.head))}
    if not headers:
        raise InputError(f"it is empty. {skipped}".strip())
    name = max(headers, key=lambda name: names_found(headers[name][2], expected))
    result = grids[name].table(*headers[name])
    choice = f"Read sheet {name!r} of {listing(headers)}; --sheet picks another." if len(headers) > 1 else ""
    result.notes[:0] = filter(None, [choice, skipped])
    return result


class _Grid:
    """A sheet's cells, in which a merged cell gives its value to each cell that it covers."""

    def __init__(self, sheet: CalamineSheet) -> None:
        self.rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
        self.merged: list[tuple[range, range]] = []  # rows and columns
        ranges, first_column = [], (sheet.start or (0, 0))[1]
        with suppress(MergedCellsNotSupported):
            ranges = sheet.merged_cell_ranges
        for (top, left), (bottom, right) in sorted(ranges):
            if top >= len(self.rows) or left >= len(self.rows[top]):
                continue
            row = self.rows[top]
            if right > left == first_column and all(cell == "" for cell in row[right + 1 :]):
                continue  # a title or a remark, written across the table
            rows, columns = range(len(self.rows))[top : bottom + 1], range(len(row))[left : right + 1]
            for at in rows:
                self.rows[at][left : columns.stop] = [row[left]] * len(columns)
            self.merged.append((rows, columns))
        self.head = [list(map(_cell_text, row)) for row in self.rows[:HEAD_ROWS]]

    def header(self, expected: Collection[str]) -> tuple[int, int, list[str]]:
        """The header's first and last rows, and the names, joined from all its rows."""
        top = bottom = found = find_header(self.head, expected)
        while top > 0 and self._continues(top - 1):
            top -= 1
        while bottom + 1 < len(self.head) and self._continues(bottom):
            bottom += 1
        stacks = zip(*self.head[top : bottom + 1], strict=True)
        names = [" ".join(dict.fromkeys(filter(None, map(str.strip, stack)))) for stack in stacks]
        # The user may know a column by the lowest row's name alone.
        if found == bottom and names_found(names, expected) < names_found(self.head[found], expected):
            names = self.head[found]
        return top, bottom, names

    def _continues(self, at: int) -> bool:
        """Whether row `at` and the next belong to one header."""
        merged = [(rows, columns) for rows, columns in self.merged if at in rows]
        if any(at + 1 in rows for rows, _ in merged):
            return True
        # A name over several columns has their own names below it. Each other column is named once.
        grouped = {column for _, columns in merged if len(columns) > 1 for column in columns}
        pairs = list(enumerate(zip(self.head[at], self.head[at + 1], strict=True)))
        named_once = all(
            bool(upper) != bool(lower) or not upper for c, (upper, lower) in pairs if c not in grouped
        )
        has_names = all(lower for c, (_, lower) in pairs if c in grouped)
        is_data = any(not isinstance(cell, str) for cell in self.rows[at + 1]) and all(self.head[at])
        return bool(grouped) and named_once and has_names and not is_data

    def table(self, top: int, bottom: int, names: list[str]) -> Sheet:
        body, first_row = self.rows[bottom + 1 :], bottom + 2
        for rows, columns in self.merged:  # text merged across columns belongs only to the first
            for at in rows if rows.start > bottom else ():
                self.rows[at][columns.start + 1 : columns.stop] = [""] * (len(columns) - 1)
        cells = [[row[at] for row in body] for at in range(len(names))]
        texts = [pa.chunked_array([[_cell_text(c) or None for c in column]], pa.string()) for column in cells]
        sheet = make_sheet([*self.head[:top], names], top, texts, np.arange(len(body)) + first_row)
        # Fractions stay numbers: as text, they would be read by the decimal mark of the sheet's text cells.
        for position, at in enumerate(sheet.positions):
            if any(isinstance(cell, float) and not cell.is_integer() for cell in cells[at]):
                values = pd.Series([_cell_value(cell) for cell in cells[at]], dtype=object)
                sheet.frame.isetitem(position, values.to_numpy()[sheet.frame.index - first_row])
        return sheet


def _cell_value(cell: object) -> object:
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() and abs(cell) < 2**53 else cell
    return _cell_text(cell) or None


def _cell_text(cell: object) -> str:
    if isinstance(cell, datetime.timedelta):
        return unambiguous(cell)
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
