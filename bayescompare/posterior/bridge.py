"""The ratio of two densities' normalising constants, from draws of both (Bennett, 1976).

An outlier's density given the other rows is an average over the far tail of the posterior without it, which
a refit's draws would miss. It is also the ratio of the constants of the posteriors with the row and without
it, so it is estimated from both sets of draws.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from bayescompare.support.arrays import Array

CLOSE_ENOUGH = 0.08  # the error in a row's score at which no better bridge is sought


class Bridge(NamedTuple):
    log_ratio: float  # of the second's constant to the first's
    error: float  # its Monte Carlo standard error

    def followed_by(self, other: Bridge) -> Bridge:
        """From the first density of this bridge to the second of one that starts where this ends."""
        return Bridge(self.log_ratio + other.log_ratio, float(np.hypot(self.error, other.error)))


def bridge(at_first: Array, at_second: Array, correlation: float = 2.0) -> Bridge:
    """Takes the second's log density less the first's, at draws of the first and at draws of the second.

    `correlation` is the number of draws that are worth one independent draw.
    """
    first, second = len(at_first), len(at_second)
    odds = np.concatenate([at_first, at_second]).astype(float) + np.log(second / first)
    finite = odds[np.isfinite(odds)]

    def surplus(log_ratio: float) -> float:
        return expit(odds[:first] - log_ratio).sum() - expit(log_ratio - odds[first:]).sum()

    if not len(finite) or not surplus(finite.min() - 20) > 0 > surplus(finite.max() + 20):
        return Bridge(0.0, np.inf)
    log_ratio = brentq(surplus, finite.min() - 20, finite.max() + 20, xtol=1e-7, maxiter=2000)
    overlap = (expit(odds - log_ratio) * expit(log_ratio - odds)).sum()
    variance = max(1 / max(overlap, 1e-30) - 1 / first - 1 / second, 0)
    return Bridge(log_ratio, float(np.sqrt(correlation * variance)))


def is_reliable(score: float, error: float) -> bool:
    """Whether a row's Monte Carlo error is too small to matter."""
    return bool(error < max(0.3, 0.005 * abs(score)))
