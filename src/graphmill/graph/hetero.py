"""The HeteroGraph: a Graph whose vertices and edges have types."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from types import MappingProxyType
from typing import Any

import numpy as np

from ..errors import InputError
from ..runtime.arrays import Array, frozen, index_dtype
from ..runtime.checks import one_of
from ..wording import counted
from .build import EdgeList, require_room
from .columns import checked_columns
from .edge_order import InputRows
from .graph import Graph
from .grouping import Grouping, take
from .headings import distinct_names
from .ids import Ids
from .labels import by_row_label, ends_by_label, vertex_columns_by_id
from .mapped import unchanged
from .origin import NO_ORIGIN, Origin
from .record import Record
from .topology import Topology
from .typed_columns import Roles, TypedColumns
from .typed_ids import TypedIds, kinds_of
from .typed_roles import joined_roles, with_negatives_moved

Relation = tuple[str, str, str]
Tables = Mapping[Any, Mapping[str, Any]]


class HeteroGraph(Graph):
    """A directed Graph with typed vertices and edges. Get one from `graphmill.read` or `from_types`.

    Every algorithm, step and model takes it as one graph: all the vertices, type after type, and all the
    edges. With one vertex type, `ids` are that type's own. With more they are the text `type:id`, and
    wherever an id is asked for, a `(type, id)` pair or an id that only one type has will do too.

    `vertex_columns` and `edge_columns` span the types. Where a type lacks a column, or has a narrower one,
    it is filled with 0; a label with -1 or NaN, and text with None.
    """

    id_index: TypedIds
    held_vertex_columns: TypedColumns  # type: ignore[assignment]
    held_edge_columns: TypedColumns  # type: ignore[assignment]

    def __init__(
        self,
        topology: Topology,
        ids: TypedIds,
        weights: Array | None,
        vertex_columns: TypedColumns,
        edge_columns: TypedColumns,
        history: tuple[Record, ...],
        origin: Origin = NO_ORIGIN,
    ) -> None:
        super().__init__(topology, ids, weights, {}, {}, history, origin)
        self.held_vertex_columns, self.held_edge_columns = vertex_columns, edge_columns

    def with_parts(self, record: Record | None = None, **changes: Any) -> Graph:
        """Other ids, or edge columns that are not by type, make a plain Graph."""
        parts = self._changed_parts(record, changes)
        if not (isinstance(parts["ids"], TypedIds) and isinstance(parts["edge_columns"], TypedColumns)):
            return Graph(**parts)
        if not isinstance(parts["vertex_columns"], TypedColumns):
            parts["vertex_columns"] = self.held_vertex_columns.emptied() | parts["vertex_columns"]
        return HeteroGraph(**parts)

    def __reduce__(self) -> tuple[Any, ...]:
        return HeteroGraph, tuple(self._parts().values())

    def __repr__(self) -> str:
        vertices, edges = len(self.vertex_types), len(self.edge_types)
        return (
            f"<HeteroGraph: {self.num_vertices:,} vertices of {counted(vertices, 'type')}, "
            f"{self.num_edges:,} edges of {counted(edges, 'type')}>"
        )

    @staticmethod
    def from_types(
        vertices: Mapping[str, Any],
        edges: Mapping[Relation, tuple[Any, Any]],
        *,
        vertex_columns: Tables | None = None,
        edge_columns: Tables | None = None,
    ) -> "HeteroGraph":
        """Make a typed graph from its vertices and edges, type by type.

        A Series among the columns is matched by label. `edges()` lists the edges type by type, as they were
        given.

        Args:
            vertices: Each vertex type's ids.
            edges: For each `(source type, relation, target type)`, the ids of its edges' sources and targets.
            vertex_columns: For each vertex type, its columns by name.
            edge_columns: For each edge type, its columns by name.

        Returns:
            The graph.

        Example:
            >>> orders = {("user", "bought", "item"): (["ann", "ann"], [1, 2])}
            >>> gm.HeteroGraph.from_types({"user": ["ann"], "item": [1, 2]}, orders).ids.tolist()
            ['user:ann', 'item:1', 'item:2']
        """
        for name, given in (("vertices", vertices), ("edges", edges)):
            if not isinstance(given, Mapping):
                raise InputError(f"{name} must be a dictionary by type, not {type(given).__name__}")
        ids = {name: Ids.given(values, f"the vertex type {name!r}") for name, values in vertices.items()}
        ends, labels = {}, {}
        for relation, pair in edges.items():
            ends[relation], labels[relation] = _ends(ids, relation, pair)

        def vertex_table(name: str, table: Any) -> Any:
            return vertex_columns_by_id(ids[name], table, vertices[name])

        def edge_table(relation: Relation, table: Any) -> Any:
            rows = InputRows(labels[relation])
            return {name: by_row_label(rows, one, f"the edge column {name!r}") for name, one in table.items()}

        return assemble(
            ids,
            ends,
            _checked(vertex_columns, {name: len(own) for name, own in ids.items()}, "vertex", vertex_table),
            _checked(edge_columns, {key: len(pair[0]) for key, pair in ends.items()}, "edge", edge_table),
            rows=InputRows(*labels.values()) if len(labels) == 1 else InputRows(),
        )

    # By type

    @property
    def vertex_types(self) -> tuple[str, ...]:
        """The names of the vertex types, in the order that `ids` has them."""
        return tuple(self.id_index.by_type)

    @property
    def edge_types(self) -> tuple[Relation, ...]:
        """The edge types, each as (source type, relation, target type)."""
        return tuple(self.held_edge_columns.counts)

    @property
    def type_of_vertex(self) -> Array:
        """For each of `ids`, an index into `vertex_types`."""
        return self.id_index.kinds

    @cached_property
    def type_of_edge(self) -> Array:
        """For each of `edges()`, an index into `edge_types`."""
        return frozen(kinds_of(np.diff(self.held_edge_columns.starts))[self.held_edge_columns.rows])

    def span(self, vertex_type: str) -> slice:
        """The type's rows in `ids`, and so in any result: `pagerank(g)[g.span("user")]`."""
        return self.id_index.span(vertex_type)

    def ids_of(self, vertex_type: str) -> Array:
        """The ids of one type's vertices, without the type's name."""
        return self.id_index.by_type[one_of("vertex type", vertex_type, self.vertex_types)].values

    def edges_of(self, edge_type: Relation | str) -> tuple[Array, Array]:
        """List the edges of one type, in the order that they were given.

        Args:
            edge_type: A triple, the text `source:relation:target`, or a relation that only one type has.

        Returns:
            The sources and the targets, as their types' own ids.

        Example:
            >>> graph = gm.HeteroGraph.from_types({"a": [1], "b": [7]}, {("a", "to", "b"): ([1], [7])})
            >>> graph.edges_of("to")
            (array([1]), array([7]))
        """
        relation = self._relation(edge_type)
        sources, targets = self.relation_ends(relation)
        return self.ids_of(relation[0])[sources], self.ids_of(relation[2])[targets]

    def columns_of(self, vertex_or_edge_type: Relation | str) -> Mapping[str, Array]:
        """One type's columns, with rows as `ids_of` or `edges_of`."""
        if isinstance(vertex_or_edge_type, str) and vertex_or_edge_type in self.vertex_types:
            return unchanged(self.held_vertex_columns.tables[vertex_or_edge_type])
        return MappingProxyType(self.held_edge_columns.tables[self._relation(vertex_or_edge_type, True)])

    def _relation(self, given: Any, or_vertex_type: bool = False) -> Relation:
        key = tuple(given) if isinstance(given, list) else given
        found = [one for one in self.edge_types if key in (one, ":".join(one), one[1])]
        if len(found) > 1:
            raise InputError(f"{given!r} could be {' or '.join(map(':'.join, found))}; say which")
        if not found:
            what, others = ("type", self.vertex_types) if or_vertex_type else ("edge type", ())
            known = ", ".join([*others, *map(":".join, self.edge_types)])
            raise InputError(f"there is no {what} {given!r}; there are: {known}")
        return found[0]

    def relation_edges(self, relation: Relation) -> Array:
        """Indices into `edges()`, in input order."""
        return self.held_edge_columns.items_of(relation)

    def relation_ends(self, relation: Relation) -> tuple[Array, Array]:
        """Sources and targets in input order, each counted within its type."""
        edges = self.relation_edges(relation)
        sources, targets = (take(ends, edges) for ends in self.topology.edge_positions())
        return sources - self.span(relation[0]).start, targets - self.span(relation[2]).start

    def within_types(self, order: Array) -> Array:
        """A new-to-old internal order, changed as little as keeping each type together needs."""
        kinds = take(self.topology.to_internal(self.type_of_vertex.astype(np.int32)), order)
        return Grouping(kinds, len(self.vertex_types)).arrange(order)

    # New graphs from this one

    def _column_as_weights(self, name: str) -> Array:
        for relation, table in self.held_edge_columns.tables.items():
            if name not in table and self.held_edge_columns.counts[relation]:  # padding is no weight
                raise InputError(
                    f"the edges of {':'.join(relation)} have no column {name!r} to weigh them by"
                )
        column = self.held_edge_columns[name]
        return column[:, 0] if column.shape[1:] == (1,) else column

    def _plain(self, **changes: Any) -> Graph:
        return self.with_lineage(
            replace(self.lineage, roles=joined_roles(self.held_vertex_columns)), **changes
        )

    def homogeneous(self) -> Graph:
        """A plain Graph with the same ids, edges and columns, and `vertex_type` and `edge_type` as text."""
        names = np.array(self.vertex_types, object), np.array([*map(":".join, self.edge_types)], object)
        return self._plain(
            ids=Ids(self.id_index.column),
            vertex_columns=_beside(
                self.held_vertex_columns.joined(), "vertex_type", names[0][self.type_of_vertex]
            ),
            edge_columns=_beside(self.held_edge_columns.joined(), "edge_type", names[1][self.type_of_edge]),
        )

    def derived_by(self, change: Callable[[Graph], Graph]) -> "HeteroGraph":
        """`change` gets a plain twin whose ids are positions, and drops or moves its vertices and edges."""
        numbers = Ids.numbered(self.num_vertices, 0)
        twin = change(
            self.with_parts(ids=numbers, vertex_columns={}, edge_columns={"row": self.held_edge_columns.rows})
        )
        kinds, kept, ids = self.type_of_vertex[twin.ids], {}, {}
        for number, (name, own) in enumerate(self.id_index.by_type.items()):
            kept[name] = twin.ids[kinds == number] - self.id_index.starts[number]
            ids[name] = Ids(own.take(kept[name]))
        columns = (
            self.held_vertex_columns.of_vertices(twin.ids),
            with_negatives_moved(self.held_edge_columns.of_edges(twin.edge_columns["row"]), kept),
        )
        return HeteroGraph(twin.topology, TypedIds(ids), twin.weights, *columns, twin.history, twin.origin)

    def subgraph(self, ids: Any) -> "HeteroGraph":
        """Keep these vertices and the edges among them, with their types and columns."""
        positions = self.positions(ids)
        return self.derived_by(lambda twin: twin.subgraph(positions))

    def drop_isolated(self) -> "HeteroGraph":
        """Keep only the vertices that have an edge, with their types and columns."""
        return self.derived_by(Graph.drop_isolated)

    def relabel(self) -> "HeteroGraph":
        """A graph in which each type's ids and columns really are in the internal order."""
        if self.topology.order is None:
            return self
        topology, order = self.topology, self.within_types(np.arange(self.num_vertices))
        topology = topology.reordered(order) if (np.diff(order) < 0).any() else topology
        return self.derived_by(lambda twin: twin.with_parts(topology=topology).relabel())

    def to_undirected(self, *, merge: str | None = None) -> Graph:
        """A plain Graph with these ids: edges of different types between two vertices become one."""
        plain = self._plain(
            vertex_columns=self.held_vertex_columns.joined(), edge_columns=self.held_edge_columns.joined()
        )
        return plain.to_undirected(merge=merge)

    def to_arrow(self) -> tuple[Any, Any]:
        """The edges and the vertices of `homogeneous()`, as two Arrow tables."""
        return self.homogeneous().to_arrow()

    def to_networkx(self) -> Any:
        """The NetworkX graph of `homogeneous()`."""
        return self.homogeneous().to_networkx()

    def to_pyg(self, *, text: bool = True) -> Any:
        """A PyG `HeteroData` with rows as `ids_of` and `edges_of`, and copies of the columns.

        Without `text`, only tensors are kept, as PyG's own loaders need.
        """
        from .pyg_typed import to_pyg

        return to_pyg(self, text)


