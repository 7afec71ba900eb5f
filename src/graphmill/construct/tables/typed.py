"""What Parquet and HDF5 share: columns that keep their stored types, as far as every engine has them."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from ..engine import LazyBatch, Piece
from .files import TableFile

PIECE_BYTES = 1 << 27
BATCH_BYTES = 1 << 23
BATCH_ROWS = 1 << 18
_WIDENED = {"uint8": "int16", "uint16": "int32", "uint32": "int64", "uint64": "int64", "halffloat": "float32"}
_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)


@dataclass(frozen=True)
class TypedFile:
    """What a file says of the wanted columns, and how to read each run of its rows."""

    file: TableFile
    stored_names: tuple[str, ...]
    types: tuple[pa.DataType, ...]
    runs: Sequence[Callable[[], Iterator[tuple[int, pa.RecordBatch]]]]  # give each batch after its first row

    def pieces(self, schema: pa.Schema) -> list[Piece]:
        return [functools.partial(_piece, self.file, self.stored_names, schema, run) for run in self.runs]


def _piece(file: TableFile, stored_names: Sequence[str], schema: pa.Schema, run: Any) -> Iterator[LazyBatch]:
    for first_row, stored in run():
        yield functools.partial(_typed_batch, file, stored_names, schema, stored, first_row)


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


def _typed_batch(
    file: TableFile, stored_names: Sequence[str], schema: pa.Schema, stored: pa.RecordBatch, first_row: int
) -> pa.RecordBatch:
    """The columns that `stored_names` names, as those of `schema`."""
    columns = []
    for name, kind in zip(stored_names, schema.types, strict=False):
        column = stored[name]
        if pa.types.is_decimal(column.type) and column.type.scale > 0:
            column = column.cast(pa.string())  # Arrow's own cast may miss the nearest float
        try:
            columns.append(column.cast(kind))
        except pa.ArrowException as error:
            cure = "store it as UTF-8 text"
            raise file.error(f"column {name!r} does not fit {kind} ({error}); {cure}") from None
        try:
            columns[-1].validate(full=True)  # reading does not check that text is UTF-8
        except pa.ArrowException as error:
            raise file.error(f"column {name!r} is damaged ({error})") from None
    origins = np.arange(stored.num_rows) + (file.origin + first_row + 1)
    return pa.record_batch([*columns, origins, pa.nulls(stored.num_rows, pa.string())], schema=schema)
