"""Estimates with intervals: a responsive table on a page, and a forest plot in a figure."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bayescompare.report.colours import GREY, INK
from bayescompare.report.style import new_figure, shorten


@dataclass
class Interval:
    label: str
    colour: str
    lower: float
    centre: float
    upper: float
    cells: list[str]
    mark: float | None = None  # a second estimate, drawn as a diamond
    note: str = ""


@dataclass
class Intervals:
    heading: str  # the heading above the rows' labels
    axis: str
    columns: list[str]
    rows: list[Interval] = field(default_factory=list)
    caption: str = ""
    mark: str = ""  # the legend for the diamond
    minor: tuple[str, ...] = ()  # the columns that are hidden on a narrow screen
    notes_in_plot: bool = False  # whether a row's label cannot be read without its note
    template: ClassVar[str] = "intervals.html"

    @cached_property
    def limits(self) -> tuple[float, float]:
        values = [0.0, *(v for row in self.rows for v in (row.lower, row.upper, row.mark or 0.0))]
        margin = 0.04 * (max(values) - min(values)) or 1.0
        return min(values) - margin, max(values) + margin

    @cached_property
    def ticks(self) -> list[tuple[float, str]]:
        low, high = self.limits
        values = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high)
        return [(v, f"{v + 0:,.6g}".replace("-", "−")) for v in values if low <= v <= high]

    def place(self, value: float) -> str:
        """A value's horizontal position, as a CSS percentage."""
        low, high = self.limits
        return f"{(value - low) / (high - low):.1%}"

    def figure(self) -> Figure:
        labels = [shorten(row.label, 34) for row in self.rows]
        notes = [shorten(row.note, 28) for row in self.rows] if self.notes_in_plot else []
        left, right = 0.3 + 0.075 * max(map(len, labels)), 0.15 + 0.07 * max(map(len, notes), default=0)
        figure, axes = new_figure(
            size=(left + 3.65 + right, 0.9 + 0.27 * len(labels)), left=left, right=right
        )
        for height, note in enumerate(notes):
            axes.text(
                1.02, height, note, transform=axes.get_yaxis_transform(), va="center", color=GREY, size=8.5
            )
        axes.axvline(0, color=GREY, linewidth=0.8)
        for height, row in enumerate(self.rows):
            axes.plot([row.lower, row.upper], [height, height], color=row.colour, linewidth=2)
            axes.plot(row.centre, height, "o", color=row.colour, markersize=6)
        if self.mark:
            marks = [row.mark for row in self.rows]
            axes.plot(marks, range(len(marks)), "D", color=INK, fillstyle="none", label=self.mark)
            axes.legend(loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0, borderpad=0)
        axes.set_yticks(range(len(labels)), labels)
        axes.set(xlabel=shorten(self.axis, 50), xlim=self.limits, ylim=(len(labels) - 0.4, -0.6))
        return figure
