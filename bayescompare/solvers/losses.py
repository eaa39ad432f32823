"""What the solvers require of a negative log-likelihood, as a function of the linear scores.

Scores are `(..., outputs, rows)`, so one call serves many draws, and keep their precision.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from copy import copy
from typing import Any, Self

import numpy as np

from bayescompare.support.arrays import Array

NO_KERNEL, SQUARED, LOGISTIC, SOFTMAX = range(4)  # the losses that `compiled.residuals` also states


def softmax(logits: Array) -> Array:
    """Probabilities from logits whose second-last axis is the classes."""
    odds = logits - logits.max(-2, keepdims=True)
    np.exp(odds, out=odds)
    odds /= odds.sum(-2, keepdims=True)
    return odds


def log_softmax(logits: Array) -> Array:
    shifted = logits - logits.max(-2, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(-2, keepdims=True))


def sigmoid_pair(scores: Array) -> Array:
    """The probabilities of class 0 and class 1, from one row of log-odds."""
    odds = np.exp(np.minimum(scores, 700))
    pair = np.concatenate([odds + 1, odds], axis=-2)
    first = np.reciprocal(pair[..., 0, :], out=pair[..., 0, :])
    pair[..., 1, :] *= first
    return pair


class Loss(ABC):
    """A likelihood on some rows. Without a `kernel`, compiled loops call `evaluate`."""

    kernel = NO_KERNEL
    is_quadratic = False
    outputs = 1
    reference: int | None = None  # the class whose score is fixed at 0, among more than two
    curvature_at_zero = 1.0
    secant_power = 1.0  # above 1 where the slope decays slowly, so that a secant step is too short
    is_symmetric = False  # whether adding a number to every output changes nothing

    def __init__(self, y: Array, weights: Array | None) -> None:
        self.y, self.weights = y, weights

    @abstractmethod
    def evaluate(self, scores: Array) -> tuple[Array, Array]:
        """Each row's loss, and its derivative in the scores, without the row's weight."""

    @abstractmethod
    def curvature(self, scores: Array) -> tuple[Array, Array | None]:
        """The second derivatives in one row's scores: the diagonal, and `v` where the rest is `−v·vᵀ`."""

    @abstractmethod
    def best_constant(self) -> Array:
        """The scores, one an output, that are best for all the rows."""

    def total(self, scores: Array) -> tuple[Any, Array]:
        """The weighted sum of the losses, and its derivative in the scores."""
        losses, residuals = self.evaluate(scores)
        if self.weights is None:
            return np.add.reduce(losses, -1), residuals
        residuals *= self.weights
        losses *= self.weights
        return losses.sum(-1), residuals  # a pairwise sum, unlike a dot product

    @property
    def size(self) -> float:
        """The number of rows, counting their weights."""
        return len(self.y) if self.weights is None else float(self.weights.sum())

    @property
    def row_weights(self) -> Array:
        return np.ones(len(self.y)) if self.weights is None else self.weights

    @property
    def targets(self) -> Array:
        """What a compiled loop needs of each row: y for a kernel, and otherwise the row's position."""
        return self.y.astype(float) if self.kernel else np.arange(len(self.y), dtype=float)

    @property
    def strata(self) -> Array | None:
        """A code for each row, such as its class, where a fit needs some rows of every code."""
        return None

    def log_predictive(self, mean: Array, covariance: Array, fitted: Array) -> Array:
        """Each row's log-likelihood averaged over a Gaussian score, by Laplace's method at `fitted`.

        `covariance` is rows × outputs × outputs. This default is for one output.
        """
        (losses, slope), curvature = self.evaluate(fitted), self.curvature(fitted)[0][0]
        variance, distance, slope = np.abs(covariance[:, 0, 0]), (mean - fitted)[0], slope[0]
        at_mean = losses + slope * distance + curvature * distance**2 / 2
        widening = 1 + curvature * variance
        return ((slope + curvature * distance) ** 2 * variance / widening - np.log(widening)) / 2 - at_mean

    def weighted(self, weights: Array) -> Self:
        """The same loss with other row weights."""
        other = copy(self)
        other.weights = weights
        return other

    def take(self, rows: Any) -> Self:
        part = copy(self)
        part.y, part.weights = self.y[rows], None if self.weights is None else self.weights[rows]
        return part
