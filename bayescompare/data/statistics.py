"""Named summary statistics of the training rows, which a saved model can hold in place of the rows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayescompare.data.dataset import Dataset
from bayescompare.data.moments import level_counts
from bayescompare.support.arrays import Array


class Statistics(dict[str, Array]):
    """A cache of statistics by name. It starts empty, or is loaded from a file that holds no rows."""

    def of(self, name: str, compute: Callable[[], Array]) -> Array:
        if name not in self:
            self[name] = compute()
        return self[name]

    def level_counts(
        self, name: str, data: Dataset, weights: Array | None, groups: Array | None
    ) -> list[Array]:
        """For each categorical column, groups × (levels + 1), where `groups` are the classes or None."""
        sizes = [len(levels) for levels in data.schema.levels.values()]
        if not sizes:
            return []

        def compute() -> Array:
            members = np.zeros(len(data), np.intp) if groups is None else groups
            count = 1 if groups is None else data.class_count
            columns = zip(data.cells.codes.T, sizes, strict=True)
            return np.hstack([level_counts(codes, size, weights, members, count) for codes, size in columns])

        return np.split(self.of(name, compute), np.cumsum(np.add(sizes, 1))[:-1], axis=1)


@dataclass(frozen=True)
class Totals:
    """Counts of the training rows. All except `rows` are weighted by the row weights."""

    rows: int
    weight: float
    classes: Array  # empty for a numeric target
    gaps: Array  # missing values in each numeric column
    levels: list[Array]  # for each categorical column: at each level, and then missing

    @classmethod
    def of(cls, data: Dataset, statistics: Statistics) -> Totals:
        weights = data.row_weights
        rows, weight = statistics.of("total", lambda: np.array([len(data), weights.sum()]))
        classes = data.y[:0].astype(int) if data.classes is None else data.y
        return cls(
            int(rows),
            float(weight),
            statistics.of("total_by_class", lambda: np.bincount(classes, weights[: len(classes)])),
            statistics.of("total_missing", lambda: weights @ np.isnan(data.cells.numbers)),
            [counts[0] for counts in statistics.level_counts("total_by_level", data, data.weights, None)],
        )


class Spreads(NamedTuple):
    """Measures of the spread of each numeric column, over its observed values."""

    sd: Array
    deviation: Array  # the mean absolute deviation
    pairs: Array  # for a column of two values: the lower, the higher, and the weight at each; otherwise NaN

    @classmethod
    def of(cls, data: Dataset, statistics: Statistics) -> Spreads:
        def compute() -> Array:
            columns = [_spread(column, data.row_weights) for column in data.cells.numbers.T]
            return np.reshape(columns, (len(columns), 6)).T

        sd, deviation, *pairs = statistics.of("spreads", compute)
        return cls(sd, deviation, np.array(pairs))


def _spread(column: Array, weights: Array) -> list[float]:
    is_filled = ~np.isnan(column)
    values, weights, no_pair = column[is_filled], weights[is_filled], [np.nan] * 4
    if not len(values) or (low := values.min()) == (high := values.max()):
        return [0.0, 0.0, *no_pair]
    distance = np.abs(values - np.average(values, weights=weights))
    spread = [np.average(distance**2, weights=weights) ** 0.5, np.average(distance, weights=weights)]
    at_low, at_high = values == low, values == high
    is_pair = (at_low | at_high).all()
    return spread + ([low, high, weights[at_low].sum(), weights[at_high].sum()] if is_pair else no_pair)
