"""Vertices move to the best community among their neighbours: the core of Louvain and label propagation.

A community is worth the weight of the edges to it, less `penalty` times both volumes. Only vertices whose
neighbourhood changed are looked at again. To be parallel and still repeatable, the active vertices go in
blocks of chunks: a chunk sees its own moves at once, and those of the others after the block.
If that has not come to rest after some sweeps, one thread finishes it from a queue.
"""

from typing import NamedTuple

import numpy as np

from ...graph.csr import Csr
from ...operators.lanes import for_each_task, lane_count
from ...runtime.arrays import NO_FLOATS, Array, frozen
from ...runtime.phases import progress

_CHUNK = 256
_BLOCKS = 16  # to a sweep, so that few neighbours decide at the same time
_SERIAL_BELOW = 1 << 14
_PARALLEL_SWEEPS = 30  # neighbours can chase each other in parallel; one thread always comes to rest
_MOST_SWEEPS = 50
_ARCS_PER_CALL = 1 << 22
_TURN, _END = 0, 1
_SMALLEST_GAIN = 1e-12


class _Moving(NamedTuple):
    offsets: Array
    neighbors: Array
    weights: Array
    volumes: Array
    labels: Array
    proposals: Array
    community_volumes: Array
    is_active: Array
    tables: Array  # for each lane and community: the weight to it, and this chunk's change to its volume
    touched: Array
    block: Array
    chunk: int
    penalty: float
    key: int


def _tie_breaker(community: int, key: int) -> int:
    mixed = (community * 1103515245 + key) & 0x7FFFFFFF
    return ((mixed ^ mixed >> 15) * 277803737) & 0x7FFFFFFF


def _best_community(vertex: int, low: int, high: int, lane: int, state: _Moving) -> int:
    """The vertices from `low` to `high` are this chunk's, so their proposals hold already."""
    found = 0
    for arc in range(state.offsets[vertex], state.offsets[vertex + 1]):
        other = state.neighbors[arc]
        community = state.proposals[other] if low <= other <= high else state.labels[other]
        weight = (state.weights[arc] if len(state.weights) else 1.0) * (other != vertex)
        state.touched[lane, found] = community
        found += (state.tables[lane, community, 0] == 0) & (weight > 0)
        state.tables[lane, community, 0] += weight
    own, volume = state.labels[vertex], state.volumes[vertex]
    cost = state.penalty * volume
    own_volume = state.community_volumes[own] + state.tables[lane, own, 1] - volume
    best, best_tie = own, 1 << 31
    best_worth = state.tables[lane, own, 0] - cost * own_volume + _SMALLEST_GAIN * volume
    for index in range(found):
        community = state.touched[lane, index]
        worth = state.tables[lane, community, 0]
        state.tables[lane, community, 0] = 0
        if worth >= best_worth and community != own:
            worth -= cost * (state.community_volumes[community] + state.tables[lane, community, 1])
            tie = _tie_breaker(community, state.key)
            if worth > best_worth or (worth == best_worth and tie > best_tie):
                best, best_worth, best_tie = community, worth, tie
    return best


def _propose(task: int, lane: int, state: _Moving) -> None:
    first, last = task * state.chunk, min((task + 1) * state.chunk, len(state.block))
    low, high = min(state.block[first], state.block[last - 1]), max(state.block[first], state.block[last - 1])
    for index in range(first, last):
        vertex = state.block[index]
        own, best = state.labels[vertex], _best_community(vertex, low, high, lane, state)
        if best != own:
            state.proposals[vertex] = best
            state.tables[lane, own, 1] -= state.volumes[vertex]
            state.tables[lane, best, 1] += state.volumes[vertex]
    for index in range(first, last):
        vertex = state.block[index]
        if state.proposals[vertex] != state.labels[vertex]:
            state.tables[lane, state.labels[vertex], 1] = state.tables[lane, state.proposals[vertex], 1] = 0


def _commit(task: int, lane: int, state: _Moving) -> None:
    """On one thread, so that volumes add up in one order. It leaves the movers at the block's front."""
    movers = 0
    for index in range(len(state.block)):
        vertex = state.block[index]
        own, best = state.labels[vertex], state.proposals[vertex]
        state.is_active[vertex], state.block[index] = False, -1
        if own != best:
            state.community_volumes[own] -= state.volumes[vertex]
            state.community_volumes[best] += state.volumes[vertex]
            state.labels[vertex], state.block[movers] = best, vertex
            movers += 1


