"""`advance` and `traverse` on a device. advance.cu makes every decision; this queues it and reads the log."""

from typing import Any

import numpy as np

from ...errors import KernelError, LimitError
from ...graph.graph import Graph
from ...runtime.arrays import Array
from ...runtime.gpu.device import Device, DeviceArray
from ...runtime.gpu.sources import Source
from ...runtime.phases import progress, stopwatch
from ..advice import on_cpu
from ..arcs import incoming_arcs, outgoing_arcs
from ..frontier import EDGES, VERTICES, Frontier
from ..meter import label
from ..request import BAD_REFILL, PUSH, Request, Rounds
from . import lists
from . import traversal_control as control
from .binding import EDGE_TYPES, Binding, Functions
from .programs import defines, full_grid, program

ALONE_BELOW = 4096  # units of work: one block does fewer in less time than two launches take
FIRST_BATCH, LARGEST_BATCH = 6, 128  # wide steps that are queued before the host looks
_ROUNDS_READ_AT_ONCE = 256
_STRATEGIES = {
    "thread-mapped": control.THREAD_MAPPED,
    "block-mapped": control.BLOCK_MAPPED,
    "merge-path": control.MERGE_PATH,
}
_TYPES = {
    "visit": EDGE_TYPES,
    "wanted": ("i64", "state"),
    "after_round": ("state",),
    "refill": ("i32[]", "state"),
    "begin_refill": ("i64", "state"),
    "take": ("i64", "state"),
    "settle": ("i64", "i64", "i64", "state"),
}


def functions_of(request: Request) -> Functions:
    return {name: (function, _TYPES[name]) for name, function in request.functions.items()}


def advance_program(translated: str, request: Request) -> Source:
    """`translated` defines `functions_of(request)`."""
    head = translated + defines(
        MAY_PULL=request.direction != PUSH,
        FIRST_ONLY=request.first_only,
        READS_EDGE=request.reads_edge,
        READS_WEIGHT=request.reads_weight,
        EMITS_EDGES=request.emits_edges,
        **{f"HAS_{name.upper()}": 1 for name in functions_of(request)},
    )
    return program("traversal_control.cuh", "step.cuh", "advance.cu", head=head)


def first_cells(graph: Graph, request: Request, frontier: Frontier, capacity: int, stamp: int) -> Array:
    """The head of the control array as a traversal starts."""
    cells, shift = np.zeros(control.LOG, np.int64), 63 - max(capacity, 1).bit_length()
    if graph.num_arcs >> shift:
        raise LimitError(f"with so many vertices, a GPU takes fewer than {1 << shift:,} arcs; use {on_cpu()}")
    cells[control.VERTICES], cells[control.ALL_ARCS] = graph.num_vertices, graph.num_arcs
    cells[control.CAPACITY], cells[control.SHIFT], cells[control.ALONE_BELOW] = capacity, shift, ALONE_BELOW
    cells[control.DIRECTION], cells[control.STRATEGY] = request.direction, _STRATEGIES[request.strategy]
    cells[control.LIMIT] = request.max_rounds if len(frontier) or request.take else 0
    cells[control.OUT_NUMBERED] = not graph.topology.arcs_are_edges
    cells[control.WEIGHTED] = graph.weights is not None
    cells[control.SEEDS_ALL], cells[control.COUNT] = frontier._is_all, len(frontier)
    cells[control.MODE], cells[control.STAMP], cells[control.TAKEN] = control.START, stamp, -1
    cells[control.EXPLORED], cells[control.REACHED] = np.broadcast_to(frontier._momentum, 3)[:2]
    return cells


