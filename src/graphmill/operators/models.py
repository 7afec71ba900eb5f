"""Three classic programming models, each a thin layer over `advance` and `filter`.

Their functions keep to the operators' subset. Values that meet at a vertex are floats, combined by
"sum", "min" or "max". Each returns the number of rounds it ran.

Papers: Malewicz et al., "Pregel", SIGMOD 2010; Roy, Mihailovic and Zwaenepoel, "X-Stream", SOSP 2013;
Gonzalez et al., "PowerGraph", OSDI 2012.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..graph.graph import Graph, require_graph
from ..runtime import atomic
from ..runtime.arrays import Array
from ..runtime.checks import one_of, whole_number
from ..runtime.phases import progress
from ..runtime.portable import portable_state
from .advance import advance
from .elementwise import filter, uniquify
from .engine import current_engine
from .frontier import Frontier
from .functions import EDGE_PARAMETERS, Function, compiled
from .placement import full, put

_COMBINERS = {"sum": (atomic.add, 0.0), "min": (atomic.min, math.inf), "max": (atomic.max, -math.inf)}


class _Mail(NamedTuple):
    inbox: Array
    active: Array
    round: int
    user: Any


def _post(graph: Graph, on_edge: Function, state: Any, combine: str) -> tuple[Function, _Mail, float]:
    """A visit that combines `on_edge` of each edge into its target's inbox; the state; an empty inbox."""
    require_graph(graph)
    compiled(on_edge, EDGE_PARAMETERS)
    merge, empty = _COMBINERS[one_of("combine", combine, _COMBINERS)]

    def deliver(src: int, dst: int, edge: int, weight: float, mail: _Mail) -> bool:
        merge(mail.inbox, dst, on_edge(src, dst, edge, weight, mail.user))
        return True

    deliver.__name__, size = on_edge.__name__, graph.num_vertices  # errors then name the user's function
    current_engine().check_state(state)
    user = portable_state(None) if state is None else state
    return deliver, _Mail(full(size, empty), full(size, False, np.bool_), 0, user), empty


def _opening(on_vertex: Function, empty: float) -> Function:
    compiled(on_vertex, "vertex, total, state")

    def open_inbox(vertex: int, mail: _Mail) -> bool:
        total, mail.inbox[vertex] = mail.inbox[vertex], empty
        return on_vertex(vertex, total, mail.user)

    open_inbox.__name__ = on_vertex.__name__
    return open_inbox


def _rounds(limit: int | None) -> Iterator[int]:
    for number in range(2**62 if limit is None else whole_number("max_rounds", limit, 0)):
        progress(f"round {number:,}")
        yield number


def vertex_centric(
    graph: Graph,
    active: Any,
    compute: Function,
    message: Function,
    state: Any,
    *,
    combine: str = "sum",
    max_rounds: int | None = None,
) -> int:
    """Pregel's supersteps, until no vertex is active.

    `compute(vertex, total, superstep, state)` gets the combined messages. If it is true, the vertex stays
    active and sends `message(src, dst, edge, weight, state)` along its edges. A message wakes its target.
    """
    deliver, mail, empty = _post(graph, message, state, combine)
    compiled(compute, "vertex, total, superstep, state")

    def step(vertex: int, mail: _Mail) -> bool:
        total, mail.inbox[vertex] = mail.inbox[vertex], empty
        return compute(vertex, total, mail.round, mail.user)

    step.__name__ = compute.__name__
    frontier = uniquify(graph, active)
    with current_engine().holding():
        for number in _rounds(max_rounds):
            if not frontier:
                return number
            senders = filter(graph, frontier, step, mail._replace(round=number))
            woken = advance(graph, senders, deliver, mail)
            frontier = uniquify(graph, current_engine().joined(graph, senders, woken))
    return max_rounds or 0


def edge_centric(
    graph: Graph,
    scatter: Function,
    gather: Function,
    state: Any,
    *,
    combine: str = "sum",
    max_rounds: int | None = None,
) -> int:
    """X-Stream's passes over all edges, until one changes nothing.

    `scatter(src, dst, edge, weight, state)` gives each edge's update. Then each vertex gets its combined
    updates in `gather(vertex, total, state)`, which says whether the vertex changed.
    """
    deliver, mail, empty = _post(graph, scatter, state, combine)
    everything, receive = Frontier.all_vertices(graph), _opening(gather, empty)
    with current_engine().holding():
        for number in _rounds(max_rounds):
            advance(graph, everything, deliver, mail, direction="push")
            if not filter(graph, everything, receive, mail):
                return number + 1
    return max_rounds or 0


def _is_active(dst: int, mail: _Mail) -> bool:
    return mail.active[dst]


def gather_apply_scatter(
    graph: Graph,
    active: Any,
    gather: Function,
    apply: Function,
    scatter: Function,
    state: Any,
    *,
    combine: str = "sum",
    max_rounds: int | None = None,
) -> int:
    """PowerGraph's synchronous rounds, until no vertex is active.

    An active vertex combines `gather(src, dst, edge, weight, state)` over its in-edges, and gets that in
    `apply(vertex, total, state)`. If that is true, `scatter(src, dst, edge, weight, state)` runs on its
    out-edges, and activates each target for which it is true.
    """
    deliver, mail, empty = _post(graph, gather, state, combine)
    everything, update = Frontier.all_vertices(graph), _opening(apply, empty)
    frontier = uniquify(graph, active)
    with current_engine().holding():
        for number in _rounds(max_rounds):
            if not frontier:
                return number
            put(mail.active, frontier, True)
            advance(graph, everything, deliver, mail, _is_active, direction="pull")
            put(mail.active, frontier, False)
            frontier = advance(graph, filter(graph, frontier, update, mail), scatter, state)
    return max_rounds or 0
