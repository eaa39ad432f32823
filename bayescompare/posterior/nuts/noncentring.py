"""Partial non-centring of hierarchical variables (Papaspiliopoulos, Roberts and Sköld, 2003).

An effect `e ~ Normal(μ, σ)` with σ unknown has a funnel, in which NUTS diverges: as it is written if the data
say little about it, and in its non-centred form if they say much. Take the data's information on e to be that
of one normal observation, `exp(h·e − p·e²/2)`. Then e has the precision `1/σ² + p`, and NUTS can move in e's
standardised value, which has no funnel. As h depends on the intercept and slopes beside e, it is linear in
a few other coordinates. The posterior is the same for any such *information*, and a run's draws estimate it.
"""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph.traversal import toposort
from pytensor.scalar import Mul

from bayescompare.posterior.nuts.graphs import OverDraws, Variable, depends_on, substituted
from bayescompare.support.arrays import Array
from bayescompare.support.shared import pytensor_lock

_PRECISIONS = (0, 0.03, 0.1, 0.3, 0.6, 1, 2, 5, 30, 1000)  # to try for p, in units of the effect's own
_MOST_REGRESSORS = 12
_FAMILIES = (pm.Normal, pm.Laplace, pm.StudentT, pm.Cauchy, pm.Logistic)  # location and scale come last


def hierarchical_priors(model: pm.Model) -> list[list[Variable]]:
    """For each free variable: μ, σ and the factor that makes it the effect; nothing if it is left as it is.

    The factor is 1, or τ for an offset z that is written as `z·τ`. All are in the model's value variables.
    """
    candidates = [
        each
        for each in model.free_RVs
        if isinstance(each.owner.op, _FAMILIES) and model.rvs_to_transforms.get(each) is None
    ]
    users = defaultdict(list)
    for node in toposort([*model.basic_RVs, *model.potentials]):
        for each in node.inputs:
            users[each].append(node)
    priors = {}
    for variable in candidates:
        location, scale = variable.owner.op.dist_params(variable.owner)[-2:]
        if depends_on([scale], model.free_RVs):
            priors[variable] = [location, scale, pt.ones(())]
        elif not depends_on([location], model.free_RVs) and (
            factors := _multipliers(variable, users, model.free_RVs, candidates)
        ):
            factor = pt.abs(pt.mul(1.0, *factors))
            priors[variable] = [location * factor, scale * factor, factor]
    return [model.replace_rvs_by_values(priors[each]) if each in priors else [] for each in model.free_RVs]


def _multipliers(
    variable: Variable, users: dict, free: list[Variable], candidates: list[Variable]
) -> list[Variable]:
    """The unknown scales by which a standardised offset is multiplied, as in `z * tau * lam`."""
    factors: list[Variable] = []
    product = variable
    while nodes := [node for node in users[product] if isinstance(getattr(node.op, "scalar_op", None), Mul)]:
        others = [each for each in nodes[0].inputs if each is not product]
        # The map must be triangular, and must not change the variable's shape.
        if depends_on(others, candidates) or nodes[0].outputs[0].broadcastable != variable.broadcastable:
            break
        factors, product = factors + others, nodes[0].outputs[0]
    return factors if depends_on(factors, free) else []


