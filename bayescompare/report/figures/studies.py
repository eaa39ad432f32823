"""Figures of the studies that resample: errors against size, complexity and the number of columns."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bayescompare.report import hooks
from bayescompare.report.colours import BLUE, GREEN, GREY, INK, ORANGE, VERMILION, colours
from bayescompare.report.style import log_axis, new_figure, shorten
from bayescompare.studies.bias_variance import BiasVariance
from bayescompare.studies.complexity import Overfitting, TradeOff
from bayescompare.studies.curves import LearningCurves
from bayescompare.studies.error_estimates import ErrorEstimates
from bayescompare.studies.refitting.resampling import standard_error
from bayescompare.studies.selection_curve import SelectionCurve

PART_COLOURS = {"bias2": BLUE, "variance": VERMILION, "noise": GREY, "risk": INK}


def curve(axes: Axes, x: Any, mean: Any, se: Any, colour: str, label: str | None = None) -> Any:
    """A line in a band of one standard error."""
    mean, se = np.asarray(mean), np.asarray(se)
    axes.fill_between(x, mean - se, mean + se, color=colour, alpha=0.15, linewidth=0)
    return axes.plot(x, mean, "o-", color=colour, markersize=3, label=label)[0]


def keep_readable(axes: Axes, means: Any) -> None:
    """Use a logarithmic y axis if a few very large errors would flatten the rest."""
    values = np.ravel(means)[np.isfinite(np.ravel(means))]
    if values.min() > 0 and values.max() > 4 * np.median(values):
        log_axis(axes, "y")
        axes.set_ylim(values.min() / 1.3, min(values.max(), 1e4 * np.median(values)) * 1.3)


def draw_learning_curves(axes: Axes, result: LearningCurves) -> None:
    colour, means = colours(result.errors), {name: e.mean(axis=0) for name, e in result.errors.items()}
    lines = [
        curve(axes, result.sizes, means[name], standard_error(errors), colour[name])
        for name, errors in result.errors.items()
    ]
    for before, _, rows, _ in result.crossings.query("clear").itertuples(index=False):
        height = np.interp(np.log(rows), np.log(result.sizes), means[before])
        axes.plot(rows, height, "o", markersize=9, markerfacecolor="none", color=INK)
    # Passed explicitly, since Matplotlib would hide a line whose label starts with "_".
    axes.legend(lines, map(shorten, result.errors))
    axes.set(xlabel="training rows", ylabel=f"held-out {result.loss.label}")
    log_axis(axes, "x")
    keep_readable(axes, list(means.values()))


@hooks.figure.register
def _(result: BiasVariance) -> Figure:
    figure, axes = new_figure(size=(4.8, 2.3), left=1.0)
    shown, start = result.labels | {"risk": "risk"}, 0.0
    for place, part in enumerate(shown):
        value, start = getattr(result, part), 0.0 if part == "risk" else start
        axes.barh(
            place, value, 0.6, left=start, color=PART_COLOURS[part], xerr=result.se[part], ecolor=ORANGE
        )
        start += value
    axes.set_yticks(range(len(shown)), list(shown.values()))
    axes.set(xlabel=f"{result.loss.label} (± Monte Carlo error)", ylim=(len(shown) - 0.5, -0.5))
    return figure


def _positions(axis: pd.Index) -> Any:
    return axis.to_numpy(float) if axis.dtype.kind in "fiu" else np.arange(len(axis))


def _label_sweep(axes: Axes, axis: pd.Index) -> None:
    axes.set_xlabel(shorten(axis.name))
    if axis.dtype.kind not in "fiu":
        axes.set_xticks(range(len(axis)), [shorten(value, max(6, 56 // len(axis))) for value in axis])
    elif axis.min() > 0 and axis.max() > 50 * axis.min():
        log_axis(axes, "x")
    elif axis.dtype.kind != "f":
        axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))


def draw_trade_off(axes: Axes, result: TradeOff) -> None:
    x, first = _positions(result.axis), result.results[0]
    for part, label in ({"risk": "risk"} | first.labels).items():
        values = [getattr(each, part) for each in result.results]
        curve(axes, x, values, [each.se[part] for each in result.results], PART_COLOURS[part], label)
    risks = np.array([each.risk for each in result.results])
    axes.axvline(x[risks.argmin()], color=GREY, linestyle=":", linewidth=1)
    # A part can be 0, so clip the axis instead of making it logarithmic.
    if risks.max() > 8 * risks.min() > 0:
        axes.set_ylim(-0.2 * risks.min(), 8 * risks.min())
    axes.set_ylabel(first.loss.label)
    bottom, top = axes.get_ylim()  # the curves fill the axes, so add space above them for the legend
    axes.set_ylim(bottom, top + 0.12 * (top - bottom))
    axes.legend(loc="upper center", ncols=4, borderaxespad=0, columnspacing=1, frameon=True, edgecolor="none")
    _label_sweep(axes, result.axis)


def draw_overfitting(axes: Axes, result: Overfitting) -> None:
    x, means = _positions(result.axis), {name: e.mean(axis=0) for name, e in result.errors.items()}
    for (name, errors), colour in zip(result.errors.items(), (BLUE, GREEN, INK), strict=False):
        curve(axes, x, means[name], standard_error(errors), colour, name)
    if (marked := result.overfits).any():
        ring: dict[str, Any] = {"markersize": 9, "markerfacecolor": "none", "color": VERMILION}
        axes.plot(x[marked], means[result.judge][marked], "o", label="overfits", **ring)
    axes.set_ylabel(result.loss.label)
    axes.legend()
    _label_sweep(axes, result.axis)
    keep_readable(axes, list(means.values()))


CURVES: dict[type, Any] = {
    LearningCurves: draw_learning_curves,
    Overfitting: draw_overfitting,
    TradeOff: draw_trade_off,
}


@hooks.figure.register
def _(result: LearningCurves | Overfitting | TradeOff) -> Figure:
    figure, axes = new_figure(left=0.85)
    CURVES[type(result)](axes, result)
    return figure


@hooks.figure.register
def _(result: ErrorEstimates) -> Figure:
    figure, axes = new_figure(size=(4.8, 2.6), left=0.95)
    table = result.table
    places = np.arange(len(table))
    axes.errorbar(table["error"], places, xerr=table["se"].fillna(table["mcse"]), fmt="o", color=BLUE)
    if "true" in table.index:
        axes.axvline(result["true"], color=GREY, linestyle=":", linewidth=1)
    axes.set_yticks(places, table.index)
    axes.set(xlabel=f"{result.loss.label} (± standard error)", ylim=(len(table) - 0.5, -0.5))
    return figure


@hooks.figure.register
def _(result: SelectionCurve) -> Figure:
    figure, axes = new_figure(left=0.85)
    counts = np.arange(len(result.errors)) + 1
    curve(axes, counts, result.errors, result.differences[1][1:-1], BLUE, "best k columns (± paired se)")
    axes.axhline(result.all_columns_error, color=GREY, linestyle="--", linewidth=1, label="all columns")
    axes.axvline(result.best_k, color=VERMILION, linestyle=":", label=f"kept: {result.best_k}")
    axes.xaxis.set_major_locator(MaxNLocator(10, integer=True, min_n_ticks=1))
    axes.set(xlabel="k", ylabel=f"held-out {result.loss.label}")
    axes.legend()
    return figure
