"""A sparse matrix cut into segments of columns, so that the rows which one segment gathers fit the cache.

Each segment takes a pass over the sums, so this pays only where rows are long and their entries scattered.

Paper: Zhang, Kiriansky, Mendis, Amarasinghe and Zaharia, "Making Caches Work for Graph Analytics",
IEEE Big Data 2017.
"""

from typing import Any, NamedTuple

import numpy as np

from ....runtime.arrays import Array, frozen
from ....runtime.parallel import parallel
from ....runtime.phases import phase
from ...caches import shared_cache_bytes
from ..operands import LINE, flat
from ..sparse import SparseMatrix

_NARROWEST_SLAB = 2 * LINE  # or the entries would be read too often
_MOST_BITS = 16
_LEAST_RUN = 8  # entries of a row in a segment, on average
_SAMPLE, _ROWS_PER_CHUNK = 1024, 1 << 10


class Segments(NamedTuple):
    """Row i of segment s starts at `offsets[s * rows + i]`. Columns count from the segment's first."""

    size: int
    slab: int  # the floats of each gathered row that fit the cache at once
    offsets: Array
    columns: Array
    values: Array | None


@parallel
def _count(start: int, stop: int, offsets: Array, columns: Array, bits: int, counts: Array) -> None:
    rows = len(offsets) - 1
    for row in range(start, stop):
        for entry in range(offsets[row], offsets[row + 1]):
            counts[(columns[entry] >> bits) * rows + row] += 1


@parallel
def _place(start: int, stop: int, matrix: Any, bits: int, free: Array, out: Any) -> None:
    offsets, columns, values = matrix
    rows = len(offsets) - 1
    for row in range(start, stop):
        for entry in range(offsets[row], offsets[row + 1]):
            run = (columns[entry] >> bits) * rows + row
            place = free[run]
            free[run], out[0][place] = place + 1, columns[entry] & ((1 << bits) - 1)
            if len(values):
                out[1][place] = values[entry]


def _cut(matrix: SparseMatrix, bits: int, slab: int) -> Segments:
    rows, count, entries = matrix.shape[0], -(-matrix.shape[1] >> bits), len(matrix.columns)
    offsets = np.zeros(count * rows + 2, np.int64)
    _count(rows, matrix.offsets, matrix.columns, bits, offsets[2:], grain=_ROWS_PER_CHUNK)
    np.cumsum(offsets, out=offsets)
    given = matrix.offsets, matrix.columns, flat(matrix.values)
    columns, values = np.empty(entries, np.uint16), np.empty(len(given[2]), np.float32)
    _place(rows, given, bits, offsets[1:], (columns, values), grain=_ROWS_PER_CHUNK)  # starts become ends
    return Segments(1 << bits, slab, frozen(offsets[:-1]), columns, values if len(values) else None)


def _is_scattered(matrix: SparseMatrix, size: int) -> bool:
    """Whether many entries are neither near their row, nor among the first columns, where hubs are put."""
    entries = np.linspace(0, len(matrix.columns) - 1, _SAMPLE).astype(np.int64)
    rows, columns = np.searchsorted(matrix.offsets, entries, "right") - 1, matrix.columns[entries]
    return bool(np.mean((np.abs(columns - rows) > size // 2) & (columns > size // 2)) > 1 / 3)


def segments_for(matrix: SparseMatrix, width: int) -> Segments | None:
    """None if rows of this width are better gathered in one pass. They are kept with the matrix."""
    (rows, columns), room = matrix.shape, shared_cache_bytes() // 8  # floats; the rest is for what streams by
    if columns * width <= 1.5 * room or width < LINE or len(matrix.part_bounds):
        return None
    bits = min((room // _NARROWEST_SLAB).bit_length() - 1, _MOST_BITS)
    if len(matrix.columns) < _LEAST_RUN * rows * -(-columns >> bits) or not _is_scattered(
        matrix, room // width
    ):
        return None
    if matrix.segments is None:
        with phase("adjacency"):
            slab = _NARROWEST_SLAB * (2 if room >> bits >= 2 * _NARROWEST_SLAB else 1)
            matrix.segments = _cut(matrix, bits, slab)
    return matrix.segments
