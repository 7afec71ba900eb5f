"""Spanning forests. Ties go to the earlier edge, so these are Kruskal's very edges, in his order."""

from collections.abc import Iterator
from typing import Any

import networkx as nx
import numpy as np

from ...analytics.edges.spanning_forest import spanning_forest
from .converted import Converted, RefusedError

Edges = Iterator[tuple[Any, ...]]


def _edges(G: Converted, sign: int, algorithm: str, weight: Any, keys: bool, data: bool) -> Edges:
    """`sign` is 1 for the lightest forest and -1 for the heaviest."""
    if algorithm != "kruskal":
        raise NotImplementedError("other algorithms break ties in other ways")
    graph = G.build(sign * G.weights(weight, np.minimum if sign > 0 else np.maximum).values)
    assert graph.weights is not None
    chosen = np.flatnonzero(spanning_forest(graph))
    chosen = chosen[np.argsort(graph.weights[chosen], kind="stable")]
    adjacency, multigraph = G.original._adj, G.is_multigraph()

    def described(u: Any, v: Any) -> tuple[Any, ...]:
        edge, attributes = [u, v], adjacency[u][v]
        if multigraph:
            key, attributes = min(attributes.items(), key=lambda item: sign * item[1].get(weight, 1))
            if keys:
                edge.append(key)
        return (*edge, attributes) if data else tuple(edge)

    sources, targets = (G.named(ends[chosen]) for ends in graph.edges())
    return iter(list(map(described, sources, targets)))  # now, since the graph may change before `next`


def _tree(G: Converted, sign: int, algorithm: str, weight: Any) -> Any:
    if G.is_directed():
        raise RefusedError
    edges = _edges(G, sign, algorithm, weight, keys=True, data=True)
    tree = nx.create_empty_copy(G.original)
    tree.add_edges_from(edges)
    return tree


# `ignore_nan` makes no difference below, since a graph with a NaN is declined.


def minimum_spanning_edges(
    G: Converted,
    algorithm: str = "kruskal",
    weight: Any = "weight",
    keys: bool = True,
    data: bool = True,
    ignore_nan: bool = False,
) -> Edges:
    return _edges(G, 1, algorithm, weight, keys, data)


def maximum_spanning_edges(
    G: Converted,
    algorithm: str = "kruskal",
    weight: Any = "weight",
    keys: bool = True,
    data: bool = True,
    ignore_nan: bool = False,
) -> Edges:
    return _edges(G, -1, algorithm, weight, keys, data)


def minimum_spanning_tree(
    G: Converted, weight: Any = "weight", algorithm: str = "kruskal", ignore_nan: bool = False
) -> Any:
    return _tree(G, 1, algorithm, weight)


def maximum_spanning_tree(
    G: Converted, weight: Any = "weight", algorithm: str = "kruskal", ignore_nan: bool = False
) -> Any:
    return _tree(G, -1, algorithm, weight)
