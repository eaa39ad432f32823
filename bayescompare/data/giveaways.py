"""Finding columns that give the target away."""

import numpy as np
import pandas as pd

from bayescompare.support.arrays import Array

_SAMPLE_ROWS = 3000
# The error left by one column, as a share of the error of guessing.
_CLASS_ERROR = 0.04
_RANK_ERROR = 0.002


def find_giveaways(X: pd.DataFrame, y: pd.Series, classify: bool) -> list[str]:
    """The columns of which the target is, or almost is, a function.

    Rows are sorted by the column, and each target is guessed from its neighbour's. That finds
    copies, recodings, thresholds and monotone transformations, and gaps that mirror a class.
    """
    # Shuffled, because in a file sorted by class neighbours agree within every tie.
    rows = np.random.default_rng(0).permutation(len(y))[:_SAMPLE_ROWS]
    sample = y.iloc[rows]
    target = pd.factorize(sample)[0] if classify else sample.rank().to_numpy()
    if classify:
        shares = np.bincount(target) / len(target)
        guessing = 1 - shares @ shares
    else:
        guessing = 2 * target.var()
    if len(rows) < 20 or guessing * len(rows) < 8:
        return []
    limit = guessing * (_CLASS_ERROR if classify else _RANK_ERROR)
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
    if tied.mean() >= 0.8:  # few values, whose order need not matter
        return float(errors[tied].mean())
    if categorical:
        return np.inf
    # Even a perfect ordering changes class once between each two classes.
    return float((errors.sum() - classify * target.max()) / len(errors))
