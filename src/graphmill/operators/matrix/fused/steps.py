"""The compiled side of a program: each step works on a tile of rows and one panel of columns.

A step is a row of numbers: the address of its kernel, its operands and its settings. Calling by address lets
any steps share a loop, while each kernel is compiled only for its own panel. Widths are padded to whole
panels, because a masked load or store costs several plain ones on some processors.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from ....graph.packed_loops import load_codes
from ....runtime.arrays import Array
from ....runtime.intrinsics import array_at, prefetch_far, stack_array
from ....runtime.jit import helper, kernel
from ....runtime.parallel import parallel
from ....runtime.vectors import add_scaled, filled, load, multiply_tile, scaled, store
from ...balance import row_at
from ..finish import bend, finished
from ..gather_loops import ATTENTION, Gather, row_reducer
from ..gemm import TILES
from ..operands import LINE

TILE_FLOATS = 1 << 15  # of the scratch memory on each thread's stack
_STACK_FLOATS = TILE_FLOATS + LINE
SCRATCH = -1  # as a slot

# An operand is its slot, the bytes from that slot's base, the elements from there on, and those in a row.
OPERANDS = ("out", "x", "add", "scale", "bias", "offsets", "columns", "values")
WHOLE_NUMBERS = ("count", "heads", "head", "averages", "ahead", "curve")
REAL_NUMBERS = ("add_factor", "slope", "score_slope")
_OUT, _X, _ADD, _SCALE, _BIAS, _OFFSETS, _COLUMNS, _VALUES, _COUNT = range(1, 37, 4)
_HEADS, _HEAD, _AVERAGES, _AHEAD, _CURVE, _ADD_FACTOR, _SLOPE, _SCORE_SLOPE = range(_COUNT + 1, _COUNT + 9)
_BYTES, _LENGTH, _STRIDE = 1, 2, 3

_VECTOR = 8  # floats that a copy moves at once
_F32 = np.float32
_NUMBERS = types.Array(types.int64, 1, "C")
_PARAMETERS = _NUMBERS, _NUMBERS, types.int64, types.int64, types.int64


@intrinsic
def _array(_typing: Any, _span: Any, dtype: Any) -> Any:
    """From an address and a length."""
    array_type = types.Array(dtype.dtype, 1, "C")

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        address, length = cgutils.unpack_tuple(builder, args[0])
        empty = array_at(context, builder, array_type, builder.inttoptr(address, cgutils.voidptr_t), 0)
        array = context.make_array(array_type)(context, builder, empty)
        array.nitems, array.shape = length, cgutils.pack_array(builder, [length])
        return array._getvalue()

    return array_type(types.UniTuple(types.int64, 2), dtype), generate


@intrinsic
def _call(_typing: Any, _address: Any, _step: Any, _bases: Any, _scratch: Any, _first: Any, _end: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        convention = context.call_conv
        function = ir.PointerType(convention.get_function_type(types.none, _PARAMETERS))
        callee = builder.inttoptr(args[0], function)
        status, _ = convention.call_function(builder, callee, types.none, _PARAMETERS, args[1:])
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return context.get_dummy_value()

    return types.none(types.int64, *_PARAMETERS), generate


def _address_of(function: Callable[..., None]) -> tuple[int, Any]:
    """And what keeps the code there alive."""
    compiled = kernel(function)
    compiled.compile(_PARAMETERS)
    result = compiled.overloads[_PARAMETERS]
    return result.library.get_pointer_to_function(result.fndesc.llvm_func_name), compiled


@helper
def _whole(step: Array, at: int, bases: Array) -> tuple[int, int]:
    return bases[step[at]] + step[at + _BYTES], step[at + _LENGTH]


@helper
def _tile(step: Array, at: int, origin: Any) -> tuple[int, int]:
    """The operand from the tile's first row on."""
    bases, scratch, first = origin
    base, skipped = (scratch, 0) if step[at] == SCRATCH else (bases[step[at]], first * step[at + _STRIDE])
    return base + step[at + _BYTES] + 4 * skipped, step[at + _LENGTH] - skipped


@helper
def _real(step: Array, at: int) -> float:
    return np.int64(step[at]).view(np.float64)


@helper
def _ending(step: Array, origin: Any) -> Any:
    """What `_store` needs."""
    scale, add = _array(_tile(step, _SCALE, origin), _F32), _array(_tile(step, _ADD, origin), _F32)
    out, bias = _array(_tile(step, _OUT, origin), _F32), _array(_whole(step, _BIAS, origin[0]), _F32)
    finish = scale, add, bias, np.float32(_real(step, _ADD_FACTOR)), np.float32(_real(step, _SLOPE))
    return out, step[_OUT + _STRIDE], step[_ADD + _STRIDE], finish


@helper
def _store(vector: Any, row: int, panel: int, ending: Any) -> None:
    out, stride, add_stride, finish = ending
    store(finished(vector, row, row * add_stride, 0, panel, finish), out, row * stride, panel)


