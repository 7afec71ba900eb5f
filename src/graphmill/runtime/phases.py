"""Where the time goes, how far the work has got, and what the user should be told.

Library code opens a `phase` around anything worth naming. That costs nothing unless a caller is
recording a `Timeline`. Phases nest, and a second is charged only to the innermost one.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

LOG = logging.getLogger("graphmill")
COMPILE = "compile"


class Timeline:
    """Seconds by phase, in the order the phases first ran."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        self.current = "other"
        self.detail = ""
        self._since = time.perf_counter()

    def switch(self, name: str) -> str:
        """Charge the time so far to the current phase, start `name`, and return the one left."""
        now = time.perf_counter()
        left = self.current
        self.seconds[left] = self.seconds.get(left, 0.0) + now - self._since
        self.current, self._since = name, now
        return left


_timeline: ContextVar[Timeline | None] = ContextVar("timeline", default=None)


@contextmanager
def recording() -> Iterator[Timeline]:
    """Record phases until the block ends; inside another recording, join that one."""
    timeline = _timeline.get() or Timeline()
    token = _timeline.set(timeline)
    try:
        yield timeline
    finally:
        timeline.switch(timeline.current)
        _timeline.reset(token)


@contextmanager
def phase(name: str) -> Iterator[None]:
    timeline = _timeline.get()
    outer, detail = (timeline.switch(name), timeline.detail) if timeline else ("", "")
    try:
        yield
    finally:
        if timeline:
            timeline.switch(outer)
            timeline.detail = detail  # progress shows through inner phases, and ends with its own


class stopwatch:
    """The seconds a block took, less any compilation inside it."""

    seconds = 0.0

    def __enter__(self) -> "stopwatch":
        self._timeline = _timeline.get() or Timeline()
        self._token = _timeline.set(self._timeline)
        self._start = self._now()
        return self

    def __exit__(self, *_error: object) -> None:
        self.seconds = self._now() - self._start
        self._timeline.switch(self._timeline.current)
        _timeline.reset(self._token)

    def _now(self) -> float:
        return time.perf_counter() - self._timeline.seconds.get(COMPILE, 0.0)


def progress(detail: str) -> None:
    if timeline := _timeline.get():
        timeline.detail = detail


def notice(message: str) -> None:
    """Tell the user of a guess or a change that they might not expect."""
    LOG.warning("%s", message)
