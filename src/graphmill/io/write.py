"""A Graph to any format. It reads back the same, or writing stops before it begins."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from ..errors import InputError, LimitError, OutputError
from ..graph.graph import Graph, require_graph
from ..graph.hetero import HeteroGraph
from ..graph.ids import Ids
from ..graph.streamed import StreamedGraph
from ..runtime.phases import notice, phase
from ..wording import first_few, option
from . import marks as marking
from .catalog import FORMATS, Format, output_format
from .options import WriteOptions
from .output import Outputs, check_destination
from .streams import is_stream


def write(
    graph: Graph,
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    escape_formulas: bool = True,
    lossy: bool = False,
) -> None:
    """Write a graph to a file that reads back as the same graph.

    Only a store (`NAME.gm`) holds everything. If another format cannot hold something, writing stops
    before it begins. A file gets its name only once it is whole.

    Formats other than the store get a reordered graph in its new order. Where that order, or the format,
    means numbering the vertices, the ids go into comments, and for other tools also to `PATH.ids.csv`.

    Args:
        graph: The graph. One that was read under a memory limit can only be written to a store.
        path: The file. Its suffix gives the format, and a further `.gz`, `.bz2`, `.xz` or `.zst`
            compresses it. It may not be a file that the graph was read from.
        format: The format, in place of the suffix: `"store"`, `"edgelist"`, `"konect"`, `"csv"`,
            `"tsv"`, `"parquet"`, `"mtx"`, `"metis"`, `"gr"`, `"graphalytics"` or `"npz"`.
        escape_formulas: Put an apostrophe before CSV or TSV text that a spreadsheet would run as a
            formula. `read` removes it again.
        lossy: Write what the format can hold, and leave out the rest. A CSV or TSV file then has no
            comments, and the ids of numbered vertices are only in `PATH.ids.csv`.

    Example:
        >>> gm.write(gm.grid(3), "grid.mtx.gz")
        >>> gm.read("grid.mtx.gz").num_edges
        12
    """
    require_graph(graph)  # first, since the arguments may be swapped
    write_graph(graph, Path(path), format, WriteOptions(escape_formulas, lossy), ())


def inputs_of(graph: Graph) -> list[str]:
    return list(graph.attachments.read_from.paths)


def refuse_foreign_format(path: Path) -> NoReturn:
    raise LimitError(f"{path}: under a memory limit only a store can be written; end the name in .gm")


def _held_by(format_: Format, graph: Graph) -> tuple[Graph, list[str]]:
    """What a format other than the store holds of the graph, and what it loses."""
    lost = [f"the layout of its {layout.family} step" for layout in graph.topology.layouts.values()]
    graph = graph.with_parts(topology=graph.topology.without_layouts()).relabel()
    graph = graph.homogeneous() if isinstance(graph, HeteroGraph) else graph
    writer = format_.writer()
    can_hold = getattr(writer, "can_hold", lambda _column: False)
    kept = {name: column for name, column in graph.edge_columns.items() if can_hold(column)}
    for kind, names in ("vertex", graph.vertex_columns), ("edge", graph.edge_columns.keys() - kept):
        if names:
            lost.append(f"the {kind} columns {first_few(sorted(map(repr, names)), 8)}")
    graph = graph.with_parts(vertex_columns={}, edge_columns=kept)
    return graph, lost + getattr(writer, "losses", lambda _graph: [])(graph)


def write_graph(
    graph: Graph, path: Path, given_format: str | None, options: WriteOptions, inputs: Iterable[str | Path]
) -> None:
    is_reordered, format_ = require_graph(graph).order is not None, FORMATS[output_format(path, given_format)]
    is_store, cure = format_.module == "store", f"{option('lossy', True)} writes the rest"
    if isinstance(graph, StreamedGraph) and not is_store:
        refuse_foreign_format(path)
    for problem in () if options.lossy else graph.lacking_columns.values():
        raise InputError(f"{problem}; or {cure}")
    graph = graph.with_parts(origin=replace(graph.origin, unmerged={}))
    check_destination(path, inputs := [*inputs, *inputs_of(graph)])
    with phase("write"), Outputs(inputs) as outputs:
        if is_store:
            format_.load().write(graph, path, outputs, options)
            return
        graph, lost = _held_by(format_, graph)
        if lost and not options.lossy:
            raise OutputError(
                f"{path}: the format cannot hold {'; '.join(lost)}. A store (.gm) can, or {cure}"
            )
        ids, id_map = graph.id_index, path.with_name(f"{path.name}.ids.csv")
        # An edge list has no vertex order but that of its ids, so a new order needs new ids.
        first = 1 if format_.is_numbered or format_.style == "konect" else 0
        numbers = format_.is_numbered or (is_reordered and format_.module != "npz")
        needs_map = numbers and not ids.is_numbered_from(first)
        marks = marking.of_ids("ids", ids.column) if needs_map and not options.lossy else {}
        graph = graph.with_parts(ids=Ids.numbered(len(ids), first)) if needs_map else graph
        format_.writer().write(graph, path, outputs, options, marks, *filter(None, [format_.style]))
        if has_map := needs_map and not is_stream(path):
            from .results import write_table

            write_table({"vertex": graph.ids, "id": ids.column}, id_map, outputs, options)
    if has_map:
        notice(f"{path}: vertices are numbered from {first}; {id_map} maps them to their ids")
    elif needs_map:
        ids_are = "in its comments" if marks else "left out"
        notice(f"{path}: vertices are numbered from {first}; their ids are {ids_are}")
    elif id_map.exists():
        notice(f"{id_map} is from an earlier file, and does not describe {path}")
