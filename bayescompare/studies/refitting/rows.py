"""Rows of a table or a simulation, in a form on which our estimators and any other can be refitted."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from bayescompare.data.columns import read_features
from bayescompare.data.dataset import Cells, Dataset, Schema
from bayescompare.data.frames import frame_of
from bayescompare.data.simulation import Simulation
from bayescompare.data.targets import as_array, collected, read_classes, read_numbers, target_vector
from bayescompare.data.tasks import TASKS, decide_task
from bayescompare.support.arguments import require_count, require_option
from bayescompare.support.arrays import Array
from bayescompare.support.errors import InputError


@dataclass(eq=False)
class Source:
    """A whole table, as the user gave it or as a dataset. Each form is derived once, when needed."""

    X: Any
    y: Array
    classes: Array | None
    target: str = "y"
    given: Dataset | None = None
    typed: dict[str, Dataset] = field(default_factory=dict)

    def features(self) -> Any:
        if self.X is None and self.given is not None:
            self.X = frame_of(self.given.cells, self.given.schema)
        return self.X

    def dataset(self, categorical: Any = None) -> Dataset:
        if self.given is not None:
            return self.given
        if (key := repr(categorical)) not in self.typed:
            schema, cells = read_features(self.X, categorical)
            index = np.arange(len(self.y))
            self.typed[key] = Dataset(schema, cells, self.y, self.classes, None, self.target, index)
        return self.typed[key]


@dataclass(frozen=True, eq=False)
class Rows:
    """Some rows of a source, repeats allowed."""

    source: Source
    positions: Array | None = None  # None is all of them

    @classmethod
    def of(cls, X: Any, y: Any = None, *, classify: bool | None = None) -> Rows:
        """From a table and its target, or from a `Dataset`. By default the target decides the task."""
        if isinstance(X, Dataset):
            if classify not in (None, X.classes is not None):
                raise InputError("A classifier needs class labels as its target, and a regressor numbers.")
            data = replace(X, index=np.arange(len(X)))
            return cls(Source(None, X.y, X.classes, X.target, data))
        X, y = collected(X), collected(y)
        table = X if hasattr(X, "shape") else as_array(X, "X")
        if (count := table.shape[0] if table.shape else 0) < 2:
            raise InputError(f"X has {count} sample(s); a study needs a table of at least 2 rows.")
        values, name = target_vector(y, count), str(getattr(y, "name", None) or "y")
        if values.dtype.kind == "f":
            read_numbers(values)  # raises on missing values, which would mislead the choice of task
        if classify is None:
            series = y.rename(name) if isinstance(y, pd.Series) else pd.Series(values, name=name)
            classify = decide_task(series.infer_objects())[0] == "classification"
        target, classes = read_classes(values) if classify else (read_numbers(values), None)
        if classes is not None and len(classes) < 2:
            raise InputError(f"y has one class, {str(classes[0])!r}; a study needs at least two.")
        return cls(Source(table, target, classes, name))

    @classmethod
    def simulated(cls, simulation: Simulation, rng: np.random.Generator, count: int) -> tuple[Rows, Array]:
        """New rows, and the truth at each."""
        X, truth = simulation.draw_truth(rng, count)
        classes = np.arange(truth.shape[1]) if truth.ndim == 2 else None
        return cls(Source(X, simulation.draw_y(rng, truth), classes)), truth

    def __len__(self) -> int:
        return len(self.source.y if self.positions is None else self.positions)

    @property
    def y(self) -> Array:
        """Numbers, or positions in `classes`."""
        return self.source.y if self.positions is None else self.source.y[self.positions]

    @property
    def classes(self) -> Array | None:
        return self.source.classes

    @property
    def labels(self) -> Array:
        """The target with the user's own labels."""
        return self.y if self.classes is None else self.classes[self.y]

    @property
    def X(self) -> Any:
        table = self.source.features()
        return table if self.positions is None else getattr(table, "iloc", table)[self.positions]

    def dataset(self, categorical: Any = None) -> Dataset:
        whole = self.source.dataset(categorical)
        return whole if self.positions is None else whole.take(self.positions)

    def take(self, rows: Array) -> Rows:
        return Rows(self.source, rows if self.positions is None else self.positions[rows])

    def with_columns(self, positions: Sequence[int] | Array, categorical: Any = None) -> Rows:
        """These rows, with only these columns, in this order."""
        data, table = self.dataset(categorical), self.X if self.source.given is None else None
        narrow = data.with_columns([data.schema.names[position] for position in positions])
        table = None if table is None else getattr(table, "iloc", table)[:, np.asarray(positions).tolist()]
        return Rows(Source(table, data.y, data.classes, data.target, narrow))

    def shuffled_order(self, rng: np.random.Generator) -> Array:
        """A random order in which every prefix is stratified, starting with one row of each class."""
        order = rng.permutation(len(self))
        if self.classes is None:
            return order
        y = self.y[order]
        grouped, sizes = np.argsort(y, kind="stable"), np.bincount(y)
        place = np.arange(len(y)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        due = np.where(place == 0, 0, place + 0.5) / np.repeat(sizes, sizes)
        return order[grouped[np.lexsort((grouped, due))]]

    def at_most(self, count: int | None, rng: np.random.Generator) -> Rows:
        """A stratified subsample."""
        if count is None or len(self) <= count:
            return self
        return self.take(np.sort(self.shuffled_order(rng)[: require_count("max_rows", count, 2)]))


def sample_note(rows: Rows, whole: Rows) -> str:
    """The sentence for a study that used only some of a table's rows; empty if it used all."""
    if len(rows) == len(whole):
        return ""
    return (
        f"This study uses a sample of {len(rows):,} of the {len(whole):,} rows, so its figures cannot be "
        "compared with those from the whole table."
    )


def rows_or_simulation(data: Any, y: Any, classify: bool) -> Rows | Simulation:
    """Interpret a study's data arguments: a `Simulation`, `X, y`, or the pair `(X, y)`."""
    if not isinstance(data, Simulation):
        return Rows.of(*data if y is None and isinstance(data, tuple) else (data, y), classify=classify)
    if y is not None:
        raise InputError("A Simulation draws its own y; leave y out, and give other arguments by name.")
    if classify and data.noise_sd:
        raise InputError("A classifier needs a Simulation without noise_sd, whose truth gives probabilities.")
    if not classify and data.noise_sd is None:
        raise InputError("A regressor needs a Simulation with a noise_sd, which may be 0.")
    return replace(data, noise_sd=None) if classify else data


def wants_classes(task: str | None) -> bool | None:
    require_option("task", task, (*TASKS, None))
    return None if task is None else task == "classification"


def columns_of(schema: Schema, cells: Cells) -> list[Array]:
    """Each column in the table's order: floats for numbers, integer codes for levels."""
    numbers, codes = iter(cells.numbers.T), iter(cells.codes.T)
    return [next(codes if name in schema.levels else numbers) for name in schema.names]
