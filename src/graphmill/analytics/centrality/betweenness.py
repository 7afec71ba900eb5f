"""Betweenness centrality.

Result: for each vertex, the sum over pairs of others of the share of their shortest paths through it.

Method: from each source, count paths forward and add up dependencies backward. Sources run side by
side, each in one thread, so nothing is atomic. The forward pass lists the arcs that lie on shortest
paths, and the backward pass reads only those. Scores add up in fixed point, which makes them the same
whichever thread took which source. Where path counts overflow, as on a large grid, the source is done
again in logarithms. Lengths that differ only by rounding tie, as 0.1 + 0.2 and 0.3 do.

Papers: Brandes, "A Faster Algorithm for Betweenness Centrality", 2001; Brandes and Pich, "Centrality
Estimation in Large Networks", 2007.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...errors import InputError
from ...graph.columns import EXACT_INTEGERS
from ...graph.graph import Graph
from ...graph.views import simple
from ...operators.lanes import for_each_long_task, lane_count
from ...runtime.arrays import Array, frozen
from ...runtime.checks import valid_seed, whole_number
from ...runtime.gpu.choice import current_device
from ...runtime.random import permutation, stream
from ...wording import option
from .. import searches
from ..arguments import VertexIds, source_positions
from ..declaration import algorithm, verifier
from ..results import PerVertex, top_five
from ..searches import FAR, Searches, forget, look_ahead, search_by_distance
from ..verification import require, simple_matrix
from ..weights import chosen_weights, require_weights
from ._path_counts import MOST_PATHS, VANISHING_WEIGHT, is_shortest


class _State(NamedTuple):
    search: Searches
    sources: Array
    paths: Array  # the count of shortest paths to a vertex; then (1 + its dependency) / that count
    successors: Array
    successor_ends: Array  # by place in the search's order, after a leading 0
    scores: Array  # whole part and fraction
    has_vanished: Array  # whether a weight was lost in a sum
    fraction_unit: float
    slack: float
    endpoints: bool


def rounding_slack(graph: Graph) -> float:
    """The share of their length by which two equally short paths may differ. Whole numbers add up exactly."""
    weights = graph.weights
    if weights is None or ((weights == np.floor(weights)).all() and weights.sum() < EXACT_INTEGERS):
        return 0.0
    return 2.0**-52 * min(max(graph.num_vertices, 2**10), 2**18)  # a rounding for each edge of a long path


def _count_paths_by_depth(source: int, lane: int, state: _State) -> int:
    search = state.search
    search.order[lane, 0], search.depths[lane, source] = source, 0
    index, count, listed = 0, 1, 0
    while index < count and not search.stop[0]:
        look_ahead(index, count, lane, search)
        vertex, first = search.order[lane, index], listed
        depth, paths = search.depths[lane, vertex], state.paths[lane, vertex]
        for arc in range(search.offsets[vertex], search.offsets[vertex + 1]):
            other = search.neighbors[arc]
            state.successors[lane, listed] = other
            listed += search.depths[lane, other] > depth
        for slot in range(first, listed):
            other = state.successors[lane, slot]
            search.order[lane, count] = other
            count += search.depths[lane, other] == FAR
            search.depths[lane, other] = depth + 1
            state.paths[lane, other] += paths
        index += 1
        state.successor_ends[lane, index] = listed
    return index


def _count_paths_by_distance(source: int, lane: int, state: _State) -> int:
    search = state.search
    count, listed = search_by_distance(source, lane, search), 0
    for index in range(count):
        vertex = search.order[lane, index]
        for arc in range(search.offsets[vertex], search.offsets[vertex + 1]):
            other = search.neighbors[arc]
            here, there = search.distances[lane, vertex], search.distances[lane, other]
            if not is_shortest(here, search.weights[arc], there, state.slack):
                continue
            if here == there:
                state.has_vanished[lane] = True
            else:
                state.successors[lane, listed] = other
                state.paths[lane, other] += state.paths[lane, vertex]
                listed += 1
        state.successor_ends[lane, index + 1] = listed
    return count


def _log_sum(one: float, other: float) -> float:
    high, low = max(one, other), min(one, other)
    return high if low == -math.inf else high + math.log1p(math.exp(low - high))


def _recount_in_logarithms(count: int, lane: int, state: _State) -> None:
    for index in range(count):
        state.paths[lane, state.search.order[lane, index]] = -math.inf if index else 0.0
    for index in range(count):
        paths = state.paths[lane, state.search.order[lane, index]]
        for slot in range(state.successor_ends[lane, index], state.successor_ends[lane, index + 1]):
            other = state.successors[lane, slot]
            state.paths[lane, other] = _log_sum(state.paths[lane, other], paths)


def _credit(vertex: int, amount: float, lane: int, state: _State) -> None:
    whole = int(amount)
    state.scores[lane, vertex, 0] += whole
    state.scores[lane, vertex, 1] += int((amount - whole) * state.fraction_unit + 0.5)


def _add_dependencies(count: int, in_logarithms: bool, lane: int, state: _State) -> None:
    for index in range(count - 1, 0, -1):
        if state.search.stop[0]:
            return
        vertex = state.search.order[lane, index]
        paths, dependency = state.paths[lane, vertex], 0.0
        first, last = state.successor_ends[lane, index], state.successor_ends[lane, index + 1]
        if in_logarithms:
            for slot in range(first, last):
                dependency += math.exp(paths + state.paths[lane, state.successors[lane, slot]])
            state.paths[lane, vertex] = math.log1p(dependency) - paths
        else:
            for slot in range(first, last):
                dependency += state.paths[lane, state.successors[lane, slot]]
            dependency *= paths
            state.paths[lane, vertex] = (1 + dependency) / paths
        if first < last or state.endpoints:
            _credit(vertex, dependency + state.endpoints, lane, state)


def _from_source(task: int, lane: int, state: _State) -> None:
    search, source = state.search, state.sources[task]
    state.paths[lane, source] = 1.0
    weighted = len(search.weights) > 0
    count = (
        _count_paths_by_distance(source, lane, state)
        if weighted
        else _count_paths_by_depth(source, lane, state)
    )
    overflowed = False
    for index in range(count):
        overflowed |= state.paths[lane, search.order[lane, index]] > MOST_PATHS
    if overflowed:
        _recount_in_logarithms(count, lane, state)
    _add_dependencies(count, overflowed, lane, state)
    _credit(source, (count - 1.0) * state.endpoints, lane, state)
    for index in range(count):
        state.paths[lane, search.order[lane, index]] = 0.0
        forget(search.order[lane, index], lane, search)


def _chosen_sources(graph: Graph, sources: Any, samples: int | None, seed: int) -> tuple[Array, float]:
    """The positions to search from, and what to multiply the sum by."""
    size, halving = graph.num_vertices, 1 if graph.directed else 0.5
    if sources is not None and samples is not None:
        raise InputError(f"give either {option('sources', flag='--source')} or {option('samples')}")
    if sources is not None:
        return source_positions(graph, sources), halving
    if samples is None or whole_number("samples", samples, 1) >= size:
        return np.arange(size), halving
    return permutation(size, stream(valid_seed(seed), "betweenness"))[:samples], halving * size / samples


def _sums_on_cpu(plain: Graph, sources: Array, weighted: bool, slack: float, endpoints: bool) -> Array:
    size, arcs = plain.num_vertices, plain.topology.outgoing
    lanes = lane_count(len(sources), (searches.BYTES_PER_VERTEX + 32) * size + 4 * plain.num_edges)
    state = _State(
        searches.new_searches(arcs, plain.outgoing_weights if weighted else None, lanes),
        sources,
        np.zeros((lanes, size)),
        np.empty((lanes, plain.num_edges + 1), arcs.neighbors.dtype),
        np.zeros((lanes, size + 1), np.int64),
        np.zeros((lanes, size, 2), np.int64),
        np.zeros(lanes, np.bool_),
        2.0 ** (62 - size.bit_length()),
        slack,
        endpoints,
    )
    for_each_long_task(_from_source, len(sources), lanes, state, state.search.stop)
    if state.has_vanished.any():
        raise InputError(VANISHING_WEIGHT)
    whole, fraction = state.scores.sum(axis=0).T
    return whole + fraction / state.fraction_unit


def dependency_sums(
    graph: Graph, positions: Array, *, weighted: bool, slack: float, endpoints: bool
) -> Array:
    """Over the paths from `positions`, on the current device. With no `slack`, only equal floats tie."""
    plain, topology = simple(graph), graph.topology
    if weighted:
        # Only the lightest of parallel edges count, but only `graph` has columns to suggest.
        require_weights(graph if graph.weights is None else plain, "weighted betweenness", positive=True)
    starts = frozen(topology.internal_positions(positions).astype(np.int64))
    if current_device():
        from ._betweenness_gpu import sums_on_device

        return topology.from_internal(sums_on_device(plain, starts, weighted, slack, endpoints))
    return topology.from_internal(_sums_on_cpu(plain, starts, weighted, slack, endpoints))


@algorithm(PerVertex("betweenness"), top_five, access="traversal", passes="one for each vertex")
def betweenness(
    graph: Graph,
    *,
    weighted: bool | str = False,
    sources: VertexIds | None = None,
    samples: int | None = None,
    seed: int = 0,
    endpoints: bool = False,
    device: str | None = None,
) -> Array:
    """Add up each vertex's share of the shortest paths between others.

    Edges are followed in their direction. Loops are ignored, and the lightest of parallel edges counts.
    Paths whose lengths differ only by the rounding of 64-bit floats are equally short, so 0.1 + 0.2 ties
    with 0.3; whole weights are compared exactly. A weight so small that adding it to a distance changes
    nothing is an error.

    Verifying the result takes far longer than computing it, so use `samples` for that.

    Args:
        graph: The graph.
        weighted: Use the weights, or the edge column of this name, as lengths above 0.
        sources: Count only the paths from these ids, unscaled.
        samples: Estimate from this many random sources. The estimate is scaled up to be unbiased.
        seed: Chooses the samples.
        endpoints: A path also counts for its two ends.
        device: "cpu", "cuda", "hip" or "opencl". By default it is the current one; see `on_device`.

    Returns:
        Each vertex's betweenness, unnormalised. An undirected pair counts once.

    Example:
        >>> path = gm.Graph.from_edges([0, 1, 2], [1, 2, 3])
        >>> gm.betweenness(path).tolist()
        [0.0, 2.0, 2.0, 0.0]
    """
    graph, weighted = chosen_weights(graph, weighted)
    positions, scale = _chosen_sources(graph, sources, samples, seed)
    slack = rounding_slack(graph) if weighted else 0.0
    return scale * dependency_sums(
        graph, positions, weighted=weighted, slack=slack, endpoints=bool(endpoints)
    )


@verifier(betweenness)
def _verify(
    graph: Graph,
    scores: Array,
    weighted: bool | str,
    sources: VertexIds | None,
    samples: int | None,
    seed: int,
    endpoints: bool,
) -> None:
    """SciPy finds the same scores, by solving triangular systems."""
    from scipy import sparse
    from scipy.sparse.csgraph import dijkstra
    from scipy.sparse.linalg import spsolve_triangular

    graph, weighted = chosen_weights(graph, weighted)
    slack = rounding_slack(graph) if weighted else 0.0
    matrix, expected = simple_matrix(graph, weighted=weighted), np.zeros(graph.num_vertices)
    arcs, (positions, scale) = matrix.tocoo(), _chosen_sources(graph, sources, samples, seed)
    for source in positions:
        distances = dijkstra(matrix, indices=source)
        order = np.argsort(distances)[: np.isfinite(distances).sum()]
        place = np.zeros(graph.num_vertices, np.int32)
        place[order] = np.arange(len(order))
        reached = np.flatnonzero(np.isfinite(distances[arcs.row]))
        here, there, weights = distances[arcs.row[reached]], distances[arcs.col[reached]], arcs.data[reached]
        tight = reached[here + weights - there <= np.minimum(slack * there, weights / 2)]
        if (distances[arcs.row[tight]] == distances[arcs.col[tight]]).any():
            raise InputError(VANISHING_WEIGHT)
        ends = place[arcs.row[tight]], place[arcs.col[tight]]
        steps = sparse.csr_array((-np.ones(len(tight)), ends), shape=(len(order),) * 2)
        system = (steps + sparse.eye_array(len(order))).tocsr()
        paths = spsolve_triangular(system.T, np.eye(1, len(order))[0], lower=True, unit_diagonal=True)
        if not paths.max() < MOST_PATHS:
            raise InputError("there are too many shortest paths for the verifier to count")
        through = paths * spsolve_triangular(system, 1 / paths, lower=False, unit_diagonal=True)
        expected[order[1:]] += through[1:] - (not endpoints)
        expected[source] += (len(order) - 1) * endpoints
    require(
        graph, np.isclose(scores, expected * scale, rtol=1e-8, atol=1e-8 * scale), "SciPy gives another score"
    )
