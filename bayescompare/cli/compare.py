"""bayescompare compare"""

from pathlib import Path
from typing import Any

import click

from bayescompare.cli import options
from bayescompare.cli.inputs import check_output, command_line, load_table, positive_class
from bayescompare.cli.outputs import deliver, say, working
from bayescompare.support.errors import InputError

BEST = "best.nc"


@click.command(short_help="Rank the models on a table, and write a report.")
@options.table_options
@options.positive_option
@options.report_option("report.html")
@click.option("--save", metavar="FOLDER", help=f"Keep each posterior here, and the winner as {BEST}.")
@options.seed_option
@options.json_option
@options.file_options
def compare(
    file: str | None,
    positive: str | None,
    out: str,
    save: str | None,
    seed: int,
    as_json: bool,
    **reading: Any,
) -> None:
    """Fit, verify and sample each model that applies, and rank them by leave-one-out prediction.

    FILE is CSV, TSV, Excel or Parquet. Without one, scikit-learn's breast cancer data are used.
    """
    check_output(out, file)
    if save is not None:
        _check_folder(Path(save), file, out)
    table = load_table(file, **reading)
    chosen = positive_class(positive, table)
    with working():
        from bayescompare.studies.comparison import compare as run

        result = run(
            table.X, table.y, seed=seed, task=reading["task"], positive=chosen, command=command_line()
        )
        if save is not None:
            _save(result, Path(save))
    deliver(result, as_json, out)


def _check_folder(folder: Path, file: str | None, out: str) -> None:
    if not folder.exists():
        if folder.resolve() == Path(out).resolve():
            raise InputError(f"--out and --save both name '{out}'. Choose another name for one.")
        check_output(folder)
    elif not folder.is_dir():
        raise InputError(f"Cannot save in '{folder}': it is a file. Give --save a folder.")
    else:
        for path in {folder / BEST, *folder.glob("*.nc")}:
            check_output(path, file)


def _save(result: Any, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for name, posterior in result.posteriors.items():
        posterior.save(folder / f"{name}.nc")
    result.posteriors[result.best].save(folder / BEST)
    say(f"Saved the posteriors in {folder}; {BEST} is {result.best}.")
