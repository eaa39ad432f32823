"""One proximal Newton step, subject to kinks, bounds and simplex constraints.

Each parameter is scaled by its own curvature, so badly scaled columns do not matter. A *scale* is a parameter
that is bounded below only, such as a σ.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve, eigh
from scipy.sparse.csgraph import connected_components

from bayescompare.support.arrays import Array
from bayescompare.verification.mode import interior_point
from bayescompare.verification.mode.hessian import as_array
from bayescompare.verification.mode.objective import Expansion
from bayescompare.verification.mode.parameters import Layout

_RIDGE = 1e-12  # keeps a step along a flat direction finite
_GROUP = 128  # independent parameters are solved for in groups of about this size


@dataclass
class Step:
    move: Array
    size: float  # its length in standard deviations of the local Gaussian: 0 exactly at an optimum
    units: Array  # each parameter's standard deviation, given the others
    at_kink: Array  # the kinks that the step brings to zero
    descent: Array  # a direction of negative curvature; all zero where the objective is convex
    partial: bool  # whether the scales were held fixed


def newton_step(local: Expansion, x: Array, layout: Layout, fix_scales: bool, defer_scales: bool) -> Step:
    """Minimise the expansion. `defer_scales` holds the scales fixed only where it is not convex."""
    units = natural_units(local)
    basis, kept = _free_directions(x, layout, _left_at_zero(local, units))
    across = basis.T.tocsr()
    hessian, gradient, slopes = across @ local.hessian @ basis, across @ local.gradient, local.slopes @ basis
    unit = natural_units(Expansion(gradient, hessian, local.kinks, local.costs, slopes))
    unit = np.minimum(unit, layout.widths[kept])
    basis, slopes = basis * unit, (slopes * unit).tocsr()
    hessian, gradient = hessian * unit * unit[:, None], gradient * unit
    hessian = hessian.tocsr() if sparse.issparse(hessian) else hessian
    lengths = np.sqrt(slopes.power(2).sum(axis=1))
    live = np.flatnonzero(lengths * local.costs > 0)
    slopes = (sparse.diags_array(1 / lengths[live]) @ slopes[live]).tocsr()
    kinks, costs = local.kinks[live] / lengths[live], local.costs[live] * lengths[live]
    below, above = (limit[kept] / unit for limit in _step_limits(local, x, layout))

    d, descent, limit_hit = np.zeros(len(kept)), np.zeros(len(kept)), np.zeros(len(kept), int)
    step = Step(x, 0.0, units, np.zeros(len(local.kinks), bool), x, fix_scales)
    for group in _groups(hessian, slopes):
        rows = np.flatnonzero(np.diff(slopes[:, group].indptr))
        block = _Block(
            as_array(hessian[np.ix_(group, group)]), gradient[group], slopes[rows][:, group],
            kinks[rows], costs[rows], below[group], above[group],
        )  # fmt: skip
        scales = layout.scales[kept[group]]
        if fix_scales or not block.make_convex():
            if scales.any() and (fix_scales or defer_scales):
                block.fix(scales)
                step.partial = True
            if not block.make_convex():
                descent[group] = block.reflect()
        d[group], step.at_kink[live[rows]], limit_hit[group] = block.solve()
        step.size = float(np.sqrt(step.size**2 + abs(d[group] @ block.hessian @ d[group])))
    step.move, step.descent = basis @ d, basis @ descent
    for side, bound in ((-1, layout.lower), (1, layout.upper)):
        distance = (bound - x)[kept]
        on_bound = (limit_hit == side) & np.isclose(step.move[kept], distance, rtol=1e-6, atol=1e-9 * unit)
        step.move[kept[on_bound]] = distance[on_bound]
    return step


@dataclass
class _Block:
    """The expansion in a group of parameters that interact with no others; steps lie in `[-below, above]`."""

    hessian: Array
    gradient: Array
    slopes: sparse.csr_array
    kinks: Array
    costs: Array
    below: Array
    above: Array
    factor: Any = None  # of the Hessian, once that is convex

    def make_convex(self) -> bool:
        """Try to make the Hessian positive definite by adding curvature across active kinks and bounds.

        That does not change a step which stays on them.
        """
        on_kink, on_bound = np.abs(self.kinks) < 1e-9, np.minimum(self.below, self.above) < 1e-30
        for weight in (0, 1, 1e3, 1e6) if on_kink.any() or on_bound.any() else (0,):
            hessian = self.hessian.copy()
            hessian.flat[:: len(hessian) + 1] += weight * on_bound + _RIDGE
            if weight:
                hessian += (weight * self.slopes[on_kink].T @ self.slopes[on_kink]).toarray()
            try:
                self.factor = cho_factor(hessian, check_finite=False)
            except np.linalg.LinAlgError:
                continue
            self.hessian = hessian
            return True
        return False

    def reflect(self) -> Array:
        """Take the eigenvalues' absolute values, and return the direction of most negative curvature."""
        values, vectors = eigh(self.hessian)
        self.hessian = (vectors * (np.abs(values) + _RIDGE * max(1, abs(values).max()))) @ vectors.T
        self.factor = cho_factor(self.hessian, check_finite=False)
        return vectors[:, 0] * (values[0] < -1e-8)

    def fix(self, fixed: Array) -> None:
        self.hessian = self.hessian * np.outer(~fixed, ~fixed) + np.diag(fixed)
        self.gradient = self.gradient * ~fixed
        self.slopes = (self.slopes @ sparse.diags_array(~fixed * 1.0)).tocsr()

    def solve(self) -> tuple[Array, Array, Array]:
        """The step, the kinks that it zeroes, and -1 or 1 for each parameter that it takes to a limit."""
        count, limit_hit = len(self.kinks), np.zeros(len(self.gradient), int)
        if self.kinks.all():  # a plain Newton step is the answer if it crosses no kink and no limit
            sides = np.sign(self.kinks)
            gradient = self.gradient + self.slopes.T @ (self.costs * sides)
            d = -cho_solve(self.factor, gradient, check_finite=False)
            clearance = sides * (self.kinks + self.slopes @ d)
            if np.all((-self.below < d) & (d < self.above)) and np.all(clearance > 1e-6):
                return d, np.zeros(count, bool), limit_hit
        # A bound is treated as a kink with no slope on one side and an exact penalty on the other.
        identity = sparse.eye_array(len(limit_hit), format="csr")
        floors, ceilings = np.flatnonzero(self.below < np.inf), np.flatnonzero(self.above < np.inf)
        limits = np.concatenate([self.below[floors], self.above[ceilings]])
        penalty = 1e3 * (1 + np.abs(self.gradient).sum() + self.costs.sum())
        d, is_active = interior_point.minimise(
            self.hessian,
            self.gradient,
            sparse.vstack([self.slopes, identity[floors], -identity[ceilings]], format="csr"),
            np.concatenate([self.kinks, limits]),
            np.concatenate([-self.costs, np.full(len(limits), -penalty)]),
            np.concatenate([self.costs, np.zeros(len(limits))]),
        )
        at_kink, on_floor, on_ceiling = np.split(is_active, [count, count + len(floors)])
        limit_hit[floors[on_floor]], limit_hit[ceilings[on_ceiling]] = -1, 1
        return d, at_kink, limit_hit


