"""Rounding error in a regression.

Double precision cannot tell a point from the mode if PyMC's gradient there is no larger than the error
of computing it. That is judged along each eigenvector of the Hessian, so only a nearly flat direction
gets a noticeable allowance, and a fit that is wrong in any other direction still fails.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import eigh, svdvals

from bayescompare.estimators.regression_problem import RegressionProblem
from bayescompare.support.arrays import Array, Parameters
from bayescompare.support.errors import listing
from bayescompare.support.words import number
from bayescompare.verification.certificate import TOLERANCE
from bayescompare.verification.error_bounds import ERROR, NearestMode, far_from_zero
from bayescompare.verification.mode.hessian import as_array
from bayescompare.verification.mode.objective import Expansion, Objective
from bayescompare.verification.pymc_side import StateVector, own_model


class RegressionErrors:
    def __init__(self, problem: RegressionProblem, state: Parameters) -> None:
        self.problem, self.data, self.state = problem, problem.data, state
        self.inputs = inputs = problem.inputs
        weight, offset = inputs.parts(state)
        self.weight, self.offset = np.abs(np.atleast_2d(weight)).max(0), np.abs(offset).max()
        self.is_linear = problem.has_noise_scale
        self.sigma = float(state.get("sigma", getattr(problem.estimator, "sigma", None) or 1.0))
        ratios = np.abs(inputs.column_mean) / np.where(inputs.column_sd > 0, inputs.column_sd, np.inf)
        self.ratios = dict(zip(self.data.schema.numeric, ratios, strict=True))
        if self.is_linear and np.ptp(self.data.y):
            self.ratios[self.data.target] = abs(self.data.y.mean()) / self.data.y.std()
        # The two sides' means of a column differ in the last digit. That shifts every score alike,
        # unless powers are taken of the centred column.
        self.centring_error = ERROR * self.weight @ np.abs(inputs.center * inputs.unit)
        size = self.weight @ (np.hypot(inputs.sd, inputs.mean - inputs.center) * inputs.unit)
        self.power_error = ERROR * (inputs.degree > 1) * inputs.degree * ratios.max(initial=0) * size

    @property
    def last_digit(self) -> float:
        size = np.abs(self.data.y).max() if self.data.classes is None else self.offset
        return (self.centring_error + self.power_error + ERROR * size) / self.sigma

    @property
    def prediction_error(self) -> Array:
        return (self._score_error + self.centring_error) * np.maximum(1, self._curvature)

    @cached_property
    def _curvature(self) -> Array:
        """Of each row's loss in its score, which is also about how fast its prediction changes."""
        problem = self.problem
        return problem.loss.curvature(problem.columns.times(problem.scales.to_solver(self.state)))[0].max(0)

    @cached_property
    def _X(self) -> Array:
        return self.inputs.matrix(self.data.cells)

    @cached_property
    def _score_error(self) -> Array:
        """Of each row's score or residual."""
        sizes = np.abs(self._X) @ self.weight + self.offset + np.abs(self.data.y) * self.is_linear
        return ERROR * sizes + self.power_error

    def _gradient_error(self) -> Parameters:
        """Each element of the gradient is a sum over the rows of a term times a residual."""
        counts = 1.0 if self.inputs.counts is None else self.inputs.counts
        expected, sigma, of_sigma = self.inputs.expected(self.state), self.sigma, 0.0
        if self.is_linear:
            by_row = counts * (self._score_error / sigma) / sigma
            of_sigma = np.sum(2 * by_row * (np.abs(self.data.y - expected) / sigma) + counts * ERROR / sigma)
        else:  # a mean is rounded itself, and inherits the errors of its scores
            by_row = counts * (
                ERROR * np.maximum(1, self._curvature) + 2 * self._curvature * self._score_error
            )
        errors: dict[str, Any] = {
            "weight": by_row @ np.abs(self._X),
            "offset": by_row.sum(),
            "sigma": of_sigma,
        }
        return {name: np.broadcast_to(errors[name], np.shape(value)) for name, value in self.state.items()}

    def _pymc_density(self) -> tuple[Objective, StateVector, float]:
        """Our own PyMC model's, with the map from a state to its point, and the unit of y."""
        model, y_unit = own_model(self.problem)
        objective = Objective(model)
        return objective, StateVector(objective.layout), y_unit

    def nearest_mode(self, found: Parameters | None, agrees: bool) -> NearestMode | None:
        """One Newton step on PyMC's density from the fit, less what the gradient's error accounts for."""
        objective, vector, y_unit = self._pymc_density()
        x = vector(self.state) / y_unit
        local = objective.expand(x)
        if not np.isfinite(local.gradient.sum() + local.hessian.sum()):
            return None
        step, uncertainty = _step_and_uncertainty(local, vector(self._gradient_error()) * y_unit)
        ends = objective.layout.named(x + step), objective.layout.named(uncertainty)
        state, moves = ({name: named[name] * y_unit for name in self.state} for named in ends)
        moves = {name: np.abs(move) for name, move in moves.items()}
        if ERROR * max(self.ratios.values(), default=0) > TOLERANCE / 100:
            cause = far_from_zero(self.ratios)
            # The intercept then has too few digits for one step to be exact.
            state = found if agrees and found is not None else state
        else:
            cause = self._least_determined(moves.get("weight", np.zeros(0)))
        return NearestMode(state, self.inputs.reported(moves, is_bound=True), cause)

    def is_exact(self) -> bool:
        """Whether PyMC's density at these weights still grows as σ falls to the residuals' rounding error."""
        objective, vector, y_unit = self._pymc_density()
        least = self.prediction_error.max()
        low, high = (vector(self.state | {"sigma": least * times}) / y_unit for times in (10, 20))
        return bool(objective.value(low) < objective.value(high))

    def _least_determined(self, moves: Array) -> str:
        """Why the weights that rounding moves furthest are so poorly determined."""
        sizes = np.sqrt(np.mean(self._X**2, axis=0))
        moves = np.atleast_2d(moves).max(0) * sizes
        loose = np.argsort(-moves)[: np.count_nonzero(moves > 0.01 * moves.max(initial=0))]
        names = listing(dict.fromkeys(self.inputs.terms[at].column for at in loose))
        spread = svdvals(self._X[:, loose] / sizes[loose]).min(initial=np.inf) / np.sqrt(len(self._X))
        if spread < 1e-3:
            return (
                f"The columns {names} are nearly dependent: a combination of their terms is constant to "
                f"{number(spread, 2)} standard deviations. Drop one, or use a stronger prior."
            )
        if self.is_linear and self.sigma < 1e-4 * self.data.y.std():
            return f"The columns give {self.data.target!r} almost exactly, so its residuals have few digits."
        return (
            f"Little but a very weak prior holds the weights of {names}. "
            "Standardise the columns, or use a stronger prior."
        )


