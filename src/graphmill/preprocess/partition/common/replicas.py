"""The copies of each vertex under a vertex cut, and which of them is its master."""

import numpy as np

from ....runtime.arrays import Array
from ....runtime.jit import kernel
from .groups import deal
from .sets import Sets, add_all, empty_sets, list_members
from .source import UNPLACED, Column, Source


def replica_sets(source: Source, assignment: Column, parts: int) -> Sets:
    sets = empty_sets(source, parts)
    for sources, targets, placed in source.batches([*source.ends, assignment], "finding copies"):
        add_all(sets, sources, placed)
        add_all(sets, targets, placed)
    return sets


@kernel
def _choose_masters(sets: Sets, masters: Array, loads: Array, listed: Array) -> None:
    for vertex in range(len(masters)):
        count = list_members(sets, vertex, listed)
        if count and masters[vertex] == UNPLACED:
            best = listed[0]
            for item in range(1, count):
                if (loads[listed[item]], listed[item]) < (loads[best], best):
                    best = listed[item]
            masters[vertex] = best
            loads[best] += 1


def choose_masters(sets: Sets, masters: Array, parts: int) -> Array:
    """Fill in `masters`: of a vertex's parts, or of all if it has none, the one that owns the fewest."""
    loads = np.bincount(masters[masters != UNPLACED], minlength=parts)
    _choose_masters(sets, masters, loads, np.empty(parts, np.int32))
    deal(np.flatnonzero(masters == UNPLACED), np.zeros(len(masters), np.int32), masters, parts)
    return masters
