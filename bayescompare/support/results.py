"""The base of every result: a title, a table and findings, shown by `bayescompare.report`."""

from __future__ import annotations

import math
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Result:
    """A result that displays itself in a terminal, in a notebook and as a plot.

    A subclass that is a dataclass needs `repr=False`, to keep the `__repr__` defined here.
    """

    @property
    def title(self) -> str:
        """A one-line heading for the result."""
        raise NotImplementedError

    @property
    def table(self) -> pd.DataFrame:
        """The result's main numbers, as a data frame."""
        raise NotImplementedError

    @property
    def findings(self) -> list[str]:
        """What the numbers mean for this data, in plain sentences."""
        raise NotImplementedError

    def plot(self) -> Figure:
        """Draw the result's main figure.

        Returns
        -------
        matplotlib.figure.Figure
            A figure that is not registered with pyplot. It displays in a notebook, and has `savefig`.

        Raises
        ------
        InputError
            If this kind of result has no figure.
        """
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
    from bayescompare.report import display  # the one exception to the order of imports

    return display
