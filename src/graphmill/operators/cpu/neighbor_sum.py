"""The neighbour sum over rows.

The sum goes straight into the caller's function, so one pass does a whole PageRank iteration. Chunks
depend only on the graph, so the result is the same at any thread count. After a partition step they are
the parts.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ...graph.csr import Csr
from ...graph.graph import Graph
from ...runtime.arrays import NO_FLOATS, Array, frozen
from ...runtime.intrinsics import prefetch_far
from ...runtime.jit import helper
from ...runtime.parallel import parallel, parallel_for, parallel_kernel
from ...runtime.portable import portable_state
from ..arcs import summed_rows
from ..balance import MOST_CHUNKS, chunk_size, row_at
from ..blocks.choice import parts_for
from ..functions import compiled
from ..meter import timed

_AHEAD, _STREAM_AHEAD = 128, 768  # arcs; the random reads crowd out the processor's own prefetching
_HEAD, _TAIL, _FIRST, _SECOND, _LAST_ROW = range(5)  # columns of the per-chunk results


@functools.cache
def _sum_kernel(finish: Any, weighted: bool, by_part: bool) -> Callable[..., Any]:
    @helper
    def term(arc: int, ahead: int, neighbors: Array, weights: Array, values: Array) -> float:
        prefetch_far(values, neighbors[arc + ahead])
        return values[neighbors[arc]] * weights[arc] if weighted else values[neighbors[arc]]

    @helper
    def sum_arcs(arc: int, end: int, args: tuple[Any, ...]) -> float:
        even = odd = 0.0
        while arc + 4 <= end:
            prefetch_far(args[1], arc + _STREAM_AHEAD)
            even += term(arc, *args) + term(arc + 1, *args)
            odd += term(arc + 2, *args) + term(arc + 3, *args)
            arc += 4
        if arc + 2 <= end:
            even += term(arc, *args) + term(arc + 1, *args)
            arc += 2
        if arc < end:
            odd += term(arc, *args)
        return even + odd

    @helper
    def sum_chunk(
        start: int, stop: int, csr: Csr, weights: Array, values: Array, state: Any, results: Array, grain: int
    ) -> None:
        offsets, neighbors = csr
        first_row, last_row = row_at(offsets, start), row_at(offsets, stop)
        arc, last_arc, chunk = start - first_row, stop - last_row, start // grain
        args = (_AHEAD if last_arc + _AHEAD < len(neighbors) else 0, neighbors, weights, values)
        first = second = 0.0
        # The first row may have begun in an earlier chunk, so it is finished afterwards.
        if first_row < last_row:
            results[chunk, _HEAD] = sum_arcs(arc, offsets[first_row + 1], args)
            arc = offsets[last_row]
        for row in range(first_row + 1, last_row):
            one, two = finish(row, sum_arcs(offsets[row], offsets[row + 1], args), state)
            first, second = first + one, second + two
        results[chunk, _TAIL] = sum_arcs(arc, last_arc, args)
        results[chunk, _FIRST], results[chunk, _SECOND], results[chunk, _LAST_ROW] = first, second, last_row

    def sum_parts(
        start: int,
        stop: int,
        csr: Csr,
        weights: Array,
        values: Array,
        state: Any,
        results: Array,
        bounds: Array,
    ) -> None:
        offsets, neighbors = csr
        for part in range(start, stop):
            first = second = 0.0
            for row in range(bounds[part], bounds[part + 1]):
                ahead = _AHEAD if offsets[row + 1] + _AHEAD < len(neighbors) else 0
                total = sum_arcs(offsets[row], offsets[row + 1], (ahead, neighbors, weights, values))
                one, two = finish(row, total, state)
                first, second = first + one, second + two
            results[part, 0], results[part, 1] = first, second

    if by_part:
        return parallel(sum_parts)

    @parallel_kernel
    def sum_all(csr: Csr, weights: Array, values: Array, state: Any, results: Array) -> tuple[float, float]:
        units = len(csr.offsets) - 1 + len(csr.neighbors)
        grain = chunk_size(units)
        parallel_for(sum_chunk, units, grain, (csr, weights, values, state, results, grain))
        carried = first = second = 0.0
        row = 0
        for chunk in range((units + grain - 1) // grain):
            next_row = int(results[chunk, _LAST_ROW])
            if row < next_row:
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
    job = arcs, NO_FLOATS if weights is None else weights, frozen(values), portable_state(state)
    add_up = _sum_kernel(compiled(finish, "vertex, total, state"), weighted, parts is not None)
    with timed("sum_neighbors", finish):
        if parts is None:
            return add_up(*job, np.empty((MOST_CHUNKS + 1, 5)))
        results = np.empty((len(parts.bounds) - 1, 2))
        add_up(len(results), *job, results, parts.bounds, grain=1)
        first, second = results.sum(axis=0).tolist()
        return first, second
