"""Output folders: written under a temporary name, and put in place only when whole.

A manifest in the folder says which command wrote it, with a hash of each file. Only such a folder is
ever replaced, and only while it holds nothing that its user added or changed.
"""

import contextlib
import glob
import hashlib
import json
import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import IO

import xxhash

from ..errors import OutputError
from ..wording import first_few
from .output import explaining_failure

MANIFEST = ".graphmill.json"
_IN_USE, _NOT_LOCKED = ".graphmill.lock", ".graphmill.unlocked"
_MOST_NAMED = 3


def listed_in(manifest: bytes, command: str, place: object, kind: str) -> dict[str, str]:
    """The files and their fingerprints. A damaged manifest, or another command's, is refused."""
    with contextlib.suppress(ValueError, KeyError, TypeError, RecursionError):
        document = json.loads(manifest)
        if document["command"] == command:
            return dict(document["files"])
    raise OutputError(f"{place} is not empty, and `graphmill {command}` did not make it; name another {kind}")


def manifest_of(command: str, files: dict[str, str]) -> bytes:
    return json.dumps({"command": command, "files": files}, indent=1).encode()


def refuse_to_lose(names: list[str], place: object, kind: str) -> None:
    if names:
        named = first_few([repr(name) for name in names], _MOST_NAMED)
        raise OutputError(
            f"replacing {place} would lose what was added or edited there: "
            f"{named}; move that away, or name another {kind}"
        )


def _fingerprint(path: Path) -> str:
    if path.is_symlink() or not path.is_file():
        return "folder" if path.is_dir() and not path.is_symlink() else "other"
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


def _contents(folder: Path) -> list[Path]:
    """Folders first, so that what describes them can come last. Our own scratch folders do not count."""
    paths = (path for path in folder.iterdir() if not (path.match(".*.tmp") and _is_scratch(path)))
    return sorted(paths, key=lambda path: (not path.is_dir(), path.name))


def _is_scratch(path: Path) -> bool:
    return (path / _IN_USE).is_file() or (path / _NOT_LOCKED).is_file()


def _entries(folder: Path, prefix: str = "") -> Iterator[tuple[str, Path]]:
    """Everything below the folder, by relative name. Links are not followed."""
    for path in _contents(folder):
        yield prefix + path.name, path
        if path.is_dir() and not path.is_symlink():
            yield from _entries(path, f"{prefix}{path.name}/")


def _try_lock(file: IO[bytes]) -> bool:
    """The system lets go when the process ends, however it ends."""
    try:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (ImportError, OSError):
        return False
    return True


@contextlib.contextmanager
def scratch_folder(beside: Path) -> Iterator[Path]:
    """A hidden folder that lasts for the block. Those that killed runs left for this name are removed."""
    stem = f".{beside.name[:40]}."
    for other in beside.parent.glob(f"{glob.escape(stem)}{'[0-9a-f]' * 12}.tmp"):
        with contextlib.suppress(OSError), (other / _IN_USE).open("rb+") as lock:
            if _try_lock(lock):
                _remove(other)
    scratch = beside.with_name(f"{stem}{os.urandom(6).hex()}.tmp")
    scratch.mkdir()
    try:
        with (scratch / _NOT_LOCKED).open("wb") as lock:
            if _try_lock(lock):
                (scratch / _NOT_LOCKED).rename(scratch / _IN_USE)  # so it is never seen unlocked
            yield scratch
    finally:
        _remove(scratch)


def _remove(scratch: Path) -> None:
    """The lock goes last, so that a removal that is cut short is taken up again."""
    with contextlib.suppress(OSError):
        for entry in [] if scratch.is_symlink() else list(scratch.iterdir()):
            if entry.is_dir() and not entry.is_symlink():
                shutil.rmtree(entry, ignore_errors=True)
            elif entry.name != _IN_USE:
                entry.unlink()
    shutil.rmtree(scratch, ignore_errors=True)


class OutputFolder:
    """Making one checks the destination, so make it before the work whose result would be lost.

    `command` is the writer's name. `products` are files that are built from the folder's own, and so
    may go with them.
    """

    def __init__(
        self, path: Path, command: str, inputs: Iterable[str | Path] = (), products: Collection[str] = ()
    ) -> None:
        self._path, self._command, self._inputs, self._products = path, command, list(inputs), products
        with explaining_failure(self._path):
            self._final = Path(os.path.realpath(path))
            self._check()

    def _check(self) -> None:
        path, final = self._path, self._final
        if not final.parent.is_dir():
            raise OutputError(f"cannot write {path}: there is no folder {path.parent}")
        if os.path.lexists(final) and not final.is_dir():
            raise OutputError(f"{path} is a file; name a folder")
        if not os.access(final if final.exists() else final.parent, os.W_OK):
            raise OutputError(f"cannot write {path}: permission denied")
        if not final.exists() or not _contents(final):
            return
        manifest = (final / MANIFEST).read_bytes() if (final / MANIFEST).is_file() else b""
        written = listed_in(manifest, self._command, path, "folder")
        for source in self._inputs:
            if os.path.exists(source) and Path(source).resolve().is_relative_to(final):
                raise OutputError(f"{path} holds the input {source}; name another folder")
        known = {"", *written}
        others = [
            name
            for name, entry in _entries(final)
            if name.rpartition("/")[0] in known  # an added folder is named, not its files
            and not (name in (MANIFEST, *self._products) and entry.is_file())
            and (name not in written or written[name] != _fingerprint(entry))
        ]
        refuse_to_lose(others, path, "folder")

    @contextlib.contextmanager
    def writing(self) -> Iterator[Path]:
        """An empty folder to fill. A failure or Ctrl-C leaves whatever was there before."""
        beside = self._final / "graphmill" if self._is_fixed() else self._final
        with explaining_failure(self._path), scratch_folder(beside) as scratch:
            new, old = scratch / "new", scratch / "old"
            new.mkdir()
            yield new
            files = {name: _fingerprint(entry) for name, entry in _entries(new)}
            (new / MANIFEST).write_bytes(manifest_of(self._command, files))
            self._check()  # again, since the work may have taken long
            _rename_all(self._moves(new, old))

    def _is_fixed(self) -> bool:
        """Such as a container's volume: it cannot be renamed, so the work is done inside it."""
        final = self._final
        return final.is_dir() and (os.path.ismount(final) or not os.access(final.parent, os.W_OK))

    def _moves(self, new: Path, old: Path) -> list[tuple[Path, Path]]:
        final = self._final
        if not final.exists():
            return [(new, final)]
        if not final.samefile(".") and not self._is_fixed():
            shutil.copymode(final, new)
            return [(final, old), (new, final)]
        old.mkdir()  # the folder itself must stay, if only because the user's shell is in it
        leaving = [(one, old / one.name) for one in reversed(_contents(final))]
        return leaving + [(one, final / one.name) for one in _contents(new)]


def _rename_all(moves: list[tuple[Path, Path]]) -> None:
    """All of them, or none."""
    try:
        for source, target in moves:
            source.rename(target)
    except BaseException:
        for source, target in reversed(moves):
            if os.path.lexists(target) and not os.path.lexists(source):
                target.rename(source)
        raise
