"""What a caller asks of `advance` or `traverse`, checked, for whichever device runs it."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ..runtime.captures import reads_argument
from ..runtime.checks import one_of
from . import rounds

Function = Callable[..., Any]
DIRECTIONS = {"auto": rounds.AUTO, "push": rounds.PUSH, "pull": rounds.PULL}
STRATEGIES = {
    "edges": "merge-path",
    "vertices": "thread-mapped",
    **{name: name for name in ("thread-mapped", "block-mapped", "merge-path")},
}
NO_LIMIT = 2**62
BAD_REFILL = "refill must put vertices in the queue, and return how many"


class Request(NamedTuple):
    """On the CPU, a traversal ends early once it has visited about `most_work` vertices and arcs.

    The last three functions are for graphmill's own algorithms on a GPU, where one thread is slow.
    They replace `refill`: when a round finds nothing, `open_sweep(swept, state)` runs on one thread, and
    returns how many items to sweep, or 0 to end. `swept` counts the vertices and arcs that the last sweep
    found, or is -1. Then `sweep(index, state)` runs on all items at once, and returns a vertex for the
    frontier or -1. `settle(vertex, index, count, state)` runs on each vertex of each new frontier, and sees
    all that the round before it wrote.
    """

    visit: Function
    wanted: Function | None = None
    first_only: bool = False
    direction: int = rounds.PUSH
    strategy: str = "merge-path"
    limit: int = NO_LIMIT
    emits_edges: bool = False
    after_round: Function | None = None
    refill: Function | None = None
    open_sweep: Function | None = None
    sweep: Function | None = None
    settle: Function | None = None
    most_work: int = NO_LIMIT

    def steered(self, direction: str, balance: str) -> "Request":
        return self._replace(
            direction=DIRECTIONS[one_of("direction", direction, DIRECTIONS)],
            strategy=STRATEGIES[one_of("balance", balance, STRATEGIES)],
        )

    @property
    def reads_edge(self) -> bool:
        return self.emits_edges or reads_argument(self.visit.__code__, 2)

    @property
    def reads_weight(self) -> bool:
        return reads_argument(self.visit.__code__, 3)
