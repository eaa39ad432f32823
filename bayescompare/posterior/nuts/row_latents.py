"""Latent variables that belong to one row each, and the likelihood with them integrated out.

Such a variable is fitted to its row's own y, so the posterior without the row is far from the full one and
PSIS scores the row much too well, sometimes with a good Pareto k. With the variable integrated over its
prior, the row has no more influence than any other (Li et al., 2016).
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayescompare.posterior.nuts.graphs import OverDraws
from bayescompare.posterior.nuts.joint_density import JointDensity
from bayescompare.posterior.nuts.quadrature import over_line
from bayescompare.support.arrays import Array, row_blocks
from bayescompare.support.progress import track

_NONE, _MANY = -1, -2
_GOLDEN = (np.sqrt(5) - 1) / 2


@dataclass(frozen=True)
class Integrated:
    log_likelihood: Array  # rows × draws, in the PyMC model's units
    converged: Array  # for each row
    points: Array  # the draws, with each of these latent variables drawn from its prior instead


@dataclass(frozen=True)
class RowLatents:
    """One free variable's elements that each enter a single row's term, and are independent in the prior."""

    density: JointDensity
    prior: OverDraws  # the variable's terms of the log prior
    offset: int  # of the variable among a point's coordinates
    elements: Array  # for each row of the data, its own element of the variable, or a negative number
    mean: Array  # of every coordinate in the full posterior, where the search for each peak starts
    sd: Array

    @classmethod
    def find(cls, density: JointDensity, points: Array) -> RowLatents | None:
        """Of the variables that have such elements, the one that has the most."""
        found, mean, sd = [], points.mean(0), points.std(0)
        for part, prior in density.childless_priors():
            size = part.stop - part.start
            if size < 2:
                continue

            def prior_terms(moved: Array, prior: OverDraws = prior) -> Array:
                return prior(*density.split(moved))[0]

            if not np.array_equal(_sole_inputs(prior_terms, points[-1], sd, part), np.arange(size)):
                continue
            elements = _sole_inputs(density.row_terms, points[-1], sd, part)[density.positions]
            uses = np.bincount(elements[elements >= 0], minlength=size)
            if _MANY not in elements and 1 in uses:
                own = np.where((elements >= 0) & (uses[elements] == 1), elements, _NONE)
                found.append(cls(density, prior, part.start, own, mean, sd))
        return max(found, key=lambda latents: latents.owners.sum(), default=None)

    @property
    def owners(self) -> Array:
        """Whether each row has one."""
        return self.elements >= 0

    def integrated(self, points: Array, rows: Array) -> Integrated:
        """`points` may be from a posterior with these rows or without them. Each row must have a latent."""
        integrals, converged = np.empty((2, len(points), len(rows)))
        redrawn = points.copy()
        # Evenly spread quantiles average a heavy-tailed mean more closely than random ones do.
        shares = (np.argsort(_GOLDEN * np.arange(len(points)) % 1)[:, None] + 0.5) / len(points)
        blocks = list(row_blocks(len(points), len(rows), 2**15))
        for block in track(blocks, "Integrating out each row's latent variable"):
            integrals[block], converged[block] = self._integrate(redrawn[block], rows, shares[block])
        return Integrated(integrals.T, converged.mean(0) > 0.95, redrawn)

    def _integrate(self, points: Array, rows: Array, shares: Array) -> tuple[Array, Array]:
        """Also moves the rows' latent variables in `points` to these quantiles of their priors."""
        elements, terms = self.elements[rows], self.density.positions[rows]
        coordinates = self.offset + elements
        shape = len(points), len(rows)

        def log_prior(values: Array) -> Array:
            points[:, coordinates] = values
            return self.prior(*self.density.split(points))[0][:, elements]

        def log_joint(values: Array) -> Array:
            return log_prior(values) + self.density.row_terms(points)[:, terms]

        start, step = (np.broadcast_to(each[coordinates], shape) for each in (self.mean, self.sd))
        # A transform can cut a prior's support short, so that it does not integrate to 1.
        joint, prior = over_line(log_joint, start, step), over_line(log_prior, start, step)
        points[:, coordinates] = prior.quantile(shares)
        return joint.log_integral - prior.log_integral, joint.converged & prior.converged


def _sole_inputs(function: Callable[[Array], Array], point: Array, sd: Array, part: slice) -> Array:
    """For each output of `function`, the one element of `point[part]` that it depends on, `_NONE` or `_MANY`.

    Elements are moved in groups, by each binary digit of their positions, so few evaluations are needed.
    """
    size = part.stop - part.start
    powers = 2 ** np.arange((size - 1).bit_length())
    has_digit = (np.arange(size) & powers[:, None]) > 0
    moved = np.tile(point, (1 + 2 * len(powers), 1))
    moved[1:, part] += np.vstack([has_digit, ~has_digit]) * sd[part] * (1 + _GOLDEN * np.arange(size) % 1)
    values = function(moved)
    changes = ~np.isclose(values[1:], values[0], rtol=1e-11, atol=1e-13, equal_nan=True)
    with_digit, without = np.split(changes, 2)
    return np.select([(with_digit & without).any(0), changes.any(0)], [_MANY, powers @ with_digit], _NONE)
