"""HMC's chains: warming up, tuning the step, and sampling."""

from __future__ import annotations

from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from math import ceil, exp, pi

import numpy as np

from bayescompare.posterior.hmc.trajectories import Trace, advance_chains, new_trace, turns
from bayescompare.posterior.hmc.whitening import Whitening
from bayescompare.posterior.runs import Run
from bayescompare.solvers.densities import Density
from bayescompare.solvers.threads import one_blas_thread
from bayescompare.support.arrays import Array
from bayescompare.support.progress import progress

# After a quarter turn a Gaussian's draw is independent of its start. Rejections and poor whitening need more.
_ANGLE, _LONG_ANGLE = 0.58 * pi, 0.65 * pi
_ACCEPTANCE = 0.83
_MOST_STEPS = 1000
_DIVERGENCE = 1000  # the error in energy past which Stan and PyMC call a trajectory divergent
_LARGE_ERROR = 40  # in the energy; a longer run would probably diverge
_WINDOWS = (8, 12, 18, 27, 40, 60, 90, 135)  # iterations between updates of the whitening
# Work is counted in multiplications, not timed, so that a seed gives the same draws on a busy machine.
_WORTH_A_THREAD = 1e7
_BETWEEN_SIGNALS = 2e9  # compiled code does not handle Ctrl-C


