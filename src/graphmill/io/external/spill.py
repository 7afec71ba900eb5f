"""A reader's columns on disk, and the numbering of the ids among them."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...graph.grouping import take
from ...graph.ids import IdColumn, Ids, is_text, joined, same_type
from ...graph.open_files import File
from ...graph.stored import Budget, StoredArray
from ...runtime.arrays import Array, index_dtype

_TABLE_BYTES = 8  # for each integer between the least id and the greatest
_HASHED_BYTES = 128  # for each text id, beside copies of its characters
_SORTED_BYTES = 32


class Spill:
    """A column of numbers or text that grows by parts, as `bulk.Column` does, but in a temporary file."""

    def __init__(self, _dtype: Any = None) -> None:
        self._file, self._end = File.scratch(), 0
        self._parts: list[tuple[int, int, np.dtype[Any] | None]] = []  # offset, bytes, type (None for text)
        self.rows = 0
        self.extremes: list[int] = []

    @property
    def has_text(self) -> bool:
        return any(dtype is None for *_, dtype in self._parts)

    def append(self, part: Any) -> None:
        if len(part) == 0:
            return
        data = np.frombuffer(_text_batch(part).serialize(), np.uint8) if is_text(part) else part
        self._file.write(self._end, data)
        self._parts.append((self._end, data.nbytes, None if is_text(part) else part.dtype))
        self._end, self.rows = self._end + data.nbytes, self.rows + len(part)
        if not is_text(part) and part.dtype.kind in "iu":
            known = [int(part.min()), int(part.max()), *self.extremes]
            self.extremes = [min(known), max(known)]

    def parts(self) -> Iterator[Any]:
        for offset, size, dtype in self._parts:
            data = self._file.read(offset, size, np.uint8)
            if dtype is None:
                import pyarrow as pa

                yield pa.ipc.read_record_batch(pa.py_buffer(data), _text_batch([]).schema).column(0)
            else:
                yield data.view(dtype)

    def batches(self, budget: Budget) -> Iterator[IdColumn]:
        """Ids, joined into batches. Those of text are larger, since each pays for hashing all known ids."""
        waiting, held, size = [], 0, budget.batch(4) * (2 if self.has_text else 1)
        for part in self.parts():
            waiting.append(part)
            if (held := held + part.nbytes) >= size:
                yield _joined(waiting)
                waiting, held = [], 0
        if waiting:
            yield _joined(waiting)


def _text_batch(column: Any) -> Any:
    import pyarrow as pa

    return pa.record_batch([column], pa.schema({"text": pa.large_string()}))


def _joined(parts: list[IdColumn]) -> IdColumn:
    if any(map(is_text, parts)):
        import pyarrow as pa

        pa.default_memory_pool().release_unused()  # or the last batch's hash table stays resident
    return joined(parts)


def _ascending_distinct(values: Array) -> Array:
    values.sort()
    return values[np.append(True, values[1:] != values[:-1])]


def _dense_range(ends: list[Spill], budget: Budget) -> range | None:
    """The integers from the least id to the greatest, if a table of them fits."""
    extremes = [extreme for end in ends for extreme in end.extremes]
    if any(end.has_text for end in ends) or max(extremes, default=0) >= 2**63 - 1:
        return None
    low, high = min(extremes, default=0), max(extremes, default=-1) + 1
    return range(low, high) if high - low <= min(budget.spare // (2 * _TABLE_BYTES), 2**31 - 1) else None


def distinct_ids(ends: list[Spill], budget: Budget) -> IdColumn:
    """The ids that appear; ascending if they are integers."""
    if (span := _dense_range(ends, budget)) is not None:
        present = np.zeros(len(span), np.bool_)
        for part in (part for end in ends for part in end.parts()):
            present[np.subtract(part, span.start, dtype=np.int64)] = True
        ids = np.flatnonzero(present)
        return np.add(ids, span.start, out=ids)
    known: IdColumn = np.empty(0, np.int64)
    for batch in (batch for end in ends for batch in end.batches(budget)):
        known = _joined([known, batch])
        known = known.unique() if is_text(known) else _ascending_distinct(known)
        size = len(known) * _HASHED_BYTES + 4 * known.nbytes if is_text(known) else len(known) * _SORTED_BYTES
        budget.require(size, f"the first {len(known):,} ids")
    return known


def in_order(ids: IdColumn) -> Ids:
    return Ids(ids.sort() if is_text(ids) else ids if (ids[:-1] <= ids[1:]).all() else np.sort(ids))


def _positions_in(ids: IdColumn, batch: IdColumn) -> Array:
    if is_text(ids):
        import pyarrow.compute as pc

        return pc.index_in(same_type([batch, ids])[0], ids).to_numpy()
    if is_text(batch):  # integers that need all 64 bits
        batch = batch.cast("uint64").to_numpy()
    order, positions = np.argsort(batch), np.empty(len(batch), index_dtype(len(ids)))
    positions[order] = np.searchsorted(ids, batch[order].astype(ids.dtype))  # in order, for the cache
    return positions


def numbered(ends: list[Spill], ids: Ids, budget: Budget) -> list[StoredArray]:
    """Each of `ends` as positions in `ids`. The list is emptied, to free the files."""
    span, table, columns = _dense_range(ends, budget), None, []
    if span and len(span) > len(ids):
        table = np.empty(len(span), np.int32)
        table[ids.column - span.start] = np.arange(len(ids), dtype=np.int32)
    while ends:
        columns.append(StoredArray.scratch(index_dtype(len(ids))))
        for batch in ends.pop(0).batches(budget):
            if span:
                slots = np.subtract(batch, span.start, dtype=np.int64)
                columns[-1].append(slots if table is None else take(table, slots))
            else:
                columns[-1].append(_positions_in(ids.column, batch))
    return columns
