"""The Spark engine, which reads pieces on the executors."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from ..engine import Piece
from . import chunks
from .cluster import BYTES_PER_TASK, Cluster
from .csv_ranges import split_large
from .jobs import collect
from .session import spark_session
from .table import SparkTable, stored


@contextlib.contextmanager
def open_engine(master: str | None) -> Iterator["SparkEngine"]:
    with spark_session(master) as spark, contextlib.closing(SparkEngine(spark)) as engine:
        yield engine


class SparkEngine(Cluster):
    def scan(self, pieces: Sequence[Piece], schema: pa.Schema) -> SparkTable:
        # A piece that cannot be split, such as a gzip file, is read in several chunks and then shared out.
        def read(own: Iterator[Piece]) -> Iterator[pa.Table]:
            held, size = [], 0
            for parse in (parse for piece in own for parse in piece()):
                held.append(batch := parse())
                size += batch.nbytes
                if size > BYTES_PER_TASK:
                    yield chunks.gathered(held, schema).combine_chunks()
                    held, size = [], 0
            yield chunks.gathered(held, schema).combine_chunks()

        def joined(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
            yield pa.concat_tables(tables)

        pieces = split_large(pieces, self._run_all)
        table = stored(
            self, self.context.parallelize(pieces, max(1, len(pieces))).mapPartitions(read), schema
        )
        wanted = self.tasks(self.load(table.rows, table.width()))
        too_large = self.load(max(table.sizes), table.width()) > 2
        if too_large or len(pieces) > 4 * max(wanted, self.parallelism):
            return table.recut(wanted)
        return table.with_chunks(table.rdd.mapPartitions(joined))

    def _run_all(self, function: Callable[[Any], Any], items: list[Any]) -> list[Any]:
        return collect(self.context.parallelize(items, len(items)).map(function))
