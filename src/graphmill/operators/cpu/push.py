"""A round that goes along the arcs of the frontier."""

from typing import Any

import numpy as np

from ...runtime import atomic
from ...runtime.arrays import Array
from ...runtime.intrinsics import prefetch, prefetch_far, stack_array, trailing_zeros
from ...runtime.jit import helper
from ...runtime.parallel import parallel_for
from ..arcs import Arcs
from .plan import Plan, always, arc_readers
from .workspace import (
    BLOCK,
    BUFFER,
    BY_VERTEX,
    CLAIMED,
    FIRST_LANE,
    LIST_GRAIN,
    PUSH_GRAIN,
    SIDE,
    SIZE,
    Workspace,
    enqueue,
    merge_lanes,
)

_SHORT_ROW = 4  # arcs that are listed without a loop, whose end a processor could not predict
_LONG_ROW = 12  # arcs that are screened before they are listed
_ROOM = BUFFER + _SHORT_ROW
_UNROLLED = 16  # a loop with a user's index checks in it is only unrolled if its length is fixed

_ALONE_BELOW = 1 << 14  # units of work: fewer cost more to share between two caches than to do
_ALONE_WITH_A_PILE = 1 << 18  # the same times the threads, where they would all add to one pile

# What a push finds goes to the queue, with atomics or with none; or else to the bitmap of a lane.
_SHARED, _ALONE = range(FIRST_LANE)


@helper
def _prefetch_row(arcs: Arcs, vertex: int) -> None:
    first, last = arcs.offsets[vertex], arcs.offsets[vertex + 1]
    if last - first <= 8:  # at most two cache lines of weights, and the first is on its way
        prefetch(arcs.weights, last)
        return
    for arc in range(first + 8, last + 7 if last < first + 64 else first + 64, 8):
        prefetch_far(arcs.weights, arc)
        prefetch_far(arcs.neighbors, arc)


@helper
def _list_arcs(sources: Array, batch: Array, slot: int, src: int, first: int, count: int) -> None:
    for step in range(count):
        sources[slot + step], batch[slot + step] = src, first + step


