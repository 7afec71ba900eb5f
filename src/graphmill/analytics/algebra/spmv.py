"""Sparse matrix-vector product.

Result: the adjacency matrix, or its transpose, times a vector. Method: the neighbour-sum operator.
"""

from typing import Any, NamedTuple

import numpy as np

from ...graph.graph import Graph
from ...operators.neighbor_sum import sum_neighbors
from ...operators.placement import empty, to_host
from ...runtime.arrays import Array
from ...runtime.checks import one_of
from ..arguments import vertex_numbers
from ..declaration import algorithm, verifier
from ..results import PerVertex, top_five
from ..verification import require
from ..weights import default_weights


class _Product(NamedTuple):
    out: Array


def _store(vertex: int, total: float, state: _Product) -> tuple[float, float]:
    state.out[vertex] = total
    return total, 0.0


def multiply(graph: Graph, values: Array, out: Array, *, weighted: bool, transpose: bool) -> float:
    """On internal arrays. Returns the sum of `out`."""
    return sum_neighbors(graph, values, _store, _Product(out), weighted=weighted, outward=not transpose)[0]


def _vector(graph: Graph, vector: Any) -> Array:
    if isinstance(vector, str):
        vector = graph.vertex_columns[one_of("vertex column", vector, graph.vertex_columns)]
    return vertex_numbers(graph, np.ones(graph.num_vertices) if vector is None else vector, "the vector")


@algorithm(PerVertex("value"), top_five, access="sweep")
def spmv(
    graph: Graph,
    vector: str | Any = None,
    *,
    weighted: bool | str | None = None,
    transpose: bool = False,
    device: str | None = None,
) -> Array:
    """Multiply the adjacency matrix by a vector.

    Each loop and each parallel edge counts.

    Args:
        graph: The graph.
        vector: The name of a vertex column to use instead of all ones. It may also be a vertex array.
        weighted: The name of an edge column to use as factors, or False for factors of 1. By default they
            are the graph's weights.
        transpose: Sum over in-edges instead.
        device: "cpu", "cuda", "hip" or "opencl". By default it is the current one; see `on_device`.

    Returns:
        For each vertex, the sum over its out-edges of the weight times `vector` at the target.

    Example:
        >>> path = gm.Graph.from_edges([0, 1, 2], [1, 2, 3])
        >>> gm.spmv(path, [1, 2, 3, 4]).tolist()
        [2.0, 3.0, 4.0, 0.0]
    """
    graph = default_weights(graph, weighted, "spmv")
    topology = graph.topology
    values, out = topology.to_internal(_vector(graph, vector)), empty(graph.num_vertices)
    multiply(graph, values, out, weighted=True, transpose=transpose)
    return topology.from_internal(to_host(out))


@verifier(spmv)
def _verify(
    graph: Graph, product: Array, vector: str | Any, weighted: bool | str | None, transpose: bool
) -> None:
    """SciPy finds the same sums."""
    graph = default_weights(graph, weighted, "spmv")
    matrix, values = graph.to_scipy().T if transpose else graph.to_scipy(), _vector(graph, vector)
    expected = matrix @ values
    allowed = np.nan_to_num(1e-9 * (abs(matrix) @ abs(values)))
    require(
        graph, np.isclose(product, expected, rtol=0, atol=allowed, equal_nan=True), "SciPy gives another sum"
    )
