"""What a command checks and reads before any long work."""

from __future__ import annotations

import os
import shlex
from typing import TYPE_CHECKING, Any

import click

from bayescompare.cli.outputs import describe_table, say
from bayescompare.support.errors import InputError
from bayescompare.support.files import check_writable

if TYPE_CHECKING:
    from bayescompare.data.tables import Table


def check_output(path: str | os.PathLike[str] | None, *inputs: str | None) -> None:
    """Raise unless `path` can be written and is none of the inputs, under any name or link."""
    if path is None:
        return
    for source in filter(None, inputs):
        source = os.path.expanduser(source)
        if os.path.exists(path) and os.path.exists(source) and os.path.samefile(path, source):
            raise InputError(
                f"Cannot write '{path}': that is the input file '{source}'. Choose another name."
            )
    if os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path)):
        raise InputError(f"Cannot write '{path}': it is not an ordinary file. Give a file name.")
    check_writable(os.path.realpath(path) if os.path.islink(path) else path)


def load_table(file: str | None, target: str | None, **options: Any) -> Table:
    """Read the user's table, or the example, and say what was done with each column."""
    if file is not None and target is None:
        raise click.UsageError("Name the column to predict with --target.")
    if file is None and target is not None:
        raise click.UsageError("Give the FILE that has the target column.")
    from bayescompare.data.reading import read_table
    from bayescompare.data.tables import prepare_table
    from bayescompare.support.progress import progress
    from bayescompare.support.quiet import collected_notes

    given = {name: value for name, value in options.items() if value}
    with collected_notes(), progress("Reading the table"):  # the notes are in the table's own record
        if file is None or target is None:
            table = _example(given)
        else:
            table = prepare_table(*read_table(file, target, **given))
    describe_table(table)
    return table


def positive_class(label: str | None, table: Table) -> Any:
    """The class that --positive names."""
    from bayescompare.data.tasks import find_class

    if label is None:
        return None
    if table.task != "classification" or table.y.nunique() != 2:
        raise InputError(f"--positive needs a target with two classes, but {table.task_reason}")
    return find_class(label, table.y)


def command_line() -> str:
    """The shell line that repeats the running command."""
    context = click.get_current_context()
    words = ["bayescompare", str(context.info_name)]
    for parameter in context.command.params:
        name = str(parameter.name)
        if context.get_parameter_source(name) is not click.core.ParameterSource.COMMANDLINE:
            continue
        value = context.params[name]
        for item in value if parameter.multiple else [value]:
            option = parameter.opts[:1] if isinstance(parameter, click.Option) else []
            words += option if item is True else [*option, str(item)]
    return shlex.join(words)


def _example(options: dict[str, Any]) -> Table:
    from bayescompare.data.example import NAME, example_table
    from bayescompare.data.tables import prepare_table

    task = options.pop("task", None)
    if others := sorted(options.keys() - {"features", "drop", "categorical"}):
        raise click.UsageError(f"--{others[0].replace('_', '-')} needs a FILE.")
    say(f"No file given: using {NAME}.")
    return prepare_table(*example_table(**options), task=task)
