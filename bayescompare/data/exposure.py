"""A column that holds each row's exposure, such as its time at risk. Its log is added to the score."""

from typing import Any

import numpy as np

from bayescompare.data.columns import column_position
from bayescompare.data.dataset import Schema
from bayescompare.support.arrays import Array
from bayescompare.support.errors import InputError
from bayescompare.support.words import counted


def exposure_column(exposure: Any, schema: Schema) -> str | None:
    """The name of the column that `exposure=` gives by name or position."""
    if exposure is None:
        return None
    if not np.isscalar(exposure):
        raise InputError("exposure= names a column of X, as in exposure='years'. Add the values to X.")
    name = schema.names[column_position(exposure, schema.names, "exposure")]
    if name in schema.levels or name in schema.dates:
        raise InputError(
            f"The exposure {name!r} holds labels or dates; give an amount, such as years at risk."
        )
    return name


def log_exposure(values: Array, name: str, is_observed: bool) -> Array:
    """An exposure of 0 predicts 0, but a row that `is_observed` needs more."""
    is_valid = np.isfinite(values) & (values > 0 if is_observed else values >= 0)
    if not is_valid.all():
        first = int(is_valid.argmin())
        raise InputError(
            f"The exposure {name!r} must be {'above' if is_observed else 'at least'} 0, but is not in "
            f"{counted(int((~is_valid).sum()), 'row')}: at position {first} it is "
            f"{'missing' if np.isnan(values[first]) else f'{values[first]:g}'}. Correct or drop those rows, "
            "and give the exposure itself, not its log."
        )
    with np.errstate(divide="ignore"):
        return np.log(values)
