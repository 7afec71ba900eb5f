"""One data file of a chunked graph. Opening it reads only its description; `batches` reads rows."""

import ast
import contextlib
import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...errors import GraphmillError, file_error
from ...graph.columns import EXACT_INTEGERS
from ...runtime.arrays import Array
from ..formats.arrays import explained
from ..tables.parquet import column_chunks, parquet_file, row_batches
from .integer_text import integer_columns

BATCH_ROWS = 1 << 18
BATCH_BYTES = 1 << 23
_BUFFER_BYTES = 1 << 20


def batch_rows(shape: tuple[int, ...], dtype: np.dtype[Any]) -> int:
    return max(1, min(BATCH_ROWS, BATCH_BYTES // max(1, math.prod(shape) * dtype.itemsize)))


def is_number(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "biuf" and dtype.itemsize <= 8


def as_numpy(values: Any) -> Array:
    """Of an Arrow array of numbers with no nulls. Its own `to_numpy` takes the time to import pandas."""
    if not len(values) or pa.types.is_boolean(values.type):
        return values.to_numpy(zero_copy_only=False)
    dtype = np.dtype(values.type.to_pandas_dtype())
    return np.frombuffer(values.buffers()[1], dtype, len(values), values.offset * dtype.itemsize)


class Chunk:
    path: Path
    rows: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...] | None  # of a row; None where no row tells
    pieces: list[int]  # the row counts of the stretches that can only be read from their start
    is_scalar = False  # one plain column, which DGL makes (rows, 1)

    def has_gaps(self) -> bool:
        """Whether a value is missing among integers. Finding out may take a pass over the file."""
        return False

    def batches(self, start: int, stop: int, like: Array, fill: float) -> Iterator[Array]:
        """Rows with the type and row shape of `like`, and `fill` for a missing value."""
        raise NotImplementedError


def _between(batches: Iterator[Any], at: int, start: int, stop: int) -> Iterator[tuple[int, Any]]:
    """Rows [start, stop) of batches that begin at row `at`, each with the index of its first."""
    for batch in batches:
        if len(wanted := batch[max(start - at, 0) : stop - at]):
            yield max(start, at), wanted
        at += len(batch)
        if at >= stop:
            return


class CsvChunk(Chunk):
    def __init__(self, path: Path) -> None:
        self.path, self.dtype, self.shape = path, np.dtype(np.int64), (2,)
        self.rows = sum(len(sources) for sources, _ in self._blocks())
        self.pieces = [self.rows]

    def _blocks(self) -> Iterator[list[Array]]:
        return integer_columns(self.path, 2, "a source id and a destination id, as whole numbers")

    def batches(self, start: int, stop: int, like: Array, fill: float) -> Iterator[Array]:
        return (rows for _, rows in _between((np.stack(ends).T for ends in self._blocks()), 0, start, stop))


class NumpyChunk(Chunk):
    def __init__(self, path: Path) -> None:
        self.path = path
        array = self._mapped()
        if not is_number(array.dtype) or array.ndim == 0:
            raise file_error(path, f"expected rows of numbers, not {array.dtype} of shape {array.shape}")
        self.rows, self.dtype, self.shape = len(array), array.dtype.newbyteorder("="), array.shape[1:]
        self.pieces = [min(BATCH_ROWS, self.rows - at) for at in range(0, self.rows, BATCH_ROWS)]

    def _mapped(self) -> Array:
        with explained(self.path, ".npy file of numbers"):
            return np.lib.format.open_memmap(self.path, "r")  # which never unpickles

    def batches(self, start: int, stop: int, like: Array, fill: float) -> Iterator[Array]:
        step = batch_rows(like.shape[1:], like.dtype)
        for at in range(start, stop, step):  # mapped anew, so that the pages read are let go
            yield np.array(self._mapped()[at : min(at + step, stop)], like.dtype, order="C")


@contextlib.contextmanager
def open_parquet(path: Path) -> Iterator[Any]:
    try:
        with pa.OSFile(str(path)) as source:
            yield parquet_file(source, buffer_size=_BUFFER_BYTES, pre_buffer=False)
    except GraphmillError:
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        raise file_error(path, f"not a readable Parquet file ({' '.join(str(error).split())})") from None


def is_list(type_: Any) -> bool:
    return pa.types.is_list(type_) or pa.types.is_large_list(type_) or pa.types.is_fixed_size_list(type_)


class ParquetChunk(Chunk):
    def __init__(self, path: Path) -> None:
        self.path = path
        with open_parquet(path) as file:
            schema = file.schema_arrow
            notes = schema.pandas_metadata or {}
            index = notes.get("index_columns", []) if isinstance(notes, dict) else None  # no part of the data
            if not isinstance(index, list):
                raise file_error(
                    path, "its `pandas` entry is damaged, so its index cannot be told from its data"
                )
            self._columns = [at for at, name in enumerate(schema.names) if name not in index]
            fields = [schema.field(at) for at in self._columns]
            self._has_lists = len(fields) == 1 and is_list(fields[0].type)
            self.dtype = np.result_type(*map(self._dtype_of, fields), np.bool_)
            groups = [file.metadata.row_group(at) for at in range(file.num_row_groups)]
            self.pieces = [group.num_rows for group in groups]
            self.rows = sum(self.pieces)
            width = self._list_width(file) if self._has_lists else len(fields)
            self.shape = None if width is None else (width,)
            if declared := (schema.metadata or {}).get(b"shape"):
                self.shape = self._declared_shape(declared.decode(errors="replace"), width)
            self.is_scalar = width == 1 and not (self._has_lists or declared)
            leaves = range(len(file.schema))
            statistics = (
                one.statistics for at in range(len(groups)) for one in column_chunks(file, at, leaves)
            )
            self._is_known_whole = self.dtype.kind == "f" or all(  # NaN fills the gaps of floats
                one is not None and one.has_null_count and not one.null_count for one in statistics
            )

    def _dtype_of(self, field: Any) -> np.dtype[Any]:
        type_ = field.type.value_type if self._has_lists else field.type
        if pa.types.is_integer(type_) or pa.types.is_floating(type_) or pa.types.is_boolean(type_):
            return np.dtype(type_.to_pandas_dtype())
        cause = f"column {field.name!r} holds {field.type}; expected columns of numbers, or one list column"
        raise file_error(self.path, cause)

    def _tables(self, file: Any, rows: int, groups: range | None = None) -> Iterator[Any]:
        for batch in row_batches(file, rows, groups):
            yield batch.select(self._columns)

    def _list_width(self, file: Any) -> int | None:
        type_ = file.schema_arrow.field(self._columns[0]).type
        if pa.types.is_fixed_size_list(type_):
            return int(type_.list_size)
        filled = (batch.column(0).drop_null() for batch in self._tables(file, 256))
        return next((len(lists[0]) for lists in filled if len(lists)), None)

    def _declared_shape(self, text: str, width: int | None) -> tuple[int, ...]:
        with contextlib.suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            rows, *shape = ast.literal_eval(text[:200])  # DGL runs this text as code
            is_plain = all(type(size) is int and size >= 0 for size in shape)
            if is_plain and rows in (self.rows, -1) and (math.prod(shape) == width or not self.rows):
                return tuple(shape)
        cause = f"its `shape` entry {text[:40]!r} does not describe {self.rows:,} rows of width {width}"
        raise file_error(self.path, cause)

    def has_gaps(self) -> bool:
        if self._is_known_whole:
            return False
        with open_parquet(self.path) as file:
            batches = self._tables(file, batch_rows(self.shape or (), self.dtype))
            columns = (column for batch in batches for column in batch.columns)
            return any(one.null_count or (self._has_lists and one.flatten().null_count) for one in columns)

    def batches(self, start: int, stop: int, like: Array, fill: float) -> Iterator[Array]:
        bounds = [0, *itertools.accumulate(self.pieces)]
        groups = range(int(np.searchsorted(bounds, start, "right")) - 1, int(np.searchsorted(bounds, stop)))
        with open_parquet(self.path) as file:
            # The last group may be left unfinished, so the others are counted before it begins.
            size, runs = batch_rows(like.shape[1:], like.dtype), filter(None, (groups[:-1], groups[-1:]))
            tables = (table for run in runs for table in self._tables(file, size, run))
            for first, batch in _between(tables, bounds[groups.start], start, stop):
                if self._has_lists:
                    rows = self._matrix(batch.column(0), first, like, fill)
                else:
                    rows = np.stack([self._numbers(column, like, fill) for column in batch.columns]).T
                yield rows.reshape(len(batch), *like.shape[1:])

    def _numbers(self, values: Any, like: Array, fill: float) -> Array:
        present = as_numpy(values.drop_null() if values.null_count else values)
        if like.dtype.kind == "f" and present.dtype.kind in "iu" and len(present):
            largest = max(int(present.max()), -int(present.min()))
            if largest > EXACT_INTEGERS:
                cause = f"gaps or fractions make this feature floats, which would round {largest}"
                raise file_error(self.path, cause)
        if not values.null_count:
            return present.astype(like.dtype, copy=False)
        numbers = np.full(len(values), fill, like.dtype)
        numbers[np.asarray(values.is_valid())] = present
        return numbers

    def _matrix(self, lists: Any, first: int, like: Array, fill: float) -> Array:
        width, lengths = math.prod(like.shape[1:]), pc.list_value_length(lists)
        if set(pc.unique(lengths).to_pylist()) - {width, None}:
            odd = pc.index(pc.not_equal(lengths, width), True).as_py()
            cause = f"row {first + odd + 1:,} has {lengths[odd]} values, but earlier rows have {width}"
            raise file_error(self.path, cause)
        present = self._numbers(lists.flatten(), like, fill).reshape(len(lists) - lists.null_count, width)
        if not lists.null_count:
            return present
        rows = np.full((len(lists), width), fill, like.dtype)
        rows[np.asarray(lists.is_valid())] = present
        return rows


CHUNKS = {"csv": CsvChunk, "parquet": ParquetChunk, "numpy": NumpyChunk}
