"""Coordinates in which a posterior is close to a standard Gaussian, and how draws improve them."""

from __future__ import annotations

import numpy as np
from scipy.linalg import cholesky, eigh, qr, solve, solve_triangular

from bayescompare.solvers.densities import Density
from bayescompare.support.arrays import Array


class Frame:
    """A density at `centre + z @ root`, as a function of z, which is chains × dimensions."""

    def __init__(self, density: Density, centre: Array, root: Array, omit: int | None = None) -> None:
        self.density, self.omit = density, omit
        self.centre, self.root = centre.astype(density.dtype), np.ascontiguousarray(root, density.dtype)
        self.l1 = density.l1.astype(density.dtype) if density.l1.any() else None
        self.sharpness = 1 / np.linalg.norm(self.root, axis=0)

    def place(self, z: Array) -> Array:
        return self.centre + z @ self.root

    def locate(self, points: Array) -> Array:
        """The inverse of `place`."""
        return solve(self.root.T.astype(float), (points - self.centre).T).T.astype(self.density.dtype)

    def gradient(self, z: Array, blur: float) -> Array:
        points = self.place(z)
        return self._pulled(self.density.gradient(points, self._omitted(z)), points, blur)

    def evaluate(self, z: Array, blur: float) -> tuple[Array, Array]:
        """The exact energy, and `gradient`."""
        points = self.place(z)
        energy, gradient = self.density.evaluate(points, self._omitted(z))
        return energy, self._pulled(gradient, points, blur)

    def improved(self, z: Array, gradients: Array) -> tuple[Frame, Array]:
        """The frame of the Gaussian that best matches these draws and gradients, and the draws in it."""
        z, gradients = z.astype(float), gradients.astype(float)
        mean, slope = z.mean(0), gradients.mean(0)
        basis, variances = _principal_variances(z - mean, gradients - slope)

        def scaled(rows: Array, power: float) -> Array:
            return rows + (rows @ basis * (variances**power - 1)) @ basis.T

        shift = mean - scaled(slope, 1)
        frame = Frame(self.density, self.place(shift), scaled(self.root.T, 0.5).T, self.omit)
        return frame, scaled(z - shift, -0.5).astype(self.density.dtype)

    def _omitted(self, z: Array) -> Array | None:
        return None if self.omit is None else np.full(len(z), self.omit)

    def _pulled(self, gradient: Array, points: Array, blur: float) -> Array:
        if self.l1 is not None:
            # Each crossing of a kink would add to a trajectory's error; one rounded over `blur` sds does not.
            gradient += self.l1 * (points * (self.sharpness / blur)).clip(-1, 1)
        return gradient @ self.root.T


class StretchedFrame(Frame):
    """Each chain omits a row of its own, and is shifted and stretched along the direction that this frees."""

    def __init__(self, base: Frame, rows: Array, directions: Array) -> None:
        vars(self).update(vars(base))
        self.rows, self.directions = rows, directions
        self.shift, self.stretch = np.zeros_like(directions[:, 0]), np.ones_like(directions[:, 0])

    def along(self, z: Array) -> Array:
        return np.vecdot(z, self.directions)

    def place(self, z: Array) -> Array:
        return super().place(z + (self.shift + (self.stretch - 1) * self.along(z))[:, None] * self.directions)

    def _omitted(self, z: Array) -> Array:
        return np.broadcast_to(self.rows, len(z))

    def _pulled(self, gradient: Array, points: Array, blur: float) -> Array:
        pulled = super()._pulled(gradient, points, blur)
        return pulled + ((self.stretch - 1) * self.along(pulled))[:, None] * self.directions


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
