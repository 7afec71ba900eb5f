"""Output files: written under a temporary name, and renamed only when all of them are whole."""

import contextlib
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ..errors import OutputError
from .compression import split_suffixes, wrap


def check_destination(path: Path, inputs: Iterable[str | Path] = ()) -> None:
    """Cheap enough to call before the work whose result would be lost."""
    if os.path.isdir(path):
        raise OutputError(f"{path} is a folder; give a file name")
    if not os.path.isdir(path.parent):
        raise OutputError(f"cannot write {path}: there is no folder {path.parent}")
    if os.path.isfile(path) and any(os.path.exists(source) and path.samefile(source) for source in inputs):
        raise OutputError(f"{path} is an input; write to another name")
    if not os.access(path if os.path.exists(path) else path.parent, os.W_OK):
        raise OutputError(f"cannot write {path}: permission denied")


def is_stream(path: Path, descriptor: int) -> bool:
    try:
        return os.path.samestat(path.stat(), os.fstat(descriptor))
    except OSError:
        return False


def must_stay(path: Path) -> bool:
    """A pipe, or a log that stdout is appending to, is written to and not replaced."""
    return path.exists() and (not path.is_file() or is_stream(path, 1) or is_stream(path, 2))


def temporary_name(name: str) -> str:
    return f".{name[:40]}.{os.urandom(6).hex()}.tmp"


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

    def _temporary_for(self, final: Path) -> Path:
        temporary = final.with_name(temporary_name(final.name))
        self._pending[temporary] = final
        return temporary

    @contextlib.contextmanager
    def open(self, path: Path) -> Iterator[Any]:
        """A binary stream to `path`, compressed if its name says so."""
        check_destination(path, self._inputs)
        with explaining_failure(path):
            is_device = must_stay(path)
            target = path if is_device else self._temporary_for(Path(os.path.realpath(path)))
            compression = split_suffixes(path)[1]
            with (
                target.open("ab" if is_device else "xb") as file,
                wrap(file, compression, "wb") if compression else file as stream,
            ):
                yield stream
            if not is_device:
                with target.open("rb+") as written:
                    os.fsync(written.fileno())


@contextlib.contextmanager
def explaining_failure(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror or error}") from None
