"""Products of signs, by counting bits: a . b = f - 2 * popcount(a xor b) for f values of +1 or -1."""

from typing import Any

import numpy as np

from ...graph.mapped import windows
from ...graph.packed_codes import Levels
from ...runtime.arrays import Array, frozen
from ...runtime.intrinsics import count_ones, stack_array
from ...runtime.parallel import parallel
from ...runtime.phases import progress
from .operands import flat

_TILE = 256
_WORDS_PER_CHUNK, _WORDS_PER_CALL = 1 << 16, 1 << 28  # after a call Python gets a turn, to see Ctrl-C


def as_words(codes: Array) -> Array:
    """Rows of bytes, filled up with zeros to whole int64s."""
    words = np.zeros((len(codes), -(-codes.shape[1] // 8)), np.int64)
    words.view(np.uint8)[:, : codes.shape[1]] = codes
    return words


def has_binary_columns(weights: Any) -> bool:
    """Whether each column is one magnitude with signs, as Bi-GCN's weights are."""
    return isinstance(weights, np.ndarray) and bool((np.abs(weights) == np.abs(weights[:1])).all())


@parallel
def _multiply(start: int, stop: int, left: Any, right: Any, shape: Any, out: Array) -> None:
    (words, scales), (signs, sizes, sums), (depth, count, width) = left, right, shape
    each = 2 if len(scales) > 2 else 0
    for row in range(start, stop):
        half = scales[row * each + 1] * np.float32(0.5)
        middle = scales[row * each] + half  # 0 where the codes are signs
        for column in range(width):
            differing = 0
            for word in range(count):
                differing += count_ones(words[row * count + word] ^ signs[column * count + word])
            out[row * width + column] = half * (depth - 2 * differing) * sizes[column] + middle * sums[column]


def multiply_signs(x: Levels, weights: Array, out: Array) -> None:
    """`x` has one bit for each value, and `weights` has binary columns."""
    signs = as_words(np.packbits(weights.T >= 0, 1, "little"))
    right = flat(signs), frozen(np.abs(weights[0])), frozen(weights.sum(axis=0, dtype=np.float64))
    shape, grain = (len(weights), signs.shape[1], weights.shape[1]), max(_WORDS_PER_CHUNK // signs.size, 1)
    for first, codes in windows(x.codes):
        rows = slice(first, first + len(codes))
        left = flat(as_words(codes)), flat(x.scales if len(x.scales) == 1 else x.scales[rows])
        _multiply(len(codes), left, right, shape, out[rows].reshape(-1), grain=grain)


@parallel
def _search(start: int, stop: int, words: Array, first: int, nearest: Array, distances: Array) -> None:
    """`words` has a column for each code. A row's results stay sorted, and its last is the one to beat."""
    (count, size), last = words.shape, nearest.shape[1] - 1
    found = stack_array(_TILE, np.int64)
    for begin in range(0, size, _TILE):
        length = min(_TILE, size - begin)
        for row in range(first + start, first + stop):
            for other in range(length):
                found[other] = 0
            for word in range(count):
                own, others = words[word, row], words[word, begin:]
                for other in range(length):
                    found[other] += count_ones(own ^ others[other])
            worst, nearer = distances[row, last], 0
            for other in range(length):
                nearer += found[other] < worst
            for other in range(length if nearer else 0):
                if found[other] < worst and begin + other != row:
                    at = last
                    while at and distances[row, at - 1] > found[other]:
                        nearest[row, at], distances[row, at] = nearest[row, at - 1], distances[row, at - 1]
                        at -= 1
                    nearest[row, at], distances[row, at] = begin + other, found[other]
                    worst = distances[row, last]


def nearest_codes(codes: Array, k: int) -> tuple[Array, Array]:
    """For each row of bytes, the `k` others that differ in the fewest bits, and in how many.

    Ties go to the lower row. `k` must be less than the number of rows.
    """
    words, size = frozen(np.ascontiguousarray(as_words(codes).T)), len(codes)
    nearest, distances = np.empty((size, k), np.int64), np.full((size, k), 2**31 - 1, np.int32)
    rows = max(_WORDS_PER_CALL // max(words.size, 1), 256)
    for first in range(0, size if k else 0, rows):
        _search(min(rows, size - first), words, first, nearest, distances, grain=32)
        progress(f"{first / size:.0%}")
    return nearest, distances
