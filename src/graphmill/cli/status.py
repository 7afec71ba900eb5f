"""Notices and progress on stderr, and the time that a command takes."""

import contextlib
import logging
import sys
import threading
import time
from collections.abc import Iterator

from .. import IMPORTED_AT
from ..runtime.phases import LOG, Timeline, recording

_QUIET_SECONDS = 1.0
_LOG_EVERY_SECONDS = 5.0
_ERASE_LINE = "\r\x1b[K"


class _Status(logging.Handler):
    """On a terminal, one line that is redrawn; in a log, a line every few seconds."""

    def __init__(self, timeline: Timeline) -> None:
        super().__init__()
        self._timeline = timeline
        self._erase = _ERASE_LINE if sys.stderr.isatty() else ""
        self.finished = threading.Event()

    def emit(self, record: logging.LogRecord) -> None:
        self.write(f"graphmill: {record.getMessage()}\n")

    def write(self, text: str) -> None:
        sys.stderr.write(self._erase + text)
        sys.stderr.flush()

    def show_progress(self) -> None:
        start = time.perf_counter()
        while not self.finished.wait(0.2 if self._erase else _LOG_EVERY_SECONDS):
            if (elapsed := time.perf_counter() - start) > _QUIET_SECONDS:
                line = f"[{elapsed:.0f} s] {self._timeline.current} {self._timeline.detail}".rstrip()
                self.write(line if self._erase else line + "\n")


@contextlib.contextmanager
def showing_status(level: str = "INFO") -> Iterator[Timeline]:
    """Notices below `level` are hidden."""
    with recording() as timeline:
        status, before = _Status(timeline), LOG.level
        thread = threading.Thread(target=status.show_progress, daemon=True)
        LOG.addHandler(status)
        LOG.setLevel(level.upper())
        thread.start()
        try:
            yield timeline
        finally:
            status.finished.set()
            thread.join()
            status.write("")
            LOG.removeHandler(status)
            LOG.setLevel(before)


@contextlib.contextmanager
def timed(threads: int | None = None, level: str = "INFO") -> Iterator[dict[str, float]]:
    """A command's work. Once it ends, the seconds have start-up first and what no phase claimed last."""
    if threads is not None:
        from ..runtime.threads import set_threads

        set_threads(threads)
    seconds = {"start-up": time.perf_counter() - IMPORTED_AT}
    with showing_status(level) as timeline:
        yield seconds
    seconds |= timeline.seconds
    seconds["other"] = seconds.pop("other")
