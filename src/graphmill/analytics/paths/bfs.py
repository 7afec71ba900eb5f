"""Breadth-first search.

Result: each vertex's distance in edges from the source, or -1; on request, a parent in the search tree.

Method: rounds of `advance`, pushing from small frontiers and pulling into unvisited vertices from large
ones. Threads that reach a vertex in the same round write the same depth, and any of them is a valid
parent, so the visit needs no atomic. On the CPU the first few thousand arcs are searched in a plain loop,
which ends a small search before an operator could have started.

Paper: Beamer, Asanović and Patterson, "Direction-Optimizing Breadth-First Search", SC 2012.
"""

from typing import Any, Literal, NamedTuple, overload

import numpy as np

from ...graph.graph import Graph
from ...operators.advance import is_watched, traverse
from ...operators.engine import current_engine, has_plain_rows
from ...operators.frontier import VERTICES, Frontier
from ...operators.placement import to_host
from ...operators.request import NO_LIMIT
from ...runtime.arrays import Array
from ...runtime.jit import kernel
from ..arguments import VertexId, masked_ids, source_position
from ..declaration import algorithm, verifier
from ..results import PerVertex, reach
from ..verification import arc_batches, require

UNREACHED = -1
_PLAIN_ARCS = 1 << 14
_USUAL_OPTIONS = {"direction": "auto", "balance": "edges"}.items()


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


@kernel
def _first_rounds(
    offsets: Array, neighbors: Array, depths: Array, parents: Array, queue: Array, count: int, most: int
) -> tuple[int, int, int]:
    """From the first `count` of the queue. Gives the depth reached, and where its vertices start and end."""
    for index in range(count):
        depths[queue[index]] = 0
        if len(parents):
            parents[queue[index]] = queue[index]
    depth = first = arcs = 0
    while first < count and depth < most and count < len(depths):
        for index in range(first, count):
            arcs += offsets[queue[index] + 1] - offsets[queue[index]]
        if arcs > _PLAIN_ARCS:
            return depth, first, count
        depth, last = depth + 1, count
        for src in queue[first:last]:
            for dst in neighbors[offsets[src] : offsets[src + 1] if count < len(depths) else 0]:
                if depths[dst] == UNREACHED:
                    depths[dst], queue[count], count = depth, dst, count + 1
                    if len(parents):
                        parents[dst] = src
        first = last
    return depth, count, count


def _search(
    graph: Graph, positions: Array, parents: bool, max_rounds: int = NO_LIMIT, **options: Any
) -> tuple[Array, Array]:
    topology, engine = graph.topology, current_engine(graph)
    start, size, dtype = topology.internal_positions(positions), topology.num_vertices, topology.vertex_dtype
    depths, tree, depth = engine.full(size, UNREACHED, dtype), engine.full(size * bool(parents), 0, dtype), 0
    if has_plain_rows(engine) and not is_watched() and all(one in _USUAL_OPTIONS for one in options.items()):
        queue = np.empty(len(start) + _PLAIN_ARCS, dtype)
        queue[: len(start)] = start
        depth, first, last = _first_rounds(
            *topology.outgoing, depths, tree, queue, len(start), min(max_rounds, size)
        )
        if first == last:
            return depths, tree
        start = queue[first:last]
    frontier = Frontier(graph, VERTICES, start, distinct=True)
    engine.put(depths, frontier, depth)
    if parents and size and depth == 0:  # then there is one source
        engine.put(tree, frontier, start[0])
    state = _Search(depths, tree, engine.full(1, depth + 1, dtype))
    traverse(
        graph,
        frontier,
        _visit,
        state,
        _unvisited,
        True,
        after_round=_go_deeper,
        max_rounds=max_rounds - depth,
        **options,
    )
    return to_host(depths), to_host(tree)


def depths_from(graph: Graph, positions: Array, **options: Any) -> Array:
    """Depths from the nearest of several distinct positions."""
    return graph.topology.from_internal(_search(graph, positions, False, **options)[0])


@overload
def bfs(
    graph: Graph,
    source: VertexId,
    *,
    parents: Literal[False] = ...,
    direction: str = ...,
    balance: str = ...,
    device: str | None = ...,
) -> Array: ...
@overload
def bfs(
    graph: Graph,
    source: VertexId,
    *,
    parents: Literal[True],
    direction: str = ...,
    balance: str = ...,
    device: str | None = ...,
) -> tuple[Array, Array]: ...
@algorithm(
    PerVertex("depth", "parent", missing=UNREACHED), reach("max_depth"), access="traversal", out_of_core=True
)
def bfs(
    graph: Graph,
    source: VertexId,
    *,
    parents: bool = False,
    direction: str = "auto",
    balance: str = "edges",
    device: str | None = None,
) -> Array | tuple[Array, Array]:
    """Count the edges on a shortest path from a source to each vertex.

    Edges are followed in their direction. Weights, loops and repeats make no difference.

    Args:
        graph: The graph.
        source: The id of the vertex to start from.
        parents: Also give each vertex's parent.
        direction: Whether rounds "push" or "pull", or "auto" to choose for each. See `advance`.
        balance: Share work among threads by "edges" ("merge-path") or by "vertices" ("thread-mapped",
            "block-mapped").
        device: "cpu", "cuda", "hip" or "opencl". By default it is the current one; see `on_device`.

    Returns:
        Each vertex's depth, or -1 if there is no path. With `parents`, also a masked array of ids: a
        vertex's parent in a search tree, the source for the source, and masked where unreachable.

    Example:
        >>> path = gm.Graph.from_edges([0, 1, 2], [1, 2, 3])
        >>> gm.bfs(path, 1).tolist()
        [-1, 0, 1, 2]
    """
    topology = graph.topology
    depths, tree = _search(
        graph, source_position(graph, source), parents, direction=direction, balance=balance
    )
    depths = topology.from_internal(depths)
    return (depths, masked_ids(graph, tree, depths == UNREACHED)) if parents else depths


@verifier(bfs)
def _verify(graph: Graph, result: Any, source: VertexId) -> None:
    """No edge skips a level, and each reached vertex has an edge from the level above."""
    depths, parents = result if isinstance(result, tuple) else (result, None)
    depths = np.asarray(depths)
    start, is_source = source_position(graph, source), np.zeros(graph.num_vertices, np.bool_)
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
