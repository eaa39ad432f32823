"""Detecting that a density has no finite mode."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy.linalg import eigh

from bayescompare.support.arrays import Array
from bayescompare.support.errors import NoFiniteOptimumError
from bayescompare.verification.mode.hessian import MOST_COUPLED, as_array
from bayescompare.verification.mode.newton_step import Step
from bayescompare.verification.mode.objective import Expansion, Objective
from bayescompare.verification.mode.parameters import Layout

_EPS = np.finfo(float).eps


def require_bounded(layout: Layout, x: Array, local: Expansion, step: Step) -> None:
    """Raise if the density is infinite at a bound, as when a fit is exact and its σ goes to zero."""
    distance = np.minimum(x - layout.edges[0], layout.edges[1] - x)
    at_bound = (x <= layout.lower) | (x >= layout.upper)
    inwards = np.where(x <= layout.lower, 1, -1)
    is_infinite = at_bound & (inwards * local.gradient * np.where(at_bound, distance, 0) > 1e-6)
    # Rounding error leaves small residuals in an exact fit, and so stops σ just short of zero.
    sharpness = np.where(layout.scales, distance, 0) / step.units
    is_infinite |= (sharpness > 0.5) & (_EPS * np.max(np.abs(x) / step.units) > 0.02 * sharpness)
    if is_infinite.any():
        raise NoFiniteOptimumError(
            f"The density has no finite mode: it grows without limit as {layout.names_at(is_infinite)} nears "
            "its bound. Give it a prior that vanishes there, or fix its value."
        )


def require_no_recession(
    objective: Objective, x: Array, value: float, local: Expansion, step: Step, earlier: Expansion | None
) -> None:
    """Raise if there is a direction of recession: the density never falls along it, and falls against it."""
    noise = 1e-12 + 16 * _EPS * abs(value)
    layout = objective.layout
    for ray in _rays(x - layout.start, step, local, earlier):
        ray = ray * np.where(ray > 0, np.isinf(layout.upper), np.isinf(layout.lower))
        ray *= np.isinf(layout.lower) | layout.scales  # a simplex is bounded in every direction
        near = objective.value(x + 1e2 * ray)
        if (
            near <= value + noise
            and objective.value(x + 1e4 * ray) <= near + noise
            and objective.value(np.clip(x - 1e2 * ray, layout.lower, layout.upper)) > value + 1
        ):
            share = np.abs(ray) / step.units
            raise NoFiniteOptimumError(
                "The density has no finite mode: it never falls as "
                f"{layout.names_at(share > 1e-3 * share.max())} runs off to infinity, as when "
                "classes are separable. Give it a proper prior."
            )


def _rays(travelled: Array, step: Step, local: Expansion, earlier: Expansion | None) -> Iterator[Array]:
    yield travelled
    yield step.move
    if earlier is None or len(travelled) > MOST_COUPLED:
        return
    # Under quasi-complete separation, the direction of recession is one whose curvature has vanished.
    before = as_array(earlier.hessian)
    units = np.where(before.diagonal() > 0, before.diagonal(), 1) ** -0.5
    values, vectors = eigh(as_array(local.hessian) * np.outer(units, units))
    flat = vectors[:, np.abs(values) < 1e-8]
    if flat.size:
        yield units * (flat @ (flat.T @ (travelled / units)))
        yield units * (flat @ (flat.T @ (step.move / units)))
