"""Posteriors that are not conjugate, as HMC sees them: an energy, and a Gaussian to start from.

Points are count × dimensions.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.linalg import cholesky, lapack, qr

from bayescompare.solvers.losses import SQUARED
from bayescompare.solvers.objective import Objective
from bayescompare.support.arrays import Array, Parameters

if TYPE_CHECKING:
    from bayescompare.solvers.compiled.energy import Omitted, Terms

type ToStates = Callable[[Array, Array | None], Parameters]
type FromStates = Callable[[Parameters], tuple[Array, Array | None]]

_ROUNDING = 2e-3  # the error in a log density, in nats, past which single precision is not used
_BLOCK = 640  # rows, at most
_CALLBACK_BLOCK = 2048  # longer, as each call to NumPy has a fixed cost


class Density(ABC):
    """`to_states` turns the solver's weights (count × outputs × columns) and σ into draws."""

    mode: Array
    root: Array  # `mode + z @ root` is the Gaussian at the mode, with a Normal in place of a Laplace prior
    dtype: Any  # of the sampler's arithmetic
    targets: Array  # of the training rows, as `Terms` holds them

    def __init__(self, objective: Objective, to_states: ToStates, from_states: FromStates) -> None:
        self.objective, self.to_states, self.from_states = objective, to_states, from_states
        self.row_weights = objective.loss.row_weights

    @cached_property
    def rows(self) -> Array:
        return self._rows()

    @cached_property
    def terms(self) -> "Terms":
        """The negative log density, up to a constant, for `energy.energies`."""
        return self._terms()

    def omitted(self, rows: Array) -> "Omitted":
        from bayescompare.solvers.compiled.energy import Omitted

        parts = self.rows[rows], self.targets[rows, None], -self.row_weights[rows, None]
        return Omitted(*(part.astype(self.dtype, order="C") for part in parts))

    def in_double(self) -> Self:
        double = copy(self)
        double.dtype = np.float64
        for cached in "rows", "terms":
            vars(double).pop(cached, None)
        return double

    @abstractmethod
    def log_likelihood(self, points: Array, rows: Array) -> Array:
        """Rows × points, without the rows' weights, and up to one constant: as the energy counts it."""

    @abstractmethod
    def states(self, points: Array) -> Parameters: ...

    @abstractmethod
    def points(self, draws: Parameters, rng: np.random.Generator) -> Array:
        """The inverse of `states`; whatever that drops is drawn afresh."""

    @abstractmethod
    def _rows(self) -> Array: ...

    @abstractmethod
    def _terms(self) -> "Terms": ...

    def _approximate(self, mode: Array, hessian: Array, l1: Array, least_norm: float = 0) -> None:
        diagonal = np.diag_indices(len(mode))
        # With collinear columns, rounding could leave the Hessian short of positive definite.
        hessian[diagonal] = (hessian[diagonal] + l1**2 / 2) * (1 + 1e-14)
        self.mode = mode
        self.root = lapack.dtrtri(cholesky(hessian.T, overwrite_a=True), overwrite_c=True)[0].T
        # Each row's score is rounded in proportion to the weights, and the rows' errors are independent.
        norm = np.linalg.norm(np.abs(mode) + np.linalg.norm(self.root, axis=0))
        error = np.finfo(np.float32).eps * np.linalg.norm(self.row_weights) * max(norm, least_norm)
        self.dtype = np.float32 if error < _ROUNDING else np.float64

    def _in_blocks(self, *by_row: Array) -> list[Array]:
        count = len(by_row[0])
        blocks = -(-count // (_BLOCK if self.objective.loss.kernel else _CALLBACK_BLOCK))
        length = 8 * -(-count // (8 * blocks))  # whole vector registers
        padded = [np.zeros((blocks * length, *values.shape[1:]), self.dtype) for values in by_row]
        for target, values in zip(padded, by_row, strict=True):
            target[:count] = values
        return [values.reshape(blocks, length, *values.shape[1:]) for values in padded]


class ScoreDensity(Density):
    """`exp(−objective)`. A shift that a symmetric loss leaves free gets a Gaussian, and is not reported."""

    def __init__(
        self, objective: Objective, mode: Array, to_states: ToStates, from_states: FromStates
    ) -> None:
        super().__init__(objective, to_states, from_states)
        loss = objective.loss
        self.pinned = objective.is_free & loss.is_symmetric
        hessian = objective.hessian(objective.columns.times(mode))
        hessian = objective.pin_shifts(hessian, np.flatnonzero(self.pinned))
        self._approximate(mode.ravel(), hessian, np.tile(objective.l1, len(mode)))
        self.targets = loss.targets
        if not loss.kernel:  # a callback takes double precision only
            self.dtype = np.float64

    def _rows(self) -> Array:
        return self.objective.columns.block(dtype=self.dtype)

    def _terms(self) -> "Terms":
        from bayescompare.solvers.compiled.callback import Callback
        from bayescompare.solvers.compiled.energy import Terms

        objective, loss = self.objective, self.objective.loss
        self._callback = Callback(loss)  # kept, so that its address stays valid
        matrix, targets, weights = self._in_blocks(self.rows, self.targets, self.row_weights)
        l1, l2 = (np.tile(part, loss.outputs).astype(self.dtype) for part in (objective.l1, objective.l2))
        pins = self.pinned * objective.shift_curvature
        address, has_reference = self._callback.address, loss.reference is not None
        return Terms(loss.kernel, address, matrix, targets, weights, has_reference, l1, l2, pins, 0.0, 0.0)

    def log_likelihood(self, points: Array, rows: Array) -> Array:
        loss = self.objective.loss.take(rows)
        scores = points.reshape(-1, self.rows.shape[1]) @ self.rows[rows].T
        return -loss.evaluate(scores.reshape(len(points), loss.outputs, -1))[0].T

    def states(self, points: Array) -> Parameters:
        weights = points.reshape(-1, *self.objective.shape).astype(float)
        weights[..., self.pinned] -= weights[..., self.pinned].mean(1, keepdims=True)
        return self.to_states(weights, None)

    def points(self, draws: Parameters, rng: np.random.Generator) -> Array:
        weights = self.from_states(draws)[0]
        sd = self.objective.shift_curvature**-0.5 / weights.shape[1]
        weights[..., self.pinned] += rng.normal(0, sd, (len(weights), 1, self.pinned.sum()))
        return weights.reshape(len(weights), -1).astype(self.dtype)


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
        self.size = size = objective.columns.width + (not is_known)
        table = self._table()
        self.targets = self._split(table)[1]
        # A tall table's triangular factor has the same sum of squares, at the cost of a square one.
        factor = table * np.sqrt(self.row_weights)[:, None]
        self.factor = qr(factor, mode="raw", overwrite_a=True)[1] if len(factor) > len(factor.T) else factor
        rows = objective.loss.size
        self.power = rows - np.count_nonzero(objective.is_free) - 2  # of 1/σ, with the Jacobian
        self.l1, self.l2 = np.append(objective.l1, 0)[:size], np.append(objective.l2, 0)[:size]
        hessian = (self.factor.T @ self.factor)[:size, :size] + np.diag(2 * self.l2)
        hessian[-1, -1] += 0 if is_known else max(self.power, 1) * sigma**2
        # In the factor, one row holds the whole residual.
        self._approximate(np.append(mode, 1)[:size] / sigma, hessian, self.l1, np.sqrt(rows))

    def _table(self) -> Array:
        return np.column_stack([self.objective.columns.block(), -self.objective.loss.y])

    def _split(self, table: Array) -> tuple[Array, Array]:
        """Where σ is known, y is a target; otherwise it is one more column, whose weight is `1/σ`."""
        return table[:, : self.size], -table[:, -1] / self.sigma * self.is_known

    def _rows(self) -> Array:
        return self._split(self._table())[0]

    def _terms(self) -> "Terms":
        from bayescompare.solvers.compiled.energy import Terms

        matrix, targets, weights = self._in_blocks(*self._split(self.factor), np.ones(len(self.factor)))
        l1, l2 = self.l1.astype(self.dtype), self.l2.astype(self.dtype)
        # Near 1/σ = 0 the gradient is capped, or with few rows it would make trajectories diverge.
        floor = 0.0 if self.is_known else float(self.root[-1, -1] / 4)
        return Terms(
            SQUARED, 0, matrix, targets, weights, False, l1, l2, np.empty(0), float(self.power), floor
        )

    def log_likelihood(self, points: Array, rows: Array) -> Array:
        values = self.rows[rows] @ points.T
        if self.is_known:
            values -= self.targets[rows, None]
        np.square(values, out=values)
        values *= -0.5
        return values if self.is_known else np.add(values, np.log(points[:, -1]), out=values)

    def states(self, points: Array) -> Parameters:
        points = points.astype(float)
        sigma = np.full(len(points), self.sigma) if self.is_known else 1 / points[:, -1]
        return self.to_states((points[:, : self.objective.columns.width] * sigma[:, None])[:, None], sigma)

    def points(self, draws: Parameters, rng: np.random.Generator) -> Array:
        weights, sigma = self.from_states(draws)
        assert sigma is not None
        return np.column_stack([weights[:, 0], np.ones(len(weights))])[:, : self.size] / sigma[:, None]
