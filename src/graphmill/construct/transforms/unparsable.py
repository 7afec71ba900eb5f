"""Finding the rows whose text should be a number and is none, before any row is numbered."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ..plan import PlannedTable
from . import values
from .times import not_times

_NUMERIC = ("no-op", "numerical", "multi-numerical", "bucket-numerical")


@dataclass(frozen=True)
class Check:
    """Gives true for a row whose value parses, and null for the others. Batches hold only the column."""

    separator: str | None = None
    longest: int | None = None
    of_times: bool = False

    def __call__(self, batch: pa.RecordBatch) -> pa.Array:
        rows = values.truncated(values.split(batch[0], self.separator), self.longest)
        items = rows.flatten()
        unreadable = not_times(items) if self.of_times else values.numbers(items)[1]
        return pa.array(np.ones(batch.num_rows, bool), mask=values.any_in_row(rows, unreadable))


def checks_of(table: PlannedTable) -> Iterator[tuple[str, tuple[Check, ...]]]:
    """A column with two checks holds whatever most of its rows do."""
    for feature in table.features:
        if feature.transformation in _NUMERIC:
            separator, longest = map(feature.options.get, ("separator", "truncate_dim"))
            takes_times = feature.transformation == "no-op" and separator is None
            numbers = Check(separator, longest)
            checks = (numbers, Check(of_times=True)) if takes_times else (numbers,)
            yield from ((column, checks) for column in feature.columns)
    yield from ((label.column, (Check(),)) for label in table.labels if label.task == "regression")
