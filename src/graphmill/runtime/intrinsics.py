"""Machine operations that Python has no syntax for. They work only inside compiled code."""

import platform
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from .lowering import element_pointer

_I32, _I64 = ir.IntType(32), ir.IntType(64)


def call_external(builder: Any, name: str, result: Any, args: list[Any]) -> Any:
    function_type = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, function_type, name), args)


def array_at(context: Any, builder: Any, array_type: Any, pointer: Any, length: int) -> Any:
    """A one-dimensional array over memory that something else owns."""
    element = context.get_data_type(array_type.dtype)
    size = _I64(context.get_abi_sizeof(element))
    array = context.make_array(array_type)(context, builder)
    data = builder.bitcast(pointer, element.as_pointer())
    context.populate_array(
        array, data=data, shape=[_I64(length)], strides=[size], itemsize=size, meminfo=None
    )
    return array._getvalue()


def _prefetcher(locality: int) -> Any:
    def load(_typing: Any, array: Any, index: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
            data = context.make_array(array)(context, builder, args[0]).data
            address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
            call_external(
                builder, "llvm.prefetch.p0", ir.VoidType(), [address, _I32(0), _I32(locality), _I32(1)]
            )
            return context.get_dummy_value()

        return types.none(array, types.intp), generate

    load.__name__ = f"prefetch_{locality}"  # fingerprints tell intrinsics apart by name
    return intrinsic(load)


# Each starts loading `array[index]`, and is safe with any index. The second stops short of the first-level
# cache, which lets many more loads be under way at once.
prefetch = _prefetcher(3)
prefetch_far = _prefetcher(2)


@intrinsic
def fused_multiply_add(_typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, rounded once."""
    return types.float64(*[types.float64] * 3), lambda _context, builder, _signature, args: builder.fma(*args)


@intrinsic
def load_shared(_typing: Any, array: Any, index: Any) -> Any:
    """Read an integer that another thread may be changing; the compiler may not reuse an older read."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        pointer = element_pointer(context, builder, array, args[0], [args[1]])
        return builder.load_atomic(pointer, "seq_cst", array.dtype.bitwidth // 8)

    return array.dtype(array, types.intp), generate


@intrinsic
def spin_pause(_typing: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, _args: Any) -> Any:
        if platform.machine().lower() in ("x86_64", "amd64"):
            call_external(builder, "llvm.x86.sse2.pause", ir.VoidType(), [])
        return context.get_dummy_value()

    return types.none(), generate


@intrinsic
def count_ones(_typing: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda _context, builder, _signature, args: builder.ctpop(args[0])


@intrinsic
def trailing_zeros(_typing: Any, word: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.false_bit)

    return types.int64(types.int64), generate


@intrinsic(prefer_literal=True)
def stack_array(_typing: Any, length: Any, dtype: Any) -> Any:
    """An uninitialised array of constant length that lives until the function returns."""
    if not isinstance(length, types.IntegerLiteral):
        return None
    array_type = types.Array(dtype.dtype, 1, "C")

    def generate(context: Any, builder: Any, _signature: Any, _args: Any) -> Any:
        with builder.goto_entry_block():
            memory = builder.alloca(context.get_data_type(array_type.dtype), size=length.literal_value)
        return array_at(context, builder, array_type, memory, length.literal_value)

    return array_type(length, dtype), generate


@intrinsic
def widen(_typing: Any, number: Any) -> Any:
    """A float as float64, uint64 as it is, and any other integer or a truth value as int64."""
    wide = (
        types.float64
        if isinstance(number, types.Float)
        else number
        if number == types.uint64
        else types.int64
    )
    return wide(wide), lambda _context, _builder, _signature, args: args[0]


@intrinsic
def kind_and_bits(_typing: Any, wide: Any) -> Any:
    """NumPy's letter for the kind of a 64-bit number, as a code, and its bits as an int64."""
    kind = ord("f" if wide == types.float64 else "u" if wide == types.uint64 else "i")

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.make_tuple(
            builder, signature.return_type, [_I64(kind), builder.bitcast(args[0], _I64)]
        )

    return types.UniTuple(types.int64, 2)(wide), generate
