"""Opening the engine within a memory limit, and scanning."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from ...runtime.allowance import total_memory
from ...runtime.phases import progress
from ..engine import Piece
from .database import Database
from .segments import Scratch
from .table import EmbeddedTable, Tools
from .workers import Workers

_LIBRARIES = 256 << 20  # Python, Arrow and DuckDB themselves
_FOR_EACH_THREAD = 192 << 20
_DATABASE_SHARE = 0.6  # of the rest; DuckDB does not count the batches that go in and out


@dataclass(frozen=True)
class EmbeddedEngine:
    tools: Tools

    @property
    def parallelism(self) -> int:
        return self.tools.workers.threads

    def scan(self, pieces: Sequence[Piece], schema: pa.Schema) -> EmbeddedTable:
        batches = (parse for piece in pieces for parse in piece())
        segments, rows = [], 0
        for segment in self.tools.workers.in_order(lambda parse: self.tools.scratch.store(parse()), batches):
            segments.append(segment)
            rows += segment.rows
            progress(f"{rows:,} rows")
        return EmbeddedTable(self.tools, schema, segments)


@contextlib.contextmanager
def open_engine(folder: Path, threads: int, memory_limit: int | None = None) -> Iterator[EmbeddedEngine]:
    """`folder` is for temporary files, which the caller removes."""
    room = max((memory_limit or total_memory()) - _LIBRARIES, _FOR_EACH_THREAD)
    workers = Workers(min(threads, room // _FOR_EACH_THREAD))
    with contextlib.closing(Database(workers, folder, int(room * _DATABASE_SHARE))) as database:
        scratch = Scratch(folder)
        try:
            yield EmbeddedEngine(Tools(workers, scratch, database))
        finally:
            workers.stop()
            scratch.close()
