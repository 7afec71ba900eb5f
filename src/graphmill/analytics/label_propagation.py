"""Communities by label propagation.

Result: a label for each vertex, which is the id of some vertex.

Method: each vertex takes the label that most of its neighbours have. By default that goes on until each
has such a label. For a fixed number of iterations it is LDBC Graphalytics' CDLP instead: all vertices
change at once, and ties go to the smallest label.

Paper: Raghavan, Albert and Kumara, "Near Linear Time Algorithm to Detect Community Structures", 2007.
"""

from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..graph.graph import Graph
from ..graph.views import both_ways
from ..operators.lanes import for_each_task, lane_count
from ..runtime.arrays import Array
from ..runtime.checks import valid_seed, whole_number
from ..runtime.phases import progress
from ..runtime.random import stream
from .arguments import require_cpu
from .labels import id_ranks, ids_of_ranks, smallest_ids
from .local_moving import move_locally
from .verification import edge_positions, require
from .weights import chosen_weights, require_weights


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


def label_propagation(
    graph: Graph, *, iterations: int | None = None, weighted: bool | str = False, seed: int = 0
) -> Array:
    """Each vertex's community. Neighbours on both sides vote, once for each edge; loops do not.

    By default it runs until nothing changes, `seed` breaks ties, votes are weights if `weighted`, and a
    community is named by its smallest id. With `iterations`, it is Graphalytics' synchronous method.
    """
    require_cpu("label_propagation")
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


def verify_label_propagation(
    graph: Graph, labels: Array, *, iterations: int | None = None, weighted: bool | str = False, seed: int = 0
) -> None:
    """With SciPy: each label must have the most votes; a fixed count is simply repeated."""
    from scipy import sparse

    graph, weighted = chosen_weights(graph, weighted)
    if (size := graph.num_vertices) == 0:
        return
    sources, targets = edge_positions(graph)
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
