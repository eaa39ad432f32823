"""Many bootstrap fits of one L2 regression at once.

A bootstrap sample is the table with a count for each row. So the samples share one matrix, one
product gives all their Hessians, and Newton's method starts each from the fit on the whole table.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from bayescompare.estimators.regression import RegressionProblem
from bayescompare.priors import Gaussian
from bayescompare.solvers.losses import ClassLoss, log_softmax
from bayescompare.studies.refitting import is_ours
from bayescompare.studies.rows import Rows
from bayescompare.support.arrays import Array

_MOST_PRODUCTS = 8_000_000  # past this, or this many weights, a fit's arithmetic outweighs its overhead
_MOST_WEIGHTS = 120
_MOST_STEPS = 25


class BatchedFits:
    def __init__(self, problem: RegressionProblem, test: Rows) -> None:
        objective = problem.penalised
        self.loss, self.matrix = objective.loss, objective.columns.block()
        self.l2 = objective.l2 * (getattr(problem.estimator, "sigma", None) or 1.0) ** 2
        self.start, self.standardize = problem.solution.weights.astype(float), problem.estimator.standardize
        self.y_center, self.y_scale = problem.scales.y_center, problem.scales.y_scale
        self.test = self.matrix if test.positions is None else self.matrix[test.positions]
        # Single precision will do for the Hessian: it steers the steps, and the gradient says where to stop.
        left, right = np.triu_indices(len(self.l2))
        single = self.matrix.astype(np.float32)
        self.products = single[:, left] * single[:, right]
        self.pair = np.empty((len(self.l2), len(self.l2)), dtype=np.intp)
        self.pair[left, right] = self.pair[right, left] = np.arange(len(left))

    @classmethod
    def of(cls, model: Any, rows: Rows, test: Rows) -> BatchedFits | None:
        """None unless a count for each row is all that tells one sample's problem from another's."""
        if not is_ours(model) or not isinstance(getattr(model, "prior", None), Gaussian):
            return None
        problem = model.problem_on(rows.dataset(model.categorical))
        usable = (
            isinstance(problem, RegressionProblem)
            and problem.design.encoding.is_plain
            and problem.has_intercept
            and problem.loss.weights is None
            and problem.strengths.penalised == problem.terms
            and (model.solver, model.max_iter) == ("auto", None)
            and (problem.terms + 1) * problem.loss.outputs <= _MOST_WEIGHTS
            and len(rows) * (problem.terms + 1) ** 2 / 2 <= _MOST_PRODUCTS
        )
        return cls(problem, test) if usable else None

    def predict(self, counts: Array) -> Array | None:
        """Samples × test rows (× classes), from samples × rows counts; None if they need fitting singly."""
        l2 = self._penalties(counts)
        weights = None if l2 is None else self._solve(counts, l2)
        if weights is None:
            return None
        scores = _scores(weights, self.test)
        if isinstance(self.loss, ClassLoss):
            return log_softmax(self.loss.logits(scores)).mT
        return scores[:, 0] * self.y_scale + self.y_center

    def _penalties(self, counts: Array) -> Array | None:
        """Standardising within a sample is the same as scaling each penalty by the sample's variance."""
        if isinstance(self.loss, ClassLoss) and not (counts @ np.eye(self.loss.classes)[self.loss.y]).all():
            return None
        if not self.standardize:
            return np.tile(self.l2, (len(counts), 1))
        shares = counts / counts.sum(axis=1, keepdims=True)
        variance = shares @ self.matrix**2 - (shares @ self.matrix) ** 2
        varies = self.matrix.any(axis=0)
        if (variance[:, :-1][:, varies[:-1]] < 1e-4).any():
            return None
        return self.l2 * np.where(varies, variance, 1.0)

    def _solve(self, counts: Array, l2: Array) -> Array | None:
        solved, running = np.empty((len(counts), *self.start.shape)), np.arange(len(counts))
        weights = np.repeat(self.start[None], len(counts), axis=0)
        step, lowest = np.zeros_like(weights), np.full(len(counts), np.inf)
        for taken in range(_MOST_STEPS):
            scores = _scores(weights - step, self.matrix)
            losses, residuals = self.loss.evaluate(scores)
            value = np.vecdot(losses, counts) + np.vecdot(np.square(weights - step).sum(axis=1), l2)
            overshot = value > lowest * (1 + 1e-12)
            weights[~overshot] -= step[~overshot]
            gradient = _scores(residuals * counts[:, None], self.matrix.T) + 2 * l2[:, None] * weights
            # A short step hardly changes the curvature, and leaves least squares' as it was.
            if not taken or (isinstance(self.loss, ClassLoss) and np.abs(step).max() > 0.03):
                hessians = self._hessians(scores, counts, l2)
            try:
                if not taken and _is_ill_conditioned(hessians[0]):
                    return None
                newton = np.linalg.solve(hessians, gradient.reshape(len(l2), -1, 1))
            except np.linalg.LinAlgError:
                return None
            step = np.where(overshot[:, None, None], step / 3, newton.reshape(step.shape))
            lowest = np.minimum(value, lowest)
            if (done := ~overshot & (np.abs(step).max(axis=(1, 2)) < 1e-5)).any():
                solved[running[done]] = (weights - step)[done]
                if done.all():
                    return solved
                running, weights, step, lowest, counts, l2, hessians = (
                    part[~done] for part in (running, weights, step, lowest, counts, l2, hessians)
                )
        return None

    def _hessians(self, scores: Array, counts: Array, l2: Array) -> Array:
        (outputs, width), samples = self.start.shape, len(counts)
        diagonal, coupling = self.loss.curvature(scores)
        curvature = diagonal[:, :, None]
        if coupling is not None:
            curvature = -coupling[:, :, None] * coupling[:, None]
            curvature[:, range(outputs), range(outputs)] = diagonal
        # Adding a little keeps tiny numbers from being subnormal, which processors handle very slowly.
        factors = (curvature * counts[:, None, None] + 1e-15).astype(np.float32)
        blocks = (factors.reshape(-1, factors.shape[-1]) @ self.products).astype(float)[:, self.pair]
        hessians = blocks.reshape(samples, outputs, outputs, width, width).swapaxes(2, 3).copy()
        if self.loss.is_symmetric:  # a common shift of the intercepts costs nothing: hold it still
            hessians[:, :, -1, :, -1] += 1.0
        hessians = hessians.reshape(samples, outputs * width, -1)
        np.einsum("sii->si", hessians)[:] += 2 * np.tile(l2, outputs)
        return hessians


def _is_ill_conditioned(hessian: Array) -> bool:
    """Whether single precision would lose its flattest direction."""
    size = np.sqrt(hessian.diagonal())
    return bool(np.linalg.eigvalsh(hessian / size / size[:, None])[0] < 1e-4)


def _scores(weights: Array, matrix: Array) -> Array:
    """`weights @ matrix.T`, as one product."""
    return (weights.reshape(-1, weights.shape[-1]) @ matrix.T).reshape(*weights.shape[:-1], -1)
