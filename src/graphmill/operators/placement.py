"""Arrays and states where the operators run: in the current device's memory, or in NumPy on the CPU."""

from typing import Any

import numpy as np

from ..errors import InputError
from ..runtime.arrays import Array
from ..runtime.gpu.choice import current_device
from ..runtime.gpu.device import DeviceArray
from .engine import Placed as Placed
from .engine import current_engine
from .frontier import Frontier


def _mapped(value: Any, move: Any, moved: dict[int, Any]) -> Any:
    """`move` of each array in a state, once, so that fields that were one array still are."""
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return type(value)._make(_mapped(part, move, moved) for part in value)  # type: ignore[attr-defined]
    if isinstance(value, np.ndarray | DeviceArray):
        if id(value) not in moved:
            moved[id(value)] = move(value)
        return moved[id(value)]
    if value is None or isinstance(value, int | float | np.number | np.bool_):
        return value
    raise InputError(f"expected an array, or a named tuple of arrays and numbers, not {type(value).__name__}")


def to_device(value: Any) -> Any:
    """Copy an array, or a state with all its arrays, to the current device.

    Operators then leave the arrays there, instead of copying them to and fro on each call.

    Args:
        value: A NumPy array, or a named tuple of arrays and numbers.

    Returns:
        The same with a `DeviceArray` for each array. On the CPU, the arrays stay as they are.

    Example:
        >>> gm.to_host(gm.to_device(np.arange(3))).tolist()
        [0, 1, 2]
    """
    device, originals = current_device(), list[Array]()

    def move(array: Placed) -> Placed:
        if isinstance(array, DeviceArray) and array.device is device:
            return array
        array = np.asanyarray(array)
        if device is None:
            return array
        if array.dtype.kind not in "biuf" or not array.dtype.isnative or np.ma.isMaskedArray(array):
            raise InputError(
                f"a device holds plain arrays of numbers, not {array.dtype} {type(array).__name__}"
            )
        if any(np.shares_memory(array, earlier) for earlier in originals):
            raise InputError("two of the arrays are views of one memory, which copies of them would not be")
        originals.append(array)
        return device.upload(array)

    return _mapped(value, move, {})


def to_host(value: Any) -> Any:
    """Copy an array, or a state with all its arrays, back from a device.

    Args:
        value: An array, or a named tuple of arrays and numbers.

    Returns:
        The same with NumPy arrays. What is in NumPy already is not copied.

    Example:
        >>> gm.to_host(gm.to_device(np.ones(2))).tolist()
        [1.0, 1.0]
    """
    return _mapped(value, np.asanyarray, {})


def placed(array: Array) -> Placed:
    return current_engine().placed(array)


def resident(array: Array) -> Placed:
    """For an array that never changes, such as a graph's: it is copied to a device only once."""
    return current_engine().resident(array)


def empty(size: int, dtype: Any = np.float64) -> Placed:
    return current_engine().empty(size, dtype)


def full(size: int, value: Any, dtype: Any = np.float64) -> Placed:
    return current_engine().full(size, value, dtype)


def counting(size: int, dtype: Any) -> Placed:
    """0, 1, 2 and so on, as vertices."""
    return current_engine().counting(size, dtype)


def put(array: Placed, frontier: Frontier, value: Any) -> None:
    """`array[frontier.items] = value`, for distinct items."""
    current_engine().put(array, frontier, value)
