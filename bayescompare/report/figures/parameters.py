"""The parameters of any model, with their intervals. Nothing here knows what a parameter means."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bayescompare.posterior.result import Posterior
from bayescompare.report.blocks import Section, TableBlock
from bayescompare.report.intervals import Interval, Intervals
from bayescompare.support.words import number

MOST_ELEMENTS = 12  # of one variable
MOST_VECTORS = 6  # variables with several elements; the rest are only in the table
MOST_ROWS = 200


def parameter_blocks(posterior: Posterior, colour: str, with_caveats: bool = True) -> list[Any]:
    """Intervals for the scalar parameters, and for each vector on its own axis, then a table."""
    model, table = posterior.model, posterior.summary()
    shown = _with_estimates(table)
    scalars = model.labels(name for name, dims in model.dims.items() if not dims)
    vectors = [
        (name, shown[shown.index.isin(model.labels([name]))]) for name, dims in model.dims.items() if dims
    ]
    parts = [("parameter", part) for part in _of_like_size(shown[shown.index.isin(scalars)])]
    parts += [(name, part) for name, part in vectors if len(part)][:MOST_VECTORS]
    every = TableBlock(
        table, "Estimates are blank where labels switch." * ("labels_switch" in table), MOST_ROWS
    )
    return [
        *(posterior.caveats if with_caveats else []),
        *(
            _intervals(name, part, colour, MOST_ELEMENTS if name in model.dims else MOST_ROWS)
            for name, part in parts
        ),
        Section("Every parameter, with its diagnostics", [every], folded=True),
    ]


def parameters_figure(posterior: Posterior, colour: str) -> Figure | None:
    """The first parameters of the summary, on one axis."""
    shown = _with_estimates(posterior.summary()).head(2 * MOST_ELEMENTS)
    return _intervals("parameter", shown, colour, len(shown)).figure() if len(shown) else None


def _of_like_size(table: pd.DataFrame) -> list[pd.DataFrame]:
    """Up to three groups of parameters, so that a large one does not shrink the others' intervals to dots."""
    sizes = np.log(table[["lower", "upper"]].abs().max(axis=1).to_numpy() + 1e-300)
    ordered = np.sort(sizes)
    gaps = np.diff(ordered)
    cuts = np.sort([ordered[at] for at in np.argsort(-gaps)[:2] if gaps[at] > np.log(5)])
    return [part for _, part in table.groupby(cuts.searchsorted(sizes), sort=False)]


def _with_estimates(table: pd.DataFrame) -> pd.DataFrame:
    """Without the constants, and the parameters whose labels switch."""
    return table[(table["sd"] > 1e-12 * table["mean"].abs()) & (table["sd"] < np.inf)]


def _intervals(heading: str, part: pd.DataFrame, colour: str, most: int) -> Intervals:
    caption = ""
    if len(part) > most:
        caption = f"The {most} of {len(part):,} elements that lie the most posterior sds from their median."
        distance = ((part["mean"] - part["mean"].median()) / part["sd"]).abs().to_numpy()
        part = part.iloc[sorted(distance.argsort()[-most:])]
    rows = [
        Interval(
            str(label), colour, lower, mean, upper, [number(mean), f"{number(lower)} to {number(upper)}"]
        )
        for label, mean, lower, upper in part[["mean", "lower", "upper"]].itertuples()
    ]
    return Intervals(heading, "posterior mean and 95% interval", ["mean", "95% interval"], rows, caption)
