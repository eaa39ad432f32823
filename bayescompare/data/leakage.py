"""Detection of target leakage: columns that predict the target almost perfectly on their own."""

import numpy as np
import pandas as pd

from bayescompare.support.arrays import Array

_SAMPLE_ROWS = 3000
# A column is flagged if its error is at most this fraction of the error of random guessing.
_CLASS_ERROR = 0.04
_RANK_ERROR = 0.002


def find_leaks(X: pd.DataFrame, y: pd.Series, classify: bool) -> list[str]:
    """The columns of which the target is, or almost is, a function.

    The rows are sorted by the column, and each target is predicted by its neighbour's. That finds copies,
    recodings, thresholds, monotone transformations, and missingness that coincides with a class.
    """
    # Shuffle first: in a file that is sorted by class, neighbours would agree within every run of ties.
    rows = np.random.default_rng(0).permutation(len(y))[:_SAMPLE_ROWS]
    sample = y.iloc[rows]
    target = pd.factorize(sample)[0] if classify else sample.rank().to_numpy()
    if classify:
        shares = np.bincount(target) / len(target)
        baseline = 1 - shares @ shares
    else:
        baseline = 2 * target.var()
    if len(rows) < 20 or baseline * len(rows) < 8:
        return []
    limit = baseline * (_CLASS_ERROR if classify else _RANK_ERROR)
    return [
        str(name)
        for name, column in X.iloc[rows].items()
        if _neighbour_error(column, target, classify) <= limit
    ]


def _neighbour_error(column: pd.Series, target: Array, classify: bool) -> float:
    categorical = isinstance(column.dtype, pd.CategoricalDtype)
    values = (column.cat.codes if categorical else column).to_numpy()
    order = np.argsort(values, kind="stable")
    steps = np.diff(target[order])
    errors = (steps != 0) if classify else steps**2
    tied = values[order][1:] == values[order][:-1]
    if tied.mean() >= 0.8:  # with few distinct values, compare only rows with equal values
        return float(errors[tied].mean())
    if categorical:
        return np.inf
    # Even a perfect ordering changes class once between each two classes.
    return float((errors.sum() - classify * target.max()) / len(errors))
