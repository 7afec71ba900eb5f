"""A graph reduced to what a picture needs: its adjacency matrix in cells, and its degrees in bins.

Arcs and vertices are taken in small batches, and a large graph's arcs are sampled. Beyond a batch, memory
is a byte for each vertex, and the in-degrees of a directed graph, so a memory limit holds.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...graph.streamed import StreamedTopology
from ...graph.topology import Topology
from ...runtime.arrays import Array

MOST_BANDS = 128
MOST_ARCS = 1 << 21
_BATCH = 1 << 15
_DEGREE_BINS = 65  # 0, 1, 2 to 3, 4 to 7, ...


class Adjacency(NamedTuple):
    """`cells[i, j]` counts the arcs from band i to band j; each counted arc stands for `weight` of them."""

    cells: Array
    weight: float


def band_width(vertices: int) -> int:
    return max(1, -(-vertices // MOST_BANDS))


def _batches(count: int) -> Iterator[slice]:
    return (slice(first, min(first + _BATCH, count)) for first in range(0, count, _BATCH))


def _in_ids(topology: Topology, part: slice) -> Array:
    return np.arange(part.start, part.stop) if topology.order is None else topology.order[part]


def bands(topology: Topology, by_id: bool) -> Array:
    """The band of each internal vertex, in the order of the ids or in the internal one."""
    found, width = np.empty(topology.num_vertices, np.uint8), band_width(topology.num_vertices)
    for part in _batches(len(found)):
        found[part] = (_in_ids(topology, part) if by_id else np.arange(part.start, part.stop)) // width
    return found


def part_sizes(owners: Array, parts: int) -> Array:
    sizes = np.zeros(parts, np.int64)
    for part in _batches(len(owners)):
        np.add.at(sizes, owners[part], 1)
    return sizes


def bands_by_part(topology: Topology, owners: Array, parts: int) -> Array:
    """The same, were the vertices stably sorted by their owners."""
    found, width = np.empty(topology.num_vertices, np.uint8), band_width(topology.num_vertices)
    sizes = part_sizes(owners, parts)
    next_place = np.cumsum(sizes) - sizes
    for part in _batches(len(found)):
        own = owners[_in_ids(topology, part)]
        order = np.argsort(own, kind="stable")
        own = own[order]
        found[part.start + order] = (
            next_place[own] + np.arange(len(own)) - np.searchsorted(own, own)
        ) // width
        np.add.at(next_place, own, 1)
    return found


def adjacency(topology: Topology, band_of: Array) -> Adjacency:
    """Exact up to `MOST_ARCS` arcs. Beyond, one arc is drawn from each run of equal length."""
    targets: Any = (
        topology.neighbors if isinstance(topology, StreamedTopology) else topology.outgoing.neighbors
    )
    count = -(-topology.num_vertices // band_width(topology.num_vertices))
    run = max(1, -(-len(targets) // MOST_ARCS))
    step = max(_BATCH // run, 1) * run
    cells, random = np.zeros(count * count, np.int64), np.random.default_rng(0)
    for first in range(0, len(targets), step):
        batch = targets[first : first + step]
        chosen = np.arange(0, len(batch), run)
        chosen += random.integers(run, size=len(chosen))  # a fixed stride would beat with a mesh's degree
        chosen = chosen[chosen < len(batch)]
        sources = np.searchsorted(topology.offsets, first + chosen, "right") - 1
        np.add.at(cells, band_of[sources].astype(np.int64) * count + band_of[batch[chosen]], 1)
    return Adjacency(cells.reshape(count, count) * run, run)


def degree_bins(topology: Topology, inward: bool) -> Array:
    """Vertices of degree 0, 1, 2 to 3, 4 to 7 and so on, up to the last bin that has any."""
    counts, offsets = np.zeros(_DEGREE_BINS, np.int64), topology.offsets
    incoming = topology.in_degrees if inward else None
    for part in _batches(topology.num_vertices):
        degrees = np.diff(offsets[part.start : part.stop + 1]) if incoming is None else incoming[part]
        counts += np.bincount(np.frexp(degrees.astype(np.float64))[1], minlength=_DEGREE_BINS)
    return np.trim_zeros(counts, "b")
