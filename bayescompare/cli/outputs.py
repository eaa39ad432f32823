"""Results go to standard output; progress and notes go to standard error."""

from __future__ import annotations

import json
import shutil
import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from bayescompare.data.tables import Table

_MOST_COLUMNS = 30  # of each role


def say(note: str, indent: str = "") -> None:
    """Print a note to standard error, wrapped if that is a terminal."""
    printable = "".join(letter if letter.isprintable() else " " for letter in note)
    if sys.stderr.isatty():
        width = shutil.get_terminal_size().columns
        printable = f"\n{indent}  ".join(textwrap.wrap(printable, max(20, width - len(indent) - 2)))
    click.echo(indent + printable, err=True)


@contextmanager
def working() -> Iterator[None]:
    """Silence the libraries, and afterwards print our own notes."""
    from bayescompare.support.quiet import collected_notes

    with collected_notes() as notes:
        yield
    for note in notes:
        say(f"Note: {note}")


def describe_table(table: Table) -> None:
    """Say what was done with each column."""
    say(f"{table.title}. {table.task_reason}")
    for role in ("numeric", "categorical", "ignored"):
        columns = [column for column in table.columns if column.role == role]
        if len(columns) > _MOST_COLUMNS:
            columns.sort(key=lambda column: not column.note)
        shown = [f"{c.name} ({c.note})" if c.note else c.name for c in columns[:_MOST_COLUMNS]]
        if len(columns) > len(shown):
            shown.append(f"and {len(columns) - len(shown):,} more")
        for line in shown if role == "ignored" or not shown else [", ".join(shown)]:
            say(f"{role}: {line}", indent="  ")
    for note in table.notes:
        say(note)
    for warning in table.warnings:
        say(f"Warning: {warning}")


def table_facts(table: Table) -> dict[str, Any]:
    return {"task": table.task, "target": table.target, "rows": len(table.y), "columns": table.roles}


def deliver(result: Any, as_json: bool, out: str | None = None, **facts: Any) -> None:
    """Print a result, write its report, and exit with 1 if it has a check that failed."""
    try:
        _print(result, as_json, facts)
    finally:  # write the report even if standard output is a closed pipe
        if out is not None:
            _write_report(result, out)
    if not getattr(result, "passed", True):
        click.get_current_context().exit(1)


def _print(result: Any, as_json: bool, facts: dict[str, Any]) -> None:
    if as_json:
        click.echo(json.dumps({**facts, **result.to_dict()}, allow_nan=False))
        return
    from rich.console import Console

    from bayescompare.report import display

    if sys.stdout.isatty():
        Console().print(display.terminal(result))
    else:
        click.echo(display.text(result))


def _write_report(result: Any, out: str) -> None:
    with working():
        from bayescompare.report.page import write_report

        write_report(result, out)
    say(f"Wrote {out}")
