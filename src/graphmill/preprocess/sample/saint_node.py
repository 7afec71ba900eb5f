"""GraphSAINT's vertex sampler.

Result: the subgraph on independent draws of vertices in proportion to their degree, as the authors' code has
it. Method: one end of a uniform arc. O(draws * log n), and finding the edges. Around given seeds, which the
paper does not have, the arcs are those into them.

Paper: Zeng et al., "GraphSAINT: Graph Sampling Based Inductive Learning Method", ICLR 2020.
"""

from dataclasses import dataclass

import numpy as np

from ...graph.graph import Graph
from ...runtime.arrays import NO_INTEGERS, Array
from .common.drawing import subkey, with_replacement
from .common.saint import Saint, SaintSampler, below
from .common.walking import step


@dataclass(frozen=True, kw_only=True)
class SaintNode(Saint):
    """The subgraph on vertices drawn by their degree."""

    method = "saint-node"

    def sampler(self, graph: Graph) -> "SaintNodeSampler":
        return SaintNodeSampler(graph, self)


class SaintNodeSampler(SaintSampler[SaintNode]):
    def _choose(self, key: int, share: Array | None = None, pool: Array = NO_INTEGERS) -> Array:
        if not self.graph.num_arcs:
            return below(self.graph.num_vertices, self.batch_size, key)
        if not self.graph.directed:
            return self.arcs.neighbors[below(self.graph.num_arcs, self.batch_size, key)]
        arcs, at_target = np.divmod(below(2 * self.graph.num_arcs, self.batch_size, key), 2)
        targets = np.searchsorted(self.arcs.offsets, arcs, side="right") - 1
        return np.where(at_target, targets, self.arcs.neighbors[arcs])

    def _grow(self, seeds: Array, key: int) -> Array:
        targets = seeds[with_replacement(np.cumsum(self.arcs.degrees(seeds)), self.batch_size, key)]
        return step(self.arcs, targets, subkey(key, "arc"))[0]
