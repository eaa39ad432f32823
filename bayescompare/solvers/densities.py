"""Posteriors that are not conjugate, as HMC sees them: an energy, its gradient and a Gaussian to start from.

Points are dimensions × chains. `omit` names one training row a chain to leave out.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from scipy.linalg import qr

from bayescompare.solvers.objective import Objective
from bayescompare.support.arrays import Array, Parameters, row_blocks

type ToStates = Callable[[Array, Array | None], Parameters]
type FromStates = Callable[[Parameters], tuple[Array, Array | None]]


class Density(ABC):
    """`to_states` turns the solver's weights (count × outputs × columns) and σ into draws."""

    mode: Array
    precision: Array  # at the mode, with a Gaussian of equal variance standing in for a Laplace prior

    def __init__(self, objective: Objective, to_states: ToStates, from_states: FromStates) -> None:
        self.objective, self.to_states, self.from_states = objective, to_states, from_states

    @abstractmethod
    def energy(self, points: Array, omit: Array | None = None) -> Array:
        """The negative log density of each chain, up to a constant; inf outside the support."""

    @abstractmethod
    def gradient(self, points: Array, omit: Array | None = None) -> Array:
        """The energy's gradient, perhaps to single precision only."""

    @abstractmethod
    def states(self, points: Array) -> Parameters: ...

    @abstractmethod
    def points(self, draws: Parameters) -> Array: ...

    def _penalty_gradient(self, weights: Array) -> Array:
        return self.objective.l1 * np.sign(weights) + 2 * self.objective.l2 * weights


class ScoreDensity(Density):
    """`exp(−objective)`. A shift that a symmetric loss leaves free gets a Gaussian, which draws lose again."""

    def __init__(
        self, objective: Objective, mode: Array, to_states: ToStates, from_states: FromStates
    ) -> None:
        super().__init__(objective, to_states, from_states)
        self.mode = mode.ravel()
        self.pinned = objective.is_free & objective.loss.is_symmetric
        hessian = objective.pin_shifts(
            objective.hessian(objective.columns.times(mode)), np.flatnonzero(self.pinned)
        )
        self.precision = hessian + np.diag(np.tile(objective.l1**2 / 2, len(mode)))
        self.double = objective.columns.block()
        self.single = objective.columns.block(dtype=np.float32)

    def energy(self, points: Array, omit: Array | None = None) -> Array:
        weights = self._weights(points)
        shifts = weights.sum(1)[:, self.pinned]
        energy = self.objective.penalty(weights) + self.objective.shift_curvature / 2 * (shifts**2).sum(1)
        for rows in row_blocks(len(self.double), weights[..., 0].size):
            energy += self._loss(weights, self.double, rows, omit)[0]
        return energy

    def gradient(self, points: Array, omit: Array | None = None) -> Array:
        weights = self._weights(points)
        gradient = self._penalty_gradient(weights)
        gradient += self.objective.shift_curvature * self.pinned * weights.sum(1, keepdims=True)
        single = weights.astype(np.float32)
        for rows in row_blocks(len(self.single), weights[..., 0].size):
            residuals = self._loss(single, self.single, rows, omit)[1]
            gradient += (residuals.reshape(-1, residuals.shape[-1]) @ self.single[rows]).reshape(
                weights.shape
            )
        return gradient.reshape(len(weights), -1).T

    def states(self, points: Array) -> Parameters:
        weights = self._weights(points)
        return self.to_states(weights - self.pinned * weights.mean(1, keepdims=True), None)

    def points(self, draws: Parameters) -> Array:
        weights = self.from_states(draws)[0]
        return weights.reshape(len(weights), -1).T

    def _weights(self, points: Array) -> Array:
        return points.T.reshape(-1, *self.objective.shape)

    def _loss(self, weights: Array, matrix: Array, rows: slice, omit: Array | None) -> tuple[Array, Array]:
        loss = self.objective.loss.take(rows)
        scores = (weights.reshape(-1, matrix.shape[1]) @ matrix[rows].T).reshape(*weights.shape[:2], -1)
        losses, residuals = loss.evaluate(scores)
        if omit is not None:
            chains = np.flatnonzero((omit >= rows.start) & (omit < rows.stop))
            losses[chains, omit[chains] - rows.start] = residuals[chains, :, omit[chains] - rows.start] = 0
        if loss.weights is not None:
            losses *= loss.weights
            residuals *= loss.weights
        return losses.sum(-1), residuals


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
        loss = objective.loss
        self.sigma, self.is_known, self.width = sigma, is_known, objective.columns.width
        self.row_weights = np.ones(len(loss.y)) if loss.weights is None else loss.weights
        self.rows = np.column_stack([objective.columns.block(), -loss.y]) * np.sqrt(self.row_weights)[:, None]
        self.factor = qr(self.rows, mode="raw")[1] if len(self.rows) > self.width else self.rows
        self.power = loss.size - np.count_nonzero(objective.is_free) - 2  # of 1/σ, Jacobian included
        size = self.width + (not is_known)
        self.mode = np.append(mode.ravel(), 1)[:size] / sigma
        curvature = np.append(objective.l1**2 / 2 + 2 * objective.l2, max(self.power, 1) * sigma**2)
        self.precision = (self.factor.T @ self.factor + np.diag(curvature))[:size, :size]

    def energy(self, points: Array, omit: Array | None = None) -> Array:
        full = self._with_noise(points)
        energy = np.square(self.factor @ full).sum(0) / 2 + self.objective.penalty(full[:-1].T[:, None])
        if omit is not None:
            energy -= np.einsum("cj,jc->c", self.rows[omit], full) ** 2 / 2
        is_inside = full[-1] > 0
        return np.where(
            is_inside, energy - self._power(omit) * np.log(np.where(is_inside, full[-1], 1)), np.inf
        )

    def gradient(self, points: Array, omit: Array | None = None) -> Array:
        full = self._with_noise(points)
        gradient = self.factor.T @ (self.factor @ full)
        if omit is not None:
            gradient -= self.rows[omit].T * np.einsum("cj,jc->c", self.rows[omit], full)
        gradient[:-1] += self._penalty_gradient(full[:-1].T).T
        gradient[-1] -= self._power(omit) / full[-1]
        return gradient[: len(points)]

    def states(self, points: Array) -> Parameters:
        full = self._with_noise(points)
        return self.to_states((full[:-1] / full[-1]).T[:, None], 1 / full[-1])

    def points(self, draws: Parameters) -> Array:
        weights, sigma = self.from_states(draws)
        assert sigma is not None
        return (np.vstack([weights[:, 0].T, np.ones(len(weights))]) / sigma)[: len(self.mode)]

    def _with_noise(self, points: Array) -> Array:
        return np.vstack([points, np.full(points.shape[1], 1 / self.sigma)]) if self.is_known else points

    def _power(self, omit: Array | None) -> Array | float:
        return self.power if omit is None else self.power - self.row_weights[omit]
