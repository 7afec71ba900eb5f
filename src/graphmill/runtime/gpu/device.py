"""What graphmill needs of a GPU: memory, copies, compilation and timed launches, all in one queue."""

import math
import os
import threading
import weakref
from abc import ABC, abstractmethod
from typing import Any, NoReturn

import numpy as np

from ...errors import DeviceError, LimitError
from ...wording import option
from ..arrays import Array
from ..phases import COMPILE, phase
from ..work import charge, is_metering
from .sources import BLOCK, Source, source_file

UPLOAD, DOWNLOAD = "copy to device", "copy from device"
_WORD = 8
_BLOCKS_PER_UNIT = 32


class DeviceArray:
    """A contiguous array in a device's memory. `numpy.asarray` copies it back."""

    def __init__(self, device: "Device", buffer: Any, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self.device, self.buffer, self.shape, self.dtype = device, buffer, shape, dtype

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<DeviceArray: {self.dtype} {self.shape} on {self.device.target}>"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.device.download(self), dtype)

    def _refuse(self, *_: Any) -> NoReturn:
        """Python's defaults for some of these would give an answer, and a wrong one."""
        raise DeviceError("Python cannot look into an array on a device; graphmill.to_host copies it back")

    __bool__ = __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __getitem__ = __setitem__ = _refuse
    __hash__ = object.__hash__

    @property
    def ndim(self) -> int:
        """The number of dimensions."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of values."""
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """The number of bytes that it takes on the device."""
        return self.size * self.dtype.itemsize

    def view(self, *shape: int) -> "DeviceArray":
        """The first elements of the same memory, in another shape."""
        assert math.prod(shape) <= self.size
        return DeviceArray(self.device, self.buffer, shape, self.dtype)


class Device(ABC):
    """An adapter implements the abstract methods and sets the four attributes."""

    target: str  # "cuda", "hip" or "opencl"
    description: str
    memory_bytes: int
    compute_units: int

    def __init__(self) -> None:
        self._programs: dict[Source, Any] = {}
        self._residents: dict[int, DeviceArray] = {}
        self._own = threading.local()
        self._launching = threading.RLock()  # setting a kernel's arguments and queueing it are two steps
        self._process = os.getpid()

    @property
    def _timed(self) -> list[tuple[str, Any]]:
        """This thread's launches that are still to be charged."""
        return vars(self._own).setdefault("timed", [])

    def require_same_process(self) -> None:
        if self._process != os.getpid():
            raise DeviceError(
                f"{self.target} was opened before this process was forked, which no driver survives; "
                'start processes with multiprocessing\'s "spawn" method'
            )

    @abstractmethod
    def _allocate(self, size: int) -> Any:
        """A buffer that is freed with its last reference; None if there is no room."""

    @abstractmethod
    def _write(self, buffer: Any, values: Array) -> None: ...

    @abstractmethod
    def _read(self, buffer: Any, out: Array) -> None: ...

    @abstractmethod
    def _build(self, source: Source) -> Any: ...

    @abstractmethod
    def _launch(self, program: Any, kernel: str, blocks: int, args: list[Any], timed: bool) -> Any:
        """Queue the kernel; if `timed`, return what `_seconds` takes. `args` are buffers and scalars."""

    @abstractmethod
    def _seconds(self, events: Any) -> float: ...

    @abstractmethod
    def _finish(self) -> None: ...

    def blas_multiply(self, left: DeviceArray, right: DeviceArray, out: DeviceArray, label: str) -> bool:
        """Queue `out = left @ right` on the vendor's BLAS, or return False if there is none."""
        return False

    def empty(self, shape: int | tuple[int, ...], dtype: Any) -> DeviceArray:
        shape, dtype = tuple(map(int, np.atleast_1d(shape))), np.dtype(dtype)
        size = _words(math.prod(shape) * dtype.itemsize) * _WORD
        buffer = self._allocate(size) if size <= self.memory_bytes else None
        if buffer is None:
            raise self._out_of_memory(f"another {size / 2**20:,.1f} MiB")
        return DeviceArray(self, buffer, shape, dtype)

    def _out_of_memory(self, wanted: str) -> LimitError:
        return LimitError(
            f"too little device memory: {self.description} has {self.memory_bytes / 2**20:,.0f} MiB "
            f"and no room for {wanted}; use a smaller graph or {option('device', 'cpu')}"
        )

    def full(self, shape: int | tuple[int, ...], value: Any, dtype: Any) -> DeviceArray:
        array = self.empty(shape, dtype)
        self.fill(array, value)
        return array

    def fill(self, array: DeviceArray, value: Any) -> None:
        """It writes whole words, so it may run up to 7 bytes past the end of a view."""
        pattern = np.full(_WORD // array.dtype.itemsize, value, array.dtype).view(np.uint64)[0]
        words = _words(array.nbytes)
        source = source_file(__file__, "fill.cu")
        if array.nbytes:
            self.launch(source, "fill", self.blocks_for(words), array, np.int64(words), pattern)

    def upload(self, values: Array, into: DeviceArray | None = None) -> DeviceArray:
        array = self.empty(values.shape, values.dtype) if into is None else into
        assert values.nbytes <= array.nbytes
        if values.nbytes:
            self._finish()  # so that waiting for kernels is not counted as copying
            with phase(UPLOAD):
                self._write(array.buffer, np.ascontiguousarray(values))
        return array

    def download(self, array: DeviceArray, into: Array | None = None) -> Array:
        out = np.empty(array.shape, array.dtype) if into is None else into
        assert out.flags.c_contiguous and out.nbytes <= array.nbytes
        self.synchronize()
        if out.nbytes:
            with phase(DOWNLOAD):
                self._read(array.buffer, out)
        return out

    def resident(self, values: Array) -> DeviceArray:
        """A copy that stays on the device as long as this very array object lives. It must never change."""
        key = id(values)
        if key not in self._residents:
            self._residents[key] = self.upload(values)
            weakref.finalize(values, self._residents.pop, key, None).atexit = False
        return self._residents[key]

    def blocks_for(self, threads: int) -> int:
        """Blocks for a kernel that loops with FOR_EACH: a thread an item, up to what fills the device."""
        return max(1, min(-(-threads // BLOCK), self.compute_units * _BLOCKS_PER_UNIT))

    def launch(self, source: Source, kernel: str, blocks: int, *args: Any, label: str = "") -> None:
        """Queue a kernel. `args` are DeviceArrays and NumPy scalars of exactly the parameters' types."""
        values = [arg.buffer if isinstance(arg, DeviceArray) else arg for arg in args]
        timed = is_metering()
        with self._launching:
            if source not in self._programs:
                self._finish()
                with phase(COMPILE):
                    self._programs[source] = self._build(source)
            events = self._launch(self._programs[source], kernel, blocks, values, timed)
        if timed:
            self._timed.append((label or kernel, events))

    def synchronize(self) -> None:
        """Wait for all queued work, and charge each timed launch to its label."""
        self.require_same_process()
        self._finish()
        timed, self._own.timed = self._timed, []
        for label, events in timed:
            charge(label, seconds=self._seconds(events))


def _words(size: int) -> int:
    return max(1, -(-size // _WORD))
