"""The Graph."""

import dataclasses
import importlib
from collections.abc import Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any, Self

import numpy as np

from ..errors import InputError
from ..runtime.arrays import Array, frozen
from ..runtime.checks import one_of
from .attachments import Attachments
from .columns import EdgeColumns, checked_columns, checked_weights, read_only
from .foreign import instead_of_a_graph
from .grouping import take
from .ids import Ids
from .labels import by_edge, is_pandas, lined_up, vertex_columns_by_id
from .lineage import Lineage
from .mapped import unchanged
from .origin import NO_ORIGIN, Origin
from .record import Record
from .topology import Topology


class Graph:
    """An immutable graph. Make one with `graphmill.read` or a `from_*` method.

    Vertex arrays, in and out, line up with `ids`; edge arrays line up with `edges()`. Both stay so
    after any lossless pre-processing. Loops, parallel edges and zero weights are kept.
    """

    def __new__(cls, *parts: Any, **named: Any) -> Self:
        if cls is Graph and "topology" not in named and not (parts and isinstance(parts[0], Topology)):
            raise InputError(
                "make a Graph with graphmill.read, Graph.from_edges, from_pandas or from_networkx"
            )
        return super().__new__(cls)

    def __init__(
        self,
        topology: Topology,
        ids: Ids,
        weights: Array | None,
        vertex_columns: Mapping[str, Array],
        edge_columns: Mapping[str, Array],
        history: tuple[Record, ...],
        origin: Origin = NO_ORIGIN,
    ) -> None:
        self.topology = topology
        self.id_index = ids
        self._weights = None if weights is None else frozen(weights)
        self.held_vertex_columns = {name: read_only(column) for name, column in vertex_columns.items()}
        self.held_edge_columns = {name: frozen(column) for name, column in edge_columns.items()}
        self._history = history
        self.origin = origin
        self.views: dict[str, Any] = {}  # what algorithms derived from it, kept for the next call

    def _parts(self) -> dict[str, Any]:
        return {
            "topology": self.topology,
            "ids": self.id_index,
            "weights": self._weights,
            "vertex_columns": self.held_vertex_columns,
            "edge_columns": self.held_edge_columns,
            "history": self._history,
            "origin": self.origin,
        }

    def _changed_parts(self, record: Record | None, changes: dict[str, Any]) -> dict[str, Any]:
        history: dict[str, Any] = {"history": (*self._history, record)} if record else {}
        return self._parts() | history | changes

    def with_parts(self, record: Record | None = None, **changes: Any) -> "Graph":
        return Graph(**self._changed_parts(record, changes))

    def __reduce__(self) -> tuple[Any, ...]:
        return Graph, tuple(self._parts().values())

    def __repr__(self) -> str:
        kind = ("directed" if self.directed else "undirected") + ", weighted" * (self.weights is not None)
        return f"<Graph: {self.num_vertices:,} vertices, {self.num_edges:,} edges, {kind}>"

    # What it holds

    @property
    def num_vertices(self) -> int:
        """Isolated vertices count too."""
        return self.topology.num_vertices

    @property
    def num_edges(self) -> int:
        """An undirected edge counts once."""
        return self.topology.num_edges

    @property
    def num_arcs(self) -> int:
        """Stored arcs: two for an undirected edge, one for a loop or a directed edge."""
        return self.topology.num_arcs

    @property
    def directed(self) -> bool:
        """Whether an edge leads one way only; see `to_undirected`."""
        return self.topology.directed

    @property
    def ids(self) -> Array:
        """The vertices' ids: 64-bit integers, or `str` objects."""
        return self.id_index.values

    @property
    def weights(self) -> Array | None:
        """A float64 for each edge, or None."""
        return self._weights

    @property
    def vertex_columns(self) -> Mapping[str, Array]:
        """Named arrays that line up with `ids`."""
        return unchanged(self.held_vertex_columns)

    @property
    def edge_columns(self) -> Mapping[str, Array]:
        """Named arrays that line up with `edges()`."""
        unmerged = self.origin.unmerged
        columns = EdgeColumns(self.held_edge_columns, unmerged) if unmerged else self.held_edge_columns
        return MappingProxyType(columns)

    @property
    def lineage(self) -> Lineage:
        return self.origin.lineage

    def with_lineage(self, lineage: Lineage, **changes: Any) -> "Graph":
        return self.with_parts(origin=dataclasses.replace(self.origin, lineage=lineage), **changes)

    @property
    def attachments(self) -> Attachments:
        return self.origin.attachments

    def with_attachments(self, **changes: Any) -> "Graph":
        attachments = dataclasses.replace(self.attachments, **changes)
        return self.with_parts(origin=dataclasses.replace(self.origin, attachments=attachments))

    @property
    def declines_weights(self) -> bool:
        return self.origin.declines_weights

    @property
    def lacking_columns(self) -> dict[str, str]:
        """The edge columns that it was given but does not have, each with the reason."""
        return {name: why for name, why in self.origin.unmerged.items() if name not in self.held_edge_columns}

    def _require_merged(self) -> None:
        """For whatever promises to keep every column."""
        for problem in self.lacking_columns.values():
            raise InputError(problem)

    @property
    def history(self) -> tuple[Record, ...]:
        """How the graph was read, and each step applied since."""
        return self._history

    @property
    def order(self) -> Array:
        """The internal vertex order, as positions in `ids`: internal vertex i is `ids[order[i]]`."""
        order = self.topology.order
        return frozen(np.arange(self.num_vertices)) if order is None else order

    def edges(self) -> tuple[Array, Array]:
        """The ids of each edge's source and target.

        A graph made from a frame or from arrays lists its edges as they were given. One read from a text
        file lists them by source, and an undirected edge's source is then the end that comes first in `ids`.
        """
        sources, targets = self.topology.edge_positions()
        return take(self.ids, sources), take(self.ids, targets)

    def degrees(self, direction: str = "out") -> Array:
        """Arcs that leave ("out") or enter ("in") each vertex. An undirected loop counts once."""
        outward = one_of("direction", direction, ("out", "in")) == "out"
        return self.from_internal(self.topology.out_degrees if outward else self.topology.in_degrees)

    def neighbors(self, vertex: int | str) -> Array:
        """The ids that `vertex` has an edge to, in the order of `ids`, once for each edge."""
        offsets, neighbors = self.topology.outgoing
        (row,) = self.internal_positions([vertex])
        return self.ids[np.sort(self.topology.positions(neighbors[offsets[row] : offsets[row + 1]]))]

    # Between ids and the internal positions that operators' functions see

    def positions(self, ids: Any) -> Array:
        """Where each of `ids` stands in `self.ids`."""
        return self.id_index.positions(ids, "ids")

    def internal_positions(self, ids: Any) -> Array:
        """Where each of `ids` stands in the internal order."""
        return self.topology.internal_positions(self.positions(ids))

    def to_internal(self, values: Any) -> Array:
        """A vertex array in internal order. It is the same array if the graph was never reordered."""
        return self.topology.to_internal(self.vertex_array(lined_up(self.id_index, values)))

    def from_internal(self, values: Any) -> Array:
        """An array in internal order, lined up with `ids` again."""
        return self.topology.from_internal(self.vertex_array(values))

    def vertex_array(self, values: Any) -> Array:
        array = np.asarray(values)
        if array.shape[:1] != (self.num_vertices,):
            raise InputError(f"expected a row for each of {self.num_vertices} vertices, not {array.shape}")
        return array

    @cached_property
    def outgoing_weights(self) -> Array | None:
        if self._weights is None or self.topology.arcs_are_edges:
            return self._weights
        return frozen(take(self._weights, self.topology.outgoing_edges))

    @cached_property
    def incoming_weights(self) -> Array | None:
        if self._weights is None or not self.directed:
            return self.outgoing_weights
        return frozen(take(self._weights, self.topology.incoming_edges))

    # New graphs from this one

    def with_columns(
        self, *, vertex: Mapping[str, Any] | None = None, edge: Mapping[str, Any] | None = None
    ) -> "Graph":
        """This graph with named columns added or replaced.

        A Series, a frame or a dictionary is matched by label: to vertices by id, and to edges by the index
        of the frame that the graph was made from, or by (source, target) pairs.
        """
        vertex = vertex_columns_by_id(self.id_index, vertex)
        items = () if edge is None else edge.items()
        edge = {name: by_edge(self, values, f"the edge column {name!r}") for name, values in items}
        return self.with_lineage(
            self.lineage.without(vertex),
            vertex_columns=self.held_vertex_columns | checked_columns(vertex, self.num_vertices, "vertex"),
            edge_columns=self.held_edge_columns | checked_columns(edge, self.num_edges, "edge"),
        )

    def with_weights(self, weights: Any) -> "Graph":
        """This graph with other weights, with those of the edge column of this name, or with none.

        A Series or a dictionary is matched by label, as in `with_columns`.
        """
        if not isinstance(weights, str):
            return self._with_weights(weights)
        if weights in self.held_edge_columns or weights in self.origin.unmerged:
            return self._with_weights(self._column_as_weights(weights), weights)
        own = [] if self._weights is None else [self.origin.weight_name or "weight"]
        if weights in own:
            return self
        known = ", ".join(map(repr, dict.fromkeys([*own, *self.held_edge_columns]))) or "none"
        raise InputError(f"there is no edge column {weights!r}; the graph has {known}")

    def _with_weights(self, weights: Any, name: str | None = None) -> "Graph":
        if name is None and is_pandas(weights) and isinstance(getattr(weights, "name", None), str):
            name = weights.name
        if weights is not None:
            weights = checked_weights(by_edge(self, weights, "the weights"), self.num_edges)
        lineage = dataclasses.replace(self.lineage, weights=name if self.lineage.record else None)
        origin = dataclasses.replace(
            self.origin, weight_name=name, declines_weights=weights is None, lineage=lineage
        )
        return self.with_parts(weights=weights, origin=origin)

    def _column_as_weights(self, name: str) -> Array:
        return self.edge_columns[name]

    def to_undirected(self, *, merge: str | None = None) -> "Graph":
        """One edge for `u v`, `v u` and their repeats, and a loop once.

        `merge` is "min", "max", "sum", "mean" or "first", for the weights and the columns of numbers; other
        columns keep the first edge's value. With no weights, "sum" makes each edge's count its weight.
        Without `merge`, weights that differ are an error, and so is any later use of a column that differs.
        """
        return _module("derive").to_undirected(self, merge)

    def subgraph(self, ids: Any) -> "Graph":
        """These vertices, in this graph's order, with the edges among them and every column."""
        return _module("derive").subgraph(self, self.positions(ids), "subgraph")

    def drop_isolated(self) -> "Graph":
        """The subgraph of the vertices that have an edge."""
        touched = np.flatnonzero(self.degrees("out") + self.degrees("in"))
        return _module("derive").subgraph(self, touched, "drop-isolated")

    def relabel(self) -> "Graph":
        """A graph whose `ids` and columns really are in the internal order, for other tools."""
        return _module("derive").relabel(self)

    # Conversions

    @staticmethod
    def from_edges(
        src: Any,
        dst: Any,
        weights: Any = None,
        ids: Any = None,
        directed: bool = True,
        *,
        vertex_columns: Mapping[str, Any] | None = None,
        edge_columns: Mapping[str, Any] | None = None,
    ) -> "Graph":
        """A graph whose edge i leads from `src[i]` to `dst[i]`; weights and edge columns line up with those.

        `ids` lists all vertices, isolated ones too, in the order to keep. Without it they are the ids
        that appear, ascending. With `directed=False` each pair is one undirected edge, so give each once,
        or merge the two directions with `to_undirected`. Series are matched by their index.
        """
        return _module("build").from_edges(src, dst, weights, ids, directed, edge_columns, vertex_columns)

    @staticmethod
    def from_scipy(matrix: Any, directed: bool = True) -> "Graph":
        """An edge for each stored entry: the row is its source, the value its weight. Ids are 0..n-1.

        With `directed=False`, give a symmetric matrix or one triangle. A rectangular matrix is a
        bipartite graph: the rows, then the columns, told apart by the vertex column `side`.
        """
        return _module("matrices").from_scipy(matrix, directed)

    @staticmethod
    def from_dense(matrix: Any, directed: bool = True) -> "Graph":
        """As `from_scipy`, with an edge for each entry that is neither zero nor masked.

        A data frame's labels are the ids, and a missing value is no edge. Its rows and columns must have
        the same labels, in any order, or else none in common, which makes the graph bipartite.
        """
        return _module("matrices").from_dense(matrix, directed)

    @staticmethod
    def from_coo(
        rows: Any, columns: Any, weights: Any = None, *, num_vertices: int, directed: bool = True
    ) -> "Graph":
        """A graph on 0..num_vertices-1 from what `to_coo` gives."""
        return _module("matrices").from_coo(rows, columns, weights, num_vertices, directed)

    @staticmethod
    def from_csr(offsets: Any, neighbors: Any, weights: Any = None, *, directed: bool = True) -> "Graph":
        """A graph on 0..n-1 from what `to_csr` gives."""
        return _module("matrices").from_compressed(offsets, neighbors, weights, directed, by_row=True)

    @staticmethod
    def from_csc(offsets: Any, neighbors: Any, weights: Any = None, *, directed: bool = True) -> "Graph":
        """A graph on 0..n-1 from what `to_csc` gives."""
        return _module("matrices").from_compressed(offsets, neighbors, weights, directed, by_row=False)

    @staticmethod
    def from_arrow(
        edges: Any,
        vertices: Any = None,
        *,
        directed: bool | None = None,
        source_column: str | int | None = None,
        target_column: str | int | None = None,
        weight_column: str | int | None = None,
        bipartite: bool = False,
    ) -> "Graph":
        """A graph from an Arrow table or a data frame of edges, and optionally one of vertices.

        Columns are chosen by name as in an edge list; the others are kept. `vertices` needs a column
        `id`. The graph is directed unless the table came from an undirected graph's `to_arrow`.
        Each row is an edge, even with `directed=False`; `to_undirected` merges `u v`, `v u` and repeats.
        """
        chosen = source_column, target_column, weight_column
        return _module("tables").from_arrow(edges, vertices, directed, bipartite, *chosen)

    from_pandas = from_arrow

    @staticmethod
    def from_networkx(graph: Any, *, weight: str | None = "weight") -> "Graph":
        """A NetworkX graph's nodes, edges and attributes. An edge that lacks `weight` weighs 1."""
        return _module(".interop.networkx_graphs").from_networkx(graph, weight)

    @staticmethod
    def from_pyg(data: Any, *, directed: bool | None = None) -> "Graph":
        """A PyG `Data`'s edges, with `edge_weight` as the weights and other attributes as columns.

        It is undirected if every edge is there both ways with the same values, unless it came from a
        directed graph's `to_pyg` or `directed` says otherwise. A `HeteroData` gives a HeteroGraph.
        """
        return _module(".interop.pyg_graphs").from_pyg(data, directed)

    def to_scipy(self, format: str = "csr") -> Any:
        """The adjacency matrix as a SciPy "csr", "csc" or "coo" array; symmetric if undirected.

        Parallel edges stay separate entries, which SciPy adds up.
        """
        return _module("matrices").to_scipy(self, format)

    def to_dense(self) -> Array:
        """The adjacency matrix. The weights of parallel edges add up."""
        return _module("matrices").to_dense(self)

    def to_coo(self) -> tuple[Array, Array, Array | None]:
        """Rows, columns and weights of all arcs, as positions in `ids`."""
        return _module("matrices").to_coo(self)

    def to_csr(self) -> tuple[Array, Array, Array | None]:
        """Offsets, targets and weights of all arcs, as positions in `ids`."""
        return _module("matrices").to_compressed(self, by_row=True)

    def to_csc(self) -> tuple[Array, Array, Array | None]:
        """Offsets, sources and weights of all arcs, as positions in `ids`."""
        return _module("matrices").to_compressed(self, by_row=False)

    def to_arrow(self) -> tuple[Any, Any]:
        """Two Arrow tables: the edges (`src`, `dst`, `weight`, columns) and the vertices (`id`, columns)."""
        self._require_merged()
        tables = _module("tables")
        return tables.edge_table(self), tables.vertex_table(self)

    def to_networkx(self) -> Any:
        """A NetworkX graph with the columns as attributes; a multigraph if there are parallel edges."""
        self._require_merged()
        return _module(".interop.networkx_graphs").to_networkx(self)

    def to_pyg(self, *, text: bool = True) -> Any:
        """A PyG `Data` with rows as `ids`, an undirected edge both ways, and copies of the columns.

        Without `text`, only tensors are kept, as PyG's own loaders need.
        """
        self._require_merged()
        return _module(".interop.pyg_graphs").to_pyg(self, text)


def _module(name: str) -> Any:
    """These modules make graphs, so they import this one; and some import a heavy library."""
    return importlib.import_module(f".{name}", __package__)


def require_graph(value: Any) -> Topology:
    if not isinstance(value, Graph):
        raise InputError(f"expected a graphmill Graph, not {instead_of_a_graph(value)}")
    return value.topology
