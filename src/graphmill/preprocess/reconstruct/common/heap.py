"""A max-heap of vertices, each keyed by a count and a tie-break, whose keys can be changed."""

from typing import NamedTuple

import numpy as np

from ....graph.grouping import falling_order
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


@helper
def beats(count: int, tie: int, vertex: int, heap: Heap) -> bool:
    return count > heap.counts[vertex] or (count == heap.counts[vertex] and tie > heap.ties[vertex])


@helper
def set_key(vertex: int, count: int, tie: int, heap: Heap) -> None:
    place, vertices = heap.places[vertex], heap.vertices
    heap.counts[vertex], heap.ties[vertex] = count, tie
    while True:
        target = (place - 1) >> 1
        if place == 0 or not beats(count, tie, vertices[target], heap):
            target = 2 * place + 1
            if target + 1 < len(vertices):
                other = vertices[target + 1]
                target += beats(heap.counts[other], heap.ties[other], vertices[target], heap)
            if target >= len(vertices):
                break
            child = vertices[target]
            if not beats(heap.counts[child], heap.ties[child], vertex, heap):
                break
        vertices[place] = vertices[target]
        heap.places[vertices[place]], place = place, target
    vertices[place], heap.places[vertex] = vertex, place
