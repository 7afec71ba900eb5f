"""Triangles.

Result: the number of triangles at each vertex.

Method: number the vertices by falling degree and keep each edge only at its lesser end, which leaves
every row short. For each vertex, mark its row in a table and look its neighbours' rows up there. A hit
is counted in the table itself, so the inner loop has no branch and no atomic. Where all rows are short
already, as in a road network, renumbering would cost more than the count, so rows are compared directly.

Paper: Chiba and Nishizeki, "Arboricity and Subgraph Listing Algorithms", SIAM J. Computing 1985.
"""

from typing import Any, NamedTuple

import numpy as np

from ...graph.csr import Csr, make_csr, offsets_of
from ...graph.graph import Graph
from ...graph.grouping import falling_order, inverse_permutation, take
from ...graph.views import both_ways, kept, simple
from ...operators.elementwise import for_each
from ...operators.frontier import Frontier
from ...operators.lanes import for_each_long_task, for_each_task, lane_count
from ...runtime import atomic
from ...runtime.arrays import NO_INTEGERS, Array, frozen
from ...runtime.gpu.choice import CPU, current_device, on_device
from ...runtime.intrinsics import prefetch
from ...runtime.phases import phase
from ..declaration import algorithm, verifier
from ..results import PerVertex, one_fact
from ..verification import require, simple_matrix, spot_check
from ._triangles_gpu import Oriented, count_opposite_arcs, sorted_rows

_SHORT_MEAN, _SHORT_MOST = 6, 64
_LONG_COUNT = 1 << 18  # edges; fewer are counted before Ctrl-C could matter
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


def oriented_arcs(graph: Graph, arcs: Csr) -> tuple[Csr, Array]:
    """For each vertex by rank, the ranks of its neighbours of higher degree; and each vertex's rank."""
    degrees, dtype = arcs.degrees(), arcs.neighbors.dtype
    ranks = inverse_permutation(falling_order(degrees).astype(dtype))
    state = _Orienting(arcs, ranks, degrees, degrees, np.empty(0, dtype))
    for_each(graph, Frontier.all_vertices(graph), _count_higher, state)
    offsets = offsets_of(state.counts)
    state = state._replace(offsets=offsets, out=np.empty(offsets[-1], dtype))
    for_each(graph, Frontier.all_vertices(graph), _list_higher, state)
    return make_csr(offsets, state.out), ranks


class Counting(NamedTuple):
    arcs: Csr
    marks: Array  # for each lane; the low bit marks a neighbour, and the others count its hits
    counts: Array


def _count_triangles(vertex: int, lane: int, state: Counting) -> None:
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


def _compare_rows(vertex: int, state: Counting) -> None:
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


def count_by_rank(action: Any, arcs: Csr, ranks: Array) -> Array:
    size = arcs.num_rows
    lanes = lane_count(size, 12 * size)
    state = Counting(arcs, np.zeros((lanes, size), np.int32), np.zeros((lanes, size), np.int64))
    if len(arcs.neighbors) < _LONG_COUNT:
        for_each_task(action, size, lanes, state, batch=64)
    else:
        for_each_long_task(action, size, lanes, state, np.zeros(1, np.int64), batch=64)
    return take(state.counts.sum(axis=0), frozen(ranks))


def oriented_for_gpu(graph: Graph, plain: Graph) -> Oriented:
    """Built on the host, like a transpose, and kept."""

    def orient() -> Oriented:
        with on_device(CPU), phase("orient"):
            return sorted_rows(graph, *oriented_arcs(graph, both_ways(plain, weighted=False)[0]))

    return kept(plain, "oriented", orient)


def _triangles_on_cpu(graph: Graph, plain: Graph) -> Array:
    arcs, size = plain.topology.outgoing, graph.num_vertices
    if plain.num_arcs <= _SHORT_MEAN * size and plain.topology.out_degrees.max(initial=0) <= _SHORT_MOST:
        state = Counting(arcs, NO_INTEGERS, np.zeros(size, np.int64))
        for_each(graph, Frontier.all_vertices(graph), _compare_rows, state)
        return state.counts
    return count_by_rank(_count_triangles, *oriented_arcs(graph, arcs))


@algorithm(PerVertex("triangles"), one_fact("triangles", lambda counts: int(counts.sum()) // 3))
def triangles(graph: Graph, *, device: str | None = None) -> Array:
    """Count the triangles at each vertex.

    Direction, weights, loops and repeats are ignored.

    Args:
        graph: The graph.
        device: "cpu", "cuda", "hip" or "opencl". By default it is the current one; see `on_device`.

    Returns:
        The number of triangles that each vertex is in.

    Example:
        >>> graph = gm.Graph.from_edges([0, 1, 2, 2], [1, 2, 0, 3], directed=False)
        >>> gm.triangles(graph).tolist()
        [1, 1, 1, 0]
    """
    topology = graph.topology
    plain = simple(graph, undirected=True)
    counts = (
        count_opposite_arcs(oriented_for_gpu(graph, plain))
        if current_device()
        else _triangles_on_cpu(graph, plain)
    )
    return topology.from_internal(counts)


def arcs_among_neighbors(graph: Graph, undirected: bool) -> tuple[Array, Array, Array]:
    """With SciPy: the positions checked, the arcs among each one's neighbours, and how many those are."""
    around, arcs = simple_matrix(graph, undirected=True), simple_matrix(graph, undirected=undirected)
    # The arcs between two vertices are kept at the one of lesser degree, so that a hub's row is short.
    ranks, arcs = np.argsort(np.argsort(np.diff(around.indptr), kind="stable")), (arcs + arcs.T).tocoo()
    arcs.data *= ranks[arcs.row] < ranks[arcs.col]
    arcs.eliminate_zeros()
    arcs = arcs.tocsr()
    work = around @ np.diff(arcs.indptr) + 1
    chosen = spot_check(graph, _VERIFIED_WORK, work.sum() / graph.num_vertices)
    batches = np.split(chosen, np.flatnonzero(np.diff(np.cumsum(work[chosen]) // 2e7)) + 1)
    found = [(around[batch] @ arcs).multiply(around[batch]).sum(axis=1) for batch in batches]
    return chosen, np.concatenate(found), np.diff(around.indptr)[chosen].astype(np.int64)


@verifier(triangles)
def _verify(graph: Graph, counts: Array) -> None:
    """SciPy finds the same counts; on a large graph, for a sample."""
    chosen, found, _ = arcs_among_neighbors(graph, undirected=True)
    expected = np.array(counts)
    expected[chosen] = found // 2
    require(graph, counts == expected, "SciPy counts other triangles")
