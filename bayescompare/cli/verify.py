"""bayescompare verify"""

from typing import Any

import click

from bayescompare.cli import options
from bayescompare.cli.inputs import check_output, load_table, positive_class
from bayescompare.cli.outputs import deliver, table_facts, working


@click.command(short_help="Check each solver against the mode of its PyMC model.")
@options.table_options
@options.positive_option
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="A,B",
    help="Only these, named as by compare: ridge, gnb2, ...",
)
@click.option(
    "--penalty",
    type=click.FloatRange(0, min_open=True),
    metavar="LAMBDA",
    help="By default, the data choose.",
)
@click.option("--raw", is_flag=True, help="Put the penalty on the raw columns, not on standardised ones.")
@options.report_option()
@options.seed_option
@options.json_option
@options.file_options
def verify(
    file: str | None,
    positive: str | None,
    models: tuple[str, ...],
    penalty: float | None,
    raw: bool,
    out: str | None,
    seed: int,
    as_json: bool,
    **reading: Any,
) -> None:
    """Certify that each hand-written penalised fit equals the mode of its PyMC model.

    With one --model, the two estimates are printed side by side. Without a FILE, scikit-learn's
    breast cancer data are used.
    """
    check_output(out, file)
    table = load_table(file, **reading)
    chosen = positive_class(positive, table)
    names = [name.strip() for listed in models for name in listed.split(",")]
    with working():
        from bayescompare.comparison.certificates import verify_standard_models
        from bayescompare.data.columns import make_dataset

        data = make_dataset(table.X, table.y, classify=table.task == "classification", positive=chosen)
        result = verify_standard_models(data, names, penalty=penalty, standardize=not raw, seed=seed)
    deliver(result, as_json, out, **table_facts(table))
