"""A graph with fewer edges, and the same vertices, order, types and parts.

A mask has a bool for each of `edges()`. On an undirected graph it may have two: for the arc from the end
that comes first in `ids`, and for its reverse. The result is then directed, and a loop goes by the first.
"""

from functools import cached_property
from typing import Any

import numpy as np

from ....graph.build import EdgeList, topology_of
from ....graph.csr import make_csr, offsets_of
from ....graph.graph import Graph
from ....graph.hetero import HeteroGraph
from ....graph.parts import Parts
from ....graph.streamed import require_whole
from ....graph.topology import Topology
from ....graph.views import notice_once
from ....runtime.arrays import Array


def mention_unused_layout(graph: Graph, user: str) -> None:
    if layouts := graph.topology.layouts.keys() - {Parts.kind}:
        message = f"{user} runs on the plain edges, not on the layout {next(iter(layouts))!r}"
        notice_once(graph, user, message)


def arcs_among(graph: Graph) -> Array:
    """The mask that keeps every arc, with two bools for an edge if the graph is undirected."""
    mask = np.ones((graph.num_edges,) if graph.directed else (graph.num_edges, 2), np.bool_)
    if not graph.directed:
        listing = graph.topology.listing
        mask[:, 1] = graph.topology.unlisted(listing.sources() != listing.neighbors)
    return mask


def _some_edges(graph: Graph, mask: Array) -> tuple[Topology, Array]:
    old = graph.topology
    listed = old.listed(mask)
    fewer = make_csr(offsets_of(listed)[old.listing.offsets], old.listing.neighbors[listed])
    edge_order = old.edge_order and old.edge_order.among(np.flatnonzero(listed), old.num_edges)[0]
    return topology_of(fewer, graph.directed, edge_order), np.flatnonzero(mask)


def _some_arcs(graph: Graph, mask: Array) -> tuple[Topology, Array]:
    old = graph.topology
    listed = np.flatnonzero(old.listed(mask & arcs_among(graph)))
    ends = np.column_stack([old.listing.sources(), old.listing.neighbors]).reshape(-1)
    slots = (
        listed
        if old.listed_edges is None
        else 2 * old.listed_edges[listed >> 1].astype(np.int64) + (listed & 1)
    )
    arcs = EdgeList(graph.id_index, ends[listed], ends[listed ^ 1], edge_columns={"slot": slots}).build()
    return arcs.topology, arcs.edge_columns["slot"]


class Thinned:
    """`graph` is the result; `origins` has the old index of each of its edges. Layouts of arcs are lost."""

    def __init__(self, whole: Graph, mask: Array) -> None:
        require_whole(whole)
        self._mask, old = mask, whole.topology
        topology, self._slots = (_some_edges if mask.ndim == 1 else _some_arcs)(whole, mask)
        self.origins = self._slots // mask.ndim
        if old.order is not None:
            topology = topology.reordered(old.order)
        if parts := old.layouts.get(Parts.kind):
            topology = topology.with_layout(parts)
        columns: Any = whole.held_edge_columns
        if isinstance(whole, HeteroGraph):
            columns = columns.of_edges(columns.rows[self.origins])
        else:
            columns = {name: column[self.origins] for name, column in columns.items()}
        weights = None if whole.weights is None else whole.weights[self.origins]
        self.graph = whole.with_parts(topology=topology, weights=weights, edge_columns=columns)
        self.counts = (
            {"dropped_edges": whole.num_edges - topology.num_edges}
            if mask.ndim == 1
            else {"dropped_arcs": whole.num_arcs - topology.num_arcs}
        )

    @cached_property
    def _new_of_slot(self) -> Array:
        new = np.full(self._mask.size, -1, np.int64)
        new[self._slots] = np.arange(len(self._slots))
        return new

    def new_edges(self, edges: Array, are_reversed: Array) -> Array:
        """What these arcs of the old graph have become; -1 if dropped."""
        return self._new_of_slot[edges if self._mask.ndim == 1 else 2 * edges.astype(np.int64) + are_reversed]
