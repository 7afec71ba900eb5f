"""Vertex colouring.

Result: colours from 0, such that no edge joins two alike. It is the colouring of the serial greedy method
that takes vertices by falling degree, with ties in the order of `ids`; so at most the largest degree + 1.

Method: a vertex takes the least free colour as soon as all its neighbours of higher priority have one.

Paper: Jones and Plassmann, "A Parallel Graph Coloring Heuristic", SIAM J. Scientific Computing 1993.
"""

from typing import NamedTuple

import numpy as np

from ...graph.graph import Graph
from ...graph.grouping import falling_order, inverse_permutation
from ...graph.views import simple
from ...operators.advance import traverse
from ...operators.elementwise import filter
from ...operators.frontier import Frontier
from ...runtime import atomic
from ...runtime.arrays import Array
from ...runtime.gpu.choice import current_device
from ..declaration import algorithm, verifier
from ..results import PerVertex, group_sizes
from ..verification import require

_WINDOW = 62  # colours whose use fits in the bits of one integer


class _Coloring(NamedTuple):
    offsets: Array
    neighbors: Array
    ranks: Array
    waiting: Array
    taken: Array  # which of the first colours a vertex's neighbours have
    colors: Array


def _is_first(vertex: int, state: _Coloring) -> bool:
    rank, ahead = state.ranks[vertex], 0
    for arc in range(state.offsets[vertex], state.offsets[vertex + 1]):
        ahead += state.ranks[state.neighbors[arc]] < rank
    state.waiting[vertex], state.colors[vertex] = ahead, -1 if ahead else 0
    return ahead == 0


def _least_free(vertex: int, state: _Coloring) -> int:
    color, taken = 0, state.taken[vertex]
    while True:
        for _ in range(_WINDOW):
            if not taken & 1:
                return color
            color, taken = color + 1, taken >> 1
        for arc in range(state.offsets[vertex], state.offsets[vertex + 1]):
            bit = state.colors[state.neighbors[arc]] - color
            taken |= 1 << bit if 0 <= bit < _WINDOW else 0


def _is_waiting(dst: int, state: _Coloring) -> bool:
    return state.waiting[dst] > 0


def _tell_color(src: int, dst: int, edge: int, weight: float, state: _Coloring) -> bool:
    color = state.colors[src]
    if color < _WINDOW and not state.taken[dst] >> color & 1:
        atomic.bit_or(state.taken, dst, 1 << color)
    if atomic.add(state.waiting, dst, -1) != 1:
        return False
    state.colors[dst] = _least_free(dst, state)
    return True


def _color_in_order(plain: Graph, ranks: Array) -> Array:
    size, arcs = plain.num_vertices, plain.topology.outgoing
    dtype = arcs.neighbors.dtype
    state = _Coloring(*arcs, ranks, np.empty(size, dtype), np.zeros(size, np.int64), np.empty(size, dtype))
    first = filter(plain, Frontier.all_vertices(plain), _is_first, state)
    traverse(plain, first, _tell_color, state, _is_waiting, direction="push")
    return state.colors


@algorithm(PerVertex("color"), group_sizes("colors"), aliases=("colouring",))
def coloring(graph: Graph, *, device: str | None = None) -> Array:
    """Colour the vertices so that no edge joins two alike.

    The colours are those of the greedy method that takes the largest degree first, with ties in the order
    of `ids`. Direction, weights, loops and repeats are ignored.

    Args:
        graph: The graph.
        device: "cpu", "cuda", "hip" or "opencl". By default it is the current one; see `on_device`.

    Returns:
        Each vertex's colour, counted from 0.

    Example:
        >>> graph = gm.Graph.from_edges([0, 1, 2, 2], [1, 2, 0, 3], directed=False)
        >>> gm.coloring(graph).tolist()
        [1, 2, 0, 1]
    """
    topology, plain = graph.topology, simple(graph, undirected=True)
    ranks = topology.to_internal(inverse_permutation(falling_order(plain.degrees())))
    if current_device():
        from ._coloring_gpu import color_in_order

        return topology.from_internal(color_in_order(plain, ranks))
    return topology.from_internal(_color_in_order(plain, ranks))


@verifier(coloring)
def _verify(graph: Graph, colors: Array) -> None:
    """No edge joins two alike, and each vertex has a neighbour of every lower colour."""
    sources, targets = graph.topology.edge_positions()
    clashes = np.zeros(graph.num_vertices, np.bool_)
    clashes[sources[(colors[sources] == colors[targets]) & (sources != targets)]] = True
    require(graph, ~clashes, "a neighbour has the same colour")
    higher = np.where(colors[sources] > colors[targets], sources, targets)[sources != targets]
    lower, span = (
        np.minimum(colors[sources], colors[targets])[sources != targets],
        int(colors.max(initial=0)) + 1,
    )
    pairs = np.sort(higher.astype(np.int64) * span + lower)  # np.unique would keep Ctrl-C waiting
    seen = pairs[np.diff(pairs, prepend=-1) != 0] // span
    require(graph, np.bincount(seen, minlength=graph.num_vertices) == colors, "a lower colour was free")
