"""Many one-dimensional integrals at once. Each function takes and returns one value for every integral."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logsumexp

from bayescompare.support.arrays import Array

type LogIntegrand = Callable[[Array], Array]

_REACH = 4.5  # sinh of this is 45, in sds of the integrand's peak
_STEPS = (0.3, 0.15, 0.075)
_AGREEMENT = 0.02  # with the rule of twice the step; the error is then about the square of this


@dataclass(frozen=True)
class Quadrature:
    nodes: Array  # in order along the first axis
    log_terms: Array  # their sum is the integral
    converged: Array

    @property
    def log_integral(self) -> Array:
        return logsumexp(self.log_terms, axis=0)

    def quantile(self, shares: Array) -> Array:
        """The node at which this share of each integral is reached."""
        return np.take_along_axis(self.nodes, self._places(shares), 0)[0]

    def draws(self, rng: np.random.Generator, count: int) -> Array:
        """Random values from each integrand, taken as constant around each node. The last axis is `count`."""
        shape, widths = self.converged.shape, np.gradient(self.nodes, axis=0)
        places = np.concatenate([self._places(rng.random(shape)) for _ in range(count)])
        nodes, widths = (np.take_along_axis(each, places, 0) for each in (self.nodes, widths))
        return np.moveaxis(nodes + widths * rng.uniform(-0.5, 0.5, nodes.shape), 0, -1)

    def _places(self, shares: Array) -> Array:
        return (self._cumulative[:-1] < shares).sum(0)[None]

    @cached_property
    def _cumulative(self) -> Array:
        return np.exp(self.log_terms - self.log_integral).cumsum(0)


@np.errstate(all="ignore")
def over_line(log_integrand: LogIntegrand, start: Array, step: Array) -> Quadrature:
    """The trapezoid rule in t, at `mode + sd·sinh(t)`, which is dense at the peak and reaches long tails."""

    def log_f(nodes: Array) -> Array:
        return np.fmax(log_integrand(nodes), -np.inf)  # NaN counts as outside the support

    mode, sd, found = _peak(log_f, start, step)
    values: dict[float, Array] = {}
    for spacing in _STEPS:
        grid = np.linspace(-_REACH, _REACH, round(2 * _REACH / spacing) + 1).round(6)
        values |= {
            t: log_f(mode + sd * np.sinh(t)) + np.log(sd * np.cosh(t)) for t in grid if t not in values
        }
        terms = np.array([values[t] for t in grid]) + np.log(spacing)
        total = logsumexp(terms, axis=0)
        agrees = np.abs(logsumexp(terms[::2], axis=0) + np.log(2) - total) < _AGREEMENT
        if np.mean(~agrees) < 0.002:
            break
    has_ended = np.maximum(terms[0], terms[-1]) < total + np.log(_AGREEMENT * spacing)
    return Quadrature(mode + np.multiply.outer(np.sinh(grid), sd), terms, found & agrees & has_ended)


def _peak(log_f: LogIntegrand, place: Array, step: Array) -> tuple[Array, Array, Array]:
    """A pattern search for the mode, and for a step over which the log integrand falls by about ½."""
    height, found = log_f(place), np.zeros(place.shape, dtype=bool)
    for _ in range(40):
        left, right = log_f(place - step), log_f(place + step)
        rises = np.maximum(left, right) > height
        curvature = 2 * height - left - right
        found |= ~rises & (curvature > 0.3) & (curvature < 2.5)
        if found.all():
            break
        moves = rises & ~found
        place = np.where(moves, place + np.where(right > left, step, -step), place)
        height = np.where(moves, np.maximum(left, right), height)
        # A parabola has curvature 1 at a step of one sd. The power is below ½ since steeper walls overshoot.
        factor = np.clip(np.fmax(curvature, 1e-3) ** -0.4, 0.25, 3)
        step = np.where(found, step, step * np.where(rises, np.clip(factor, 1, 2), factor))
    return place, step, found


@np.errstate(all="ignore")
def over_interval(log_integrand: LogIntegrand, lower: Array, upper: Array) -> Array:
    """The log integral by the tanh-sinh rule, whose nodes crowd at the ends, where a tail has its mass."""
    grid, spacing = np.linspace(-2.75, 2.75, 89, retstep=True)
    total: Array = np.array(-np.inf)
    for t in grid:
        inner = np.pi / 2 * np.sinh(t)
        node = lower + (upper - lower) * (1 + np.tanh(inner)) / 2
        weight = (upper - lower) * spacing * np.pi / 4 * np.cosh(t) / np.cosh(inner) ** 2
        total = np.logaddexp(total, np.fmax(log_integrand(node) + np.log(weight), -np.inf))
    return total
