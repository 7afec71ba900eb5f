"""ReCALL.

Result: the order of `gorder`, cut into blocks of `block` vertices, with the blocks rearranged so that each
reuses what those before it read. Method: model a cache of `cache` vertices that holds the in-neighbours of
the latest blocks, and lets go of the oldest block's when it is over-full; always append the block with the
most in-neighbours in it. `block=1` is the paper's heuristic pH alone: no `gorder`, and sources with more
than sqrt(n) out-neighbours are ignored. Each load of a source costs its out-degree.

Paper: Lakhotia, Singapura, Kannan and Prasanna, "ReCALL: Reordered Cache Aware Locality Based Graph
Processing", HiPC 2017.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...graph.csr import Csr, make_csr, offsets_of
from ...graph.grouping import Grouping, inverse_permutation, take
from ...graph.topology import Topology
from ...runtime.arrays import Array
from ...runtime.checks import whole_number
from ...runtime.jit import helper, kernel
from ..traits import Cost
from .common.base import Reordering
from .common.buckets import Buckets, change_row, new_buckets, take_best
from .common.neighbors import neighbor_sets
from .common.slices import in_slices
from .gorder import Gorder

_HELD, _OLDEST = 0, 1


class _State(NamedTuple):
    reads: Csr  # each block's in-neighbours
    starts: Array
    ends: Array
    readers: Array  # `readers[starts[v]:ends[v]]` includes all blocks that read v and are not placed
    holders: Array  # how many blocks keep each vertex in the cache
    cache: Array  # how many vertices it holds, and the place of its oldest block
    capacity: int
    queue: Buckets
    order: Array


@helper
def _hold(state: _State, block: int, step: int) -> int:
    """Load a block's in-neighbours (`step` 1) or let go of them (-1), and return the work done."""
    offsets, sources = state.reads
    work = 1 + offsets[block + 1] - offsets[block]
    for arc in range(offsets[block], offsets[block + 1]):
        source = sources[arc]
        before = state.holders[source]
        state.holders[source] = before + step
        if before == 0 or before + step == 0:
            state.cache[_HELD] += step
            first, last = state.starts[source], state.ends[source]
            state.ends[source] = change_row(state.queue, state.readers, first, last, step)
            work += last - first
    return work


@kernel
def _place(placed: int, budget: int, state: _State) -> int:
    while placed < len(state.order) and budget > 0:
        state.order[placed] = take_best(state.queue)
        budget -= _hold(state, state.order[placed], 1)
        while state.cache[_HELD] > state.capacity and state.cache[_OLDEST] < placed:
            budget -= _hold(state, state.order[state.cache[_OLDEST]], -1)
            state.cache[_OLDEST] += 1
        placed += 1
    return placed


def _order_blocks(readers: Csr, blocks: int, capacity: int) -> Array:
    """Row v of `readers` is the set of blocks that read vertex v."""
    by_block, dtype = Grouping(readers.neighbors, blocks), readers.neighbors.dtype
    reads = make_csr(by_block.offsets, by_block.arrange(readers.sources()))
    rows = readers.offsets, readers.offsets[1:].copy(), readers.neighbors.copy()
    cache = np.zeros(readers.num_rows, dtype), np.zeros(2, np.int64), capacity
    queue = new_buckets(np.arange(blocks), int(reads.degrees().max(initial=0)))
    state = _State(reads, *rows, *cache, queue, np.empty(blocks, dtype))
    in_slices(_place, blocks, state, "blocks placed")
    return state.order


def _without_hubs(csr: Csr) -> Csr:
    degrees = csr.degrees()
    is_kept = degrees <= math.isqrt(csr.num_rows)
    return make_csr(offsets_of(degrees * is_kept), csr.neighbors[np.repeat(is_kept, degrees)])


@dataclass(frozen=True, kw_only=True)
class Recall(Reordering):
    """Blocks of gorder, arranged to reuse what a modelled cache holds.

    `block` is the number of vertices in a block, and `cache` the number that the modelled cache holds. A
    smaller graph never fills the cache, so the method is for graphs far larger than it. It runs on one
    thread.
    """

    method = "recall"
    cost = Cost(vertex=380, arc=30, pair=3)
    cache: int = 100_000
    block: int = 20

    def __post_init__(self) -> None:
        object.__setattr__(self, "cache", whole_number("cache", self.cache, 1))
        object.__setattr__(self, "block", whole_number("block", self.block, 1, 2**31 - 1))

    def order(self, topology: Topology) -> Array:
        size, outgoing = topology.num_vertices, topology.outgoing
        capacity = min(self.cache, size)
        if self.block == 1:
            return _order_blocks(_without_hubs(neighbor_sets(outgoing, loops=True)), size, capacity)
        inner, blocks = Gorder().order(topology), -(-size // self.block)
        block_of = inverse_permutation(inner) // self.block
        readers = neighbor_sets(make_csr(outgoing.offsets, take(block_of, outgoing.neighbors)), loops=True)
        place_of_block = inverse_permutation(_order_blocks(readers, blocks, capacity))
        return Grouping(place_of_block[np.arange(size) // self.block], blocks).arrange(inner)
