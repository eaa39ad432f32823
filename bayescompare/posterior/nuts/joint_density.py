"""A PyMC model's log density as a function of one unconstrained vector, with a weight on each row's term.

A *point* is such a vector: the model's free variables, transformed as PyMC transforms them, end to end. A row
is left out by giving it the weight 0, so the model's own indices and preprocessing stay valid.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.initial_point import make_initial_point_fn
from pytensor.graph import ancestors
from pytensor.tensor.variable import TensorConstant

from bayescompare.estimators.bayesian_model import BayesianModel
from bayescompare.estimators.problem import Problem
from bayescompare.posterior.nuts.graphs import OverDraws, Variable, depends_on, substituted, with_fixed_data
from bayescompare.posterior.nuts.noncentring import Noncentring, hierarchical_priors
from bayescompare.support.arrays import Array, Parameters
from bayescompare.support.shared import pytensor_lock

_of_models: WeakKeyDictionary[BayesianModel, JointDensity] = WeakKeyDictionary()


class JointDensity:
    """It copies what it needs of `model`, which is neither changed nor read again.

    Parameters
    ----------
    observed : the variable whose terms take the weights; None if no row will be left out.
    names : the variables that make up a state. By default, the free ones.
    start : initial values, in place of the model's own.
    """

    def __init__(
        self,
        model: pm.Model,
        observed: str | None,
        names: Sequence[str] | None = None,
        start: Parameters | None = None,
    ) -> None:
        free, values = model.free_RVs, model.value_vars
        self.names = list(names or [variable.name for variable in free])
        with pytensor.config.change_flags(mode="FAST_COMPILE"):
            overrides = {each: start[each.name] for each in free if start and each.name in start}
            initial = make_initial_point_fn(model=model, overrides=overrides, return_transformed=True)(0)
        shapes = [np.shape(initial[value.name]) for value in values]
        self.start = np.concatenate([np.ravel(initial[value.name]) for value in values]).astype(float)
        ends = accumulate((int(np.prod(shape)) for shape in shapes), initial=0)
        self.slices = [slice(*pair) for pair in pairwise(ends)]

        every = [*free, *model.observed_RVs, *model.potentials]
        terms = dict(zip(every, model.logp(sum=False), strict=True))
        rows = pt.zeros(0) if observed is None else terms.pop(model[observed]).ravel()
        states = model.replace_rvs_by_values([model[name] for name in self.names])
        priors = hierarchical_priors(model)
        # A variable that has no child but y may be a latent variable of each row.
        self._childless = [
            at
            for at, variable in enumerate(free)
            if not depends_on([term for other, term in terms.items() if other is not variable], [values[at]])
        ]

        self.pieces = [pt.tensor(dtype="float64", shape=shape) for shape in shapes]
        graphs = [rows, *terms.values(), *states, *(each for prior in priors for each in prior)]
        as_values = {
            value: piece.astype(value.dtype) for value, piece in zip(values, self.pieces, strict=True)
        }
        graphs = with_fixed_data(substituted(graphs, as_values))
        copies = iter(graphs)
        self._rows = next(copies)
        self._terms = [next(copies) for _ in terms]
        self._states = [next(copies) for _ in states]
        priors = [[next(copies) for _ in prior] for prior in priors]
        self.noncentring = Noncentring(self.pieces, self.slices, priors)
        self.data_size = sum(each.data.size for each in ancestors(graphs) if isinstance(each, TensorConstant))
        self.term_count = self._over_draws([self._rows], 1)(*self.split(self.start[None]))[0].shape[1]
        self.positions = np.arange(self.term_count)  # of the terms that belong to the rows of the data
        self.row_weights = np.ones(self.term_count)  # in the full posterior

    def split(self, points: Array) -> list[Array]:
        return self.noncentring.split(points)

    def term_weights(self, row_weights: Array) -> Array:
        """The weight of each of the observed variable's terms; 0 for one whose row the data lack."""
        weights = np.zeros(self.term_count)
        if self.term_count:
            weights[self.positions] = row_weights
        return weights

    def graph(self, weights: Variable) -> Variable:
        """The log density as an expression in `pieces`."""
        # A switch, since a term of −inf times a weight of 0 is not a number.
        rows = pt.switch(weights > 0, weights * self._rows, 0).sum() if self.term_count else 0
        return pt.add(rows, *(term.sum() for term in self._terms))

    def log_density(self, points: Array, row_weights: Array) -> Array:
        values = self._log_density(*self.split(points), self.term_weights(row_weights))[0]
        return np.where(np.isnan(values), -np.inf, values)

    def row_terms(self, points: Array) -> Array:
        """Points × all of the observed variable's terms, unweighted and in the PyMC model's units."""
        return self._row_terms(*self.split(points))[0]

    def states(self, points: Array) -> Parameters:
        return dict(zip(self.names, self._to_states(*self.split(points)), strict=True))

    def childless_priors(self) -> list[tuple[slice, OverDraws]]:
        """For each free variable that only y depends on: its coordinates, and its terms of the prior."""
        return [(self.slices[at], self._over_draws([self._terms[at].ravel()])) for at in self._childless]

    @property
    def gradient_cost(self) -> float:
        """Roughly how many microseconds one gradient takes. It is not timed, so that seeds reproduce."""
        return 1.5 + 0.012 * (self.term_count + len(self.start)) + 0.0004 * self.data_size

    @cached_property
    def _log_density(self) -> OverDraws:
        weights = pt.dvector()
        with pytensor_lock:
            return self._over_draws([self.graph(weights)], common=[weights])

    @cached_property
    def _row_terms(self) -> OverDraws:
        return self._over_draws([self._rows])

    @cached_property
    def _to_states(self) -> OverDraws:
        return self._over_draws(self._states)

    def _over_draws(self, outputs: list[Variable], width: int = 0, **options: Any) -> OverDraws:
        return OverDraws(self.pieces, outputs, width or self.term_count + len(self.start), **options)


def joint_density(model: BayesianModel, *, masked: bool = True) -> JointDensity:
    """The model's density, built once. Unless it is `masked`, rows keep the weights that PyMC gives them."""
    if isinstance(own := getattr(model, "joint_density", None), JointDensity):
        return own
    with pytensor_lock:
        if not masked:
            return _build(model, masked)
        if model not in _of_models:
            _of_models[model] = _build(model, masked)
        return _of_models[model]


def _build(model: BayesianModel, masked: bool) -> JointDensity:
    observed, weights = model.observed_name if masked else None, model.data.weights
    if isinstance(model, Problem):
        start = _start_of(model)
        built = model.to_pymc(replace(model.data, weights=None) if masked else None)
        density = JointDensity(built, observed, list(start), start)
        weights = model.pymc_inputs().get("counts", weights)  # which include any class weights
    else:
        density = JointDensity(model.to_pymc(), observed)
    density.row_weights = np.ones(len(model.data)) if weights is None else weights
    return density


def _start_of(model: Problem) -> Parameters:
    # A conjugate model's mode can lie on the edge of its support, where no chain can start.
    exact = model.closed_form.draws(np.random.default_rng(0), 1) if model.closed_form else None
    return model.mode if exact is None else {name: values[0] for name, values in exact.items()}
