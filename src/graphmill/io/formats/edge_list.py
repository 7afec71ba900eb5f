"""Edge lists: SNAP, KONECT, CSV, TSV, and any other text with an edge on each line."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ...graph.build import EdgeList, sides
from ...graph.columns import from_arrow_column
from ...graph.graph import Graph
from ...graph.ids import is_text, number_ids
from ...graph.roles import Roles, choose_roles, distinct_names, taken_for_weight
from ...runtime.arrays import Array
from ...runtime.phases import notice
from ...runtime.threads import MAX_THREADS
from ..options import WHITESPACE, ReadOptions, WriteOptions
from ..output import Outputs
from ..tables.blocks import TextFile
from ..tables.bulk import Column, parse_blocks
from ..tables.fields import BadLine, Block, shown
from ..tables.id_fields import IdColumns, parse_ids
from ..tables.layout import Layout, find_layout
from ..tables.rows import is_number

_SYMMETRIC = re.compile(r"[#%]+\s*(sym|symmetric|undirected)\b", re.IGNORECASE)
_BIPARTITE = re.compile(r"%\s*bip\b", re.IGNORECASE)
_SNAP_COUNTS = re.compile(r"#\s*Nodes:\s*\d+\s+Edges:\s*(\d{1,19})\b")
_KONECT_KIND = re.compile(r"%\s*(a?sym|bip)\b", re.IGNORECASE)
_KONECT_COUNTS = re.compile(r"%\s*(\d{1,19})\s+(\d{1,18})\s+\d+$")


def _roles(file: TextFile, layout: Layout, options: ReadOptions) -> tuple[list[str], Roles]:
    """The columns' names and roles. Columns with no name and no values take no role."""
    columns = [[row[index] for row in layout.sample] for index in range(layout.width)]
    given = layout.names or [""] * layout.width
    used = [index for index in range(layout.width) if given[index] or any(columns[index])]
    if any(cell.startswith("{'") for column in columns[2:] for cell in column):
        cause = "edge attributes are written as Python dictionaries; use networkx.write_weighted_edgelist"
        raise file.error(cause, layout.start.number)
    if len(used) < 2:
        cause = f"an edge needs two fields, but {shown(layout.start.text)} has one; see --separator"
        raise file.error(cause, layout.start.number)
    names = distinct_names(given)
    numeric = [any(map(is_number, column)) for column in columns]
    unused = [index for index in range(layout.width) if index not in used]
    try:
        return names, choose_roles(
            layout.names or names, numeric, bool(layout.names), options.columns, unused
        )
    except InputError as error:
        raise file.error(str(error)) from None


def _refuse_second_header(block: Block, ends: list[Any], names: list[str]) -> None:
    if all(map(is_text, ends)):
        import pyarrow.compute as pc

        same = [pc.equal(pc.utf8_ltrim(end, "\ufeff"), name) for end, name in zip(ends, names, strict=True)]
        if (row := pc.index(pc.and_(*same), True).as_py()) >= 0:
            raise BadLine(block.row_lines[row], "the header appears again; were two files joined?")


def typed(column: Any) -> Array | None:
    """A further column as numbers if that loses nothing, or else as text; None if it is empty."""
    if not is_text(column):
        return column.astype(np.int64)
    import pyarrow as pa
    import pyarrow.compute as pc

    column = pc.if_else(pc.equal(column, ""), None, column)
    if column.null_count == len(column):
        return None
    if not pc.any(pc.match_substring_regex(column, r"^[+-]?(0[0-9xX]|[0-9]{16,}$)")).as_py():
        for type_ in (pa.int64(), pa.float64()):
            try:
                return from_arrow_column(column.cast(type_))
            except pa.ArrowInvalid:
                continue
    return from_arrow_column(column)


def scan_columns(
    file: TextFile,
    layout: Layout,
    options: ReadOptions,
    ids: IdColumns,
    new_column: Any = Column,
    most_threads: int = MAX_THREADS,
) -> tuple[Any, dict[str, tuple[Any, bool]]]:
    """Fill `ids`. Returns the weights or None, and each other column with whether the header names it."""
    names, roles = _roles(file, layout, options)
    others = {index: new_column() for index in range(layout.width) if index not in roles}

    comments: list[int] = []

    def parse(block: Block) -> tuple[Any, ...]:
        ends = [parse_ids(block.column(index), options.id_type) for index in roles[:2]]
        if layout.names:
            _refuse_second_header(block, [end.ids for end in ends], [names[index] for index in roles[:2]])
        weights = None
        if roles.weight is not None:
            weights = block.column(roles.weight).floats("the weight", options.decimal)
        comments.append(block.comment_count)
        return ends, weights, [block.column(index).integers_or_text() for index in others]

    weights = None if roles.weight is None else new_column(np.float64)
    blocks = parse_blocks(file, layout.start, layout.dialect, layout.width, parse, most_threads)
    for (ends, weight, rest), extent in blocks:
        ids.append(ends, extent)
        if weights is not None:
            weights.append(weight)
        for column, part in zip(others.values(), rest, strict=True):
            column.append(part)
    skipped = sum(comments)
    if (
        options.comment is None
        and skipped
        and (layout.dialect.comments_need_gap or layout.dialect.separator != WHITESPACE)
    ):
        notice(f"{file.path}: {skipped:,} lines among the edges were skipped as comments; see --comment")
    given = layout.names or [""] * layout.width
    return weights, {names[index]: (column, bool(given[index])) for index, column in others.items()}


