"""BOBA, Batched Order By Attachment.

Result: vertices in the order they first appear in the list of all arcs' sources followed by all their
targets; isolated ones last. A graph does not remember the order of its file's lines, so the arcs are taken
by target and then by source. Method: that is one counting sort, by each vertex's first target. O(n + m).

Paper: Drescher, Awad, Porumbescu and Owens, "BOBA: A Parallel Lightweight Graph Reordering Algorithm with
Heavyweight Implications", 2023.
"""

from dataclasses import dataclass

import numpy as np

from ...graph.csr import Csr
from ...graph.grouping import Grouping
from ...graph.topology import Topology
from ...runtime.arrays import Array
from ...runtime.parallel import parallel
from ..traits import Cost, Role
from .common.base import Reordering

_ROWS_PER_CHUNK = 1 << 10


@parallel
def _first_targets(start: int, stop: int, csr: Csr, in_degrees: Array, keys: Array) -> None:
    for row in range(start, stop):
        key = len(keys) + (in_degrees[row] == 0)  # after all sources come other targets, then the isolated
        for arc in range(csr.offsets[row], csr.offsets[row + 1]):
            key = csr.neighbors[arc] if csr.neighbors[arc] < key else key
        keys[row] = key


@dataclass(frozen=True, kw_only=True)
class Boba(Reordering):
    """By first appearance in the list of arcs."""

    method = "boba"
    role = Role.OTHER_ORDER
    cost = Cost(vertex=25, arc=1.5)

    def order(self, topology: Topology) -> Array:
        size = topology.num_vertices
        keys = np.empty(size, np.int64)
        _first_targets(size, topology.outgoing, topology.in_degrees, keys, grain=_ROWS_PER_CHUNK)
        return Grouping(keys, size + 2).order()
