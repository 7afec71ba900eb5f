"""Triangles on a GPU.

Result: for each vertex, the arcs among its neighbours, or its triangles.

Method: each edge is kept only at its end of lesser degree, which leaves every row short. A thread takes
one such edge, and merges the sorted rows of its two ends.

Paper: Schank and Wagner, "Finding, Counting and Listing All Triangles in Large Graphs", WEA 2005.
"""

from typing import NamedTuple

import numpy as np

from ...graph.csr import Csr, transpose
from ...graph.derive import without_repeats
from ...graph.graph import Graph
from ...graph.grouping import take
from ...graph.topology import Topology
from ...operators.elementwise import for_each
from ...operators.frontier import Frontier
from ...operators.placement import Placed, full, resident, to_host
from ...runtime import atomic
from ...runtime.arrays import Array, frozen


class Oriented(NamedTuple):
    """Vertices are numbered by rank."""

    graph: Graph
    repeats: Array  # of each edge: 2 for a mutual pair of arcs
    ranks: Array

    def neighbor_counts(self) -> Array:
        return take(self.graph.topology.out_degrees + self.graph.topology.in_degrees, self.ranks)


def sorted_rows(graph: Graph, arcs: Csr, ranks: Array) -> Oriented:
    distinct, kept_as, _ = without_repeats(transpose(transpose(arcs)))
    oriented = Graph(Topology(distinct, True, len(distinct.neighbors)), graph.id_index, None, {}, {}, ())
    return Oriented(oriented, np.bincount(kept_as).astype(np.uint8), frozen(ranks))


class _Counting(NamedTuple):
    offsets: Placed
    neighbors: Placed
    repeats: Placed
    counts: Placed


def _close_triangles(src: int, dst: int, edge: int, weight: float, state: _Counting) -> None:
    """Each corner counts the arcs opposite it. All ranks in the row of `dst` are below `dst`."""
    near, far, far_end = state.offsets[src], state.offsets[dst], state.offsets[dst + 1]
    at_src = at_dst = 0
    while near < edge and far < far_end:
        one, other = state.neighbors[near], state.neighbors[far]
        if one == other:
            at_src += state.repeats[far]
            at_dst += state.repeats[near]
            atomic.add(state.counts, one, state.repeats[edge])
        near += one <= other
        far += other <= one
    if at_src:
        atomic.add(state.counts, src, at_src)
        atomic.add(state.counts, dst, at_dst)


def count_opposite_arcs(oriented: Oriented) -> Array:
    """In internal order."""
    graph = oriented.graph
    arcs = map(resident, (*graph.topology.outgoing, oriented.repeats))
    state = _Counting._make([*arcs, full(graph.num_vertices, 0, np.int64)])
    for_each(graph, Frontier.all_edges(graph), _close_triangles, state)
    return take(to_host(state.counts), oriented.ranks)
