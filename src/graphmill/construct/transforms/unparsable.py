"""Finding the rows whose text should be a number and is none, before any row is numbered."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..plan import Table
from . import values
from .times import TIME

_NUMERIC = ("no-op", "numerical", "multi-numerical", "bucket-numerical")


@dataclass(frozen=True)
class Check:
    """Gives true for a row whose value parses, and null for the others. Batches hold only the column."""

    separator: str | None = None
    longest: int | None = None
    takes_times: bool = False

    def __call__(self, batch: pa.RecordBatch) -> pa.Array:
        rows = values.truncated(values.split(batch[0], self.separator), self.longest)
        items = rows.flatten()
        unreadable = values.numbers(items)[1]
        if unreadable is not None and self.takes_times:
            unreadable &= ~values.flags(pc.match_substring_regex(items, TIME))
        return pa.array(np.ones(batch.num_rows, bool), mask=values.any_in_row(rows, unreadable))


def checks_of(table: Table) -> Iterator[tuple[str, Check]]:
    for feature in table.features:
        if feature.transformation in _NUMERIC:
            separator, longest = map(feature.options.get, ("separator", "truncate_dim"))
            check = Check(separator, longest, feature.transformation == "no-op" and separator is None)
            yield from ((column, check) for column in feature.columns)
    yield from ((label.column, Check()) for label in table.labels if label.task == "regression")