def _push_body(plan: Plan) -> Any:
    visit, wanted, emits_edges = plan.visit, plan.wanted, plan.emits_edges
    edge_of, weight_of = arc_readers(plan)
    screen, screens = plan.screen or always, plan.screen is not None
    selective, reads_weight = wanted is not always or screens, plan.reads_weight

    @helper
    def passes(src: int, arc: int, arcs: Arcs, state: Any) -> int:
        if not screens:
            return 1
        dst = np.int64(arcs.neighbors[arc])
        return int(bool(screen(src, dst, edge_of(arcs, arc), weight_of(arcs, arc), state)))

    @helper
    def list_passing(listed: Any, slot: int, src: int, first: int, end: int, arcs: Arcs, state: Any) -> int:
        """A store whose place depends on a test would hold up the loads of the next test."""
        sources, batch = listed
        for start in range(first, end, 64):
            word = 0
            for step in range(min(end - start, 64)):
                word |= passes(src, start + step, arcs, state) << step
            while word:
                sources[slot], batch[slot] = src, start + trailing_zeros(word)
                slot, word = slot + 1, word & word - 1
        return slot

    @helper
    def wanted_bits(listed: Any, first: int, count: int, arcs: Arcs, state: Any) -> int:
        (sources, batch), bits = listed, 0
        for step in range(count):
            src, arc = sources[first + step], batch[first + step]
            is_wanted = int(bool(wanted(np.int64(arcs.neighbors[arc]), state)))
            bits |= (is_wanted & passes(src, arc, arcs, state)) << step
        return bits

    @helper
    def visit_batch(
        sources: Array, batch: Array, count: int, arcs: Arcs, state: Any, work: Workspace, sink: int
    ) -> None:
        found = 0 if selective else count
        for first in range(0, count if selective else 0, 64):
            # Bits in a register need no branch and no store, so the cache misses behind them overlap.
            word, length = 0, min(count - first, 64)
            whole = length & -_UNROLLED
            for step in range(0, whole, _UNROLLED):
                word |= wanted_bits((sources, batch), first + step, _UNROLLED, arcs, state) << step
            if whole < length:
                word |= wanted_bits((sources, batch), first + whole, length - whole, arcs, state) << whole
            while word:
                index = first + trailing_zeros(word)
                word &= word - 1
                arc = batch[index]
                dst, edge = np.int64(arcs.neighbors[arc]), edge_of(arcs, arc)
                if wanted(dst, state) and visit(sources[index], dst, edge, weight_of(arcs, arc), state):
                    prefetch(arcs.offsets, dst)
                    batch[found] = edge if emits_edges else dst
                    found += 1
        side = 1 - work.cells[SIDE]
        if sink < FIRST_LANE:
            enqueue(batch, found, work.bitmaps[side], work.queues[side], work.cells, sink == _ALONE)
            return
        for index in range(found):
            work.bitmaps[sink, batch[index] >> 6] |= 1 << (batch[index] & 63)

    @helper
    def push(start: int, stop: int, arcs: Arcs, state: Any, work: Workspace, sink: int) -> None:
        size, queue = work.cells[SIZE], work.queues[work.cells[SIDE]]
        offsets, neighbors = arcs.offsets, arcs.neighbors
        if work.cells[BY_VERTEX]:
            start, stop = work.block_starts[start], work.block_starts[stop]
        block, beyond = 0, (size + BLOCK - 1) // BLOCK
        while beyond - block > 1:
            middle = (block + beyond) >> 1
            if work.block_starts[middle] <= start:
                block = middle
            else:
                beyond = middle
        # Where all vertices are wanted, the batch holds what visits found. Otherwise it holds arcs to try.
        sources, batch = stack_array(_ROOM, np.int64), stack_array(_ROOM, np.int64)
        count, item, unit = 0, block * BLOCK, work.block_starts[block]
        while unit < stop:
            if item + 32 < size:
                prefetch(offsets, queue[item + 32])
            if item + 16 < size:
                prefetch(neighbors, offsets[queue[item + 16]])
                if reads_weight:
                    prefetch(arcs.weights, offsets[queue[item + 16]])
            if reads_weight and item + 4 < size:  # weights make even a short row several cache lines long
                _prefetch_row(arcs, queue[item + 4])
            src = np.int64(queue[item])
            first, degree = offsets[src], offsets[src + 1] - offsets[src]
            skipped = start - unit if start > unit else 0
            taken = stop - unit if stop - unit < degree else degree
            arc, end = first + skipped, first + max(taken, skipped)
            if selective and end - arc <= _SHORT_ROW:
                _list_arcs(sources, batch, count, src, arc, _SHORT_ROW)
                arc, count = end, count + end - arc
            while arc < end or count >= BUFFER:
                if count >= BUFFER:
                    visit_batch(sources, batch, count, arcs, state, work, sink)
                    count = 0
                run = min(end - arc, BUFFER - count)
                if screens and run > _LONG_ROW:
                    count = list_passing((sources, batch), count, src, arc, arc + run, arcs, state)
                elif selective:
                    _list_arcs(sources, batch, count, src, arc, run)
                    count += run
                for one in range(arc, arc if selective else arc + run):
                    dst, edge = np.int64(neighbors[one]), edge_of(arcs, one)
                    if visit(src, dst, edge, weight_of(arcs, one), state):
                        prefetch(offsets, dst)
                        batch[count] = edge if emits_edges else dst
                        count += 1
                arc += run
            unit += degree + 1
            item += 1
        visit_batch(sources, batch, count, arcs, state, work, sink)

    return push


def pusher(plan: Plan) -> Any:
    push, refills = _push_body(plan), plan.take is not None

    @helper
    def push_chunks(lane: int, _stop: int, chunks: Any, arcs: Arcs, state: Any, work: Workspace) -> None:
        count, grain, sink = chunks
        while True:
            start = 0 if sink == _ALONE else atomic.add(work.cells, CLAIMED, grain)
            if start < count:
                own = sink + lane if sink == FIRST_LANE else sink
                push(start, min(start + grain, count), arcs, state, work, own)
            if start + grain >= count:
                return

    @helper
    def push_round(units: int, arcs: Arcs, state: Any, work: Workspace) -> bool:
        """Gives whether the new frontier is in its queue.

        A line of a shared bitmap would pass between the cores for nearly each vertex that is found. So in a
        large round each lane marks its own, and merging them also sorts the frontier.
        """
        cells, lanes, words = work.cells, len(work.bitmaps) - FIRST_LANE, work.bitmaps.shape[1]
        count, grain = units, max(PUSH_GRAIN, units // 256)
        if cells[BY_VERTEX]:
            count, grain = (cells[SIZE] + BLOCK - 1) // BLOCK, 1
        is_small = units < _ALONE_BELOW or (refills and units * lanes < _ALONE_WITH_A_PILE)
        sink = _ALONE if is_small else FIRST_LANE if units > lanes * words else _SHARED
        if sink == _ALONE:
            lanes, grain = 1, count
        cells[CLAIMED] = 0
        parallel_for(push_chunks, lanes, 1, ((count, grain, sink), arcs, state, work))
        if sink == FIRST_LANE:
            parallel_for(merge_lanes, words, LIST_GRAIN, (work,))
        return sink != FIRST_LANE

    return push_round
