"""The memory of a traversal, and the frontiers in it.

A frontier is a queue for pushing and a bitmap for pulling; the bitmap also keeps repeats out of the queue.
"""

from typing import NamedTuple

from ...runtime import atomic
from ...runtime.arrays import Array
from ...runtime.intrinsics import count_ones, prefetch, trailing_zeros
from ...runtime.jit import helper
from ...runtime.parallel import parallel_for
from ..arcs import Arcs

# Cells of `Workspace.cells`, which carry a traversal from one call to the next.
SIZE, SIDE, LISTED, MARKED, WANTS_INCOMING, BY_VERTEX, EXPLORED, REACHED, KEEP_PULLING, ALLOWED = range(10)
MOMENTUM = slice(EXPLORED, KEEP_PULLING + 1)
IS_NEW, TAKEN = 10, 11  # whether the frontier has yet to be refilled or settled; what a `Refill` last took
FOUND, SCANNED, CLAIMED = 16, 32, 48  # on cache lines of their own
CELLS = 64

BLOCK = 64  # frontier vertices that share one entry of the work's prefix sum
FIRST_LANE = 2  # of `Workspace.bitmaps`
BUFFER = 1024
_MEASURE_GRAIN = 64
LIST_GRAIN = 2048
PUSH_GRAIN = 2048
WORK_PER_CALL = 1 << 26  # then Python gets a turn, to see Ctrl-C


class Workspace(NamedTuple):
    queues: Array  # two rows: this round's and the next
    bitmaps: Array  # the same two, and then one for each lane
    block_starts: Array
    cells: Array
    log: Array  # a row for each round: frontier size, arcs scanned, whether it pulled


@helper
def _measure_blocks(start: int, stop: int, arcs: Arcs, queue: Array, size: int, block_starts: Array) -> None:
    for block in range(start, stop):
        first = block * BLOCK
        last = first + BLOCK if first + BLOCK < size else size
        units = last - first
        for item in range(first, last):
            units += arcs.offsets[queue[item] + 1] - arcs.offsets[queue[item]]
            if size < PUSH_GRAIN:  # so few rows will still be cached when the push comes to them
                prefetch(arcs.neighbors, arcs.offsets[queue[item]])
        block_starts[block + 1] = units


@helper
def measure(arcs: Arcs, queue: Array, size: int, block_starts: Array) -> int:
    """The units of work in a push from `queue`; `block_starts` becomes their prefix sum."""
    blocks = (size + BLOCK - 1) // BLOCK
    parallel_for(_measure_blocks, blocks, _MEASURE_GRAIN, (arcs, queue, size, block_starts))
    block_starts[0] = 0
    for block in range(blocks):
        block_starts[block + 1] += block_starts[block]
    return block_starts[blocks]


@helper
def list_bits(word: int, first: int, out: Array, slot: int) -> int:
    """Write `first` plus the place of each set bit from `slot` on. Returns the next slot."""
    while word:
        out[slot] = first + trailing_zeros(word)
        slot += 1
        word &= word - 1
    return slot


@helper
def _list_words(start: int, stop: int, bitmap: Array, queue: Array, cells: Array) -> None:
    count = 0
    for index in range(start, stop):
        count += count_ones(bitmap[index])
    slot = atomic.add(cells, FOUND, count)
    for index in range(start, stop):
        slot = list_bits(bitmap[index], index * 64, queue, slot)


@helper
def list_frontier(work: Workspace) -> None:
    """A pull leaves its frontier only in the bitmap."""
    cells = work.cells
    if cells[SIZE] and not cells[LISTED]:
        bitmap, queue = work.bitmaps[cells[SIDE]], work.queues[cells[SIDE]]
        cells[FOUND] = 0
        parallel_for(_list_words, len(bitmap), LIST_GRAIN, (bitmap, queue, cells))
        cells[LISTED] = 1


@helper
def enqueue(found: Array, count: int, bitmap: Array, queue: Array, cells: Array, alone: bool) -> None:
    """Add to the queue those of `found` that are not in it yet."""
    fresh = index = 0
    while index < count:
        item, place, bits = found[index], found[index] >> 6, 0
        if alone:
            before = bitmap[place]
            bitmap[place] = before | 1 << (item & 63)
            if not before >> (item & 63) & 1:
                found[fresh] = item
                fresh += 1
            index += 1
            continue
        while index < count and found[index] >> 6 == place:  # one atomic serves a run of near items
            bits |= 1 << (found[index] & 63)
            index += 1
        if bits & ~bitmap[place]:
            fresh = list_bits(bits & ~atomic.bit_or(bitmap, place, bits), place * 64, found, fresh)
    slot = atomic.add(cells, FOUND, fresh)
    for index in range(fresh):
        queue[slot + index] = found[index]


@helper
def merge_lanes(start: int, stop: int, work: Workspace) -> None:
    merged, count = work.bitmaps[1 - work.cells[SIDE]], 0
    for lane in range(FIRST_LANE, len(work.bitmaps)):
        for index in range(start, stop):
            merged[index] |= work.bitmaps[lane, index]
            work.bitmaps[lane, index] = 0
    for index in range(start, stop):
        count += count_ones(merged[index])
    atomic.add(work.cells, FOUND, count)


@helper
def clear(bitmap: Array, queue: Array, size: int, listed: bool) -> None:
    if listed and size < len(bitmap) // 4:
        for item in range(size):
            bitmap[queue[item] >> 6] = 0
    else:
        for index in range(len(bitmap)):
            bitmap[index] = 0
