"""Options that several commands share."""

from collections.abc import Callable
from typing import Any

import click

type Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def _together(*decorators: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def columns_option(name: str, description: str) -> Decorator:
    return click.option(name, multiple=True, metavar="A,B", help=description)


def report_option(default: str | None = None) -> Decorator:
    description = "Write an HTML report here."
    return click.option("--out", "-o", metavar="FILE", default=default, show_default=True, help=description)


def _separator(context: click.Context, option: click.Parameter, value: str | None) -> str | None:
    return "\t" if value in ("tab", "\\t") else value


# Each is a keyword of `read_table`.
table_options = _together(
    click.argument("file", required=False),
    click.option("--target", "-t", metavar="COLUMN", help="The column to predict."),
    click.option(
        "--task", type=click.Choice(["classification", "regression"]), help="By default, the target decides."
    ),
    columns_option("--features", "Use these columns and no others."),
    columns_option("--drop", "Leave these columns out."),
    columns_option("--categorical", "Use these columns as labels, even if they hold numbers."),
)
file_options = _together(
    click.option("--missing", multiple=True, metavar="TEXT", help="Another mark for a missing value."),
    click.option("--not-missing", multiple=True, metavar="TEXT", help="Read this, such as NA, as a value."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--dates", type=click.Choice(["day-first", "month-first"]), help="How to read 01/02/2024."),
    click.option("--separator", metavar="CHARACTER", callback=_separator, help="Such as ';' or tab."),
    click.option("--encoding", metavar="NAME", help="Such as cp1252."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    click.option("--keep-case", is_flag=True, help="Labels that differ in letter case are different."),
)
positive_option = click.option("--positive", metavar="LABEL", help="Of two classes, the positive one.")
seed_option = click.option(
    "--seed", type=click.IntRange(0), default=0, metavar="N", help="The random seed (default 0)."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as one JSON object.")