def read_columns(
    file: TextFile, layout: Layout, options: ReadOptions
) -> tuple[list[Any], Array | None, dict[str, Array]]:
    """The two id columns, the weights, and the other columns."""
    if layout.width == 0:
        return [np.empty(0, np.int32), np.empty(0, np.int32)], None, {}
    ids, columns = IdColumns(file, 2), {}
    weights, others = scan_columns(file, layout, options, ids)
    for name, (column, is_named) in others.items():
        values = column.take()
        if (found := typed(values)) is not None or is_named:
            columns[name] = np.full(len(values), None) if found is None else found
    return ids.take(), None if weights is None else weights.take(), columns


def is_bipartite(comments: list[str]) -> bool:
    return bool(comments and _BIPARTITE.match(comments[0]))


def is_directed(comments: list[str]) -> bool:
    return not (is_bipartite(comments) or any(map(_SYMMETRIC.match, comments)))


def check_declared_count(file: TextFile, comments: list[str], rows: int) -> None:
    konect = comments[1:2] if comments and _KONECT_KIND.match(comments[0]) else []
    matches = [*map(_SNAP_COUNTS.match, comments), *map(_KONECT_COUNTS.match, konect)]
    for match in filter(None, matches):
        if rows not in (int(match[1]), 2 * int(match[1])):  # some list both directions, and count one
            notice(f"{file.path}: its header says {int(match[1]):,} edges, but it has {rows:,}; is it whole?")


def separate_sides(file: TextFile, ends: list[Any], comments: list[str]) -> int:
    """KONECT numbers both sides of a bipartite graph from 1; the right side moves up past the left."""
    if any(is_text(end) or end.min(initial=1) < 1 or end.max(initial=1) >= 2**62 for end in ends):
        raise file.error("the ids of a bipartite KONECT file must be integers from 1")
    declared = next(filter(None, map(_KONECT_COUNTS.match, comments[1:2])), None)
    left = max(int(ends[0].max(initial=0)), int(declared[2]) if declared else 0)
    ends[1] = ends[1].astype(np.int64) + left
    notice(f"{file.path} is bipartite: {left:,} was added to the ids of its second column")
    return left


def mention_gephi(path: Path, columns: Mapping[str, Any]) -> None:
    kinds = next((column for name, column in columns.items() if name.lower() == "type"), None)
    if kinds is not None and len(kinds) and str(kinds[0]).lower() == "undirected":
        notice(f"{path}: its column `Type` says undirected, which takes --undirected")


def mention_doubling(path: Path) -> None:
    notice(f"{path} is undirected but lists both directions, so edges are doubled; see --undirected")


def read(path: Path, options: ReadOptions) -> EdgeList:
    file = TextFile(path, options.encoding)
    layout = find_layout(file, options)
    ends, weights, columns = read_columns(file, layout, options)
    comments = [line.text for line in layout.comments]
    check_declared_count(file, comments, len(ends[0]))
    left = separate_sides(file, ends, comments) if is_bipartite(comments) else 0
    ids = number_ids(ends, consume=True)
    edges = EdgeList(ids, ends.pop(0), ends.pop(), weights, columns)
    edges.directed = is_directed(comments)
    if edges.directed:
        mention_gephi(path, columns)
    if is_bipartite(comments):
        on_left = int(np.searchsorted(ids.values, left, side="right"))
        edges.vertex_columns = sides(on_left, len(ids) - on_left)
    return edges


def write(graph: Graph, path: Path, outputs: Outputs, options: WriteOptions, style: str) -> None:
    """`style` is "csv" or "tsv", with a header row; or "edgelist" or "konect", with comments for one."""
    from ...graph.tables import edge_table
    from ..tables.writing import escape_formulas, header_line, write_rows

    table, separator = edge_table(graph), "," if style == "csv" else "\t"
    if style in ("csv", "tsv") and options.escape_formulas:
        table = escape_formulas(table, path)
    if graph.weights is None and (name := taken_for_weight(list(graph.edge_columns))):
        notice(f"{path}: {name!r} will be read back as the weight, unless --weight-column is none")
    header = header_line(table.column_names, separator)
    if style == "konect":
        kind = (
            f"{'asym' if graph.directed else 'sym'} {'unweighted' if graph.weights is None else 'weighted'}"
        )
        counts = f"{graph.num_edges} {graph.num_vertices} {graph.num_vertices}"
        header = f"% {kind}\n% {counts}\n% ".encode() + header
    elif style == "edgelist":
        kind = "Directed" if graph.directed else "Undirected"
        header = (
            f"# {kind} graph\n# Nodes: {graph.num_vertices} Edges: {graph.num_edges}\n# ".encode() + header
        )
    with outputs.open(path) as stream:
        stream.write(header)
        write_rows(stream, table, separator)
