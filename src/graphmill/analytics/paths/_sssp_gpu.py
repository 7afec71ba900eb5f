"""Delta-stepping on a GPU.

Result: as `sssp`. Method: its near frontier and far pile, but all threads sweep the pile at once, from
one half of an array into the other. The next threshold is chosen from what the last sweep found.

Paper: Davidson et al., "Work-Efficient Parallel GPU Methods for Single-Source Shortest Paths", IPDPS 2014.
"""

import math
from typing import NamedTuple

import numpy as np

from ...graph.graph import Graph
from ...operators.advance import run_traversal
from ...operators.frontier import Frontier
from ...operators.placement import Placed, empty, full, placed
from ...operators.request import Request
from ...runtime import atomic

_THRESHOLD, _STEP, _DONE, _NEAREST = range(4)  # of `bounds`
_WAITING, _HALF = 0, 1  # of `cells`; the half that is being filled starts at 0 or at the number of vertices


class _Buckets(NamedTuple):
    distances: Placed
    pile: Placed
    in_pile: Placed
    cells: Placed
    bounds: Placed
    delta: float
    adapts: bool


def _wait(vertex: int, state: _Buckets) -> None:
    state.pile[state.cells[_HALF] + atomic.add(state.cells, _WAITING, 1)] = vertex


def _relax_near(src: int, dst: int, edge: int, weight: float, state: _Buckets) -> bool:
    distance = state.distances[src] + weight
    if distance >= state.distances[dst] or distance >= atomic.min(state.distances, dst, distance):
        return False
    if distance <= state.bounds[_THRESHOLD]:
        return True
    if not atomic.exchange(state.in_pile, dst, 1):
        _wait(dst, state)
    return False


def _open_bucket(swept: int, state: _Buckets) -> int:
    waiting = state.cells[_WAITING]
    if state.adapts and 0 < swept < waiting:
        state.bounds[_STEP] *= 2
    elif state.adapts and swept > 8 * waiting:
        state.bounds[_STEP] = max(state.bounds[_STEP] / 2, state.delta)
    start = state.bounds[_NEAREST if swept == 0 else _THRESHOLD]  # an empty bucket: jump the gap
    state.bounds[_DONE] = state.bounds[_THRESHOLD]
    state.bounds[_THRESHOLD], state.bounds[_NEAREST] = start + state.bounds[_STEP], math.inf
    state.cells[_WAITING], state.cells[_HALF] = 0, len(state.distances) - state.cells[_HALF]
    return waiting


def _take_if_near(index: int, state: _Buckets) -> int:
    vertex = state.pile[len(state.distances) - state.cells[_HALF] + index]
    distance = state.distances[vertex]
    if distance <= state.bounds[_THRESHOLD]:  # it may have been improved into an earlier bucket
        return vertex if distance > state.bounds[_DONE] else -1
    _wait(vertex, state)
    if distance < state.bounds[_NEAREST]:
        atomic.min(state.bounds, _NEAREST, distance)
    return -1


def delta_stepping(
    graph: Graph, start: Frontier, distances: Placed, step: float, adapts: bool, direction: str, balance: str
) -> None:
    size, bounds = graph.num_vertices, placed(np.array([step, step, 0, math.inf]))
    pile = empty(2 * size, np.int32), full(size, 0, np.int32), full(2, 0, np.int32)
    request = Request(_relax_near, open_sweep=_open_bucket, sweep=_take_if_near).steered(direction, balance)
    run_traversal(graph, start, request, _Buckets(distances, *pile, bounds, step, adapts))
