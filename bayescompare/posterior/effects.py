"""Effects: each level against a reference level, and each class against a reference class."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayescompare.data.columns import column_position
from bayescompare.data.encoding import Encoding, Span
from bayescompare.data.parsing.new_rows import level_name
from bayescompare.data.targets import class_position
from bayescompare.estimators.problem import Problem
from bayescompare.estimators.regression_problem import RegressionProblem
from bayescompare.posterior.identified import identified, logistic_weights
from bayescompare.posterior.summaries import estimates, ratios
from bayescompare.support.arrays import Array, Parameters
from bayescompare.support.errors import InputError, listing

MISSING_LABEL = "(missing)"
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
        chosen, totals, terms = _named_levels(encoding, reference), problem.totals, []
        for span in encoding.spans:
            if span.first_level is None:
                terms += _number_terms(encoding, span, totals.gaps[span.source], totals.weight)
            else:
                terms += _level_terms(encoding, span, chosen.get(span.name), totals.levels[span.source])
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
        return weights[..., own] - weights[..., other]

    @property
    def at_mode(self) -> Array:
        """Classes × terms."""
        return self.values({name: np.asarray(value)[None] for name, value in self.problem.mode.items()})[0]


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


def _number_terms(encoding: Encoding, span: Span, gaps: float, rows: float) -> list[Term]:
    places = range(span.terms.start, span.terms.stop)
    terms = [Term(encoding.terms[at], span.name, at) for at in places]
    if encoding.has_gaps[span.source]:
        terms[-1] = terms[-1]._replace(
            level=MISSING_LABEL, reference="its mean", rows=gaps, reference_rows=rows - gaps
        )
    return terms


def _level_terms(encoding: Encoding, span: Span, reference: int | None, counts: Array) -> list[Term]:
    labels = _labels(encoding, span)
    if reference is None:  # missing values are never the default reference, however common
        reference = int(counts[:-1].argmax())
    places = [_NO_WEIGHT] * (span.first_level or 0) + list(range(span.terms.start, span.terms.stop))
    against = places[reference], labels[reference], counts[reference]
    return [
        Term(f"{span.name}={label}", span.name, place, against[0], label, against[1], count, against[2])
        for at, (label, place, count) in enumerate(zip(labels, places, counts, strict=False))
        if at != reference
    ]


def _labels(encoding: Encoding, span: Span) -> list[str]:
    return [*encoding.schema.levels[span.name], MISSING_LABEL][: len(encoding.shares[span.source])]


def _named_levels(encoding: Encoding, reference: Mapping[Any, Any] | None) -> dict[str, int]:
    """The position of the level that the user chose, by column."""
    if not isinstance(reference, Mapping | None):
        raise InputError(
            f"reference={reference!r} is not valid; map columns to levels, as in {{'health': 'average'}}. "
            "The reference class is against=."
        )
    chosen = {}
    for column, level in (reference or {}).items():
        span = encoding.spans[column_position(column, encoding.schema.names, "reference")]
        if span.first_level is None:
            raise InputError(
                f"{span.name!r} is a numeric column, so it has no reference level. "
                f"If its numbers are labels, fit with categorical=[{span.name!r}]."
            )
        labels = _labels(encoding, span)
        label = level_name(level)
        if label not in labels:
            raise InputError(f"{span.name!r} has no level {label!r}; its levels are {listing(labels, 20)}.")
        chosen[span.name] = labels.index(label)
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
