"""What the kernels take and give: checked float32 arrays, on the host or on the current device."""

import ctypes
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np

from ...errors import InputError, LimitError
from ...runtime.arrays import Array, frozen, index_dtype
from ...runtime.gpu.choice import current_device
from ...runtime.gpu.device import Device, DeviceArray
from ...runtime.gpu.sources import Source, source_file
from ...runtime.memory import require_memory
from ...runtime.phases import phase, stopwatch
from ...runtime.work import charge, is_metering, unmetered

Dense = Array | DeviceArray
NOTHING = frozen(np.empty(0, np.float32))
_FLOAT32 = np.dtype(np.float32)
LINE = 16  # floats in a cache line
_SURELY_FITS = 1 << 20  # floats

_constants: dict[int, dict[Any, Any]] = {}


def constant(array: Array) -> Array:
    """A read-only view of an array that nobody will change, so that a device may keep its copy."""
    if id(array) in _constants:
        return array
    view = frozen(array)
    _constants[id(view)] = {}
    weakref.finalize(view, _constants.pop, id(view)).atexit = False
    return view


def derived(array: Array, key: Any, make: Callable[[], Any]) -> Any:
    """What `make` works out from the array, which is kept if that is a constant."""
    known = _constants.get(id(array), {})
    if key not in known:
        known[key] = make()
    return known[key]


def _is_ready(array: Array) -> bool:
    flags = array.flags
    return array.dtype == _FLOAT32 and flags.c_contiguous and flags.aligned


def numbers(values: Any, name: str) -> Array:
    """Contiguous float32 on the host."""
    if type(values) is np.ndarray and _is_ready(values):  # on a small graph the checks below would show
        return values
    if hasattr(values, "detach"):  # a PyTorch tensor
        try:
            values = values.detach().cpu().to_dense().float().numpy()
        except (RuntimeError, ValueError, TypeError):
            raise InputError(
                f"{name} is a tensor with no values; a lazy module must run once first"
            ) from None
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"{name} must have rows of one length") from None
    if array.dtype.kind not in "biuf" or np.ma.is_masked(values):
        held = "missing values" if array.dtype.kind in "biuf" else array.dtype
        raise InputError(f"{name} must hold real numbers, not {held}")
    if _is_ready(array):
        return array
    with np.errstate(over="ignore"):
        return array.astype(np.float32, order="C")


def _fits(shape: tuple[int, ...], wanted: tuple[int | None, ...]) -> bool:
    if len(shape) == len(wanted) == 2:  # the usual case, without the cost of a generator
        return wanted[0] in (None, shape[0]) and wanted[1] in (None, shape[1])
    return shape == wanted or (
        len(shape) == len(wanted)
        and all(want in (None, has) for want, has in zip(wanted, shape, strict=True))
    )


def dense(values: Any, name: str, *shapes: tuple[int | None, ...]) -> Any:
    """`values` as float32, in one of the shapes; None stands for any size. The default is any matrix."""
    stays = isinstance(values, DeviceArray) and values.device is current_device() and values.dtype == "f4"
    array = values if stays else numbers(values, name)
    for shape in shapes or [(None, None)]:
        if _fits(array.shape, shape):
            return array
    wanted = " or ".join(str(shape).replace("None", "any") for shape in shapes or [(None, None)])
    raise InputError(f"{name} must have the shape {wanted}, not {array.shape}")


def indices(values: Any, name: str, limit: int) -> Array:
    """Whole numbers from 0 to `limit` - 1, in the narrowest type that holds them."""
    array = np.asarray(values)
    if array.ndim != 1 or (array.dtype.kind not in "iu" and len(array)):
        raise InputError(f"{name} must be a list of whole numbers, not {array.dtype} of shape {array.shape}")
    for extreme in derived(
        array, "range", lambda: (int(array.min()), int(array.max())) if len(array) else ()
    ):
        if not 0 <= extreme < limit:
            raise InputError(f"{name} holds {extreme}, which is not from 0 to {limit - 1}")
    return np.ascontiguousarray(array, index_dtype(limit))


def flat(array: Any) -> Array:
    """An operand on the host, or None, as a CPU kernel takes it."""
    if array is None:
        return NOTHING
    view = array.reshape(-1)
    view.setflags(write=False)  # `frozen` would make a second view, for each operand of each kernel
    return view


def aligned_at(rows: int, width: int) -> tuple[Array, int]:
    """Uninitialised, and starting on a cache line, so that a row of 16 is one load; and its address."""
    if rows * width > _SURELY_FITS:
        require_memory(4 * rows * width, f"a matrix of {rows:,} by {width:,}")
    memory = np.empty(rows * width + LINE, np.float32)
    address = ctypes.addressof(ctypes.c_char.from_buffer(memory.data))
    start = -address // 4 % LINE
    return memory[start : start + rows * width].reshape(rows, width), address + 4 * start


def aligned(rows: int, width: int) -> Array:
    return aligned_at(rows, width)[0]


def new_matrix(rows: int, width: int) -> Any:
    """Uninitialised, on the current device. The caller, which asks for that too, knows which kind it is."""
    device = current_device()
    return device.empty((rows, width), np.float32) if device else aligned(rows, width)


def placed(device: Device, array: Dense | None) -> DeviceArray:
    """The operand on the device. None gives a stand-in that the kernel must not read."""
    if isinstance(array, DeviceArray):
        return array
    if array is None:
        return device.resident(NOTHING)
    return device.resident(array) if id(array) in _constants else device.upload(array)


def narrow(count: int) -> np.int32:
    if count >= 2**31:
        raise LimitError(f"GPU kernels take fewer than 2^31 rows or columns, not {count:,}")
    return np.int32(count)


def lane_bits(width: int) -> int:
    """Threads share a row in groups of a power of two, up to a warp, so that kernels need no division."""
    return min((width - 1).bit_length(), 5) if width else 0


def gpu_source(name: str) -> Source:
    return Source(name, source_file(__file__, "finish.cuh").body + source_file(__file__, f"{name}.cu").body)


@contextmanager
def _charged(name: str, floats: int, operations: int) -> Iterator[None]:
    if current_device():
        yield
        charge(name, calls=0, bytes=4 * floats, operations=operations)
    else:
        with phase(name), stopwatch() as watch, unmetered():
            yield
        charge(name, seconds=watch.seconds, bytes=4 * floats, operations=operations)


def timed(name: str, floats: int, operations: int) -> AbstractContextManager[None]:
    """A kernel's phase and its work. A device charges the time itself, from its events."""
    return _charged(name, floats, operations) if is_metering() or current_device() else phase(name)
