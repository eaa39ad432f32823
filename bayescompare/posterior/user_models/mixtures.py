"""Mixtures whose components can change places without changing the likelihood."""

from __future__ import annotations

import numpy as np
import pymc as pm
from pytensor.graph import ancestors

from bayescompare.posterior.diagnostics import MAX_RHAT, screen
from bayescompare.posterior.nuts.graphs import Variable, depends_on
from bayescompare.support.arrays import Array, Parameters

_SETTLED = 0.95  # the share of draws in which components must keep one order


def mixture_variables(model: pm.Model) -> list[str]:
    """The variables that such a mixture is made from, and those computed from them."""
    mixtures = [each for each in ancestors(model.basic_RVs) if _has_like_components(each)]
    upstream = set(ancestors(mixtures))
    free = [each for each in model.free_RVs if each in upstream and each not in mixtures]
    return [each.name for each in [*free, *(d for d in model.deterministics if depends_on([d], free))]]


def _has_like_components(variable: Variable) -> bool:
    """A zero-inflated distribution is a mixture too, but of unlike components."""
    if variable.owner is None or not isinstance(variable.owner.op, pm.Mixture):
        return False
    families = [type(component.owner.op) for component in variable.owner.inputs[2:]]
    return len(families) == 1 or len(set(families)) < len(families)


def label_dependent(draws: Parameters, chains: int) -> list[str]:
    """Of these draws of `mixture_variables`, the variables whose labels switch between or within chains."""
    disagreeing = [name for name, values in draws.items() if _chains_disagree(values, chains)]
    # Components that overlap can change places so often that the chains agree.
    vectors = {name: values for name, values in draws.items() if values.ndim == 2 and values.shape[1] > 1}
    is_ordered = any(_keeps_order(values) for values in vectors.values())
    return [name for name in draws if name in disagreeing or (name in vectors and not is_ordered)]


def _chains_disagree(values: Array, chains: int) -> bool:
    rhat = screen(values.reshape(len(values), -1).T.reshape(-1, chains, len(values) // chains))[0]
    return bool((rhat > 1 + 5 * (MAX_RHAT - 1)).any())


def _keeps_order(values: Array) -> bool:
    return bool(np.unique(values.argsort(1), axis=0, return_counts=True)[1].max() > _SETTLED * len(values))
