"""PyMC's transforms, restated as coordinates with fixed bounds.

A transform puts the boundary at infinity, where no search can reach a mode that lies on it.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.transforms import LogExpM1, Ordered, _default_transform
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

    def lower_for(self, shape: tuple[int, ...]) -> Any:
        lower = np.array(np.broadcast_to(self.lower, shape), dtype=float)
        if isinstance(self.transform, _Increments) and not self.transform.ordered.positive:
            lower[..., 0] = -np.inf
        return lower


def constraint_of(model: pm.Model, rv: Any) -> Constraint:
    # Turning a transform off does not remove the bounds that it stood for.
    transform = model.rvs_to_transforms[rv] or _default_transform(rv.owner.op, rv)
    if isinstance(transform, transforms.LogTransform | LogExpM1):
        return Constraint(lower=0.0)
    if isinstance(transform, transforms.SimplexTransform):
        return Constraint(lower=0.0, is_simplex=True)
    if isinstance(transform, transforms.LogOddsTransform):
        return Constraint(lower=0.0, upper=1.0)
    if isinstance(transform, Ordered):
        return Constraint(_Increments(transform), lower=0.0)
    if isinstance(transform, transforms.IntervalTransform):
        *ends, has_lower, has_upper = transform.get_a_and_b(rv.owner.inputs)
        ends = [pt.as_tensor(end) for end in ends]
        if set(model.basic_RVs).isdisjoint(ancestors(ends)):
            return Constraint(None, *Program([], ends)())
        return Constraint(_Share(transform), 0.0, 1.0 if has_lower and has_upper else np.inf)
    return Constraint(transform)


class _Increments(transforms.Transform):
    """An ordered vector, as its first element and the gaps."""

    name, ndim_supp = "increments", 1

    def __init__(self, ordered: Ordered) -> None:
        self.ordered = ordered
        self.order = slice(None, None, 1 if ordered.ascending else -1)

    def forward(self, value: Any, *inputs: Any) -> Any:
        rising = value[..., self.order]
        return pt.concatenate([rising[..., :1], pt.diff(rising)], axis=-1)

    def backward(self, value: Any, *inputs: Any) -> Any:
        return pt.cumsum(value, axis=-1)[..., self.order]

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        return pt.zeros_like(value).sum(-1)


class _Share(transforms.Transform):
    """Between bounds that are themselves parameters: the share of the way across, or the distance inside."""

    name, ndim_supp = "share", 0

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
