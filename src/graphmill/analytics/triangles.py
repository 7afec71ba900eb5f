"""Triangles and local clustering.

Result: the number of triangles at each vertex; and the share of its neighbours' possible edges that exist.

Method: number the vertices by falling degree and keep each edge only at its lesser end, which leaves
every row short. For each vertex, mark its row in a table and look its neighbours' rows up there. A hit
is counted in the table itself, so the inner loop has no branch and no atomic. Where all rows are short
already, as in a road network, renumbering would cost more than the count, so rows are compared directly.

Paper: Chiba and Nishizeki, "Arboricity and Subgraph Listing Algorithms", SIAM J. Computing 1985.
"""

from typing import Any, NamedTuple

import numpy as np

from ..graph.csr import Csr, make_csr, offsets_of
from ..graph.derive import without_repeats
from ..graph.graph import Graph, require_graph
from ..graph.grouping import falling_order, inverse_permutation, take
from ..graph.views import both_ways, kept, simple
from ..operators.elementwise import for_each
from ..operators.frontier import Frontier
from ..operators.lanes import for_each_long_task, lane_count
from ..runtime import atomic
from ..runtime.arrays import NO_INTEGERS, Array, frozen
from ..runtime.gpu.choice import CPU, on_device
from ..runtime.intrinsics import prefetch
from ..runtime.phases import phase
from .gpu.triangles import Oriented, count_opposite_arcs, sorted_rows
from .verification import require, require_close, simple_matrix, spot_check

_SHORT_MEAN, _SHORT_MOST = 6, 64
_VERIFIED_WORK = 5e8


class _Orienting(NamedTuple):
    arcs: Csr
    ranks: Array
    counts: Array
    offsets: Array
    out: Array


def _count_higher(vertex: int, state: _Orienting) -> None:
    rank, count = state.ranks[vertex], 0
    for arc in range(state.arcs.offsets[vertex], state.arcs.offsets[vertex + 1]):
        count += state.ranks[state.arcs.neighbors[arc]] < rank
    state.counts[rank] = count


def _list_higher(vertex: int, state: _Orienting) -> None:
    rank, arc = state.ranks[vertex], state.arcs.offsets[vertex]
    slot, end = state.offsets[rank], state.offsets[rank + 1]
    while slot < end:
        other = state.ranks[state.arcs.neighbors[arc]]
        state.out[slot] = other
        slot += other < rank
        arc += 1


def _oriented(graph: Graph, arcs: Csr) -> tuple[Csr, Array]:
    """For each vertex by rank, the ranks of its neighbours of higher degree; and each vertex's rank."""
    degrees, dtype = arcs.degrees(), arcs.neighbors.dtype
    ranks = inverse_permutation(falling_order(degrees).astype(dtype))
    state = _Orienting(arcs, ranks, degrees, degrees, np.empty(0, dtype))
    for_each(graph, Frontier.all_vertices(graph), _count_higher, state)
    offsets = offsets_of(state.counts)
    state = state._replace(offsets=offsets, out=np.empty(offsets[-1], dtype))
    for_each(graph, Frontier.all_vertices(graph), _list_higher, state)
    return make_csr(offsets, state.out), ranks


class _Counting(NamedTuple):
    arcs: Csr
    marks: Array  # for each lane; the low bit marks a neighbour, and the others count its hits
    counts: Array


def _count_triangles(vertex: int, lane: int, state: _Counting) -> None:
    offsets, neighbors = state.arcs
    first, last, total = offsets[vertex], offsets[vertex + 1], 0
    for arc in range(first, last):
        state.marks[lane, neighbors[arc]] = 1
    for arc in range(first, last):
        if arc + 8 < len(neighbors):
            prefetch(offsets, neighbors[arc + 8])
            prefetch(neighbors, offsets[neighbors[arc + 2]])
        middle, hits = neighbors[arc], 0
        for far_arc in range(offsets[middle], offsets[middle + 1]):
            mark = state.marks[lane, neighbors[far_arc]]
            state.marks[lane, neighbors[far_arc]] = mark + 2 * (mark & 1)
            hits += mark & 1
        state.marks[lane, middle] += 2 * hits
        total += hits
    for arc in range(first, last):
        state.counts[lane, neighbors[arc]] += state.marks[lane, neighbors[arc]] >> 1
        state.marks[lane, neighbors[arc]] = 0
    state.counts[lane, vertex] += total


def _count_opposite_arcs(vertex: int, lane: int, state: _Counting) -> None:
    """Each corner counts the arcs opposite it. Here an entry is twice a rank, plus 1 for a mutual pair."""
    offsets, entries = state.arcs
    first, last = offsets[vertex], offsets[vertex + 1]
    for arc in range(first, last):
        state.marks[lane, entries[arc] >> 1] = 1 + (entries[arc] & 1)
    for arc in range(first, last):
        middle = entries[arc] >> 1
        for far_arc in range(offsets[middle], offsets[middle + 1]):
            other = entries[far_arc] >> 1
            if state.marks[lane, other]:
                state.counts[lane, vertex] += 1 + (entries[far_arc] & 1)
                state.counts[lane, middle] += state.marks[lane, other]
                state.counts[lane, other] += 1 + (entries[arc] & 1)
    for arc in range(first, last):
        state.marks[lane, entries[arc] >> 1] = 0


