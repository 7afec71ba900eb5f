"""Standard input and output, and other pipes.

On the command line, `-` becomes STDIN or STDOUT. A Path cannot stand for `-` itself, since it would not
tell that from `./-`.
"""

import contextlib
import errno
import logging
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from ..errors import GraphmillError, OutputError, file_error
from ..runtime.phases import LOG
from ..runtime.scratch import temporary_folder

STDIN, STDOUT = Path("<stdin>"), Path("<stdout>")


def is_open_as(path: Path, descriptor: int) -> bool:
    try:
        return os.path.samestat(path.stat(), os.fstat(descriptor))
    except OSError:
        return False


def is_pipe(path: Path) -> bool:
    return path == STDIN or (os.path.exists(path) and path.is_fifo())


def is_stdout(path: Path | None) -> bool:
    """Under any name, such as /dev/stdout."""
    return path == STDOUT or (path is not None and is_open_as(path, 1) and str(path) != os.devnull)


def is_stream(path: Path) -> bool:
    """A pipe, a device, or a log that stdout is appending to: it is written to, and not replaced."""
    if path == STDOUT:
        return True
    return path.exists() and (
        not (path.is_file() or path.is_dir()) or is_open_as(path, 1) or is_open_as(path, 2)
    )


def refuse_terminal(path: Path, content: str) -> None:
    if is_stdout(path) and os.isatty(1):
        raise OutputError(
            f"{content} is not text, and standard output is a terminal; redirect it with > or |"
        )


@contextlib.contextmanager
def appending(path: Path) -> Iterator[BinaryIO]:
    try:
        with open(1, "wb", closefd=False) if path == STDOUT else path.open("ab") as stream:
            yield stream
    except OSError as error:
        if os.name == "nt" and error.errno == errno.EINVAL:  # how Windows says that the reader has gone
            raise BrokenPipeError from None
        raise


@contextlib.contextmanager
def regular_file(path: Path) -> Iterator[Path]:
    """Readers open a file more than once, so a pipe is first copied to one. Other paths pass through."""
    if not is_pipe(path):
        yield path
        return
    if path == STDIN and os.isatty(0):
        raise file_error(path, "this is a terminal; give the data with < or |, or write ./- for a file")
    with temporary_folder("pipe") as folder:
        copy = folder / ("stdin" if path == STDIN else path.name)
        with open(0, "rb", closefd=False) if path == STDIN else path.open("rb") as pipe:
            start = pipe.read(4)
            if path == STDIN and not start:  # most likely, the command before this one failed
                raise file_error(path, "it is empty")
            copy = copy.with_suffix(".parquet") if start == b"PAR1" else copy  # some readers go by the name
            with copy.open("wb") as file:
                file.write(start)
                shutil.copyfileobj(pipe, file)
        with _calling(copy, str(path)):
            yield copy


@contextlib.contextmanager
def _calling(file: Path, name: str) -> Iterator[None]:
    """In errors and notices, `file` goes by this name."""

    def rename(record: logging.LogRecord) -> bool:
        record.msg, record.args = record.getMessage().replace(str(file), name), ()
        return True

    LOG.addFilter(rename)
    try:
        yield
    except GraphmillError as error:
        raise type(error)(str(error).replace(str(file), name)) from None
    finally:
        LOG.removeFilter(rename)
