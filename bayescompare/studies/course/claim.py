"""A claim, its checks, and the numbers that its figure shows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from bayescompare.support.results import Result, json_number


@dataclass(frozen=True)
class Check:
    """A computed value, and the side of a limit that it must lie on. NaN lies on neither."""

    name: str
    value: float
    side: Literal["<", ">"]
    limit: float

    @property
    def passed(self) -> bool:
        return bool(self.value < self.limit if self.side == "<" else self.value > self.limit)


@dataclass(frozen=True)
class Series:
    """Something to draw. A "boundary" is where `z`, on the grid of `x` and `y`, is 0."""

    label: str
    x: Any
    y: Any
    kind: Literal["line", "dashed", "thin", "points", "cloud", "boundary"] = "line"
    z: Any = None


@dataclass(frozen=True)
class Panel:
    title: str
    x_label: str
    y_label: str
    series: list[Series]
    logarithmic: str = ""  # "x", "y" or "xy"


@dataclass(frozen=True, eq=False, repr=False)
class Claim(Result):
    number: int
    name: str
    sentences: list[str]
    checks: list[Check]
    panels: list[Panel | tuple[str, Result]]  # a study is drawn in its own way, under a title

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)

    @property
    def title(self) -> str:
        return f"{self.number}. {self.name}"

    @property
    def findings(self) -> list[str]:
        return self.sentences

    @property
    def table(self) -> pd.DataFrame:
        rows = [(c.name, float(c.value), f"{c.side} {c.limit:g}", c.passed) for c in self.checks]
        return pd.DataFrame(rows, columns=["check", "value", "needed", "holds"])

    def to_dict(self) -> dict[str, Any]:
        checks = [
            vars(check) | {"value": json_number(check.value), "passed": check.passed} for check in self.checks
        ]
        return {"number": self.number, "claim": self.name, "passed": self.passed, "checks": checks}


def largest_gap(first: Any, second: Any) -> float:
    return float(np.max(np.abs(np.subtract(first, second))))


def new_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31))
