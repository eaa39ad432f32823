"""Optima that are not finite, or not unique."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy.linalg import eigh, qr, solve_triangular

from bayescompare.solvers.dispatch import minimise
from bayescompare.solvers.losses import Loss
from bayescompare.solvers.objective import Objective, Solution
from bayescompare.support.arrays import Array
from bayescompare.support.errors import ConvergenceError
from bayescompare.support.memory import require_memory


class SeparationError(Exception):
    """Along some combination of `columns` no row's loss rises, so its weight has no bound."""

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
    remedy = "Use a prior such as prior='gaussian'"
    require_memory(32 * part.rows * len(free), "An unpenalised fit on dependent columns", remedy)
    _, triangle, order = qr(part.block(), mode="raw", pivoting=True)
    rank = np.count_nonzero(np.abs(triangle.diagonal()) > 1e-11 * np.sqrt(part.rows))
    contributes = np.abs(solve_triangular(triangle[:rank, :rank], triangle[:rank, rank:])) > 1e-7
    involved = np.append(order[:rank][contributes.any(1)], order[rank:])
    return free[np.sort(order[rank:])], free[np.sort(involved)]


def solve_unless_separable(objective: Objective, solve: Callable[[int], Solution], max_iter: int) -> Solution:
    """Run `solve(max_iter)` on an objective with unpenalised columns, or raise `SeparationError`."""
    try:
        solution = solve(min(max_iter, 30))
    except ConvergenceError:
        solution = None
    if solution is None:
        # Under a very weak ridge there is always an optimum, far along any separating direction.
        for ridge in 1e-6, 1e-11, 1e-15:
            ridged = replace(objective, l2=objective.l2 + ridge * objective.loss.size * objective.is_free)
            with suppress(ConvergenceError):
                _refuse_separation(objective, minimise(ridged, 1e-3, 200).weights)
        try:
            solution = solve(max_iter)
        except ConvergenceError as error:
            raise ConvergenceError(
                f"{error} The optimum may be infinite, as where classes are separable."
            ) from None
    _refuse_separation(objective, solution.weights)
    return solution


def _refuse_separation(objective: Objective, weights: Array) -> None:
    """Raise if the part of `weights` along which the loss has no curvature raises no row's loss."""
    free, loss = np.flatnonzero(objective.is_free), objective.loss
    scores = objective.columns.times(weights)
    if np.abs(scores).max() < 7:
        return
    at_zero = _free_hessian(objective, 0 * scores) + 1e-13 * loss.size * np.eye(len(free) * len(weights))
    curvature, vectors = eigh(_free_hessian(objective, scores), at_zero)
    along = vectors.T @ at_zero @ weights[:, free].ravel()
    matrix = objective.columns.block(columns=free)
    for count in np.unique(np.searchsorted(curvature, 10.0 ** np.arange(-13, 0))):
        direction = (vectors[:, :count] @ along[:count]).reshape(len(weights), -1)
        if _is_direction_of_recession(loss, objective.without_shift(direction) @ matrix.T):
            size = np.abs(direction).max(0)
            involved = np.argsort(-size)[: np.count_nonzero(size > 1e-4 * size.max())]
            alone = [column for column in involved if _separates_alone(matrix[:, column], loss.strata)]
            raise SeparationError(free[alone or involved])


def _is_direction_of_recession(loss: Loss, change: Array) -> bool:
    """Whether this change in the scores is large, and no row's loss rises at any distance along it."""
    size = np.abs(change).max(0)
    moved = size > 1e-3
    if size.max() < 1.5:
        return False
    # A convex loss rises somewhere along a line only if its slope far along the line is positive.
    slopes = loss.take(moved).evaluate(200 * change[:, moved] / size[moved])[1]
    return bool(((slopes * change[:, moved]).sum(0) < 1e-3).all())


def _separates_alone(column: Array, y: Array | None) -> bool:
    """Whether one stratum lies wholly on one side of a value, and all the others on the other."""
    if y is None or not np.ptp(y):
        return False
    sides = ((column[y == label], column[y != label]) for label in range(y.max() + 1))
    return bool(np.ptp(column)) and any(
        own.min() >= rest.max() or own.max() <= rest.min() for own, rest in sides
    )


def _free_hessian(objective: Objective, scores: Array) -> Array:
    part = objective.restricted(np.flatnonzero(objective.is_free))
    return part.pin_shifts(part.hessian(scores), np.arange(part.columns.width))


def influential_rows(objective: Objective, weights: Array, rows: Array) -> Array:
    """Those of `rows` that could be all that keeps the unpenalised weights finite and unique."""
    scores, matrix = (
        objective.columns.times(weights),
        objective.columns.block(rows, np.flatnonzero(objective.is_free)),
    )
    outputs, width = len(weights), matrix.shape[1]
    inverse = np.linalg.inv(_free_hessian(objective, scores)).reshape(outputs, width, outputs, width)
    variance = sum(((matrix @ inverse[output, :, output]) * matrix).sum(1) for output in range(outputs))
    influence = variance * np.abs(objective.loss.total(scores)[1][:, rows]).max(0)
    return rows[np.argsort(-influence)[: np.count_nonzero(influence > 0.3)]]


def tied_columns(objective: Objective, weights: Array, level_groups: list[slice]) -> Array:
    """The columns whose weights can move from this L1 optimum at no cost, other than by a common shift."""
    outputs, width = objective.shape
    at_bound = np.abs(objective.at(weights).gradient) >= objective.l1 * (1 - 1e-7)
    is_movable = (objective.l2 == 0) & (at_bound | (weights != 0))
    working = np.flatnonzero(is_movable)
    if len(working) == 0:
        return working
    hessian = objective.hessian(np.zeros((outputs, objective.columns.rows)), working)
    position = np.cumsum(is_movable).reshape(outputs, width) - 1
    across_classes = is_movable.all(0) & objective.loss.is_symmetric
    shifts = list(position[:, across_classes].T)
    for group in level_groups:
        if not across_classes[group].any():  # two kinds of shift together have no one midpoint
            shifts += list(position[is_movable[:, group].all(1), group])
    for shift in shifts:
        hessian[np.ix_(shift, shift)] += objective.loss.size / len(shift)
    eigenvalues, vectors = np.linalg.eigh(hessian)
    moves = np.abs(vectors[:, eigenvalues < 1e-12 * max(eigenvalues[-1], objective.loss.size)]) > 1e-6
    return np.unique(working[moves.any(1)] % width)
