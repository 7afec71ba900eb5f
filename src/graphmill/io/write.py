"""A Graph to any format. Whatever the format cannot hold is announced."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NoReturn

import numpy as np

from ..errors import LimitError
from ..graph.graph import Graph, require_graph
from ..graph.hetero import HeteroGraph
from ..graph.ids import Ids
from ..graph.streamed import StreamedGraph
from ..runtime.phases import notice, phase
from .catalog import DIRECTION, EDGE_COLUMNS, FORMATS, IDS, ISOLATED, ORDER, VERTEX_COLUMNS, output_format
from .options import WriteOptions
from .unnamed_output import UnnamedOutputs


def write(
    graph: Graph, path: str | os.PathLike[str], *, format: str | None = None, escape_formulas: bool = True
) -> None:
    """Write `graph` in the format, and with the compression, that the name's suffixes give.

    Only a store (`NAME.gm`) keeps everything. Other formats get a reordered graph in its new order.
    Where that, or the format, means numbering the vertices, the ids go to `PATH.ids.csv`.
    `escape_formulas` puts an apostrophe before CSV text that a spreadsheet would run.
    """
    require_graph(graph)  # first, since the arguments may be swapped
    write_graph(graph, Path(path), format, WriteOptions(escape_formulas), ())


def inputs_of(graph: Graph) -> list[str]:
    return [file for record in graph.history for file in record.files]


def refuse_foreign_format(path: Path) -> NoReturn:
    raise LimitError(f"{path}: under a memory limit only a store can be written; end the name in .gm")


def write_graph(
    graph: Graph, path: Path, given_format: str | None, options: WriteOptions, inputs: Iterable[str | Path]
) -> None:
    topology = require_graph(graph)
    is_reordered = topology.order is not None
    format_ = FORMATS[output_format(path, given_format)]
    if isinstance(graph, StreamedGraph) and format_.module != "store":
        refuse_foreign_format(path)
    with phase("write"), UnnamedOutputs([*inputs, *inputs_of(graph)]) as outputs:
        if format_.module != "store" and topology.layouts:
            graph = graph._with(topology=topology.without_layouts())
        if ORDER not in format_.holds:
            graph = graph.relabel()
        if format_.module != "store" and isinstance(graph, HeteroGraph):
            graph = graph.homogeneous()
        ids, id_map = graph._ids, path.with_name(f"{path.name}.ids.csv")
        # An edge list has no vertex order but that of its ids, so a new order needs new ids.
        first = 1 if IDS not in format_.holds or format_.style == "konect" else 0
        numbers = IDS not in format_.holds or (is_reordered and format_.module not in ("store", "npz"))
        needs_map = numbers and not ids.is_numbered_from(first)
        if needs_map:
            graph = graph._with(ids=Ids.numbered(len(ids), first))
        format_.load().write(graph, path, outputs, options, *filter(None, [format_.style]))
        if needs_map:
            from .results import write_table

            write_table({"vertex": graph.ids, "id": ids.column}, id_map, outputs, options)
    if needs_map:
        notice(f"{path}: vertices are numbered from {first}; {id_map} maps them to their ids")
    elif id_map.exists():
        notice(f"{id_map} is from an earlier file, and does not describe {path}")
    dropped = [layout.family for layout in topology.layouts.values() if format_.module != "store"]
    _announce_losses(graph, path, format_.holds, dropped)


def _announce_losses(graph: Graph, path: Path, holds: tuple[str, ...], layouts: list[str]) -> None:
    lost = [
        f"the {kind} {', '.join(map(repr, columns))}"
        for kind, columns in [(VERTEX_COLUMNS, graph.vertex_columns), (EDGE_COLUMNS, graph.edge_columns)]
        if columns and kind not in holds
    ]
    lost += [f"the layout of its {family} step" for family in layouts]
    if ISOLATED not in holds:
        touched = graph.degrees() > 0
        touched[graph._topology.outgoing.neighbors] = True
        if not touched.all():
            lost.append(f"its isolated vertices ({np.count_nonzero(~touched):,})")
    if DIRECTION not in holds and not graph.directed:
        lost.append("that the graph is undirected (read it with --undirected)")
    if lost:
        notice(f"{path}: the format cannot hold {'; '.join(lost)}. A store (.gm) keeps everything")
