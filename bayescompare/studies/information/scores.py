"""Univariate scores of a column: cross-validated accuracy, and the standard error of mutual information."""

from functools import partial

import numpy as np

from bayescompare.studies.information.contingency import binned, count_table, information, information_se
from bayescompare.studies.losses import is_imbalanced
from bayescompare.studies.refitting.resampling import stratified_folds
from bayescompare.support.arrays import Array

_FOLDS = 10


def held_out_accuracy(columns: list[Array], y: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Each binned column's cross-validated accuracy (R² for a numeric target), and its standard error.

    With imbalanced classes it is the balanced accuracy, since every column would predict the majority class.
    """
    classify = y.dtype.kind != "f"
    fold = stratified_folds(y, _FOLDS, rng)
    score = partial(_hits, weights=_class_weights(y)) if classify else _explained
    scores = (score(binned(column, _bins(len(y))), y, fold) for column in columns)
    means, sds = np.array([(each.mean(), each.std()) for each in scores]).T
    return means, sds / np.sqrt(len(y))


def _class_weights(y: Array) -> Array:
    counts = np.bincount(y)
    return (
        len(y) / np.count_nonzero(counts) / np.maximum(counts, 1)
        if is_imbalanced(y)
        else np.ones(len(counts))
    )


def _hits(codes: Array, y: Array, fold: Array, weights: Array) -> Array:
    counts = count_table(fold, codes, y) * weights
    others = counts.sum(axis=0) - counts
    votes = others + others.sum(axis=1, keepdims=True) / (len(y) + 1)  # a tie goes to the commoner class
    return (votes.argmax(axis=2)[fold, codes] == y) * weights[y]


def _explained(codes: Array, y: Array, fold: Array) -> Array:
    counts = count_table(fold, codes)
    sums = np.bincount(fold * counts.shape[1] + codes, y, counts.size).reshape(counts.shape)
    sums, counts = sums.sum(axis=0) - sums, counts.sum(axis=0) - counts
    overall = sums.sum(axis=1, keepdims=True) / counts.sum(axis=1, keepdims=True)
    means = (sums + overall) / (counts + 1)  # shrinking by one pseudo-row gives an empty bin the overall mean
    return 1 - (y - means[fold, codes]) ** 2 / (y.var() or 1.0)


def information_errors(columns: list[Array], y: Array) -> Array:
    """Approximate standard errors of mutual information, from binned tables."""
    bins = _bins(len(y)) // 2 + 1
    target = binned(y, bins)
    tables = (count_table(binned(column, bins, 100), target) for column in columns)
    return np.array([max(information_se(table), float(information(table[None])[1])) for table in tables])


def _bins(rows: int) -> int:
    return 2 * int(np.clip(0.8 * np.cbrt(rows), 1, 32))
