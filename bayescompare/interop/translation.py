"""Converting a penalty's strength among the conventions of several libraries, and into a PyMC prior.

Every convention is a multiple of `total` in `loss + total·(ratio·Σ|w| + (1 − ratio)·Σw²/2)`, where
the loss is summed over rows: the negative log-likelihood, or RSS/2 for linear regression.
"""

from __future__ import annotations

from numbers import Real
from typing import Any

from bayescompare.interop.library_calls import Translation
from bayescompare.support.arguments import require_number, require_option
from bayescompare.support.errors import InputError

CONVENTIONS = (
    "textbook",
    "pymc",
    "sklearn",
    "sklearn-C",
    "sklearn-elasticnet",
    "statsmodels",
    "statsmodels-logit",
    "glum",
    "glmnet",
)


def translate(
    strength: float,
    source: str,
    *,
    family: str,
    rows: float | None = None,
    l1_ratio: float | None = None,
    sigma: float | None = None,
    y_sd: float | None = None,
) -> Translation:
    """Convert a penalty's strength from one library's convention into all the others.

    A quantity that is not given appears as a symbol in the calls. If the source's strength cannot be
    interpreted without it, an `InputError` asks for it.

    Parameters
    ----------
    strength : float
        The number in the source's convention. For "pymc" it is the Normal's sd or the Laplace's scale.
    source : str
        "textbook", "pymc", "sklearn", "sklearn-C", "sklearn-elasticnet", "statsmodels",
        "statsmodels-logit", "glum" or "glmnet". For linear regression "sklearn" means `Ridge` for an
        L2 penalty, and `Lasso` or `ElasticNet` with an `l1_ratio` above 0.
    family : {"logistic", "linear"}
        The kind of regression.
    rows : float, optional
        The number of rows, or the sum of their weights.
    l1_ratio : float, optional
        0 for L2, 1 for L1, or between them. Left out, the penalty is L2.
    sigma : float, optional
        The residual standard deviation of a linear model.
    y_sd : float, optional
        The target's standard deviation with divisor n, which only glmnet uses.

    Returns
    -------
    Translation
        Its `calls` are what to type in each library, and `pymc` is the prior.

    Examples
    --------
    >>> import bayescompare as bc
    >>> bc.translate(4, "sklearn-C", family="logistic").pymc
    'coef = pm.Normal("coef", mu=0, sigma=2, shape=X.shape[1])'
    """
    require_option("source", source, CONVENTIONS)
    require_option("family", family, ("logistic", "linear"))
    for name, value in {"strength": strength, "rows": rows, "sigma": sigma, "y_sd": y_sd}.items():
        if value is not None or name == "strength":
            require_number(name, value, positive=True)
        if value is not None and not 1e-50 <= value <= 1e50:  # products of their squares must not overflow
            raise InputError(f"{name}={value!r} is out of range; give a number from 1e-50 to 1e50.")
    if l1_ratio is not None and not (isinstance(l1_ratio, Real) and 0 <= l1_ratio <= 1):
        raise InputError(f"l1_ratio={l1_ratio!r} is not valid; give a number from 0 (L2) to 1 (L1).")
    linear = family == "linear"
    if not linear and (sigma, y_sd) != (None, None):
        raise InputError("sigma and y_sd belong to linear regression; leave them out for family='logistic'.")
    if source == "sklearn-elasticnet" and (not linear or l1_ratio is None):
        raise InputError(
            "Give l1_ratio: ElasticNet has one, which is 0.5 by default."
            if linear
            else "'sklearn-elasticnet' is for linear regression; use 'sklearn' or 'sklearn-C'."
        )

    l1, l2 = _summed_penalty(float(strength), source, linear, float(l1_ratio or 0), rows, sigma, y_sd)
    return Translation(family, l1, l2, rows, sigma, y_sd, source)


def _summed_penalty(
    strength: float, source: str, linear: bool, ratio: float, rows: Any, sigma: Any, y_sd: Any
) -> tuple[float, float]:
    """The penalty as `l1·Σ|w| + l2·Σw²` on the summed loss."""

    def needed(value: float | None, name: str, why: str) -> float:
        if value is None:
            raise InputError(f"Give {name}: {why}.")
        return value

    if source == "textbook":
        variance = (sigma or 1) ** 2
        return strength * ratio * variance, strength * (1 - ratio) * variance
    if source == "pymc":
        if 0 < ratio < 1:
            raise InputError("One width cannot describe an elastic prior. Use l1_ratio=0 (sd) or 1 (scale).")
        variance = (
            needed(sigma, "sigma", "the penalty that a prior equals depends on it") ** 2 if linear else 1
        )
        return (variance / strength, 0.0) if ratio else (0.0, variance / (2 * strength**2))
    if source in ("sklearn-C", "statsmodels-logit") and linear:
        raise InputError(f"source={source!r} is for logistic regression; use {source.split('-')[0]!r}.")
    if source == "statsmodels-logit" and ratio != 1:
        raise InputError("statsmodels' Logit has only an L1 penalty. Give l1_ratio=1, or use 'statsmodels'.")

    total = 1 / strength if source == "sklearn-C" else strength
    averaged = ("sklearn-elasticnet", "statsmodels", "glum", "glmnet")
    if source in averaged or (source == "sklearn" and linear and ratio > 0):
        total *= needed(rows, "rows", f"{source} averages this loss over the rows")
    l2 = total * (1 - ratio) / 2
    if source == "glmnet" and linear and l2:
        l2 /= needed(y_sd, "y_sd", "glmnet divides its L2 penalty by the target's standard deviation")
    return total * ratio, l2
