"""Hidden folders for work in progress. What a killed run leaves, the next one removes."""

import contextlib
import glob
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

_IN_USE, _NOT_LOCKED = ".graphmill.lock", ".graphmill.unlocked"


def is_scratch(path: Path) -> bool:
    return path.match(".*.tmp") and ((path / _IN_USE).is_file() or (path / _NOT_LOCKED).is_file())


def temporary_folder(purpose: str) -> contextlib.AbstractContextManager[Path]:
    """In the system's temporary folder, and closed to other users."""
    return scratch_folder(Path(tempfile.gettempdir(), f"graphmill-{purpose}"), mode=0o700)


@contextlib.contextmanager
def scratch_folder(beside: Path, mode: int = 0o777) -> Iterator[Path]:
    """A hidden folder that lasts for the block. Those that killed runs left for this name are removed."""
    import filelock

    stem = f".{beside.name[:40]}."
    for other in beside.parent.glob(f"{glob.escape(stem)}{'[0-9a-f]' * 12}.tmp"):
        with contextlib.suppress(OSError):  # which includes a lock that is held
            if (other / _IN_USE).is_file() and not (other / _NOT_LOCKED).exists() and not other.is_symlink():
                with filelock.FileLock(other / _IN_USE, timeout=0):
                    _empty(other)
                shutil.rmtree(other)
    scratch = beside.with_name(f"{stem}{os.urandom(6).hex()}.tmp")
    lock = filelock.FileLock(scratch / _IN_USE, timeout=0, thread_local=False)
    try:
        scratch.mkdir(mode)
        (scratch / _NOT_LOCKED).touch()  # until it goes, a free lock does not mean that the run has ended
        with contextlib.suppress(OSError, NotImplementedError):  # a file system with no locks
            lock.acquire()  # the system lets go when the process ends, however it ends
            (scratch / _NOT_LOCKED).unlink()
        yield scratch
    finally:
        with contextlib.suppress(OSError):
            try:
                _empty(scratch)
            finally:
                lock.release()  # Windows deletes no open file
            shutil.rmtree(scratch)


def _empty(scratch: Path) -> None:
    """The lock's file stays, so that a removal that fails or is cut short is taken up again."""
    for entry in list(scratch.iterdir()):
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry)
        elif entry.name != _IN_USE:
            entry.unlink()
