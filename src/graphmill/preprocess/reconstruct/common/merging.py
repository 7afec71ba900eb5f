"""Greedy merging of the pairs that most vertices aggregate together, without a table of all pairs.

A pair belongs to the one of its vertices that fewer rows hold, so a hub is never rescanned for the sake
of a small neighbour. A heap has, for each vertex, a bound on the best pair that it owns. Counts only fall,
so the top is recounted, and merged if it is still the top. Memory is O(m), and the result is that of
counting every pair anew. Rows that are alike are read once, and count as many times as they occur.
"""

from typing import Any, NamedTuple

import numpy as np

from ....graph.csr import Csr, copy_runs, make_csr, offsets_of
from ....graph.grouping import Grouping, count_keys
from ....runtime.arrays import Array
from ....runtime.intrinsics import widen
from ....runtime.jit import helper, kernel
from ....runtime.phases import progress
from .heap import Heap, beats, new_heap, set_key
from .twins import first_twins

_WORK_PER_CALL = 1 << 24
_MADE, _FREE, _WORK = range(3)
_GONE = -1


class _State(NamedTuple):
    offsets: Array
    inputs: Array  # of each row, whose first `lengths` are in use
    lengths: Array
    copies: Array  # how many rows each stands for
    starts: Array  # of each vertex's list of rows in `holders`, which may still name rows that it has left
    ends: Array
    holders: Array
    ranks: Array  # the lower of two owns their pair; negative for a vertex that takes no further part
    tallies: Array
    partners: Array
    pairs: Array
    cells: Array
    heap: Heap
    first_virtual: int
    reuses: bool  # whether a merged vertex, or the new one, may be merged again


@helper
def _tie(one: int, other: int, state: _State) -> int:
    """Lower ids first keep a hierarchy shallow. A single round prefers larger ids, as GraphACT does."""
    high, low = (one, other) if one > other else (other, one)
    return -(high << 31 | low) if state.reuses else high << 31 | low


def _rank(holders: Any, vertex: Any) -> Any:
    """Between equals the larger id owns the pair. It leads in a tie, so a merge outdates few other keys."""
    return holders << 31 | (2**31 - 1 - vertex)


_rank_in_kernel = helper(_rank)


@helper
def _place_in(row: int, vertex: int, state: _State) -> int:
    first, wanted, found = state.offsets[row], np.int32(vertex), np.int32(0)
    for at in range(state.lengths[row]):  # with no early exit, it compares a vector at a time
        found = np.int32(found | (np.int32(at + 1) if state.inputs[first + at] == wanted else np.int32(0)))
    return first + found - 1 if found else _GONE


@helper
def _tally(vertex: int, state: _State) -> int:
    """Count the rows that `vertex` shares with each other vertex. Returns how many `partners` there are."""
    kept, found = state.starts[vertex], 0
    for entry in range(state.starts[vertex], state.ends[vertex]):
        row = state.holders[entry]
        state.cells[_WORK] += state.lengths[row]
        if _place_in(row, vertex, state) != _GONE:
            state.holders[kept] = row
            kept, copies = kept + 1, state.copies[row]
            for place in range(state.offsets[row], state.offsets[row] + state.lengths[row]):
                other = state.inputs[place]
                state.partners[found] = other
                found += state.tallies[other] == 0
                state.tallies[other] += copies
    state.ends[vertex] = kept
    return found


@helper
def _recount(vertex: int, announce: bool, state: _State) -> int:
    """Key `vertex` by the best pair that it owns, and return its partner. `announce` tells other owners."""
    most, best_tie, best = 0, 0, _GONE
    for index in range(_tally(vertex, state)):
        other = widen(state.partners[index])
        count, tie = widen(state.tallies[other]), _tie(vertex, other, state)
        state.tallies[other] = 0
        if state.ranks[other] > state.ranks[vertex]:
            if count > most or (count == most and tie > best_tie):
                most, best_tie, best = count, tie, other
        elif announce and other != vertex and count > 1 and beats(count, tie, other, state.heap):
            set_key(other, count, tie, state.heap)
    set_key(vertex, most, best_tie, state.heap)
    return best


