"""A posterior as one netCDF file: ArviZ's groups, and two more from which it is rebuilt whole."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

import bayescompare
from bayescompare.data.dataset import Cells, Dataset, Schema
from bayescompare.estimators.base import Estimator
from bayescompare.posterior.diagnostics import Diagnostics
from bayescompare.posterior.result import Posterior
from bayescompare.posterior.runs import Run
from bayescompare.priors import Prior
from bayescompare.support.arrays import Array
from bayescompare.support.errors import InputError
from bayescompare.support.files import atomic_path
from bayescompare.support.quiet import quiet

FORMAT = 1
_OWN_GROUPS = ("bayescompare_data", "bayescompare_draws")


def save(posterior: Posterior, path: str | os.PathLike[str]) -> Path:
    data = posterior.problem.data
    rows = {"numbers": data.cells.numbers, "codes": data.cells.codes, "y": data.y, "weights": data.weights}
    tree = posterior.idata.copy()
    tree["bayescompare_data"] = _plain_group({k: v for k, v in rows.items() if v is not None and v.size})
    tree["bayescompare_draws"] = _plain_group(posterior.draws)
    tree.attrs = {
        "bayescompare_format": FORMAT,
        "bayescompare_version": bayescompare.__version__,
        "bayescompare_model": json.dumps(_describe(posterior)),
    }
    tree.attrs["bayescompare_checksum"] = _checksum(tree)
    with atomic_path(path) as draft, quiet():
        tree.to_netcdf(draft, engine="h5netcdf")
    return Path(path)


def load(path: str | os.PathLike[str]) -> Posterior:
    """Restore what `Posterior.save` wrote. Raises `ValueError` for any other file, or a damaged one."""
    if not Path(path).is_file():
        raise InputError(f"There is no file '{path}'.")
    damaged = f"'{path}' is damaged, or is not a saved posterior. Save it again with Posterior.save."
    try:
        with quiet(), xr.open_datatree(Path(path), engine="h5netcdf") as opened:
            tree = opened.load()
    except PermissionError as error:
        raise InputError(f"Cannot read '{path}': {error.strerror}.") from None
    except Exception as error:  # HDF5 reports damage through errors of many types
        raise InputError(damaged) from error
    version = tree.attrs.get("bayescompare_format")
    if isinstance(version, np.integer | int) and version > FORMAT:
        raise InputError(
            f"'{path}' is in format {version}, from a newer bayescompare; this one reads up to "
            f"format {FORMAT}. Upgrade bayescompare."
        )
    if version is None or tree.attrs.get("bayescompare_checksum") != _checksum(tree):
        raise InputError(damaged)
    return _rebuild(tree, json.loads(tree.attrs["bayescompare_model"]))


def _plain_group(arrays: Mapping[str, Array]) -> xr.Dataset:
    return xr.Dataset({name: ([f"{name}_{n}" for n in range(a.ndim)], a) for name, a in arrays.items()})


def _checksum(tree: xr.DataTree) -> str:
    """Of the description and of every number in the file."""
    digest = hashlib.sha256(str(tree.attrs.get("bayescompare_model")).encode())
    for group in sorted(tree.children):
        for name in sorted(map(str, tree[group].data_vars)):
            values = tree[group].dataset[name].values
            if values.dtype.kind in "biuf":
                digest.update(f"{group}/{name}{values.shape}".encode())
                digest.update(np.ascontiguousarray(values, "<f8").data)
    return digest.hexdigest()


def _describe(posterior: Posterior) -> dict[str, Any]:
    problem, data = posterior.problem, posterior.problem.data
    name = type(problem.estimator).__name__
    if getattr(bayescompare, name, None) is not type(problem.estimator):
        raise InputError(f"Only bayescompare's own estimators can be saved, and {name} is not one.")
    index = np.asarray(data.index)
    return {
        "estimator": name,
        "parameters": {key: _encode(value) for key, value in problem.estimator.get_params().items()},
        "prior": _encode(problem.prior),
        "schema": asdict(data.schema),
        "target": data.target,
        "classes": None if data.classes is None else _encode_labels(data.classes),
        "index": None if np.array_equal(index, np.arange(len(data))) else _encode_labels(index),
        "sampler": posterior.sampler,
        "chains": posterior.chains,
        "draws": posterior.count,
        "seed": posterior.seed,
        "diagnostics": asdict(posterior.diagnostics),
    }


def _rebuild(tree: xr.DataTree, model: dict[str, Any]) -> Posterior:
    def arrays(group: str) -> dict[str, Array]:
        return {str(k): v.values for k, v in tree[group].data_vars.items()} if group in tree.children else {}

    rows = arrays("bayescompare_data")
    count = len(rows["y"])
    data = Dataset(
        Schema(**model["schema"]),
        Cells(rows.get("numbers", np.empty((count, 0))), rows.get("codes", np.empty((count, 0), int))),
        rows["y"],
        model["classes"] and np.array(**model["classes"]),
        rows.get("weights"),
        model["target"],
        np.array(**model["index"]) if model["index"] else range(count),
    )
    parameters = {key: _decode(value) for key, value in model["parameters"].items()}
    estimator = _public_type(model["estimator"], Estimator)(**parameters)
    run = Run(
        model["sampler"],
        model["chains"],
        model["draws"],
        arrays("bayescompare_draws"),
        arrays("sample_stats"),
    )
    problem = estimator.problem_on(data, prior=_decode(model["prior"]))
    posterior = Posterior(problem, run, model["seed"], Diagnostics(**model["diagnostics"]))
    posterior.idata = tree.drop_nodes(_OWN_GROUPS)
    posterior.idata.attrs = {}
    return posterior


def _public_type(name: str, base: type) -> Any:
    """A file names a class, and can reach none but ours."""
    found = getattr(bayescompare, name) if name in bayescompare.__all__ else None
    if not (isinstance(found, type) and issubclass(found, base)):
        raise InputError(
            f"The file needs {name!r}, which this bayescompare does not have. Upgrade bayescompare."
        )
    return found


def _encode_labels(labels: Array) -> dict[str, Any]:
    """Arguments for `np.array`."""
    if labels.dtype.kind in "mM":
        return {"object": labels.astype(np.int64).tolist(), "dtype": labels.dtype.str}
    values = [_encode(label) if np.isscalar(label) else str(label) for label in labels.tolist()]
    return {"object": values, "dtype": labels.dtype.str}


def _encode(value: Any) -> Any:
    if isinstance(value, Prior):
        return {"prior": type(value).__name__, "arguments": value.arguments()}
    if isinstance(value, Mapping):  # JSON's own keys can only be text
        return {"pairs": [[_encode(key), _encode(item)] for key, item in value.items()]}
    if isinstance(value, np.generic):
        return _encode(value.item())
    if value is None or isinstance(value, str | int | float):
        return value
    return [_encode(item) for item in value] if np.iterable(value) else str(value)


def _decode(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if "pairs" in value:
        return {key: _decode(item) for key, item in value["pairs"]}
    return _public_type(value["prior"], Prior)(**value["arguments"])
