"""From rows to blocks, in time O(m + P) and stably, so that the result is the same at any thread count.

One counting sort by column does it: rows are read in order, so each column comes out sorted by source, and
its blocks are already contiguous. A radix sort within each block then orders it by target, if that is wanted.
"""

from typing import Any, NamedTuple

import numpy as np

from ..runtime.arrays import NO_INTEGERS, Array, frozen
from ..runtime.intrinsics import stack_array
from ..runtime.jit import helper
from ..runtime.parallel import parallel
from ..runtime.threads import get_threads
from .block_table import Intervals, Table, half_bits, interval_at, intervals_of, run_at, word_dtype
from .csr import Csr, offsets_of

_SMALLEST_SLICE = 1 << 15
_ARCS, _BLOCKS, _LAST_ROW = range(3)  # what a slice of the input keeps for each column
_INSERTED_BELOW = 24
_DIGITS = 256


class Pieces(NamedTuple):
    """Runs of arcs that each lie in one block."""

    columns: Array
    rows: Array
    sizes: Array


class _Slices(NamedTuple):
    offsets: Array
    neighbors: Array  # the arcs from `first` on
    first: int
    size: int
    cursors: Array


@parallel
def _count(start: int, stop: int, slices: _Slices, intervals: Intervals) -> None:
    own = slices.cursors[start // slices.size]
    while start < stop:
        row = interval_at(intervals, run_at(slices.offsets, slices.first + start))
        end = min(slices.offsets[intervals.bounds[row + 1]] - slices.first, stop)
        for arc in range(start, end):
            column = interval_at(intervals, slices.neighbors[arc])
            own[column, _ARCS] += 1
            if own[column, _LAST_ROW] != row:
                own[column, _LAST_ROW] = row
                own[column, _BLOCKS] += 1
        start = end


@parallel
def _place(
    start: int, stop: int, slices: _Slices, intervals: Intervals, values: Array, out: tuple[Array, ...]
) -> None:
    words, arranged, rows, starts = out
    own, source = slices.cursors[start // slices.size], run_at(slices.offsets, slices.first + start)
    while start < stop:
        row, end = interval_at(intervals, source), min(slices.offsets[source + 1] - slices.first, stop)
        low_half = source - intervals.bounds[row]
        for arc in range(start, end):
            target = slices.neighbors[arc]
            column = interval_at(intervals, target)
            slot = own[column, _ARCS]
            own[column, _ARCS] = slot + 1
            words[slot] = (target - intervals.bounds[column]) << half_bits(words) | low_half
            if len(values):
                arranged[slot] = values[arc]
            if own[column, _LAST_ROW] != row:
                own[column, _LAST_ROW] = row
                rows[own[column, _BLOCKS]], starts[own[column, _BLOCKS]] = row, slot
                own[column, _BLOCKS] += 1
        start, source = end, source + 1


def _counted(offsets: Array, neighbors: Array, first: int, intervals: Intervals) -> _Slices:
    arcs, count = len(neighbors), len(intervals.bounds) - 1
    number = max(1, min(get_threads(), arcs // max(_SMALLEST_SLICE, 8 * count)))
    cursors = np.zeros((number, count, 3), np.int64)
    slices = _Slices(frozen(offsets), frozen(neighbors), first, max(1, -(-arcs // number)), cursors)
    cursors[..., _LAST_ROW] = -1
    _count(arcs, slices, intervals, grain=slices.size)
    return slices


def column_sizes(offsets: Array, neighbors: Array, first: int, intervals: Intervals) -> Array:
    return _counted(offsets, neighbors, first, intervals).cursors[..., _ARCS].sum(axis=0)


def by_column(
    offsets: Array, neighbors: Array, first: int, intervals: Intervals, values: Array | None
) -> tuple[Array, Array, Pieces]:
    """The arcs from `first` on as words, their 64-bit `values` as int64, and the pieces that they form."""
    slices, arcs = _counted(offsets, neighbors, first, intervals), len(neighbors)
    cursors, (number, count, _) = slices.cursors, slices.cursors.shape
    columns = np.repeat(np.arange(count, dtype=np.int32), cursors[..., _BLOCKS].sum(axis=0))
    for what in (_ARCS, _BLOCKS):
        cursors[..., what] = offsets_of(cursors[..., what].T.ravel())[:-1].reshape(count, number).T
    cursors[..., _LAST_ROW] = -1
    values = NO_INTEGERS if values is None else frozen(values.view(np.int64))
    words, arranged = np.empty(arcs, word_dtype(intervals.bounds)), np.empty(len(values), np.int64)
    rows, starts = np.empty(len(columns), np.int32), np.empty(len(columns), np.int64)
    _place(arcs, slices, intervals, values, (words, arranged, rows, starts), grain=slices.size)
    return words, arranged, Pieces(columns, rows, np.diff(starts, append=arcs))


def table_of(bounds: Array, pieces: Pieces) -> Table:
    """The pieces must be in order; neighbours that lie in one block are joined."""
    opens = np.ones(len(pieces.rows), np.bool_)
    opens[1:] = (pieces.rows[1:] != pieces.rows[:-1]) | (pieces.columns[1:] != pieces.columns[:-1])
    columns = offsets_of(np.bincount(pieces.columns[opens], minlength=len(bounds) - 1))
    return Table(bounds, columns, pieces.rows[opens], offsets_of(pieces.sizes)[np.append(opens, True)])


@helper
def _insertion_sort(first: int, last: int, words: Array, values: Array) -> None:
    for item in range(first + 1, last):
        while item > first and words[item] < words[item - 1]:
            words[item], words[item - 1] = words[item - 1], words[item]
            if len(values):
                values[item], values[item - 1] = values[item - 1], values[item]
            item -= 1


@helper
def _sort_digit(first: int, last: int, shift: int, given: Any, out: Any, cursors: Array) -> None:
    words, values = given
    for digit in range(_DIGITS):
        cursors[digit] = 0
    for item in range(first, last):
        cursors[np.int64(words[item]) >> shift & (_DIGITS - 1)] += 1
    slot = first
    for digit in range(_DIGITS):
        cursors[digit], slot = slot, slot + cursors[digit]
    for item in range(first, last):
        own = np.int64(words[item]) >> shift & (_DIGITS - 1)
        slot = cursors[own]
        cursors[own] = slot + 1
        out[0][slot] = words[item]
        if len(values):
            out[1][slot] = values[item]


@parallel
def _sort_blocks(start: int, stop: int, offsets: Array, arcs: Any, spare: Any) -> None:
    """Takes the blocks that begin among these arcs."""
    cursors, half = stack_array(_DIGITS, np.int64), half_bits(arcs[0])
    block = run_at(offsets, start)
    block += offsets[block] < start
    while offsets[block] < stop:
        first, last = offsets[block], offsets[block + 1]
        if last - first < _INSERTED_BELOW:
            _insertion_sort(first, last, arcs[0], arcs[1])
        else:
            for shift in range(half, 2 * half, 16):
                _sort_digit(first, last, shift, arcs, spare, cursors)
                _sort_digit(first, last, shift + 8, spare, arcs, cursors)
        block += 1


def sort_by_target(offsets: Array, words: Array, values: Array) -> None:
    """In place, each of the blocks that start at `offsets`. `values` are int64, and may be empty."""
    _sort_blocks(len(words), frozen(offsets), (words, values), (np.empty_like(words), np.empty_like(values)))


def arrange(
    rows: Csr, bounds: Array, by_target: bool, values: Array | None
) -> tuple[dict[str, Array], Array]:
    """The arrays of a Blocks, and 64-bit `values` in the order of its arcs."""
    words, arranged, pieces = by_column(rows.offsets, rows.neighbors, 0, intervals_of(bounds), values)
    table = table_of(bounds, pieces)
    if by_target:
        sort_by_target(table.offsets, words, arranged)
    return {**table._asdict(), "arcs": words}, frozen(
        arranged.view(np.int64 if values is None else values.dtype)
    )
