"""Any graph source to a Graph."""

import dataclasses
import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import NoReturn

import numpy as np

from ..errors import InputError, LimitError, file_error
from ..graph.attachments import ReadFrom
from ..graph.build import EdgeList
from ..graph.derive import MERGES, merge_edges
from ..graph.foreign import instead_of_a_graph
from ..graph.graph import Graph
from ..graph.record import Record
from ..graph.roles import declines_weights
from ..graph.stored import Budget
from ..runtime.checks import one_of
from ..runtime.phases import notice, phase, stopwatch
from ..wording import option
from .catalog import FORMATS, SEVERAL_FILES, input_format
from .datasets import synthetic
from .datasets.locate import cache_folder, data_folder, locate, meant_by
from .datasets.registry import DataSet
from .generators import generate
from .options import ReadOptions
from .streams import is_pipe, regular_file
from .tables.folders import parts_in

_COLUMN_OPTIONS = {"source_column", "target_column", "weight_column"}
_TEXT_OPTIONS = {"encoding", "decimal"}
_OPTIONS_OF: dict[str, Collection[str]] = {  # an edge list takes them all
    "parquet": _COLUMN_OPTIONS | {"bipartite"},
    "matrix": _TEXT_OPTIONS | {"separator", "header", "skip_rows", "comment"},
    "graphalytics": _COLUMN_OPTIONS | _TEXT_OPTIONS | {"id_type"},
    "linqs": _TEXT_OPTIONS | {"id_type", "separator"},
    "adjacency": {"encoding", "id_type", "separator", "comment", "weight_column"},
    **dict.fromkeys(("mtx", "metis", "gr"), _TEXT_OPTIONS),
    **dict.fromkeys(("store", "npz", "planetoid", "reddit", "distdgl", "generated"), frozenset()),
    "chunked": {"weight_column"},
}


