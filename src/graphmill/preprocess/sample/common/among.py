"""The arcs from a set of vertices into some rows: what layer-wise and subgraph samplers keep.

A row is scanned, unless it is so long that searching it for each vertex of the set is quicker.
"""

import numpy as np

from ....runtime.arrays import Array
from ....runtime.jit import helper, kernel
from .arcs import Arcs
from .drawing import Picks, empty_picks
from .numbering import Numbering, Table, slot_of

_SCANS_PER_SEARCH = 32
_SIEVE_PER_MEMBER = 32  # most arcs miss the set, and a sparse sieve says so without a mispredicted branch


@helper
def _first_from(neighbors: Array, low: int, high: int, vertex: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        if neighbors[middle] < vertex:
            low = middle + 1
        else:
            high = middle
    return low


@helper
def _put(out: Picks, count: int, member: int, row: int, arc: int) -> int:
    if count < len(out.sources):
        out.sources[count], out.owners[count], out.edges[count] = member, row, arc
    return count + 1


@kernel
def _collect(
    arcs: Arcs, rows: Array, table: Table, members: int, sieve: Array, out: Picks, row: int, count: int
) -> tuple[int, int]:
    """Goes on from `row` and `count`. Returns how far it got before `out` was full."""
    while row < len(rows):
        before, start, stop = count, arcs.offsets[rows[row]], arcs.offsets[rows[row] + 1]
        if stop - start > members * _SCANS_PER_SEARCH:
            for member in range(members):
                vertex = table.positions[member]
                if table.slots[slot_of(table, vertex)] == member + 1:  # not a seed's repeat
                    arc = _first_from(arcs.neighbors, start, stop, vertex)
                    while arc < stop and arcs.neighbors[arc] == vertex:
                        count, arc = _put(out, count, member, row, arc), arc + 1
        else:
            for arc in range(start, stop):
                if sieve[arcs.neighbors[arc] & (len(sieve) - 1)]:
                    member = table.slots[slot_of(table, arcs.neighbors[arc])] - 1
                    if member >= 0:
                        count = _put(out, count, member, row, arc)
        if count > len(out.sources):
            return row, before
        row += 1
    return row, count


def arcs_among(arcs: Arcs, members: Numbering, rows: Array) -> Picks:
    """Sources are rows of `members`, owners index `rows`, and every weight is 1."""
    sieve = np.zeros(1 << (members.count * _SIEVE_PER_MEMBER // 2).bit_length(), np.bool_)
    sieve[members.positions & (len(sieve) - 1)] = True
    out, row, count = empty_picks(8 * len(rows)), 0, 0
    while True:
        row, count = _collect(arcs, rows, members.table, members.count, sieve, out, row, count)
        if row == len(rows):
            sources, owners = out.sources[:count].copy(), out.owners[:count].copy()
            return Picks(
                sources, owners, arcs.edges[out.edges[:count]].astype(np.int64), np.ones(count, "f4")
            )
        full, out = out, empty_picks(4 * len(out.sources))
        for old, new in zip(full[:3], out[:3], strict=True):
            new[:count] = old[:count]
