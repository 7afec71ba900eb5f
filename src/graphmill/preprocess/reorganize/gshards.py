"""G-Shards.

Result: equal intervals of about sqrt(32 n^2 / m) vertices, so that a window, the arcs between two
intervals, averages one warp; but at most 4,096, so that an interval's sums fit a GPU's shared memory.
Method: one counting sort, O(n + m).

The paper copies each source's value beside its arcs, and its Concatenated Windows map speeds up that copy.
Here an arc reads its source's value, and the map lists whole windows by source interval.

Paper: Khorasani, Vora, Gupta and Bhuyan, "CuSha: Vertex-Centric Graph Processing on GPUs", HPDC 2014.
"""

import math
from dataclasses import dataclass

from ...graph.topology import Topology
from ...operators.blocks.choice import SHARED_VERTICES
from .common.base import Reorganization

_WARP = 32


@dataclass(frozen=True, kw_only=True)
class GShards(Reorganization):
    """CuSha's G-Shards: intervals that fit a GPU's shared memory.

    These are the only blocks that a GPU uses. There, a block of threads sums one interval in shared memory
    with atomics, so the last digits can differ between runs.
    """

    method = "gshards"
    strength = 0.1
    devices = ("cpu", "gpu")

    def count(self, topology: Topology) -> int:
        return max(round(math.sqrt(topology.num_arcs / _WARP)), -(-topology.num_vertices // SHARED_VERTICES))
