"""Routed rows on disk, so that each part can be read back by itself, in the order of its rows."""

import math
import threading
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..errors import OutputError
from ..runtime.arrays import Array
from .routing import Routed, Stream

_READ_BYTES = 1 << 19


class _Run(NamedTuple):
    first_row: int
    position: int
    offsets: Array


class RoutedRows:
    """Threads may add at the same time, and in any order. `seal` comes between adding and reading."""

    def __init__(self, path: Path) -> None:
        self._path, self._file, self._lock = path, path.open("xb"), threading.Lock()
        self._runs: dict[Stream, list[_Run]] = defaultdict(list)
        self._forms: dict[Stream, tuple[np.dtype[Any], tuple[int, ...]]] = {}
        self.is_cancelled = False  # how another thread stops whatever is adding or reading

    def __enter__(self) -> "RoutedRows":
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._file.close()
        finally:
            self._path.unlink(missing_ok=True)

    def add(self, routed: Routed) -> None:
        with self._lock:
            if self.is_cancelled:
                raise CancelledError
            self._forms[routed.stream] = routed.values.dtype, routed.values.shape[1:]
            self._runs[routed.stream].append(_Run(routed.first_row, self._file.tell(), routed.offsets))
            self._file.write(routed.values.ravel().data)

    def seal(self) -> None:
        self._file.close()
        for runs in self._runs.values():
            runs.sort(key=lambda run: run.first_row)

    def counts(self, stream: Stream, parts: int) -> Array:
        return sum((np.diff(run.offsets) for run in self._runs.get(stream, ())), np.zeros(parts, np.int64))

    def batches(self, stream: Stream, part: int) -> Iterator[Array]:
        if stream not in self._forms:
            return
        dtype, shape = self._forms[stream]
        row_bytes, spans, rows = dtype.itemsize * math.prod(shape), [], 0
        with self._path.open("rb", buffering=0) as file:
            for run in self._runs[stream]:
                start, stop = run.offsets[part : part + 2].tolist()
                if start < stop:
                    spans.append((run.position + start * row_bytes, (stop - start) * row_bytes))
                    rows += stop - start
                if rows * row_bytes >= _READ_BYTES or (rows and run is self._runs[stream][-1]):
                    yield self._read(file, spans, np.empty((rows, *shape), dtype))
                    spans, rows = [], 0

    def _read(self, file: Any, spans: list[tuple[int, int]], batch: Array) -> Array:
        if self.is_cancelled:
            raise CancelledError
        free = batch.reshape(-1).view(np.uint8).data
        for position, size in spans:
            file.seek(position)
            if file.readinto(free[:size]) != size:
                raise OutputError(f"the scratch file {self._path} was cut short")
            free = free[size:]
        return batch
