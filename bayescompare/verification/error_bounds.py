"""What a family says about the rounding error of its fit."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from bayescompare.support.arrays import Array, Parameters
from bayescompare.support.words import number

# The error allowed to a sum, as a share of the sum of its terms' sizes: a few roundings on each side.
ERROR = 4 * float(np.finfo(float).eps)


@dataclass(frozen=True)
class NearestMode:
    """Of the points that rounding error cannot tell from the mode, the one nearest to the fit."""

    state: Parameters
    errors: Parameters  # how far rounding can move each reported variable
    cause: str  # what in the data or the model allows that, and the remedy


class ErrorBounds(Protocol):
    """Made from a problem and its fit."""

    @property
    def last_digit(self) -> float:
        """How far rounding the table's numbers can move a row, in standard deviations of its distribution."""

    @property
    def prediction_error(self) -> Array:
        """The most that rounding changes each training row's prediction."""

    def nearest_mode(self, found: Parameters | None, agrees: bool) -> NearestMode | None:
        """`found` is PyMC's mode, if it has one, and `agrees` whether the estimates are equal to it."""


def far_from_zero(ratios: dict[str, float]) -> str:
    """Name the column with the largest ratio of mean to standard deviation."""
    name = max(ratios, key=ratios.__getitem__)
    return (
        f"The mean of {name!r} is {number(ratios[name], 2)} times its standard deviation, which leaves "
        "few digits for its variation. Subtract a constant from it to keep more."
    )
