"""`no-op`: numbers and lists of numbers as they are, and text parsed into them."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...graph.columns import EXACT_INTEGERS
from ..plan import Feature
from . import values
from .columns import NOT_NUMBERS
from .passes import FitJob, Fitter, Pass
from .summaries import Span, Tally
from .times import Times, are_times, not_times

_BLUR = (
    1e-3  # text stays float32 unless that would move a number by more: a millisecond, or a tenth of a cent
)


@dataclass(frozen=True)
class Copy:
    column: str
    item: pa.DataType
    is_vector: bool = False
    separator: str | None = None
    longest: int | None = None

    def __call__(self, batch: pa.RecordBatch) -> pa.Array:
        rows, items = self.parts(batch)
        if items.type == pa.string() and self.item == pa.int64():
            items = values.integers(items)
        elif items.type != self.item:
            items = values.numbers(items)[0].cast(self.item, safe=False)
        return items if rows is None else values.with_items(rows, items)

    def parts(self, batch: pa.RecordBatch) -> tuple[pa.Array | None, pa.Array]:
        """The lists, if it has any, and all their items."""
        if not self.is_vector:
            return None, batch[self.column]
        rows = values.truncated(values.split(batch[self.column], self.separator), self.longest)
        return rows, rows.flatten()


class _Found(NamedTuple):
    readable: int
    lengths: Span
    blurred: int  # values that float32 would move by more than _BLUR
    not_int64: int
    unreadable: Tally
    missing: Tally
    huge: Tally  # for float32
    too_long: Tally  # integers beyond int64
    long: Tally  # integers that float64 may round


def fit(job: FitJob, feature: Feature) -> Fitter[None]:
    options, is_list = feature.options, pa.types.is_list(job.kind)
    stored, dtype = job.kind.value_type if is_list else job.kind, options["out_dtype"]
    item = stored if values.is_number(stored) and not dtype else pa.type_for_alias(dtype or "float32")
    is_vector = is_list or (stored == pa.string() and options["separator"] is not None)
    copy = Copy(job.column, item, is_vector, options["separator"], options["truncate_dim"])
    found = _Found(*(yield Pass((job.column,), partial(_summarise, copy, job.rows.forward))))
    if found.missing.count:
        job.notice(f'column "{job.column}" keeps its missing values, in {found.missing.count:,} of the rows')
    if found.unreadable.count and not is_vector:
        times, others = yield Pass((job.column,), partial(_count_times, job.column, job.rows.forward))
        if times > found.readable:
            job.report(others, "[value is not a time|values are not times]", loss="value")
            _write_times(job, feature, found.missing)
            return
    if found.unreadable.count and not found.readable:
        raise job.error(
            f'has no number, only text such as "{found.unreadable.samples[0][1]}"; give the feature a '
            "separator or a transformation such as categorical, or write dates as 2024-01-31"
        )
    if dtype and found.huge.count:
        value = found.huge.samples[0][1]
        raise job.error(f'holds "{value}", which is too large for float32; set out_dtype to float64')
    if not dtype and found.too_long.count:
        value = found.too_long.samples[0][1]
        raise job.error(f'holds "{value}", which is too long for int64; set out_dtype to float64 to round it')
    if not dtype and found.long.count and (found.missing.count or found.not_int64):
        job.doubt(
            f'column "{job.column}" has gaps or fractions, so a graph holds it as floats, which would round '
            f'"{found.long.samples[0][1]}"; set out_dtype to float64 to allow that'
        )
    if not dtype and found.blurred:
        copy = replace(copy, item=pa.float64() if found.not_int64 else pa.int64())
    job.report(found.unreadable, NOT_NUMBERS, loss="value")
    width = int(np.maximum(found.lengths.high, 0)) if is_vector else 1
    if found.lengths.low < width:
        told = f'column "{job.column}" has vectors of {found.lengths.low:.0f} to {width} numbers'
        job.doubt(f"{told}, and no graph can be read until all are as long; see truncate_dim")
    job.write(feature.name, pa.list_(copy.item) if is_vector else copy.item, copy, width=width)


def _write_times(job: FitJob, feature: Feature, missing: Tally) -> None:
    times = Times(job.column, feature.options["time_unit"], job.described)
    if times.unit == "ns" and missing.count and not feature.options["out_dtype"]:
        job.doubt(
            f'column "{job.column}" has gaps, so a graph holds it as floats, which would round nanoseconds; '
            "set out_dtype to float64 to allow that"
        )
    if times.unit != "s":
        job.fitted = {"time_unit": times.unit}
    job.write(feature.name, pa.int64(), times)


def _count_times(column: str, forward: int, batch: pa.RecordBatch) -> tuple[int, Tally]:
    text = batch[column]
    return are_times(text).true_count, Tally.of(batch, column, not_times(text), forward)


def _summarise(copy: Copy, forward: int, batch: pa.RecordBatch) -> tuple[Any, ...]:
    rows, items = copy.parts(batch)
    numbers, unreadable = values.numbers(items)
    missing = values.flags(numbers.is_null(nan_is_null=True))
    readable = len(missing) - int(np.count_nonzero(missing))
    if unreadable is not None:
        missing = missing & ~unreadable
    blurred, not_int64, huge, too_long, long = 0, 0, None, None, None
    if copy.item == pa.float32() and items.type != copy.item:
        wide = values.floats(numbers)
        size = np.abs(wide)
        with np.errstate(all="ignore"):
            blurred = int(np.count_nonzero(np.abs(wide.astype(np.float32) - wide) > _BLUR))
        blurred += int(np.count_nonzero((size >= EXACT_INTEGERS) & (size < 2.0**63)))  # float64 hides it
        not_int64 = int(np.count_nonzero((np.floor(wide) < wide) | (size >= 2.0**63)))
        huge = np.isfinite(wide) & (size >= 2.0**128 - 2.0**103)  # rounds to infinity
        if items.type == pa.string() and (long := size >= EXACT_INTEGERS).any():
            long &= values.flags(pc.match_substring_regex(items, r"^[\s+-]*\d+\s*$"))
            too_long = long & (size >= 2.0**63)
    elif items.type == pa.int64():
        long = np.abs(values.floats(numbers)) >= EXACT_INTEGERS
    marks: list[Any] = [unreadable, missing, huge, too_long, long]
    lengths = Span.of(np.ones(1))
    if rows is not None:
        null = values.flags(rows.is_null())
        lengths = Span.of(values.lengths(rows).astype(np.float64), ~null)
        marks = [values.any_in_row(rows, marked) for marked in marks]
        marks[1] |= null
    tallies = [Tally.of(batch, copy.column, marked, forward) for marked in marks]
    return readable, lengths, blurred, not_int64, *tallies
