"""A max-heap of vertices, each keyed by a count and a tie-break, whose keys can be changed."""

from typing import NamedTuple

import numpy as np

from ....graph.grouping import falling_order
from ....operators.heap import heap_operations
from ....runtime.arrays import Array
from ....runtime.jit import helper


class Heap(NamedTuple):
    """It holds every vertex; one that has nothing to offer has the count 0."""

    counts: Array
    ties: Array
    vertices: Array
    places: Array


def new_heap(counts: Array) -> Heap:
    """Each tie-break starts as high as can be."""
    vertices, places = falling_order(counts).astype(np.int64), np.empty(len(counts), np.int64)
    places[vertices] = np.arange(len(counts))
    return Heap(counts, np.full(len(counts), np.iinfo(np.int64).max), vertices, places)


def _beats(count: int, tie: int, vertex: int, heap: Heap) -> bool:
    return count > heap.counts[vertex] or (count == heap.counts[vertex] and tie > heap.ties[vertex])


def _precedes(one: int, other: int, heap: Heap) -> bool:
    return _beats(heap.counts[one], heap.ties[one], other, heap)


def _vertex_at(place: int, heap: Heap) -> int:
    return heap.vertices[place]


def _put(vertex: int, place: int, heap: Heap) -> None:
    heap.vertices[place], heap.places[vertex] = vertex, place


beats = helper(_beats)
_lift, _sink, _ = heap_operations(_precedes, _vertex_at, _put).compiled()


@helper
def set_key(vertex: int, count: int, tie: int, heap: Heap) -> None:
    rises = beats(count, tie, vertex, heap)
    heap.counts[vertex], heap.ties[vertex] = count, tie
    if rises:
        _lift(vertex, heap.places[vertex], heap)
    else:
        _sink(vertex, heap.places[vertex], len(heap.vertices), heap)
