"""Mutual information between each column and a target, either of which may be numeric or categorical."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from math import isqrt
from typing import Any

import numpy as np

from bayescompare.data.columns import read_features
from bayescompare.data.dataset import Cells, Schema
from bayescompare.data.moments import refuse_infinite
from bayescompare.data.targets import read_classes, read_numbers, target_vector
from bayescompare.studies.information.contingency import count_table, information
from bayescompare.studies.information.neighbours import level_information, number_information, ranks_of
from bayescompare.studies.refitting.rows import columns_of, wants_classes
from bayescompare.support.arrays import Array
from bayescompare.support.errors import InputError


def mutual_information(
    X: Any, y: Any, *, categorical: Any = None, task: str | None = None, seed: int = 0
) -> Array:
    """Estimate the mutual information between each column and the target.

    Two categorical variables are compared by their contingency table, adjusted for chance. A number and a
    category use Ross's nearest-neighbour estimator. Two numbers use local counts of their ranks, or the
    Kraskov-Stögbauer-Grassberger estimator where the dependence is sharp. A missing value counts as a value
    of its own, and a number with few distinct values counts as a category.

    Parameters
    ----------
    X : array-like or data frame
        The columns.
    y : array-like
        The target.
    categorical : list of str or int, or "all", optional
        The names or positions of numeric columns that hold levels.
    task : {"classification", "regression"}, optional
        Whether `y` holds classes. It matters only when there are many classes that are coded as numbers.
    seed : int, default 0
        Fixes the jitter that breaks ties.

    Returns
    -------
    ndarray of shape (columns,)
        The estimates in nats, none below 0.

    Examples
    --------
    A copy of a fair coin has log 2 nats, and an independent coin has none:

    >>> import numpy as np
    >>> import bayescompare as bc
    >>> y = np.tile([0, 1], 50)
    >>> X = np.column_stack([y, np.tile([0, 0, 1, 1], 25)])
    >>> bc.mutual_information(X, y).round(3)
    array([0.693, 0.   ])
    """
    schema, cells = read_features(X, categorical)
    values = target_vector(y, len(cells))
    if len(values) == 0:
        raise InputError("X has no rows; mutual information needs some.")
    classify = wants_classes(task)
    if classify is None:
        classify = values.dtype.kind not in "fiu" or getattr(y, "dtype", None) == "category"
    target = read_classes(values)[0] if classify else read_numbers(values)
    return column_information(finite_columns(schema, cells), target, np.random.default_rng(seed))


def finite_columns(schema: Schema, cells: Cells) -> list[Array]:
    refuse_infinite(cells.numbers, schema.numeric)
    return columns_of(schema, Cells(np.asfortranarray(cells.numbers), np.asfortranarray(cells.codes)))


def column_information(columns: list[Array], y: Array, rng: np.random.Generator) -> Array:
    """Each column's mutual information with `y`. Float arrays are numbers, and integer arrays are codes."""
    target, found = _variable(y, rng), np.zeros(len(columns))
    tables: dict[tuple[int, ...], dict[int, Array]] = defaultdict(dict)
    for at, column in enumerate(columns):
        if column.dtype.kind == "f" and (missing := np.isnan(column)).any():
            found[at] = _with_missing(column, missing, y, target, rng)
        elif isinstance(x := _variable(column, rng), _Continuous) or isinstance(target, _Continuous):
            found[at] = _between(x, target)
        else:
            table = count_table(x, target)
            tables[table.shape][at] = table
    for alike in tables.values():  # one vectorised call for all the tables of a shape is much faster
        found[list(alike)] = information(np.array(list(alike.values()))[:, None])[0]
    return np.maximum(found, 0.0)


@dataclass(frozen=True)
class _Continuous:
    order: Array
    ordered: Array  # ascending, with no ties

    @cached_property
    def ranks(self) -> Array:
        return ranks_of(self.order)


type _Variable = _Continuous | Array


def _with_missing(
    column: Array, missing: Array, y: Array, target: _Variable, rng: np.random.Generator
) -> float:
    """By the chain rule: the information in the missingness indicator, plus that in the observed values."""
    present = ~missing
    if not present.any():
        return 0.0
    known = _between(_variable(column[present], rng), _variable(y[present], rng))
    return max(_between(missing.astype(np.intp), target), 0.0) + present.mean() * known


def _variable(column: Array, rng: np.random.Generator) -> _Variable:
    if column.dtype.kind != "f":
        return column if column.min() >= 0 else np.maximum(column, -1) + 1
    few = min(max(isqrt(len(column)) // 2, 3), 32)
    if len(set(column[: 2 * few].tolist())) <= few:
        lowest, highest = column.min(), column.max()
        if highest - lowest < few and ((codes := (column - lowest).astype(np.intp)) == column - lowest).all():
            return codes  # small whole numbers need no sorting
        if len(values := np.unique(column)) <= few:
            return values.searchsorted(column)
    order = column.argsort()
    ordered = column[order]
    if not (is_new := ordered[1:] != ordered[:-1]).all():
        ordered = _jitter_ties(ordered, np.append(True, is_new), rng)
        again = np.argsort(ordered)
        order, ordered = order[again], ordered[again]
    return _Continuous(order, ordered)


def _jitter_ties(ordered: Array, is_new: Array, rng: np.random.Generator) -> Array:
    """Jitter tied values uniformly up to halfway to their neighbours, which loses no information."""
    values, which = ordered[is_new] - ordered[len(ordered) // 2], np.cumsum(is_new) - 1
    steps = np.diff(values)
    low, high = values - np.append(steps[0], steps) / 2, values + np.append(steps, steps[-1]) / 2
    tied = np.bincount(which)[which] > 1
    return np.where(tied, low[which] + (high - low)[which] * rng.random(len(which)), values[which])


def _between(x: _Variable, y: _Variable) -> float:
    if isinstance(x, _Continuous):
        if not isinstance(y, _Continuous):
            return level_information(x.ordered, y[x.order])
        return number_information(x.ordered, y.ordered, y.ranks[x.order])
    if isinstance(y, _Continuous):
        return _between(y, x)
    return float(information(count_table(x, y)[None])[0])
