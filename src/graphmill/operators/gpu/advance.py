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
from ..request import BAD_REFILL, Request
from ..rounds import PUSH
from . import board, lists
from .binding import EDGE_TYPES, Binding, Functions
from .programs import defines, full_grid, program

ALONE_BELOW = 4096  # units of work: one block does fewer in less time than two launches take
FIRST_BATCH, LARGEST_BATCH = 6, 128  # wide steps that are queued before the host looks
_ROUNDS_READ_AT_ONCE = 256
_STRATEGIES = {
    "thread-mapped": board.THREAD_MAPPED,
    "block-mapped": board.BLOCK_MAPPED,
    "merge-path": board.MERGE_PATH,
}
_TYPES = {
    "visit": EDGE_TYPES,
    "wanted": ("i64", "state"),
    "after_round": ("state",),
    "refill": ("i32[]", "state"),
    "open_sweep": ("i64", "state"),
    "sweep": ("i64", "state"),
    "settle": ("i64", "i64", "i64", "state"),
}


def functions_of(request: Request) -> Functions:
    return {name: (getattr(request, name), types) for name, types in _TYPES.items() if getattr(request, name)}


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
    return program("board.cuh", "step.cuh", "advance.cu", head=head)


def first_cells(graph: Graph, request: Request, frontier: Frontier, capacity: int, stamp: int) -> Array:
    """The head of the board as a traversal starts."""
    cells, shift = np.zeros(board.LOG, np.int64), 63 - max(capacity, 1).bit_length()
    if graph.num_arcs >> shift:
        raise LimitError(f"with so many vertices, a GPU takes fewer than {1 << shift:,} arcs; use {on_cpu()}")
    cells[board.VERTICES], cells[board.ALL_ARCS] = graph.num_vertices, graph.num_arcs
    cells[board.CAPACITY], cells[board.SHIFT], cells[board.ALONE_BELOW] = capacity, shift, ALONE_BELOW
    cells[board.DIRECTION], cells[board.STRATEGY] = request.direction, _STRATEGIES[request.strategy]
    cells[board.LIMIT] = request.limit if len(frontier) or request.sweep else 0
    cells[board.OUT_NUMBERED] = not graph.topology.arcs_are_edges
    cells[board.WEIGHTED] = graph.weights is not None
    cells[board.SEEDS_ALL], cells[board.COUNT] = frontier._is_all, len(frontier)
    cells[board.MODE], cells[board.STAMP], cells[board.SWEPT] = board.START, stamp, -1
    cells[board.EXPLORED], cells[board.REACHED] = np.broadcast_to(frontier._momentum, 3)[:2]
    return cells


class _Launcher:
    """Queues the two kernels of one traversal."""

    def __init__(
        self, device: Device, graph: Graph, request: Request, work: board.Workspace, seeds: Any, state: Any
    ) -> None:
        self._device, self._graph, self._request = device, graph, request
        self.binding = Binding(device, functions_of(request), state)
        translated, tests = self.binding.source, {"visit", "wanted", "refill"}
        if self.binding.returns_nothing("visit"):  # as on the CPU, that counts as false
            translated += "#define visit(a, b, c, d, state) (visit(a, b, c, d, state), 0)\n"
            tests.remove("visit")
        for name in functions_of(request).keys() & tests:
            self.binding.result_type(name)
        self._source, self._label = advance_program(translated, request), label("advance", request.visit)
        self._memory = work.board, seeds, work.queues, work.stamps, work.starts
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


def _read(device: Device, work: board.Workspace, collected: int) -> tuple[Array, Array]:
    """The cells, and the log of the rounds after the first `collected`."""
    head = device.download(work.board.view(board.LOG + 3 * _ROUNDS_READ_AT_ONCE))
    end = board.LOG + 3 * int(head[board.ROUNDS] - collected)
    if end > len(head):
        head = device.download(work.board.view(end))
    return head[: board.LOG], head[board.LOG : end].reshape(-1, 3)


def _until_done(
    device: Device, launcher: _Launcher, work: board.Workspace, steps: int
) -> tuple[Array, Array]:
    logs, collected = [], 0
    launcher.plan(collected)
    while True:
        launcher.batch(steps, collected)
        cells, log = _read(device, work, collected)
        logs.append(log)
        collected, work.stamp = int(cells[board.ROUNDS]), int(cells[board.STAMP])
        if cells[board.MODE] == board.DONE:
            return cells, np.concatenate(logs)
        launcher.binding.raise_any_fault()
        if work.stamp > board.LAST_STAMP:
            raise LimitError(f"a traversal on a GPU cannot go on after {collected:,} rounds")
        if cells[board.MODE] == board.NEEDS_INCOMING:
            launcher.allow_pulls()
        elif cells[board.MODE] != board.PAUSED:
            steps = min(2 * steps, LARGEST_BATCH)
        progress(f"round {collected:,}")


def run_rounds(
    device: Device, graph: Graph, frontier: Frontier, request: Request, state: Any
) -> tuple[Frontier, Array, float]:
    """The frontier that is left, the log, and the seconds."""
    lists.require_narrow(graph.num_vertices, VERTICES)
    lists.require_narrow(graph.num_edges * request.reads_edge, EDGES)
    frontier = lists.as_vertices(device, frontier)
    capacity = max(graph.num_vertices, graph.num_edges * request.emits_edges)
    with board.workspace(device, graph.topology, capacity) as work:
        cells = first_cells(graph, request, frontier, capacity, work.stamp)
        launcher = _Launcher(device, graph, request, work, lists.arguments(device, frontier)[0], state)
        if graph.topology.has_incoming and request.direction != PUSH:
            launcher.allow_pulls()
        with stopwatch() as watch:
            device.upload(cells, into=work.board)
            cells, log = _until_done(device, launcher, work, min(FIRST_BATCH, request.limit + 1))
        launcher.binding.finish()
        if cells[board.BAD_REFILL]:
            raise KernelError(BAD_REFILL)
        items = lists.part_of(work.queues, int(cells[board.SIDE]) * capacity, int(cells[board.SIZE]))
    momentum = np.array([cells[board.EXPLORED], cells[board.REACHED], 0])
    return (
        Frontier(graph, EDGES if request.emits_edges else VERTICES, items, True, momentum),
        log,
        watch.seconds,
    )
