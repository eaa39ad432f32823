"""The Poisson likelihood, with a log link."""

from typing import Any

import numpy as np
from scipy.special import gammaln, xlogy

from bayescompare.likelihoods.base import PymcFunctions
from bayescompare.likelihoods.one_parameter import OneParameterLikelihood
from bayescompare.support.arrays import Array
from bayescompare.support.errors import InputError, NoFiniteOptimumError

_LARGEST_MEAN = 1e18  # that NumPy can draw from


class Poisson(OneParameterLikelihood):
    """`y ~ Poisson(exp(score))`."""

    name = "Poisson"
    is_discrete = True
    ratio_of = "rate"
    unbounded_because = "can single out rows whose counts are all 0"

    @property
    def pymc(self) -> PymcFunctions:
        from bayescompare.models.poisson import poisson_mean, poisson_model

        return PymcFunctions(poisson_model, poisson_mean)

    def equation(self, target: str, score: str) -> str:
        return f"{target} ~ Poisson(exp({score}))"

    def weight_units(self, target: str) -> str:
        return "in log rates"

    def require_support(self, y: Array, target: str) -> None:
        if (y < 0).any():
            raise InputError(
                f"A count cannot be negative, but {target} holds {y.min():g}. Use LinearRegression."
            )

    def require_finite_intercept(self, y: Array, target: str) -> None:
        if not y.any():
            raise NoFiniteOptimumError(
                f"There is no finite fit: {target} is 0 in every row, so the log rate falls without bound. "
                "Use rows that include some events."
            )

    def strata(self, y: Array) -> Array:
        return (y > 0).astype(int)

    def link(self, mean: Any) -> Any:
        return np.log(mean)

    def inverse_link(self, scores: Array) -> Array:
        return np.exp(scores)

    def variance(self, mean: Array) -> Array:
        return mean

    def loss_and_slope(self, y: Array, scores: Array) -> tuple[Array, Array]:
        # This is half the deviance, which loses no precision where the counts are large.
        slope = np.exp(scores) - y
        return slope - y * (scores - np.log(y + (y == 0))), slope

    def curvature(self, y: Array, scores: Array) -> Array:
        return np.exp(scores)

    def log_normaliser(self, y: Array) -> Array:
        return xlogy(y, y) - y - gammaln(y + 1)

    def draw(self, rng: np.random.Generator, mean: Array) -> Array:
        return rng.poisson(np.minimum(mean, _LARGEST_MEAN))
