"""`advance` and `traverse` on the CPU: the calls of a compiled loop over rounds."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...graph.graph import Graph
from ...runtime.arrays import NO_INTEGERS, index_dtype
from ...runtime.phases import progress, stopwatch
from ...runtime.portable import portable_state, short_errors
from ...runtime.threads import get_threads
from ...runtime.work import charge, is_metering
from ..arcs import Arcs, incoming_arcs, outgoing_arcs
from ..frontier import EDGES, VERTICES, Frontier
from ..meter import label
from ..request import Request, Rounds, compiled_by_role
from . import workspace
from .elementwise import uniquify
from .plan import Plan
from .rounds import rounds_kernel
from .workspace import Workspace

_ROUNDS_PER_CALL = 4096

# Gives a loop with the parameters of `rounds_kernel`'s, and its outgoing arcs.
LoopMaker = Callable[[Graph, Plan, Request, Any, Workspace], tuple[Callable[..., int], Arcs]]


def _as_vertex_set(graph: Graph, frontier: Frontier) -> Frontier:
    if frontier.kind == EDGES:
        sources, targets = graph.topology.edge_ends
        ends = [end[frontier.items] for end in ([targets] if graph.directed else [sources, targets])]
        frontier = Frontier(graph, VERTICES, np.concatenate(ends), distinct=False)
    return frontier if frontier._distinct else uniquify(graph, frontier)


def _workspace(graph: Graph, frontier: Frontier, request: Request) -> Workspace:
    capacity = max(graph.num_vertices, graph.num_edges if request.emits_edges else 0)
    work = Workspace(
        queues=np.empty((2, capacity), index_dtype(capacity)),
        bitmaps=np.zeros((workspace.FIRST_LANE + get_threads(), capacity // 64 + 1), np.int64),
        block_starts=np.empty(graph.num_vertices // workspace.BLOCK + 2, np.int64),
        cells=np.zeros(workspace.CELLS, np.int64),
        log=np.empty((min(request.max_rounds, _ROUNDS_PER_CALL), 3), np.int64),
    )
    work.queues[0, : len(frontier)] = frontier.items
    work.cells[workspace.SIZE], work.cells[workspace.LISTED] = len(frontier), 1
    work.cells[workspace.MOMENTUM] = frontier._momentum
    work.cells[workspace.IS_NEW] = len(frontier) > 0 or (request.take is not None and request.max_rounds > 0)
    work.cells[workspace.TAKEN] = -1
    work.cells[workspace.BY_VERTEX] = request.strategy != "merge-path"
    work.cells[workspace.ALLOWED] = min(request.max_work, workspace.WORK_PER_CALL)
    return work


def run_loop(make_loop: LoopMaker, graph: Graph, frontier: Frontier, request: Request, state: Any) -> Rounds:
    functions = request.functions
    compiled = compiled_by_role(functions)
    plan = Plan(request.first_only, request.reads_edge, request.reads_weight, request.emits_edges, **compiled)
    state, work = portable_state(state), _workspace(graph, _as_vertex_set(graph, frontier), request)
    loop, outgoing = make_loop(graph, plan, request, state, work)
    incoming = Arcs(NO_INTEGERS, *outgoing[1:]) if graph.directed else outgoing  # until a round wants to pull
    logs, done, spent, seconds = [], 0, 0, 0.0
    while True:
        allowed = min(request.max_rounds - done, _ROUNDS_PER_CALL)
        with short_errors(*functions.values()), stopwatch() as watch:
            ran = loop(outgoing, incoming, state, work, request.direction, allowed)
        seconds += watch.seconds
        logs.append(work.log[:ran].copy())
        size, side, done = work.cells[workspace.SIZE], work.cells[workspace.SIDE], done + ran
        if size == 0 or done == request.max_rounds:
            break
        if (spent := spent + int(logs[-1][:, :2].sum())) > request.max_work:
            break
        if work.cells[workspace.WANTS_INCOMING] and len(incoming.offsets) == 0:
            incoming = incoming_arcs(graph, request)
        progress(f"round {done:,}")
    if is_metering():
        charge(label("advance", request.visit), seconds=seconds)
    kind = EDGES if request.emits_edges else VERTICES
    left = Frontier(graph, kind, work.queues[side, :size].copy(), True, work.cells[workspace.MOMENTUM])
    return Rounds(left, np.concatenate(logs) if len(logs) > 1 else logs[0], seconds)


def _loop_over_rows(
    graph: Graph, plan: Plan, request: Request, _state: Any, _work: Workspace
) -> tuple[Callable[..., int], Arcs]:
    return rounds_kernel(plan), outgoing_arcs(graph, request)


def run_rounds(graph: Graph, frontier: Frontier, request: Request, state: Any) -> Rounds:
    return run_loop(_loop_over_rows, graph, frontier, request, state)
