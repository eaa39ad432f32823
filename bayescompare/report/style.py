"""Matplotlib figures in one style, without pyplot and without a lasting change to its settings."""

import io
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from bayescompare.report.colours import FAINT, GREY, INK, PALETTE
from bayescompare.support.quiet import quiet

_SETTINGS: dict[Any, Any] = {
    "text.parse_math": False,  # a column named "$ per $" is text
    "text.usetex": False,
    "svg.fonttype": "none",  # real text, for which the browser finds a font in any script
    "svg.hashsalt": "bayescompare",
    "svg.image_inline": True,
    "savefig.bbox": "standard",
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "font.size": 9.5,
    "text.color": INK,
    "axes.prop_cycle": f"cycler(color={PALETTE})",
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # a fixed position saves measuring every tick label
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.use_mathtext": False,
    "axes.formatter.useoffset": False,
    "grid.color": FAINT,
    "lines.linewidth": 1.6,
    "lines.markersize": 4,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "legend.handlelength": 1.4,
    **{f"{axis}tick.color": GREY for axis in "xy"},
    **{f"{axis}tick.labelcolor": INK for axis in "xy"},
    **{f"{axis}tick.labelsize": 9 for axis in "xy"},
}
_drawing = threading.RLock()  # Matplotlib has one set of settings for all threads


class Plot(Figure):
    """A figure that keeps the style when it is drawn, and shows in a notebook without pyplot."""

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with styled():
            super().savefig(*args, **kwargs)

    def _repr_svg_(self) -> str:
        return svg(self)


@contextmanager
def styled() -> Iterator[None]:
    """Apply the style inside the block. Registered figures and sections already run in one."""
    with quiet(), _drawing:
        # `rc_context` would restore every setting, and so undo what another thread sets meanwhile.
        before = {key: mpl.rcParams[key] for key in _SETTINGS}
        try:
            mpl.rcParams.update(_SETTINGS)
            yield
        finally:
            mpl.rcParams.update(before)


def new_figure(
    rows: int = 1,
    columns: int = 1,
    *,
    size: tuple[float, float] = (4.8, 3.1),
    left: float = 0.68,
    bottom: float = 0.52,
    top: float = 0.28,
    right: float = 0.15,
    gap: tuple[float, float] = (0.3, 0.45),
    **shared: Any,
) -> tuple[Figure, Any]:
    """A figure and its axes, as from `plt.subplots`. Size and margins are in inches; `gap` is relative."""
    width, height = size
    figure = Plot(figsize=size)
    margins = {"left": left / width, "right": 1 - right / width, "wspace": gap[0], "hspace": gap[1]}
    margins |= {"bottom": bottom / height, "top": 1 - top / height}
    axes = figure.subplots(rows, columns, gridspec_kw=margins, **shared)
    for panel in figure.axes:
        panel.locator_params(nbins=5)
    return figure, axes


def log_axis(axes: Axes, which: str = "x") -> None:
    """Make an axis logarithmic, with plain labels. Matplotlib's own are TeX, which is off here."""
    axes.set(**{f"{which}scale": "log"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    low, high = axis.get_data_interval()
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if 0 < high < 100 * low else (1,), numticks=7))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_locator(NullLocator())


def shorten(label: object, most: int = 28) -> str:
    """A label cut in the middle to fit a fixed margin; names often differ only at one end."""
    text = " ".join(str(label).split())
    return text if len(text) <= most else f"{text[: most - most // 3 - 1]}…{text[-(most // 3) :]}"


def svg(figure: Figure) -> str:
    """The figure as an `<svg>` element."""
    buffer = io.StringIO()
    with styled():
        figure.savefig(
            buffer, format="svg", dpi=110, metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
        )
    drawing = buffer.getvalue()
    # Matplotlib's one style rule selects "*", so it would apply to the whole page.
    return re.sub(r"<style.*?</style>", "", drawing[drawing.index("<svg") :], count=1, flags=re.DOTALL)
