"""Advance: from a frontier, along its edges, to the next frontier."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError, KernelError
from ..graph.blocks import Blocks
from ..graph.graph import Graph
from ..runtime.arrays import NO_INTEGERS, Array, index_dtype
from ..runtime.checks import one_of, whole_number
from ..runtime.gpu.choice import current_device
from ..runtime.jit import helper
from ..runtime.phases import progress, stopwatch
from ..runtime.portable import portable, portable_state, short_errors
from ..runtime.work import charge, is_metering
from . import rounds
from .arcs import incoming_arcs, outgoing_arcs
from .blocks.choice import blocks_for
from .elementwise import EDGE_PARAMETERS, uniquify
from .frontier import EDGES, VERTICES, Frontier, as_frontier
from .meter import charge_rounds, label
from .request import BAD_REFILL, NO_LIMIT, Request
from .rounds import Plan, Workspace

Function = Callable[..., Any]
_ROUNDS_PER_CALL = 4096


@dataclass(frozen=True)
class Traversal:
    """What `traverse` did. The arrays have an entry for each round."""

    frontier: Frontier  # what is left: empty, unless `max_rounds` ended the traversal
    frontier_sizes: Array
    edges_visited: Array
    pulled: Array
    seconds: float

    @property
    def mteps(self) -> float:
        """Millions of edges really visited, each second. A pull that stops early visits few."""
        return int(self.edges_visited.sum()) / max(self.seconds, 1e-9) / 1e6

    @property
    def rounds(self) -> int:
        return len(self.frontier_sizes)


_traversals: ContextVar[list[Traversal] | None] = ContextVar("traversals", default=None)


@contextmanager
def traversals() -> Iterator[list[Traversal]]:
    """Collect a Traversal for each `traverse` inside the block, the built-in algorithms' too."""
    log: list[Traversal] = []
    token = _traversals.set(log)
    try:
        yield log
    finally:
        _traversals.reset(token)


def advance(
    graph: Graph,
    frontier: Any,
    visit: Function,
    state: Any,
    wanted: Function | None = None,
    first_only: bool = False,
    *,
    direction: str = "auto",
    balance: str = "edges",
    output: str = VERTICES,
) -> Frontier:
    """Call `visit(src, dst, edge, weight, state)` on each edge that leaves the frontier.

    Returns each `dst` for which it was true, once, in no fixed order; with `output="edges"`, each such
    edge. `src` and `dst` are internal positions, `edge` indexes `graph.edges()`, and `weight` is 1.0 if
    there are no weights. Visits run on several threads, also for one `dst`: see `graphmill.atomic`.

    `wanted(dst, state)` skips finished vertices. `first_only` lets a pull stop at the first success,
    which is right for BFS and wrong for shortest paths. `direction` is "auto", "push" or "pull".
    `balance` gives each thread equal numbers of "edges" (also called "merge-path") or of "vertices"
    ("thread-mapped"); with "block-mapped", a GPU's block shares the edges of its vertices.
    The frontier counts as a set. One of edges stands for their targets, or both ends if undirected.
    """
    emits_edges = one_of("output", output, (VERTICES, EDGES)) == EDGES
    if emits_edges and direction == "pull":
        raise InputError('a pull cannot give a frontier of edges; use direction="push"')
    direction = "push" if emits_edges and direction == "auto" else direction
    request = Request(visit, wanted, bool(first_only), limit=1, emits_edges=emits_edges)
    return _run(graph, frontier, request.steered(direction, balance), state).frontier


def traverse(
    graph: Graph,
    frontier: Any,
    visit: Function,
    state: Any,
    wanted: Function | None = None,
    first_only: bool = False,
    *,
    after_round: Function | None = None,
    refill: Function | None = None,
    direction: str = "auto",
    balance: str = "edges",
    max_rounds: int | None = None,
) -> Traversal:
    """Repeat `advance` until the frontier is empty, without returning to Python between rounds.

    `after_round(state)` runs on one thread after each round. So does `refill(queue, state)`, whenever a
    round finds nothing: it may put distinct vertices at the front of `queue` and return how many, and the
    traversal goes on from those. That is how buckets and priorities are written.
    """
    limit = NO_LIMIT if max_rounds is None else whole_number("max_rounds", max_rounds, 0)
    request = Request(visit, wanted, bool(first_only), limit=limit, after_round=after_round, refill=refill)
    return run_traversal(graph, frontier, request.steered(direction, balance), state)


def run_traversal(graph: Graph, frontier: Any, request: Request, state: Any) -> Traversal:
    traversal = _run(graph, frontier, request, state)
    if (log := _traversals.get()) is not None:
        log.append(traversal)
    return traversal


