"""Blocks: the arcs grouped by the interval of their target, and then by that of their source.

The vertices are cut into P intervals. The blocks with one target interval are a *column*; a block's *row*
is its source interval. Only blocks that hold an arc are listed, so no table has P by P entries. An arc is
one word with both ends counted from their intervals' starts: the source in the low half, the target in the
high one. The word has 32 bits if no interval is wider than 65,536, and 64 otherwise.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.core import types
from numba.extending import intrinsic

from ..runtime.arrays import Array, frozen
from ..runtime.jit import helper

NARROW = 1 << 16
_CELL_BITS = 14


class Intervals(NamedTuple):
    """Interval i is from `bounds[i]` to `bounds[i + 1]`. `guesses` has the first in each cell of vertices."""

    bounds: Array
    guesses: Array
    shift: int


def intervals_of(bounds: Array) -> Intervals:
    size = int(bounds[-1])
    shift = max(size.bit_length() - max(_CELL_BITS, len(bounds).bit_length()), 0)
    guesses = np.searchsorted(bounds, np.arange(0, size, 1 << shift), side="right") - 1
    return Intervals(frozen(bounds), frozen(guesses.astype(np.int32)), shift)


def word_dtype(bounds: Array) -> np.dtype[Any]:
    return np.dtype(np.uint32 if np.diff(bounds).max(initial=0) <= NARROW else np.uint64)


@helper
def interval_at(intervals: Intervals, vertex: int) -> Any:
    interval = np.int64(intervals.guesses[vertex >> intervals.shift])
    while intervals.bounds[interval + 1] <= vertex:
        interval += 1
    return interval


@helper
def run_at(offsets: Array, item: int) -> int:
    """The last run that starts at or before `item`."""
    low, high = 0, len(offsets) - 1
    while high - low > 1:
        middle = (low + high) >> 1
        if offsets[middle] <= item:
            low = middle
        else:
            high = middle
    return low


@intrinsic
def half_bits(_typing: Any, words: Any) -> Any:
    """Half the width of an array's words, as a constant."""
    bits = words.dtype.bitwidth // 2
    return types.int64(words), lambda context, *_: context.get_constant(types.int64, bits)


@helper
def ends_at(words: Array, index: int) -> tuple[int, int]:
    """The source and the target, within their intervals."""
    word, bits = np.int64(words[index]), half_bits(words)
    return word & ((1 << bits) - 1), word >> bits


class Table(NamedTuple):
    """Column c has the blocks from `columns[c]` on. Block b has the arcs from `offsets[b]` on."""

    bounds: Array
    columns: Array
    rows: Array
    offsets: Array
