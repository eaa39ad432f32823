"""bayescompare translate"""

import re
from typing import Any

import click

from bayescompare.cli import options
from bayescompare.cli.outputs import deliver, working
from bayescompare.interop.translation import CONVENTIONS
from bayescompare.interop.translation import translate as run
from bayescompare.support.errors import InputError

_POSITIVE = click.FloatRange(0, min_open=True)


@click.command(short_help="Turn one library's penalty into the others', and into a PyMC prior.")
@click.argument("strength", type=float)
@click.option(
    "--from",
    "source",
    type=click.Choice(CONVENTIONS),
    metavar="LIBRARY",
    required=True,
    help=f"One of {', '.join(CONVENTIONS)}. For pymc, STRENGTH is the Normal's sd or the Laplace's scale.",
)
@click.option("--family", type=click.Choice(["logistic", "linear"]), required=True, help="The regression.")
@click.option(
    "--l1-ratio",
    type=click.FloatRange(0, 1),
    metavar="R",
    help="Leave it out for L2 (ridge); 1 is L1 (lasso), and below 1 is the elastic net.",
)
@click.option(
    "--rows", type=click.IntRange(1), metavar="N", help="Training rows, for libraries that average."
)
@click.option("--sigma", type=_POSITIVE, metavar="SD", help="The noise sd of a linear regression.")
@click.option("--y-sd", type=_POSITIVE, metavar="SD", help="The target's sd, by which glmnet rescales ridge.")
@options.json_option
def translate(strength: float, source: str, as_json: bool, **setting: Any) -> None:
    """Convert a penalty's STRENGTH among libraries, and print the line of PyMC to paste.

    \b
    bayescompare translate 0.5 --from sklearn-C --family logistic
    bayescompare translate 0.1 --from sklearn --family linear --l1-ratio 1 --rows 442
    """
    with working():
        try:
            result = run(strength, source, **setting)
        except InputError as error:  # the message names Python's arguments, so turn them into options
            asked = r"(?<=Give )(rows|sigma|y_sd|l1_ratio)\b"
            raise InputError(re.sub(asked, lambda m: "--" + m[0].replace("_", "-"), str(error))) from None
    deliver(result, as_json)
