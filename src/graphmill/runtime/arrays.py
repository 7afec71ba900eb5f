"""Conventions for the arrays that kernels see."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def index_dtype(count: int) -> np.dtype[Any]:
    """The narrowest type that numbers `count` things."""
    return np.dtype(np.int32 if count < 2**31 else np.int64)


def frozen(array: Array) -> Array:
    """A read-only view.

    Read-only arrays are a type of their own to Numba. Freezing every input keeps a graph immutable
    and lets one compiled kernel serve graphs in memory and graphs mapped from a store.
    """
    view = array.view()
    view.flags.writeable = False
    return view


NO_INTEGERS = frozen(np.empty(0, np.int64))
NO_FLOATS = frozen(np.empty(0, np.float64))
