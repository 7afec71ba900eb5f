"""A sparse matrix times a dense one, and GAT's attention as one such pass."""

from typing import Any

import numpy as np

from ...errors import InputError
from ...graph.packed import PackedMatrix
from ...runtime.arrays import index_dtype
from ...runtime.checks import one_of
from ...runtime.gpu.choice import current_device
from ...runtime.gpu.device import Device, DeviceArray
from ...runtime.gpu.sources import Source
from .finish import Finish, finish_of, for_rows
from .gather_loops import ATTENTION, MAX, SUM, Gather, gather_rows
from .operands import Dense, dense, flat, lane_bits, narrow, new_matrix, placed, timed
from .packed import dense_or_packed, floats_in, gpu_operand, is_direct, kernel_in
from .packed_gather import gather_packed
from .rows import index_select, paste_rows
from .sparse import SparseMatrix, sparse

SPMM, FUSED_ATTENTION = "spmm", "attention"
REDUCTIONS = ("sum", "mean", "max")
_PIECE, _SHARE = 256, 4  # as in spmm.cu
_DECODED_FLOATS = 1 << 20


def head_count(values: Dense | None, width: int) -> int:
    heads = 1 if values is None or values.ndim == 1 else values.shape[1]
    if heads == 0 or width % heads:
        raise InputError(f"{width} columns cannot be shared among {heads} heads")
    return heads


