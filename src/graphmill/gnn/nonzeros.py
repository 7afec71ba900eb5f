"""The values of a dense matrix that are not 0: counted, and made a sparse matrix."""

import numpy as np

from ..graph.columns import SPARSE_BELOW
from ..graph.csr import offsets_of
from ..graph.packed import PackedMatrix
from ..operators.caches import shared_cache_bytes
from ..operators.matrix.operands import flat
from ..operators.matrix.rows import row_grain
from ..operators.matrix.sparse import SparseMatrix
from ..runtime.arrays import Array, index_dtype
from ..runtime.parallel import parallel

_MAGNITUDE, _INFINITY = np.int32(0x7FFFFFFF), np.int32(0x7F800000)


@parallel
def _survey(start: int, stop: int, bits: Array, width: int, counts: Array) -> None:
    """Each row's count of values that are not 0; or -1 if one is not finite."""
    for row in range(start, stop):
        count, largest = np.int32(0), np.int32(0)
        for index in range(row * width, (row + 1) * width):
            magnitude = np.int32(bits[index] & _MAGNITUDE)
            count = np.int32(count + (magnitude != 0))
            largest = magnitude if magnitude > largest else largest
        counts[row] = count if largest < _INFINITY else -1


@parallel
def _compress(
    start: int, stop: int, x: Array, width: int, offsets: Array, columns: Array, values: Array
) -> None:
    for row in range(start, stop):
        free, end = offsets[row], offsets[row + 1]
        for column in range(width):
            if free == end:
                break
            columns[free], values[free] = column, x[row * width + column]
            free += x[row * width + column] != 0


def count_nonzeros(x: Array) -> Array:
    """For each row of float32; -1 if one of its values is not finite."""
    counts = np.empty(len(x), np.int64)
    _survey(len(x), flat(x).view(np.int32), x.shape[1], counts, grain=row_grain(x.shape[1]))
    return counts


def packed_as_sparse(x: PackedMatrix) -> SparseMatrix | None:
    """If it is mostly 0, and so small that the copy does not undo what packing saved."""
    entries, counts, columns, values = 0, [], [], []
    most = max(x.nbytes // 4, shared_cache_bytes()) // 8
    for first, block in x.decoded_blocks():
        counts.append(count_nonzeros(block))
        entries += int(counts[-1].sum())
        if counts[-1].min() < 0 or entries >= min(most, SPARSE_BELOW * (first + len(block)) * x.shape[1]):
            return None
        part = as_sparse(block, counts[-1])
        columns.append(part.columns)
        values.append(part.held_values)
    if not counts:
        return None
    offsets = offsets_of(np.concatenate(counts))
    return SparseMatrix.unchecked(x.shape[1], offsets, np.concatenate(columns), np.concatenate(values))


def as_sparse(x: Array, counts: Array) -> SparseMatrix:
    """`counts` are those of `count_nonzeros`."""
    offsets, (rows, width) = offsets_of(counts), x.shape
    out = np.zeros(offsets[-1], index_dtype(width)), np.zeros(offsets[-1], np.float32)
    _compress(rows, flat(x), width, offsets, *out, grain=row_grain(width))
    return SparseMatrix.unchecked(width, offsets, *out)
