"""A PyMC model's free variables, concatenated into one vector with its bounds."""

from __future__ import annotations

from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
from pymc.initial_point import make_initial_point_expression
from pymc.logprob.utils import replace_rvs_by_values
from pytensor.tensor import TensorType

from bayescompare.support.arrays import Array, Parameters
from bayescompare.support.errors import InputError, listing
from bayescompare.verification.mode.constraints import constraint_of
from bayescompare.verification.mode.graphs import Program

# Densities and their derivatives are often undefined on a bound, so the search stops this short of it.
_MARGIN = 1e-60


class Layout:
    """Where each free variable lies in the vector, and what constrains it."""

    def __init__(self, model: pm.Model) -> None:
        _require_continuous(model)
        self.model = model
        self.rvs = list(model.free_RVs)
        constraints = [constraint_of(model, rv) for rv in self.rvs]
        self.transforms = {rv: c.transform for rv, c in zip(self.rvs, constraints, strict=True)}
        initial = make_initial_point_expression(
            free_rvs=self.rvs,
            rvs_to_transforms=self.transforms,
            initval_strategies=model.rvs_to_initial_values,
            return_transformed=True,
        )
        start = Program([], initial)()
        self.shapes = [np.shape(value) for value in start]
        self.inputs = [
            (rv if c.transform is None else start).type(rv.name)
            for rv, c, start in zip(self.rvs, constraints, initial, strict=True)
        ]
        ends = np.cumsum([np.size(value) for value in start])
        self.spans = [slice(end - np.size(value), end) for end, value in zip(ends, start, strict=True)]
        self.size = int(ends[-1])

        self.simplexes = [  # each row holds positions that sum to one
            np.arange(span.start, span.stop).reshape(-1, shape[-1])
            for c, span, shape in zip(constraints, self.spans, self.shapes, strict=True)
            if c.is_simplex
        ]
        lower = [c.lower_for(shape) for c, shape in zip(constraints, self.shapes, strict=True)]
        self.edges = self.join(lower), self.join([c.upper for c in constraints])
        self.start = self.join(start)
        self.narrow(-np.inf, np.inf)

    def narrow(self, lower: Any, upper: Any) -> None:
        """Add these bounds to the existing ones. A start on or beyond one is moved well inside it."""
        lower, upper = np.full(self.size, lower), np.full(self.size, upper)
        for rows in self.simplexes:  # a simplex's own bounds imply the others
            lower[rows], upper[rows] = -np.inf, np.inf
        self.edges = np.maximum(self.edges[0], lower), np.minimum(self.edges[1], upper)
        self.lower, self.upper = _inside(self.edges[0], 1), _inside(self.edges[1], -1)
        self.scales = np.isfinite(self.lower) & np.isinf(self.upper)  # bounded below only, like a σ
        self.widths = self.upper - self.lower
        inset = np.minimum(1, self.widths / 2)
        start = np.where(self.start <= lower, self.lower + inset, self.start)
        self.start = np.clip(np.where(start >= upper, self.upper - inset, start), self.lower, self.upper)
        for rows in self.simplexes:
            self.scales[rows], self.widths[rows] = False, 1

    def join(self, values: list[Any]) -> Array:
        parts = [np.broadcast_to(v, shape).ravel() for v, shape in zip(values, self.shapes, strict=True)]
        return np.concatenate(parts, dtype=float)

    def split(self, x: Array) -> list[Array]:
        return [x[span].reshape(shape) for span, shape in zip(self.spans, self.shapes, strict=True)]

    def names_at(self, chosen: Array) -> str:
        """The variables that hold the chosen positions, for a message."""
        return listing(rv.name for rv, span in zip(self.rvs, self.spans, strict=True) if chosen[span].any())

    @property
    def rvs_to_values(self) -> dict[Any, Any]:
        return {**self.model.rvs_to_values, **dict(zip(self.rvs, self.inputs, strict=True))}

    def in_values(self, graphs: list[Any]) -> list[Any]:
        """Expressions in the model's variables, rewritten in terms of `inputs`."""
        return replace_rvs_by_values(
            graphs, rvs_to_values=self.rvs_to_values, rvs_to_transforms=self.transforms
        )

    def named(self, x: Array) -> Parameters:
        """Every free variable and Deterministic at `x`, with values at a bound set exactly to it."""
        x = np.where(x <= self.lower, self.edges[0], np.where(x >= self.upper, self.edges[1], x))
        values = self._variables(*self.split(x))
        return {name: np.array(value) for name, value in zip(variable_names(self.model), values, strict=True)}

    @cached_property
    def _variables(self) -> Program:
        return Program(self.inputs, self.in_values(self.rvs + list(self.model.deterministics)))

    def holding(self, names: Collection[str]) -> Array:
        """The positions of the free variables with these names."""
        return self.join([rv.name in names for rv in self.rvs]) > 0


def variable_names(model: pm.Model) -> list[str]:
    """The free variables, then the Deterministics."""
    if not isinstance(model, pm.Model):
        raise InputError(f"Expected a pm.Model, got {type(model).__name__}. For ours, use to_pymc(X, y).")
    return [variable.name for variable in (*model.free_RVs, *model.deterministics)]


def _require_continuous(model: pm.Model) -> None:
    if not variable_names(model) or not model.free_RVs:
        raise InputError("The model has no free variable, so it has no mode to find.")
    if any(not isinstance(rv.type, TensorType) for rv in model.basic_RVs):
        raise InputError("Models written with pymc.dims are not supported; use the distributions in pymc.")
    if discrete := [rv.name for rv in model.free_RVs if not rv.dtype.startswith("float")]:
        raise InputError(
            f"The mode needs continuous parameters, and these are discrete: {listing(discrete)}. "
            "Observe them or marginalise them out."
        )


def _inside(edge: Array, inwards: int) -> Array:
    nearest = np.where(edge == 0, inwards * _MARGIN, np.nextafter(edge, inwards * np.inf))
    return np.where(np.isfinite(edge), nearest, edge)
