"""bayescompare predict"""

import json
from pathlib import Path
from typing import Any

import click

from bayescompare.cli import options
from bayescompare.cli.compare import BEST
from bayescompare.cli.inputs import check_output
from bayescompare.cli.outputs import say, working
from bayescompare.support.errors import InputError


@click.command(short_help="Apply a saved posterior to a new table.")
@click.argument("posterior")
@click.argument("file")
@click.option("--out", "-o", metavar="FILE", help="Write the CSV here, not to standard output.")
@options.columns_option("--keep", "Copy these columns, such as an identifier, to the output.")
@click.option(
    "--prob",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=0.95,
    metavar="P",
    help="The probability inside each interval (default 0.95).",
)
@options.json_option
@options.file_options
def predict(
    posterior: str,
    file: str,
    out: str | None,
    keep: tuple[str, ...],
    prob: float,
    as_json: bool,
    **reading: Any,
) -> None:
    """Predict each row of FILE, with intervals.

    POSTERIOR is a file that compare --save wrote, or its folder, which means the best model.
    FILE is read with the training file's missing marks, decimal mark, date order and units. The
    options describe FILE where it differs.
    """
    path = str(Path(posterior, BEST)) if Path(posterior).is_dir() else posterior
    check_output(out, file, path)
    with working():
        import pandas as pd

        from bayescompare.data.reading import read_new_rows
        from bayescompare.data.writing import csv_text, write_csv
        from bayescompare.posterior.storage import load
        from bayescompare.support.words import counted

        saved = load(path)
        X, kept = read_new_rows(file, saved.problem.data.schema, keep=keep, **reading)
        predictions = saved.predict_interval(X, prob=prob).set_axis(X.index)
        if clash := sorted(set(kept.columns) & set(predictions.columns)):
            raise InputError(f"Cannot --keep {clash[0]!r}: the predictions have a column of that name.")
        table = pd.concat([kept, predictions], axis=1)
        table = table if "row" in table else table.reset_index(names="row")
    if out is not None:
        write_csv(table, out)
        say(f"Wrote predictions for {counted(len(table), 'row')} to {out}")
    if as_json:
        records = table.astype(object).where(table.notna(), None).to_dict("records")
        click.echo(json.dumps({"prob": prob, "predictions": records}, default=str))
    elif out is None:
        click.echo(csv_text(table).encode(), nl=False)
