"""Scoring rows by cross-validation: each is predicted from a posterior that was fitted without its fold."""

import numpy as np

from bayescompare.data.dataset import Dataset
from bayescompare.support.arrays import Array

type Folds = list[tuple[Array, Array]]  # the positions of the training rows, and of the test rows


def ten_folds(data: Dataset, rows: Array, seed: int) -> Folds:
    """Ten folds whose test rows are `rows`, each once, stratified by class; fewer if there are fewer rows.

    A row that is not among `rows` is trained on in every fold.
    """
    rows = np.random.default_rng([seed, 5]).permutation(np.unique(rows))
    if data.classes is not None:
        rows = rows[np.argsort(data.y[rows], kind="stable")]
    tests = [np.sort(rows[fold::10]) for fold in range(min(10, len(rows)))]
    return [(np.delete(np.arange(len(data)), test), test) for test in tests]
