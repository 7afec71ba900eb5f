"""Maximum bipartite matching.

Result: as many edges as possible that share no vertex.

Method: each right vertex has a height, which is at most the number of partners that must move before it is
free. Unmatched left vertices take turns to take their lowest neighbour, whose partner then waits for a turn.
After each pass's worth of work, a search from the free right vertices makes the heights exact, and Python can
see Ctrl-C. SciPy's matching and its flow both take quadratic time on a shuffled path or grid.

Paper: Cherkassky, Goldberg, Martin, Setubal and Stolfi, "Augment or Push", ACM JEA 1998.
"""

from typing import Any

import numpy as np

from ...errors import InputError
from ...graph.csr import Csr
from ...graph.graph import Graph
from ...graph.views import both_ways, kept, simple
from ...runtime.arrays import Array, frozen
from ...runtime.intrinsics import prefetch
from ...runtime.jit import kernel
from ...runtime.phases import progress
from ..declaration import algorithm, verifier
from ..groups.components import components
from ..paths.bfs import depths_from
from ..results import ChosenEdges, edge_totals
from ..verification import insist, matrix_of

_NOBODY = -1
_AHEAD = 8


@kernel
def _edge_within_a_side(sources: Array, targets: Array, is_left: Array) -> int:
    for edge in range(len(sources)):
        if is_left[sources[edge]] == is_left[targets[edge]]:
            return edge
    return _NOBODY


def _left_side(graph: Graph, left: Any, sources: Array, targets: Array) -> Array:
    """Unless given, the sides are the parity of a search's depths."""
    if left is None:
        roots = np.flatnonzero(components(graph) == graph.ids)
        is_left = depths_from(simple(graph, undirected=True), roots) % 2 == 0
    else:
        is_left = np.zeros(graph.num_vertices, np.bool_)
        is_left[graph.id_index.positions(left, "left")] = True
    if (edge := _edge_within_a_side(sources, targets, is_left)) != _NOBODY:
        one, other = graph.ids[[sources[edge], targets[edge]]].tolist()
        fault = "closes a cycle of odd length" if left is None else "stays on one side"
        raise InputError(f"the graph is not bipartite: the edge {one!r} - {other!r} {fault}")
    return is_left


@kernel
def _take_turns(arcs: Csr, partners: Array, heights: Array, ring: Array, turn: int, waiting: int) -> Any:
    """One pass's worth. `ring` holds those `waiting`, from `turn` on; returns these two anew."""
    size, budget = len(partners), len(arcs.neighbors) // 2 + len(partners)
    end = (turn + waiting) % len(ring)
    while waiting and budget > 0:
        vertex, turn, waiting = ring[turn], turn + 1 if turn + 1 < len(ring) else 0, waiting - 1
        best, lowest, second = _NOBODY, size, size
        for arc in range(arcs.offsets[vertex], arcs.offsets[vertex + 1]):
            height, budget = heights[arcs.neighbors[arc]], budget - 1
            best = arcs.neighbors[arc] if height < lowest else best
            lowest, second = min(lowest, height), min(second, max(lowest, height))
            if second == 0:
                break
        if best != _NOBODY:  # otherwise it can never be matched
            ousted = partners[best]
            partners[vertex], partners[best], heights[best] = best, vertex, min(second + 1, size)
            if ousted != _NOBODY:
                partners[ousted], ring[end] = _NOBODY, ousted
                end, waiting = end + 1 if end + 1 < len(ring) else 0, waiting + 1
    return turn, waiting


@kernel
def _measure_heights(arcs: Csr, is_left: Array, partners: Array, heights: Array, queue: Array) -> None:
    """A left vertex's height only marks that the search has seen it."""
    size, index, found = len(partners), 0, 0
    for vertex in range(size):
        is_free = partners[vertex] == _NOBODY
        heights[vertex], queue[found] = 0 if is_free else size, vertex
        found += is_free and not is_left[vertex]
    while index < found:
        prefetch(arcs.neighbors, arcs.offsets[queue[min(index + _AHEAD, found - 1)]])
        vertex, index = queue[index], index + 1
        for arc in range(arcs.offsets[vertex], arcs.offsets[vertex + 1]):
            other = arcs.neighbors[arc]
            if heights[other]:
                heights[other], heights[partners[other]] = 0, heights[vertex] + 1
                queue[found], found = partners[other], found + 1


@kernel
def _choose_first_edges(sources: Array, targets: Array, partners: Array, chosen: Array) -> None:
    for edge in range(len(sources)):
        chosen[edge] = partners[sources[edge]] == targets[edge]
        if chosen[edge]:
            partners[sources[edge]] = partners[targets[edge]] = _NOBODY


def _in_id_order(graph: Graph) -> Graph:
    """So that a reordering does not change which matching is found."""
    if graph.topology.order is None:
        return graph
    return kept(graph, "in id order", lambda: graph.with_parts(topology=graph.topology.in_id_order()))


@algorithm(ChosenEdges(), edge_totals)
def bipartite_matching(graph: Graph, *, left: Any = None) -> Array:
    """Choose as many edges of a bipartite graph as possible that share no vertex.

    Direction and weights are ignored, and the first of parallel edges is taken. A loop is an error. There
    may be many largest matchings, and you get one of them. It runs on one thread.

    Args:
        graph: The graph.
        left: The ids of one side. By default the sides are found.

    Returns:
        For each edge of `graph.edges()`, whether it is in the matching.

    Example:
        >>> path = gm.Graph.from_edges([0, 1, 2], [1, 2, 3])
        >>> gm.bipartite_matching(path).tolist()
        [True, False, True]
    """
    graph = _in_id_order(graph)
    ends, arcs = graph.topology.edge_ends, both_ways(graph, weighted=False)[0]
    is_left, size, dtype = _left_side(graph, left, *ends), graph.num_vertices, arcs.neighbors.dtype
    partners, heights, queue = np.full(size, _NOBODY, dtype), np.zeros(size, dtype), np.empty(size, dtype)
    ring = is_left.nonzero()[0].astype(dtype)
    turn, waiting = 0, len(ring)
    while waiting:
        turn, waiting = _take_turns(arcs, partners, heights, ring, turn, waiting)
        if waiting:
            progress(f"{waiting:,} vertices wait")
            _measure_heights(arcs, is_left, partners, heights, queue)
    chosen = np.empty(graph.num_edges, np.bool_)
    _choose_first_edges(*ends, partners, chosen)
    return chosen


@verifier(bipartite_matching)
def _verify(graph: Graph, chosen: Array, left: Any) -> None:
    """No alternating path joins two unmatched vertices (Berge's lemma)."""
    from scipy.sparse.csgraph import dijkstra

    size, (sources, targets) = graph.num_vertices, map(frozen, graph.topology.edge_positions())
    starts_left = _left_side(graph, left, sources, targets)[sources]
    lefts, rights = np.where(starts_left, sources, targets), np.where(starts_left, targets, sources)
    matched = np.bincount(np.r_[lefts[chosen], rights[chosen]], minlength=size)
    insist(matched.max(initial=0) <= 1, "two of the edges share a vertex")
    if len(free := np.unique(lefts[matched[lefts] == 0])):
        alternating = matrix_of(np.where(chosen, rights, lefts), np.where(chosen, lefts, rights), size)
        reached = np.isfinite(dijkstra(alternating, indices=free, min_only=True))
        insist(not reached[rights[matched[rights] == 0]].any(), "an alternating path would make it larger")
