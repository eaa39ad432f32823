"""A result in a terminal, in a notebook and as a plot."""

from __future__ import annotations

import io
import shutil
from typing import TYPE_CHECKING

import pandas as pd
from rich import box
from rich.console import Console, Group
from rich.table import Table
from rich.text import Text

from bayescompare.report import formats, hooks
from bayescompare.support.results import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_ROWS = 40


def shown_table(result: Result) -> pd.DataFrame:
    """The table for a terminal and a notebook: a result's `brief`, if its table is too wide to read."""
    return result.brief if hasattr(result, "brief") else result.table


def terminal(result: Result) -> Group:
    """The result for `rich.console.Console.print`. Users' text is never read as markup."""
    findings = Table.grid(padding=(0, 1))
    for finding in result.findings:
        findings.add_row("-", Text(finding))
    return Group(Text(result.title, style="bold"), terminal_table(shown_table(result)), findings)


def terminal_table(frame: pd.DataFrame, most: int = MOST_ROWS) -> Table:
    """Any data frame, for rich."""
    grid = formats.grid(frame, most)
    more = f"and {grid.omitted:,} more rows, in .table" if grid.omitted else None
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, padding=(0, 0, 0, 1), caption=more)
    for heading, numeric in zip(grid.header, grid.numeric, strict=True):
        table.add_column(Text(heading), justify="right" if numeric else "left", overflow="fold")
    for row in grid.rows:
        table.add_row(*map(Text, row))
    return table


def text(result: Result) -> str:
    """The result as plain text."""
    buffer, width = io.StringIO(), max(shutil.get_terminal_size((110, 24)).columns, 80)
    Console(file=buffer, width=width, color_system=None, force_jupyter=False).print(terminal(result))
    return "\n".join(line.rstrip() for line in buffer.getvalue().splitlines())


def html(result: Result) -> str:
    """The result as a fragment for a notebook, which brings its own style."""
    from bayescompare.report.page import render

    return render("notebook.html", result=result, grid=formats.grid(shown_table(result), MOST_ROWS))


def figure(result: Result) -> Figure:
    """The result's main figure."""
    from bayescompare.report.style import styled

    with styled():
        hooks.load()
        drawn = hooks.figure(result)
    if drawn is None:
        raise ValueError(f"A {type(result).__name__} has no figure of its own; see its .table.")
    return drawn
