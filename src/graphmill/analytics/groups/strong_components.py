"""Strongly connected components.

Result: for each vertex, the smallest id among those that it reaches and that reach it.

Method: SciPy's, which is Pearce's variant of Tarjan's depth-first search.
"""

import numpy as np

from ...graph.graph import Graph
from ...runtime.arrays import Array
from ..csgraph import matrix_of, require_scipy_size
from ..declaration import algorithm, verifier
from ..results import PerVertex, group_sizes
from ..verification import named_by_smallest, require, survivors
from ._labels import smallest_ids


@algorithm(PerVertex("component"), group_sizes("components"), aliases=("strongly-connected-components",))
def strong_components(graph: Graph) -> Array:
    """Find the groups of vertices that can all reach each other.

    Weights, loops and repeats are ignored. It runs on one thread in SciPy, which takes at most 2^30 - 1
    vertices or arcs.

    Args:
        graph: The graph.

    Returns:
        For each vertex, the smallest id in its strong component.

    Example:
        >>> gm.strong_components(gm.Graph.from_edges([0, 1, 1], [1, 0, 2])).tolist()
        [0, 0, 2]
    """
    from scipy.sparse.csgraph import connected_components

    require_scipy_size(graph, "strong components")
    if graph.num_vertices == 0:
        return graph.ids.copy()
    arcs = graph.topology.outgoing
    matrix = matrix_of(arcs.sources(), arcs.neighbors, graph.num_vertices)
    return smallest_ids(graph, connected_components(matrix, connection="strong")[1])


@verifier(strong_components)
def _verify(graph: Graph, labels: Array) -> None:
    """Each group is strongly connected, and the groups form no cycle."""
    from scipy.sparse.csgraph import dijkstra

    size = graph.num_vertices
    groups, (sources, targets, _) = np.unique(labels, return_inverse=True)[1], graph.to_coo()
    require(graph, labels == named_by_smallest(graph, groups), "the label is not its group's smallest id")
    inside = groups[sources] == groups[targets]
    within, roots = matrix_of(sources[inside], targets[inside], size), np.flatnonzero(labels == graph.ids)
    for matrix in (within, within.T):
        require(
            graph, np.isfinite(dijkstra(matrix, indices=roots, min_only=True)), "its group is not connected"
        )
    between = matrix_of(groups[sources[~inside]], groups[targets[~inside]], len(roots))
    is_stuck = survivors(between, np.bincount(between.indices, minlength=len(roots)))
    require(graph, ~is_stuck[groups], "its group lies on, or after, a cycle of groups")
