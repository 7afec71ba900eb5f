"""Neighbour expansion.

Result: the fewest copies of these vertex cuts, in parts whose edges differ by at most one. Method: grow one
part at a time. Of the vertices that it holds, take the one with the fewest free edges and let its
neighbours join; a vertex that joins brings its free edges to the part's other vertices. With nothing to
take, start again at a random vertex that has at most twice the mean degree left. O(m log n + km), in
memory.

Paper: Zhang, Wei, Liu, Tang and Li, "Graph Edge Partitioning via Neighborhood Heuristic", KDD 2017.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...graph.grouping import Grouping
from ...operators.heap import heap_operations
from ...runtime.arrays import Array, index_dtype
from ...runtime.intrinsics import prefetch
from ...runtime.jit import helper, kernel
from ...runtime.phases import progress
from ...runtime.random import permutation, stream
from ..traits import Cost
from .common.base import VertexCut
from .common.source import UNPLACED, Source
from .hdrf import Hdrf

_PART, _ROOM, _LEFT, _WAITING, _RESTART, _WORK = range(6)  # the cells of `status`
_WORK_PER_CALL = 1 << 22
_AHEAD = 16
_TAKEN = -1


class Growth(NamedTuple):
    """A row of arcs runs from `starts` to `stops`, which draws in as its edges are placed."""

    starts: Array
    stops: Array
    neighbors: Array
    edges: Array
    assignment: Array
    free: Array  # each vertex's edges that have no part yet
    joined: Array  # the last part that it joined
    heap: Array  # the part's vertices that are not yet taken, by `free` and then by position
    places: Array  # in the heap
    status: Array


def _precedes(one: int, other: int, growth: Growth) -> bool:
    return (growth.free[one], one) < (growth.free[other], other)


def _vertex_at(place: int, growth: Growth) -> int:
    return growth.heap[place]


def _put(vertex: int, place: int, growth: Growth) -> None:
    growth.heap[place], growth.places[vertex] = vertex, place


_lift, _, _remove_first = heap_operations(_precedes, _vertex_at, _put).compiled()


@helper
def _pop(growth: Growth) -> int:
    first = growth.heap[0]
    growth.status[_WAITING] -= 1
    _remove_first(growth.status[_WAITING], growth)
    growth.places[first] = _TAKEN
    return first


@helper
def _join(growth: Growth, vertex: int) -> None:
    status, arc, stop = growth.status, growth.starts[vertex], growth.stops[vertex]
    growth.joined[vertex] = part = status[_PART]
    status[_WORK] += stop - arc
    while arc < stop and status[_ROOM]:
        if arc + _AHEAD < stop:
            prefetch(growth.assignment, growth.edges[arc + _AHEAD])
            prefetch(growth.joined, growth.neighbors[arc + _AHEAD])
        edge, neighbor = growth.edges[arc], growth.neighbors[arc]
        if growth.assignment[edge] == UNPLACED:
            if growth.joined[neighbor] != part:
                arc += 1
                continue
            growth.assignment[edge] = part
            status[_ROOM] -= 1
            status[_LEFT] -= 1
            growth.free[vertex] -= 1
            growth.free[neighbor] -= 1
            if neighbor != vertex and growth.places[neighbor] != _TAKEN:
                _lift(neighbor, growth.places[neighbor], growth)
        stop -= 1
        growth.edges[arc], growth.neighbors[arc] = growth.edges[stop], growth.neighbors[stop]
    growth.stops[vertex] = stop
    _lift(vertex, status[_WAITING], growth)
    status[_WAITING] += 1


@helper
def _restart(growth: Growth, order: Array, most_free: int) -> int:
    """Goes through `order` twice: the second time, any vertex with a free edge will do."""
    while True:
        at = growth.status[_RESTART]
        vertex = order[at % len(order)]
        if growth.free[vertex] and (growth.free[vertex] <= most_free or at >= len(order)):
            return vertex
        growth.status[_RESTART] += 1


@kernel
def _grow(growth: Growth, parts: int, order: Array, most_free: int, most_work: int) -> None:
    status = growth.status
    status[_WORK] = 0
    while status[_LEFT] and status[_WORK] < most_work:
        if status[_ROOM] == 0:
            status[_PART] += 1
            status[_ROOM], status[_WAITING] = -(-status[_LEFT] // (parts - status[_PART])), 0
        if status[_WAITING] == 0:
            _join(growth, _restart(growth, order, most_free))
        vertex = _pop(growth)
        for arc in range(growth.starts[vertex], growth.stops[vertex]):
            if status[_ROOM] == 0:
                break
            if growth.assignment[growth.edges[arc]] == UNPLACED:
                _join(growth, growth.neighbors[arc])


def _start(source: Source) -> Growth:
    (sources, targets), size = source.ends, source.vertices
    rows, edges = Grouping(np.concatenate([sources, targets]), size, consume=True), source.edges
    return Growth(
        rows.offsets,
        rows.offsets[1:].copy(),
        rows.arrange(np.concatenate([targets, sources])),
        rows.arrange(np.tile(np.arange(edges, dtype=index_dtype(edges)), 2)),
        np.full(edges, UNPLACED, np.int32),
        np.diff(rows.offsets),
        np.full(size, UNPLACED, np.int32),
        np.empty(size, sources.dtype),
        np.empty(size, sources.dtype),
        np.array([UNPLACED, 0, edges, 0, 0, 0]),
    )


@dataclass(frozen=True, kw_only=True)
class Ne(VertexCut):
    """Grows each part around the vertex with the fewest edges left.

    It needs the graph in memory.
    """

    method, streams = "ne", False
    cost = Cost(vertex=250, arc=50)

    def assign(self, source: Source) -> Array:
        growth, order = _start(source), permutation(source.vertices, stream(self.seed, "ne"))
        while growth.status[_LEFT]:
            progress(f"placing edges, {1 - growth.status[_LEFT] / source.edges:.0%}")
            _grow(growth, self.parts, order, 4 * source.edges // source.vertices, _WORK_PER_CALL)
        return growth.assignment

    def extend(self, source: Source, kept: Array) -> Array:
        return Hdrf(parts=self.parts, seed=self.seed).extend(source, kept)
