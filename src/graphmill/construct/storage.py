"""A local folder or an `s3://` prefix, behind one small class that can be sent to another process."""

import contextlib
import dataclasses
import fnmatch
import functools
import os
import posixpath
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow.fs

from ..errors import InputError, OutputError
from ..io.tables.folders import is_hidden, natural_order, part_names
from ..runtime.whole_files import whole_file
from . import s3

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+)://")
_WILDCARD = re.compile(r"[*?\[]")
_LOCAL = pyarrow.fs.LocalFileSystem()


class File(NamedTuple):
    name: str  # what `Prefix.open` takes
    size: int


@dataclasses.dataclass(frozen=True)
class Prefix:
    """Names below it are relative, with `/`. It holds no credentials: each process finds its own."""

    root: str  # an absolute path, or BUCKET/KEY
    is_s3: bool = False
    endpoint: str | None = None
    region: str | None = None

    @classmethod
    def of(cls, location: "str | os.PathLike[str] | Prefix") -> "Prefix":
        if isinstance(location, Prefix):
            return location
        text = os.fspath(location)
        scheme = _SCHEME.match(text)
        if not scheme:
            return cls(os.path.abspath(text))
        kind, rest = scheme[1].lower(), text[scheme.end() :]
        if kind == "file":
            return cls(os.path.abspath(rest))
        if kind not in ("s3", "s3a", "s3n"):
            raise InputError(f"{text}: give a local folder or an s3:// prefix")
        if not rest or rest.startswith("/"):
            raise InputError(f"{text} names no bucket")
        endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
        region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
        return cls(rest.rstrip("/"), True, endpoint or None, region or None)

    def __post_init__(self) -> None:
        if "\0" in self.root:
            raise InputError(f"{self.root!r}: a path cannot hold a NUL character")

    def __str__(self) -> str:
        return f"s3://{self.root}" if self.is_s3 else self.root

    def __truediv__(self, name: str) -> "Prefix":
        """What lies below. An absolute name or a URL stands for itself."""
        if _SCHEME.match(name):
            return Prefix.of(name)
        if not self.is_s3:
            return Prefix(str(Path(self.root, name)))
        parts = [part for part in name.split("/") if part not in ("", ".")]
        return dataclasses.replace(self, root=posixpath.normpath("/".join([self.root, *parts])))

    @property
    def name(self) -> str:
        return os.path.basename(self.root)

    @property
    def parent(self) -> "Prefix":
        return dataclasses.replace(self, root=os.path.dirname(self.root) or self.root)

    @property
    def local(self) -> Path | None:
        return None if self.is_s3 else Path(self.root)

    @property
    def bucket(self) -> s3.Bucket:
        return s3.bucket(self.root.partition("/")[0], self.endpoint, self.region)

    def _read(self, action: Callable[[Any], s3.Result]) -> s3.Result:
        """`action` takes the `pyarrow.fs` file system on which `root` is a path."""
        with self.explained():
            return self.bucket.read(action) if self.is_s3 else action(_LOCAL)

    @contextlib.contextmanager
    def explained(self, verb: str = "read") -> Iterator[None]:
        """Turns a failure of the storage into a message that names this place."""
        try:
            yield
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno else str(error)
            if "NO_SUCH_BUCKET" in cause:
                cause = f"there is no bucket {self.root.partition('/')[0]!r}"
            raise (InputError if verb == "read" else OutputError)(f"cannot {verb} {self}: {cause}") from None

    def _info(self) -> Any:
        with self.explained():
            return self.bucket.info(self.root) if self.is_s3 else _LOCAL.get_file_info(self.root)

    def is_file(self, name: str = "") -> bool:
        with s3.unless_denied():  # which is all that a public bucket with no listing says of an absent one
            return (self / name)._info().is_file
        return False

    def is_folder(self, name: str = "") -> bool:
        return (self / name)._info().type == pyarrow.fs.FileType.Directory

    def entries(self, *, recursive: bool = True) -> dict[str, Any]:
        """The `FileInfo` of each file and folder below, hidden ones too. Empty if there is no such folder."""
        found = self._read(lambda filesystem: s3.listing(filesystem, self.root, recursive))
        named = {info.path[len(self.root) :].lstrip("/"): info for info in found}
        return {name: named[name] for name in sorted(named, key=natural_order)}

    def find(self, pattern: str) -> list[File]:
        """The files that a file name, a folder or a glob stands for, in name order (2 before 10).

        Folders and wildcards leave out names that begin with `.` or `_`, such as `_SUCCESS`. `**` stands
        for any number of folders.
        """
        place = self / pattern
        info = place._info()
        if info.is_file:
            return [File(pattern.removeprefix("./"), info.size)]
        if info.type == pyarrow.fs.FileType.Directory:
            sizes = {name: entry.size for name, entry in place.entries().items() if entry.is_file}
            return [File(_joined(pattern, name), sizes[name]) for name in part_names(place, sizes)]
        return list(dict.fromkeys(file for name in self._expand(pattern) for file in self.find(name)))

    def _expand(self, pattern: str) -> list[str]:
        """The existing names that match, one level at a time, so that a large bucket is never listed."""
        parts = pattern.split("/")
        first = next((index for index, part in enumerate(parts) if _WILDCARD.search(part)), None)
        if first is None:
            return []
        names = ["".join(f"{part}/" for part in parts[:first])]
        for part in filter(None, parts[first:]):
            folders = filter(self.is_folder, names)
            names = [_joined(one, name) for one in folders for name in (self / one)._matching(part)]
        # A broken link matches itself.
        return sorted((name for name in names if name != pattern), key=_by_level)

    def _matching(self, part: str) -> list[str]:
        """What one level of a glob stands for in this folder."""
        if part == "**":
            below = (name for name, entry in self.entries().items() if not entry.is_file)
            return ["", *(name for name in below if not is_hidden(name))]
        return [
            name
            for name in self.entries(recursive=False)
            if name == part or (fnmatch.fnmatchcase(name, part) and (is_hidden(part) or not is_hidden(name)))
        ]

    def open(self, name: str = "") -> Any:
        """A seekable `pyarrow.NativeFile` of the bytes as stored."""
        place = self / name
        return place._read(lambda filesystem: filesystem.open_input_file(place.root))

    def read_bytes(self, name: str = "") -> bytes:
        with self.open(name) as file, (self / name).explained():
            return file.read()

    @contextlib.contextmanager
    def create(self, name: str = "", *, durable: bool = False) -> Iterator[Any]:
        """A binary file to fill. Folders are made as needed.

        It gets its name only if the block succeeds, so two attempts at one task cannot mix their bytes.
        """
        place = self / name
        with place.explained("write"):
            if place.local:
                place.local.parent.mkdir(parents=True, exist_ok=True)
                # Arrow's own stream, since each buffer for a Python file would be copied.
                opener = functools.partial(_LOCAL.open_output_stream, compression=None)
                creating = whole_file(place.local, durable=durable, opener=opener)
            else:
                creating = place.bucket.create(place.root)
            with creating as file:
                yield file

    def write_bytes(self, name: str, content: bytes) -> None:
        with self.create(name) as file:
            file.write(content)

    def remove(self, name: str = "") -> None:
        """Deletes a file, or a folder with all that it holds, if it is there."""
        place = self / name
        with place.explained("delete"), contextlib.suppress(FileNotFoundError):
            if place.is_file():
                (place.bucket.writer if place.is_s3 else _LOCAL).delete_file(place.root)
            else:
                (place.bucket.remove_folder if place.is_s3 else _LOCAL.delete_dir)(place.root)


def _joined(folder: str, name: str) -> str:
    return (f"{folder.rstrip('/')}/{name}" if folder else name).removeprefix("./")


def _by_level(name: str) -> list[tuple[list[Any], str]]:
    return [natural_order(part) for part in name.split("/")]
