"""Negative log-likelihoods, as functions of the linear scores.

Scores are `(..., outputs, rows)`, so one call serves many draws, and keep their precision.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from copy import copy
from functools import cached_property
from typing import Any, Self

import numpy as np

from bayescompare.support.arrays import Array

SQUARED, LOGISTIC, SOFTMAX = range(3)  # how compiled loops tell the losses apart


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
    kind: int
    outputs = 1
    reference: int | None = None  # the class whose score is fixed at 0, among more than two
    curvature_at_zero = 1.0
    lag = 1.0  # above 1 where the slope dies away gradually, so that a secant falls short of the minimum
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
        """y as compiled loops take it: a class is its output, or −1 if it has none."""
        if self.reference is None:
            return self.y.astype(float)
        return np.where(self.y == self.reference, -1.0, self.y - (self.y > self.reference))

    def weighted(self, weights: Array) -> Self:
        """The same loss with other row weights."""
        other = copy(self)
        other.weights = weights
        return other

    def take(self, rows: Any) -> Self:
        part = copy(self)
        vars(part).pop("_coded_y", None)  # a cache of y
        part.y, part.weights = self.y[rows], None if self.weights is None else self.weights[rows]
        return part


class SquaredLoss(Loss):
    """`(y − score)² / 2`."""

    kind = SQUARED

    def evaluate(self, scores: Array) -> tuple[Array, Array]:
        residuals = scores - self.y
        return 0.5 * residuals[..., 0, :] ** 2, residuals

    def curvature(self, scores: Array) -> tuple[Array, None]:
        return np.ones_like(scores), None

    def best_constant(self) -> Array:
        return np.array([self.y @ self.row_weights / self.size])


class ClassLoss(Loss):
    """`−log P(y)`, where y is a class's position."""

    classes = 2
    curvature_at_zero = 0.25
    lag = 1.6

    @abstractmethod
    def logits(self, scores: Array) -> Array:
        """One score a class: zeros stand in for a class that has no output."""

    def probabilities(self, scores: Array) -> Array:
        return softmax(self.logits(scores))

    def best_constant(self) -> Array:
        logs = np.log(np.maximum(np.bincount(self.y, self.weights, self.classes), 1e-20 * self.size))
        if self.is_symmetric:
            return logs - logs.mean()
        return np.delete(logs - logs[self.reference or 0], self.reference or 0)


class LogisticLoss(ClassLoss):
    """Two classes; the score is the log-odds of class 1."""

    kind = LOGISTIC

    def logits(self, scores: Array) -> Array:
        return np.concatenate([np.zeros_like(scores), scores], axis=-2)

    def probabilities(self, scores: Array) -> Array:
        return sigmoid_pair(scores)

    def evaluate(self, scores: Array) -> tuple[Array, Array]:
        away = self._coded_y.astype(scores.dtype, copy=False)
        against = scores * away  # the log-odds against the row's own class
        # Beyond the cap the loss is the log-odds itself, to the last digit.
        odds = np.minimum(against, 40)
        whole = np.exp(odds, out=odds) + 1
        odds /= whole
        odds *= away
        return np.maximum(np.log(whole, out=whole), against, out=whole)[..., 0, :], odds

    @cached_property
    def _coded_y(self) -> Array:
        return 1.0 - 2.0 * self.y

    def curvature(self, scores: Array) -> tuple[Array, None]:
        odds = np.exp(np.minimum(scores, 300))
        return odds / np.square(odds + 1), None


class SoftmaxLoss(ClassLoss):
    """An output for every class, or for all but the `reference`, whose score is 0."""

    kind = SOFTMAX

    def __init__(self, y: Array, weights: Array | None, classes: int, reference: int | None = None) -> None:
        super().__init__(y, weights)
        self.classes, self.reference = classes, reference
        self.is_symmetric, self.curvature_at_zero = reference is None, (classes - 1) / classes**2
        self.outputs = classes if reference is None else classes - 1

    def logits(self, scores: Array) -> Array:
        return scores if self.reference is None else np.insert(scores, self.reference, 0, axis=-2)

    def evaluate(self, scores: Array) -> tuple[Array, Array]:
        logits = self.logits(scores)
        is_own = self._coded_y.astype(scores.dtype, copy=False)
        odds = logits - logits.max(-2, keepdims=True)
        losses = -np.einsum("...kn,kn->...n", odds, is_own)
        np.exp(odds, out=odds)
        whole = odds.sum(-2)
        losses += np.log(whole)
        odds *= np.reciprocal(whole, out=whole)[..., None, :]
        odds -= is_own * odds
        odds -= is_own * odds.sum(-2, keepdims=True)  # p − 1 would leave a near-certain row no digits
        return losses, self._of_outputs(odds)

    def curvature(self, scores: Array) -> tuple[Array, Array]:
        probabilities = self.probabilities(scores)
        # 1 − p has no digits left for a near-certain class, so sum the other classes.
        is_likely = probabilities > 0.6
        rest = np.where(is_likely, (probabilities * ~is_likely).sum(-2, keepdims=True), 1 - probabilities)
        return self._of_outputs(probabilities * rest), self._of_outputs(probabilities)

    @cached_property
    def _coded_y(self) -> Array:
        return (self.y == np.arange(self.classes)[:, None]).astype(float)

    def _of_outputs(self, by_class: Array) -> Array:
        return by_class if self.reference is None else np.delete(by_class, self.reference, axis=-2)
