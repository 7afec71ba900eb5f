"""A stable sort, by a vertex, of more records than fit in memory.

The keys are counted, and cut into buckets that each fit. Every batch is then written to its buckets' places
in a temporary file, and each bucket is read back and given a counting sort.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from ...graph.block_table import Intervals, interval_at, intervals_of
from ...graph.grouping import Grouping
from ...graph.stored import Budget, StoredArray
from ...runtime.arrays import Array, frozen
from ...runtime.parallel import parallel
from ...runtime.phases import progress

Records = Sequence[Array]  # columns of one length; the first is the key
Batches = Callable[[], Iterable[Records]]
_WORKING_BYTES = 8  # for each record, beside its own


def batch_size(budget: Budget, dtypes: Iterable[Any]) -> int:
    return budget.batch(_WORKING_BYTES + sum(np.dtype(dtype).itemsize for dtype in dtypes))


def batches_of(columns: Sequence[StoredArray], size: int) -> Iterator[Records]:
    return zip(*(column.batches(size) for column in columns), strict=True)


def written(batches: Iterable[Records], dtypes: Iterable[Any]) -> list[StoredArray]:
    columns = [StoredArray.scratch(dtype) for dtype in dtypes]
    for records in batches:
        for column, values in zip(columns, records, strict=True):
            column.append(values)
    return columns


def runs(offsets: Array, size: int) -> Array:
    """Bounds of runs of groups. A run has at most `size` groups, and `size` items unless it is one group."""
    bounds = [0]
    while (first := bounds[-1]) < len(offsets) - 1:
        fitting = int(np.searchsorted(offsets, offsets[first] + size, side="right")) - 1
        bounds.append(min(max(fitting, first + 1), first + size))
    return np.array(bounds)


def distribute(records: Records, starts: Array, cursors: Array, columns: Sequence[StoredArray]) -> None:
    """Write each group of `records`, which begin at `starts`, at that group's cursor, and move it on."""
    for group in np.flatnonzero(np.diff(starts)).tolist():
        for column, values in zip(columns, records, strict=True):
            column.write(int(cursors[group]), values[starts[group] : starts[group + 1]])
    cursors += np.diff(starts)


@parallel
def _find_buckets(start: int, stop: int, keys: Array, buckets: Intervals, out: Array) -> None:
    for item in range(start, stop):
        out[item] = interval_at(buckets, keys[item])


class Sorted:
    """`batches` is called twice. Keys lie in [0, groups), and group k starts at `offsets[k]`."""

    def __init__(self, batches: Batches, dtypes: Sequence[Any], groups: int, size: int) -> None:
        self.offsets, self._size = np.zeros(groups + 1, np.int64), size
        for keys, *_ in batches():
            np.add.at(self.offsets[1:], keys, 1)
        np.cumsum(self.offsets, out=self.offsets)
        self._bounds, self._columns = runs(self.offsets, size), [StoredArray.scratch(one) for one in dtypes]
        buckets, cursors, done = intervals_of(self._bounds), self.offsets[self._bounds[:-1]], 0
        for records in batches():
            found = np.empty(len(records[0]), np.int32)
            _find_buckets(len(found), frozen(records[0]), buckets, found)
            grouping, done = Grouping(found, len(cursors), consume=True), done + len(found)
            distribute([*map(grouping.arrange, records)], grouping.offsets, cursors, self._columns)
            progress(f"sorting {done:,} of {self.offsets[-1]:,}")

    def batches(self, *, whole_groups: bool = False) -> Iterator[Records]:
        """The records in order. Unless `whole_groups`, a group too large for a batch comes in several."""
        for low, high in pairwise(self._bounds.tolist()):
            first, last = self.offsets[[low, high]].tolist()
            step = max(last - first, 1) if whole_groups else self._size
            for start in range(first, last, step):
                records = [column[start : min(start + step, last)] for column in self._columns]
                if high - low > 1:
                    grouping = Grouping(records[0] - records[0].dtype.type(low), high - low, consume=True)
                    records = [*map(grouping.arrange, records)]
                    del grouping
                yield records
        self._columns = []
