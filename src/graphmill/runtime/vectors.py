"""Rows of float32 held in registers. They work only inside compiled code.

A vector may be wider than the processor's: LLVM splits it. That keeps a whole row of features in
registers across a loop, which the auto-vectoriser will not do. Widths must be constants.
"""

import math
from typing import Any

from llvmlite import binding, ir
from numba.core import cgutils, config, types
from numba.extending import intrinsic, models, register_model

from .intrinsics import call_external
from .lowering import element_pointer

_FEATURES = binding.get_host_cpu_features().flatten() if config.CPU_FEATURES is None else config.CPU_FEATURES
HAS_WIDE_REGISTERS = "+avx512f" in _FEATURES
_F32, _I32, _I64 = ir.FloatType(), ir.IntType(32), ir.IntType(64)


class Vector(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Vector({width})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(_F32, vector.width))


def _spread(builder: Any, scalar: Any, width: int) -> Any:
    one = builder.insert_element(ir.VectorType(scalar.type, 1)(ir.Undefined), scalar, _I32(0))
    return builder.shuffle_vector(one, one, ir.VectorType(_I32, width)(None))


def first_lanes(builder: Any, count: Any, width: int) -> Any:
    lanes = ir.VectorType(_I32, width)(list(range(width)))
    return builder.icmp_signed("<", lanes, _spread(builder, builder.trunc(count, _I32), width))


def element_address(context: Any, builder: Any, array_type: Any, array: Any, index: Any, count: Any) -> Any:
    element_pointer(context, builder, array_type, array, [builder.add(index, builder.sub(count, _I64(1)))])
    return element_pointer(context, builder, array_type, array, [index])  # each checks, where bounds are on


def _load(builder: Any, address: Any, mask: Any) -> Any:
    kind = ir.VectorType(_F32, mask.type.count)
    name = f"llvm.masked.load.v{kind.count}f32.p0"
    return call_external(builder, name, kind, [address, _I32(4), mask, kind(None)])


def _multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    suffix = f"v{a.type.count}f32" if isinstance(a.type, ir.VectorType) else "f32"
    return call_external(builder, f"llvm.fmuladd.{suffix}", a.type, [a, b, c])


@intrinsic(prefer_literal=True)
def filled(_typing: Any, width: Any, _value: Any) -> Any:
    if not isinstance(width, types.IntegerLiteral):
        return None
    size = width.literal_value
    return Vector(size)(width, types.float32), lambda _c, builder, _s, args: _spread(builder, args[1], size)


@intrinsic
def load(_typing: Any, like: Any, array: Any, _index: Any, _count: Any) -> Any:
    """`count` values from `array[index]` on, then zeros, in a vector as wide as `like`."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        address = element_address(context, builder, array, *args[1:])
        return _load(builder, address, first_lanes(builder, args[3], like.width))

    return like(like, array, types.int64, types.int64), generate


@intrinsic
def store(_typing: Any, vector: Any, array: Any, _index: Any, _count: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        address, mask = (
            element_address(context, builder, array, *args[1:]),
            first_lanes(builder, args[3], vector.width),
        )
        name = f"llvm.masked.store.v{vector.width}f32.p0"
        call_external(builder, name, ir.VoidType(), [args[0], address, _I32(4), mask])
        return context.get_dummy_value()

    return types.none(vector, array, types.int64, types.int64), generate


@intrinsic
def scaled(_typing: Any, vector: Any, _factor: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.fmul(args[0], _spread(builder, args[1], vector.width))

    return vector(vector, types.float32), generate


@intrinsic
def add_scaled(_typing: Any, total: Any, _vector: Any, _factor: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return _multiply_add(builder, args[1], _spread(builder, args[2], total.width), args[0])

    return total(total, total, types.float32), generate


@intrinsic
def greater(_typing: Any, vector: Any, _other: Any) -> Any:
    """The larger of each pair. A NaN in either wins."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        one, other = args
        keeps = builder.or_(builder.fcmp_ordered(">", one, other), builder.fcmp_unordered("uno", one, one))
        return builder.select(keeps, one, other)

    return vector(vector, vector), generate


