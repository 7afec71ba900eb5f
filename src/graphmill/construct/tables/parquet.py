"""Parquet files, in pieces of whole row groups."""

import contextlib
import functools
from collections.abc import Iterator, Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ...io.tables.parquet import count_values, explaining_damage, parquet_file, row_batches
from ..storage import Prefix
from .files import TableFile, find_column
from .typed import BATCH_BYTES, BATCH_ROWS, PIECE_BYTES, TypedFile, plain_type


@contextlib.contextmanager
def opened_parquet(place: Prefix) -> Iterator[pq.ParquetFile]:
    with place.open() as stream, explaining_damage(place):
        yield parquet_file(stream, buffer_size=1 << 20, pre_buffer=False)


def describe(file: TableFile, columns: Mapping[str, str]) -> TypedFile:
    with opened_parquet(file.prefix / file.name) as reader:
        schema, groups = reader.schema_arrow, list(_runs(reader))
        fields = [schema.field(find_column(file, name, schema.names)) for name in columns.values()]
        types = tuple(_column_type(file, reader, field) for field in fields)
    names = tuple(field.name for field in fields)
    return TypedFile(file, names, types, [functools.partial(_read, file, names, *run) for run in groups])


def _column_type(file: TableFile, reader: pq.ParquetFile, field: pa.Field) -> pa.DataType:
    if (kind := plain_type(field.type)) is None:
        raise file.error(f"column {field.name!r} is {field.type}; use numbers, text or lists of them")
    if field.type == pa.uint64():
        batches = row_batches(reader, BATCH_ROWS, columns=[field.name])
        if any((pc.max(batch[field.name]).as_py() or 0) >= 2**63 for batch in batches):
            return field.type
    return kind


def _runs(reader: pq.ParquetFile) -> Iterator[tuple[list[int], int, int]]:
    """The row groups of each piece, its first row, and the rows in a batch of it."""
    metadata = reader.metadata
    indices: list[int] = []
    first_row = rows = size = 0
    for index in range(metadata.num_row_groups):
        group = metadata.row_group(index)
        # Dictionary encoding can make a long list look small.
        values = count_values(reader, index)
        indices.append(index)
        rows, size = rows + group.num_rows, size + max(group.total_byte_size, 4 * values)
        if rows and (size >= PIECE_BYTES or index == metadata.num_row_groups - 1):
            batch_rows = min(BATCH_ROWS, BATCH_BYTES * rows // max(size, 1) + 1)
            yield indices, first_row, batch_rows
            indices, first_row, rows, size = [], first_row + rows, 0, 0


def _read(
    file: TableFile, names: Sequence[str], groups: Sequence[int], row: int, batch_rows: int
) -> Iterator[tuple[int, pa.RecordBatch]]:
    with opened_parquet(file.prefix / file.name) as reader:
        for batch in row_batches(reader, batch_rows, groups, list(dict.fromkeys(names))):
            yield row, batch
            row += batch.num_rows
