"""How much each row counts, and the columns' means and spreads, as the PyMC side works them out.

The solvers have their own, faster, code for the same things. Sharing it would hide its faults.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from bayescompare.support.arrays import Array

if TYPE_CHECKING:
    from bayescompare.data.dataset import Dataset


def position_of(label: Any, classes: Array) -> int:
    """Where a class stands, given its label or the label's text."""
    return [known == label or str(known) == str(label) for known in classes.tolist()].index(True)


def row_counts(data: Dataset, class_weight: Any) -> Array | None:
    """Each row's weight times its class's weight; None if every row counts once."""
    if class_weight is None or data.classes is None:
        return data.weights
    counts = np.ones(len(data.y)) if data.weights is None else data.weights.copy()
    if isinstance(class_weight, str):  # "balanced": every class gets the same total
        return counts * counts.sum() / (len(data.classes) * np.bincount(data.y, counts)[data.y])
    for label, weight in class_weight.items():
        counts[data.y == position_of(label, data.classes)] *= weight
    return counts


def mean_and_sd(values: Array, counts: Array | None) -> tuple[Array, Array]:
    """Of each column, over the cells that are present. The variance is over n."""
    counts = np.ones(len(values)) if counts is None else counts
    is_missing = np.isnan(values)
    total = np.where(is_missing.all(0), 1, counts @ ~is_missing)
    # Measured from one of its own values, a constant column has exactly no spread.
    origin = np.nan_to_num(np.fmax.reduce(values, axis=0))
    deviations = values - origin
    deviations[is_missing] = 0
    shift = counts @ deviations / total
    deviations -= shift
    deviations[is_missing] = 0
    return origin + shift, np.sqrt(counts @ np.square(deviations, out=deviations) / total)
