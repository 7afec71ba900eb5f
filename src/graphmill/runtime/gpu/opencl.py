"""The Device on PyOpenCL."""

import contextlib
import os
import warnings
from typing import Any

from ...errors import DeviceError, KernelError
from ..arrays import Array
from ..extras import require
from ..phases import COMPILE, phase, recording
from .device import Device
from .sources import BLOCK, Source

_NEEDED = ("cl_khr_fp64", "cl_khr_int64_base_atomics")
_CURE = (
    "install your card's driver, or a current PoCL, which runs on the CPU: "
    "micromamba create -p ~/pocl -c conda-forge pocl-cpu && "
    "export OCL_ICD_VENDORS=~/pocl/etc/OpenCL/vendors"
)


def _name(device: Any) -> str:
    return f"{device.name.strip()} ({device.platform.name})"


def _candidates(cl: Any) -> list[Any]:
    """GPUs first. GRAPHMILL_OPENCL_DEVICE narrows them to names that contain it."""
    try:
        platforms = cl.get_platforms()
    except cl.Error:
        raise DeviceError(f"no OpenCL driver is installed; {_CURE}") from None
    found = []
    for platform in platforms:
        with contextlib.suppress(cl.Error):  # a driver with no card
            found += platform.get_devices()
    wanted = os.environ.get("GRAPHMILL_OPENCL_DEVICE", "")
    usable = [
        one
        for one in sorted(found, key=_name)
        if wanted.lower() in _name(one).lower()
        and one.max_work_group_size >= BLOCK
        and all(extension in one.extensions for extension in _NEEDED)
    ]
    if not usable:
        named = f" named like {wanted!r}" if wanted else ""
        names = ", ".join(map(_name, found)) or "none"
        raise DeviceError(f"no OpenCL device{named} with 64-bit floats and atomics; found: {names}")
    return sorted(usable, key=lambda one: (not one.type & cl.device_type.GPU, -one.global_mem_size))


def _compile(cl: Any, context: Any, text: str) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cl.CompilerWarning)
        return cl.Program(context, text).build(["-w"])  # PoCL prints warnings


def _working_context(cl: Any) -> Any:
    """On the best device whose driver compiles. An old PoCL lists a CPU that its compiler does not know."""
    failures = []
    for device in _candidates(cl):
        try:
            context = cl.Context([device])
            _compile(cl, context, "kernel void nothing(void) {}")
            return context
        except cl.Error as error:
            lines = str(error).splitlines()
            cause = next((line for line in lines if "error:" in line), lines[0])
            failures.append(f'{_name(device)} says "{cause.strip()}"')
    raise DeviceError(f"no OpenCL driver here can compile a kernel: {', '.join(failures)}; {_CURE}")


class OpenClDevice(Device):
    target = "opencl"

    def __init__(self) -> None:
        super().__init__()
        self._cl = cl = require("pyopencl", "opencl")
        self._context = _working_context(cl)
        (chosen,) = self._context.devices
        self.description = _name(chosen)
        self.memory_bytes, self.compute_units = chosen.global_mem_size, chosen.max_compute_units
        self._largest_buffer = chosen.max_mem_alloc_size
        self._queue = cl.CommandQueue(self._context, properties=cl.command_queue_properties.PROFILING_ENABLE)

    def _allocate(self, size: int) -> Any:
        if size > self._largest_buffer:
            largest = f"{self._largest_buffer / 2**20:,.0f} MiB"
            raise self._out_of_memory(
                f"one array of {size / 2**20:,.0f} MiB, since its driver allows {largest}"
            )
        try:
            return self._cl.Buffer(self._context, self._cl.mem_flags.READ_WRITE, size)
        except self._cl.Error:
            return None

    def _write(self, buffer: Any, values: Array) -> None:
        try:
            self._cl.enqueue_copy(self._queue, buffer, values)
        except self._cl.MemoryError:  # drivers may allocate only on first use
            raise self._out_of_memory("this graph") from None

    def _read(self, buffer: Any, out: Array) -> None:
        self._cl.enqueue_copy(self._queue, out, buffer)

    def _build(self, source: Source) -> Any:
        try:
            return _compile(self._cl, self._context, source.text), {}
        except self._cl.Error as error:
            raise KernelError(f"OpenCL cannot compile {source.name}: {error}") from None

    def _launch(self, program: Any, kernel: str, blocks: int, args: list[Any], timed: bool) -> Any:
        built, kernels = program
        sizes = (blocks * BLOCK,), (BLOCK,)
        try:
            if kernel in kernels:
                return kernels[kernel](self._queue, *sizes, *args)
            self._finish()
            with recording() as timeline:
                with phase(COMPILE):  # PoCL compiles further at a kernel's first launch
                    kernels[kernel] = self._cl.Kernel(built, kernel)
                    event = kernels[kernel](self._queue, *sizes, *args)
                    self._finish()
                timeline.seconds[COMPILE] -= self._seconds(event)
                timeline.seconds[timeline.current] += self._seconds(event)
            return event
        except self._cl.MemoryError:
            raise self._out_of_memory("this workload") from None

    def _seconds(self, events: Any) -> float:
        return (events.profile.end - events.profile.start) * 1e-9

    def _finish(self) -> None:
        self._queue.finish()
