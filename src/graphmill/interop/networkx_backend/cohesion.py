"""Triangles, clustering and cores."""

from typing import Any

from ...analytics.structure.core_numbers import core_numbers
from ...analytics.structure.triangles import triangles as count_triangles
from ...runtime.arrays import Array
from .converted import Converted, RefusedError


def _refuse_multigraph(G: Converted) -> None:
    if G.is_multigraph():
        raise RefusedError


def _triangles_and_pairs(G: Converted) -> tuple[Array, Array]:
    """For each node, the pairs of its neighbours that are joined, and all of them."""
    if G.is_directed():
        raise NotImplementedError("the graph is directed")
    _refuse_multigraph(G)
    degrees = G.arcs.degrees()
    degrees[G.loops] -= 1
    return count_triangles(G.graph), degrees * (degrees - 1) // 2


def triangles(G: Converted, nodes: Any = None) -> Any:
    if nodes is not None:  # NetworkX counts a whole multigraph, but no part of one
        _refuse_multigraph(G)
    counts, chosen = count_triangles(G.graph), G.select(nodes)
    values = counts[chosen].tolist()
    return values[0] if nodes in G.original else G.keyed(values, chosen)


def clustering(G: Converted, nodes: Any = None, weight: Any = None) -> Any:
    if weight is not None:
        raise NotImplementedError("a weight is given")
    (joined, pairs), chosen = _triangles_and_pairs(G), G.select(nodes)
    counts = zip(joined[chosen].tolist(), pairs[chosen].tolist(), strict=True)
    values = [some and some / every for some, every in counts]
    return values[0] if nodes in G.original else G.keyed(values, chosen)


def average_clustering(
    G: Converted, nodes: Any = None, weight: Any = None, count_zeros: bool = True
) -> float:
    values = [value for value in clustering(G, nodes, weight).values() if value or count_zeros]
    return sum(values) / len(values)


def transitivity(G: Converted) -> float:
    joined, pairs = (int(counts.sum()) for counts in _triangles_and_pairs(G))
    return joined and joined / pairs


def core_number(G: Converted) -> dict[Any, int]:
    if len(G.loops):
        raise RefusedError
    graph = G.graph
    if G.is_directed():
        graph = graph.to_undirected()
        if graph.num_edges < G.graph.num_edges:
            raise NotImplementedError("two nodes are joined in both directions, which NetworkX counts twice")
    return G.keyed(core_numbers(graph).tolist())