class Chains:
    def __init__(self, whitening: Whitening, z: Array, rng: np.random.Generator, step: float = 0.7) -> None:
        self.rng, self.step = rng, step
        self.move(whitening, z)

    @classmethod
    def scattered(cls, whitening: Whitening, count: int, rng: np.random.Generator) -> Chains:
        """Start at draws from the Gaussian at the mode, shrunk where the posterior falls off much faster."""
        size = len(whitening.centre)
        z = rng.standard_normal((count, size))
        highest = whitening.evaluate(np.zeros((1, size)))[0] + 2 * size + 10
        for _ in range(40):
            if not (is_far := ~(whitening.evaluate(z)[0] < highest)).any():
                break
            z[is_far] *= 0.6
        return cls(whitening, z, rng)

    def move(self, whitening: Whitening, z: Array) -> None:
        self.whitening, self.z = whitening, z.astype(whitening.density.dtype)
        self.potential, self.gradient = whitening.evaluate(z, self.smoothing)

    @property
    def angle(self) -> float:
        return _ANGLE if 2 * self.step >= _ANGLE else _LONG_ANGLE

    @property
    def steps(self) -> int:
        return ceil(self.angle / self.step)

    @property
    def smoothing(self) -> float:
        """The width over which |w| is smoothed: about a step, or each crossing of 0 would add error."""
        return min(self.angle / self.steps, 0.7)

    @property
    def work(self) -> float:
        """Of one iteration."""
        (chains, size), (blocks, rows, width) = self.z.shape, self.whitening.density.terms.matrix.shape
        return 2.0 * self.steps * chains * size * (size + blocks * rows * (1 + 20 / width))

    def warm_up(self) -> None:
        """Refit the whitening to ever longer windows until that stops helping, tuning the step throughout."""
        mismatch = np.inf
        for iterations in _WINDOWS:
            trace = self.tune(iterations)
            if self.steps == 1 and acceptance(trace)[iterations // 2 :].mean() > _ACCEPTANCE:
                break
            z, gradients = (a[iterations // 4 :].reshape(-1, a.shape[-1]) for a in (trace.z, trace.gradient))
            previous, mismatch = mismatch, np.square(gradients - z).mean()
            whitening, moved = self.whitening.improved(z, gradients)
            change = np.abs(np.log(whitening.sd / self.whitening.sd)).max()
            self.move(whitening, moved[-len(self.z) :])
            if mismatch > 0.8 * previous and change < 0.15 and len(z) > len(z.T):
                self.tune(12)
                break

    def tune(self, iterations: int) -> Trace:
        """Run while adapting the step, which ends at its average over the later iterations."""
        traces, steps = [], []
        for at in range(0, iterations, 2):
            traces.append(trace := self.run(2))
            surplus = _accuracy(trace) - _ACCEPTANCE - 0.1 * (trace.error > _LARGE_ERROR).any()
            # The step rises slowly and falls fast, since too large costs more than too small.
            self._set_step(self.step * exp((3.0 if at < 4 else 1.2) * min(surplus, 0.08)))
            steps.append(self.step)
        self.step = exp(np.log(steps[len(steps) // 2 :]).mean())
        self.move(self.whitening, self.z)  # the last gradient was smoothed for another step size
        return joined(traces)

    def shorten_step(self) -> None:
        self._set_step(self.angle / self.steps / 1.5)
        self.move(self.whitening, self.z)

    def run(self, iterations: int) -> Trace:
        # Lengths vary, so that no direction can return to where it began every time.
        angles = turns(self.rng.uniform(0.8, 1.2, iterations) * self.angle / self.steps, self.z.dtype)
        count = len(self.z)

        def prepared(chains: slice) -> tuple:
            trace = new_trace(iterations, self.z[chains], self.gradient[chains], self.potential[chains])
            momenta = self.rng.standard_normal(trace.z[1:].shape, self.z.dtype)
            thresholds = self.rng.standard_exponential(momenta.shape[:2])
            return (
                self.whitening.target(chains, self.smoothing),
                trace,
                momenta,
                thresholds,
                angles,
                self.steps,
            )

        terms = self.whitening.density.terms
        holds_the_gil = terms.callback and terms.targets.size < 2000  # short calls to NumPy hardly release it
        if iterations * self.work < _WORTH_A_THREAD or holds_the_gil:
            advance_chains(*(whole := prepared(slice(0, count))))
            trace = Trace(*(values[1:] for values in whole[1]))
        else:
            first, second = prepared(slice(0, count // 2)), prepared(slice(count // 2, count))
            with ThreadPoolExecutor(1) as pool:
                other = pool.submit(advance_chains, *second)
                advance_chains(*first)
                other.result()
            trace = Trace(*(np.concatenate(pair, 1)[1:] for pair in zip(first[1], second[1], strict=True)))
        self.z, self.gradient, self.potential = trace.z[-1], trace.gradient[-1], trace.potential[-1]
        return trace

    def run_batch(self, most: int) -> Trace:
        """Run a short batch of up to `most` iterations, so that Ctrl-C is noticed quickly."""
        return self.run(min(max(1, int(_BETWEEN_SIGNALS / self.work)), 125, most))

    def draw(self, iterations: int) -> Trace:
        traces = []
        while iterations:
            traces.append(self.run_batch(iterations))
            iterations -= len(traces[-1].z)
        return joined(traces)

    def _set_step(self, step: float) -> None:
        self.step = min(max(step, _LONG_ANGLE / _MOST_STEPS), 2.2)


def acceptance(trace: Trace) -> Array:
    return np.fmax(np.exp(-np.maximum(trace.error, 0)), 0)


def _accuracy(trace: Trace) -> float:
    """The acceptance of trajectories that end inside the support: the others fail at any step size."""
    return acceptance(trace).sum() / max(1, np.count_nonzero(~np.isnan(trace.error)))


def joined(traces: list[Trace]) -> Trace:
    return Trace(*map(np.concatenate, zip(*traces, strict=True)))


def hmc_runs(density: Density, count: int, rng: np.random.Generator) -> Generator[Run, int]:
    """Send a larger count to continue the same chains."""
    with progress("Warming up"), one_blas_thread():
        chains = Chains.scattered(Whitening.at_mode(density), 16, rng)
        chains.warm_up()
    # More chains are quicker a draw, but R-hat needs each to be long, the more so far from a Gaussian.
    shortest = 250 if chains.steps <= 2 else 500
    number = next(n for n in (16, 8, 4) if n == 4 or (count >= n * shortest and count % n == 0))
    chains.move(chains.whitening, chains.z[:number])
    traces: list[Trace] = []
    discarded: list[int] = []
    while True:
        with one_blas_thread():
            discarded += _fill(chains, traces, ceil(count / number))
        trace = joined(traces)
        points = chains.whitening.place(trace.z.swapaxes(0, 1).reshape(-1, len(density.mode)))
        stats = {
            "lp": -trace.potential.T,
            "energy": trace.energy.T,
            "acceptance_rate": acceptance(trace).T,
            "step_size": np.full(trace.error.T.shape, chains.angle / chains.steps),
            "diverging": trace.error.T > _DIVERGENCE,
        }
        count = yield Run("hmc", number, len(points), density.states(points), stats, tuple(discarded))


def _fill(chains: Chains, traces: list[Trace], iterations: int) -> list[int]:
    """Add to `traces` until they are this long. If the step proves too large, start over with less.

    Returns the number of divergences in each start that was given up.
    """
    discarded = []
    with progress("Sampling", total=iterations) as task:
        while (done := sum(len(trace.z) for trace in traces)) < iterations:
            task.done = done
            traces.append(trace := chains.run_batch(iterations - done))
            is_stuck = done < 50 <= done + len(trace.z) and _accuracy(joined(traces)) < 0.72
            divergences = np.count_nonzero(trace.error > _DIVERGENCE)
            if (is_stuck or divergences) and chains.steps < _MOST_STEPS:
                discarded.append(int(divergences))
                chains.shorten_step()
                traces.clear()
    return discarded
