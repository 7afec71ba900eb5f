"""Dispatch on this machine: one pass routes the rows to a scratch file, and then each part is written."""

import functools
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import TypeVar

from ..io.distdgl.book import Book
from ..runtime.phases import phase, progress
from ..runtime.threads import get_threads
from .routing import ROWS, Numbering, make_book, route
from .spill import RoutedRows
from .tables import TypeTable, tasks_of
from .writer import PartWriter, Written

Item = TypeVar("Item")
Result = TypeVar("Result")
_MOST_THREADS = 8  # each holds batches and a table of the vertices, and the disk sets the pace


def _on_threads(work: Callable[[Item], Result], items: Sequence[Item], spill: RoutedRows) -> list[Result]:
    with ThreadPoolExecutor(min(get_threads(), _MOST_THREADS)) as pool:
        try:
            futures = [pool.submit(work, item) for item in items]
            for done, future in enumerate(as_completed(futures), 1):
                future.result()
                progress(f"{done:,} of {len(items):,}")
        except BaseException:
            spill.is_cancelled = True
            pool.shutdown(cancel_futures=True)
            raise
    return [future.result() for future in futures]


def dispatch(
    name: str, tables: Sequence[TypeTable], numbering: Numbering, folder: Path, scratch: Path
) -> tuple[Book, list[Written]]:
    own = threading.local()

    def add(task: tuple[TypeTable, range]) -> None:
        for routed in route(*task, numbering):
            spill.add(routed)

    def write(part: int) -> Written:
        if not hasattr(own, "writer"):
            own.writer = PartWriter(book, tables)
        return own.writer.write(folder / f"part{part}", part, functools.partial(spill.batches, part=part))

    with RoutedRows(scratch / "rows") as spill:
        with phase("route rows"):
            _on_threads(add, tasks_of(tables, numbering.parts), spill)
            spill.seal()
        counts = {one.kind: spill.counts((one.kind, ROWS), numbering.parts) for one in tables if one.ends}
        book = make_book(name, numbering, counts)
        with phase("write parts"):
            return book, _on_threads(write, range(numbering.parts), spill)
