"""Edges at random.

Result: a vertex of degree d gets about k * (1 - (1 - 1/k)^d) copies: the baseline for vertex cuts.
Method: an independent draw for each edge. O(m).

Paper: Gonzalez, Low, Gu, Bickson and Guestrin, "PowerGraph: Distributed Graph-Parallel Computation on Natural
Graphs", OSDI 2012.
"""

from dataclasses import dataclass

from ...runtime.random import stream
from ..traits import Cost
from .common.base import VertexCut
from .common.keys import draws
from .common.source import Column, Source


@dataclass(frozen=True, kw_only=True)
class RandomEdge(VertexCut):
    """Each edge at random."""

    method = "random-edge"
    cost = Cost(vertex=70, arc=10)

    def assign(self, source: Source) -> Column:
        key = stream(self.seed, "random edge")
        drawn = (draws(key, edges, self.parts) for edges in source.edge_ranges("placing edges"))
        return source.column(drawn, source.edges)
