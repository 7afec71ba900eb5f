"""Vertices by a hash of their id.

Result: part(v) = h(v) mod k, which cuts about 1 - 1/k of the edges. A vertex's part depends only on its id,
its type and the seed. To balance groups, each is cut into equal runs in the order of the hashes instead.
Method: a keyed mixer, since a plain v mod k inherits any pattern in the ids. O(n).
"""

from dataclasses import dataclass

import numpy as np

from ...runtime.arrays import Array
from ..traits import Cost
from .common.base import GroupedEdgeCut
from .common.groups import deal
from .common.keys import hashed_parts, vertex_hashes
from .common.source import UNPLACED, Source


@dataclass(frozen=True, kw_only=True)
class Hash(GroupedEdgeCut):
    """Each vertex by a hash of its id."""

    method, reads_edges = "hash", False
    cost = Cost(vertex=22, arc=2)
    seed: int = 0

    def place(self, source: Source, assignment: Array) -> None:
        is_new = assignment == UNPLACED
        if not (self.balance_types or self.balance_train):
            np.copyto(assignment, hashed_parts(source.graph, self.seed, self.parts), where=is_new)
            return
        order = np.argsort(vertex_hashes(source.graph, self.seed), kind="stable")
        deal(order[is_new[order]], self.groups(source), assignment, self.parts)
