"""Vertices placed one at a time, each beside its neighbours unless their part is heavy.

Only the neighbours' parts and the lightest part can win, and a tournament keeps the lightest. So a pass
takes O(m + n log k), not O(m + nk).
"""

from typing import NamedTuple

import numpy as np

from ....graph.csr import Csr
from ....runtime.arrays import Array, frozen
from ....runtime.intrinsics import prefetch
from ....runtime.jit import helper, kernel
from .groups import capacities, group_loads
from .source import UNPLACED, Source

GROWTH_IMBALANCE = 1.1  # for new vertices, where the method has no cap of its own
_AHEAD = 32


class Loads(NamedTuple):
    """A row of `sizes` for each group. Node i of its `winners` has the lighter of nodes 2i and 2i + 1."""

    groups: Array
    caps: Array
    sizes: Array
    winners: Array


class Tally(NamedTuple):
    """How many neighbours each part has, and which parts have any."""

    counts: Array
    touched: Array


@helper
def _play(loads: Loads, group: int, node: int) -> None:
    one, other = loads.winners[group, 2 * node], loads.winners[group, 2 * node + 1]
    is_lighter = (loads.sizes[group, one], one) < (loads.sizes[group, other], other)
    loads.winners[group, node] = one if is_lighter else other


@kernel
def _play_all(loads: Loads) -> None:
    groups, parts = loads.sizes.shape
    for group in range(groups):
        for part in range(parts):
            loads.winners[group, parts + part] = part
        for node in range(parts - 1, 0, -1):
            _play(loads, group, node)


def loads_of(source: Source, groups: Array, assignment: Array, parts: int, imbalance: float) -> Loads:
    caps = capacities(groups, parts, imbalance)
    source.require(16 * parts * (len(caps) + 1), f"the loads of {parts:,} parts")
    sizes = group_loads(groups, assignment, parts)
    loads = Loads(frozen(groups), caps, sizes, np.empty((len(caps), 2 * parts), np.int32))
    _play_all(loads)
    return loads


def empty_tally(parts: int) -> Tally:
    return Tally(np.zeros(parts, np.int64), np.empty(parts + 1, np.int32))


@helper
def change_load(loads: Loads, group: int, part: int, change: int) -> None:
    loads.sizes[group, part] += change
    node = (loads.sizes.shape[1] + part) >> 1
    while node:
        _play(loads, group, node)
        node >>= 1


@helper
def count_neighbors(rows: Csr, row: int, vertex: int, assignment: Array, tally: Tally) -> int:
    """Fill the tally, whose counts are 0, and return how many parts were touched."""
    touched, last = 0, len(rows.neighbors) - 1
    for arc in range(rows.offsets[row], rows.offsets[row + 1]):
        prefetch(assignment, rows.neighbors[arc + _AHEAD if arc + _AHEAD < last else last])
        part = assignment[rows.neighbors[arc]]
        if part != UNPLACED and rows.neighbors[arc] != vertex:
            tally.touched[touched] = part
            touched += tally.counts[part] == 0
            tally.counts[part] += 1
    return touched


@helper
def _score(neighbors: int, size: int, cap: int, penalties: Array, group: int, power: float) -> float:
    if len(penalties):
        return neighbors - penalties[group] * size**power
    return float(neighbors * (cap - size))


@kernel
def _place(
    first: int,
    rows: Csr,
    is_free: Array,
    assignment: Array,
    loads: Loads,
    tally: Tally,
    rule: tuple[Array, float],
) -> None:
    penalties, power = rule
    for row in range(len(rows.offsets) - 1):
        vertex = first + row
        if not is_free[vertex]:
            continue
        group = loads.groups[vertex]
        if len(penalties) and assignment[vertex] != UNPLACED:
            change_load(loads, group, assignment[vertex], -1)
        touched, cap = count_neighbors(rows, row, vertex, assignment, tally), loads.caps[group]
        best = loads.winners[group, 1]
        most = _score(tally.counts[best], loads.sizes[group, best], cap, penalties, group, power)
        for item in range(touched):
            part = tally.touched[item]
            size = loads.sizes[group, part]
            score = _score(tally.counts[part], size, cap, penalties, group, power)
            if size < cap and (-score, size, part) < (-most, loads.sizes[group, best], best):
                best, most = part, score
            tally.counts[part] = 0
        assignment[vertex] = best
        change_load(loads, group, best, 1)


def stream_vertices(
    source: Source,
    assignment: Array,
    groups: Array,
    parts: int,
    imbalance: float,
    passes: int = 1,
    fennel: tuple[Array, float] | None = None,
) -> None:
    """Place the UNPLACED vertices by LDG's score; or by Fennel's, given each group's factor and the power.

    On a later pass a neighbour counts where it was last put. LDG's loads start again, and Fennel's go on.
    """
    is_free, tally = frozen(assignment == UNPLACED), empty_tally(parts)
    for number in range(passes):
        counted = assignment if fennel else np.where(is_free, np.int32(UNPLACED), assignment)
        loads = loads_of(source, groups, counted, parts, imbalance)
        for first, rows in source.row_batches(f"pass {number + 1} of {passes}"):
            _place(first, rows, is_free, assignment, loads, tally, fennel or (np.empty(0), 0.0))
