"""Textbook gradient ascent on the penalised log-likelihood, written as descent on its negative."""

import numpy as np

from bayescompare.solvers.objective import Objective, Solution, not_converged
from bayescompare.support.arrays import Array


def minimise_by_gradient(objective: Objective, start: Array, tol: float, max_iter: int) -> Solution:
    """Proximal gradient descent, with soft-thresholding for L1, until the optimality conditions hold.

    The learning rate is the inverse of the curvature along the last step (Barzilai and Borwein), with
    backtracking until the objective does not rise.
    """
    point = objective.at(start)
    size = objective.loss.size
    scale = 1 / (size + 2 * objective.l2)  # a diagonal preconditioner, for columns with unequal penalties
    rate, largest_rate = 1.0, 1.0
    history = [float(point.value)]
    for iteration in range(1, max_iter + 1):
        violation = objective.violation(point)
        # The largest rate so far estimates the inverse of the least curvature, which turns a gradient into a
        # distance from the optimum.
        distance = (violation * scale).max() * largest_rate
        if distance <= tol / 10 or violation.max() <= objective.rounding(point):
            return Solution(point.weights, iteration, history)
        target = point.weights - rate * scale * point.gradient
        target = np.sign(target) * np.maximum(np.abs(target) - rate * scale * objective.l1, 0)
        previous, point = point, objective.descend(point, target - point.weights)
        history.append(float(point.value))
        moved, change = point.weights - previous.weights, point.gradient - previous.gradient
        if (curvature := np.vdot(moved, change)) > 0:
            long_rate = np.vdot(moved, moved / scale) / curvature
            short_rate = curvature / np.vdot(change, change * scale)
            rate = short_rate if short_rate < 0.8 * long_rate else long_rate
            largest_rate = max(largest_rate, long_rate)
    raise not_converged("Gradient ascent", max_iter)
