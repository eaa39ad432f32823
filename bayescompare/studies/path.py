"""The regularisation path: a regression's coefficients as its penalty weakens."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayescompare.data.dataset import Dataset
from bayescompare.estimators.base import Estimator
from bayescompare.estimators.regression_problem import RegressionProblem
from bayescompare.support.arrays import Array
from bayescompare.support.errors import InputError
from bayescompare.support.progress import progress
from bayescompare.support.results import Result
from bayescompare.support.words import counted, in_words

_SMALL_TABLE = 500_000  # rows × weights


@dataclass(frozen=True, eq=False, repr=False)
class PenaltyPath(Result):
    """A regression's coefficients along its regularisation path. `penalty_path` returns it.

    Attributes
    ----------
    strengths : ndarray
        The penalties, in descending order. They include `chosen`.
    coef : ndarray
        The coefficients in the user's units, of shape (strengths, terms) or (strengths, classes, terms).
    effects : ndarray
        The same coefficients, per standard deviation of each term.
    terms : list of str
        The terms' names.
    chosen : float
        The model's own penalty.
    prior_strengths : ndarray
        The penalties as the prior takes them. They differ from `strengths` only for a lasso with σ unknown,
        whose prior is on `w/σ`.
    penalty : str
        What a strength means, in words.
    sparse : bool
        Whether the penalty has an L1 part.

    Examples
    --------
    >>> import bayescompare as bc
    >>> X, y = bc.example_table(features=["mean radius", "mean texture"])
    >>> path = bc.penalty_path(bc.LogisticRegression(bc.Gaussian(2.0)), X, y)
    >>> path.chosen, path.table.index[0]
    (2.0, 'mean radius')
    """

    strengths: Array
    coef: Array
    effects: Array
    terms: list[str]
    chosen: float
    prior_strengths: Array
    penalty: str
    sparse: bool

    @property
    def leading_effects(self) -> Array:
        """The effects, of shape (strengths, terms). With several classes, each term's most affected class."""
        if self.effects.ndim == 2:
            return self.effects
        return self.effects[:, np.abs(self.effects).sum(axis=0).argmax(axis=0), np.arange(len(self.terms))]

    @property
    def active(self) -> Array:
        """Whether each term has a non-zero coefficient, of shape (strengths, terms)."""
        return (self.coef != 0).reshape(len(self.strengths), -1, len(self.terms)).any(axis=1)

    @property
    def chosen_step(self) -> int:
        """The position of the model's own penalty in `strengths`."""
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
        # Among terms that enter at the same step, the one with the largest effect is taken to be first.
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
    """Compute a penalised regression's coefficients over a range of penalties.

    Parameters
    ----------
    model : estimator
        A bayescompare regression with a Gaussian, Laplace or elastic prior, or a scikit-learn model that
        `from_sklearn` converts.
    X : array-like or data frame
        The columns.
    y : array-like
        The target.
    full : bool, optional
        A full path has 50 penalties, down to nearly none. A short one has 15, is solved to about four digits,
        and ends a little below the model's own penalty. By default the path is full up to 500,000 rows ×
        weights.

    Returns
    -------
    PenaltyPath
        The coefficients at each penalty and, under L1, the order in which the terms enter.

    Raises
    ------
    InputError
        If the model is not a penalised regression.

    Examples
    --------
    >>> import numpy as np
    >>> import bayescompare as bc
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 3))
    >>> y = X @ [1.0, 0.0, 3.0] + rng.normal(size=100)
    >>> path = bc.penalty_path(bc.LinearRegression(bc.Laplace(10)), X, y)
    >>> list(path.table.index)  # in order of entry
    ['x2', 'x0', 'x1']
    """
    if not isinstance(model, Estimator):
        from bayescompare import from_sklearn

        model = from_sklearn(model, X, y)
    return path_of(model.problem_on(X) if isinstance(X, Dataset) else model.problem(X, y), full)


def path_of(problem: Any, full: bool | None = None) -> PenaltyPath:
    """The regularisation path that passes through a problem's own mode."""
    if not isinstance(problem, RegressionProblem) or not problem.strengths.penalised:
        raise InputError("A penalty path needs a penalised regression; use prior='laplace' or 'gaussian'.")
    # A prior on w/σ acts, at the mode, as an L1 penalty on w that is σ times as large.
    l1, l2 = problem.prior.l1 * problem.mode.get("sigma", 1.0), problem.prior.l2
    is_small = len(problem.data) * problem.solution.weights.size <= _SMALL_TABLE
    # Starting the display's thread would slow a small path.
    with nullcontext() if is_small else progress("Penalty path"):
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
