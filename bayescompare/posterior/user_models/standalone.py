"""The model of `bc.sample(pymc_model)`, which has no table beside it and may have no y."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayescompare.data.columns import make_dataset
from bayescompare.data.targets import as_array, collected, read_weights
from bayescompare.posterior.user_models.model import UserModel
from bayescompare.posterior.user_models.source import read_source
from bayescompare.support.errors import InputError


def standalone_model(
    model: Any, observed: str | None, X: Any, y: Any, sample_weight: Any, positive: Any
) -> UserModel:
    if observed is not None:
        model = (model[0] if isinstance(model, tuple) else model, str(observed))
    source = read_source(model)
    if y is None and X is not None:
        raise InputError(
            "A PyMC model holds its own data, so call sample(model). To have its observed values checked "
            "against a target, and its score put in that target's units, call sample(model, y=y)."
        )
    if y is None and sample_weight is None and positive is None:
        return UserModel(source)
    if y is None:
        y = pd.Series(source.row_values, name=source.observed)
    y = collected(y)
    if not isinstance(y, pd.Series):
        values = as_array(y, "y")
        if values.ndim == 0 or values.size != len(values):
            raise InputError(f"y should be a 1d array, but has shape {values.shape}; give one value a row.")
        y = pd.Series(values.ravel(), name=getattr(y, "name", None))
    weights = read_weights(sample_weight, len(y))
    kept = y.notna().to_numpy() & (True if weights is None else weights > 0)
    y = y[kept]
    classify = source.has_classes or not pd.api.types.is_any_real_numeric_dtype(y)
    data = make_dataset(pd.DataFrame(index=y.index), y, classify=classify, positive=positive)
    return UserModel(
        source, replace(data, weights=None if weights is None else weights[kept]), np.asarray(kept)
    )
