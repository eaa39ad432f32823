"""Whether masking a row's term leaves that row's y out of the model. If not, its score would be too good."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np
from pymc.distributions.censored import CensoredRV
from pytensor.compile import SharedVariable
from pytensor.graph import ancestors
from pytensor.tensor import TensorType
from pytensor.tensor.random.type import RandomType
from pytensor.tensor.shape import Shape, Shape_i

from bayescompare.posterior.nuts.graphs import Variable, evaluated, with_fixed_data
from bayescompare.posterior.user_models.copies import find_copy, holds_group_means
from bayescompare.posterior.user_models.source import Source
from bayescompare.support.arrays import Array
from bayescompare.support.errors import listing


def why_unscorable(source: Source, term_count: int) -> str | None:
    """The reason and the remedy; None for a model whose rows can be left out."""
    model, name, values = source.model, source.observed, source.values
    if source.is_ambiguous:
        names = [each.name for each in model.observed_RVs]
        return (
            f"The model observes several variables ({listing(names)}), and a score is of one. Name it, as in "
            f"bc.sample(model, observed={name!r}), or models={{'mine': (model, {name!r})}} in compare."
        )
    if name.endswith("_observed") and name.removesuffix("observed") + "unobserved" in model.named_vars:
        return (
            f"{name.removesuffix('_observed')!r} has missing observed values, which PyMC imputes. Drop those "
            "rows before building the model."
        )
    if term_count > values.size:
        return (
            f"{name!r} has {values.size:,} values but {term_count:,} terms, as its parameters broadcast "
            "against them. Give the observed values and the mean the same shape, as with y.ravel()."
        )
    if term_count != (len(values) if source.is_one_hot else values.size):
        if values.ndim > 1 and term_count == len(values) > 1:
            return f"{name!r} has several numbers a row, and a score is of one. Model one target at a time."
        return joint_reason(name)
    if use := _other_use(source):
        return (
            f"The values of {name!r} also enter {use}, so a row that is left out would still inform its own "
            "prediction, and the score would be too good. Use y only as the observed values, and in "
            "summaries such as y.mean() that scale a prior; or use the posterior without a score."
        )
    return None


def joint_reason(name: str) -> str:
    return (
        f"{name!r} has a joint likelihood, such as a multivariate normal over the rows, an autoregression or "
        "a marginal Gaussian process, so a row has no term of its own to leave out. Make the rows "
        "independent given latent variables (a latent process and a noise term), or use the posterior "
        "without a score."
    )


def _other_use(source: Source) -> str | None:
    model, variable = source.model, source.variable
    values = source.row_values
    # A pm.Data that is much larger than y also holds predictors, so its columns are compared by value.
    holders = {variable} | {
        each
        for each in _reached([model.rvs_to_values[variable]], set())
        if isinstance(each, SharedVariable)
        and values.size <= np.size(each.get_value()) < 2 * source.values.size
    }
    random, arrays = set(model.basic_RVs), []
    for place, graphs in _places(source):
        reached = list(_reached(graphs, random))
        if holders.intersection(reached):
            return place
        is_potential = place.startswith("the Potential")
        for array in _data_arrays(graphs, reached, random):
            if copy := find_copy(array, values, subsets=is_potential):
                return f"{place}, through {copy}"
            arrays.append((place, array))
    indices = [array for _, array in arrays if array.dtype.kind in "iu" and array.shape == values.shape]
    for place, array in arrays:
        if any(holds_group_means(array, index, values) for index in indices):
            return f"{place}, through their means by group"
    return None


def _places(source: Source) -> Iterator[tuple[str, list[Variable]]]:
    """Each part of the model that must not use y, in words and as graphs."""
    model, variable = source.model, source.variable
    for potential in model.potentials:
        yield f"the Potential {potential.name!r}", [potential]
    # Censoring is written by copying each censored value into a bound.
    is_censored = isinstance(variable.owner.op, CensoredRV)
    yield "the parameters of its own likelihood", variable.owner.inputs[: 1 if is_censored else None]
    for other in model.free_RVs:
        yield f"the prior of {other.name!r}", other.owner.inputs
    for other in model.observed_RVs:
        if other is not variable:
            yield f"the likelihood of {other.name!r}", [*other.owner.inputs, model.rvs_to_values[other]]


def _reached(graphs: Iterable[Variable], random: set[Variable]) -> Iterator[Variable]:
    """The ancestors whose elements matter, back to the model's `random` variables.

    The walk passes neither a shape nor one number that is computed from data alone, such as `y.mean()`.
    """
    stack, seen = list(graphs), set()
    while stack:
        if (each := stack.pop()) in seen:
            continue
        seen.add(each)
        yield each
        if each.owner is None or each in random or isinstance(each.owner.op, Shape | Shape_i):
            continue
        if getattr(each, "ndim", 1) or not _is_data(each):
            stack += each.owner.inputs


def _is_data(variable: Variable) -> bool:
    return not any(isinstance(each.type, RandomType) for each in ancestors([variable]))


def _data_arrays(graphs: list[Variable], reached: list[Variable], random: set[Variable]) -> list[Array]:
    """The arrays of data as the parameters meet them, after any slicing of a larger table."""
    is_data = {each: _is_data(each) for each in reached}
    met = [
        *graphs,
        *(
            part
            for each in reached
            if each.owner and each not in random and not is_data[each]
            for part in each.owner.inputs
        ),
    ]
    arrays = [
        each
        for each in dict.fromkeys(met)
        if is_data.get(each) and type(each.type) is TensorType and each.ndim
    ]
    return evaluated(with_fixed_data(arrays)) if arrays else []
