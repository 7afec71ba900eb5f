"""Adaptive layer-wise sampling.

Result: for each layer, from the top down, t independent draws among the targets' neighbours, with q(u) in
proportion to a score of u times the sum of column u of GCN's matrix over the targets' rows. A draw weighs
1 / (t q(u)), which is unbiased for any positive scores. O(sum of the targets' degrees).

Paper: Huang et al., "Adaptive Sampling Towards Fast Graph Representation Learning", NeurIPS 2018. It learns
the scores; until a caller gives some they are the lengths of the feature rows, which is not from it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...errors import InputError
from ...graph.graph import Graph
from ...graph.mapped import windows
from ...graph.views import feature_column
from ...runtime.arrays import Array, frozen
from .common.drawing import all_neighbors
from .common.layerwise import Hop, LayerWise, WithSizes, by_importance
from .common.numbering import distinct

_FLOOR = 0.01  # of the mean length, added to each: a vertex with no features must still be drawn


@dataclass(frozen=True, kw_only=True)
class Adaptive(WithSizes):
    """For each layer, neighbours of the layer above by scores that training can learn.

    Assign `sampler.scores`, a positive number for each vertex, at any time; `train` learns them. A batch that
    reaches a hub reads all the hub's edges.
    """

    method = "asgcn"
    batch_size: int = 256
    sizes: Any = "256/256"

    def sampler(self, graph: Graph) -> "AdaptiveSampler":
        return AdaptiveSampler(graph, self)


def _feature_lengths(graph: Graph) -> Array:
    name, size = feature_column(graph), graph.num_vertices
    if name is None or size == 0 or graph.vertex_columns[name].dtype.kind not in "fiub":
        return np.ones(size)
    parts = (
        rows.reshape(len(rows), -1).astype(np.float64) for _, rows in windows(graph.vertex_columns[name])
    )
    lengths = np.nan_to_num(np.concatenate([np.linalg.norm(part, axis=1) for part in parts]), posinf=0)
    return np.asarray(lengths + (_FLOOR * lengths.mean() or 1))


class AdaptiveSampler(LayerWise[Adaptive]):
    def __init__(self, graph: Graph, step: Adaptive) -> None:
        super().__init__(graph, step)
        self.scores = _feature_lengths(graph)

    @property
    def scores(self) -> Array:
        """A positive number for each of `graph.ids`. Assign others, and later batches draw by them."""
        return self._scores

    @scores.setter
    def scores(self, values: Any) -> None:
        scores = np.asarray(values)
        is_list = scores.shape == (self.graph.num_vertices,) and scores.dtype.kind in "fiu"
        if not is_list or not ((scores > 0) & np.isfinite(scores)).all():
            raise InputError(f"scores must be {self.graph.num_vertices:,} positive, finite numbers")
        self._scores = frozen(scores.astype(np.float64))

    def _hop(self, targets: Array, seeds: int, size: int, key: int) -> Hop:
        whole = all_neighbors(self.arcs, targets)
        candidates, columns = distinct(whole.sources)
        sums = np.bincount(columns, (self.arcs.gcn_degrees(targets) ** -0.5)[whole.owners])
        scores = self._scores[candidates]
        masses = sums * self.arcs.gcn_degrees(candidates) ** -0.5 * scores
        hop = by_importance(whole, columns, candidates, masses, size, key)
        return hop._replace(draws=hop.draws._replace(scores=scores))
