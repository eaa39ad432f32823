"""Posteriors that are not conjugate, as HMC sees them: an energy, its gradient and a Gaussian to start from.

Points are chains × dimensions. `omit` names one training row a chain to leave out.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from scipy.linalg import cholesky, lapack, qr

from bayescompare.solvers.objective import Objective
from bayescompare.support.arrays import Array, Parameters, row_blocks

type ToStates = Callable[[Array, Array | None], Parameters]
type FromStates = Callable[[Parameters], tuple[Array, Array | None]]

_ROUNDING = 1e-3  # the error in a log density, in nats, past which single precision is not used


class Density(ABC):
    """`to_states` turns the solver's weights (count × outputs × columns) and σ into draws."""

    mode: Array
    root: (
        Array  # `mode + z @ root` is the Gaussian at the mode, with one of equal variance for a Laplace prior
    )
    l1: Array  # the L1 penalty on each dimension
    dtype: type  # of the arithmetic in a trajectory

    def __init__(self, objective: Objective, to_states: ToStates, from_states: FromStates) -> None:
        self.objective, self.to_states, self.from_states = objective, to_states, from_states
        loss = objective.loss
        self.row_weights = np.ones(len(loss.y)) if loss.weights is None else loss.weights

    @abstractmethod
    def evaluate(self, points: Array, omit: Array | None = None) -> tuple[Array, Array]:
        """The negative log density up to a constant (inf outside the support), and `gradient`."""

    @abstractmethod
    def gradient(self, points: Array, omit: Array | None = None) -> Array:
        """Of all but the L1 penalty."""

    @abstractmethod
    def log_likelihood(self, points: Array, rows: Array) -> Array:
        """Rows × points, without the rows' weights, and up to one constant: as the energy counts it."""

    @abstractmethod
    def states(self, points: Array) -> Parameters: ...

    @abstractmethod
    def points(self, draws: Parameters, rng: np.random.Generator) -> Array:
        """The inverse of `states`; whatever that drops is drawn afresh."""

    def _approximate(self, mode: Array, hessian: Array, l1: Array) -> None:
        hessian[np.diag_indices(len(mode))] += l1**2 / 2
        self.mode, self.l1 = mode, l1
        # With many rows or collinear columns, rounding could leave the Hessian short of positive definite.
        hessian[np.diag_indices(len(mode))] *= 1 + 1e-14
        self.root = lapack.dtrtri(cholesky(hessian.T, overwrite_a=True), overwrite_c=True)[0].T
        reach = np.abs(mode) + np.linalg.norm(self.root, axis=0)
        rounding = np.finfo(np.float32).eps * np.sqrt(self.objective.loss.size) * np.linalg.norm(reach)
        self.dtype = np.float32 if rounding < _ROUNDING else np.float64


class ScoreDensity(Density):
    """`exp(−objective)`. A shift that a symmetric loss leaves free gets a Gaussian, which draws lose."""

    def __init__(
        self, objective: Objective, mode: Array, to_states: ToStates, from_states: FromStates
    ) -> None:
        super().__init__(objective, to_states, from_states)
        self.pinned = np.flatnonzero(objective.is_free & objective.loss.is_symmetric)
        hessian = objective.pin_shifts(objective.hessian(objective.columns.times(mode)), self.pinned)
        self._approximate(mode.ravel(), hessian, np.tile(objective.l1, len(mode)))
        self.matrix = np.ascontiguousarray(objective.columns.block(dtype=self.dtype))
        self.twice_l2 = np.tile(2 * objective.l2, len(mode)).astype(self.dtype)
        self.loss = objective.loss.take(slice(None))
        if self.loss.weights is not None:
            self.loss.weights = self.loss.weights.astype(self.dtype)

    def evaluate(self, points: Array, omit: Array | None = None) -> tuple[Array, Array]:
        weights = self._weights(points).astype(float)
        shifts = weights[..., self.pinned].sum(1)
        energy = self.objective.penalty(weights) + self.objective.shift_curvature / 2 * (shifts**2).sum(1)
        return energy, self._sweep(points, omit, energy)

    def gradient(self, points: Array, omit: Array | None = None) -> Array:
        return self._sweep(points, omit, None)

    def log_likelihood(self, points: Array, rows: Array) -> Array:
        return -self.loss.take(rows).evaluate(self._scores(points, rows))[0].T

    def states(self, points: Array) -> Parameters:
        weights = self._weights(points).astype(float)
        weights[..., self.pinned] -= weights[..., self.pinned].mean(1, keepdims=True)
        return self.to_states(weights, None)

    def points(self, draws: Parameters, rng: np.random.Generator) -> Array:
        weights = self.from_states(draws)[0]
        sd = self.objective.shift_curvature**-0.5 / weights.shape[1]
        weights[..., self.pinned] += rng.normal(0, sd, (len(weights), 1, len(self.pinned)))
        return weights.reshape(len(weights), -1).astype(self.dtype)

    def _weights(self, points: Array) -> Array:
        return points.reshape(-1, *self.objective.shape)

    def _scores(self, points: Array, rows: Array | slice) -> Array:
        scores = points.reshape(-1, self.matrix.shape[1]) @ self.matrix[rows].T
        return scores.reshape(len(points), self.loss.outputs, -1)

    def _sweep(self, points: Array, omit: Array | None, energy: Array | None) -> Array:
        """One pass over the rows, which returns the gradient and adds the loss to any `energy`."""
        gradient = self.twice_l2 * points
        if len(self.pinned):
            shifts = self._weights(points)[..., self.pinned].sum(1, keepdims=True)
            self._weights(gradient)[..., self.pinned] += self.objective.shift_curvature * shifts
        for rows in row_blocks(len(self.matrix), len(points) * self.loss.outputs, 2**16):
            loss, scores = self.loss.take(rows), self._scores(points, rows)
            if energy is None:
                residuals = loss.evaluate(scores)[1]
            else:
                losses, residuals = loss.evaluate(scores)
                energy += _counted(losses, loss.weights, rows, omit).sum(1, dtype=float)
            residuals = _counted(residuals, loss.weights, rows, omit)
            gradient += (residuals.reshape(-1, scores.shape[-1]) @ self.matrix[rows]).reshape(points.shape)
        return gradient


