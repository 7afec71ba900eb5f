"""What the transformations give back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import pyarrow as pa

from ..engine import BatchFunction
from ..plan import RESERVED, PlannedTable

# Every batch has this int64 column: each row's position in the output, from 0.
ROW = f"{RESERVED}row"
# What a fault costs: a whole value, an item that its list can do without, or nothing, where there was a gap.
Loss = Literal["value", "item"] | None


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
    loss: Loss


@dataclass(frozen=True)
class Fitted:
    """A table, ready to write. All after `new_values` is for the JSON files."""

    table: PlannedTable
    outputs: tuple[Output, ...] = ()
    problems: tuple[Problem, ...] = ()
    notices: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()  # as a plan's
    new_values: Mapping[str, int] = field(default_factory=dict)  # that a given vocabulary lacks, by name
    sizes: Mapping[str, int] = field(default_factory=dict)
    saved: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    label_maps: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    label_properties: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    record: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # its "features" and "labels"
