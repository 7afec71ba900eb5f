"""Output folders: written under a temporary name, and put in place only when whole.

A manifest in the folder says which command wrote it, with a hash of each file. Only such a folder is
ever replaced, and only while it holds nothing that its user added or changed.
"""

import contextlib
import hashlib
import json
import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import xxhash

from ..errors import OutputError
from ..runtime.scratch import is_scratch, scratch_folder
from ..wording import first_few
from .output import explaining_failure
from .streams import STDOUT

MANIFEST = ".graphmill.json"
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
    """In the order in which they are put in place. Our own scratch folders do not count.

    The manifest is first, so that whatever a kill leaves is known to be ours. Then come the folders, and last
    the files, which describe them.
    """
    paths = (path for path in folder.iterdir() if not is_scratch(path))
    return sorted(paths, key=lambda path: (path.name != MANIFEST, not path.is_dir(), path.name))


def _entries(folder: Path, prefix: str = "") -> Iterator[tuple[str, Path]]:
    """Everything below the folder, by relative name. Links are not followed."""
    for path in _contents(folder):
        yield prefix + path.name, path
        if path.is_dir() and not path.is_symlink():
            yield from _entries(path, f"{prefix}{path.name}/")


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
        if path == STDOUT:
            raise OutputError("a folder cannot go through a pipe; write ./- for one named -")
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
