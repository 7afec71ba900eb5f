"""Linear deterministic greedy.

Result: parts of at most C vertices, `imbalance` times the mean. Method: in the order of the ids, put each
vertex in the part with room that has the greatest (its neighbours there) * (1 - size / C). Each further
pass starts from empty parts, and counts a neighbour where it was last put.

Papers: Stanton and Kliot, "Streaming Graph Partitioning for Large Distributed Graphs", KDD 2012. Nishimura
and Ugander, "Restreaming Graph Partitioning", KDD 2013.
"""

from dataclasses import dataclass

from ...runtime.arrays import Array
from ..traits import Cost
from .common.base import GroupedEdgeCut
from .common.source import Source
from .common.vertex_stream import stream_vertices


@dataclass(frozen=True, kw_only=True)
class Ldg(GroupedEdgeCut):
    """Streams vertices to their neighbours, weighted by the room that is left.

    `passes` is how often every vertex is placed. Direction and loops are ignored.
    """

    method = "ldg"
    cost = Cost(vertex=70, arc=10)
    imbalance: float = 1.0
    passes: int = 1

    def place(self, source: Source, assignment: Array) -> None:
        stream_vertices(source, assignment, self.groups(source), self.parts, self.imbalance, self.passes)
