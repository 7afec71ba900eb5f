"""Maximum bipartite matching.

Result: as many edges as possible that share no vertex.

Method: a maximum flow (`_push_relabel.py`), in which each left vertex has one unit, and each right vertex can
take one. SciPy's matching and its flow both take quadratic time on a shuffled path or grid.
"""

from typing import Any

import numpy as np

from ...errors import InputError
from ...graph.graph import Graph
from ...graph.grouping import count_keys
from ...graph.views import simple
from ...runtime.arrays import Array, index_dtype
from ..declaration import algorithm, verifier
from ..groups.components import components
from ..paths.bfs import depths_from
from ..results import ChosenEdges, edge_totals
from ..verification import insist, matrix_of
from ._push_relabel import drain, new_network


def _left_to_right(graph: Graph, left: Any) -> tuple[Array, Array]:
    """Each edge's left and right end. Unless given, the sides are the parity of a search's depths."""
    if left is None:
        roots = np.flatnonzero(components(graph) == graph.ids)
        is_left = depths_from(simple(graph, undirected=True), roots) % 2 == 0
    else:
        is_left = np.zeros(graph.num_vertices, np.bool_)
        is_left[graph.id_index.positions(left, "left")] = True
    sources, targets = graph.topology.edge_positions()
    within = is_left[sources] == is_left[targets]
    if within.any():
        one, other = graph.ids[[sources[within][0], targets[within][0]]].tolist()
        fault = "closes a cycle of odd length" if left is None else "stays on one side"
        raise InputError(f"the graph is not bipartite: the edge {one!r} - {other!r} {fault}")
    return np.where(is_left[sources], sources, targets), np.where(is_left[sources], targets, sources)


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
    lefts, rights = _left_to_right(graph, left)
    size, dtype = graph.num_vertices, index_dtype(graph.num_vertices + 1)
    takers = np.flatnonzero(count_keys(rights, size))
    tails = np.concatenate([lefts, takers], dtype=dtype)
    heads = np.concatenate([rights, np.full(len(takers), size)], dtype=dtype)
    units = np.ones(len(tails), np.int64)
    network, arcs = new_network(size + 1, tails, heads, units, np.zeros_like(units))
    drain(network, np.sign(count_keys(lefts, size + 1)), size)
    # A right vertex may be left holding further units, whose edges are not part of the matching.
    partners, first_edges = np.full(size, -1), np.full(size, graph.num_edges)
    full = np.flatnonzero(network.unused[arcs[: graph.num_edges]] == 0)
    np.maximum.at(partners, rights[full], lefts[full])
    matching = np.flatnonzero(partners[rights] == lefts)
    np.minimum.at(first_edges, rights[matching], matching)
    return first_edges[rights] == np.arange(graph.num_edges)


@verifier(bipartite_matching)
def _verify(graph: Graph, chosen: Array, left: Any) -> None:
    """No alternating path joins two unmatched vertices (Berge's lemma)."""
    from scipy.sparse.csgraph import dijkstra

    size, (lefts, rights) = graph.num_vertices, _left_to_right(graph, left)
    matched = np.bincount(np.r_[lefts[chosen], rights[chosen]], minlength=size)
    insist(matched.max(initial=0) <= 1, "two of the edges share a vertex")
    if len(free := np.unique(lefts[matched[lefts] == 0])):
        alternating = matrix_of(np.where(chosen, rights, lefts), np.where(chosen, lefts, rights), size)
        reached = np.isfinite(dijkstra(alternating, indices=free, min_only=True))
        insist(not reached[rights[matched[rights] == 0]].any(), "an alternating path would make it larger")
