"""What the operators need of the place where they run, and the one choice among those places.

An operator checks its arguments and hands them to an engine: `cpu`, `blocks` or `gpu`.
"""

from contextlib import AbstractContextManager
from typing import Any, Protocol

from ..graph.graph import Graph
from ..graph.streamed import StreamedGraph
from ..runtime.arrays import Array
from ..runtime.gpu.choice import current_device
from .blocks import choice
from .cpu.engine import CpuEngine
from .frontier import Frontier
from .functions import Function
from .request import Request, Rounds

Placed = Any  # an array in the engine's memory: a NumPy array or a DeviceArray


class Engine(Protocol):
    """Functions are plain Python, which the engine compiles. A frontier belongs to the graph beside it."""

    streams_arcs: bool  # then an algorithm should reach the arcs through operators, and not index the rows
    refills_in_order: bool  # whether one thread takes the items of a `Refill`, from first to last

    def run_rounds(self, graph: Graph, frontier: Frontier, request: Request, state: Any) -> Rounds:
        """`advance` and `traverse`."""

    def sum_neighbors(
        self, graph: Graph, values: Placed, finish: Function, state: Any, weighted: bool, outward: bool
    ) -> tuple[float, float]: ...

    def for_each(self, graph: Graph, frontier: Frontier, action: Function, state: Any) -> None: ...

    def filter(self, graph: Graph, frontier: Frontier, keep: Function, state: Any) -> Frontier: ...

    def partial_results(
        self, graph: Graph, frontier: Frontier, value: Function, state: Any, op: str
    ) -> Array:
        """Of `reduce`, each over some of the items; none for an empty frontier."""

    def scan(self, graph: Graph, frontier: Frontier, value: Function, state: Any) -> Array: ...

    def uniquify(self, graph: Graph, frontier: Frontier) -> Frontier: ...

    def joined(self, graph: Graph, one: Frontier, other: Frontier) -> Frontier:
        """The vertices of one frontier and then the other's, with any repeats."""

    def placed(self, array: Array) -> Placed: ...

    def resident(self, array: Array) -> Placed:
        """As `placed`, for an array that never changes: it is copied at most once."""

    def empty(self, size: int, dtype: Any) -> Placed: ...

    def full(self, size: int, value: Any, dtype: Any) -> Placed: ...

    def counting(self, size: int, dtype: Any) -> Placed:
        """0, 1, 2 and so on, as vertices."""

    def put(self, array: Placed, frontier: Frontier, value: Any) -> None: ...

    def check_state(self, state: Any) -> None:
        """Raise KernelError unless operators can take it."""

    def holding(self) -> AbstractContextManager[None]:
        """Keep states' NumPy arrays in the engine's memory until the block ends."""


_CPU = CpuEngine()


def current_engine(graph: Graph | None = None) -> Engine:
    """For the current device, and for the graph's layout. Making arrays needs no graph."""
    is_streamed = isinstance(graph, StreamedGraph)
    if device := current_device():
        from .gpu.engine import GpuEngine

        return choice.refuse_device() if is_streamed else GpuEngine(device)
    blocks: Any = graph is not None and graph.topology.layouts.get("blocks")
    if is_streamed or (blocks and choice.sums_gain(blocks)):
        from .blocks.engine import BlockEngine, StreamingEngine

        return StreamingEngine() if is_streamed else BlockEngine()
    return _CPU


def has_plain_rows(engine: Engine) -> bool:
    """Whether a kernel of the CPU can index the graph's rows and the engine's arrays."""
    return isinstance(engine, CpuEngine) and not engine.streams_arcs
