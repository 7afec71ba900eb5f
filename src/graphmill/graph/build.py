"""From lists of edges to a Graph."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..errors import InputError
from ..runtime.arrays import Array, frozen, index_dtype
from ..runtime.memory import require_memory
from .columns import checked_columns, rows_of_each
from .csr import Csr, make_csr, symmetrize
from .edge_order import EdgeOrder, InputRows
from .graph import Graph
from .grouping import Grouping
from .ids import Ids, id_column, number_ids
from .labels import ends_by_label, vertex_columns_by_id
from .origin import NO_ORIGIN, Origin
from .record import Record
from .topology import Topology

# Ids, offsets, a transpose and an algorithm's state, roughly.
_BYTES_PER_VERTEX, _BYTES_PER_EDGE = 48, 20


def require_room(num_vertices: int, num_edges: int, what: str = "a graph") -> None:
    size = num_vertices * _BYTES_PER_VERTEX + num_edges * _BYTES_PER_EDGE
    edges = f" and {num_edges:,} edges" if num_edges else ""
    require_memory(size, f"{what} of {num_vertices:,} vertices{edges}")


@dataclass
class EdgeList:
    """Edges between valid positions in `ids`, in any order.

    `build` overwrites and frees the arrays as it goes, which is what keeps a reader's peak memory
    low. So nothing else may hold on to `sources` or `targets`.

    With `rows`, the graph lists the edges as they stand here. Without, it lists them by source, which
    saves an index for each edge.
    """

    ids: Ids
    sources: Array
    targets: Array
    weights: Array | None = None
    edge_columns: dict[str, Array] = field(default_factory=dict)
    vertex_columns: dict[str, Array] = field(default_factory=dict)
    directed: bool = True
    origin: Origin = NO_ORIGIN
    rows: InputRows | None = None

    def keep(self, mask: Array) -> None:
        self.sources, self.targets = self.sources[mask], self.targets[mask]
        self.weights = None if self.weights is None else self.weights[mask]
        self.edge_columns = rows_of_each(self.edge_columns, mask)
        self.rows = self.rows and self.rows.among(np.flatnonzero(mask))

    def keep_one_direction(self) -> int:
        """Of arcs that come in pairs, which become undirected edges. Returns how many were dropped."""
        given, self.directed = len(self.sources), False
        self.keep(self.sources <= self.targets)
        return given - len(self.sources)

    def build(self, *history: Record) -> Graph:
        dtype = index_dtype(len(self.ids))
        sources, targets = self.sources.astype(dtype, copy=False), self.targets.astype(dtype, copy=False)
        del self.sources, self.targets
        is_flipped = edge_order = None
        if not self.directed:
            if self.rows and (is_later := sources > targets).any():
                is_flipped = frozen(is_later)
            sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
        by_source = Grouping(sources, len(self.ids), consume=True)
        listing = make_csr(by_source.offsets, by_source.arrange(targets))
        del sources, targets
        if self.rows:
            edges = None if by_source.was_sorted else frozen(by_source.order())
            edge_order = EdgeOrder(edges, is_flipped, self.rows)
        else:
            self.weights = None if self.weights is None else by_source.arrange(self.weights)
            for name, column in self.edge_columns.items():
                self.edge_columns[name] = by_source.arrange(column)
        del by_source
        topology = topology_of(listing, self.directed, edge_order)
        columns = self.vertex_columns, self.edge_columns
        return Graph(topology, self.ids, self.weights, *columns, history, self.origin)


def topology_of(listing: Csr, directed: bool, edge_order: EdgeOrder | None = None) -> Topology:
    """From each edge once; an undirected one stands in the row of its smaller end."""
    arcs = listing if directed else symmetrize(listing)
    return Topology(arcs, directed, len(listing.neighbors), None, edge_order)


def sides(rows: int, columns: int) -> dict[str, Array]:
    """The vertex column that marks a bipartite graph's two kinds of vertex."""
    return {"side": np.repeat(np.array([0, 1], np.int8), [rows, columns])}


def from_edges(
    src: Any,
    dst: Any,
    weights: Any,
    ids: Any,
    directed: bool,
    edge_columns: Any,
    vertex_columns: Any = None,
    *,
    row_labels: Any = None,
    weight_name: str | None = None,
) -> Graph:
    """`row_labels` is the index of the frame that the rows are from, and `weight_name` their column there."""
    src, dst, row_labels = ends_by_label(src, dst, row_labels)
    ends = [id_column(src, "the source column"), id_column(dst, "the target column")]
    rows = len(ends[0])
    if len(ends[1]) != rows:
        raise InputError(f"there are {rows} sources but {len(ends[1])} targets")
    if ids is None:
        known = number_ids(ends)
    else:
        known = Ids.given(ids)
        ends = [known.positions(end, "an edge's end is not in ids") for end in ends]
    input_rows = InputRows(range(rows) if row_labels is None else row_labels)
    edges = EdgeList(known, ends.pop(0), ends.pop(), directed=bool(directed), rows=input_rows)
    edges.vertex_columns = checked_columns(
        vertex_columns_by_id(known, vertex_columns, ids), len(known), "vertex"
    )
    graph = edges.build().with_columns(edge=edge_columns)
    return graph if weights is None else graph._with_weights(weights, weight_name)
