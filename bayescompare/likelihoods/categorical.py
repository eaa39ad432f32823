"""The likelihood of logistic regression: a sigmoid for two classes, and a softmax for more."""

from __future__ import annotations

from abc import abstractmethod
from functools import cached_property
from typing import Any, Self

import numpy as np

from bayescompare.data.targets import draw_classes
from bayescompare.likelihoods.base import Likelihood, PymcFunctions
from bayescompare.solvers.losses import LOGISTIC, SOFTMAX, Loss, log_softmax, sigmoid_pair, softmax
from bayescompare.support.arrays import Array, Parameters


class Categorical(Likelihood):
    """y is a position in `classes`. With more than two, the score of a `reference` class is fixed at 0."""

    name = "categorical"
    is_discrete = True
    ratio_of = "odds"
    unbounded_because = "can separate the classes, wholly or in part"

    def __init__(self, classes: Array, reference: int | None) -> None:
        self.classes = classes
        if len(classes) > 2:
            self.reference, self.outputs = reference, len(classes) - (reference is not None)

    @property
    def pymc(self) -> PymcFunctions:
        from bayescompare.models.logistic import logistic_model, logistic_probabilities

        return PymcFunctions(logistic_model, logistic_probabilities)

    def equation(self, target: str, score: str) -> str:
        if self.outputs == 1:
            return f"P({target} = {self.classes[1]} | x) = 1 / (1 + exp(−({score})))"
        fixed = "Σₖ w₀ₖ = 0"
        if self.reference is not None:
            fixed = f"the weights of {self.classes[self.reference]} are 0"
        return f"P({target} = k | x) = exp(w₀ₖ + wₖ·x) / Σⱼ exp(w₀ⱼ + wⱼ·x), where {fixed}"

    def weight_units(self, target: str) -> str:
        return "in log-odds"

    def loss(self, y: Array, weights: Array | None, offset: Any = 0.0, scale: float = 1.0) -> ClassLoss:
        if self.outputs == 1:
            return LogisticLoss(y, weights)
        return SoftmaxLoss(y, weights, len(self.classes), self.reference)

    def log_density(self, y: Array, scores: Array, state: Parameters) -> Array:
        return -self.loss(y, None).evaluate(scores)[0].T

    def mean(self, scores: Array) -> Array:
        return self.loss(np.empty(0, int), None).probabilities(scores.T).swapaxes(1, 2)

    def prediction(self, scores: Array) -> Array:
        return log_softmax(self.loss(np.empty(0, int), None).logits(scores)).mT

    def simulate(self, rng: np.random.Generator, scores: Array, state: Parameters) -> Array:
        return draw_classes(rng, self.mean(scores))


class ClassLoss(Loss):
    """`−log P(y)`, where y is a class's position."""

    classes = 2
    curvature_at_zero = 0.25
    secant_power = 1.6

    @abstractmethod
    def logits(self, scores: Array) -> Array:
        """One score a class: a class that has no output gets zeros."""

    def probabilities(self, scores: Array) -> Array:
        return softmax(self.logits(scores))

    def best_constant(self) -> Array:
        logs = np.log(np.maximum(np.bincount(self.y, self.weights, self.classes), 1e-20 * self.size))
        if self.is_symmetric:
            return logs - logs.mean()
        return np.delete(logs - logs[self.reference or 0], self.reference or 0)

    @property
    def strata(self) -> Array:
        return self.y

    @property
    def targets(self) -> Array:
        """A class is the position of its output, or −1 if it has none."""
        if self.reference is None:
            return self.y.astype(float)
        return np.where(self.y == self.reference, -1.0, self.y - (self.y > self.reference))

    def log_predictive(self, mean: Array, covariance: Array, fitted: Array) -> Array:
        """By MacKay's (1992) probit approximation."""
        variance = np.einsum("nkk->n", covariance) / self.outputs
        if self.outputs > 1:  # of the difference between two classes' scores
            variance = 2 * (variance - covariance.mean((1, 2))) * self.outputs / (self.outputs - 1)
        return -self.evaluate(mean / np.sqrt(1 + np.pi / 8 * np.abs(variance)))[0]

    def take(self, rows: Any) -> Self:
        part = super().take(rows)
        vars(part).pop("_coded_y", None)  # a cache of y
        return part


class LogisticLoss(ClassLoss):
    """Two classes; the score is the log-odds of class 1."""

    kernel = LOGISTIC

    def logits(self, scores: Array) -> Array:
        return np.concatenate([np.zeros_like(scores), scores], axis=-2)

    def probabilities(self, scores: Array) -> Array:
        return sigmoid_pair(scores)

    def evaluate(self, scores: Array) -> tuple[Array, Array]:
        away = self._coded_y.astype(scores.dtype, copy=False)
        against = scores * away  # the log-odds against the row's own class
        # Above 40 the loss equals the log-odds in double precision.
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

    kernel = SOFTMAX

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
        odds -= is_own * odds.sum(-2, keepdims=True)  # p − 1 would lose all precision for a near-certain row
        return losses, self._of_outputs(odds)

    def curvature(self, scores: Array) -> tuple[Array, Array]:
        probabilities = self.probabilities(scores)
        # 1 − p loses all precision for a near-certain class, so sum the other classes.
        is_likely = probabilities > 0.6
        rest = np.where(is_likely, (probabilities * ~is_likely).sum(-2, keepdims=True), 1 - probabilities)
        return self._of_outputs(probabilities * rest), self._of_outputs(probabilities)

    @cached_property
    def _coded_y(self) -> Array:
        return (self.y == np.arange(self.classes)[:, None]).astype(float)

    def _of_outputs(self, by_class: Array) -> Array:
        return by_class if self.reference is None else np.delete(by_class, self.reference, axis=-2)
