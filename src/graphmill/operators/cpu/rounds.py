"""The compiled loop behind `advance` and `traverse`: push, pull, and the choice between them.

The switch compares estimated costs, after Beamer, Asanović and Patterson, "Direction-Optimizing
Breadth-First Search", SC 2012. The loop over rounds is compiled too, because a road network has thousands
of tiny ones.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ...errors import KernelError
from ...runtime.arrays import Array
from ...runtime.jit import helper
from ...runtime.parallel import parallel_for, parallel_kernel
from ..arcs import Arcs
from ..balance import chunk_size
from ..request import AUTO, BAD_REFILL, PULL
from .plan import Plan
from .pull import pull_body
from .push import pusher
from .workspace import (
    ALLOWED,
    BY_VERTEX,
    EXPLORED,
    FOUND,
    IS_NEW,
    KEEP_PULLING,
    LIST_GRAIN,
    LISTED,
    MARKED,
    PUSH_GRAIN,
    REACHED,
    SCANNED,
    SIDE,
    SIZE,
    TAKEN,
    WANTS_INCOMING,
    Workspace,
    clear,
    list_frontier,
    measure,
)

_PULLED_PER_PUSHED = 4  # a pull scans this many arcs in the time that a push takes for one
_SMALL_FRONTIER = 18  # as a share of all vertices: Beamer's beta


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
        list_frontier(work)
        size = work.cells[SIZE]
        parallel_for(settle_some, size, LIST_GRAIN, (work.queues[work.cells[SIDE]], size, state))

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
    push_round, pull = pusher(plan), pull_body(plan)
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
                list_frontier(work)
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
