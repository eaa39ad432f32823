"""What drives a model's predictions: its effects, ranked by how far they move the predictions of the rows.

A level that one row holds can have a huge effect and yet hardly change the predictions, so an effect is
ranked by its size times the mean absolute deviation of its term.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np
from scipy.linalg import pinvh
from scipy.stats import chi2, norm

from bayescompare.data.blocks import MISSING_LABEL
from bayescompare.data.dataset import MISSING
from bayescompare.data.indicators import IndicatorSet
from bayescompare.data.parsing.spelling import FLAGS
from bayescompare.posterior.effects import Contrasts
from bayescompare.posterior.result import Posterior
from bayescompare.posterior.summaries import interval
from bayescompare.support.arrays import Array
from bayescompare.support.words import number

type Estimates = tuple[float, float, float, float]  # lower, mean, upper and MAP

PROB = 0.95
MOST_LEADERS = 3
_MOST_VALUES = 20_000_000  # draws × weights that are held at once
_AVERAGED_ROWS, _AVERAGED_DRAWS = 1000, 100


@dataclass(frozen=True)
class Step:
    """A change in one column, from `before` to `after`: numbers, or codes of levels."""

    label: str
    column: str
    description: str
    multiples: dict[int, float]  # of the contrasts' terms, which add up to the step's effect
    deviation: float  # of the rows from their mean, in steps
    before: float
    after: float
    is_relative: bool = False  # whether the two are distances from each row's own value
    rows: tuple[float, ...] = ()  # at a level, and at its reference
    indicators: IndicatorSet | None = None  # if a pipeline encoded the column


@dataclass(frozen=True)
class Driver:
    """One row of the display. `scale` brings the estimates to the common axis of the plot."""

    label: str
    description: str
    rows: tuple[float, ...]
    lower: float
    mean: float
    upper: float
    map: float
    scale: float = 1.0
    step: float = np.nan  # in the column's units, where the effect is proportional to it
    probability_change: float = np.nan


@dataclass(frozen=True)
class Drivers:
    largest: list[Driver]
    count: int
    leaders: list[str] = field(default_factory=list)  # the first few columns with a clear effect
    against: object = None  # the reference class


def drivers(posterior: Posterior, most: int) -> Drivers:
    """Of a regression: levels against a reference level, and a rise of one sd in a number."""
    labels = posterior.problem.data.classes
    contrasts = report_contrasts(posterior)
    all_steps = steps(contrasts)
    if not all_steps:
        return Drivers([], 0)
    values = contrasts.values(posterior.thinned(max(500, _MOST_VALUES // posterior.reported["coef"][0].size)))
    effects, mode = (step_effects(all_steps, part) for part in (values, contrasts.at_mode))
    sizes = np.abs(effects.mean(0)) * [step.deviation for step in all_steps]
    largest = []
    for row, at, estimates in ranked(effects, mode, sizes, most):
        step = all_steps[at]
        width = step.after - step.before if step.is_relative else np.nan
        driver = Driver(step.label, step.description, step.rows, *estimates, step=width)
        if labels is not None:
            own = contrasts.classes[row]
            label = step.label if len(labels) == 2 else f"{labels[own]}: {step.label}"
            driver = replace(
                driver, label=label, probability_change=_probability_change(posterior, step, own)
            )
        largest.append(driver)
    columns = [step.column for step in all_steps]
    importance = _covariances(posterior, contrasts) if posterior.has_rows else total_sizes(columns, sizes)
    leaders = clear_columns(columns, effects, importance)
    return Drivers(largest, sizes.size, leaders, None if labels is None else labels[contrasts.against])


def step_effects(all_steps: list[Step], values: Array) -> Array:
    """The effect of each step, from those of the terms along the last axis."""
    return np.stack([values[..., list(s.multiples)] @ list(s.multiples.values()) for s in all_steps], axis=-1)


def ranked(effects: Array, mode: Array, sizes: Array, most: int) -> Iterator[tuple[int, int, Estimates]]:
    """The class, the term and the estimates of the largest. `effects` are draws × classes × terms."""
    for position in np.argsort(-sizes, axis=None, kind="stable")[:most]:
        row, at = divmod(int(position), sizes.shape[1])
        lower, upper = interval(effects[None, :, row, at], PROB)[:, 0]
        yield row, at, (lower, effects[:, row, at].mean(), upper, mode[row, at])


def clear_columns(columns: list[str], effects: Array, importance: dict[str, float]) -> list[str]:
    """The most important columns whose effects are clearly not all zero.

    `effects` are draws × classes × terms.
    """
    by_importance, names = sorted(set(columns), key=lambda name: (-importance[name], name)), np.array(columns)
    clear = (name for name in by_importance if _excludes_zero(effects[..., names == name]))
    return list(islice(clear, MOST_LEADERS))


def _excludes_zero(effects: Array) -> bool:
    """Whether the joint 95% region does, which depends on neither the reference nor the number of levels."""
    draws = effects.reshape(len(effects), -1)
    if not (draws := draws[:, draws.std(0) > 0]).size:
        return False
    distances = draws.mean(0) / draws.std(0)
    if len(distances) > len(draws) / 20:  # too many for the draws to estimate their correlations
        return bool(np.abs(distances).max() > norm.isf((1 - PROB) / 2 / len(distances)))
    precision, rank = pinvh(np.atleast_2d(np.corrcoef(draws.T)), rtol=1e-6, return_rank=True)
    return bool(distances @ precision @ distances > chi2.ppf(PROB, rank))


def total_sizes(columns: list[str], sizes: Array) -> dict[str, float]:
    """From classes × terms, the sum for each column."""
    totals = dict.fromkeys(columns, 0.0)
    for column, size in zip(columns, sizes.sum(0), strict=True):
        totals[column] += size
    return totals


def _covariances(posterior: Posterior, contrasts: Contrasts) -> dict[str, float]:
    """The size of each column's covariance with the score that it adds to (Pratt's measure).

    Two columns that nearly repeat each other can have large effects that cancel, and then rank low.
    """
    problem: Any = posterior.problem
    rows = _some_rows(np.arange(len(problem.data)))
    terms, weights = problem.design.matrix(problem.data.cells.take(rows)), problem.data.row_weights[rows]
    terms -= np.average(terms, axis=0, weights=weights)
    weight = problem.scales.split(posterior.draws)[0].mean(0)
    covariances = (weight * ((weight @ terms.T * weights) @ terms)).sum(0)
    places: dict[str, Any] = {block.name: block.terms for block in contrasts.encoding.blocks}
    places |= {found.name: terms for found, terms in problem.indicator_sets}
    return {name: abs(covariances[terms].sum()) for name, terms in places.items()}


def _some_rows(rows: Array) -> Array:
    return np.random.default_rng(0).permutation(rows)[:_AVERAGED_ROWS]


def report_contrasts(posterior: Posterior, against: object = None) -> Contrasts:
    """Those of `Posterior.effects`, with a flag read as yes against no, whichever is commoner."""
    reference = {}
    for name, levels in posterior.problem.data.schema.levels.items():
        values = [(FLAGS | {"0": 0, "1": 1}).get(level.casefold()) for level in levels]
        if values in ([0, 1], [1, 0]):
            reference[name] = levels[values.index(0)]
    return Contrasts.of(posterior.problem, reference, against)


def steps(contrasts: Contrasts) -> list[Step]:
    """The steps of every column that varies."""
    sources = {block.name: block.source for block in contrasts.encoding.blocks}
    found: list[Step] = []
    for at, term in enumerate(contrasts.terms):
        if term.level is None and term.name == term.column:
            found += _number_steps(contrasts, at, term.column, sources[term.column])
        elif term.level is not None and term.rows and term.reference_rows:
            found.append(_level_step(contrasts, at, sources))
    return found


def _level_step(contrasts: Contrasts, at: int, sources: dict[str, int]) -> Step:
    term = contrasts.terms[at]
    share = term.rows / contrasts.problem.totals.weight
    levels = term.indicators.labels if term.indicators else contrasts.encoding.schema.levels.get(term.column)
    if levels is None:
        before, after = contrasts.encoding.fill[sources[term.column]], np.nan
    else:
        before, after = (
            MISSING if label == MISSING_LABEL and label not in levels else levels.index(str(label))
            for label in (term.reference, term.level)
        )
    deviation, description = 2 * share * (1 - share), f"against {term.reference}"
    return Step(
        term.name,
        term.column,
        description,
        {at: 1.0},
        deviation,
        before,
        after,
        rows=(term.rows, term.reference_rows),
        indicators=term.indicators,
    )


def _number_steps(contrasts: Contrasts, at: int, name: str, source: int) -> Iterator[Step]:
    encoding, spreads = contrasts.encoding, contrasts.problem.spreads
    mean, sd, deviation = encoding.fill[source], spreads.sd[source], spreads.deviation[source]
    low, high, at_low, at_high = spreads.pairs[:, source]

    def between(before: float, after: float, description: str) -> Step:
        powers = {at + k: after ** (k + 1) - before ** (k + 1) for k in range(encoding.degree)}
        return Step(name, name, description, powers, deviation / (after - before), before, after)

    if not sd:
        return
    if not np.isnan(low):  # a yes/no column coded as numbers
        yield replace(between(low, high, f"{high:g} against {low:g}"), rows=(at_high, at_low))
    elif encoding.degree > 1:
        # A curve can fall and then rise, so one step across the mean could show nothing.
        yield between(mean - sd, mean, f"from {number(mean - sd)} to {number(mean)}")
        yield between(mean, mean + sd, f"from {number(mean)} to {number(mean + sd)}")
    else:
        days = " days" * (name in encoding.schema.dates)
        yield replace(between(-sd / 2, sd / 2, f"per {number(sd)}{days} (1 sd)"), is_relative=True)


def _probability_change(posterior: Posterior, step: Step, own: int) -> float:
    """In the probability of the class `own`, averaged over the rows; NaN for a posterior without them."""
    problem, data = posterior.problem, posterior.problem.data
    is_level = step.column in data.schema.levels
    names, found = list(data.schema.levels if is_level else data.schema.numeric), step.indicators
    source = found.sources if found else names.index(step.column)
    rows = (
        np.flatnonzero(~np.isnan(data.cells.numbers[:, source])) if step.is_relative else np.arange(len(data))
    )
    if not len(rows):
        return np.nan
    rows, draws = _some_rows(rows), posterior.thinned(_AVERAGED_DRAWS)

    def probability(value: float) -> float:
        cells = data.cells.take(rows)
        column = (cells.codes if is_level else cells.numbers)[:, source]
        if found:
            column[:] = np.where(np.arange(len(found.labels)) == value, found.high, found.low)
        else:
            column[:] = column + value if step.is_relative else value
        return np.average(problem.expected(draws, cells)[..., own].mean(1), weights=data.row_weights[rows])

    return float(probability(step.after) - probability(step.before))
