"""Effects: each level against a reference level, and each class against a reference class."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayescompare.data.blocks import MISSING_LABEL, Block, Levels
from bayescompare.data.columns import column_position
from bayescompare.data.encoding import Encoding
from bayescompare.data.indicators import IndicatorSet
from bayescompare.data.parsing.new_rows import level_name
from bayescompare.data.targets import class_position
from bayescompare.estimators.problem import Problem
from bayescompare.estimators.regression_problem import RegressionProblem
from bayescompare.posterior.identified import identified, logistic_weights
from bayescompare.posterior.summaries import estimates, ratios
from bayescompare.support.arrays import Array, Parameters
from bayescompare.support.errors import InputError, listing

_NO_WEIGHT = -1  # the position of a level that has no indicator, and so the weight 0


class Term(NamedTuple):
    """One effect: a difference between two weights. The levels are None for a number."""

    name: str
    column: str
    weight: int  # position in `coef`
    reference_weight: int = _NO_WEIGHT
    level: str | None = None
    reference: str | None = None
    rows: float = np.nan
    reference_rows: float = np.nan
    steps: tuple[float, float] = (1.0, 1.0)  # by which the two weights' terms change between the levels
    indicators: IndicatorSet | None = None  # if a pipeline encoded the column


@dataclass(frozen=True)
class Contrasts:
    """The contrasts of a model's weights that are reported as effects."""

    problem: Problem
    encoding: Encoding
    terms: list[Term]
    against: int | None  # the reference class; None for a numeric target

    @classmethod
    def of(
        cls, problem: Problem, reference: Mapping[Any, Any] | None = None, against: Any = None
    ) -> Contrasts:
        if isinstance(problem, RegressionProblem):
            encoding = problem.design.encoding
        else:
            encoding = logistic_weights(problem, problem.mode)[0]
        sets = problem.indicator_sets if isinstance(problem, RegressionProblem) else []
        chosen = _named_levels(encoding, [found for found, _ in sets], reference)
        set_of = {name: (found, places) for found, places in sets for name in found.columns}
        totals, terms = problem.totals, []
        for block in encoding.blocks:
            if block.name in set_of:
                found, places = set_of[block.name]
                if block.name == found.columns[0]:
                    terms += _indicator_terms(found, places, chosen.get(found.name))
            elif not isinstance(block, Levels):
                terms += _number_terms(encoding, block, totals.gaps[block.source], totals.weight)
            else:
                terms += _level_terms(block, chosen.get(block.name), totals.levels[block.source])
        return cls(problem, encoding, terms, reference_class(problem, against))

    @property
    def classes(self) -> list[int]:
        """The positions of the classes that have effects; none for a numeric target."""
        labels = self.problem.data.classes
        return [] if labels is None else [at for at in range(len(labels)) if at != self.against]

    def weights(self, draws: Parameters) -> Array:
        """Draws × classes × weights, against the reference class. A numeric target has one class."""
        if isinstance(self.problem, RegressionProblem):
            reported = self.problem.scales.to_user(draws)
            coef = identified(self.problem, reported)["coef"]
        else:
            coef = logistic_weights(self.problem, draws)[1]["coef"]
        if coef.ndim == 2:
            return coef[:, None] * (-1 if self.against == 1 else 1)
        return coef[:, self.classes] - coef[:, self.against, None]

    def values(self, draws: Parameters) -> Array:
        """Draws × classes × terms."""
        weights = np.pad(self.weights(draws), [(0, 0), (0, 0), (0, 1)])
        own, other = [term.weight for term in self.terms], [term.reference_weight for term in self.terms]
        steps = np.reshape([term.steps for term in self.terms], (-1, 2))
        return weights[..., own] * steps[:, 0] - weights[..., other] * steps[:, 1]

    @property
    def at_mode(self) -> Array:
        """Classes × terms."""
        return self.values(self.problem.mode_as_draws)[0]


