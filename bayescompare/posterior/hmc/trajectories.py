"""Split Hamiltonian Monte Carlo (Shahbaba et al., 2014), compiled, with every chain a row of one matrix.

After whitening, the posterior is nearly a standard Gaussian, under which position and momentum rotate.
That part is integrated exactly and the rest by leapfrog kicks, so few steps give a nearly independent draw.
"""

from typing import Any, NamedTuple

import numpy as np

from bayescompare.solvers.compiled.energy import Omitted, Terms, energies
from bayescompare.solvers.compiled.primitives import OPTIONS, inlined, inner, multiply
from bayescompare.support.arrays import Array
from bayescompare.support.caches import cached_njit


class Target(NamedTuple):
    """A density at `centre + z @ root`. A chain with a direction is first shifted and stretched along it."""

    terms: Terms
    omitted: Omitted
    centre: Array
    root: Array
    inverse_smoothing: Array
    directions: Array  # chains × dimensions, or no rows
    shift: Array
    stretch: Array
    work: Array  # a workspace of 3 × chains × dimensions
    scores: Array  # a workspace for `energies`


class Trace(NamedTuple):
    """Iterations × chains × …"""

    z: Array
    gradient: Array
    potential: Array  # the negative log density
    energy: Array  # with the momentum's
    error: Array  # in the energy, at the end of the trajectory; NaN where that is outside the support


def new_trace(iterations: int, z: Array, gradient: Array | float, potential: Array | float) -> Trace:
    """Arrays for this many iterations after a first, which is given."""
    shape = (iterations + 1, len(z))
    trace = Trace(*np.empty((2, *shape, z.shape[1]), z.dtype), *np.empty((3, *shape)))
    trace.z[0], trace.gradient[0], trace.potential[0] = z, gradient, potential
    return trace


def turns(angles: Array, dtype: Any) -> Array:
    """What `advance_chains` needs of each iteration's step."""
    return np.column_stack([np.cos(angles), np.sin(angles), angles / 2]).astype(dtype)


@cached_njit(nogil=True, **OPTIONS)
def advance_chains(
    target: Target, trace: Trace, momenta: Array, thresholds: Array, turns: Array, steps: int
) -> None:
    """Fill `trace` from its first iteration on, by `steps` steps of each of `turns`."""
    z, gradient, potential = trace.z, trace.gradient, trace.potential
    _, chains, size = z.shape
    for at in range(len(turns)):
        here, slope, momentum = z[at + 1], gradient[at + 1], momenta[at]
        cos, sin, half = turns[at, 0], turns[at, 1], turns[at, 2]
        for chain in range(chains):
            kinetic = 0.0
            for j in range(size):
                here[chain, j], slope[chain, j] = z[at, chain, j], gradient[at, chain, j]
                kinetic += momentum[chain, j] * momentum[chain, j]
            trace.energy[at + 1, chain] = potential[at, chain] + kinetic / 2
        for step in range(steps):
            kick = half + half if step else half
            for chain in range(chains):
                for j in range(size):
                    position = here[chain, j]
                    speed = momentum[chain, j] - kick * (slope[chain, j] - position)
                    here[chain, j], momentum[chain, j] = (
                        cos * position + sin * speed,
                        cos * speed - sin * position,
                    )
            _evaluate(target, here, potential[at + 1, : chains if step == steps - 1 else 0], slope)
        for chain in range(chains):
            kinetic = 0.0
            for j in range(size):
                speed = momentum[chain, j] - half * (slope[chain, j] - here[chain, j])
                kinetic += speed * speed
            after = potential[at + 1, chain] + kinetic / 2
            error = after - trace.energy[at + 1, chain]
            is_outside = potential[at + 1, chain] == np.inf and kinetic < np.inf
            trace.error[at + 1, chain] = np.nan if is_outside else error if error < np.inf else np.inf
            if error < thresholds[at, chain]:
                trace.energy[at + 1, chain] = after
                continue
            potential[at + 1, chain] = potential[at, chain]
            for j in range(size):
                here[chain, j], slope[chain, j] = z[at, chain, j], gradient[at, chain, j]


@inlined
def _evaluate(target: Target, z: Array, potential: Array, gradient: Array) -> None:
    (chains, size), directions, centre, work = z.shape, target.directions, target.centre, target.work
    moved, points, slopes = work[0] if len(directions) else z, work[1], work[2]
    for chain in range(len(directions)):
        _stretch(z[chain], directions[chain], target.shift[chain], target.stretch[chain], moved[chain])
    multiply(moved, target.root, points, chains, size, size, False, False)
    for chain in range(chains):
        for j in range(size):
            points[chain, j] += centre[j]
    energies(target.terms, target.omitted, points, target.inverse_smoothing, potential, slopes, target.scores)
    multiply(slopes, target.root, gradient, chains, size, size, True, False)
    for chain in range(len(directions)):
        _stretch(
            gradient[chain],
            directions[chain],
            0 * target.shift[chain],
            target.stretch[chain],
            gradient[chain],
        )


@inner
def _stretch(vector: Array, direction: Array, shift: float, stretch: float, out: Array) -> None:
    along = 0.0
    for j in range(len(vector)):
        along += vector[j] * direction[j]
    for j in range(len(vector)):
        out[j] = vector[j] + (shift + (stretch - 1) * along) * direction[j]
