"""Arithmetic on small float32 arrays, in forms that compile to vector instructions."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ....utils.jit import Compiler

Array = np.ndarray
LANES = 16  # numbers in a vector
# A wider tile keeps the multiply-add units busier, but only AVX-512 has the registers for its sums.
_WIDE = 2 * LANES if torch.backends.cpu.get_cpu_capability() == "AVX512" else LANES
_TILE_ROWS = 5  # with more, their addresses no longer fit in registers

# Nothing here allocates, and counting references to views would cost more than the views' use.
_COMPILER = Compiler(
    Path(__file__).parent.glob("*.py"), fastmath={"reassoc", "contract"}, _nrt=False
)
kernel, entry_point = _COMPILER.kernel, _COMPILER.entry_point
_intrinsic: Any = intrinsic(prefer_literal=True)  # its callers leave out the first argument


@_intrinsic
def _add_tile(_: Any, out: Any, left: Any, right: Any, top: Any, column: Any, width: Any) -> Any:
    """One tile of `add_product`, summed in registers. numba's own loops would sum in memory."""
    vector = ir.VectorType(ir.FloatType(), width.literal_value)
    first_lane = ir.Constant(ir.VectorType(ir.IntType(32), vector.count), None)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def indexed(kind: Any, value: Any) -> Callable[..., Any]:
            array = context.make_array(kind)(context, builder, value)
            return lambda *index: cgutils.get_item_pointer(context, builder, kind, array, index)

        out_at, left_at, right_at = map(indexed, signature.args[:3], args[:3])
        left_shape = context.make_array(left)(context, builder, args[1]).shape
        (height, depth), (top, column, _) = cgutils.unpack_tuple(builder, left_shape), args[3:]

        def vector_at(pointer: Any) -> Any:
            return builder.bitcast(pointer, vector.as_pointer())

        # Rows past the end repeat the last, and store the same sum over it.
        last = builder.sub(height, top.type(1))
        rows = [builder.add(top, top.type(offset)) for offset in range(_TILE_ROWS)]
        rows = [builder.select(builder.icmp_signed("<", row, last), row, last) for row in rows]
        places = [vector_at(out_at(row, column)) for row in rows]
        sums = [cgutils.alloca_once_value(builder, builder.load(at, align=4)) for at in places]
        with cgutils.for_range(builder, depth) as loop:
            shared = builder.load(vector_at(right_at(loop.index, column)), align=4)
            for row, total in zip(rows, sums, strict=True):
                factor = builder.load(left_at(row, loop.index))
                factor = builder.insert_element(vector(None), factor, top.type(0))
                factor = builder.shuffle_vector(factor, factor, first_lane)
                term = builder.fmul(factor, shared, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
        for place, total in zip(places, sums, strict=True):
            builder.store(builder.load(total), place, align=4)

    return types.void(out, left, right, types.intp, types.intp, width), generate


@kernel
def add_product(out: Array, left: Array, right: Array) -> None:
    """out += left @ right. The rows of `out` and `right` are contiguous, and whole vectors."""
    n_columns = out.shape[1]
    for top in range(0, len(out), _TILE_ROWS):
        for column in range(0, n_columns - _WIDE + 1, _WIDE):
            _add_tile(out, left, right, top, column, _WIDE)
        if n_columns % _WIDE:
            _add_tile(out, left, right, top, n_columns - LANES, LANES)


@kernel
def exp(x: np.float32) -> np.float32:
    """For x <= 0, to float32's precision. A call to the C library's would stop vectorisation."""
    x = max(x, np.float32(-30))  # e^-30 adds nothing to 1, and keeps products from underflowing
    twos = np.rint(x * np.float32(1 / np.log(2)))
    rest = x - twos * np.float32(np.log(2))
    series = np.float32(1)
    for order in range(6, 0, -1):
        series = np.float32(1) + series * rest * np.float32(1 / order)
    return series * np.int32((np.int32(twos) + 127) << 23).view(np.float32)


@kernel
def tanh(x: np.float32) -> np.float32:
    decay = exp(np.float32(-2) * abs(x))
    return np.copysign((np.float32(1) - decay) / (np.float32(1) + decay), x)


@kernel
def clear(out: Array) -> None:
    for i in range(out.size):
        out.flat[i] = 0


@kernel
def copy(out: Array, values: Array) -> None:
    for i in range(out.size):
        out.flat[i] = values.flat[i]


@kernel
def add(out: Array, values: Array) -> None:
    for i in range(out.size):
        out.flat[i] += values.flat[i]


@kernel
def transpose(out: Array, values: Array) -> None:
    """`out` may have further columns, which are left alone."""
    for column in range(values.shape[1]):
        for row in range(values.shape[0]):
            out[column, row] = values[row, column]
