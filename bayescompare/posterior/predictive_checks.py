"""Statistics of the observed target beside those of drawn ones. `drawn` is always draws × rows."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from bayescompare.support.arrays import Array

_MOST_BINS = 12


class Check(NamedTuple):
    label: str
    observed: float
    lower: float  # of the 95% range over draws
    median: float
    upper: float

    @classmethod
    def of(cls, label: str, observed: float, drawn: Array) -> Check:
        return cls(
            label, float(observed), *map(float, np.quantile(drawn, [0.025, 0.5, 0.975], method="nearest"))
        )


def frequencies(y: Array, drawn: Array, classes: Array | None) -> list[Check]:
    """The number of rows in each class, or at each value of a discrete target; of many values, in bins."""
    if classes is not None:
        return [
            Check.of(str(label), np.sum(y == at), (drawn == at).sum(1)) for at, label in enumerate(classes)
        ]
    starts = np.unique(y)
    if len(starts) > _MOST_BINS:
        # Half of the bins divide the rows evenly, and half the distinct values, so that a long tail shows.
        shares = np.linspace(0, 1, _MOST_BINS // 2, endpoint=False)
        starts = np.union1d(*(np.quantile(each, shares, method="lower") for each in (y, starts)))
    observed, simulated = (np.maximum(starts.searchsorted(each, "right") - 1, 0) for each in (y, drawn))
    checks = []
    for at in range(len(starts)):
        values = np.concatenate([y[observed == at], drawn[simulated == at]])
        label = f"{values.min():,.6g}"
        if values.max() > values.min():
            label += " or more" if at == len(starts) - 1 else f" to {values.max():,.6g}"
        checks.append(Check.of(label, np.sum(observed == at), (simulated == at).sum(1)))
    return checks


@np.errstate(all="ignore")
def statistics(y: Array, drawn: Array, has_classes: bool) -> list[Check]:
    """For classes, how often a row is in its likeliest class; otherwise, moments and extremes."""
    if has_classes:
        # Half of the draws choose the class and half are checked, so that the choice does not favour them.
        choosing, checked = drawn[::2], drawn[1::2]
        likeliest = np.argmax([(choosing == at).sum(0) for at in range(drawn.max() + 1)], axis=0)
        return [
            Check.of(
                "share of rows in their likeliest class",
                np.mean(y == likeliest),
                (checked == likeliest).mean(1),
            )
        ]
    named: dict[str, Any] = {
        "mean": np.mean,
        "sd": np.std,
        "least": np.min,
        "median": np.median,
        "greatest": np.max,
    }
    return [Check.of(label, statistic(y), statistic(drawn, axis=1)) for label, statistic in named.items()]
