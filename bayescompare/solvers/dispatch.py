"""Chooses the method for an iterative fit, and its starting point."""

from functools import partial

import numpy as np

from bayescompare.solvers.newton import minimise_smooth
from bayescompare.solvers.objective import Objective, Solution
from bayescompare.solvers.row_space import in_row_space, is_wide
from bayescompare.support.arrays import Array
from bayescompare.support.errors import ConvergenceError


def minimise(objective: Objective, tol: float, max_iter: int, start: Solution | None = None) -> Solution:
    start = start or _subsample_start(objective) or Solution(np.zeros(objective.shape), 0)
    if not objective.has_l1:
        shortcut = partial(_through_row_space, objective, tol, max_iter) if is_wide(objective) else None
        return minimise_smooth(objective, start, tol, max_iter, shortcut)

    from bayescompare.solvers.proximal_newton import minimise_sparse  # Numba is slow to import

    return minimise_sparse(objective, start, tol, max_iter)


def _subsample_start(objective: Objective) -> Solution | None:
    """On a tall table a subsample gives an approximate answer and Hessian at little cost."""
    outputs, width = objective.shape
    stride = objective.columns.rows // max(2000, 100 * width, 40 * outputs * width)
    if stride < 4 or objective.loss.is_quadratic:
        return None
    rows = np.arange(0, objective.columns.rows - stride, stride)
    rows += np.random.default_rng(0).integers(stride, size=len(rows))  # a table may repeat in cycles
    part = objective.take(rows).scaled(1 / stride)
    strata = objective.loss.strata
    if strata is not None and np.bincount(strata[rows], minlength=strata.max() + 1).min() < 30:
        return None
    # A slight ridge keeps a column that is rare in these rows from diverging.
    part = Objective(part.columns, part.loss, part.l1, part.l2 + 1e-4 * part.loss.size / stride)
    try:
        approximate = minimise(part, 1e-2, 30)
    except ConvergenceError:
        return None
    hessian = part.hessian(part.columns.times(approximate.weights), approximate.working, np.float32) * stride
    # An L1 penalty does move weights along a common shift.
    shifted = None if approximate.working is None else np.flatnonzero(objective.is_free)
    objective.pin_shifts(hessian, shifted, approximate.working)
    return Solution(approximate.weights, 0, hessian=hessian, working=approximate.working)


def _through_row_space(objective: Objective, tol: float, max_iter: int) -> Array:
    narrow, lift = in_row_space(objective)
    return lift(minimise(narrow, tol / 10, max_iter).weights)
