"""Calling a loss's NumPy code from a compiled loop, for a loss that has no compiled kernel."""

import ctypes
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from bayescompare.solvers.compiled.primitives import inner
from bayescompare.solvers.losses import Loss
from bayescompare.support.arrays import Array

_INTERRUPTED, _DONE, _FAILED = range(3)
_ERRORS = [
    (_INTERRUPTED, KeyboardInterrupt, ()),
    (_FAILED, RuntimeError, ("The likelihood raised the exception that is printed above.",)),
]
_DOUBLES, _INTEGER = ctypes.POINTER(ctypes.c_double), ctypes.c_int64
_SIGNATURE = ctypes.CFUNCTYPE(None, *[_DOUBLES] * 4, *[_INTEGER] * 5, ctypes.POINTER(_INTEGER))
_intrinsic: Any = intrinsic  # its callers pass no typing context, which its annotations do not allow


class Callback:
    """`address` is valid for as long as this object lives. It is 0 for a loss that has a kernel."""

    def __init__(self, loss: Loss) -> None:
        self._function = None if loss.kernel else _SIGNATURE(lambda *arguments: _run(loss, *arguments))
        self.address = ctypes.cast(self._function or 0, ctypes.c_void_p).value or 0


def _run(loss: Loss, *arguments: Any) -> None:
    *arguments_of_loss, status = arguments
    try:
        _to_residuals(loss, *arguments_of_loss)
        status[0] = _DONE
    except KeyboardInterrupt:  # no exception can pass through compiled code, which raises its own instead
        pass
    except Exception:
        status[0] = _FAILED
        raise  # ctypes prints it


def _to_residuals(loss: Loss, *arguments: Any) -> None:
    scores, positions, counts, energy, first, last, stride, rows, wants_energy = arguments
    view = np.ctypeslib.as_array
    block = view(scores, (last, loss.outputs, stride))[first:, :, :rows]
    weights = view(counts, (rows,))
    losses, residuals = loss.take(view(positions, (rows,)).astype(np.intp)).evaluate(block)
    if not weights.all():  # a row of weight 0 must add nothing, even if its loss overflows
        losses[..., weights == 0] = residuals[..., weights == 0] = 0
    with np.errstate(all="ignore"):
        np.multiply(residuals, weights, out=block)
        if wants_energy:
            view(energy, (last,))[first:] += losses @ weights


@inner
def call_back(
    address: int, scores: Array, first: int, last: int, positions: Array, counts: Array, energy: Array
) -> None:
    """As `residuals.to_residuals`, in double precision, for the rows at these `positions` of the loss."""
    sizes = np.int64(first), np.int64(last), scores.shape[1], len(positions), len(energy)
    _call(address, scores, positions, counts, energy, sizes)


@_intrinsic
def _call(_: Any, address: Any, scores: Any, positions: Any, counts: Any, energy: Any, sizes: Any) -> Any:
    """Call the function at `address`, and raise according to the status that it writes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        status = cgutils.alloca_once_value(builder, ir.IntType(64)(_INTERRUPTED))
        values = [
            *(
                context.make_array(signature.args[at])(context, builder, arguments[at]).data
                for at in range(1, 5)
            ),
            *cgutils.unpack_tuple(builder, arguments[5]),
            status,
        ]
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), values)
        # A `raise` statement in compiled code cannot name KeyboardInterrupt.
        for code, error, message in _ERRORS:
            with builder.if_then(builder.icmp_signed("==", builder.load(status), ir.IntType(64)(code))):
                context.call_conv.return_user_exc(builder, error, message)

    return types.void(types.int64, scores, positions, counts, energy, sizes), generate
