"""Data tiering by weighted reverse PageRank.

Result: vertices by falling s, an estimate of how often neighbour sampling from the training vertices T reads
each one; so a prefix is what to keep in fast memory. Method: start at s = 1/n, or 1/|T| on T, and five times
set s(u) = 0.15/n + 0.85 * the sum over arcs u -> v of s(v) / in-degree(v). More rounds would forget T.
O(m + n log n).

Paper: Min, Wu, Hidayetoglu, Xiong, Song and Hwu, "Graph Neural Network Training and Data Tiering", KDD 2022.
"""

from dataclasses import dataclass

import numpy as np

from ...errors import InputError
from ...graph.columns import TRAIN_MASK
from ...graph.csr import Csr
from ...graph.graph import Graph
from ...graph.topology import Topology
from ...runtime.arrays import Array
from ...runtime.checks import one_of
from ...runtime.parallel import parallel
from ...runtime.phases import notice
from ..traits import Cost, Role
from .common.base import Reordering

_ROUNDS, _DAMPING = 5, 0.85
_ROWS_PER_CHUNK = 1 << 10


@parallel
def _pull(start: int, stop: int, csr: Csr, shares: Array, scores: Array) -> None:
    for row in range(start, stop):
        total = 0.0
        for arc in range(csr.offsets[row], csr.offsets[row + 1]):
            total += shares[csr.neighbors[arc]]
        scores[row] = (1 - _DAMPING) / len(scores) + _DAMPING * total


def tiering_scores(topology: Topology, training: Array | None) -> Array:
    size = topology.num_vertices
    scores = np.full(size, 1 / max(size, 1))
    if training is not None:
        scores[training] = 1 / max(int(training.sum()), 1)
    readers = np.maximum(topology.in_degrees, 1)
    for _ in range(_ROUNDS):
        _pull(size, topology.outgoing, scores / readers, scores, grain=_ROWS_PER_CHUNK)
    return scores


@dataclass(frozen=True, kw_only=True)
class Tiering(Reordering):
    """The vertices that sampling from the training set reads most, first.

    The training vertices are those with true or 1 in the vertex column that `column` names. If the graph
    lacks the default column, all vertices count. Afterwards `graph.ids[graph.order[:100]]` are the 100 that
    are read most.
    """

    method = "tiering"
    role = Role.OTHER_ORDER
    cost = Cost(vertex=140, arc=6)
    column: str = TRAIN_MASK

    def __post_init__(self) -> None:
        if not isinstance(self.column, str) or not self.column:
            raise InputError(f"column must be the name of a vertex column, not {self.column!r}")

    def order(self, topology: Topology, training: Array | None = None) -> Array:
        return np.argsort(-tiering_scores(topology, training), kind="stable")

    def transform(self, graph: Graph) -> tuple[Graph, dict[str, int]]:
        return self._applied(graph, self.order(graph.topology, self._training(graph))), {}

    def _training(self, graph: Graph) -> Array | None:
        """A mask in internal order, or None for all vertices."""
        if self.column == TRAIN_MASK and self.column not in graph.vertex_columns:
            return None
        values = graph.vertex_columns[one_of("vertex column", self.column, graph.vertex_columns)]
        if values.shape[1:] == (1,):
            values = values[:, 0]
        if values.ndim > 1 or values.dtype.kind not in "biufO" or not ((values == 0) | (values == 1)).all():
            raise InputError(
                f"{self.name} needs true or false (or 1 or 0) for each vertex in the column {self.column!r}"
            )
        if len(values) and not values.any():
            notice(f"the column {self.column!r} marks no vertex, so {self.name} weighs them all alike")
        return graph.to_internal(values.astype(bool))
