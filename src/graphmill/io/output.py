"""Output files: put in place only when all of them are whole.

Where the system allows, one has no name while it is written, so that not even a kill leaves it behind.
Elsewhere it is in a scratch folder, which the next write of that name removes.
"""

import contextlib
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ..errors import OutputError
from .compression import split_suffixes, wrap
from .scratch import scratch_folder
from .streams import STDIN, STDOUT, appending, is_open_as, is_stream

_OPEN_FILES = "/proc/self/fd"


def check_destination(path: Path, inputs: Iterable[str | Path] = ()) -> None:
    """Cheap enough to call before the work whose result would be lost."""
    if path == STDOUT:
        return
    if os.path.isdir(path):
        raise OutputError(f"{path} is a folder; give a file name")
    if not os.path.isdir(path.parent):
        raise OutputError(f"cannot write {path}: there is no folder {path.parent}")
    if os.path.isfile(path) and any(_is_same(path, Path(source)) for source in inputs):
        raise OutputError(f"{path} is an input; write to another name")
    if not os.access(path if os.path.exists(path) else path.parent, os.W_OK):
        raise OutputError(f"cannot write {path}: permission denied")


def _is_same(path: Path, source: Path) -> bool:
    return is_open_as(path, 0) if source == STDIN else os.path.exists(source) and path.samefile(source)


def _unnamed_file(folder: Path) -> int | None:
    """None where the system or the file system has no such thing."""
    with contextlib.suppress(OSError):
        if hasattr(os, "O_TMPFILE") and os.path.isdir(_OPEN_FILES):
            return os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o666)
    return None


class Outputs:
    """The files of one result. A failure or Ctrl-C leaves whatever was there before."""

    def __init__(self, inputs: Iterable[str | Path] = ()) -> None:
        self._inputs = list(inputs)
        self._pending: list[tuple[int | Path, Path]] = []  # an unnamed file or a hidden one, and its name
        self._held = contextlib.ExitStack()

    def __enter__(self) -> "Outputs":
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        with self._held:
            for file, final in self._pending if failure is None else ():
                with explaining_failure(final):
                    self._put(file, final)

    def _put(self, file: int | Path, final: Path) -> None:
        if isinstance(file, int):
            temporary = final.with_name(f".{final.name[:40]}.{os.urandom(6).hex()}.tmp")
            self._held.callback(temporary.unlink, missing_ok=True)
            # Any `src_dir_fd` makes Python follow the link; an absolute path ignores its value.
            os.link(f"{_OPEN_FILES}/{file}", temporary, src_dir_fd=file, follow_symlinks=True)
            file = temporary
        if final.exists():
            shutil.copymode(final, file)
        file.replace(final)

    @contextlib.contextmanager
    def staged(self, final: Path) -> Iterator[Any]:
        """A plain file that will become `final`, and can be read back."""
        pending: int | Path | None = _unnamed_file(final.parent)
        if isinstance(pending, int):
            self._held.callback(os.close, pending)
        else:
            pending = self._held.enter_context(scratch_folder(final)) / "new"
        self._pending.append((pending, final))
        with open(pending, "xb+", closefd=isinstance(pending, Path)) as file:
            with open(file.fileno(), "wb+", closefd=False) as closable:  # some writers close what they get
                yield closable
            os.fsync(file.fileno())

    @contextlib.contextmanager
    def open(self, path: Path) -> Iterator[Any]:
        """A binary stream to `path`, compressed if its name says so."""
        check_destination(path, self._inputs)
        compression = split_suffixes(path)[1]
        with (
            explaining_failure(path),
            appending(path) if is_stream(path) else self.staged(Path(os.path.realpath(path))) as file,
            wrap(file, compression, "wb") if compression else file as stream,
        ):
            yield stream


@contextlib.contextmanager
def explaining_failure(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # no failure: the reader has seen enough
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror or error}") from None
