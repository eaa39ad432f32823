"""Posterior predictive checks of any model: the data beside targets that it draws for the same rows."""

from typing import Any

import numpy as np
import pandas as pd

from bayescompare.posterior.predictive_checks import Check, frequencies, statistics
from bayescompare.posterior.result import Posterior
from bayescompare.report.blocks import Row, TableBlock
from bayescompare.report.figures.adequacy import replication_picture
from bayescompare.report.intervals import Interval, Intervals
from bayescompare.support.words import in_words, number

MOST_ROWS = 1000


def predictive_blocks(name: str, posterior: Posterior, colour: str) -> list[Any]:
    data = posterior.model.data
    sample = posterior.predictive_sample(rows=MOST_ROWS, draws=400)
    y, drawn = np.asarray(sample["observed_data/y"]), np.asarray(sample["posterior_predictive/y"])[0]
    rows = "the same rows" if len(y) == len(data) else f"a sample of {len(y):,} rows"
    blocks: list[Any] = [f"The model drew {len(drawn)} new sets of values of {data.target} for {rows}."]
    if data.classes is not None or posterior.model.is_discrete:
        blocks.append(_frequencies(frequencies(y, drawn, data.classes), data.target, colour))
    else:
        blocks.append(Row([replication_picture(name, posterior, colour)]))
    return [*blocks, _table(statistics(y, drawn, has_classes=data.classes is not None))]


def _frequencies(checks: list[Check], target: str, colour: str) -> Intervals:
    rows = [
        Interval(
            c.label,
            colour,
            c.lower,
            c.median,
            c.upper,
            [f"{c.median:,.0f}", f"{c.observed:,.0f}"],
            c.observed,
        )
        for c in checks
    ]
    caption = "Rows at each value, as the model draws them (dot and 95% range) and in the data (diamond)."
    return Intervals(target, "rows", ["drawn", "observed"], rows, f"{caption} {_reading(checks)}")


def _table(checks: list[Check]) -> TableBlock:
    rows = {
        check.label: {
            "observed": number(check.observed),
            "drawn (median)": number(check.median),
            "drawn (95% range)": f"{number(check.lower)} to {number(check.upper)}",
        }
        for check in checks
    }
    return TableBlock(pd.DataFrame.from_dict(rows, orient="index").rename_axis("statistic"), _reading(checks))


def _reading(checks: list[Check]) -> str:
    if outside := [check.label for check in checks if not check.lower <= check.observed <= check.upper]:
        return f"The data lie outside the model's range for: {in_words(outside)}."
    return "The data lie inside the model's range for each."
