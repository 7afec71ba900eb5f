"""Connected components; weak ones if the graph is directed.

Result: for each vertex, the smallest id in its component.

Method: a concurrent union-find whose links point to smaller vertices. The first two edges of each
vertex are linked first, which usually joins most of the largest component. A sample finds that
component, and its vertices then skip their other edges: any edge that leaves it is seen from its
other end.

Paper: Sutton, Ben-Nun and Barak, "Optimizing Parallel Graph Connectivity Computation via Subgraph
Sampling" (Afforest), IPDPS 2018.
"""

from typing import NamedTuple

import numpy as np

from ..graph.graph import Graph, require_graph
from ..graph.grouping import inverse_permutation, take
from ..operators.elementwise import for_each
from ..operators.frontier import Frontier
from ..runtime import atomic
from ..runtime.arrays import NO_INTEGERS, Array, frozen
from ..runtime.intrinsics import prefetch
from .verification import require

_FIRST_EDGES = 2
_SAMPLES = 1024
_AHEAD = 16
_NO_COMPONENT = -1


class _Forest(NamedTuple):
    parents: Array
    offsets: Array
    neighbors: Array
    in_offsets: Array  # empty unless incoming arcs need a pass of their own
    in_neighbors: Array
    skipped: int


def _root(vertex: int, parents: Array) -> int:
    """Halving the path needs no atomic: it only ever swaps one ancestor for another."""
    parent = parents[vertex]
    while parent != parents[parent]:
        grandparent = parents[parent]
        parents[vertex] = grandparent
        vertex = grandparent
        parent = parents[vertex]
    return parent


def _link(one: int, other: int, parents: Array) -> None:
    while True:
        one, other = _root(one, parents), _root(other, parents)
        if one == other:
            return
        high = one if one > other else other
        if atomic.compare_and_swap(parents, high, high, one + other - high) == high:
            return


def _link_first_edges(vertex: int, state: _Forest) -> None:
    if vertex + _AHEAD < len(state.parents):
        prefetch(state.neighbors, state.offsets[vertex + _AHEAD])
    first, last = state.offsets[vertex], state.offsets[vertex + 1]
    for arc in range(first, first + _FIRST_EDGES if first + _FIRST_EDGES < last else last):
        _link(vertex, state.neighbors[arc], state.parents)


def _flatten(vertex: int, state: _Forest) -> None:
    root = state.parents[vertex]
    while root != state.parents[root]:
        root = state.parents[root]
    state.parents[vertex] = root


def _link_other_edges(vertex: int, state: _Forest) -> None:
    if state.parents[vertex] == state.skipped:
        return
    for arc in range(state.offsets[vertex] + _FIRST_EDGES, state.offsets[vertex + 1]):
        _link(vertex, state.neighbors[arc], state.parents)
    if len(state.in_offsets):
        for arc in range(state.in_offsets[vertex], state.in_offsets[vertex + 1]):
            _link(vertex, state.in_neighbors[arc], state.parents)


class _Naming(NamedTuple):
    roots: Array
    id_ranks: Array
    smallest: Array


def _offer_rank(vertex: int, state: _Naming) -> None:
    if state.id_ranks[vertex] < state.smallest[state.roots[vertex]]:
        atomic.min(state.smallest, state.roots[vertex], state.id_ranks[vertex])


def _smallest_ids(graph: Graph, roots: Array) -> Array:
    topology, sorter = graph._topology, graph._ids.sorter
    if topology.order is None and sorter is None:
        return take(graph.ids, roots)
    id_ranks = topology.order if sorter is None else topology.to_internal(inverse_permutation(sorter))
    state = _Naming(roots, frozen(np.asarray(id_ranks)), np.array(id_ranks))
    for_each(graph, Frontier.all_vertices(graph), _offer_rank, state)
    ranks = take(state.smallest, topology.from_internal(roots))
    return take(graph.ids, ranks if sorter is None else take(sorter, ranks))


def components(graph: Graph) -> Array:
    """For each vertex, the smallest id in its component. Direction and weights are ignored."""
    topology = require_graph(graph)
    if graph.num_vertices == 0:
        return graph.ids.copy()
    vertices = Frontier.all_vertices(graph)
    parents = np.arange(graph.num_vertices, dtype=topology.outgoing.neighbors.dtype)
    state = _Forest(parents, *topology.outgoing, NO_INTEGERS, topology.outgoing.neighbors, _NO_COMPONENT)
    for_each(graph, vertices, _link_first_edges, state)
    for_each(graph, vertices, _flatten, state)
    if topology.has_incoming:  # building a transpose would cost more than skipping saves
        roots, counts = np.unique(parents[:: len(parents) // _SAMPLES | 1], return_counts=True)
        state = state._replace(skipped=int(roots[counts.argmax()]))
        if graph.directed:
            state = state._replace(in_offsets=topology.incoming[0], in_neighbors=topology.incoming[1])
    for_each(graph, vertices, _link_other_edges, state)
    for_each(graph, vertices, _flatten, state)
    return _smallest_ids(graph, parents)


def verify_components(graph: Graph, labels: Array) -> None:
    """Against SciPy's components, each named by its smallest id."""
    from scipy.sparse.csgraph import connected_components

    if graph.num_vertices == 0:
        return
    _, component = connected_components(graph.with_weights(None).to_scipy(), directed=False)
    ascending = np.argsort(graph.ids)
    _, first = np.unique(component[ascending], return_index=True)
    require(graph, labels == graph.ids[ascending[first]][component], "SciPy gives another component")
