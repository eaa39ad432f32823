"""A prior, laid out as one L1 and one L2 strength for each term of a regression."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from bayescompare.data.design import Design
from bayescompare.priors import Gaussian, Laplace, Prior
from bayescompare.support.arrays import Array
from bayescompare.support.errors import InputError

CHOSEN: dict[str, Callable[[float], Prior]] = {"gaussian": Gaussian, "laplace": Laplace}


@dataclass(frozen=True)
class Strengths:
    l1: Array
    l2: Array

    @property
    def penalised(self) -> int:
        return int(np.count_nonzero(self.l1 + self.l2))

    def penalty(self, weight: Array) -> Any:
        """Of `(..., outputs, terms)` weights."""
        return (np.abs(weight) @ self.l1 + np.square(weight) @ self.l2).sum(-1)

    def draw(self, rng: np.random.Generator, weight: Array, unit: Any) -> Array:
        """Draws like `weight` from the prior on `weight / unit`; unpenalised terms keep their values."""
        if not self.penalised:
            raise InputError("A flat prior cannot be drawn from; use prior='gaussian' or 'laplace'.")
        log_tail = -rng.standard_exponential(weight.shape)
        with np.errstate(divide="ignore", invalid="ignore"):
            # With an L2 part, the size is a Normal's tail beyond the point that the L1 part sets.
            sd = 1 / np.sqrt(2 * self.l2)
            start = self.l1 * sd
            size = np.where(
                self.l2 > 0, -sd * (ndtri_exp(log_tail + log_ndtr(-start)) + start), -log_tail / self.l1
            )
        return np.where(self.l1 + self.l2 > 0, unit * size * rng.choice([-1, 1], weight.shape), weight)


def per_term(prior: Prior, design: Design) -> Strengths:
    return Strengths(_spread(prior.l1, design), _spread(prior.l2, design))


def unpenalised_columns(prior: Any, names: list[str]) -> list[str]:
    if not isinstance(prior, Prior):
        if not isinstance(prior, str) or prior not in CHOSEN:
            raise InputError(
                f"prior={prior!r} is not valid; use 'gaussian', 'laplace', or one of "
                "Flat(), Gaussian(...), Laplace(...) and Elastic(...)."
            )
        return []
    is_scalar = isinstance(prior.l1, float), isinstance(prior.l2, float)
    if not any(is_scalar) and len(prior.l1) != len(prior.l2):
        raise InputError(
            f"l1 has {len(prior.l1)} strengths but l2 has {len(prior.l2)}; give as many of each."
        )
    total = prior.l1 + prior.l2
    if all(is_scalar):
        return [] if total else names
    return (
        [name for name, part in zip(names, total, strict=True) if not part]
        if len(total) == len(names)
        else []
    )


def _spread(strength: Any, design: Design) -> Array:
    terms = len(design.unit)
    if isinstance(strength, float):
        return np.zeros(terms) + strength
    blocks = design.encoding.blocks
    if len(strength) == len(blocks):
        return np.repeat(strength, [block.size for block in blocks])
    if len(strength) != terms:
        raise InputError(
            f"The prior has {len(strength)} strengths; give one, or one for each of the {len(blocks)} "
            f"columns, or one for each of the {terms} coefficients."
        )
    return strength
