"""Dense products: many rows of features times a small matrix of weights.

On the CPU a tile of the result is summed in registers, straight from the operands. At these shapes that
beats a BLAS, which first packs them, and whose threads would spin beside ours.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ...graph.packed import PackedMatrix
from ...graph.packed_parts import Projected
from ...runtime.arrays import Array
from ...runtime.gpu.choice import current_device, on_device
from ...runtime.gpu.device import Device, DeviceArray
from ...runtime.intrinsics import prefetch_far, stack_array
from ...runtime.parallel import parallel
from ...runtime.vectors import HAS_WIDE_REGISTERS, add_scaled, filled, load, multiply_tile, store
from .binary import has_binary_columns, multiply_signs
from .finish import Finish, finish_of, store_row
from .operands import LINE, Dense, dense, flat, narrow, new_matrix, placed, timed
from .packed import dense_or_packed, floats_in, gpu_operand, is_direct, kernel_in, mention_host
from .rows import finish_rows
from .sparse import is_sparse
from .spmm import SPMM, multiply_sparse

GEMM = "gemm"
# Columns and rows of a tile: as many sums as the registers hold.
TILES = {16: 8, 32: 8, 64: 6} if HAS_WIDE_REGISTERS else {16: 6}
_PRODUCTS_PER_CHUNK = 1 << 19
SHORT_ROW = 256  # floats; the processor does not prefetch several such rows read side by side
_NO_OUTPUT = np.empty(0, np.float32)
_GPU_TILE = 64, 32  # as in gemm.cu


@functools.cache
def _loop(panel: int, whole: bool) -> Callable[..., None]:
    height = TILES[panel]
    area, two_areas = height * panel, 2 * height * panel

    @parallel
    def multiply(start: int, stop: int, factors: Any, shape: Any, outs: Any, finish: Any) -> None:
        (x, weights, other_x, other_weights), (depth, width), (out, other_out) = factors, shape, outs
        tiles, like = stack_array(two_areas, np.float32), filled(panel, 0.0)
        products = 2 if len(other_weights) else 1
        for column in range(0, width, panel):
            count = panel if whole or width - column > panel else width - column
            for first in range(start, stop, height):
                place = first, stop - 1, depth, column, count, width
                for product in range(products):
                    left, right = (other_x, other_weights) if product else (x, weights)
                    if column == 0 and depth <= SHORT_ROW:
                        for index in range((first + height) * depth, (first + 2 * height) * depth, LINE):
                            prefetch_far(left, index)
                    multiply_tile(height, like, left, right, tiles[product * area :], place)
                for row in range(first, first + height if first + height < stop else stop):
                    vector = load(like, tiles, (row - first) * panel, panel)
                    if products == 2:
                        other = load(like, tiles, area + (row - first) * panel, panel)
                        if len(other_out):
                            store(other, other_out, row * width + column, count)
                        else:
                            vector = add_scaled(vector, other, 1.0)
                    store_row(vector, out, width, row, column, count, finish)

    return multiply


def _on_cpu(factors: tuple[Any, ...], out: Array, finish: Finish, other_out: Array | None = None) -> Array:
    """`factors` are x and weights, and then another such pair, or two Nones.

    The second product goes to `other_out`; without that it is added to the first.
    """
    depth, width = factors[1].shape
    panel = next((size for size in TILES if size >= width), max(TILES))
    tiles = max(_PRODUCTS_PER_CHUNK // (TILES[panel] * max(depth, LINE) * max(width, LINE)), 8)
    if tiles < (all_tiles := -(-len(out) // TILES[panel])) < 2 * tiles:
        tiles = -(-all_tiles // 2)  # two even chunks, not one and a bit
    outs = out.reshape(-1), _NO_OUTPUT if other_out is None else other_out.reshape(-1)
    args = tuple(map(flat, factors)), (depth, width), outs, finish.for_cpu()
    _loop(panel, width % panel == 0)(len(out), *args, grain=tiles * TILES[panel])
    return finish.apply_curve(out)


def _on_gpu(device: Device, x: Dense, weights: Dense, out: DeviceArray, finish: Finish) -> Dense:
    is_packed, weights = isinstance(x, PackedMatrix), placed(device, weights)
    source, x = gpu_operand(device, "gemm", x)
    if out.size and not is_packed and device.blas_multiply(x, weights, out, GEMM):
        return out if finish.is_idle else finish_rows(out, finish, out, GEMM)
    tiles = -(-len(out) // _GPU_TILE[0]) * -(-out.shape[1] // _GPU_TILE[1])
    args = *map(narrow, (len(x), *weights.shape, tiles)), x, weights, out, *finish.for_gpu(device)
    device.launch(source, kernel_in(source, "gemm"), device.blocks_for(tiles << 8), *args, label=GEMM)
    return out


def _packed_on_cpu(x: PackedMatrix, weights: Array, out: Array, finish: Finish) -> Dense:
    if isinstance(x, Projected):
        return _packed_on_cpu(x.inner, x.widening @ weights, out, finish)
    if is_direct(x) and x.bits == 1 and has_binary_columns(weights):
        multiply_signs(x, weights, out)
        return out if finish.is_idle else finish_rows(out, finish, out, GEMM)
    for first, block in x.decoded_blocks():
        _on_cpu((block, weights, None, None), out[first:][: len(block)], finish.of_rows(first, len(block)))
    return out


def _packed_on_host(
    device: Device, x: PackedMatrix, weights: Dense, out: DeviceArray, finish: Finish
) -> Dense:
    mention_host(x)
    with on_device("cpu"):
        product = _packed_on_cpu(x, np.asarray(weights), new_matrix(*out.shape), finish_of(*out.shape))
    return finish_rows(device.upload(np.asarray(product), out), finish, out, GEMM)


def gemm(x: Any, weights: Any, **finish: Any) -> Dense:
    """Multiply rows of features by a matrix of weights.

    Args:
        x: The rows. A sparse `x` makes the product an SpMM, and a packed one is never decoded whole.
        weights: A row for each column of `x`.
        **finish: The keywords of `elementwise`. They are applied as each row is stored, at no extra pass.

    Returns:
        `x @ weights`.

    Example:
        >>> gm.gnn.gemm([[1, 2]], [[1, -1], [1, -1]], activation="relu").tolist()
        [[3.0, 0.0]]
    """
    if is_sparse(x):
        return multiply_sparse(SPMM, x, dense(weights, "weights", (x.shape[-1], None)), "sum", finish)
    x = dense_or_packed(x, "x")
    weights = dense(weights, "weights", (x.shape[1], None))
    out = new_matrix(len(x), weights.shape[1])
    steps = finish_of(*out.shape, **finish)
    floats = floats_in(x, len(x)) + weights.size + out.size * (1 + (steps.add is not None))
    with timed(GEMM, floats, 2 * len(x) * weights.size):
        if weights.size == 0:
            return finish_rows(np.zeros(out.shape, np.float32), steps, out, GEMM)
        if device := current_device():
            is_readable = is_direct(x) or not isinstance(x, PackedMatrix)
            return (_on_gpu if is_readable else _packed_on_host)(device, x, weights, out, steps)
        if isinstance(x, PackedMatrix):
            return _packed_on_cpu(x, weights, out, steps)
        return _on_cpu((x, weights, None, None), out, steps)


def gemm_sum(x: Dense, weights: Array, other_x: Any, other_weights: Array, **finish: Any) -> Dense:
    """`x @ weights + other_x @ other_weights`, all of matching shapes. The CPU stores only the sum."""
    if current_device() or not isinstance(other_x, np.ndarray):
        return gemm(x, weights, add=gemm(other_x, other_weights), **finish)
    out = new_matrix(len(x), weights.shape[1])
    with timed(GEMM, 2 * (x.size + weights.size) + out.size, 4 * len(x) * weights.size):
        return _on_cpu((x, weights, other_x, other_weights), out, finish_of(*out.shape, **finish))


def gemm_both(x: Any, weights: Array, other_weights: Array) -> tuple[Dense, Dense]:
    """`x @ weights` and `x @ other_weights`, of matching shapes. The CPU reads `x` once."""
    if current_device() or not isinstance(x, np.ndarray):
        return gemm(x, weights), gemm(x, other_weights)
    out, other_out = (new_matrix(len(x), weights.shape[1]) for _ in range(2))
    with timed(GEMM, x.size + 2 * (weights.size + out.size), 4 * len(x) * weights.size):
        return _on_cpu((x, weights, x, other_weights), out, finish_of(*out.shape), other_out), other_out
