"""Core numbers.

Result: for each vertex, the largest k such that it lies in a subgraph whose degrees are all at least k.

Method: peel the vertices of least degree. Removing one lowers its neighbours' degrees, and those that
fall to k are peeled in the next round. When none is left at k, a scan of the survivors finds the next k.

Paper: Kabir and Madduri, "Parallel k-Core Decomposition on Multicore Platforms", IPDPSW 2017.
"""

from typing import NamedTuple

import numpy as np

from ...graph.graph import Graph, require_graph
from ...graph.views import simple
from ...operators.advance import traverse
from ...operators.frontier import VERTICES, Frontier
from ...runtime import atomic
from ...runtime.arrays import Array
from ...runtime.gpu.choice import on_device
from ..declaration import algorithm, verifier
from ..results import (
    PerVertex,
    one_fact,
)
from ..verification import require, simple_matrix, survivors

_LEVEL, _SURVIVORS = 0, 1


class _Peeling(NamedTuple):
    degrees: Array  # which end as the core numbers
    survivors: Array
    cells: Array


def _survives(dst: int, state: _Peeling) -> bool:
    return state.degrees[dst] > state.cells[_LEVEL]


def _lose_neighbor(src: int, dst: int, edge: int, weight: float, state: _Peeling) -> bool:
    before = atomic.add(state.degrees, dst, -1)
    if before <= state.cells[_LEVEL]:  # another thread got there first
        atomic.add(state.degrees, dst, 1)
    return before == state.cells[_LEVEL] + 1


def _next_level(queue: Array, state: _Peeling) -> int:
    peeled, least, left, taken = state.cells[_LEVEL], len(state.degrees), 0, 0
    for index in range(state.cells[_SURVIVORS]):
        vertex = state.survivors[index]
        degree = state.degrees[vertex]
        state.survivors[left] = vertex
        left += degree > peeled
        if peeled < degree <= least:
            taken = taken if degree == least else 0
            queue[taken], least = vertex, degree
            taken += 1
    state.cells[_LEVEL], state.cells[_SURVIVORS] = least, left
    return taken


def _peel(plain: Graph) -> Array:
    size, dtype = plain.num_vertices, plain.topology.outgoing.neighbors.dtype
    degrees = plain.topology.out_degrees.astype(dtype)
    least = int(degrees.min(initial=size))
    state = _Peeling(degrees, np.arange(size, dtype=dtype), np.array([least, size]))
    start = Frontier(plain, VERTICES, np.flatnonzero(degrees == least), distinct=True)
    traverse(plain, start, _lose_neighbor, state, _survives, refill=_next_level, direction="push")
    return degrees


@algorithm(PerVertex("core"), one_fact("max_core", lambda cores: int(cores.max(initial=0))))
def core_numbers(graph: Graph, *, device: str | None = None) -> Array:
    """Find the deepest k-core that each vertex lies in.

    Direction, weights, loops and repeats are ignored.

    Args:
        graph: The graph.
        device: "cpu", "cuda", "hip" or "opencl". By default it is the current one; see `on_device`.

    Returns:
        For each vertex, the largest k such that it lies in a subgraph whose degrees are all at least k.

    Example:
        >>> graph = gm.Graph.from_edges([0, 1, 2, 2], [1, 2, 0, 3], directed=False)
        >>> gm.core_numbers(graph).tolist()
        [2, 2, 2, 1]
    """
    topology, plain = require_graph(graph), simple(graph, undirected=True)
    with on_device(device) as gpu:
        if gpu:
            from ._cores_gpu import peel

            return topology.from_internal(peel(plain, _lose_neighbor, _survives))
        return topology.from_internal(_peel(plain))


@verifier(core_numbers)
def _verify(graph: Graph, cores: Array) -> None:
    """Each vertex has that many neighbours as deep, and all can be peeled."""
    matrix = simple_matrix(graph, undirected=True)
    arcs = matrix.tocoo()
    support = np.bincount(arcs.row[cores[arcs.col] >= cores[arcs.row]], minlength=graph.num_vertices)
    require(graph, (support >= cores) & (cores >= 0), "too few neighbours have so high a core number")
    matrix.data = cores[arcs.col] == cores[arcs.row]
    matrix.eliminate_zeros()
    require(graph, ~survivors(matrix, support - cores), "it lies in a higher core")
