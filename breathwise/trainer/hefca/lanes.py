"""Vector instructions for kernels, on blocks of 32 unsigned 16-bit lanes.

They are written as portable LLVM vectors, which become AVX-512, AVX2, SSE2 or NEON. Left to vectorise plain
loops, the compiler adds overlap checks and remainder loops that cost more than these short vectors do.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, register_model
from numpy.typing import NDArray

LANES = 32
LANE_BITS = 16
LANE_MAX = (1 << LANE_BITS) - 1
BLOCK_BYTES = LANES * LANE_BITS // 8

Vector = NDArray[np.uint16]

_LANES = ir.VectorType(ir.IntType(LANE_BITS), LANES)
_WIDE_LANES = ir.VectorType(ir.IntType(2 * LANE_BITS), LANES)
_LANE_PAIRS = ir.VectorType(ir.IntType(2 * LANE_BITS), LANES // 2)
_INTEGER = ir.IntType(64)


class _BlockType(types.Type):
    pass


register_model(_BlockType)(partial(models.PrimitiveModel, be_type=_LANES))

_BLOCK = _BlockType("Block")
_VECTOR = types.Array(types.uint16, 1, "C")


def aligned_zeros(n_vectors: int, n_lanes: int) -> Vector:
    """Vectors whose blocks each fill one cache line."""
    spare = np.zeros(n_vectors * n_lanes + LANES, dtype=np.uint16)
    start = -spare.ctypes.data % BLOCK_BYTES // spare.itemsize
    return spare[start : start + n_vectors * n_lanes].reshape(n_vectors, n_lanes)


def instruction(result: Any, *parameters: Any) -> Callable[[Callable[..., Any]], Any]:
    """Let kernels call a function of an LLVM builder and operands. An array arrives as its address."""

    def define(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            operands = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(parameters, values, strict=True)
            ]
            value = emit(builder, *operands)
            return context.get_dummy_value() if result is types.void else value

        typed = result(*parameters), generate
        typers = (lambda _: typed, lambda _, a: typed, lambda _, a, b: typed, lambda _, a, b, c: typed)
        return intrinsic(typers[len(parameters)])

    return define


def _block_address(builder: Any, vector: Any, block: Any) -> Any:
    return builder.bitcast(builder.gep(vector, [builder.mul(block, _INTEGER(LANES))]), _LANES.as_pointer())


def _call(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    function_type = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, function_type, name), operands)


def _constant(kind: Any, value: int) -> Any:
    return kind([value] * kind.count)


@instruction(_BLOCK, _VECTOR, types.int64)
def load(builder: Any, vector: Any, block: Any) -> Any:
    return builder.load(_block_address(builder, vector, block), align=2)


@instruction(types.void, _VECTOR, types.int64, _BLOCK)
def store(builder: Any, vector: Any, block: Any, lanes: Any) -> None:
    builder.store(lanes, _block_address(builder, vector, block), align=2)


@instruction(_BLOCK, types.int64)
def repeat(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_LANES(None), builder.trunc(value, _LANES.element), _INTEGER(0))
    return builder.shuffle_vector(first, first, _WIDE_LANES(None))


@instruction(_BLOCK, _BLOCK, _BLOCK)
def product(builder: Any, left: Any, right: Any) -> Any:
    """Multiply fractions of 65,536, rounding down."""
    wide = builder.mul(builder.zext(left, _WIDE_LANES), builder.zext(right, _WIDE_LANES))
    return builder.trunc(builder.lshr(wide, _constant(_WIDE_LANES, LANE_BITS)), _LANES)


@instruction(_BLOCK, _BLOCK, _BLOCK)
def larger(builder: Any, left: Any, right: Any) -> Any:
    return _call(builder, f"llvm.umax.v{LANES}i{LANE_BITS}", _LANES, left, right)


@instruction(_BLOCK, _BLOCK, _BLOCK)
def both_bits(builder: Any, left: Any, right: Any) -> Any:
    return builder.and_(left, right)


@instruction(_BLOCK, _BLOCK, _BLOCK)
def either_bits(builder: Any, left: Any, right: Any) -> Any:
    return builder.or_(left, right)


@instruction(_BLOCK, _BLOCK, _BLOCK)
def equal(builder: Any, left: Any, right: Any) -> Any:
    """1 in the lanes that are equal, else 0."""
    return builder.zext(builder.icmp_unsigned("==", left, right), _LANES)


@instruction(_BLOCK, _BLOCK, _BLOCK)
def accumulate(builder: Any, sums: Any, lanes: Any) -> Any:
    """Add lanes to running sums, which start as `repeat(0)` and take 32 bits for each pair of lanes."""
    pairs = builder.bitcast(lanes, _LANE_PAIRS)
    low = builder.and_(pairs, _constant(_LANE_PAIRS, LANE_MAX))
    high = builder.lshr(pairs, _constant(_LANE_PAIRS, LANE_BITS))
    return builder.bitcast(builder.add(builder.bitcast(sums, _LANE_PAIRS), builder.add(low, high)), _LANES)


@instruction(types.int64, _BLOCK)
def total(builder: Any, sums: Any) -> Any:
    """All that was accumulated, from at most 32,768 blocks."""
    wide = builder.zext(builder.bitcast(sums, _LANE_PAIRS), ir.VectorType(_INTEGER, _LANE_PAIRS.count))
    return _call(builder, f"llvm.vector.reduce.add.v{_LANE_PAIRS.count}i{_INTEGER.width}", _INTEGER, wide)
