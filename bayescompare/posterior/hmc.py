"""Split Hamiltonian Monte Carlo (Shahbaba et al., 2014), with every chain a row of one matrix.

In a good frame the posterior is nearly a standard Gaussian, under which position and momentum just
rotate. That part is integrated exactly, and kicks supply the rest, so few steps reach a fresh draw.
"""

from __future__ import annotations

from dataclasses import dataclass
from math import ceil, exp, pi

import numpy as np

from bayescompare.posterior.frames import Frame
from bayescompare.support.arrays import Array
from bayescompare.support.progress import Task

_ANGLE = 0.58 * pi  # a quarter turn forgets the start; a little more makes up for rejections
_ACCEPTANCE = 0.83
_MOST_STEPS = 200
_DIVERGENCE = 1000  # the error in energy past which Stan and PyMC call a trajectory divergent
_WINDOWS = (8, 12, 18, 27, 40, 60, 90, 135)  # iterations between one frame and the next


@dataclass
class Trace:
    """Iterations × chains × …"""

    z: Array
    gradient: Array
    potential: Array  # the negative log density
    energy: Array  # with the momentum's
    acceptance: Array
    diverging: Array


class Chains:
    def __init__(self, frame: Frame, z: Array, rng: np.random.Generator, step: float = 0.7) -> None:
        self.frame, self.z, self.rng, self.step = frame, z, rng, step

    @classmethod
    def scattered(cls, frame: Frame, count: int, rng: np.random.Generator) -> Chains:
        """Chains that start at draws from the frame's Gaussian, or at its centre where that has no density."""
        z = rng.standard_normal((count, len(frame.centre))).astype(frame.density.dtype)
        z[~np.isfinite(frame.evaluate(z, 1.0)[0])] = 0
        return cls(frame, z, rng)

    @property
    def steps(self) -> int:
        return ceil(_ANGLE / self.step)

    @property
    def blur(self) -> float:
        """How many sds to round a kink over: about one step."""
        return min(_ANGLE / self.steps, 0.7)

    def warm_up(self) -> None:
        """Refit the frame to ever longer windows until that stops helping, tuning the step throughout."""
        mismatch = np.inf
        for iterations in _WINDOWS:
            trace = self.run(iterations, tune=True)
            if self.steps == 1 and trace.acceptance[iterations // 2 :].mean() > _ACCEPTANCE:
                return
            z, gradients = (a[iterations // 4 :].reshape(-1, a.shape[-1]) for a in (trace.z, trace.gradient))
            previous, mismatch = mismatch, np.square(gradients - z).mean()
            previous_frame = self.frame
            self.frame, moved = self.frame.improved(z, gradients)
            self.z = moved[-len(self.z) :]
            growth = np.abs(np.log(previous_frame.sharpness / self.frame.sharpness)).max()
            if mismatch > 0.8 * previous and growth < 0.15 and len(z) > len(z.T):
                break
        self.run(12, tune=True)

    @np.errstate(all="ignore")
    def run(self, iterations: int, tune: bool = False, task: Task | None = None) -> Trace:
        z, shape = self.z, (iterations, len(self.z))
        trace = Trace(
            *np.empty((2, *shape, z.shape[1]), z.dtype), *np.empty((3, *shape)), np.empty(shape, bool)
        )
        potential, gradient = self.frame.evaluate(z, self.blur)
        thresholds = self.rng.standard_exponential(shape)
        for at in range(iterations):
            momentum = self.rng.standard_normal(z.shape, z.dtype)
            before = potential + np.vecdot(momentum, momentum) / 2
            end, end_potential, end_gradient, momentum = self._trajectory(z, gradient, momentum)
            after = end_potential + np.vecdot(momentum, momentum) / 2
            error = after - before
            accepted = error < thresholds[at]
            z = trace.z[at] = np.where(accepted[:, None], end, z)
            gradient = trace.gradient[at] = np.where(accepted[:, None], end_gradient, gradient)
            potential = trace.potential[at] = np.where(accepted, end_potential, potential)
            trace.energy[at] = np.where(accepted, after, before)
            trace.acceptance[at] = np.fmax(np.exp(-np.maximum(error, 0)), 0)
            # Ending outside the support is an ordinary rejection.
            trace.diverging[at] = ~(error < _DIVERGENCE) & (end_potential != np.inf)
            if tune:
                self._tune(trace.acceptance[at].mean(), 2.0 if at < 4 else 0.7)
            if task:
                task.advance(len(z))
        self.z = z
        return trace

    def shorten_step(self) -> None:
        self.step = max(_ANGLE / self.steps / 2, _ANGLE / _MOST_STEPS)

    def _tune(self, acceptance: float, rate: float) -> None:
        self.step = min(max(self.step * exp(rate * (acceptance - _ACCEPTANCE)), _ANGLE / _MOST_STEPS), 2.2)

    def _trajectory(self, z: Array, gradient: Array, momentum: Array) -> tuple[Array, Array, Array, Array]:
        steps, blur = self.steps, self.blur
        # Lengths vary, so that no direction can return to where it began every time.
        step = self.rng.uniform(0.8, 1.2) * _ANGLE / steps
        cos, sin = float(np.cos(step)), float(np.sin(step))
        momentum = momentum - step / 2 * (gradient - z)
        for remaining in reversed(range(steps)):
            z, momentum = cos * z + sin * momentum, cos * momentum - sin * z
            if remaining:
                momentum -= step * (self.frame.gradient(z, blur) - z)
        potential, gradient = self.frame.evaluate(z, blur)
        return z, potential, gradient, momentum - step / 2 * (gradient - z)
