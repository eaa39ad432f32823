"""Bootstrap fits of a regression without encoding each sample: a sample is a count for each row."""

from __future__ import annotations

from typing import Any

import numpy as np

from bayescompare.estimators.base import Estimator
from bayescompare.estimators.regression_problem import RegressionProblem
from bayescompare.priors import Prior
from bayescompare.solvers.objective import Objective
from bayescompare.studies.refitting.rows import Rows
from bayescompare.support.arrays import Array
from bayescompare.support.errors import ConvergenceError

_MOST_WEIGHTS = 200  # past this a fit's arithmetic outweighs its overhead


class BootstrapFits:
    def __init__(self, problem: RegressionProblem, objective: Objective, test: Rows) -> None:
        from bayescompare.solvers.proximal_newton import RowWeightings  # Numba is slow to import

        self.objective, self.likelihood = objective, problem.likelihood
        self.solver = RowWeightings(objective, problem.solution.weights.astype(float))
        self.matrix, self.standardize = objective.columns.block(), problem.estimator.standardize
        self.y_center, self.y_scale = problem.scales.y_center, problem.scales.y_scale
        self.test = self.matrix if test.positions is None else self.matrix[test.positions]

    @classmethod
    def of(cls, model: Any, rows: Rows, test: Rows) -> BootstrapFits | None:
        """None unless a count for each row is all that tells one sample's problem from another's."""
        if not isinstance(model, Estimator) or not isinstance(getattr(model, "prior", None), Prior):
            return None
        problem = model.problem_on(rows.dataset(model.categorical))
        if not isinstance(problem, RegressionProblem):
            return None
        usable = (
            problem.design.encoding.is_plain
            and problem.has_intercept
            and problem.loss.weights is None
            and problem.strengths.penalised == problem.terms
            and (problem.estimator.solver, problem.estimator.max_iter) == ("auto", None)
            and (problem.terms + 1) * problem.loss.outputs <= _MOST_WEIGHTS
        )
        objective = problem.fixed_objective if usable else None
        return None if objective is None else cls(problem, objective, test)

    def predict(self, counts: Array) -> Array | None:
        """Samples × test rows (× classes), from samples × rows counts; None if they need fitting singly."""
        objective, sd = self.objective, self._sd(counts)
        if sd is None:
            return None
        try:
            weights = self.solver.optima(counts, objective.l1 * sd, objective.l2 * sd**2)
        except ConvergenceError:  # a fit of its own has more methods, such as QR
            return None
        scores = (weights.reshape(-1, weights.shape[-1]) @ self.test.T).reshape(*weights.shape[:2], -1)
        return self.likelihood.prediction(scores * self.y_scale + self.y_center)

    def _sd(self, counts: Array) -> Array | None:
        """What each sample would divide each column by, which is the same as scaling its penalty."""
        strata = self.objective.loss.strata
        if strata is not None and not (counts @ (strata[:, None] == np.unique(strata))).all():
            return None
        if not self.standardize:
            return np.ones((len(counts), self.matrix.shape[1]))
        shares = counts / counts.sum(axis=1, keepdims=True)
        variance = shares @ self.matrix**2 - (shares @ self.matrix) ** 2
        variance[:, ~self.matrix.any(axis=0)] = variance[:, -1] = 1
        return None if (variance < 1e-4).any() else np.sqrt(variance)
