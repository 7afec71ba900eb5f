"""What the transformations ask of an engine, and what they give back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, TypeVar

import pyarrow as pa

from ..plan import RESERVED, Table

T = TypeVar("T")

# Every batch has this int64 column: each row's position in the output, from 0.
ROW = f"{RESERVED}row"

BatchFunction = Callable[[pa.RecordBatch], Any]


class Rows(Protocol):
    """The rows that will be written for one `Table`, with its `columns` as they were read.

    Functions given to these methods are picklable. They get batches of any size, in any order, that
    hold at least `columns` and ROW. A column added here can be named in later calls and by an `Output`.
    """

    @property
    def schema(self) -> pa.Schema: ...

    @property
    def count(self) -> int: ...

    @property
    def forward(self) -> int:
        """The rows before the flipped copies of a homogeneous graph; otherwise `count`."""

    def fold(
        self, columns: Sequence[str], summarise: Callable[[pa.RecordBatch], T], merge: Callable[[T, T], T]
    ) -> T | None:
        """Every batch's small summary, merged in any order. None if there was no batch."""

    def most_common(self, columns: Sequence[str], counts: BatchFunction, limit: int) -> pa.Table:
        """`counts` gives a table of `group` (int32), `key` (string) and `count` (int64), with no nulls.

        Sums the counts by group and key, and returns the first `limit` of each group by falling count and
        then by key in code point order, in the same three columns. The order of the result is free.
        """

    def add_rank(self, name: str, columns: Sequence[str], key: BatchFunction) -> None:
        """Adds each row's int64 rank from 0, by `key` (an int64 array with no nulls) and then by ROW."""

    def add_node_ids(self, name: str, columns: Sequence[str], raw_ids: BatchFunction, node_type: str) -> None:
        """`raw_ids` gives a list of strings for each row. Adds their integer ids as a list of int64.

        The order is kept and unknown ids are left out. A row with none may be null or empty.
        """

    def add_listed(self, name: str, files: Sequence[str], columns: Sequence[str]) -> None:
        """Adds a boolean: whether these Parquet files list the row's raw id, or its (source, destination).

        A flipped copy has the value of its original.
        """


@dataclass(frozen=True)
class Output:
    """One column to write: `apply(batch)` is an array of `type` with a value for each row of the batch."""

    name: str  # its key in metadata.json
    column: str  # its name in the Parquet files
    role: Literal["feature", "label", "mask"]
    type: pa.DataType
    inputs: tuple[str, ...]  # what `apply` reads besides ROW
    apply: BatchFunction
    width: int = 1

    @property
    def flat(self) -> bool:
        """Whether its files carry the schema metadata `shape`, which DistDGL's tools read."""
        return self.role != "feature" and not pa.types.is_list(self.type)


@dataclass(frozen=True)
class Problem:
    """Values that could not be used as they are. `cause` reads well after the count."""

    column: str
    cause: str
    count: int
    samples: tuple[tuple[int, str], ...]  # (ROW, value) of the first few


@dataclass(frozen=True)
class Fitted:
    """A table, ready to write. All after `doubts` is for the JSON files."""

    table: Table
    outputs: tuple[Output, ...] = ()
    problems: tuple[Problem, ...] = ()
    notices: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()  # as a plan's
    sizes: Mapping[str, int] = field(default_factory=dict)
    saved: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    label_maps: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    label_properties: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
