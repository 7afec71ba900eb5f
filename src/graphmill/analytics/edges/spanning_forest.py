"""Minimum spanning forest.

Result: the lightest edges that connect each component. Ties go to the earlier edge, so it is Kruskal's.

Method: Borůvka's rounds. Each tree finds the weight of its lightest way out, then the first edge of that
weight, and all those edges are added at once. Edges inside a tree drop out of the frontier.

Paper: Nešetřil, Milková and Nešetřilová, "Otakar Borůvka on Minimum Spanning Tree Problem", 2001.
"""

import math
from typing import NamedTuple

import numpy as np

from ...graph.graph import Graph
from ...operators.elementwise import filter, for_each
from ...operators.frontier import Frontier
from ...operators.placement import counting, full, resident, to_host
from ...runtime import atomic
from ...runtime.arrays import Array, index_dtype
from ..declaration import algorithm, verifier
from ..results import ChosenEdges, edge_totals
from ..union_find import flatten, link
from ..verification import insist, lightest_matrix
from ..weights import default_weights

_VERIFIED_AT_ONCE = 1 << 21  # edges; SciPy does not see Ctrl-C


class _Forest(NamedTuple):
    parents: Array
    lightest: Array
    choices: Array
    chosen: Array
    sources: Array
    targets: Array


def _offer_weight(src: int, dst: int, edge: int, weight: float, state: _Forest) -> bool:
    one, other = state.parents[src], state.parents[dst]
    if one != other and weight < state.lightest[one]:
        atomic.min(state.lightest, one, weight)
    if one != other and weight < state.lightest[other]:
        atomic.min(state.lightest, other, weight)
    return one != other


def _offer_edge(src: int, dst: int, edge: int, weight: float, state: _Forest) -> None:
    one, other = state.parents[src], state.parents[dst]
    if weight == state.lightest[one] and edge < state.choices[one]:
        atomic.min(state.choices, one, edge)
    if weight == state.lightest[other] and edge < state.choices[other]:
        atomic.min(state.choices, other, edge)


def _add_choice(root: int, state: _Forest) -> bool:
    edge = state.choices[root]
    if edge == len(state.chosen):
        return False
    state.chosen[edge], state.lightest[root], state.choices[root] = True, math.inf, len(state.chosen)
    link(state.sources[edge], state.targets[edge], state.parents)
    return True


def _is_root(vertex: int, state: _Forest) -> bool:
    return state.parents[vertex] == vertex


@algorithm(ChosenEdges(), edge_totals)
def spanning_forest(graph: Graph, *, weighted: bool | str | None = None, device: str | None = None) -> Array:
    """Choose the lightest edges that connect each component.

    Direction is ignored, and weights may be negative. Ties go to the earlier edge.

    Args:
        graph: The graph.
        weighted: The name of an edge column to use as weights, or False for weights of 1. By default they
            are the graph's weights.
        device: "cpu", "cuda", "hip" or "opencl". By default it is the current one; see `on_device`.

    Returns:
        For each edge of `graph.edges()`, whether it is in the minimum spanning forest.

    Example:
        >>> roads = gm.Graph.from_edges([0, 0, 1], [1, 2, 2], [3, 9, 4])
        >>> gm.spanning_forest(roads).tolist()
        [True, False, True]
    """
    graph = default_weights(graph, weighted, "a spanning forest")
    topology, size, edges = graph.topology, graph.num_vertices, graph.num_edges
    state = _Forest(
        counting(size, topology.outgoing.neighbors.dtype),
        full(size, math.inf),
        full(size, edges, index_dtype(edges)),
        full(edges, False, np.bool_),
        *map(resident, topology.edge_ends),
    )
    roots, between = Frontier.all_vertices(graph), Frontier.all_edges(graph)
    while between := filter(graph, between, _offer_weight, state):
        for_each(graph, between, _offer_edge, state)
        grown = filter(graph, roots, _add_choice, state)
        for_each(graph, Frontier.all_vertices(graph), flatten, state)
        roots = filter(graph, grown, _is_root, state)
    return to_host(state.chosen)


@verifier(spanning_forest)
def _verify(graph: Graph, chosen: Array, weighted: bool | str | None) -> None:
    """It is a forest with the same weights as SciPy's."""
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

    graph = default_weights(graph, weighted, "a spanning forest")
    size, (sources, targets) = graph.num_vertices, graph.topology.edge_positions()
    # Ranks stand in for the weights, because SciPy takes 0 for no edge.
    ranks = (
        np.unique(np.ones(len(sources)) if graph.weights is None else graph.weights, return_inverse=True)[1]
        + 1
    )
    expected, batch = sparse.coo_array((size, size)), max(size, _VERIFIED_AT_ONCE)
    for first in range(0, len(ranks), batch):  # the forest so far stands for the edges before
        parts = zip((*expected.coords, expected.data), (sources, targets, ranks), strict=True)
        ends, others, weights = (np.r_[kept, column[first : first + batch]] for kept, column in parts)
        expected = minimum_spanning_tree(lightest_matrix(ends, others, weights, size)).tocoo()
    forest = sparse.csr_array((ranks[chosen], (sources[chosen], targets[chosen])), shape=(size, size))
    insist(connected_components(forest, directed=False)[0] == size - chosen.sum(), "the edges form a cycle")
    insist(np.array_equal(np.sort(ranks[chosen]), np.sort(expected.data)), "SciPy's forest has other weights")
