"""A model's likelihood in the target's own units, where it observes a map of a numeric target."""

from __future__ import annotations

import numpy as np

from bayescompare.posterior.nuts.quadrature import over_interval
from bayescompare.posterior.runs import take
from bayescompare.posterior.user_models.observed import ObservedVariable
from bayescompare.posterior.user_models.target import Transform
from bayescompare.support.arrays import Array, Parameters

_SIMULATED = 4000  # values a row, for a mean that has no formula
_SMALLEST_RISE = 1e-6  # in the log of the distribution function; a smaller one has lost its digits


def point_masses(likelihood: ObservedVariable, draw: Parameters, rows: Array) -> Array:
    """Whether each row's term is a probability among densities, as is that of a censored value."""
    observed = likelihood.observed[rows]
    gap = 16 * np.spacing(np.maximum(np.abs(observed), observed.std(), dtype=observed.dtype))
    at, below, above = (
        likelihood.log_density(draw, rows, observed + side * gap)[:, 0] for side in (0, -1, 1)
    )
    return np.isfinite(at) & ~np.isclose(at, below, 1e-4, 1e-4) & ~np.isclose(at, above, 1e-4, 1e-4)


def log_mass(
    likelihood: ObservedVariable, transform: Transform, draws: Parameters, rows: Array, y: Array
) -> Array:
    """Rows × draws of `log P(y − ½ < Y < y + ½)`."""
    ends = np.sort([transform.to_observed(y - 0.5), transform.to_observed(y + 0.5)], axis=0)
    lower, upper = (likelihood.log_cdf(draws, rows, end) for end in ends)
    if lower is None or upper is None:
        return _by_quadrature(likelihood, transform, draws, rows, y)
    with np.errstate(all="ignore"):
        lower, upper = (
            np.where(ends[0, :, None] == -np.inf, -np.inf, lower),
            np.where(ends[1, :, None] == np.inf, 0, upper),
        )
        masses = upper + np.log(-np.expm1(lower - upper))
        is_inexact = ~(np.isfinite(masses) & (upper - lower > _SMALLEST_RISE))
    if is_inexact.any():
        some, which = is_inexact.any(1), is_inexact.any(0)
        cells = np.ix_(some, which)
        integrals = _by_quadrature(likelihood, transform, take(draws, which), rows[some], y[some])
        masses[cells] = np.where(is_inexact[cells], integrals, masses[cells])
    return masses


def _by_quadrature(
    likelihood: ObservedVariable, transform: Transform, draws: Parameters, rows: Array, y: Array
) -> Array:
    def log_density(values: Array) -> Array:
        in_model_units = likelihood.log_density(draws, rows, transform.to_observed(values[:, 0]))
        return in_model_units + transform.log_jacobian(values[:, 0])[:, None]

    # Splitting at y puts nodes close to a narrow peak there, and to the edge of a support such as y > 0.
    lowest, middle = np.maximum(y - 0.5, transform.lowest)[:, None], y[:, None].astype(float)
    halves = np.logaddexp(
        over_interval(log_density, lowest, middle), over_interval(log_density, middle, middle + 0.5)
    )
    is_mass = point_masses(likelihood, take(draws, slice(1)), rows)[:, None]
    return np.logaddexp(halves, np.where(is_mass, likelihood.log_density(draws, rows), -np.inf))


def mean_of_target(
    likelihood: ObservedVariable, transform: Transform, draws: Parameters, rows: Array
) -> Array:
    """Rows × draws of the mean of y."""
    if not transform.is_logarithmic:
        if (mean := likelihood.mean(draws, rows)) is not None and np.isfinite(mean).all():
            return transform.to_target(mean)
    elif normal := likelihood.normal_parameters(draws, rows):
        means = transform.to_target(normal[0] + normal[1] ** 2 / (2 * transform.slope))
        # The posterior mean of exp(μ + σ²/2) is often infinite, so an average of it would not settle.
        return np.minimum(means, np.quantile(means, 0.99, axis=1, method="higher", keepdims=True))
    # A Cauchy variable has no mean, nor has the exponential of a Student-t. So values are limited to the
    # observed range, widened on each side by half of itself, or on a log scale by a tenth.
    copies = int(np.clip(_SIMULATED // len(next(iter(draws.values()))), 1, 16))
    simulated = likelihood.simulate(np.random.default_rng(0), draws, rows, copies)
    observed = likelihood.observed[np.isfinite(likelihood.observed)]
    margin = np.ptp(observed) * (0.1 if transform.is_logarithmic else 0.5)
    return transform.to_target(simulated.clip(observed.min() - margin, observed.max() + margin)).mean(-1)
