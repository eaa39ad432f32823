"""Analysis of a log density's graph: whether it is random, where it is zero and where it jumps."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from pymc.logprob.utils import CheckParameterValue
from pytensor import scalar
from pytensor.graph.basic import Constant
from pytensor.graph.traversal import ancestors, walk
from pytensor.tensor.basic import Alloc
from pytensor.tensor.elemwise import DimShuffle
from pytensor.tensor.math import All, Sum
from pytensor.tensor.random.type import RandomType
from pytensor.tensor.shape import Shape, Shape_i

from bayescompare.support.arrays import Array
from bayescompare.support.errors import InputError, listing
from bayescompare.verification.mode.graphs import Program, applies
from bayescompare.verification.mode.parameters import Layout

RANDOM_DENSITY = (
    "The model's log density is random, so it has no one mode. Observe the whole data in place of "
    "pm.Minibatch, and give every other random quantity (a .dist(), a Simulator, a variable of another "
    "model) a fixed value or a name and a prior in this model."
)


def require_not_random(terms: list[Any]) -> None:
    """Raise if the terms read a random number generator, or other state that changes as it is read."""
    for variable in walk(terms, _sources):
        if isinstance(variable.type, RandomType) or getattr(variable, "default_update", None) is not None:
            raise InputError(RANDOM_DENSITY)


def require_no_steps(likelihood: list[Any], inputs: list[Any]) -> None:
    """Raise if a variable acts only through comparisons or rounding, so that its gradient is always 0."""

    def sources_within_support(variable: Any) -> list[Any]:
        guard = _guard(variable)
        return _sources(variable) if guard is None else [guard[0]]

    steps = set(walk(likelihood, sources_within_support)) - set(walk(likelihood, real_sources))
    if names := [variable.name for variable in inputs if variable in steps]:
        raise InputError(
            f"The likelihood is a step function of {listing(names)}, so derivatives cannot find its mode. "
            "Make the step smooth, as sigmoid((t - change) / width) does for t > change, or fix the value."
        )


def stated_bounds(terms: list[Any], layout: Layout) -> tuple[Array, Array]:
    """The lower and upper bounds, on each position of the layout, beyond which a term is `-inf`.

    A transform may miss a bound: that of `Truncated(Exponential, upper=5)` leaves out the 0.
    """
    lower, upper = np.full(layout.size, -np.inf), np.full(layout.size, np.inf)
    inputs, positions = set(layout.inputs), layout.split(np.arange(layout.size))
    for pair in _inequalities(terms):
        for (side, other), bounds, tighten in ((pair, upper, np.minimum), (pair[::-1], lower, np.maximum)):
            if _before_broadcasting(side) in inputs and inputs.isdisjoint(ancestors([other])):
                at, limits = np.broadcast_arrays(*Program(layout.inputs, [side, other])(*positions))
                tighten.at(bounds, at, limits)
    return lower, upper


def real_sources(variable: Any) -> list[Any]:
    """The operands through which a derivative can pass."""
    return [v for v in _sources(variable) if getattr(v.type, "dtype", "").startswith("float")]


def _sources(variable: Any) -> list[Any]:
    """The operands whose values matter."""
    return [] if variable.owner is None or applies(variable, Shape | Shape_i) else variable.owner.inputs


def _inequalities(terms: list[Any]) -> Iterator[tuple[Any, Any]]:
    """Pairs (smaller, larger) that must be in that order for the sum of the terms to be finite."""

    def summands(variable: Any) -> list[Any]:
        if guard := _guard(variable):
            return [guard[0]]
        if applies(variable, scalar.Sub | Alloc):
            return variable.owner.inputs[:1]
        return variable.owner.inputs if applies(variable, scalar.Add | Sum | DimShuffle) else []

    for _, conditions, truth in filter(None, map(_guard, walk(terms, summands))):
        # Every part of a true "and" is true, and every part of a false "or" is false.
        for part in walk(conditions, _operands_of(scalar.AND | All if truth else scalar.OR)):
            if applies(part, scalar.LT | scalar.LE | scalar.GT | scalar.GE):
                left, right = part.owner.inputs
                yield (left, right) if applies(part, scalar.LT | scalar.LE) == truth else (right, left)


def _operands_of(operation: Any) -> Callable[[Any], list[Any]]:
    return lambda variable: variable.owner.inputs if applies(variable, operation | DimShuffle) else []


def _guard(variable: Any) -> tuple[Any, list[Any], bool] | None:
    """(value, conditions, truth), if the variable is `-inf` unless every condition equals `truth`."""
    if applies(variable, CheckParameterValue):
        return variable.owner.inputs[0], variable.owner.inputs[1:], True
    if applies(variable, scalar.Switch):
        condition, if_true, if_false = variable.owner.inputs
        for kept, other, truth in ((if_true, if_false, True), (if_false, if_true, False)):
            constant = _before_broadcasting(other)
            if isinstance(constant, Constant) and np.all(constant.data == -np.inf):
                return kept, [condition], truth
    return None


def _before_broadcasting(variable: Any) -> Any:
    while applies(variable, DimShuffle | Alloc):
        variable = variable.owner.inputs[0]
    return variable
