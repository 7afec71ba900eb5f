"""Scores that depend on both whole rows at an edge's ends, worked out with no row stored for the edge."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic

from ...graph.csr import Csr
from ...runtime.arrays import Array
from ...runtime.gpu.choice import current_device
from ...runtime.intrinsics import prefetch_far
from ...runtime.parallel import parallel
from ...runtime.vectors import add_scaled, filled, load, rectified
from ..balance import row_at
from .operands import LINE, Dense, dense, flat, narrow, new_matrix, placed, timed
from .rows import launch_rows, row_grain
from .sparse import SparseMatrix

EDGE_SCORES = "edge-scores"
_AHEAD = 8  # entries


@intrinsic
def _dot(_typing: Any, vector: Any, _other: Any) -> Any:
    """Adds halves to halves, so the order of the sum is fixed. The width must be a power of two."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        terms = builder.fmul(*args)
        while half := terms.type.count // 2:
            lanes = ir.VectorType(ir.IntType(32), half)
            low = builder.shuffle_vector(terms, terms, lanes(list(range(half))))
            high = builder.shuffle_vector(terms, terms, lanes(list(range(half, 2 * half))))
            terms = builder.fadd(low, high)
        return builder.extract_element(terms, ir.IntType(32)(0))

    return types.float32(vector, vector), generate


@parallel
def _score(start: int, stop: int, csr: Csr, operands: Any, heads: int, slope: float, out: Array) -> None:
    sources, targets, vectors = operands
    width, line = len(vectors), filled(LINE, 0.0)
    channels = width // heads
    for row in range(row_at(csr.offsets, start), row_at(csr.offsets, stop)):
        for entry in range(csr.offsets[row], csr.offsets[row + 1]):
            if entry + _AHEAD < len(csr.neighbors):
                for column in range(0, width, LINE):
                    prefetch_far(sources, csr.neighbors[entry + _AHEAD] * width + column)
            for head in range(heads):
                total, end = np.float32(0), (head + 1) * channels
                for column in range(head * channels, end, LINE):
                    count = end - column if end - column < LINE else LINE
                    sent = load(line, sources, csr.neighbors[entry] * width + column, count)
                    sums = add_scaled(sent, load(line, targets, row * width + column, count), 1.0)
                    total += _dot(rectified(sums, slope), load(line, vectors, column, count))
                out[entry * heads + head] = total


def pair_scores(matrix: SparseMatrix, sources: Any, targets: Any, vectors: Array, slope: float) -> Dense:
    """For each entry and head, `vectors[head] . LeakyReLU(sources[column] + targets[row])`.

    `vectors` is [1, heads, channels], and the rows have a run of that many channels for each head.
    """
    (rows, columns), (_, heads, channels), entries = matrix.shape, vectors.shape, len(matrix.columns)
    sources = dense(sources, "sources", (columns, vectors.size))
    operands = sources, dense(targets, "targets", (rows, vectors.size)), vectors
    out = new_matrix(entries, heads)
    floats = (entries + rows) * vectors.size + entries + out.size
    with timed(EDGE_SCORES, floats, 4 * entries * vectors.size):
        if device := current_device():
            narrow(max(rows, columns))
            arrays = (placed(device, array) for array in (matrix.rows, matrix.columns, *operands))
            args = narrow(channels), np.float32(slope), *arrays, out
            launch_rows(device, "scores", "pair_scores", EDGE_SCORES, entries, heads, *args)
        else:
            job = Csr(matrix.offsets, matrix.columns), tuple(map(flat, operands)), heads, slope
            _score(rows + entries, *job, out.reshape(-1), grain=row_grain(vectors.size))
    return out
