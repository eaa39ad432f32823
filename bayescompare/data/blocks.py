"""A regression's design is a list of blocks. Each turns one column into some terms, by its own basis."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from math import comb

import numpy as np

from bayescompare.data.dataset import MISSING, UNSEEN, Cells
from bayescompare.support.arrays import Array

MISSING_LABEL = "(missing)"


@dataclass(slots=True)
class Block(ABC):
    """The terms of one column. A prior with a strength for each column gives them one strength."""

    name: str
    source: int  # the column's position among the numeric, or among the categorical, columns
    start: int  # the position of the first term

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of terms."""

    @property
    def terms(self) -> slice:
        return slice(self.start, self.start + self.size)

    @property
    def is_scaled(self) -> bool:
        """Whether standardising divides each term by its standard deviation, besides centring it."""
        return True

    @abstractmethod
    def term_names(self) -> list[str]: ...

    @abstractmethod
    def write(self, cells: Cells, out: Array) -> None:
        """Fill `out`, which is rows × terms."""

    @abstractmethod
    def is_absent(self, cells: Cells) -> Array:
        """The rows whose cell is missing or unseen, where no term indicates that."""

    def change_basis(self, coef: Array, to_user: bool) -> Array | float:
        """Convert this block's part of `coef`, in place, to the basis that users see or back from it.

        Returns what that adds to the intercept.
        """
        return 0.0


@dataclass(slots=True)
class Numbers(Block):
    """Powers of `(x − origin) / width`, and an indicator of a missing number if training had any."""

    fill: float  # replaces a missing number
    has_missing: bool
    degree: int = 1
    origin: float = 0.0
    width: float = 1.0

    @property
    def size(self) -> int:
        return self.degree + self.has_missing

    def term_names(self) -> list[str]:
        powers = [f"{self.name}^{power}" for power in range(2, self.degree + 1)]
        return [self.name, *powers, *[f"{self.name} {MISSING_LABEL}"] * self.has_missing]

    def write(self, cells: Cells, out: Array) -> None:
        first = out[:, 0]
        first[:] = cells.numbers[:, self.source]
        is_missing = np.isnan(first)
        first[is_missing] = self.fill
        if self.has_missing:
            out[:, -1] = is_missing
        if self.degree > 1:
            first[:] = (first - self.origin) / self.width
            for power in range(1, self.degree):
                out[:, power] = out[:, power - 1] * first

    def is_absent(self, cells: Cells) -> Array:
        return np.isnan(cells.numbers[:, self.source]) & (not self.has_missing)

    def change_basis(self, coef: Array, to_user: bool) -> Array | float:
        """Users see the weights of x, x², …, which the binomial theorem gives."""
        if self.degree == 1:
            return 0.0
        origin, width = coef.dtype.type(self.origin), coef.dtype.type(self.width)
        slope, shift = (1 / width, -origin / width) if to_user else (width, origin)
        powers, terms = np.arange(self.degree + 1), slice(self.start, self.start + self.degree)
        binomial = np.array([[comb(high, low) for low in powers] for high in powers[1:]])
        expanded = coef[..., terms] @ (
            binomial * slope**powers * shift ** np.maximum(powers[1:, None] - powers, 0)
        )
        coef[..., terms] = expanded[..., 1:]
        return expanded[..., 0]


@dataclass(slots=True)
class Levels(Block):
    """An indicator for each level from `first` on. Missing is a level if training had any missing cells."""

    levels: list[str]
    shares: Array  # of the training rows, for each of `labels`
    first: int  # 1 if the first level has no indicator, otherwise 0

    @property
    def size(self) -> int:
        return len(self.shares) - self.first

    @property
    def labels(self) -> list[str]:
        return [*self.levels, MISSING_LABEL][: len(self.shares)]

    @property
    def is_scaled(self) -> bool:
        return len(self.shares) <= 2

    def term_names(self) -> list[str]:
        return [f"{self.name}={label}" for label in self.labels[self.first :]]

    def write(self, cells: Cells, out: Array) -> None:
        """An unseen level gets the training shares, so that once centred it adds nothing."""
        positions = self._positions(cells)
        out[:] = positions[:, None] == np.arange(self.first, len(self.shares))
        out[positions < 0] = self.shares[self.first :]

    def is_absent(self, cells: Cells) -> Array:
        return self._positions(cells) < 0

    def _positions(self, cells: Cells) -> Array:
        """Of each row's level among `labels`; negative if it is not there."""
        codes, count = cells.codes[:, self.source], len(self.levels)
        return np.where(codes == MISSING, count if len(self.shares) > count else UNSEEN, codes)
