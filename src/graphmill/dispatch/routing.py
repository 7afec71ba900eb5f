"""The first half of dispatch: read rows once, renumber the vertices in them, and sort them by part.

A vertex goes to its part, and an edge to the part of its destination.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..io.chunked.chunks import BATCH_ROWS, batch_rows
from ..io.chunked.columns import Column
from ..io.chunked.names import Kind, kind_name
from ..io.distdgl.book import Book, Ranges
from ..runtime.arrays import Array, index_dtype
from .tables import TypeTable

ROWS, SOURCES, TARGETS = "/rows", "/sources", "/targets"  # no feature's name has a slash
_ROWS_FOR_EACH_PART = 1 << 11  # in a batch, so that many parts do not mean many tiny pieces
_MOST_BATCHES_JOINED = 16

Stream = tuple[Kind, str]


class Routed(NamedTuple):
    """A batch of one column, sorted by part: part p has `values[offsets[p]:offsets[p + 1]]`."""

    stream: Stream
    first_row: int
    offsets: Array
    values: Array


class _ByPart:
    def __init__(self, owners: Array, parts: int) -> None:
        self.order = np.argsort(owners, kind="stable")
        self.offsets = np.concatenate([[0], np.cumsum(np.bincount(owners, minlength=parts))])

    def routed(self, stream: Stream, first_row: int, values: Array) -> Routed:
        return Routed(stream, first_row, self.offsets, values.take(self.order, axis=0))


class Numbering:
    """Each vertex's part and global id, by type and original id."""

    def __init__(self, owners: Mapping[str, Array], parts: int) -> None:
        self.owners, self.parts = dict(owners), parts
        self.ranges = Ranges(np.stack([np.bincount(own, minlength=parts) for own in owners.values()], axis=1))
        dtype = index_dtype(self.ranges.total)
        self.global_ids: dict[str, Array] = {}
        self._shifts: dict[str, Array] = {}  # for each part: a global id less the id within its type
        for (name, own), starts, counts in zip(
            owners.items(), self.ranges.starts.T, self.ranges.counts.T, strict=True
        ):
            shifts = self._shifts[name] = (starts - (np.cumsum(counts) - counts)).astype(dtype)
            ids = self.global_ids[name] = np.empty(len(own), dtype)
            ids[np.argsort(own, kind="stable")] = np.arange(len(own), dtype=dtype) + np.repeat(shifts, counts)

    def within_type(self, name: str, originals: Array) -> Array:
        """The ids that training sees."""
        return self.global_ids[name][originals] - self._shifts[name][self.owners[name][originals]]


class _Cursor:
    """Gives a column's rows in batches of the caller's sizes."""

    def __init__(self, column: Column, rows: range) -> None:
        self._batches, self._left = column.batches(rows.start, rows.stop), np.empty(0)

    def take(self, count: int) -> Array:
        pieces = []
        while count:
            if not len(self._left):
                self._left = next(self._batches)
            pieces.append(self._left[:count])
            self._left, count = self._left[count:], count - len(pieces[-1])
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)


def stored_dtype(table: TypeTable, name: str, numbering_size: int) -> np.dtype[Any]:
    """A feature's own type, unless it holds ids and is too narrow for the new ones."""
    dtype = table.features[name].dtype
    if name in table.negatives and np.iinfo(dtype).max < numbering_size:
        return np.dtype(np.int64)
    return dtype


def _renumbered(table: TypeTable, name: str, values: Array, numbering: Numbering) -> Array:
    target, is_id = table.kind[2], values >= 0
    if (largest := values.max(initial=0)) >= len(numbering.owners[target]):
        raise InputError(
            f"the hard negatives {name!r} of {kind_name(table.kind)!r} hold {largest}, "
            f"but {target!r} has {len(numbering.owners[target]):,} nodes"
        )
    renumbered = values.astype(stored_dtype(table, name, numbering.ranges.total))
    renumbered[is_id] = numbering.within_type(target, values[is_id])
    return renumbered


def count_edges(table: TypeTable, rows: range, numbering: Numbering) -> Array:
    assert table.ends is not None
    counts, owners = np.zeros(numbering.parts, np.int64), numbering.owners[table.kind[2]]
    for ends in table.ends.batches(rows.start, rows.stop):
        counts += np.bincount(owners.take(ends[:, 1]), minlength=numbering.parts)
    return counts


def route(table: TypeTable, rows: range, numbering: Numbering) -> Iterator[Routed]:
    kind, parts = table.kind, numbering.parts
    joined = min(_MOST_BATCHES_JOINED, 1 + parts * _ROWS_FOR_EACH_PART // BATCH_ROWS)
    edges = None if table.ends is None else _Cursor(table.ends, rows)
    cursors = {name: _Cursor(column, rows) for name, column in table.features.items()}
    for first in rows[:: joined * BATCH_ROWS]:
        count = min(joined * BATCH_ROWS, rows.stop - first)
        if edges is None:
            owners = numbering.owners[kind_name(kind)][first : first + count]
            by_part = _ByPart(owners, parts)
        else:
            sources, targets = edges.take(count).T
            owners = numbering.owners[kind[2]].take(targets)
            by_part = _ByPart(owners, parts)
            yield by_part.routed((kind, SOURCES), first, numbering.global_ids[kind[0]].take(sources))
            yield by_part.routed((kind, TARGETS), first, numbering.global_ids[kind[2]].take(targets))
        originals = (by_part.order + first).astype(index_dtype(table.rows))
        yield Routed((kind, ROWS), first, by_part.offsets, originals)
        for name, column in table.features.items():
            step = joined * batch_rows(column.shape, column.dtype)
            for at in range(0, count, step):
                values = cursors[name].take(min(step, count - at))
                values = _renumbered(table, name, values, numbering) if name in table.negatives else values
                sorter = by_part if step >= count else _ByPart(owners[at : at + step], parts)
                yield sorter.routed((kind, name), first + at, values)


def make_book(name: str, numbering: Numbering, edges: Mapping[Any, Array]) -> Book:
    """`edges` has the count of each edge type in each part."""
    counts = np.array(list(edges.values()), np.int64).reshape(len(edges), numbering.parts).T
    return Book(name, tuple(numbering.owners), tuple(edges), numbering.ranges, Ranges(counts))
