"""Multi-start search, for densities that may have several modes."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from scipy.linalg import eigh

from bayescompare.support.arrays import Array
from bayescompare.support.errors import ConvergenceError, NoFiniteOptimumError
from bayescompare.verification.mode.hessian import as_array
from bayescompare.verification.mode.objective import Objective
from bayescompare.verification.mode.search import DEFAULT_MAX_ITER, Mode, search
from bayescompare.verification.mode.start import jittered

# Beyond either size, four more searches would take too long.
_MOST_PARAMETERS, _MOST_PARAMETERS_TIMES_ROWS = 200, 10**6
_MOST_STEPS = 60


def highest_mode(objective: Objective, max_iter: int | None = None) -> Mode:
    """The mode that the initial point leads to, unless another start leads to a higher one."""
    best = search(objective, max_iter)
    size = objective.layout.size
    if size > _MOST_PARAMETERS or size * objective.largest > _MOST_PARAMETERS_TIMES_ROWS:
        return best
    for start in _starts(objective, best):
        if np.isfinite(objective.value(start)):
            # A start may diverge, as when a mixture component collapses onto a point. The best mode still
            # stands.
            with suppress(ConvergenceError, NoFiniteOptimumError):
                other = search(objective, min(max_iter or DEFAULT_MAX_ITER, _MOST_STEPS), start)
                if objective.value(other.x) < objective.value(best.x) - 1e-6:
                    best = other
    return best


def _starts(objective: Objective, mode: Mode) -> Iterator[Array]:
    """Yield two starts along the mode's direction of least curvature, then two around the initial point."""
    layout = objective.layout
    free = (layout.lower < mode.x) & (mode.x < layout.upper)
    if free.any():
        units = mode.units[free]
        hessian = as_array(objective.expand(mode.x).hessian)[np.ix_(free, free)] * np.outer(units, units)
        values, vectors = eigh(hessian)
        move = np.zeros(layout.size)
        move[free] = 3 * units * vectors[:, 0] / np.sqrt(max(abs(values[0]), 1e-4))
        to_bound = np.minimum(mode.x - layout.edges[0], layout.edges[1] - mode.x)
        noise = np.where(np.isfinite(to_bound), np.clip(move / to_bound, -3, 3), move)
        yield from (jittered(layout, mode.x, sign * noise) for sign in (1, -1))
    noise = np.random.default_rng(0).normal(size=layout.size)
    yield from (jittered(layout, layout.start, sign * noise) for sign in (1, -1))
