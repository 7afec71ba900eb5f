"""LDBC Graphalytics: `NAME.v` has an id on each line, and `NAME.e` has `source target [weight]`.

The graph is directed unless `NAME.properties` says otherwise.
"""

import re
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import OutputError, file_error, in_file
from ...graph.build import EdgeList
from ...graph.derive import listed_by_source
from ...graph.graph import Graph
from ...graph.ids import Ids, as_text, is_text
from ...runtime.phases import notice
from ...wording import option
from .. import marks as marking
from ..compression import split_suffixes, without_compression
from ..doubling import each_once
from ..options import ReadOptions, WriteOptions
from ..output import Outputs
from ..tables.blocks import START, TextFile
from ..tables.bulk import parse_blocks
from ..tables.id_fields import IdColumns, parse_ids
from ..tables.layout import Layout
from ..tables.scanner import Dialect
from .edge_rows import read_columns

_DIALECT = Dialect(comments="#", comments_need_gap=True, quoted=True)
_DIRECTED = re.compile(r"graph\..*\.directed\s*[=:]\s*(\S*)", re.IGNORECASE)


def _stem(path: Path) -> str:
    bare = without_compression(path)
    return bare.stem if bare.suffix.lower() in (".v", ".e") else bare.name


def files_of(path: Path) -> dict[str, Path]:
    """Those of the graph's files that exist, by suffix; each may be compressed."""
    stem = _stem(path)
    beside = sorted((other for other in path.parent.iterdir() if other.name.startswith(stem)), reverse=True)
    beside.sort(key=lambda other: split_suffixes(other)[1] == split_suffixes(path)[1])  # the last one wins
    found = {split_suffixes(other)[0]: other for other in [*beside, path] if _stem(other) == stem}
    if (properties := path.with_name(f"{stem}.properties")).exists():
        found[".properties"] = properties
    return {suffix: found[suffix] for suffix in (".v", ".e", ".properties") if suffix in found}


def _is_directed(properties: Path | None) -> bool:
    for line in TextFile(properties).lines() if properties else ():
        if match := _DIRECTED.fullmatch(line.text):
            if match[1].lower() not in ("true", "false"):
                raise file_error(properties, f"expected true or false, not {match[1]!r}", line.number)
            return match[1].lower() == "true"
    return True


def _read_vertices(file: TextFile, id_type: str) -> Any:
    column = IdColumns(1)
    for part, extent in parse_blocks(
        file, START, _DIALECT, 1, lambda block: parse_ids(block.column(0), id_type)
    ):
        column.append([part], extent)
    return column.take()[0]


def _line_of_row(file: TextFile, row: int) -> int | None:
    for _, extent in parse_blocks(file, START, _DIALECT, 0, len):
        if row < len(extent.row_lines):
            return extent.first_line + int(extent.row_lines[row])
        row -= len(extent.row_lines)
    return None


def read(path: Path, options: ReadOptions) -> EdgeList:
    files = files_of(path)
    for suffix in (".v", ".e"):
        if suffix not in files:
            hint = (
                f"; {option('format', 'edgelist', flag='--input-format')} reads the edges alone"
                if suffix == ".v"
                else ""
            )
            raise file_error(path, f"{_stem(path)}{suffix} is not beside it{hint}")
    vertex_file, edge_file = (TextFile(files[suffix], options.encoding) for suffix in (".v", ".e"))
    vertices = _read_vertices(vertex_file, options.id_type)
    ends, weights, columns = read_columns(edge_file, Layout.without_header(edge_file, _DIALECT), options)
    if is_text(vertices) or any(map(is_text, ends)):
        vertices, ends = as_text(vertices), [as_text(end) for end in ends]
    with in_file(vertex_file.path):
        ids = Ids.given(vertices, "it")
    sources, targets = (ids.find(end) for end in ends)
    unknown = (sources < 0) | (targets < 0)
    if unknown.any():
        row = int(unknown.argmax())
        vertex = np.asarray(ends[int(sources[row] >= 0)][row : row + 1]).tolist()[0]
        raise edge_file.error(f"vertex {vertex!r} is not in {files['.v'].name}", _line_of_row(edge_file, row))
    properties = files.get(".properties")
    edges = EdgeList(ids, sources, targets, weights, columns, directed=_is_directed(properties))
    edges = marking.restored(edges, marking.of_file(TextFile(properties), "#") if properties else {}, path)
    return edges if options.merges else each_once(path, edges)


def losses(graph: Graph) -> list[str]:
    from . import edge_writing

    are_plain = edge_writing.are_plain(graph.id_index.column)
    return edge_writing.losses(graph) if are_plain else ["text ids that look like numbers or are padded"]


def write(graph: Graph, path: Path, outputs: Outputs, _options: WriteOptions, marks: marking.Marks) -> None:
    from ...graph.tables import edge_table
    from ..tables.writing import write_numbers

    stem, compression = _stem(path), split_suffixes(path)[1]
    if not stem.isprintable():
        raise OutputError(f"{stem!r} cannot name a Graphalytics graph")
    with outputs.open(path.with_name(f"{stem}.v{compression}")) as stream:
        write_numbers(stream, [graph.id_index.column])
    with outputs.open(path.with_name(f"{stem}.e{compression}")) as stream:
        write_numbers(stream, edge_table(listed_by_source(graph)).columns[: 2 + (graph.weights is not None)])
    notice(f"{path}: Graphalytics is three files, {stem}.v, {stem}.e and {stem}.properties")
    properties = {
        "vertex-file": f"{stem}.v",
        "edge-file": f"{stem}.e",
        "meta.vertices": graph.num_vertices,
        "meta.edges": graph.num_edges,
        "directed": str(graph.directed).lower(),
    }
    if graph.weights is not None:
        properties |= {"edge-properties.names": "weight", "edge-properties.types": "real"}
    with outputs.open(path.with_name(f"{stem}.properties")) as stream:
        stream.write(marking.as_comments(marks, "#"))
        stream.write("".join(f"graph.{stem}.{key} = {value}\n" for key, value in properties.items()).encode())
