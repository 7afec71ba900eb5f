"""Operators that treat each vertex or edge of a frontier by itself.

Their function takes `(vertex, state)` on a frontier of vertices, and `(src, dst, edge, weight, state)`
on one of edges.
"""

from typing import Any

import numpy as np

from ..graph.graph import Graph
from ..runtime.arrays import Array
from ..runtime.checks import one_of
from .engine import current_engine
from .frontier import Frontier, as_frontier
from .functions import Function

_REDUCTIONS: dict[str, Any] = {"sum": np.sum, "min": np.min, "max": np.max}


def for_each(graph: Graph, frontier: Any, action: Function, state: Any) -> None:
    """Call a function on each item of a frontier, on several threads and in no fixed order.

    Args:
        graph: The graph.
        frontier: A `Frontier`, or a sequence of vertex ids.
        action: `action(vertex, state)`; on a frontier of edges, `action(src, dst, edge, weight, state)`.
        state: A named tuple of arrays and numbers, or None.

    Example:
        >>> from collections import namedtuple
        >>> state = namedtuple("State", "squares")(np.zeros(4, int))
        >>> def square(vertex, state):
        ...     state.squares[vertex] = vertex * vertex
        >>> gm.for_each(gm.grid(2), [2, 3], square, state)
        >>> state.squares.tolist()
        [0, 0, 4, 9]
    """
    frontier = as_frontier(graph, frontier)
    current_engine(graph).for_each(graph, frontier, action, state)


def filter(graph: Graph, frontier: Any, keep: Function, state: Any) -> Frontier:
    """Keep the items of a frontier for which a function is true.

    Args:
        graph: The graph.
        frontier: A `Frontier`, or a sequence of vertex ids.
        keep: Called once for each item, with the arguments that `for_each` gives.
        state: A named tuple of arrays and numbers, or None.

    Returns:
        The items that were kept, in their order.

    Example:
        >>> def is_odd(vertex, state):
        ...     return vertex % 2 == 1
        >>> gm.filter(gm.grid(2), [3, 2, 1], is_odd, None).ids.tolist()
        [3, 1]
    """
    frontier = as_frontier(graph, frontier)
    return current_engine(graph).filter(graph, frontier, keep, state)


def uniquify(graph: Graph, frontier: Any) -> Frontier:
    """Remove the repeats from a frontier.

    Args:
        graph: The graph.
        frontier: A `Frontier`, or a sequence of vertex ids.

    Returns:
        The first occurrence of each item, in their order.

    Example:
        >>> gm.uniquify(gm.grid(2), [3, 1, 3]).ids.tolist()
        [3, 1]
    """
    frontier = as_frontier(graph, frontier)
    return frontier if frontier._distinct else current_engine(graph).uniquify(graph, frontier)


def reduce(graph: Graph, frontier: Any, value: Function, state: Any, op: str = "sum") -> int | float | None:
    """Combine a function's values over a frontier into one number.

    Args:
        graph: The graph.
        frontier: A `Frontier`, or a sequence of vertex ids.
        value: Called once for each item, with the arguments that `for_each` gives.
        state: A named tuple of arrays and numbers, or None.
        op: "sum", "min" or "max".

    Returns:
        The result in 64 bits, which is the same at any number of threads. An empty frontier sums to 0, and
        has None as its least and greatest value.

    Example:
        >>> def weight_of(src, dst, edge, weight, state):
        ...     return weight
        >>> roads = gm.Graph.from_edges([0, 1], [1, 2], [3, 4])
        >>> gm.reduce(roads, gm.Frontier.all_edges(roads), weight_of, None)
        7.0
    """
    combine, frontier = _REDUCTIONS[one_of("op", op, _REDUCTIONS)], as_frontier(graph, frontier)
    parts = current_engine(graph).partial_results(graph, frontier, value, state, op)
    if len(parts) == 0:
        return 0 if op == "sum" else None
    return combine(parts).item()


def scan(graph: Graph, frontier: Any, value: Function, state: Any) -> Array:
    """Add up whole numbers along a frontier, to find where each item's share of an output starts.

    Args:
        graph: The graph.
        frontier: A `Frontier`, or a sequence of vertex ids.
        value: Called once for each item, with the arguments that `for_each` gives. It returns a whole number.
        state: A named tuple of arrays and numbers, or None.

    Returns:
        For each item in turn, the sum of the values before it; and last, their total. They are int64.

    Example:
        >>> def itself(vertex, state):
        ...     return vertex
        >>> gm.scan(gm.grid(2), [3, 1, 2], itself, None).tolist()
        [0, 3, 4, 6]
    """
    frontier = as_frontier(graph, frontier)
    return current_engine(graph).scan(graph, frontier, value, state)
