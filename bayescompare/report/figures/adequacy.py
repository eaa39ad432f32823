"""Calibration, residuals and predictive checks."""

from typing import Any

import numpy as np

from bayescompare.comparison import adequacy
from bayescompare.comparison.entries import Entry
from bayescompare.comparison.measures import Measures
from bayescompare.report.blocks import Picture, Row
from bayescompare.report.colours import GREY, INK
from bayescompare.report.intervals import Interval, Intervals
from bayescompare.report.style import new_figure, shorten
from bayescompare.studies.losses import is_imbalanced
from bayescompare.support.arrays import Array
from bayescompare.support.words import counted, in_words, number

# The targets, and predictions by leave-one-out and by folds.
type HeldOut = dict[str, tuple[Array, Array, Array]]

MOST_POINTS = 700
PATTERNS = {
    "flat": "shows no clear pattern",
    "curved": "bends, so the model misses some of the pattern",
    "rising": "rises, so the predictions stay too close to the average",
    "falling": "falls, so the predictions vary more than they should",
}


def adequacy_blocks(
    entries: dict[str, Entry], measures: dict[str, Measures], colour: dict[str, str]
) -> list[Any]:
    """`entries` are best first."""
    held_out = {
        name: (entry.data.y[entry.rows], entry.prediction, measures[name].on_folds)
        for name, entry in entries.items()
    }
    name, best = next(iter(entries.items()))
    if (classes := best.data.classes) is not None:
        return [Row([_calibration(held_out, classes, colour), _mistakes(held_out, colour)])]
    y, _, on_folds = held_out[name]
    # A model that is scored from its residuals is given one spread, as a linear regression is.
    one_spread = best.problem.has_noise_scale if best.problem else best.posterior is None
    residuals = _residuals(name, adequacy.residuals(y, on_folds), best.data.target, colour[name], one_spread)
    sampled = next(
        (other for other, entry in entries.items() if entry.problem and not entry.is_discrete), None
    )
    checks = [replication_picture(sampled, entries[sampled].posterior, colour[sampled])] if sampled else []
    return [Row([residuals, *checks])]


def _misses(misses: int, bins: int) -> str:
    if not misses:
        return f"in none of {counted(bins, 'bin')}"
    reading = (
        "which chance can explain" if adequacy.may_be_chance(misses, bins) else "more than chance explains"
    )
    return f"in {misses} of {counted(bins, 'bin')}, {reading}"


def _calibration(held_out: HeldOut, classes: Array, colour: dict[str, str]) -> Picture:
    curves = {name: adequacy.calibration(*values) for name, values in held_out.items()}
    name, best = next(iter(curves.items()))
    figure, axes = new_figure(size=(4.8, 3.5))
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, linestyle="--")
    axes.vlines(best.stated, best.lower, best.upper, color=colour[name], linewidth=1)
    lines = []
    for other, curve in curves.items():
        weight = (
            {"zorder": 3, "markersize": 5}
            if other == name
            else {"linewidth": 0.9, "markersize": 2.5, "alpha": 0.75}
        )
        shown = (curve.counts >= 5) | (other == name)
        lines += axes.plot(curve.stated[shown], curve.seen[shown], "o-", color=colour[other], **weight)
    axes.legend(lines, [shorten(other, 20) for other in curves], loc="upper left")
    event = f"“{shorten(classes[1], 22)}”" if len(classes) == 2 else "the likeliest class"
    axes.set(title="Calibration", xlabel=f"held-out probability of {event}", ylabel="share that came true")
    ends = np.concatenate([best.stated, best.lower, best.upper])
    low, high = (ends.min(), ends.max()) if is_imbalanced(held_out[name][0]) else (0, 1)
    limits = low - 0.03 * (high - low), high + 0.03 * (high - low)
    axes.set(xlim=limits, ylim=limits)
    sentence = (
        f"Rows are binned by their held-out probability. For {name}, that differs from the share that came "
        f"true by {100 * best.error:.1f} percentage points on average. The 95% interval misses the diagonal "
        f"{_misses(best.misses, len(best.counts))}."
    )
    worst = max(curves, key=lambda other: curves[other].error)
    if worst != name:
        sentence += f" Furthest off is {worst}, by {100 * curves[worst].error:.1f} points."
    return Picture(figure, sentence)


def _mistakes(held_out: HeldOut, colour: dict[str, str]) -> Intervals:
    found = {name: adequacy.mistakes(*values) for name, values in held_out.items()}
    rows = [
        Interval(
            name, colour[name], m.lower, m.expected, m.upper, [f"{m.expected:,.0f}", f"{m.made:,}"], m.made
        )
        for name, m in found.items()
    ]
    readings = [
        f"{reading.capitalize()}: {in_words(names)}."
        for reading in ("overconfident", "underconfident")
        if (names := [name for name in found if found[name].reading == reading])
    ]
    caption = (
        "A predictive check: the held-out rows that each model's own probabilities expect it to get wrong "
        "(dot and 95% range), against those it did (diamond). "
    ) + (" ".join(readings) or "Every model errs about as often as it expects to.")
    return Intervals("model", "mistakes", ["expected", "made"], rows, caption)


def _residuals(name: str, found: adequacy.Residuals, target: str, colour: str, one_spread: bool) -> Picture:
    shown = np.random.default_rng(0).permutation(len(found.residual))[:MOST_POINTS]
    figure, axes = new_figure(left=0.8)
    axes.plot(
        found.prediction[shown], found.residual[shown], "o", color=colour, alpha=0.4, markersize=3.5, mew=0
    )
    axes.axhline(0, color=GREY, linewidth=0.8)
    axes.plot(found.centre, found.mean, "o-", color=INK, linewidth=1.2, markersize=3)
    axes.set(
        title=f"Residuals of {shorten(name)}",
        xlabel=f"held-out prediction of {shorten(target, 22)}",
        ylabel="actual minus predicted",
    )
    spread = f"{number(found.spread_ratio, 2)} times as wide for high predictions as for low ones"
    if not found.uneven:
        spread += ", which is slight or may be chance"
    elif one_spread:
        spread += ", though the model assumes one spread"
    return Picture(
        figure, f"The mean residual (dark line) {PATTERNS[found.pattern]}. The spread is {spread}."
    )


def replication_picture(name: str, posterior: Any, colour: str) -> Picture:
    found, target = adequacy.replication(posterior), posterior.model.data.target
    figure, axes = new_figure()
    band = axes.stairs(
        found.upper, found.edges, baseline=found.lower, fill=True, color=colour, alpha=0.3, lw=0
    )
    real = axes.stairs(found.observed, found.edges, color=INK, linewidth=1.4)
    axes.legend([real, band], ["the data", "drawn from the model (95%)"], loc="upper right", ncols=2)
    axes.set(title=f"Predictive check of {shorten(name)}", xlabel=shorten(target), ylabel="rows")
    axes.set_ylim(0, 1.2 * max(found.upper.max(), found.observed.max()))
    misses = _misses(found.misses, len(found.observed))
    sentence = f"The data's histogram leaves the range of the model's own draws {misses}."
    if (rows := len(posterior.model.data)) > found.observed.sum():
        sentence += f" This is a sample of {found.observed.sum():,} of the {rows:,} rows."
    # Even a true model draws about one value in n below the least of n rows.
    if found.below > max(0.02, 4 / rows):
        sentence += (
            f" {found.below:.0%} of the drawn values are below {found.least:,.6g}, the least in the data."
        )
    return Picture(figure, sentence)
