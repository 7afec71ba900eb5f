"""Random choices. Each is a function of a key and an index, so threads may make them in any order."""

from typing import NamedTuple

import numpy as np

from ....graph.csr import offsets_of
from ....runtime.arrays import Array
from ....runtime.intrinsics import prefetch_far
from ....runtime.jit import helper, kernel
from ....runtime.memory import require_memory
from ....runtime.parallel import parallel
from ....runtime.random import random_bits, stream
from .arcs import Arcs

ALL = -1
_LONGEST_SCAN = 32  # up to so many picks, looking through them beats a hash table
_RANGES_PER_CHUNK, _AHEAD = 1 << 9, 32
BYTES_PER_EDGE = 64  # of a batch, while it is made


class Picks(NamedTuple):
    """Chosen arcs: each one's source as a position, the index of what chose it, its edge and its weight."""

    sources: Array
    owners: Array
    edges: Array
    weights: Array

    def only(self, kept: Array) -> "Picks":
        return Picks(*(column[kept] for column in self))


def subkey(key: int, purpose: object) -> int:
    return stream(key, str(purpose))


@helper
def uniform(key: int, index: int) -> float:
    """In [0, 1)."""
    return (random_bits(key, index) >> 10) * 2.0**-53


@kernel
def _fill(key: int, out: Array) -> None:
    for index in range(len(out)):
        out[index] = uniform(key, index)


def uniforms(key: int, count: int) -> Array:
    require_memory(count * BYTES_PER_EDGE, f"{count:,} draws")
    out = np.empty(count)
    _fill(key, out)
    return out


def with_replacement(cumulative: Array, count: int, key: int) -> Array:
    """`count` indices, each drawn in proportion to its step in `cumulative`."""
    if not len(cumulative):
        return np.empty(0, np.int64)
    return np.searchsorted(cumulative[:-1], uniforms(key, count) * cumulative[-1], side="right")


def without_replacement(weights: Array, count: int, key: int) -> Array:
    """Up to `count` indices, ascending, as if drawn in turn in proportion to the positive `weights`."""
    if count >= len(weights):
        return np.arange(len(weights))
    arrivals = -np.log1p(-uniforms(key, len(weights))) / weights  # the first of exponential clocks to ring
    return np.sort(np.argpartition(arrivals, count)[:count])


@helper
def _is_new(slots: Array, first: int, size: int, pick: int) -> bool:
    slot = random_bits(0, pick) % size
    while slots[first + slot] and slots[first + slot] != pick + 1:
        slot = slot + 1 if slot + 1 < size else 0
    is_new = slots[first + slot] == 0
    slots[first + slot] = pick + 1
    return is_new


@helper
def _choose(key: int, start: int, length: int, out: Array, first: int, count: int, slots: Array) -> None:
    """Floyd's algorithm: `count` distinct numbers of a range, in as many draws."""
    for done in range(count):
        top = length - count + done
        pick = start + random_bits(key, done) % (top + 1)
        if count <= _LONGEST_SCAN:
            taken = False
            for earlier in range(first, first + done):
                taken |= out[earlier] == pick
            pick = start + top if taken else pick
        elif not _is_new(slots, 2 * first, 2 * count, pick):
            pick = start + top
            _is_new(slots, 2 * first, 2 * count, pick)
        out[first + done] = pick


@parallel
def _pick(
    start: int,
    stop: int,
    arcs: Arcs,
    ranges: tuple[Array, Array, Array, Array],
    replacing: Array,
    key: int,
    slots: Array,
    out: Picks,
) -> None:
    starts, lengths, owners, places = ranges
    for index in range(start, stop):
        first, count, length = places[index], places[index + 1] - places[index], lengths[index]
        own_key = random_bits(key, index)
        if len(replacing) and replacing[index]:
            for done in range(count):
                out.edges[first + done] = starts[index] + random_bits(own_key, done) % length
        elif count == length:
            for done in range(count):
                out.edges[first + done] = starts[index] + done
        else:
            _choose(own_key, starts[index], length, out.edges, first, count, slots)
        weight = length / count
        for place in range(first, first + count):
            out.owners[place], out.weights[place] = owners[index], weight
    for place in range(places[start], places[stop]):  # from arcs to their sources and edges
        if place + _AHEAD < places[stop]:
            prefetch_far(arcs.neighbors, out.edges[place + _AHEAD])
            prefetch_far(arcs.edges, out.edges[place + _AHEAD])
        arc = out.edges[place]
        out.sources[place], out.edges[place] = arcs.neighbors[arc], arcs.edges[arc]


def empty_picks(count: int) -> Picks:
    require_memory(count * BYTES_PER_EDGE, f"a batch of {count:,} edges")
    return Picks(*(np.empty(count, dtype) for dtype in (np.int64, np.int64, np.int64, np.float32)))


def pick(
    arcs: Arcs, starts: Array, lengths: Array, owners: Array, fanouts: Array | int, key: int, replace: bool
) -> Picks:
    """Up to its fan-out of arcs from each range, uniformly; each weighs the length over their number."""
    limits = np.where(np.equal(fanouts, ALL), len(arcs.edges), fanouts)
    counts, replacing = np.minimum(lengths, limits), np.empty(0, np.bool_)
    if replace:
        replacing = (lengths > 0) & np.not_equal(fanouts, ALL)
        counts = np.where(replacing, limits, counts)
    places = offsets_of(counts)
    out = empty_picks(int(places[-1]))
    slots = np.zeros(2 * places[-1] * bool(np.max(fanouts, initial=0) > _LONGEST_SCAN), np.int64)
    _pick(
        len(starts),
        arcs,
        (starts, lengths, owners, places),
        replacing,
        key,
        slots,
        out,
        grain=_RANGES_PER_CHUNK,
    )
    return out


def all_neighbors(arcs: Arcs, rows: Array) -> Picks:
    return pick(arcs, *arcs.ranges(rows), np.arange(len(rows)), ALL, 0, False)


@kernel
def _choose_once(key: int, size: int, out: Array, slots: Array) -> None:
    _choose(key, 0, size, out, 0, len(out), slots)


def choose(size: int, count: int, key: int) -> Array:
    """Up to `count` distinct numbers below `size`, uniformly."""
    out = np.empty(min(count, size), np.int64)
    _choose_once(key, size, out, np.zeros(2 * len(out), np.int64))
    return out
