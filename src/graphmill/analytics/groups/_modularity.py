"""Newman's modularity, by which communities are found and judged."""

from typing import Any

import numpy as np

from ...errors import InputError
from ...graph.foreign import lined_up
from ...graph.graph import Graph, require_graph
from ...runtime.arrays import Array
from ..results import Facts, group_sizes
from ..weights import strengths


def vertex_volumes(graph: Graph, weighted: bool) -> Array:
    """Each position's degree with direction ignored; a loop counts twice."""
    weights, size = graph.weights if weighted else None, graph.num_vertices
    sources, targets = graph.topology.edge_positions()
    return np.add(np.bincount(sources, weights, size), np.bincount(targets, weights, size), dtype=np.float64)


def community_shares(graph: Graph, labels: Any, weighted: bool | str) -> tuple[Array, Array, Array, Array]:
    """The community at each end of each edge, the edge's share of all weight, and each community's share."""
    if np.shape(labels) != (graph.num_vertices,):
        raise InputError(f"expected a label for each of {graph.num_vertices} vertices")
    graph, weighted = strengths(graph, weighted, "modularity")
    communities, volumes = np.unique(labels, return_inverse=True)[1], vertex_volumes(graph, weighted)
    weights, total = np.asarray(graph.weights) if weighted else np.ones(graph.num_edges), volumes.sum() or 1
    sources, targets = graph.topology.edge_positions()
    return (
        communities[sources],
        communities[targets],
        2 * weights / total,
        np.bincount(communities, volumes) / total,
    )


def modularity(graph: Graph, labels: Any, *, resolution: float = 1.0, weighted: bool | str = False) -> float:
    """Score a division into communities by Newman's modularity.

    Direction is ignored, and each loop and repeat counts.

    Args:
        graph: The graph.
        labels: Each vertex's community.
        resolution: A higher one favours smaller communities.
        weighted: Use the weights, or the edge column of this name, as strengths of at least 0.

    Returns:
        The modularity, or 0 if there are no edges.

    Example:
        >>> triangles = gm.Graph.from_edges([0, 1, 2, 3, 4, 5], [1, 2, 0, 4, 5, 3])
        >>> round(gm.modularity(triangles, [0, 0, 0, 1, 1, 1]), 2)
        0.5
    """
    require_graph(graph)
    one, other, shares, volumes = community_shares(graph, lined_up(graph.id_index, labels), weighted)
    return float(shares[one == other].sum() - resolution * (volumes**2).sum())


def community_facts(graph: Graph, labels: Array, options: dict[str, Any]) -> Facts:
    settings = {key: options[key] for key in ("resolution", "weighted") if key in options}
    sizes = group_sizes("communities")(graph, labels, options)
    return sizes | {"modularity": modularity(graph, labels, **settings)}
