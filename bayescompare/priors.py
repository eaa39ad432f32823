"""Priors on a regression's weights, each of which can be given as a distribution or as a penalty.

The objective is the summed negative log-likelihood plus `l1·Σ|w| + l2·Σw²`. A strength is one number, or one
number for each column (or coefficient). A strength of 0 leaves that weight unpenalised.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayescompare.support.errors import InputError


class Prior:
    """Independent priors on the weights: a Laplace density times a Normal one. Either may be flat."""

    l1: Any = 0.0
    l2: Any = 0.0

    @property
    def scale(self) -> Any:
        """Scale of the Laplace part, `1/l1`."""
        return _reciprocal(self.l1)

    @property
    def sd(self) -> Any:
        """Standard deviation of the Normal part: its variance is `1/(2·l2)`."""
        return _reciprocal((2 * self.l2) ** 0.5)

    def arguments(self) -> dict[str, Any]:
        """Give the arguments that rebuild this prior.

        Returns
        -------
        dict
            Plain numbers and lists, such that `type(prior)(**prior.arguments()) == prior`.
        """
        return {}

    def describe(self) -> str:
        """Describe the prior in words.

        Returns
        -------
        str
            The distribution, and the penalty that is equivalent to it.
        """
        return "flat (no penalty)"

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and self.arguments() == other.arguments()

    def __hash__(self) -> int:
        return hash(repr(self))

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.arguments().items())
        return f"{type(self).__name__}({arguments})"


class Flat(Prior):
    """The improper uniform prior, under which the mode is the maximum-likelihood estimate.

    Attributes
    ----------
    penalty, l1, l2 : float
        All 0.

    Examples
    --------
    >>> import bayescompare as bc
    >>> model = bc.LinearRegression(bc.Flat()).fit([[0], [1], [2], [3]], [0, 2, 3, 7])
    >>> model.coef_.round(3)  # ordinary least squares
    array([2.2])
    """

    penalty = 0.0


class _OnePart(Prior):
    @property
    def penalty(self) -> Any:
        """The λ that multiplies `Σw²` or `Σ|w|`."""
        return self.l1 + self.l2

    def arguments(self) -> dict[str, Any]:
        return {"penalty": np.asarray(self.penalty).tolist()}


class Gaussian(_OnePart):
    """A Normal prior with mean 0, which is the ridge penalty `penalty·Σw²`.

    Give exactly one argument; the two are related by `sd² = 1/(2·penalty)`. To have the strength chosen from
    the data, pass `prior="gaussian"` to the estimator instead.

    The prior is on the weights of the standardised columns, unless the estimator has `standardize=False`. In
    a linear regression with σ unknown, it is on the weights divided by σ.

    Parameters
    ----------
    penalty : float or array-like, optional
        The λ in `λ·Σw²`, which is added to the summed negative log-likelihood. A list gives one value for
        each column, and 0 leaves a weight unpenalised.
    sd : float or array-like, optional
        The prior's standard deviation; `inf` leaves a weight unpenalised.

    Attributes
    ----------
    l1, l2 : float or ndarray
        The multipliers of `Σ|w|` and `Σw²`: 0 and `penalty`.

    Raises
    ------
    InputError
        If both arguments or neither are given, or a value is out of range.

    Examples
    --------
    >>> import bayescompare as bc
    >>> bc.Gaussian(sd=0.5)
    Gaussian(penalty=2.0)
    >>> bc.Gaussian(penalty=0.5).sd
    1.0
    """

    def __init__(self, penalty: ArrayLike | None = None, *, sd: ArrayLike | None = None) -> None:
        _require_one(penalty, sd, "Gaussian", "sd")
        self.l2 = _strength(penalty, "penalty") if sd is None else _precision(sd, "sd") ** 2 / 2

    def describe(self) -> str:
        return f"Normal(0, sd {_shown(self.sd)}), the penalty λ·Σw² with λ = {_shown(self.l2)}"


class Laplace(_OnePart):
    """A Laplace prior centred on 0, which is the lasso penalty `penalty·Σ|w|`.

    Give exactly one argument; the two are related by `scale = 1/penalty`. To have the strength chosen from
    the data, pass `prior="laplace"` to the estimator instead.

    The prior is on the weights of the standardised columns, unless the estimator has `standardize=False`. In
    a linear regression with σ unknown, it is on the weights divided by σ.

    Parameters
    ----------
    penalty : float or array-like, optional
        The λ in `λ·Σ|w|`, which is added to the summed negative log-likelihood. A list gives one value for
        each column, and 0 leaves a weight unpenalised.
    scale : float or array-like, optional
        The prior's scale; `inf` leaves a weight unpenalised.

    Attributes
    ----------
    l1, l2 : float or ndarray
        The multipliers of `Σ|w|` and `Σw²`: `penalty` and 0.

    Raises
    ------
    InputError
        If both arguments or neither are given, or a value is out of range.

    Examples
    --------
    >>> import bayescompare as bc
    >>> bc.Laplace(scale=0.25)
    Laplace(penalty=4.0)
    """

    def __init__(self, penalty: ArrayLike | None = None, *, scale: ArrayLike | None = None) -> None:
        _require_one(penalty, scale, "Laplace", "scale")
        self.l1 = _strength(penalty, "penalty") if scale is None else _precision(scale, "scale")

    def describe(self) -> str:
        return f"Laplace(0, scale {_shown(self.scale)}), the penalty λ·Σ|w| with λ = {_shown(self.l1)}"


class Elastic(Prior):
    """The elastic-net penalty `l1·Σ|w| + l2·Σw²`, whose prior is `Laplace(l1)` times `Gaussian(l2)`.

    The prior is on the weights of the standardised columns, unless the estimator has `standardize=False`. In
    a linear regression with σ unknown, it is on the weights divided by σ.

    Parameters
    ----------
    l1 : float or array-like
        The multiplier of `Σ|w|`: one number, or one for each column.
    l2 : float or array-like
        The multiplier of `Σw²`: one number, or one for each column.

    Attributes
    ----------
    l1, l2 : float or ndarray
        The two multipliers.

    Raises
    ------
    InputError
        If a multiplier is negative or not finite.

    Examples
    --------
    >>> import bayescompare as bc
    >>> prior = bc.Elastic(l1=2, l2=0.5)
    >>> prior.scale, prior.sd
    (0.5, 1.0)
    """

    def __init__(self, l1: ArrayLike, l2: ArrayLike) -> None:
        self.l1, self.l2 = _strength(l1, "l1"), _strength(l2, "l2")

    def arguments(self) -> dict[str, Any]:
        return {"l1": np.asarray(self.l1).tolist(), "l2": np.asarray(self.l2).tolist()}

    def describe(self) -> str:
        return f"{Laplace(self.l1).describe()}, times {Gaussian(self.l2).describe()}"


def prior_of(l1: Any, l2: Any) -> Prior:
    """The simplest prior with these penalties."""
    if np.any(l1):
        return Elastic(l1, l2) if np.any(l2) else Laplace(l1)
    return Gaussian(l2) if np.any(l2) else Flat()


def _require_one(penalty: object, width: object, prior: str, name: str) -> None:
    if (penalty is None) == (width is None):
        raise InputError(
            f"Give {prior} exactly one of penalty= and {name}=, "
            f"or pass prior='{prior.lower()}' to have the strength chosen from the data."
        )


def _numbers(value: Any, name: str) -> Any:
    try:
        numbers = np.array(value, dtype=float)
    except (TypeError, ValueError):
        numbers = None
    if numbers is None or numbers.ndim > 1:
        raise InputError(f"{name}={value!r} is not valid; give a number, or a list with one a column.")
    return numbers if numbers.ndim else float(numbers)


def _strength(value: Any, name: str) -> Any:
    strength = _numbers(value, name)
    if not np.all(np.isfinite(strength) & (strength >= 0)):
        raise InputError(f"{name}={value!r} is not valid; a penalty is finite and at least 0.")
    return strength


def _precision(value: Any, name: str) -> Any:
    width = _numbers(value, name)
    if not np.all(width > 0):
        raise InputError(f"{name}={value!r} is not valid; it must be above 0 (inf for no penalty).")
    return 1 / width


def _reciprocal(value: Any) -> Any:
    with np.errstate(divide="ignore"):
        return np.divide(1.0, value) if np.ndim(value) else float(np.divide(1.0, value))


def _shown(value: Any) -> str:
    low, high = np.min(value), np.max(value)
    return f"{low:.4g}" if low == high else f"{low:.4g} to {high:.4g}"
