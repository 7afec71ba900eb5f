"""Parquet edge tables: one file, or a folder of parts."""

from pathlib import Path
from typing import Any

from ...errors import OutputError, in_file
from ...graph.build import EdgeList
from ...graph.columns import checked_columns
from ...graph.graph import Graph
from ...graph.ids import is_text
from .. import marks as marking
from ..doubling import each_once
from ..options import ReadOptions, WriteOptions
from ..output import Outputs
from ..tables.parquet import read_table

_MARKS = b"graphmill.marks"
_LARGEST_MARKS = 1 << 26  # readers refuse a footer of 100 MB


def marks_of(metadata: Any) -> marking.Marks:
    return marking.from_comments((metadata or {}).get(_MARKS, b"").decode(errors="replace").splitlines())


def named_as_marked(table: Any) -> Any:
    """A column that is called `src`, say, was written under another name."""
    renamed = dict(item.partition(":")[::2] for item in marks_of(table.schema.metadata).get("renamed", ()))
    names = [renamed.get(name, name) for name in table.column_names]
    return table.rename_columns(names).replace_schema_metadata(table.schema.metadata)


def read(path: Path, options: ReadOptions) -> EdgeList | Graph:
    from ...graph.tables import Table

    table = Table(named_as_marked(read_table(path)), "edges")
    with in_file(path):
        reading = table.reading(options.columns)
        directed = options.merges or table.is_directed(reading)
        ends, weights, columns = table.edges(reading.roles)
        if options.bipartite:
            return reading.of_two_types(ends, weights, columns, directed)
        table.columns.clear()
        ends = [end if is_text(end) or end.itemsize == 8 else end.copy() for end in ends]  # to be overwritten
        edges = reading.edge_list(ends, weights, checked_columns(columns, len(ends[0]), "edge"), directed)
    return marking.restored(edges if table.is_ours else each_once(path, edges), marks_of(table.facts), path)


def can_hold(column: Any) -> bool:
    return column.dtype.kind != "c"


def write(graph: Graph, path: Path, outputs: Outputs, _options: WriteOptions, marks: marking.Marks) -> None:
    from pyarrow import parquet

    from ...graph.tables import edge_table

    table, marks = edge_table(graph), marks | marking.of_isolated(graph)
    names = zip(table.column_names[::-1], list(graph.edge_columns)[::-1], strict=False)
    if renamed := [f"{written}:{name}" for written, name in names if written != name]:
        marks["renamed"] = renamed
    if len(text := marking.as_comments(marks, "#")) > _LARGEST_MARKS:
        raise OutputError(
            f"{path}: Parquet has no room for so many ids beside the edges; write a store (.gm)"
        )
    with outputs.open(path) as stream:
        parquet.write_table(
            table.replace_schema_metadata(table.schema.metadata | ({_MARKS: text} if text else {})), stream
        )
