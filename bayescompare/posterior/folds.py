"""Scoring rows by cross-validation: each is predicted from a posterior that was fitted without its fold."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from bayescompare.data.dataset import Dataset
from bayescompare.support.arrays import Array, Folds
from bayescompare.support.errors import InputError
from bayescompare.support.quiet import quiet

if TYPE_CHECKING:
    from bayescompare.posterior.loo import Score
    from bayescompare.posterior.result import Posterior


def ten_folds(data: Dataset, rows: Array, seed: int) -> Folds:
    """Ten folds whose test rows are `rows`, each once, stratified by class; fewer if there are fewer rows.

    A row that is not among `rows` is trained on in every fold.
    """
    rows = np.random.default_rng([seed, 5]).permutation(np.unique(rows))
    if data.classes is not None:
        rows = rows[np.argsort(data.y[rows], kind="stable")]
    tests = [np.sort(rows[fold::10]) for fold in range(min(10, len(rows)))]
    return [(np.delete(np.arange(len(data)), test), test) for test in tests]


def score_on_folds(posterior: Posterior, folds: Folds, rows: Any = None) -> Score:
    """Score each of `rows` by NUTS on the training rows of the one fold that tests it."""
    with quiet():
        from bayescompare.posterior.loo import cross_validated, rows_to_score
        from bayescompare.posterior.nuts.refits import Refitter  # PyMC is slow to import

        rows = rows_to_score(posterior.model, rows)
        tested = np.concatenate([np.empty(0, int), *(test for _, test in folds)])
        is_trained_on = any(np.isin(test, train).any() for train, test in folds)
        if is_trained_on or (np.bincount(tested, minlength=rows.max() + 1)[rows] != 1).any():
            raise InputError(
                "Each scored row must be a test row of exactly one fold, which does not train on it."
            )
        refitter = Refitter(posterior.model, posterior.run, np.random.default_rng([posterior.seed, 6]))
        return cross_validated(refitter, posterior.run, folds, rows)
