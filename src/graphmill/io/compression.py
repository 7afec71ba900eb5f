"""Compressed files: told by their content when read, and by their name when written."""

import bz2
import gzip
import io
import lzma
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from ..errors import file_error
from ..runtime.phases import progress

_MAGIC = {
    ".gz": re.compile(b"\x1f\x8b"),
    ".bz2": re.compile(b"BZh[1-9](1AY&SY|\x17rE8P\x90)"),
    ".xz": re.compile(b"\xfd7zXZ\x00"),
    ".zst": re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"),
}
_ALIASES = {".zstd": ".zst", ".gzip": ".gz"}


def split_suffixes(path: Path) -> tuple[str, str]:
    """The format's suffix and the compression's, in lower case: `a.MTX.gz` gives (".mtx", ".gz")."""
    last = _ALIASES.get(path.suffix.lower(), path.suffix.lower())
    return (Path(path.stem).suffix.lower(), last) if last in _MAGIC else (last, "")


def without_compression(path: Path) -> Path:
    """The file's name alone: `folder/a.mtx.gz` gives `a.mtx`."""
    return Path(path.stem if split_suffixes(path)[1] else path.name)


def wrap(file: BinaryIO, compression: str, mode: str) -> Any:
    """A stream that compresses into `file` (mode "wb") or decompresses from it ("rb")."""
    if compression == ".gz":
        return gzip.GzipFile("", mode, 6, file, mtime=0)
    if compression == ".zst":
        import pyarrow as pa

        return (pa.CompressedInputStream if mode == "rb" else pa.CompressedOutputStream)(file, "zstd")
    return (bz2 if compression == ".bz2" else lzma).open(file, mode)


class Decompressed:
    """A file's bytes, decompressed."""

    def __init__(self, path: Path, file: BinaryIO, stack: ExitStack) -> None:
        self._path, self._file, self._size = path, file, file.seek(0, os.SEEK_END)
        file.seek(0)
        start = file.read(10)
        file.seek(0)
        self.compression = next((name for name, magic in _MAGIC.items() if magic.match(start)), "")
        self._stream = stack.enter_context(wrap(file, self.compression, "rb")) if self.compression else file

    def read(self, size: int) -> bytes:
        try:
            data = self._stream.read(size)
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            cause = "the compressed data is cut short or damaged" if self.compression else "cannot be read"
            raise file_error(self._path, f"{cause} ({error})") from None
        progress(f"{self._file.tell() / max(self._size, 1):.0%}")
        return data


@contextmanager
def open_source(path: Path) -> Iterator[Decompressed]:
    with ExitStack() as stack:
        yield Decompressed(path, stack.enter_context(path.open("rb")), stack)


def seekable(path: Path) -> Any:
    """The path of a binary file, or its content in memory if it has to be decompressed."""
    with open_source(path) as source:
        if not source.compression:
            return path
        return io.BytesIO(b"".join(iter(lambda: source.read(1 << 24), b"")))
