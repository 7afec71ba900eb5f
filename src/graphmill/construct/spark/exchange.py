"""Moving Arrow tables among tasks. Spark sees a few large records, and never a row."""

import itertools
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa

_BYTES_IN_MEMORY = 1 << 28

Letters = Iterable[tuple[int, pa.Table]]  # (the partition to get it, the rows)


def packed(table: pa.Table) -> bytes:
    """Pickling a slice would copy all of the table that it was cut from."""
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


def sent(rdd: Any, address: Callable[[int, Any], Letters], topic: int = 0) -> Any:
    """The letters that `address(partition, its records)` writes, ready for `delivered`."""

    def post(sender: int, records: Iterator[Any]) -> Iterator[Any]:
        for serial, (target, table) in enumerate(address(sender, records)):
            if table.num_rows:
                yield target, ((topic, sender, serial), packed(table))

    return rdd.mapPartitionsWithIndex(post)


class Inbox:
    """A task's letters, in the order of their senders however they arrived, so a retry sees the same.

    They wait on disk if there are many: the one file of an output may be larger than memory.
    """

    def __init__(self, file: Any, letters: Iterable[Any]) -> None:
        self._file = file
        self._places = sorted((label, file.tell(), file.write(content)) for _, (label, content) in letters)

    def letters(self, topic: int = 0) -> Iterator[tuple[int, pa.Table]]:
        """(sender, rows)"""
        for (its_topic, sender, _), start, size in self._places:
            if its_topic == topic:
                self._file.seek(start)
                yield sender, pa.ipc.open_stream(self._file.read(size)).read_all()

    def table(self, schema: pa.Schema, topic: int = 0) -> pa.Table:
        tables = [table for _, table in self.letters(topic)]
        return pa.concat_tables(tables).combine_chunks() if tables else schema.empty_table()


def delivered(mail: Sequence[Any], partitions: int, receive: Callable[[int, Inbox], Any]) -> Any:
    """An RDD with one record in each partition: what `receive` makes of its letters."""

    def open_inbox(index: int, letters: Iterator[Any]) -> Iterator[Any]:
        folder = os.environ.get("SPARK_LOCAL_DIRS", "").partition(",")[0]
        with tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY, dir=folder or None) as file:
            yield receive(index, Inbox(file, letters))

    everything = mail[0] if len(mail) == 1 else mail[0].context.union(list(mail))
    return everything.partitionBy(partitions, int).mapPartitionsWithIndex(open_inbox)


def starts(sizes: Iterable[int]) -> list[int]:
    """Each partition's first row, and then the number of rows."""
    return list(itertools.accumulate(sizes, initial=0))


def only(records: Iterable[Any]) -> Any:
    """A partition's one record. Spark discards a Python worker that stops short of its input's end."""
    (record,) = records
    return record