def _wake_neighbors(task: int, lane: int, state: _Moving) -> None:
    vertex = state.block[task]
    for arc in range(state.offsets[vertex], state.offsets[vertex + 1]):
        other = state.neighbors[arc]
        if not state.is_active[other] and state.labels[other] != state.labels[vertex]:
            state.is_active[other] = True


class _Settling(NamedTuple):
    moving: _Moving
    ring: Array  # a queue of the active vertices
    cells: Array


def _settle_some(task: int, lane: int, state: _Settling) -> None:
    """Without a penalty, so volumes are not kept up."""
    moving, ring, cells = state
    budget = _ARCS_PER_CALL
    while cells[_TURN] < cells[_END] and budget > 0:
        vertex = ring[cells[_TURN] % len(ring)]
        cells[_TURN] += 1
        budget -= 1 + moving.offsets[vertex + 1] - moving.offsets[vertex]
        best, moving.is_active[vertex] = _best_community(vertex, 0, -1, lane, moving), False
        if best != moving.labels[vertex]:
            moving.labels[vertex] = best
            for arc in range(moving.offsets[vertex], moving.offsets[vertex + 1]):
                other = moving.neighbors[arc]
                if not moving.is_active[other] and moving.labels[other] != best:
                    moving.is_active[other], ring[cells[_END] % len(ring)] = True, other
                    cells[_END] += 1


def _settle(arcs: Csr, moving: _Moving) -> None:
    """Labels travel from heavy edges to light ones, so in that order one pass takes them all the way."""
    heaviest = np.zeros(arcs.num_rows)
    if len(moving.weights):
        rows = arcs.sources()
        np.maximum.at(heaviest, rows, moving.weights * (rows != arcs.neighbors))
    moving.is_active[:] = True
    state = _Settling(moving, np.argsort(-heaviest, kind="stable"), np.array([0, arcs.num_rows]))
    while waiting := state.cells[_END] - state.cells[_TURN]:
        progress(f"{waiting:,} vertices active")
        for_each_task(_settle_some, 1, 1, state)


def move_locally(
    arcs: Csr,
    weights: Array | None,
    volumes: Array,
    penalty: float,
    key: int,
    enough: float = 0,
) -> Array:
    """Each vertex's community, once at most the share `enough` of vertices might still move.

    A share above 0 may not be reached, since the sweeps are limited. A share of 0 needs a `penalty` of 0.
    """
    size, dtype = arcs.num_rows, arcs.neighbors.dtype
    lanes, labels = lane_count(size, 20 * size), np.arange(size, dtype=dtype)
    state = _Moving(
        *arcs,
        NO_FLOATS if weights is None else frozen(weights),
        frozen(volumes),
        labels,
        labels.copy(),
        volumes.copy(),
        arcs.degrees() > 0,
        np.zeros((lanes, size, 2)),
        np.empty((lanes, size + 1), dtype),
        np.empty(0, np.int64),
        _CHUNK,
        float(penalty),
        key & 0x7FFFFFFF,
    )
    sweep = 0
    while len(active := np.flatnonzero(state.is_active)) > (enough * size if sweep else 0):
        if sweep == _MOST_SWEEPS:
            if not enough:
                _settle(arcs, state)
            break
        sweep += 1
        if sweep > _PARALLEL_SWEEPS and sweep % 2:  # along rising weights, a label travels well only one way
            active = active[::-1].copy()
        progress(f"sweep {sweep}, {len(active):,} vertices active")
        is_serial = len(active) < _SERIAL_BELOW or sweep > _PARALLEL_SWEEPS
        for block in np.array_split(active, 1 if is_serial else _BLOCKS):
            state = state._replace(block=block, chunk=len(block) if is_serial else _CHUNK)
            tasks = -(-len(block) // state.chunk)
            for_each_task(_propose, tasks, min(lanes, tasks), state)
            for_each_task(_commit, 1, 1, state)
            for_each_task(_wake_neighbors, int(np.count_nonzero(block >= 0)), lanes, state, batch=_CHUNK)
    return labels