def _beside(columns: Mapping[str, Array], name: str, values: Array) -> dict[str, Array]:
    return {**columns, distinct_names([*columns, name])[-1]: values}


def _ends(ids: Mapping[str, Ids], relation: Any, pair: Any) -> tuple[tuple[Array, Array], Any]:
    """The positions of the sources and of the targets, and the labels of their rows."""
    _check_relation(relation, ids)
    name = ":".join(relation)
    if isinstance(pair, str) or not hasattr(pair, "__len__") or len(pair) != 2:
        raise InputError(f"the edges of {name} must be two sequences: the sources and the targets")
    sources, targets, labels = ends_by_label(pair[0], pair[1])
    sources = ids[relation[0]].positions(sources, f"the sources of {name}")
    targets = ids[relation[2]].positions(targets, f"the targets of {name}")
    if len(sources) != len(targets):
        raise InputError(f"{name} has {len(sources)} sources but {len(targets)} targets")
    return (sources, targets), range(len(sources)) if labels is None else labels


def _check_relation(relation: Any, vertex_types: Any) -> None:
    if not (isinstance(relation, tuple) and [type(part) for part in relation] == [str] * 3):
        raise InputError(f"an edge type must be (source type, relation, target type), not {relation!r}")
    for end in relation[::2]:
        one_of(f"vertex type, in {':'.join(relation)},", end, vertex_types)


