"""Output files: put in place only when all of them are whole.

Where the system allows, one has no name while it is written, so that not even a kill leaves it behind.
"""

import contextlib
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ..errors import OutputError
from .compression import split_suffixes, wrap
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


def temporary_name(name: str) -> str:
    return f".{name[:40]}.{os.urandom(6).hex()}.tmp"


def _unnamed_file(folder: Path) -> int | None:
    """None where the system or the file system has no such thing."""
    with contextlib.suppress(AttributeError, OSError):
        if os.path.isdir(_OPEN_FILES):
            return os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o666)
    return None


class Outputs:
    """The files of one result. A failure or Ctrl-C leaves whatever was there before."""

    def __init__(self, inputs: Iterable[str | Path] = ()) -> None:
        self._inputs = list(inputs)
        self._pending: dict[Path, Path] = {}

    def __enter__(self) -> "Outputs":
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            for temporary, final in self._pending.items() if failure is None else ():
                with explaining_failure(final):
                    if final.exists():
                        shutil.copymode(final, temporary)
                    temporary.replace(final)
        finally:
            for temporary in self._pending:
                temporary.unlink(missing_ok=True)

    @contextlib.contextmanager
    def staged(self, final: Path) -> Iterator[Any]:
        """A plain file that will become `final`, and can be read back."""
        temporary, unnamed = final.with_name(temporary_name(final.name)), _unnamed_file(final.parent)
        self._pending[temporary] = final
        with open(temporary if unnamed is None else unnamed, "xb+") as file:
            with open(file.fileno(), "wb+", closefd=False) as closable:  # some writers close what they get
                yield closable
            os.fsync(file.fileno())
            if unnamed is not None:
                # Any `src_dir_fd` makes Python follow the link; an absolute path ignores its value.
                os.link(f"{_OPEN_FILES}/{unnamed}", temporary, src_dir_fd=unnamed, follow_symlinks=True)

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
