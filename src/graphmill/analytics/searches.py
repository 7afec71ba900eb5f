"""One serial search from one source, in a lane's own memory; centralities run many at once.

Both leave the reached vertices in `order`, nearest first. The caller resets what they reached.
"""

import math
from typing import NamedTuple

import numpy as np

from ..graph.csr import Csr
from ..operators.heap import heap_operations
from ..runtime.arrays import NO_FLOATS, Array
from ..runtime.intrinsics import prefetch

FAR = 2**31 - 1
BYTES_PER_VERTEX = 24


class Searches(NamedTuple):
    """All but the graph and `stop` have a row for each lane."""

    offsets: Array
    neighbors: Array
    weights: Array  # empty to count edges instead
    order: Array
    depths: Array
    distances: Array
    heap: Array
    heap_places: Array
    stop: Array


def new_searches(arcs: Csr, weights: Array | None, lanes: int) -> Searches:
    size, dtype, weighted = arcs.num_rows, arcs.neighbors.dtype, weights is not None and len(weights) > 0
    light, heavy = (lanes, size * (not weighted)), (lanes, size * weighted)
    return Searches(
        *arcs,
        weights if weights is not None else NO_FLOATS,
        np.empty((lanes, size + 1), dtype),
        np.full(light, FAR, np.int32),
        np.full(heavy, math.inf),
        np.empty(heavy, dtype),
        np.empty(heavy, dtype),
        np.zeros(1, np.int64),
    )


def look_ahead(index: int, count: int, lane: int, search: Searches) -> None:
    if index + 16 < count:
        prefetch(search.offsets, search.order[lane, index + 16])
    if index + 8 < count:
        prefetch(search.neighbors, search.offsets[search.order[lane, index + 8]])


def search_by_depth(source: int, lane: int, search: Searches) -> int:
    search.order[lane, 0], search.depths[lane, source] = source, 0
    index, count = 0, 1
    while index < count and not search.stop[0]:
        look_ahead(index, count, lane, search)
        vertex = search.order[lane, index]
        below = search.depths[lane, vertex] + 1
        for arc in range(search.offsets[vertex], search.offsets[vertex + 1]):
            other = search.neighbors[arc]
            if search.depths[lane, other] == FAR:
                search.depths[lane, other], search.order[lane, count] = below, other
                count += 1
        index += 1
    return count


def _is_nearer(one: int, other: int, heap: tuple[int, Searches]) -> bool:
    lane, search = heap
    return search.distances[lane, one] < search.distances[lane, other]


def _vertex_at(place: int, heap: tuple[int, Searches]) -> int:
    lane, search = heap
    return search.heap[lane, place]


def _put(vertex: int, place: int, heap: tuple[int, Searches]) -> None:
    lane, search = heap
    search.heap[lane, place], search.heap_places[lane, vertex] = vertex, place


_lift, _, _remove_nearest = heap_operations(_is_nearer, _vertex_at, _put)


def search_by_distance(source: int, lane: int, search: Searches) -> int:
    """Dijkstra's method, with a binary heap."""
    search.heap[lane, 0], search.distances[lane, source] = source, 0.0
    count, waiting = 0, 1
    while waiting and not search.stop[0]:
        vertex = search.heap[lane, 0]
        search.order[lane, count] = vertex
        count, waiting = count + 1, waiting - 1
        _remove_nearest(waiting, (lane, search))
        for arc in range(search.offsets[vertex], search.offsets[vertex + 1]):
            other = search.neighbors[arc]
            before = search.distances[lane, other]
            distance = search.distances[lane, vertex] + search.weights[arc]
            if distance < before:
                search.distances[lane, other] = distance
                place = waiting if before == math.inf else search.heap_places[lane, other]
                _lift(other, place, (lane, search))
                waiting += before == math.inf
    return count


def forget(vertex: int, lane: int, search: Searches) -> None:
    if len(search.weights):
        search.distances[lane, vertex] = math.inf
    else:
        search.depths[lane, vertex] = FAR