def _checked(
    tables: Tables | None, counts: Mapping[Any, int], kind: str, matched: Callable[[Any, Any], Any]
) -> dict[Any, dict[str, Array]]:
    for key in tables or {}:
        if key not in counts:
            raise InputError(f"there are columns for the {kind} type {key!r}, but no such type")
    return {
        key: checked_columns(matched(key, table), counts[key], f"{key!r} {kind}")
        for key, table in (tables or {}).items()
    }


def assemble(
    ids: Mapping[str, Ids],
    edges: Mapping[Relation, tuple[Array, Array]],
    vertex_columns: Tables,
    edge_columns: Tables,
    roles: Roles | None = None,
    rows: InputRows | None = None,
) -> HeteroGraph:
    """For readers: ends count from 0 within their types, and are in range. Columns are not copied.

    `rows` is as for an EdgeList.
    """
    typed, counts = TypedIds(ids), {relation: len(pair[0]) for relation, pair in edges.items()}
    total, first = sum(counts.values()), 0
    require_room(len(typed), total)
    dtype = index_dtype(len(typed))
    whole = EdgeList(typed, np.empty(total, dtype), np.empty(total, dtype), rows=rows)
    for relation, (sources, targets) in edges.items():
        _check_relation(relation, ids)
        at = slice(first, first := first + len(sources))
        whole.sources[at], whole.targets[at] = sources, targets
        whole.sources[at] += typed.span(relation[0]).start
        whole.targets[at] += typed.span(relation[2]).start
    whole.edge_columns["row"] = np.arange(total, dtype=index_dtype(total))
    plain, sizes = whole.build(), {name: len(own) for name, own in ids.items()}
    return HeteroGraph(
        plain.topology,
        typed,
        None,
        TypedColumns(sizes, vertex_columns, roles or {}),
        TypedColumns(counts, edge_columns, roles or {}, plain.edge_columns["row"]),
        (),
    )
