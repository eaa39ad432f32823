"""The base for a new likelihood whose only parameter is a row's score. It needs no compiled code."""

from __future__ import annotations

from abc import abstractmethod
from typing import Any, Self

import numpy as np

from bayescompare.likelihoods.base import Likelihood
from bayescompare.solvers.losses import Loss
from bayescompare.support.arrays import Array, Parameters


class OneParameterLikelihood(Likelihood):
    """The abstract methods work element by element. The loss must be convex in the score."""

    @abstractmethod
    def link(self, mean: Any) -> Any:
        """The score at which y has this mean."""

    @abstractmethod
    def inverse_link(self, scores: Array) -> Array:
        """The mean of y."""

    @abstractmethod
    def loss_and_slope(self, y: Array, scores: Array) -> tuple[Array, Array]:
        """The negative log density without `log_normaliser`, and its derivative in the score."""

    @abstractmethod
    def curvature(self, y: Array, scores: Array) -> Array:
        """The second derivative of the loss in the score."""

    @abstractmethod
    def log_normaliser(self, y: Array) -> Array:
        """The part of the log density that does not depend on the score."""

    @abstractmethod
    def draw(self, rng: np.random.Generator, mean: Array) -> Array:
        """A new y for each mean."""

    def strata(self, y: Array) -> Array | None:
        """A code for each row, where a fit needs some rows of every code."""
        return None

    def origin_and_scale(self, y: Array, weights: Array | None, offset: Any, has_intercept: bool) -> Array:
        if not has_intercept:
            return np.array([0.0, 1.0])
        exposure = np.average(np.exp(offset) + np.zeros(len(y)), weights=weights)
        return np.array([self.link(np.average(y, weights=weights)) - np.log(exposure), 1.0])

    def loss(self, y: Array, weights: Array | None, offset: Any, scale: float) -> Loss:
        return OneParameterLoss(self, y, weights, offset)

    @np.errstate(over="ignore", invalid="ignore")
    def log_density(self, y: Array, scores: Array, state: Parameters) -> Array:
        return (self.log_normaliser(y) - self.loss_and_slope(y, scores[..., 0, :])[0]).T

    @np.errstate(over="ignore")
    def mean(self, scores: Array) -> Array:
        return self.inverse_link(scores[..., 0, :]).T

    def simulate(self, rng: np.random.Generator, scores: Array, state: Parameters) -> Array:
        return self.draw(rng, self.mean(scores))


class OneParameterLoss(Loss):
    """A `OneParameterLikelihood` on some rows."""

    def __init__(self, likelihood: OneParameterLikelihood, y: Array, weights: Array | None, offset: Any):
        super().__init__(y, weights)
        self.likelihood, self.offset = likelihood, offset + np.zeros(len(y))
        self.log_normaliser = likelihood.log_normaliser(y)
        if len(y):
            self.curvature_at_zero = float(np.average(self.curvature(np.zeros(len(y)))[0], weights=weights))

    # A trial step may overflow. Its loss is then infinite, and the step is refused.
    @np.errstate(over="ignore", invalid="ignore")
    def evaluate(self, scores: Array) -> tuple[Array, Array]:
        losses, slopes = self.likelihood.loss_and_slope(self.y, scores + self.offset)
        return losses[..., 0, :] - self.log_normaliser, slopes

    def curvature(self, scores: Array) -> tuple[Array, None]:
        return self.likelihood.curvature(self.y, scores + self.offset), None

    def best_constant(self) -> Array:
        """By Newton's method, with steps of at most 2."""
        constant, weights = np.zeros((1, 1)), self.row_weights
        for _ in range(400):
            step = self.evaluate(constant)[1] @ weights / (self.curvature(constant)[0] @ weights)
            constant -= np.clip(step, -2, 2)
            if abs(step[0]) < 1e-12:
                break
        return constant[0]

    @property
    def strata(self) -> Array | None:
        return self.likelihood.strata(self.y)

    def take(self, rows: Any) -> Self:
        part = super().take(rows)
        part.offset, part.log_normaliser = self.offset[rows], self.log_normaliser[rows]
        return part
