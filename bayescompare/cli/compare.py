"""bayescompare compare"""

from pathlib import Path
from typing import Any

import click

from bayescompare.cli import options
from bayescompare.cli.inputs import check_output, command_line, load_table, positive_class
from bayescompare.cli.outputs import deliver, say, working
from bayescompare.cli.saving import BEST, check_folder, save_comparison


@click.command(short_help="Rank the models on a table, and write a report.")
@options.table_options
@options.positive_option
@options.report_option("report.html")
@click.option("--save", metavar="FOLDER", help=f"Keep each posterior here, and the winner as {BEST}.")
@click.option("--with-rows", is_flag=True, help="Keep the training rows in the saved posteriors.")
@options.seed_option
@options.json_option
@options.file_options
def compare(
    file: str | None,
    positive: str | None,
    out: str,
    save: str | None,
    with_rows: bool,
    seed: int,
    as_json: bool,
    **reading: Any,
) -> None:
    """Fit, verify and sample each model that applies, and rank them by leave-one-out prediction.

    FILE is CSV, TSV, Excel or Parquet. Without one, scikit-learn's breast cancer data are used.
    """
    check_output(out, file)
    if save is not None:
        check_folder(Path(save), file, out)
    elif with_rows:
        raise click.UsageError("--with-rows needs --save.")
    table = load_table(file, **reading)
    chosen = positive_class(positive, table)
    with working():
        from bayescompare.comparison.ranking import compare as run

        task, command = reading["task"], command_line()
        result = run(table.X, table.y, seed=seed, task=task, positive=chosen, command=command)
    try:
        deliver(result, as_json, out)  # first, so that a full disk does not cost the ranking
    except (OSError, click.exceptions.Exit) as first:  # nor does a failed report or check cost the models
        try:
            _save(result, save, with_rows)
        except OSError as second:
            if not isinstance(first, OSError):
                raise
            say(f"Error: {second}")
        raise
    _save(result, save, with_rows)


def _save(result: Any, folder: str | None, with_rows: bool) -> None:
    if folder is None:
        return
    with working():
        save_comparison(result, Path(folder), with_rows)
    rows = "with the training rows" if with_rows else "without the training rows (--with-rows keeps them)"
    say(f"Saved the posteriors in {folder}, {rows}; {BEST} is {result.best}.")
