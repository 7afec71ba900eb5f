"""The exact median and mode of each column of a matrix that arrives in batches.

The median is found by radix selection: each pass counts the values in buckets between the bounds, and the
bucket that holds the wanted rank gives the next bounds. Two to five passes settle a single column.
"""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...runtime.arrays import Array
from ..engine import BatchFunction
from .passes import FitJob, Fitter, Pass
from .summaries import Span

_SIGN = np.uint64(1 << 63)
_ALL = np.uint64(2**64 - 1)


def keys(numbers: Array) -> Array:
    """Unsigned integers in the order of these floats. NaN comes first, as 0."""
    bits = (numbers + 0.0).view(np.uint64)
    return np.where(np.isnan(numbers), np.uint64(0), bits ^ np.where(bits >= _SIGN, _ALL, _SIGN))


def signed_keys(numbers: Array) -> Array:
    return (keys(numbers) ^ _SIGN).view(np.int64)


def numbers_of(ordered: Array) -> Array:
    return (ordered ^ np.where(ordered >= _SIGN, _SIGN, _ALL)).view(np.float64)


def medians(job: FitJob, matrix: BatchFunction, present: Array, span: Span) -> Fitter[Array]:
    """The lower middle one of each column's `present` values, which lie in `span`."""
    low, high, rank = keys(span.low), keys(span.high), (present - 1) // 2
    columns = np.arange(len(present))
    buckets = int(np.clip(2**18 // max(len(present), 1), 16, 2**14))
    while (low < high).any():
        counts, bounds = yield Pass((job.column,), partial(_histogram, matrix, low, high, buckets))
        reached = counts.cumsum(axis=1)
        chosen = columns, (reached > rank[:, None]).argmax(axis=1)
        rank = rank - (reached - counts)[chosen]
        low, high = bounds.low[chosen], bounds.high[chosen]
    return numbers_of(low)


def _histogram(
    matrix: BatchFunction, low: Array, high: Array, buckets: int, batch: pa.RecordBatch
) -> tuple[Array, Span]:
    ordered = keys(matrix(batch))
    inside = (ordered >= low) & (ordered <= high)
    return histogram(ordered[inside], np.nonzero(inside)[1], low, high, buckets)


def histogram(kept: Array, stretch: Array, low: Array, high: Array, buckets: int) -> tuple[Array, Span]:
    """The count and the span of the keys in each bucket. Key i lies between the bounds `stretch[i]`."""
    step = (high - low) // np.uint64(buckets) + np.uint64(1)
    bins = stretch * buckets + ((kept - low[stretch]) // step[stretch]).astype(np.int64)
    shape = len(low), buckets
    least, greatest = np.full(shape, _ALL), np.zeros(shape, np.uint64)
    np.minimum.at(least.reshape(-1), bins, kept)
    np.maximum.at(greatest.reshape(-1), bins, kept)
    return np.bincount(bins, minlength=least.size).reshape(shape), Span(least, greatest)


def modes(job: FitJob, matrix: BatchFunction) -> Array:
    """The commonest value of each column, the smallest on ties."""
    best = job.rows.most_common([job.column], partial(_key_counts, matrix), 1).sort_by("group")
    return numbers_of(np.array([int(key) for key in best["key"].to_pylist()], np.uint64))


def _key_counts(matrix: BatchFunction, batch: pa.RecordBatch) -> pa.Table:
    numbers = matrix(batch)
    present = ~np.isnan(numbers)
    pairs = pa.table({"group": np.nonzero(present)[1].astype(np.int32), "key": keys(numbers[present])})
    counted = pairs.group_by(["group", "key"], use_threads=False).aggregate([([], "count_all")])
    # Padded, the keys sort as text in the order of their numbers.
    padded = pc.ascii_lpad(counted["key"].cast(pa.string()), 20, "0")
    return pa.table({"group": counted["group"], "key": padded, "count": counted["count_all"]})
