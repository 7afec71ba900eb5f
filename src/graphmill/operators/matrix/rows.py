"""Kernels that treat each row of a dense matrix by itself."""

import math
from typing import Any

import numpy as np

from ...graph.packed import PackedMatrix
from ...runtime.arrays import Array, frozen
from ...runtime.gpu.choice import current_device
from ...runtime.gpu.device import Device
from ...runtime.gpu.sources import Source
from ...runtime.intrinsics import prefetch_far
from ...runtime.parallel import parallel
from ...runtime.vectors import filled, load, store
from .finish import Finish, finish_of, store_row
from .operands import (
    LINE,
    Dense,
    dense,
    flat,
    gpu_source,
    indices,
    lane_bits,
    narrow,
    new_matrix,
    placed,
    timed,
)
from .packed import dense_or_packed, floats_in, gpu_operand, is_direct, kernel_in, mention_host
from .sparse import SparseMatrix

ELEMENTWISE, INDEX_SELECT = "elementwise", "index-select"
_FLOATS_PER_CHUNK = 1 << 15
_AHEAD, _VECTOR = 16, 8


def row_grain(width: int) -> int:
    return max(1, _FLOATS_PER_CHUNK // max(width, LINE))


def launch_rows(
    device: Device, file: str | Source, kernel: str, label: str, rows: int, width: int, *args: Any
) -> None:
    """A kernel whose parameters begin with rows, width and lane_bits."""
    bits = lane_bits(width)
    shape = np.int64(rows), narrow(width), np.int32(bits)
    source = gpu_source(file) if isinstance(file, str) else file
    device.launch(source, kernel, device.blocks_for(rows << bits), *shape, *args, label=label)


@parallel
def _select(start: int, stop: int, x: Array, index: Array, width: int, out: Array) -> None:
    like, whole = filled(_VECTOR, 0.0), width & -_VECTOR
    for row in range(start, stop):
        if row + _AHEAD < stop:
            prefetch_far(x, index[row + _AHEAD] * width)
        at, to = index[row] * width, row * width
        for column in range(0, whole, _VECTOR):
            store(load(like, x, at + column, _VECTOR), out, to + column, _VECTOR)
        for column in range(width & (_VECTOR - 1)):  # a masked store would be slower on some processors
            out[to + whole + column] = x[at + whole + column]


def index_select(x: Any, index: Any) -> Dense:
    """Copy the rows that an index names. With an adjacency's `columns`, that gives the message on each edge.

    Args:
        x: A matrix.
        index: Row numbers, which may repeat.

    Returns:
        `x[index]`.

    Example:
        >>> gm.gnn.index_select([[1, 2], [3, 4]], [1, 1, 0]).tolist()
        [[3.0, 4.0], [3.0, 4.0], [1.0, 2.0]]
    """
    x = dense_or_packed(x, "x")
    index, width = indices(index, "index", len(x)), x.shape[1]
    out = new_matrix(len(index), width)
    with timed(INDEX_SELECT, floats_in(x, len(index)) + out.size + len(index), 0):
        device = current_device()
        if device and isinstance(x, PackedMatrix) and not is_direct(x):
            mention_host(x)
            device.upload(x.decoded(index), out)
        elif device:
            narrow(len(x))
            source, rows = gpu_operand(device, "rows", x)
            kernel, args = kernel_in(source, "index_select"), (rows, placed(device, index), out)
            launch_rows(device, source, kernel, INDEX_SELECT, len(out), width, *args)
        elif isinstance(x, PackedMatrix):
            x.decoded(index, out)
        else:
            _select(len(out), flat(x), frozen(index), width, out.reshape(-1), grain=row_grain(width))
    return out


def leading_rows(x: Any, count: int) -> Any:
    """The first rows of a matrix of any kind. A block's targets are the first of its sources."""
    if count == x.shape[0]:
        return x
    if isinstance(x, SparseMatrix):
        end = x.offsets[count]
        values = None if x.held_values is None else x.held_values[:end]
        return SparseMatrix.unchecked(x.shape[1], x.offsets[: count + 1], x.columns[:end], values)
    return x[:count] if isinstance(x, np.ndarray) else index_select(x, np.arange(count))


@parallel
def _finish_rows(start: int, stop: int, x: Array, width: int, out: Array, finish: Any) -> None:
    line = filled(LINE, 0.0)
    for row in range(start, stop):
        for column in range(0, width, LINE):
            count = width - column if width - column < LINE else LINE
            store_row(load(line, x, row * width + column, count), out, width, row, column, count, finish)


def finish_rows(x: Dense, finish: Finish, out: Any, label: str = ELEMENTWISE) -> Dense:
    """`out` may be `x`."""
    rows, width = x.shape
    if device := current_device():
        args = placed(device, x), out, *finish.for_gpu(device)
        launch_rows(device, "rows", "elementwise", label, rows, width, *args)
        return out
    _finish_rows(rows, flat(x), width, out.reshape(-1), finish.for_cpu(), grain=row_grain(width))
    return finish.apply_curve(out)


def elementwise(x: Any, **finish: Any) -> Dense:
    """Scale, shift and activate rows in one pass.

    Args:
        x: A matrix.
        **finish: Any of `scale`, a factor for each row; `add`, a matrix like `x`; `add_factor`, a number;
            `bias`, a value for each column; and `activation`, a name as in a model's settings or the slope
            of a leaky ReLU.

    Returns:
        `activation(scale[:, None] * x + add_factor * add + bias)`.

    Example:
        >>> gm.gnn.elementwise([[1, -2]], scale=[2], bias=[1, 1], activation="relu").tolist()
        [[3.0, 0.0]]
    """
    x = dense(x, "x")
    steps = finish_of(*x.shape, **finish)
    with timed(ELEMENTWISE, (2 + (steps.add is not None)) * x.size, 2 * x.size):
        return finish_rows(x, steps, new_matrix(*x.shape))


@parallel
def _to_unit_length(start: int, stop: int, x: Array, width: int, out: Array) -> None:
    for row in range(start, stop):
        squares = 0.0
        for index in range(row * width, (row + 1) * width):
            squares += x[index] * x[index]
        factor = 1 / (math.sqrt(squares) if squares > 1e-24 else 1e-12)
        for index in range(row * width, (row + 1) * width):
            out[index] = x[index] * factor


def unit_rows(x: Dense) -> Dense:
    """Each row over its Euclidean length, or over 1e-12 if that is more."""
    x = dense(x, "x")
    out, (rows, width) = new_matrix(*x.shape), x.shape
    with timed(ELEMENTWISE, 2 * x.size, 3 * x.size):
        if device := current_device():
            launch_rows(device, "rows", "unit_rows", ELEMENTWISE, rows, width, placed(device, x), out)
        else:
            _to_unit_length(rows, flat(x), width, out.reshape(-1), grain=row_grain(width))
    return out


def paste_rows(block: Dense, out: Dense, first: int) -> None:
    """`out[first : first + len(block)] = block`"""
    with timed(ELEMENTWISE, 2 * block.size, 0):
        if device := current_device():
            args = placed(device, block), out, np.int64(first)
            launch_rows(device, "rows", "paste_rows", ELEMENTWISE, *block.shape, *args)
        else:
            finish_rows(block, finish_of(*block.shape), out[first : first + len(block)])
