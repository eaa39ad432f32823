"""Evaluating PyTensor graphs at many draws with NumPy.

Numba takes seconds to compile each function, and a posterior needs about ten. Vectorised over draws, a graph
runs nearly as fast on NumPy and is ready at once. Only the sampler's gradient is compiled by Numba.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.compile import SharedVariable
from pytensor.compile.builders import OpFromGraph
from pytensor.compile.mode import Mode
from pytensor.graph import FunctionGraph, ancestors, rewrite_graph, vectorize_graph
from pytensor.graph.traversal import toposort
from pytensor.scalar import Clip, Log1mexp, Second, Softplus
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.random.type import RandomType

from bayescompare.support.arrays import Array, row_blocks
from bayescompare.support.shared import pytensor_lock

type Variable = Any  # a node of a PyTensor graph

_NUMPY = Mode("py", "None")
_REWRITES = ("canonicalize", "stabilize", "local_check_parameter_to_ninf_switch")


def substituted(outputs: Sequence[Variable], replacements: Mapping[Variable, Variable]) -> list[Variable]:
    """Copies of `outputs` with some of their ancestors replaced. The originals are left as they are."""
    copies = dict(replacements)
    for node in toposort(outputs, blockers=list(copies)):
        copy = node.clone_with_new_inputs([copies.get(each, each) for each in node.inputs], strict=False)
        for old, new in zip(node.outputs, copy.outputs, strict=True):
            copies.setdefault(old, new)
    return [copies.get(output, output) for output in outputs]


def with_fixed_data(outputs: Sequence[Variable]) -> list[Variable]:
    """Copies that a later `pm.set_data` does not reach, and that do not advance the user's generators."""
    replacements = {}
    for shared in ancestors(outputs):
        if isinstance(shared, SharedVariable) and isinstance(shared.type, RandomType):
            replacements[shared] = pytensor.shared(np.random.default_rng(0))
        elif isinstance(shared, SharedVariable):
            replacements[shared] = shared.type.make_constant(shared.get_value())
    return substituted(outputs, replacements)


def depends_on(outputs: Iterable[Variable], inputs: Iterable[Variable]) -> bool:
    return not set(inputs).isdisjoint(ancestors(outputs))


def evaluated(outputs: Sequence[Variable]) -> list[Array]:
    """The values of expressions that depend on data alone."""
    with pytensor_lock:
        return pytensor.function([], list(outputs), mode=_NUMPY, accept_inplace=True)()


class OverDraws:
    """A function of `inputs` that takes, and returns, arrays with a leading axis of draws.

    The `common` inputs come last, and are the same for every draw. `width` is about the size of the largest
    array that one draw needs.
    """

    def __init__(
        self,
        inputs: Sequence[Variable],
        outputs: Sequence[Variable],
        width: int,
        common: Sequence[Variable] = (),
    ) -> None:
        self._inputs, self._common, self._width = list(inputs), list(common), width
        with pytensor_lock:
            stable: Any = rewrite_graph(substituted(outputs, {}), include=_REWRITES)
            self._outputs = _inlined(stable)

    def __call__(self, *arguments: Array, columns: Any = None) -> list[Array]:
        """With `columns`, only those entries of each output's first axis are kept."""
        with pytensor_lock, np.errstate(all="ignore"):  # a function holds its arguments during a call
            if self._vectorised is not None:
                try:
                    return self._collect(self._vectorised, arguments, columns)
                except ValueError:  # a few graphs lose a broadcastable axis when they are vectorised
                    self._vectorised = None
            return self._collect(self._of_one_draw, arguments, columns)

    def _collect(self, function: Any, arguments: Sequence[Array], columns: Any) -> list[Array]:
        varying, common = arguments[: len(self._inputs)], arguments[len(self._inputs) :]
        count, is_vectorised = len(varying[0]), function is self._vectorised
        results: list[Array] = []
        for block in row_blocks(count, self._width, 2**16 if is_vectorised else 1):
            values = function(*(each[block if is_vectorised else block.start] for each in varying), *common)
            for at, (value, output) in enumerate(zip(values, self._outputs, strict=True)):
                value = value if np.ndim(value) > output.ndim else np.asarray(value)[None]
                value = value if columns is None else value[:, columns]
                if at == len(results):
                    results.append(np.empty((count, *value.shape[1:]), value.dtype))
                results[at][block] = value
        return results

    @cached_property
    def _vectorised(self) -> Any:
        stacked = {each: pt.tensor(dtype=each.dtype, shape=(None, *each.type.shape)) for each in self._inputs}
        try:
            return _numpy_function(
                [*stacked.values(), *self._common], vectorize_graph(self._outputs, stacked)
            )
        except (NotImplementedError, ValueError):  # as for a sparse matrix
            return None

    @cached_property
    def _of_one_draw(self) -> Any:
        return _numpy_function([*self._inputs, *self._common], self._outputs)


class Simulator:
    """Draws of a random `output`, one for each draw of `inputs`."""

    def __init__(self, inputs: Sequence[Variable], output: Variable) -> None:
        with pytensor_lock:
            self._function = pm.compile(
                list(inputs),
                _inlined(with_fixed_data([output]))[0],
                mode="FAST_COMPILE",
                on_unused_input="ignore",
            )

    def __call__(self, rng: np.random.Generator, *arguments: Array, columns: Any = ...) -> Array:
        with pytensor_lock, np.errstate(all="ignore"):
            for generator in self._function.get_shared():
                generator.set_value(np.random.default_rng(rng.integers(2**63)))
            return np.array([self._function(*draw)[columns] for draw in zip(*arguments, strict=True)])


def _inlined(outputs: list[Variable]) -> list[Variable]:
    """With each operation that is itself a graph, such as softmax, written out. Numba would compile it."""
    while node := next((each for each in toposort(outputs) if isinstance(each.op, OpFromGraph)), None):
        inner: Any = node.op
        outputs = substituted(outputs, dict(zip(node.outputs, inner.fgraph.bind(node.inputs), strict=True)))
    return outputs


def _numpy_function(inputs: list[Variable], outputs: Sequence[Variable]) -> Any:
    graph = FunctionGraph(inputs, list(outputs))
    for node in graph.toposort():
        # PyTensor has no NumPy function for these, and would loop over the elements in Python.
        if isinstance(node.op, Elemwise) and (function := _BY_NUMPY.get(type(node.op.scalar_op))):
            quick = Elemwise(node.op.scalar_op, nfunc_spec=(f"{__name__}.{function.__name__}", node.nin, 1))
            graph.replace(node.outputs[0], quick.make_node(*node.inputs).outputs[0])
    inputs = [pytensor.In(each, allow_downcast=True) for each in graph.inputs]
    return pytensor.function(inputs, graph.outputs, mode=_NUMPY, on_unused_input="ignore")


def _softplus(x: Array) -> Array:
    return np.logaddexp(0, x)


def _log1mexp(x: Array) -> Array:
    return np.where(x < -np.log(2), np.log1p(-np.exp(x)), np.log(-np.expm1(x)))


def _clip(x: Array, lowest: Array, highest: Array) -> Array:
    return np.clip(x, lowest, highest)


def _second(template: Array, values: Array) -> Array:
    return np.broadcast_arrays(template, values)[1]


_BY_NUMPY: dict[type, Any] = {Softplus: _softplus, Log1mexp: _log1mexp, Clip: _clip, Second: _second}
