"""In how many of a run of induced subgraphs each vertex and each edge lies.

An edge lies in those that have both its ends. So a vertex gets a bit for each subgraph, and an edge counts
the bits that its ends share: a hub's arcs are read once for a whole group of subgraphs, not once for each.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from ....graph.graph import Graph
from ....graph.packed_codes import aligned_codes
from ....runtime.arrays import Array
from ....runtime.intrinsics import count_ones, prefetch_far
from ....runtime.jit import kernel
from ....runtime.memory import require_memory
from ....runtime.parallel import parallel
from .arcs import Arcs, arcs_of

_WORDS = 8  # for each vertex: one cache line
_GROUP = 64 * _WORDS
_ROWS_PER_CHUNK, _AHEAD = 1 << 8, 16


class Appearances(NamedTuple):
    subgraphs: int
    vertices: Array
    edges: Array


@kernel
def _enter(members: Array, number: int, bits: Array, counts: Array, met: Array, count: int) -> int:
    """Adds to the `count` vertices in `met` those that are new to the group, and returns how many it has."""
    for member in members:
        earlier = 0
        for word in range(_WORDS):
            earlier |= bits[member * _WORDS + word]
        if not earlier:
            met[count] = member
            count += 1
        bits[member * _WORDS + number // 64] |= 1 << number % 64
        counts[member] += 1
    return count


@parallel
def _count_shared(
    start: int, stop: int, arcs: Arcs, directed: bool, rows: Array, bits: Array, counts: Array
) -> None:
    for index in range(start, stop):
        row = rows[index]
        for arc in range(arcs.offsets[row], arcs.offsets[row + 1]):
            source = np.int64(arcs.neighbors[arc])
            if source > row and not directed:  # an undirected edge is left to its higher end
                break
            if arc + _AHEAD < len(arcs.neighbors):
                prefetch_far(bits, np.int64(arcs.neighbors[arc + _AHEAD]) * _WORDS)
                prefetch_far(counts, arcs.edges[arc + _AHEAD])
            shared = 0
            for word in range(_WORDS):
                shared += count_ones(bits[row * _WORDS + word] & bits[source * _WORDS + word])
            if shared:
                counts[arcs.edges[arc]] += shared


def count_appearances(graph: Graph, subgraphs: Iterator[Array]) -> Appearances:
    """Each subgraph is given by its distinct positions."""
    size, arcs, total = graph.num_vertices, arcs_of(graph), 0
    require_memory((8 * _WORDS + 20) * size + 4 * graph.num_edges, "GraphSAINT's counts")
    vertices, edges = np.zeros(size, np.int32), np.zeros(graph.num_edges, np.int32)
    bits, met = aligned_codes(size, 8 * _WORDS).reshape(-1).view(np.int64), np.empty(size, np.int64)
    bits[:] = 0
    while True:
        count = 0
        for number, members in enumerate(islice(subgraphs, _GROUP)):
            count, total = _enter(members, number, bits, vertices, met, count), total + 1
        if not count:
            return Appearances(total, vertices, edges)
        rows = np.sort(met[:count])
        _count_shared(count, arcs, graph.directed, rows, bits, edges, grain=_ROWS_PER_CHUNK)
        bits.reshape(size, _WORDS)[rows] = 0
