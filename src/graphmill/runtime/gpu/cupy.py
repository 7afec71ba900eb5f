"""The Device on CuPy, for NVIDIA ("cuda") and AMD ("hip") cards."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ...errors import DeviceError, KernelError
from ...wording import option
from ..arrays import Array
from ..extras import require
from ..phases import COMPILE, phase
from ..work import is_metering
from .device import Device, DeviceArray
from .sources import BLOCK, Source

_VENDORS = {"cuda": "NVIDIA", "hip": "AMD"}
_OUT_OF_MEMORY, _NO_CARD = 2, 100  # status codes, the same in CUDA's two interfaces and in HIP
_LIBRARY_ERRORS = (RuntimeError, ImportError, OSError)  # CuPy loads the vendor's libraries on first use
_OLDEST_FOR_CUDA_13 = (7, 5)  # compute capability
_USE_CUDA_12 = 'uninstall CuPy and then: pip install "graphmill[cuda12]"'


def _check_setup(cupy: Any, target: str) -> None:
    vendor, built_for = _VENDORS[target], "hip" if cupy.cuda.runtime.is_hip else "cuda"
    if built_for != target:
        raise DeviceError(
            f"the installed CuPy is for {_VENDORS[built_for]} cards; use {option('device', built_for)}, "
            f'or uninstall it and then: pip install "graphmill[{target}]"'
        )
    try:
        cards = cupy.cuda.runtime.getDeviceCount()
    except _LIBRARY_ERRORS as error:
        if getattr(error, "status", None) != _NO_CARD:
            older = f"; with a driver for CUDA 12, {_USE_CUDA_12}" * (target == "cuda")
            raise DeviceError(
                f"no working {vendor} driver, or one too old for CuPy ({error}){older}"
            ) from None
        cards = 0
    if not cards:
        raise DeviceError(f"the {vendor} driver finds no card; use {option('device', 'cpu')}")


class CupyDevice(Device):
    """The card that is CuPy's current one when it is opened."""

    def __init__(self, target: str) -> None:
        super().__init__()
        self.target, self._cupy = target, require("cupy", target)
        _check_setup(self._cupy, target)
        self._card = self._cupy.cuda.Device()
        properties = self._cupy.cuda.runtime.getDeviceProperties(self._card.id)
        self.description = properties["name"].decode(errors="replace")
        self.memory_bytes = properties["totalGlobalMem"]
        self.compute_units = properties["multiProcessorCount"]
        self._has_blas = False
        if target == "cuda" and self._cupy.cuda.runtime.runtimeGetVersion() >= 13000:
            self._refuse_if_old(properties["major"], properties["minor"])

    def _refuse_if_old(self, major: int, minor: int) -> None:
        """CuPy opens such a card, and only NVRTC would object, to its -arch option."""
        if (major, minor) < _OLDEST_FOR_CUDA_13:
            raise DeviceError(
                f"CUDA 13 cannot compile for {self.description} (compute capability {major}.{minor}); "
                f"{_USE_CUDA_12}"
            )

    @contextmanager
    def _on_card(self) -> Iterator[None]:
        try:
            with self._card:
                yield
        except (MemoryError, *_LIBRARY_ERRORS) as error:
            if isinstance(error, MemoryError) or getattr(error, "status", None) == _OUT_OF_MEMORY:
                raise self._out_of_memory("this workload") from None
            raise DeviceError(f"CuPy failed on {self.description}: {error}") from error

    def _allocate(self, size: int) -> Any:
        with self._on_card():
            try:
                return self._cupy.cuda.alloc(size)
            except MemoryError:
                return None

    def _write(self, buffer: Any, values: Array) -> None:
        with self._on_card():
            buffer.copy_from_host(values.ctypes.data, values.nbytes)
        self._finish()  # the copy may return while its last part is still under way

    def _read(self, buffer: Any, out: Array) -> None:
        with self._on_card():
            buffer.copy_to_host(out.ctypes.data, out.nbytes)

    def _build(self, source: Source) -> Any:
        with self._on_card():
            module = self._cupy.RawModule(code=source.text)
            try:
                module.compile()
            except self._cupy.cuda.compiler.CompileException as error:
                raise KernelError(f"{self.target.upper()} cannot compile {source.name}: {error}") from None
        return module, {}

    def _launch(self, program: Any, kernel: str, blocks: int, args: list[Any], timed: bool) -> Any:
        module, kernels = program
        with self._on_card():
            if kernel not in kernels:
                with phase(COMPILE):
                    kernels[kernel] = module.get_function(kernel)
            start = self._mark(timed)
            kernels[kernel]((blocks,), (BLOCK,), tuple(args))
            return start, self._mark(timed)

    def _mark(self, timed: bool) -> Any:
        if not timed:
            return None
        event = self._cupy.cuda.Event()
        event.record()
        return event

    def _seconds(self, events: Any) -> float:
        with self._on_card():
            return self._cupy.cuda.get_elapsed_time(*events) * 1e-3

    def _finish(self) -> None:
        with self._on_card():
            self._cupy.cuda.runtime.deviceSynchronize()

    def blas_multiply(self, left: DeviceArray, right: DeviceArray, out: DeviceArray, label: str) -> bool:
        if os.environ.get("CUPY_TF32", "0") != "0":  # CuPy would round the inputs to 10 bits
            return False
        with self._on_card():
            if not self._has_blas:
                with phase(COMPILE):  # loading the library takes far longer than a product
                    self._has_blas = bool(self._card.cublas_handle)
            a, b, c = (self._cupy.ndarray(one.shape, one.dtype, one.buffer) for one in (left, right, out))
            timed = is_metering()
            start = self._mark(timed)
            self._cupy.matmul(a, b, out=c)
            if timed:
                self._timed.append((label, (start, self._mark(timed))))
        return True
