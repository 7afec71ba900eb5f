"""From scores to masks. Nothing here needs gradients."""

from typing import NamedTuple

import numpy as np

from ....operators.heap import heap_operations
from ....runtime.arrays import Array, frozen
from ....runtime.jit import helper
from ....runtime.parallel import parallel
from ....runtime.random import permutation
from .base import remaining, uniforms

_ROWS_PER_CHUNK = 1 << 8


class _Best(NamedTuple):
    """A heap of a row's best entries so far, with the worst of them on top."""

    entries: Array
    scores: Array


def _is_worse(one: int, other: int, best: _Best) -> bool:
    scores = best.scores
    return scores[one] < scores[other] or (scores[one] == scores[other] and one > other)


def _entry_at(place: int, best: _Best) -> int:
    return best.entries[place]


def _put(entry: int, place: int, best: _Best) -> None:
    best.entries[place] = entry


_is_worse_in_kernel = helper(_is_worse)
_sink = heap_operations(_is_worse, _entry_at, _put).compiled().sink


@parallel
def _mark_best(start: int, stop: int, offsets: Array, scores: Array, k: int, room: Array, out: Array) -> None:
    for row in range(start, stop):
        first, size = offsets[row], min(k, offsets[row + 1] - offsets[row])
        best = _Best(room[first : first + size], scores)
        for place in range(size // 2 - 1, -1, -1):
            _sink(best.entries[place], place, size, best)
        for entry in range(first + size, offsets[row + 1]):
            if size and _is_worse_in_kernel(best.entries[0], entry, best):
                _sink(entry, 0, size, best)
        for place in range(size):
            out[best.entries[place]] = True


def top_k(offsets: Array, scores: Array, k: int) -> Array:
    """A mask of each row's k highest scores, or of all that it has. Ties go to the earlier entry."""
    out, scores = np.zeros(len(scores), np.bool_), frozen(scores.astype(np.float64))
    room = np.arange(len(scores))
    _mark_best(len(offsets) - 1, frozen(offsets), scores, k, room, out, grain=_ROWS_PER_CHUNK)
    return out


def gumbel_noise(count: int, key: int) -> Array:
    """With this added, `top_k` draws from the softmax of the scores, without replacement."""
    return -np.log(-np.log(uniforms(count, key)))


def without_lowest(mask: Array, scores: Array, rate: float, key: int) -> Array:
    """`mask` without that share of its entries, those of the lowest scores. Ties fall at random."""
    places = np.flatnonzero(mask)
    places, out = places[permutation(len(places), key)], np.zeros(len(mask), np.bool_)
    out[places] = top_k(np.array([0, len(places)]), scores[places], remaining(len(places), rate))
    return out
