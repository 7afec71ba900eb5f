"""A graph's arcs as kernels see them, and what is derived from them on first use.

Three numberings meet here. A *position* indexes `Graph.ids`. An *internal position* indexes the rows
of `outgoing`; the two differ after a reordering. An *edge* indexes `Graph.edges()`, whatever the order.
"""

import copy
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..errors import InputError
from ..runtime.arrays import Array, frozen, index_dtype
from ..runtime.phases import phase
from .csr import Csr, copy_runs, has_sorted_rows, is_upper, renumber, symmetrize, transpose, upper_half
from .edge_order import EdgeOrder
from .grouping import count_keys, inverse_permutation, place, take
from .layout import Layout


class Topology:
    """`order[i]` is the position of internal vertex i; None means that they are the same.

    `layouts` holds other arrangements of the same arcs, by kind. A topology with other arcs, or with
    another order, starts with none. With no `edge_order`, the edges are numbered as `listing` has them.
    """

    layouts: Mapping[str, Layout] = {}
    edge_order: EdgeOrder | None = None

    def __init__(
        self,
        outgoing: Csr,
        directed: bool,
        num_edges: int,
        order: Array | None = None,
        edge_order: EdgeOrder | None = None,
    ) -> None:
        self.outgoing = outgoing
        self.edge_order = edge_order
        self.directed = directed
        self.num_edges = num_edges
        self.order = None if order is None else frozen(order)

    def with_layout(self, layout: Layout) -> Self:
        """The same arcs, and whatever has been derived from them, with `layout` attached."""
        result = copy.copy(self)
        result.layouts = {**self.layouts, layout.kind: layout}
        return result

    def without_layouts(self) -> "Topology":
        result = copy.copy(self)
        result.layouts = {}
        return result

    @property
    def offsets(self) -> Array:
        """Those of `outgoing`. Unlike its neighbours, they are there under a memory limit too."""
        return self.outgoing.offsets

    @property
    def vertex_dtype(self) -> np.dtype[Any]:
        return index_dtype(self.num_vertices)

    @property
    def arcs_are_edges(self) -> bool:
        """Whether arc i of `outgoing` is edge i."""
        return self.directed and self.order is None and self.listed_edges is None

    @property
    def listed_edges(self) -> Array | None:
        """The edge of each arc of `listing`; None if that is its index."""
        return None if self.edge_order is None else self.edge_order.edges

    @property
    def num_vertices(self) -> int:
        return len(self.offsets) - 1

    @property
    def num_arcs(self) -> int:
        return len(self.outgoing.neighbors)

    @property
    def has_incoming(self) -> bool:
        """Whether `incoming` is there at no further cost."""
        return not self.directed or "incoming" in vars(self)

    @cached_property
    def incoming(self) -> Csr:
        if not self.directed:
            return self.outgoing
        with phase("transpose"):
            return transpose(self.outgoing)

    @cached_property
    def sorted_outgoing(self) -> Csr:
        """`outgoing` with each row in ascending order."""
        with phase("sort neighbours"):
            return self.outgoing if has_sorted_rows(self.outgoing) else transpose(self.incoming)

    @cached_property
    def out_degrees(self) -> Array:
        return frozen(np.diff(self.offsets))

    @cached_property
    def in_degrees(self) -> Array:
        if not self.directed:
            return self.out_degrees
        return frozen(count_keys(self.outgoing.neighbors, self.num_vertices))

    @cached_property
    def internal_of(self) -> Array | None:
        """The inverse of `order`."""
        return None if self.order is None else frozen(inverse_permutation(self.order))

    def to_internal(self, values: Array) -> Array:
        return values if self.order is None else take(values, self.order)

    def from_internal(self, values: Array) -> Array:
        return values if self.internal_of is None else take(values, self.internal_of)

    def internal_positions(self, positions: Array) -> Array:
        return positions if self.internal_of is None else take(self.internal_of, positions)

    def positions(self, internal: Array) -> Array:
        return internal if self.order is None else take(self.order, internal)

    def reordered(self, old_of_new: Array) -> "Topology":
        """The same graph with internal vertex `old_of_new[i]` moved to i."""
        old_of_new = old_of_new.astype(self.outgoing.neighbors.dtype, copy=False)
        new_of_old = inverse_permutation(old_of_new)
        outgoing = renumber(self.outgoing, old_of_new, new_of_old)
        result = Topology(
            outgoing, self.directed, self.num_edges, self.positions(old_of_new), self.edge_order
        )
        result.internal_of = frozen(self.from_internal(new_of_old))
        return result

    def in_id_order(self) -> "Topology":
        """The same graph with no reordering."""
        if self.order is None or self.internal_of is None:
            return self
        outgoing = renumber(self.outgoing, self.internal_of, self.order)
        return Topology(outgoing, self.directed, self.num_edges, None, self.edge_order)

    @cached_property
    def listing(self) -> Csr:
        """Each edge once, between positions and by source. An undirected one's is its earlier end."""
        arcs = self.in_id_order().outgoing
        listing = arcs if self.directed else upper_half(arcs)
        self.require_consistent(
            len(listing.neighbors) == self.num_edges and (self.directed or is_upper(listing))
        )
        return listing

    def listed(self, values: Array) -> Array:
        """A value for each edge, in the order of `listing`."""
        return values if self.listed_edges is None else take(values, self.listed_edges)

    def unlisted(self, values: Array) -> Array:
        """A value for each arc of `listing`, in the order of the edges."""
        return values if self.listed_edges is None else place(values, self.listed_edges)

    def edge_positions(self) -> tuple[Array, Array]:
        """The source and target of each edge, as positions."""
        sources, targets = self.unlisted(self.listing.sources()), self.unlisted(self.listing.neighbors)
        if self.edge_order is None or (is_flipped := self.edge_order.is_flipped) is None:
            return sources, targets
        return np.where(is_flipped, targets, sources), np.where(is_flipped, sources, targets)

    @cached_property
    def edge_ends(self) -> tuple[Array, Array]:
        """The source and target of each edge, as internal positions."""
        sources, targets = self.edge_positions()
        return frozen(self.internal_positions(sources)), frozen(self.internal_positions(targets))

    @cached_property
    def outgoing_edges(self) -> Array:
        """The edge of each arc of `outgoing`."""
        edges = self.listed_edges
        if edges is None:
            edges = np.arange(self.num_edges, dtype=index_dtype(self.num_edges))
        offsets = self.listing.offsets
        if not self.directed:
            offsets, edges = symmetrize(self.listing, edges)
        self.require_consistent(np.array_equal(self.to_internal(np.diff(offsets)), self.out_degrees))
        if self.order is None:
            return frozen(edges)
        moved = np.empty_like(edges)
        copy_runs(edges, take(offsets, self.order), self.out_degrees, moved, self.outgoing.offsets)
        return frozen(moved)

    @cached_property
    def incoming_edges(self) -> Array:
        """The edge of each arc of `incoming`."""
        if not self.directed:
            return self.outgoing_edges
        with phase("transpose"):
            return transpose(self.outgoing, self.outgoing_edges).neighbors

    @staticmethod
    def require_consistent(consistent: bool) -> None:
        if not consistent:
            raise InputError("the graph's arcs do not match its edges: its store was written wrongly")
