"""Communities by the Louvain method.

Result: a partition of high modularity, each community named by its smallest id.

Method: move vertices to the neighbouring community that raises modularity most; merge each community
into one vertex; repeat until nothing merges.

Paper: Blondel, Guillaume, Lambiotte and Lefebvre, "Fast Unfolding of Communities in Large Networks", 2008.
"""

from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..graph.csr import Csr, copy_runs, make_csr, offsets_of
from ..graph.foreign import lined_up
from ..graph.graph import Graph, require_graph
from ..graph.grouping import Grouping, take
from ..graph.views import both_ways
from ..operators.lanes import for_each_task, lane_count
from ..runtime.arrays import NO_FLOATS, Array, frozen
from ..runtime.checks import valid_seed
from ..runtime.random import stream
from .arguments import positive_number, require_cpu
from .labels import smallest_ids
from .local_moving import move_locally
from .verification import edge_positions, insist
from .weights import chosen_weights, require_weights

_SETTLED = 0.001  # a level ends when fewer of its vertices than this might still move


class _Merging(NamedTuple):
    arcs: Csr
    weights: Array
    communities: Array
    member_offsets: Array
    members: Array
    starts: Array
    lengths: Array
    out_neighbors: Array
    out_weights: Array
    tables: Array


def _merge_community(community: int, lane: int, state: _Merging) -> None:
    """Edges inside it are dropped: its volume already counts them."""
    first = end = state.starts[community]
    for member in range(state.member_offsets[community], state.member_offsets[community + 1]):
        vertex = state.members[member]
        for arc in range(state.arcs.offsets[vertex], state.arcs.offsets[vertex + 1]):
            other = state.communities[state.arcs.neighbors[arc]]
            weight = (state.weights[arc] if len(state.weights) else 1.0) * (other != community)
            state.out_neighbors[end] = other
            end += (state.tables[lane, other] == 0) & (weight > 0)
            state.tables[lane, other] += weight
    for slot in range(first, end):
        state.out_weights[slot] = state.tables[lane, state.out_neighbors[slot]]
        state.tables[lane, state.out_neighbors[slot]] = 0
    state.lengths[community] = end - first


def _merged(arcs: Csr, weights: Array | None, communities: Array, count: int) -> tuple[Csr, Array]:
    members, lanes = Grouping(communities, count), lane_count(count, 8 * count)
    starts = offsets_of(np.bincount(communities, arcs.degrees(), count).astype(np.int64))
    state = _Merging(
        arcs,
        NO_FLOATS if weights is None else frozen(weights),
        communities,
        members.offsets,
        members.order(),
        starts,
        np.empty(count, np.int64),
        np.empty_like(arcs.neighbors),
        np.empty(len(arcs.neighbors)),
        np.zeros((lanes, count)),
    )
    for_each_task(_merge_community, count, lanes, state, batch=16)
    offsets = offsets_of(state.lengths)
    neighbors, merged_weights = np.empty(offsets[-1], arcs.neighbors.dtype), np.empty(offsets[-1])
    copy_runs(state.out_neighbors, starts, state.lengths, neighbors, offsets)
    copy_runs(state.out_weights, starts, state.lengths, merged_weights, offsets)
    return make_csr(offsets, neighbors), merged_weights


def _volumes(graph: Graph, weighted: bool) -> Array:
    """Each position's degree with direction ignored; a loop counts twice."""
    weights, size = graph.weights if weighted else None, graph.num_vertices
    sources, targets = edge_positions(graph)
    return np.add(np.bincount(sources, weights, size), np.bincount(targets, weights, size), dtype=np.float64)


def louvain(graph: Graph, *, resolution: float = 1.0, weighted: bool | str = False, seed: int = 0) -> Array:
    """Each vertex's community, named by its smallest id.

    Direction is ignored; each loop and repeat counts. A higher `resolution` gives smaller communities.
    `seed` breaks ties. With `weighted`, weights are strengths of at least 0.
    """
    require_cpu("louvain")
    topology, resolution = require_graph(graph), positive_number("resolution", resolution)
    graph, weighted = chosen_weights(graph, weighted)
    if weighted:
        require_weights(graph, "weighted Louvain", at_least=0)
    arcs, weights = both_ways(graph, weighted)
    volumes = topology.to_internal(_volumes(graph, weighted))
    penalty, key = resolution / (volumes.sum() or 1), stream(valid_seed(seed), "louvain")
    communities = np.arange(graph.num_vertices, dtype=arcs.neighbors.dtype)
    while True:
        labels = move_locally(arcs, weights, volumes, penalty, key, _SETTLED)
        is_used = np.bincount(labels, minlength=len(labels)) > 0
        if (count := int(is_used.sum())) == len(labels):
            return smallest_ids(graph, communities)
        labels = take(np.cumsum(is_used, dtype=labels.dtype) - 1, labels)
        communities, volumes = take(labels, communities), np.bincount(labels, volumes, count)
        arcs, weights = _merged(arcs, weights, labels, count)


def _between(graph: Graph, labels: Any, weighted: bool | str) -> tuple[Array, Array, Array, Array]:
    """The community at each end of each edge, the edge's share of all weight, and each community's share."""
    if np.shape(labels) != (graph.num_vertices,):
        raise InputError(f"expected a label for each of {graph.num_vertices} vertices")
    graph, weighted = chosen_weights(graph, weighted)
    if weighted:
        require_weights(graph, "weighted modularity", at_least=0)
    communities, volumes = np.unique(labels, return_inverse=True)[1], _volumes(graph, weighted)
    weights, total = np.asarray(graph.weights) if weighted else np.ones(graph.num_edges), volumes.sum() or 1
    sources, targets = edge_positions(graph)
    return (
        communities[sources],
        communities[targets],
        2 * weights / total,
        np.bincount(communities, volumes) / total,
    )


def modularity(graph: Graph, labels: Any, *, resolution: float = 1.0, weighted: bool | str = False) -> float:
    """Newman's modularity of a label for each vertex, with direction ignored; 0 if there are no edges."""
    require_graph(graph)
    one, other, shares, volumes = _between(graph, lined_up(graph.id_index, labels), weighted)
    return float(shares[one == other].sum() - resolution * (volumes**2).sum())


def verify_louvain(
    graph: Graph, labels: Array, *, resolution: float = 1.0, weighted: bool | str = False, seed: int = 0
) -> None:
    """It must beat leaving each vertex alone, and no merging of two communities may raise modularity."""
    from scipy import sparse

    one, other, shares, volumes = _between(graph, labels, weighted)
    ends = np.minimum(one, other), np.maximum(one, other)
    links = sparse.csr_array((shares * (one != other), ends), shape=(len(volumes),) * 2).tocoo()
    gains = links.data - 2 * resolution * volumes[links.row] * volumes[links.col]
    insist(
        gains.max(initial=0) < 1e-9,
        f"merging two communities raises modularity by {gains.max(initial=0):.2g}",
    )
    found, alone = (
        modularity(graph, by, resolution=resolution, weighted=weighted) for by in (labels, graph.ids)
    )
    insist(found >= alone - 1e-9, "modularity is lower than with each vertex alone")