def read(
    source: str | os.PathLike[str],
    undirected: bool = False,
    *,
    merge: str | None = None,
    format: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
    skip_rows: int = 0,
    comment: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    id_type: str = "auto",
    source_column: str | int | None = None,
    target_column: str | int | None = None,
    weight_column: str | int | None = None,
    bipartite: bool = False,
    seed: int = 0,
    data_dir: str | os.PathLike[str] | None = None,
    memory_limit: int | str | None = None,
) -> Graph:
    r"""Read a graph from a file, a folder, a data set or a generator.

    Loops, parallel edges and zero weights are kept. The layout of a table is detected. Where the file
    does not settle it, reading stops with an error that names the keywords that do. A keyword that does
    not apply to the file's format is ignored, with a notice.

    Args:
        source: A graph file (plain, gzip, bz2, xz or zstd), a store, a folder of one table's parts, a
            built or chunked folder, or a folder of DistDGL partitions. It may also be a data set, such
            as `"cora"` or `"snap:web-Google"`, or a generator, such as `"kron:20,weights=true"`.
        undirected: Merge `u v`, `v u` and their repeats into one edge. Without it, an edge list is
            directed unless it says otherwise.
        merge: How the weights and numeric columns of merged edges are combined: `"min"`, `"max"`,
            `"sum"`, `"mean"` or `"first"`. Without it, weights that differ are an error.
        format: A format's name, such as `"edgelist"`, `"mtx"` or `"metis"`. By default the content
            decides, then the suffix, and any other file is an edge list.
        separator: One ASCII character, or `"tab"`, `"comma"`, `"semicolon"`, `"pipe"` or `"space"`.
            A space stands for any run of blanks.
        header: Whether the first row names the columns.
        skip_rows: How many lines to skip at the top.
        comment: The characters that start a comment line, or `"none"`. By default, `#` and `%` do.
        decimal: The decimal mark, `"."` or `","`.
        encoding: The encoding of a text file. By default it is UTF-8, or what a byte-order mark says.
        id_type: With `"auto"`, ids are integers if all are whole numbers, and otherwise text exactly as
            written. `"integer"` reads `007` as 7. `"text"` takes any field as an id, even `NA`.
        source_column: The column of the edges' sources: a name, or a number from 1.
        target_column: The column of the edges' targets: a name, or a number from 1.
        weight_column: The column of the weights: a name, or a number from 1. `"none"` drops the weights
            of any format. By default it is the column `weight`, or else the only column with a name
            such as `cost` or `distance`.
        bipartite: Take a table's two ends for vertices of two types, each with its own ids.
        seed: The seed of a generator.
        data_dir: Where to look for a data set; by default, in `GRAPHMILL_DATA`. A data set that is
            neither there nor in the cache is downloaded.
        memory_limit: A size in bytes, or such as `"512M"`. The edges of a store, an edge list or a
            Parquet table then stay on disk. Such a graph can be reorganized, written to a store, and
            run over its blocks.

    Returns:
        The graph. It is a `HeteroGraph` with `bipartite`, and for a built, chunked or DistDGL folder.

    Example:
        >>> from pathlib import Path
        >>> _ = Path("roads.csv").write_text("from,to,km\nayr,oban,190\noban,wick,340\n")
        >>> graph = gm.read("roads.csv", weight_column="km")
        >>> graph.ids.tolist(), graph.weights.tolist()
        (['ayr', 'oban', 'wick'], [190.0, 340.0])
    """
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"expected a path or a generator such as 'kron:20', not {instead_of_a_graph(source)}"
        )
    one_of("merge", merge or "min", MERGES)
    columns = source_column, target_column, weight_column, bipartite, bool(undirected)
    options = ReadOptions(separator, header, skip_rows, comment, decimal, encoding, id_type, *columns)
    budget = None if memory_limit is None else Budget.of(memory_limit)
    try:
        if not (format and os.path.exists(source)) and (wanted := meant_by(source, data_dir)):
            if format:
                notice(
                    f"{option('format', format, flag='--input-format')} does not apply to a data set's name"
                )
            return _read_data_set(wanted, data_folder(wanted, data_dir), options, merge, budget)
        if os.path.exists(source) or is_pipe(Path(source)):
            with phase("read"):
                return _read_given(Path(source), format, options, merge, budget)
    except OSError as error:
        raise file_error(error.filename or source, error.strerror or str(error)) from None
    if budget and re.fullmatch(r"[a-z]{2,}:[^/]*", os.fspath(source)):
        _refuse_streaming(source, "a generator")
    with phase("generate"):
        generated = generate(os.fspath(source), seed) or synthetic.generate(os.fspath(source), seed)
    if generated is None:
        raise file_error(
            source,
            "there is no such file; a generator is written kron:20, urand:20 or grid:1000, and a data set "
            "cora, citeseer, pubmed, reddit, livejournal, snap:NAME or suitesparse:GROUP/NAME",
        )
    _mention_unused(options, "generated")
    if undirected and generated.directed:
        with phase("generate"):
            generated = generated.to_undirected(merge=merge)
    return _weighted_as_chosen(generated, options)


def _read_data_set(
    wanted: DataSet, folder: Path | None, options: ReadOptions, merge: str | None, budget: Budget | None
) -> Graph:
    path = found = locate(wanted, folder)
    options = dataclasses.replace(options, merges=options.merges or wanted.undirected)
    if found.name == wanted.archive:
        from .datasets.archives import unpack

        with phase("unpack"):
            path = unpack(found, wanted.unpacked[0], cache_folder())
    with phase("read"):
        graph = _read_file(path, wanted.format, options, merge, budget)
    if wanted.unit_feature:
        graph = graph.with_parts(vertex_columns={"x": np.ones((graph.num_vertices, 1), np.float32)})
    first, *rest = graph.history
    first = dataclasses.replace(first, parameters={"data_set": wanted.name, **first.parameters})
    read_from = graph.attachments.read_from
    paths = tuple(dict.fromkeys([str(found.resolve()), *read_from.paths]))
    read_from = read_from._replace(data_set=wanted.name, paths=paths)
    return graph.with_parts(history=(first, *rest)).with_attachments(read_from=read_from)


