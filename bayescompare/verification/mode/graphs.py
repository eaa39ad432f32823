"""An interpreter that evaluates a PyTensor graph with NumPy, without compiling it.

A search needs only a few dozen evaluations, which cost far less than compilation would. Inputs may have a
leading batch axis, which turns many Hessian-vector products into one matrix product.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pymc.logprob.utils import CheckParameterValue
from pytensor import scalar
from pytensor.compile.builders import OpFromGraph
from pytensor.compile.sharedvalue import SharedVariable
from pytensor.conditional.op import IfElse
from pytensor.graph.basic import Apply, Constant, Variable
from pytensor.graph.op import HasInnerGraph
from pytensor.graph.traversal import toposort
from pytensor.scalar.loop import ScalarLoop
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.elemwise import DimShuffle, Elemwise
from pytensor.tensor.math import Dot, Sum
from pytensor.tensor.subtensor import AdvancedIncSubtensor
from pytensor.tensor.utils import import_func_from_string
from scipy import sparse

from bayescompare.support.arrays import Array

type Kernel = Callable[..., Sequence[Any]]

# PyTensor's own Python versions of these go one element at a time.
_ELEMENTWISE: dict[type, Callable[..., Array]] = {
    scalar.Add: lambda *terms: reduce(np.add, terms),
    scalar.Mul: lambda *factors: reduce(np.multiply, factors),
    scalar.Second: lambda like, value: np.broadcast_arrays(like, value)[1],
    scalar.Softplus: lambda value: np.logaddexp(0, value),
    scalar.Clip: np.clip,
    scalar.Cast: np.asarray,
    scalar.Identity: np.asarray,
}


def applies(variable: Any, operation: Any) -> bool:
    """Whether the variable is the result of an operation of this type, elementwise or not."""
    op = variable.owner and variable.owner.op
    return isinstance(op.scalar_op if isinstance(op, Elemwise) else op, operation)


class Program:
    """`outputs` as a function of `inputs`. Those in `batched` take one more, leading, axis.

    `real` is the floating-point type to compute in; `np.longdouble` gives a few more digits.
    With `derivative`, a product or a quotient is 0 wherever a factor is, even if another is not finite.
    """

    def __init__(
        self,
        inputs: Sequence[Variable],
        outputs: Sequence[Variable],
        batched: Sequence[Variable] = (),
        real: type = np.float64,
        derivative: bool = False,
    ) -> None:
        self.inputs, self.outputs = list(inputs), list(outputs)
        self.batched = set(batched)
        self._derivative = derivative
        self.largest = 1  # cells in the largest intermediate so far
        nodes = _needed(self.inputs, self.outputs)
        read = [variable for node in nodes for variable in _operands(node)] + self.outputs
        self._fixed: dict[Variable, Any] = {
            leaf: _value_of(leaf) for leaf in read if isinstance(leaf, Constant | SharedVariable)
        }
        varying = [node for node in nodes if not self._folded(node)]

        last_reader = {variable: node for node in varying for variable in _operands(node)}
        self._fixed = {v: value for v, value in self._fixed.items() if v in last_reader or v in self.outputs}
        self._steps = []
        for node in varying:
            operands = _operands(node)
            flags = [variable in self.batched for variable in operands]
            if any(flags):
                self.batched.update(node.outputs)
            last_used = {v for v in operands if last_reader[v] is node and v not in self.outputs}
            kernel = _batch_kernel(node, flags) if any(flags) else _kernel(node, real)
            self._steps.append((kernel, operands, node, last_used))

    def __call__(self, *arguments: Any) -> list[Any]:
        results = self._run(arguments, zero_absorbs=False)
        if self._derivative and any(np.isnan(result).any() for result in results):
            return self._run(arguments, zero_absorbs=True)
        return results

    def _run(self, arguments: Sequence[Any], zero_absorbs: bool) -> list[Any]:
        values = self._fixed | dict(zip(self.inputs, arguments, strict=True))
        with np.errstate(all="ignore"):
            for kernel, operands, node, last_used in self._steps:
                given = [values[variable] for variable in operands]
                results = kernel(*given)
                if zero_absorbs:
                    results = _with_zero_factors(node, given, results)
                values.update(zip(node.outputs, results, strict=True))
                self.largest = max(self.largest, getattr(results[0], "size", 1))
                for variable in last_used:
                    del values[variable]
        return [values[variable] for variable in self.outputs]

    def _folded(self, node: Apply) -> bool:
        """Constant folding: evaluate now a node that depends on no input, and say whether it was one."""
        if any(variable not in self._fixed for variable in _operands(node)):
            return False
        with np.errstate(all="ignore"):
            given = [self._fixed[variable] for variable in _operands(node)]
            results = _kernel(node)(*given)
        if self._derivative:
            results = _with_zero_factors(node, given, results)
        self._fixed.update(zip(node.outputs, results, strict=True))
        return True


def _with_zero_factors(node: Apply, operands: list[Any], results: Sequence[Any]) -> Sequence[Any]:
    """Define 0 times infinity as 0, which the chain rule meets where a term does not depend on a parameter.

    That happens in the branch of a `where` that is not taken, and in `rate * 0` or `0**k`.
    """
    if not applies(node.outputs[0], scalar.Mul | scalar.TrueDiv) or not np.isnan(results[0]).any():
        return results
    factors = operands if applies(node.outputs[0], scalar.Mul) else [operands[0], ~np.isinf(operands[1])]
    return [np.where(reduce(np.logical_or, [factor == 0 for factor in factors]), 0, results[0])]


def _needed(inputs: list[Variable], outputs: list[Variable]) -> list[Apply]:
    """The nodes on which the outputs depend, in topological order."""
    wanted, nodes = set(outputs), []
    for node in reversed(list(toposort(outputs, blockers=inputs))):
        if not wanted.isdisjoint(node.outputs):
            wanted.update(_operands(node))
            nodes.append(node)
    return nodes[::-1]


def _operands(node: Apply) -> list[Variable]:
    return node.inputs[1:] if _fills_known_shape(node) else node.inputs


def _fills_known_shape(node: Any) -> bool:
    """Whether a node uses an operand only for a shape that is already known, so that it need not be run."""
    is_fill = isinstance(node.op, Elemwise) and isinstance(node.op.scalar_op, scalar.Second)
    return is_fill and None not in node.outputs[0].type.shape


def _value_of(leaf: Any) -> Any:
    return leaf.data if isinstance(leaf, Constant) else leaf.get_value()


def _kernel(node: Any, real: type = np.float64) -> Kernel:
    op = node.op
    if elementwise := _elementwise(node, real):
        return elementwise
    if isinstance(op, Sum) and node.inputs[0].dtype == "float64":
        return lambda value: [np.asarray(np.sum(value, op.axis))]
    if isinstance(op, CheckParameterValue):
        return lambda value, *conditions: [value]  # callers test the conditions themselves
    if isinstance(op, Elemwise) and isinstance(op.scalar_op, ScalarLoop):
        return _loop(op.scalar_op)
    if isinstance(op, IfElse):
        return lambda condition, *branches: branches[: op.n_outs] if condition else branches[op.n_outs :]
    if isinstance(op, OpFromGraph):
        return Program(op.inner_inputs, op.inner_outputs, real=real)
    if isinstance(op, Blockwise) and isinstance(op.core_op, Dot):
        return lambda left, right: [left @ right]
    if isinstance(op, AdvancedIncSubtensor) and _adds_whole_rows(node):
        return _add_rows
    if isinstance(op, HasInnerGraph | Blockwise):
        inputs = [variable.type() for variable in node.inputs]
        outputs = node.op.make_node(*inputs).outputs
        return pytensor.function(inputs, outputs, mode="FAST_COMPILE", on_unused_input="ignore")

    def perform(*values: Any) -> list[Any]:
        storage: list[list[Any]] = [[None] for _ in node.outputs]
        op.perform(node, list(values), storage)
        return [cell[0] for cell in storage]

    return perform


def _loop(loop: Any) -> Kernel:
    """A series, such as a derivative of the incomplete gamma function, summed for all elements at once."""
    arrays = {variable: pt.vector(dtype=variable.dtype) for variable in loop.inputs}
    for node in toposort(loop.outputs):
        operands = [arrays[v] if v in arrays else pt.constant(_value_of(v)) for v in node.inputs]
        arrays.update(zip(node.outputs, Elemwise(node.op).make_node(*operands).outputs, strict=True))
    body = Program([arrays[v] for v in loop.inputs], [arrays[v] for v in loop.outputs])
    carried = len(loop.outputs) - loop.is_while

    def run(*values: Any) -> list[Any]:
        shape = np.broadcast_shapes(*map(np.shape, values))
        steps, *state = (np.broadcast_to(value, shape).flatten() for value in values)
        done = np.zeros(len(steps), bool)
        for step in range(steps.max(initial=0)):
            if not (running := ~done & (step < steps)).any():
                break
            results = body(*[part[running] for part in state])
            for part, result in zip([*state[:carried], done], results, strict=False):
                part[running] = result
        return [part.reshape(shape) for part in [*state[:carried], done][: len(loop.outputs)]]

    return run


def _adds_whole_rows(node: Any) -> bool:
    op, (target, rows, *indices) = node.op, node.inputs
    is_plain = tuple(op.idx_list) == (0,) and not (op.set_instead_of_inc or op.ignore_duplicates)
    return is_plain and indices[0].ndim == 1 and "int" in indices[0].dtype and rows.ndim == target.ndim


def _add_rows(target: Array, rows: Array, index: Array) -> list[Array]:
    """The gradient of an indexing such as `mean[y]`, several times faster than by `np.add.at`."""
    count, width = len(index), int(np.prod(target.shape[1:]))
    gather = sparse.csc_array(
        (np.ones(count), index.astype(int) % len(target), np.arange(count + 1)), (len(target), count)
    )
    rows = np.broadcast_to(rows, (count, *target.shape[1:])).reshape(count, width)
    return [target + (gather @ rows).reshape(target.shape)]


def _elementwise(node: Any, real: type = np.float64) -> Kernel | None:
    if not isinstance(node.op, Elemwise) or len(node.outputs) > 1:
        return None
    operation, dtype = node.op.scalar_op, node.outputs[0].type.dtype
    function = _ELEMENTWISE.get(type(operation))
    if function is None:
        name, arity, _ = getattr(operation, "nfunc_spec", None) or ("", 0, 0)
        if arity != len(node.inputs):
            return None
        function = import_func_from_string(name)
    if _fills_known_shape(node):
        function = partial(function, np.broadcast_to(0.0, node.outputs[0].type.shape))
    if dtype != "float64":
        return lambda *values: [np.asarray(function(*values), dtype)]
    # Inputs are cast first, as NumPy would work on small integers in half precision.
    return lambda *values: [np.asarray(function(*[np.asarray(value, real) for value in values]))]


def _batch_kernel(node: Apply, batched: list[bool]) -> Kernel:
    op = node.op
    if elementwise := _elementwise(node):
        return elementwise  # inputs have equal rank, so the batch axis broadcasts
    if isinstance(op, DimShuffle):
        order = [0, *(axis + 1 for axis in (*op.shuffle, *op.drop))]
        added = tuple(axis + 1 for axis in op.augment)
        dropped = tuple(range(len(op.shuffle) + 1, len(order)))
        return lambda value: [np.expand_dims(value.transpose(order).squeeze(dropped), added)]
    if isinstance(op, Sum):
        axes = tuple(axis + 1 for axis in (range(node.inputs[0].type.ndim) if op.axis is None else op.axis))
        return lambda value: [value.sum(axes)]
    if isinstance(op, Dot) and batched == [False, True]:
        return lambda left, right: [np.tensordot(right, left, (1, 1)).swapaxes(1, 2)]
    if isinstance(op, Dot) and batched == [True, False]:
        return lambda left, right: [np.tensordot(left, right, 1)]
    kernel = _kernel(node)

    def one_by_one(*values: Any) -> list[Any]:
        results = [
            kernel(*[value[i, ...] if flag else value for value, flag in zip(values, batched, strict=True)])
            for i in range(len(values[batched.index(True)]))
        ]
        return [np.stack(parts) for parts in zip(*results, strict=True)]

    return one_by_one
