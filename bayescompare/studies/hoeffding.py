"""Hoeffding's bound: `P(|test error − true error| ≥ ε) ≤ 2·exp(−2nε²)` for a loss in [0, 1].

It holds for one model, chosen without the test rows. Choosing among several by their test
error multiplies the bound by their number.
"""

import math

from bayescompare.studies.losses import LOSSES
from bayescompare.support.arguments import require_count, require_option, require_share
from bayescompare.support.errors import InputError


def hoeffding_interval(
    error: float, n: int, confidence: float = 0.95, *, loss: str = "zero_one", models: int = 1
) -> tuple[float, float]:
    """Bound the true error, given the error on a test set, by Hoeffding's inequality.

    The half-width is `sqrt(log(2·models / (1 − confidence)) / (2n))`. The model must have been fitted without
    the test rows.

    Parameters
    ----------
    error : float
        The mean loss on the test set, from 0 to 1.
    n : int
        The number of test rows.
    confidence : float, default 0.95
        The least probability that the interval covers the true error.
    loss : {"zero_one", "brier"}, default "zero_one"
        The loss that was measured. It does not change the bounds, but an unbounded one is refused.
    models : int, default 1
        The number of models among which the test set chose, for the union bound.

    Returns
    -------
    tuple of float
        The lower and upper bounds, clipped to [0, 1].

    Raises
    ------
    InputError
        If the loss is unbounded, or an argument is out of range.

    Examples
    --------
    >>> import bayescompare as bc
    >>> [round(bound, 3) for bound in bc.hoeffding_interval(0.08, n=1000)]
    [0.037, 0.123]
    """
    precision = math.sqrt(_exponent(confidence, loss, models) / require_count("n", n, 1))
    if not 0 <= error <= 1:
        raise InputError(f"error={error!r} is not valid; Hoeffding's bound needs a loss bounded by 0 and 1.")
    return max(0.0, error - precision), min(1.0, error + precision)


def hoeffding_test_size(
    precision: float, confidence: float = 0.95, *, loss: str = "zero_one", models: int = 1
) -> int:
    """Find how many test rows Hoeffding's inequality needs for a given precision.

    Parameters
    ----------
    precision : float
        The largest acceptable difference between the test error and the true error.
    confidence : float, default 0.95
        The least probability that the difference is within `precision`.
    loss : {"zero_one", "brier"}, default "zero_one"
        The loss that will be measured. It does not change the size, but an unbounded one is refused.
    models : int, default 1
        The number of models among which the test set will choose, for the union bound.

    Returns
    -------
    int
        The number of rows.

    Raises
    ------
    InputError
        If the loss is unbounded, or an argument is out of range.

    Examples
    --------
    >>> import bayescompare as bc
    >>> bc.hoeffding_test_size(0.02)
    4612
    >>> bc.hoeffding_test_size(0.02, models=10)
    7490
    """
    require_share("precision", precision, 0.02)
    return math.ceil(_exponent(confidence, loss, models) / precision**2)


def _exponent(confidence: float, loss: str, models: int) -> float:
    """The `n·ε²` at which the bound falls to `1 − confidence`."""
    require_option("loss", loss, tuple(LOSSES))
    if not LOSSES[loss].bounded:
        raise InputError(
            f"Hoeffding's bound needs a bounded loss, and the {LOSSES[loss].label} is unbounded. "
            "Use loss='zero_one' or 'brier', or a standard error from estimate_error."
        )
    require_share("confidence", confidence, 0.95)
    return math.log(2 * require_count("models", models, 1) / (1 - confidence)) / 2
