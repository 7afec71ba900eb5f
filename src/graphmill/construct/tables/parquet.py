"""Parquet files. Columns keep their types, as far as every engine has them."""

import contextlib
import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ...io.tables.parquet import count_values, explaining_damage, parquet_file, row_batches
from ..engine import Block
from ..storage import Prefix
from .files import TableFile, find_column

PIECE_BYTES = 1 << 27
_BATCH_BYTES = 1 << 23
_BATCH_ROWS = 1 << 18
_WIDENED = {"uint8": "int16", "uint16": "int32", "uint32": "int64", "uint64": "int64", "halffloat": "float32"}
_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)


def plain_type(kind: pa.DataType, *, in_list: bool = False) -> pa.DataType | None:
    """The type in which engines carry such a column, if there is one."""
    types = pa.types
    if types.is_dictionary(kind):
        return plain_type(kind.value_type, in_list=in_list)
    if isinstance(kind, _LISTS):
        item = None if in_list else plain_type(kind.value_type, in_list=True)
        return None if item is None else pa.list_(item)
    if str(kind) in _WIDENED:
        return pa.type_for_alias(_WIDENED[str(kind)])
    if types.is_decimal(kind):
        return pa.int64() if kind.scale == 0 else pa.float64()
    if types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind) or types.is_null(kind):
        return kind
    return None if types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType) else pa.string()


@contextlib.contextmanager
def opened_parquet(place: Prefix) -> Iterator[pq.ParquetFile]:
    with place.open() as stream, explaining_damage(place):
        yield parquet_file(stream, buffer_size=1 << 20, pre_buffer=False)


@dataclass(frozen=True)
class RowGroups:
    indices: tuple[int, ...]
    first_row: int
    batch_rows: int


@dataclass(frozen=True)
class ParquetFile:
    """What its footer says about the wanted columns."""

    file: TableFile
    stored_names: tuple[str, ...]
    types: tuple[pa.DataType, ...]
    runs: tuple[RowGroups, ...]

    @classmethod
    def of(cls, file: TableFile, columns: Mapping[str, str]) -> "ParquetFile":
        with opened_parquet(file.prefix / file.name) as reader:
            schema, runs = reader.schema_arrow, tuple(_runs(reader))
        fields = [schema.field(find_column(file, name, schema.names)) for name in columns.values()]
        for field in fields:
            if plain_type(field.type) is None:
                raise file.error(f"column {field.name!r} is {field.type}; use numbers, text or lists of them")
        types = tuple(plain_type(field.type) for field in fields)
        return cls(file, tuple(field.name for field in fields), types, runs)


def _runs(reader: pq.ParquetFile) -> Iterator[RowGroups]:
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
            batch_rows = min(_BATCH_ROWS, _BATCH_BYTES * rows // max(size, 1) + 1)
            yield RowGroups(tuple(indices), first_row, batch_rows)
            indices, first_row, rows, size = [], first_row + rows, 0, 0


@dataclass(frozen=True)
class ParquetPiece:
    file: TableFile
    stored_names: tuple[str, ...]
    run: RowGroups
    schema: pa.Schema

    def __call__(self) -> Iterator[Block]:
        row, wanted = self.run.first_row, list(dict.fromkeys(self.stored_names))
        with opened_parquet(self.file.prefix / self.file.name) as reader:
            for batch in row_batches(reader, self.run.batch_rows, self.run.indices, wanted):
                yield functools.partial(self._convert, batch, row)
                row += batch.num_rows

    def _convert(self, batch: pa.RecordBatch, first_row: int) -> pa.RecordBatch:
        columns = []
        for name, kind in zip(self.stored_names, self.schema.types, strict=False):
            column = batch[name]
            if pa.types.is_decimal(column.type) and column.type.scale > 0:
                column = column.cast(pa.string())  # Arrow's own cast may miss the nearest float
            try:
                columns.append(column.cast(kind))
            except pa.ArrowException as error:
                raise self.file.error(
                    f"column {name!r} does not fit {kind} ({error}); store it as text"
                ) from None
            try:
                columns[-1].validate(full=True)  # reading does not check that text is UTF-8
            except pa.ArrowException as error:
                raise self.file.error(f"column {name!r} is damaged ({error})") from None
        origins = np.arange(batch.num_rows) + (self.file.origin + first_row + 1)
        return pa.record_batch([*columns, origins, pa.nulls(batch.num_rows, pa.string())], schema=self.schema)
