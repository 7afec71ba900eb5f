"""A whole array of a chunked graph, across its files, read a bounded batch at a time.

Columns hold no open file and no data, so that they can be sent to other processes.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ...errors import file_error
from ...runtime.arrays import Array
from ...runtime.memory import require_memory
from .chunks import Chunk, CsvChunk
from .integer_text import line_of_row

MISSING = -1  # a class label or a hard negative
_SIDES = ("source", "destination")


class Column:
    """Rows of one type and shape. With `is_index`, a gap among integers is -1; else they turn to floats."""

    def __init__(self, chunks: Sequence[Chunk], *, is_index: bool = False) -> None:
        self._chunks = [chunk for chunk in chunks if chunk.rows] or list(chunks[:1])
        self.rows = sum(chunk.rows for chunk in chunks)
        self.pieces = [rows for chunk in chunks for rows in chunk.pieces]
        self.is_scalar = all(chunk.is_scalar for chunk in self._chunks)
        shaped = [chunk for chunk in self._chunks if chunk.shape is not None]
        self.shape: tuple[int, ...] = (shaped[0].shape or ()) if shaped else (0,)
        for chunk in shaped:
            if chunk.shape != self.shape:
                cause = f"its rows have the shape {chunk.shape}, but those of {shaped[0].path} {self.shape}"
                raise file_error(chunk.path, cause)
        self.dtype: np.dtype[Any] = np.result_type(*(chunk.dtype for chunk in self._chunks), np.bool_)
        self.has_gaps = self._finds_gaps()
        if self.has_gaps:
            self.dtype = np.result_type(self.dtype, np.int8 if is_index else np.float64)

    def _finds_gaps(self) -> bool:
        return any(chunk.has_gaps() for chunk in self._chunks)

    def _located(self, start: int, stop: int) -> Iterator[tuple[Chunk, int, Array]]:
        like = np.empty((0, *self.shape), self.dtype)
        fill = np.nan if self.dtype.kind == "f" else MISSING
        for chunk in self._chunks:
            at, end = max(start, 0), min(stop, chunk.rows)
            for batch in chunk.batches(at, end, like, fill) if at < end else ():
                yield chunk, at, batch
                at += len(batch)
            if at < end:
                raise file_error(chunk.path, f"it ends after {at:,} of its {chunk.rows:,} rows")
            start, stop = start - chunk.rows, stop - chunk.rows

    def batches(self, start: int, stop: int) -> Iterator[Array]:
        return (batch for _, _, batch in self._located(start, stop))

    def read(self, dtype: Any = None, order: Any = "C") -> Array:
        dtype = np.dtype(self.dtype if dtype is None else dtype)
        require_memory(self.rows * math.prod(self.shape) * dtype.itemsize, f"{self.rows:,} rows")
        whole, at = np.empty((self.rows, *self.shape), dtype, order), 0
        for batch in self.batches(0, self.rows):
            whole[at : at + len(batch)] = batch
            at += len(batch)
        return whole


class Ends(Column):
    """A source and a destination in each row, by position, and each within its vertex type."""

    def __init__(self, chunks: Sequence[Chunk], limits: Sequence[tuple[str, int]]) -> None:
        for chunk in chunks:
            if chunk.rows and (chunk.shape != (2,) or chunk.dtype.kind not in "iu"):
                found = f"{chunk.dtype} in rows of shape {chunk.shape}"
                raise file_error(chunk.path, f"edges must be two columns of integers, not {found}")
        super().__init__(chunks)
        self.shape, self.dtype, self._limits = (2,), np.dtype(np.int64), limits

    def _finds_gaps(self) -> bool:
        return False  # one is read as -1, which the check of the range finds

    def batches(self, start: int, stop: int) -> Iterator[Array]:
        for chunk, first, batch in self._located(start, stop):
            for side, ids, (name, count) in zip(_SIDES, batch.T, self._limits, strict=True):
                if ids.min() < 0 or ids.max() >= count:
                    if chunk.has_gaps():
                        raise file_error(chunk.path, "an edge has no source or no destination")
                    at = int(((ids < 0) | (ids >= count)).argmax())
                    cause = f"the {side} is {ids[at]}, but {name!r} has {count:,} nodes, numbered from 0"
                    if isinstance(chunk, CsvChunk):
                        raise file_error(chunk.path, cause, line_of_row(chunk.path, 2, first + at))
                    raise file_error(chunk.path, f"in row {first + at + 1:,} {cause}")
            yield batch
