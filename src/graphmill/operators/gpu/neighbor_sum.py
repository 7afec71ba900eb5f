"""The neighbour sum on a device: two launches, and two floats read back."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...errors import KernelError
from ...graph.csr import Csr
from ...runtime.arrays import Array
from ...runtime.gpu.device import Device, DeviceArray
from ...runtime.gpu.sources import Source
from ..functions import compiled
from ..meter import label
from .binding import Binding
from .lists import require_narrow, resident_or_unused
from .programs import defines, program, spans

COLUMNS = 6  # of `results` in neighbor_sum.cu


def sum_program(translated: str, weighted: bool) -> Source:
    """`translated` defines `finish`."""
    return program("neighbor_sum.cu", head=translated + defines(WEIGHTED=weighted))


def bind_finish(device: Device, finish: Callable[..., Any], state: Any) -> Binding:
    compiled(finish, "vertex, total, state")  # which checks it
    binding = Binding(device, {"finish": (finish, ("i64", "f64", "state"))}, state)
    if len(binding.result_types("finish")) != 2:
        raise KernelError(f"{finish.__name__} must return two floats")
    return binding


def sum_neighbors(
    device: Device,
    arcs: Csr,
    weights: Array | None,
    values: DeviceArray,
    finish: Callable[..., Any],
    state: Any,
) -> tuple[float, float]:
    require_narrow(arcs.num_rows, "vertices")
    binding = bind_finish(device, finish, state)
    source, name = sum_program(binding.source, weights is not None), label("sum_neighbors", finish)
    blocks, span = spans(device, arcs.num_rows + len(arcs.neighbors))
    results, sums = device.empty((blocks, COLUMNS), np.float64), device.empty(2, np.float64)
    inputs = *(resident_or_unused(device, part) for part in (*arcs, weights)), values
    sizes = np.int64(arcs.num_rows), np.int64(span)
    device.launch(source, "sum_rows", blocks, *inputs, *sizes, results, *binding.arguments, label=name)
    device.launch(source, "sum_borders", 1, results, np.int32(blocks), sums, *binding.arguments, label=name)
    first, second = device.download(sums).tolist()
    binding.finish()
    return first, second
