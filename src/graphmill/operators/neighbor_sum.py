"""For each vertex, the sum of a value over its neighbours: a sparse matrix-vector product."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..errors import InputError
from ..graph.graph import Graph, require_graph
from ..runtime.gpu.device import DeviceArray
from ..runtime.portable import short_errors
from .engine import Placed, current_engine
from .meter import charge_sums


def sum_neighbors(
    graph: Graph,
    values: Placed,
    finish: Callable[..., Any],
    state: Any,
    *,
    weighted: bool = False,
    outward: bool = False,
) -> tuple[float, float]:
    """Add up a value over each vertex's in-neighbours, and hand the total to a function.

    One call does a whole iteration of PageRank, with no atomics. On the CPU, the result is the same at any
    number of threads.

    Args:
        graph: The graph.
        values: A float64 for each vertex, in internal order. `finish` must not change this array.
        finish: `finish(vertex, total, state)` runs once for each vertex. It returns two floats, such as a
            change and a norm.
        state: A named tuple of arrays and numbers, or None.
        weighted: Multiply each value by its edge's weight, if the graph has weights.
        outward: Add up over out-neighbours instead.

    Returns:
        The sums of the two floats over all vertices.

    Example:
        >>> def finish(vertex, total, state):
        ...     return total, total * total
        >>> gm.sum_neighbors(gm.grid(2), np.ones(4), finish, None)
        (8.0, 16.0)
    """
    size = require_graph(graph).num_vertices
    if (
        not isinstance(values, np.ndarray | DeviceArray)
        or values.shape != (size,)
        or values.dtype != np.float64
    ):
        raise InputError(f"values must be an array with a float64 for each of {size:,} vertices")
    return sum_any_floats(graph, values, finish, state, weighted, outward)


def sum_any_floats(
    graph: Graph,
    values: Placed,
    finish: Callable[..., Any],
    state: Any,
    weighted: bool,
    outward: bool = False,
) -> tuple[float, float]:
    """The same with no check of `values`, which on the CPU may be float32."""
    weighted, outward = bool(weighted) and graph.weights is not None, bool(outward) and graph.directed
    charge_sums(graph, finish, weighted)
    with short_errors(finish):
        return current_engine(graph).sum_neighbors(graph, values, finish, state, weighted, outward)