def _compare_rows(vertex: int, state: _Counting) -> None:
    offsets, neighbors = state.arcs
    first, last, lower = offsets[vertex], offsets[vertex + 1], 0
    if first + 4 <= len(neighbors) and last - first <= 4:  # most rows can be ruled out with one branch
        for arc in range(first, first + 4):
            lower += (arc < last) & (neighbors[arc] < vertex)
        if lower < 2:
            return
    for arc in range(first, last):
        middle = neighbors[arc]
        for near_arc in range(arc + 1, last if middle < vertex else arc):
            other = neighbors[near_arc]
            for far_arc in range(offsets[middle], offsets[middle + 1] if other < vertex else 0):
                if neighbors[far_arc] == other:
                    atomic.add(state.counts, vertex, 1)
                    atomic.add(state.counts, middle, 1)
                    atomic.add(state.counts, other, 1)


def _count(action: Any, arcs: Csr, ranks: Array) -> Array:
    size = arcs.num_rows
    lanes = lane_count(size, 12 * size)
    state = _Counting(arcs, np.zeros((lanes, size), np.int32), np.zeros((lanes, size), np.int64))
    for_each_long_task(action, size, lanes, state, np.zeros(1, np.int64), batch=64)
    return take(state.counts.sum(axis=0), frozen(ranks))


def _for_gpu(graph: Graph, plain: Graph) -> Oriented:
    """Built on the host, like a transpose, and kept."""

    def orient() -> Oriented:
        with on_device(CPU), phase("orient"):
            return sorted_rows(graph, *_oriented(graph, both_ways(plain, weighted=False)[0]))

    return kept(plain, "oriented", orient)


def _triangles_on_cpu(graph: Graph, plain: Graph) -> Array:
    arcs, size = plain.topology.outgoing, graph.num_vertices
    if plain.num_arcs <= _SHORT_MEAN * size and plain.topology.out_degrees.max(initial=0) <= _SHORT_MOST:
        state = _Counting(arcs, NO_INTEGERS, np.zeros(size, np.int64))
        for_each(graph, Frontier.all_vertices(graph), _compare_rows, state)
        return state.counts
    return _count(_count_triangles, *_oriented(graph, arcs))


def triangles(graph: Graph, *, device: str | None = None) -> Array:
    """The number of triangles that each vertex is in. Direction, weights, loops and repeats are ignored."""
    topology = require_graph(graph)
    plain = simple(graph, undirected=True)
    with on_device(device) as gpu:
        counts = count_opposite_arcs(_for_gpu(graph, plain)) if gpu else _triangles_on_cpu(graph, plain)
    return topology.from_internal(counts)


def _possible(neighbors: Array, found: Array) -> Array:
    return found / np.maximum(neighbors * (neighbors - 1), 1)


def _directed_clustering_on_cpu(graph: Graph) -> Array:
    repeated, ranks = _oriented(graph, both_ways(simple(graph), weighted=False)[0])
    distinct, kept_as, _ = without_repeats(repeated)
    entries = 2 * distinct.neighbors.astype(np.int64) + np.bincount(kept_as) - 1
    neighbors = distinct.degrees() + np.bincount(distinct.neighbors, minlength=graph.num_vertices)
    found = _count(_count_opposite_arcs, make_csr(distinct.offsets, entries), ranks)
    return _possible(neighbors[ranks], found)


def clustering(graph: Graph, *, device: str | None = None) -> Array:
    """For each vertex with k neighbours, the arcs among them divided by k(k - 1); 0 if k is below 2.

    In a directed graph, neighbours are those on either side, as LDBC Graphalytics defines it. Weights,
    loops and repeats are ignored.
    """
    topology = require_graph(graph)
    if not graph.directed:
        return _possible(simple(graph).degrees(), 2 * triangles(graph, device=device))
    with on_device(device) as gpu:
        if not gpu:
            return topology.from_internal(_directed_clustering_on_cpu(graph))
        oriented = _for_gpu(graph, simple(graph))
        return topology.from_internal(_possible(oriented.neighbor_counts(), count_opposite_arcs(oriented)))


def _arcs_among_neighbors(graph: Graph, undirected: bool) -> tuple[Array, Array, Array]:
    """With SciPy: the positions checked, the arcs among each one's neighbours, and how many those are."""
    around, arcs = simple_matrix(graph, undirected=True), simple_matrix(graph, undirected=undirected)
    # The arcs between two vertices are kept at the one of lesser degree, so that a hub's row is short.
    ranks, arcs = np.argsort(np.argsort(np.diff(around.indptr), kind="stable")), (arcs + arcs.T).tocoo()
    arcs.data *= ranks[arcs.row] < ranks[arcs.col]
    arcs.eliminate_zeros()
    arcs = arcs.tocsr()
    work = around @ np.diff(arcs.indptr) + 1
    chosen = spot_check(graph, _VERIFIED_WORK, work.sum() / max(graph.num_vertices, 1))
    batches = np.split(chosen, np.flatnonzero(np.diff(np.cumsum(work[chosen]) // 2e7)) + 1)
    found = [(around[batch] @ arcs).multiply(around[batch]).sum(axis=1) for batch in batches]
    return chosen, np.concatenate(found), np.diff(around.indptr)[chosen].astype(np.int64)


def verify_triangles(graph: Graph, counts: Array) -> None:
    chosen, found, _ = _arcs_among_neighbors(graph, undirected=True)
    expected = np.array(counts)
    expected[chosen] = found // 2
    require(graph, counts == expected, "SciPy counts other triangles")


def verify_clustering(graph: Graph, scores: Array) -> None:
    chosen, found, neighbors = _arcs_among_neighbors(graph, undirected=False)
    expected = np.array(scores)
    expected[chosen] = _possible(neighbors, found)
    require_close(graph, scores, expected, "SciPy gives another coefficient")