@helper
def _merge(owner: int, partner: int, state: _State) -> int:
    made, cells = state.cells[_MADE], state.cells
    merged = state.first_virtual + made
    state.pairs[made, 0], state.pairs[made, 1], state.starts[merged] = owner, partner, cells[_FREE]
    for entry in range(state.starts[owner], state.ends[owner]):
        row = state.holders[entry]
        place = _place_in(row, partner, state)
        if place != _GONE:
            state.inputs[_place_in(row, owner, state)] = merged
            state.lengths[row] -= 1
            state.inputs[place] = state.inputs[state.offsets[row] + state.lengths[row]]
            state.holders[cells[_FREE]] = row
            cells[_FREE] += 1
    state.ends[merged], cells[_MADE] = cells[_FREE], made + 1
    return merged


@kernel
def _merge_some(state: _State, least: int) -> bool:
    """Whether there is more to do."""
    heap = state.heap
    state.cells[_WORK] = 0
    while state.cells[_MADE] < len(state.pairs) and heap.counts[heap.vertices[0]] >= least:
        if state.cells[_WORK] > _WORK_PER_CALL:
            return True
        vertex, is_new = heap.vertices[0], False
        while True:  # once for the top; then again for the vertex that merging it makes
            partner = _recount(vertex, is_new, state)
            if is_new or heap.vertices[0] != vertex or heap.counts[vertex] < least:
                break
            merged = _merge(vertex, partner, state)
            if not state.reuses:
                for retired in (vertex, partner):
                    state.ranks[retired] = _GONE
                    set_key(retired, 0, 0, heap)
                break
            state.ranks[merged] = _rank_in_kernel(state.ends[merged] - state.starts[merged], merged)
            vertex, is_new = merged, True
    return False


def merge_pairs(rows: Csr, vertices: int, *, capacity: int, least: int, reuses: bool) -> tuple[Csr, Array]:
    """The rows rewritten, and the pairs of up to `capacity` new vertices, numbered from `vertices`.

    No row may hold a vertex twice. A pair is merged if at least `least` rows hold it.
    """
    capacity = min(capacity, len(rows.neighbors) // least)
    if capacity == 0:
        return rows, np.empty((0, 2), np.int32)
    total, twins = vertices + capacity, first_twins(rows)
    counts, copies = count_keys(rows.neighbors, total), count_keys(twins, rows.num_rows)
    lengths = rows.degrees() * (copies > 0)
    rows = make_csr(offsets_of(lengths), rows.neighbors[np.repeat(copies > 0, rows.degrees())])
    entries, by_vertex = len(rows.neighbors), Grouping(rows.neighbors, total)
    holders, sizes = np.empty(2 * entries, np.int32), np.diff(by_vertex.offsets)
    holders[:entries] = by_vertex.arrange(rows.sources())
    state = _State(
        offsets=rows.offsets,
        inputs=rows.neighbors.copy(),
        lengths=lengths,
        copies=copies.astype(np.int32),
        starts=by_vertex.offsets[:-1].copy(),
        ends=by_vertex.offsets[1:].copy(),
        holders=holders,
        ranks=np.where(sizes > 0, _rank(sizes, np.arange(total)), _GONE),
        tallies=np.zeros(total, np.int32),
        partners=np.empty(total + 1, np.int32),
        pairs=np.empty((capacity, 2), np.int32),
        cells=np.array([0, entries, 0]),
        heap=new_heap(counts),
        first_virtual=vertices,
        reuses=reuses,
    )
    while _merge_some(state, least):
        progress(f"{state.cells[_MADE]:,} pairs merged")
    offsets = offsets_of(state.lengths[twins])
    inputs = np.empty(offsets[-1], state.inputs.dtype)
    copy_runs(state.inputs, rows.offsets[twins], state.lengths[twins], inputs, offsets)
    return make_csr(offsets, inputs), state.pairs[: state.cells[_MADE]]
