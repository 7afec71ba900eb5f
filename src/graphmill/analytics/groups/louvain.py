"""Communities by the Louvain method.

Result: a partition of high modularity, each community named by its smallest id.

Method: move vertices to the neighbouring community that raises modularity most; merge each community
into one vertex; repeat until nothing merges.

Paper: Blondel, Guillaume, Lambiotte and Lefebvre, "Fast Unfolding of Communities in Large Networks", 2008.
"""

from typing import NamedTuple

import numpy as np

from ...graph.csr import Csr, copy_runs, make_csr, offsets_of
from ...graph.graph import Graph
from ...graph.grouping import Grouping, take
from ...graph.views import both_ways
from ...operators.lanes import for_each_task, lane_count
from ...runtime.arrays import NO_FLOATS, Array, frozen
from ...runtime.checks import valid_seed
from ...runtime.random import stream
from ..arguments import positive_number
from ..declaration import algorithm, verifier
from ..results import PerVertex
from ..verification import insist
from ..weights import strengths
from ._labels import smallest_ids
from ._local_moving import move_locally
from ._modularity import community_facts, community_numbers, modularity, vertex_volumes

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


@algorithm(PerVertex("community"), community_facts)
def louvain(graph: Graph, *, resolution: float = 1.0, weighted: bool | str = False, seed: int = 0) -> Array:
    """Find communities of high modularity by the Louvain method.

    Direction is ignored, and each loop and repeat counts. A reordered graph may give other communities.
    `modularity` scores them.

    Args:
        graph: The graph.
        resolution: A higher one gives smaller communities.
        weighted: Use the weights, or the edge column of this name, as strengths of at least 0.
        seed: Breaks ties.

    Returns:
        Each vertex's community, named by its smallest id.

    Example:
        >>> triangles = gm.Graph.from_edges([0, 1, 2, 3, 4, 5], [1, 2, 0, 4, 5, 3])
        >>> gm.louvain(triangles).tolist()
        [0, 0, 0, 3, 3, 3]
    """
    topology, resolution = graph.topology, positive_number("resolution", resolution)
    graph, weighted = strengths(graph, weighted, "Louvain")
    arcs, weights = both_ways(graph, weighted)
    volumes = topology.to_internal(vertex_volumes(graph, weighted))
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


@verifier(louvain)
def _verify(graph: Graph, labels: Array, resolution: float, weighted: bool | str) -> None:
    """No merging of two communities raises modularity.

    It must also beat leaving each vertex alone.
    """
    from scipy import sparse

    graph, weighted = strengths(graph, weighted, "louvain")
    communities = community_numbers(graph, labels)
    weights = np.asarray(graph.weights) if weighted else np.ones(graph.num_edges)
    one, other = (communities[end] for end in graph.topology.edge_positions())
    shares = np.divide(weights, np.sum(weights) or 1)
    volumes = np.bincount(np.r_[one, other], np.tile(shares / 2, 2), communities.max() + 1)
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
