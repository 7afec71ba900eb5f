"""Reading a large array that is mapped from a file, without letting it become resident.

A page of a mapping stays in the process once it has been touched. So such an array is read a window at a
time, and each window is handed back to the system, which keeps it in its cache only while there is room.
A mapping shows whatever is written over its file, so the file is looked at before and after each reading.
"""

import contextlib
import mmap
import weakref
from collections.abc import Iterator, Mapping
from itertools import pairwise
from types import MappingProxyType
from typing import Any

import numpy as np

from ..runtime.arrays import Array
from .open_files import File
from .packed import PackedMatrix

LARGE = 1 << 26  # bytes; a smaller array may as well stay
_WINDOW = 1 << 23
_REACH = 1 << 21  # touching one byte can map a whole huge page
_files: weakref.WeakKeyDictionary[mmap.mmap, File] = weakref.WeakKeyDictionary()


def _owner(values: Any) -> Any:
    while isinstance(values, np.ndarray | memoryview):
        base = values.obj if isinstance(values, memoryview) else values.base
        if base is None:
            break
        values = base
    return values


def watch(values: Array, file: File) -> Array:
    """Note which file `values` is mapped from."""
    _files[_owner(values)] = file
    return values


def require_unchanged(values: Any) -> None:
    for part in values.parts.values() if isinstance(values, PackedMatrix) else ():
        require_unchanged(part)
    if isinstance(owner := _owner(values), mmap.mmap) and owner in _files:
        _files[owner].require_unchanged()


def unchanged(columns: Mapping[str, Any]) -> Mapping[str, Any]:
    """A read-only view."""
    for column in columns.values() if _files and isinstance(columns, dict) else ():
        require_unchanged(column)
    return MappingProxyType(columns)


def _mapping(values: Any) -> mmap.mmap | None:
    """Only a read-only one: handing back a page of a private copy would lose what was written to it."""
    require_unchanged(values)
    owner = _owner(values)
    if not isinstance(owner, mmap.mmap):
        return None
    with memoryview(owner) as view:
        return owner if view.readonly else None


def stays_in_file(values: Any) -> bool:
    is_large = isinstance(values, np.ndarray) and values.nbytes > LARGE and values.flags.c_contiguous
    return is_large and _mapping(values) is not None


def let_go(part: Array) -> None:
    """Hand back the pages of a contiguous part of a mapped array. It can still be read."""
    if (mapping := _mapping(part)) is not None and part.size:
        start = part.ctypes.data - np.frombuffer(mapping, np.uint8).ctypes.data
        first = max(start - _REACH, 0) // mmap.PAGESIZE * mmap.PAGESIZE
        hand_back(mapping, first, start - first + part.nbytes + _REACH)


def hand_back(mapping: mmap.mmap, start: int, size: int) -> None:
    """The pages stay in the file, but leave this process. Windows sees to that by itself."""
    if hasattr(mapping, "madvise") and hasattr(mmap, "MADV_DONTNEED"):
        with contextlib.suppress(OSError):  # locked pages stay
            mapping.madvise(mmap.MADV_DONTNEED, start, size)


def _window_rows(values: Array) -> int:
    return max(_WINDOW // max(values[:1].nbytes, 1), 1)


def windows(values: Array) -> Iterator[tuple[int, Array]]:
    """Each run of rows, after the number of its first."""
    size, stays = _window_rows(values), stays_in_file(values)
    for first in range(0, len(values), size):
        yield first, values[first : first + size]
        if stays:
            let_go(values[first : first + size])


def take_rows(values: Array, rows: Array) -> Array:
    """`values[rows]` for valid rows, as a new array."""
    if not stays_in_file(values):
        is_plain = (
            isinstance(values, np.ndarray) and values.flags.c_contiguous
        )  # a packed matrix decodes them
        return values.take(rows, axis=0) if is_plain else values[rows]
    out, order = np.empty((len(rows), *values.shape[1:]), values.dtype), np.argsort(rows)
    rising = rows[order]
    cuts = np.flatnonzero(np.diff(rising // _window_rows(values), prepend=-1, append=-1))
    for start, stop in pairwise(cuts.tolist()):
        out[order[start:stop]] = values.take(rising[start:stop], axis=0)
        let_go(values[rising[start] : rising[stop - 1] + 1])
    return out