def _plan(request: Request) -> Plan:
    return Plan(
        portable(request.visit, EDGE_PARAMETERS),
        portable(request.wanted, "dst, state") if request.wanted else rounds.always,
        portable(request.after_round, "state") if request.after_round else rounds.nothing,
        _checked_refill(request.refill) if request.refill else rounds.no_more,
        request.first_only,
        request.reads_edge,
        request.reads_weight,
        request.emits_edges,
    )


def _checked_refill(refill: Function) -> Any:
    return _guarded(portable(refill, "queue, state"))


@functools.cache
def _guarded(refill: Any) -> Any:
    @helper
    def guarded(queue: Array, state: Any) -> int:
        count = refill(queue, state)
        valid = 0 <= count <= len(queue)
        for item in range(count if valid else 0):
            valid &= 0 <= queue[item] < len(queue)
        if not valid:
            raise KernelError(BAD_REFILL)
        return count

    return guarded


def _as_vertex_set(graph: Graph, frontier: Frontier) -> Frontier:
    if frontier.kind == EDGES:
        sources, targets = graph.topology.edge_ends
        ends = [end[frontier.items] for end in ([targets] if graph.directed else [sources, targets])]
        frontier = Frontier(graph, VERTICES, np.concatenate(ends), distinct=False)
    return uniquify(graph, frontier)


def _workspace(graph: Graph, frontier: Frontier, plan: Plan, limit: int) -> Workspace:
    capacity = max(graph.num_vertices, graph.num_edges if plan.emits_edges else 0)
    work = Workspace(
        queues=np.empty((2, capacity), index_dtype(capacity)),
        bitmaps=np.zeros((2, capacity // 64 + 1), np.int64),
        block_starts=np.empty(graph.num_vertices // rounds.BLOCK + 2, np.int64),
        cells=np.zeros(rounds.CELLS, np.int64),
        log=np.empty((min(limit, _ROUNDS_PER_CALL), 3), np.int64),
    )
    work.queues[0, : len(frontier)] = frontier.items
    work.cells[rounds.SIZE], work.cells[rounds.LISTED] = len(frontier), 1
    work.cells[rounds.MOMENTUM] = frontier._momentum
    return work


def _run_on_cpu(
    graph: Graph, blocks: Blocks | None, frontier: Frontier, plan: Plan, request: Request, state: Any
) -> tuple[Frontier, Array, float]:
    frontier, limit = _as_vertex_set(graph, frontier), request.limit
    state, work = portable_state(state), _workspace(graph, frontier, plan, limit)
    work.cells[rounds.BY_VERTEX] = request.strategy != "merge-path"
    if blocks:
        from .blocks.traversal import rounds_over_blocks

        kernel, outgoing = rounds_over_blocks(graph, blocks, plan, request, state, work)
    else:
        kernel, outgoing = rounds.rounds_kernel(plan), outgoing_arcs(graph, request)
    incoming = outgoing._replace(offsets=NO_INTEGERS)  # built only if a round wants to pull
    logs, done, spent, seconds = [], 0, 0, 0.0
    work.cells[rounds.ALLOWED] = min(request.most_work, rounds.WORK_PER_CALL)
    while True:
        with stopwatch() as watch:
            ran = kernel(
                outgoing, incoming, state, work, request.direction, min(limit - done, _ROUNDS_PER_CALL)
            )
        seconds += watch.seconds
        logs.append(work.log[:ran].copy())
        done, spent = done + ran, spent + int(logs[-1][:, :2].sum())
        size, side = work.cells[rounds.SIZE], work.cells[rounds.SIDE]
        if size == 0 or done == limit or spent > request.most_work:
            break
        if work.cells[rounds.WANTS_INCOMING] and len(incoming.offsets) == 0:
            incoming = incoming_arcs(graph, request)
        progress(f"round {done:,}")
    if is_metering():
        charge(label("advance", request.visit), seconds=seconds)
    kind = EDGES if plan.emits_edges else VERTICES
    left = Frontier(graph, kind, work.queues[side, :size].copy(), True, work.cells[rounds.MOMENTUM])
    return left, np.concatenate(logs), seconds


def _run(graph: Graph, start: Any, request: Request, state: Any) -> Traversal:
    plan = _plan(request)  # which checks the functions, for any device
    frontier, blocks = as_frontier(graph, start)[1], blocks_for(graph, "a traversal")
    if device := current_device():
        from .gpu.advance import run_rounds

        left, log, seconds = run_rounds(device, graph, frontier, request, state)
    else:
        with short_errors(request.visit, request.wanted, request.after_round, request.refill):
            left, log, seconds = _run_on_cpu(graph, blocks, frontier, plan, request, state)
    charge_rounds(graph, request.visit, log, plan.reads_edge, plan.reads_weight)
    sizes, visited, pulled = log.T
    return Traversal(left, sizes, visited, pulled.astype(bool), seconds)
