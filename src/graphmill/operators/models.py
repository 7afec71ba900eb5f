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
    """Run Pregel's supersteps until no vertex is active.

    Args:
        graph: The graph.
        active: The frontier of vertices that are active at first.
        compute: `compute(vertex, total, superstep, state)` gets the combined messages. If it is true, the
            vertex stays active and sends a message along each of its edges.
        message: `message(src, dst, edge, weight, state)` gives that message, which wakes its target.
        state: A named tuple of arrays and numbers, or None.
        combine: How values that meet at a vertex are combined: "sum", "min" or "max".
        max_rounds: The most rounds to run. By default there is no limit.

    Returns:
        The number of rounds that ran.

    Example:
        >>> def compute(vertex, total, superstep, state):
        ...     return superstep < 2
        >>> def message(src, dst, edge, weight, state):
        ...     return 1.0
        >>> graph = gm.grid(3)
        >>> gm.vertex_centric(graph, gm.Frontier.of(graph, [0]), compute, message, None)
        3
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
    """Run X-Stream's passes over all edges until one changes nothing.

    Args:
        graph: The graph.
        scatter: `scatter(src, dst, edge, weight, state)` gives each edge's update.
        gather: `gather(vertex, total, state)` gets a vertex's combined updates, and says whether it changed.
        state: A named tuple of arrays and numbers, or None.
        combine: How values that meet at a vertex are combined: "sum", "min" or "max".
        max_rounds: The most rounds to run. By default there is no limit.

    Returns:
        The number of rounds that ran.

    Example:
        >>> from collections import namedtuple
        >>> state = namedtuple("State", "degree")(np.zeros(4))
        >>> def scatter(src, dst, edge, weight, state):
        ...     return 1.0
        >>> def gather(vertex, total, state):
        ...     state.degree[vertex] = total
        ...     return False
        >>> gm.edge_centric(gm.grid(2), scatter, gather, state), state.degree.tolist()
        (1, [2.0, 2.0, 2.0, 2.0])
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
    """Run PowerGraph's synchronous rounds until no vertex is active.

    Args:
        graph: The graph.
        active: The frontier of vertices that are active at first.
        gather: `gather(src, dst, edge, weight, state)` gives a value for each in-edge of an active vertex.
        apply: `apply(vertex, total, state)` gets those values combined.
        scatter: Where `apply` is true, `scatter(src, dst, edge, weight, state)` runs on the out-edges, and
            activates each target for which it is true.
        state: A named tuple of arrays and numbers, or None.
        combine: How values that meet at a vertex are combined: "sum", "min" or "max".
        max_rounds: The most rounds to run. By default there is no limit.

    Returns:
        The number of rounds that ran.

    Example:
        >>> def one(src, dst, edge, weight, state):
        ...     return 1.0
        >>> def is_corner(vertex, total, state):
        ...     return total == 2
        >>> def wake(src, dst, edge, weight, state):
        ...     return True
        >>> graph = gm.grid(3)
        >>> gm.gather_apply_scatter(graph, gm.Frontier.of(graph, [0]), one, is_corner, wake, None)
        2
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
