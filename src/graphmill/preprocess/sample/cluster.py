"""Cluster-GCN's batches.

Result: METIS splits the graph into p clusters, once. Each epoch shuffles them and joins q in a batch, with
the edges between those, as a graph of its own. Every vertex is in one batch of an epoch. O(m) for an epoch.

Paper: Chiang et al., "Cluster-GCN: An Efficient Algorithm for Training Deep and Large Graph Convolutional
Networks", KDD 2019.
"""

from dataclasses import dataclass

import numpy as np

from ...errors import InputError
from ...graph.graph import Graph
from ...graph.grouping import Grouping
from ...graph.views import kept
from ...runtime.arrays import NO_INTEGERS, Array
from ...runtime.random import permutation
from ..partition.common.running import assign, partitioner
from .common.arcs import spans
from .common.base import Epoch
from .common.drawing import choose, subkey
from .common.subgraph import Choosing, SubgraphSampling

_USUAL_PER_BATCH = 8
_SMALLEST_CLUSTER = 16  # unless the batches are smaller still


@dataclass(frozen=True, kw_only=True)
class Cluster(SubgraphSampling):
    """The subgraph on a few of the clusters that METIS finds.

    Give any two of `parts`, the number of clusters; `per_batch`, how many of them a batch joins; and
    `batch_size`. By default a batch is 8 clusters.
    """

    method = "cluster"
    renormalizes = True
    parts: int = 0
    per_batch: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._whole("parts", 0)
        self._whole("per_batch", 0)
        if self.parts and self.per_batch and self.batch_size:
            raise InputError("give at most two of parts, per_batch and batch_size: they fix the third")
        if self.per_batch > self.parts > 0:
            raise InputError(f"per_batch cannot be more than the {self.parts} parts")

    def check(self, graph: Graph) -> None:
        if self.parts > max(graph.num_vertices, 1):
            raise InputError(f"{self.name}: {graph.num_vertices:,} vertices cannot make {self.parts:,} parts")

    def sampler(self, graph: Graph) -> "ClusterSampler":
        return ClusterSampler(graph, self)


def _clusters(graph: Graph, parts: int, seed: int) -> Array:
    if parts == 1:
        return np.zeros(graph.num_vertices, np.int32)
    plain = graph.with_parts(topology=graph.topology.in_id_order())  # so that a reordering changes nothing
    return assign(plain, partitioner("metis", parts=parts, seed=seed))


class ClusterSampler(Choosing[Cluster]):
    def __init__(self, graph: Graph, step: Cluster) -> None:
        super().__init__(graph, step)
        size, wanted = max(graph.num_vertices, 1), self.batch_size
        usual = min(max(wanted // _SMALLEST_CLUSTER, 1), _USUAL_PER_BATCH)
        parts = step.parts or min(-(-size // wanted) * (step.per_batch or usual), size)
        self._per_batch = step.per_batch or (max(1, round(wanted * parts / size)) if step.parts else usual)
        self._cluster_of = kept(
            graph, f"clusters {parts} {step.seed}", lambda: _clusters(graph, parts, step.seed)
        )
        grouping = Grouping(self._cluster_of, parts)
        self._offsets, self._members = grouping.offsets, grouping.order()
        self._parts = parts

    def _vertices(self, clusters: Array) -> Array:
        starts = self._offsets[clusters]
        return self._members[spans(starts, self._offsets[clusters + 1] - starts)[0]]

    def _plan(self, key: int, shuffle: bool) -> tuple[Array, int]:
        order = permutation(self._parts, subkey(key, "order")) if shuffle else np.arange(self._parts)
        return order, self._per_batch

    def _epoch(self, key: int, pool: Array, shuffle: bool, cover: bool) -> Epoch:
        return super()._epoch(key, pool, shuffle, cover=False)  # its own epochs cover every vertex

    def _choose(self, key: int, share: Array | None = None, pool: Array = NO_INTEGERS) -> Array:
        return self._vertices(choose(self._parts, self._per_batch, key) if share is None else share)

    def _grow(self, seeds: Array, key: int) -> Array:
        return self._vertices(np.unique(self._cluster_of[seeds]))
