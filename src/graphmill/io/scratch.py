"""Hidden folders for work in progress. What a killed run leaves, the next one removes."""

import contextlib
import glob
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

_IN_USE, _NOT_LOCKED = ".graphmill.lock", ".graphmill.unlocked"


def is_scratch(path: Path) -> bool:
    return path.match(".*.tmp") and ((path / _IN_USE).is_file() or (path / _NOT_LOCKED).is_file())


def temporary_folder(purpose: str) -> contextlib.AbstractContextManager[Path]:
    """In the system's temporary folder, and closed to other users."""
    return scratch_folder(Path(tempfile.gettempdir(), f"graphmill-{purpose}"), mode=0o700)


def _try_lock(file: IO[bytes]) -> bool:
    """The system lets go when the process ends, however it ends."""
    try:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (ImportError, OSError):
        return False
    return True


@contextlib.contextmanager
def scratch_folder(beside: Path, mode: int = 0o777) -> Iterator[Path]:
    """A hidden folder that lasts for the block. Those that killed runs left for this name are removed."""
    stem = f".{beside.name[:40]}."
    for other in beside.parent.glob(f"{glob.escape(stem)}{'[0-9a-f]' * 12}.tmp"):
        with contextlib.suppress(OSError), (other / _IN_USE).open("rb+") as lock:
            if _try_lock(lock):
                _remove(other)
    scratch = beside.with_name(f"{stem}{os.urandom(6).hex()}.tmp")
    scratch.mkdir(mode)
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
