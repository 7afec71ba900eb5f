"""The compiled loop behind `advance` and `traverse`: push, pull, and the choice between them.

A frontier is a queue for pushing and a bitmap for pulling; the bitmap also keeps repeats out of the
queue. The switch compares estimated costs, after Beamer, Asanović and Patterson, "Direction-Optimizing
Breadth-First Search", SC 2012. The loop over rounds is compiled too, because a road network has
thousands of tiny ones.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...errors import KernelError
from ...runtime import atomic
from ...runtime.arrays import Array
from ...runtime.intrinsics import count_ones, prefetch, prefetch_far, stack_array, trailing_zeros
from ...runtime.jit import helper
from ...runtime.parallel import parallel_for, parallel_kernel
from ..arcs import Arcs
from ..balance import chunk_size, row_at
from ..request import AUTO, BAD_REFILL, PULL

# Cells of `Workspace.cells`, which carry a traversal from one call to the next.
SIZE, SIDE, LISTED, MARKED, WANTS_INCOMING, BY_VERTEX, EXPLORED, REACHED, KEEP_PULLING, ALLOWED = range(10)
MOMENTUM = slice(EXPLORED, KEEP_PULLING + 1)
IS_NEW, TAKEN = 10, 11  # whether the frontier has yet to be refilled or settled; what a `Refill` last took
FOUND, SCANNED, CLAIMED = 16, 32, 48  # on cache lines of their own
CELLS = 64

BLOCK = 64  # frontier vertices that share one entry of the work's prefix sum
_BUFFER = 1024
_SHORT_ROW = 4  # arcs that are listed without a loop, whose end a processor could not predict
_LONG_ROW = 12  # arcs that are screened before they are listed
_ROOM = _BUFFER + _SHORT_ROW
_UNROLLED = 16  # a loop with a user's index checks in it is only unrolled if its length is fixed
_MEASURE_GRAIN = 64
_LIST_GRAIN = 2048
PUSH_GRAIN = 2048
WORK_PER_CALL = 1 << 26  # then Python gets a turn, to see Ctrl-C

ALONE_BELOW = 1 << 14  # units of work: fewer cost more to share between two caches than to do
_ALONE_WITH_A_PILE = 1 << 18  # the same times the threads, where they would all add to one pile

# How a push collects what it finds: with atomics, with none, or in the bitmap of one of the lanes.
SHARED, ALONE, FIRST_LANE = range(3)

_PULLED_PER_PUSHED = 4  # a pull scans this many arcs in the time that a push takes for one
_SMALL_FRONTIER = 18  # as a share of all vertices: Beamer's beta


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
def _list_bits(word: int, first: int, out: Array, slot: int) -> int:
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
        slot = _list_bits(bitmap[index], index * 64, queue, slot)


@helper
def _list_frontier(work: Workspace) -> None:
    """A pull leaves its frontier only in the bitmap."""
    cells = work.cells
    if cells[SIZE] and not cells[LISTED]:
        bitmap, queue = work.bitmaps[cells[SIDE]], work.queues[cells[SIDE]]
        cells[FOUND] = 0
        parallel_for(_list_words, len(bitmap), _LIST_GRAIN, (bitmap, queue, cells))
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
            fresh = _list_bits(bits & ~atomic.bit_or(bitmap, place, bits), place * 64, found, fresh)
    slot = atomic.add(cells, FOUND, fresh)
    for index in range(fresh):
        queue[slot + index] = found[index]


@helper
def _merge_lanes(start: int, stop: int, work: Workspace) -> None:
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


@helper
def _pull_is_cheaper(frontier_arcs: int, vertices: int, arcs: int, cells: Array, first_only: bool) -> bool:
    scanned = 2.0 * arcs  # with no early exit, a pull must also visit as much as a push does
    if first_only:
        # An unvisited vertex scans until it meets the frontier, or to the end of its row.
        unexplored = arcs - cells[EXPLORED] if cells[EXPLORED] < arcs else 0
        unvisited = vertices - cells[REACHED] if cells[REACHED] < vertices else 0
        scanned = unexplored * (unvisited / frontier_arcs if unvisited < frontier_arcs else 1.0)
    return frontier_arcs * _PULLED_PER_PUSHED > vertices + scanned


@helper
def _pull_paid(size: int, vertices: int, arcs: int, cells: Array) -> bool:
    """Whether to pull again, without first listing and measuring the new frontier."""
    found = cells[FOUND]
    is_large = found >= size or found > vertices // _SMALL_FRONTIER
    return is_large and cells[SCANNED] < found * (arcs / vertices) * _PULLED_PER_PUSHED / 2


@helper
def always(_vertex: int, _state: Any) -> bool:
    return True


@helper
def nothing(_state: Any) -> None:
    return


class Plan(NamedTuple):
    """What a kernel is specialised on."""

    first_only: bool
    reads_edge: bool
    reads_weight: bool
    emits_edges: bool
    visit: Any
    wanted: Any = always
    screen: Any = None
    after_round: Any = nothing
    refill: Any = None
    begin_refill: Any = None
    take: Any = None
    settle: Any = None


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


def _arc_readers(plan: Plan) -> tuple[Any, Any]:
    reads_edge, reads_weight = plan.reads_edge, plan.reads_weight

    @helper
    def edge_of(arcs: Arcs, arc: int) -> int:
        return arcs.edges[arc] if reads_edge and len(arcs.edges) else arc

    @helper
    def weight_of(arcs: Arcs, arc: int) -> float:
        return np.float64(arcs.weights[arc]) if reads_weight and len(arcs.weights) else 1.0

    return edge_of, weight_of


def push_body(plan: Plan) -> Any:
    visit, wanted, emits_edges = plan.visit, plan.wanted, plan.emits_edges
    edge_of, weight_of = _arc_readers(plan)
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
            enqueue(batch, found, work.bitmaps[side], work.queues[side], work.cells, sink == ALONE)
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
            while arc < end or count >= _BUFFER:
                if count >= _BUFFER:
                    visit_batch(sources, batch, count, arcs, state, work, sink)
                    count = 0
                run = min(end - arc, _BUFFER - count)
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


def _push_round(plan: Plan) -> Any:
    push, refills = push_body(plan), plan.take is not None

    @helper
    def push_chunks(lane: int, _stop: int, chunks: Any, arcs: Arcs, state: Any, work: Workspace) -> None:
        count, grain, sink = chunks
        while True:
            start = 0 if sink == ALONE else atomic.add(work.cells, CLAIMED, grain)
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
        is_small = units < ALONE_BELOW or (refills and units * lanes < _ALONE_WITH_A_PILE)
        sink = ALONE if is_small else FIRST_LANE if units > lanes * words else SHARED
        if sink == ALONE:
            lanes, grain = 1, count
        cells[CLAIMED] = 0
        parallel_for(push_chunks, lanes, 1, ((count, grain, sink), arcs, state, work))
        if sink == FIRST_LANE:
            parallel_for(_merge_lanes, words, _LIST_GRAIN, (work,))
        return sink != FIRST_LANE

    return push_round


def _pull_body(plan: Plan) -> Any:
    visit, wanted, first_only = plan.visit, plan.wanted, plan.first_only
    edge_of, weight_of = _arc_readers(plan)

    @helper
    def pull(start: int, stop: int, arcs: Arcs, state: Any, work: Workspace) -> None:
        side = work.cells[SIDE]
        bitmap, next_bitmap = work.bitmaps[side], work.bitmaps[1 - side]
        offsets, neighbors = arcs.offsets, arcs.neighbors
        if work.cells[BY_VERTEX]:
            start, stop = offsets[start] + start, offsets[stop] + stop
        row, last_row = row_at(offsets, start), row_at(offsets, stop)
        first_arc, last_arc = start - row, stop - last_row
        end_row = last_row + (last_row < len(offsets) - 1)
        candidates = stack_array(_BUFFER, np.int64)
        found = scanned = word = 0
        word_index = row >> 6
        while row < end_row:
            # Candidates are gathered first, so that their rows can be fetched ahead of the scan.
            count, batch_end = 0, min(row + _BUFFER, end_row)
            for first in range(row, batch_end, 64):
                bits = 0
                for step in range(min(batch_end - first, 64)):
                    dst = first + step
                    bits |= int(bool(wanted(dst, state)) & (offsets[dst + 1] > offsets[dst])) << step
                count = _list_bits(bits, first, candidates, count)
            row = batch_end
            for index in range(count):
                if index + 16 < count:
                    prefetch(neighbors, offsets[candidates[index + 16]])
                dst = candidates[index]
                if dst >> 6 != word_index:
                    if word:
                        found += count_ones(word & ~atomic.bit_or(next_bitmap, word_index, word))
                    word_index, word = dst >> 6, 0
                begin = arc = offsets[dst] if offsets[dst] > first_arc else first_arc
                end = offsets[dst + 1] if offsets[dst + 1] < last_arc else last_arc
                while arc < end:
                    src = np.int64(neighbors[arc])
                    arc += 1
                    if bitmap[src >> 6] >> (src & 63) & 1 and visit(
                        src, dst, edge_of(arcs, arc - 1), weight_of(arcs, arc - 1), state
                    ):
                        word |= 1 << (dst & 63)
                        if first_only or not wanted(dst, state):
                            break
                scanned += arc - begin
        if word:
            found += count_ones(word & ~atomic.bit_or(next_bitmap, word_index, word))
        atomic.add(work.cells, FOUND, found)
        atomic.add(work.cells, SCANNED, scanned)

    return pull


def _refill_body(plan: Plan) -> Any:
    refill, begin, take = plan.refill, plan.begin_refill, plan.take

    @helper
    def leave_empty(_offsets: Array, _state: Any, _work: Workspace) -> None:
        return

    @helper
    def call_refill(_offsets: Array, state: Any, work: Workspace) -> None:
        queue = work.queues[work.cells[SIDE]]
        count = refill(queue, state)
        valid = 0 <= count <= len(queue)
        for item in range(count if valid else 0):
            valid &= 0 <= queue[item] < len(queue)
        if not valid:
            raise KernelError(BAD_REFILL)
        work.cells[SIZE], work.cells[LISTED], work.cells[MARKED] = count, 1, 0

    @helper
    def take_items(offsets: Array, state: Any, work: Workspace) -> None:
        cells = work.cells
        queue, bitmap, size, count = work.queues[cells[SIDE]], work.bitmaps[cells[SIDE]], 0, 1
        while size == 0 and count > 0:
            count, arcs = begin(cells[TAKEN], state), 0
            for index in range(count):
                vertex = take(index, state)
                if vertex < 0:
                    continue
                if vertex >= len(queue):
                    raise KernelError(BAD_REFILL)
                if not bitmap[vertex >> 6] >> (vertex & 63) & 1:
                    bitmap[vertex >> 6] |= 1 << (vertex & 63)
                    queue[size] = vertex
                    size += 1
                    arcs += offsets[vertex + 1] - offsets[vertex]
            cells[TAKEN] = size + arcs
        cells[SIZE], cells[LISTED], cells[MARKED] = size, 1, 1

    return take_items if take else call_refill if refill else leave_empty


def _settle_body(plan: Plan) -> Any:
    settle = plan.settle

    @helper
    def settle_some(start: int, stop: int, queue: Array, size: int, state: Any) -> None:
        for index in range(start, stop):
            settle(np.int64(queue[index]), index, size, state)

    @helper
    def settle_all(state: Any, work: Workspace) -> None:
        _list_frontier(work)
        size = work.cells[SIZE]
        parallel_for(settle_some, size, _LIST_GRAIN, (work.queues[work.cells[SIDE]], size, state))

    @helper
    def settle_none(_state: Any, _work: Workspace) -> None:
        return

    return settle_all if settle else settle_none


def frontier_opener(plan: Plan) -> Any:
    """What happens once to each new frontier, before its round: a refill if it is empty, then `settle`."""
    refill, settle = _refill_body(plan), _settle_body(plan)

    @helper
    def open_frontier(offsets: Array, state: Any, work: Workspace) -> None:
        if work.cells[IS_NEW]:
            work.cells[IS_NEW] = 0
            if work.cells[SIZE] == 0:
                refill(offsets, state, work)
            settle(state, work)

    return open_frontier


@functools.cache
def rounds_kernel(plan: Plan) -> Callable[..., int]:
    push_round, pull = _push_round(plan), _pull_body(plan)
    open_frontier, after_round, first_only = frontier_opener(plan), plan.after_round, plan.first_only

    @parallel_kernel
    def run_rounds(
        outgoing: Arcs, incoming: Arcs, state: Any, work: Workspace, direction: int, limit: int
    ) -> int:
        """Run up to `limit` rounds, and return how many ran. The frontier is left in its queue."""
        cells = work.cells
        vertices, arcs = len(outgoing.offsets) - 1, len(outgoing.neighbors)
        rounds = spent = 0
        while True:
            open_frontier(outgoing.offsets, state, work)
            side, size = cells[SIDE], cells[SIZE]
            queue, bitmap = work.queues[side], work.bitmaps[side]
            stopping = size == 0 or rounds == limit or spent > cells[ALLOWED]
            pulling = direction == PULL or (direction == AUTO and first_only and cells[KEEP_PULLING] != 0)
            if stopping or not pulling:
                _list_frontier(work)
            if stopping:
                return rounds

            units = 0
            if not pulling:
                units = measure(outgoing, queue, size, work.block_starts)
                if direction == AUTO and units - size > PUSH_GRAIN:
                    pulling = _pull_is_cheaper(units - size, vertices, arcs, cells, first_only)
            if pulling and len(incoming.offsets) == 0:
                cells[WANTS_INCOMING] = 1
                return rounds

            cells[FOUND] = cells[SCANNED] = 0
            cells[EXPLORED] += units - size if units else 0
            cells[REACHED] += size
            is_listed = False
            if pulling:
                if not cells[MARKED]:
                    for item in range(size):
                        bitmap[queue[item] >> 6] |= 1 << (queue[item] & 63)
                units = vertices if cells[BY_VERTEX] else vertices + len(incoming.neighbors)
                parallel_for(pull, units, chunk_size(units), (incoming, state, work))
            else:
                is_listed = push_round(units, outgoing, state, work)
                cells[SCANNED] = units - size
            clear(bitmap, queue, size, cells[LISTED] != 0)
            after_round(state)

            work.log[rounds, 0], work.log[rounds, 1], work.log[rounds, 2] = size, cells[SCANNED], pulling
            rounds += 1
            spent += cells[SCANNED] + (vertices if pulling else size)
            cells[SIZE], cells[SIDE], cells[MARKED] = cells[FOUND], 1 - side, 1
            cells[LISTED], cells[IS_NEW] = is_listed, 1
            cells[KEEP_PULLING] = pulling and _pull_paid(size, vertices, arcs, cells)

    return run_rounds
