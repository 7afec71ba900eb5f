"""Closeness centrality.

Result: for a vertex that r others reach, at a total distance d, (r / d) * (r / (n - 1)); 0 if none does.
The second factor keeps a small component from looking central. Method: a search from each vertex.
Without weights, and where the graph is shallow, 64 of them share a pass.

Source: Wasserman and Faust, "Social Network Analysis", 1994.
"""

from typing import NamedTuple

import numpy as np

from ...graph.csr import Csr
from ...graph.graph import Graph
from ...operators.lanes import for_each_long_task, lane_count
from ...runtime.arrays import Array, frozen
from .. import bit_searches, searches
from ..bit_searches import WIDTH, BitSearches, accept_offers, forget_all, offer, spread, take_count
from ..declaration import algorithm, verifier
from ..results import PerVertex, top_five
from ..searches import Searches, forget, search_by_depth, search_by_distance
from ..verification import require_close, simple_matrix, spot_check
from ..weights import chosen_weights, require_weights

_SHALLOW = 48  # in a deeper graph, searches so seldom meet that sharing costs more than it saves
_FEWEST_TO_SHARE = 16


class Totals(NamedTuple):
    """For each start: the vertices reached, itself included; and sums over their distances."""

    reached: Array
    total: Array
    harmonic: Array  # of 1 / distance, where that is not 0
    farthest: Array


class _State(NamedTuple):
    search: Searches
    starts: Array
    out: Totals


def _sum_distances(task: int, lane: int, state: _State) -> None:
    search, start = state.search, state.starts[task]
    weighted = len(search.weights) > 0
    count = search_by_distance(start, lane, search) if weighted else search_by_depth(start, lane, search)
    total = harmonic = distance = 0.0
    for index in range(count):
        vertex = search.order[lane, index]
        distance = search.distances[lane, vertex] if weighted else search.depths[lane, vertex]
        total += distance
        harmonic += 1 / distance if distance else 0.0
        forget(vertex, lane, search)
    state.out.reached[task], state.out.total[task] = count, total
    state.out.harmonic[task], state.out.farthest[task] = harmonic, distance


class _SharedState(NamedTuple):
    search: BitSearches
    starts: Array
    out: Totals
    stop: Array


def _sum_depths_of_many(task: int, lane: int, state: _SharedState) -> None:
    search, out, first = state.search, state.out, task * WIDTH
    count, touched, depth = min(WIDTH, len(state.starts) - first), 0, 0
    for bit in range(count):
        touched = offer(state.starts[first + bit], 1 << bit, touched, lane, search)
    while touched:
        size = accept_offers(touched, lane, search)
        for bit in range(count):
            new = take_count(bit, size, lane, search)
            if new:
                out.reached[first + bit] += new
                out.total[first + bit] += new * depth
                out.harmonic[first + bit] += new / depth if depth else 0.0
                out.farthest[first + bit] = depth
        touched, depth = 0 if state.stop[0] else spread(size, lane, search), depth + 1
    forget_all(lane, search)


def _search_each(arcs: Csr, weights: Array | None, starts: Array) -> Totals:
    lanes = lane_count(len(starts), searches.BYTES_PER_VERTEX * arcs.num_rows)
    search = searches.new_searches(arcs, weights, lanes)
    out = Totals(np.empty(len(starts), np.int64), *np.empty((3, len(starts))))
    for_each_long_task(_sum_distances, len(starts), lanes, _State(search, starts, out), search.stop)
    return out


def _search_together(arcs: Csr, starts: Array) -> Totals:
    tasks, stop = -(-len(starts) // WIDTH), np.zeros(1, np.int64)
    lanes = lane_count(tasks, bit_searches.BYTES_PER_VERTEX * arcs.num_rows)
    out = Totals(np.zeros(len(starts), np.int64), *np.zeros((3, len(starts))))
    state = _SharedState(bit_searches.new_bit_searches(arcs, lanes), starts, out, stop)
    for_each_long_task(_sum_depths_of_many, tasks, lanes, state, stop)
    return out


def _is_shallow(arcs: Csr, starts: Array) -> bool:
    """By a search from the start with the most arcs."""
    busiest = starts[[arcs.degrees()[starts].argmax()]]
    return _search_each(arcs, None, frozen(busiest)).farthest[0] <= _SHALLOW


def distance_totals(graph: Graph, *, weighted: bool, inward: bool, vertices: Array | None = None) -> Totals:
    """From each of the positions `vertices` (by default all), or to each if `inward`."""
    topology = graph.topology
    weights = None
    if weighted:
        require_weights(graph, "weighted closeness", at_least=0)
        weights = graph.incoming_weights if inward else graph.outgoing_weights
    positions = np.arange(graph.num_vertices) if vertices is None else np.asarray(vertices, np.int64)
    starts = frozen(topology.internal_positions(positions).astype(np.int64))
    arcs = topology.incoming if inward else topology.outgoing
    if not weighted and len(starts) >= _FEWEST_TO_SHARE and _is_shallow(arcs, starts):
        return _search_together(arcs, starts)
    return _search_each(arcs, weights, starts)


def _score(others: Array, total: Array, size: int) -> Array:
    return np.divide(others * (others / max(size - 1, 1)), total, out=np.zeros(len(total)), where=total > 0)


@algorithm(PerVertex("closeness"), top_five, access="traversal", passes="one for each vertex")
def closeness(graph: Graph, *, weighted: bool | str = False) -> Array:
    """Measure how near the other vertices are to each vertex.

    Paths lead to the vertex. Loops and repeats make no difference.

    Args:
        graph: The graph.
        weighted: Use the weights, or the edge column of this name, as lengths of at least 0.

    Returns:
        For a vertex that r others reach at a total distance d, (r / d) * (r / (n - 1)), as in NetworkX; 0
        if none reaches it.

    Example:
        >>> path = gm.Graph.from_edges([0, 1, 2], [1, 2, 3])
        >>> gm.closeness(path).round(2).tolist()
        [0.0, 0.33, 0.44, 0.5]
    """
    graph, weighted = chosen_weights(graph, weighted)
    totals = distance_totals(graph, weighted=weighted, inward=True)
    return _score(totals.reached - 1, totals.total, graph.num_vertices)


@verifier(closeness)
def _verify(graph: Graph, scores: Array, weighted: bool | str) -> None:
    """SciPy finds the same scores; on a large graph, for a sample."""
    from scipy.sparse.csgraph import dijkstra

    graph, weighted = chosen_weights(graph, weighted)
    matrix, expected = simple_matrix(graph, weighted=weighted).T.tocsr(), np.array(scores)
    chosen = spot_check(graph, 2e8)
    for batch in np.array_split(chosen, len(chosen) // 64 + 1):
        distances = np.ma.masked_invalid(dijkstra(matrix, indices=batch))
        expected[batch] = _score(distances.count(axis=1) - 1, distances.sum(axis=1).data, graph.num_vertices)
    require_close(graph, scores, expected, "SciPy's distances give another score")
