"""Which device operators run on."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from .. import forks
from ..checks import one_of
from ..phases import phase
from .device import Device

CPU = "cpu"
DEVICES = (CPU, "cuda", "hip", "opencl")
_current: ContextVar[Device | None] = ContextVar("device", default=None)
_opening = forks.lock()


@functools.cache
def _open(name: str) -> Device:
    with phase("open device"):
        if name == "opencl":
            from .opencl import OpenClDevice

            return OpenClDevice()
        from .cupy import CupyDevice

        return CupyDevice(name)


def _opened(name: str) -> Device:
    with _opening:  # or two threads could each open their own
        return _open(name)


def current_device() -> Device | None:
    """None stands for the CPU."""
    if device := _current.get():
        device.require_same_process()
    return device


@contextmanager
def on_device(device: str | Device | None) -> Iterator[Device | None]:
    """Run the block's operators, algorithms and models on a device.

    Args:
        device: "cpu", "cuda", "hip" or "opencl". None keeps the present choice.

    Yields:
        The device, or None for the CPU.

    Example:
        >>> with gm.on_device("cpu"):
        ...     gm.bfs(gm.grid(2), 0).tolist()
        [0, 1, 1, 2]
    """
    if device is None or isinstance(device, Device):
        chosen = device or _current.get()
    else:
        chosen = None if one_of("device", device, DEVICES) == CPU else _opened(device)
    if chosen:
        chosen.require_same_process()
    token = _current.set(chosen)
    try:
        yield chosen
    finally:
        _current.reset(token)
