"""A PyMC model's negative log density, without Jacobians, and its derivatives.

Every `abs(z)` in the graph is a *kink*: near a point the objective is a smooth function plus
`Σ cost·|z|`. Reading kinks from the graph covers Laplace priors at any location and scale,
Laplace likelihoods and penalties written in a Potential alike.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.basic import transformed_conditional_logp
from pymc.logprob.utils import CheckParameterValue, local_remove_check_parameter
from pymc.pytensorf import rewrite_pregrad
from pytensor.gradient import NullTypeGradError
from pytensor.graph import clone_replace, rewrite_graph
from pytensor.graph.rewriting.basic import in2out, node_rewriter
from pytensor.graph.traversal import ancestors, applys_between
from pytensor.graph.utils import MethodNotDefined
from pytensor.scalar import Sign
from pytensor.tensor.special import LogSoftmax
from scipy import sparse

from bayescompare.support.arrays import Array
from bayescompare.support.errors import InputError
from bayescompare.verification.mode.graph_analysis import (
    RANDOM_DENSITY,
    require_no_steps,
    require_not_random,
    stated_bounds,
)
from bayescompare.verification.mode.graphs import Program, applies
from bayescompare.verification.mode.hessian import HessianProbe
from bayescompare.verification.mode.kinks import KINK_REWRITES, absolute_values
from bayescompare.verification.mode.parameters import Layout

_BATCH_CELLS = 2**20
_NO_DERIVATIVE = (MethodNotDefined, NotImplementedError, NullTypeGradError)


@dataclass(frozen=True)
class Expansion:
    """The objective near a point: `gradient·d + d·hessian·d/2 + Σ costs·|kinks + slopes·d|`."""

    gradient: Array
    hessian: Any  # dense or sparse
    kinks: Array
    costs: Array
    slopes: sparse.csr_array


class Objective:
    """`-model.logp(jacobian=False)` as a function of the layout's vector."""

    def __init__(self, model: pm.Model) -> None:
        self.layout = Layout(model)
        self._inputs = self.layout.inputs
        terms = log_terms(self.layout)
        require_no_steps(terms[len(self._inputs) :], self._inputs)
        self.layout.narrow(*stated_bounds(terms, self.layout))
        logp = pt.add(0.0, *(term.sum() for term in terms))
        # Checks such as `sigma > 0` are made once for each value, and left out of the derivatives.
        checks = [node for node in applys_between([], [logp]) if isinstance(node.op, CheckParameterValue)]
        conditions = [condition for node in checks for condition in node.inputs[1:]]
        self._valid = Program(self._inputs, conditions)
        logp = _rewritten(logp, local_remove_check_parameter, *KINK_REWRITES)
        # These rewrites turn log(sigmoid(x)) and its like into forms that do not overflow.
        self._graph = -rewrite_pregrad(logp)
        self._value = Program(self._inputs, [self._graph])
        absolutes = absolute_values(self._graph, self._inputs)
        try:
            derivatives = _grad(self._graph, self._inputs + absolutes)
        except _NO_DERIVATIVE as error:
            raise InputError(
                f"The mode needs the log density's gradient, and PyTensor has none: {error}"
            ) from None
        self._gradients, costs = derivatives[: len(self._inputs)], derivatives[len(self._inputs) :]
        self._arguments = [absolute.owner.inputs[0] for absolute in absolutes]
        self._gradient = Program(self._inputs, self._gradients, derivative=True)
        self._kinks = Program(self._inputs, self._arguments)
        self._costs = Program(self._inputs, costs, derivative=True)
        self._products: dict[int, Program | None] = {}
        self._slopes: sparse.csr_array | None = None
        # True for abs(w / sigma), say, where outdated slopes would misplace the kinks.
        self._kinks_are_nonlinear = False

    @property
    def largest(self) -> int:
        """The cells in the largest array that a gradient has needed: usually the number of rows."""
        return self._gradient.largest

    def value(self, x: Array) -> float:
        """Infinite outside the support."""
        if np.any(x < self.layout.lower) or np.any(x > self.layout.upper):
            return np.inf
        point = self.layout.split(x)
        value = float(self._value(*point)[0]) if all(self._valid(*point)) else np.inf
        return np.inf if np.isnan(value) else value

    def gradient(self, x: Array) -> Array:
        """The gradient, taking the derivative of `abs` at 0 to be 0."""
        return self.layout.join(self._gradient(*self.layout.split(x)))

    def precise_gradient(self, x: Array) -> Array:
        """The gradient in extended precision, where the platform and the model's functions support it."""
        try:
            return self.layout.join(self._precise_gradient(*self.layout.split(x.astype(np.longdouble))))
        except TypeError:
            return self.gradient(x)

    @cached_property
    def _precise_gradient(self) -> Program:
        gradients = self._gradients
        if np.finfo(np.longdouble).eps == np.finfo(float).eps:
            gradients = _grad(_rewritten(self._graph, _softmax_against_likeliest), self._inputs)
        return Program(self._inputs, gradients, real=np.longdouble, derivative=True)

    def kinks(self, x: Array) -> Array:
        return _flat(self._kinks(*self.layout.split(x)))

    def expand(self, x: Array, like: Expansion | None = None, precise: bool = False) -> Expansion:
        """The expansion at `x`. If a nearby expansion is given as `like`, its Hessian is reused."""
        gradient, kinks = self.precise_gradient(x) if precise else self.gradient(x), self.kinks(x)
        if like is None or self._kinks_are_nonlinear:
            hessian, slopes = self._probe.run(lambda i, rows: self._product(x, i, rows), len(kinks))
            self._kinks_are_nonlinear |= self._slopes is not None and (slopes != self._slopes).nnz > 0
            self._slopes = slopes
        else:
            hessian, slopes = like.hessian, like.slopes
        costs = _flat(self._costs(*self.layout.split(x)))
        # A concave kink cannot be a minimum, so it is treated as smooth, with the slope of one side.
        included = np.where(costs > 0, costs * np.sign(kinks), -costs * (kinks == 0))
        return Expansion(gradient - slopes.T @ included, hessian, kinks, np.maximum(costs, 0), slopes)

    @cached_property
    def _probe(self) -> HessianProbe:
        kinked = set(ancestors(self._arguments))
        return HessianProbe(self.layout.spans, {i for i, v in enumerate(self._inputs) if v in kinked})

    def _product(self, x: Array, variable: int, directions: Array) -> Array:
        """The change in the gradient, then in the kinks, along each direction within one variable."""
        if variable not in self._products:
            try:
                self._products[variable] = self._product_program(variable)
            except _NO_DERIVATIVE:
                self._products[variable] = None
        program, point = self._products[variable], self.layout.split(x)
        if program is None:
            return np.array([self._difference(x, variable, direction) for direction in directions])
        size = max(1, _BATCH_CELLS // self.largest)
        blocks = []
        for start in range(0, len(directions), size):
            batch = directions[start : start + size]
            results = program(*point, batch.reshape(len(batch), *self.layout.shapes[variable]))
            parts = [
                np.reshape(result, (len(batch) if output in program.batched else 1, -1))
                for result, output in zip(results, program.outputs, strict=True)
            ]
            blocks.append(np.hstack([np.broadcast_to(part, (len(batch), part.shape[1])) for part in parts]))
        return np.vstack(blocks)

    def _difference(self, x: Array, variable: int, direction: Array) -> Array:
        """A product by finite differences, for an operation that has only a first derivative."""
        layout, move = self.layout, np.zeros(len(x))
        move[layout.spans[variable]] = direction
        length = 1e-7 * np.min((np.abs(x) + 1e-2)[move != 0] / move[move != 0])
        length *= 1 if np.all(x + length * move < layout.upper) else -1
        # The signs stay as they are at x, so that no difference spans a kink.
        signs, program = self._one_sided
        fixed = signs(*layout.split(x))
        ends = [_flat(program(*layout.split(point), *fixed)) for point in (x, x + length * move)]
        return (ends[1] - ends[0]) / length

    @cached_property
    def _one_sided(self) -> tuple[Program, Program]:
        signs = [
            v for v in ancestors(self._gradients) if applies(v, Sign) and v.owner.inputs[0] in self._arguments
        ]
        outputs = self._gradients + self._arguments
        return Program(self._inputs, signs), Program(self._inputs + signs, outputs, derivative=True)

    def _product_program(self, variable: int) -> Program:
        source = self._inputs[variable]
        direction = source.type()
        outputs = _grad((self._gradients[variable] * direction).sum(), self._inputs)
        for argument in self._arguments:
            if source not in ancestors([argument]):
                outputs.append(pt.zeros_like(argument))
                continue
            # Applying reverse mode twice gives the forward-mode product, and every operation has a reverse
            # mode.
            weights = pt.zeros_like(argument)
            cotangent = pt.grad(None, source, known_grads={argument: weights}, disconnected_inputs="ignore")
            outputs += _grad((cotangent * direction).sum(), [weights])
        return Program([*self._inputs, direction], outputs, batched=[direction], derivative=True)


def log_terms(layout: Layout) -> list[Any]:
    """The terms of `model.logp(jacobian=False)`, as functions of the layout's inputs."""
    model = layout.model
    try:
        densities = transformed_conditional_logp(
            model.basic_RVs,
            rvs_to_values=layout.rvs_to_values,
            rvs_to_transforms=layout.transforms,
            jacobian=False,
        )
    except ValueError as error:
        if "Random variables detected" in str(error):
            raise InputError(RANDOM_DENSITY) from None
        raise
    terms = densities + layout.in_values(list(model.potentials))
    require_not_random(terms)
    return terms


def _rewritten(graph: Any, *rewrites: Any) -> Any:
    return rewrite_graph(clone_replace(graph), include=(), custom_rewrite=in2out(*rewrites))


@node_rewriter([LogSoftmax])
def _softmax_against_likeliest(_: Any, node: Any) -> list[Any]:
    """Rewrite log-softmax so that its gradient computes `1 − p` as the sum of the other probabilities.

    Computed by subtraction, `1 − p` loses most of its digits when `p` is near 1.
    """
    [scores], axis = node.inputs, node.op.axis
    shifted = scores - scores.max(axis, keepdims=True)
    is_top = pt.eq(shifted, 0)
    shifted = pt.switch(is_top & pt.eq(is_top.sum(axis, keepdims=True), 1), 0, shifted)
    return [shifted - pt.log(pt.exp(shifted).sum(axis, keepdims=True))]


def _grad(cost: Any, variables: list[Any]) -> Any:
    return pt.grad(cost, variables, disconnected_inputs="ignore")


def _flat(parts: list[Any]) -> Array:
    return np.concatenate([np.zeros(0), *map(np.ravel, parts)])
