"""What METIS and KaMinPar share: the graph that is safe to hand them, and what is done with their answer."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from ....graph.csr import Csr, count_loops, make_csr
from ....graph.derive import without_repeats
from ....runtime.arrays import NO_INTEGERS, Array
from ...traits import Cost
from .base import GroupedEdgeCut
from .groups import deal
from .repair import repair
from .source import UNPLACED, Source
from .vertex_stream import stream_vertices


def _simple(rows: Csr) -> tuple[Csr, Array]:
    """With no loops or repeats; and how many edges each arc stands for, unless that is the same for all."""
    if count_loops(rows):
        is_loop = rows.sources() == rows.neighbors
        rows = make_csr(
            rows.offsets - np.searchsorted(np.flatnonzero(is_loop), rows.offsets), rows.neighbors[~is_loop]
        )
    distinct, kept_as, is_first = without_repeats(rows)
    if is_first.all():
        return rows, NO_INTEGERS
    weights = np.bincount(kept_as)
    return distinct, NO_INTEGERS if weights.min() == weights.max() else weights


@dataclass(frozen=True, kw_only=True)
class Multilevel(GroupedEdgeCut):
    streams = False
    cost = Cost(vertex=500, arc=500, fixed=2e8, doubt=3)
    imbalance: float = 1.03
    seed: int = 0

    @abstractmethod
    def split(self, graph: Csr, weights: Array) -> Array:
        """For a symmetric graph with edges, and at least two parts but fewer than vertices."""

    def owners(self, source: Source) -> Array:
        groups, (graph, weights) = self.groups(source), _simple(source.rows)
        assignment = np.full(source.vertices, UNPLACED, np.int32)
        if self.parts in (1, source.vertices) or len(graph.neighbors) == 0:
            deal(np.arange(source.vertices), groups, assignment, self.parts)
        else:
            assignment[:] = self.split(graph, weights)
            repair(source, assignment, groups, self.parts, self.imbalance)
        return assignment

    def place(self, source: Source, assignment: Array) -> None:
        stream_vertices(source, assignment, self.groups(source), self.parts, self.imbalance)
