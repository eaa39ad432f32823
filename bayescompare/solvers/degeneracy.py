"""Optima that are not finite, or not unique."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import qr, solve_triangular

from bayescompare.solvers.objective import Objective, Solution
from bayescompare.support.arrays import Array
from bayescompare.support.errors import ConvergenceError


class SeparationError(Exception):
    """Some combination of `columns` never misclassifies a row, so its weight has no bound."""

    def __init__(self, columns: Array) -> None:
        self.columns = columns


def dependent_columns(objective: Objective) -> tuple[Array, Array]:
    """Among the unpenalised columns: some whose removal ends all dependence, and all that take part in it."""
    free = np.flatnonzero(objective.is_free)
    nothing = free[:0]
    if len(free) == 0:
        return nothing, nothing
    part = objective.columns if len(free) == objective.columns.width else objective.restricted(free).columns
    if len(free) <= part.rows and np.linalg.eigvalsh(part.cross_products)[0] > 1e-9 * part.rows:
        return nothing, nothing
    _, triangle, order = qr(part.block(), mode="raw", pivoting=True)
    rank = np.count_nonzero(np.abs(triangle.diagonal()) > 1e-11 * np.sqrt(part.rows))
    makes_up = np.abs(solve_triangular(triangle[:rank, :rank], triangle[:rank, rank:])) > 1e-7
    involved = np.append(order[:rank][makes_up.any(1)], order[rank:])
    return free[np.sort(order[rank:])], free[np.sort(involved)]


def solve_unless_separable(objective: Objective, solve: Callable[[int], Solution], max_iter: int) -> Solution:
    """Run `solve(max_iter)` on a classifier with unpenalised columns, or raise `SeparationError`."""
    free = np.flatnonzero(objective.is_free)
    try:
        solution = solve(min(max_iter, 40))
    except ConvergenceError:
        solution = None
    if solution is None or not _is_clearly_finite(objective, solution.weights):
        matrix = objective.columns.block(columns=free)
        direction = _separating_direction(matrix, objective.loss.y, objective.loss.y.max() + 1)
        if direction is not None:
            raise SeparationError(free[np.abs(direction).max(0) > 1e-9 * np.abs(direction).max()])
    return solution or solve(max_iter)


def _is_clearly_finite(objective: Objective, weights: Array) -> bool:
    """Along a separating direction the scores are huge and the curvature has vanished."""
    scores = objective.columns.times(weights)
    if np.abs(scores).max() < 7:
        return True
    return bool(np.linalg.eigvalsh(_free_hessian(objective, scores))[0] > 1e-8 * objective.loss.size)


def _free_hessian(objective: Objective, scores: Array) -> Array:
    part = objective.restricted(np.flatnonzero(objective.is_free))
    return part.pin_shifts(part.hessian(scores), np.arange(part.columns.width))


def influential_rows(objective: Objective, weights: Array, rows: Array) -> Array:
    """Those of `rows` that could be all that keeps a classifier's unpenalised weights finite and unique."""
    scores, matrix = (
        objective.columns.times(weights),
        objective.columns.block(rows, np.flatnonzero(objective.is_free)),
    )
    outputs, width = len(weights), matrix.shape[1]
    inverse = np.linalg.inv(_free_hessian(objective, scores)).reshape(outputs, width, outputs, width)
    reach = sum(((matrix @ inverse[output, :, output]) * matrix).sum(1) for output in range(outputs))
    influence = reach * np.abs(objective.loss.total(scores)[1][:, rows]).max(0)
    return rows[np.argsort(-influence)[: np.count_nonzero(influence > 0.3)]]


def _separating_direction(matrix: Array, y: Array, classes: int) -> Array | None:
    """The smallest weights under which no class ever outscores a row's own, and some score lower.

    A linear programme, whose constraints are added as they are found to be broken.
    """
    from scipy.optimize import linprog
    from scipy.sparse import csr_array, hstack, vstack

    rows, width = matrix.shape
    total = ((classes * (y == np.arange(classes)[:, None]) - 1) @ matrix).ravel() / rows
    constraints = csr_array(total[None])
    cost = np.tile(
        np.where(np.ptp(matrix, axis=0) > 0, 1.0, 1e-6), 2 * classes
    )  # the intercept is nearly free
    while True:
        bounds = np.append(-1.0, np.zeros(constraints.shape[0] - 1))
        result = linprog(cost, A_ub=hstack([-constraints, constraints]), b_ub=bounds)
        if not result.success:
            return None
        direction = np.subtract(*result.x.reshape(2, classes, width))
        scores = matrix @ direction.T
        margins = scores[np.arange(rows), y] - scores.max(1)
        worst = np.argsort(margins)[: max(200, 2 * width * classes)]
        worst = worst[margins[worst] < -1e-6]
        if len(worst) == 0:
            return direction
        sides = np.eye(classes)[y[worst]] - np.eye(classes)[scores[worst].argmax(1)]
        broken = (sides[:, :, None] * matrix[worst, None, :]).reshape(len(worst), -1)
        constraints = vstack([constraints, csr_array(broken)])


def tied_columns(objective: Objective, weights: Array, level_groups: list[slice]) -> Array:
    """The columns whose weights can move from this L1 optimum at no cost, shifts to a midpoint aside."""
    outputs, width = objective.shape
    at_bound = np.abs(objective.at(weights).gradient) >= objective.l1 * (1 - 1e-7)
    loose = (objective.l2 == 0) & (at_bound | (weights != 0))
    working = np.flatnonzero(loose)
    if len(working) == 0:
        return working
    hessian = objective.hessian(np.zeros((outputs, objective.columns.rows)), working)
    position = np.cumsum(loose).reshape(outputs, width) - 1
    across_classes = loose.all(0) & objective.loss.is_symmetric
    shifts = list(position[:, across_classes].T)
    for group in level_groups:
        if not across_classes[group].any():  # two kinds of shift together have no one midpoint
            shifts += list(position[loose[:, group].all(1), group])
    for shift in shifts:
        hessian[np.ix_(shift, shift)] += objective.loss.size / len(shift)
    eigenvalues, vectors = np.linalg.eigh(hessian)
    moves = np.abs(vectors[:, eigenvalues < 1e-12 * max(eigenvalues[-1], objective.loss.size)]) > 1e-6
    return np.unique(working[moves.any(1)] % width)
