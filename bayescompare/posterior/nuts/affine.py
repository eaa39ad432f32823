"""An affine map from a standard Gaussian to a posterior: a scale for each coordinate, and a low-rank part."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bayescompare.support.arrays import Array

_MOST_DIRECTIONS = 60


@dataclass(frozen=True)
class Affine:
    """Stretches z by `gains` along the orthonormal columns of `directions`, then scales and shifts it."""

    centre: Array
    scale: Array
    directions: Array
    gains: Array

    @classmethod
    def diagonal(cls, centre: Array, scale: Array) -> Affine:
        return cls(centre, scale, np.zeros((len(centre), 1)), np.ones(1))

    @classmethod
    def fitted(cls, points: Array) -> Affine:
        """Matches the draws' means, their sds, and those correlations that stand out from sampling noise."""
        count, size = points.shape
        centre, scale = points.mean(0), points.std(0)
        scale = np.where(scale > 0, scale, 1.0)
        _, sds, directions = np.linalg.svd((points - centre) / (scale * np.sqrt(count)), full_matrices=False)
        # Without correlation, principal sds lie within this of 1 (Marchenko and Pastur), at half the ESS.
        noise = np.sqrt(2 * size / count)
        is_real = (sds > 1 + noise) | ((sds < 1 - noise) & (sds > 1e-12))
        kept = np.flatnonzero(is_real)[np.argsort(-np.abs(np.log(sds[is_real])))[:_MOST_DIRECTIONS]]
        return cls(centre, scale, directions[kept].T, sds[kept]) if len(kept) else cls.diagonal(centre, scale)

    @property
    def log_determinant(self) -> float:
        return float(np.log(self.scale).sum() + np.log(self.gains).sum())

    def apply(self, z: Array) -> Array:
        """The sampler also calls this on symbolic fields."""
        return self.centre + self.scale * self._stretched(z, self.gains)

    def invert(self, points: Array) -> Array:
        return self._stretched((points - self.centre) / self.scale, 1 / self.gains)

    def _stretched(self, z: Array, gains: Array) -> Array:
        return z + (z @ self.directions * (gains - 1)) @ self.directions.T
