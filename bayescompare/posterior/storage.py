"""A posterior as one netCDF file: ArviZ's groups, and others from which the model is rebuilt."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

import bayescompare
from bayescompare.data.dataset import Cells, Dataset, Schema
from bayescompare.posterior.description import decode, decode_labels, describe, estimator_of
from bayescompare.posterior.diagnostics import Diagnostics
from bayescompare.posterior.migration import from_format_1
from bayescompare.posterior.result import Posterior
from bayescompare.posterior.runs import Run
from bayescompare.support.arrays import Array
from bayescompare.support.errors import InputError
from bayescompare.support.files import atomic_path
from bayescompare.support.quiet import quiet

FORMAT = 2
_ROWS, _STATISTICS, _DRAWS = "bayescompare_data", "bayescompare_statistics", "bayescompare_draws"
_FREE_OF_ROWS = ("posterior", "sample_stats", "prior", "log_prior")


def save(posterior: Posterior, path: str | os.PathLike[str], with_rows: bool) -> Path:
    with atomic_path(path) as draft:
        draft.write_bytes(netcdf_bytes(posterior, with_rows))
    return Path(path)


def netcdf_bytes(posterior: Posterior, with_rows: bool, comparison_file: str | None = None) -> memoryview:
    """The file is made in memory, as HDF5 crashes the process when a write to the disk fails."""
    data = posterior.problem.data
    if with_rows := with_rows and posterior.has_rows:
        tree = posterior.idata.copy()
        cells = data.cells
        tree[_ROWS] = _plain_group({**vars(cells), "y": data.y, "weights": data.weights})
    else:
        groups = {name: group.dataset for name, group in posterior.idata.children.items()}
        tree = xr.DataTree.from_dict(
            {name: groups[name].drop_dims("row", errors="ignore") for name in _FREE_OF_ROWS if name in groups}
        )
        tree[_STATISTICS] = _plain_group(posterior.problem.in_place_of_rows())
    tree[_DRAWS] = _plain_group(posterior.draws)
    tree.attrs = {
        "bayescompare_format": FORMAT,
        "bayescompare_version": bayescompare.__version__,
        "bayescompare_model": json.dumps(describe(posterior, with_rows)),
    }
    if comparison_file:
        tree.attrs["bayescompare_comparison_file"] = comparison_file
    tree.attrs["bayescompare_checksum"] = _checksum(tree)
    with quiet():
        return tree.to_netcdf(engine="h5netcdf")


def load(path: str | os.PathLike[str]) -> Posterior:
    """Restore what `Posterior.save` or `compare --save` wrote, in this release or an earlier one.

    Parameters
    ----------
    path : str or path
        A netCDF file. It holds no pickle, and none of its content is run.

    Returns
    -------
    Posterior
        If the file has no training rows, `has_rows` is false, and `loo` and the predictive checks raise.

    Raises
    ------
    InputError
        If the file is damaged, is not a saved posterior, or has a newer format.

    Examples
    --------
    >>> import bayescompare as bc
    >>> post = bc.sample(bc.LinearRegression(), [[x] for x in range(8)], [1, 3, 4, 8, 9, 10, 14, 15])
    >>> bc.load(post.save("posterior.nc")).summary().equals(post.summary())
    True
    """
    if not Path(path).is_file():
        raise InputError(f"There is no file '{path}'.")
    damaged = InputError(
        f"'{path}' is damaged, or is not a saved posterior. Save it again with Posterior.save."
    )
    try:
        with quiet(), xr.open_datatree(Path(path), engine="h5netcdf") as opened:
            tree = opened.load()
    except PermissionError as error:
        raise InputError(f"Cannot read '{path}': {error.strerror}.") from None
    except MemoryError:
        raise
    except Exception as error:  # HDF5 reports damage through errors of many types
        raise damaged from error
    version = tree.attrs.get("bayescompare_format")
    if not isinstance(version, np.integer | int):
        raise damaged
    if version > FORMAT:
        raise InputError(
            f"'{path}' is in format {version}, from a newer bayescompare; this one reads up to "
            f"format {FORMAT}. Upgrade bayescompare."
        )
    if tree.attrs.get("bayescompare_checksum") != _checksum(tree):
        raise damaged
    posterior = _rebuild(tree, json.loads(tree.attrs["bayescompare_model"]))
    if version == 1 and not from_format_1(posterior):
        raise damaged
    return posterior


def file_attributes(path: Path) -> dict[Any, Any]:
    """The root attributes of a netCDF-4 file; none for any other."""
    try:
        with quiet(), xr.open_dataset(path, engine="h5netcdf", decode_cf=False) as opened:
            return dict(opened.attrs)
    except (OSError, ValueError):
        return {}


def _plain_group(arrays: Mapping[str, Array | None]) -> xr.Dataset:
    """netCDF takes an axis of length 0 for an unlimited one, so an empty array is left out."""
    filled = {name: a for name, a in arrays.items() if a is not None and a.size}
    return xr.Dataset({name: ([f"{name}_{n}" for n in range(a.ndim)], a) for name, a in filled.items()})


def _checksum(tree: xr.DataTree) -> str:
    """Of the description, of every number and, from format 2, of every label."""
    digest = hashlib.sha256(str(tree.attrs.get("bayescompare_model")).encode())
    for group in sorted(tree.children):
        dataset = tree[group].dataset
        for name in sorted(map(str, dataset.data_vars)):
            values = dataset[name].values
            if values.dtype.kind in "biuf":
                digest.update(f"{group}/{name}{values.shape}".encode())
                digest.update(np.ascontiguousarray(values, "<f8").data)
        for name in sorted(map(str, dataset.coords)) if tree.attrs["bayescompare_format"] != 1 else []:
            digest.update(f"{group}/{name}".encode() + _label_bytes(dataset[name].values))
    return digest.hexdigest()


def _label_bytes(labels: Array) -> bytes:
    if labels.dtype.kind in "mM":
        labels = labels.astype(f"{labels.dtype.kind}8[s]").astype(np.int64)
    if labels.dtype.kind in "biuf":
        return np.ascontiguousarray(labels, "<f8").tobytes()
    return json.dumps([str(label) for label in labels.flat]).encode()


def _rebuild(tree: xr.DataTree, model: dict[str, Any]) -> Posterior:
    def arrays(group: str) -> dict[str, Array]:
        return {str(k): v.values for k, v in tree[group].data_vars.items()} if group in tree.children else {}

    rows, schema = arrays(_ROWS), Schema(**model["schema"])
    classes = model["classes"] and decode_labels(model["classes"])
    y = rows.get("y", np.empty(0, float if classes is None else int))
    cells = Cells(
        rows.get("numbers", np.empty((len(y), len(schema.numeric)))),
        rows.get("codes", np.empty((len(y), len(schema.levels)), int)),
    )
    index = decode_labels(model["index"]) if model["index"] else range(len(y))
    data = Dataset(schema, cells, y, classes, rows.get("weights"), model["target"], index)
    problem = estimator_of(model).problem_on(data, decode(model["prior"]), arrays(_STATISTICS))
    run = Run(
        model["sampler"],
        model["chains"],
        model["draws"],
        arrays(_DRAWS),
        arrays("sample_stats"),
        seed=model["seed"],
    )
    posterior = Posterior(problem, run, model["seed"], Diagnostics(**model["diagnostics"]))
    posterior.idata = tree.drop_nodes([_ROWS, _STATISTICS, _DRAWS], errors="ignore")
    posterior.idata.attrs = {}
    return posterior
