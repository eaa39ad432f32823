"""Where the classes of a naive Bayes model differ most: in the mean of a number, or the share of a level."""

from typing import Any, NamedTuple

import numpy as np

from bayescompare.posterior.drivers import Driver, Drivers, clear_columns, ranked, total_sizes
from bayescompare.posterior.effects import reference_class
from bayescompare.posterior.result import Posterior
from bayescompare.posterior.runs import evenly, take
from bayescompare.support.arrays import Array, Parameters

_MOST_DRAWS = 2000
_NORMAL_DEVIATION = (2 / np.pi) ** 0.5  # a Normal variable's mean absolute deviation, in sds


class _Quantity(NamedTuple):
    position: int  # among the means and then the levels' probabilities
    label: str
    column: str
    description: str
    rows: tuple[float, ...]
    sd: float  # of the column, or of the level's indicator
    deviation: float  # the mean absolute one, in sds


def class_differences(posterior: Posterior, most: int) -> Drivers:
    """Each class against the reference class, draw by draw. The plot is in sds of the column."""
    problem, labels = posterior.problem, posterior.classes_
    quantities, against = _quantities(problem), reference_class(problem, None)
    others = [at for at in range(len(labels)) if at != against]
    if not quantities or not others:
        return Drivers([], 0)

    def differences(reported: Parameters) -> Array:
        values = np.concatenate([reported[n] for n in ("mean", "level_probability") if n in reported], -1)
        values = values[..., [quantity.position for quantity in quantities]]
        return values[..., others, :] - values[..., against, None, :]

    draws = differences(take(posterior.reported, evenly(posterior.count, _MOST_DRAWS)))
    mode = differences(problem.report(problem.mode))
    sizes = np.abs(draws.mean(0)) * [quantity.deviation / quantity.sd for quantity in quantities]
    largest = []
    for row, at, estimates in ranked(draws, mode, sizes, most):
        quantity = quantities[at]
        label = f"{labels[others[row]]}: {quantity.label}" if len(others) > 1 else quantity.label
        largest.append(Driver(label, quantity.description, quantity.rows, *estimates, scale=1 / quantity.sd))
    columns = [quantity.column for quantity in quantities]
    leaders = clear_columns(columns, draws, total_sizes(columns, sizes))
    return Drivers(largest, sizes.size, leaders, labels[against])


def _quantities(problem: Any) -> list[_Quantity]:
    summary = problem.columns
    found = [
        _Quantity(at, name, name, "mean", (), sd, _NORMAL_DEVIATION)
        for at, (name, sd) in enumerate(zip(summary.numeric, summary.scale, strict=True))
    ]
    start = len(found)
    for name, table in zip(summary.categorical, summary.levels, strict=True):
        counts, levels = table.sum(0), problem.data.schema.levels[name]
        sds = np.sqrt(counts * (counts.sum() - counts)) / counts.sum()
        found += [
            _Quantity(start + at, f"{name}={levels[at]}", name, "share", (counts[at],), sds[at], 2 * sds[at])
            for at in range(len(levels) == 2, len(levels))  # of two levels, one mirrors the other
            if sds[at] > 0
        ]
        start += len(levels)
    return found
