"""One serial search from one source, in a lane's own memory; centralities run many at once.

Both leave the reached vertices in `order`, nearest first. The caller resets what they reached.
"""

import math
from typing import NamedTuple

import numpy as np

from ..graph.csr import Csr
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
    heap_slots: Array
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


def _sift_up(vertex: int, slot: int, lane: int, search: Searches) -> None:
    distance = search.distances[lane, vertex]
    while slot and search.distances[lane, search.heap[lane, (slot - 1) >> 1]] > distance:
        above = search.heap[lane, (slot - 1) >> 1]
        search.heap[lane, slot], search.heap_slots[lane, above] = above, slot
        slot = (slot - 1) >> 1
    search.heap[lane, slot], search.heap_slots[lane, vertex] = vertex, slot


def _remove_nearest(left: int, lane: int, search: Searches) -> None:
    """Move the hole at the top down to a leaf, and fill it with the last entry; `left` entries remain."""
    slot = 0
    while 2 * slot + 1 < left:
        child = 2 * slot + 1
        if child + 1 < left:
            one, other = search.heap[lane, child], search.heap[lane, child + 1]
            child += search.distances[lane, other] < search.distances[lane, one]
        below = search.heap[lane, child]
        search.heap[lane, slot], search.heap_slots[lane, below] = below, slot
        slot = child
    if left:
        _sift_up(search.heap[lane, left], slot, lane, search)


def search_by_distance(source: int, lane: int, search: Searches) -> int:
    """Dijkstra's method, with a binary heap."""
    search.heap[lane, 0], search.distances[lane, source] = source, 0.0
    count, waiting = 0, 1
    while waiting and not search.stop[0]:
        vertex = search.heap[lane, 0]
        search.order[lane, count] = vertex
        count, waiting = count + 1, waiting - 1
        _remove_nearest(waiting, lane, search)
        for arc in range(search.offsets[vertex], search.offsets[vertex + 1]):
            other = search.neighbors[arc]
            before, distance = (
                search.distances[lane, other],
                search.distances[lane, vertex] + search.weights[arc],
            )
            if distance < before:
                search.distances[lane, other] = distance
                _sift_up(
                    other, waiting if before == math.inf else search.heap_slots[lane, other], lane, search
                )
                waiting += before == math.inf
    return count


def forget(vertex: int, lane: int, search: Searches) -> None:
    if len(search.weights):
        search.distances[lane, vertex] = math.inf
    else:
        search.depths[lane, vertex] = FAR
