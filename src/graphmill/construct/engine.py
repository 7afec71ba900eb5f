"""What an engine does for the driver: a few operations on ordered tables that may not fit in memory.

A table's order is part of its value, and every operation says what order it gives. So two engines agree
row for row, however they cut the work. An engine never parses, converts or computes a value: the functions
that it is handed do, on Arrow batches. Those can be pickled, may run anywhere and more than once, and a
`GraphmillError` that one raises must reach the driver as it is.

Column names are the driver's own plain identifiers, never the user's, and do not begin with an underscore.
Columns are booleans, signed integers, float32, float64, strings, or lists of these. Keys are int64, or
strings, which compare by their UTF-8 bytes. Keys that meet have the same type.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import pyarrow as pa

Result = TypeVar("Result")
BatchFunction = Callable[[pa.RecordBatch], Any]
Measure = Callable[[pa.RecordBatch], Result]
Merge = Callable[[Result, Result], Result]

# A piece is a file, or a stretch of one. Finding its batches is cheap and goes in order; calling one
# parses it, which may happen on any thread of the same process.
LazyBatch = Callable[[], pa.RecordBatch]
Piece = Callable[[], Iterator[LazyBatch]]


@dataclass(frozen=True)
class Part:
    """A run of consecutive rows, which becomes one file of each output."""

    index: int
    first_row: int
    rows: int


WritePart = Callable[[Part, Iterator[pa.RecordBatch]], Result]


def cut(rows: int, parts: int) -> list[Part]:
    """Even parts. None is empty, but for the one part of an empty table."""
    parts = max(1, min(parts, rows))
    starts = [rows * index // parts for index in range(parts + 1)]
    return [Part(index, starts[index], starts[index + 1] - starts[index]) for index in range(parts)]


class Table(Protocol):
    """Immutable. Batches taken from it have exactly the types of `schema`, and are never empty."""

    @property
    def schema(self) -> pa.Schema: ...

    @property
    def rows(self) -> int: ...

    def select(self, columns: Mapping[str, str]) -> "Table":
        """Only these columns, as {new name: old name}."""

    def derive(self, columns: Sequence[str], function: BatchFunction, added: pa.Schema) -> "Table":
        """With new columns: `function` turns a batch of `columns` into as many rows of `added`."""

    def number(self, name: str) -> "Table":
        """With a new int64 column that counts the rows from 0."""

    def drop_nulls(self, columns: Sequence[str]) -> "Table":
        """The rows with no null in any of `columns`, in order."""

    def followed_by(self, other: "Table") -> "Table":
        """These rows, then those of a table with the same schema."""

    def sort(self, key: str) -> "Table":
        """Ascending by a key with no nulls. Ties keep their order."""

    def sum_by(self, columns: Sequence[str], function: BatchFunction, schema: pa.Schema) -> "Table":
        """Sums, in no particular order: `function` turns a batch into any number of rows of `schema`.

        Those have no null. Their last column, an int64, is summed for each distinct value of the others.
        """

    def first_of_each(self, key: str, name: str) -> "Table":
        """With a new boolean column: true in the first row of each `key`, and null in its repeats.

        `key` has no nulls.
        """

    def lookup(self, other: "Table", on: Mapping[str, str], bring: Mapping[str, str]) -> "Table":
        """The same rows in the same order, with columns of the row of `other` that has equal keys.

        `on` is {our key: theirs}, and their keys are unique. `bring` is {new name: their column}; it is
        null where nothing matches, and a null matches nothing. Our lone key may be a list, if one int64
        column is brought: each item is then looked up, which gives a list as long, or null for a null.
        """

    def gather(self, other: "Table", position: str, name: str, column: str) -> "Table":
        """With `name`: the int64 `column` of the row of `other` at each `position`. Neither has a null."""

    def fold(self, columns: Sequence[str], summarize: Measure[Result], merge: Merge[Result]) -> Result | None:
        """The merged summaries of all batches, or None if there is no row.

        Summaries are small, and may be merged in any order and grouping.
        """

    def each_part(self, parts: int, columns: Sequence[str], write: WritePart[Result]) -> list[Result]:
        """What `write` returns for each of `cut(rows, parts)`, given that part's rows in order."""


class Engine(Protocol):
    """Made as `with open_engine(...) as engine`. Its tables last until the block ends."""

    @property
    def parallelism(self) -> int:
        """How many tasks run at once."""

    def scan(self, pieces: Sequence[Piece], schema: pa.Schema) -> Table:
        """The rows of the pieces, in order. There may be no piece, and a batch may be empty."""
