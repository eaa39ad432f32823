"""bayescompare compare"""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

from bayescompare.cli import options
from bayescompare.cli.inputs import check_output, command_line, load_table, positive_class
from bayescompare.cli.models import load_models, model_items
from bayescompare.cli.outputs import deliver, say, working
from bayescompare.cli.saving import BEST, check_folder, check_names, save_comparison


@click.command(short_help="Rank the models on a table, and write a report.")
@options.table_options
@options.positive_option
@click.option(
    "--models", multiple=True, metavar="A,B", help="Only these: names, or a .py file that defines `models`."
)
@click.option(
    "--draws",
    type=click.IntRange(32),
    default=4000,
    metavar="N",
    help="Posterior draws for each model (default 4000).",
)
@click.option("--no-studies", is_flag=True, help="Skip the learning curves and the other studies.")
@options.report_option("report.html")
@click.option("--save", metavar="FOLDER", help=f"Keep each posterior here, and the winner as {BEST}.")
@click.option("--with-rows", is_flag=True, help="Keep the training rows in the saved posteriors.")
@options.seed_option
@options.json_option
@options.file_options
def compare(
    file: str | None,
    positive: str | None,
    models: tuple[str, ...],
    draws: int,
    no_studies: bool,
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
    items = model_items(models)
    check_output(out, file, *(item for item in items if item.endswith(".py")))
    if save is not None:
        check_folder(Path(save), file, out)
    elif with_rows:
        raise click.UsageError("--with-rows needs --save.")
    table = load_table(file, **reading)
    chosen = positive_class(positive, table)
    with working(), redirect_stdout(sys.stderr):  # what a user's model prints must not mix with --json
        from bayescompare.comparison.ranking import compare as run

        named = load_models(items, table)
        if save is not None:
            check_names(named or [])
        settings = {"task": reading["task"], "positive": chosen, "draws": draws, "studies": not no_studies}
        result = run(table.X, table.y, models=named, seed=seed, command=command_line(), **settings)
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
        saved = save_comparison(result, Path(folder), with_rows)
    rows = "with the training rows" if with_rows else "without the training rows (--with-rows keeps them)"
    best = f"{BEST} is {result.best}" if result.best in saved else f"there is no {BEST}"
    say(f"Saved the posteriors in {folder}, {rows}; {best}.")
    if others := [name for name in result.entries if name not in saved]:
        say(f"Not saved, as only built-in models can be: {', '.join(others)}.")