def _pieces(device: Device, source: Source, label: str, matrix: SparseMatrix, job: Gather) -> DeviceArray:
    """The list that spmm.cu describes. It is kept with the matrix."""
    if device not in matrix._pieces:
        pieces = device.full(1 + 4 * (len(job.columns) // _PIECE), 0, np.int32)
        args = narrow(matrix.shape[0]), placed(device, job.offsets), pieces
        kernel = kernel_in(source, "list_pieces")
        device.launch(source, kernel, device.blocks_for(matrix.shape[0]), *args, label=label)
        matrix._pieces[device] = pieces
    return matrix._pieces[device]


def _on_gpu(
    device: Device, label: str, matrix: SparseMatrix, kind: int, job: Gather, out: Dense, finish: Finish
) -> None:
    rows, channels = matrix.shape[0], job.width // job.heads
    bits, (source, x) = lane_bits(channels), gpu_operand(device, "spmm", job.x)
    pieces = _pieces(device, source, label, matrix, job) if matrix._longest_row > _PIECE else None
    most = 0 if pieces is None else len(pieces) // 2
    runs = -(-channels // (_SHARE << bits))
    partials = device.empty((most * job.heads * runs << bits, _SHARE + 2), np.float32) if most else None
    sizes = rows, job.width, bits, job.heads, kind, job.averages, job.values is not None, most > 0
    arrays = job.offsets, job.columns, job.values, x, pieces, partials, out
    narrow(matrix.shape[1])
    args = *map(narrow, sizes), np.float32(job.slope), *(placed(device, array) for array in arrays)
    args = *args, *finish.for_gpu(device)
    name = kernel_in(source, "attend" if kind == ATTENTION else "spmm")
    device.launch(source, name, device.blocks_for(rows + most << bits), *args, label=label)
    if most:
        name = kernel_in(source, "merge_pieces")
        device.launch(source, name, device.blocks_for(most << bits), *args, label=label)


def _gather(
    label: str, matrix: SparseMatrix, kind: int, job: Gather, options: dict[str, Any], out: Any = None
) -> Dense:
    out, entries = new_matrix(matrix.shape[0], job.width) if out is None else out, len(job.columns)
    finish = finish_of(*out.shape, **options)
    floats = floats_in(job.x, entries) + entries * (1 + job.heads * (job.values is not None))
    floats += out.size + 2 * len(out)
    with timed(label, floats + out.size * (finish.add is not None), 2 * entries * job.width):
        if device := current_device():
            _on_gpu(device, label, matrix, kind, job, out, finish)
            return out
        if is_direct(job.x):
            gather_packed(job, job.x, out, finish.for_cpu(), matrix.part_bounds)
        else:
            job = Gather(job.offsets, job.columns, flat(job.values), flat(job.x), *job[4:])
            gather_rows(kind, job, out, finish.for_cpu(), matrix.part_bounds)
        return finish.apply_curve(out)


def parts_of(matrix: SparseMatrix) -> tuple[Any, Any, Any]:
    """Offsets, columns and values, each on the host unless it is on the current device already."""
    device = current_device()
    matrix = matrix if getattr(matrix._offsets, "device", "cpu") is device else matrix._host
    stays = getattr(matrix.held_values, "device", "cpu") in ("cpu", device)
    return matrix._offsets, matrix._columns, matrix.held_values if stays else matrix.values


def _by_blocks(
    label: str, matrix: SparseMatrix, x: PackedMatrix, reduce: str, finish: dict[str, Any]
) -> Dense:
    """For what no loop reads directly: the rows that a block's entries name are decoded, one for each."""
    out = new_matrix(matrix.shape[0], x.shape[1])
    for block in matrix.row_blocks(max(_DECODED_FLOATS // max(x.shape[1], 1), 1)):
        part, entries = block.matrix, len(block.matrix.columns)
        own = SparseMatrix.unchecked(
            entries, part.offsets, np.arange(entries, dtype=index_dtype(entries)), part.held_values
        )
        steps = for_rows(finish, out.shape, block.first, part.shape[0])
        paste_rows(
            multiply_sparse(label, own, index_select(x, part.columns), reduce, steps), out, block.first
        )
    return out


def multiply_sparse(
    label: str, matrix: Any, x: Any, reduce: str, finish: dict[str, Any], out: Dense | None = None
) -> Dense:
    matrix, reduce = sparse(matrix), one_of("reduction", reduce, REDUCTIONS)
    x, (offsets, columns, values) = dense_or_packed(x, "x", (matrix.shape[1], None)), parts_of(matrix)
    job = Gather(offsets, columns, values, x, x.shape[1], head_count(values, x.shape[1]), reduce == "mean")
    if isinstance(x, PackedMatrix):
        if not (is_direct(x) and (current_device() or (reduce != "max" and job.heads == 1))):
            return _by_blocks(label, matrix, x, reduce, finish)
        if isinstance(add := finish.get("add"), PackedMatrix):
            out = index_select(add, np.arange(len(add)))  # the result then replaces it
            finish = finish | {"add": dense(out, "add", (matrix.shape[0], job.width))}
    return _gather(label, matrix, MAX if reduce == "max" else SUM, job, finish, out)


def spmm(matrix: Any, x: Any, reduce: str = "sum", **finish: Any) -> Dense:
    """Multiply a sparse matrix by a dense one.

    Args:
        matrix: A `SparseMatrix` or a SciPy sparse matrix. If an entry has a value for each of H heads, the
            columns of `x` are H runs of equal length.
        x: A row for each column of `matrix`.
        reduce: How each row's products are combined: "sum", "mean" or "max".
        **finish: The keywords of `elementwise`. They are applied as each row is stored, at no extra pass.

    Returns:
        A row for each row of `matrix`. An empty row gives 0.

    Example:
        >>> matrix = gm.gnn.adjacency(gm.Graph.from_edges([0, 1], [2, 2]))
        >>> gm.gnn.spmm(matrix, [[1], [3], [9]]).tolist()
        [[0.0], [0.0], [4.0]]
    """
    return multiply_sparse(SPMM, matrix, x, reduce, finish)


def attend(matrix: SparseMatrix, x: Dense, scores: Dense, slope: float, **finish: Any) -> Dense:
    """SpMM whose values are the edge softmax of LeakyReLU(source score + target score), never stored.

    A row of `scores` has the vertex's score as a source for each head, and then as a target.
    """
    offsets, columns, _ = parts_of(matrix)
    job = Gather(offsets, columns, scores, x, x.shape[1], scores.shape[1] // 2, False, slope)
    return _gather(FUSED_ATTENTION, matrix, ATTENTION, job, finish)
