"""Betweenness centrality on a GPU.

Result: as `betweenness`; floats meet in no fixed order, so the last digits may vary.

Method: one source at a time, with all threads on each level. A forward traversal counts paths and lists
its frontiers; a backward one takes those frontiers in reverse and adds up dependencies. With weights,
distances come first, and a vertex joins a frontier once all its shortest paths have been counted. Where
path counts overflow, the source is done again in logarithms.

Papers: Brandes, "A Faster Algorithm for Betweenness Centrality", 2001; McLaughlin and Bader, "Scalable
and High Performance Betweenness Centrality on the GPU", SC 2014.
"""

import math
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ...graph.graph import Graph
from ...operators.advance import Refill, advance, traversals, traverse
from ...operators.elementwise import for_each, reduce
from ...operators.frontier import VERTICES, Frontier
from ...operators.placement import Placed, empty, full, to_host
from ...runtime import atomic
from ...runtime.arrays import Array
from ...runtime.phases import progress
from ..paths.sssp import distances_from
from ._path_counts import MOST_PATHS, VANISHING_WEIGHT, is_shortest

_LEVEL, _TIES = 0, 1


class _State(NamedTuple):
    distances: Placed  # empty without weights
    waiting: Placed  # with weights, the uncounted arcs on shortest paths to a vertex; without, its depth
    paths: Placed
    dependencies: Placed
    order: Placed
    level_starts: Placed
    cells: Placed
    scores: Placed
    source: int
    reached: int
    slack: float
    in_logarithms: bool
    endpoints: bool


def _reset(vertex: int, state: _State) -> None:
    is_source = vertex == state.source
    state.waiting[vertex] = 0 if is_source or len(state.distances) else -1
    state.dependencies[vertex] = 0.0
    state.paths[vertex] = (0.0 if is_source else -math.inf) if state.in_logarithms else 1.0 * is_source
    if is_source:
        state.cells[_LEVEL] = 0


def _is_tight(src: int, dst: int, weight: float, state: _State) -> bool:
    if len(state.distances):
        return is_shortest(state.distances[src], weight, state.distances[dst], state.slack)
    return state.waiting[dst] == state.waiting[src] + 1


def _await_arc(src: int, dst: int, edge: int, weight: float, state: _State) -> bool:
    if _is_tight(src, dst, weight, state):
        atomic.add(state.waiting, dst, 1)
        if state.distances[src] == state.distances[dst]:
            atomic.max(state.cells, _TIES, 1)
    return False


def _add_paths(src: int, dst: int, state: _State) -> None:
    paths, seen = state.paths[src], -math.inf
    if not state.in_logarithms:
        atomic.add(state.paths, dst, paths)
        return
    while True:
        guess, high, low = seen, max(seen, paths), min(seen, paths)
        seen = atomic.compare_and_swap(state.paths, dst, guess, high + math.log1p(math.exp(low - high)))
        if seen == guess:
            return


def _count_paths(src: int, dst: int, edge: int, weight: float, state: _State) -> bool:
    if len(state.distances):
        if not _is_tight(src, dst, weight, state):
            return False
        _add_paths(src, dst, state)
        return atomic.add(state.waiting, dst, -1) == 1
    depth = state.cells[_LEVEL] + 1
    if 0 <= state.waiting[dst] < depth:
        return False
    state.waiting[dst] = depth
    _add_paths(src, dst, state)
    return True


def _list_vertex(vertex: int, index: int, count: int, state: _State) -> None:
    start = state.level_starts[state.cells[_LEVEL]]
    state.order[start + index] = vertex
    if index == 0:
        state.level_starts[state.cells[_LEVEL] + 1] = start + count


def _go_deeper(state: _State) -> None:
    state.cells[_LEVEL] += 1


def _paths_to(vertex: int, state: _State) -> float:
    return state.paths[vertex]


def _begin_level_above(taken: int, state: _State) -> int:
    level = state.cells[_LEVEL] - 1
    state.cells[_LEVEL] = level
    return state.level_starts[level + 1] - state.level_starts[level] if level > 0 else 0


def _listed_vertex(index: int, state: _State) -> int:
    return state.order[state.level_starts[state.cells[_LEVEL]] + index]


def _add_dependency(src: int, dst: int, edge: int, weight: float, state: _State) -> bool:
    if _is_tight(src, dst, weight, state):
        here, there = state.paths[src], state.paths[dst]
        share = math.exp(here - there) if state.in_logarithms else here / there
        atomic.add(state.dependencies, src, share * (1 + state.dependencies[dst]))
    return False


def _credit(vertex: int, state: _State) -> None:
    if vertex == state.source:
        state.scores[vertex] += (state.reached - 1.0) * state.endpoints
    elif state.paths[vertex] > (-math.inf if state.in_logarithms else 0.0):
        state.scores[vertex] += state.dependencies[vertex] + state.endpoints


def _count_forward(plain: Graph, start: Frontier, state: _State) -> int:
    """Returns how many vertices it reached."""
    everything = Frontier.all_vertices(plain)
    for_each(plain, everything, _reset, state)
    if len(state.distances):
        advance(plain, everything, _await_arc, state, direction="push")
        if to_host(state.cells)[_TIES]:
            raise InputError(VANISHING_WEIGHT)
    forward = traverse(
        plain, start, _count_paths, state, after_round=_go_deeper, settle=_list_vertex, direction="push"
    )
    return int(forward.frontier_sizes.sum())


def sums_on_device(graph: Graph, sources: Array, weighted: bool, slack: float, endpoints: bool) -> Array:
    """Of a simple graph; `sources` and the result are in internal order."""
    plain = graph if weighted or graph.weights is None else graph.with_weights(None)
    size, everything = plain.num_vertices, Frontier.all_vertices(plain)
    state = _State(
        distances=empty(0),
        waiting=empty(size, np.int32),
        paths=empty(size),
        dependencies=empty(size),
        order=empty(size, np.int32),
        level_starts=full(size + 1, 0, np.int32),
        cells=full(2, 0, np.int32),
        scores=full(size, 0.0),
        source=0,
        reached=0,
        slack=slack,
        in_logarithms=False,
        endpoints=endpoints,
    )
    backward = Refill(_begin_level_above, _listed_vertex)
    for task, source in enumerate(sources.tolist()):
        with traversals():  # kept out of the caller's statistics
            start = Frontier(plain, VERTICES, sources[task : task + 1], distinct=True)
            distances = distances_from(plain, start) if weighted else state.distances
            state = state._replace(distances=distances, source=source, in_logarithms=False)
            reached = _count_forward(plain, start, state)
            if (reduce(plain, everything, _paths_to, state, "max") or 0) > MOST_PATHS:
                state = state._replace(in_logarithms=True)
                _count_forward(plain, start, state)
            traverse(plain, [], _add_dependency, state, refill=backward, direction="push")
        for_each(plain, everything, _credit, state._replace(reached=reached))
        progress(f"{(task + 1) / len(sources):.0%}")
    return to_host(state.scores)
