"""Contiguous ranges of ids.

Result: ranges of about equal weight, where a vertex weighs its out-degree plus 8(k - 1). They keep whatever
locality the ids have. To balance groups, each is cut into ranges of equal length instead.
Method: a range's target is the remaining weight over the remaining parts, and it ends before the vertex that
would pass that. Unlike Gemini's, it has at least one vertex, unless `align` rounds its end down. O(n).

Paper: Zhu, Chen, Zheng and Ma, "Gemini: A Computation-Centric Distributed Graph Processing System", OSDI
2016.
"""

from dataclasses import dataclass

import numpy as np

from ...graph.csr import offsets_of
from ...runtime.arrays import Array
from ...runtime.jit import kernel
from ..traits import Cost
from .common.base import GroupedEdgeCut
from .common.groups import deal
from .common.source import UNPLACED, Source
from .common.vertex_stream import GROWTH_IMBALANCE, stream_vertices


@kernel
def _cut(totals: Array, align: int, bounds: Array) -> None:
    vertices, parts, end = len(totals) - 1, len(bounds) - 1, 0
    for part in range(parts - 1):
        start, left = bounds[part], parts - part
        limit = totals[start] + (totals[vertices] - totals[start]) // left
        end = end if end > start else start + 1
        while end <= vertices - left and totals[end + 1] <= limit:
            end += 1
        bounds[part + 1] = end // align * align
    bounds[parts] = vertices


@dataclass(frozen=True, kw_only=True)
class Chunk(GroupedEdgeCut):
    """Gemini's contiguous ranges of ids, balanced on vertices and out-edges.

    `align` rounds the ends of ranges down to a multiple. Gemini uses 4096, which can leave parts empty. It is
    not used when groups are balanced. To follow another order than that of `ids`, `relabel()` the graph
    first.
    """

    method = "chunk"
    cost = Cost(vertex=22, arc=2)
    align: int = 1

    def owners(self, source: Source) -> Array:
        if self.balance_types or self.balance_train:
            assignment = np.full(source.vertices, UNPLACED, np.int32)
            deal(np.arange(source.vertices), self.groups(source), assignment, self.parts)
            return assignment
        bounds = np.zeros(self.parts + 1, np.int64)
        _cut(offsets_of(source.graph.degrees() + 8 * (self.parts - 1)), self.align, bounds)
        return np.repeat(np.arange(self.parts, dtype=np.int32), np.diff(bounds))

    def place(self, source: Source, assignment: Array) -> None:
        stream_vertices(source, assignment, self.groups(source), self.parts, GROWTH_IMBALANCE)