def _counted(values: Array, weights: Array | None, rows: slice, omit: Array | None) -> Array:
    """Chains × … × rows, times each row's weight, with zero for the row that a chain omits."""
    if weights is not None:
        values *= weights
    if omit is not None:
        chains = np.flatnonzero((omit >= rows.start) & (omit < rows.stop))
        values[chains, ..., omit[chains] - rows.start] = 0
    return values


class LinearDensity(Density):
    """Linear regression in `w/σ` and, where σ is unknown, `1/σ`. `objective`'s penalties are on `w/σ`."""

    def __init__(
        self,
        objective: Objective,
        mode: Array,
        sigma: float,
        is_known: bool,
        to_states: ToStates,
        from_states: FromStates,
    ) -> None:
        super().__init__(objective, to_states, from_states)
        self.sigma, self.is_known = sigma, is_known
        self.rows = np.column_stack([objective.columns.block(), -objective.loss.y])
        # A tall table's triangular factor has the same sum of squares, at the cost of a square one.
        factor = self.rows * np.sqrt(self.row_weights)[:, None]
        self.factor = qr(factor, mode="raw", overwrite_a=True)[1] if len(factor) > len(factor.T) else factor
        self.power = (
            objective.loss.size - np.count_nonzero(objective.is_free) - 2
        )  # of 1/σ, with the Jacobian
        twice_l2, size = np.append(2 * objective.l2, 0), objective.columns.width + (not is_known)
        hessian = self.factor.T @ self.factor + np.diag(twice_l2)
        hessian[-1, -1] += max(self.power, 1) * sigma**2
        point, l1 = np.append(mode.ravel(), 1) / sigma, np.append(objective.l1, 0)
        self._approximate(point[:size], hessian[:size, :size], l1[:size])
        self.quick_factor, self.twice_l2 = self.factor.astype(self.dtype), twice_l2.astype(self.dtype)

    def evaluate(self, points: Array, omit: Array | None = None) -> tuple[Array, Array]:
        full = self._with_noise(points).astype(float)
        energy = np.square(full @ self.factor.T).sum(1) / 2 + self.objective.penalty(full[:, None, :-1])
        if omit is not None:
            energy -= self.row_weights[omit] * np.einsum("cj,cj->c", self.rows[omit], full) ** 2 / 2
        is_inside = full[:, -1] > 0
        energy -= self._power(omit) * np.log(np.where(is_inside, full[:, -1], 1))
        return np.where(is_inside, energy, np.inf), self.gradient(points, omit)

    def gradient(self, points: Array, omit: Array | None = None) -> Array:
        full = self._with_noise(points)
        gradient = full @ self.quick_factor.T @ self.quick_factor + self.twice_l2 * full
        if omit is not None:
            rows = self.rows[omit]
            gradient -= rows * (self.row_weights[omit] * np.einsum("cj,cj->c", rows, full))[:, None]
        if self.is_known:
            return gradient[:, :-1]
        # The wall at 1/σ = 0 is left to the energy, or with few rows it would throw trajectories far out.
        gradient[:, -1] -= self._power(omit) / np.maximum(full[:, -1], self.root[-1, -1] / 4)
        return gradient

    def log_likelihood(self, points: Array, rows: Array) -> Array:
        full = self._with_noise(points)
        values = np.square(self.rows[rows] @ full.T)
        values *= -0.5
        values += np.log(full[:, -1])
        return values

    def states(self, points: Array) -> Parameters:
        full = self._with_noise(points).astype(float)
        return self.to_states((full[:, :-1] / full[:, -1:])[:, None], 1 / full[:, -1])

    def points(self, draws: Parameters, rng: np.random.Generator) -> Array:
        weights, sigma = self.from_states(draws)
        assert sigma is not None
        full = np.column_stack([weights[:, 0], np.ones(len(weights))]) / sigma[:, None]
        return full[:, : len(self.mode)]

    def _with_noise(self, points: Array) -> Array:
        if not self.is_known:
            return points
        return np.column_stack([points, np.full(len(points), 1 / self.sigma, points.dtype)])

    def _power(self, omit: Array | None) -> Array | float:
        return self.power if omit is None else self.power - self.row_weights[omit]
