"""Rows that are exactly alike, as all are on one side of a complete bipartite graph."""

import numpy as np

from ....graph.csr import Csr
from ....runtime.arrays import Array
from ....runtime.jit import helper, kernel
from ....runtime.random import random_bits


@helper
def _are_alike(rows: Csr, one: int, other: int) -> bool:
    first, shift = rows.offsets[one], rows.offsets[other] - rows.offsets[one]
    if rows.offsets[other + 1] - rows.offsets[one + 1] != shift:
        return False
    differences = 0
    for arc in range(first, rows.offsets[one + 1]):
        differences |= rows.neighbors[arc] ^ rows.neighbors[arc + shift]
    return differences == 0


@kernel
def _find_twins(rows: Csr, table: Array, twins: Array) -> None:
    for row in range(len(twins)):
        digest = 0
        for arc in range(rows.offsets[row], rows.offsets[row + 1]):
            digest = random_bits(digest, rows.neighbors[arc])
        slot = digest % len(table)
        while table[slot] >= 0 and not _are_alike(rows, row, table[slot]):
            slot = (slot + 1) % len(table)
        if table[slot] < 0:
            table[slot] = row
        twins[row] = table[slot]


def first_twins(rows: Csr) -> Array:
    """For each row, the first that has the same entries in the same order."""
    twins = np.empty(rows.num_rows, np.int32)
    _find_twins(rows, np.full(2 * rows.num_rows, -1, np.int32), twins)
    return twins
