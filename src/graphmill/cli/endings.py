"""The ways in which a command is ended from outside: by a signal, or by a limit on its address space."""

import contextlib
import ctypes
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from typing import Any, NoReturn

from ..errors import LimitError
from ..runtime.allowance import address_space

_REQUESTS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_PR_SET_PDEATHSIG, _SIGKILL, _M_ARENA_MAX = 1, 9, -8
# Each of these would reserve tens of megabytes for each core, or a gigabyte at once.
_THRIFT = {"OPENBLAS_NUM_THREADS": "1", "ARROW_DEFAULT_MEMORY_POOL": "system"}


@contextlib.contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """A request to end unwinds as Ctrl-C does, so that temporary files and child processes go first."""
    received = []

    def unwind(number: int, _frame: Any) -> NoReturn:
        signal.signal(number, signal.SIG_DFL)  # a second one ends the process at once
        received.append(number)
        raise KeyboardInterrupt

    is_main = threading.current_thread() is threading.main_thread()
    numbers = [number for number in _REQUESTS if is_main and signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, unwind)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
        for number in received:
            signal.raise_signal(number)


@contextlib.contextmanager
def explaining_crashes() -> Iterator[None]:
    """Under `ulimit -v`, libraries that find no memory abort, exit, or fail to load, each in its own words.

    So there the block runs in a child, and this process waits to say what happened.
    """
    limit = address_space()
    if sys.platform != "linux" or limit is None or "numpy" in sys.modules:  # a program that calls us
        yield
        return
    with tempfile.TemporaryFile() as noise, tempfile.TemporaryFile() as receipt:
        if child := os.fork():
            status = _wait(child)
            noise.seek(0)
            said = noise.read().decode(errors="replace")
            if os.fstat(receipt.fileno()).st_size:
                sys.stderr.write(said)
                sys.exit(int(os.pread(receipt.fileno(), 8, 0)))
            cause = said.strip().rpartition("\n")[2].strip() or f"status {status}"
            raise LimitError(
                f"out of memory, it seems: `ulimit` allows {limit >> 20:,} MiB of address space, and the "
                f"command ended with: {cause[:200]}"
            )
        _become_the_child(noise.fileno())
        try:
            yield
        except SystemExit as ending:
            os.write(receipt.fileno(), str(ending.code or 0).encode())
            raise


def _wait(child: int) -> int:
    """A signal may reach the child both directly and from here. It heeds only the first."""
    for number in (signal.SIGINT, *_REQUESTS):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda number, _frame: os.kill(child, number))
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def _become_the_child(noise: int) -> None:
    def interrupt(*_: Any) -> NoReturn:
        for number in numbers:
            signal.signal(number, lambda *_: None)
        raise KeyboardInterrupt

    numbers = signal.SIGINT, *_REQUESTS
    for number in numbers:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, interrupt)
    system = ctypes.CDLL(None)
    system.prctl(_PR_SET_PDEATHSIG, _SIGKILL)
    with contextlib.suppress(AttributeError):  # only glibc reserves an arena for each thread
        system.mallopt(_M_ARENA_MAX, 1)
    os.environ.update(_THRIFT | os.environ)
    sys.stderr = os.fdopen(os.dup(2), "w", buffering=1, errors="backslashreplace")
    os.dup2(noise, 2)
    sys.excepthook = lambda _kind, error, _trace: os.write(2, f"\n{error!r}\n".encode())
