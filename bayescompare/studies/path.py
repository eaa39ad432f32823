"""The penalty path: the coefficients as the prior weakens."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayescompare.data.dataset import Dataset
from bayescompare.estimators.base import Estimator
from bayescompare.estimators.regression import RegressionProblem
from bayescompare.support.arrays import Array
from bayescompare.support.errors import InputError
from bayescompare.support.progress import progress
from bayescompare.support.results import Result
from bayescompare.support.words import counted, in_words

_SMALL_TABLE = 500_000  # rows × weights


@dataclass(frozen=True, eq=False, repr=False)
class PenaltyPath(Result):
    strengths: Array  # falling; `chosen` is among them
    coef: Array  # strengths × terms, or strengths × classes × terms, in the user's units
    effects: Array  # the same, per standard deviation of each term
    terms: list[str]
    chosen: float  # the model's own strength
    prior_strengths: Array  # the same, as the prior takes them; a lasso's prior on w/σ makes the two differ
    penalty: str  # what a strength means
    sparse: bool

    @property
    def leading_effects(self) -> Array:
        """Strengths × terms. With several classes, the class on which each term acts most."""
        if self.effects.ndim == 2:
            return self.effects
        return self.effects[:, np.abs(self.effects).sum(axis=0).argmax(axis=0), np.arange(len(self.terms))]

    @property
    def active(self) -> Array:
        """Strengths × terms: whether the term has any weight."""
        return (self.coef != 0).reshape(len(self.strengths), -1, len(self.terms)).any(axis=1)

    @property
    def chosen_step(self) -> int:
        return int(np.flatnonzero(self.strengths == self.chosen)[0])

    @property
    def title(self) -> str:
        return "Penalty path"

    @property
    def table(self) -> pd.DataFrame:
        """Each term's effect at the model's strength; under L1, in their order of entry."""
        effects, entry = self.leading_effects, self.active.argmax(axis=0)
        table = pd.DataFrame({"effect": effects[self.chosen_step]}, index=pd.Index(self.terms, name="term"))
        if not self.sparse:
            return table.sort_values("effect", key=np.abs, ascending=False)
        table["enters at"] = np.where(self.active.any(axis=0), self.prior_strengths[entry], np.nan)
        # Of terms that enter within one step, the one that has grown most came first.
        return table.iloc[np.lexsort((-np.abs(effects[entry, range(len(entry))]), -table["enters at"]))]

    @property
    def findings(self) -> list[str]:
        table, own = self.table, f"At the model's strength, {self.prior_strengths[self.chosen_step]:.4g},"
        if not self.sparse:
            return [
                f"{own} the largest effects are those of {in_words(table.index[:3])}.",
                "A Gaussian prior shrinks every coefficient and sets none to zero.",
            ]
        kept, first = int(self.active[self.chosen_step].sum()), table.dropna().index[:3]
        sentences = [f"{own} the mode keeps {kept:,} of {counted(len(self.terms), 'term')}."]
        return sentences + [f"First to enter as the penalty weakens: {in_words(first)}."] * (len(first) > 0)


def penalty_path(model: Any, X: Any, y: Any = None, *, full: bool | None = None) -> PenaltyPath:
    """The path of a penalised regression: ours, or any that `from_sklearn` takes.

    A `full` path has 50 strengths, down to almost none. Otherwise, as by default on a large table,
    it has 15, solved to about four digits, and ends a little below the model's own strength.
    """
    if not isinstance(model, Estimator):
        from bayescompare import from_sklearn

        model = from_sklearn(model, X, y)
    return path_of(model.problem_on(X) if isinstance(X, Dataset) else model.problem(X, y), full)


def path_of(problem: Any, full: bool | None = None) -> PenaltyPath:
    """The path through a problem's own mode."""
    if not isinstance(problem, RegressionProblem) or not problem.strengths.penalised:
        raise InputError("A penalty path needs a penalised regression; use prior='laplace' or 'gaussian'.")
    # A prior on w/σ acts, at the mode, as an L1 penalty on w that is σ times as large.
    l1, l2 = problem.prior.l1 * problem.mode.get("sigma", 1.0), problem.prior.l2
    is_small = len(problem.data) * problem.solution.weights.size <= _SMALL_TABLE
    with nullcontext() if is_small else progress("Penalty path"):  # its thread would slow a small path
        multiples, of_prior, coef = problem.path(is_small if full is None else full)
    others = multiples != 1
    place = np.count_nonzero(multiples > 1)
    coef = np.insert(coef[others], place, problem.report(problem.mode)["coef"], axis=0)
    chosen, penalty = _strength(l1, l2)
    strengths = chosen * np.insert(multiples[others], place, 1.0)
    prior_strengths = _strength(problem.prior.l1, l2)[0] * np.insert(of_prior[others], place, 1.0)
    effects = coef * problem.effect_scales["coef"] * problem.y_scale
    return PenaltyPath(
        strengths,
        coef,
        effects,
        list(problem.design.terms),
        chosen,
        prior_strengths,
        penalty,
        bool(np.any(l1)),
    )


def _strength(l1: Any, l2: Any) -> tuple[float, str]:
    if np.ndim(l1 + l2) or (l1 and l2):
        return 1.0, "multiple of the model's penalty"
    return float(l1 + l2), "λ in the penalty λ·Σ|w|" if l1 else "λ in the penalty λ·Σw²"
