"""GraphSAINT's random-walk sampler.

Result: the subgraph on the vertices of short walks from uniform roots. O(roots * length), and finding the
edges.

Paper: Zeng et al., "GraphSAINT: Graph Sampling Based Inductive Learning Method", ICLR 2020.
"""

from dataclasses import dataclass

import numpy as np

from ...graph.graph import Graph
from ...runtime.arrays import NO_INTEGERS, Array
from .common.drawing import subkey
from .common.saint import Saint, SaintSampler, below
from .common.walking import step

_LONGEST = 10_000


@dataclass(frozen=True, kw_only=True)
class SaintWalk(Saint):
    """The subgraph on short random walks.

    Each walk takes `length` steps.
    """

    method = "saint-rw"
    length: int = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        self._whole("length", 1, _LONGEST)

    def sampler(self, graph: Graph) -> "SaintWalkSampler":
        return SaintWalkSampler(graph, self)


class SaintWalkSampler(SaintSampler[SaintWalk]):
    def _choose(self, key: int, share: Array | None = None, pool: Array = NO_INTEGERS) -> Array:
        roots = max(1, self.batch_size // (self.step.length + 1))
        return self._grow(below(self.graph.num_vertices, roots, key), key)

    def _grow(self, seeds: Array, key: int) -> Array:
        visited = [seeds]
        for taken in range(self.step.length):
            visited.append(step(self.arcs, visited[-1], subkey(key, taken))[0])
        return np.concatenate(visited)
