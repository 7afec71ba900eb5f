"""The neighbour sum over blocks.

A task adds one column's arcs into totals that are as wide as its interval, so they and each block's sources
stay in the cache, and nothing needs an atomic. A heavy column is cut into tasks with totals of their own,
which are then added in order. The cuts depend only on the graph, so the result is the same at any thread
count. A sum over out-neighbours takes the rows of blocks in the same way.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...graph.block_table import Table, ends_at, run_at
from ...graph.blocks import Blocks
from ...graph.csr import offsets_of
from ...graph.graph import Graph
from ...graph.streamed import StreamedGraph
from ...runtime import atomic
from ...runtime.arrays import NO_INTEGERS, Array, frozen
from ...runtime.intrinsics import prefetch, prefetch_far, stack_array
from ...runtime.jit import helper
from ...runtime.parallel import parallel
from ...runtime.portable import portable_state
from ...runtime.threads import get_threads
from ..functions import Function, compiled
from ..meter import timed
from .choice import required_blocks, state_bytes
from .reading import CHUNK, fetch, source_of

_TASKS = 64
_ARCS_PER_TOTAL = 8  # a task with totals of its own has at least this many arcs for each
_ARCS_PER_CALL = 1 << 28  # then Python gets a turn, to see Ctrl-C
_GROUP, _STREAMS, _AHEAD, _STREAM_AHEAD = 8, 4, 64, 512
_INTERVAL, _FIRST, _LAST, _SLOT = range(4)  # columns of the tasks; the slot is -1 for a whole interval


class _Sweep(NamedTuple):
    """The blocks in the order they are taken (empty for their own), and where each starts in that order."""

    blocks: Array
    starts: Array
    tasks: Array
    cut: Array  # a row for each interval that has several tasks: it, and its first and last slot
    slots: int


def _plan(blocks: Blocks, outward: bool, most_tasks: int) -> _Sweep:
    table = blocks.table
    lines, order = blocks.by_row if outward else (table.columns, NO_INTEGERS)
    starts = frozen(offsets_of(np.diff(table.offsets)[order])) if outward else table.offsets
    firsts, sizes, widths = starts[lines[:-1]], np.diff(starts[lines]), np.diff(table.bounds)
    counts = np.maximum(sizes // np.maximum(_ARCS_PER_TOTAL * widths, starts[-1] // most_tasks + CHUNK), 1)
    interval = np.repeat(np.arange(len(counts)), counts)
    part = np.arange(len(interval)) - offsets_of(counts)[interval]
    first, last = (firsts[interval] + sizes[interval] * k // counts[interval] for k in (part, part + 1))
    slots = offsets_of(widths * counts * (counts > 1))
    slot = np.where(counts[interval] > 1, slots[interval] + part * widths[interval], -1)
    tasks = np.stack([interval, first, last, slot], axis=1)[np.argsort(first - last, kind="stable")]
    (cut,) = np.nonzero(counts > 1)
    return _Sweep(order, starts, tasks, np.stack([cut, slots[cut], slots[cut + 1]], axis=1), int(slots[-1]))


def _adder(weighted: bool, outward: bool) -> Any:
    @helper
    def term(arc: int, args: tuple[Any, ...]) -> float:
        words, weights, shift, values, _ = args
        value = values[ends_at(words, arc)[int(outward)]]
        return value * weights[arc + shift] if weighted else value

    @helper
    def add(arc: int, args: tuple[Any, ...]) -> None:
        args[4][ends_at(args[0], arc)[int(not outward)]] += term(arc, args)

    @helper
    def add_sorted(arc: int, last: int, args: tuple[Any, ...]) -> None:
        # Additions to one total in memory wait on each other, so a group with one target adds up first.
        words, _, _, values, totals = args
        while arc + _GROUP <= last:
            prefetch(words, arc + _STREAM_AHEAD)
            target = ends_at(words, arc)[1]
            if target == ends_at(words, arc + _GROUP - 1)[1]:
                even = odd = -0.0
                for pair in range(_GROUP // 2):
                    even += term(arc + 2 * pair, args)
                    odd += term(arc + 2 * pair + 1, args)
                totals[target] += even + odd
            else:
                later = arc + _AHEAD if arc + _AHEAD + _GROUP <= last else arc
                for member in range(_GROUP):  # short runs mean a sparse block, whose sources are not cached
                    prefetch_far(values, ends_at(words, later + member)[0])
                    add(arc + member, args)
            arc += _GROUP
        for rest in range(arc, last):
            add(rest, args)

    @helper
    def add_unsorted(first: int, last: int, args: tuple[Any, ...]) -> None:
        # Arcs from far apart in the block seldom share a total.
        step = (last - first) // _STREAMS
        for arc in range(first, first + step):
            for stream in range(_STREAMS):
                add(arc + stream * step, args)
        for arc in range(first + _STREAMS * step, last):
            add(arc, args)

    @helper
    def add_task(first: int, last: int, table: Table, sweep: _Sweep, given: Any, totals: Array) -> None:
        arcs, weights, values, is_sorted = given
        word_buffer, weight_buffer = stack_array(CHUNK, arcs.values.dtype), stack_array(CHUNK, np.float64)
        words, factors, shift, weight_shift = arcs.values, weights.values, 0, 0
        index, fetched = run_at(sweep.starts, first), 0
        while first < last:
            block = sweep.blocks[index] if outward else index
            arc = table.offsets[block] + first - sweep.starts[index]
            end = min(table.offsets[block + 1], arc + last - first)
            if arc >= fetched:
                fetched = min(arc + CHUNK, end if outward else last)
                words, shift = fetch(arcs, arc, fetched, word_buffer)
                if weighted:
                    factors, weight_shift = fetch(weights, arc, fetched, weight_buffer)
            end = min(end, fetched)
            base = table.bounds[run_at(table.columns, block) if outward else table.rows[block]]
            args = words, factors, weight_shift - shift, values[base:], totals
            if is_sorted:
                add_sorted(arc + shift, end + shift, args)
            else:
                add_unsorted(arc + shift, end + shift, args)
            first += end - arc
            index += first == sweep.starts[index + 1]

    return add_task


@functools.cache
def _loops(finish: Any, weighted: bool, outward: bool) -> tuple[Callable[..., None], Callable[..., None]]:
    add_task = _adder(weighted, outward)

    @helper
    def finish_interval(interval: int, bounds: Array, totals: Array, state: Any, results: Array) -> None:
        first = second = 0.0
        for vertex in range(bounds[interval], bounds[interval + 1]):
            one, two = finish(vertex, totals[vertex - bounds[interval]], state)
            first, second = first + one, second + two
        results[0, interval], results[1, interval] = first, second

    @parallel
    def run_tasks(
        lane: int, _stop: int, table: Table, sweep: _Sweep, given: Any, state: Any, work: Any
    ) -> None:
        slots, widest, claimed, results = work
        while True:
            task = atomic.add(claimed, 0, 1)
            if task >= len(sweep.tasks):
                return
            interval, slot = sweep.tasks[task, _INTERVAL], sweep.tasks[task, _SLOT]
            totals = slots[slot if slot >= 0 else sweep.slots + lane * widest :]
            for index in range(table.bounds[interval + 1] - table.bounds[interval]):
                totals[index] = 0
            add_task(sweep.tasks[task, _FIRST], sweep.tasks[task, _LAST], table, sweep, given, totals)
            if slot < 0:
                finish_interval(interval, table.bounds, totals, state, results)

    @parallel
    def join_tasks(start: int, stop: int, bounds: Array, cut: Array, state: Any, work: Any) -> None:
        slots, _, _, results = work
        for index in range(start, stop):
            interval, totals = cut[index, 0], slots[cut[index, 1] :]
            width = bounds[interval + 1] - bounds[interval]
            for slot in range(width, cut[index, 2] - cut[index, 1], width):
                for vertex in range(width):
                    totals[vertex] += totals[slot + vertex]
            finish_interval(interval, bounds, totals, state, results)

    return run_tasks, join_tasks


def _sweep(graph: Graph, blocks: Blocks, outward: bool, state: Any) -> tuple[_Sweep, int]:
    """The tasks, and how many may run at once: under a memory limit, as many as have room for totals."""
    most, lanes = _TASKS, get_threads()
    if isinstance(graph, StreamedGraph):
        held, each = state_bytes(state), 8 * max(blocks.widest, 1)
        graph.budget.require(held + each, f"the sums of {graph.num_vertices:,} vertices")
        room = max((graph.budget.spare - held) // (2 * each), 1)
        most, lanes = min(most, room), min(lanes, room)
    if (key := ("sweep", outward, most)) not in blocks.derived:
        blocks.derived[key] = _plan(blocks, outward, most)
    return blocks.derived[key], min(lanes, max(len(blocks.derived[key].tasks), 1))


def sum_neighbors(
    graph: Graph, values: Array, finish: Function, state: Any, weighted: bool, outward: bool
) -> tuple[float, float]:
    outward = outward and graph.directed  # the blocks are sorted for the inward sum
    run_tasks, join_tasks = _loops(compiled(finish, "vertex, total, state"), weighted, outward)
    blocks, state = required_blocks(graph), portable_state(state)
    weights = blocks.weights_of(graph) if weighted else None
    (sweep, lanes), table = _sweep(graph, blocks, outward, state), blocks.table
    is_sorted = blocks.settings["by_target"] and not outward
    given = source_of(blocks.arcs), source_of(weights), frozen(values), is_sorted
    # Taken out while in use, so that calls from two threads do not share it.
    slots, size = blocks.derived.pop("totals", None), sweep.slots + lanes * blocks.widest
    slots = np.empty(size) if slots is None or len(slots) < size else slots
    claimed, results = np.zeros(1, np.int64), np.zeros((2, len(table.bounds) - 1))
    work = slots, blocks.widest, claimed, results
    calls = min(graph.num_arcs // _ARCS_PER_CALL, len(sweep.tasks) // (2 * lanes)) or 1
    with timed("sum_neighbors", finish):
        for call in range(calls):
            claimed[0], tasks = 0, np.ascontiguousarray(sweep.tasks[call::calls])
            run_tasks(lanes, table, sweep._replace(tasks=tasks), given, state, work, grain=1)
        if len(sweep.cut):
            join_tasks(len(sweep.cut), table.bounds, sweep.cut, state, work, grain=1)
    if not isinstance(graph, StreamedGraph):
        blocks.derived["totals"] = slots
    first, second = results.sum(axis=1).tolist()
    return first, second
