"""Counts, means and sums of squares of a table's columns, within groups of rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayescompare.support.arrays import Array, row_blocks
from bayescompare.support.errors import InputError


@dataclass(frozen=True)
class Moments:
    """Each array is groups × columns. Missing cells are not counted; an empty group's mean is 0."""

    count: Array
    mean: Array
    squares: Array  # about the mean, and exactly 0 where the values are all equal
    has_gaps: Array  # whether each column has missing values

    def pooled(self) -> tuple[Array, Array]:
        """The mean and the standard deviation (over n) of each column, all groups together."""
        if len(self.count) == 1:
            return self.mean[0], np.sqrt(self.squares[0] / np.maximum(self.count[0], 1e-300))
        total = np.maximum(self.count.sum(0), 1e-300)
        origin = self.mean[self.count.argmax(0), np.arange(len(total))]
        mean = origin + (self.count * (self.mean - origin)).sum(0) / total
        return mean, np.sqrt((self.squares + self.count * (self.mean - mean) ** 2).sum(0) / total)


def moments(numbers: Array, names: list[str], weights: Array | None, groups: Array | None = None) -> Moments:
    """One pass over the table, and a second over columns with missing values or with cancellation error."""
    labels = None if groups is None else np.arange(groups.max() + 1)[:, None]
    count: Any = 0
    sums: Any = 0
    squares: Any = 0
    with np.errstate(invalid="ignore", over="ignore"):
        if groups is None and weights is None:  # this needs no temporaries, and so no blocks
            count, sums = len(numbers), np.ones((1, len(numbers))) @ numbers
            squares = np.einsum("ij,ij->j", numbers, numbers)
        else:
            for block, member in _memberships(numbers, weights, groups, labels):
                count += member.sum(1, keepdims=True)
                sums += member @ block
                squares += member @ np.square(block)
        mean = sums / count
        centred = squares - mean * sums
        is_accurate = (centred > 1e-3 * squares).all(0)
    result = Moments(count + np.zeros(mean.shape), mean, centred, ~is_accurate)
    if len(inaccurate := np.flatnonzero(result.has_gaps)):
        part = numbers if len(inaccurate) == len(names) else numbers[:, inaccurate]
        shifted = _shifted_moments(part, [names[column] for column in inaccurate], weights, groups, labels)
        for whole, some in zip(vars(result).values(), vars(shifted).values(), strict=True):
            whole[..., inaccurate] = some
    return result


def _memberships(
    numbers: Array, weights: Array | None, groups: Array | None, labels: Array | None
) -> Iterator[tuple[Array, Array]]:
    """Yield blocks of rows, each with its groups × rows matrix of weights."""
    for rows in row_blocks(len(numbers), max(numbers.shape[1], 1 if labels is None else len(labels)), 2**16):
        member = (
            np.ones((1, rows.stop - rows.start)) if groups is None else (groups[rows] == labels).astype(float)
        )
        yield numbers[rows], member if weights is None else member * weights[rows]


def _shifted_moments(
    numbers: Array, names: list[str], weights: Array | None, groups: Array | None, labels: Array | None
) -> Moments:
    """The shifted-data algorithm: subtract one value of each group, so equal values give exactly 0."""
    refuse_infinite(numbers, names)
    origin = _origins(numbers, groups, 1 if labels is None else len(labels))
    count, sums, squares = np.zeros((3, *origin.shape))
    has_gaps = np.zeros(len(names), dtype=bool)
    with np.errstate(invalid="ignore", over="ignore"):
        for block, member in _memberships(numbers, weights, groups, labels):
            deviation = block - (origin if groups is None else origin[member.argmax(0)])
            missing = np.isnan(deviation)
            has_gaps |= missing.any(0)
            deviation[missing] = 0
            count += member @ ~missing
            sums += member @ deviation
            squares += member @ np.square(deviation, out=deviation)
    if not np.isfinite(squares.sum()):
        name = names[np.isfinite(squares.sum(0)).argmin()]
        raise InputError(f"Column {name!r} holds numbers too large to square; change its units.")
    shift = sums / np.maximum(count, 1e-300)
    return Moments(count, origin + shift, np.maximum(squares - shift * sums, 0), has_gaps)


def refuse_infinite(numbers: Array, names: list[str]) -> None:
    infinite = np.isinf(numbers)
    if infinite.any():
        row, column = np.argwhere(infinite)[0]
        raise InputError(
            f"Column {names[column]!r} is infinite at row position {row}; "
            "replace infinity with a number, or with NaN for a missing value."
        )


def level_counts(codes: Array, levels: int, weights: Array | None, groups: Array, count: int) -> Array:
    """Groups × (levels + 1): the rows at each level of one column, then those without a level."""
    slots = np.where(codes < 0, levels, codes) + groups * (levels + 1)
    return np.bincount(slots, weights, count * (levels + 1)).reshape(count, levels + 1).astype(float)


def _origins(numbers: Array, groups: Array | None, count: int) -> Array:
    first = np.zeros(count, dtype=np.intp)
    if groups is not None:
        np.maximum.at(first, groups, np.arange(len(groups)))
    origin = numbers[first]
    for column in np.flatnonzero(~np.isfinite(origin).all(0)):
        present = np.isfinite(numbers[:, column])
        origin[:, column] = 0
        slots = np.zeros(present.sum(), dtype=int) if groups is None else groups[present]
        origin[slots, column] = numbers[present, column]
    return origin
