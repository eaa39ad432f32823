"""What the ways of choosing a strength share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayescompare.solvers.objective import Solution
from bayescompare.support.arrays import Array

# The strongest Gaussian prior that is tried leaves the weights this many degrees of freedom in all.
LEAST_FREEDOM = 0.1


def hyperprior_penalty(variance: Any) -> Any:
    """Minus the log of a half-Normal(2.5) prior on the sd of the standardised weights, on a link's scale.

    Where classes separate, the data alone would choose ever weaker priors. Elsewhere it has little effect.
    """
    return variance / (2 * 2.5**2)


@dataclass(frozen=True)
class Choice:
    strength: float
    correction: Callable[[Array], Array] = np.zeros_like  # see `BayesianModel.choice_correction`
    start: Solution | None = None  # near the fit at that strength


def peak(grid: Array, values: Array) -> float:
    """Where `values` are highest on an even grid, refined by a parabola unless that is at an end."""
    best = int(values.argmax())
    if best in (0, len(grid) - 1):
        return float(grid[best])
    before, here, after = values[best - 1 : best + 2]
    return float(grid[best] + (grid[1] - grid[0]) * (after - before) / (2 * (2 * here - before - after)))