class _Launcher:
    """Queues the two kernels of one traversal."""

    def __init__(
        self, device: Device, graph: Graph, request: Request, work: control.Workspace, seeds: Any, state: Any
    ) -> None:
        self._device, self._graph, self._request = device, graph, request
        self.binding = Binding(device, functions_of(request), state)
        translated, tests = self.binding.source, {"visit", "wanted", "refill", "begin_refill", "take"}
        if not self.binding.result_types("visit"):  # as on the CPU, that counts as false
            translated += "#define visit(a, b, c, d, state) (visit(a, b, c, d, state), 0)\n"
            tests.remove("visit")
        for name in functions_of(request).keys() & tests:
            self.binding.result_type(name)
        self._source, self._label = advance_program(translated, request), label("advance", request.visit)
        self._memory = work.control, seeds, work.queues, work.stamps, work.starts
        self._outgoing = self._incoming = self._resident(outgoing_arcs(graph, request))
        self._can_pull = False

    def _resident(self, arcs: Any) -> list[DeviceArray]:
        return [lists.resident_or_unused(self._device, part) for part in arcs]

    def allow_pulls(self) -> None:
        self._incoming, self._can_pull = self._resident(incoming_arcs(self._graph, self._request)), True

    def _launch(self, kernel: str, blocks: int, *first: Any) -> None:
        arguments = *first, *self._memory, *self._outgoing, *self._incoming, *self.binding.arguments
        self._device.launch(self._source, kernel, blocks, *arguments, label=self._label)

    def plan(self, collected: int) -> None:
        self._launch("advance_plan", 1, np.int64(collected), np.int32(self._can_pull))

    def batch(self, steps: int, collected: int) -> None:
        for _ in range(steps):
            self._launch("advance_wide", full_grid(self._device))
            self.plan(collected)


def _read(device: Device, work: control.Workspace, collected: int) -> tuple[Array, Array]:
    """The cells, and the log of the rounds after the first `collected`."""
    head = device.download(work.control.view(control.LOG + 3 * _ROUNDS_READ_AT_ONCE))
    end = control.LOG + 3 * int(head[control.ROUNDS] - collected)
    if end > len(head):
        head = device.download(work.control.view(end))
    return head[: control.LOG], head[control.LOG : end].reshape(-1, 3)


def _until_done(
    device: Device, launcher: _Launcher, work: control.Workspace, steps: int
) -> tuple[Array, Array]:
    logs, collected = [], 0
    launcher.plan(collected)
    while True:
        launcher.batch(steps, collected)
        cells, log = _read(device, work, collected)
        logs.append(log)
        collected, work.stamp = int(cells[control.ROUNDS]), int(cells[control.STAMP])
        if cells[control.MODE] == control.DONE:
            return cells, np.concatenate(logs)
        launcher.binding.raise_any_fault()
        if work.stamp > control.LAST_STAMP:
            raise LimitError(f"a traversal on a GPU cannot go on after {collected:,} rounds")
        if cells[control.MODE] == control.NEEDS_INCOMING:
            launcher.allow_pulls()
        elif cells[control.MODE] != control.PAUSED:
            steps = min(2 * steps, LARGEST_BATCH)
        progress(f"round {collected:,}")


def run_rounds(device: Device, graph: Graph, frontier: Frontier, request: Request, state: Any) -> Rounds:
    lists.require_narrow(graph.num_vertices, VERTICES)
    lists.require_narrow(graph.num_edges * request.reads_edge, EDGES)
    frontier = lists.as_vertices(device, frontier)
    capacity = max(graph.num_vertices, graph.num_edges * request.emits_edges)
    with control.workspace(device, graph.topology, capacity) as work:
        cells = first_cells(graph, request, frontier, capacity, work.stamp)
        launcher = _Launcher(device, graph, request, work, lists.arguments(device, frontier)[0], state)
        if graph.topology.has_incoming and request.direction != PUSH:
            launcher.allow_pulls()
        with stopwatch() as watch:
            device.upload(cells, into=work.control)
            cells, log = _until_done(device, launcher, work, min(FIRST_BATCH, request.max_rounds + 1))
        launcher.binding.finish()
        if cells[control.BAD_REFILL]:
            raise KernelError(BAD_REFILL)
        items = lists.part_of(work.queues, int(cells[control.SIDE]) * capacity, int(cells[control.SIZE]))
    momentum = np.array([cells[control.EXPLORED], cells[control.REACHED], 0])
    left = Frontier(graph, EDGES if request.emits_edges else VERTICES, items, True, momentum)
    return Rounds(left, log, watch.seconds)
