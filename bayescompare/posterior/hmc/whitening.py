"""Coordinates in which a posterior is close to a standard Gaussian, and how draws improve them."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.linalg import cholesky, eigh, qr, solve_triangular

from bayescompare.posterior.hmc.trajectories import Target, advance_chains, new_trace, turns
from bayescompare.solvers.compiled.residuals import SPARE_ROWS
from bayescompare.solvers.densities import Density
from bayescompare.support.arrays import Array, row_blocks


@dataclass(frozen=True)
class Stretch:
    """For each chain: a unit direction, along which z becomes `shift + factor·z`."""

    directions: Array
    shift: Array
    factor: Array

    def along(self, z: Array) -> Array:
        return np.vecdot(z, self.directions)

    def applied(self, z: Array) -> Array:
        return z + (self.shift + (self.factor - 1) * self.along(z))[:, None] * self.directions

    def take(self, chains: Array | slice) -> Stretch:
        return Stretch(self.directions[chains], self.shift[chains], self.factor[chains])


@dataclass(frozen=True)
class Whitening:
    """A density at `centre + z @ root`, as a function of z, which is chains × dimensions."""

    density: Density
    centre: Array
    root: Array
    omit: Array = field(default_factory=lambda: np.empty(0, int))  # a row for each chain, or one for all
    stretch: Stretch | None = None  # likewise

    @classmethod
    def at_mode(cls, density: Density) -> Whitening:
        return cls(density, density.mode.astype(density.dtype), density.root.astype(density.dtype, order="C"))

    @cached_property
    def sd(self) -> Array:
        return np.linalg.norm(self.root, axis=0)

    def place(self, z: Array) -> Array:
        return self.centre + (z if self.stretch is None else self.stretch.applied(z)) @ self.root

    def target(self, chains: slice, smoothing: float) -> Target:
        """What the compiled sampler takes for these chains. |w| is smoothed over `smoothing` sds."""
        dtype, (_, rows, width) = self.density.dtype, self.density.terms.matrix.shape
        count, size = chains.stop - chains.start, len(self.centre)
        which = np.arange(chains.start, chains.stop) % len(self.omit) if len(self.omit) else self.omit
        none = Stretch(np.empty((0, size), dtype), np.empty(0), np.empty(0))
        stretch = none if self.stretch is None else self.stretch.take(which)
        return Target(
            self.density.terms,
            self.density.omitted(self.omit[which]),
            self.centre,
            self.root,
            1 / (smoothing * self.sd),
            stretch.directions,
            stretch.shift,
            stretch.factor,
            np.empty((3, count, size), dtype),
            np.empty((count * size // width + SPARE_ROWS, rows), dtype),
        )

    def evaluate(self, z: Array, smoothing: float = 0.3) -> tuple[Array, Array]:
        """The energy at each z, and its gradient. A trajectory of length 0, always accepted, gives them."""
        energy, gradient = np.empty(len(z)), np.empty(z.shape, self.density.dtype)
        for chains in row_blocks(len(z), 1, 64):
            trace = new_trace(1, z[chains].astype(gradient.dtype), 0.0, np.inf)
            still, any_error = np.zeros_like(trace.z), np.zeros_like(trace.error)
            advance_chains(
                self.target(chains, smoothing), trace, still, any_error, turns(np.zeros(1), still.dtype), 1
            )
            energy[chains], gradient[chains] = trace.potential[1], trace.gradient[1]
        return energy, gradient

    def improved(self, z: Array, gradients: Array) -> tuple[Whitening, Array]:
        """The whitening that best matches these draws and gradients, and the draws in its coordinates."""
        dtype, z, gradients = self.density.dtype, z.astype(float), gradients.astype(float)
        mean, slope = z.mean(0), gradients.mean(0)
        basis, variances = _principal_variances(z - mean, gradients - slope)

        def scaled(rows: Array, power: float) -> Array:
            return rows + (rows @ basis * (variances**power - 1)) @ basis.T

        shift = mean - scaled(slope, 1)
        centre, root = self.place(shift).astype(dtype), scaled(self.root.T, 0.5).T.astype(dtype, order="C")
        return replace(self, centre=centre, root=root), scaled(z - shift, -0.5).astype(dtype)


def _principal_variances(z: Array, gradients: Array) -> tuple[Array, Array]:
    """The geometric mean of the draws' covariance and the inverse of the gradients'.

    It minimises the Fisher divergence, and is exact for a Gaussian from few draws, as their noise
    cancels. Both are shrunk towards the identity. Outside the basis, the variance is 1.
    """
    count, size = z.shape
    span = qr(np.vstack([z, gradients]).T, mode="economic")[0] if 2 * count < size else None
    if span is not None:
        z, gradients = z @ span, gradients @ span
    shrinkage = 0.3 * size * np.eye(z.shape[1])
    factor = cholesky(gradients.T @ gradients + shrinkage)
    values, vectors = eigh(factor @ (z.T @ z + shrinkage) @ factor.T, driver="evd")
    half = solve_triangular(factor, vectors * np.abs(values) ** 0.25)
    variances, basis = eigh(half @ half.T, driver="evd")
    return basis if span is None else span @ basis, np.maximum(variances, 1e-8)
