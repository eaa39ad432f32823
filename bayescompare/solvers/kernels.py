"""Building blocks for the compiled loops, chosen to compile quickly and to vectorise."""

import math
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import get_cython_function_address, intrinsic, overload

OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},  # but infinities count: they refuse a point
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,  # nothing here allocates, and counting references would double the compile time
}
_ALWAYS_INLINED: Any = OPTIONS | {"forceinline": True}
inner: Any = njit(no_cpython_wrapper=True, **OPTIONS)  # type: ignore[call-overload]
inlined = njit(inline="always", **OPTIONS)  # Numba compiles a function again for each level above it
single: Any = np.float32
_intrinsic: Any = intrinsic  # its callers pass no typing context, which its annotations do not allow
_LOWEST = -40.0  # exp() of less adds nothing to 1, and would lead to subnormal numbers, which are slow

for _name in ("sgemm", "dgemm"):
    binding.add_symbol(
        f"bayescompare_{_name}", get_cython_function_address("scipy.linalg.cython_blas", _name)
    )


@_intrinsic
def multiply(
    _: Any, left: Any, right: Any, out: Any, rows: Any, shared: Any, columns: Any, flip: Any, add: Any
) -> Any:
    """Write or `add` `left @ right`, or `left @ right.T` if `flip`, to `out`: BLAS, on C-ordered memory.

    The arrays' own shapes are ignored: `left` is rows × shared, and `out` rows × columns.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        kinds, number, count = signature.args, context.get_value_type(left.dtype), ir.IntType(32)
        a, b, c = (context.make_array(kinds[at])(context, builder, arguments[at]).data for at in range(3))
        m, k, n = (builder.trunc(size, count) for size in arguments[3:6])
        is_flipped, is_added = arguments[6:]
        no, yes = (ir.IntType(8)(ord(letter)) for letter in "nt")
        # Fortran sees each matrix transposed, so it is asked for rightᵀ·leftᵀ.
        values = [
            builder.select(is_flipped, yes, no),
            no,
            n,
            m,
            k,
            number(1),
            b,
            builder.select(is_flipped, k, n),
        ]
        values += [a, k, builder.select(is_added, number(1), number(0)), c, n]
        pointers = [v if v in (a, b, c) else cgutils.alloca_once_value(builder, v) for v in values]
        name = "bayescompare_sgemm" if left.dtype == types.float32 else "bayescompare_dgemm"
        kind = ir.FunctionType(ir.VoidType(), [pointer.type for pointer in pointers])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, name), pointers)

    if all(array.layout == "C" and array.dtype == left.dtype for array in (left, right, out)):
        return types.void(left, right, out, *[types.int64] * 3, *[types.boolean] * 2), generate
    return None


# The C library's exp and log1p take one number at a time. In single precision these series are as
# accurate, and LLVM turns them into vector instructions.


def exp(x: Any) -> Any:
    """For x ≤ 0."""


def log1p(x: Any) -> Any:
    """For 0 ≤ x ≤ 1."""


@overload(exp, jit_options=_ALWAYS_INLINED)
def _choose_exp(x: Any) -> Any:
    def series(x: Any) -> Any:
        x = (x if x > single(_LOWEST) else single(_LOWEST)) * single(1 / math.log(2))
        whole = np.int32(x - single(0.5))
        rest = (x - single(whole)) * single(math.log(2))
        high = single(1 / 24) + rest * (single(1 / 120) + rest * (single(1 / 720) + rest * single(1 / 5040)))
        low = single(1) + rest * (single(1) + rest * (single(1 / 2) + rest * (single(1 / 6) + rest * high)))
        return low * _two_to_the(whole)

    def exact(x: Any) -> Any:
        return math.exp(x)

    return series if x == types.float32 else exact


@overload(log1p, jit_options=_ALWAYS_INLINED)
def _choose_log1p(x: Any) -> Any:
    def series(x: Any) -> Any:
        ratio = x / (single(2) + x)  # the logarithm is 2·atanh(ratio)
        square = ratio * ratio
        high = single(2 / 9) + square * (single(2 / 11) + square * single(2 / 13))
        middle = single(2 / 5) + square * (single(2 / 7) + square * high)
        return ratio * (single(2) + square * (single(2 / 3) + square * middle))

    def exact(x: Any) -> Any:
        return math.log1p(x)

    return series if x == types.float32 else exact


@_intrinsic
def _two_to_the(_: Any, power: Any) -> Any:
    """Writes the exponent's bits."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        integer = arguments[0].type
        bits = builder.shl(builder.add(arguments[0], integer(127)), integer(23))
        return builder.bitcast(bits, context.get_value_type(types.float32))

    return types.float32(types.int32), generate
