"""Building blocks for the compiled loops, chosen to compile quickly and to vectorise."""

import math
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import get_cython_function_address, intrinsic, overload

from bayescompare.support.arrays import Array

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
_INTEGER = ir.IntType(32)

for _library, _name in ("blas", "sgemm"), ("blas", "dgemm"), ("lapack", "dpotrf"):
    _address = get_cython_function_address(f"scipy.linalg.cython_{_library}", _name)
    binding.add_symbol(f"bayescompare_{_name}", _address)


def _call_fortran(builder: Any, name: str, *values: Any) -> list[Any]:
    """Fortran takes a pointer to everything. Returns those pointers."""
    pointers = [v if v.type.is_pointer else cgutils.alloca_once_value(builder, v) for v in values]
    kind = ir.FunctionType(ir.VoidType(), [pointer.type for pointer in pointers])
    builder.call(cgutils.get_or_insert_function(builder.module, kind, f"bayescompare_{name}"), pointers)
    return pointers


def _letter(letter: str) -> Any:
    return ir.IntType(8)(ord(letter))


@_intrinsic
def multiply(
    _: Any, left: Any, right: Any, out: Any, rows: Any, shared: Any, columns: Any, flip: Any, adds: Any
) -> Any:
    """Write `left @ right` to `out`, by BLAS. `flip` transposes `right`, and `adds` keeps what `out` holds.

    Memory is C-ordered, and shapes are ignored: `left` is rows × shared, and `out` rows × columns.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        kinds, number = signature.args, context.get_value_type(left.dtype)
        a, b, c = (context.make_array(kinds[at])(context, builder, arguments[at]).data for at in range(3))
        m, k, n = (builder.trunc(size, _INTEGER) for size in arguments[3:6])
        is_flipped, is_added = arguments[6:]
        form, stride = (
            builder.select(is_flipped, _letter("t"), _letter("n")),
            builder.select(is_flipped, k, n),
        )
        kept = builder.select(is_added, number(1), number(0))
        name = "sgemm" if left.dtype == types.float32 else "dgemm"
        # Fortran sees each matrix transposed, so it is asked for rightᵀ·leftᵀ.
        _call_fortran(builder, name, form, _letter("n"), n, m, k, number(1), b, stride, a, k, kept, c, n)

    if all(array.layout == "C" and array.dtype == left.dtype for array in (left, right, out)):
        return types.void(left, right, out, *[types.int64] * 3, *[types.boolean] * 2), generate
    return None


@_intrinsic
def cholesky(_: Any, matrix: Any, size: Any) -> Any:
    """Replace the lower triangle of the first size × size entries by its factor. False if there is none."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(matrix)(context, builder, arguments[0])
        count, stride = (
            builder.trunc(n, _INTEGER) for n in (arguments[1], builder.extract_value(array.shape, 1))
        )
        status = _call_fortran(builder, "dpotrf", _letter("u"), count, array.data, stride, _INTEGER(0))[-1]
        return builder.icmp_signed("==", builder.load(status), _INTEGER(0))

    return (types.boolean(matrix, types.int64), generate) if matrix == types.float64[:, ::1] else None


@_intrinsic
def _never_inlined(_: Any) -> Any:
    """Marks the caller. LLVM would vectorise and unroll each copy of a loop, which takes seconds."""
    return types.void(), lambda context, builder, *_: builder.function.attributes.add("noinline")


@inner
def dot(first: Array, second: Array, count: int) -> float:
    _never_inlined()
    total = 0.0
    for k in range(count):
        total += first[k] * second[k]
    return total


@inner
def add(total: Array, factor: float, vector: Array, count: int) -> None:
    _never_inlined()
    for k in range(count):
        total[k] += factor * vector[k]


# The C library's exp and log1p take one number at a time. These series are as accurate, and LLVM turns
# them into vector instructions.


def exp(x: Any) -> Any:
    """For x ≤ 0. It stops falling before its products would be subnormal numbers, which are slow."""


def log1p(x: Any) -> Any:
    """For 0 ≤ x ≤ 1."""


@overload(exp, jit_options=_ALWAYS_INLINED)
def _choose_exp(x: Any) -> Any:
    real, lowest, terms = (single, -40, 8) if x == types.float32 else (np.float64, -300, 13)
    coefficients = np.array([1 / math.factorial(power) for power in reversed(range(terms))], real)

    def series(x: Any) -> Any:
        x = (x if x > real(lowest) else real(lowest)) * real(1 / math.log(2))
        whole = np.int32(x - real(0.5))
        rest, total = (x - real(whole)) * real(math.log(2)), coefficients[0]
        for at in range(1, terms):
            total = total * rest + coefficients[at]
        return total * _two_to_the(whole, total)

    return series


@overload(log1p, jit_options=_ALWAYS_INLINED)
def _choose_log1p(x: Any) -> Any:
    real, terms = (single, 7) if x == types.float32 else (np.float64, 16)
    coefficients = np.array([2 / (2 * power + 1) for power in reversed(range(terms))], real)

    def series(x: Any) -> Any:
        ratio, total = x / (real(2) + x), coefficients[0]  # the logarithm is 2·atanh(ratio)
        square = ratio * ratio
        for at in range(1, terms):
            total = total * square + coefficients[at]
        return total * ratio

    return series


@_intrinsic
def _two_to_the(_: Any, power: Any, like: Any) -> Any:
    """Writes the exponent's bits, in the precision of `like`."""
    bias, digits = (127, 23) if like == types.float32 else (1023, 52)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        integer = ir.IntType(like.bitwidth)
        exponent = builder.add(builder.sext(arguments[0], integer), integer(bias))
        return builder.bitcast(builder.shl(exponent, integer(digits)), context.get_value_type(like))

    return like(types.int32, like), generate
