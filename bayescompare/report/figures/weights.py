"""The logistic weights that naive Bayes implies, beside those that logistic regression fits."""

from typing import Any

import numpy as np

from bayescompare.posterior.implied_weights import WeightPairs, weight_pairs
from bayescompare.posterior.result import Posterior
from bayescompare.report.blocks import Picture, Row
from bayescompare.report.colours import GREY
from bayescompare.report.intervals import Interval, Intervals
from bayescompare.report.style import new_figure, shorten
from bayescompare.support.words import number

MOST_POINTS = 150
MOST_LISTED = 5


def weights_blocks(posteriors: dict[str, Posterior], colour: dict[str, str]) -> list[Any]:
    """For the best model of each kind; nothing if there is no such pair."""
    weighted = [name for name, posterior in posteriors.items() if posterior.problem.has_weights]
    for generative in (name for name in posteriors if name not in weighted):
        for direct in weighted:
            if pairs := weight_pairs(posteriors[generative], posteriors[direct]):
                return [
                    f"{generative} is a logistic model too, but its weights come from each column on its "
                    f"own, while {direct} fits them together. They differ where columns are correlated, "
                    f"and where the prior of {direct} shrinks its weights.",
                    Row(
                        [
                            _scatter(pairs, generative, direct, colour),
                            _listed(pairs, generative, direct, colour),
                        ]
                    ),
                ]
    return []


def _scatter(pairs: WeightPairs, generative: str, direct: str, colour: dict[str, str]) -> Picture:
    fitted, implied = pairs.fitted[1], pairs.implied[1]
    shown = np.argsort(-np.hypot(fitted, implied) * pairs.deviation)[:MOST_POINTS]
    figure, axes = new_figure(size=(4.8, 3.7))
    axes.axhline(0, color=GREY, linewidth=0.6)
    axes.axvline(0, color=GREY, linewidth=0.6)
    axes.plot(fitted[shown], implied[shown], "o", color=colour[generative], markersize=5, alpha=0.8, mew=0)
    axes.axline((0, 0), slope=1, color=GREY, linestyle="--", linewidth=1)
    axes.set(
        title="Posterior mean effects, in log-odds",
        xlabel=f"fitted by {shorten(direct)}",
        ylabel=f"implied by {shorten(generative)}",
    )
    ratio = np.linalg.norm(implied * pairs.deviation) / np.linalg.norm(fitted * pairs.deviation)
    same = int(np.sum(fitted * implied > 0))
    caption = (
        f"The weights of {generative} are {number(ratio, 2)} times the size of those of {direct}, and "
        f"{same:,} of {len(fitted):,} have the same sign. On the dashed line they would be equal."
    )
    return Picture(figure, caption + f" The {MOST_POINTS} largest are drawn." * (len(shown) < len(fitted)))


def _listed(pairs: WeightPairs, generative: str, direct: str, colour: dict[str, str]) -> Intervals:
    rows = []
    for at in np.argsort(-np.abs(pairs.fitted[1] - pairs.implied[1]) * pairs.deviation)[:MOST_LISTED]:
        for name, values in [(generative, pairs.implied), (direct, pairs.fitted)]:
            lower, mean, upper = values[:, at]
            rows.append(Interval(pairs.labels[at], colour[name], lower, mean, upper, [], note=name))
    apart = int(np.sum((pairs.fitted[0] > pairs.implied[2]) | (pairs.implied[0] > pairs.fitted[2])))
    caption = (
        "Where they differ most, for one sd of a number or a level against its reference. "
        f"The 95% intervals are apart for {apart:,} of {len(pairs.labels):,}."
    )
    return Intervals("term", "change in log-odds", [], rows, caption)
