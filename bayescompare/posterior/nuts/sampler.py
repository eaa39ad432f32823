"""NUTS on the PyMC model, through nutpie. It shares no mathematics with the other samplers.

A model is compiled once. The rows' weights, the non-centring and an affine change of coordinates
are data of the compiled function, so a refit needs no compiling and hardly any warm-up.
"""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import dataclass
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import nutpie
import pyarrow
import pymc as pm
import pytensor
from pytensor.gradient import NullTypeGradError

from bayescompare.estimators.bayesian_model import BayesianModel
from bayescompare.posterior.nuts.affine import Affine
from bayescompare.posterior.nuts.graphs import Variable, substituted
from bayescompare.posterior.nuts.joint_density import JointDensity, joint_density
from bayescompare.posterior.runs import Run, evenly
from bayescompare.support.arrays import Array, Parameters, row_blocks
from bayescompare.support.errors import InputError
from bayescompare.support.progress import Task, progress
from bayescompare.support.shared import pytensor_lock

_CHAINS = 4
_TUNE = 800
_STATS = {"diverging": "diverging", "energy": "energy", "lp": "logp", "acceptance_rate": "mean_tree_accept"}
_RETRY_BUDGET = 150e6  # in units of `gradient_cost`, for all runs after the first

_compiled: WeakKeyDictionary[JointDensity, Any] = WeakKeyDictionary()


class Coordinates(NamedTuple):
    """NUTS moves in z. The map takes z to non-centred coordinates, which `noncentring` takes to a point."""

    affine: Affine
    information: Array | None = None


@dataclass(frozen=True)
class Chains:
    points: Array  # chain after chain
    stats: Parameters  # chains × draws
    gradients: int  # how many were evaluated


