"""FastGCN's importance sampling.

Result: for each layer, t independent draws from one distribution over all vertices, q(u) in proportion to the
squared length of column u of GCN's matrix. A draw weighs 1 / (t q(u)). One with no edge into the layer's
targets adds nothing and is left out. O(m) once; then O(t log n), and finding the edges.

Paper: Chen, Ma and Xiao, "FastGCN: Fast Learning with Graph Convolutional Networks via Importance Sampling",
ICLR 2018.
"""

from dataclasses import dataclass

import numpy as np

from ...graph.batch import Draws
from ...graph.graph import Graph
from ...runtime.arrays import Array
from ...runtime.jit import kernel
from .common.among import arcs_among
from .common.arcs import Arcs
from .common.drawing import with_replacement
from .common.layerwise import Hop, LayerWise, WithSizes
from .common.numbering import Numbering


@kernel
def _add_to_sources(arcs: Arcs, values: Array, sums: Array) -> None:
    for row in range(len(values)):
        for arc in range(arcs.offsets[row], arcs.offsets[row + 1]):
            if arcs.neighbors[arc] != row:
                sums[arcs.neighbors[arc]] += values[row]


@dataclass(frozen=True, kw_only=True)
class FastGcn(WithSizes):
    """For each layer, vertices from one fixed distribution over the whole graph.

    A target may get no edge, and on a large sparse graph most get none.
    """

    method = "fastgcn"
    batch_size: int = 256

    def sampler(self, graph: Graph) -> "FastGcnSampler":
        return FastGcnSampler(graph, self)


class FastGcnSampler(LayerWise[FastGcn]):
    def _prepare(self) -> None:
        super()._prepare()
        inverse = 1 / self.arcs.gcn_degrees(np.arange(self.graph.num_vertices))
        sums = inverse.copy()
        _add_to_sources(self.arcs, inverse, sums)
        self._chances = sums * inverse / (sums * inverse).sum()
        self._cumulative = np.cumsum(self._chances)

    def _hop(self, targets: Array, seeds: int, size: int, key: int) -> Hop:
        drawn, counts = np.unique(with_replacement(self._cumulative, size, key), return_counts=True)
        picks, chances = arcs_among(self.arcs, Numbering(drawn), targets), self._chances[drawn]
        weights = (counts / (size * chances)).astype(np.float32)
        picks = picks._replace(sources=drawn[picks.sources], weights=weights[picks.sources])
        return Hop(picks, Draws(drawn, chances, counts))
