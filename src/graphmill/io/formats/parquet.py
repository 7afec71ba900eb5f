"""Parquet edge tables: one file, or a folder of parts."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from ...errors import InputError, file_error
from ...graph.graph import Graph
from ..compression import seekable
from ..options import ReadOptions, WriteOptions
from ..output import Outputs
from ..tables.parquet import all_rows, parquet_file


def parts_in(folder: Path) -> list[Path]:
    parts = sorted(
        part for suffix in ("parquet", "pq") for part in folder.glob(f"[!._]*.{suffix}") if part.is_file()
    )
    if nested := next(folder.glob("[!._]*=*/"), None):
        raise file_error(
            folder, f"its parts are partitioned into folders such as {nested.name}; put them in one"
        )
    return parts


@contextlib.contextmanager
def explaining_damage(path: Path) -> Iterator[None]:
    import pyarrow as pa

    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise file_error(path, f"not a readable Parquet table ({error})") from None


def read(path: Path, options: ReadOptions) -> Graph:
    import pyarrow as pa

    from ...graph.tables import from_arrow

    with explaining_damage(path):
        parts = parts_in(path) if path.is_dir() else [path]
        table = pa.concat_tables(all_rows(parquet_file(seekable(part))) for part in parts)
        table.validate(full=True)
    try:
        return from_arrow(table, None, None, *options.columns)
    except InputError as error:
        raise file_error(path, str(error)) from None


def write(graph: Graph, path: Path, outputs: Outputs, _options: WriteOptions) -> None:
    from pyarrow import parquet

    from ...graph.tables import edge_table

    with outputs.open(path) as stream:
        parquet.write_table(edge_table(graph), stream)
