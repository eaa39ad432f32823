"""A model's variables as functions of its free ones: their labels, their prior, and what is shown of them."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.pytensorf import rvs_in_graph

from bayescompare.estimators.bayesian_model import number_labels
from bayescompare.posterior.nuts.graphs import OverDraws, Simulator, substituted, with_fixed_data
from bayescompare.posterior.user_models.source import Source, is_ordered
from bayescompare.support.arrays import Array, Parameters
from bayescompare.support.shared import pytensor_lock

_FEW_ROWS = 20  # up to which a Deterministic with a value for each row is still shown


class Variables:
    """`example` is one draw of the free variables, which gives their shapes."""

    def __init__(self, source: Source, example: Parameters, rows: int) -> None:
        model, self.as_shown, self.rows = source.model, source.as_shown, rows
        self.free = [each.name for each in model.free_RVs]
        self.inputs = [
            pt.tensor(dtype=model[name].dtype, shape=example[name].shape[1:]) for name in self.free
        ]
        self._ordered = {
            each.name for each, transform in model.rvs_to_transforms.items() if is_ordered(transform)
        }
        known = dict(zip(model.free_RVs, self.inputs, strict=True))
        known |= {each: model.rvs_to_values[each] for each in model.observed_RVs}

        def copied(variable: Any) -> Any:
            parents = {other: value for other, value in known.items() if other is not variable}
            return with_fixed_data(substituted([variable], parents))[0]

        self.given_parents = {name: copied(model[name]) for name in [*self.free, source.observed]}
        derived = {each.name: copied(each) for each in model.deterministics}
        self._derived = {name: each for name, each in derived.items() if not rvs_in_graph([each])}
        shapes = {name: values.shape[1:] for name, values in self._with_derived(example).items()}
        by_row = {name for name, shape in shapes.items() if rows > _FEW_ROWS and rows in shape}
        self._derived = {name: each for name, each in self._derived.items() if name not in by_row}
        vars(self).pop("_derive", None)

        self.coords: dict[str, list[Any]] = {}
        self.all_dims = {name: self._dims(model, name, shapes[name]) for name in [*self.free, *self._derived]}
        # In the model's order, but with the latent variables of rows last, where they hide nothing.
        shown = [name for name in model.named_vars if name in self.all_dims and name not in source.hidden]
        self.dims = {name: self.all_dims[name] for name in sorted(shown, key=by_row.__contains__)}
        self.by_row = by_row & set(self.dims)

    def arguments(self, draws: Parameters) -> list[Array]:
        return [
            np.asarray(draws[name], each.dtype) for name, each in zip(self.free, self.inputs, strict=True)
        ]

    def report(self, state: Parameters) -> Parameters:
        if is_single := np.ndim(state[self.free[0]]) == self.inputs[0].ndim:
            state = {name: np.asarray(value)[None] for name, value in state.items()}
        values = self.as_shown(self._with_derived(state))
        return {name: np.asarray(values[name][0] if is_single else values[name], float) for name in self.dims}

    def labels(self, names: Iterable[str]) -> list[str]:
        return number_labels({name: self.all_dims[name] for name in names}, self.coords)

    def log_prior(self, draws: Parameters) -> Array:
        return self._log_prior(*self.arguments(draws))[0]

    def prior_draws(self, rng: np.random.Generator, draws: Parameters) -> Parameters:
        draws = dict(draws)
        for name in self.free:  # parents come first
            with suppress(NotImplementedError):  # a flat prior, or a CustomDist that has only a logp
                values = Simulator(self.inputs, self.given_parents[name])(rng, *self.arguments(draws))
                draws[name] = np.sort(values) if name in self._ordered else values
        return draws

    def _with_derived(self, draws: Parameters) -> Parameters:
        values = self._derive(*self.arguments(draws)) if self._derived else []
        return {name: draws[name] for name in self.free} | dict(zip(self._derived, values, strict=True))

    @cached_property
    def _derive(self) -> OverDraws:
        return OverDraws(self.inputs, list(self._derived.values()), self.rows)

    @cached_property
    def _log_prior(self) -> OverDraws:
        with pytensor_lock:
            pairs = zip(self.free, self.inputs, strict=True)
            terms = [pm.logp(self.given_parents[name], value).sum() for name, value in pairs]
            return OverDraws(self.inputs, [pt.add(0.0, *terms)], self.rows)

    def _dims(self, model: pm.Model, name: str, shape: tuple[int, ...]) -> tuple[str, ...]:
        """The user's dimensions, and a numbered one for each axis that has none of its own."""
        given: list[Any] = list(model.named_vars_to_dims.get(name, ()))
        dims: list[str] = []
        for axis, length in enumerate(shape):
            dim = given[axis] if len(given) == len(shape) else None
            labels = model.coords.get(dim) if dim else None
            labels = list(range(length)) if labels is None or len(labels) != length else list(labels)
            if dim is None or dim in dims or len(self.coords.get(dim, labels)) != length:
                dim = f"{name}_dim_{axis}"
            dims.append(dim)
            self.coords[dim] = [
                each.item() if isinstance(each, np.number | np.str_ | np.bool_) else each for each in labels
            ]
        return tuple(dims)
