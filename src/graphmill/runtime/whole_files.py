"""The one atomic writer: a file gets its name only once it is whole.

Where the system allows, it has no name while it is written, so that not even a kill leaves it behind.
Elsewhere it is in a scratch folder, which the next write of that name removes.
"""

import contextlib
import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from .scratch import scratch_folder

_OPEN_FILES = "/proc/self/fd"
Opener = Callable[[str], Any]


def _unnamed_file(folder: Path) -> int | None:
    """None where the system or the file system has no such thing."""
    with contextlib.suppress(OSError):
        if hasattr(os, "O_TMPFILE") and os.path.isdir(_OPEN_FILES):
            return os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o666)
    return None


def _for_update(path: str) -> Any:
    return open(path, "wb+")


class PendingFile:
    """A file that `publish` makes `final`. Otherwise it is gone once `held` has closed."""

    def __init__(self, final: Path, held: contextlib.ExitStack) -> None:
        self.final, self._descriptor = final, _unnamed_file(final.parent)
        if self._descriptor is None:
            self._hidden = held.enter_context(scratch_folder(final)) / "new"
            self._path = str(self._hidden)
        else:
            self._hidden = final.with_name(f".{final.name[:40]}.{os.urandom(6).hex()}.tmp")
            self._path = f"{_OPEN_FILES}/{self._descriptor}"
            held.callback(os.close, self._descriptor)
            held.callback(self._hidden.unlink, missing_ok=True)

    @contextlib.contextmanager
    def writing(self, *, durable: bool, opener: Opener = _for_update) -> Iterator[Any]:
        """By default, a binary file that can be read back. A `durable` one is on disk when the block ends."""
        with opener(self._path) as file:
            yield file
        if durable:
            with open(self._path, "rb+") as written:  # anew, since some writers close what they get
                os.fsync(written.fileno())

    def publish(self) -> None:
        if self._descriptor is not None:
            # Any `src_dir_fd` makes Python follow the link; an absolute path ignores its value.
            os.link(self._path, self._hidden, src_dir_fd=self._descriptor, follow_symlinks=True)
        if self.final.exists():
            shutil.copymode(self.final, self._hidden)
        self._hidden.replace(self.final)


@contextlib.contextmanager
def whole_file(final: Path, *, durable: bool = False, opener: Opener = _for_update) -> Iterator[Any]:
    """A binary file that becomes `final` if the block succeeds."""
    with contextlib.ExitStack() as held:
        pending = PendingFile(final, held)
        with pending.writing(durable=durable, opener=opener) as file:
            yield file
        pending.publish()
