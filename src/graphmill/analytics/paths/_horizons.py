"""Shortest paths where rows are long, and few of their arcs can lie on one.

An arc that leads past a *horizon* is ruled out by its weight alone, with no look at its target. The horizon
moves out until the vertices within it hold most arcs. In an undirected graph the others then pull along
their own arcs, and only those that go on changing push. If the vertices in sight stop multiplying, as in a
mesh, the search gives up early.

Paper: Chakaravarthy, Checconi, Petrini and Sabharwal, "Scalable Single Source Shortest Path Algorithms for
Massively Parallel Systems", IPDPS 2014, whose pruning this resembles.
"""

import math
from typing import Any, NamedTuple, cast

import numpy as np

from ...graph.graph import Graph
from ...graph.views import kept
from ...operators.advance import traverse
from ...operators.elementwise import filter, reduce
from ...operators.engine import current_engine, has_plain_rows
from ...operators.frontier import Frontier
from ...runtime import atomic
from ...runtime.arrays import Array

_LEAST_DEGREE, _FEWEST_ARCS = 12, 1 << 16
_LIGHT_ARCS = 2  # the horizon moves by a weight that so many of a vertex's arcs are below, on average
_ENOUGH_IN_SIGHT = 0.4  # of the arcs
_LEAST_GROWTH, _SLOW_MOVES = 1.6, 5
_PULLS, _MOST_PASSES = 2, 3


class _Search(NamedTuple):
    distances: Array
    offsets: Array
    neighbors: Array
    weights: Any
    passed: float  # the horizon before this one
    horizon: float


def weight_sample(graph: Graph) -> Array:
    return np.ones(1) if graph.weights is None else graph.weights[:: graph.num_edges // 1024 + 1]


def mean_squared_degree(graph: Graph) -> float:
    degrees = graph.topology.out_degrees
    return kept(graph, "squared degrees", lambda: np.square(degrees, dtype=float).sum().item()) / max(
        len(degrees), 1
    )


def improves(src: int, dst: int, edge: int, weight: float, state: Any) -> bool:
    return state.distances[src] + weight < state.distances[dst]


def _comes_in_sight(src: int, dst: int, edge: int, weight: float, state: _Search) -> bool:
    distance = state.distances[src] + weight
    return (distance > state.passed) & (distance <= state.horizon)


def _is_open(dst: int, state: _Search) -> bool:
    return state.distances[dst] > state.passed


def _relax_in_sight(src: int, dst: int, edge: int, weight: float, state: _Search) -> bool:
    distance = state.distances[src] + weight
    if distance > state.horizon or distance >= state.distances[dst]:
        return False
    return distance < atomic.min(state.distances, dst, distance)


def _is_in_sight(vertex: int, state: _Search) -> bool:
    return state.distances[vertex] <= state.horizon


def _degree(vertex: int, state: _Search) -> int:
    return state.offsets[vertex + 1] - state.offsets[vertex]


def _nearest_beyond(vertex: int, state: _Search) -> float:
    nearest = math.inf
    for arc in range(state.offsets[vertex], state.offsets[vertex + 1]):
        if state.distances[state.neighbors[arc]] == math.inf:
            nearest = min(nearest, state.distances[vertex] + state.weights[arc])
    return nearest


def _pull(vertex: int, state: _Search) -> bool:
    before = distance = state.distances[vertex]
    if before <= state.horizon:
        return False
    for arc in range(state.offsets[vertex], state.offsets[vertex + 1]):
        distance = min(distance, state.distances[state.neighbors[arc]] + state.weights[arc])
    state.distances[vertex] = distance
    return distance < before


def _search(graph: Graph, in_sight: Frontier, state: _Search, reach: float, balance: str) -> bool:
    everything, arcs, slow_moves = Frontier.all_vertices(graph), 0.0, 0
    options: Any = {"direction": "push", "balance": balance, "max_work": _MOST_PASSES * graph.num_arcs}
    while arcs < _ENOUGH_IN_SIGHT * graph.num_arcs:
        nearest = state.horizon
        if 16 * arcs < graph.num_vertices:  # then it is cheap to jump a gap, or to find that there is no more
            nearest = cast(float, reduce(graph, in_sight, _nearest_beyond, state, "min"))
        if nearest == math.inf:
            return True
        state = state._replace(passed=state.horizon, horizon=nearest + reach)
        if traverse(
            graph, in_sight, _relax_in_sight, state, _is_open, screen=_comes_in_sight, **options
        ).frontier:
            return False
        in_sight = filter(graph, everything, _is_in_sight, state)
        before, arcs = arcs, reduce(graph, in_sight, _degree, state) or 0
        slow_moves += arcs < _LEAST_GROWTH * before
        if slow_moves > _SLOW_MOVES:
            return False
    changed = in_sight
    for _ in range(0 if graph.directed else _PULLS):  # a transpose would cost more than pulling saves
        changed = filter(graph, everything, _pull, state)
    state = state._replace(horizon=math.inf)
    return not traverse(graph, changed, _relax_in_sight, state, _is_open, screen=improves, **options).frontier


def found_by_horizons(graph: Graph, start: Frontier, distances: Array, balance: str) -> bool:
    """Fills in the distances, if the graph suits the method. If not, they stay as they were."""
    if graph.weights is None or not has_plain_rows(current_engine(graph)):
        return False
    if graph.num_arcs < max(_LEAST_DEGREE * graph.num_vertices, _FEWEST_ARCS):
        return False
    sample, degree = np.sort(weight_sample(graph)), graph.num_arcs / graph.num_vertices
    degree *= (mean_squared_degree(graph) / degree**2) ** 0.25  # hubs bring many vertices into sight
    reach = float(sample[int(len(sample) * _LIGHT_ARCS / degree)])
    state = _Search(distances, *graph.topology.outgoing, graph.outgoing_weights, -1.0, -1.0)
    if 0 < reach < math.inf and _search(graph, start, state, reach, balance):
        return True
    distances[:] = math.inf
    distances[start.items] = 0
    return False
