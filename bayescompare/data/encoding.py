"""The terms of a regression, block by block: what a fitted model keeps of its design."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np

from bayescompare.data.blocks import Block, Levels, Numbers
from bayescompare.data.dataset import Cells, Schema
from bayescompare.data.exposure import log_exposure
from bayescompare.data.moments import refuse_infinite
from bayescompare.support.arrays import Array


class Span:
    """Estimators that were pickled before 0.3.0 hold a cache of these, which is no longer read."""


@dataclass(frozen=True)
class Encoding:
    """Maps cells to the matrix of terms. It holds no training rows."""

    schema: Schema
    fill: Array  # each numeric column's training mean, which replaces a missing number
    has_gaps: Array  # the numeric columns that get an indicator of a missing number
    shares: list[Array]  # each level's share of the training rows, then that of gaps if there were any
    without_first: Collection[str] = ()  # columns of three or more levels that drop an indicator
    degree: int = 1
    origin: Array | None = None  # with degree > 1, the powers are those of (x − origin) / width
    width: Array | None = None
    exposure: str | None = None  # a numeric column that has no term

    @cached_property
    def is_plain(self) -> bool:
        """Whether the terms are just the columns."""
        return (
            self.degree == 1 and not self.shares and not self.exposure and not np.count_nonzero(self.has_gaps)
        )

    @cached_property
    def blocks(self) -> list[Block]:
        blocks: list[Block] = []
        numeric, categorical, start = count(), count(), 0
        for name in self.schema.names:
            if name in self.schema.levels:
                shares = self.shares[source := next(categorical)]
                first = int(len(shares) == 2 or (len(shares) > 2 and name in self.without_first))
                blocks.append(Levels(name, source, start, self.schema.levels[name], shares, first))
            else:
                source = next(numeric)
                if name == self.exposure:
                    continue
                powers = (
                    ()
                    if self.origin is None or self.width is None
                    else (self.degree, self.origin[source], self.width[source])
                )
                blocks.append(
                    Numbers(name, source, start, self.fill[source], bool(self.has_gaps[source]), *powers)
                )
            start += blocks[-1].size
        return blocks

    @property
    def size(self) -> int:
        if self.is_plain:
            return len(self.fill)
        return self.blocks[-1].terms.stop if self.blocks else 0

    @cached_property
    def terms(self) -> list[str]:
        if self.is_plain:
            return list(self.schema.names)
        return [name for block in self.blocks for name in block.term_names()]

    @cached_property
    def term_columns(self) -> list[str]:
        """The column that each term comes from."""
        return [block.name for block in self.blocks for _ in range(block.size)]

    @property
    def full_levels(self) -> list[Levels]:
        """The columns of three or more levels that have an indicator for every one."""
        levels = (block for block in (self.blocks if self.shares else ()) if isinstance(block, Levels))
        return [block for block in levels if block.size > 2 and not block.first]

    def matrix(self, cells: Cells) -> Array:
        """Rows × terms."""
        numbers = cells.numbers
        if not (is_finite := np.isfinite(numbers).all()):
            refuse_infinite(numbers, self.schema.numeric)
        if self.is_plain:
            return numbers if is_finite else np.where(np.isnan(numbers), self.fill, numbers)
        matrix = np.empty((len(cells), self.size), dtype=numbers.dtype, order="F")
        for block in self.blocks:
            block.write(cells, matrix[:, block.terms])
        return matrix

    def offset(self, cells: Cells, is_observed: bool = False) -> Any:
        """What is added to each row's score without a weight: the log of its exposure, or 0."""
        if not self.exposure:
            return 0.0
        return log_exposure(
            cells.numbers[:, self.schema.numeric.index(self.exposure)], self.exposure, is_observed
        )

    def absent(self, cells: Cells) -> Array:
        """Rows × blocks: where a cell is missing or unseen, and no term indicates it."""
        return np.reshape([block.is_absent(cells) for block in self.blocks], (len(self.blocks), len(cells))).T

    def change_basis(self, coef: Array, intercept: Array, to_user: bool) -> tuple[Array, Array]:
        """Turn the weights of the terms into those of the basis that users see, or back."""
        if self.degree == 1:
            return coef, intercept
        coef = coef.copy()
        for block in self.blocks:
            intercept = intercept + block.change_basis(coef, to_user)
        return coef, intercept


def level_shares(counts: Array) -> Array:
    """From the counts of a column's levels and then of its gaps, the shares that `Encoding` takes."""
    return (counts if counts[-1] else counts[:-1]) / counts.sum()
