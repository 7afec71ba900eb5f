"""Edge softmax: scores become shares of their row."""

import math
from typing import Any

import numpy as np

from ...runtime.arrays import Array
from ...runtime.gpu.choice import current_device
from ...runtime.parallel import parallel
from ...runtime.vectors import decay
from ..balance import row_at
from .operands import Dense, dense, flat, narrow, new_matrix, placed, timed
from .rows import launch_rows, row_grain
from .sparse import sparse

EDGE_SOFTMAX = "edge-softmax"


@parallel
def _softmax(start: int, stop: int, offsets: Array, scores: Array, heads: int, out: Array) -> None:
    for row in range(row_at(offsets, start), row_at(offsets, stop)):
        for head in range(heads):
            first, end = offsets[row] * heads + head, offsets[row + 1] * heads
            highest, total = np.float32(-math.inf), 0.0
            for at in range(first, end, heads):
                highest = scores[at] if scores[at] > highest else highest
            for at in range(first, end, heads):
                out[at] = decay(scores[at] - highest)
                total += out[at]
            for at in range(first, end, heads):
                out[at] /= np.float32(total)


def edge_softmax(matrix: Any, scores: Any) -> Dense:
    """Take the softmax of scores within each row of a matrix: for an adjacency, over each vertex's in-edges.

    Args:
        matrix: A `SparseMatrix` or a SciPy sparse matrix. Its values play no part.
        scores: A row for each entry of `matrix`, and a column for each head.

    Returns:
        The shares, in the shape of `scores`.

    Example:
        >>> matrix = gm.gnn.adjacency(gm.Graph.from_edges([0, 0, 1], [1, 2, 2]))
        >>> gm.gnn.edge_softmax(matrix, [[7], [3], [3]]).tolist()
        [[1.0], [0.5], [0.5]]
    """
    matrix = sparse(matrix)
    rows, entries = matrix.shape[0], len(matrix.columns)
    scores = dense(scores, "scores", (entries, None))
    out, heads = new_matrix(*scores.shape), scores.shape[1]
    with timed(EDGE_SOFTMAX, 5 * out.size + 2 * rows, 5 * out.size):
        if device := current_device():
            highest = device.full((int(narrow(rows)), heads), -np.inf, np.float32)
            totals = device.full((rows, heads), 0, np.float32)
            args = placed(device, matrix.rows), placed(device, scores), highest, totals, out
            for kernel in ("softmax_highest", "softmax_totals", "softmax_shares"):
                launch_rows(device, "softmax", kernel, EDGE_SOFTMAX, entries, heads, *args)
        else:
            _softmax(
                rows + entries, matrix.offsets, flat(scores), heads, out.reshape(-1), grain=row_grain(heads)
            )
    return out
