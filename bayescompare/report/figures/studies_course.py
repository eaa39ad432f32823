"""Figures and sections of the course."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayescompare.report import hooks
from bayescompare.report.blocks import Picture, Row, TableBlock
from bayescompare.report.colours import GREY, INK, ORANGE, colours
from bayescompare.report.figures.studies import CURVES
from bayescompare.report.figures.studies_columns import draw_path
from bayescompare.report.style import log_axis, new_figure
from bayescompare.studies.course.claim import Claim, Panel
from bayescompare.studies.path import PenaltyPath
from bayescompare.support.results import Result

_STUDIES: dict[type, Any] = CURVES | {PenaltyPath: draw_path}
_STYLES: dict[str, dict[str, Any]] = {
    "line": {},
    "dashed": {"linestyle": "--", "linewidth": 1.2, "color": INK},
    "thin": {"linewidth": 0.8, "alpha": 0.6},
    "points": {"linestyle": "", "marker": "o", "alpha": 0.75, "markeredgewidth": 0, "markersize": 5},
    "cloud": {"linestyle": "", "marker": "o", "alpha": 0.6, "markeredgewidth": 0, "markersize": 3.5},
}


def _draw(axes: Axes, panel: Panel | tuple[str, Result]) -> None:
    if isinstance(panel, tuple):
        _STUDIES[type(panel[1])](axes, panel[1])
        axes.set_title(panel[0])
        return
    colour = colours(series.label for series in panel.series if series.kind not in ("dashed", "cloud"))
    backdrop = iter([GREY, ORANGE])
    for series in panel.series:
        own = next(backdrop) if series.kind == "cloud" else colour.get(series.label)
        if series.kind == "boundary":
            axes.contour(series.x, series.y, series.z, [0], colors=own, linewidths=2, zorder=3)
            lines = axes.plot([], [], color=own)
        else:
            style: dict[str, Any] = {"color": own}
            lines = axes.plot(series.x, series.y, **style | _STYLES[series.kind])
        lines[0].set_label(series.label)
    axes.set(title=panel.title, xlabel=panel.x_label, ylabel=panel.y_label)
    axes.legend(frameon=True, edgecolor="none")
    for which in panel.logarithmic:
        log_axis(axes, which)


@hooks.figure.register
def _(result: Claim) -> Figure:
    count = len(result.panels)
    figure, grid = new_figure(count, size=(4.8, 3.1 * count), left=0.75, gap=(0, 0.35), squeeze=False)
    for axes, panel in zip(grid.flat, result.panels, strict=True):
        _draw(axes, panel)
    return figure


@hooks.sections.register
def _(result: Claim) -> list[Any]:
    """A figure for each panel, so that they sit side by side on a wide screen and stack on a phone."""
    pictures = []
    for panel in result.panels:
        figure, axes = new_figure(left=0.75)
        _draw(axes, panel)
        pictures.append(Picture(figure))
    return [*result.findings, Row(pictures), TableBlock(result.table)]
