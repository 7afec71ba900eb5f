"""What `rcm` and `parallel-rcm` share: the sweeps over a component, and one thread's way to add a level."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ....graph.csr import Csr
from ....operators.heap import heap_operations
from ....runtime.arrays import Array
from ....runtime.intrinsics import prefetch
from ....runtime.jit import helper

_FEWEST_SWEEPS = 3  # one to find an end of the component, and one from each end
_MOST_SWEEPS = 8  # the depth can grow a little at a time, many times over
_SHORT_ROW, _SHORT_RUN = 16, 32
_AHEAD = 8


class Search(NamedTuple):
    graph: Csr
    order: Array
    queue: Array  # the present sweep's Cuthill-McKee order, with one spare place at the end
    seen: Array  # the last sweep of its component that reached each vertex
    keys: Array  # room to sort any part of the queue
    id_bits: int
    paused: Array  # the variables of `order_components`, between slices


def new_search(graph: Csr) -> Search:
    size = graph.num_rows
    order, queue = np.empty(size, graph.neighbors.dtype), np.empty(size + 1, graph.neighbors.dtype)
    seen, keys = np.zeros(size, np.uint8), np.empty(size, np.int64)
    return Search(graph, order, queue, seen, keys, size.bit_length(), np.zeros(9, np.int64))


@helper
def _key(search: Search, vertex: int) -> int:
    """Orders by degree, then by number."""
    return (search.graph.offsets[vertex + 1] - search.graph.offsets[vertex]) << search.id_bits | vertex


def _is_larger(one: int, other: int, _keys: Array) -> bool:
    return one > other


def _key_at(place: int, keys: Array) -> int:
    return keys[place]


def _put(key: int, place: int, keys: Array) -> None:
    keys[place] = key


_, _sink, _remove_largest = heap_operations(_is_larger, _key_at, _put).compiled()


@helper
def _heapsort(keys: Array) -> None:
    for place in range(len(keys) // 2 - 1, -1, -1):
        _sink(keys[place], place, len(keys), keys)
    for left in range(len(keys) - 1, 0, -1):
        largest = keys[0]
        _remove_largest(left, keys)
        keys[left] = largest


@helper
def sort_children(search: Search, first: int, last: int) -> None:
    """Put `queue[first:last]` in order of degree, then of number."""
    queue, keys, ids = search.queue, search.keys, (1 << search.id_bits) - 1
    if last - first == 2:  # the commonest case, without a branch
        one, other = _key(search, queue[first]), _key(search, queue[first + 1])
        queue[first], queue[first + 1] = min(one, other) & ids, max(one, other) & ids
        return
    is_short = last - first <= _SHORT_RUN
    for place in range(first, last):
        key, hole = _key(search, queue[place]), place
        while is_short and hole > first and keys[hole - 1] > key:
            keys[hole] = keys[hole - 1]
            hole -= 1
        keys[hole] = key
    if not is_short:
        _heapsort(keys[first:last])
    for place in range(first, last):
        queue[place] = keys[place] & ids


@helper
def _all_seen(search: Search, arc: int, sweep: int) -> bool:
    """Whether this sweep has seen the targets of four arcs."""
    neighbors, differences = search.graph.neighbors, 0
    for step in range(4):
        differences |= search.seen[neighbors[arc + step]] ^ sweep
    return differences == 0


@helper
def add_level(search: Search, first: int, last: int, sweep: int, _scratch: Any) -> tuple[int, int]:
    """Append the unseen neighbours of the level `queue[first:last]`.

    Returns the queue's new end, and the longest way from a parent to its child.
    """
    (offsets, neighbors), queue, seen = search.graph, search.queue, search.seen
    end, width = last, 0
    for place in range(first, last):
        if place + _AHEAD < end:
            prefetch(neighbors, offsets[queue[place + _AHEAD]])
        vertex, children = queue[place], end
        arc, row_end = offsets[vertex], offsets[vertex + 1]
        if row_end - arc > _SHORT_ROW:  # often all seen already, which takes no stores to find out
            while arc + 4 <= row_end and _all_seen(search, arc, sweep):
                arc += 4
        for rest in range(arc, row_end):
            neighbor = neighbors[rest]
            queue[end] = neighbor
            end += seen[neighbor] != sweep
            seen[neighbor] = sweep
        prefetch(offsets, queue[children])
        if sweep > 1 and end - children > 1:  # the first sweep only looks for a start
            sort_children(search, children, end)
        width = end - 1 - place if end - 1 - place > width else width
    return end, width


def sweeps(next_level: Any) -> Callable[[int, int, tuple[Search, Any]], int]:
    """The code that fills `search.order` in slices, given a function like `add_level`."""

    def order_components(placed: int, budget: int, state: tuple[Search, Any]) -> int:
        search, scratch = state
        queue, size = search.queue, len(search.order)
        vertex, sweep, first, last, end, depth, bandwidth, deepest, narrowest = search.paused
        budget //= 2 + len(search.graph.neighbors) // size  # from arcs to vertices
        while placed < size and budget >= 0:
            if end > last:
                first, last, depth = last, end, depth + 1
                end, width = next_level(search, first, last, sweep, scratch)
                bandwidth, budget = max(bandwidth, width), budget - (last - first)
                continue
            if sweep > 1 and bandwidth <= narrowest:
                narrowest = bandwidth
                for place in range(placed, last):
                    search.order[size - 1 - place] = queue[place]
            if sweep == _MOST_SWEEPS or (sweep >= _FEWEST_SWEEPS and depth <= deepest):
                placed, sweep = last, 0
                continue
            if sweep:
                start, deepest = queue[first], depth
                for place in range(first + 1, last):
                    if _key(search, queue[place]) < _key(search, start):
                        start = queue[place]
            else:
                while search.seen[vertex]:
                    vertex += 1
                start, deepest, narrowest = vertex, 0, size
            sweep += 1
            queue[placed], search.seen[start] = start, sweep
            first, last, end, depth, bandwidth = placed, placed, placed + 1, 0, 0
        for index, value in enumerate(
            (vertex, sweep, first, last, end, depth, bandwidth, deepest, narrowest)
        ):
            search.paused[index] = value
        return placed

    return order_components
