"""`rank-gauss` as a curve from value to rank, which can be saved and applied to rows that it has not seen.

The curve goes through the middle rank of each of some values of the column, its knots. They are found by
counting: a stretch of values that spans too many ranks is cut into buckets, until none does.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ...runtime.arrays import Array
from ..engine import BatchFunction
from . import order
from .passes import FitJob

_EXACT_VALUES = 1 << 14  # with no more in all, every value is a knot
_ERROR_FOR_EACH_POSITION, _LARGEST_ERROR = 1e-3, 0.05
_BUCKETS = 1 << 18  # in one pass
_LARGEST = np.finfo(np.float64).max


class _Stretches(NamedTuple):
    """Of one position's values, in order: the least and the greatest key of each, and how many it has."""

    low: Array
    high: Array
    size: Array


@dataclass(frozen=True)
class Curves:
    """One for each position of a vector."""

    knots: Sequence[Array]
    heights: Sequence[Array]

    @classmethod
    def of(cls, fitted: Mapping[str, Any]) -> "Curves":
        curves, epsilon = fitted["curves"], fitted["epsilon"]
        heights = [gaussian(np.array(one["ranks"]), one["count"], epsilon) for one in curves]
        return cls([np.array(one["values"], np.float64) for one in curves], heights)

    def __call__(self, numbers: Array) -> Array:
        heights = np.zeros(numbers.shape)
        for at, column in enumerate(_finite(numbers).T):
            if len(self.knots[at]):
                heights[:, at] = np.interp(column, self.knots[at], self.heights[at])
        return heights


def gaussian(ranks: Array, count: int, epsilon: float) -> Array:
    from scipy.special import erfinv

    spread = 2 * ranks / (count - 1) - 1 if count > 1 else np.zeros(len(ranks))
    return erfinv(np.clip(spread, epsilon - 1, 1 - epsilon))


def _finite(numbers: Array) -> Array:
    """JSON has no infinity. What is missing ranks lowest."""
    return np.nan_to_num(numbers, nan=-_LARGEST)


def fit(
    job: FitJob, numbers: BatchFunction, width: int, epsilon: float, uniquify: bool
) -> list[dict[str, Any]]:
    """With `uniquify`, a value counts once however often it occurs."""
    look: Any
    if uniquify:
        distinct = job.rows.distinct([job.column], partial(_pairs, numbers))
        look, keys = partial(distinct.fold, ["group", "key"]), partial(_keys_of_pairs, width)
    else:
        look, keys = partial(job.rows.fold, [job.column]), partial(_keys, numbers)
    is_small = job.rows.count * width <= _EXACT_VALUES
    error = 0.0 if is_small else min(_ERROR_FOR_EACH_POSITION * width, _LARGEST_ERROR)
    low, high = order.keys(np.array([-_LARGEST, _LARGEST]))[:, None]
    found = [_Stretches(low, high, np.array([job.rows.count]))] * width
    coarse = [one.size > 0 for one in found]
    while total := sum(map(np.count_nonzero, coarse)):
        ends = [(one.low[chosen], one.high[chosen]) for one, chosen in zip(found, coarse, strict=True)]
        buckets = int(np.clip(_BUCKETS // total, 4, 2**14))
        counted = look(partial(_histograms, keys, ends, buckets), _merged)
        found = list(map(_refined, found, coarse, counted))
        coarse = [_is_coarse(one, epsilon, error) for one in found]
    return [_curve(one, epsilon, error) for one in found]


def _keys(numbers: BatchFunction, batch: pa.RecordBatch) -> list[Array]:
    return list(order.keys(_finite(numbers(batch))).T)


def _pairs(numbers: BatchFunction, batch: pa.RecordBatch) -> pa.RecordBatch:
    keys = order.keys(_finite(numbers(batch))).view(np.int64)
    return pa.record_batch({"group": np.tile(np.arange(keys.shape[1]), len(keys)), "key": keys.ravel()})


def _keys_of_pairs(width: int, batch: pa.RecordBatch) -> list[Array]:
    batch = batch.sort_by("group")
    starts = np.searchsorted(batch["group"].to_numpy(), np.arange(1, width))
    return np.split(batch["key"].to_numpy().view(np.uint64), starts)


def _histograms(
    keys: BatchFunction, ends: Sequence[tuple[Array, Array]], buckets: int, batch: pa.RecordBatch
) -> list[Any]:
    found = []
    for own, (low, high) in zip(keys(batch), ends, strict=True):
        stretch = np.searchsorted(high, own)
        inside = stretch < len(high)
        inside[inside] = low[stretch[inside]] <= own[inside]
        found.append(order.histogram(own[inside], stretch[inside], low, high, buckets))
    return found


def _merged(left: list[Any], right: list[Any]) -> list[Any]:
    return [(one[0] + other[0], one[1] + other[1]) for one, other in zip(left, right, strict=True)]


def _refined(old: _Stretches, coarse: Array, counted: Any) -> _Stretches:
    counts, bounds = counted
    new = (bounds.low, bounds.high, counts)
    both = [np.concatenate([kept[~coarse], cut[counts > 0]]) for kept, cut in zip(old, new, strict=True)]
    return _Stretches(*(one[np.argsort(both[0])] for one in both))


def _is_coarse(found: _Stretches, epsilon: float, error: float) -> Array:
    ends = found.size.cumsum()
    first, last = (gaussian(ranks, int(ends[-1]), epsilon) for ranks in (ends - found.size, ends - 1))
    return (found.low < found.high) & (last - first >= error / 2)


def _curve(found: _Stretches, epsilon: float, error: float) -> dict[str, Any]:
    found = _Stretches(*(one[found.size > 0] for one in found))
    total, last = int(found.size.sum()), found.size.cumsum() - 1
    first = last - found.size + 1
    ranks = np.where(found.low == found.high, (first + last) / 2, [first, last])
    keys, places = np.unique(np.concatenate([found.low, found.high]), return_index=True)
    ranks = ranks.ravel()[places]
    if error and total:  # of the knots at about one height, the first and the last will do
        rises = np.diff(gaussian(ranks, total, epsilon) // (error / 2)) > 0
        kept = np.append(True, rises) | np.append(rises, True)
        keys, ranks = keys[kept], ranks[kept]
    return {"values": order.numbers_of(keys).tolist(), "ranks": ranks.tolist(), "count": total}
