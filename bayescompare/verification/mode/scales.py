"""Bringing positive parameters to the right order of magnitude, which Newton's method does slowly."""

from __future__ import annotations

import numpy as np

from bayescompare.support.arrays import Array
from bayescompare.verification.mode.objective import Objective

_FADED = 1e-3


def settle_scales(objective: Objective, x: Array, value: float) -> tuple[Array, float]:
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
        # As a Student's t nears the Normal, the slope fades like 1/ν, and beyond that lies rounding error.
        growth = np.fmin(longest, np.log(np.maximum(-slope / _FADED, 1.1)))
        stride = np.where(too_large, -longest, growth)
        logs = np.where(high - low < np.inf, (low + high) / 2, logs + stride)
        if np.all(high - low < 0.1):
            break
    # A scale that only ever wants to grow is left to the search, which can tell a runaway.
    trial = moved(np.where(high < np.inf, logs, 0))
    reached = objective.value(trial)
    return (trial, reached) if -np.inf < reached < value else (x, value)
