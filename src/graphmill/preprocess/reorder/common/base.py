"""What reorderings share."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ....graph.graph import Graph
from ....graph.grouping import Grouping, falling_order
from ....graph.hetero import HeteroGraph
from ....graph.parts import Parts
from ....graph.topology import Topology
from ....runtime.arrays import Array
from ....runtime.checks import one_of
from ...step import Step
from ...traits import Cost, Role


@dataclass(frozen=True, kw_only=True)
class Reordering(Step):
    family = "reorder"
    role = Role.LOCALITY
    moves_arcs = True
    gathers: ClassVar[str] = ""  # "bands" or "communities", if the order is made of those

    @abstractmethod
    def order(self, topology: Topology) -> Array:
        """New to old: for each new internal position, the present one of the vertex that goes there."""

    def transform(self, graph: Graph) -> tuple[Graph, dict[str, int]]:
        return self._applied(graph, self.order(graph.topology)), {}

    @staticmethod
    def _applied(graph: Graph, order: Array) -> Graph:
        order = graph.within_types(order) if isinstance(graph, HeteroGraph) else order
        parts = graph.topology.layouts.get(Parts.kind)
        if not isinstance(parts, Parts):
            return graph.with_parts(topology=graph.topology.reordered(order))
        by_part = Grouping(
            np.searchsorted(parts.bounds, order, "right"), len(parts.bounds)
        )  # each stays whole
        return graph.with_parts(topology=graph.topology.reordered(by_part.arrange(order)).with_layout(parts))


@dataclass(frozen=True, kw_only=True)
class DegreeReordering(Reordering):
    """Vertices by falling key, and in their present order where keys are equal."""

    role = Role.DEGREE
    cost = Cost(vertex=10, arc=1.5)

    by: str = "out"

    def __post_init__(self) -> None:
        one_of("value of by", self.by, ("out", "in", "total"))

    @abstractmethod
    def keys(self, degrees: Array, mean: int) -> Array:
        """A small whole number for each vertex. `mean` is the mean degree, rounded down."""

    def order(self, topology: Topology) -> Array:
        if self.by == "total":
            degrees = topology.out_degrees + topology.in_degrees
        else:
            degrees = topology.out_degrees if self.by == "out" else topology.in_degrees
        return falling_order(self.keys(degrees, int(degrees.sum()) // max(len(degrees), 1)))
