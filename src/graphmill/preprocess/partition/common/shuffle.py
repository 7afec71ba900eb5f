"""Edges in a seeded order, the same in memory and on disk.

Each edge draws one of a few rounds, and keeps its order within that: a shuffle that a counting sort can do.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from ....graph.grouping import Grouping, place, take
from ....runtime.arrays import Array, index_dtype
from .keys import draws
from .source import Column, Source

_ROUNDS = 256


class Shuffle:
    def __init__(self, source: Source, ends: Sequence[Column], key: int) -> None:
        self._source, count = source, len(ends[0])

        def by_round() -> Iterator[list[Array]]:
            first = 0
            for batch in source.batches(ends, "shuffling"):
                edges = range(first, first := first + len(batch[0]))
                yield [
                    draws(key, edges, _ROUNDS),
                    np.arange(edges.start, edges.stop, dtype=dtypes[1]),
                    *batch,
                ]

        if source.budget:
            dtypes = [np.dtype(np.int32), index_dtype(count), ends[0].dtype, ends[1].dtype]
            self._edges, *self._ends = source.grouped(by_round, dtypes, _ROUNDS)[1]
        else:
            rounds = Grouping(draws(key, range(count), _ROUNDS), _ROUNDS, consume=True)
            self._slots, self._ends = rounds.slots, [*map(rounds.arrange, ends)]

    def take_ends(self) -> list[Column]:
        """The shuffled sources and targets. They are handed over, so that they are freed early."""
        ends, self._ends = self._ends, []
        return ends

    def restored(self, values: Column) -> Column:
        """A value for each shuffled edge, in the edges' own order again."""
        source, size = self._source, self._source.batch
        if not source.budget:
            is_reusable = self._slots is not None and self._slots.dtype == values.dtype
            return (
                values
                if self._slots is None
                else take(values, self._slots, self._slots if is_reusable else None)
            )

        def by_batch() -> Iterator[list[Array]]:
            for edges, batch in source.batches([self._edges, values], "sorting"):
                yield [edges // size, edges % size, batch]

        _, columns = source.grouped(
            by_batch, [self._edges.dtype] * 2 + [values.dtype], len(values) // size + 1
        )
        return source.column(
            (place(batch, at) for at, batch in source.batches(columns, "sorting")), len(values)
        )
