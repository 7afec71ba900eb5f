"""The rounds of `advance` and `traverse` over a graph whose arcs stay on disk.

A round scans the blocks whose source interval has a vertex of the frontier, and skips the others unread.
Where even that would cost more than reading the frontier's own rows, as in most rounds on a road network,
it reads the rows instead; so a small round never pays for the table of blocks.

Papers: Zhu, Han and Chen, "GridGraph", USENIX ATC 2015, for skipping; Xu et al., "HUS-Graph: I/O-Efficient
Out-of-Core Graph Processing with Hybrid Update Strategy", ICPP 2018, for the choice.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...graph.block_table import Intervals, Table, ends_at, interval_at, run_at
from ...graph.graph import Graph
from ...graph.stored import refuse_whole_graph
from ...graph.streamed import StreamedGraph, require_room
from ...runtime import atomic
from ...runtime.arrays import NO_FLOATS, NO_INTEGERS, Array
from ...runtime.intrinsics import stack_array
from ...runtime.jit import helper
from ...runtime.parallel import parallel_for, parallel_kernel
from ..arcs import Arcs
from ..cpu.plan import Plan
from ..cpu.rounds import frontier_opener
from ..cpu.traversal import run_loop
from ..cpu.workspace import (
    BLOCK,
    FOUND,
    IS_NEW,
    MARKED,
    SCANNED,
    SIDE,
    SIZE,
    WORK_PER_CALL,
    Workspace,
    clear,
    enqueue,
    measure,
)
from ..frontier import Frontier
from ..request import NO_LIMIT, PULL, Request, Rounds
from .choice import required_blocks, state_bytes
from .reading import CHUNK, Source, fetch, source_of

_BUFFER = 1024
_SCAN_GRAIN = 8 * CHUNK
# What reading rows costs, in arcs of a block that could be scanned in that time.
_PER_ARC, _PER_ROW, _PER_BLOCK = 4, 256, 2


class _Scan(NamedTuple):
    table: Table
    intervals: Intervals
    row_arcs: Array
    arcs: Source
    weights: Source
    stamps: Array  # the last round in which each interval was active; and at the end, this round


@helper
def _mark_intervals(scan: _Scan, queue: Array, size: int) -> int:
    """Returns how many arcs the active blocks hold."""
    stamps, arcs = scan.stamps, 0
    stamp = stamps[len(stamps) - 1] = stamps[len(stamps) - 1] + 1
    for item in range(size):
        row = interval_at(scan.intervals, queue[item])
        if stamps[row] != stamp:
            stamps[row] = stamp
            arcs += scan.row_arcs[row]
    return arcs


@helper
def _emit(found: Array, count: int, work: Workspace) -> None:
    side = 1 - work.cells[SIDE]
    enqueue(found, count, work.bitmaps[side], work.queues[side], work.cells, False)


def _scan_body(plan: Plan) -> Any:
    visit, wanted, reads_weight = plan.visit, plan.wanted, plan.reads_weight

    @helper
    def scan_blocks(start: int, stop: int, scan: _Scan, state: Any, work: Workspace) -> None:
        table, bitmap = scan.table, work.bitmaps[work.cells[SIDE]]
        word_buffer, weight_buffer = (
            stack_array(CHUNK, scan.arcs.values.dtype),
            stack_array(CHUNK, np.float64),
        )
        words, weights, shift, weight_shift = scan.arcs.values, scan.weights.values, 0, 0
        batch, weighted = stack_array(_BUFFER, np.int64), reads_weight and scan.weights.length > 0
        block, fetched, scanned = run_at(table.offsets, start), 0, 0
        column = run_at(table.columns, block)
        while start < stop:
            row, end = table.rows[block], min(table.offsets[block + 1], stop)
            if scan.stamps[row] == scan.stamps[len(scan.stamps) - 1]:
                if start >= fetched:
                    fetched = min(start + CHUNK, stop)
                    words, shift = fetch(scan.arcs, start, fetched, word_buffer)
                    if weighted:
                        weights, weight_shift = fetch(scan.weights, start, fetched, weight_buffer)
                while table.columns[column + 1] <= block:
                    column += 1
                end, count, found = min(end, fetched, start + _BUFFER), 0, 0
                sources, targets = table.bounds[row], table.bounds[column]
                for arc in range(start, end):  # without branching, since a frontier is scattered
                    src = sources + ends_at(words, arc + shift)[0]
                    batch[count] = arc
                    count += bitmap[src >> 6] >> (src & 63) & 1
                for index in range(count):
                    arc = batch[index]
                    src, dst = ends_at(words, arc + shift)
                    dst += targets
                    weight = weights[arc + weight_shift] if weighted else 1.0
                    if wanted(dst, state) and visit(sources + src, dst, arc, weight, state):
                        batch[found] = dst
                        found += 1
                if found:
                    _emit(batch, found, work)
                scanned += end - start
            start = end
            block += start == table.offsets[block + 1]
        atomic.add(work.cells, SCANNED, scanned)

    return scan_blocks


def _disk_push_body(plan: Plan) -> Any:
    visit, wanted, reads_weight = plan.visit, plan.wanted, plan.reads_weight

    @helper
    def push(start: int, stop: int, offsets: Array, rows: Any, state: Any, work: Workspace) -> None:
        neighbors, weights = rows
        target_buffer, weight_buffer = (
            stack_array(CHUNK, neighbors.values.dtype),
            stack_array(CHUNK, np.float64),
        )
        found, count, weighted = stack_array(_BUFFER, np.int64), 0, reads_weight and weights.length > 0
        for item in range(start, stop):
            src = np.int64(work.queues[work.cells[SIDE], item])
            for first in range(offsets[src], offsets[src + 1], CHUNK):
                last = min(first + CHUNK, offsets[src + 1])
                fetch(neighbors, first, last, target_buffer)
                if weighted:
                    fetch(weights, first, last, weight_buffer)
                for index in range(last - first):
                    dst, weight = np.int64(target_buffer[index]), weight_buffer[index] if weighted else 1.0
                    if wanted(dst, state) and visit(src, dst, first + index, weight, state):
                        found[count] = dst
                        count += 1
                    if count == _BUFFER:
                        _emit(found, count, work)
                        count = 0
        _emit(found, count, work)

    return push


@functools.cache
def _rounds_kernel(plan: Plan) -> Callable[..., int]:
    scan_blocks, push_rows = _scan_body(plan), _disk_push_body(plan)
    open_frontier, after_round = frontier_opener(plan), plan.after_round

    @parallel_kernel
    def run_rounds(
        scan: _Scan, outgoing: Arcs, rows: Any, state: Any, work: Workspace, direction: int, limit: int
    ) -> int:
        cells, done, spent = work.cells, 0, 0
        while True:
            open_frontier(outgoing.offsets, state, work)
            if cells[SIZE] == 0 or done == limit or spent > WORK_PER_CALL:
                return done
            side, size = cells[SIDE], cells[SIZE]
            queue, bitmap = work.queues[side], work.bitmaps[side]
            units = measure(outgoing, queue, size, work.block_starts)
            cost = _PER_ARC * units + _PER_ROW * size
            spare = cost - _PER_BLOCK * len(scan.table.rows)
            scans = direction == PULL or spare > 0
            if scans:
                scans = _mark_intervals(scan, queue, size) <= spare or direction == PULL
            cells[FOUND] = cells[SCANNED] = 0
            if scans:
                for item in range(0 if cells[MARKED] else size):
                    bitmap[queue[item] >> 6] |= 1 << (queue[item] & 63)
                parallel_for(scan_blocks, scan.arcs.length, _SCAN_GRAIN, (scan, state, work))
            else:
                parallel_for(push_rows, size, BLOCK, (outgoing.offsets, rows, state, work))
                cells[SCANNED] = units - size
            clear(bitmap, queue, size, True)
            after_round(state)

            work.log[done, 0], work.log[done, 1], work.log[done, 2] = size, cells[SCANNED], scans
            done, spent = done + 1, spent + cells[SCANNED] + (1 + _PER_ROW) * size
            cells[SIZE], cells[SIDE], cells[MARKED], cells[IS_NEW] = cells[FOUND], 1 - side, 1, 1

    return run_rounds


def _loop_over_blocks(
    graph: Graph, plan: Plan, _request: Request, state: Any, work: Workspace
) -> tuple[Callable[..., int], Arcs]:
    """A stand-in for `rounds_kernel(plan)`, which never asks for incoming arcs, and its outgoing ones."""
    assert isinstance(graph, StreamedGraph)
    blocks = required_blocks(graph)
    if plan.reads_edge:
        refuse_whole_graph()
    require_room(
        graph, state_bytes(state) + work.queues.nbytes, f"a traversal of {graph.num_vertices:,} vertices"
    )
    outgoing = Arcs(graph.topology.offsets, NO_INTEGERS, NO_INTEGERS, NO_FLOATS)
    rows = source_of(graph.topology.neighbors), source_of(graph.row_weights if plan.reads_weight else None)
    arcs = source_of(blocks.arcs), source_of(blocks.weights_of(graph) if plan.reads_weight else None)
    scan = _Scan(blocks.table, blocks.intervals, blocks.row_arcs, *arcs, np.zeros_like(blocks.table.bounds))
    kernel = _rounds_kernel(plan)
    return lambda outgoing, _incoming, *rest: kernel(scan, outgoing, rows, *rest), outgoing


def run_rounds(graph: Graph, frontier: Frontier, request: Request, state: Any) -> Rounds:
    return run_loop(_loop_over_blocks, graph, frontier, request._replace(max_work=NO_LIMIT), state)
