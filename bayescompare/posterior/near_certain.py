"""A bound on how much of a row's held-out posterior misclassifies it, beyond the range of the draws.

Where classes separate, most rows' importance weights have a heavy tail that holds almost no mass. The
log-odds between two classes are linear in the coefficients, so their held-out density is log-concave: if
it falls by some factor between two equal intervals, it goes on falling at least that fast.
"""

import numpy as np

from bayescompare.solvers.joint import safe_log
from bayescompare.support.arrays import Array

_SHARES = (0.01, 0.04, 0.16)  # of the draws, in the interval next to even odds
_CAUTION = 4  # standard errors of independent draws, by which the fall is understated
_WIDEST = 300  # probabilities underflow at log-odds of about twice this


def most_misclassified(probabilities: Array, own: int, weights: Array) -> float:
    """At most how much of the held-out posterior prefers another class to a row's `own`.

    `probabilities` are draws × classes, and `weights` are the draws' importance weights.
    """
    logs = safe_log(probabilities.T)
    margins = logs[own] - np.delete(logs, own, axis=0)
    nearest = margins.min(0, keepdims=True)
    weights = weights * (nearest[0] >= 0)  # the others are too erratic to measure a fall by
    # The nearest class's margin misses a long tail of another, and separate margins miss a shared tail.
    return max(_beyond_even_odds(margins, weights).sum(), _beyond_even_odds(nearest, weights).sum())


def _beyond_even_odds(margins: Array, weights: Array) -> Array:
    """For each row of `margins`, the sum of the geometric series that goes on below zero."""
    widths = np.quantile(margins, _SHARES, axis=1, keepdims=True, method="lower").clip(max=_WIDEST)
    is_in_both = margins <= 2 * widths
    near, both = (margins <= widths) @ weights, is_in_both @ weights
    fall = both - 2 * near - _CAUTION * np.sqrt(is_in_both @ weights**2)
    return np.divide(near**2, fall * weights.sum(), np.ones_like(fall), where=fall > 0).min(0)
