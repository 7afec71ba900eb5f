"""Depth-first order.

Result: when a depth-first search first meets each vertex, taking neighbours in the order of `ids`.

Method: SciPy's. It rescans a row each time it returns to a vertex, which is quadratic in the degree, so
long rows are first cut into a chain of short ones. The order of the real vertices stays the same.
"""

import numpy as np

from ...graph.graph import Graph
from ...runtime.arrays import Array
from ..arguments import VertexId, source_position
from ..csgraph import matrix_of, require_scipy_size
from ..declaration import algorithm, verifier
from ..results import PerVertex, reach
from ..verification import require

_LONGEST_ROW = 32


@algorithm(PerVertex("order", missing=-1), reach("last"), access="traversal")
def dfs_order(graph: Graph, source: VertexId) -> Array:
    """Number the vertices in the order in which a depth-first search meets them.

    Edges are followed in their direction, and neighbours are taken in the order of `ids`. Weights, loops
    and repeats make no difference. It runs on one thread in SciPy, which takes at most 2^30 - 1 vertices or
    arcs.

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
    from scipy.sparse.csgraph import depth_first_order

    require_scipy_size(graph, "depth-first order")
    size, start = graph.num_vertices, source_position(graph, source)
    places = np.full(size, -1)
    if size:
        arcs = matrix_of(*graph.to_coo()[:2], size)
        rows = np.repeat(np.arange(size), np.diff(arcs.indptr))
        within = np.arange(len(rows)) - arcs.indptr[rows]
        opens_piece = (within % _LONGEST_ROW == 0) & (within > 0)
        pieces = np.where(within < _LONGEST_ROW, rows, size - 1 + np.cumsum(opens_piece))
        cuts = np.flatnonzero(opens_piece)
        chained = matrix_of(
            np.r_[pieces, pieces[cuts - 1]], np.r_[arcs.indices, pieces[cuts]], size + len(cuts)
        )
        order = depth_first_order(chained, start[0], return_predecessors=False)
        order = order[order < size]
        places[order] = np.arange(len(order))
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
