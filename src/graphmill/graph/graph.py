"""The Graph. Its methods import the modules that make graphs, since those import this one."""

import dataclasses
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

    Vertex arrays, in and out, line up with `ids`; edge arrays line up with `edges()`. Both stay so after any
    lossless pre-processing. Loops, parallel edges and zero weights are kept.

    Example:
        >>> gm.Graph.from_edges(["a", "b"], ["b", "c"])
        <Graph: 3 vertices, 2 edges, directed>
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
        """A graph with these parts replaced, and `record` added to its history."""
        return Graph(**self._changed_parts(record, changes))

    def __reduce__(self) -> tuple[Any, ...]:
        return Graph, tuple(self._parts().values())

    def __repr__(self) -> str:
        kind = "directed" if self.directed else "undirected"
        if self.weights is not None:
            kind += ", weighted"
        return f"<Graph: {self.num_vertices:,} vertices, {self.num_edges:,} edges, {kind}>"

    # What it holds

    @property
    def num_vertices(self) -> int:
        """The number of vertices, isolated ones included."""
        return self.topology.num_vertices

    @property
    def num_edges(self) -> int:
        """The number of edges. An undirected edge counts once."""
        return self.topology.num_edges

    @property
    def num_arcs(self) -> int:
        """The number of stored arcs: two for an undirected edge, and one for a loop or a directed edge."""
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
        """What its vertex columns mean."""
        return self.origin.lineage

    def with_lineage(self, lineage: Lineage, **changes: Any) -> "Graph":
        """As `with_parts`, with another lineage too."""
        return self.with_parts(origin=dataclasses.replace(self.origin, lineage=lineage), **changes)

    @property
    def attachments(self) -> Attachments:
        """What reading and steps have left for models, training and comparisons."""
        return self.origin.attachments

    def with_attachments(self, **changes: Any) -> "Graph":
        """A graph with these attachments replaced."""
        attachments = dataclasses.replace(self.attachments, **changes)
        return self.with_parts(origin=dataclasses.replace(self.origin, attachments=attachments))

    @property
    def declines_weights(self) -> bool:
        """Whether the user said that no edge column is meant as the weights."""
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
        """A log of how the graph was read, and of each step applied since."""
        return self._history

    @property
    def order(self) -> Array:
        """The internal vertex order, as positions in `ids`: internal vertex i is `ids[order[i]]`."""
        order = self.topology.order
        return frozen(np.arange(self.num_vertices)) if order is None else order

    def edges(self) -> tuple[Array, Array]:
        """List the edges by the ids of their ends.

        A graph made from a frame or from arrays lists its edges as they were given. One read from a text file
        lists them by source, and an undirected edge's source is then the end that comes first in `ids`.

        Returns:
            The sources and the targets.

        Example:
            >>> gm.Graph.from_edges([5, 1], [1, 2]).edges()
            (array([5, 1]), array([1, 2]))
        """
        sources, targets = self.topology.edge_positions()
        return take(self.ids, sources), take(self.ids, targets)

    def degrees(self, direction: str = "out") -> Array:
        """Count each vertex's arcs. An undirected loop counts once.

        Args:
            direction: `"out"` for the arcs that leave it, or `"in"` for those that enter it.

        Returns:
            A count for each of `ids`.

        Example:
            >>> gm.Graph.from_edges([0, 0], [1, 2]).degrees("in").tolist()
            [0, 1, 1]
        """
        outward = one_of("direction", direction, ("out", "in")) == "out"
        return self.from_internal(self.topology.out_degrees if outward else self.topology.in_degrees)

    def neighbors(self, vertex: int | str) -> Array:
        """List the vertices that a vertex has an edge to.

        Args:
            vertex: An id.

        Returns:
            Their ids in the order of `ids`, once for each edge.

        Example:
            >>> gm.grid(3).neighbors(4).tolist()
            [1, 3, 5, 7]
        """
        topology, row = self.topology, self.id_index.position(vertex, "ids")
        offsets, neighbors = topology.outgoing
        row = row if topology.internal_of is None else topology.internal_of.item(row)
        positions = topology.positions(neighbors[offsets.item(row) : offsets.item(row + 1)]).astype(np.int64)
        positions.sort()
        return self.id_index.values_at(positions)

    # Between ids and the internal positions that operators' functions see

    def positions(self, ids: Any) -> Array:
        """Find where some vertices stand in `ids`, and so in any result.

        Args:
            ids: Their ids. An unknown one is an error.

        Returns:
            A position for each.

        Example:
            >>> gm.Graph.from_edges(["a", "b"], ["b", "c"]).positions(["c", "a"]).tolist()
            [2, 0]
        """
        return self.id_index.positions(ids, "ids")

    def internal_positions(self, ids: Any) -> Array:
        """Find where some vertices stand in the internal order, which operators' functions see.

        Args:
            ids: Their ids.

        Returns:
            An internal position for each.

        Example:
            >>> gm.prepare(gm.grid(3), "reorder:degree").internal_positions([4]).tolist()
            [0]
        """
        return self.topology.internal_positions(self.positions(ids))

    def to_internal(self, values: Any) -> Array:
        """Put a vertex array in the internal order.

        Args:
            values: A row for each of `ids`. A Series or a frame is matched by id.

        Returns:
            The rows in internal order. It is the same array if the graph was never reordered.

        Example:
            >>> graph = gm.prepare(gm.grid(3), "reorder:degree")
            >>> graph.to_internal(graph.degrees()).tolist()
            [4, 3, 3, 3, 3, 2, 2, 2, 2]
        """
        return self.topology.to_internal(self.vertex_array(lined_up(self.id_index, values)))

    def from_internal(self, values: Any) -> Array:
        """Line up an array in the internal order with `ids` again.

        Args:
            values: A row for each internal position.

        Returns:
            The rows in the order of `ids`.

        Example:
            >>> graph = gm.prepare(gm.grid(2), "reorder:random")
            >>> graph.from_internal(graph.order).tolist()
            [0, 1, 2, 3]
        """
        return self.topology.from_internal(self.vertex_array(values))

    def vertex_array(self, values: Any) -> Array:
        """`values` as an array, which must have a row for each vertex."""
        array = np.asarray(values)
        if array.shape[:1] != (self.num_vertices,):
            raise InputError(f"expected a row for each of {self.num_vertices} vertices, not {array.shape}")
        return array

    @cached_property
    def outgoing_weights(self) -> Array | None:
        """The weights, lined up with the arcs of `topology.outgoing`."""
        if self._weights is None or self.topology.arcs_are_edges:
            return self._weights
        return frozen(take(self._weights, self.topology.outgoing_edges))

    @cached_property
    def incoming_weights(self) -> Array | None:
        """The weights, lined up with the arcs of `topology.incoming`."""
        if self._weights is None or not self.directed:
            return self.outgoing_weights
        return frozen(take(self._weights, self.topology.incoming_edges))

    # New graphs from this one

    def with_columns(
        self, *, vertex: Mapping[str, Any] | None = None, edge: Mapping[str, Any] | None = None
    ) -> "Graph":
        """Add or replace named columns.

        A Series, a frame or a dictionary is matched by label: to vertices by id, and to edges by the index of
        the frame that the graph was made from, or by (source, target) pairs.

        Args:
            vertex: Columns by name, each with a row for each of `ids`.
            edge: Columns by name, each with a row for each of `edges()`.

        Returns:
            A new graph that shares this one's edges.

        Example:
            >>> graph = gm.Graph.from_edges(["a"], ["b"]).with_columns(vertex={"age": {"b": 7, "a": 30}})
            >>> graph.vertex_columns["age"].tolist()
            [30, 7]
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
        """Give the edges other weights, or none.

        Args:
            weights: A number for each of `edges()`, the name of an edge column, or None. A Series or a
                dictionary is matched by label, as in `with_columns`.

        Returns:
            A new graph that shares this one's edges.

        Example:
            >>> gm.Graph.from_edges([0], [1], edge_columns={"km": [12]}).with_weights("km").weights.tolist()
            [12.0]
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
        """Merge `u v`, `v u` and their repeats into one undirected edge. A loop is kept once.

        Args:
            merge: `"min"`, `"max"`, `"sum"`, `"mean"` or `"first"`, for the weights and the columns of
                numbers. Other columns keep the first edge's value. With no weights, `"sum"` makes each edge's
                count its weight. Without `merge`, weights that differ are an error, and so is any later use
                of a column that differs.

        Returns:
            The undirected graph, with the same ids.

        Example:
            >>> gm.Graph.from_edges([0, 1], [1, 0], [2, 3]).to_undirected(merge="sum").weights.tolist()
            [5.0]
        """
        from .derive import to_undirected

        return to_undirected(self, merge)

    def subgraph(self, ids: Any) -> "Graph":
        """Keep some vertices, the edges among them, and every column.

        Args:
            ids: The vertices to keep. They stay in this graph's order.

        Returns:
            The subgraph.

        Example:
            >>> gm.grid(3).subgraph([0, 1, 3, 4])
            <Graph: 4 vertices, 4 edges, undirected>
        """
        from .derive import subgraph

        return subgraph(self, self.positions(ids), "subgraph")

    def drop_isolated(self) -> "Graph":
        """Keep only the vertices that have an edge.

        Returns:
            The subgraph.

        Example:
            >>> gm.Graph.from_edges([1], [3], ids=[1, 2, 3]).drop_isolated().ids.tolist()
            [1, 3]
        """
        touched = np.flatnonzero(self.degrees("out") + self.degrees("in"))
        from .derive import subgraph

        return subgraph(self, touched, "drop-isolated")

    def relabel(self) -> "Graph":
        """Make the internal order the order of `ids` and of the columns, for other tools.

        Returns:
            A graph with the same ids and edges, listed in the new order.

        Example:
            >>> gm.prepare(gm.grid(3), "reorder:degree").relabel().ids.tolist()
            [4, 1, 3, 5, 7, 0, 2, 6, 8]
        """
        from .derive import relabel

        return relabel(self)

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
        """Make a graph whose edge i leads from `src[i]` to `dst[i]`.

        Series are matched by their index.

        Args:
            src: The sources' ids, which are integers or text.
            dst: The targets' ids.
            weights: A number for each edge.
            ids: All the vertices, isolated ones too, in the order to keep. By default they are the ids that
                appear, ascending.
            directed: If False, each pair is one undirected edge. So give each edge once, or merge the two
                directions with `to_undirected`.
            vertex_columns: Columns by name, as for `with_columns`.
            edge_columns: Columns by name, with a row for each edge.

        Returns:
            The graph.

        Example:
            >>> gm.Graph.from_edges(["ayr", "oban"], ["oban", "wick"], [190, 340], directed=False)
            <Graph: 3 vertices, 2 edges, undirected, weighted>
        """
        from .build import from_edges

        return from_edges(src, dst, weights, ids, directed, edge_columns, vertex_columns)

    @staticmethod
    def from_scipy(matrix: Any, directed: bool = True) -> "Graph":
        """Make a graph with an edge for each stored entry of a sparse matrix.

        Args:
            matrix: A SciPy matrix. An entry's row is the edge's source, and its value the weight. A
                rectangular matrix is a bipartite graph: the rows, then the columns, told apart by the vertex
                column `side`.
            directed: If False, give a symmetric matrix or one triangle.

        Returns:
            A graph on the ids 0 to n - 1.

        Example:
            >>> from scipy import sparse
            >>> gm.Graph.from_scipy(sparse.csr_array([[0, 2], [3, 0]])).weights.tolist()
            [2.0, 3.0]
        """
        from .matrices import from_scipy

        return from_scipy(matrix, directed)

    @staticmethod
    def from_dense(matrix: Any, directed: bool = True) -> "Graph":
        """Make a graph with an edge for each entry of a matrix that is neither zero nor masked.

        Args:
            matrix: An array, read as in `from_scipy`, or a data frame. A frame's labels are the ids, and a
                missing value is no edge. Its rows and columns must have the same labels, in any order, or
                else none in common, which makes the graph bipartite.
            directed: If False, give a symmetric matrix or one triangle.

        Returns:
            The graph.

        Example:
            >>> gm.Graph.from_dense([[0, 2], [2, 0]], directed=False).num_edges
            1
        """
        from .matrices import from_dense

        return from_dense(matrix, directed)

    @staticmethod
    def from_coo(
        rows: Any, columns: Any, weights: Any = None, *, num_vertices: int, directed: bool = True
    ) -> "Graph":
        """Make a graph on the ids 0 to `num_vertices` - 1 from what `to_coo` gives."""
        from .matrices import from_coo

        return from_coo(rows, columns, weights, num_vertices, directed)

    @staticmethod
    def from_csr(offsets: Any, neighbors: Any, weights: Any = None, *, directed: bool = True) -> "Graph":
        """Make a graph on the ids 0 to n - 1 from what `to_csr` gives."""
        from .matrices import from_compressed

        return from_compressed(offsets, neighbors, weights, directed, by_row=True)

    @staticmethod
    def from_csc(offsets: Any, neighbors: Any, weights: Any = None, *, directed: bool = True) -> "Graph":
        """Make a graph on the ids 0 to n - 1 from what `to_csc` gives."""
        from .matrices import from_compressed

        return from_compressed(offsets, neighbors, weights, directed, by_row=False)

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
        """Make a graph from an Arrow table or a data frame of edges.

        Columns are chosen by name as in an edge list, and the others are kept.

        Args:
            edges: A row for each edge.
            vertices: A row for each vertex, with a column `id`. Its other columns become vertex columns.
            directed: By default the graph is directed, unless the table came from an undirected graph's
                `to_arrow`. Each row is an edge even if this is False; `to_undirected` merges `u v`, `v u` and
                repeats.
            source_column: The column of the sources: a name, or a number from 1.
            target_column: The column of the targets.
            weight_column: The column of the weights.
            bipartite: Take the two ends for vertices of two types, each with its own ids.

        Returns:
            The graph.

        Example:
            >>> import pyarrow as pa
            >>> gm.Graph.from_arrow(pa.table({"src": [1, 2], "dst": [2, 3], "weight": [0.5, 4]}))
            <Graph: 3 vertices, 2 edges, directed, weighted>
        """
        chosen = source_column, target_column, weight_column
        from .tables import from_arrow

        return from_arrow(edges, vertices, directed, bipartite, *chosen)

    from_pandas = from_arrow

    @staticmethod
    def from_networkx(graph: Any, *, weight: str | None = "weight") -> "Graph":
        """Convert a NetworkX graph, with its attributes as columns.

        Args:
            graph: Any of NetworkX's four kinds of graph.
            weight: The edge attribute that holds the weights, or None for no weights. An edge that lacks it
                weighs 1.

        Returns:
            The graph.

        Example:
            >>> import networkx as nx
            >>> gm.Graph.from_networkx(nx.path_graph(3))
            <Graph: 3 vertices, 2 edges, undirected>
        """
        from .networkx_graphs import from_networkx

        return from_networkx(graph, weight)

    @staticmethod
    def from_pyg(data: Any, *, directed: bool | None = None) -> "Graph":
        """Convert a PyG graph, with `edge_weight` as the weights and other attributes as columns.

        Args:
            data: A `Data` or a `HeteroData`.
            directed: By default the graph is undirected if every edge is there both ways with the same
                values, unless `data` came from a directed graph's `to_pyg`.

        Returns:
            The graph. A `HeteroData` gives a `HeteroGraph`.

        Example:
            >>> gm.Graph.from_pyg(gm.grid(2).to_pyg())
            <Graph: 4 vertices, 4 edges, undirected>
        """
        from .pyg_graphs import from_pyg

        return from_pyg(data, directed)

    def to_scipy(self, format: str = "csr") -> Any:
        """The adjacency matrix as a SciPy "csr", "csc" or "coo" array; symmetric if undirected.

        Parallel edges stay separate entries, which SciPy adds up.
        """
        from .matrices import to_scipy

        return to_scipy(self, format)

    def to_dense(self) -> Array:
        """The adjacency matrix. The weights of parallel edges add up."""
        from .matrices import to_dense

        return to_dense(self)

    def to_coo(self) -> tuple[Array, Array, Array | None]:
        """Rows, columns and weights of all arcs, as positions in `ids`."""
        from .matrices import to_coo

        return to_coo(self)

    def to_csr(self) -> tuple[Array, Array, Array | None]:
        """Offsets, targets and weights of all arcs, as positions in `ids`."""
        from .matrices import to_compressed

        return to_compressed(self, by_row=True)

    def to_csc(self) -> tuple[Array, Array, Array | None]:
        """Offsets, sources and weights of all arcs, as positions in `ids`."""
        from .matrices import to_compressed

        return to_compressed(self, by_row=False)

    def to_arrow(self) -> tuple[Any, Any]:
        """Two Arrow tables: the edges (`src`, `dst`, `weight`, columns) and the vertices (`id`, columns)."""
        self._require_merged()
        from . import tables

        return tables.edge_table(self), tables.vertex_table(self)

    def to_networkx(self) -> Any:
        """A NetworkX graph with the columns as attributes; a multigraph if there are parallel edges."""
        self._require_merged()
        from .networkx_graphs import to_networkx

        return to_networkx(self)

    def to_pyg(self, *, text: bool = True) -> Any:
        """A PyG `Data` with rows as `ids`, an undirected edge both ways, and copies of the columns.

        Without `text`, only tensors are kept, as PyG's own loaders need.
        """
        self._require_merged()
        from .pyg_graphs import to_pyg

        return to_pyg(self, text)


def require_graph(value: Any) -> Topology:
    if not isinstance(value, Graph):
        raise InputError(f"expected a graphmill Graph, not {instead_of_a_graph(value)}")
    return value.topology
