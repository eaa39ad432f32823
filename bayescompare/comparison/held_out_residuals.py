"""The predictive distribution of a regressor that gives only means: Student's t, from held-out residuals."""

from __future__ import annotations

import numpy as np
from scipy import stats

from bayescompare.support.arrays import Array


def student_t_scores(errors: Array, residuals: Array, least_scale: float) -> tuple[Array, Array]:
    """The log density of each error, and the log probability of its interval `± ½`.

    The errors and the m `residuals` are taken as Normal with mean 0 and one unknown sd under a flat prior,
    as in our linear models. An error given the residuals is then Student's t on m − 1 degrees of freedom.
    """
    freedom = len(residuals) - 1
    scale = max(float(np.sqrt(residuals @ residuals / freedom)), least_scale)
    log_density = stats.t.logpdf(errors / scale, freedom) - np.log(scale)
    near, far = (_log_tail((np.abs(errors) + half) / scale, freedom) for half in (-0.5, 0.5))
    # Where the two tails differ by too little to subtract, the density is constant over the interval.
    is_narrow = near - far < 1e-4
    return log_density, np.where(
        is_narrow, log_density, near + np.log(-np.expm1(np.minimum(far - near, -1e-4)))
    )


def _log_tail(t: Array, freedom: int) -> Array:
    """log P(T > t). Where that probability underflows, two terms of its series in 1/t² are used."""
    tail = stats.t.sf(t, freedom)
    log_tail, is_far = np.log(np.maximum(tail, 1e-300)), tail < 1e-300
    t = t[is_far]
    series = np.log(1 / t + t / freedom) + np.log1p(-freedom / (freedom + 2) / t**2)
    log_tail[is_far] = stats.t.logpdf(t, freedom) + series
    return log_tail


def has_gross_outlier(errors: Array, residuals: Array) -> bool:
    """Whether one of a fold's `errors` is so large that its row may have inflated the other folds' residuals.

    Those come from fits that were trained on the row. If it adds its own square to their sum of squares, a
    row that is z sds out gains about z⁴ / 2m in log density. The limit keeps that under a half.
    """
    return bool(np.max(errors**2) > np.sqrt(len(residuals)) * np.mean(residuals**2))
