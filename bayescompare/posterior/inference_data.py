"""Draws as ArviZ's groups, with dimensions named by the user's columns and classes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import datetime
from numbers import Real
from typing import Any

import numpy as np
import xarray as xr

from bayescompare.data.dataset import Dataset
from bayescompare.estimators.bayesian_model import BayesianModel
from bayescompare.posterior.runs import Run, evenly, reported_draws, take
from bayescompare.support.arrays import Array, Parameters, row_blocks
from bayescompare.support.errors import TooLargeError

OPTIONAL = ("log_likelihood", "log_prior", "prior", "prior_predictive", "posterior_predictive")
MAX_POINTWISE = 500_000_000  # draws × rows: 4 GB


def row_labels(data: Dataset) -> Array:
    """The user's row labels, or positions where those repeat, as ArviZ selects rows by label."""
    labels = np.asarray(data.index)
    if labels.dtype.kind not in "iuf":
        labels = np.array([str(label) for label in data.index])
    return labels if len(np.unique(labels)) == len(data) else np.arange(len(data))


def by_chain(draws: Parameters, chains: int, dims: dict[str, Any], coords: dict[str, Any]) -> xr.Dataset:
    """Draws that come chain after chain, with `dims` for their other axes."""
    group = xr.Dataset(
        {
            name: (("chain", "draw", *dims.get(name, ())), values.reshape(chains, -1, *values.shape[1:]))
            for name, values in draws.items()
        }
    )
    labels = {dim: coords.get(str(dim), range(size)) for dim, size in group.sizes.items()}
    return group.assign_coords({dim: as_coordinate(values) for dim, values in labels.items()})


def as_coordinate(labels: Sequence[Any]) -> Any:
    """Labels that netCDF has no type for, such as intervals, become their text."""
    if isinstance(labels, range):
        return np.arange(len(labels))
    return [label if isinstance(label, str | Real | datetime) else str(label) for label in labels]


def first_groups(model: BayesianModel, run: Run, reported: Parameters) -> dict[str, xr.Dataset]:
    groups = {
        "posterior": by_chain(reported, run.chains, model.dims, model.coords),
        "observed_data": _observed(model.data, slice(None)),
    }
    if run.stats:
        groups["sample_stats"] = by_chain({k: v.ravel() for k, v in run.stats.items()}, run.chains, {}, {})
    return groups


def optional_group(name: str, model: BayesianModel, run: Run, seed: int) -> xr.Dataset:
    """One of `OPTIONAL`. The prior's predictive draws come from the draws in its "prior" group."""
    if name == "log_prior":
        return by_chain({"prior": model.log_prior(run.draws) + np.zeros(run.count)}, run.chains, {}, {})
    draws = _prior_draws(model, run.draws, seed) if name.startswith("prior") else run.draws
    if name == "prior":
        return by_chain(reported_draws(model, draws), run.chains, model.dims, model.coords)
    data, rows = model.data, np.arange(len(model.data))
    if len(rows) * run.count > MAX_POINTWISE:
        raise TooLargeError(
            f"{name} would hold {run.count:,} draws of {len(rows):,} rows; the limit is {MAX_POINTWISE:,} "
            "values. Use fewer draws, or loo() and predictive_sample(), which hold no such array."
        )
    if name == "log_likelihood":
        return _pointwise(lambda part: model.log_likelihood(draws, part), data, rows, run.chains, run.count)
    return _simulated(model, draws, rows, run.chains, run.count, np.random.default_rng([seed, 2]))


def predictive_sample(
    model: BayesianModel, run: Run, seed: int, rows: int, most: int, prior: bool
) -> xr.DataTree:
    rng, data = np.random.default_rng([seed, 3]), model.data
    chosen, some = np.sort(rng.permutation(len(data))[:rows]), evenly(run.count, most)
    draws = _prior_draws(model, take(run.draws, some), seed) if prior else take(run.draws, some)
    simulated = _simulated(model, draws, chosen, 1, len(range(run.count)[some]), rng)
    name = "prior_predictive" if prior else "posterior_predictive"
    return xr.DataTree.from_dict({name: simulated, "observed_data": _observed(data, chosen)})


def _prior_draws(model: BayesianModel, draws: Parameters, seed: int) -> Parameters:
    return model.prior_draws(np.random.default_rng([seed, 1]), draws)


def _observed(data: Dataset, rows: Any) -> xr.Dataset:
    return xr.Dataset({"y": ("row", data.y[rows])}, {"row": row_labels(data)[rows]})


def _simulated(
    model: BayesianModel, draws: Parameters, rows: Array, chains: int, count: int, rng: np.random.Generator
) -> xr.Dataset:
    return _pointwise(lambda part: model.replicate(rng, draws, part), model.data, rows, chains, count)


def _pointwise(
    of_rows: Callable[[Array], Array], data: Dataset, rows: Array, chains: int, count: int
) -> xr.Dataset:
    values = np.empty((count, len(rows)), of_rows(rows[:1]).dtype)
    for block in row_blocks(len(rows), count, 2**19):
        values[:, block] = of_rows(rows[block]).T
    return by_chain({"y": values}, chains, {"y": ("row",)}, {"row": row_labels(data)[rows]})
