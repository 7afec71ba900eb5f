"""Tables of results, as CSV, TSV or Parquet."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import OutputError
from ..graph.graph import Graph
from ..graph.typed_ids import TypedIds
from ..runtime.arrays import Array
from .compression import split_suffixes
from .options import WriteOptions
from .output import Outputs

SEPARATOR_OF_SUFFIX = {".csv": ",", ".tsv": "\t", ".txt": "\t", "": ","}
PARQUET_SUFFIXES = (".parquet", ".pq")


def vertex_keys(graph: Graph) -> dict[str, Any]:
    """The columns that name each vertex: `id`, after `type` where vertices have types."""
    if isinstance(graph.id_index, TypedIds):
        return dict(zip(("type", "id"), graph.id_index.keys(), strict=True))
    return {"id": graph.id_index.column}


def edge_keys(graph: Graph, edges: Array | slice = slice(None)) -> dict[str, Any]:
    """The columns that name these edges: `src` and `dst`, each after its type where vertices have types."""
    (sources, targets), columns = graph.topology.edge_positions(), {}
    for name, ends in (("src", sources[edges]), ("dst", targets[edges])):
        if isinstance(graph.id_index, TypedIds):
            columns[f"{name}_type"], columns[name] = graph.id_index.keys(ends)
        else:
            columns[name] = graph.id_index.take(ends)
    return columns


def check_table_name(path: Path) -> None:
    if split_suffixes(path)[0] not in (*SEPARATOR_OF_SUFFIX, *PARQUET_SUFFIXES):
        raise OutputError(f"{path}: results are written as .csv, .tsv or .parquet")


def write_table(columns: Mapping[str, Any], path: Path, outputs: Outputs, options: WriteOptions) -> None:
    """Masked values are written as null."""
    write_batches([columns], path, outputs, options.escape_formulas, repetitive=list(columns))


def write_batches(
    batches: Iterable[Mapping[str, Any]],
    path: Path,
    outputs: Outputs,
    escape: bool,
    repetitive: Sequence[str] = ("part", "type"),
) -> None:
    """At least one batch, and one in memory at a time. Parquet keeps a dictionary of `repetitive` columns."""
    import pyarrow as pa

    from .tables.writing import escape_formulas, header_line, write_rows

    check_table_name(path)
    tables = (pa.table({name: result_column(values) for name, values in batch.items()}) for batch in batches)
    suffix = split_suffixes(path)[0]
    if escape and suffix not in PARQUET_SUFFIXES:
        tables = (escape_formulas(table, path) for table in tables)
    first = next(tables)
    with outputs.open(path) as stream:
        if suffix in PARQUET_SUFFIXES:
            from pyarrow import parquet

            with parquet.ParquetWriter(stream, first.schema, use_dictionary=list(repetitive)) as writer:
                for table in itertools.chain([first], tables):
                    writer.write_table(table)
            return
        stream.write(header_line(first.column_names, SEPARATOR_OF_SUFFIX[suffix]))
        for table in itertools.chain([first], tables):
            write_rows(stream, table, SEPARATOR_OF_SUFFIX[suffix])


def result_column(values: Any) -> Any:
    import pyarrow as pa

    if not isinstance(values, np.ndarray):
        return values
    data, missing = np.ascontiguousarray(np.ma.getdata(values)), np.ma.getmaskarray(values)
    if data.dtype.kind not in "iuf":
        return pa.array(data, mask=missing)
    # From buffers, because pyarrow.array imports pandas, which takes longer than a small run.
    buffers = [pa.py_buffer(np.packbits(~missing, bitorder="little")), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.from_numpy_dtype(data.dtype), len(data), buffers)
