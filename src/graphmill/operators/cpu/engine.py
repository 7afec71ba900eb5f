"""The engine for a graph in memory, on the CPU's threads."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from ...graph.graph import Graph
from ...runtime.arrays import Array
from ...runtime.portable import portable_state
from ..frontier import VERTICES, Frontier
from . import elementwise, neighbor_sum, traversal


class CpuEngine:
    streams_arcs = False
    refills_in_order = True

    run_rounds = staticmethod(traversal.run_rounds)
    sum_neighbors = staticmethod(neighbor_sum.sum_neighbors)
    for_each = staticmethod(elementwise.for_each)
    filter = staticmethod(elementwise.filter)
    partial_results = staticmethod(elementwise.partial_results)
    scan = staticmethod(elementwise.scan)
    uniquify = staticmethod(elementwise.uniquify)

    def joined(self, graph: Graph, one: Frontier, other: Frontier) -> Frontier:
        return Frontier(graph, VERTICES, np.concatenate([one.items, other.items]), distinct=False)

    def placed(self, array: Array) -> Array:
        return array

    resident = placed

    def empty(self, size: int, dtype: Any) -> Array:
        return np.empty(size, dtype)

    def full(self, size: int, value: Any, dtype: Any) -> Array:
        return np.full(size, value, dtype) if value else np.zeros(size, dtype)

    def counting(self, size: int, dtype: Any) -> Array:
        return np.arange(size, dtype=dtype)

    def put(self, array: Array, frontier: Frontier, value: Any) -> None:
        array[frontier.items] = value

    def check_state(self, state: Any) -> None:
        portable_state(state)

    def holding(self) -> AbstractContextManager[None]:
        return nullcontext()
