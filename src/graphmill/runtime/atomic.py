"""Atomic updates of one array element, for functions that operators run on several threads.

Each returns the value the element had before. They work on one-dimensional arrays of integers or
floats, and only inside compiled functions.
"""

from typing import Any

from llvmlite import ir
from numba.core import errors, types
from numba.extending import intrinsic

from .lowering import element_pointer

__all__ = ["add", "bit_or", "compare_and_swap", "exchange", "max", "min"]


def _signature(array: Any, index: Any, operands: int) -> Any:
    numbers = (types.Integer, types.Float)
    if not (isinstance(array, types.Array) and array.ndim == 1 and isinstance(array.dtype, numbers)):
        raise errors.TypingError("an atomic needs a one-dimensional array of integers or floats")
    if not array.mutable:
        raise errors.TypingError("an atomic cannot change a read-only array")
    if not isinstance(index, types.Integer):
        raise errors.TypingError("an atomic needs an integer index")
    return array.dtype(array, types.intp, *[array.dtype] * operands)


def _read_modify_write(signed: str, unsigned: str, floating: str | None) -> Any:
    def update(_typing: Any, array: Any, index: Any, value: Any) -> Any:
        signature = _signature(array, index, 1)
        if isinstance(array.dtype, types.Integer):
            operation: str | None = signed if array.dtype.signed else unsigned
        else:
            operation = floating
        if operation is None:
            raise errors.TypingError("this atomic needs an array of integers")

        def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
            pointer = element_pointer(context, builder, array, args[0], [args[1]])
            return builder.atomic_rmw(operation, pointer, args[2], "seq_cst")

        return signature, generate

    update.__name__ = f"atomic_{signed}"  # fingerprints tell intrinsics apart by name
    return intrinsic(update)


add = _read_modify_write("add", "add", "fadd")
min = _read_modify_write("min", "umin", "fmin")
max = _read_modify_write("max", "umax", "fmax")
exchange = _read_modify_write("xchg", "xchg", "xchg")
bit_or = _read_modify_write("or", "or", None)


@intrinsic
def compare_and_swap(_typing: Any, array: Any, index: Any, expected: Any, value: Any) -> Any:
    """Store `value` if the element is `expected`, bit for bit."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        bits = ir.IntType(array.dtype.bitwidth)
        pointer = builder.bitcast(
            element_pointer(context, builder, array, args[0], [args[1]]), bits.as_pointer()
        )
        old, new = (builder.bitcast(operand, bits) for operand in args[2:])
        before = builder.extract_value(builder.cmpxchg(pointer, old, new, "seq_cst", "seq_cst"), 0)
        return builder.bitcast(before, args[2].type)

    return _signature(array, index, 2), generate
