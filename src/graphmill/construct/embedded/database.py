"""DuckDB, shut off from the network, asked one query at a time about streams of Arrow batches."""

import concurrent.futures
import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import duckdb
import pyarrow as pa

from ...errors import LimitError, OutputError
from ..engine import Result
from .workers import Workers

_BATCH_ROWS = 1 << 18


class Stream(NamedTuple):
    schema: pa.Schema
    batches: Iterable[pa.RecordBatch]


class Database:
    def __init__(self, workers: Workers, folder: Path, memory: int) -> None:
        self._workers = workers
        self._connection = duckdb.connect(
            config={
                "threads": workers.threads,
                "memory_limit": f"{memory}B",
                "temp_directory": str(folder / "spilled"),
                "preserve_insertion_order": False,
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "python_enable_replacements": False,
            }
        )
        # It cannot know the size of a stream, so joins run as written: the right side is the hash table.
        self._connection.execute("SET disabled_optimizers = 'join_order,build_side_probe_side'")
        self._connection.execute("SET enable_progress_bar = false")

    def close(self) -> None:
        self._connection.close()

    def query(
        self, sql: str, streams: Mapping[str, Stream], consume: Callable[[Iterator[pa.RecordBatch]], Result]
    ) -> Result:
        """`sql` may read each stream once."""
        failures: list[BaseException] = []

        def watched(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            try:
                yield from batches
            except Exception as error:  # DuckDB would pass on only its text
                failures.append(error)
                raise

        def run() -> Result:
            for name, (schema, batches) in streams.items():
                reader = pa.RecordBatchReader.from_batches(schema, watched(batches))
                self._connection.register(name, _Bare(reader))
            result = self._connection.sql(sql)
            fetch = getattr(result, "to_arrow_reader", None) or result.fetch_arrow_reader  # before 1.5
            with fetch(_BATCH_ROWS) as rows:
                return consume(iter(rows))

        running = self._workers.pool.submit(run)
        try:
            with _explained(failures):
                return running.result()
        finally:
            while not running.done():
                self._connection.interrupt()
                concurrent.futures.wait([running], 0.05)


class _Bare:
    """Only the stream. Given PyArrow's reader, DuckDB would add a scanner that reads far ahead."""

    def __init__(self, reader: pa.RecordBatchReader) -> None:
        self._reader = reader

    def __arrow_c_schema__(self) -> object:
        return self._reader.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._reader.__arrow_c_stream__(requested_schema)


@contextlib.contextmanager
def _explained(failures: list[BaseException]) -> Iterator[None]:
    try:
        yield
    except (duckdb.Error, OSError) as error:
        if failures:
            raise failures[0] from None
        cause = str(error).partition("\n")[0]
        if "Out of Memory" in cause:
            raise LimitError(f"raise the memory limit, or use fewer threads ({cause})") from None
        if isinstance(error, duckdb.IOException):
            raise OutputError(f"cannot write temporary files: {cause}") from None
        raise
