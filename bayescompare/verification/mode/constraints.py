"""PyMC's transforms, restated as coordinates with box constraints.

A transform moves a boundary to infinity, so a search in the transformed space could never find a mode that
lies on the boundary.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.transforms import CholeskyCovPacked, LogExpM1, Ordered, _default_transform
from pymc.logprob import transforms
from pytensor.graph.traversal import ancestors

from bayescompare.verification.mode.graphs import Program


@dataclass(frozen=True)
class Constraint:
    """The bounds are on `transform.forward(variable)`, or without a transform on the variable itself."""

    transform: Any = None
    lower: Any = -np.inf
    upper: Any = np.inf
    is_simplex: bool = False
    first_is_free: bool = False  # whether `lower` does not apply to the first element of the last axis

    def lower_for(self, shape: tuple[int, ...]) -> Any:
        lower = np.array(np.broadcast_to(self.lower, shape), dtype=float)
        if self.first_is_free:
            lower[..., 0] = -np.inf
        return lower


def constraint_of(model: pm.Model, rv: Any) -> Constraint:
    # A variable whose transform was turned off still has the bounds of its default transform.
    default = _default_transform(rv.owner.op, rv)
    transform = model.rvs_to_transforms[rv] or default
    *earlier, last = _links(transform)
    if isinstance(last, Ordered) and len(earlier) < 2 and not (earlier and last.positive):
        box = _equivalent_constraint(model, rv, earlier[0] if earlier else default)
        if box.transform is None and not box.is_simplex and _same(box.lower) and _same(box.upper):
            lower, upper = np.max(box.lower), np.max(box.upper)
            # With only an upper bound PyMC orders log(upper − value), which reverses the values.
            reverse = bool(earlier) and np.isinf(lower) and np.isfinite(upper)
            return _ordered(last.ascending != reverse, max(lower, 0) if last.positive else lower, upper)
    constraint = _equivalent_constraint(model, rv, last)
    if earlier:
        links = [*earlier, constraint.transform] if constraint.transform else earlier
        return replace(constraint, transform=transforms.ChainedTransform(links))
    return constraint


def _links(transform: Any) -> list[Any]:
    if isinstance(transform, transforms.ChainedTransform):
        return [link for part in transform.transform_list for link in _links(part)]
    return [transform]


def _same(bounds: Any) -> bool:
    return bool(np.min(bounds) == np.max(bounds))


def _equivalent_constraint(model: pm.Model, rv: Any, transform: Any) -> Constraint:
    """The constraint that is equivalent to a single transform, as opposed to a chain."""
    if isinstance(transform, transforms.LogTransform | LogExpM1):
        return Constraint(lower=0.0)
    if isinstance(transform, transforms.SimplexTransform):
        return Constraint(lower=0.0, is_simplex=True)
    if isinstance(transform, transforms.LogOddsTransform):
        return Constraint(lower=0.0, upper=1.0)
    if isinstance(transform, Ordered):
        return _ordered(transform.ascending, 0.0 if transform.positive else -np.inf, np.inf)
    if isinstance(transform, CholeskyCovPacked):
        [diagonal] = Program([], [transform.diag_idxs])()
        return Constraint(lower=np.where(np.isin(np.arange(diagonal[-1] + 1), diagonal), 0.0, -np.inf))
    if isinstance(transform, transforms.IntervalTransform):
        *ends, has_lower, has_upper = transform.get_a_and_b(rv.owner.inputs)
        ends = [pt.as_tensor(end) for end in ends]
        if set(model.basic_RVs).isdisjoint(ancestors(ends)):
            return Constraint(None, *Program([], ends)())
        return Constraint(_RelativePosition(transform), 0.0, 1.0 if has_lower and has_upper else np.inf)
    return Constraint(transform)


def _ordered(ascending: bool, lower: float, upper: float) -> Constraint:
    """An ordered vector between two bounds, either of which may be infinite."""
    step = 1 if ascending else -1
    if np.isfinite(lower) and np.isfinite(upper):
        return Constraint(_Spacings(step, lower, upper), lower=0.0, is_simplex=True)
    if np.isfinite(upper):
        return Constraint(_Increments(-step, upper, -1), lower=0.0)
    is_free = bool(np.isinf(lower))
    return Constraint(_Increments(step, 0.0 if is_free else lower, 1), lower=0.0, first_is_free=is_free)


class _Coordinates(transforms.Transform):
    """A vector transform with a dummy Jacobian, since the mode is that of the density without Jacobians."""

    ndim_supp = 1

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        return pt.zeros_like(value).sum(-1)


class _Increments(_Coordinates):
    """An ordered vector, as the differences of its elements, going up (`sign` 1) or down from `origin`."""

    name = "increments"

    def __init__(self, step: int, origin: float, sign: int) -> None:
        self.step, self.origin, self.sign = step, np.float64(origin), sign

    def forward(self, value: Any, *inputs: Any) -> Any:
        rising = self.sign * (value[..., :: self.step] - self.origin)
        return pt.concatenate([rising[..., :1], pt.diff(rising)], axis=-1)

    def backward(self, value: Any, *inputs: Any) -> Any:
        return (self.origin + self.sign * pt.cumsum(value, axis=-1))[..., :: self.step]


class _Spacings(_Coordinates):
    """An ordered vector between two bounds, as the relative lengths of the intervals that it makes."""

    name = "spacings"

    def __init__(self, step: int, lower: float, upper: float) -> None:
        self.step, self.lower, self.upper = step, np.float64(lower), np.float64(upper)

    def forward(self, value: Any, *inputs: Any) -> Any:
        cuts = (value[..., :: self.step] - self.lower) / (self.upper - self.lower)
        return pt.concatenate([cuts[..., :1], pt.diff(cuts), 1 - cuts[..., -1:]], axis=-1)

    def backward(self, value: Any, *inputs: Any) -> Any:
        # In this form no rounding error carries an element past a bound.
        sums = pt.cumsum(value, axis=-1)
        cuts = sums[..., :-1] / sums[..., -1:]
        return (self.lower * (1 - cuts) + self.upper * cuts)[..., :: self.step]


class _RelativePosition(transforms.Transform):
    """A variable whose bounds are parameters, as its relative position, or its distance from a lone bound."""

    name, ndim_supp = "relative_position", 0

    def __init__(self, interval: transforms.IntervalTransform) -> None:
        self.interval = interval

    def _origin_and_unit(self, inputs: tuple[Any, ...]) -> tuple[Any, Any]:
        lower, upper, has_lower, has_upper = self.interval.get_a_and_b(inputs)
        return (lower, upper - lower if has_upper else 1) if has_lower else (upper, -1)

    def forward(self, value: Any, *inputs: Any) -> Any:
        origin, unit = self._origin_and_unit(inputs)
        return (value - origin) / unit

    def backward(self, value: Any, *inputs: Any) -> Any:
        origin, unit = self._origin_and_unit(inputs)
        return origin + value * unit
