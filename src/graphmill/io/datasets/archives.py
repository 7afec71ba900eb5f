"""The files that a data set needs from a tar or zip archive, unpacked once into the cache.

They are written under names of our own. No path, link or permission in an archive is ever used.
"""

import contextlib
import hashlib
import lzma
import posixpath
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from ...errors import LimitError, OutputError, file_error
from ...runtime.phases import progress
from ..output import Outputs

_DAMAGE = (
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError),
    *(EOFError, RuntimeError, OSError, UnicodeDecodeError),
)
_CHUNK_BYTES = 1 << 22


def _members(archive: Path, names: tuple[str, ...]) -> Iterator[tuple[str, int, IO[bytes]]]:
    """The name, size and content of each regular file that has one of `names`, in whatever folder."""
    if archive.suffix == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            for entry in zipped.infolist():
                if (name := posixpath.basename(entry.filename)) in names:
                    with zipped.open(entry) as content:
                        yield name, entry.file_size, content
        return
    with tarfile.open(archive) as tarred:
        for member in tarred:
            name = posixpath.basename(member.name)
            if name in names and member.isfile() and (extracted := tarred.extractfile(member)):
                yield name, member.size, extracted
        while tarred.fileobj.read(_CHUNK_BYTES):  # gzip's checksum is at the very end
            pass


def _copy(content: IO[bytes], size: int, file: IO[bytes], name: str, folder: Path) -> None:
    if size > shutil.disk_usage(folder).free:
        raise LimitError(f"{name} takes {size / 1e9:,.1f} GB, more than is free in {folder}")
    while chunk := content.read(_CHUNK_BYTES):
        try:
            file.write(chunk)
        except OSError as error:
            raise OutputError(f"cannot unpack {name} into {folder}: {error.strerror}") from None
        progress(f"{name}, {file.tell() / size:.0%}")


def unpack(archive: Path, names: tuple[str, ...], cache: Path) -> Path:
    """The first of `names`, with the rest beside it."""
    status = archive.stat()
    identity = repr((str(archive.resolve()), status.st_size, status.st_mtime_ns))
    folder = cache / "unpacked" / hashlib.sha256(identity.encode()).hexdigest()[:16]
    missing = [name for name in names if not (folder / name).is_file()]
    if not missing:
        return folder / names[0]
    folder.mkdir(parents=True, exist_ok=True)
    with Outputs() as outputs, contextlib.ExitStack() as pending:
        targets = {name: pending.enter_context(outputs.staged(folder / name)) for name in missing}
        try:
            for name, size, content in _members(archive, names):
                if name in targets:
                    _copy(content, size, targets.pop(name), name, folder)
        except _DAMAGE as error:
            cause = str(error).partition("\n")[0].rstrip(":")
            raise file_error(archive, f"the archive is cut short or damaged ({cause})") from None
        if targets:
            raise file_error(archive, f"the archive does not hold {', '.join(targets)}")
    return folder / names[0]
