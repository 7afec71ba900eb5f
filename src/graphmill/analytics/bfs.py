"""Breadth-first search.

Result: each vertex's distance in edges from the source, or -1; on request, a parent in the search tree.

Method: rounds of `advance`, pushing from small frontiers and pulling into unvisited vertices from large
ones. Threads that reach a vertex in the same round write the same depth, and any of them is a valid
parent, so the visit needs no atomic.

Paper: Beamer, Asanović and Patterson, "Direction-Optimizing Breadth-First Search", SC 2012.
"""

from numbers import Real
from typing import Any, Literal, NamedTuple, overload

import numpy as np

from ..errors import InputError
from ..graph.graph import Graph, require_graph
from ..operators.advance import traverse
from ..operators.frontier import VERTICES, Frontier
from ..runtime.arrays import Array
from .verification import arc_batches, require

UNREACHED = -1


class _Search(NamedTuple):
    depths: Array
    parents: Array  # empty unless asked for
    next_depth: Array


def _unvisited(dst: int, state: _Search) -> bool:
    return state.depths[dst] == UNREACHED


def _visit(src: int, dst: int, edge: int, weight: float, state: _Search) -> bool:
    state.depths[dst] = state.next_depth[0]
    if len(state.parents):
        state.parents[dst] = src
    return True


def _go_deeper(state: _Search) -> None:
    state.next_depth[0] += 1


def _source_position(graph: Graph, source: Any) -> Array:
    if source is None and graph.num_vertices == 0:  # the command line's default, where there is no vertex
        return np.empty(0, np.int32)
    if not isinstance(source, str | Real):
        raise InputError(f"source must be one vertex id, not {source!r}")
    return graph._ids.positions([source], "source")


@overload
def bfs(graph: Graph, source: int | str, *, parents: Literal[False] = ..., direction: str = ...) -> Array: ...
@overload
def bfs(
    graph: Graph, source: int | str, *, parents: Literal[True], direction: str = ...
) -> tuple[Array, Array]: ...
def bfs(
    graph: Graph, source: int | str, *, parents: bool = False, direction: str = "auto"
) -> Array | tuple[Array, Array]:
    """The number of edges on a shortest path from `source` to each vertex; -1 if there is none.

    Edges are followed in their direction. Weights, loops and repeats make no difference. With
    `parents`, also returns a masked array of ids: a vertex's parent in a search tree, the source for the
    source, and masked where unreachable. `direction` pins the search to "push" or "pull".
    """
    topology = require_graph(graph)
    start = topology.internal_positions(_source_position(graph, source))
    size, dtype = graph.num_vertices, topology.outgoing.neighbors.dtype
    state = _Search(np.full(size, UNREACHED, dtype), np.zeros(size * bool(parents), dtype), np.ones(1, dtype))
    state.depths[start] = 0
    if parents:
        state.parents[start] = start
    frontier = Frontier(graph, VERTICES, start, distinct=True)
    traverse(graph, frontier, _visit, state, _unvisited, True, after_round=_go_deeper, direction=direction)
    depths = topology.from_internal(state.depths)
    if not parents:
        return depths
    parent_ids = graph.ids[topology.positions(topology.from_internal(state.parents))]
    if parent_ids.dtype != np.uint64:
        parent_ids[depths == UNREACHED] = None if graph._ids.is_text else UNREACHED
    return depths, np.ma.masked_array(parent_ids, depths == UNREACHED)


def verify_bfs(graph: Graph, result: Any, source: int | str, **_options: Any) -> None:
    """Depths are right if no edge skips a level and each reached vertex has an edge from the level above."""
    depths, parents = result if isinstance(result, tuple) else (result, None)
    depths = np.asarray(depths)
    start, is_source = _source_position(graph, source), np.zeros(graph.num_vertices, np.bool_)
    is_source[start] = True
    require(graph, (depths == 0) == is_source, "depth 0 must be the source's, and no other's")
    require(graph, depths >= UNREACHED, "a depth is below -1")
    reached = depths != UNREACHED
    parent_of = np.full(graph.num_vertices, -1)
    if parents is not None:
        require(graph, np.ma.getmaskarray(parents) != reached, "only reached vertices have parents")
        parent_of[reached] = graph.positions(np.ma.getdata(parents)[reached])
        require(graph, ~is_source | (parent_of == start), "the source must be its own parent")
    too_deep, supported = np.zeros_like(reached), is_source | ~reached
    for sources, targets in arc_batches(graph):
        above, below = depths[sources], depths[targets]
        too_deep[targets[(above >= 0) & ((below < 0) | (below > above + 1))]] = True
        descends = (above >= 0) & (below == above + 1)
        supported[targets[descends if parents is None else descends & (parent_of[targets] == sources)]] = True
    require(graph, ~too_deep, "there is a shorter path than its depth says")
    require(
        graph,
        supported,
        f"no edge reaches it from {'a vertex' if parents is None else 'a parent'} one level up",
    )
