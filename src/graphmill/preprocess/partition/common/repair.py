"""Balance enforced after a multilevel library, which may miss its tolerance and knows nothing of groups.

A part that has too many of a group gives up those that lose the fewest neighbours by moving. Then any
vertex moves to where it has more neighbours, if there is room.
"""

import numpy as np

from ....graph.csr import Csr
from ....graph.grouping import falling_order
from ....runtime.arrays import Array, frozen
from ....runtime.jit import helper, kernel
from ....runtime.phases import progress
from .source import Source
from .vertex_stream import Loads, Tally, change_load, count_neighbors, empty_tally, loads_of

_REFINEMENTS = 4
_BATCH = 1 << 16
_RATE, _EVICT, _REFINE = range(3)


@helper
def _best_move(rows: Csr, vertex: int, assignment: Array, loads: Loads, tally: Tally) -> tuple[int, int]:
    """The part with room where the vertex has most neighbours, and how many more than now."""
    group, touched = loads.groups[vertex], count_neighbors(rows, vertex, vertex, assignment, tally)
    sizes, best = loads.sizes[group], loads.winners[group, 1]
    for item in range(touched):
        part = tally.touched[item]
        is_better = (-tally.counts[part], sizes[part], part) < (-tally.counts[best], sizes[best], best)
        if is_better and sizes[part] < loads.caps[group]:
            best = part
    gain = tally.counts[best] - tally.counts[assignment[vertex]]
    for item in range(touched):
        tally.counts[tally.touched[item]] = 0
    return best, gain


@kernel
def _visit(
    task: int, rows: Csr, vertices: Array, assignment: Array, loads: Loads, tally: Tally, gains: Array
) -> None:
    for vertex in vertices:
        group, own = loads.groups[vertex], assignment[vertex]
        if task == _EVICT and loads.sizes[group, own] <= loads.caps[group]:
            continue
        best, gains[vertex] = _best_move(rows, vertex, assignment, loads, tally)
        has_room = loads.sizes[group, best] < loads.caps[group]
        if task == _EVICT or (task == _REFINE and has_room and gains[vertex] > 0):
            change_load(loads, group, own, -1)
            change_load(loads, group, best, 1)
            assignment[vertex] = best


def _fill_empty_parts(rows: Csr, assignment: Array, parts: int) -> None:
    """Each takes one of the vertices of least degree that are not the last of their part."""
    empty = np.flatnonzero(np.bincount(assignment, minlength=parts) == 0)
    if len(empty):
        falling = falling_order(rows.degrees())
        spare = np.delete(falling, np.unique(assignment[falling], return_index=True)[1])
        assignment[spare[::-1][: len(empty)]] = empty


def repair(source: Source, assignment: Array, groups: Array, parts: int, imbalance: float) -> None:
    loads, tally = loads_of(source, groups, assignment, parts, imbalance), empty_tally(parts)
    gains = np.zeros(source.vertices, np.int64)

    def visit(task: int, vertices: Array) -> None:
        for first in range(0, len(vertices), _BATCH):
            progress(f"balancing, {first / len(vertices):.0%}")
            _visit(
                task, source.rows, frozen(vertices[first : first + _BATCH]), assignment, loads, tally, gains
            )

    crowded = np.flatnonzero(loads.sizes[groups, assignment] > loads.caps[groups])
    if len(crowded):
        visit(_RATE, crowded)
        visit(_EVICT, crowded[np.argsort(-gains[crowded], kind="stable")])
        for _ in range(_REFINEMENTS):
            visit(_REFINE, np.arange(source.vertices))
    _fill_empty_parts(source.rows, assignment, parts)
