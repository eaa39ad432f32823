"""A point from which the search can start."""

from __future__ import annotations

import numpy as np
from scipy.special import expit, logit

from bayescompare.support.arrays import Array
from bayescompare.support.errors import InputError
from bayescompare.verification.mode.objective import Objective
from bayescompare.verification.mode.parameters import Layout


def finite_start(objective: Objective) -> tuple[Array, float]:
    """The model's initial point and the objective there; where that is infinite, the best point nearby.

    A survival probability or a tail of the Normal underflows when the data are far from the priors' centres.
    """
    layout, rng = objective.layout, np.random.default_rng(0)
    if np.isfinite(value := objective.value(layout.start)):
        return layout.start, value
    points = [
        jittered(layout, layout.start, spread * rng.normal(size=layout.size))
        for spread in np.geomspace(0.5, 8, 100)
    ]
    values = np.array([objective.value(point) for point in points])
    if not np.isfinite(values).any():
        raise InputError(
            "The model's log density is not finite at its initial point, or near it. "
            "Run model.debug() to see why, or give its variables an initval."
        )
    best = np.argmin(np.where(np.isfinite(values), values, np.inf))
    return points[best], values[best]


def jittered(layout: Layout, x: Array, noise: Array) -> Array:
    """`x` plus `noise`, on the log or logit scale where there are bounds."""
    lower, upper = layout.edges
    with np.errstate(all="ignore"):
        moved = np.select(
            [np.isfinite(lower) & np.isfinite(upper), np.isfinite(lower), np.isfinite(upper)],
            [
                lower + (upper - lower) * expit(logit((x - lower) / (upper - lower)) + noise),
                lower + (x - lower) * np.exp(noise),
                upper - (upper - x) * np.exp(noise),
            ],
            x + noise,
        )
    for rows in layout.simplexes:
        moved[rows] /= moved[rows].sum(axis=1, keepdims=True)
    return np.clip(moved, layout.lower, layout.upper)
