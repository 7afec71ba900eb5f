"""Core numbers.

Result: for each vertex, the largest k such that it lies in a subgraph whose degrees are all at least k.

Method: peel the vertices of least degree. Removing one lowers its neighbours' degrees, and those that
fall to k are peeled in the next round. When none is left at k, a scan of the survivors takes those at
k + 1. If there are none, it has found the next k.

Paper: Kabir and Madduri, "Parallel k-Core Decomposition on Multicore Platforms", IPDPSW 2017.
"""

from typing import NamedTuple

import numpy as np

from ...graph.graph import Graph
from ...graph.views import kept, simple
from ...operators import pile
from ...operators.advance import Refill, traverse
from ...operators.frontier import VERTICES, Frontier
from ...operators.placement import Placed, placed, to_host
from ...runtime import atomic
from ...runtime.arrays import Array
from ..declaration import algorithm, verifier
from ..results import PerVertex, one_fact
from ..verification import require, simple_matrix, survivors

_LEVEL, _LEAST = 0, 1  # of `cells`; the least degree above the level, as the last scan saw it


class _Peeling(NamedTuple):
    degrees: Placed  # which end as the core numbers
    survivors: pile.Pile
    cells: Placed


def _survives(dst: int, state: _Peeling) -> bool:
    return state.degrees[dst] > state.cells[_LEVEL]


def _lose_neighbor(src: int, dst: int, edge: int, weight: float, state: _Peeling) -> bool:
    before = atomic.add(state.degrees, dst, -1)
    if before <= state.cells[_LEVEL]:  # another thread got there first
        atomic.add(state.degrees, dst, 1)
    return before == state.cells[_LEVEL] + 1


def _begin_level(taken: int, state: _Peeling) -> int:
    size, least = len(state.degrees), state.cells[_LEAST]
    if taken >= 0 and least == size:  # no degree was above the last level
        return 0
    state.cells[_LEVEL] = least if taken == 0 else state.cells[_LEVEL] + 1
    state.cells[_LEAST] = size
    return pile.turn_over(state.survivors)


def _take_if_at_level(index: int, state: _Peeling) -> int:
    vertex = pile.vertex_at(index, state.survivors)
    degree = state.degrees[vertex]
    if degree <= state.cells[_LEVEL]:
        return vertex if degree == state.cells[_LEVEL] else -1
    pile.put_back(vertex, state.survivors)
    if degree < state.cells[_LEAST]:
        atomic.min(state.cells, _LEAST, degree)
    return -1


def _first_level(degrees: Array) -> tuple[int, Array]:
    least = int(degrees.min(initial=len(degrees)))
    return least, np.flatnonzero(degrees == least).astype(degrees.dtype)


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
    topology, plain = graph.topology, simple(graph, undirected=True)
    degrees = plain.topology.out_degrees.astype(topology.vertex_dtype)
    least, first = kept(plain, "first core level", lambda: _first_level(degrees))
    state = _Peeling(placed(degrees), pile.pile_of_all(plain), placed(np.array([least, 0], degrees.dtype)))
    start, refill = Frontier(plain, VERTICES, first, distinct=True), Refill(_begin_level, _take_if_at_level)
    traverse(plain, start, _lose_neighbor, state, _survives, refill=refill, direction="push")
    return topology.from_internal(to_host(state.degrees))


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
