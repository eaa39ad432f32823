"""bayescompare select, and bayescompare course"""

from typing import Any

import click

from bayescompare.cli import options
from bayescompare.cli.inputs import check_output, load_table
from bayescompare.cli.outputs import deliver, table_facts, working


@click.command(short_help="Choose columns, and show the error against their number.")
@options.table_options
@click.option("--k", "-k", type=click.IntRange(1), metavar="K", help="The most columns to try (default 20).")
@click.option(
    "--score",
    type=click.Choice(["mi", "accuracy"]),
    default="mi",
    help="Mutual information (the default), or each column's own accuracy.",
)
@click.option(
    "--method",
    type=click.Choice(["iterative", "top"]),
    default="iterative",
    help="Score each column given those already chosen (the default), or on its own.",
)
@options.report_option()
@options.seed_option
@options.json_option
@options.file_options
def select(
    file: str | None,
    k: int | None,
    score: str,
    method: str,
    out: str | None,
    seed: int,
    as_json: bool,
    **reading: Any,
) -> None:
    """Rank the columns of FILE, and cross-validate the error of keeping the first k.

    Without a FILE, scikit-learn's breast cancer data are used.
    """
    check_output(out, file)
    table = load_table(file, **reading)
    with working():
        from bayescompare.studies.selection_curve import selection_curve

        result = selection_curve(
            table.X, table.y, k=k, score=score, method=method, task=table.task, seed=seed
        )
    deliver(result, as_json, out, **table_facts(table))


@click.command(short_help="Demonstrate the classic results, each with a computed check.")
@options.report_option("course.html")
@options.seed_option
@options.json_option
def course(out: str, seed: int, as_json: bool) -> None:
    """Write one report that shows each classic claim with a figure and a computed check."""
    check_output(out)
    with working():
        from bayescompare.studies.course import run_course

        result = run_course(seed=seed)
    deliver(result, as_json, out)
