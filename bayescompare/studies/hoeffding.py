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
    """Where the true error lies, given the `error` on `n` test rows."""
    precision = math.sqrt(_exponent(confidence, loss, models) / require_count("n", n, 1))
    if not 0 <= error <= 1:
        raise InputError(f"error={error!r} is not valid; Hoeffding's bound needs a loss bounded by 0 and 1.")
    return max(0.0, error - precision), min(1.0, error + precision)


def hoeffding_test_size(
    precision: float, confidence: float = 0.95, *, loss: str = "zero_one", models: int = 1
) -> int:
    """The test rows needed to know the true error to within `precision`."""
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
