"""PaGraph's overlapping parts, for training with no traffic between them.

Result: the training vertices T in parts of at most |T| / k, rounded up. Each part also holds everything
within `hops` in-edges of its own. Any other vertex belongs to the first part that reached it, or else to
the lightest. Method: put each training vertex in the part with the greatest (1 + its training vertices
within reach) * (|T| / k - its training vertices) / (1 + all that it holds). O(edges within reach + |T| k).

Paper: Lin, Li, Miao, Liu and Xu, "PaGraph: Scaling GNN Training on Large Graphs via Computation-aware
Caching", SoCC 2020.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...graph.columns import TRAIN_MASK
from ...graph.csr import Csr
from ...graph.graph import Graph
from ...runtime.arrays import Array, frozen
from ...runtime.jit import helper, kernel
from ...runtime.memory import require_memory
from ...runtime.phases import notice, progress
from ...runtime.random import random_bits
from ..traits import Cost
from .common.base import Overlapping
from .common.groups import deal, training_mask
from .common.source import UNPLACED, Source

_WORK_PER_CALL = 1 << 24
_EMPTY = -1


class Growth(NamedTuple):
    is_training: Array
    assignment: Array
    trained: Array  # each part's training vertices
    held: Array  # and all of its vertices
    near: Array  # its training vertices within reach of the present one
    reached: Array
    seen_by: Array


@helper
def _insert(table: Array, key: int) -> bool:
    """Whether the key is new to a hash table whose length is a power of two."""
    slot = random_bits(0, key) & (len(table) - 1)
    while table[slot] != key and table[slot] != _EMPTY:
        slot = (slot + 1) & (len(table) - 1)
    is_new = table[slot] == _EMPTY
    table[slot] = key
    return is_new


@kernel
def _copy_keys(old: Array, new: Array) -> None:
    for key in old:
        if key != _EMPTY:
            _insert(new, key)


@helper
def _reach(incoming: Csr, vertex: int, hops: int, growth: Growth) -> tuple[int, int]:
    """List the vertex and those within reach. Returns their number, and that of the arcs read."""
    growth.reached[0] = growth.seen_by[vertex] = vertex
    first, count, work = 0, 1, 0
    while hops and first < count:
        level, first, hops = growth.reached[first:count], count, hops - 1
        for inner in level:
            work += incoming.offsets[inner + 1] - incoming.offsets[inner]
            for neighbor in incoming.neighbors[incoming.offsets[inner] : incoming.offsets[inner + 1]]:
                if growth.seen_by[neighbor] != vertex:
                    growth.seen_by[neighbor], growth.reached[count] = vertex, neighbor
                    count += 1
    return count, work


@helper
def _choose(growth: Growth, count: int, share: float) -> int:
    for other in growth.reached[:count]:
        if growth.is_training[other] and growth.assignment[other] != UNPLACED:
            growth.near[growth.assignment[other]] += 1
    best, highest = 0, -np.inf
    for part in range(len(growth.near)):
        score = (1 + growth.near[part]) * (share - growth.trained[part]) / (1 + growth.held[part])
        if score > highest or (score == highest and growth.trained[part] < growth.trained[best]):
            best, highest = part, score
        growth.near[part] = 0
    return best


@kernel
def _place(
    incoming: Csr,
    vertices: Array,
    rule: tuple[int, float],
    growth: Growth,
    pairs: Array,
    room: int,
    most_work: int,
) -> int:
    """Place the first few `vertices`, and return how many. `pairs` has each part's vertices."""
    (hops, share), parts, done, work = rule, len(growth.held), 0, 0
    while done < len(vertices) and work < most_work and room >= len(growth.reached):
        vertex = vertices[done]
        count, arcs = _reach(incoming, vertex, hops, growth)
        part = (
            _choose(growth, count, share)
            if growth.assignment[vertex] == UNPLACED
            else growth.assignment[vertex]
        )
        growth.assignment[vertex] = part
        growth.trained[part] += 1
        for other in growth.reached[:count]:
            if _insert(pairs, other * parts + part):
                growth.held[part] += 1
                room -= 1
                if growth.assignment[other] == UNPLACED and not growth.is_training[other]:
                    growth.assignment[other] = part
        done, work = done + 1, work + arcs + parts
    return done


@dataclass(frozen=True, kw_only=True)
class Pagraph(Overlapping):
    """Splits the training vertices, and gives each part all that its own can reach.

    A part holds everything within `hops` in-edges of its training vertices, and the edges among those, so
    some edges are in no part. `train_column` marks the training vertices; with no `train_mask`, all vertices
    train. It needs the graph in memory.

    Among its metrics, `balance` is `train_balance`, and `vertex_balance` is of the vertices held.
    `replication_factor` is their sum over n, and `communication_volume` is the halo, which is sent once.
    """

    method, streams = "pagraph", False
    cost = Cost(vertex=250, arc=50)
    hops: int = 1
    train_column: str = TRAIN_MASK

    def _has_no_mask(self, graph: Graph) -> bool:
        return self.train_column == TRAIN_MASK and TRAIN_MASK not in graph.vertex_columns

    def centres(self, graph: Graph) -> tuple[Array, int]:
        if self._has_no_mask(graph):
            return np.ones(graph.num_vertices, np.bool_), self.hops
        return training_mask(graph, self.train_column), self.hops

    def place(self, source: Source, assignment: Array) -> None:
        size, is_training = source.vertices, self.centres(source.graph)[0]
        if self._has_no_mask(source.graph):
            notice(f"the graph has no {TRAIN_MASK}, so pagraph takes every vertex as one for training")
        if not is_training.any():
            notice(f"{self.train_column} marks no vertex, so pagraph deals them out without regard to edges")
        waiting = np.flatnonzero(is_training)
        waiting, total = waiting[np.argsort(assignment[waiting] == UNPLACED, kind="stable")], len(waiting)
        trained, held, near = np.zeros((3, self.parts), np.int64)
        growth = Growth(
            frozen(is_training), assignment, trained, held, near, np.empty(size, np.int64), np.full(size, -1)
        )
        incoming, pairs = (
            source.graph.topology.in_id_order().incoming,
            np.full(2 << size.bit_length(), _EMPTY),
        )
        while len(waiting):
            progress(f"placing training vertices, {1 - len(waiting) / total:.0%}")
            if (room := len(pairs) // 2 - int(held.sum())) >= size:
                rule = self.hops, total / self.parts
                waiting = waiting[_place(incoming, waiting, rule, growth, pairs, room, _WORK_PER_CALL) :]
            else:
                require_memory(3 * pairs.nbytes, f"{self.parts:,} parts that overlap by {self.hops} hops")
                _copy_keys(pairs, pairs := np.full(2 * len(pairs), _EMPTY))
        deal(np.flatnonzero(assignment == UNPLACED), np.zeros(size, np.int32), assignment, self.parts)
