"""For each vertex, a set of parts: those that hold a copy of it.

With few parts a set is a row of bits. With many, that would take n * k / 8 bytes, so it is a hash table
as large as the vertex's degree needs.
"""

from typing import NamedTuple

import numpy as np

from ....graph.csr import offsets_of
from ....runtime.arrays import NO_INTEGERS, Array, frozen
from ....runtime.intrinsics import prefetch, trailing_zeros
from ....runtime.jit import helper, kernel
from .source import Source

AHEAD = 16
_EMPTY = -1


class Sets(NamedTuple):
    """`words` of `bits` for each vertex; or, if that is 0, its `slots` from `offsets[vertex]`."""

    words: int
    bits: Array
    offsets: Array
    slots: Array


def empty_sets(source: Source, parts: int) -> Sets:
    """With room for a part for each end of an edge."""
    words, size = -(-parts // 64), source.vertices
    what = f"the copies of {size:,} vertices in {parts:,} parts"
    if words > 2:
        offsets = offsets_of(np.minimum(2 * source.degrees(), parts))
        if size + offsets[-1] // 2 < size * words:
            source.require(4 * int(offsets[-1]), what)
            return Sets(0, np.empty(0, np.int64), frozen(offsets), np.full(offsets[-1], _EMPTY, np.int32))
    source.require(8 * size * (words - 1), what)
    return Sets(words, np.zeros(size * words, np.int64), NO_INTEGERS, np.empty(0, np.int32))


@helper
def _slot(sets: Sets, vertex: int, part: int) -> int:
    """Where `part` is, or would go. A table is half empty, or has a slot for every part."""
    first, end = sets.offsets[vertex], sets.offsets[vertex + 1]
    slot = first + part % (end - first)
    while sets.slots[slot] != part and sets.slots[slot] != _EMPTY:
        slot = slot + 1 if slot + 1 < end else first
    return slot


@helper
def has(sets: Sets, vertex: int, part: int) -> bool:
    if sets.words:
        return (sets.bits[vertex * sets.words + (part >> 6)] >> (part & 63)) & 1 == 1
    return sets.slots[_slot(sets, vertex, part)] == part


@helper
def add(sets: Sets, vertex: int, part: int) -> None:
    if sets.words:
        sets.bits[vertex * sets.words + (part >> 6)] |= 1 << (part & 63)
    else:
        sets.slots[_slot(sets, vertex, part)] = part


@helper
def list_members(sets: Sets, vertex: int, out: Array) -> int:
    """Put the vertex's parts at the start of `out`, in no fixed order, and return their number."""
    count = 0
    for word in range(sets.words):
        bits = sets.bits[vertex * sets.words + word]
        while bits:
            out[count] = 64 * word + trailing_zeros(bits)
            bits, count = bits & (bits - 1), count + 1
    if not sets.words:
        for slot in range(sets.offsets[vertex], sets.offsets[vertex + 1]):
            if sets.slots[slot] != _EMPTY:
                out[count] = sets.slots[slot]
                count += 1
    return count


@kernel
def _add_all(sets: Sets, vertices: Array, parts: Array) -> None:
    for item in range(len(vertices)):
        if item + AHEAD < len(vertices):
            prefetch(sets.bits, vertices[item + AHEAD] * sets.words)
        add(sets, vertices[item], parts[item])


def add_all(sets: Sets, vertices: Array, parts: Array) -> None:
    _add_all(sets, frozen(vertices), frozen(parts))


@kernel
def _count_copies(sets: Sets, owners: Array, listed: Array, foreign: Array) -> tuple[int, int]:
    members = vertices = 0
    for vertex in range(len(owners)):
        count = list_members(sets, vertex, listed)
        members, vertices = members + count, vertices + (count > 0)
        for item in range(count):
            foreign[listed[item]] += listed[item] != owners[vertex]
    return members, vertices


def count_copies(sets: Sets, owners: Array, parts: int) -> tuple[Array, int, int]:
    """Each part's copies of vertices that it does not own; the members of all sets; the sets with any."""
    foreign = np.zeros(parts, np.int64)
    members, vertices = _count_copies(sets, frozen(owners), np.empty(parts, np.int32), foreign)
    return foreign, members, vertices
