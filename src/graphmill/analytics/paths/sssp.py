"""Single-source shortest paths.

Result: each vertex's distance from the source, or infinity; on request, its parent on a shortest path.

Method: delta-stepping with a near frontier and a far pile. Vertices under a threshold are relaxed until
none improves; the others wait. Then the threshold moves on by a step that grows when a bucket held less
work than the scan of the pile cost, and shrinks when it held much more. If a bucket's vertices go on
improving each other, as along a path beside a hub, Dijkstra's method takes over. Where rows are long,
`_horizons.py` is tried first. With negative weights: Bellman-Ford, looking now and then for a cycle among
each vertex's best in-edges.

Papers: Meyer and Sanders, "Delta-stepping", J. Algorithms 2003; Davidson et al., "Work-Efficient
Parallel GPU Methods for Single-Source Shortest Paths", IPDPS 2014.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...errors import InputError, LimitError, NegativeCycleError
from ...graph.graph import Graph
from ...graph.streamed import StreamedGraph
from ...graph.views import kept, weight_range
from ...operators import pile
from ...operators.advance import Refill, traversals, traverse
from ...operators.engine import current_engine
from ...operators.frontier import VERTICES, Frontier
from ...operators.lanes import for_each_long_task
from ...operators.placement import Placed, empty, full, placed, put, resident, to_host
from ...runtime import atomic
from ...runtime.arrays import Array
from ...runtime.checks import one_of
from ...wording import option
from ..arguments import VertexId, masked_ids, positive_number, source_position
from ..declaration import algorithm, verifier
from ..results import PerVertex, reach
from ..searches import Searches, new_searches, search_by_distance
from ..verification import require
from ..weights import default_weights, refuse_edge
from ._horizons import found_by_horizons, improves, mean_squared_degree, weight_sample

_THRESHOLD, _STEP, _DONE, _NEAREST, _SCANNED = range(5)  # of `bounds`
_FIRST_CYCLE_CHECK = 32
_PASSES_BEFORE_DIJKSTRA = 16
_STEP_IN_MEDIAN_WEIGHTS = 32  # for a graph of mean degree 1; it falls with the square of the degree


class _Buckets(NamedTuple):
    distances: Placed
    offsets: Placed
    dead_end: int  # the degree of a vertex that leads nowhere new
    far: pile.Pile
    bounds: Placed
    delta: float
    adapts: bool
    looks_ahead: bool  # to the cost of the next scan, which gives the fewer, larger rounds that suit a GPU


def _relax_near(src: int, dst: int, edge: int, weight: float, state: _Buckets) -> bool:
    distance = state.distances[src] + weight
    if distance >= state.distances[dst]:
        return False
    before = atomic.min(state.distances, dst, distance)
    if state.offsets[dst + 1] - state.offsets[dst] <= state.dead_end:
        return False
    if distance <= state.bounds[_THRESHOLD]:
        return distance < before
    if before == math.inf:  # or else it is in the pile already
        pile.add(dst, state.far)
    return False


def _begin_bucket(taken: int, state: _Buckets) -> int:
    waiting = pile.turn_over(state.far)
    cost = waiting if state.looks_ahead else int(state.bounds[_SCANNED])
    state.bounds[_SCANNED] = waiting
    if state.adapts and 0 < taken < cost:
        state.bounds[_STEP] *= 2
    elif state.adapts and taken > 8 * cost:
        state.bounds[_STEP] = max(state.bounds[_STEP] / 2, state.delta)
    start = state.bounds[_NEAREST if taken == 0 else _THRESHOLD]  # after an empty bucket, jump the gap
    state.bounds[_DONE] = state.bounds[_THRESHOLD]
    state.bounds[_THRESHOLD], state.bounds[_NEAREST] = start + state.bounds[_STEP], math.inf
    return waiting


def _take_if_near(index: int, state: _Buckets) -> int:
    vertex = pile.vertex_at(index, state.far)
    distance = state.distances[vertex]
    if distance <= state.bounds[_THRESHOLD]:  # it may have been improved into an earlier bucket
        return vertex if distance > state.bounds[_DONE] else -1
    pile.put_back(vertex, state.far)
    if distance < state.bounds[_NEAREST]:
        atomic.min(state.bounds, _NEAREST, distance)
    return -1


def _default_delta(graph: Graph) -> float:
    sample = weight_sample(graph)
    sample = sample[(sample > 0) & np.isfinite(sample)]
    return (
        float(np.median(sample) if len(sample) else 1)
        * _STEP_IN_MEDIAN_WEIGHTS
        / max(mean_squared_degree(graph), 1)
    )


class _Dijkstra(NamedTuple):
    search: Searches
    source: int


def _search(task: int, lane: int, state: _Dijkstra) -> None:
    search_by_distance(state.source, lane, state.search)


def _dijkstra(graph: Graph, source: int) -> Array:
    search = new_searches(graph.topology.outgoing, graph.outgoing_weights, 1)
    for_each_long_task(_search, 1, 1, _Dijkstra(search, source), search.stop)
    return search.distances[0]


def _delta_stepping(
    graph: Graph, start: Frontier, distances: Placed, delta: float | None, **options: Any
) -> None:
    step = (
        kept(graph, "delta", lambda: _default_delta(graph))
        if delta is None
        else positive_number("delta", delta)
    )
    bounds = placed(np.array([step, step, 0, math.inf, 0]))
    looks_ahead = not current_engine().refills_in_order
    offsets, dead_end = resident(graph.topology.offsets), int(not graph.directed)
    state = _Buckets(
        distances, offsets, dead_end, pile.empty_pile(graph), bounds, step, delta is None, looks_ahead
    )
    if delta is None and options["direction"] != "pull":
        options["max_work"] = _PASSES_BEFORE_DIJKSTRA * (graph.num_vertices + graph.num_arcs)
    refill = Refill(_begin_bucket, _take_if_near)
    if traverse(graph, start, _relax_near, state, screen=improves, refill=refill, **options).frontier:
        distances[:] = _dijkstra(graph, int(start.items[0]))


class _Paths(NamedTuple):
    distances: Array
    parents: Array
    slack: float


def _slack(graph: Graph) -> float:
    """Without it, a cycle that weighs exactly nothing could lose a rounding error on every lap."""
    return 2.0**-48 if weight_range(graph)[0] < 0 else 0.0


def _relax(src: int, dst: int, edge: int, weight: float, state: _Paths) -> bool:
    distance = state.distances[src] + weight
    if not distance + state.slack * (abs(distance) + abs(weight)) < state.distances[dst]:
        return False
    return distance < atomic.min(state.distances, dst, distance)


def _negative_cycle(graph: Graph, distances: Array) -> list[Any]:
    """The ids along a negative cycle among the best in-edges of the reached vertices, if there is one."""
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components

    sources, targets, weights = graph.to_coo()
    assert weights is not None
    size, offered = graph.num_vertices, distances[sources] + weights
    best = np.full(size, math.inf)
    np.minimum.at(best, targets, offered)
    chosen = np.full(size, -1)
    arcs = np.flatnonzero((offered == best[targets]) & np.isfinite(offered))
    chosen[targets[arcs]] = arcs
    arcs = chosen[chosen >= 0]
    links = sparse.csr_array((np.ones(len(arcs)), (sources[arcs], targets[arcs])), shape=(size, size))
    ring = connected_components(links, connection="strong")[1]
    arcs = arcs[ring[sources[arcs]] == ring[targets[arcs]]]
    totals = np.bincount(ring[targets[arcs]], weights[arcs], size)
    arcs = arcs[ring[targets[arcs]] == totals.argmin()]
    if len(arcs) == 0 or math.fsum(weights[arcs]) >= 0:
        return []
    order = sparse.csgraph.depth_first_order(links, sources[arcs[0]], return_predecessors=False)
    return graph.ids[order[ring[order] == ring[order[0]]]].tolist()


def _bellman_ford(graph: Graph, start: Frontier, distances: Array, **options: Any) -> None:
    state, rounds, allowed = _Paths(distances, empty(0, np.int64), _slack(graph)), 0, _FIRST_CYCLE_CHECK
    while start := traverse(graph, start, _relax, state, max_rounds=allowed, **options).frontier:
        rounds += allowed
        allowed = rounds
        if isinstance(graph, StreamedGraph) and weight_range(graph)[0] < 0:
            raise LimitError(
                f"after {rounds} rounds on negative weights, looking for a negative cycle needs the whole "
                f"graph in memory; leave out {option('memory_limit')}"
            )
        cycle = _negative_cycle(graph, graph.from_internal(distances)) if weight_range(graph)[0] < 0 else []
        if cycle or rounds > graph.num_vertices:
            path = " -> ".join([*map(repr, cycle[:8]), *["..."] * (len(cycle) > 8), *map(repr, cycle[:1])])
            error = NegativeCycleError(
                f"the source reaches a cycle of negative weight{': ' * bool(cycle)}{path}"
            )
            error.cycle = tuple(cycle)
            raise error


def _is_orphan(dst: int, state: _Paths) -> bool:
    return state.parents[dst] < 0 and state.distances[dst] < math.inf


def _adopt(src: int, dst: int, edge: int, weight: float, state: _Paths) -> bool:
    """A search over the tight edges gives a tree even where cycles weigh nothing."""
    distance = state.distances[src] + weight
    if distance == math.inf or distance - state.distances[dst] > state.slack * (abs(distance) + abs(weight)):
        return False
    state.parents[dst] = src
    return True


def _tree(graph: Graph, start: Frontier, distances: Placed) -> Array:
    state = _Paths(distances, full(graph.num_vertices, -1, np.int64), _slack(graph))
    put(state.parents, start, start.items.max(initial=0))
    with traversals():  # kept out of the caller's statistics
        traverse(graph, start, _adopt, state, _is_orphan, True, direction="push")
    return to_host(state.parents)


def distances_from(
    graph: Graph,
    start: Frontier,
    method: str = "auto",
    delta: float | None = None,
    direction: str = "auto",
    balance: str = "edges",
) -> Placed:
    """In internal order, on the current device."""
    distances = full(graph.num_vertices, math.inf)
    put(distances, start, 0)
    if weight_range(graph)[0] < 0 or method == "bellman-ford":
        if delta is not None:
            raise InputError("delta applies only to delta-stepping")
        _bellman_ford(graph, start, distances, direction=direction, balance=balance)
    elif (method, delta, direction) != ("auto", None, "auto") or not found_by_horizons(
        graph, start, distances, balance
    ):
        pushing = "push" if direction == "auto" else direction  # a bucket is seldom large enough to pull
        _delta_stepping(graph, start, distances, delta, direction=pushing, balance=balance)
    return distances


@algorithm(
    PerVertex("distance", "parent", missing=math.inf),
    reach("max_distance"),
    access="traversal",
    passes=3,
    out_of_core=True,
)
def sssp(
    graph: Graph,
    source: VertexId,
    *,
    weighted: bool | str | None = None,
    parents: bool = False,
    method: str = "auto",
    delta: float | None = None,
    direction: str = "auto",
    balance: str = "edges",
    device: str | None = None,
) -> Any:
    """Find the weight of a lightest path from a source to each vertex.

    Edges are followed in their direction, and the lightest of parallel edges counts. Weights may be
    negative.

    The method is delta-stepping, or Bellman-Ford if a weight is negative. On the CPU, with a mean degree
    of 12 or more, "auto" first tries a search that rules out most edges by their weight alone. There too,
    Dijkstra's method takes over once delta-stepping has done the work of 16 passes, unless you chose
    `delta`, pulling, or a memory limit. Among negative weights, an improvement within rounding (2^-48 of the
    distance) is ignored, so that a cycle of no weight is not a negative one.

    Args:
        graph: The graph.
        source: The id of the vertex to start from.
        weighted: The name of an edge column to use as lengths, or False for lengths of 1. By default they
            are the graph's weights.
        parents: Also give each vertex's parent.
        method: One of "auto", "delta-stepping" and "bellman-ford".
        delta: A fixed width for the buckets, which otherwise adapts.
        direction: Whether rounds "push" or "pull", or "auto" to choose for each. See `advance`.
        balance: Share work among threads by "edges" ("merge-path") or by "vertices" ("thread-mapped",
            "block-mapped").
        device: "cpu", "cuda", "hip" or "opencl". By default it is the current one; see `on_device`.

    Returns:
        Each vertex's distance as float64, or `inf` if there is no path. With `parents`, also a masked array
        of ids, as from `bfs`.

    Raises:
        NegativeCycleError: The source reaches a cycle of negative weight, which the error names. A negative
            undirected edge is such a cycle.

    Example:
        >>> roads = gm.Graph.from_edges([0, 1, 0], [1, 2, 2], [3, 4, 9])
        >>> gm.sssp(roads, 0).tolist()
        [0.0, 3.0, 7.0]
    """
    graph = default_weights(graph, weighted, "sssp")
    topology, lowest = graph.topology, weight_range(graph)[0]
    one_of("method", method, ("auto", "delta-stepping", "bellman-ford"))
    start = Frontier(graph, VERTICES, topology.internal_positions(source_position(graph, source)), True)
    if graph.weights is not None and lowest < -1e150:
        refuse_edge(graph, graph.weights == lowest, "shortest paths need weights above -1e150")
    if graph.weights is not None and lowest < 0 and method == "delta-stepping":
        need = f"delta-stepping needs weights of at least 0, unlike {option('method', 'bellman-ford')}"
        refuse_edge(graph, graph.weights < 0, need)
    distances = distances_from(graph, start, method, delta, direction, balance)
    if not parents:
        return topology.from_internal(to_host(distances))
    tree = _tree(graph, start, distances)
    missing = topology.from_internal(tree < 0)
    return topology.from_internal(to_host(distances)), masked_ids(graph, np.maximum(tree, 0), missing)


@verifier(sssp)
def _verify(graph: Graph, result: Any, source: VertexId, weighted: bool | str | None) -> None:
    """No edge improves a distance, and tight edges lead from the source to each vertex."""
    from scipy import sparse
    from scipy.sparse.csgraph import breadth_first_order

    graph = default_weights(graph, weighted, "sssp")
    distances, parents = result if isinstance(result, tuple) else (result, None)
    size = graph.num_vertices
    (start,), (sources, targets, weights) = source_position(graph, source), graph.to_coo()
    weights = np.ones(len(sources)) if weights is None else weights
    offered = distances[sources] + weights
    slack = np.nan_to_num(abs(offered) + abs(weights), posinf=0) * (
        1e-12 if weights.min(initial=0) < 0 else 0
    )
    holds = np.ones(size, np.bool_)
    holds[targets[offered + slack < distances[targets]]] = False
    holds[start] &= distances[start] == 0 and (parents is None or parents[start] == graph.ids[start])
    require(graph, holds, "there is a lighter path than its distance says")
    tight = (
        (offered - slack <= distances[targets])
        & (offered + slack >= distances[targets])
        & np.isfinite(offered)
    )
    if parents is not None:
        tight &= np.ma.getdata(parents)[targets] == graph.ids[sources]
    links = sparse.csr_array((np.ones(tight.sum()), (sources[tight], targets[tight])), shape=(size, size))
    reached = np.zeros(size, np.bool_)
    reached[breadth_first_order(links, start, return_predecessors=False)] = True
    require(graph, reached | (distances == math.inf), "no path of that weight reaches it")
