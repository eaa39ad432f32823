"""When a new Hessian is worth its cost, and in what precision. Affects speed only."""

from math import log
from typing import Any

import numpy as np

from bayescompare.solvers.objective import Objective

LARGEST_HESSIAN = 6000


class HessianSchedule:
    """Watches the steps shrink, and asks for a Hessian when finishing without one would cost more."""

    def __init__(self, objective: Objective, tol: float) -> None:
        outputs, width = objective.shape
        self.rows, self.tol = objective.columns.rows, tol
        # Rough nanoseconds; only their ratio matters.
        self.iteration_time = 60_000 + self.rows * (0.45 * width * outputs**0.6 + 15 * outputs)
        self.steps: list[float] = []
        self.refreshes = 0

    def cost(self, size: int) -> float:
        """The time to build and factor a Hessian of this size, in iterations."""
        if size > LARGEST_HESSIAN:
            return np.inf
        return (self.rows * size * (0.012 * size + 1.5) + 0.012 * size**3) / self.iteration_time

    def is_due(self, size: int) -> bool:
        cost, steps = self.cost(size), self.steps
        if cost < 0.8:
            return not steps or steps[-1] > 1e-3 or (len(steps) > 1 and steps[-1] > 0.1 * steps[-2])
        if len(steps) < 2 + cost / 4:
            return False
        recent = steps[len(steps) // 2 - 1 :]
        shrinkage = log(recent[0] / min(recent[-2:])) / (len(recent) - 1)
        return log(steps[-1] / self.tol) > shrinkage * (1.5 * cost + 4)

    def refresh(self, size: int) -> Any:
        """Start watching anew. Returns the precision to use: single, unless that is tiny or failing."""
        self.steps = []
        self.refreshes += 1
        return np.float32 if self.rows * size * size > 3e6 and self.refreshes <= 12 else np.float64
