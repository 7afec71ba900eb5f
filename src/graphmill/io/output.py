"""Output files: put in place only when all of them are whole."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ..errors import OutputError
from ..runtime.whole_files import PendingFile
from .compression import split_suffixes, wrap
from .streams import STDIN, STDOUT, appending, is_open_as, is_stream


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


class Outputs:
    """The files of one result. A failure or Ctrl-C leaves whatever was there before."""

    def __init__(self, inputs: Iterable[str | Path] = ()) -> None:
        self._inputs = list(inputs)
        self._pending: list[PendingFile] = []
        self._held = contextlib.ExitStack()

    def __enter__(self) -> "Outputs":
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        with self._held:
            for file in self._pending if failure is None else ():
                with explaining_failure(file.final):
                    file.publish()

    def staged(self, final: Path) -> contextlib.AbstractContextManager[Any]:
        """A plain file that will become `final`, and can be read back."""
        self._pending.append(PendingFile(final, self._held))
        return self._pending[-1].writing(durable=True)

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


def write_file(path: Path, content: bytes, inputs: Iterable[str | Path] = ()) -> None:
    with Outputs(inputs) as outputs, outputs.open(path) as stream:
        stream.write(content)


@contextlib.contextmanager
def explaining_failure(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # no failure: the reader has seen enough
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror or error}") from None
