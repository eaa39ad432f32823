"""What the user passed, read as a PyMC model and the one observed variable that is y."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
from pymc.data import MinibatchOp
from pymc.distributions.transforms import Ordered
from pymc.variational.minibatch_rv import MinibatchRandomVariable
from pytensor.graph import ancestors
from pytensor.tensor import TensorVariable

from bayescompare.posterior.nuts.graphs import Variable, evaluated
from bayescompare.posterior.user_models import is_model_of
from bayescompare.support.arrays import Array, Parameters
from bayescompare.support.errors import InputError, listing
from bayescompare.support.shared import pytensor_lock


@dataclass(frozen=True)
class Source:
    model: pm.Model
    observed: str  # the name of y's variable in `model`
    is_ambiguous: bool = False  # whether it is one of several, of which the user named none
    title: str = "PyMC model"
    hidden: tuple[str, ...] = ()  # variables that are not shown
    as_shown: Callable[[Parameters], Parameters] = field(default=dict)  # takes draws of all the variables
    levels: list[Any] | None = None  # the labels of the class codes 0, 1, ...

    @property
    def variable(self) -> Variable:
        return self.model[self.observed]

    @cached_property
    def values(self) -> Array:
        """The observed values, in the variable's own shape."""
        return np.array(evaluated([self.model.rvs_to_values[self.variable]])[0])

    @property
    def is_discrete(self) -> bool:
        return is_discrete(self.variable)

    @property
    def is_one_hot(self) -> bool:
        values = self.values
        is_multinomial = isinstance(self.variable.owner.op, pm.Multinomial | pm.DirichletMultinomial)
        return is_multinomial and values.ndim == 2 and bool((values.sum(1) == 1).all())

    @property
    def row_values(self) -> Array:
        """The observed values as a vector, with a one-hot row as its class code."""
        return self.values.argmax(1) if self.is_one_hot else self.values.ravel()

    @property
    def has_classes(self) -> bool:
        """Whether the observed values are codes, with no meaning as numbers."""
        return self.is_one_hot or isinstance(self.variable.owner.op, pm.Bernoulli | pm.Categorical)

    @property
    def task(self) -> str | None:
        if self.is_ambiguous:
            return None
        if self.has_classes:
            # Ordered levels may be compared with a regression on their values.
            is_ordinal = any(map(is_ordered, self.model.rvs_to_transforms.values()))
            return None if is_ordinal else "classification"
        return None if self.is_discrete and np.isin(self.values, (0, 1)).all() else "regression"


def is_discrete(variable: Variable) -> bool:
    return np.dtype(variable.dtype).kind in "iub"


def is_ordered(transform: Any) -> bool:
    return any(isinstance(each, Ordered) for each in getattr(transform, "transform_list", [transform]))


def read_source(given: Any) -> Source:
    """`given` is a PyMC or Bambi model, or a pair of one and a name. Refuses what NUTS cannot sample."""
    if isinstance(given, Source):
        return given
    model, name = given if isinstance(given, tuple) else (given, None)
    with pytensor_lock:
        if is_model_of("bambi", model):
            from bayescompare.posterior.user_models.bambi_models import bambi_source

            source = bambi_source(model)
        else:
            source = Source(model.root, "", title=model.root.name or "PyMC model")
        _require_samplable(source.model)
    names = [variable.name for variable in source.model.observed_RVs]
    if name is None:
        return replace(source, observed=source.observed or names[-1], is_ambiguous=len(names) > 1)
    # PyMC puts a nested model's name before its variables', and renames a variable with missing values.
    matches = [full for full in names if {name, f"{name}_observed"} & {full, full.rsplit("::", 1)[-1]}]
    if name not in names and len(matches) != 1:
        raise InputError(
            f"{name!r} does not name one observed variable of the model; use one of {listing(names)}."
        )
    return replace(source, observed=name if name in names else matches[0])


def _require_samplable(model: pm.Model) -> None:
    if not model.observed_RVs:
        raise InputError(
            "The model observes nothing, so it has no rows. Give y to its likelihood as observed=; a "
            "likelihood that is a pm.Potential can be written as a pm.CustomDist with the same logp."
        )
    if not model.free_RVs:
        raise InputError("The model has no free variable, so there is nothing to draw. Give it a parameter.")
    if unusual := [each.name for each in model.basic_RVs if not isinstance(each, TensorVariable)]:
        raise InputError(
            f"The variable {listing(unusual)} is from pymc.dims, which bayescompare does not take. Write the "
            "model with PyMC's ordinary distributions and dims=."
        )
    discrete = [each.name for each in model.free_RVs if is_discrete(each)]
    if imputed := [name.removesuffix("_unobserved") for name in discrete if name.endswith("_unobserved")]:
        raise InputError(
            f"{listing(imputed)} has missing observed values, which PyMC imputes as discrete latent "
            "variables that NUTS cannot draw. Drop those rows before building the model."
        )
    if discrete:
        raise InputError(
            f"The model has a discrete latent variable, {listing(discrete)}, which NUTS cannot draw. "
            "Marginalise it: write a latent class as pm.Mixture or pm.NormalMixture, and an excess of zeros "
            "as a zero-inflated distribution."
        )
    graphs = [*model.basic_RVs, *model.potentials, *model.rvs_to_values.values()]
    if any(
        each.owner and isinstance(each.owner.op, MinibatchOp | MinibatchRandomVariable)
        for each in ancestors(graphs)
    ):
        raise InputError(
            "The model uses pm.Minibatch or total_size, which are for variational inference. NUTS needs "
            "every row at each step: build the model on the whole table."
        )
