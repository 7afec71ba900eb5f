"""How many of Spark's tasks share some rows, and where their results are kept."""

import contextlib
import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from ...errors import InputError

ROWS_PER_TASK = "spark.graphmill.rowsPerTask"
BYTES_PER_TASK = 128 << 20
_DEFAULT_ROWS = 2_000_000
_SMALLEST_SHARE = 1 / 16  # of a full task: below that, starting it costs more than an idle core
_GUESSED_WIDTH = 16.0


class Cluster:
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
        return max(rows / self._rows_per_task, rows * width / BYTES_PER_TASK)

    def tasks(self, load: float) -> int:
        return max(1, math.ceil(load), min(self.parallelism, int(load / _SMALLEST_SHARE)))

    def keep(self, rdd: Any) -> Any:
        """Computed once, onto the executors' disks. What a lost executor held is computed again."""
        from pyspark import StorageLevel

        self._kept.append(rdd.persist(StorageLevel.DISK_ONLY))
        return rdd

    def close(self) -> None:
        with contextlib.suppress(Exception):  # a JVM that has died must not hide the reason
            for rdd in self._kept:
                rdd.unpersist()


@dataclasses.dataclass(frozen=True)
class Distributed:
    """An RDD with one Arrow chunk in each partition."""

    cluster: Cluster
    rdd: Any
    schema: pa.Schema
    sizes: Sequence[int]
    widths: Mapping[str, float]  # bytes a row, for the columns that have been measured

    @property
    def rows(self) -> int:
        return sum(self.sizes)

    def width(self, columns: Sequence[str] | None = None) -> float:
        return sum(self.widths.get(name, _GUESSED_WIDTH) for name in columns or self.schema.names)

    def load(self, columns: Sequence[str] | None = None) -> float:
        return self.cluster.load(self.rows, self.width(columns))