def _free_directions(x: Array, layout: Layout, fixed: Array) -> tuple[sparse.csr_array, Array]:
    """A feasible direction for each kept parameter. A simplex's largest element is eliminated."""
    eliminated = np.full(len(x), -1)
    for rows in layout.simplexes:
        eliminated[rows] = np.take_along_axis(rows, x[rows].argmax(axis=1)[:, None], axis=1)
    kept = np.setdiff1d(np.flatnonzero(eliminated != np.arange(len(x))), fixed[eliminated[fixed] < 0])
    members = np.flatnonzero(eliminated >= 0)
    compensation = sparse.csr_array(
        (np.ones(len(members)), (eliminated[members], members)), shape=(len(x),) * 2
    )
    return (sparse.eye_array(len(x), format="csr") - compensation)[:, kept], kept


def _left_at_zero(local: Expansion, units: Array) -> Array:
    """The parameters to leave out of this step: those at their own kink that least violate optimality."""
    slopes = abs(local.slopes)
    own = (np.diff(slopes.indptr) == 1) & (local.kinks == 0)
    threshold = slopes.T @ (local.costs * own)
    at_kink = np.flatnonzero((threshold > 0) & (slopes.T @ ~own == 0))
    violation = ((np.abs(local.gradient) - threshold) * units)[at_kink]
    return at_kink[np.argsort(-violation)[max(_GROUP, len(units) - len(at_kink)) :]]


def natural_units(local: Expansion) -> Array:
    """The distance along each parameter over which the objective changes by about 1."""
    curvature = np.abs(local.hessian.diagonal())
    for substitute in (local.slopes.power(2).T @ local.costs**2, local.gradient**2, 1.0):
        curvature = np.where(curvature > 1e-290, curvature, substitute)
    return curvature**-0.5


def rounding_error(x: Array, units: Array) -> float:
    """The length, in standard deviations, of a change in the last digit of `x`."""
    return float(np.finfo(float).eps * np.linalg.norm(x / units))


def _step_limits(local: Expansion, x: Array, layout: Layout) -> Iterator[Array]:
    """How far each parameter may fall and rise. A step stops short of a bound that acts as a barrier."""
    for distance in (x - layout.lower, layout.upper - x):
        barrier = local.hessian.diagonal() * np.where(distance < np.inf, distance, 0) ** 2
        yield distance * (1 - np.where(barrier < 1e-14, 0, np.clip(barrier, 1e-3, 0.2)))


def _groups(hessian: Any, slopes: sparse.csr_array) -> list[Array]:
    if hessian.shape[0] <= _GROUP or not sparse.issparse(hessian):
        return [np.arange(hessian.shape[0])] if hessian.shape[0] else []
    _, labels = connected_components(abs(hessian) + abs(slopes).T @ abs(slopes), directed=False)
    sizes = np.bincount(labels)
    groups = ((np.cumsum(sizes) - sizes) // _GROUP)[labels]
    return [np.flatnonzero(groups == group) for group in np.unique(groups)]
