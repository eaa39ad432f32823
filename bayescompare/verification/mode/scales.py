"""A line search on the logarithms of scale parameters, whose magnitude Newton's method finds slowly."""

from __future__ import annotations

import numpy as np

from bayescompare.support.arrays import Array
from bayescompare.verification.mode.objective import Objective

_LEAST_SLOPE = 1e-3


def search_scales(objective: Objective, x: Array, value: float) -> tuple[Array, float]:
    """Move each scale to where its own derivative changes sign, if that lowers the objective.

    All move at once, by bracketing and then bisecting the logarithm.
    """
    layout = objective.layout
    at = np.flatnonzero(layout.scales & (x > layout.lower))
    if not len(at):
        return x, value
    edge = layout.edges[0][at]

    def moved(logs: Array) -> Array:
        point = x.copy()
        point[at] = np.maximum(edge + (x[at] - edge) * np.exp(logs), layout.lower[at])
        return point

    logs, low, high = np.zeros(len(at)), np.full(len(at), -np.inf), np.full(len(at), np.inf)
    for attempt in range(16):
        point = moved(logs)
        slope = objective.gradient(point)[at] * (point[at] - edge)  # against the logarithm
        too_large = slope > 0
        low, high = np.where(too_large, low, logs), np.where(too_large, logs, high)
        longest = 0.25 * 3.0 ** min(attempt, 4)
        # As a Student's t nears the Normal, the slope decays like 1/ν. Limit the growth, so that the slope is
        # not lost in rounding error.
        growth = np.fmin(longest, np.log(np.maximum(-slope / _LEAST_SLOPE, 1.1)))
        stride = np.where(too_large, -longest, growth)
        logs = np.where(high - low < np.inf, (low + high) / 2, logs + stride)
        if np.all(high - low < 0.1):
            break
    # A scale with no upper bracket is left to the Newton search, which can detect divergence.
    trial = moved(np.where(high < np.inf, logs, 0))
    reached = objective.value(trial)
    return (trial, reached) if -np.inf < reached < value else (x, value)
