"""Training rows in the one form that every family reads."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bayescompare.support.arrays import Array

MISSING = -1
UNSEEN = -2


@dataclass(frozen=True)
class Cells:
    """A table's values, split by kind."""

    numbers: Array  # rows × numeric columns; NaN where missing
    codes: Array  # rows × categorical columns; the level's position, MISSING or UNSEEN

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, rows: Any) -> Cells:
        return Cells(self.numbers[rows], self.codes[rows])


@dataclass(frozen=True)
class Schema:
    """The columns that a model was trained on. Every field is plain JSON."""

    names: list[str]
    levels: dict[str, list[str]]  # for the categorical columns, in the order of `names`
    dates: list[str]  # numeric columns that arrive as dates
    named: bool  # whether the names are the user's, so that new tables are matched by name
    # How the training rows were written, from `TableConventions.as_json`; None if that is not known.
    reading: dict[str, Any] | None = field(default=None, compare=False)

    @property
    def numeric(self) -> list[str]:
        return [name for name in self.names if name not in self.levels] if self.levels else self.names


@dataclass(frozen=True)
class Dataset:
    """Features, target and row weights."""

    schema: Schema
    cells: Cells
    y: Array  # numbers, or positions in `classes`
    classes: Array | None  # the user's labels; of two, the last is the positive class
    weights: Array | None  # all above 0: rows of weight 0 are dropped
    target: str
    index: Any  # the user's row labels, as a sequence

    def __len__(self) -> int:
        return len(self.y)

    @property
    def row_weights(self) -> Array:
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def class_count(self) -> int:
        """0 for a numeric target."""
        return 0 if self.classes is None else len(self.classes)

    @property
    def prediction_shape(self) -> tuple[int, ...]:
        """Of one row's prediction: a mean, or a probability for each class."""
        return () if self.classes is None else (len(self.classes),)

    @property
    def lone_classes(self) -> Array:
        """The labels that only one row has."""
        if self.classes is None:
            return np.empty(0)
        return self.classes[np.bincount(self.y, minlength=len(self.classes)) == 1]

    def with_columns(self, names: list[str]) -> Dataset:
        """Every row, with only these columns, in this order."""
        old = self.schema
        levels = {name: old.levels[name] for name in names if name in old.levels}
        schema = Schema(names, levels, [name for name in names if name in old.dates], old.named, old.reading)
        numbers = self.cells.numbers[:, [old.numeric.index(name) for name in schema.numeric]]
        codes = self.cells.codes[:, [list(old.levels).index(name) for name in levels]]
        return replace(self, schema=schema, cells=Cells(numbers, codes))

    def take(self, rows: Any) -> Dataset:
        """These rows, with the same columns, levels and classes."""
        weights = None if self.weights is None else self.weights[rows]
        index = np.asarray(self.index)[rows]
        return replace(self, cells=self.cells.take(rows), y=self.y[rows], weights=weights, index=index)
