"""A model in the ranking, and the difference between two."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from bayescompare.estimators.problem import Problem
from bayescompare.support.arrays import Array

if TYPE_CHECKING:
    from bayescompare.data.dataset import Dataset
    from bayescompare.posterior.result import Posterior

SMALL_DIFFERENCE = 4.0  # under this, the standard error of a difference in elpd is itself unreliable


@dataclass(frozen=True, eq=False, repr=False)
class Entry:
    """To be ranked, a model needs only each scored row's held-out log probability and prediction."""

    data: Dataset
    rows: Array  # the positions of the scored rows, to which the other arrays belong
    method: str  # "exact", "psis" or "folds"
    pointwise: Array
    prediction: Array  # the mean of y, or the classes' probabilities
    is_discrete: bool
    notes: list[str] = field(default_factory=list)
    posterior: Posterior | None = None
    score: Any = None  # from `Posterior.loo`
    log_mass: Array | None = None  # of y ± ½, for a density that has no posterior to compute it from
    on_folds: Array | None = None  # `pointwise` on the folds, where a rival was scored on them

    @property
    def problem(self) -> Problem | None:
        """The built-in model, if it is one."""
        model = self.posterior and self.posterior.model
        return model if isinstance(model, Problem) else None

    @property
    def elpd(self) -> float:
        return float(self.pointwise.sum())

    @property
    def se(self) -> float:
        return float(np.sqrt(len(self.rows) * self.pointwise.var()))

    @property
    def mcse(self) -> float:
        return float(self.score.mcse) if self.score is not None else 0.0

    @property
    def is_reliable(self) -> bool:
        return self.score is None or not self.score.warning


@dataclass(frozen=True)
class Difference:
    """A sum over rows of one model's advantage over another, and its standard error."""

    size: float
    se: float

    @classmethod
    def of(cls, advantage: Array, *monte_carlo_errors: float) -> Difference:
        variance = len(advantage) * np.var(advantage, ddof=1) + np.sum(np.square(monte_carlo_errors))
        return cls(float(advantage.sum()), float(np.sqrt(variance)))

    @property
    def is_clear(self) -> bool:
        return self.size > max(2 * self.se, SMALL_DIFFERENCE)


def lead(entry: Entry, other: Entry) -> Difference:
    """How far `entry` is ahead of `other` in elpd.

    Folds train on fewer rows than leave-one-out does. So if either was scored on folds, both are.
    """
    if entry is other:
        return Difference(0.0, 0.0)
    uses_folds = "folds" in (entry.method, other.method)
    first, second = (
        e.on_folds if uses_folds and e.on_folds is not None else e.pointwise for e in (entry, other)
    )
    return Difference.of(first - second, entry.mcse, other.mcse)


def ranked(entries: dict[str, Entry]) -> dict[str, Entry]:
    """Best first. The best is the one that is least far behind any other, and the rest follow by its lead."""
    best = max(entries.values(), key=lambda entry: min(lead(entry, other).size for other in entries.values()))
    return dict(sorted(entries.items(), key=lambda item: (item[1] is not best, lead(best, item[1]).size)))
