"""Sparse matrix-vector product.

Result: the adjacency matrix, or its transpose, times a vector. Method: the neighbour-sum operator.
"""

from typing import Any, NamedTuple

import numpy as np

from ..graph.graph import Graph
from ..operators.neighbor_sum import sum_neighbors
from ..operators.placement import empty, to_host
from ..runtime.arrays import Array
from ..runtime.checks import one_of
from ..runtime.gpu.choice import on_device
from .arguments import vertex_numbers
from .verification import require
from .weights import default_weights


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


def spmv(
    graph: Graph,
    vector: Any = None,
    *,
    weighted: bool | str | None = None,
    transpose: bool = False,
    device: str | None = None,
) -> Array:
    """For each vertex, the sum over its out-edges of the weight times `vector` at the target.

    With `transpose`, over its in-edges, at the source. `vector` is a vertex array, or a vertex column's
    name; by default it is all ones. Edges weigh 1 if there are no weights. Loops and repeats count.
    `weighted` names an edge column to use instead, or is False for weights of 1.
    """
    graph = default_weights(graph, weighted, "spmv")
    topology = graph.topology
    with on_device(device):
        values, out = topology.to_internal(_vector(graph, vector)), empty(graph.num_vertices)
        multiply(graph, values, out, weighted=True, transpose=transpose)
    return topology.from_internal(to_host(out))


def verify_spmv(
    graph: Graph,
    product: Array,
    vector: Any = None,
    *,
    weighted: bool | str | None = None,
    transpose: bool = False,
) -> None:
    graph = default_weights(graph, weighted, "spmv")
    matrix, values = graph.to_scipy().T if transpose else graph.to_scipy(), _vector(graph, vector)
    expected = matrix @ values
    allowed = np.nan_to_num(1e-9 * (abs(matrix) @ abs(values)))
    require(
        graph, np.isclose(product, expected, rtol=0, atol=allowed, equal_nan=True), "SciPy gives another sum"
    )
