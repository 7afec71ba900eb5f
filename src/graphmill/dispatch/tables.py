"""What dispatch reads: for each type, columns that give their rows a batch at a time."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..io.chunked.chunks import BATCH_ROWS, Chunk, NumpyChunk, batch_rows
from ..io.chunked.columns import Column
from ..io.chunked.names import Kind
from ..runtime.arrays import Array

TASK_ROWS = 1 << 20
_TASK_ROWS_FOR_EACH_PART = 1 << 11


@dataclass(frozen=True)
class TypeTable:
    kind: Kind
    rows: int
    features: dict[str, Column]
    ends: Column | None = None  # for an edge type
    negatives: tuple[str, ...] = ()  # the features that hold ids of the destination type

    def stretches(self, least_rows: int) -> list[range]:
        """Rows to read separately. None is shorter than a piece of a file, so no file is read often."""
        columns = [*filter(None, [self.ends]), *self.features.values()]
        least = max([least_rows, *(rows for column in columns for rows in column.pieces)])
        pieces = columns[0].pieces if columns else [least] * (self.rows // least)
        cuts = [0]
        for cut in itertools.accumulate(pieces):
            if cut - cuts[-1] >= least:
                cuts.append(cut)
        return [range(*pair) for pair in itertools.pairwise([*cuts, self.rows]) if pair[0] < pair[1]]

    def on_disk(self, paths: Iterator[Path]) -> "TypeTable":
        """With what is in memory saved to `paths`, for other processes to read."""

        def saved(column: Column) -> Column:
            if not isinstance(column, ArrayColumn):
                return column
            np.save(path := next(paths), column.array)
            return Column([NumpyChunk(path)])

        features = {name: saved(column) for name, column in self.features.items()}
        return dataclasses.replace(self, features=features, ends=self.ends and saved(self.ends))


def tasks_of(tables: Sequence[TypeTable], parts: int) -> list[tuple[TypeTable, range]]:
    least = max(TASK_ROWS, min(4 * TASK_ROWS, parts * _TASK_ROWS_FOR_EACH_PART))
    return [(table, rows) for table in tables for rows in table.stretches(least)]


class _ArrayChunk(Chunk):
    def __init__(self, array: Array) -> None:
        self._array, self.rows, self.dtype, self.shape = array, len(array), array.dtype, array.shape[1:]
        self.pieces = [min(BATCH_ROWS, self.rows - at) for at in range(0, self.rows, BATCH_ROWS)]

    def batches(self, start: int, stop: int, like: Array, fill: float) -> Iterator[Array]:
        step = batch_rows(like.shape[1:], like.dtype)
        return (self._array[at : min(at + step, stop)] for at in range(start, stop, step))


class ArrayColumn(Column):
    def __init__(self, array: Array) -> None:
        super().__init__([_ArrayChunk(array)])
        self.array = array