class Noncentring:
    """`priors` holds `hierarchical_priors` for the `pieces` of a point.

    The information has a column for each coordinate, which holds p, then the intercept and the slopes of h.
    It is None for the model as it is written.
    """

    def __init__(self, pieces: list[Variable], slices: list[slice], priors: list[list[Variable]]) -> None:
        self.pieces, self.slices, self.size = pieces, slices, slices[-1].stop
        # A factor can be exactly 0, where a column of the data is.
        self.priors = [[*prior[:1], *(pt.clip(each, 1e-70, 1e70) for each in prior[1:])] for prior in priors]
        self.is_moved = np.repeat([bool(prior) for prior in priors], [p.stop - p.start for p in slices])
        sizes = [part.stop - part.start for part in slices]
        smallest_first = np.argsort(np.repeat(sizes, sizes), kind="stable")
        self.regressors = smallest_first[~self.is_moved[smallest_first]][: _MOST_REGRESSORS * any(priors)]
        self.information_shape = 2 + len(self.regressors), self.size

    def split(self, points: Array) -> list[Array]:
        shapes = [(len(points), *piece.type.shape) for piece in self.pieces]
        return [points[:, part].reshape(shape) for part, shape in zip(self.slices, shapes, strict=True)]

    def graph(self, moved: Variable, information: Variable, is_on: Variable) -> tuple[dict, Variable]:
        """Each piece as an expression in the vector `moved`, and the log of that map's Jacobian."""
        pieces = {
            p: moved[part].reshape(p.type.shape) for p, part in zip(self.pieces, self.slices, strict=True)
        }
        jacobian = pt.zeros(())
        for piece, part, prior in zip(self.pieces, self.slices, self.priors, strict=True):
            if prior:  # any parent that is moved too comes before it
                h = information[1, part] + (moved[self.regressors, None] * information[2:, part]).sum(0)
                own = [each.reshape(piece.type.shape) for each in (information[0, part], h)]
                mean, sd = _conditional(*substituted(prior, pieces), *own)
                pieces[piece] = pt.switch(is_on, mean + sd * pieces[piece], pieces[piece])
                jacobian += pt.switch(is_on, pt.log(sd).sum(), 0)
        return pieces, jacobian

    def to_points(self, moved: Array, information: Array | None) -> Array:
        return moved if information is None else self._to_points(moved, information)[0]

    def standardised(self, points: Array) -> tuple[Array, Array | None]:
        """These draws in the coordinates that suit them best, and the information that defines those.

        Best is nearest to an independent Gaussian: the least log sd plus mean log Jacobian.
        """
        if not self.is_moved.any():
            return points, None
        values = points[:, self.is_moved]
        prior = [each[:, self.is_moved] for each in self._flat_priors(*self.split(points))]
        least, moved, information = np.inf, values, np.zeros((self.information_shape[0], 1))
        with np.errstate(all="ignore"):
            for multiple in _PRECISIONS:
                p = multiple / (values * prior[2]).var(0)
                mean, sd = _conditional(*prior, p, 0)
                residual, slope = (values - mean) / sd, sd * prior[2]  # of the standardised mean in h
                h = _least_squares(points[:, self.regressors], slope, residual)
                residual -= (h[0] + points[:, self.regressors] @ h[1:]) * slope
                divergence = np.log(residual.std(0)) + np.log(sd).mean(0)
                is_better, least = divergence < least, np.fmin(divergence, least)
                moved, information = (
                    np.where(is_better, residual, moved),
                    np.where(is_better, [p, *h], information),
                )
        every, full = points.copy(), np.zeros(self.information_shape)
        every[:, self.is_moved], full[:, self.is_moved] = moved, information
        return every, full

    @cached_property
    def _to_points(self) -> OverDraws:
        with pytensor_lock:
            moved, information = pt.tensor(shape=(self.size,), dtype="float64"), pt.dmatrix()
            point = pt.concatenate(
                [piece.ravel() for piece in self.graph(moved, information, np.array(True))[0].values()]
            )
            return OverDraws([moved], [point], self.size, [information])

    @cached_property
    def _flat_priors(self) -> OverDraws:
        with pytensor_lock:
            flat = [
                pt.concatenate(
                    [pt.full_like(p, value).ravel() for p, value in zip(self.pieces, side, strict=True)]
                )
                for side in zip(*(prior or [0.0, 1.0, 1.0] for prior in self.priors), strict=True)
            ]
            return OverDraws(self.pieces, flat, self.size)


def _least_squares(regressors: Array, factors: Array, values: Array) -> Array:
    """For each column, the intercept a and slopes b that fit `values ≈ factors·(a + regressors @ b)`."""
    mean, sd = regressors.mean(0), regressors.std(0) + 1e-300
    design = np.column_stack([np.ones(len(values)), (regressors - mean) / sd])
    size, unit = design.shape[1], np.abs(factors).max(0)
    products = (design[:, :, None] * design[:, None]).reshape(len(design), -1)
    gram = np.nan_to_num(np.square(factors / unit).T @ products).reshape(-1, size, size) + 1e-9 * np.eye(size)
    fitted = np.linalg.solve(gram, ((factors / unit * values).T @ design)[..., None])[..., 0].T / unit
    return np.vstack([fitted[0] - (mean / sd) @ fitted[1:], fitted[1:] / sd[:, None]])


def _conditional(*parameters: Variable) -> tuple[Variable, Variable]:
    """The variable's mean and sd given μ, σ, its factor, p and h. They may be arrays or symbolic."""
    location, scale, factor, p, h = parameters
    variance = scale**2 / (1 + p * scale**2)
    return (location + variance * (h - p * location)) / factor, variance**0.5 / factor
