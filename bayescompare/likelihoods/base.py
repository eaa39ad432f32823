"""What a regression needs to know of the target's distribution.

A *score* is the linear predictor. Scores are `(..., outputs, rows)`, where any leading axis is of draws.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bayescompare.solvers.losses import Loss
from bayescompare.support.arrays import Array, Parameters


class PymcFunctions(NamedTuple):
    """The PyMC side's statement of a likelihood, which shares no code with the solver's."""

    model: Callable[..., Any]  # builds the `pm.Model`
    mean: Callable[[Array], Array]  # from rows (× classes) of scores, the mean of y or its probabilities


class Likelihood(ABC):
    """The distribution of a target given its scores, and any other parameter in a `state`."""

    name: str  # of the distribution
    is_discrete: bool
    has_noise_scale = False  # whether the target is its mean plus noise with one scale, `sigma`
    outputs = 1  # scores for each row
    reference: int | None = None  # the class that has no score, among more than two
    ratio_of: str | None = None  # the exponential of a weight is a ratio of this, such as "odds"
    unbounded_because = "can raise the likelihood without limit"  # follows the names of some columns

    @property
    @abstractmethod
    def pymc(self) -> PymcFunctions:
        """Imported only when asked for, as PyMC is slow to import."""

    @abstractmethod
    def equation(self, target: str, score: str) -> str:
        """The likelihood in one line of plain text, given the expression for the `score`."""

    @abstractmethod
    def weight_units(self, target: str) -> str:
        """The units of a weight, as in "in log-odds"."""

    def require_support(self, y: Array, target: str) -> None:  # noqa: B027
        """Raise `InputError` if the likelihood is not defined at these targets."""

    def require_finite_intercept(self, y: Array, target: str) -> None:  # noqa: B027
        """Raise `NoFiniteOptimumError` if these targets drive an intercept to infinity."""

    def origin_and_scale(self, y: Array, weights: Array | None, offset: Any, has_intercept: bool) -> Array:
        """The solvers work with `(score − origin) / scale`, so that zero is a good place to start."""
        return np.array([0.0, 1.0])

    @abstractmethod
    def loss(self, y: Array, weights: Array | None, offset: Any, scale: float) -> Loss:
        """The negative log-likelihood as the solvers take it, where a score is `offset + scale · theirs`."""

    @abstractmethod
    def log_density(self, y: Array, scores: Array, state: Parameters) -> Array:
        """Rows × draws of the log probability, or the log density, of y."""

    def log_mass(self, y: Array, scores: Array, state: Parameters) -> Array:
        """Rows × draws of the log probability of `y ± ½`. For a density, the default is by quadrature."""
        if self.is_discrete:
            return self.log_density(y, scores, state)
        nodes, weights = np.polynomial.legendre.leggauss(24)
        with np.errstate(all="ignore"):  # a node may lie outside the support
            terms = [self.log_density(y + node / 2, scores, state) for node in nodes]
        terms = [
            np.where(np.isnan(t), -np.inf, t) + np.log(w / 2) for t, w in zip(terms, weights, strict=True)
        ]
        return np.logaddexp.reduce(terms)

    @abstractmethod
    def mean(self, scores: Array) -> Array:
        """Rows × draws of the mean of y, or rows × draws × classes of its probabilities."""

    def variance(self, mean: Array) -> Array | None:
        """The variance of y where its mean determines it, so that overdispersion can be measured."""
        return None

    def prediction(self, scores: Array) -> Array:
        """Draws × rows of means, or draws × rows × classes of log probabilities."""
        return self.mean(scores).T

    @abstractmethod
    def simulate(self, rng: np.random.Generator, scores: Array, state: Parameters) -> Array:
        """Rows × draws of new targets."""

    def simulate_each_row(self, seed: int, scores: Array, state: Parameters) -> Array:
        """As `simulate`, but every row starts from the same seed, so it does not depend on the others."""
        drawn = np.empty(scores.shape[::-2])
        for row in range(len(drawn)):
            drawn[row] = self.simulate(np.random.default_rng(seed), scores[..., row : row + 1], state)
        return drawn
