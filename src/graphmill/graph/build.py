"""From lists of edges to a Graph."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..errors import InputError
from ..runtime.arrays import Array, index_dtype
from ..runtime.memory import require_memory
from .columns import checked_columns, checked_weights
from .csr import Csr, make_csr, symmetrize
from .graph import Graph
from .grouping import Grouping
from .ids import Ids, id_column, number_ids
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
    """

    ids: Ids
    sources: Array
    targets: Array
    weights: Array | None = None
    edge_columns: dict[str, Array] = field(default_factory=dict)
    vertex_columns: dict[str, Array] = field(default_factory=dict)
    directed: bool = True
    origin: Origin = NO_ORIGIN

    def keep_one_direction(self) -> int:
        """Of arcs that come in pairs, which become undirected edges. Returns how many were dropped."""
        kept = self.sources <= self.targets
        self.sources, self.targets, self.directed = self.sources[kept], self.targets[kept], False
        self.weights = None if self.weights is None else self.weights[kept]
        self.edge_columns = {name: column[kept] for name, column in self.edge_columns.items()}
        return len(kept) - len(self.sources)

    def build(self, *history: Record) -> Graph:
        dtype = index_dtype(len(self.ids))
        sources, targets = self.sources.astype(dtype, copy=False), self.targets.astype(dtype, copy=False)
        del self.sources, self.targets
        if not self.directed:
            sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
        by_source = Grouping(sources, len(self.ids), consume=True)
        listing = make_csr(by_source.offsets, by_source.arrange(targets))
        del sources, targets
        if self.weights is not None:
            self.weights = by_source.arrange(self.weights)
        for name, column in self.edge_columns.items():
            self.edge_columns[name] = by_source.arrange(column)
        del by_source
        topology = topology_of(listing, self.directed)
        columns = self.vertex_columns, self.edge_columns
        return Graph(topology, self.ids, self.weights, *columns, history, self.origin)


def topology_of(listing: Csr, directed: bool) -> Topology:
    """From each edge once; an undirected one stands in the row of its smaller end."""
    return Topology(listing if directed else symmetrize(listing), directed, len(listing.neighbors))


def sides(rows: int, columns: int) -> dict[str, Array]:
    """The vertex column that marks a bipartite graph's two kinds of vertex."""
    return {"side": np.repeat(np.array([0, 1], np.int8), [rows, columns])}


def from_edges(
    src: Any, dst: Any, weights: Any, ids: Any, directed: bool, edge_columns: Mapping[str, Any] | None
) -> Graph:
    ends = [id_column(src, "the source column"), id_column(dst, "the target column")]
    rows = len(ends[0])
    if len(ends[1]) != rows:
        raise InputError(f"there are {rows} sources but {len(ends[1])} targets")
    if ids is None:
        known = number_ids(ends)
    else:
        known = Ids.given(ids)
        ends = [known.positions(end, "an edge's end is not in ids") for end in ends]
    weights = None if weights is None else checked_weights(weights, rows)
    columns = checked_columns(edge_columns, rows, "edge")
    return EdgeList(known, ends.pop(0), ends.pop(), weights, columns, directed=bool(directed)).build()
