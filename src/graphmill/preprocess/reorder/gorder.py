"""Gorder.

Result: an order with a high score F, the sum of S(u, v) over pairs at most `window` places apart. S counts
common in-neighbours, and arcs between the two. Method: after `rcm`, start at the largest in-degree, and
always append the vertex with the largest total S to the last `window`. A vertex with more than `cutoff`
out-neighbours does not count as a common in-neighbour; its own arcs still count, as they cost little.
O(sum of squared out-degrees), and so at most O(m * cutoff).

Paper: Wei, Yu, Lu and Lin, "Speedup Graph Processing by Graph Ordering", SIGMOD 2016.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...graph.csr import Csr, renumber, transpose
from ...graph.grouping import falling_order, inverse_permutation, take
from ...graph.topology import Topology
from ...runtime.arrays import Array
from ...runtime.checks import whole_number
from ...runtime.jit import helper, kernel
from ..traits import Cost
from .common.base import Reordering
from .common.buckets import Buckets, change, change_row, new_buckets, take_best
from .common.neighbors import neighbor_sets
from .common.slices import in_slices
from .rcm import ReverseCuthillMcKee


class _State(NamedTuple):
    incoming: Csr
    starts: Array
    ends: Array
    targets: Array  # `targets[starts[v]:ends[v]]` includes all of v's out-neighbours that are not placed
    queue: Buckets
    order: Array
    window: int
    cutoff: int


@helper
def _change_targets(state: _State, vertex: int, step: int) -> int:
    first, last = state.starts[vertex], state.ends[vertex]
    state.ends[vertex] = change_row(state.queue, state.targets, first, last, step)
    return last - first


@helper
def _change_related(state: _State, vertex: int, step: int) -> int:
    """Add `step` * S(vertex, v) to the score of each v, and return the work done."""
    offsets, sources = state.incoming
    work = 1 + _change_targets(state, vertex, step)
    for arc in range(offsets[vertex], offsets[vertex + 1]):
        source = sources[arc]
        change(state.queue, source, step)
        work += 1
        if state.starts[source + 1] - state.starts[source] <= state.cutoff:
            work += _change_targets(state, source, step)
    return work


@kernel
def _place(placed: int, budget: int, state: _State) -> int:
    while placed < len(state.order) and budget > 0:
        state.order[placed] = take_best(state.queue)
        if placed >= state.window:
            budget -= _change_related(state, state.order[placed - state.window], -1)
        budget -= _change_related(state, state.order[placed], 1)
        placed += 1
    return placed


@dataclass(frozen=True, kw_only=True)
class Gorder(Reordering):
    """Greedily puts vertices that share in-neighbours side by side.

    `window` is how many of the last vertices a candidate is scored against, up to 1,000. A vertex with more
    than `cutoff` out-neighbours does not count as a common in-neighbour, and 0 stands for the square root of
    n. Loops and repeats are ignored. It runs on one thread, and pays only over very many runs.
    """

    method = "gorder"
    cost = Cost(vertex=250, arc=20, pair=2.5)
    window: int = 5
    cutoff: int = 0  # 0 means the square root of the number of vertices

    def __post_init__(self) -> None:
        object.__setattr__(self, "window", whole_number("window", self.window, 1, 1000))
        object.__setattr__(self, "cutoff", whole_number("cutoff", self.cutoff, 0))

    def order(self, topology: Topology) -> Array:
        size = topology.num_vertices
        banded = ReverseCuthillMcKee().order(topology)  # so that the updates below hit the cache
        outgoing = renumber(neighbor_sets(topology.outgoing), banded, inverse_permutation(banded))
        incoming = transpose(outgoing) if topology.directed else outgoing
        degrees = incoming.degrees()
        most = int(degrees.max(initial=0))
        highest = min(self.window * (most + 2), 2 * len(outgoing.neighbors))
        queue = new_buckets(falling_order(degrees), highest)
        rows = outgoing.offsets, outgoing.offsets[1:].copy(), outgoing.neighbors.copy()
        cutoff = min(self.cutoff, size) or math.isqrt(size)
        state = _State(incoming, *rows, queue, np.empty_like(banded), self.window, cutoff)
        in_slices(_place, size, state, "vertices placed")
        return take(banded, state.order)
