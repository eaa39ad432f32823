"""The PyMC model inside a Bambi model, with its parameters shown as Bambi shows them."""

from copy import copy
from functools import partial
from typing import Any

import numpy as np

from bayescompare.posterior.user_models.source import Source
from bayescompare.support.arrays import Array, Parameters

type Centring = tuple[str, list[str], Array]  # an intercept, the terms beside it, and their columns' means


def bambi_source(model: Any) -> Source:
    if not model.built:
        model = copy(model)
        model.build()
    built, response = model.backend.model, model.response_term
    centrings = []
    for part in model.backend.distributional_components.values():
        if (columns := part.design_matrix_without_intercept) is not None:
            terms = [_name(term) for term in part.component.common_terms.values()]
            centrings.append((_name(part.component.intercept_term), terms, columns.mean(0)))
    by_row = [name for name, dims in built.named_vars_to_dims.items() if "__obs__" in dims]
    offsets = [f"{each.name}_offset" for each in built.deterministics]  # of the non-centred group terms
    levels = list(response.levels) if response.categorical and response.levels is not None else None
    return Source(
        built,
        _name(response),
        title="Bambi model",
        hidden=(*by_row, *offsets),
        as_shown=partial(_uncentred, centrings),
        levels=levels,
    )


def _name(term: Any) -> str:
    return term.alias or term.name


def _uncentred(centrings: list[Centring], draws: Parameters) -> Parameters:
    """Bambi samples each intercept at the columns' means, and reports it at 0."""
    draws = dict(draws)
    for name, terms, means in centrings:
        count, *classes = draws[name].shape
        weights = np.concatenate([draws[term].reshape(count, -1, *classes) for term in terms], axis=1)
        draws[name] = draws[name] - np.moveaxis(weights, 1, -1) @ means
    return draws
