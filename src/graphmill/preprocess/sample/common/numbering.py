"""Gives each vertex of a batch a row, through a hash table the size of the batch."""

from typing import NamedTuple

import numpy as np

from ....runtime.arrays import Array, index_dtype
from ....runtime.intrinsics import prefetch
from ....runtime.jit import helper, kernel

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_AHEAD = 16


class Table(NamedTuple):
    """A slot holds a row plus one, or 0. `positions` has the vertex of each row."""

    slots: Array
    shift: int
    positions: Array


@helper
def _home(table: Table, vertex: int) -> np.int64:
    return np.int64((np.uint64(vertex) * _GOLDEN) >> np.uint64(table.shift))


@helper
def slot_of(table: Table, vertex: int) -> int:
    """The slot that holds `vertex`, or the free one that would."""
    slot: int = _home(table, vertex)
    while table.slots[slot] and table.positions[table.slots[slot] - 1] != vertex:
        slot = (slot + 1) & (len(table.slots) - 1)
    return slot


@kernel
def _add(table: Table, count: int, vertices: Array, rows: Array, keep_repeats: bool) -> int:
    for index in range(len(vertices)):
        if index + _AHEAD < len(vertices):
            prefetch(table.slots, _home(table, vertices[index + _AHEAD]))
        vertex = vertices[index]
        slot = slot_of(table, vertex)
        if not table.slots[slot]:
            table.positions[count] = vertex
            count += 1
            table.slots[slot] = count
        elif keep_repeats:
            table.positions[count] = vertex
            count += 1
        rows[index] = table.slots[slot] - 1
    return count


class Numbering:
    """Rows for vertices in the order they come. Only `seeds` may repeat: each gets a row of its own."""

    def __init__(self, seeds: Array, room: int = 0) -> None:
        self._start(seeds, len(seeds) + room)

    def _start(self, vertices: Array, capacity: int) -> None:
        bits = (2 * capacity + 1).bit_length()
        positions = np.empty(1 << (bits - 1), np.int64)
        self.table = Table(np.zeros(1 << bits, index_dtype(1 << bits)), 64 - bits, positions)
        self.count: int = _add(self.table, 0, _plain(vertices), np.empty(len(vertices), np.int64), True)

    def reserve(self, more: int) -> None:
        if self.count + more > len(self.table.positions):
            self._start(self.positions, self.count + more)

    def add(self, vertices: Array) -> Array:
        """The row of each of `vertices`; those not seen before get the next ones."""
        self.reserve(len(vertices))
        rows = np.empty(len(vertices), np.int64)
        self.count = _add(self.table, self.count, _plain(vertices), rows, False)
        return rows

    @property
    def positions(self) -> Array:
        return self.table.positions[: self.count]


def distinct(vertices: Array) -> tuple[Array, Array]:
    """Each of `vertices` once, in the order they come, and the index there of each."""
    numbering = Numbering(vertices[:0], len(vertices))
    indices = numbering.add(vertices)
    return numbering.positions, indices


def _plain(vertices: Array) -> Array:
    """The one array type that the kernel is compiled for."""
    return np.require(vertices, np.int64, ["C", "W"])
