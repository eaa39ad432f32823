"""Newton's method on a PyMC model's objective, stopped by the optimality conditions."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bayescompare.support.arguments import require_count
from bayescompare.support.arrays import Array
from bayescompare.support.errors import ConvergenceError
from bayescompare.support.words import counted
from bayescompare.verification.mode.newton_step import Step, newton_step, rounding_error
from bayescompare.verification.mode.objective import Expansion, Objective
from bayescompare.verification.mode.scales import search_scales
from bayescompare.verification.mode.start import finite_start
from bayescompare.verification.mode.unbounded import require_bounded, require_no_recession

DEFAULT_MAX_ITER = 300


@dataclass(frozen=True)
class Mode:
    x: Array
    units: Array  # each parameter's standard deviation, given the others
    distance: float  # of the last Newton step, in standard deviations: the optimality conditions' residual
    limit: float  # what rounding error allows that distance to be
    iterations: int


def search(objective: Objective, max_iter: int | None = None, start: Array | None = None) -> Mode:
    """Raises `NoFiniteOptimumError` or `ConvergenceError` unless it ends at a mode."""
    max_iter = DEFAULT_MAX_ITER if max_iter is None else require_count("max_iter", max_iter, 1)
    state = _Search(objective, start)
    for iteration in range(max_iter):
        if state.iterate(iteration):
            return Mode(state.x, state.units, state.distance, state.limit, iteration + 1)
    raise ConvergenceError(
        f"The search for the mode did not converge in {counted(max_iter, 'Newton step')}: the last was "
        f"{state.distance:.2g} standard deviations long. "
        "Give initvals nearer the answer or tighter priors, or raise max_iter."
    )


class _Search:
    units: Array
    limit: float

    def __init__(self, objective: Objective, start: Array | None) -> None:
        self.objective, self.layout = objective, objective.layout
        self.x, self.value = finite_start(objective) if start is None else (start, objective.value(start))
        self.distance, self.stuck, self.last_move = np.inf, 0, np.zeros(self.layout.size)
        self.nearby: Expansion | None = None  # an expansion so close that its Hessian can be reused
        self.reference: Expansion | None = None  # the first expansion at which the Newton step was short

    def iterate(self, iteration: int) -> bool:
        """Take one step, and say whether it ended at the mode."""
        objective, scales, previous = self.objective, self.layout.scales, self.distance
        local = objective.expand(self.x, like=self.nearby)
        if not (np.isfinite(local.gradient).all() and np.isfinite(local.hessian.sum())):
            raise ConvergenceError(
                "The search for the mode reached a point whose derivatives are not finite."
            )
        # Until the scales suit the data, a joint step in them and the other parameters is unreliable.
        first = iteration == 0 and bool(scales.any())
        step = newton_step(local, self.x, self.layout, fix_scales=first, defer_scales=iteration % 4 != 3)
        require_bounded(self.layout, self.x, local, step)
        converged = self._has_converged(local, step)
        if not converged and (self.distance > 10 * step.size or step.size > 1e5 or iteration % 20 == 19):
            require_no_recession(objective, self.x, self.value, local, step, self.reference)

        self.x, self.value, length = _line_search(objective, self.x, self.value, local, step)
        if not self._left_saddle(step) and converged:
            self._refine(local, step)
            return True
        if step.partial or length < 1 or np.any(np.abs(step.move[scales]) > 0.2 * np.abs(self.x[scales])):
            self.x, self.value = search_scales(objective, self.x, self.value)
        self._require_progress(length)
        # While steps shrink this fast the Hessian hardly changes, so reuse it: it is the costly part.
        close = self.distance < previous / 30 < np.inf and length == 1 and not step.partial
        self.nearby = local if close and self.reference is not None else None
        return False

    def _has_converged(self, local: Expansion, step: Step) -> bool:
        """Whether the step is negligible, or as short as rounding error allows."""
        if self.reference is None and step.size < 0.3 and not step.partial:
            self.reference = local
        previous, self.units, rounding = self.distance, step.units, rounding_error(self.x, step.units)
        # On a path to infinity the curvature vanishes, so steps look ever shorter by the current Hessian.
        # Measuring them by an earlier Hessian too keeps that from passing for convergence.
        self.distance = max(step.size, abs(step.move @ (self.reference or local).hessian @ step.move) ** 0.5)
        # Steps caused by rounding error have random directions. Aligned steps are slow but real progress.
        new, old = step.move / step.units, self.last_move / step.units
        is_aligned = new @ old > 0.99 * np.linalg.norm(new) * np.linalg.norm(old)
        self.limit = (
            1e-8 + 10 * rounding if is_aligned else min(1e-6 + 1e7 * rounding, max(1e-4, 10 * rounding))
        )
        self.last_move = step.move
        return not step.partial and (self.distance < 1e-9 or previous / 2 < self.distance < self.limit)

    def _refine(self, local: Expansion, step: Step) -> None:
        """Iterative refinement with an extended-precision gradient, which nearly flat directions need."""
        largest = np.abs(step.move / step.units).max(initial=0)
        if largest < max(10 * step.size, 1e-12):
            return
        previous = np.inf
        for _ in range(10):
            local = self.objective.expand(self.x, like=local, precise=True)
            step = newton_step(local, self.x, self.layout, fix_scales=False, defer_scales=False)
            largest = np.abs(step.move / step.units).max(initial=0)
            if not 1e-13 < largest < previous / 2:
                return
            self.x, self.value, _ = _line_search(self.objective, self.x, self.value, local, step)
            previous = largest

    def _left_saddle(self, step: Step) -> bool:
        """Try a step along negative curvature, since Newton steps cannot leave a symmetric saddle point."""
        for length in (10, -10, 1, -1, 0.01, -0.01) if step.size < 1 and step.descent.any() else ():
            trial = self.x + length * step.descent
            if (value := self.objective.value(trial)) < self.value - 1e-9:
                self.x, self.value, self.reference, self.distance = trial, value, None, np.inf
                return True
        return False

    def _require_progress(self, length: float) -> None:
        self.stuck = self.stuck + 1 if length < 1e-5 else 0
        if self.stuck == 8:
            raise ConvergenceError(
                "The search for the mode is stuck where the density has a corner or a cliff. Write corners "
                "with abs(), maximum() or minimum(), and limits as a variable's own bounds."
            )


def _line_search(
    objective: Objective, x: Array, value: float, local: Expansion, step: Step
) -> tuple[Array, float, float]:
    """A backtracking line search. Returns the new point, its objective and the fraction of the step taken."""
    layout = objective.layout
    noise = 1e-13 * (1 + abs(value)) + 10 * rounding_error(x, step.units)
    for length in np.concatenate([0.5 ** np.arange(4), 0.1 ** np.arange(2, 30)]):
        trial = np.clip(x + length * step.move, layout.lower, layout.upper)
        chosen = step.at_kink & ((length == 1) | (local.kinks == 0))
        trial = _onto_kinks(objective, trial, local, step, chosen)
        reached = objective.value(trial)
        if -np.inf < reached <= value - 1e-4 * length * step.size**2 + noise:
            return trial, reached, length
    return x, value, 0.0


def _onto_kinks(objective: Objective, x: Array, local: Expansion, step: Step, chosen: Array) -> Array:
    """Adjust one parameter of each chosen kink in its last digits, so that it lies exactly on the kink."""
    if not chosen.any():
        return x
    slopes = local.slopes[chosen]
    # Avoid adjusting a parameter that many kinks share, such as their common location.
    shared = np.maximum(np.bincount(slopes.indices, minlength=len(x)), 1)
    pivots = (abs(slopes) * (step.units / shared**2)).tocsr().argmax(axis=1)
    alone = np.bincount(pivots)[pivots] == 1
    x, zeroed = x.copy(), x.copy()
    x[pivots[alone]] -= (objective.kinks(x)[chosen] / slopes[np.arange(len(pivots)), pivots])[alone]
    zeroed[pivots] = 0
    x[pivots[objective.kinks(zeroed)[chosen] == 0]] = 0
    return np.clip(x, objective.layout.lower, objective.layout.upper)
