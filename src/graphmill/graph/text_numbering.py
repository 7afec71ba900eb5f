"""Number the distinct strings of long Arrow columns.

A hash table that compares strings waits for memory twice on each look-up. This one holds only hashes, so
its look-ups can be prefetched. A second pass, on all threads, compares each string with the one whose number
it got.
"""

import os
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..runtime.arrays import Array, frozen
from ..runtime.intrinsics import prefetch
from ..runtime.jit import kernel
from ..runtime.parallel import parallel
from ..runtime.random import random_bits

_BATCH, _GRAIN, _AHEAD = 1 << 16, 1 << 12, 16


class _Strings(NamedTuple):
    offsets: Array
    data: Array

    @classmethod
    def of(cls, text: Any) -> "_Strings":
        _, offsets, data = text.buffers()
        offsets = np.frombuffer(offsets, np.int64, len(text) + 1, 8 * text.offset)
        return cls(frozen(offsets), frozen(np.frombuffer(data or b"", np.uint8)))


@parallel
def _hash(start: int, stop: int, text: _Strings, key: int, hashes: Array) -> None:
    for item in range(start, stop):
        first, end = text.offsets[item], text.offsets[item + 1]
        mixed = key + end - first
        for at in range(first, end, 8):
            word = 0
            for byte in range(at, min(at + 8, end)):
                word = word << 8 | text.data[byte]
            mixed = random_bits(mixed, word)
        hashes[item] = mixed | 1 << 62  # never 0, which marks a free slot


@kernel
def _look_up(hashes: Array, table: Array, count: int, numbers: Array, new_items: Array) -> int:
    """A slot is a hash and then its number. Returns how many of the hashes were new."""
    mask, new = len(table) - 2, 0
    for item in range(len(hashes)):
        prefetch(table, hashes[min(item + _AHEAD, len(hashes) - 1)] & mask)
        slot = hashes[item] & mask
        while table[slot] != hashes[item] and table[slot] != 0:
            slot = (slot + 2) & mask
        if table[slot] == 0:
            table[slot], table[slot + 1], new_items[new] = hashes[item], count + new, item
            new += 1
        numbers[item] = table[slot + 1]
    return new


@parallel
def _compare(start: int, stop: int, text: _Strings, numbers: Array, known: _Strings, differs: Array) -> None:
    for item in range(start, stop):
        prefetch(known.offsets, numbers[min(item + 2 * _AHEAD, stop - 1)])
        prefetch(known.data, min(known.offsets[numbers[min(item + _AHEAD, stop - 1)]], len(known.data) - 1))
        own, other = text.offsets[item], known.offsets[numbers[item]]
        length = text.offsets[item + 1] - own
        difference = length ^ (known.offsets[numbers[item] + 1] - other)
        for byte in range(0 if difference else length):
            difference |= text.data[own + byte] ^ known.data[other + byte]
        if difference:
            differs[0] = True


def _table_of(known: list[Array], room: int) -> Array:
    table, count = np.zeros(4 << room.bit_length(), np.int64), 0
    for hashes in known:
        count += _look_up(hashes, table, count, *np.empty((2, len(hashes)), np.int32))
    return table


def numbered(chunks: list[Any]) -> tuple[Any, Array] | None:
    """The distinct strings, and each string's place among them. None if two of them shared a hash."""
    batches = [chunk.slice(at, _BATCH) for chunk in chunks for at in range(0, len(chunk), _BATCH)]
    numbers = np.empty(sum(map(len, batches)), np.int32)
    shares = np.split(numbers, np.cumsum(list(map(len, batches)))[:-1])
    key, table, count = int.from_bytes(os.urandom(7)), np.empty(0, np.int64), 0
    known_hashes: list[Array] = []
    known_text = []
    for batch, own in zip(batches, shares, strict=True):
        if 4 * (count + len(batch)) > len(table):
            table = _table_of(known_hashes, count + len(batch))
        hashes, new_items = np.empty(len(batch), np.int64), np.empty(len(batch), np.int32)
        _hash(len(batch), _Strings.of(batch), key, hashes, grain=_GRAIN)
        new_items = new_items[: _look_up(hashes, table, count, own, new_items)]
        known_hashes.append(hashes[new_items])
        known_text.append(batch.take(new_items))
        count += len(new_items)
    distinct, differs = pa.concat_arrays(known_text), np.zeros(1, np.bool_)
    known = _Strings.of(distinct)
    for batch, own in zip(batches, shares, strict=True):
        _compare(len(batch), _Strings.of(batch), own, known, differs, grain=_GRAIN)
    return None if differs[0] else (distinct, numbers)


@parallel
def _leading_bytes(start: int, stop: int, text: _Strings, skipped: int, keys: Array) -> None:
    for item in range(start, stop):
        first, word = text.offsets[item] + skipped, 0
        for byte in range(first, first + 8):
            word = word << 8 | (text.data[byte] if byte < text.offsets[item + 1] else 0)
        keys[item] = word


def sorter_of(text: Any) -> Array:
    """By the eight bytes after those that all share, and only where these tie by whole strings."""
    least, greatest = (one.as_py().encode() for one in pc.min_max(text).values())
    keys = np.empty(len(text), np.int64)
    shared = len(os.path.commonprefix([least, greatest]))  # noqa: RUF071
    _leading_bytes(len(text), _Strings.of(text), shared, keys)
    order = np.argsort(keys.view(np.uint64))
    keys = keys[order]
    is_tie = keys[1:] == keys[:-1]
    tied = np.flatnonzero(np.append(is_tie, False) | np.append(False, is_tie))
    order[tied] = order[tied][pc.sort_indices(text.take(order[tied])).to_numpy()]
    return order
