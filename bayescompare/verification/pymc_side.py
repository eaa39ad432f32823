"""The PyMC half of a verification: the mode or why there is none, and the density at random points."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pymc as pm

from bayescompare.estimators.problem import Problem
from bayescompare.estimators.regression_problem import RegressionProblem
from bayescompare.support.arrays import Array, Parameters
from bayescompare.support.errors import ConvergenceError, NoFiniteOptimumError
from bayescompare.verification.mode.newton_step import natural_units, rounding_error
from bayescompare.verification.mode.objective import Objective
from bayescompare.verification.mode.parameters import Layout
from bayescompare.verification.mode.search import Mode, search


@dataclass(frozen=True)
class Samples:
    """The model's variables by name at some points, and its negative log density at each."""

    points: list[Parameters]
    values: Array
    free: list[str]  # the variables that carry the priors; the rest are Deterministics


def own_model(problem: Problem) -> tuple[pm.Model, float]:
    """The problem's PyMC model, and the unit in which it observes y.

    Derivatives in an unknown σ hold σ⁴, which can overflow. Dividing y by a power of two changes no
    digit, and every parameter then scales by it.
    """
    data = problem.data
    power = int(np.frexp(np.abs(data.y).max())[1]) if "sigma" in problem.dims else 0
    if abs(power) >= 64:
        return problem.to_pymc(replace(data, y=data.y / 2.0**power)), 2.0**power
    model = problem.to_pymc()
    # Under a log link, a search that starts at a score of 0 overflows if the target is very large.
    if isinstance(problem, RegressionProblem) and not problem.has_noise_scale and problem.scales.y_center:
        model.set_initval(model["offset"], problem.scales.y_center)
    return model, 1.0


class StateVector:
    """Maps a state of a built-in model to the vector of its free variables."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        # A state only rearranges the free variables, so counting through them shows where each part goes.
        # The last of a set that sums to zero is not free, and comes out negative.
        self._counted = layout.named(np.arange(1.0, layout.size + 1))

    def __call__(self, state: Parameters) -> Array:
        x = np.zeros(self.layout.size)
        for name, value in state.items():
            counted = self._counted[name]
            x[np.rint(counted[counted > 0]).astype(int) - 1] = np.asarray(value)[counted > 0]
        return x


class PymcSide:
    def __init__(self, model: pm.Model, max_iter: int | None) -> None:
        self.objective = Objective(model)
        self.layout = self.objective.layout
        self.mode: Mode | None = None
        self.error: Exception | None = None
        try:
            self.mode = search(self.objective, max_iter)
        except (ConvergenceError, NoFiniteOptimumError) as error:
            self.error = error
        self._x = self.mode.x if self.mode else self.layout.start
        self._units = self.mode.units if self.mode else natural_units(self.objective.expand(self._x))
        self.rounding_error = rounding_error(self._x, self._units)
        self.centre = self.layout.named(self._x)  # the mode, or else the initial point

    def sample(self, count: int, seed: int, hold: Array | None = None) -> Samples:
        """At random points a few standard deviations from `centre`, where the positions in `hold` stay."""
        rng, layout = np.random.default_rng(seed), self.layout
        points = [self._random_point(rng) for _ in range(count)]
        if hold is not None:
            points = [np.where(hold, self._x, point) for point in points]
        values = np.array([self.objective.value(x) for x in points])
        return Samples([layout.named(x) for x in points], values, [rv.name for rv in layout.rvs])

    def _random_point(self, rng: np.random.Generator) -> Array:
        layout, x = self.layout, self._x
        move = self._units * rng.normal(size=len(x)) * 10 ** rng.uniform(0, 1)
        # No point goes more than halfway to a bound, and a point on a bound moves inwards.
        move = np.where(x <= layout.lower, np.abs(move), np.where(x >= layout.upper, -np.abs(move), move))
        allowed = np.where(move > 0, layout.upper - x, x - layout.lower) / 2
        point = x + move / (1 + np.abs(move) / allowed)
        for rows in layout.simplexes:
            point[rows] = 0.8 * x[rows] + 0.2 * rng.dirichlet(np.ones(rows.shape[1]), len(rows))
        return point
