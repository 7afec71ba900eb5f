"""Neighbourhood aggregation in each mode.

Paper: Tekdoğan, Göktaş and Yilmazer-Metin, "gSuite: A Flexible and Framework Independent Benchmark Suite
for Graph Neural Network Inference on GPUs", IISWC 2022.
"""

from collections.abc import Callable
from typing import Any

from ..graph.packed import PackedMatrix
from ..operators.matrix.finish import finish_of, for_rows
from ..operators.matrix.operands import Dense, new_matrix, timed
from ..operators.matrix.packed import dense_or_packed
from ..operators.matrix.rows import ELEMENTWISE, elementwise, finish_rows, index_select, paste_rows
from ..operators.matrix.scatter import scatter
from ..operators.matrix.sparse import RowBlock, SparseMatrix, sparse
from ..operators.matrix.spmm import spmm
from ..runtime.checks import one_of
from ..runtime.gpu.choice import current_device

FUSED, SPMM, MP = MODES = ("fused", "spmm", "mp")
# The messages alive at once: what a last-level cache holds, or what keeps a GPU busy.
MESSAGE_FLOATS, DEVICE_MESSAGE_FLOATS = 1 << 21, 1 << 26


def pass_messages(
    matrix: SparseMatrix, x: Dense, reduce: str, weights_of: Callable[[RowBlock], Any], **finish: Any
) -> Dense:
    """Index-select and scatter, a block of rows at a time."""
    rows, width = matrix.shape[0], x.shape[1]
    by_block = isinstance(finish.get("add"), PackedMatrix)  # so that it is never decoded whole
    steps = finish_of(rows, width, **{} if by_block else finish)
    floats = DEVICE_MESSAGE_FLOATS if current_device() else MESSAGE_FLOATS
    blocks = matrix.row_blocks(max(floats >> (width - 1).bit_length(), 1))

    def reduced(block: RowBlock) -> Dense:
        part, weights = block.matrix, weights_of(block)
        out = scatter(index_select(x, part.columns), part.rows, part.shape[0], reduce, weights=weights)
        return elementwise(out, **for_rows(finish, (rows, width), block.first, len(out))) if by_block else out

    if len(blocks) == 1:
        out = reduced(blocks[0])
    else:
        out = new_matrix(rows, width)
        for block in blocks:
            paste_rows(reduced(block), out, block.first)
    if steps.is_idle:
        return out
    with timed(ELEMENTWISE, (2 + (steps.add is not None)) * out.size, 2 * out.size):
        return finish_rows(out, steps, out)


def aggregate(matrix: Any, x: Any, reduce: str = "sum", *, mode: str = FUSED, **finish: Any) -> Dense:
    """Combine each row's neighbours as `spmm` does, by the kernels of a mode.

    Args:
        matrix: A `SparseMatrix` or a SciPy sparse matrix.
        x: A row for each column of `matrix`.
        reduce: "sum", "mean" or "max".
        mode: "fused" and "spmm" call `spmm`. "mp" calls `index_select` and `scatter` on whole rows of the
            matrix, about 8 MiB of messages at a time (256 MiB on a GPU).
        **finish: The keywords of `elementwise`.

    Returns:
        A row for each row of `matrix`.

    Example:
        >>> matrix = gm.gnn.adjacency(gm.Graph.from_edges([0, 1], [2, 2]))
        >>> gm.gnn.aggregate(matrix, [[1], [3], [9]], "mean", mode="mp").tolist()
        [[0.0], [0.0], [2.0]]
    """
    one_of("mode", mode, MODES)
    if hasattr(matrix, "row_sums") and not isinstance(matrix, SparseMatrix):  # see layouts.py
        return matrix.aggregate(x, reduce, **finish)
    if mode != MP:
        return spmm(matrix, x, reduce, **finish)
    matrix = sparse(matrix)
    x = dense_or_packed(x, "x", (matrix.shape[1], None))
    return pass_messages(matrix, x, reduce, lambda block: block.matrix.held_values, **finish)
