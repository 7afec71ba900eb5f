"""A draw in [0, 1) that follows from an id and a seed alone, so that a split survives new and shuffled rows.

Stored splits depend on these numbers: XXH3 of the id's text, mixed as in SplitMix64 (Steele, Lea and Flood,
2014). The integer 7 and the text "7" are one id.
"""

from collections.abc import Collection

import numpy as np
import xxhash

from ..runtime.arrays import Array


def id_hashes(texts: Collection[bytes]) -> Array:
    """Of ids written in UTF-8."""
    return np.fromiter(map(xxhash.xxh3_64_intdigest, texts), np.uint64, len(texts))


def draws(hashes: Array, seed: int) -> Array:
    """For an edge, give the sum of its ends' hashes, which is also that of its reverse."""
    state = hashes.view(np.uint64) + np.uint64((seed + 1) * 0x9E3779B97F4A7C15 % 2**64)
    shifted = np.empty_like(state)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state ^= np.right_shift(state, np.uint64(shift), out=shifted)
        state *= np.uint64(factor)
    state ^= np.right_shift(state, np.uint64(31), out=shifted)
    state >>= np.uint64(11)
    return np.multiply(state.view(np.int64), 2.0**-53, out=shifted.view(np.float64))
