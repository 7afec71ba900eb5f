"""Equal shares of work, however skewed the degrees.

Work is counted in units: one for each arc, and one to close each row. A chunk of units may begin and
end inside a row, so a hub is shared among threads. Merrill and Garland, "Merge-Based Parallel Sparse
Matrix-Vector Multiplication", SC 2016.
"""

from ..runtime.arrays import Array
from ..runtime.jit import helper

SMALLEST_CHUNK = 1 << 13
MOST_CHUNKS = 1 << 10


@helper
def chunk_size(units: int) -> int:
    share = units // MOST_CHUNKS + 1
    return share if share > SMALLEST_CHUNK else SMALLEST_CHUNK


@helper
def row_at(offsets: Array, unit: int) -> int:
    """The row that `unit` belongs to. Its arc is `unit - row`."""
    low, high = 0, len(offsets) - 1
    while low < high:
        middle = (low + high) >> 1
        if offsets[middle + 1] + middle < unit:
            low = middle + 1
        else:
            high = middle
    return low
