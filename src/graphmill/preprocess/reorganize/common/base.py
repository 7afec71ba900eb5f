"""What reorganizations share. They differ in where the intervals end, and in how a block is sorted."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ....errors import LimitError
from ....graph.blocks import Blocks
from ....graph.blocks_building import arrange
from ....graph.graph import Graph
from ....graph.streamed import StreamedGraph
from ....graph.topology import Topology
from ....runtime.arrays import Array
from ....runtime.checks import whole_number
from ...step import Step
from ...traits import Cost, Role


def equal_bounds(vertices: int, count: int) -> Array:
    """The first `vertices % count` intervals are one vertex larger. None is empty."""
    count = min(max(count, 1), vertices)
    width, larger = divmod(vertices, max(count, 1))
    steps = np.arange(count + 1)
    return steps * width + np.minimum(steps, larger)


@dataclass(frozen=True, kw_only=True)
class Reorganization(Step):
    """`intervals` is their number, P; 0 leaves it to the method."""

    family = "reorganize"
    role = Role.BLOCKS
    cost = Cost(vertex=6, arc=5)
    devices: ClassVar[tuple[str, ...]] = ("cpu",)
    makes_layout = True
    by_target: ClassVar[bool] = False

    intervals: int = 0

    def __post_init__(self) -> None:
        whole_number("intervals", self.intervals, 0, 2**31 - 1)

    @abstractmethod
    def count(self, topology: Topology) -> int:
        """The method's own number of intervals."""

    def bounds(self, topology: Topology) -> Array:
        return equal_bounds(topology.num_vertices, self.intervals or self.count(topology))

    def transform(self, graph: Graph) -> tuple[Graph, dict[str, int]]:
        bounds, settings = self.bounds(graph.topology), {"method": self.method, "by_target": self.by_target}
        if np.diff(bounds).max(initial=0) >= 2**31:
            raise LimitError(
                f"{self.name}: an interval must have fewer than 2^31 vertices; raise `intervals`"
            )
        if isinstance(graph, StreamedGraph):
            from ....io.external.blocking import arrange_on_disk

            graph, arrays, weights = arrange_on_disk(graph, bounds, self.by_target)
        else:
            arrays, weights = arrange(graph.topology.outgoing, bounds, self.by_target, graph.outgoing_weights)
        blocks = Blocks(settings, arrays)
        blocks.keep_weights(graph, weights)
        return graph.with_parts(topology=graph.topology.with_layout(blocks)), {}
