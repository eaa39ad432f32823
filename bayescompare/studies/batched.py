"""Many bootstrap fits of one L2 regression at once: a sample is the table with a count for each row."""

from __future__ import annotations

from typing import Any

import numpy as np

from bayescompare.estimators.regression import RegressionProblem
from bayescompare.priors import Gaussian
from bayescompare.solvers.batched import BatchedNewton, batch_scores
from bayescompare.solvers.losses import ClassLoss, log_softmax
from bayescompare.studies.refitting import is_ours
from bayescompare.studies.rows import Rows
from bayescompare.support.arrays import Array

_MOST_PRODUCTS = 8_000_000  # past this, or this many weights, a fit's arithmetic outweighs its overhead
_MOST_WEIGHTS = 120


class BatchedFits:
    def __init__(self, problem: RegressionProblem, test: Rows) -> None:
        objective = problem.penalised
        self.loss, self.matrix = objective.loss, objective.columns.block()
        self.l2 = objective.l2 * (getattr(problem.estimator, "sigma", None) or 1.0) ** 2
        self.standardize = problem.estimator.standardize
        self.y_center, self.y_scale = problem.scales.y_center, problem.scales.y_scale
        self.test = self.matrix if test.positions is None else self.matrix[test.positions]
        self.newton = BatchedNewton(self.matrix, self.loss, problem.solution.weights.astype(float))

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
        weights = None if l2 is None else self.newton.solve(counts, l2)
        if weights is None:
            return None
        scores = batch_scores(weights, self.test)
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