def nuts_runs(model: BayesianModel, count: int, rng: np.random.Generator) -> Generator[Run, int]:
    """Send a count for another run. The runs end when another would be too slow, or could hardly pass.

    Each later run is reparameterised as the last one's draws suggest, with smaller steps if those diverged.
    """
    with progress("Compiling the PyMC model"):
        density = joint_density(model, masked=model.closed_form is None and model.density() is None)
        _compile(density)
    weights, size = density.row_weights, len(density.start)
    coordinates = Coordinates(Affine.diagonal(density.start, _safe_jitter(density, weights)))
    if density.noncentring.is_moved.any():
        coordinates = _from_pilot_runs(density, coordinates, rng)
    # nutpie's low-rank metric is the quicker for a few correlated weights, and far slower for many.
    adaptation = "low_rank" if len(model.data) > 2 * size and size <= 60 else "diag"
    rejection, budget = 0.15, _RETRY_BUDGET
    discarded: tuple[int, ...] = ()
    while True:
        length = -(-count // _CHAINS)
        settings = {"chains": _CHAINS, "tune": _TUNE, "draws": length, "adaptation": adaptation}
        with progress("Sampling with NUTS", total=_CHAINS * (_TUNE + length)) as task:
            found = run_chains(
                density, weights, coordinates, rng, task, target_accept=1 - rejection, **settings
            )
        points = found.points
        run = Run("nuts", _CHAINS, len(points), density.states(points), found.stats, discarded, points)
        count = yield run
        cost = found.gradients * density.gradient_cost
        budget = budget - cost if discarded else max(budget, 5 * cost)
        affordable = _CHAINS * int(budget / cost * (_TUNE + length) - _TUNE)
        diverges_often = run.divergences > 0.01 * run.count
        if affordable < run.count or (diverges_often and rejection < 0.002):
            return
        # A better parameterisation or a smaller step may be enough, so they are tried before a longer run.
        count = run.count if diverges_often or not discarded else min(count, affordable)
        discarded += (run.divergences,)
        rejection /= 15 if diverges_often else 5 if run.divergences else 1
        if has_one_mode(points, _CHAINS, most_rhat=1.5):
            coordinates = standardising(density, points)
            adaptation = "draw_diag"  # the gradients' variance is a poor guide in a funnel


def _from_pilot_runs(
    density: JointDensity, coordinates: Coordinates, rng: np.random.Generator
) -> Coordinates:
    """Short runs that settle how far to non-centre. A whole run in a funnel could take minutes, and fail."""
    settings: dict[str, Any] = {"chains": _CHAINS, "tune": 150, "draws": 75, "maxdepth": 7}
    with progress("Warming up"):
        for _ in range(2):
            found = run_chains(density, density.row_weights, coordinates, rng, **settings)
            moved, information = density.noncentring.standardised(found.points)
            if not np.isfinite(scale := moved.std(0)).all() or not scale.all():
                break
            coordinates = Coordinates(Affine.diagonal(np.median(moved, axis=0), scale), information)
    return coordinates


def has_one_mode(points: Array, chains: int, most_rhat: float = 1.2) -> bool:
    """False where chains disagree on the parameters, as when a mixture's labels switch."""
    by_chain = points.reshape(chains, -1, points.shape[1])
    with np.errstate(all="ignore"):
        ratios = points.var(0) / by_chain.var(1).mean(0)
    return bool((np.sqrt(ratios) < most_rhat).all())


def standardising(density: JointDensity, points: Array) -> Coordinates:
    """Those in which these draws are nearest to a standard Gaussian."""
    moved, information = density.noncentring.standardised(points[evenly(len(points), 4000)])
    return Coordinates(Affine.fitted(moved), information)


def run_chains(
    density: JointDensity,
    row_weights: Array,
    coordinates: Coordinates,
    rng: np.random.Generator,
    task: Task | None = None,
    **settings: Any,
) -> Chains:
    """Chains that move in these coordinates, and begin within 1 of their origin."""
    compiled = _compile(density).with_data(
        settings=_packed(density, density.term_weights(row_weights), coordinates)
    )
    try:
        trace = _sample(compiled, task, seed=int(rng.integers(1, 2**31)), **settings)
    except RuntimeError as error:
        if "initializ" not in str(error).lower():
            raise
        raise InputError(
            "NUTS found no starting point at which the model's log density and its gradient are finite. "
            "Check that the observed values lie in the likelihood's support and that the predictors have no "
            "missing value; model.debug() shows the term at fault, and initval= sets a variable's start."
        ) from None
    draws, stats = trace.get_arrow_trace()

    def column(batches: list[Any], name: str) -> Array:
        arrays = (pyarrow.array(batch.column(name)) for batch in batches)
        flat = [(each.flatten() if name == "z" else each).to_numpy(zero_copy_only=False) for each in arrays]
        return np.reshape(flat, (len(batches), settings["tune"] + settings["draws"], -1))

    kept = slice(settings["tune"], None)
    moved = coordinates.affine.apply(column(draws, "z")[:, kept].reshape(-1, len(density.start)))
    return Chains(
        density.noncentring.to_points(moved, coordinates.information),
        {ours: column(stats, theirs)[:, kept, 0] for ours, theirs in _STATS.items()},
        int(column(stats, "n_steps").sum()),
    )


def _packed(density: JointDensity, weights: Array, coordinates: Coordinates) -> Array:
    """One vector, since each shared variable adds about half a second to nutpie's compilation."""
    affine, information = coordinates
    filled = np.zeros(density.noncentring.information_shape) if information is None else information
    parts: list[Any] = [information is not None, weights, affine.centre, affine.scale, filled, affine.gains]
    return np.concatenate([np.ravel(part) for part in [*parts, affine.directions.T]], dtype=float)


def _log_density(density: JointDensity, z: Variable, packed: Variable) -> Variable:
    rows, size = density.noncentring.information_shape
    first, last = 1 + density.term_count, 1 + density.term_count + (2 + rows) * size
    table, low_rank = packed[first:last].reshape((2 + rows, size)), packed[last:]
    rank = low_rank.shape[0] // (size + 1)
    affine = Affine(table[0], table[1], low_rank[rank:].reshape((rank, size)).T, low_rank[:rank])
    pieces, jacobian = density.noncentring.graph(affine.apply(z), table[2:], packed[0] > 0)
    return substituted([density.graph(packed[1:first])], pieces)[0] + jacobian


def _compile(density: JointDensity) -> Any:
    with pytensor_lock:
        if density not in _compiled:
            size = len(density.start)
            initial = _packed(
                density,
                np.ones(density.term_count),
                Coordinates(Affine.diagonal(density.start, np.ones(size))),
            )
            with pm.Model(model=None) as model:
                z, packed = pm.Flat("z", shape=size), pytensor.shared(initial, "settings")
                pm.Potential("density", _log_density(density, z, packed))
            try:
                _compiled[density] = nutpie.compile_pymc_model(model)
            except (NullTypeGradError, NotImplementedError) as error:
                raise InputError(
                    "NUTS needs the gradient of the model's log density, and PyTensor cannot give it. Write "
                    f"the model in operations that have gradients. PyTensor says: {error}"
                ) from None
        return _compiled[density]


def _safe_jitter(density: JointDensity, row_weights: Array) -> Array:
    """How far each coordinate may start from its initial value: 1 as in PyMC, or less where that is far.

    The weight of a column in the hundreds, under a log link, would start a chain where it cannot move.
    """
    size = len(density.start)
    level = density.log_density(density.start[None], row_weights)[0]
    jitter, too_wide = np.ones(size), np.arange(size if np.isfinite(level) else 0)
    for _ in range(12):
        is_far = np.zeros(len(too_wide), dtype=bool)
        for block in row_blocks(len(too_wide), size, 2**20):
            steps = jitter * (too_wide[block, None] == np.arange(size))
            ends = [density.log_density(density.start + side * steps, row_weights) for side in (-1, 1)]
            is_far[block] = np.minimum(*ends) < level - 10 * (abs(level) + 100)
        too_wide = too_wide[is_far]
        jitter[too_wide] /= 5
    return jitter


def _sample(compiled: Any, task: Task | None, **settings: Any) -> Any:
    def note(chains: list[Any]) -> None:
        if task:
            task.done = sum(chain.finished_draws for chain in chains)

    # A blocking call would answer Ctrl-C by returning half a run. Converting the trace to ArviZ's format
    # would take longer than a refit does.
    sampler: Any = nutpie.sample(
        compiled,
        progress_bar=False,
        progress_callback=note if task else None,
        blocking=False,
        return_raw_trace=True,
        **settings,
    )
    try:
        return sampler.wait()
    except KeyboardInterrupt:
        sampler.cancel()
        raise
