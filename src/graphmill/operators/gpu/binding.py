"""Python functions and their state, made ready for one call of an operator on a device."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from ...errors import KernelError
from ...runtime.arrays import Array
from ...runtime.gpu.device import Device, DeviceArray
from ...runtime.gpu.translation import translate
from ...runtime.portable import portable_state
from .lists import resident_or_unused

Functions = Mapping[str, tuple[Any, tuple[str, ...]]]
EDGE_TYPES = ("i64", "i64", "i64", "f64", "state")


class _Copies:
    """The device's copies of a state's NumPy arrays: one for each stretch of memory."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._copies: dict[Hashable, tuple[Array, DeviceArray]] = {}
        self._written: dict[Hashable, Array] = {}

    def place(self, name: str, array: Array, is_written: bool) -> DeviceArray:
        layout = array.nbytes if array.flags.c_contiguous else (array.shape, array.strides, array.itemsize)
        key = array.__array_interface__["data"][0], layout
        if is_written and not array.flags.writeable:
            raise KernelError(f"{name} is read-only, and a function changes it")
        if key not in self._copies:
            self._copies[key] = array, self._device.upload(array)
        if is_written:
            self._written[key] = array
        for other, (values, _) in self._copies.items():
            if other != key and (is_written or other in self._written) and np.shares_memory(array, values):
                raise KernelError(
                    f"{name} partly overlaps another array; on a GPU, pass one array and offsets"
                )
        return DeviceArray(self._device, self._copies[key][1].buffer, array.shape, array.dtype)

    def write_back(self) -> None:
        for key, array in self._written.items():
            copy = DeviceArray(self._device, self._copies[key][1].buffer, array.shape, array.dtype)
            if array.flags.c_contiguous:
                self._device.download(copy, into=array)
            else:
                array[...] = self._device.download(copy)


_held: ContextVar[_Copies | None] = ContextVar("copies", default=None)


@contextmanager
def holding(device: Device) -> Iterator[None]:
    """Leave states' NumPy arrays on the device until the block ends. The host must not touch them."""
    copies = _Copies(device)
    token = _held.set(copies)
    try:
        yield
    finally:
        _held.reset(token)
        copies.write_back()


def _as_on_host(state: Any) -> Any:
    if isinstance(state, tuple) and hasattr(state, "_fields"):
        return type(state)._make(map(_as_on_host, state))  # type: ignore[attr-defined]
    return np.empty((0,) * state.ndim, state.dtype) if isinstance(state, DeviceArray) else state


def check_state(state: Any) -> None:
    portable_state(_as_on_host(state))


class Binding:
    """`arguments` follow a kernel's own. Call `finish` after the last launch."""

    def __init__(self, device: Device, functions: Functions, state: Any) -> None:
        check_state(state)
        self._device, self._translation = device, translate(functions, state)
        self._copies = _held.get() or _Copies(device)
        self._functions, checked = functions, self._translation.checked
        self._fault = device.full(2, 0, np.int32) if checked else resident_or_unused(device, None)
        self.source: str = self._translation.source
        self.arguments = self._translation.arguments(state, self._place, self._fault)
        if any(isinstance(one, DeviceArray) and one.device is not device for one in self.arguments):
            raise KernelError("the state has an array on another device; move it with graphmill.to_device")

    def _place(self, path: tuple[str, ...], array: Any) -> DeviceArray:
        if isinstance(array, DeviceArray):
            return array
        if array.size == 0:
            return resident_or_unused(self._device, None).view(*array.shape)
        return self._copies.place(".".join(["state", *path]), array, path in self._translation.written)

    def result_types(self, name: str) -> Sequence[Any]:
        return self._translation.returns[name]

    def result_type(self, name: str) -> str:
        types = self.result_types(name)
        if len(types) != 1:
            raise KernelError(f"{self._functions[name][0].__name__} must return one value")
        return str(types[0])

    def raise_any_fault(self) -> None:
        if self._translation.checked and (fault := self._device.download(self._fault)).any():
            self._translation.raise_fault(fault)

    def finish(self) -> None:
        if self._copies is not _held.get():
            self._copies.write_back()
        self.raise_any_fault()
