"""Communities by label propagation.

Result: a label for each vertex, which is the id of some vertex.

Method: each vertex takes the label that most of its neighbours have. By default that goes on until each
has such a label. For a fixed number of iterations it is LDBC Graphalytics' CDLP instead: all vertices
change at once, and ties go to the smallest label.

Paper: Raghavan, Albert and Kumara, "Near Linear Time Algorithm to Detect Community Structures", 2007.
"""

from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ...graph.graph import Graph
from ...graph.views import both_ways
from ...operators.lanes import for_each_task, lane_count
from ...runtime.arrays import Array
from ...runtime.checks import valid_seed, whole_number
from ...runtime.phases import progress
from ...runtime.random import stream
from ..declaration import algorithm, verifier
from ..results import PerVertex
from ..verification import require
from ..weights import chosen_weights, require_weights
from ._labels import id_ranks, ids_of_ranks, smallest_ids
from ._local_moving import move_locally
from ._modularity import community_facts


class _Voting(NamedTuple):
    offsets: Array
    neighbors: Array
    labels: Array
    next_labels: Array
    votes: Array


def _vote(vertex: int, lane: int, state: _Voting) -> None:
    best, most = state.labels[vertex], 0
    for arc in range(state.offsets[vertex], state.offsets[vertex + 1]):
        label = state.labels[state.neighbors[arc]]
        votes = state.votes[lane, label] + (state.neighbors[arc] != vertex)
        state.votes[lane, label] = votes
        if votes > most or (votes == most and most > 0 and label < best):
            best, most = label, votes
    for arc in range(state.offsets[vertex], state.offsets[vertex + 1]):
        state.votes[lane, state.labels[state.neighbors[arc]]] = 0
    state.next_labels[vertex] = best


def _synchronous(graph: Graph, iterations: int) -> Array:
    size, labels = graph.num_vertices, np.array(id_ranks(graph))
    lanes = lane_count(size, 8 * size)
    arcs = both_ways(graph, weighted=False)[0]
    state = _Voting(*arcs, labels, np.empty_like(labels), np.zeros((lanes, size), np.int64))
    for iteration in range(iterations):
        progress(f"iteration {iteration + 1}")
        for_each_task(_vote, size, lanes, state, batch=256)
        state = state._replace(labels=state.next_labels, next_labels=state.labels)
    return ids_of_ranks(graph, graph.topology.from_internal(state.labels))


@algorithm(PerVertex("community"), community_facts)
def label_propagation(
    graph: Graph, *, iterations: int | None = None, weighted: bool | str = False, seed: int = 0
) -> Array:
    """Find communities by giving each vertex the label that most of its neighbours have.

    Neighbours on both sides vote, once for each edge; loops do not. It runs until every vertex has a label
    with the most votes, and a reordered graph may give other communities. With `iterations` it is LDBC
    Graphalytics' method instead, in which all vertices change at once and ties go to the smallest label.

    Args:
        graph: The graph.
        iterations: Do exactly this many iterations.
        weighted: Use the weights, or the edge column of this name, as votes of at least 0.
        seed: Breaks ties.

    Returns:
        Each vertex's community, named by its smallest id. With `iterations`, it is named by the id that
        spread.

    Example:
        >>> triangles = gm.Graph.from_edges([0, 1, 2, 3, 4, 5], [1, 2, 0, 4, 5, 3])
        >>> gm.label_propagation(triangles).tolist()
        [0, 0, 0, 3, 3, 3]
    """
    graph, weighted = chosen_weights(graph, weighted)
    if iterations is not None:
        if weighted:
            raise InputError("a fixed number of iterations is Graphalytics' method, which has no weights")
        return _synchronous(graph, whole_number("iterations", iterations, 0))
    if weighted:
        require_weights(graph, "weighted label propagation", at_least=0)
    arcs, weights = both_ways(graph, weighted)
    volumes = arcs.degrees().astype(np.float64)
    if weights is not None:
        rows = arcs.sources()
        volumes[:] = np.bincount(rows, weights * (rows != arcs.neighbors), arcs.num_rows)
    # Each move on one thread adds to the weight inside communities, so the moves come to an end.
    labels = move_locally(arcs, weights, volumes, 0, stream(valid_seed(seed), "labels"))
    return smallest_ids(graph, labels)


@verifier(label_propagation)
def _verify(graph: Graph, labels: Array, iterations: int | None, weighted: bool | str) -> None:
    """No label has more votes than a vertex's own.

    A fixed number of iterations is simply repeated.
    """
    from scipy import sparse

    graph, weighted = chosen_weights(graph, weighted)
    size = graph.num_vertices
    sources, targets = graph.topology.edge_positions()
    weights = (graph.weights if weighted else np.ones(len(sources))) * (sources != targets)
    voters, receivers = np.r_[sources, targets], np.r_[targets, sources]

    def tally(current: Array) -> tuple[Array, Array, Array]:
        votes = sparse.csr_array((np.r_[weights, weights], (receivers, current[voters])), shape=(size, size))
        rows, most = votes.tocoo().row, votes.max(axis=1).toarray()
        winners, is_best = np.full(size, size), votes.data == most[rows]
        np.minimum.at(winners, rows[is_best], votes.indices[is_best].astype(np.int64))
        return np.bincount(rows, votes.data * (votes.indices == current[rows]), size), most, winners

    if iterations is None:
        own, most, _ = tally(np.unique(labels, return_inverse=True)[1])
        require(graph, own >= most * (1 - 1e-6), "another label has more votes")
        return
    ascending, current = np.unique(graph.ids, return_inverse=True)
    for _ in range(iterations):
        _, most, winners = tally(current)
        current = np.where(most > 0, winners, current)
    require(graph, labels == ascending[current], "SciPy gives another label")
