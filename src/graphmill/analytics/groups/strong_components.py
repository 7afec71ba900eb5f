"""Strongly connected components.

Result: for each vertex, the smallest id among those that it reaches and that reach it.

Method: Tarjan's depth-first search, with one mark for each vertex: at first its height on the stack of open
vertices, and later the least height that it reaches.

Paper: Tarjan, "Depth-First Search and Linear Graph Algorithms", SIAM Journal on Computing, 1972.
"""

import numpy as np

from ...graph.csr import Csr
from ...graph.graph import Graph
from ...runtime.arrays import Array
from ...runtime.jit import helper, kernel
from ..declaration import algorithm, verifier
from ..results import PerVertex, group_sizes
from ..verification import matrix_of, named_by_smallest, require, survivors
from ._labels import smallest_ids
from .components import components


@helper
def _close(first: int, height: int, stack: Array, marks: Array, groups: Array) -> None:
    least = stack[first]
    for index in range(first, height):
        least = min(least, stack[index])
    for index in range(first, height):
        groups[stack[index]], marks[stack[index]] = least, len(marks)  # a mark that lowers no other


@kernel
def _search(arcs: Csr, marks: Array, stack: Array, path: Array, next_arcs: Array, groups: Array) -> None:
    for root in range(len(marks)):
        if marks[root]:
            continue
        marks[root], stack[0], path[0], next_arcs[0] = 1, root, root, arcs.offsets[root]
        height = depth = 1
        while depth:
            vertex, arc = path[depth - 1], next_arcs[depth - 1]
            least, end = marks[vertex], arcs.offsets[vertex + 1]
            while arc < end and marks[arcs.neighbors[arc]]:
                least, arc = min(least, marks[arcs.neighbors[arc]]), arc + 1
            marks[vertex] = least
            if arc < end:  # this arc is read again on the way back, for its target's mark
                other, next_arcs[depth - 1] = arcs.neighbors[arc], arc
                stack[height], path[depth], next_arcs[depth] = other, other, arcs.offsets[other]
                marks[other], height, depth = height + 1, height + 1, depth + 1
            else:
                depth -= 1
                if stack[least - 1] == vertex:
                    _close(least - 1, height, stack, marks, groups)
                    height = least - 1


@algorithm(PerVertex("component"), group_sizes("components"), aliases=("strongly-connected-components",))
def strong_components(graph: Graph) -> Array:
    """Find the groups of vertices that can all reach each other.

    Weights, loops and repeats are ignored. On a directed graph it runs on one thread.

    Args:
        graph: The graph.

    Returns:
        For each vertex, the smallest id in its strong component.

    Example:
        >>> gm.strong_components(gm.Graph.from_edges([0, 1, 1], [1, 0, 2])).tolist()
        [0, 0, 2]
    """
    if not graph.directed:
        return components(graph)
    size, dtype = graph.num_vertices, graph.topology.vertex_dtype
    marks, (stack, path, groups) = np.zeros(size, dtype), np.empty((3, size), dtype)
    _search(graph.topology.outgoing, marks, stack, path, np.empty(size, np.int64), groups)
    return smallest_ids(graph, groups, roots_are_least=True)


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
