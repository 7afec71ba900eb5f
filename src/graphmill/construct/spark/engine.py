"""The Spark engine: it reads pieces on the executors, and decides how many tasks share the work."""

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from ...errors import InputError
from ..engine import Piece
from . import chunks
from .csv_ranges import split_large
from .jobs import collect
from .session import spark_session
from .table import SparkTable

ROWS_PER_TASK = "spark.graphmill.rowsPerTask"
_DEFAULT_ROWS = 2_000_000
_BYTES_PER_TASK = 128 << 20
_SMALLEST_SHARE = 1 / 16  # of a full task: below that, starting it costs more than an idle core


@contextlib.contextmanager
def open_engine(master: str | None) -> Iterator["SparkEngine"]:
    with spark_session(master) as spark, contextlib.closing(SparkEngine(spark)) as engine:
        yield engine


class SparkEngine:
    def __init__(self, spark: Any) -> None:
        self.context = spark.sparkContext
        self._kept: list[Any] = []
        rows = spark.conf.get(ROWS_PER_TASK, str(_DEFAULT_ROWS))
        if not rows.isdecimal() or not int(rows):
            raise InputError(f"{ROWS_PER_TASK} must be a positive whole number, not {rows!r}")
        self._rows_per_task = int(rows)

    @property
    def parallelism(self) -> int:
        return self.context.defaultParallelism

    def load(self, rows: int, width: float) -> float:
        """How many tasks' worth these rows of `width` bytes are."""
        return max(rows / self._rows_per_task, rows * width / _BYTES_PER_TASK)

    def tasks(self, load: float) -> int:
        return max(1, math.ceil(load), min(self.parallelism, int(load / _SMALLEST_SHARE)))

    def keep(self, rdd: Any) -> Any:
        """Computed once, onto the executors' disks. What a lost executor held is computed again."""
        from pyspark import StorageLevel

        self._kept.append(rdd.persist(StorageLevel.DISK_ONLY))
        return rdd

    def stored(self, rdd: Any, schema: pa.Schema) -> SparkTable:
        """A table of chunks whose sizes are not yet known."""

        def measure(tables: Iterator[pa.Table]) -> Iterator[list[int]]:
            sizes = [[table.num_rows, *(column.nbytes for column in table.columns)] for table in tables]
            yield [sum(each) for each in zip(*sizes, strict=True)]

        rows, *columns = zip(*collect(self.keep(rdd).mapPartitions(measure)), strict=True)
        widths = {name: sum(one) / max(1, sum(rows)) for name, one in zip(schema.names, columns, strict=True)}
        return SparkTable(self, rdd, schema, rows, widths)

    def scan(self, pieces: Sequence[Piece], schema: pa.Schema) -> SparkTable:
        # A piece that cannot be split, such as a gzip file, is read in several chunks and then shared out.
        def read(own: Iterator[Piece]) -> Iterator[pa.Table]:
            held, size = [], 0
            for parse in (parse for piece in own for parse in piece()):
                held.append(batch := parse())
                size += batch.nbytes
                if size > _BYTES_PER_TASK:
                    yield chunks.gathered(held, schema).combine_chunks()
                    held, size = [], 0
            yield chunks.gathered(held, schema).combine_chunks()

        def joined(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
            yield pa.concat_tables(tables)

        pieces = split_large(pieces, self._run_all)
        table = self.stored(self.context.parallelize(pieces, max(1, len(pieces))).mapPartitions(read), schema)
        wanted = self.tasks(self.load(table.rows, table.width()))
        too_large = self.load(max(table.sizes), table.width()) > 2
        if too_large or len(pieces) > 4 * max(wanted, self.parallelism):
            return table.recut(wanted)
        return table.with_chunks(table.rdd.mapPartitions(joined))

    def _run_all(self, function: Callable[[Any], Any], items: list[Any]) -> list[Any]:
        return collect(self.context.parallelize(items, len(items)).map(function))

    def close(self) -> None:
        with contextlib.suppress(Exception):  # a JVM that has died must not hide the reason
            for rdd in self._kept:
                rdd.unpersist()
