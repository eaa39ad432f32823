"""A result in a terminal, in a notebook and as a plot."""

from __future__ import annotations

import io
import shutil
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import pandas as pd
from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, Group, RenderResult
from rich.table import Table
from rich.text import Text

from bayescompare.report import formats, hooks
from bayescompare.report.transliteration import for_stdout, notation_in
from bayescompare.support.errors import InputError
from bayescompare.support.results import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_ROWS = 40
TEXT_WIDTH = 24  # the least width to which a column of text is wrapped


def shown_tables(result: Result) -> list[pd.DataFrame]:
    """The table, or a result's `brief` if that is too wide to read, and then any `details`."""
    main = result.brief if hasattr(result, "brief") else result.table
    return [table for table in (main, getattr(result, "details", pd.DataFrame())) if not table.empty]


def terminal(result: Result, spell: Callable[[str], str] = for_stdout) -> Group:
    """The result for `rich.console.Console.print`. Users' text is never read as markup."""
    findings = Table.grid(padding=(0, 1))
    for finding in result.findings:
        findings.add_row("-", Text(spell(finding)))
    grids = [_spelled(formats.grid(table, MOST_ROWS), spell) for table in shown_tables(result)]
    middle = [Group(Text(), TerminalTable(grid)) for grid in grids]
    return Group(Text(spell(result.title), style="bold"), *middle, Text(), findings)


def _spelled(grid: formats.Grid, spell: Callable[[str], str]) -> formats.Grid:
    """Apply `spell` to every cell. This comes before the layout, since it can make a cell wider."""
    header, *rows = ([spell(cell) for cell in row] for row in [grid.header, *grid.rows])
    return replace(grid, header=header, rows=rows)


@dataclass
class TerminalTable:
    """A table that never cuts or wraps a number: columns that do not fit go into a further table below."""

    grid: formats.Grid

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        labels = list(range(self.grid.labels))
        available = options.max_width - sum(map(self._least_width, labels))
        groups: list[list[int]] = [[]]
        for column in range(self.grid.labels, len(self.grid.header)):
            if groups[-1] and sum(map(self._least_width, [*groups[-1], column])) > available:
                groups.append([])
            groups[-1].append(column)
        for place, group in enumerate(groups):
            yield from [Text()] * bool(place)
            yield self._table(labels + group)
        if self.grid.omitted:
            yield Text(f"and {self.grid.omitted:,} more rows, in .table")

    def _least_width(self, column: int) -> int:
        texts = [*self.grid.header[column].split(), *(row[column] for row in self.grid.rows)]
        widest = max(map(cell_len, texts), default=0)
        return 2 + (widest if self.grid.numeric[column] else min(widest, TEXT_WIDTH))

    def _table(self, columns: list[int]) -> Table:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
        for column in columns:
            heading = self.grid.header[column]
            if self.grid.numeric[column]:
                lines = textwrap.fill(heading, max(1, self._least_width(column) - 2))
                table.add_column(Text(lines), justify="right", no_wrap=True)
            else:
                table.add_column(Text(heading), overflow="fold")
        for row in self.grid.rows:
            table.add_row(*(Text(row[column]) for column in columns))
        return table


def text(result: Result, spell: Callable[[str], str] = for_stdout) -> str:
    """The result as plain text, by default in the characters that standard output has."""
    buffer, width = io.StringIO(), max(shutil.get_terminal_size((110, 24)).columns, 80)
    Console(file=buffer, width=width, color_system=None, force_jupyter=False).print(terminal(result, spell))
    return "\n".join(spell(line.rstrip()) for line in buffer.getvalue().splitlines())  # for the tables' rules


def portable_text(result: Result) -> str:
    """The result for `print`. Its destination is unknown, so the notation is limited to Windows' cp1252."""
    return text(result, lambda words: for_stdout(notation_in("cp1252", words)))


def html(result: Result) -> str:
    """The result as a fragment for a notebook, which brings its own style."""
    from bayescompare.report.page import render

    grids = [formats.grid(table, MOST_ROWS) for table in shown_tables(result)]
    return render("notebook.html", result=result, grids=grids)


def figure(result: Result) -> Figure:
    """The result's main figure."""
    from bayescompare.report.style import styled

    with styled():
        hooks.load()
        drawn = hooks.figure(result)
    if drawn is None:
        raise InputError(f"A {type(result).__name__} has no figure of its own; see its .table.")
    return drawn
