"""What a caller asks of `advance` or `traverse`, for whichever engine runs it, and what comes back."""

from typing import Any, NamedTuple

from ..runtime.arrays import Array
from ..runtime.captures import reads_argument
from .frontier import Frontier
from .functions import EDGE_PARAMETERS, Function, compiled

AUTO, PUSH, PULL = 0, 1, 2
DIRECTIONS = {"auto": AUTO, "push": PUSH, "pull": PULL}
STRATEGIES = {
    "edges": "merge-path",
    "vertices": "thread-mapped",
    **{name: name for name in ("thread-mapped", "block-mapped", "merge-path")},
}
NO_LIMIT = 2**62
BAD_REFILL = (
    "refill must put vertices in the queue, and return how many; the take of a Refill must give one or -1"
)
_PARAMETERS = {
    "visit": EDGE_PARAMETERS,
    "wanted": "dst, state",
    "screen": EDGE_PARAMETERS,
    "after_round": "state",
    "refill": "queue, state",
    "begin_refill": "taken, state",
    "take": "index, state",
    "settle": "vertex, index, count, state",
}


class Request(NamedTuple):
    """The arguments of `traverse`. `begin_refill` and `take` are the two halves of a `Refill`."""

    visit: Function
    wanted: Function | None
    first_only: bool
    direction: int
    strategy: str
    max_rounds: int
    emits_edges: bool = False
    max_work: int = NO_LIMIT
    after_round: Function | None = None
    refill: Function | None = None
    begin_refill: Function | None = None
    take: Function | None = None
    settle: Function | None = None
    screen: Function | None = None

    @property
    def functions(self) -> dict[str, Function]:
        """Those that were given, and always `visit`."""
        return {name: one for name in _PARAMETERS if (one := getattr(self, name)) or name == "visit"}

    @property
    def reads_edge(self) -> bool:
        return self.emits_edges or self._reads(2)

    @property
    def reads_weight(self) -> bool:
        return self._reads(3)

    def _reads(self, position: int) -> bool:
        if reads_argument(self.visit.__code__, position):
            return True
        return self.screen is not None and reads_argument(self.screen.__code__, position)


def compiled_by_role(functions: dict[str, Function]) -> dict[str, Any]:
    return {role: compiled(function, _PARAMETERS[role]) for role, function in functions.items()}


class Rounds(NamedTuple):
    left: Frontier
    log: Array  # a row for each round: frontier size, arcs scanned, whether it pulled
    seconds: float