def effects(contrasts: Contrasts, draws: Parameters, prob: float) -> pd.DataFrame:
    terms, labels = contrasts.terms, contrasts.problem.data.classes
    index = pd.Index([term.name for term in terms], name="term", dtype=str)
    copies = max(1, len(contrasts.classes))
    if labels is not None and copies > 1:
        index = pd.MultiIndex.from_product([labels[contrasts.classes], index], names=["class", "term"])
    values = contrasts.values(draws)
    table = estimates(values.reshape(len(values), len(index)).T, contrasts.at_mode.ravel(), prob, index)
    if ratio_of := contrasts.problem.ratio_of:
        table = pd.concat([table, ratios(table, ratio_of)], axis=1)
    if labels is not None:
        table["against"] = [labels[contrasts.against]] * len(index)
    for field in ("reference", "rows", "reference_rows"):
        table[field] = [getattr(term, field) for term in terms] * copies
    return table


def _number_terms(encoding: Encoding, block: Block, gaps: float, rows: float) -> list[Term]:
    places = range(block.terms.start, block.terms.stop)
    terms = [Term(encoding.terms[at], block.name, at) for at in places]
    if encoding.has_gaps[block.source]:
        terms[-1] = terms[-1]._replace(
            level=MISSING_LABEL, reference="its mean", rows=gaps, reference_rows=rows - gaps
        )
    return terms


def _level_terms(block: Levels, reference: int | None, counts: Array) -> list[Term]:
    labels = block.labels
    if reference is None:  # missing values are never the default reference, however common
        reference = int(counts[:-1].argmax())
    places = [_NO_WEIGHT] * block.first + list(range(block.terms.start, block.terms.stop))
    against = places[reference], labels[reference], counts[reference]
    return [
        Term(f"{block.name}={label}", block.name, place, against[0], label, against[1], count, against[2])
        for at, (label, place, count) in enumerate(zip(labels, places, counts, strict=False))
        if at != reference
    ]


def _indicator_terms(found: IndicatorSet, places: Array, reference: int | None) -> list[Term]:
    other, step = int(found.counts.argmax()) if reference is None else reference, found.high - found.low
    return [
        Term(
            name=found.columns[at],
            column=found.name,
            weight=places[at],
            reference_weight=places[other],
            level=found.labels[at],
            reference=found.labels[other],
            rows=found.counts[at],
            reference_rows=found.counts[other],
            steps=(step[at], step[other]),
            indicators=found,
        )
        for at in range(len(places))
        if at != other
    ]


def _named_levels(
    encoding: Encoding, sets: list[IndicatorSet], reference: Mapping[Any, Any] | None
) -> dict[str, int]:
    """The position of the level that the user chose, by column."""
    if not isinstance(reference, Mapping | None):
        raise InputError(
            f"reference={reference!r} is not valid; map columns to levels, as in {{'health': 'average'}}. "
            "The reference class is against=."
        )
    chosen = {}
    for column, level in (reference or {}).items():
        # A ColumnTransformer puts its step's name and two underscores before a column's.
        block: Any = next((s for s in sets if str(column) in (s.name, s.name.split("__", 1)[-1])), None)
        if block is None:
            name = encoding.schema.names[column_position(column, encoding.schema.names, "reference")]
            block = next((block for block in encoding.blocks if block.name == name), None)
            if not isinstance(block, Levels):
                raise InputError(
                    f"{name!r} is a numeric column, so it has no reference level. "
                    f"If its numbers are labels, fit with categorical=[{name!r}]."
                )
        labels = block.labels
        label = level_name(level)
        if label not in labels:
            raise InputError(f"{block.name!r} has no level {label!r}; its levels are {listing(labels, 20)}.")
        chosen[block.name] = labels.index(label)
    return chosen


def reference_class(problem: Problem, against: Any) -> int | None:
    """The position of the class that the others are set against; None for a numeric target."""
    data = problem.data
    if data.classes is None:
        if against is not None:
            raise InputError(f"against= names a class, but {data.target!r} is an amount; leave it out.")
        return None
    if against is not None:
        return class_position(data.classes, against, "against")
    if (own := getattr(problem, "reference", None)) is not None:
        return own
    # Of two classes, the weights describe the positive one.
    return 0 if len(data.classes) == 2 else int(problem.totals.classes.argmax())
