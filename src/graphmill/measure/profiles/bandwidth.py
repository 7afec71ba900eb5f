"""The CPU's memory bandwidth: the best of several runs of the triad of McCalpin's STREAM."""

import numpy as np

from ...operators.caches import cache_sizes
from ...runtime.allowance import total_memory
from ...runtime.arrays import Array
from ...runtime.parallel import parallel
from ...runtime.phases import stopwatch

_SMALLEST_ARRAY = 128 << 20  # bytes
_TIMES_THE_CACHE = 4
_RUNS = 5
_GRAIN = 1 << 18


@parallel
def _fill(start: int, stop: int, values: Array, value: float) -> None:
    for index in range(start, stop):
        values[index] = value


@parallel
def _triad(start: int, stop: int, out: Array, left: Array, right: Array) -> None:
    for index in range(start, stop):
        out[index] = left[index] + 3.0 * right[index]


def triad_bandwidth() -> float:
    """Bytes a second on the threads in use, counting two reads and a write for each element."""
    size = min(max(_TIMES_THE_CACHE * sum(cache_sizes()), _SMALLEST_ARRAY), total_memory() // 16)
    arrays = [np.empty(size // 8) for _ in range(3)]
    for array in arrays:
        _fill(len(array), array, 1.0, grain=_GRAIN)  # in parallel, so that pages lie near every core
    seconds = []
    for _ in range(_RUNS):
        with stopwatch() as watch:
            _triad(len(arrays[0]), *arrays, grain=_GRAIN)
        seconds.append(watch.seconds)
    return sum(array.nbytes for array in arrays) / min(seconds)
