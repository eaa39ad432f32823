"""The base of every result: a title, a table and findings, shown by `bayescompare.report`."""

from __future__ import annotations

import math
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Result:
    """Displays itself in a terminal, a notebook and a plot. Dataclasses need `repr=False`."""

    @property
    def title(self) -> str:
        raise NotImplementedError

    @property
    def table(self) -> pd.DataFrame:
        raise NotImplementedError

    @property
    def findings(self) -> list[str]:
        """What the numbers say for this data, in plain sentences."""
        raise NotImplementedError

    def plot(self) -> Figure:
        """The result's main figure."""
        return _display().figure(self)

    def __repr__(self) -> str:
        return _display().text(self)

    def __str__(self) -> str:
        return _display().portable_text(self)

    def _repr_html_(self) -> str:
        return _display().html(self)


def json_number(value: float) -> float | None:
    """Strict JSON has no NaN and no infinity."""
    return float(value) if math.isfinite(value) else None


def _display() -> ModuleType:
    from bayescompare.report import display  # the one import that runs upwards

    return display
