"""Writing a table's outputs. Ends, features, labels and masks are all cut from the same batches, so row i
of each belongs to the same node or edge, and their files have the same row counts.
"""

import contextlib
import operator
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import OutputError
from .engine import BatchFunction, Part, Table
from .keys import one_array
from .storage import Prefix

_GROUP_VALUES = 1 << 22  # in the widest output of a row group
_OPEN_FILES = 64  # for one part; more outputs than this take further passes
_SMALL_PART, _LARGE_PART = 1 << 18, 1 << 23

Files = dict[str, list[tuple[str, int]]]  # by folder: each file's relative path and its rows


@dataclass(frozen=True)
class Dataset:
    """One folder of Parquet files. `values` has a function of a batch of `inputs` for each field."""

    folder: str
    schema: pa.Schema
    inputs: Sequence[str]
    values: Sequence[BatchFunction]
    width: int = 1
    has_shape: bool = False
    is_mask: bool = False
    is_ids: bool = False

    @classmethod
    def copying(cls, folder: str, columns: Mapping[str, str], first: pa.DataType | None = None) -> "Dataset":
        """Of ids. `columns` is {the written name: the engine's}; they are int64, or the `first` is not."""
        schema = pa.schema(zip(columns, (first or pa.int64(), pa.int64()), strict=True))
        inputs = list(columns.values())
        return cls(folder, schema, inputs, list(map(operator.itemgetter, inputs)), is_ids=True)

    def path(self, part: Part) -> str:
        return f"{self.folder}/part-{part.index:05}.parquet"


@dataclass(frozen=True)
class _WritePart:
    prefix: Prefix
    datasets: Sequence[Dataset]

    def __call__(self, part: Part, batches: Iterator[pa.RecordBatch]) -> tuple[Part, Counter[str]]:
        """Also gives the number of ones in each mask, by its folder."""
        marked: Counter[str] = Counter()
        step, rows = max(1, _GROUP_VALUES // max(1, *(one.width for one in self.datasets))), 0
        with contextlib.ExitStack() as stack:
            writers = [self._open(dataset, part, stack) for dataset in self.datasets]
            for whole in batches:
                for start in range(0, whole.num_rows, step):
                    batch = whole.slice(start, step)
                    for dataset, writer in zip(self.datasets, writers, strict=True):
                        writer.write_batch(written := _outputs(dataset, batch))
                        if dataset.is_mask:
                            marked[dataset.folder] += int(np.count_nonzero(written[0].to_numpy()))
                rows += whole.num_rows
            for writer in () if rows else writers:  # older PyArrow cannot read a file with no row group
                writer.write_table(writer.schema.empty_table())
        if rows != part.rows:
            raise AssertionError(f"{part} was given {rows} rows")
        return part, marked

    def _open(self, dataset: Dataset, part: Part, stack: contextlib.ExitStack) -> pq.ParquetWriter:
        schema = dataset.schema
        if dataset.has_shape:
            schema = schema.with_metadata({"shape": f"({part.rows},)"})
        file = stack.enter_context(self.prefix.create(dataset.path(part)))
        # Dictionaries and statistics would double the time. Packing halves both the time and the size.
        packed = {
            field.name: "DELTA_BINARY_PACKED"
            for field in schema
            if dataset.is_ids and field.type == pa.int64()
        }
        writer = pq.ParquetWriter(
            file, schema, use_dictionary=False, write_statistics=False, column_encoding=packed or None
        )
        return stack.enter_context(writer)


def _outputs(dataset: Dataset, batch: pa.RecordBatch) -> pa.RecordBatch:
    columns = [one_array(values(batch)) for values in dataset.values]
    if len(columns[0]) != batch.num_rows:
        raise AssertionError(f"{dataset.folder} made {len(columns[0])} rows of {batch.num_rows}")
    return pa.record_batch(columns, dataset.schema.names).cast(dataset.schema)


def usual_parts(rows: int, parallelism: int) -> int:
    """Enough to keep every core busy, but no small files."""
    return max(1, min(-(-rows // _SMALL_PART), parallelism * -(-rows // (_LARGE_PART * parallelism))))


def write_parts(
    table: Table, datasets: Sequence[Dataset], prefix: Prefix, parts: int
) -> tuple[Files, Counter[str]]:
    """The files, and the number of ones in each mask, by folder."""
    files: Files = {}
    marked: Counter[str] = Counter()
    for start in range(0, len(datasets), _OPEN_FILES):
        some = datasets[start : start + _OPEN_FILES]
        inputs = list(dict.fromkeys(name for dataset in some for name in dataset.inputs))
        written, counts = zip(*table.each_part(parts, inputs, _WritePart(prefix, some)), strict=True)
        marked = sum(counts, marked)
        if prefix.local and not all(prefix.is_file(some[0].path(part)) for part in written):
            raise OutputError("Spark's executors do not share the output folder; use a shared mount or s3://")
        files |= {one.folder: [(one.path(part), part.rows) for part in written] for one in some}
    return files, marked
