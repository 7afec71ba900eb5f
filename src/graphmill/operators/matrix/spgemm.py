"""The product of two sparse matrices.

The CPU counts each row's entries and then fills them, with a dense table of columns for each thread.
A GPU gives each product of two entries a thread, which adds it into its row's hash table.

Paper: Gustavson, "Two Fast Algorithms for Sparse Matrices", ACM TOMS 1978.
"""

from typing import Any, NamedTuple

import numpy as np

from ...errors import InputError, LimitError
from ...graph.csr import offsets_of
from ...runtime.arrays import Array, index_dtype
from ...runtime.gpu.choice import current_device
from ...runtime.gpu.device import Device
from ...runtime.memory import require_memory
from ...runtime.work import charge
from ..gpu.scan import exclusive_scan
from ..lanes import for_each_task, lane_count
from .operands import NOTHING, gpu_source, narrow, placed, timed
from .sparse import SparseMatrix, sparse
from .spmm import parts_of

SPGEMM = "spgemm"
_ROWS_PER_BATCH = 256


class _Rows(NamedTuple):
    offsets: Array
    columns: Array
    values: Array  # empty if all are 1


class _Product(NamedTuple):
    left: _Rows
    right: _Rows
    out: _Rows
    latest: Array  # for each lane and column: the last row that had it, or its last place in the result
    products: Array


def _count_row(row: int, lane: int, state: _Product) -> None:
    left, right, count, products = state.left, state.right, 0, 0
    for entry in range(left.offsets[row], left.offsets[row + 1]):
        for other in range(right.offsets[left.columns[entry]], right.offsets[left.columns[entry] + 1]):
            count += state.latest[lane, right.columns[other]] != row
            state.latest[lane, right.columns[other]] = row
            products += 1
    state.out.offsets[row] = count
    state.products[row] = products


def _fill_row(row: int, lane: int, state: _Product) -> None:
    left, right, out = state.left, state.right, state.out
    first = free = out.offsets[row]
    for entry in range(left.offsets[row], left.offsets[row + 1]):
        factor = left.values[entry] if len(left.values) else 1.0
        for other in range(right.offsets[left.columns[entry]], right.offsets[left.columns[entry] + 1]):
            column = right.columns[other]
            if state.latest[lane, column] < first:  # a lane takes its rows in ascending order
                state.latest[lane, column], out.columns[free], out.values[free] = free, column, 0
                free += 1
            out.values[state.latest[lane, column]] += factor * (
                right.values[other] if len(right.values) else 1.0
            )


def _on_cpu(left: SparseMatrix, right: SparseMatrix) -> tuple[SparseMatrix, int]:
    rows, width = left.shape[0], right.shape[1]
    lanes, dtype = lane_count(rows // _ROWS_PER_BATCH, 8 * width), index_dtype(width)
    require_memory(8 * width, f"a sparse product with {width:,} columns")
    factors = [
        _Rows(*parts[:2], NOTHING if parts[2] is None else parts[2]) for parts in map(parts_of, (left, right))
    ]
    counts = _Rows(np.empty(rows, np.int64), np.empty(0, dtype), np.empty(0, np.float32))
    state = _Product(factors[0], factors[1], counts, np.full((lanes, width), -1), np.empty(rows, np.int64))
    for_each_task(_count_row, rows, lanes, state, batch=_ROWS_PER_BATCH)
    offsets = offsets_of(counts.offsets)
    require_memory(8 * int(offsets[-1]), f"a sparse product with {offsets[-1]:,} entries")
    out = _Rows(offsets, np.empty(offsets[-1], dtype), np.empty(offsets[-1], np.float32))
    state.latest.fill(-1)
    for_each_task(_fill_row, rows, lanes, state._replace(out=out), batch=_ROWS_PER_BATCH)
    return SparseMatrix.unchecked(width, *out), int(state.products.sum())


def _on_gpu(device: Device, left: SparseMatrix, right: SparseMatrix) -> tuple[SparseMatrix, int]:
    def launch(kernel: str, threads: int, *args: Any) -> None:
        device.launch(gpu_source("spgemm"), kernel, device.blocks_for(threads), *args, label=SPGEMM)

    parts = [*parts_of(left), *parts_of(right)]
    rows, entries = narrow(left.shape[0]), len(parts[1])
    narrow(max(right.shape))
    weighted = np.int32(parts[2] is not None), np.int32(parts[5] is not None)
    factors = rows, *weighted, *(placed(device, part) for part in parts)
    counts = device.full(entries, 0, np.int64)
    launch("spgemm_count", entries, *factors, counts)
    starts = exclusive_scan(device, counts)
    if left._is_diagonal or right._longest_row <= 1:  # then the size is known without asking the device
        products = len(parts[4]) if left._is_diagonal else entries
    else:
        products = int(np.asarray(starts)[-1])
    longest = min(left._longest_row * right._longest_row, products)
    if longest >= 2**30:
        raise LimitError("a row of this sparse product may have 2^30 terms, too many for a GPU")
    slots = 2 * products
    keys, sums = device.full(slots, -1, np.int32), device.full(slots, 0, np.float32)
    used = device.full(slots, 0, np.int64)
    launch("spgemm_multiply", products, *factors, starts, keys, sums, used)
    places = exclusive_scan(device, used)
    out = [device.empty(int(rows) + 1, np.int64), *(device.empty(products, kind) for kind in ("i4", "f4"))]
    args = rows, np.int64(slots), factors[3], starts, keys, sums, places, *out
    launch("spgemm_collect", max(slots, int(rows) + 1), *args)
    return SparseMatrix.unchecked(right.shape[1], out[0], out[1], out[2], longest), products


def spgemm(left: Any, right: Any) -> SparseMatrix:
    """Multiply two sparse matrices.

    Args:
        left: A `SparseMatrix` or a SciPy sparse matrix.
        right: Another, with a row for each column of `left`.

    Returns:
        `left @ right`. It has no repeated entries, and keeps those that sum to 0.

    Example:
        >>> matrix = gm.gnn.adjacency(gm.Graph.from_edges([0, 1], [1, 2]))
        >>> two_hops = gm.gnn.spgemm(matrix, matrix)
        >>> two_hops.rows.tolist(), two_hops.columns.tolist()
        ([2], [0])
    """
    left, right = sparse(left), sparse(right)
    left._single_values(SPGEMM)
    right._single_values(SPGEMM)
    if left.shape[1] != right.shape[0]:
        raise InputError(f"cannot multiply sparse matrices of shapes {left.shape} and {right.shape}")
    with timed(SPGEMM, 2 * len(left._columns), 0):
        device = current_device()
        result, products = _on_gpu(device, left, right) if device else _on_cpu(left, right)
    charge(SPGEMM, calls=0, bytes=12 * products + 8 * len(result._columns), operations=2 * products)
    return result
