"""The output of dispatch: two folders, each put in place only once both are whole."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ..errors import OutputError
from ..io.folders import MANIFEST, OutputFolder
from ..io.output import explaining_failure
from ..wording import by_interface
from .assignment import META

_COMMAND = "gs-partition"


class Destination:
    """Making one checks it. Whatever else lies in `path` is left alone."""

    def __init__(self, path: Path, names: Sequence[str]) -> None:
        self._path, self._names = path, names
        self.nearest = nearest = next(one for one in (path, *path.absolute().parents) if os.path.lexists(one))
        if not nearest.is_dir():
            raise OutputError(f"cannot write {path}: {nearest} is not a folder")
        if not os.access(nearest, os.W_OK):
            raise OutputError(f"cannot write {path}: permission denied")
        self._folders = self._checked() if path.exists() else None

    def _checked(self) -> list[OutputFolder]:
        for folder in (self._path / name for name in self._names):
            if (folder / META).exists() and not (folder / MANIFEST).exists():
                reuse = by_interface(
                    python="assignment=", command_line="`gs-partition --partition-assignment`"
                )
                raise OutputError(
                    f"{folder} holds an assignment that graphmill did not make; "
                    f"reuse it with {reuse}, or name another output"
                )
        return [OutputFolder(self._path / name, _COMMAND) for name in self._names]

    def protect(self, inputs: Iterable[str | Path]) -> None:
        folders = [(self._path / name).resolve() for name in self._names if (self._path / name).exists()]
        for source in inputs if folders else ():
            if os.path.exists(source) and any(map(Path(source).resolve().is_relative_to, folders)):
                raise OutputError(f"writing to {self._path} would replace the input {source}; name another")

    @contextlib.contextmanager
    def writing(self) -> Iterator[dict[str, Path]]:
        """An empty folder for each name. The last is put in place first."""
        made = [one for one in (self._path, *self._path.parents) if not one.exists()]
        try:
            with explaining_failure(self._path):
                self._path.mkdir(parents=True, exist_ok=True)
            with contextlib.ExitStack() as stack:
                folders = [stack.enter_context(one.writing()) for one in self._folders or self._checked()]
                yield dict(zip(self._names, folders, strict=True))
        except BaseException:
            with contextlib.suppress(OSError):
                for folder in made:
                    folder.rmdir()
            raise
