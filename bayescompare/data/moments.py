"""Counts, means and sums of squares of a table's columns, within groups of rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bayescompare.support.arrays import Array, row_blocks


@dataclass(frozen=True)
class Moments:
    """Each array is groups × columns. Missing cells are not counted; an empty group's mean is 0."""

    count: Array
    mean: Array
    squares: Array  # about the mean, and exactly 0 where the values are all equal
    has_gaps: Array  # one flag a column

    def pooled(self) -> tuple[Array, Array]:
        """The mean and the standard deviation (over n) of each column, all groups together."""
        if len(self.count) == 1:
            return self.mean[0], np.sqrt(self.squares[0] / np.maximum(self.count[0], 1e-300))
        total = np.maximum(self.count.sum(0), 1e-300)
        anchor = self.mean[self.count.argmax(0), np.arange(len(total))]
        mean = anchor + (self.count * (self.mean - anchor)).sum(0) / total
        return mean, np.sqrt((self.squares + self.count * (self.mean - mean) ** 2).sum(0) / total)


def moments(numbers: Array, names: list[str], weights: Array | None, groups: Array | None = None) -> Moments:
    """One pass over the table, measured from one value of each group so that no digits cancel."""
    rows, width = numbers.shape
    labels = np.zeros((1, 1), dtype=int) if groups is None else np.arange(groups.max() + 1)[:, None]
    origin = _anchors(numbers, groups, len(labels))
    count, sums, squares = np.zeros((3, len(labels), width))
    has_gaps = np.zeros(width, dtype=bool)
    with np.errstate(invalid="ignore", over="ignore"):
        for block in row_blocks(rows, max(width, len(labels)), 2**16):
            if groups is None:
                member, deviation = np.ones((1, block.stop - block.start)), numbers[block] - origin
            else:
                member = (groups[block] == labels).astype(float)
                deviation = origin.take(groups[block], axis=0)
                np.subtract(numbers[block], deviation, out=deviation)
            if weights is not None:
                member *= weights[block]
            block_sums = member @ deviation
            if np.isfinite(block_sums.sum()):
                count += member.sum(1)[:, None]
            else:
                refuse_infinite(numbers[block], names, block.start)
                gaps = np.isnan(deviation)
                has_gaps |= gaps.any(0)
                deviation[gaps] = 0
                count += member @ ~gaps
                block_sums = member @ deviation
            sums += block_sums
            squares += member @ np.square(deviation, out=deviation)
    if not np.isfinite(squares.sum()):
        name = names[np.isfinite(squares.sum(0)).argmin()]
        raise ValueError(f"Column {name!r} holds numbers too large to square; change its units.")
    shift = sums / np.maximum(count, 1e-300)
    return Moments(count, origin + shift, np.maximum(squares - shift * sums, 0), has_gaps)


def refuse_infinite(numbers: Array, names: list[str], first_row: int = 0) -> None:
    infinite = np.isinf(numbers)
    if infinite.any():
        row, column = np.argwhere(infinite)[0]
        raise ValueError(
            f"Column {names[column]!r} is infinite at row position {first_row + row}; "
            "replace infinity with a number, or with NaN for a missing value."
        )


def level_counts(codes: Array, levels: int, weights: Array | None, groups: Array, count: int) -> Array:
    """Groups × (levels + 1): the rows at each level of one column, then those without a level."""
    slots = np.where(codes < 0, levels, codes) + groups * (levels + 1)
    return np.bincount(slots, weights, count * (levels + 1)).reshape(count, levels + 1).astype(float)


def _anchors(numbers: Array, groups: Array | None, count: int) -> Array:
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
