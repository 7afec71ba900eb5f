"""The edges among some vertices, at a cost that follows those vertices' rows and not the whole graph."""

from typing import NamedTuple

import numpy as np

from ..runtime.arrays import Array, frozen, index_dtype
from ..runtime.jit import helper, kernel
from .build import topology_of
from .csr import Csr, make_csr
from .edge_order import WORTH_A_TABLE
from .topology import Topology


class Induced(NamedTuple):
    topology: Topology
    edges: Array  # the old index of each edge


@helper
def _search(vertices: Array, wanted: int) -> int:
    """With no branch, which makes a small subgraph a sixth quicker than `np.searchsorted` does."""
    low, size = 0, len(vertices)
    while size > 1:
        half = size >> 1
        low += half * (vertices[low + half] <= wanted)
        size -= half
    return low if vertices[low] == wanted else -1


@kernel
def _keep_arcs(
    listing: Csr, vertices: Array, new_of_old: Array, offsets: Array, targets: Array, arcs: Array
) -> int:
    count = offsets[0] = 0
    for row in range(len(vertices)):
        for arc in range(listing.offsets[vertices[row]], listing.offsets[vertices[row] + 1]):
            old = listing.neighbors[arc]
            targets[count], arcs[count] = new_of_old[old] if len(new_of_old) else _search(vertices, old), arc
            count += targets[count] >= 0
        offsets[row + 1] = count
    return count


def induced(whole: Topology, vertices: Array) -> Induced:
    """`vertices` are rising positions. They keep their internal order, and the edges keep theirs."""
    listing, size, dtype = whole.listing, len(vertices), index_dtype(len(vertices))
    scanned = int((listing.offsets[1:][vertices] - listing.offsets[vertices]).sum())
    new_of_old = np.empty(0, dtype)
    if scanned * WORTH_A_TABLE >= whole.num_vertices:
        new_of_old = np.full(whole.num_vertices, -1, dtype)
        new_of_old[vertices] = np.arange(size, dtype=dtype)
    offsets, targets = np.empty(size + 1, np.int64), np.empty(scanned, dtype)
    edges = np.empty(scanned, index_dtype(whole.num_edges))
    count = _keep_arcs(listing, frozen(vertices), new_of_old, offsets, targets, edges)
    edges, edge_order = edges[:count], whole.edge_order
    if edge_order is not None:
        edge_order, edges = edge_order.among(edges, whole.num_edges)
    topology = topology_of(make_csr(offsets, targets[:count].copy()), whole.directed, edge_order)
    if whole.order is not None:
        topology = topology.reordered(np.argsort(whole.internal_positions(vertices)))
    return Induced(topology, edges)
