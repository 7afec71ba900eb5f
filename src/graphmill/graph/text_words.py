"""Text eight bytes at a time. The compiler turns each of these loops of eight into one instruction."""

import numpy as np

from ..runtime.arrays import Array
from ..runtime.jit import helper


@helper
def word_at(data: Array, at: int) -> int:
    """With the first byte lowest. Bytes past the end of `data` are 0."""
    word = np.int64(0)
    if at + 8 <= len(data):
        for byte in range(8):
            word |= np.int64(data[at + byte]) << 8 * byte
    else:
        for byte in range(len(data) - at):
            word |= np.int64(data[at + byte]) << 8 * byte
    return int(word)


@helper
def word_before(data: Array, at: int, end: int) -> int:
    """As `word_at`, where the bytes from `end` on are 0."""
    half = 4 * min(max(end - at, 0), 8)  # a shift by all 64 bits is undefined
    return word_at(data, at) & ~(-1 << half << half)


@helper
def put_word(data: Array, at: int, word: int) -> None:
    for byte in range(8):
        data[at + byte] = word >> 8 * byte & 0xFF
