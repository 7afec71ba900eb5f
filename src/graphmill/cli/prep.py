from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from . import flags
from .vertex_data import by_position, file_named

if TYPE_CHECKING:
    from ..graph.graph import Graph
    from .invocation import Invocation


def _read_with(call: "Invocation", features: str, by_position: bool) -> "Graph":
    from ..gnn.binding import aimed_at, with_features
    from ..io.features import read_vertex_data
    from ..runtime.checks import one_of
    from ..runtime.phases import phase

    graph = call.read()
    is_column = features in graph.vertex_columns
    if not is_column and (file := file_named(features)):
        with phase("read features"):
            values, columns, parts = read_vertex_data(file, graph, None, by_position)
        return with_features(graph, values, parts, columns)
    names = [features] if is_column else [name.strip() for name in features.split(",")]
    call.steps = aimed_at(call.steps, [one_of("vertex column", name, graph.vertex_columns) for name in names])
    return graph


@click.command()
@click.argument("graph")
@flags.steps
@click.option(
    "-o", "--output", type=flags.FILE, required=True, help="NAME.gm, or any format that convert writes."
)
@click.option(
    "--features",
    metavar="FILE|COLUMNS",
    help="A .npy, .npz or .parquet file to add as the column x, or the vertex columns to quantize.",
)
@by_position
@flags.writing
@flags.memory_limit
@flags.common
@flags.reading
def prep(
    graph: str,
    output: Path,
    steps: tuple[str, ...],
    features: str | None,
    by_position: bool,
    output_format: str | None,
    escape: bool,
    lossy: bool,
    **shared: Any,
) -> None:
    """Pre-process a graph once and keep it.

    A store keeps the ids, the new order and each step's cost. Other formats get the vertices numbered
    in the new order, and a second file, ending in .ids.csv, to map them back.
    """
    from ..io.options import WriteOptions
    from .invocation import invocation

    with invocation(graph, steps, shared) as call:
        call.inputs += filter(None, [file_named(features)])
        read = partial(_read_with, call, features, by_position) if features else None
        call.convert(output, output_format, WriteOptions(escape, lossy), read)
