"""Ripple walk sampling.

Result: the subgraph on min(S, n) vertices, grown from a training vertex. Method: add a share r of the set's
outside neighbours, chosen uniformly, again and again; start afresh when there are none. It is frontier
expansion, not a walk. O(sum of the chosen vertices' degrees).

Paper: Bai, Ren and Zhang, "Ripple Walk Training: A Subgraph-based Training Framework for Large and Deep Graph
Neural Network", IJCNN 2021.
"""

from dataclasses import dataclass

import numpy as np

from ...graph.graph import Graph
from ...runtime.arrays import NO_INTEGERS, Array
from ...runtime.jit import helper, kernel
from ...runtime.random import permutation, random_bits
from .common.arcs import Arcs
from .common.drawing import choose, subkey
from .common.numbering import Numbering, Table, distinct, slot_of
from .common.subgraph import Choosing, SubgraphSampling

State = tuple[int, int, int, int]  # how many vertices are seen, chosen and expanded; and starts tried


@helper
def _see(table: Table, order: Array, seen: int, vertex: int) -> int:
    slot = slot_of(table, vertex)
    if table.slots[slot]:
        return seen
    table.slots[slot], table.positions[seen], order[seen] = seen + 1, vertex, vertex
    return seen + 1


@kernel
def _ripple(
    arcs: Arcs, table: Table, order: Array, starts: Array, size: int, ratio: float, key: int, state: State
) -> State:
    """`order` has the chosen vertices and then their frontier. Returns early if the table needs more room."""
    seen, chosen, expanded, tried = state
    while chosen < size:
        while expanded < chosen:
            first, last = arcs.offsets[order[expanded]], arcs.offsets[order[expanded] + 1]
            if seen + last - first >= len(order):
                return seen, chosen, expanded, tried
            for arc in range(first, last):
                seen = _see(table, order, seen, arcs.neighbors[arc])
            expanded += 1
        while seen == chosen:
            seen, tried = _see(table, order, seen, starts[tried]), tried + 1
        for _ in range(min(max(1, int(ratio * (seen - chosen))), size - chosen)):
            other = chosen + random_bits(key, chosen) % (seen - chosen)
            order[chosen], order[other] = order[other], order[chosen]
            chosen += 1
    return seen, chosen, expanded, tried


@dataclass(frozen=True, kw_only=True)
class Ripple(SubgraphSampling):
    """A subgraph that grows by a share of its neighbours at a time.

    `ratio` is that share. A batch that reaches a hub reads all the hub's edges.
    """

    method = "ripple"
    renormalizes = True
    ratio: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        self._fraction("ratio")

    def sampler(self, graph: Graph) -> "RippleSampler":
        return RippleSampler(graph, self)


def _shuffled(size: int, count: int, key: int) -> Array:
    chosen = choose(size, count, key)
    return chosen[permutation(len(chosen), subkey(key, "order"))]


class RippleSampler(Choosing[Ripple]):
    def _choose(self, key: int, share: Array | None = None, pool: Array = NO_INTEGERS) -> Array:
        return self._spread(pool[:0], pool[_shuffled(len(pool), self.batch_size, subkey(key, "pool"))], key)

    def _grow(self, seeds: Array, key: int) -> Array:
        return self._spread(distinct(seeds)[0], seeds[:0], key)

    def _spread(self, order: Array, preferred: Array, key: int) -> Array:
        size = min(self.batch_size, self.graph.num_vertices)
        # Fewer than `size` are ever chosen already, so these never run out.
        starts = np.concatenate([preferred, _shuffled(self.graph.num_vertices, size, subkey(key, "starts"))])
        seen, state = Numbering(order), (len(order), len(order), 0, 0)
        while state[1] < size:
            seen.reserve(len(seen.table.positions) + size)
            order = np.resize(order, len(seen.table.positions))
            state = _ripple(self.arcs, seen.table, order, starts, size, self.step.ratio, key, state)
            seen.count = state[0]
        return order[: state[1]]
