"""A grid of edge blocks.

Result: P equal chunks of vertices, one for each 2^20 by default, and the arc u -> v in the block of u's
chunk and v's. Nothing is sorted: a block keeps the order of the rows. The blocks are stored once, by column,
with an index by row. Method: one counting sort, O(n + m).

Paper: Zhu, Han and Chen, "GridGraph: Large-Scale Graph Processing on a Single Machine Using 2-Level
Hierarchical Partitioning", USENIX ATC 2015.
"""

from dataclasses import dataclass

from ...graph.topology import Topology
from .common.base import Reorganization


@dataclass(frozen=True, kw_only=True)
class Grid(Reorganization):
    """GridGraph's grid: equal chunks of vertices, and unsorted blocks of edges.

    The default intervals are larger than a core's cache. For PageRank, set `intervals` to one for each 65,536
    vertices.
    """

    method = "grid"
    strength = 0.1

    def count(self, topology: Topology) -> int:
        return topology.num_vertices >> 20
