"""The neighbour sum over rows.

The sum goes straight into the caller's function, so one pass does a whole PageRank iteration. Chunks
depend only on the graph, so the result is the same at any thread count. After a partition step they are
the parts.

Where rows are short, a processor guesses wrongly where each one ends. There a batch of arcs is gathered
first, and each row is then added up without a loop.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ...graph.csr import Csr
from ...graph.graph import Graph
from ...runtime.arrays import NO_FLOATS, NO_INTEGERS, Array, frozen
from ...runtime.intrinsics import prefetch_far, stack_array
from ...runtime.jit import helper
from ...runtime.parallel import parallel_for, parallel_kernel
from ...runtime.portable import portable_state
from ...runtime.vectors import RUN_STEP, run_total
from ..arcs import summed_rows
from ..balance import MOST_CHUNKS, chunk_size, row_at
from ..blocks.choice import parts_for
from ..functions import compiled
from ..meter import timed

_AHEAD, _STREAM_AHEAD = 128, 768  # arcs; the random reads crowd out the processor's own prefetching
_SHORT_MEAN, _BATCH = 20, 512
_ROOM = _BATCH + RUN_STEP
_HEAD, _TAIL, _FIRST, _SECOND, _LAST_ROW = range(5)  # columns of the per-chunk results


def _adders(weighted: bool) -> tuple[Any, Any]:
    @helper
    def term(arc: int, neighbors: Array, weights: Array, values: Array) -> float:
        return values[neighbors[arc]] * weights[arc] if weighted else values[neighbors[arc]]

    @helper
    def gather(first: int, count: int, given: tuple[Array, ...], terms: Array) -> None:
        for group in range(0, count & -16, 16):
            prefetch_far(given[0], first + group + _STREAM_AHEAD)
            for step in range(16):
                terms[group + step] = term(first + group + step, *given)
        for step in range(count & -16, count):
            terms[step] = term(first + step, *given)

    @helper
    def sum_arcs(arc: int, end: int, given: tuple[Array, ...]) -> float:
        neighbors, _, values = given
        ahead, total = _AHEAD if end + _AHEAD < len(neighbors) else 0, 0.0
        while arc + 4 <= end:
            prefetch_far(neighbors, arc + _STREAM_AHEAD)
            for step in range(4):
                prefetch_far(values, neighbors[arc + step + ahead])
            one, two = (
                term(arc, *given) + term(arc + 1, *given),
                term(arc + 2, *given) + term(arc + 3, *given),
            )
            total, arc = total + (one + two), arc + 4
        while arc < end:
            prefetch_far(values, neighbors[arc + ahead])
            total, arc = total + term(arc, *given), arc + 1
        return total

    return gather, sum_arcs


@functools.cache
def _sum_kernel(finish: Any, weighted: bool) -> Callable[..., Any]:
    gather, sum_arcs = _adders(weighted)

    @helper
    def sum_chunk(
        chunk: int, _stop: int, offsets: Array, given: Any, state: Any, results: Array, cuts: Array
    ) -> None:
        units = len(offsets) - 1 + len(given[0])
        start, stop = chunk * chunk_size(units), min((chunk + 1) * chunk_size(units), units)
        if len(cuts):
            start, stop = offsets[cuts[chunk]] + cuts[chunk], offsets[cuts[chunk + 1]] + cuts[chunk + 1]
        first_row, last_row = row_at(offsets, start), row_at(offsets, stop)
        row, arc, last_arc = first_row, start - first_row, stop - last_row
        gathers = last_arc - arc < _SHORT_MEAN * (last_row - row)
        terms = stack_array(_ROOM, given[2].dtype)
        carried = first = second = 0.0
        while True:
            base, end = arc, min(arc + _BATCH, last_arc) if gathers else last_arc
            if gathers:
                gather(base, end - base, given, terms)
            while row < last_row and offsets[row + 1] <= end:
                after = offsets[row + 1]
                carried += (
                    run_total(terms, arc - base, after - arc) if gathers else sum_arcs(arc, after, given)
                )
                if row == first_row and not len(cuts):  # it may have begun in an earlier chunk
                    results[chunk, _HEAD] = carried
                else:
                    one, two = finish(row, carried, state)
                    first, second = first + one, second + two
                row, arc, carried = row + 1, after, 0.0
            carried += run_total(terms, arc - base, end - arc) if gathers else sum_arcs(arc, end, given)
            if end == last_arc:
                break
            arc = end
        results[chunk, _TAIL], results[chunk, _LAST_ROW] = carried, last_row
        results[chunk, _FIRST], results[chunk, _SECOND] = first, second

    @parallel_kernel
    def sum_all(
        csr: Csr, weights: Array, values: Array, state: Any, results: Array, cuts: Array
    ) -> tuple[float, float]:
        units = len(csr.offsets) - 1 + len(csr.neighbors)
        chunks = len(cuts) - 1 if len(cuts) else (units + chunk_size(units) - 1) // chunk_size(units)
        parallel_for(
            sum_chunk, chunks, 1, (csr.offsets, (csr.neighbors, weights, values), state, results, cuts)
        )
        carried = first = second = 0.0
        row = 0
        for chunk in range(chunks):
            next_row = int(results[chunk, _LAST_ROW])
            if row < next_row and not len(cuts):  # the chunk's first row is whole only now
                one, two = finish(row, carried + results[chunk, _HEAD], state)
                carried, first, second = 0.0, first + one, second + two
            carried += results[chunk, _TAIL]
            first, second = first + results[chunk, _FIRST], second + results[chunk, _SECOND]
            row = next_row
        return first, second

    return sum_all


def sum_neighbors(
    graph: Graph, values: Array, finish: Callable[..., Any], state: Any, weighted: bool, outward: bool
) -> tuple[float, float]:
    (arcs, weights), parts = summed_rows(graph, weighted, outward), parts_for(graph)
    cuts = NO_INTEGERS if parts is None else parts.bounds
    job = arcs, NO_FLOATS if weights is None else weights, frozen(values), portable_state(state)
    add_up = _sum_kernel(compiled(finish, "vertex, total, state"), weighted)
    with timed("sum_neighbors", finish):
        return add_up(*job, np.empty((max(MOST_CHUNKS + 1, len(cuts)), 5)), cuts)
