"""Fennel.

Result: parts of at most `imbalance` times the mean. Method: in the order of the ids, put each vertex in the
part with room that has the greatest (its neighbours there) - a * gamma * size^(gamma - 1), where a is
`alpha` times m * k^(gamma - 1) / n^gamma. Each further pass takes a vertex out of its part and places it
again.

Papers: Tsourakakis, Gkantsidis, Radunovic and Vojnovic, "FENNEL: Streaming Graph Partitioning for Massive
Scale Graphs", WSDM 2014. Nishimura and Ugander, "Restreaming Graph Partitioning", KDD 2013.
"""

from dataclasses import dataclass

import numpy as np

from ...runtime.arrays import Array
from ..traits import Cost
from .common.base import GroupedEdgeCut
from .common.source import Source
from .common.vertex_stream import stream_vertices


@dataclass(frozen=True, kw_only=True)
class Fennel(GroupedEdgeCut):
    """Streams vertices to their neighbours, less a penalty that grows with a part's size.

    `passes` is how often every vertex is placed. `alpha` scales the penalty, and `gamma` is its exponent.
    Direction and loops are ignored.
    """

    method = "fennel"
    cost = Cost(vertex=70, arc=10)
    imbalance: float = 1.1
    passes: int = 1
    alpha: float = 1.0
    gamma: float = 1.5

    def place(self, source: Source, assignment: Array) -> None:
        groups, power = self.groups(source), self.gamma - 1
        # A group's sizes count against its own mean, so a small group is held as firmly as a large one.
        means = np.maximum(np.bincount(groups), 1) / self.parts
        penalties = self.alpha * self.gamma * source.edges / source.vertices / means**power
        stream_vertices(
            source, assignment, groups, self.parts, self.imbalance, self.passes, (penalties, power)
        )
