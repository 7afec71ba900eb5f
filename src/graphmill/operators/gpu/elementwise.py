"""`for_each`, `filter`, `reduce` and `scan` on a device."""

from typing import Any

import numpy as np

from ...errors import KernelError
from ...graph.graph import Graph
from ...runtime.arrays import Array
from ...runtime.captures import reads_argument
from ...runtime.gpu.device import Device
from ...runtime.gpu.sources import c_type
from ..frontier import EDGES, Frontier, item_function
from ..functions import Function
from ..meter import label
from . import lists
from .binding import EDGE_TYPES, Binding
from .programs import defines, full_grid, program
from .scan import exclusive_scan

_OPS = ("sum", "min", "max")


class Application:
    """A function on each item of a frontier."""

    def __init__(
        self, device: Device, graph: Graph, frontier: Frontier, function: Function, state: Any
    ) -> None:
        item_function(frontier, function)  # which checks it
        self._device, self._frontier, self._function = device, frontier, function
        self._on_edges = on_edges = frontier.kind == EDGES
        items = lists.arguments(device, frontier)
        self._binding = Binding(
            device, {"apply": (function, EDGE_TYPES if on_edges else ("i64", "state"))}, state
        )
        weights = graph.weights if on_edges and reads_argument(function.__code__, 3) else None
        edges = (*graph.topology.edge_ends, weights) if on_edges else (None,) * 3
        resident = [lists.resident_or_unused(device, part) for part in edges]
        self._arguments = *items, *resident, np.int32(weights is not None), *self._binding.arguments

    def _launch(self, operator: str, kernel: str, blocks: int, *args: Any, **flags: Any) -> None:
        head = self._binding.source + defines(ON_EDGES=self._on_edges, **flags)
        source, name = program("elementwise.cu", head=head), label(operator, self._function)
        if len(self._frontier):
            self._device.launch(source, kernel, blocks, *args, *self._arguments, label=name)
        self._binding.finish()

    def _wide_type(self) -> Any:
        name = self._binding.result_type("apply")
        return np.float64 if name.startswith("f") else np.uint64 if name == "u64" else np.int64

    def for_each(self) -> None:
        self._launch("for_each", "for_each", self._device.blocks_for(len(self._frontier)), WANTS_EACH=1)

    def filter(self) -> Frontier:
        self._binding.result_type("apply")
        selection = lists.Selection(self._device, self._frontier)
        self._launch("filter", "flag_kept", selection.blocks, *selection.outputs, WANTS_FLAGS=1)
        return selection.kept(self._frontier._distinct) if len(self._frontier) else self._frontier

    def partial_results(self, op: str) -> Array:
        """One for each block; none for an empty frontier."""
        device, dtype = self._device, self._wide_type()
        is_float, blocks = dtype is np.float64, min(device.blocks_for(len(self._frontier)), full_grid(device))
        least, most = (-np.inf, np.inf) if is_float else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        identity, totals = dtype((0, most, least)[_OPS.index(op)]), device.empty(blocks, dtype)
        types = {"VALUE": c_type(dtype), "WRAPPING": "f64" if is_float else "u64"}
        self._launch(
            "reduce", "fold", blocks, np.int32(_OPS.index(op)), identity, totals, WANTS_FOLD=1, **types
        )
        return device.download(totals) if len(self._frontier) else np.empty(0, dtype)

    def scan(self) -> Array:
        if self._wide_type() is np.float64:
            raise KernelError(f"scan adds up whole numbers, and {self._function.__name__} gives floats")
        values = self._device.empty(len(self._frontier), np.int64)
        self._launch("scan", "map_values", self._device.blocks_for(len(values)), values, WANTS_VALUES=1)
        return self._device.download(exclusive_scan(self._device, values))
