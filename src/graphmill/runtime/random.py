"""Counter-based random numbers: draw i of a stream depends on nothing but the stream's key and i.

So threads can draw in any order. The mixing function is SplitMix64 (Steele, Lea and Flood, "Fast
Splittable Pseudorandom Number Generators", OOPSLA 2014). NumPy's generators are not used, because
they may give other numbers in its next release.
"""

import hashlib

import numpy as np

from .arrays import Array, index_dtype
from .jit import helper, kernel

_GOLDEN, _MIX_1, _MIX_2 = map(np.uint64, (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB))


def stream(seed: int, purpose: str) -> int:
    """The key of an independent stream."""
    return int.from_bytes(hashlib.sha256(f"{purpose}:{seed}".encode()).digest()[:7], "little")


@helper
def random_bits(key: int, index: int) -> np.int64:
    """63 random bits."""
    bits = np.uint64(key) + np.uint64(index + 1) * _GOLDEN
    bits = (bits ^ (bits >> np.uint64(30))) * _MIX_1
    bits = (bits ^ (bits >> np.uint64(27))) * _MIX_2
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(1))


@kernel
def _shuffle(values: Array, key: int) -> None:
    for last in range(len(values) - 1, 0, -1):
        other = random_bits(key, last) % (last + 1)
        values[last], values[other] = values[other], values[last]


def permutation(size: int, key: int) -> Array:
    values = np.arange(size, dtype=index_dtype(size))
    _shuffle(values, key)
    return values
