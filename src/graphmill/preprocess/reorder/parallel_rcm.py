"""Reverse Cuthill-McKee, a level at a time on all threads.

Result: exactly the order of `rcm`. Method: each vertex of the next level is claimed by its earliest
neighbour in this one; a prefix sum of the claims tells each parent where its children go, and it sorts
them there by degree. Narrow levels stay on one thread. O(n + m log d).

Paper: Karantasis et al., "Parallelization of Reordering Algorithms for Bandwidth and Wavefront
Reduction", SC 2014.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...graph.topology import Topology
from ...runtime import atomic
from ...runtime.arrays import Array
from ...runtime.jit import helper
from ...runtime.parallel import parallel_for, parallel_kernel
from ...runtime.threads import get_threads
from ..traits import Cost
from .common.base import Reordering
from .common.cuthill_mckee import Search, add_level, new_search, sort_children, sweeps
from .common.neighbors import symmetrized
from .common.slices import in_slices

_WIDE_LEVEL = 1 << 12
_PARENTS_PER_CHUNK = 1 << 8
_CLAIM, _COUNT, _PLACE = range(3)


class _Claims(NamedTuple):
    parents: Array  # the queue place of the vertex that claims each one; the number of vertices if none
    ends: Array  # how many children the vertex at each place has, and then where they end in the queue
    wide_level: int


@helper
def _visit(
    start: int, stop: int, search: Search, claims: _Claims, first: int, sweep: int, stage: int
) -> None:
    (offsets, neighbors), parents, ends = search.graph, claims.parents, claims.ends
    for place in range(first + start, first + stop):
        vertex = search.queue[place]
        arcs = range(offsets[vertex], offsets[vertex + 1])
        if stage == _CLAIM:
            for arc in arcs:
                if search.seen[neighbors[arc]] != sweep and parents[neighbors[arc]] > place:
                    atomic.min(parents, neighbors[arc], place)
        elif stage == _COUNT:
            count = 0
            for arc in arcs:
                count += parents[neighbors[arc]] == place
            ends[place + 1] = count
        elif ends[place + 1] > ends[place]:
            end = ends[place]
            for arc in arcs:
                child = neighbors[arc]
                if parents[child] == place:
                    search.queue[end], search.seen[child], parents[child] = child, sweep, len(parents)
                    end += 1
            if sweep > 1:
                sort_children(search, ends[place], end)


@helper
def _add_wide_level(search: Search, first: int, last: int, sweep: int, claims: _Claims) -> tuple[int, int]:
    if last - first < claims.wide_level:
        return add_level(search, first, last, sweep, 0)
    ends, width = claims.ends, 0
    for stage in range(_PLACE + 1):
        if stage == _PLACE:
            ends[first] = last
            for place in range(first, last):
                ends[place + 1] += ends[place]
                width = ends[place + 1] - 1 - place if ends[place + 1] - 1 - place > width else width
        parallel_for(_visit, last - first, _PARENTS_PER_CHUNK, (search, claims, first, sweep, stage))
    return ends[last], width


_order_components = parallel_kernel(sweeps(_add_wide_level))


_MANY_THREADS = 8


@dataclass(frozen=True, kw_only=True)
class ParallelReverseCuthillMcKee(Reordering):
    """The order of rcm, built a level at a time on all threads.

    It shares out each level of at least 4,096 vertices. It reads the arcs of such a level up to three times,
    so on few cores it can be slower than `rcm`.
    """

    method = "parallel-rcm"
    cost = Cost(vertex=70, arc=14)
    strength = 0.9
    gathers = "bands"

    def objection(self) -> str | None:
        if get_threads() < _MANY_THREADS:
            return "it gives the order of reorder:rcm, and on few threads no sooner"
        return None

    def order(self, topology: Topology) -> Array:
        search, size = new_search(symmetrized(topology)), topology.num_vertices
        parents = np.full(size, size, search.queue.dtype)
        claims = _Claims(parents, np.empty(size + 1, np.int64), _WIDE_LEVEL)
        in_slices(_order_components, size, (search, claims), "vertices ordered")
        return search.order
