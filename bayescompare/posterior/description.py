"""A saved model's description, as JSON: its estimator, prior, columns and labels."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

import bayescompare
from bayescompare.estimators.base import Estimator
from bayescompare.posterior.result import Posterior
from bayescompare.priors import Prior
from bayescompare.support.arrays import Array
from bayescompare.support.errors import InputError


def describe(posterior: Posterior, with_rows: bool) -> dict[str, Any]:
    problem, data = posterior.problem, posterior.problem.data
    if problem.preprocessing:
        raise InputError(
            "This posterior includes a pipeline's fitted steps, which a netCDF file cannot hold. Keep it "
            "with pickle, or keep its draws with post.idata.to_netcdf(path)."
        )
    name = type(problem.estimator).__name__
    if getattr(bayescompare, name, None) is not type(problem.estimator):
        raise InputError(f"Only bayescompare's own estimators can be saved, and {name} is not one.")
    index = np.asarray(data.index)
    has_labels = with_rows and not np.array_equal(index, np.arange(len(data)))
    return {
        "estimator": name,
        "parameters": {key: _encode(value) for key, value in problem.estimator.get_params().items()},
        "prior": _encode(problem.prior),
        "schema": asdict(data.schema),
        "target": data.target,
        "classes": None if data.classes is None else _encode_labels(data.classes),
        "index": _encode_labels(index) if has_labels else None,
        "sampler": posterior.sampler,
        "chains": posterior.chains,
        "draws": posterior.count,
        "seed": posterior.seed,
        "diagnostics": asdict(posterior.diagnostics),
    }


def estimator_of(description: dict[str, Any]) -> Estimator:
    parameters = {key: decode(value) for key, value in description["parameters"].items()}
    return _public_type(description["estimator"], Estimator)(**parameters)


def decode_labels(encoded: dict[str, Any]) -> Array:
    return np.array([decode(label) for label in encoded["object"]], encoded["dtype"])


def decode(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if "pairs" in value:
        return {decode(key): decode(item) for key, item in value["pairs"]}
    if "interval" in value:
        return pd.Interval(*value["interval"])
    return _public_type(value["prior"], Prior)(**value["arguments"])


def _public_type(name: str, base: type) -> Any:
    """A file names a class, and can reach none but ours."""
    found = getattr(bayescompare, name) if name in bayescompare.__all__ else None
    if not (isinstance(found, type) and issubclass(found, base)):
        raise InputError(
            f"The file needs {name!r}, which this bayescompare does not have. Upgrade bayescompare."
        )
    return found


def _encode_labels(labels: Array) -> dict[str, Any]:
    if labels.dtype.kind in "mM":
        return {"object": labels.astype(np.int64).tolist(), "dtype": labels.dtype.str}
    values = [str(label) if isinstance(label, tuple) else _encode(label) for label in labels.tolist()]
    return {"object": values, "dtype": labels.dtype.str}


def _encode(value: Any) -> Any:
    if isinstance(value, Prior):
        return {"prior": type(value).__name__, "arguments": value.arguments()}
    if isinstance(value, Mapping):  # JSON's own keys can only be text
        return {"pairs": [[_encode(key), _encode(item)] for key, item in value.items()]}
    if isinstance(value, pd.Interval) and isinstance(value.left, Real):  # the classes of pandas.cut
        return {"interval": [_encode(value.left), _encode(value.right), value.closed]}
    if isinstance(value, np.generic):
        return _encode(value.item())
    if value is None or isinstance(value, str | int | float):
        return value
    return [_encode(item) for item in value] if np.iterable(value) else str(value)
