"""Depth-first order.

Result: when a depth-first search first meets each vertex, taking neighbours in the order of `ids`.

Method: a stack that keeps each open vertex's place in its row, so that each arc is read once.
"""

import numpy as np

from ...graph.csr import Csr
from ...graph.graph import Graph
from ...runtime.arrays import Array
from ...runtime.jit import kernel
from ..arguments import VertexId, source_position
from ..declaration import algorithm, verifier
from ..results import PerVertex, reach
from ..verification import require


@kernel
def _search(arcs: Csr, source: int, is_met: Array, stack: Array, places: Array) -> None:
    """The stack has what is left of each open row: its next arc and its end."""
    is_met[source], places[source], met = True, 0, 1
    arc, end, depth = arcs.offsets[source], arcs.offsets[source + 1], 0
    while arc < end or depth:
        if arc == end:
            depth -= 1
            arc, end = stack[depth, 0], stack[depth, 1]
        vertex = arcs.neighbors[arc]
        arc += 1
        if not is_met[vertex]:
            is_met[vertex], places[vertex], met = True, met, met + 1
            stack[depth, 0], stack[depth, 1] = arc, end
            depth += arc < end
            arc, end = arcs.offsets[vertex], arcs.offsets[vertex + 1]


@algorithm(PerVertex("order", missing=-1), reach("last"), access="traversal")
def dfs_order(graph: Graph, source: VertexId) -> Array:
    """Number the vertices in the order in which a depth-first search meets them.

    Edges are followed in their direction, and neighbours are taken in the order of `ids`. Weights, loops
    and repeats make no difference. It runs on one thread.

    Args:
        graph: The graph.
        source: The id of the vertex to start from.

    Returns:
        Each vertex's place in preorder, counted from 0, or -1 if it is unreachable.

    Example:
        >>> tree = gm.Graph.from_edges([0, 0, 1], [1, 2, 3])
        >>> gm.dfs_order(tree, 0).tolist()
        [0, 1, 3, 2]
    """
    size, start = graph.num_vertices, source_position(graph, source)
    places = np.full(size, -1)
    if size:
        arcs = graph.topology.in_id_order().sorted_outgoing
        _search(arcs, int(start[0]), np.zeros(size, np.bool_), np.empty((size, 2), np.int64), places)
    return places


@verifier(dfs_order)
def _verify(graph: Graph, places: Array, source: VertexId) -> None:
    """No two edges from a vertex's latest earlier in-neighbour to the vertex cross."""
    sources, targets = (places[end] for end in graph.to_coo()[:2])
    count = int(np.count_nonzero(places >= 0))
    holds = (places >= -1) & (places < count) & (
        np.bincount(places.clip(-1) + 1)[places.clip(-1) + 1] == 1
    ) | (places == -1)
    holds[source_position(graph, source)] &= places[source_position(graph, source)] == 0
    holds[graph.to_coo()[1][(sources >= 0) & (targets < 0)]] = False
    require(graph, holds, "the places must number exactly the reachable vertices, the source first")
    parents, forward = np.full(count, -1), (sources >= 0) & (sources < targets)
    np.maximum.at(parents, targets[forward], sources[forward])
    # Everything between a parent and its child descends from that parent: a range minimum, by doubling.
    nested, least, span = parents >= 0, parents.copy(), 1
    children = np.arange(count)
    while span < count:
        between = children - parents - 1
        now = np.flatnonzero((between >= span) & (between < 2 * span) & (parents >= 0))
        nested[now] &= np.minimum(least[parents[now] + 1], least[now - span]) >= parents[now]
        least[:-span] = np.minimum(least[:-span], least[span:])
        span *= 2
    nested[0] = True
    require(graph, (places < 0) | nested[places], "the search would not have come to it next")
