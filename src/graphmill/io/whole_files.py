"""The one atomic writer: a file gets its name only once it is whole.

Where the system allows, it has no name while it is written, so that not even a kill leaves it behind.
Elsewhere it is in a scratch folder, which the next write of that name removes.
"""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .scratch import scratch_folder

_OPEN_FILES = "/proc/self/fd"


def _unnamed_file(folder: Path) -> int | None:
    """None where the system or the file system has no such thing."""
    with contextlib.suppress(OSError):
        if hasattr(os, "O_TMPFILE") and os.path.isdir(_OPEN_FILES):
            return os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o666)
    return None


class PendingFile:
    """A file that `publish` makes `final`. Otherwise it is gone once `held` has closed."""

    def __init__(self, final: Path, held: contextlib.ExitStack) -> None:
        self.final, self._descriptor = final, _unnamed_file(final.parent)
        if self._descriptor is None:
            self._hidden = held.enter_context(scratch_folder(final)) / "new"
        else:
            self._hidden = final.with_name(f".{final.name[:40]}.{os.urandom(6).hex()}.tmp")
            held.callback(os.close, self._descriptor)
            held.callback(self._hidden.unlink, missing_ok=True)

    @contextlib.contextmanager
    def writing(self, *, durable: bool) -> Iterator[Any]:
        """A binary file that can be read back. A `durable` one is on the disk when the block ends."""
        place = self._hidden if self._descriptor is None else self._descriptor
        with open(place, "xb+", closefd=self._descriptor is None) as file:
            with open(file.fileno(), "wb+", closefd=False) as closable:  # some writers close what they get
                yield closable
            if durable:
                os.fsync(file.fileno())

    def publish(self) -> None:
        if self._descriptor is not None:
            # Any `src_dir_fd` makes Python follow the link; an absolute path ignores its value.
            unnamed = f"{_OPEN_FILES}/{self._descriptor}"
            os.link(unnamed, self._hidden, src_dir_fd=self._descriptor, follow_symlinks=True)
        if self.final.exists():
            shutil.copymode(self.final, self._hidden)
        self._hidden.replace(self.final)


@contextlib.contextmanager
def whole_file(final: Path, *, durable: bool = False) -> Iterator[Any]:
    """A binary file that becomes `final` if the block succeeds."""
    with contextlib.ExitStack() as held:
        pending = PendingFile(final, held)
        with pending.writing(durable=durable) as file:
            yield file
        pending.publish()
