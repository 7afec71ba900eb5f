"""Conventions for the arrays that kernels see."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
_CACHE_LINE = 64
_INT32, _INT64 = np.dtype(np.int32), np.dtype(np.int64)


def index_dtype(count: int) -> np.dtype[Any]:
    """The narrowest type that numbers `count` things."""
    return _INT32 if count < 2**31 else _INT64


def aligned_bytes(size: int) -> Array:
    """Uninitialised, and starting on a cache line."""
    memory = np.empty(size + _CACHE_LINE, np.uint8)
    return memory[-memory.ctypes.data % _CACHE_LINE :][:size]


def frozen(array: Array) -> Array:
    """A read-only view.

    Read-only arrays are a type of their own to Numba. Freezing every input keeps a graph immutable
    and lets one compiled kernel serve arrays in memory and arrays mapped from a file.
    """
    view = array.view()
    view.setflags(write=False)
    return view


NO_INTEGERS = frozen(np.empty(0, np.int64))
NO_FLOATS = frozen(np.empty(0, np.float64))
