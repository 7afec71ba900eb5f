"""Newman's modularity, by which communities are found and judged."""

from typing import Any

import numpy as np

from ...errors import InputError
from ...graph.csr import Csr
from ...graph.foreign import lined_up
from ...graph.graph import Graph, require_graph
from ...runtime.arrays import NO_FLOATS, Array
from ...runtime.parallel import parallel
from ..results import Facts, group_sizes
from ..weights import strengths

_ROWS_PER_CHUNK = 1 << 10


@parallel
def _weigh_rows(
    start: int, stop: int, rows: Csr, weights: Array, groups: Array, loop_factor: int, sums: Array
) -> None:
    """The weight of each row, and of its arcs that stay in their group."""
    for row in range(start, stop):
        whole = inside = 0.0
        for arc in range(rows.offsets[row], rows.offsets[row + 1]):
            other = rows.neighbors[arc]
            weight = (weights[arc] if len(weights) else 1.0) * (loop_factor if other == row else 1)
            whole, inside = whole + weight, inside + weight * (groups[other] == groups[row])
        sums[0, row], sums[1, row] = whole, inside


def _volumes_and_insides(graph: Graph, groups: Array, weighted: bool) -> tuple[Array, float]:
    topology, size = graph.topology, graph.num_vertices
    weights, sums = graph.outgoing_weights if weighted else None, np.empty((2, size))
    job = NO_FLOATS if weights is None else weights, topology.to_internal(groups), 2 - graph.directed, sums
    _weigh_rows(size, topology.outgoing, *job, grain=_ROWS_PER_CHUNK)
    if graph.directed:
        sums[0] += (
            topology.in_degrees if weights is None else np.bincount(topology.outgoing[1], weights, size)
        )
    return topology.from_internal(sums[0]), float(sums[1].sum()) * (1 + graph.directed)


def vertex_volumes(graph: Graph, weighted: bool) -> Array:
    """Each position's degree with direction ignored; a loop counts twice."""
    return _volumes_and_insides(graph, np.zeros(graph.num_vertices, np.intp), weighted)[0]


def community_numbers(graph: Graph, labels: Any) -> Array:
    if np.shape(labels) != (graph.num_vertices,):
        raise InputError(f"expected a label for each of {graph.num_vertices} vertices")
    return np.unique(labels, return_inverse=True)[1]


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
    communities = community_numbers(graph, lined_up(graph.id_index, labels))
    graph, weighted = strengths(graph, weighted, "modularity")
    volumes, inside = _volumes_and_insides(graph, communities, weighted)
    total = volumes.sum() or 1
    return float(inside / total - resolution * np.square(np.bincount(communities, volumes) / total).sum())


def community_facts(graph: Graph, labels: Array, options: dict[str, Any]) -> Facts:
    settings = {key: options[key] for key in ("resolution", "weighted") if key in options}
    sizes = group_sizes("communities")(graph, labels, options)
    return sizes | {"modularity": modularity(graph, labels, **settings)}
