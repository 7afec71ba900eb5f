"""The engine for a GPU."""

from contextlib import AbstractContextManager
from typing import Any

from ...graph.graph import Graph
from ...runtime.arrays import Array
from ...runtime.gpu.device import Device, DeviceArray
from ..arcs import summed_rows
from ..blocks.choice import blocks_for
from ..frontier import Frontier
from ..functions import Function
from ..request import Request, Rounds, compiled_by_role
from . import advance, binding, lists, neighbor_sum
from .elementwise import Application


class GpuEngine:
    streams_arcs = False
    refills_in_order = False

    def __init__(self, device: Device) -> None:
        self._device = device

    def run_rounds(self, graph: Graph, frontier: Frontier, request: Request, state: Any) -> Rounds:
        compiled_by_role(request.functions)  # which checks them
        request = request._replace(screen=None)
        blocks_for(graph, "a traversal")  # which says that any blocks go unused
        return advance.run_rounds(self._device, graph, frontier, request, state)

    def sum_neighbors(
        self, graph: Graph, values: Any, finish: Function, state: Any, weighted: bool, outward: bool
    ) -> tuple[float, float]:
        work = "a sum over out-neighbours" if outward else "a sum over neighbours"
        shards = blocks_for(graph, work, has_gpu_kernel=not outward)
        values = values if isinstance(values, DeviceArray) else self.placed(values)
        if shards:
            from ..blocks.gpu import sum_shards

            weights = shards.weights_of(graph) if weighted else None
            return sum_shards(self._device, shards, weights, values, finish, state)
        return neighbor_sum.sum_neighbors(
            self._device, *summed_rows(graph, weighted, outward), values, finish, state
        )

    def for_each(self, graph: Graph, frontier: Frontier, action: Function, state: Any) -> None:
        Application(self._device, graph, frontier, action, state).for_each()

    def filter(self, graph: Graph, frontier: Frontier, keep: Function, state: Any) -> Frontier:
        return Application(self._device, graph, frontier, keep, state).filter()

    def partial_results(
        self, graph: Graph, frontier: Frontier, value: Function, state: Any, op: str
    ) -> Array:
        return Application(self._device, graph, frontier, value, state).partial_results(op)

    def scan(self, graph: Graph, frontier: Frontier, value: Function, state: Any) -> Array:
        return Application(self._device, graph, frontier, value, state).scan()

    def uniquify(self, graph: Graph, frontier: Frontier) -> Frontier:
        return lists.uniquify(self._device, frontier)

    def joined(self, graph: Graph, one: Frontier, other: Frontier) -> Frontier:
        return lists.joined(self._device, [(one, None), (other, None)])

    def placed(self, array: Array) -> DeviceArray:
        return self._device.upload(array)

    def resident(self, array: Array) -> DeviceArray:
        return self._device.resident(array)

    def empty(self, size: int, dtype: Any) -> DeviceArray:
        return self._device.empty(size, dtype)

    def full(self, size: int, value: Any, dtype: Any) -> DeviceArray:
        return self._device.full(size, value, dtype)

    def counting(self, size: int, dtype: Any) -> DeviceArray:
        return lists.counting(self._device, size)

    def put(self, array: DeviceArray, frontier: Frontier, value: Any) -> None:
        lists.put(array, frontier, value)

    def check_state(self, state: Any) -> None:
        binding.check_state(state)

    def holding(self) -> AbstractContextManager[None]:
        return binding.holding(self._device)
