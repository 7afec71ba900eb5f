"""The part of a store that holds a typed graph's types, with their ids and columns."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...errors import InputError
from ...graph.hetero import HeteroGraph
from ...graph.ids import Ids
from ...graph.layout import LayoutFault, require
from ...graph.record import Record
from ...graph.topology import Topology
from ...graph.typed_columns import TypedColumns
from ...graph.typed_ids import TypedIds
from ...runtime.arrays import Array
from .store_sections import Content, Section, Writer, checked_permutation, decode, id_section

Columns = Callable[[dict[str, Section], int], dict[str, Array]]


def write_types(graph: HeteroGraph, writer: Writer) -> dict[str, Any]:
    def entries(columns: TypedColumns) -> list[dict[str, Any]]:
        return [
            {
                "name": key,
                "count": count,
                "roles": columns.roles.get(key, {}),
                "columns": {
                    name: writer.section(column, name) for name, column in columns.tables[key].items()
                },
            }
            for key, count in columns.counts.items()
        ]

    vertices = [
        entry | {"ids": writer.section(graph.id_index.by_type[entry["name"]].column)}
        for entry in entries(graph.held_vertex_columns)
    ]
    rows = writer.section(graph.held_edge_columns.rows)
    return {"vertices": vertices, "edges": entries(graph.held_edge_columns), "rows": rows}


def _columns(entries: list[Any], total: int, read: Columns, rows: Array | None = None) -> TypedColumns:
    by_key = {entry["name"] if rows is None else tuple(entry["name"]): entry for entry in entries}
    counts = {key: entry["count"] for key, entry in by_key.items()}
    require(
        len(by_key) == len(entries)
        and all(type(count) is int and count >= 0 for count in counts.values())
        and sum(counts.values()) == total,
        "its types' counts are wrong",
    )
    tables = {key: read(entry["columns"], counts[key]) for key, entry in by_key.items()}
    roles = {
        key: {role: list(map(str, names)) for role, names in entry["roles"].items()}
        for key, entry in by_key.items()
    }
    return TypedColumns(counts, tables, roles, rows)


def _check_ends(graph: HeteroGraph) -> None:
    require(
        all(len(one) == 3 and isinstance(one[1], str) for one in graph.edge_types), "an edge type is wrong"
    )
    listing, kinds = graph.topology.listing, graph.type_of_vertex
    relations = graph.topology.listed(graph.type_of_edge)
    for side, found in ((0, np.repeat(kinds, listing.degrees())), (2, kinds[listing.neighbors])):
        wanted = np.array([graph.vertex_types.index(one[side]) for one in graph.edge_types], kinds.dtype)
        require(np.array_equal(wanted[relations], found), "an edge joins vertices of the wrong types")


def read_types(
    content: Content,
    types: dict[str, Any],
    topology: Topology,
    weights: Array | None,
    history: tuple[Record, ...],
    read: Columns,
) -> HeteroGraph:
    require(topology.directed, "it has types but no direction")
    rows = checked_permutation(decode(content, types["rows"], None), topology.num_edges, "its edges' order")
    columns = (
        _columns(types["vertices"], topology.num_vertices, read),
        _columns(types["edges"], topology.num_edges, read, rows),
    )
    own = {one["name"]: Ids(id_section(content, one["ids"], one["count"])) for one in types["vertices"]}
    try:
        ids = TypedIds(own)
    except InputError as error:
        raise LayoutFault(str(error)) from None
    graph = HeteroGraph(topology, ids, weights, *columns, history)
    _check_ends(graph)
    return graph
