"""Files that stay open to be read at any offset: inputs, which must not change, and scratch files."""

import contextlib
import os
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError, OutputError
from ..runtime.arrays import Array

_LONGEST_TRANSFER = 1 << 30
_seeking = threading.Lock()
_scratch_folder: ContextVar[str | None] = ContextVar("scratch folder", default=None)


@contextlib.contextmanager
def scratch_in(folder: os.PathLike[str] | None) -> Iterator[None]:
    """Put temporary files there, and not in the system's folder for them, which may itself be memory."""
    token = _scratch_folder.set(None if folder is None else os.fspath(folder))
    try:
        yield
    finally:
        _scratch_folder.reset(token)


@contextlib.contextmanager
def _writing_scratch(folder: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(f"cannot write a temporary file in {folder}: {error.strerror or error}") from None


def transfer(descriptor: int, offset: int, content: memoryview, *, writes: bool) -> int:
    """Read or write some of `content` at an offset, from any thread, and return how many bytes."""
    content = content[:_LONGEST_TRANSFER]
    if call := getattr(os, "pwritev" if writes else "preadv", None):
        return call(descriptor, [content], offset)
    with _seeking, open(descriptor, "r+b" if writes else "rb", 0, closefd=False) as file:
        file.seek(offset)  # on Windows, where no forked process shares the position
        return file.write(content) if writes else file.readinto(content)


class File:
    """An open file, closed with its last reference. `seal` is an offset and the int64 there, if any."""

    def __init__(self, descriptor: int, name: str) -> None:
        self.descriptor, self.name, self.seal = descriptor, name, (-1, 0)
        self._opened_as: tuple[int, int] | None = None
        weakref.finalize(self, os.close, descriptor)

    @classmethod
    def scratch(cls) -> "File":
        """It has no name, so not even a kill leaves it behind."""
        folder = _scratch_folder.get() or tempfile.gettempdir()
        with _writing_scratch(folder), tempfile.TemporaryFile(dir=folder) as file:
            return cls(os.dup(file.fileno()), folder)

    @classmethod
    def of_input(cls, path: Path, checksum_from_end: int = 0) -> "File":
        """Kernels cannot ask for a file's date, so they are given its checksum to look at."""
        with path.open("rb") as opened:
            file = cls(os.dup(opened.fileno()), str(path))
        file._opened_as = file._state()
        if 0 < checksum_from_end <= file.size:
            at = file.size - checksum_from_end
            file.seal = at, int(file.read(at, 1, np.int64)[0])
        return file

    def _state(self) -> tuple[int, int]:
        status = os.fstat(self.descriptor)
        return status.st_size, status.st_mtime_ns

    @property
    def size(self) -> int:
        return (self._opened_as or self._state())[0]

    def require_unchanged(self) -> None:
        if self._opened_as and self._opened_as != self._state():
            raise self._changed()

    def _changed(self) -> InputError:
        return InputError(f"{self.name}: the file was changed or cut short while it was open; read it again")

    def read_into(self, offset: int, values: Array) -> Array:
        rest = values.view(np.uint8).data
        while len(rest):
            try:
                size = transfer(self.descriptor, offset, rest, writes=False)
            except OSError as error:
                raise InputError(f"{self.name}: cannot be read ({error.strerror})") from None
            if size == 0:
                raise self._changed()
            rest, offset = rest[size:], offset + size
        self.require_unchanged()
        return values

    def read(self, offset: int, count: int, dtype: Any) -> Array:
        return self.read_into(offset, np.empty(count, dtype))

    def write(self, offset: int, values: Array) -> None:
        rest = np.ascontiguousarray(values).reshape(-1).view(np.uint8).data
        with _writing_scratch(self.name):
            while len(rest):
                size = transfer(self.descriptor, offset, rest, writes=True)
                rest, offset = rest[size:], offset + size
