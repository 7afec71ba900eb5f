"""What a task does to one chunk: an Arrow table that fits in its memory. Nothing here knows of Spark."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..transforms.values import with_items

ROW = "_row"
_BATCH_ROWS = 1 << 16
_ODD = np.uint64(0x9E3779B97F4A7C15)


def batches(chunk: pa.Table, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
    for batch in chunk.to_batches(_BATCH_ROWS):
        if batch.num_rows:
            yield batch.select(list(columns))


def gathered(parts: Iterable[pa.RecordBatch], schema: pa.Schema) -> pa.Table:
    return pa.Table.from_batches([one if one.schema == schema else one.cast(schema) for one in parts], schema)


def numbered(chunk: pa.Table, name: str, start: int = 0) -> pa.Table:
    return chunk.append_column(name, pa.array(np.arange(start, start + chunk.num_rows, dtype=np.int64)))


def without_nulls(chunk: pa.Table, columns: Sequence[str]) -> pa.Table:
    for name in columns:
        if chunk[name].null_count:
            chunk = chunk.filter(pc.is_valid(chunk[name]))
    return chunk


def reduced(chunk: pa.Table, how: str) -> pa.Table:
    """The last column's sum or minimum for each distinct value of the others, in a repeatable order."""
    *keys, last = chunk.column_names
    groups = chunk.group_by(keys, use_threads=False).aggregate([(last, how)])
    return groups.select([*keys, f"{last}_{how}"]).rename_columns(chunk.column_names)


def distinct_keys(chunk: pa.Table, on: Mapping[str, str]) -> pa.Table:
    """What a lookup will ask for, under the other table's names."""
    columns = [pc.list_flatten(one) if pa.types.is_list(one.type) else one for one in map(chunk.column, on)]
    keys = pa.table(columns, names=list(on.values())).drop_null()
    return keys.group_by(keys.column_names, use_threads=False).aggregate([])


def matches(keys: pa.Table, other: pa.Table) -> Any:
    """For each row of `keys`, the position of the row of `other` that equals it in those columns, or null."""
    names = keys.column_names
    if len(names) == 1:
        return pc.index_in(keys[0], value_set=other[names[0]].combine_chunks(), skip_nulls=True)
    pairs = numbered(keys, ROW).join(numbered(other.select(names), "_match"), names, use_threads=False)
    return pairs.sort_by(ROW)["_match"]


def looked_up(chunk: pa.Table, other: pa.Table, on: Mapping[str, str], bring: Mapping[str, str]) -> pa.Table:
    keys = chunk.select(list(on)).rename_columns(list(on.values()))
    if pa.types.is_list(keys[0].type):
        lists = keys[0].combine_chunks()
        found = matches(pa.table([lists.flatten()], names=keys.column_names), other)
        ((name, theirs),) = bring.items()
        items = other[theirs].take(found).combine_chunks()
        return chunk.append_column(name, with_items(lists, items))
    found = matches(keys, other)
    for name, theirs in bring.items():
        chunk = chunk.append_column(name, other[theirs].take(found))
    return chunk


def marked(chunk: pa.Table, name: str, rows: np.ndarray) -> pa.Table:
    """With a column that is true in `rows` and null elsewhere."""
    chosen = np.zeros(chunk.num_rows, bool)
    chosen[rows] = True
    return chunk.append_column(name, pa.array(chosen, mask=~chosen))


def split(chunk: pa.Table, targets: np.ndarray) -> Iterator[tuple[int, pa.Table]]:
    """Each target that occurs, with its rows in order."""
    order = np.argsort(targets, kind="stable")
    chunk = chunk.take(order)
    for target, start, count in zip(*np.unique(targets[order], True, return_counts=True), strict=True):
        yield int(target), chunk.slice(start, count)


def by_hash(chunk: pa.Table, keys: Sequence[str], buckets: int) -> Iterator[tuple[int, pa.Table]]:
    """Equal keys, which are not null, get the same bucket on any machine."""
    targets = [np.empty(0, np.int64)]
    for batch in batches(chunk, keys):
        state = np.zeros(batch.num_rows, np.uint64)
        for column in batch.columns:
            state += _digest(column)
            for _ in range(2):
                state *= _ODD
                state ^= state >> np.uint64(32)
        targets.append((state % np.uint64(buckets)).astype(np.int64))
    return split(chunk, np.concatenate(targets))


def by_range(chunk: pa.Table, bounds: pa.Table) -> Iterator[tuple[int, pa.Table]]:
    """A row's bucket is the number of `bounds` that it has reached, comparing their columns in turn."""
    both = pa.concat_tables([bounds, chunk.select(bounds.column_names)])
    order = pc.sort_indices(both, [(name, "ascending") for name in bounds.column_names]).to_numpy()
    targets = np.empty(both.num_rows, np.int64)
    targets[order] = np.cumsum(order < bounds.num_rows)
    return split(chunk, targets[bounds.num_rows :])


def _digest(column: pa.Array) -> np.ndarray:
    if pa.types.is_integer(column.type):
        return column.to_numpy().astype(np.uint64)
    # A polynomial in the string's bytes, modulo 2^64.
    _, offsets, data = (column := column.cast(pa.large_binary())).buffers()
    ends = np.frombuffer(offsets, np.int64, len(column) + 1, column.offset * 8)
    text = np.frombuffer(data or b"", np.uint8)[ends[0] : ends[-1]]
    ends, lengths = ends - ends[0], np.diff(ends)
    powers = np.cumprod(np.full(lengths.max(), _ODD))
    sums = np.zeros(len(text) + 1, np.uint64)
    np.cumsum(text * powers[np.arange(len(text)) - np.repeat(ends[:-1], lengths)], out=sums[1:])
    return np.diff(sums[ends])
