"""The output of a build, which is finished only when whole. Making one checks it, so make it early.

On S3 nothing can be renamed. There the result is written below a hidden prefix and then copied into place by
the server, with the files that mark it as finished last. A manifest lists the objects that are ours; no other
is replaced or deleted.
"""

import contextlib
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from ..errors import GraphmillError, OutputError
from ..io.chunked.names import METADATA_NAMES
from ..io.folders import MANIFEST, OutputFolder, listed_in, manifest_of, refuse_to_lose
from ..io.output import explaining_failure
from ..runtime.scratch import is_scratch
from .storage import Prefix

_COMMAND = "build"
_SCRATCH = ".graphmill-tmp"
_IN_FLUX = "unfinished"  # in place of a fingerprint: ours, whatever it holds
_LARGEST_COPY = 5 << 30  # S3's limit for a copy in one request
_REQUESTS_AT_ONCE = 16


def output_at(prefix: Prefix, inputs: Sequence[Prefix] = ()) -> "LocalOutput | S3Output":
    """Its `writing` gives an empty prefix to fill. A failure or Ctrl-C leaves whatever was there before."""
    return LocalOutput(prefix.local, inputs) if prefix.local else S3Output(prefix, inputs)


class LocalOutput:
    def __init__(self, path: Path, inputs: Sequence[Prefix]) -> None:
        with explaining_failure(path):
            path.parent.mkdir(parents=True, exist_ok=True)
        self._folder = OutputFolder(path, _COMMAND, [one.local for one in inputs if one.local])

    @contextlib.contextmanager
    def writing(self) -> Iterator[Prefix]:
        with self._folder.writing() as staged:
            yield Prefix.of(staged)
            for leftover in list(filter(is_scratch, staged.rglob(".*.tmp"))):
                shutil.rmtree(leftover, ignore_errors=True)  # of a task that was killed, and then run again


def _objects(prefix: Prefix) -> dict[str, Any]:
    return {
        name: info
        for name, info in prefix.entries().items()
        if info.is_file and name != MANIFEST and not name.startswith(f"{_SCRATCH}/")
    }


def _fingerprint(info: Any) -> str:
    return f"{info.size} bytes at {info.mtime_ns}"


def _for_each(action: Callable[[str], None], names: Iterable[str]) -> None:
    pool = ThreadPoolExecutor(_REQUESTS_AT_ONCE)
    try:
        list(pool.map(action, names))
    finally:
        pool.shutdown(cancel_futures=True)


def _copy(source: Prefix, target: Prefix, objects: dict[str, Any], names: Iterable[str]) -> None:
    def copy(name: str) -> None:
        if objects[name].size <= _LARGEST_COPY:
            with (target / name).explained("write"):
                target.bucket.writer.copy_file((source / name).root, (target / name).root)
        else:
            with source.open(name) as old, target.create(name) as new:
                shutil.copyfileobj(old, new, 1 << 24)

    _for_each(copy, names)


class S3Output:
    def __init__(self, prefix: Prefix, inputs: Sequence[Prefix]) -> None:
        self._prefix, self._inputs = prefix, inputs
        if prefix.is_file():
            raise OutputError(f"{prefix} is an object; name a prefix")
        self._check()

    def _check(self) -> dict[str, Any]:
        """The objects of an earlier result, all of which may go."""
        prefix, found = self._prefix, _objects(self._prefix)
        if not found:
            return found
        manifest = prefix.read_bytes(MANIFEST) if prefix.is_file(MANIFEST) else b""
        written = listed_in(manifest, _COMMAND, prefix, "prefix")
        for source in self._inputs:
            if source.is_s3 and f"{source.root}/".startswith(f"{prefix.root}/"):
                raise OutputError(f"{prefix} holds the input {source}; name another prefix")
        others = [
            name for name, info in found.items() if written.get(name) not in (_IN_FLUX, _fingerprint(info))
        ]
        refuse_to_lose(others, prefix, "prefix")
        return found

    def _claim(self, files: dict[str, str]) -> None:
        self._prefix.write_bytes(MANIFEST, manifest_of(_COMMAND, files))

    @contextlib.contextmanager
    def writing(self) -> Iterator[Prefix]:
        scratch = self._prefix / _SCRATCH / os.urandom(6).hex()
        with self._prefix.explained("write"):  # a missing bucket or right shows now, not after the work
            self._prefix.bucket.writer.open_output_stream((scratch / "started").root).close()
        try:
            yield scratch / "new"
            self._publish(scratch / "new", scratch / "old")
        except BaseException:
            with contextlib.suppress(GraphmillError):
                if not scratch.is_folder("old"):  # else it may be the only copy of the earlier result
                    scratch.remove()
            raise
        self._prefix.remove(_SCRATCH)  # with whatever killed runs left

    def _publish(self, staged: Prefix, backup: Prefix) -> None:
        final, new, old = self._prefix, _objects(staged), self._check()
        clashes = old.keys() & new.keys() | old.keys() & set(METADATA_NAMES)
        try:
            _copy(final, backup, old, clashes)
            self._claim(dict.fromkeys([*old, *new], _IN_FLUX))
        except BaseException:
            with contextlib.suppress(GraphmillError):
                backup.remove()
            raise
        try:
            self._replace(staged, new, new.keys())
        except BaseException:
            with contextlib.suppress(GraphmillError):
                self._replace(backup, old, clashes)
                self._settle(old, new)
                backup.remove()
            raise
        self._settle(new, old)

    def _replace(self, source: Prefix, objects: dict[str, Any], names: Iterable[str]) -> None:
        """While old and new objects are mixed, nothing says that the result is finished."""
        names = set(names)
        for name in reversed(METADATA_NAMES):
            self._prefix.remove(name)
        _copy(source, self._prefix, objects, names.difference(METADATA_NAMES))
        for name in METADATA_NAMES:
            _copy(source, self._prefix, objects, names & {name})

    def _settle(self, kept: dict[str, Any], dropped: dict[str, Any]) -> None:
        final = self._prefix
        _for_each(final.remove, dropped.keys() - kept.keys())
        # Arrow leaves an empty marker object for the folder of each object that it deletes.
        for folder in sorted(_folders(dropped) - _folders(kept), reverse=True):
            if not _objects(final / folder):
                final.remove(folder)
        self._claim({name: _fingerprint(info) for name, info in _objects(final).items() if name in kept})


def _folders(names: Iterable[str]) -> set[str]:
    return {name[:end] for name in names for end, letter in enumerate(name) if letter == "/"}
