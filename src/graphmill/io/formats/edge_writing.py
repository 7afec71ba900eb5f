"""Writing an edge list that reads back as the same graph. Comments say what its rows cannot."""

import contextlib
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ...errors import InputError, OutputError
from ...graph import headings
from ...graph.columns import to_arrow_column
from ...graph.graph import Graph
from ...graph.ids import IdColumn, any_matches, is_text
from ...graph.roles import Roles
from ...graph.tables import Table, edge_table
from .. import marks as marking
from ..options import WriteOptions
from ..output import Outputs
from ..tables.values import typed
from ..tables.writing import escape_formulas, header_line, write_rows

_UNWRITABLE = r"\x00|[\r\n]\x{feff}"
_PADDED_OR_EMPTY = r"^[ \t\f\v\x1a]|[ \t\f\v\x1a]$|^$"
_LIKE_A_NUMBER = r"^[+-]?[0-9]*[.,]?[0-9]*([eE][+-]?[0-9]+)?$|^#[A-Z/0]+[!?]$"


def can_hold(values: Any) -> bool:
    """Whether text gives a column back."""
    try:
        column = values if is_text(values) else to_arrow_column(values)
        column = column.cast(pa.string()) if column.type == pa.binary() else column
    except (OutputError, pa.ArrowInvalid):
        return False
    if column.type in (pa.string(), pa.large_string()):
        return not any_matches(column, _UNWRITABLE)
    kind, types = column.type, pa.types
    is_time = types.is_date32(kind) or (types.is_timestamp(kind) and not kind.tz)
    return is_time or types.is_integer(kind) or str(kind) in ("float", "double", "bool", "null")


def losses(graph: Graph) -> list[str]:
    return (
        ["ids with a NUL character"] if graph.id_index.is_text and not can_hold(graph.id_index.column) else []
    )


def are_plain(ids: IdColumn) -> bool:
    """Whether a reader needs no word on them."""
    return not (is_text(ids) and any_matches(ids, f"{_PADDED_OR_EMPTY}|{_LIKE_A_NUMBER}|^(src|dst)$"))


def _is_plain_column(name: str, column: Any) -> bool:
    if not name or name != " ".join(headings.bare(name).split()) or not name.isprintable():
        return False
    if column.type != pa.string():
        is_short = pa.types.is_integer(column.type) and not column.null_count and column.type != pa.uint64()
        return is_short or (column.type == pa.float64() and bool(pc.any(pc.is_finite(column)).as_py()))
    text = column.combine_chunks()
    return not any_matches(text, _PADDED_OR_EMPTY) and pa.array(typed(text), from_pandas=True).equals(text)


def _is_plain(graph: Graph, table: Any) -> bool:
    """Whether the header and the rows say everything."""
    weighted, names = graph.weights is not None, list(graph.edge_columns)
    if not (
        graph.directed and table.column_names[2 + weighted :] == names and are_plain(graph.id_index.column)
    ):
        return False
    as_read, roles = Table(table.replace_schema_metadata(), "edges"), Roles(0, 1, 2 if weighted else None)
    with contextlib.suppress(InputError):
        if (reading := as_read.reading([None] * 3)).roles == roles and as_read.is_directed(reading):
            return all(_is_plain_column(name, table[name]) for name in names)
    return False


def _stated_columns(graph: Graph, table: Any) -> list[str]:
    own = [f"{table[0].type}:src", f"{table[1].type}:dst"]
    if graph.weights is not None:
        own.append("weight:weight")
    types = table.schema.types[len(own) :]
    return own + [f"{kind}:{name}" for kind, name in zip(types, graph.edge_columns, strict=True)]


def write(
    graph: Graph, path: Path, outputs: Outputs, options: WriteOptions, marks: marking.Marks, style: str
) -> None:
    """`style` is "csv" or "tsv", with a header row; or "edgelist" or "konect", with comments for one."""
    table, separator, has_header = edge_table(graph), "," if style == "csv" else "\t", style in ("csv", "tsv")
    shown = escape_formulas(table, path) if has_header and options.escape_formulas else table
    marks = marks | marking.of_isolated(graph) | ({} if shown is table else {"escaped": ["formulas"]})
    names = [" ".join(name.split()) for name in shown.column_names]
    if marks or not (has_header and _is_plain(graph, table)):
        marks |= {"columns": _stated_columns(graph, table)} | ({"header": names} if has_header else {})
    vertices, edges, marker = graph.num_vertices, graph.num_edges, "%" if style == "konect" else "#"
    top = (
        "" if graph.directed and has_header else f"# {'Directed' if graph.directed else 'Undirected'} graph\n"
    )
    if style == "konect":
        kind = (
            f"{'asym' if graph.directed else 'sym'} {'unweighted' if graph.weights is None else 'weighted'}"
        )
        top = f"% {kind}\n% {edges} {vertices} {vertices}\n"
    elif style == "edgelist":
        top += f"# Nodes: {vertices} Edges: {edges}\n"
    with outputs.open(path) as stream:
        if not (has_header and options.lossy):
            stream.write(top.encode() + marking.as_comments(marks, marker))
        stream.write(header_line(names if has_header else [f"{marker} src", *names[1:]], separator))
        write_rows(stream, shown, separator)