@functools.cache
def gathering(panel: int, kind: int, indices: str, has_values: bool, ahead: int) -> tuple[int, Any]:
    """Each row combines the rows of `x` that its entries name, and prefetches that many entries `ahead`."""
    reduce_row, unit, index_type = row_reducer(panel, kind), min(panel, LINE), np.dtype(indices).type

    def gather(step: Array, bases: Array, scratch: int, first: int, end: int) -> None:
        offsets = _array(_whole(step, _OFFSETS, bases), np.int64)
        columns, x = _array(_whole(step, _COLUMNS, bases), index_type), _array(_whole(step, _X, bases), _F32)
        # Whatever the compiler can tell from these is not tested for each entry.
        address, length = _whole(step, _VALUES, bases)
        values = _array((address, max(length, 1) if has_values else 0), _F32)
        heads, head = (step[_HEADS], step[_HEAD]) if kind == ATTENTION else (1, 0)
        stride = panel if kind != ATTENTION and panel < LINE else step[_X + _STRIDE] & -unit
        job = Gather(
            offsets, columns, values, x, stride, heads, step[_AVERAGES] != 0, _real(step, _SCORE_SLOPE)
        )
        ending = _ending(step, (bases, scratch, first))
        for row in range(first, end):
            entry, last, total = offsets[row], offsets[row + 1], filled(panel, 0.0)
            if entry < last:
                place = 0, panel, head, ahead if last + 2 * ahead <= len(columns) else 0, ahead > 0
                total = reduce_row(row, entry, last, job, place)
            _store(total, row - first, panel, ending)

    return _address_of(gather)


@functools.cache
def multiplying(panel: int) -> tuple[int, Any]:
    """`x` times the panel of weights in `values`. With `ahead`, `x` comes from memory."""
    height = TILES[max(panel, LINE)]
    area = height * panel

    def multiply(step: Array, bases: Array, scratch: int, first: int, end: int) -> None:
        x, weights = (
            _array(_tile(step, _X, (bases, scratch, first)), _F32),
            _array(_whole(step, _VALUES, bases), _F32),
        )
        ending, depth, rows = _ending(step, (bases, scratch, first)), step[_X + _STRIDE], end - first
        sums, like = stack_array(area, np.float32), filled(panel, 0.0)
        for top in range(0, rows, height):
            if step[_AHEAD]:
                for index in range((top + height) * depth, (top + 2 * height) * depth, LINE):
                    prefetch_far(x, index)
            multiply_tile(height, like, x, weights, sums, (top, rows - 1, depth, 0, panel, panel))
            for row in range(min(height, rows - top)):
                _store(load(like, sums, row * panel, panel), top + row, panel, ending)

    return _address_of(multiply)


@functools.cache
def copying() -> tuple[int, Any]:
    """`count` columns of `x`, times any `scale`, and then zeros to the end of the row."""

    def copy(step: Array, bases: Array, scratch: int, first: int, end: int) -> None:
        x, out = (
            _array(_tile(step, _X, (bases, scratch, first)), _F32),
            _array(_tile(step, _OUT, (bases, scratch, first)), _F32),
        )
        scale, count = _array(_tile(step, _SCALE, (bases, scratch, first)), _F32), step[_COUNT]
        x_stride, stride = step[_X + _STRIDE], step[_OUT + _STRIDE]
        rows, like = end - first, filled(_VECTOR, 0.0)
        readable = (rows - 1) * x_stride + count
        for row in range(rows):
            factor = scale[row] if len(scale) else np.float32(1)
            column = 0
            while column < count:
                at, to = row * x_stride + column, row * stride + column
                # A whole vector may reach into the next rows of the tile, which are written later.
                if at + _VECTOR <= readable and to + _VECTOR <= rows * stride:
                    store(scaled(load(like, x, at, _VECTOR), factor), out, to, _VECTOR)
                    column += _VECTOR
                else:
                    out[to] = factor * x[at]
                    column += 1
            for column in range(count, stride):
                out[row * stride + column] = 0

    return _address_of(copy)


@functools.cache
def decoding(bits: int) -> tuple[int, Any]:
    """`count` evenly spaced levels of each row. The codes are in `columns`, and their scales in `values`."""

    def decode(step: Array, bases: Array, scratch: int, first: int, end: int) -> None:
        codes, scales = (
            _array(_whole(step, _COLUMNS, bases), np.uint8),
            _array(_whole(step, _VALUES, bases), _F32),
        )
        out, count = _array(_tile(step, _OUT, (bases, scratch, first)), _F32), step[_COUNT]
        each, whole = 2 if len(scales) > 2 else 0, count & -LINE
        for row in range(first, end):
            low, size = filled(LINE, scales[row * each]), scales[row * each + 1]
            at, to = row * step[_COLUMNS + _STRIDE], (row - first) * step[_OUT + _STRIDE]
            for column in range(0, whole, LINE):
                levels = load_codes(low, bits, codes, at + (column * bits >> 3), LINE)
                store(add_scaled(low, levels, size), out, to + column, LINE)
            if whole < count:
                levels = load_codes(low, bits, codes, at + (whole * bits >> 3), count - whole)
                store(add_scaled(low, levels, size), out, to + whole, LINE)

    return _address_of(decode)


@functools.cache
def bending() -> tuple[int, Any]:
    """An activation that is a curve, in place."""

    def apply_curve(step: Array, bases: Array, scratch: int, first: int, end: int) -> None:
        bend(
            0,
            (end - first) * step[_OUT + _STRIDE],
            _array(_tile(step, _OUT, (bases, scratch, first)), _F32),
            step[_CURVE],
        )

    return _address_of(apply_curve)


@parallel
def run_steps(
    start: int, stop: int, steps: Array, bases: Array, height: int, offsets: Array, bounds: Array
) -> None:
    """A chunk is of the parts between `bounds`; or else of units of work by `offsets`; or else of rows."""
    if len(bounds):
        start, stop = bounds[start], bounds[stop]
    elif len(offsets):
        start, stop = row_at(offsets, start + offsets[0]), row_at(offsets, stop + offsets[0])
    memory = stack_array(_STACK_FLOATS, np.float32)
    scratch = (np.int64(memory.ctypes.data) + 63) & -64
    for first in range(start, stop, height):
        for index in range(len(steps)):
            _call(steps[index, 0], steps[index], bases, scratch, first, min(first + height, stop))
