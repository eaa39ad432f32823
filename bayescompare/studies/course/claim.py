"""A claim, its checks, and the numbers that its figure shows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from bayescompare.support.results import Result, json_number


@dataclass(frozen=True)
class Check:
    """A computed value that must lie below, or above, a limit. NaN fails either way."""

    name: str
    value: float
    side: Literal["<", ">"]
    limit: float

    @property
    def passed(self) -> bool:
        return bool(self.value < self.limit if self.side == "<" else self.value > self.limit)


@dataclass(frozen=True)
class Series:
    """A line or points in a panel. A "boundary" is the contour `z = 0` on the grid of `x` and `y`."""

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
    """One classic claim, with the checks and figures that demonstrate it. A `Course` holds nine.

    Attributes
    ----------
    number : int
        The claim's position in the course, from 1.
    name : str
        The claim, in one sentence.
    sentences : list of str
        Its explanation.
    checks : list of Check
        Each has a `name`, a computed `value`, and the `limit` and `side` that the value must respect.
    panels : list
        What the figure shows. Each item is a `Panel`, or a title and a study's result.

    Examples
    --------
    >>> import numpy as np
    >>> from bayescompare.studies.course import LESSONS
    >>> claim = LESSONS[0](np.random.default_rng(0))
    >>> claim.name
    'The logistic log-likelihood is concave, and least squares is the Gaussian MLE'
    >>> claim.table["holds"].tolist()
    [True, True, True, True]
    """

    number: int
    name: str
    sentences: list[str]
    checks: list[Check]
    panels: list[Panel | tuple[str, Result]]

    @property
    def passed(self) -> bool:
        """Whether every check holds."""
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
        """Give the outcome as plain values, ready for `json.dumps`.

        Returns
        -------
        dict
            The keys "number", "claim", "passed" and "checks".
        """
        checks = [
            vars(check) | {"value": json_number(check.value), "passed": check.passed} for check in self.checks
        ]
        return {"number": self.number, "claim": self.name, "passed": self.passed, "checks": checks}


def max_abs_difference(first: Any, second: Any) -> float:
    return float(np.max(np.abs(np.subtract(first, second))))


def new_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31))
