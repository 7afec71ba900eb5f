"""Edge lists: SNAP, KONECT, CSV, TSV, and any other text with an edge on each line."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...errors import in_file
from ...graph.build import EdgeList
from ...graph.graph import Graph
from ...graph.ids import is_text
from ...graph.roles import NO_WEIGHT
from ...runtime.threads import MAX_THREADS
from ...wording import option
from ...wording import options as options_of
from .. import marks as marking
from ..compression import split_suffixes
from ..doubling import each_once
from ..options import ReadOptions
from ..tables.blocks import TextFile, shown
from ..tables.bulk import Column
from ..tables.folders import parts_in
from ..tables.layout import Layout, find_layout, first_lines
from ..tables.rows import choose_separator, split
from ..tables.scanner import Dialect
from . import edge_comments
from .edge_rows import EdgeRows

# Cytoscape's lines are `source interaction target`, and those of LINQS `cited citing`.
_ENDS_BY_SUFFIX = {".sif": (1, 3), ".cites": (2, 1)}


class Scanned(NamedTuple):
    rows: EdgeRows
    directed: bool
    may_be_doubled: bool
    last_on_left: int | None  # the greatest id of a KONECT file's first side
    marks: marking.Marks


def _as_marked(file: TextFile, options: ReadOptions, marks: marking.Marks) -> tuple[Layout, ReadOptions]:
    """A file that states its columns leaves nothing to guess."""
    comments, body = first_lines(file, 0, "#%")
    types, _, names = zip(*(column.partition(":") for column in marks["columns"]), strict=True)
    header = body[0] if body and "header" in marks else None
    separator = choose_separator(file, [header], ".") if header else "\t"
    start = header.following if header else comments[-1].following
    dialect = Dialect(separator, "#%", quoted=True, keeps_quoted_blanks=True, is_escaped="escaped" in marks)
    if len(types) < 2 or marks.get("header") != (header and split([header], dialect)[0].cells):
        raise marking.misfit(file.path, "columns")
    layout = Layout(dialect, comments, list(names), start, [], len(names), header, types)
    own = {"source_column": 1, "target_column": 2, "weight_column": 3 if "weight" in types else NO_WEIGHT}
    own["id_type"] = "text" if "string" in types[0] else "auto"
    chosen: Any = {key: value for key, value in own.items() if getattr(options, key) in (None, "auto")}
    return layout, replace(options, **chosen)


def _layouts(path: Path, options: ReadOptions) -> dict[TextFile, Layout]:
    """Of each part, beginning with one that has rows."""
    layouts: dict[TextFile, Layout] = {}
    for file in (TextFile(part, options.encoding) for part in parts_in(path)):
        if path.is_dir() and "=" in str(folder := file.path.relative_to(path).parent):
            raise file.error(
                f"only Parquet parts get a column from a folder such as {folder}; name one folder"
            )
        first = next((layout for layout in layouts.values() if layout.width), None)
        layout = layouts[file] = find_layout(file, options, None if first is None else bool(first.header))
        if first and layout.width and (layout.names, layout.width) != (first.names, first.width):
            raise file.error("its columns differ from those of the folder's first part; name one file")
    return dict(sorted(layouts.items(), key=lambda item: (not item[1].rows, not item[1].width)))


def scan(path: Path, options: ReadOptions, new_column: Any = Column, threads: int = MAX_THREADS) -> Scanned:
    file = TextFile(path, options.encoding)
    marks = {} if path.is_dir() else marking.of_file(file, "#%")
    suffix = split_suffixes(path)[0] if options.columns[:2] == (None, None) else ""
    if ends := _ENDS_BY_SUFFIX.get(suffix):
        options = replace(options, source_column=ends[0], target_column=ends[1])
    if "columns" in marks:
        layout, options = _as_marked(file, options, marks)
    layouts = {file: layout} if "columns" in marks else _layouts(path, options)
    file, layout = next(iter(layouts.items()))
    if suffix == ".sif" and layout.width > 3:
        cure = options_of(source_column=1, target_column=3)
        raise file.error(f"lines with several targets are not read; if each has one, pass {cure}")
    rows = EdgeRows(file, layout, options, new_column)
    for part, own in layouts.items():
        rows.scan(part, own, threads)
    columns, kind = rows.ids.settled(), edge_comments.konect_kind(layout.comments)
    if not (edge_comments.check_edge_count(file, layout.comments, rows.count) or kind or layout.names):
        _refuse_size_line(file, layout, options, columns, rows.count)
    if shift := edge_comments.right_side_shift(file, layout.comments, columns) if kind == "bip" else None:
        rows.ids.convert(1, lambda part: part.astype(np.int64) + shift)
    directed = not edge_comments.say_undirected(layout.comments)
    for name, at in rows.kept().items() if directed and not (layout.types or options.merges) else ():
        with in_file(path):
            directed &= rows.reading.says_directed(
                name, filter(is_text, rows.others[at].parts()), option("undirected", True)
            )
    return Scanned(rows, directed, not (directed or layout.types or options.merges), shift, marks)


def _refuse_size_line(
    file: TextFile, layout: Layout, options: ReadOptions, ends: list[Any], rows: int
) -> None:
    """A first row that counts the vertices and the rows below: `N M`, `N N M`, or in a long file `M N`."""
    cells = layout.rows[0].cells if rows > 2 and options.header is None and not options.skip_rows else []
    if not (2 <= len(cells) <= 3 and all(cell.isdecimal() and len(cell) < 19 for cell in cells)):
        return
    first, second, last = int(cells[0]), int(cells[1]), int(cells[-1])
    counts = [(first, last if first == second else second), *([(second, first)] if rows > 4 else [])]
    vertices = max(
        (size for size, edges in counts if edges > 1 and rows - 1 in (edges, 2 * edges)), default=0
    )
    below = (part[int(at == 0) :] for end in ends for at, part in enumerate(end.parts()))
    if vertices > 2 and (rows > 100 or all(is_text(own) or own.max(initial=0) <= vertices for own in below)):
        line = layout.rows[0].line
        cure = f"pass {option('skip_rows', line.number)} if so, or {option('header', False)} if it is an edge"
        raise file.error(f"{shown(line.text)} may count the vertices and edges; {cure}", line.number)


def read(path: Path, options: ReadOptions) -> EdgeList | Graph:
    scanned = scan(path, options)
    parts = scanned.rows.take(in_chunks=True)
    with in_file(path):
        if options.bipartite:
            return scanned.rows.reading.of_two_types(*parts, directed=scanned.directed or options.merges)
        edges = scanned.rows.reading.edge_list(*parts, directed=scanned.directed)
    edges.vertex_columns = edge_comments.sides_of(edges.ids, scanned.last_on_left)
    edges = marking.restored(edges, scanned.marks, path)
    return each_once(path, edges) if scanned.may_be_doubled else edges
