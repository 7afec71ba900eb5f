"""Compressed sparse rows, and the rearrangements of them that a graph needs."""

from typing import NamedTuple

import numpy as np

from ..runtime.arrays import Array, frozen
from ..runtime.intrinsics import prefetch, prefetch_far
from ..runtime.parallel import parallel
from .grouping import Grouping, take

_ROWS_PER_CHUNK, _SHORT_ROW = 1 << 10, 8
_ROWS_AHEAD, _ARCS_AHEAD = 8, 128


class Csr(NamedTuple):
    """Row v is `neighbors[offsets[v]:offsets[v + 1]]`. Offsets are int64; neighbours int32 if they fit."""

    offsets: Array
    neighbors: Array

    @property
    def num_rows(self) -> int:
        return len(self.offsets) - 1

    def degrees(self) -> Array:
        return np.diff(self.offsets)

    def sources(self) -> Array:
        """The row of each arc."""
        rows = np.empty(self.offsets[-1] - self.offsets[0], self.neighbors.dtype)
        _name_rows(self.num_rows, frozen(self.offsets), rows, grain=16 * _ROWS_PER_CHUNK)
        return rows


@parallel
def _name_rows(start: int, stop: int, offsets: Array, rows: Array) -> None:
    """A short row is filled to a fixed length, which needs no branch; later rows overwrite the excess."""
    chunk_end = offsets[stop] - offsets[0]
    for row in range(start, stop):
        first, last = offsets[row] - offsets[0], offsets[row + 1] - offsets[0]
        if last - first <= _SHORT_ROW <= chunk_end - first:
            for step in range(_SHORT_ROW):
                rows[first + step] = row
        else:
            for arc in range(first, last):
                rows[arc] = row


def make_csr(offsets: Array, neighbors: Array) -> Csr:
    return Csr(frozen(offsets), frozen(neighbors))


def offsets_of(degrees: Array) -> Array:
    offsets = np.zeros(len(degrees) + 1, np.int64)
    np.cumsum(degrees, out=offsets[1:])
    return offsets


def transpose(csr: Csr, values: Array | None = None) -> Csr:
    """Each arc reversed, rows in ascending order. With `values`, those take the neighbours' place."""
    by_target = Grouping(csr.neighbors, csr.num_rows)
    return make_csr(by_target.offsets, by_target.arrange(csr.sources() if values is None else values))


@parallel
def _count_upper(start: int, stop: int, csr: Csr, gap: int, counts: Array) -> None:
    for row in range(start, stop):
        count = 0
        for arc in range(csr.offsets[row], csr.offsets[row + 1]):
            count += csr.neighbors[arc] >= row + gap
        counts[row] = count


def _upper_degrees(csr: Csr, gap: int) -> Array:
    """How many neighbours of each row v are at least v + gap."""
    counts = np.empty(csr.num_rows, np.int64)
    _count_upper(csr.num_rows, csr, gap, counts, grain=_ROWS_PER_CHUNK)
    return counts


def is_upper(csr: Csr) -> bool:
    return int(_upper_degrees(csr, 0).sum()) == len(csr.neighbors)


@parallel
def _find_falls(start: int, stop: int, csr: Csr, found: Array) -> None:
    for row in range(start, stop):
        falls = 0
        for arc in range(csr.offsets[row] + 1, csr.offsets[row + 1]):
            falls += csr.neighbors[arc] < csr.neighbors[arc - 1]
        if falls or found[0]:
            found[0] = True
            return


def has_sorted_rows(csr: Csr) -> bool:
    found = np.zeros(1, np.bool_)
    _find_falls(csr.num_rows, csr, found, grain=_ROWS_PER_CHUNK)
    return not found[0]


def count_loops(csr: Csr) -> int:
    return int(_upper_degrees(csr, 0).sum() - _upper_degrees(csr, 1).sum())


@parallel
def _copy_runs(
    start: int, stop: int, values: Array, starts: Array, lengths: Array, out: Array, out_starts: Array
) -> None:
    for run in range(start, stop):
        first, target = starts[run], out_starts[run]
        for step in range(lengths[run]):
            out[target + step] = values[first + step]


def copy_runs(values: Array, starts: Array, lengths: Array, out: Array, out_starts: Array) -> None:
    """For each i, copy `lengths[i]` values from `starts[i]` to `out_starts[i]`."""
    runs = frozen(values), frozen(starts), frozen(lengths), out, frozen(out_starts)
    _copy_runs(len(lengths), *runs, grain=_ROWS_PER_CHUNK)


def symmetrize(upper: Csr, values: Array | None = None) -> Csr:
    """Both arcs of each edge u <= v, and a loop once. With `values`, those take the neighbours' place.

    A row holds its smaller neighbours in ascending order and then its row of `upper`, unchanged, so
    `upper_half` gives the edges back in their order.
    """
    lower = transpose(upper, values)
    own = upper.degrees()
    mirrored = lower.degrees() - (own - _upper_degrees(upper, 1))  # loops end a transposed row
    offsets = offsets_of(mirrored + own)
    out = np.empty(offsets[-1], lower.neighbors.dtype)
    copy_runs(lower.neighbors, lower.offsets, mirrored, out, offsets)
    del lower
    copy_runs(upper.neighbors if values is None else values, upper.offsets, own, out, offsets[:-1] + mirrored)
    return make_csr(offsets, out)


def upper_half(symmetric: Csr) -> Csr:
    own = _upper_degrees(symmetric, 0)
    offsets = offsets_of(own)
    out = np.empty(offsets[-1], symmetric.neighbors.dtype)
    copy_runs(symmetric.neighbors, symmetric.offsets[1:] - own, own, out, offsets)
    return make_csr(offsets, out)


@parallel
def _renumber(start: int, stop: int, csr: Csr, new_of_old: Array, offsets: Array, out: Array) -> None:
    # Old rows are read in order, so that the prefetch can run on across the end of a row.
    last = len(csr.neighbors) - 1
    for row in range(start, stop):
        if row + _ROWS_AHEAD < stop:
            prefetch(offsets, new_of_old[row + _ROWS_AHEAD])
        shift = offsets[new_of_old[row]] - csr.offsets[row]
        for arc in range(csr.offsets[row], csr.offsets[row + 1]):
            prefetch_far(new_of_old, csr.neighbors[arc + _ARCS_AHEAD if arc + _ARCS_AHEAD < last else last])
            out[arc + shift] = new_of_old[csr.neighbors[arc]]


def renumber(csr: Csr, old_of_new: Array, new_of_old: Array) -> Csr:
    """The same arcs under new vertex numbers. Arcs keep their order within a row."""
    offsets = offsets_of(take(csr.degrees(), old_of_new))
    out = np.empty_like(csr.neighbors)
    _renumber(csr.num_rows, csr, frozen(new_of_old), offsets, out, grain=_ROWS_PER_CHUNK)
    return make_csr(offsets, out)