def _weighted_as_chosen(graph: Graph, options: ReadOptions, format_name: str = "generated") -> Graph:
    """A format that has no columns to choose from may still have named ones."""
    if declines_weights(options.weight_column):
        return graph.with_weights(None)
    has_chosen = options.weight_column is None or "weight_column" in _OPTIONS_OF.get(
        format_name, ["weight_column"]
    )
    return graph if has_chosen else graph.with_weights(str(options.weight_column))


def _mention_unused(options: ReadOptions, format_name: str) -> None:
    """Not an error, since one config file may serve graphs of several formats."""
    for field in dataclasses.fields(options) if format_name in _OPTIONS_OF else ():
        applies = field.name in (*_OPTIONS_OF[format_name], "weight_column", "merges")
        if not applies and (given := getattr(options, field.name)) != field.default:
            notice(f"{option(field.name, given)} does not apply to {format_name} input, and is ignored")


def _read_given(
    given: Path, given_format: str | None, options: ReadOptions, merge: str | None, budget: Budget | None
) -> Graph:
    if not (is_pipe(given) or given.is_file() or given.is_dir()):
        raise file_error(given, "this is neither a file nor a pipe")
    if is_pipe(given) and given_format and (name := input_format(given, given_format, None)) in SEVERAL_FILES:
        raise file_error(given, f"the format {name} is several files, so it cannot come through a pipe")
    with regular_file(given) as path:
        name = input_format(path, given_format, options.encoding)
        try:
            return _read_file(path, name, options, merge, budget)
        except InputError as error:
            if type(error) is InputError and path != given and not given_format and name == "edgelist":
                cure = option("format", "metis", flag="--input-format")
                raise InputError(f"{error}. If the pipe holds no edge list, say so, as in {cure}") from None
            raise


def input_files(path: Path, format_name: str) -> list[Path]:
    if format_name in SEVERAL_FILES:
        return list(FORMATS[format_name].load().files_of(path).values())
    return parts_in(path)


def _refuse_streaming(source: object, what: str) -> NoReturn:
    raise LimitError(
        f"{source}: {what} needs the whole graph in memory; under a memory limit, give an edge list, "
        "a Parquet table, or a store that `graphmill convert` has made"
    )


def _stream(path: Path, name: str, options: ReadOptions, merge: str | None, budget: Budget) -> Graph:
    from .external import edges, parquet
    from .formats import store_streaming

    if name == "store":
        if options.merges:
            _refuse_streaming(path, "making a store undirected")
        return _weighted_as_chosen(store_streaming.read(path, budget), options, name)
    if options.bipartite:
        _refuse_streaming(path, "a graph of two types")
    spill = {"edge_list": edges.spill_text, "parquet": parquet.spill_parquet}.get(FORMATS[name].module)
    if spill is None:
        _refuse_streaming(path, f"the format {name}")
    return edges.build(path, spill(path, options, budget), options, merge, budget)


def _load(path: Path, name: str, options: ReadOptions, merge: str | None) -> Graph:
    loaded = FORMATS[name].load().read(path, options)
    if isinstance(loaded, EdgeList):
        if options.merges and options.weight_column is None:
            return merge_edges(loaded, merge)
        loaded = loaded.build()
    graph = _weighted_as_chosen(loaded, options, name)
    return graph.to_undirected(merge=merge) if options.merges else graph


def _read_file(
    path: Path, given_format: str | None, options: ReadOptions, merge: str | None, budget: Budget | None
) -> Graph:
    name = input_format(path, given_format, options.encoding)
    _mention_unused(options, name)
    with stopwatch() as watch:
        graph = _stream(path, name, options, merge, budget) if budget else _load(path, name, options, merge)
    if name == "store":
        return graph
    if graph.num_vertices == 0:
        notice(f"{path} holds no vertices")
    files = tuple(str(file.resolve()) for file in input_files(path, name))
    seconds = watch.seconds - sum(record.seconds for record in graph.history)
    record = Record("read", {"file": path.name, "format": name}, seconds)
    graph = graph.with_attachments(read_from=ReadFrom(path.name, name, paths=files))
    return graph.with_parts(history=(record, *graph.history))
