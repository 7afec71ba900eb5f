"""Dispatch on Spark: tasks route stretches of rows, a shuffle gathers them, and one task writes each part.

As for GSPartition, every executor must see the input and the output at the same paths.
"""

import functools
import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..construct.spark.jobs import collect
from ..errors import OutputError
from ..io.distdgl.book import Book
from ..runtime.arrays import Array
from ..runtime.phases import phase
from ..runtime.scratch import temporary_folder
from .routing import Numbering, Routed, count_edges, make_book, route
from .spill import RoutedRows
from .tables import TypeTable, tasks_of
from .writer import PartWriter, Written

Task = tuple[int, range]  # an index into the tables, and rows


def _count(shared: Any, task: Task) -> tuple[int, Array]:
    tables, numbering = shared.value
    return task[0], count_edges(tables[task[0]], task[1], numbering)


def _pieces(shared: Any, task: Task) -> Iterator[tuple[int, Routed]]:
    tables, numbering = shared.value
    for routed in route(tables[task[0]], task[1], numbering):
        for part in np.flatnonzero(np.diff(routed.offsets)).tolist():
            values = routed.values[routed.offsets[part] : routed.offsets[part + 1]]
            yield part, routed._replace(offsets=np.array([0, len(values)]), values=values)


def _write(
    shared: Any, scratch: Path, part: int, pieces: Iterable[tuple[int, Routed]]
) -> list[tuple[Path, Written]]:
    """Into a folder of this attempt's own, as Spark may run a task again, or twice at once."""
    if not scratch.is_dir():
        raise OutputError(
            f"an executor cannot see {scratch.parent}; write to a folder that all machines share"
        )
    folder = scratch / f"part{part}-{os.urandom(6).hex()}"
    try:
        with temporary_folder("dispatch") as own, RoutedRows(Path(own, "rows")) as spill:
            for _, routed in pieces:
                spill.add(routed)
            spill.seal()
            writer = PartWriter(*shared.value)
            return [(folder, writer.write(folder, part, functools.partial(spill.batches, part=0)))]
    except OSError as error:
        raise OutputError(f"an executor cannot write part {part}: {error}") from None


def dispatch(
    spark: Any, name: str, tables: Sequence[TypeTable], numbering: Numbering, folder: Path, scratch: Path
) -> tuple[Book, list[Written]]:
    context, parts = spark.sparkContext, numbering.parts
    paths = (scratch / f"{number}.npy" for number in itertools.count())
    tables = [table.on_disk(paths) for table in tables]
    index = {table.kind: at for at, table in enumerate(tables)}
    tasks = [(index[table.kind], rows) for table, rows in tasks_of(tables, parts)]

    def spread(some: list[Task]) -> Any:
        return context.parallelize(some, max(1, min(len(some), 4 * context.defaultParallelism)))

    broadcasts = [context.broadcast((tables, numbering))]
    try:
        with phase("count edges"):  # a part's global edge ids depend on the sizes of those before it
            counting = spread([task for task in tasks if tables[task[0]].ends])
            counts = {table.kind: np.zeros(parts, np.int64) for table in tables if table.ends}
            for at, counted in collect(counting.map(functools.partial(_count, broadcasts[0]))):
                counts[tables[at].kind] += counted
        book = make_book(name, numbering, counts)
        broadcasts.append(context.broadcast((book, tables)))
        with phase("shuffle and write parts"):
            shuffled = (
                spread(tasks).flatMap(functools.partial(_pieces, broadcasts[0])).partitionBy(parts, int)
            )
            results = collect(
                shuffled.mapPartitionsWithIndex(functools.partial(_write, broadcasts[1], scratch))
            )
    finally:
        for broadcast in broadcasts:
            broadcast.destroy()
    for part, (written, _) in enumerate(results):
        written.rename(folder / f"part{part}")
    return book, [summary for _, summary in results]
