"""Advance: from a frontier, along its edges, to the next frontier."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..errors import InputError
from ..graph.graph import Graph
from ..runtime.arrays import Array
from ..runtime.checks import one_of, whole_number
from ..runtime.work import is_metering
from .engine import current_engine
from .frontier import EDGES, VERTICES, Frontier, as_frontier
from .functions import Function
from .meter import charge_rounds
from .request import DIRECTIONS, NO_LIMIT, STRATEGIES, Request


@dataclass(frozen=True)
class Traversal:
    """What `traverse` did.

    Attributes:
        frontier: What is left, which is nothing unless `max_rounds` or `max_work` ended the traversal.
        frontier_sizes: For each round, how many vertices its frontier had.
        edges_visited: For each round, how many edges it read.
        pulled: For each round, whether it pulled.
        seconds: The time that the rounds took.

    Example:
        >>> with gm.traversals() as log:
        ...     depths = gm.bfs(gm.grid(3), 0)
        >>> log[0].frontier_sizes.tolist()
        [1, 2, 3, 2, 1]
    """

    frontier: Frontier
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
        """How many rounds ran."""
        return len(self.frontier_sizes)


class Refill(NamedTuple):
    """A `refill` for `traverse` whose work all the threads of a GPU can share.

    It goes through some numbered items, and takes vertices from them for the next frontier. That is
    repeated until it has taken one, or `begin` ends the traversal. It also fills a first frontier that is
    empty.

    Attributes:
        begin: `begin(taken, state)` runs on one thread, and returns the number of items, or 0 to end.
            `taken` counts the vertices that were taken last time, plus their out-edges. At first it is -1.
        take: `take(index, state)` runs on each item, perhaps on all at once. It returns a vertex, or -1.

    Example:
        >>> def once(taken, state):
        ...     return 4 if taken < 0 else 0
        >>> def if_odd(index, state):
        ...     return index if index % 2 else -1
        >>> def stay(src, dst, edge, weight, state):
        ...     return False
        >>> gm.traverse(gm.grid(2), [], stay, None, refill=gm.Refill(once, if_odd)).frontier_sizes.tolist()
        [2]
    """

    begin: Function
    take: Function


_traversals: ContextVar[list[Traversal] | None] = ContextVar("traversals", default=None)


@contextmanager
def traversals() -> Iterator[list[Traversal]]:
    """Record each `traverse` inside a `with` block, those of the built-in algorithms too.

    Returns:
        A list, which gains a `Traversal` as each one ends.

    Example:
        >>> with gm.traversals() as log:
        ...     depths = gm.bfs(gm.grid(3), 0)
        >>> log[0].rounds
        5
    """
    log: list[Traversal] = []
    token = _traversals.set(log)
    try:
        yield log
    finally:
        _traversals.reset(token)


def is_watched() -> bool:
    """Whether someone wants to know what the operators do, so that an algorithm must not go around them."""
    return _traversals.get() is not None or is_metering()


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
    """Call a function on each edge that leaves a frontier, and collect the next frontier.

    Visits run on several threads, also for one `dst`; see `graphmill.atomic`.

    Args:
        graph: The graph.
        frontier: A `Frontier`, or a sequence of vertex ids. Repeats count once. A frontier of edges stands
            for their targets, or for both ends if the graph is undirected.
        visit: `visit(src, dst, edge, weight, state)`. `src` and `dst` are internal positions, `edge` indexes
            `graph.edges()`, and `weight` is 1.0 if there are no weights.
        state: A named tuple of arrays and numbers, or None.
        wanted: `wanted(dst, state)` is false for a finished vertex, which is then skipped. It may be called
            more than once for an edge, so it must change nothing.
        first_only: Let a pull stop at its first success. That is right for BFS, and wrong for shortest paths.
        direction: "push" scans the frontier's edges. "pull" scans the in-edges of the wanted vertices, and
            builds the transpose the first time. "auto" chooses by estimated cost.
        balance: "edges", also called "merge-path", gives each thread as many edges, and splits hubs.
            "vertices", also called "thread-mapped", gives each as many vertices, and is there for comparison.
            "block-mapped" is the same on a CPU, while a GPU's block shares the edges of its vertices.
        output: "vertices" or "edges".

    Returns:
        Each `dst` for which `visit` was true, once, in no fixed order; or each such edge.

    Example:
        >>> def always(src, dst, edge, weight, state):
        ...     return True
        >>> sorted(gm.advance(gm.grid(3), [0], always, None).ids.tolist())
        [1, 3]
    """
    emits_edges = one_of("output", output, (VERTICES, EDGES)) == EDGES
    if emits_edges and direction == "pull":
        raise InputError('a pull cannot give a frontier of edges; use direction="push"')
    direction = "push" if emits_edges and direction == "auto" else direction
    request = Request(visit, wanted, bool(first_only), *_steering(direction, balance), 1, emits_edges)
    return _run(graph, frontier, request, state).frontier


def traverse(
    graph: Graph,
    frontier: Any,
    visit: Function,
    state: Any,
    wanted: Function | None = None,
    first_only: bool = False,
    *,
    screen: Function | None = None,
    after_round: Function | None = None,
    refill: Function | Refill | None = None,
    settle: Function | None = None,
    direction: str = "auto",
    balance: str = "edges",
    max_rounds: int | None = None,
    max_work: int | None = None,
) -> Traversal:
    """Repeat `advance` until the frontier is empty.

    It does not return to Python between rounds, which matters on graphs with thousands of levels.

    Args:
        graph: The graph.
        frontier: The first frontier, as for `advance`.
        visit: As for `advance`.
        state: A named tuple of arrays and numbers, or None.
        wanted: As for `advance`.
        first_only: As for `advance`.
        screen: A quick test with the arguments of `visit`, which changes nothing, and is false only for an
            edge whose visit would do nothing. A push on the CPU tries it on many edges at once, with no
            branch. Elsewhere it is ignored.
        after_round: `after_round(state)` runs on one thread after each round.
        refill: Gives a new frontier whenever a round finds nothing, which is how buckets and priorities are
            written. It is a `Refill`; or `refill(queue, state)`, which runs on one thread, puts distinct
            vertices at the front of `queue`, and returns how many.
        settle: `settle(vertex, index, count, state)` runs on all `count` vertices of each new frontier at
            once, the first frontier too. It sees all that the round before it wrote.
        direction: As for `advance`.
        balance: As for `advance`.
        max_rounds: Stop after this many rounds.
        max_work: Stop once about this many vertices and edges have been read, so that a serial method can
            take over. A GPU or a layout of blocks has no such method, and ignores it.

    Returns:
        A `Traversal`, with the size of each round and any frontier that is left.

    Example:
        >>> def always(src, dst, edge, weight, state):
        ...     return True
        >>> gm.traverse(gm.Graph.from_edges([0, 1], [1, 2]), [0], always, None).rounds
        3
    """
    begin, take = refill if isinstance(refill, Refill) else (None, None)
    request = Request(
        visit,
        wanted,
        bool(first_only),
        *_steering(direction, balance),
        max_rounds=_limit("max_rounds", max_rounds),
        max_work=_limit("max_work", max_work),
        after_round=after_round,
        refill=None if isinstance(refill, Refill) else refill,
        begin_refill=begin,
        take=take,
        settle=settle,
        screen=screen,
    )
    traversal = _run(graph, frontier, request, state)
    if (log := _traversals.get()) is not None:
        log.append(traversal)
    return traversal


def _steering(direction: str, balance: str) -> tuple[int, str]:
    return DIRECTIONS[one_of("direction", direction, DIRECTIONS)], STRATEGIES[
        one_of("balance", balance, STRATEGIES)
    ]


def _limit(name: str, given: int | None) -> int:
    return NO_LIMIT if given is None else whole_number(name, given, 0)


def _run(graph: Graph, start: Any, request: Request, state: Any) -> Traversal:
    frontier = as_frontier(graph, start)
    left, log, seconds = current_engine(graph).run_rounds(graph, frontier, request, state)
    charge_rounds(graph, request, log)
    sizes, visited, pulled = log.T
    return Traversal(left, sizes, visited, pulled.astype(bool), seconds)
