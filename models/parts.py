"""What the models share: the prior on the weights, and rows that carry a weight."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayescompare.priors import Prior


def weights(prior: Prior, shape: tuple[int, ...], unit: Any = 1.0, sum_to_zero: bool = False) -> Any:
    """The variable "weight", whose last axis is the columns; the prior is on `weight / unit`.

    With `sum_to_zero`, weights with a flat prior sum to zero over the first axis.
    """
    if shape[-1] == 0:
        return pt.zeros(shape)
    scale, sd = np.broadcast_to(prior.scale, shape[-1]), np.broadcast_to(prior.sd, shape[-1])
    laplace = np.isfinite(scale)
    normal = np.isfinite(sd) & ~laplace
    free = ~laplace & ~normal
    makers = {
        "laplace": (laplace, lambda name, size: pm.Laplace(name, 0, unit * scale[laplace], shape=size)),
        "normal": (normal, lambda name, size: pm.Normal(name, 0, unit * sd[normal], shape=size)),
        "flat": (free, lambda name, size: flat(name, size, sum_to_zero)),
    }
    used = {kind: maker for kind, maker in makers.items() if maker[0].any()}
    if len(used) == 1:
        [(_, make)] = used.values()
        weight = make("weight", shape)
    else:
        weight = pt.zeros(shape)
        for kind, (columns, make) in used.items():
            weight = weight[..., np.flatnonzero(columns)].set(
                make(f"{kind}_weight", (*shape[:-1], columns.sum()))
            )
        weight = pm.Deterministic("weight", weight)
    if (elastic := laplace & np.isfinite(sd)).any():
        scaled = (weight / unit)[..., np.flatnonzero(elastic)]
        pm.Potential("normal_part", pm.logp(pm.Normal.dist(0, sd[elastic]), scaled))
    return weight


def flat(name: str, shape: tuple[int, ...], sum_to_zero: bool = False) -> Any:
    if not sum_to_zero:
        return pm.Flat(name, shape=shape)
    leading = pm.Flat(f"leading_{name}", shape=(shape[0] - 1, *shape[1:]))
    return pm.Deterministic(name, pt.concatenate([leading, -leading.sum(0, keepdims=True)]))


def observe(name: str, distribution: Any, values: Any, counts: Any = None, **parameters: Any) -> None:
    """Observe `values`, each as many times as `counts` says, or else once."""
    if counts is None:
        distribution(name, **parameters, observed=values)
    else:
        pm.Potential(name, counts * pm.logp(distribution.dist(**parameters), values))


def add_user_units(
    model: pm.Model,
    dims: dict,
    coords: dict,
    per_weight: np.ndarray,
    shift: np.ndarray,
    by_class: np.ndarray | None,
) -> None:
    """Add "coef" and "intercept": the same function of the columns as the user gave them."""
    with model:
        model.add_coords(coords)
        intercept = model["offset"] if "offset" in model.named_vars else 0
        reported = {}
        if "weight" in model.named_vars:
            weight = model["weight"]
            reported["coef"] = weight * per_weight if per_weight.ndim == 1 else pt.dot(weight, per_weight)
            intercept = intercept + pt.dot(weight, shift)
        for name, value in (reported | {"intercept": intercept}).items():
            if name in dims:
                pm.Deterministic(
                    name, value if by_class is None else pt.dot(by_class, value), dims=dims[name]
                )
