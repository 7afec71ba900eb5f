"""From scores to masks. Nothing here needs gradients."""

import numpy as np

from ....runtime.arrays import Array, frozen
from ....runtime.jit import helper
from ....runtime.parallel import parallel
from ....runtime.random import permutation
from .base import remaining, uniforms

_ROWS_PER_CHUNK = 1 << 8


@helper
def _is_worse(scores: Array, one: int, other: int) -> bool:
    return scores[one] < scores[other] or (scores[one] == scores[other] and one > other)


@helper
def _sink(heap: Array, first: int, size: int, at: int, scores: Array) -> None:
    parent = np.int64(at)
    while 2 * parent + 1 < size:
        child = 2 * parent + 1
        if child + 1 < size and _is_worse(scores, heap[first + child + 1], heap[first + child]):
            child += 1
        if not _is_worse(scores, heap[first + child], heap[first + parent]):
            break
        heap[first + parent], heap[first + child] = heap[first + child], heap[first + parent]
        parent = child


@parallel
def _mark_best(start: int, stop: int, offsets: Array, scores: Array, k: int, heap: Array, out: Array) -> None:
    for row in range(start, stop):
        first, size = offsets[row], min(k, offsets[row + 1] - offsets[row])
        for at in range(size // 2 - 1, -1, -1):
            _sink(heap, first, size, at, scores)
        for entry in range(first + size, offsets[row + 1]):
            if size and _is_worse(scores, heap[first], entry):
                heap[first] = entry
                _sink(heap, first, size, 0, scores)
        for at in range(size):
            out[heap[first + at]] = True


def top_k(offsets: Array, scores: Array, k: int) -> Array:
    """A mask of each row's k highest scores, or of all that it has. Ties go to the earlier entry."""
    out, scores = np.zeros(len(scores), np.bool_), frozen(scores.astype(np.float64))
    heap = np.arange(len(scores))
    _mark_best(len(offsets) - 1, frozen(offsets), scores, k, heap, out, grain=_ROWS_PER_CHUNK)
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
