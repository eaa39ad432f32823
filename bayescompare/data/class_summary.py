"""Sufficient statistics of a table's columns within each class, for naive Bayes."""

from functools import cached_property
from itertools import compress

import numpy as np

from bayescompare.data.dataset import Cells, Dataset
from bayescompare.data.encoding import Encoding, level_shares
from bayescompare.data.moments import Moments, moments, refuse_infinite
from bayescompare.data.statistics import Statistics
from bayescompare.support.arrays import Array


class ClassSummary:
    """The per-class statistics of the columns that are not constant, with the numeric ones standardised."""

    def __init__(self, data: Dataset, weights: Array | None, statistics: Statistics) -> None:
        self.schema = schema = data.schema

        def class_moments() -> Array:
            found = moments(data.cells.numbers, schema.numeric, weights, data.y)
            return np.array(np.broadcast_arrays(found.count, found.mean, found.squares, found.has_gaps))

        self.class_totals = statistics.of("class_totals", lambda: np.bincount(data.y, weights).astype(float))
        if schema.numeric:
            count, mean, squares, has_gaps = statistics.of("class_moments", class_moments)
        else:
            count, mean, squares, has_gaps = np.empty((4, len(self.class_totals), 0))
        self._moments = Moments(count, mean, squares, has_gaps[0] > 0)
        self._means, sds = self._moments.pooled()
        self._level_counts = statistics.level_counts("class_levels", data, weights, data.y)
        self.varies = sds > 0
        self._has_levels = np.array([len(levels) > 1 for levels in schema.levels.values()], dtype=bool)
        self.center, self.scale = self._means[self.varies], sds[self.varies]
        self.levels = [counts[:, :-1] for counts in compress(self._level_counts, self._has_levels)]

    @property
    def numeric(self) -> list[str]:
        return list(compress(self.schema.numeric, self.varies))

    @property
    def categorical(self) -> list[str]:
        return list(compress(self.schema.levels, self._has_levels))

    def standardised_moments(self) -> tuple[Array, Array, Array]:
        """Classes × columns of counts, means and sums of squares."""
        raw = self._moments
        count, mean, squares = (part.compress(self.varies, 1) for part in (raw.count, raw.mean, raw.squares))
        return count, (mean - self.center) / self.scale, squares / self.scale**2

    def standardised(self, cells: Cells) -> tuple[Array, Array]:
        refuse_infinite(cells.numbers, self.schema.numeric)
        return (cells.numbers[:, self.varies] - self.center) / self.scale, cells.codes[:, self._has_levels]

    def for_every_column(
        self, mean: Array, variance: Array, tables: list[Array]
    ) -> tuple[Array, Array, list[Array]]:
        """Parameters in the user's units. A constant column gets variance 0, or a single level."""
        means, variances = np.zeros((2, *mean.shape[:-1], len(self.varies)))
        means[..., self.varies], variances[..., self.varies] = mean * self.scale, variance * self.scale**2
        fitted = iter(tables)
        every_table = [next(fitted) if kept else np.ones((*mean.shape[:-1], 1)) for kept in self._has_levels]
        return means + self._means, variances, every_table

    @cached_property
    def encoding(self) -> Encoding:
        """The terms of a logistic regression on the same rows."""
        shares = [level_shares(counts.sum(0)) for counts in self._level_counts]
        return Encoding(self.schema, self._means, self._moments.has_gaps, shares)
