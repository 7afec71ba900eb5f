"""Groups of vertices, each named by its smallest id."""

from typing import NamedTuple

import numpy as np

from ...graph.graph import Graph
from ...graph.grouping import inverse_permutation, take
from ...operators.elementwise import for_each
from ...operators.frontier import Frontier
from ...runtime import atomic
from ...runtime.arrays import Array, frozen, index_dtype
from ...runtime.gpu.choice import CPU, on_device


class _Naming(NamedTuple):
    groups: Array
    id_ranks: Array
    smallest: Array


def _offer_rank(vertex: int, state: _Naming) -> None:
    if state.id_ranks[vertex] < state.smallest[state.groups[vertex]]:
        atomic.min(state.smallest, state.groups[vertex], state.id_ranks[vertex])


def id_ranks(graph: Graph) -> Array:
    """For each internal vertex, how many ids are smaller than its own."""
    sorter, size = graph.id_index.sorter, graph.num_vertices
    ranks = np.arange(size, dtype=index_dtype(size)) if sorter is None else inverse_permutation(sorter)
    return graph.topology.to_internal(ranks)


def ids_of_ranks(graph: Graph, ranks: Array) -> Array:
    sorter = graph.id_index.sorter
    return take(graph.ids, ranks if sorter is None else take(sorter, ranks))


def smallest_ids(graph: Graph, groups: Array, *, roots_are_least: bool = False) -> Array:
    """`groups` is an internal array of numbers below n; `roots_are_least` if each is its least member."""
    topology = graph.topology
    if roots_are_least and topology.order is None and graph.id_index.sorter is None:
        return take(graph.ids, groups)
    ranks = frozen(id_ranks(graph))
    state = _Naming(groups.astype(ranks.dtype, copy=False), ranks, np.full_like(ranks, len(ranks)))
    with on_device(CPU):  # ids are the host's
        for_each(graph, Frontier.all_vertices(graph), _offer_rank, state)
    return ids_of_ranks(graph, take(state.smallest, topology.from_internal(state.groups)))
