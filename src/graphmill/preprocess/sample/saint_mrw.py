"""GraphSAINT's multi-dimensional random-walk (frontier) sampler.

Result: the subgraph on the vertices that r walkers visit, when the one to move next is picked in proportion
to its vertex's degree. Method: a tree of sums over the walkers. O(steps * log r), and finding the edges.

Paper: Zeng et al., "GraphSAINT: Graph Sampling Based Inductive Learning Method", ICLR 2020.
"""

from dataclasses import dataclass

import numpy as np

from ...errors import InputError
from ...graph.graph import Graph
from ...runtime.arrays import NO_INTEGERS, Array
from ...runtime.jit import helper, kernel
from ...runtime.memory import require_memory
from ...runtime.random import random_bits
from .common.arcs import Arcs
from .common.drawing import BYTES_PER_EDGE, subkey
from .common.saint import Saint, SaintSampler, below

_VISITS_PER_ROOT = 3


@helper
def _place(arcs: Arcs, sums: Array, leaf: int, vertex: int) -> None:
    change = arcs.offsets[vertex + 1] - arcs.offsets[vertex] - sums[leaf]
    while leaf:
        sums[leaf] += change
        leaf >>= 1


@kernel
def _walk(arcs: Arcs, walkers: Array, sums: Array, key: int, visited: Array) -> int:
    """Returns the number of steps: fewer than asked if every walker is at a dead end."""
    count = len(walkers)
    for walker in range(count):
        _place(arcs, sums, count + walker, walkers[walker])
    for taken in range(len(visited)):
        if sums[1] == 0:
            return taken
        rest, node = random_bits(key, taken) % sums[1], 1  # one of all the walkers' arcs
        while node < count:
            node *= 2
            if rest >= sums[node]:
                rest, node = rest - sums[node], node + 1
        visited[taken] = walkers[node - count] = arcs.neighbors[arcs.offsets[walkers[node - count]] + rest]
        _place(arcs, sums, node, visited[taken])
    return len(visited)


@dataclass(frozen=True, kw_only=True)
class SaintFrontier(Saint):
    """The subgraph on a frontier of walkers, which move by their degree.

    `roots` is the number of walkers.
    """

    method = "saint-mrw"
    roots: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._whole("roots", 0)
        if self.roots >= self.batch_size > 0:
            raise InputError(
                f"{self.roots} roots leave no room for a step in a batch_size of {self.batch_size}"
            )

    def sampler(self, graph: Graph) -> "SaintFrontierSampler":
        return SaintFrontierSampler(graph, self)


class SaintFrontierSampler(SaintSampler[SaintFrontier]):
    @property
    def batch_size(self) -> int:
        return self.step.batch_size or _VISITS_PER_ROOT * self.step.roots or super().batch_size

    @property
    def _roots(self) -> int:
        return self.step.roots or max(1, self.batch_size // _VISITS_PER_ROOT)

    def _choose(self, key: int, share: Array | None = None, pool: Array = NO_INTEGERS) -> Array:
        return self._grow(below(self.graph.num_vertices, self._roots, key), key)

    def _grow(self, seeds: Array, key: int) -> Array:
        require_memory(self.batch_size * BYTES_PER_EDGE, f"{self.batch_size:,} steps")
        visited, sums = np.empty(self.batch_size - self._roots, np.int64), np.zeros(2 * len(seeds), np.int64)
        steps = _walk(self.arcs, seeds.copy(), sums, subkey(key, "walk"), visited)
        return np.concatenate([seeds, visited[:steps]])
