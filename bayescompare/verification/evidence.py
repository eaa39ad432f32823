"""Comparing the solver's answer and objective with a PyMC model's."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from bayescompare.estimators.problem import Problem
from bayescompare.estimators.regression_problem import RegressionProblem
from bayescompare.support.arrays import Parameters
from bayescompare.verification import diagnosis
from bayescompare.verification.certificate import TOLERANCE, Check, differences, in_user_units, largest
from bayescompare.verification.public_fit import PublicFit
from bayescompare.verification.pymc_side import PymcSide, Samples
from bayescompare.verification.readings import Reading, UserReading, user_readings
from bayescompare.verification.rounding import error_bounds

_POINTS = 6
_SAME_FUNCTION = 1e-10


class Evidence:
    """`fit` is the solver's answer, if it has one. `names` is given for a model that the user wrote."""

    def __init__(
        self,
        problem: Problem,
        fit: PublicFit | None,
        side: PymcSide,
        names: Mapping[str, str] | None,
        seed: int,
        y_unit: float,
    ) -> None:
        self.problem, self.fit, self.side, self.seed = problem, fit, side, seed
        self.solved = fit.state if fit else None
        self.mle = fit.estimates if fit else None
        # Where only one side estimates σ, each keeps its own. That only scales the objective.
        self.own_sigma = names is not None and problem.has_noise_scale and "sigma" not in names
        self._held = None
        self._readings = [Reading(problem, y_unit=y_unit)]
        if names is not None:
            self._readings = sorted(
                user_readings(problem, side.centre, dict(names), self.solved), key=self._distance
            )
            self._held = side.layout.scales & ~side.layout.holding(names.values()) if self.own_sigma else None
        self.reading = self._readings[0]
        self.same_objective = self._same_objective()
        self.diagnosis = None if self.same_objective.passed else self._diagnose()
        if self.diagnosis and self.diagnosis.reading is not self.reading:
            self.reading = self.diagnosis.reading
            self.same_objective = self._same_objective()
        self.found = self.reading.state(side.centre) if side.mode else None
        self.map = self._reported(self.found) if self.found is not None else None
        if self.map and self.own_sigma:
            self.map.pop("sigma", None)

    def _reported(self, state: Parameters) -> Parameters:
        return in_user_units(self.problem, state)

    def _distance(self, reading: Reading) -> float:
        if self.mle is None:
            return 0.0
        gaps = differences(self.problem, self.mle, self._reported(reading.state(self.side.centre)))
        return max(largest(gaps), TOLERANCE)  # of readings that all agree, the simplest stays first

    @cached_property
    def _samples(self) -> Samples:
        return self.side.sample(_POINTS, self.seed, self._held)

    def _same_objective(self) -> Check:
        theirs = self._samples.values
        ours = np.array([self.problem.objective(self.reading.state(p)) for p in self._samples.points])
        self._factor = float(np.std(theirs) / np.std(ours)) if self.own_sigma and np.ptp(ours) else 1.0
        ours = ours * self._factor
        spread = np.ptp(theirs - ours) / max(1, np.abs(theirs).max(), np.abs(ours).max())
        relation = "a constant factor and term" if self.own_sigma else "one constant"
        last_digit = error_bounds(self.problem, self.reading.state(self.side.centre)).last_digit
        limit = max(_SAME_FUNCTION, self.side.rounding_error, last_digit)
        return Check(
            f"Loss and −log density differ by {relation}", spread, limit, f"At {_POINTS} random points."
        )

    def _diagnose(self) -> diagnosis.Diagnosis | None:
        if not isinstance(self.problem, RegressionProblem) or not self.problem.terms:
            return None
        samples = self.side.sample(diagnosis.POINTS, self.seed, self._held)
        found = filter(None, (diagnosis.diagnose(reading, samples) for reading in self._readings))
        return min(found, key=lambda d: d.flipped + len(d.terms) + (abs(d.loss - 1) > 1e-6), default=None)

    @property
    def explanation(self) -> list[str]:
        """How the PyMC model was read, and what is wrong with it."""
        sentences = list(self.diagnosis.sentences(self.own_sigma)) if self.diagnosis else []
        factor = self.diagnosis.loss if self.diagnosis else self._factor if self.same_objective.passed else 1
        if self.own_sigma and not np.isclose(factor, 1, rtol=1e-6):
            sentences.append(
                f"PyMC's σ is {factor**-0.5:.4g} times the solver's. The comparison allows for that, "
                "but the two posteriors differ in width."
            )
        if isinstance(self.reading, UserReading) and "coef" in self.reading.names:
            sentences.append(
                f"PyMC's {self.reading.names['coef']!r} was read as the weights of {self.reading.columns}; "
                "the table is in the data's units."
            )
        return sentences

    def optimality(self) -> list[Check]:
        """Each side by its own conditions."""
        checks = []
        if self.solved is not None:
            violation = self.problem.optimality(self.solved)
            checks.append(Check("The solver's optimality conditions hold", violation, TOLERANCE))
        if mode := self.side.mode:
            detail = f"The last of {mode.iterations} Newton steps, in standard deviations."
            checks.append(Check("PyMC's optimality conditions hold", mode.distance, mode.limit, detail))
        return checks

    def same_estimates(self) -> list[Check]:
        assert self.fit and self.mle is not None and self.map is not None and self.found is not None
        gaps = differences(self.problem, self.mle, self.map)
        detail = "As effects per standard deviation, relative where they exceed 1."
        checks = [Check("The estimates agree", self.fit.estimate_gap(self.map), TOLERANCE, detail)]
        zeros = [sum(np.count_nonzero(side[name] == 0) for name in gaps) for side in (self.mle, self.map)]
        if any(zeros):
            # Exactly at the strength where a weight enters, rounding decides whether it is 0 or 1e-16.
            odd = [((self.mle[n] == 0) != (self.map[n] == 0)) & (gap > 1e-13) for n, gap in gaps.items()]
            detail = f"Exact zeros: {zeros[0]} from the solver, {zeros[1]} from PyMC."
            checks.append(Check("The same estimates are zero", sum(map(np.count_nonzero, odd)), 0, detail))
        predictions = self.fit.same_predictions(self.found)
        if checks[0].passed and not predictions.passed:
            # Differences within the tolerance add up along a row, so ask about the solver's own weights.
            at_solver = self.fit.same_predictions(self.fit.state, where="the solver's weights")
            predictions = at_solver if at_solver.passed else predictions
        return [*checks, predictions]

    def same_fit(self) -> list[Check]:
        """The checks of what is still unique where the optimum is not unique."""
        assert self.fit and self.found is not None
        converted = self.fit.estimate_gap(self._reported(self.fit.state))
        return [
            Check("The objective is equal at both answers", abs(self.solver_excess), _SAME_FUNCTION),
            self.fit.same_predictions(self.found),
            Check("Both sides put the solver's weights in your units alike", converted, TOLERANCE),
        ]

    @property
    def solver_excess(self) -> float:
        """How much worse the solver's answer is than PyMC's, relatively, by the solver's own objective."""
        assert self.solved is not None and self.found is not None
        ours, theirs = self.problem.objective(self.solved), self.problem.objective(self.found)
        return (ours - theirs) / max(1, abs(ours))
