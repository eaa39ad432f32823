"""Convergence monitoring: when to stop, when a new Hessian is worth its cost, and in what precision."""

from math import log
from typing import Any

import numpy as np

from bayescompare.solvers.objective import Objective

LARGEST_HESSIAN = 6000
MOST_SINGLE_HESSIANS = (
    12  # after this many in single precision, assume that rounding error is slowing convergence
)


def hessian_time(rows: int, size: int, width: int, outputs: int) -> float:
    """The approximate time in nanoseconds to build a Hessian of this size from a table of this width."""
    return rows * (0.3 * width + 15 * outputs + size * (0.012 * size + 0.8))


def precision(rows: int, size: int, hessians: int) -> Any:
    """The precision for the next Hessian: single, unless it is small or many have been needed already."""
    return np.float32 if rows * size * size > 3e6 and hessians < MOST_SINGLE_HESSIANS else np.float64


class HessianSchedule:
    def __init__(self, objective: Objective, tol: float) -> None:
        outputs, width = objective.shape
        self.rows, self.width, self.outputs, self.tol = objective.columns.rows, width, outputs, tol
        # Approximate nanoseconds; only the ratios of the times matter.
        self.iteration_time = 90_000 + self.rows * (0.4 * width * outputs**0.7 + 20 * outputs)
        self.steps: list[float] = []  # since the last Hessian
        self.hessians = 0
        self.rate = 1.0  # a conservative estimate of the factor by which each step shrinks
        self.last_step, self.last_ratio = 0.0, 1.0

    def has_converged(self, step: float) -> bool:
        """Record the next step's size, and say whether the error after it is within the tolerance."""
        ratio = min(step / self.last_step, 1.0) if self.last_step else 1.0
        self.rate = min(4 * max(ratio, self.last_ratio, 0.001), 1.0)
        self.last_step, self.last_ratio = step, ratio
        self.steps.append(max(step, 1e-300))
        return step * self.rate <= self.tol

    def allows_single_precision(self, step: float) -> bool:
        """Whether this step is not the last, so that single precision is enough for it."""
        return step * self.rate * self.last_ratio > self.tol

    def cost(self, size: int) -> float:
        """The time to build and factor a Hessian of this size, in iterations."""
        if size > LARGEST_HESSIAN:
            return np.inf
        building = hessian_time(self.rows, size, self.width, self.outputs)
        return (building + 0.012 * size**3) / self.iteration_time

    def kernel_cost(self, width: int) -> float:
        """The time to solve in the span of the rows, in iterations."""
        return 20 + self.rows**2 * (0.03 * width + 0.08 * self.rows) / self.iteration_time

    def is_due(self, cost: float) -> bool:
        """Whether converging at the present rate would take longer than a new Hessian of this cost."""
        steps = self.steps
        if cost < 0.9:
            return not steps or steps[-1] > 1e-2 or (len(steps) > 1 and steps[-1] > 0.1 * steps[-2])
        if len(steps) < 2 + cost / 5:
            return False
        recent = steps[len(steps) // 2 - 1 :]
        shrinkage = log(recent[0] / min(recent[-2:])) / (len(recent) - 1)
        return log(steps[-1] / self.tol) > shrinkage * (1.2 * cost + 4)

    def refresh(self, size: int) -> Any:
        """Record that a new Hessian is being built, and return the precision for it."""
        self.steps, self.hessians = [], self.hessians + 1
        return precision(self.rows, size, self.hessians - 1)

    def use_double_precision(self) -> None:
        """Use double precision from now on."""
        self.hessians = MOST_SINGLE_HESSIANS
