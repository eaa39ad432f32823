"""A table's columns summarised by class, which is all that a generative model needs of its rows."""

from functools import cached_property
from itertools import compress

import numpy as np

from bayescompare.data.dataset import Cells, Dataset
from bayescompare.data.encoding import Encoding, level_shares
from bayescompare.data.moments import level_counts, moments, refuse_infinite
from bayescompare.support.arrays import Array


class ClassSummary:
    """Keeps the columns that vary, and standardises the numeric ones."""

    def __init__(self, data: Dataset, weights: Array | None, classes: int) -> None:
        self.schema = schema = data.schema
        self._moments = moments(data.cells.numbers, schema.numeric, weights, data.y)
        self._means, sds = self._moments.pooled()
        self._level_counts = [
            level_counts(codes, len(levels), weights, data.y, classes)
            for codes, levels in zip(data.cells.codes.T, schema.levels.values(), strict=True)
        ]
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
        """Parameters in the user's units, with variance 0 or one certain level for a constant column."""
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
