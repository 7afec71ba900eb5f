"""Output files that have no name until they are whole, so that not even a kill leaves a large one behind."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .compression import split_suffixes
from .output import Outputs, check_destination, explaining_failure, must_stay

_OPEN_FILES = "/proc/self/fd"


def _unnamed_file(folder: Path) -> int | None:
    """None where the system or the file system has no such thing."""
    with contextlib.suppress(AttributeError, OSError):
        if os.path.isdir(_OPEN_FILES):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666)
    return None


class UnnamedOutputs(Outputs):
    @contextlib.contextmanager
    def open(self, path: Path) -> Iterator[Any]:
        check_destination(path, self._inputs)
        final = Path(os.path.realpath(path))
        if must_stay(path) or split_suffixes(path)[1] or (descriptor := _unnamed_file(final.parent)) is None:
            with super().open(path) as stream:
                yield stream
            return
        with explaining_failure(path), open(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
            temporary = self._temporary_for(final)
            # Any `src_dir_fd` makes Python follow the link; an absolute path ignores its value.
            os.link(f"{_OPEN_FILES}/{descriptor}", temporary, src_dir_fd=descriptor, follow_symlinks=True)
