"""Core numbers on a GPU.

Result: as `core_numbers`. Method: its peeling, but all threads sweep the degrees at once for the next
level. A sweep that finds no vertex at its level has found the least degree above it.

Paper: Kabir and Madduri, "Parallel k-Core Decomposition on Multicore Platforms", IPDPSW 2017.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...graph.graph import Graph
from ...operators.advance import run_traversal
from ...operators.placement import Placed, placed, to_host
from ...operators.request import Request
from ...runtime import atomic
from ...runtime.arrays import Array

_LEVEL, _LEAST = 0, 1


class _Peeling(NamedTuple):
    degrees: Placed
    cells: Placed


def _open_level(swept: int, state: _Peeling) -> int:
    size, least = len(state.degrees), state.cells[_LEAST]
    if swept >= 0 and least == size:  # no degree was above the last level
        return 0
    state.cells[_LEVEL] = least if swept == 0 else state.cells[_LEVEL] + 1
    state.cells[_LEAST] = size
    return size


def _take_if_at_level(vertex: int, state: _Peeling) -> int:
    degree = state.degrees[vertex]
    if state.cells[_LEVEL] < degree < state.cells[_LEAST]:
        atomic.min(state.cells, _LEAST, degree)
    return vertex if degree == state.cells[_LEVEL] else -1


def peel(plain: Graph, lose_neighbor: Callable[..., Any], survives: Callable[..., Any]) -> Array:
    state = _Peeling(placed(plain.topology.out_degrees.astype(np.int32)), placed(np.array([-1, 0], np.int32)))
    request = Request(lose_neighbor, survives, open_sweep=_open_level, sweep=_take_if_at_level)
    run_traversal(plain, [], request, state)
    return to_host(state.degrees)
