"""Vertices at random.

Result: parts whose sizes differ by at most one, which cut about 1 - 1/k of the edges.
Method: a seeded shuffle, cut into equal runs. O(n).
"""

from dataclasses import dataclass

from ...runtime.arrays import Array
from ...runtime.random import permutation, stream
from ..traits import Cost
from .common.base import GroupedEdgeCut
from .common.groups import deal
from .common.source import UNPLACED, Source


@dataclass(frozen=True, kw_only=True)
class Random(GroupedEdgeCut):
    """Vertices at random, in parts of equal size."""

    method, reads_edges = "random", False
    cost = Cost(vertex=22, arc=2)
    seed: int = 0

    def place(self, source: Source, assignment: Array) -> None:
        order = permutation(source.vertices, stream(self.seed, "partition"))
        deal(order[assignment[order] == UNPLACED], self.groups(source), assignment, self.parts)