def _step_and_uncertainty(local: Expansion, noise: Array) -> tuple[Array, Array]:
    """The Newton step beyond what the gradient's `noise` explains, and how far noise moves a parameter."""
    # A weight at zero stays there while its gradient is within the L1 penalty.
    l1_bound = abs(local.slopes).T @ (local.costs * (local.kinks == 0))
    gradient = _shrunk(local.gradient + local.slopes.T @ (local.costs * np.sign(local.kinks)), l1_bound)
    free = np.flatnonzero((l1_bound == 0) | (np.abs(gradient) > noise))
    hessian = as_array(local.hessian)[np.ix_(free, free)]
    units = np.where(hessian.diagonal() > 0, hessian.diagonal(), 1) ** -0.5
    curvature, vectors = eigh(hessian * units * units[:, None])
    curvature = np.maximum(curvature, np.finfo(float).eps)
    directions = np.zeros((len(noise), len(free)))
    directions[free] = units[:, None] * vectors
    uncertainty = noise @ np.abs(directions) / curvature
    return -directions @ _shrunk(gradient @ directions / curvature, uncertainty), np.abs(
        directions
    ) @ uncertainty


def _shrunk(values: Array, amounts: Array) -> Array:
    return np.sign(values) * np.maximum(np.abs(values) - amounts, 0)
