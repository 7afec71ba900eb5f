"""Between an assignment's rows, which name vertices or edges by id, and a graph's arrays."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ....errors import LimitError
from ....graph.graph import Graph
from ....graph.hetero import HeteroGraph
from ....graph.ids import IdColumn, Ids, as_text, is_text
from ....graph.typed_ids import TypedIds
from ....runtime.arrays import Array
from ....wording import by_interface, option
from .assignment_files import Table
from .source import UNPLACED, Column, Source

_WHOLE_GRAPH = "; give the whole graph, with all that it had before"


def _named(graph: Graph, positions: Array, role: str) -> dict[str, Any]:
    if not isinstance(graph.id_index, TypedIds):
        return {role: graph.id_index.take(positions)}
    return dict(zip((_type_column(role), role), graph.id_index.keys(positions), strict=True))


def _type_column(role: str) -> str:
    return "type" if role == "id" else f"{role}_type"


def _relations(graph: HeteroGraph, edges: slice) -> Any:
    import pyarrow as pa

    return pa.array([name for _, name, _ in graph.edge_types], pa.large_string()).take(
        graph.type_of_edge[edges]
    )


def vertex_rows(source: Source, parts: Array, batch: int) -> Iterator[dict[str, Any]]:
    for first in range(0, source.vertices, batch):
        positions = np.arange(first, min(first + batch, source.vertices))
        yield _named(source.graph, positions, "id") | {"part": parts[positions]}


def edge_rows(source: Source, parts: Column, batch: int) -> Iterator[dict[str, Any]]:
    graph = source.graph
    for first in range(0, max(source.edges, 1), batch):
        edges = slice(first, first + batch)
        rows = _named(graph, source.ends[0][edges], "src")
        rows |= {"relation": _relations(graph, edges)} if isinstance(graph, HeteroGraph) else {}
        yield rows | _named(graph, source.ends[1][edges], "dst") | {"part": parts[edges]}


def _find(ids: Ids, column: IdColumn) -> Array:
    """As `Ids.find`, though a table may have made text of integers, or integers of text."""
    if not (ids.is_text or is_text(column)) and (column.dtype.kind == ids.column.dtype.kind):
        return ids.find(column)
    import pyarrow.compute as pc

    known, column = Ids(as_text(ids.column)), as_text(column)
    found = known.find(column)
    if len(missing := np.flatnonzero(found < 0)):  # perhaps escaped for a spreadsheet
        found[missing] = known.find(
            pc.replace_substring_regex(column.take(missing), r"^'(\s*[=+\-@\t\r])", r"\1")
        )
    return found


def _spelled(table: Table, role: str, row: int) -> str:
    names = [name for name in (_type_column(role), role) if name in table.columns]
    return " ".join(repr(np.asarray(table.columns[name][row : row + 1]).tolist()[0]) for name in names)


def _positions(table: Table, graph: Graph, role: str, hint: str) -> Array:
    ids, column, types = graph.id_index, table.columns[role], table.columns.get(_type_column(role))
    if isinstance(ids, TypedIds) and types is not None:
        import pyarrow as pa

        kinds = _find(Ids(pa.array(list(ids.by_type), pa.large_string())), types)
        found = np.full(len(column), -1)
        for kind, own in enumerate(ids.by_type.values()):
            within = _find(own, column.take(rows := np.flatnonzero(kinds == kind)))
            found[rows] = np.where(within < 0, -1, within + ids.starts[kind])
    else:
        found = _find(ids, column)
        if isinstance(ids, TypedIds) and len(ids.by_type) > 1:
            hint = f", whose vertices have types; add the column {_type_column(role)}"
    if len(unknown := np.flatnonzero(found < 0)):
        raise table.error(
            f"{_spelled(table, role, unknown[0])} is not a vertex of this graph{hint}", unknown[0]
        )
    return found.astype(np.int64)


def vertex_parts(table: Table, source: Source, may_grow: bool) -> Array:
    """UNPLACED for a vertex that the table lacks, which is an error unless the graph `may_grow`."""
    graph, parts = source.graph, table.columns["part"]
    if "id" in table.columns:
        positions = _positions(table, graph, "id", _WHOLE_GRAPH * may_grow)
    elif len(parts) == source.vertices:
        positions = np.arange(len(parts))
    else:
        raise table.error(
            f"it has {len(parts):,} parts and no ids, but the graph has {source.vertices:,} vertices"
        )
    kept = np.full(source.vertices, UNPLACED, np.int32)
    kept[positions] = parts
    if np.count_nonzero(kept != UNPLACED) < len(positions):
        row = np.delete(np.arange(len(positions)), np.unique(positions, return_index=True)[1])[0]
        raise table.error(f"the vertex {_spelled(table, 'id', row)} is listed twice", row)
    if not may_grow and len(lacking := np.flatnonzero(kept == UNPLACED)):
        example = _spelled(Table("", _named(graph, lacking[:1], "id")), "id", 0)
        raise table.error(
            f"it has no part for {len(lacking):,} of the vertices, such as {example}; {_placing()}"
        )
    return kept


def _placing() -> str:
    return (
        by_interface(python="extend=True", command_line="--extend in place of --assignment") + " places them"
    )


def _edge_keys(table: Table, source: Source, hint: str) -> tuple[Array, Array]:
    """A number for each row and for each edge: equal where the ends and the relation are."""
    graph, size = source.graph, np.int64(source.vertices)
    sources, targets = (_positions(table, graph, role, hint) for role in ("src", "dst"))
    pairs = [(sources, targets), source.ends]
    if not graph.directed:
        pairs = [(np.minimum(*pair), np.maximum(*pair)) for pair in pairs]
    rows, edges = (pair[0] * size + pair[1] for pair in pairs)
    if not (isinstance(graph, HeteroGraph) and "relation" in table.columns):
        return rows, edges
    import pyarrow as pa

    names = Ids(pa.array(sorted({name for _, name, _ in graph.edge_types}), pa.large_string()))
    relations = [_find(names, table.columns["relation"]), _find(names, _relations(graph, slice(None)))]
    keys = np.unique(np.concatenate([rows, edges]), return_inverse=True)[1] * (len(names) + 1)
    keys += np.concatenate(relations)
    return keys[: len(rows)], keys[len(rows) :]


def edge_parts(table: Table, source: Source, may_grow: bool) -> Array:
    """As `vertex_parts`. Rows for parallel edges go to those edges in order."""
    if source.budget:
        raise LimitError(
            "matching an assignment of edges needs the whole graph in memory; "
            f"leave out {option('memory_limit')}"
        )
    rows, edges = _edge_keys(table, source, _WHOLE_GRAPH * may_grow)
    by_row, by_edge = np.argsort(rows, kind="stable"), np.argsort(edges, kind="stable")
    rows, edges = rows[by_row], np.append(edges[by_edge], np.iinfo(np.int64).max)
    at = np.searchsorted(edges, rows) + np.arange(len(rows)) - np.searchsorted(rows, rows)
    if len(unknown := by_row[edges[np.minimum(at, source.edges)] != rows]):
        row = unknown.min()
        ends = " to ".join(_spelled(table, role, row) for role in ("src", "dst"))
        raise table.error(
            f"the graph has no edge, or no further one, from {ends}{_WHOLE_GRAPH * may_grow}", row
        )
    kept = np.full(source.edges, UNPLACED, np.int32)
    kept[by_edge[at]] = table.columns["part"][by_row]
    if not may_grow and len(rows) < source.edges:
        raise table.error(
            f"it has no part for {source.edges - len(rows):,} of the graph's edges; {_placing()}"
        )
    return kept
