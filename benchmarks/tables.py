"""The tables that fits are timed on."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from sklearn import datasets

# Rows, columns, the correlation between neighbouring columns, and whether columns have their own units.
SHAPES = [
    (500, 30, 0.0, False),
    (10_000, 50, 0.9, True),
    (200_000, 100, 0.0, False),
    (200_000, 100, 0.9, True),
    (5_000, 1_000, 0.0, False),
    (5_000, 1_000, 0.9, False),
    (500, 5_000, 0.5, False),
]


@dataclass
class Table:
    name: str
    X: np.ndarray
    y: np.ndarray
    classes: int  # 0 for regression


def simulated(rows: int, columns: int, correlation: float, raw: bool, classes: int, seed: int = 0) -> Table:
    """A tenth of the columns matter, and at least 5 but no more than 50."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((columns, rows))
    for column in range(1, columns):
        X[column] = correlation * X[column - 1] + np.sqrt(1 - correlation**2) * X[column]
    X = np.ascontiguousarray(X.T)
    useful = rng.choice(columns, int(np.clip(columns // 10, 5, 50)), replace=False)
    scores = X[:, useful] @ rng.normal(scale=1.5 / np.sqrt(len(useful)), size=(len(useful), classes or 1))
    y = (
        (scores + rng.gumbel(size=scores.shape)).argmax(1)
        if classes
        else scores[:, 0] + rng.normal(size=rows)
    )
    if raw:
        X = (X + rng.normal(scale=3, size=columns)) * 10 ** rng.uniform(-1, 2, columns)
    traits = f", correlation {correlation}" * (correlation > 0) + ", raw scales" * raw
    return Table(f"{rows:,} × {columns:,}{traits}", X, y, classes)


def real(classes: int) -> Iterator[Table]:
    if classes == 0:
        loaded = {"diabetes": datasets.load_diabetes(return_X_y=True, scaled=False)}
    elif classes == 2:
        loaded = {"breast cancer": datasets.load_breast_cancer(return_X_y=True)}
    else:
        loaded = {
            "wine": datasets.load_wine(return_X_y=True),
            "digits": datasets.load_digits(return_X_y=True),
        }
    for name, (X, y) in loaded.items():
        X, count = X[:, X.std(0) > 0], len(set(y)) if classes else 0
        yield Table(f"{name}, raw scales", X, y, count)
        yield Table(f"{name}, standardised", (X - X.mean(0)) / X.std(0), y, count)


def tables(classes: int, seed: int = 0) -> Iterator[Table]:
    yield from real(classes)
    for shape in SHAPES:
        yield simulated(*shape, classes, seed)
