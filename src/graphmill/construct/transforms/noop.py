"""`no-op`: numbers and lists of numbers as they are, and text parsed into them."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from ...runtime.arrays import Array
from ..plan import Feature
from . import values
from .columns import NOT_NUMBERS
from .passes import Fitter, Job, Pass
from .summaries import Span, Tally


@dataclass(frozen=True)
class Copy:
    column: str
    item: pa.DataType
    is_vector: bool = False
    separator: str | None = None
    longest: int | None = None

    def __call__(self, batch: pa.RecordBatch) -> pa.Array:
        rows, items = self.parts(batch)
        if items.type != self.item:
            items = values.numbers(items)[0].cast(self.item, safe=False)
        return items if rows is None else values.with_items(rows, items)

    def parts(self, batch: pa.RecordBatch) -> tuple[pa.Array | None, pa.Array]:
        """The lists, if it has any, and all their items."""
        if not self.is_vector:
            return None, batch[self.column]
        rows = values.split(batch[self.column], self.separator)
        if self.longest is not None:
            keep = values.places(rows) < self.longest
            rows = values.kept_items(rows, rows.flatten(), keep, values.flags(rows.is_null()))
        return rows, rows.flatten()


def fit(job: Job, feature: Feature) -> Fitter[None]:
    options, is_list = feature.options, pa.types.is_list(job.kind)
    stored = job.kind.value_type if is_list else job.kind
    keeps_type = values.is_number(stored) and not options["out_dtype"]
    item = stored if keeps_type else pa.type_for_alias(options["out_dtype"] or "float32")
    is_vector = is_list or (stored == pa.string() and options["separator"] is not None)
    copy = Copy(job.column, item, is_vector, options["separator"], options["truncate_dim"])
    summarise = partial(_summarise, copy, job.rows.forward)
    readable, lengths, unreadable, missing, huge = yield Pass((job.column,), summarise)
    if unreadable.count and not readable:
        raise job.error(
            f'has no number, only text such as "{unreadable.samples[0][1]}"; '
            "give the feature a separator, or a transformation such as categorical"
        )
    if huge.count:
        raise job.error(
            f'holds "{huge.samples[0][1]}", which is too large for float32; set out_dtype to float64'
        )
    job.report(unreadable, NOT_NUMBERS)
    if missing.count:
        job.notice(f'column "{job.column}" keeps its missing values, in {missing.count:,} of the rows')
    width = int(max(lengths.high, 0)) if is_vector else 1
    if lengths.low < width:
        found = f'column "{job.column}" has vectors of {lengths.low:.0f} to {width} numbers'
        job.doubt(f"{found}, and no graph can be read until all are as long; see truncate_dim")
    job.write(feature.name, pa.list_(item) if is_vector else item, copy, width=width)


def _summarise(copy: Copy, forward: int, batch: pa.RecordBatch) -> tuple[Any, ...]:
    rows, items = copy.parts(batch)
    numbers, unreadable = values.numbers(items)
    missing = values.flags(numbers.is_null(nan_is_null=True))
    if unreadable is not None:
        missing = missing & ~unreadable
    huge: Array | None = None
    if copy.item == pa.float32() and items.type != copy.item:
        wide = values.floats(numbers)
        huge = np.isfinite(wide) & (np.abs(wide) >= 2.0**128 - 2.0**103)  # rounds to infinity
    marks: list[Any] = [unreadable, missing, huge]
    lengths = Span.of(np.ones(1))
    if rows is not None:
        null = values.flags(rows.is_null())
        lengths = Span.of(values.lengths(rows).astype(np.float64), ~null)
        marks = [values.any_in_row(rows, marked) for marked in marks]
        marks[1] |= null
    tallies = [Tally.of(batch, copy.column, marked, forward) for marked in marks]
    return len(numbers) - numbers.null_count, lengths, *tallies
