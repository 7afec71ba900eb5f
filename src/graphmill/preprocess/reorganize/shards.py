"""Intervals and shards.

Result: intervals with about equal numbers of in-arcs, which never split a vertex. Shard j is the column of
arcs into interval j, sorted by source, so an interval's out-arcs are one window in every shard. There are
as many as it takes for a shard of 8-byte arcs to fit `memory`. Method: one counting sort, O(n + m).

Paper: Kyrola, Blelloch and Guestrin, "GraphChi: Large-Scale Graph Computation on Just a PC", OSDI 2012.
"""

from dataclasses import dataclass

import numpy as np

from ...graph.stored import parse_size
from ...graph.topology import Topology
from ...runtime.arrays import Array
from .common.base import Reorganization

_ARC_BYTES = 8


@dataclass(frozen=True, kw_only=True)
class Shards(Reorganization):
    """GraphChi's shards: equal numbers of in-arcs, each sorted by source.

    `memory` is the size of a shard, such as `8M`.
    """

    method = "shards"
    strength = 0.6

    memory: str = "8M"

    def __post_init__(self) -> None:
        super().__post_init__()
        parse_size("memory", self.memory)

    def count(self, topology: Topology) -> int:
        return -(-topology.num_arcs * _ARC_BYTES // parse_size("memory", self.memory))

    def bounds(self, topology: Topology) -> Array:
        size = topology.num_vertices
        count = max(min(self.intervals or self.count(topology), size), 1)
        shares = np.ceil(np.arange(1, count) * (topology.num_arcs / count)).astype(np.int64)
        cuts = np.searchsorted(np.cumsum(topology.in_degrees), shares) + 1
        return np.unique(np.concatenate([[0], cuts, [size]]))
