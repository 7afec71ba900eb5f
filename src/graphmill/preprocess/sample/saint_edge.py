"""GraphSAINT's edge sampler.

Result: the subgraph on the ends of independent draws of edges, in proportion to 1/d(u) + 1/d(v). Method: a
uniform vertex that has an edge, then a uniform edge of it, which is that distribution exactly and needs no
table of the edges. O(draws), and finding the edges. Around given seeds, which the paper does not have, it is
a uniform seed and then a uniform edge into it.

Paper: Zeng et al., "GraphSAINT: Graph Sampling Based Inductive Learning Method", ICLR 2020.
"""

from dataclasses import dataclass

import numpy as np

from ...graph.graph import Graph
from ...runtime.arrays import NO_INTEGERS, Array
from .common.drawing import subkey
from .common.saint import Saint, SaintSampler, below
from .common.walking import reverse_of, step


@dataclass(frozen=True, kw_only=True)
class SaintEdge(Saint):
    """The subgraph on the ends of edges, preferring those between vertices of low degree."""

    method = "saint-edge"

    def sampler(self, graph: Graph) -> "SaintEdgeSampler":
        return SaintEdgeSampler(graph, self)


class SaintEdgeSampler(SaintSampler[SaintEdge]):
    def _prepare(self) -> None:
        super()._prepare()
        self._outgoing = reverse_of(self.graph)
        degrees = np.diff(self.arcs.offsets) + (0 if self._outgoing is None else self._outgoing.degrees())
        self._starts = np.flatnonzero(degrees) if degrees.any() else np.arange(len(degrees))

    def _choose(self, key: int, share: Array | None = None, pool: Array = NO_INTEGERS) -> Array:
        ends = self._starts[below(len(self._starts), max(1, self.batch_size // 2), key)]
        return np.concatenate([ends, step(self.arcs, ends, subkey(key, "edge"), self._outgoing)[0]])

    def _grow(self, seeds: Array, key: int) -> Array:
        return step(self.arcs, seeds[below(len(seeds), self.batch_size, key)], subkey(key, "edge"))[0]
