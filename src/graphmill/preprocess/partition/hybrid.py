"""PowerLyra's hybrid cut.

Result: a vertex with at most `threshold` in-edges has them all at its master, and a hub's are spread.
Method: a vertex's master is its hash. The edge u -> v goes to v's master, or to u's if v is a hub. O(m).

Paper: Chen, Shi, Chen and Chen, "PowerLyra: Differentiated Graph Computation and Partitioning on Skewed
Graphs", EuroSys 2015.
"""

from dataclasses import dataclass

import numpy as np

from ...graph.grouping import take
from ...runtime.arrays import Array
from ..traits import Cost
from .common.base import VertexCut
from .common.keys import hashed_parts
from .common.source import Column, Source


@dataclass(frozen=True, kw_only=True)
class Hybrid(VertexCut):
    """PowerLyra's: each edge by a hash of its target, or of its source if the target is a hub.

    A hub has more than `threshold` in-edges. An undirected edge runs as `edges()` lists it.
    """

    method = "hybrid"
    cost = Cost(vertex=70, arc=10)
    threshold: int = 100

    def fixed_masters(self, source: Source) -> Array:
        return hashed_parts(source.graph, self.seed, self.parts)

    def assign(self, source: Source) -> Column:
        masters, is_hub = self.fixed_masters(source), source.graph.degrees("in") > self.threshold
        placed = (
            take(masters, np.where(is_hub[targets], sources, targets))
            for sources, targets in source.batches(source.ends, "placing edges")
        )
        return source.column(placed, source.edges)
