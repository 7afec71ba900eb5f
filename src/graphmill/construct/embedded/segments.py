"""Rows kept on disk. A column of a segment is loaded only when it is wanted, and without a copy."""

import contextlib
import functools
import itertools
import mmap
import weakref
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ...graph.mapped import hand_back
from ...runtime.arrays import Array

Column = Callable[[], pa.Array]
_KEPT_BYTES = 1 << 25  # of an array that is read at random


@dataclass(frozen=True)
class Segment:
    rows: int
    columns: Mapping[str, Column]

    def load(self, names: Iterable[str]) -> pa.RecordBatch:
        return pa.record_batch({name: self.columns[name]() for name in names})


class Scratch:
    def __init__(self, folder: Path) -> None:
        self._folder, self._numbers = folder, itertools.count()
        self.mappings: weakref.WeakSet[mmap.mmap] = weakref.WeakSet()

    def close(self) -> None:
        """Windows deletes no file that is mapped."""
        for mapping in list(self.mappings):
            with contextlib.suppress(BufferError):  # an error's traceback may hold a view
                mapping.close()

    def new_file(self) -> Path:
        return self._folder / str(next(self._numbers))

    def store(self, batch: pa.RecordBatch) -> Segment:
        columns: dict[str, Column] = {
            field.name: functools.partial(pa.nulls, batch.num_rows, field.type) for field in batch.schema
        }
        filled = batch.select([name for name in columns if batch[name].null_count < batch.num_rows])
        if filled.num_columns:
            path = str(self.new_file())
            with pa.OSFile(path, "wb") as file, pa.ipc.new_file(file, filled.schema) as writer:
                writer.write_batch(filled)
            columns.update({name: functools.partial(_load, path, name) for name in filled.schema.names})
        return Segment(batch.num_rows, columns)


def _load(path: str, name: str) -> pa.Array:
    with pa.memory_map(path) as file:
        return pa.ipc.open_file(file).get_batch(0)[name]


class Scattered:
    """An array on disk, filled in any order. It puts a join's rows back in place without a sort."""

    def __init__(self, scratch: Scratch, length: int, dtype: Any) -> None:
        self._path, self._dtype = scratch.new_file(), np.dtype(dtype)
        with self._path.open("w+b") as file:
            # Written, not just sized: on a full disk that fails here, and not as a signal on some page.
            size, zeros = max(length, 1) * self._dtype.itemsize, bytes(1 << 20)
            for start in range(0, size, len(zeros)):
                file.write(zeros[: size - start])
            file.flush()
            self._map = mmap.mmap(file.fileno(), size)
        scratch.mappings.add(self._map)

    def put(self, positions: Array, values: Any) -> None:
        np.frombuffer(self._map, self._dtype)[positions] = values
        self._let_go()

    def _let_go(self) -> None:
        hand_back(self._map, 0, len(self._map))

    def finish(self) -> None:
        self._map.close()

    def get(self, start: int, count: int) -> Array:
        with pa.memory_map(str(self._path)) as file:
            file.seek(start * self._dtype.itemsize)
            return np.frombuffer(file.read_buffer(count * self._dtype.itemsize), self._dtype)

    def take(self, positions: Array) -> Array:
        """Before `finish`."""
        values = np.frombuffer(self._map, self._dtype).take(positions)
        if len(self._map) > _KEPT_BYTES:
            self._let_go()
        return values
