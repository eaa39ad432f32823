"""The ratio of two densities' normalising constants, from draws of both (Bennett, 1976)."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from bayescompare.support.arrays import Array


class Bridge(NamedTuple):
    log_ratio: float  # of the second's constant to the first's
    variance: float  # of that, were the draws independent


def bridge(at_first: Array, at_second: Array) -> Bridge:
    """Takes the second's log density less the first's, at draws of the first and at draws of the second."""
    first, second = len(at_first), len(at_second)
    odds = np.concatenate([at_first, at_second]).astype(float) + np.log(second / first)
    finite = odds[np.isfinite(odds)]

    def surplus(log_ratio: float) -> float:
        return expit(odds[:first] - log_ratio).sum() - expit(log_ratio - odds[first:]).sum()

    if not len(finite) or not surplus(finite.min() - 20) > 0 > surplus(finite.max() + 20):
        return Bridge(0.0, np.inf)
    log_ratio = brentq(surplus, finite.min() - 20, finite.max() + 20, xtol=1e-7, maxiter=500)
    overlap = (expit(odds - log_ratio) * expit(log_ratio - odds)).sum()
    return Bridge(log_ratio, max(1 / max(overlap, 1e-30) - 1 / first - 1 / second, 0))
