"""The terms of a regression: numbers, their powers, and indicators of levels and gaps."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from math import comb
from typing import Any

import numpy as np

from bayescompare.data.dataset import MISSING, UNSEEN, Cells, Schema
from bayescompare.data.exposure import log_exposure
from bayescompare.data.moments import refuse_infinite
from bayescompare.support.arrays import Array


@dataclass(frozen=True)
class Span:
    """The block of terms that one column gives."""

    name: str
    source: int  # position among the numeric, or among the categorical, columns
    terms: slice
    first_level: int | None  # None for a numeric column; 1 where the first level has no indicator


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
    def spans(self) -> list[Span]:
        spans, start = [], 0
        numeric, categorical = iter(range(len(self.fill))), iter(range(len(self.shares)))
        for name in self.schema.names:
            if name in self.schema.levels:
                source = next(categorical)
                levels = len(self.shares[source])
                first = int(levels == 2 or (levels > 2 and name in self.without_first))
                span = Span(name, source, slice(start, start + levels - first), first)
            else:
                source = next(numeric)
                if name == self.exposure:
                    continue
                span = Span(
                    name, source, slice(start, start + self.degree + int(self.has_gaps[source])), None
                )
            spans.append(span)
            start = span.terms.stop
        return spans

    @property
    def size(self) -> int:
        if self.is_plain:
            return len(self.fill)
        return self.spans[-1].terms.stop if self.spans else 0

    @cached_property
    def terms(self) -> list[str]:
        if self.is_plain:
            return list(self.schema.names)
        names = []
        for span in self.spans:
            if span.first_level is None:
                labels = ["", *(f"^{power}" for power in range(2, self.degree + 1)), " (missing)"]
            else:
                levels = [*self.schema.levels[span.name], "(missing)"]
                labels = [f"={level}" for level in levels[span.first_level :]]
            names += [span.name + label for label in labels[: span.terms.stop - span.terms.start]]
        return names

    @cached_property
    def term_columns(self) -> list[str]:
        """The column that each term comes from."""
        return [span.name for span in self.spans for _ in range(span.terms.start, span.terms.stop)]

    def level_spans(self) -> Iterator[Span]:
        """The columns with three or more levels, whose indicators are centred but not scaled."""
        for span in self.spans if self.shares else ():
            if span.first_level is not None and len(self.shares[span.source]) > 2:
                yield span

    def matrix(self, cells: Cells) -> Array:
        """Rows × terms. An unseen level gets the training shares, which leaves its column out."""
        numbers = cells.numbers
        gaps = ~np.isfinite(numbers)
        if gaps.any():
            refuse_infinite(numbers, self.schema.numeric)
            numbers = np.where(gaps, self.fill, numbers)
        if self.is_plain:
            return numbers
        if self.degree > 1:
            numbers = (numbers - self.origin) / self.width
        matrix = np.empty((len(cells), self.size), dtype=numbers.dtype, order="F")
        for span in self.spans:
            block = matrix[:, span.terms]
            if span.first_level is None:
                block[:, 0] = numbers[:, span.source]
                for power in range(1, self.degree):
                    block[:, power] = block[:, power - 1] * block[:, 0]
                block[:, self.degree :] = gaps[:, span.source, None]
            else:
                codes, shares = self._slots(cells, span), self.shares[span.source]
                block[:] = codes[:, None] == np.arange(span.first_level, len(shares))
                block[codes < 0] = shares[span.first_level :]
        return matrix

    def offset(self, cells: Cells, is_observed: bool = False) -> Any:
        """What is added to each row's score without a weight: the log of its exposure, or 0."""
        if not self.exposure:
            return 0.0
        return log_exposure(
            cells.numbers[:, self.schema.numeric.index(self.exposure)], self.exposure, is_observed
        )

    def absent(self, cells: Cells) -> Array:
        """Rows × columns: where a cell is missing or unseen, and no term indicates it."""
        absent = np.empty((len(cells), len(self.spans)), dtype=bool)
        for flags, span in zip(absent.T, self.spans, strict=True):
            if span.first_level is None:
                flags[:] = np.isnan(cells.numbers[:, span.source]) & ~self.has_gaps[span.source]
            else:
                flags[:] = self._slots(cells, span) < 0
        return absent

    def in_raw_powers(self, coef: Array, intercept: Array, inverse: bool = False) -> tuple[Array, Array]:
        """Turn the weights of powers of the shifted column into those of x, x², …, or back."""
        if self.degree == 1:
            return coef, intercept
        assert self.origin is not None and self.width is not None
        coef = coef.copy()
        powers = np.arange(self.degree + 1)
        binomial = np.array([[comb(high, low) for low in powers] for high in powers[1:]])
        for span in self.spans:
            if span.first_level is None:
                origin, width = (coef.dtype.type(part[span.source]) for part in (self.origin, self.width))
                slope, shift = (width, origin) if inverse else (1 / width, -origin / width)
                expansion = binomial * slope**powers * shift ** np.maximum(powers[1:, None] - powers, 0)
                terms = slice(span.terms.start, span.terms.start + self.degree)
                expanded = coef[..., terms] @ expansion
                coef[..., terms], intercept = expanded[..., 1:], intercept + expanded[..., 0]
        return coef, intercept

    def _slots(self, cells: Cells, span: Span) -> Array:
        """Each row's level, where a gap is a level of its own if training had gaps."""
        codes, levels = cells.codes[:, span.source], len(self.schema.levels[span.name])
        return np.where(codes == MISSING, levels if len(self.shares[span.source]) > levels else UNSEEN, codes)


def level_shares(counts: Array) -> Array:
    """From the counts of a column's levels and then of its gaps, the shares that `Encoding` takes."""
    return (counts if counts[-1] else counts[:-1]) / counts.sum()
