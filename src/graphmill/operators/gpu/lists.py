"""Frontiers in a device's memory: moving, joining and thinning their lists of items."""

from typing import Any

import numpy as np

from ...errors import LimitError
from ...runtime.arrays import NO_INTEGERS, Array
from ...runtime.gpu.device import Device, DeviceArray
from ..advice import on_cpu
from ..frontier import EDGES, VERTICES, Frontier
from .programs import program, spans

_MOST_ITEMS = 2**31 - 1


def require_narrow(count: int, what: str) -> None:
    if count > _MOST_ITEMS:
        raise LimitError(f"a GPU takes at most {_MOST_ITEMS:,} {what}, not {count:,}; use {on_cpu()}")


def resident_or_unused(device: Device, array: Array | None) -> DeviceArray:
    """A kernel needs some buffer even for a parameter that it will not read."""
    return device.resident(NO_INTEGERS if array is None or array.size == 0 else array)


def arguments(device: Device, frontier: Frontier) -> tuple[DeviceArray, np.int32, np.int64]:
    """A frontier as kernels take it: `items`, `listed` and `count`."""
    require_narrow(max(frontier._universe, len(frontier)), frontier.kind)
    items = frontier._on_device
    if items is None or items.device is not device:
        items = resident_or_unused(device, None if frontier._is_all else frontier.items)
    return items, np.int32(not frontier._is_all), np.int64(len(frontier))


def _copy(device: Device, items: Any, table: Array | None, out: DeviceArray, start: int) -> None:
    lookup = resident_or_unused(device, table), np.int32(table is not None)
    blocks = device.blocks_for(int(items[2]))
    device.launch(program("lists.cu"), "copy_items", blocks, *items, *lookup, out, np.int64(start))


def counting(device: Device, size: int) -> DeviceArray:
    require_narrow(size, VERTICES)
    out = device.empty(size, np.int32)
    _copy(device, (resident_or_unused(device, None), np.int32(0), np.int64(size)), None, out, 0)
    return out


def part_of(items: DeviceArray, start: int, count: int) -> DeviceArray | Array:
    if count == 0:
        return NO_INTEGERS
    device, stretch = items.device, (np.int64(start), np.int64(count))
    out = device.empty(count, np.int32)
    device.launch(program("lists.cu"), "copy_part", device.blocks_for(count), items, *stretch, out)
    return out


def joined(device: Device, parts: list[tuple[Frontier, Array | None]]) -> Frontier:
    """Vertices: one frontier's items after another's, each looked up in its table if it has one."""
    out, start = device.empty(sum(len(frontier) for frontier, _ in parts), np.int32), 0
    for frontier, table in parts:
        _copy(device, arguments(device, frontier), table, out, start)
        start += len(frontier)
    return Frontier(parts[0][0]._graph, VERTICES, out, distinct=False)


def as_vertices(device: Device, frontier: Frontier) -> Frontier:
    if frontier.kind != EDGES:
        return frontier
    sources, targets = frontier._graph.topology.edge_ends
    ends = [targets] if frontier._graph.directed else [sources, targets]
    return joined(device, [(frontier, end) for end in ends])


def put(array: DeviceArray, frontier: Frontier, value: Any) -> None:
    device, bits = array.device, int.from_bytes(np.array(value, array.dtype).tobytes(), "little")
    stored = array, np.int32(array.dtype.itemsize), np.uint64(bits)
    blocks = device.blocks_for(len(frontier))
    device.launch(program("lists.cu"), "put_value", blocks, *arguments(device, frontier), *stored)


class Selection:
    """Keeps those of a frontier's items that a kernel flags. It takes `outputs` and runs on `blocks`."""

    def __init__(self, device: Device, frontier: Frontier) -> None:
        self._device, self._frontier = device, frontier
        self.blocks, span = spans(device, len(frontier))
        flags, self._totals = device.empty(len(frontier), np.uint8), device.empty(self.blocks, np.int64)
        self.outputs = np.int64(span), flags, self._totals

    def kept(self, distinct: bool) -> Frontier:
        device, frontier = self._device, self._frontier
        out = device.empty(int(device.download(self._totals).sum()), np.int32)
        if len(out):
            items = arguments(device, frontier)
            device.launch(program("lists.cu"), "compact", self.blocks, *items, *self.outputs, out)
        return Frontier(frontier._graph, frontier.kind, out, distinct, frontier._momentum)


def uniquify(device: Device, frontier: Frontier) -> Frontier:
    (items, _, count), source = arguments(device, frontier), program("lists.cu")
    firsts, selection = device.full(frontier._universe, _MOST_ITEMS, np.int32), Selection(device, frontier)
    device.launch(source, "find_firsts", device.blocks_for(len(frontier)), items, count, firsts)
    device.launch(source, "flag_firsts", selection.blocks, items, count, firsts, *selection.outputs)
    return selection.kept(distinct=True)
