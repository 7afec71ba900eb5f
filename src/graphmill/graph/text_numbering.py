"""Number the distinct strings of long Arrow columns.

A hash table that compares strings waits for memory twice on each look-up. This one holds keys of two words,
so its look-ups can be prefetched. A short string is its own key. A longer one is hashed, and a second pass
compares it with the string whose number it got. All threads look a batch up, and one then adds what is new.
"""

import os
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..runtime.arrays import Array, frozen
from ..runtime.intrinsics import prefetch
from ..runtime.jit import helper, kernel
from ..runtime.parallel import parallel
from ..runtime.random import random_bits
from .text_words import word_at, word_before

_BATCH, _GRAIN, _AHEAD = 1 << 16, 1 << 11, 16
_LONGEST_KEY = 15  # bytes. The sixteenth holds one more than the length, so that only a free slot has 0


class _Strings(NamedTuple):
    offsets: Array
    data: Array

    @classmethod
    def of(cls, text: Any) -> "_Strings":
        _, offsets, data = text.buffers()
        offsets = np.frombuffer(offsets, np.int64, len(text) + 1, 8 * text.offset)
        return cls(frozen(offsets), frozen(np.frombuffer(data or b"", np.uint8)))


@helper
def _key(text: _Strings, item: int, salt: int) -> tuple[int, int]:
    first, end = text.offsets[item], text.offsets[item + 1]
    if end - first <= _LONGEST_KEY:
        second = word_before(text.data, first + 8, end) | (end - first + 1) << 56
        return word_before(text.data, first, end), second
    for at in range(first, end - 8, 8):
        salt = random_bits(salt, word_at(text.data, at))
    return random_bits(salt, word_at(text.data, end - 8)), first - end


@helper
def _home(table: Array, salt: int, first: int, second: int) -> int:
    return random_bits(second * (salt | 1), first) & len(table) // 3 - 1


@helper
def _probe(table: Array, slot: int, first: int, second: int) -> int:
    """Where the key is in the table, or else would go. A slot is a key and then one more than its number."""
    at = 3 * slot
    while table[at + 1] != 0 and (table[at] ^ first) | (table[at + 1] ^ second) != 0:
        at = at + 3 if at + 3 < len(table) else 0
    return at


@parallel
def _look_up(start: int, stop: int, text: _Strings, table: Array, salt: int, keys: Array, out: Array) -> None:
    """`keys` gets each item's key and home, and `out` its number or -1."""
    for item in range(start, stop):
        first, second = _key(text, item, salt)
        keys[item, 0], keys[item, 1], keys[item, 2] = first, second, _home(table, salt, first, second)
    for item in range(start, stop):
        ahead = 3 * keys[min(item + _AHEAD, stop - 1), 2]
        prefetch(table, ahead)
        prefetch(table, ahead + 5)  # the end of the next slot
        out[item] = table[_probe(table, keys[item, 2], keys[item, 0], keys[item, 1]) + 2] - 1


@kernel
def _add(keys: Array, unknown: Array, table: Array, count: int, numbers: Array) -> int:
    """Number the `unknown` items. The first of each string moves to the front; returns how many those are."""
    new = 0
    for place in range(len(unknown)):
        prefetch(table, 3 * keys[unknown[min(place + _AHEAD, len(unknown) - 1)], 2])
        item = unknown[place]
        at = _probe(table, keys[item, 2], keys[item, 0], keys[item, 1])
        if table[at + 1] == 0:
            unknown[new], new = item, new + 1
            table[at], table[at + 1], table[at + 2] = keys[item, 0], keys[item, 1], count + new
        numbers[item] = table[at + 2] - 1
    return new


@kernel
def _move(old: Array, table: Array, salt: int) -> None:
    for slot in range(0, len(old), 3):
        first, second = old[slot], old[slot + 1]
        if second:
            at = _probe(table, _home(table, salt, first, second), first, second)
            table[at], table[at + 1], table[at + 2] = first, second, old[slot + 2]


@parallel
def _compare(start: int, stop: int, text: _Strings, numbers: Array, known: _Strings, differs: Array) -> None:
    """Equal keys mean equal lengths."""
    for item in range(start, stop):
        prefetch(known.offsets, numbers[min(item + 2 * _AHEAD, stop - 1)])
        prefetch(known.data, min(known.offsets[numbers[min(item + _AHEAD, stop - 1)]], len(known.data) - 1))
        end, shift = text.offsets[item + 1], known.offsets[numbers[item]] - text.offsets[item]
        for at in range(text.offsets[item], end, 8):
            if word_before(text.data, at, end) != word_before(known.data, at + shift, end + shift):
                differs[0] = True


def numbered(chunks: list[Any]) -> tuple[Any, Array] | None:
    """The distinct strings, and each string's place among them. None if two of them shared a hash."""
    batches = [chunk.slice(at, _BATCH) for chunk in chunks for at in range(0, len(chunk), _BATCH)]
    numbers = np.empty(sum(map(len, batches)), np.int32)
    shares = np.split(numbers, np.cumsum(list(map(len, batches)))[:-1])
    salt, table, count = int.from_bytes(os.urandom(7)), np.empty(0, np.int64), 0
    keys, known_text = np.empty((_BATCH, 3), np.int64), []
    for batch, own in zip(batches, shares, strict=True):
        if 9 * (needed := count + len(batch)) > 2 * len(table):  # at most two slots in three are full
            old, table = table, np.zeros(3 << (3 * needed // 2).bit_length(), np.int64)
            _move(old, table, salt)
            del old
        _look_up(len(batch), _Strings.of(batch), table, salt, keys, own, grain=_GRAIN)
        if len(unknown := np.flatnonzero(own < 0)):
            known_text.append(batch.take(unknown[: _add(keys, unknown, table, count, own)]))
            count += len(known_text[-1])
    del table
    distinct, differs = pa.concat_arrays(known_text), np.zeros(1, np.bool_)
    known = _Strings.of(distinct)
    if np.diff(known.offsets).max() > _LONGEST_KEY:
        for batch, own in zip(batches, shares, strict=True):
            _compare(len(batch), _Strings.of(batch), own, known, differs, grain=_GRAIN)
    return None if differs[0] else (distinct, numbers)


@parallel
def _leading_bytes(start: int, stop: int, text: _Strings, skipped: int, keys: Array) -> None:
    for item in range(start, stop):
        keys[item] = word_before(text.data, text.offsets[item] + skipped, text.offsets[item + 1])


def sorter_of(text: Any) -> Array:
    """By the eight bytes after those that all share, and only where these tie by whole strings."""
    least, greatest = (one.as_py().encode() for one in pc.min_max(text).values())
    keys = np.empty(len(text), np.int64)
    shared = len(os.path.commonprefix([least, greatest]))  # noqa: RUF071
    _leading_bytes(len(text), _Strings.of(text), shared, keys)
    order = np.argsort(keys.view(np.uint64).byteswap(inplace=True))
    keys = keys[order]
    is_tie = keys[1:] == keys[:-1]
    tied = np.flatnonzero(np.append(is_tie, False) | np.append(False, is_tie))
    order[tied] = order[tied][pc.sort_indices(text.take(order[tied])).to_numpy()]
    return order
