"""The structure of a scikit-learn model: its steps and searches, and copies of it to fit."""

from __future__ import annotations

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import TargetEncoder
from sklearn.utils.multiclass import type_of_target

from bayescompare.interop.errors import as_bad_input
from bayescompare.support.errors import InputError


@dataclass(frozen=True)
class Steps:
    """A model as a flat list of transformers and a last step.

    A fitted search is replaced by the model that it chose, and listed in `searches`. An unfitted search
    has chosen nothing yet, so it is the last step.
    """

    transformers: list[Any]
    last: Any
    searches: list[Any]

    @classmethod
    def of(cls, estimator: Any) -> Steps:
        if isinstance(estimator, Pipeline):
            *before, last = _flattened(estimator) or [None]
            inner = cls.of(last)
            return cls(before + inner.transformers, inner.last, inner.searches)
        if is_search(estimator) and hasattr(estimator, "best_estimator_"):
            inner = cls.of(estimator.best_estimator_)
            return cls(inner.transformers, inner.last, [estimator, *inner.searches])
        return cls([], estimator, [])


def _flattened(step: Any) -> list[Any]:
    if isinstance(step, Pipeline):
        return [inner for _, outer in step.steps for inner in _flattened(outer)]
    return [] if step is None or (isinstance(step, str) and step == "passthrough") else [step]


def is_search(estimator: Any) -> bool:
    """By the name of the searches' base class, which scikit-learn does not export."""
    return any(base.__name__ == "BaseSearchCV" for base in type(estimator).__mro__)


def is_fitted(last_step: Any) -> bool:
    return hasattr(last_step, "n_features_in_") or hasattr(last_step, "coef_")


def parts(value: Any, frozen_too: bool = True) -> Iterator[Any]:
    """`value` and every object among its settings, at any depth, including those in a search's grid."""
    if isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from parts(item, frozen_too)
    elif frozen_too or not isinstance(value, FrozenEstimator):
        yield value
        if hasattr(value, "get_params") and not isinstance(value, type):
            with as_bad_input(value, "does not keep its arguments as attributes, as scikit-learn requires"):
                settings = value.get_params(deep=False)
            yield from parts(settings, frozen_too)


def unfitted_copy(estimator: Any) -> Any:
    with as_bad_input(estimator, "cannot be copied by sklearn.clone, which refitting it needs"):
        return clone(estimator, safe=False)


def seeded_copy(estimator: Any, seed: int | np.random.Generator, y: Any) -> Any:
    """An unfitted copy to fit to `y`, in which each `random_state` that was left as None follows `seed`."""
    copy, rng = unfitted_copy(estimator), np.random.default_rng(seed)
    for part in parts(copy, frozen_too=False):  # a frozen estimator is shared with the user's model
        if type(part) is TargetEncoder and isinstance(part.cv, Integral):
            _use_explicit_splitter(part, y)
        if getattr(part, "random_state", 0) is None and not isinstance(part, type):
            part.random_state = int(rng.integers(2**31))
    return copy


def _use_explicit_splitter(encoder: Any, y: Any) -> None:
    """With `cv=5` it shuffles from NumPy's global generator. The same splitter, as an object, has a seed."""
    if all(getattr(encoder, name, "deprecated") == "deprecated" for name in ("shuffle", "random_state")):
        target = type_of_target(y) if encoder.target_type == "auto" else encoder.target_type
        encoder.cv = (KFold if target == "continuous" else StratifiedKFold)(encoder.cv, shuffle=True)


def refittable_copy(estimator: Any) -> Any:
    """An unfitted copy in which frozen and prefitted parts are fitted again too."""
    while isinstance(estimator, FrozenEstimator):
        estimator = estimator.estimator
    copy = unfitted_copy(estimator)
    while held := held_as_fitted(copy):
        name, value = next(iter(held.items()))
        # `prefit=True` becomes False, and `cv="prefit"` the default splitter.
        other = False if value is True else None
        copy.set_params(**{name: refittable_copy(value) if isinstance(value, FrozenEstimator) else other})
    return copy


def held_as_fitted(estimator: Any) -> dict[str, Any]:
    """The settings that keep some part from being fitted again."""
    settings = estimator.get_params() if hasattr(estimator, "get_params") else {}
    return {
        name: value
        for name, value in settings.items()
        if isinstance(value, FrozenEstimator)
        or (name.endswith("prefit") and value is True)
        or (isinstance(value, str) and value == "prefit")
    }


def table_copy(X: Any) -> Any:
    """A copy to give to the user's steps, as some overwrite their input."""
    return X.copy(order="K") if isinstance(X, np.ndarray) else deepcopy(X)


def fit_last_step_weighted(estimator: Any, X: Any, y: Any, sample_weight: Any) -> Any:
    """Fit `estimator` in place, giving any row weights to its last step only."""
    with as_bad_input(estimator):
        if sample_weight is None:
            estimator.fit(table_copy(X), y)
        else:
            with config_context(enable_metadata_routing=False):
                estimator.fit(table_copy(X), y, **{_weight_argument(estimator): sample_weight})
    return estimator


def _weight_argument(estimator: Any) -> str:
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_argument(last)}"
    return _weight_argument(estimator.estimator) if is_search(estimator) else "sample_weight"


def require_refit(search: Any) -> None:
    if search.refit is False:
        raise InputError(
            f"{type(search).__name__}(refit=False) keeps no model to predict with; use refit=True."
        )
