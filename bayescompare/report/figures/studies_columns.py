"""Figures of the studies about columns: their ranking, their coefficients' path, and surfaces on two."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter

from bayescompare.report import hooks
from bayescompare.report.colours import BLUE, GREY, INK, PALETTE, VERMILION
from bayescompare.report.style import log_axis, new_figure, shorten
from bayescompare.studies.path import PenaltyPath
from bayescompare.studies.selection import FeatureRanking
from bayescompare.studies.surfaces import MIN_AGREEMENT, Surface, Surfaces
from bayescompare.support.arrays import Array

MOST_BARS, MOST_LINES, MOST_POINTS, MOST_CLASSES = 15, 60, 300, 12


@hooks.figure.register
def _(result: FeatureRanking) -> Figure:
    table = result.table.head(MOST_BARS)
    labels, places = [shorten(name, 24) for name in table.index], np.arange(len(table))
    figure, axes = new_figure(
        size=(4.8, 1.0 + 0.17 * max(len(table), 4)), left=0.3 + 0.072 * max(map(len, labels))
    )
    above = table["score"] - result.floor
    axes.barh(places, above, 0.7, left=result.floor, xerr=table["se"], color=BLUE, ecolor=GREY, label="alone")
    if "adds" in table and "information" in result.measure:
        axes.plot(table["adds"], places, "D", color=VERMILION, label="added to those above", clip_on=False)
        axes.legend(loc="lower right", bbox_to_anchor=(1, 0.98), ncols=2, borderaxespad=0, columnspacing=1)
    elif len(table) < len(result.names):
        axes.set_title(f"The best {len(table)} of {len(result.names):,}")
    axes.set_yticks(places, labels)
    axes.set(xlabel=result.measure, ylim=(len(table) - 0.4, -0.6))
    return figure


def draw_path(axes: Axes, result: PenaltyPath, named: int = len(PALETTE)) -> tuple[list[Line2D], list[str]]:
    """Colours the terms with the largest effects at the model's strength, and returns their legend."""
    effects, strengths = result.leading_effects, result.prior_strengths
    order = np.lexsort((-np.abs(effects).sum(axis=0), -np.abs(effects[result.chosen_step])))
    if len(rest := order[named:MOST_LINES]):
        axes.plot(strengths, effects[:, rest], color=GREY, linewidth=0.6, alpha=0.5)
    lines = [
        axes.plot(strengths, effects[:, term], color=colour)[0]
        for term, colour in zip(order[:named], PALETTE, strict=False)
    ]
    lines.append(axes.axvline(strengths[result.chosen_step], color=INK, linestyle=":", linewidth=1.2))
    # Near separation the weights diverge at weak penalties, and would flatten all the other curves.
    if 0 < (limit := 3 * np.abs(effects[result.chosen_step]).max()) < np.abs(effects).max() / 2:
        limit = max(limit, np.abs(effects[len(effects) // 2]).max())
        low, high = axes.get_ylim()
        axes.set_ylim(max(low, -limit), min(high, limit))
    log_axis(axes, "x")
    axes.invert_xaxis()
    axes.set(xlabel=result.penalty, ylabel="effect per sd")
    return lines, [*(shorten(result.terms[term], 24) for term in order[:named]), "the model's strength"]


@hooks.figure.register
def _(result: PenaltyPath) -> Figure:
    legend_height = 0.18 * (min(len(result.terms), len(PALETTE)) // 2 + 1)
    figure, axes = new_figure(size=(4.8, 2.9 + legend_height), top=0.15 + legend_height)
    figure.legend(*draw_path(axes, result), loc="upper center", ncols=2, labelspacing=0.3)
    return figure


def _class_colours(count: int) -> Array:
    more = [*PALETTE, INK, *colormaps["tab20b"].colors[::2], *colormaps["tab20"].colors]  # type: ignore[attr-defined]
    return to_rgba_array([more[at % len(more)] for at in range(count)])[:, :3]


def _extent(result: Surfaces) -> tuple[float, float, float, float]:
    half_steps = [(axis[1] - axis[0]) / 2 for axis in result.grid]
    (left, right), (low, high) = ((a[0] - h, a[-1] + h) for a, h in zip(result.grid, half_steps, strict=True))
    return left, right, low, high


def draw_surface(axes: Axes, result: Surfaces, name: str) -> Any:
    """One model's panel. Returns its image."""
    surface, data, rng = result.surfaces[name], result.data, np.random.default_rng(0)
    shown = rng.permutation(len(data))[:MOST_POINTS]
    is_level = np.array([column in data.schema.levels for column in result.columns])
    points = result.points[shown] + is_level * rng.uniform(-0.3, 0.3, (len(shown), 2))
    smooth = "nearest" if is_level.any() else "bilinear"
    place: dict[str, Any] = {
        "extent": _extent(result),
        "origin": "lower",
        "aspect": "auto",
        "interpolation": smooth,
    }
    dots: dict[str, Any] = {"s": 9, "edgecolors": "white", "linewidths": 0.3, "rasterized": True}
    if data.classes is None:
        scale: dict[str, Any] = dict(zip(("vmin", "vmax"), np.quantile(data.y, [0.01, 0.99]), strict=True))
        image = axes.imshow(surface.prediction, cmap="viridis", **scale, **place)
        axes.scatter(points[:, 0], points[:, 1], c=data.y[shown], cmap="viridis", **scale, **dots)
        if surface.sd is not None:
            _draw_sd(axes, result, surface.sd)
    else:
        palette = _class_colours(len(data.classes))
        image = axes.imshow(_tinted(surface, palette), **place)
        axes.scatter(points[:, 0], points[:, 1], c=palette[data.y[shown]], **dots)
    axes.set(xlim=place["extent"][:2], ylim=place["extent"][2:], title=shorten(name, 22))
    for axis, column in zip((axes.xaxis, axes.yaxis), result.columns, strict=True):
        _label_ticks(axis, data.schema.levels.get(column), column in data.schema.dates)
    return image


def _tinted(surface: Surface, palette: Array) -> Array:
    """The likeliest class's colour, paler where its probability is low, and grey where draws disagree."""
    strength = 0.1 + 0.35 * surface.prediction.max(axis=2, keepdims=True) ** 2
    colour = 1 - strength * (1 - palette[surface.prediction.argmax(axis=2)])
    if surface.agreement is None:
        return colour
    # The grey fades in gradually, so that the grid's cells do not show.
    uncertainty = np.clip((MIN_AGREEMENT - surface.agreement[..., None]) * 25 + 0.5, 0, 1)
    return colour * (1 - uncertainty) + uncertainty * (0.3 + 0.45 * colour)


def _draw_sd(axes: Axes, result: Surfaces, sd: Array) -> None:
    levels = np.unique([float(f"{level:.2g}") for level in np.quantile(sd, [0.2, 0.7])])
    lines = axes.contour(*result.grid, sd, levels, colors="white", linewidths=0.8, linestyles="dashed")
    axes.clabel(lines, fmt="%g", fontsize=8)


def _label_ticks(axis: Any, levels: list[str] | None, is_date: bool) -> None:
    if levels:
        step = -(-len(levels) // 4) if axis.axis_name == "x" else -(-len(levels) // 8)
        axis.set_ticks(range(0, len(levels), step), [shorten(level, 7) for level in levels[::step]])
        return
    axis.get_major_locator().set_params(nbins=2 if is_date else 4)
    if is_date:
        axis.set_major_formatter(FuncFormatter(lambda days, _: str(np.datetime64(int(days), "D"))[:7]))


@hooks.figure.register
def _(result: Surfaces) -> Figure:
    count, classes = len(result.surfaces), result.data.classes
    rows, columns = -(-count // 2), min(count, 2)
    top = 0.85 if classes is None else 0.35 + 0.19 * -(-min(len(classes), MOST_CLASSES) // 3)
    size = (4.8, 0.55 + top + 1.85 * rows)
    figure, grid = new_figure(rows, columns, size=size, left=0.85, top=top, gap=(0.08, 0.22), squeeze=False)
    for place, (axes, name) in enumerate(zip(grid.flat, result.surfaces, strict=False)):
        image = draw_surface(axes, result, name)
        axes.tick_params(labelleft=place % 2 == 0, labelbottom=place + columns >= count)
    for axes in grid.flat[count:]:
        axes.remove()
    figure.supxlabel(shorten(result.columns[0], 50), fontsize=9.5)
    figure.supylabel(shorten(result.columns[1], 30), fontsize=9.5)
    if classes is None:
        bar = figure.add_axes((0.45, 1 - 0.25 / size[1], 0.48, 0.1 / size[1]))
        figure.colorbar(image, cax=bar, orientation="horizontal")
        bar.text(
            -0.03, 0.5, shorten(result.data.target, 24), transform=bar.transAxes, ha="right", va="center"
        )
    else:
        marks = [
            Line2D([], [], marker="o", linestyle="", color=tuple(c)) for c in _class_colours(len(classes))
        ]
        labels = [shorten(label, 16) for label in classes[:MOST_CLASSES]]
        figure.legend(marks[:MOST_CLASSES], labels, loc="upper center", ncols=3, labelspacing=0.3)
    return figure
