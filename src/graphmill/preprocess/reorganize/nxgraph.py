"""Destination-sorted sub-shards.

Result: equal intervals, and each block sorted by target and then by source. By default an interval is as
wide as 16-bit indices allow, so that an arc takes four bytes and a block's sources fit a core's own cache.
Method: a counting sort and a radix sort, O(n + m).

Paper: Chi, Dai, Wang, Sun, Li and Yang, "NXgraph: An Efficient Graph Processing System on a Single
Machine", ICDE 2016.
"""

from dataclasses import dataclass

from ...graph.block_table import NARROW
from ...graph.topology import Topology
from ..traits import Cost
from .common.base import Reorganization


@dataclass(frozen=True, kw_only=True)
class NxGraph(Reorganization):
    """NXgraph's sub-shards: cache-sized blocks, each sorted by target."""

    method = "nxgraph"
    strength = 0.9
    cost = Cost(vertex=6, arc=8)
    by_target = True

    def count(self, topology: Topology) -> int:
        return -(-topology.num_vertices // NARROW)
