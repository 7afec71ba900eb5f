"""A column read as a matrix of numbers, and the statistics that imputers and normalizers need of it."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ...runtime.arrays import Array
from . import order, values
from .passes import FitJob, Fitter, Pass
from .summaries import Span, Tally, exact_sums

NOT_NUMBERS = "[value is not a number|values are not numbers]"


@dataclass(frozen=True)
class Matrix:
    """A row for each row, with NaN for what is missing. A `width` of None is a single number."""

    column: str
    width: int | None = None
    separator: str | None = None
    rounding: str = "float64"

    def __call__(self, batch: pa.RecordBatch) -> Array:
        return self.read(batch)[0]

    def read(self, batch: pa.RecordBatch) -> tuple[Array, Array | None]:
        """Also which rows held text that is no number."""
        if self.width is None:
            numbers, unreadable = values.numbers(batch[self.column])
            return values.floats(numbers)[:, None], unreadable
        rows = values.split(batch[self.column], self.separator)
        filled = values.lengths(rows) > 0
        numbers, unreadable = values.numbers(rows.flatten())
        matrix = np.full((len(rows), self.width), np.nan)
        with np.errstate(over="ignore"):
            matrix[filled] = values.floats(numbers).astype(self.rounding).reshape(filled.sum(), self.width)
        return matrix, values.any_in_row(rows, unreadable)


class Statistics(NamedTuple):
    present: Array  # how many values of each column are not missing
    span: Span  # of the finite ones, like `sums`
    sums: Any
    unreadable: Tally
    missing: Tally
    infinite: Tally


def statistics(job: FitJob, matrix: Matrix, *, sums: bool = False) -> Fitter[Statistics]:
    found = Statistics(*(yield Pass((job.column,), partial(_summarise, matrix, sums, job.rows.forward))))
    job.report(found.unreadable, NOT_NUMBERS, loss="value")
    return found


def _summarise(matrix: Matrix, sums: bool, forward: int, batch: pa.RecordBatch) -> tuple[Any, ...]:
    numbers, unreadable = matrix.read(batch)
    missing, finite = np.isnan(numbers), np.isfinite(numbers)
    infinite: Any = np.isinf(numbers).any(axis=1)
    empty: Any = missing.any(axis=1) if unreadable is None else missing.any(axis=1) & ~unreadable
    return (
        len(numbers) - np.count_nonzero(missing, axis=0),
        Span.of(numbers, finite),
        exact_sums(numbers, finite) if sums else 0,
        Tally.of(batch, matrix.column, unreadable, forward),
        Tally.of(batch, matrix.column, empty, forward),
        Tally.of(batch, matrix.column, infinite, forward),
    )


def require_finite(job: FitJob, found: Statistics, purpose: str) -> None:
    if found.infinite.count:
        raise job.error(f'holds an infinite value, "{found.infinite.samples[0][1]}", so it has no {purpose}')


def imputed(job: FitJob, matrix: Matrix, found: Statistics, imputer: str) -> Fitter[Array | None]:
    """What fills the gaps of each column."""
    if imputer == "none":
        if found.unreadable.count and not (found.present.any() or job.as_gs_processing):
            raise job.error(f'has no number, only text such as "{found.unreadable.samples[0][1]}"')
        return None
    if not job.rows.count or not len(found.present):
        return np.zeros(len(found.present))
    if not found.present.all():
        example = "".join(f', only text such as "{value}"' for _, value in found.unreadable.samples[:1])
        place = f" at position {found.present.argmin()}" if matrix.width else ""
        raise job.error(f"has no number{place} to impute from{example}")
    if imputer == "mean":
        require_finite(job, found, "mean")
        return (found.sums / found.present.astype(object)).astype(np.float64)
    if imputer == "median":
        everything = Span(np.full_like(found.span.low, -np.inf), np.full_like(found.span.high, np.inf))
        span = everything if found.infinite.count else found.span
        fill = yield from order.medians(job, matrix, found.present, span)
    else:
        fill = order.modes(job, matrix)
    if not np.isfinite(fill).all():
        require_finite(job, found, "finite value to impute")
    return fill


def as_stored(fill: Array | None, kind: pa.DataType) -> Array | None:
    """The filled value as a column of this type would hold it."""
    if fill is not None and pa.types.is_integer(kind):
        return np.trunc(fill)
    return fill.astype(np.float32).astype(np.float64) if fill is not None and kind == pa.float32() else fill


def fill_of(job: FitJob) -> Array | None:
    if "fill" not in job.fitted:
        return None
    fill = np.array(job.fitted["fill"], np.float64)
    return as_stored(fill, job.kind) if "fill_as_stored" in job.fitted else fill


def filled(numbers: Array, fill: Array | None) -> Array:
    return numbers if fill is None else np.where(np.isnan(numbers), fill, numbers)


def length_range(job: FitJob, separator: str | None) -> Fitter[tuple[int, int]]:
    """The lengths of the shortest and the longest list that is not empty."""
    span = yield Pass((job.column,), partial(_length_span, job.column, separator))
    return (int(span.low), int(span.high)) if np.isfinite(span.low) else (0, 0)


def _length_span(column: str, separator: str | None, batch: pa.RecordBatch) -> Span:
    lengths = values.lengths(values.split(batch[column], separator))
    return Span.of(lengths.astype(np.float64), lengths > 0)
