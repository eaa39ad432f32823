"""The Normal likelihood of linear regression."""

from __future__ import annotations

from math import log, sqrt
from typing import Any

import numpy as np
from scipy.special import log_ndtr

from bayescompare.likelihoods.base import Likelihood, PymcFunctions
from bayescompare.solvers.losses import SQUARED, Loss
from bayescompare.support.arrays import Array, Parameters


class Normal(Likelihood):
    """`y ~ Normal(score, σ)`. Unless σ is given here, it is the state's `sigma`."""

    name = "Normal"
    is_discrete = False
    has_noise_scale = True

    def __init__(self, sigma: float | None) -> None:
        self.sigma = sigma

    @property
    def pymc(self) -> PymcFunctions:
        from bayescompare.models.linear import linear_mean, linear_model

        return PymcFunctions(linear_model, linear_mean)

    def equation(self, target: str, score: str) -> str:
        return f"{target} ~ Normal({score}, σ)"

    def weight_units(self, target: str) -> str:
        return f"in units of {target if self.sigma else 'σ'}"

    def origin_and_scale(self, y: Array, weights: Array | None, offset: Any, has_intercept: bool) -> Array:
        # Measured from the first value, a constant y has a deviation of exactly 0.
        origin = y[0] + _mean(y - y[0], weights) if has_intercept else 0.0
        return np.array([origin, sqrt(_mean(np.square(y - origin), weights)) or 1.0])

    def loss(self, y: Array, weights: Array | None, offset: Any, scale: float) -> Loss:
        return SquaredLoss((y - offset) / scale, weights)

    def log_density(self, y: Array, scores: Array, state: Parameters) -> Array:
        sigma, values = self._sigma(state), self.mean(scores) - y[:, None]
        np.square(values, out=values)
        values *= -0.5 / sigma**2
        values -= np.log(sigma) + log(2 * np.pi) / 2
        return values

    def log_mass(self, y: Array, scores: Array, state: Parameters) -> Array:
        # By symmetry the interval is put in the lower tail, where the distribution function is precise.
        sigma, distance = self._sigma(state), np.abs(self.mean(scores) - y[:, None])
        upper, lower = log_ndtr((0.5 - distance) / sigma), log_ndtr((-0.5 - distance) / sigma)
        # For a very large σ the difference loses all precision, and the density equals the mass.
        with np.errstate(divide="ignore"):
            return np.where(
                sigma > 1e6, self.log_density(y, scores, state), upper + np.log(-np.expm1(lower - upper))
            )

    def mean(self, scores: Array) -> Array:
        return scores[..., 0, :].T

    def simulate(self, rng: np.random.Generator, scores: Array, state: Parameters) -> Array:
        return rng.normal(self.mean(scores), self._sigma(state))

    def simulate_each_row(self, seed: int, scores: Array, state: Parameters) -> Array:
        return self.mean(scores) + np.random.default_rng(seed).normal(0, self._sigma(state), len(scores))

    def _sigma(self, state: Parameters) -> Any:
        return self.sigma or state["sigma"]


class SquaredLoss(Loss):
    """`(y − score)² / 2`."""

    kernel = SQUARED
    is_quadratic = True

    def evaluate(self, scores: Array) -> tuple[Array, Array]:
        residuals = scores - self.y
        return 0.5 * residuals[..., 0, :] ** 2, residuals

    def curvature(self, scores: Array) -> tuple[Array, None]:
        return np.ones_like(scores), None

    def best_constant(self) -> Array:
        return np.array([self.y @ self.row_weights / self.size])


def _mean(values: Array, weights: Array | None) -> float:
    return np.add.reduce(values) / len(values) if weights is None else values @ weights / weights.sum()
