"""The solver's half of a verification: a fitted estimator, as its user sees it."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from bayescompare.estimators.problem import Problem
from bayescompare.support.arrays import Array, Parameters
from bayescompare.verification.certificate import TOLERANCE, Check, differences, largest


class PublicFit:
    """`state` is the same fit in the PyMC model's variables. `X` is the user's table, if it is at hand."""

    def __init__(self, problem: Problem, estimator: Any, state: Parameters, X: Any) -> None:
        self.problem, self.estimator, self.state = problem, estimator, state
        self.estimates = problem.estimates_of(estimator)
        self._X = problem.data.cells if X is None else X

    def estimate_gap(self, reported: Parameters) -> float:
        """From the estimator's attributes, and from what a posterior would report for the same weights."""
        ours = {"attributes": self.estimates, "posterior": self.problem.report(self.state)}
        gaps = [largest(differences(self.problem, values, reported)) for values in ours.values()]
        return float(np.max(gaps))

    def same_predictions(self, state: Parameters, allowance: Any = 0.0, where: str = "its mode") -> Check:
        """Against the PyMC side's at `state`. `allowance` is the rounding error of each prediction."""
        data, theirs = self.problem.data, self.problem.inputs.expected(state)
        if data.classes is None:
            unit = (
                getattr(self.problem, "y_scale", 1.0)
                if self.problem.has_noise_scale
                else max(data.y.std(), data.y.mean())
            )
            gaps, allowance = np.abs(self._means - theirs) / unit, allowance / unit
            measure = "predict(), relative to the spread of the target,"
        else:
            probabilities, is_predicted = self._classes
            shortfall = theirs.max(1) - (theirs * is_predicted).sum(1)  # 0 if the likeliest class is named
            gaps = np.maximum(np.abs(probabilities - theirs).max(1), shortfall / 2)
            measure = "predict_proba() and predict()"
        limits = np.broadcast_to(TOLERANCE + allowance, gaps.shape)
        worst = np.argmax(gaps / limits)
        detail = f"On the training rows, {measure} against the PyMC side's at {where}."
        return Check("The predictions agree", gaps[worst], limits[worst], detail)

    @cached_property
    def _means(self) -> Array:
        return self.estimator.predict(self._X)

    @cached_property
    def _classes(self) -> tuple[Array, Array]:
        """Rows × the problem's classes: the probabilities, and which class is predicted."""
        model = self.estimator
        order = model.class_order(self.problem.data.classes)
        is_predicted = model.predict(self._X)[:, None] == model.classes_[order]
        return model.predict_proba(self._X)[:, order], is_predicted
