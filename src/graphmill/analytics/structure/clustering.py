"""Local clustering.

Result: for each vertex, the share of the possible arcs among its neighbours that exist.

Method: that of `triangles`. In a directed graph, each corner of a triangle counts the arcs opposite it.
"""

import numpy as np

from ...graph.csr import make_csr
from ...graph.derive import without_repeats
from ...graph.graph import Graph
from ...graph.views import both_ways, simple
from ...runtime.arrays import Array
from ...runtime.gpu.choice import current_device
from ..declaration import algorithm, verifier
from ..results import PerVertex, one_fact
from ..verification import require_close
from ._triangles_gpu import count_opposite_arcs
from .triangles import (
    Counting,
    arcs_among_neighbors,
    count_by_rank,
    oriented_arcs,
    oriented_for_gpu,
    triangles,
)


def _count_opposite_arcs(vertex: int, lane: int, state: Counting) -> None:
    """Each corner counts the arcs opposite it. Here an entry is twice a rank, plus 1 for a mutual pair."""
    offsets, entries = state.arcs
    first, last = offsets[vertex], offsets[vertex + 1]
    for arc in range(first, last):
        state.marks[lane, entries[arc] >> 1] = 1 + (entries[arc] & 1)
    for arc in range(first, last):
        middle = entries[arc] >> 1
        for far_arc in range(offsets[middle], offsets[middle + 1]):
            other = entries[far_arc] >> 1
            if state.marks[lane, other]:
                state.counts[lane, vertex] += 1 + (entries[far_arc] & 1)
                state.counts[lane, middle] += state.marks[lane, other]
                state.counts[lane, other] += 1 + (entries[arc] & 1)
    for arc in range(first, last):
        state.marks[lane, entries[arc] >> 1] = 0


def _possible(neighbors: Array, found: Array) -> Array:
    return found / np.maximum(neighbors * (neighbors - 1), 1)


def _directed_clustering_on_cpu(graph: Graph) -> Array:
    repeated, ranks = oriented_arcs(graph, both_ways(simple(graph), weighted=False)[0])
    distinct, kept_as, _ = without_repeats(repeated)
    entries = 2 * distinct.neighbors.astype(np.int64) + np.bincount(kept_as) - 1
    neighbors = distinct.degrees() + np.bincount(distinct.neighbors, minlength=graph.num_vertices)
    found = count_by_rank(_count_opposite_arcs, make_csr(distinct.offsets, entries), ranks)
    return _possible(neighbors[ranks], found)


@algorithm(
    PerVertex("clustering"), one_fact("mean", lambda scores: float(scores.sum()) / max(len(scores), 1))
)
def clustering(graph: Graph, *, device: str | None = None) -> Array:
    """Measure how many of each vertex's neighbours are joined to each other.

    In a directed graph, neighbours are those on either side and each arc counts, as LDBC Graphalytics
    defines it. Weights, loops and repeats are ignored.

    Args:
        graph: The graph.
        device: "cpu", "cuda", "hip" or "opencl". By default it is the current one; see `on_device`.

    Returns:
        For a vertex with k neighbours, the arcs among them divided by k(k - 1); 0 if k is below 2.

    Example:
        >>> graph = gm.Graph.from_edges([0, 1, 2, 2], [1, 2, 0, 3], directed=False)
        >>> gm.clustering(graph).round(2).tolist()
        [1.0, 1.0, 0.33, 0.0]
    """
    topology = graph.topology
    if not graph.directed:
        return _possible(simple(graph).degrees(), 2 * triangles(graph))
    if not current_device():
        return topology.from_internal(_directed_clustering_on_cpu(graph))
    oriented = oriented_for_gpu(graph, simple(graph))
    return topology.from_internal(_possible(oriented.neighbor_counts(), count_opposite_arcs(oriented)))


@verifier(clustering)
def _verify(graph: Graph, scores: Array) -> None:
    """SciPy finds the same scores; on a large graph, for a sample."""
    chosen, found, neighbors = arcs_among_neighbors(graph, undirected=False)
    expected = np.array(scores)
    expected[chosen] = _possible(neighbors, found)
    require_close(graph, scores, expected, "SciPy gives another coefficient")
