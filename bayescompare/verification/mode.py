"""The mode of a PyMC model, from its own log density and nothing else."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np

from bayescompare.support.arrays import Array, Parameters
from bayescompare.support.errors import ConvergenceError
from bayescompare.support.quiet import quiet
from bayescompare.verification.graphs import untraced
from bayescompare.verification.newton_step import Step, newton_step, rounding_error
from bayescompare.verification.objective import Expansion, Objective
from bayescompare.verification.runaway import require_bounded, require_no_escape
from bayescompare.verification.scales import settle_scales

if TYPE_CHECKING:
    import pymc as pm

DEFAULT_MAX_ITER = 300


@dataclass(frozen=True)
class Mode:
    x: Array
    units: Array  # each parameter's standard deviation, given the others
    distance: float  # of the last Newton step, in standard deviations: the optimality conditions' residual
    limit: float  # what rounding error allows that distance to be
    iterations: int


def find_map(pymc_model: pm.Model, *, max_iter: int | None = None) -> Parameters:
    """The mode of a PyMC model with continuous parameters: each free variable and Deterministic by name.

    It maximises `logp(jacobian=False)` from the model's initial point. A value at the peak of a Laplace
    prior, or on a bound, is exactly there. Of several modes it finds one.

    Raises `NoFiniteOptimumError` if the density has no highest point, and `ConvergenceError` if the
    optimality conditions do not hold after `max_iter` Newton steps.
    """
    with quiet(), untraced():
        objective = Objective(pymc_model)
        return objective.layout.named(search(objective, max_iter).x)


def search(objective: Objective, max_iter: int | None = None) -> Mode:
    """Newton's method, stopped by the optimality conditions."""
    max_iter = _checked(max_iter)
    layout = objective.layout
    x, value = layout.start, objective.value(layout.start)
    if not np.isfinite(value):
        raise ValueError(
            "The model's log density is not finite at its initial point. "
            "Run model.debug() to see why, or give its variables an initval."
        )
    previous = distance = np.inf
    nearby: Expansion | None = None  # so close that its Hessian still serves
    basin: Expansion | None = None  # the first expansion within a standard deviation of the end
    for iteration in range(max_iter):
        local = objective.expand(x, like=nearby)
        if not (np.isfinite(local.gradient).all() and np.isfinite(local.hessian.sum())):
            raise ConvergenceError("The search for the mode reached a point whose derivatives overflow.")
        # Until the scales suit the data, their joint step with the rest means nothing.
        first = iteration == 0 and layout.scales.any()
        step = newton_step(local, x, layout, hold_scales=first, patient=iteration % 4 != 3)
        require_bounded(layout, x, local, step)
        if basin is None and step.size < 0.3 and not step.partial:
            basin = local
        # A runaway also takes ever shorter steps by its own fading curvature, but not by the basin's.
        distance = max(step.size, abs(step.move @ (basin or local).hessian @ step.move) ** 0.5)
        blur = rounding_error(x, step.units)
        limit = min(1e-6 + 1e7 * blur, max(1e-4, 10 * blur))
        settled = not step.partial and (distance < 1e-9 or previous / 2 < distance < limit)
        if not settled and (distance > 10 * step.size or step.size > 1e5 or iteration % 20 == 19):
            require_no_escape(objective, x, value, local, step, basin)

        noise = 1e-13 * (1 + abs(value)) + 10 * blur
        x, value, length = _advance(objective, x, value, local, step, noise)
        if settled:
            lower = [p for p in _off_the_saddle(x, step) if objective.value(p) < value - 1e-9]
            if not lower:
                return Mode(x, step.units, distance, limit, iteration + 1)
            x, value, basin = lower[0], objective.value(lower[0]), None
        elif step.partial or length < 1 or np.any(np.abs(step.move / x)[layout.scales] > 0.2):
            x, value = settle_scales(objective, x, value)
        # While steps shrink this fast the Hessian hardly changes, and it is the costly part.
        close = distance < previous / 30 < np.inf and length == 1 and not step.partial and basin is not None
        nearby, previous = local if close else None, distance
    raise ConvergenceError(
        f"The search for the mode did not converge in {max_iter} Newton step{'s' * (max_iter != 1)}: the "
        f"last was {distance:.2g} standard deviations long. Raise max_iter, or give tighter priors."
    )


def _checked(max_iter: int | None) -> int:
    if max_iter is None:
        return DEFAULT_MAX_ITER
    if not isinstance(max_iter, Integral) or max_iter < 1:
        raise ValueError(f"max_iter={max_iter!r} is not valid; give a whole number of at least 1.")
    return int(max_iter)


def _advance(
    objective: Objective, x: Array, value: float, local: Expansion, step: Step, noise: float
) -> tuple[Array, float, float]:
    """The longest part of the step that lowers the objective: the point, its value and that part."""
    layout = objective.layout
    for length in np.concatenate([0.5 ** np.arange(4), 0.1 ** np.arange(2, 30)]):
        trial = np.clip(x + length * step.move, layout.lower, layout.upper)
        chosen = step.at_kink & ((length == 1) | (local.kinks == 0))
        trial = _onto_kinks(objective, trial, local, step, chosen)
        reached = objective.value(trial)
        if -np.inf < reached <= value - 1e-4 * length * step.size**2 + noise:
            return trial, reached, length
    return x, value, 0.0


def _onto_kinks(objective: Objective, x: Array, local: Expansion, step: Step, chosen: Array) -> Array:
    """Move one parameter of each chosen kink by the last few digits that put it exactly there."""
    if not chosen.any():
        return x
    slopes = local.slopes[chosen]
    # A parameter that many kinks share, such as their common location, is the one to leave alone.
    shared = np.maximum(np.bincount(slopes.indices, minlength=len(x)), 1)
    pivots = (abs(slopes) * (step.units / shared**2)).tocsr().argmax(axis=1)
    alone = np.bincount(pivots)[pivots] == 1
    x, zeroed = x.copy(), x.copy()
    x[pivots[alone]] -= (objective.kinks(x)[chosen] / slopes[np.arange(len(pivots)), pivots])[alone]
    zeroed[pivots] = 0
    x[pivots[objective.kinks(zeroed)[chosen] == 0]] = 0
    return np.clip(x, objective.layout.lower, objective.layout.upper)


def _off_the_saddle(x: Array, step: Step) -> list[Array]:
    return [x + length * step.descent for length in (1, -1, 0.01, -0.01) if step.descent.any()]