@intrinsic
def rectified(_typing: Any, vector: Any, _slope: Any) -> Any:
    """Negative values times `slope`."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        values, zero = args[0], args[0].type(None)
        bent = _multiply_add(builder, values, _spread(builder, args[1], vector.width), zero)  # never -0.0
        return builder.select(builder.fcmp_ordered("<", values, zero), bent, values)

    return vector(vector, types.float32), generate


@intrinsic(prefer_literal=True)
def multiply_tile(_typing: Any, rows: Any, like: Any, left: Any, right: Any, tile: Any, place: Any) -> Any:
    """A tile of `left @ right`, both flat, with every partial sum in a register.

    `place` is (first row, last row, depth, first column, columns wanted, width of `right`). `tile` gets
    `rows` vectors like `like`; rows past the last repeat it.
    """
    if not isinstance(rows, types.IntegerLiteral):
        return None

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        first, last, depth, column, count, stride = cgutils.unpack_tuple(builder, args[5])
        kind, mask = ir.VectorType(_F32, like.width), first_lanes(builder, count, like.width)
        numbers = [builder.add(first, _I64(row)) for row in range(rows.literal_value)]
        numbers = [builder.select(builder.icmp_signed("<", row, last), row, last) for row in numbers]
        starts = [
            element_address(context, builder, left, args[2], builder.mul(row, depth), depth)
            for row in numbers
        ]
        sums = [cgutils.alloca_once_value(builder, kind(None)) for _ in starts]
        with cgutils.for_range(builder, depth) as loop:
            index = builder.add(builder.mul(loop.index, stride), column)
            factors = _load(builder, element_address(context, builder, right, args[3], index, count), mask)
            for start, total in zip(starts, sums, strict=True):
                value = _spread(builder, builder.load(builder.gep(start, [loop.index])), like.width)
                builder.store(_multiply_add(builder, value, factors, builder.load(total)), total)
        for row, total in enumerate(sums):
            address = element_address(
                context, builder, tile, args[4], _I64(row * like.width), _I64(like.width)
            )
            builder.store(builder.load(total), builder.bitcast(address, kind.as_pointer()), align=4)
        return context.get_dummy_value()

    return types.none(rows, like, left, right, tile, types.UniTuple(types.int64, 6)), generate


_LOWEST_POWER, _ROUNDER = -80.0, 1.5 * 2**23  # adding the second leaves a whole number in the low bits
_LN2_HIGH = 0.693359375  # so few bits that multiples of it are exact


@intrinsic
def decay(_typing: Any, _power: Any) -> Any:
    """e to a power of at most 0, within 3e-7, with no call and no branch. It stops falling at e^-80."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        lowest = _F32(_LOWEST_POWER)
        power = builder.select(builder.fcmp_ordered("<", args[0], lowest), lowest, args[0])
        rounded = _multiply_add(builder, power, _F32(1 / math.log(2)), _F32(_ROUNDER))
        twos = builder.fsub(rounded, _F32(_ROUNDER))
        rest = _multiply_add(builder, twos, _F32(-_LN2_HIGH), power)
        rest = _multiply_add(builder, twos, _F32(_LN2_HIGH - math.log(2)), rest)
        series = _F32(1 / math.factorial(6))
        for order in reversed(range(6)):
            series = _multiply_add(builder, series, rest, _F32(1 / math.factorial(order)))
        exponent = builder.shl(builder.add(builder.bitcast(rounded, _I32), _I32(127)), _I32(23))
        return builder.fmul(series, builder.bitcast(exponent, _F32))

    return types.float32(types.float32), generate


RUN_STEP = 8


def _load_whole(context: Any, builder: Any, array_type: Any, array: Any, index: Any, kind: Any) -> Any:
    address = element_address(context, builder, array_type, array, index, _I64(kind.count))
    return builder.load(builder.bitcast(address, kind.as_pointer()), align=4)


def _sum_of_lanes(builder: Any, lanes: Any) -> Any:
    while half := lanes.type.count // 2:
        low, high = (ir.VectorType(_I32, half)(list(range(first, first + half))) for first in (0, half))
        lanes = builder.fadd(*(builder.shuffle_vector(lanes, lanes, part) for part in (low, high)))
    return builder.extract_element(lanes, _I32(0))


@intrinsic
def run_total(_typing: Any, array: Any, _index: Any, _count: Any) -> Any:
    """The sum of `count` floats of either width, with no branch if there are at most RUN_STEP.

    It reads, and ignores, up to RUN_STEP values after them.
    """

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        kind = ir.VectorType(context.get_data_type(array.dtype), RUN_STEP)

        def step_masked(offset: Any) -> Any:
            wanted = first_lanes(builder, builder.sub(args[2], offset), RUN_STEP)
            step = _load_whole(context, builder, array, args[0], builder.add(args[1], offset), kind)
            return builder.select(wanted, step, kind(None))

        sums = cgutils.alloca_once_value(builder, step_masked(_I64(0)))
        with cgutils.for_range_slice(builder, _I64(RUN_STEP), args[2], _I64(RUN_STEP)) as (offset, _):
            builder.store(builder.fadd(builder.load(sums), step_masked(offset)), sums)
        return _sum_of_lanes(builder, builder.load(sums))

    return array.dtype(array, types.int64, types.int64), generate


@intrinsic
def dot_product(_typing: Any, array: Any, _one: Any, _other: Any, _count: Any) -> Any:
    """Of the runs of floats that start at two indices. `count` must be a multiple of 32."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        kind = ir.VectorType(context.get_data_type(array.dtype), 32)
        sums = cgutils.alloca_once_value(builder, kind(None))
        with cgutils.for_range_slice(builder, _I64(0), args[3], _I64(kind.count)) as (offset, _):
            one, other = (
                _load_whole(context, builder, array, args[0], builder.add(first, offset), kind)
                for first in args[1:3]
            )
            builder.store(builder.fadd(builder.load(sums), builder.fmul(one, other)), sums)
        return _sum_of_lanes(builder, builder.load(sums))

    return array.dtype(array, types.int64, types.int64, types.int64), generate
