"""The models of a comparison, and taking one of them from a table to a verified, scored posterior."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import clone

from bayescompare.data.dataset import Cells, Dataset, Schema
from bayescompare.estimators.linear import LinearRegression
from bayescompare.estimators.naive_bayes import NaiveBayes
from bayescompare.posterior.identified import is_set_by_chosen_prior
from bayescompare.posterior.sampling import sample_problem
from bayescompare.priors import Flat, Gaussian
from bayescompare.support.arrays import Array
from bayescompare.support.errors import ConvergenceError, InputError

if TYPE_CHECKING:
    from bayescompare.estimators.problem import Problem
    from bayescompare.posterior.result import Posterior

_WEAK_SD = 1.0  # on standardised columns, in log-odds or in units of σ
_ROWS_A_WEIGHT = 5


@dataclass(frozen=True, eq=False, repr=False)
class Entry:
    """A model in the ranking."""

    posterior: Posterior
    score: Any  # ArviZ's leave-one-out result, from `Posterior.loo`

    @property
    def problem(self) -> Problem:
        return self.posterior.problem

    @property
    def pointwise(self) -> Array:
        return np.asarray(self.score.elpd_i)


def baseline_problem(data: Dataset) -> Problem:
    """The target on its own: the classes' shares, or a mean and a spread."""
    nothing = Cells(data.cells.numbers[:, :0], data.cells.codes[:, :0])
    bare = replace(data, schema=Schema([], {}, [], data.schema.named), cells=nothing)
    model = LinearRegression(prior=Flat()) if data.classes is None else NaiveBayes(smoothing=0)
    return model.problem_on(bare)


def under_a_weak_prior(posterior: Posterior, seed: int) -> Posterior | None:
    """The same regression with intervals that the data set, where a chosen prior has set its own.

    None also if there are too few rows for the data to set them.
    """
    problem = posterior.problem
    if not is_set_by_chosen_prior(problem, posterior.draws):
        return None
    if len(problem.data) < _ROWS_A_WEIGHT * posterior.reported["coef"][0].size:
        return None
    unit = getattr(problem.estimator, "sigma", None) or 1  # with σ known, a prior is in the target's units
    estimator = clone(problem.estimator).set_params(prior=Gaussian(sd=_WEAK_SD * unit), standardize=True)
    try:
        return sample_problem(estimator.problem_on(problem.data), seed=seed)
    except ConvergenceError:
        return None


def enter(problem: Problem, rows: Array, draws: int, seed: int) -> Entry:
    """Draw the posterior and score `rows`. A `ValueError` says why the model does not apply."""
    problem.require_proper()
    problem.require_scorable(rows)
    posterior = sample_problem(problem, draws=draws, seed=seed)
    entry = Entry(posterior, posterior.loo(rows))
    if impossible := np.count_nonzero(~np.isfinite(entry.pointwise)):
        raise InputError(f"It gives {impossible} held-out rows no probability at all. Give it a prior.")
    return entry
