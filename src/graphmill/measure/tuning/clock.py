"""The tuner's two kinds of time: what its budget counts, and what a trial is charged."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from numba.core import event

from ...runtime.gpu.choice import current_device
from ...runtime.phases import COMPILE, Timeline, phase, recording, stopwatch

TUNE = "tune"
Result = TypeVar("Result")


class _Compiling(event.Listener):
    """Numba sends these only when it compiles, and not when it loads a kernel from the cache."""

    seconds, _depth, _since = 0.0, 0, 0.0

    def on_start(self, _event: Any) -> None:
        self._since = self._since if self._depth else time.perf_counter()
        self._depth += 1

    def on_end(self, _event: Any) -> None:
        self._depth -= 1
        self.seconds += 0 if self._depth else time.perf_counter() - self._since


class Clock:
    def __init__(self, timeline: Timeline, compiling: _Compiling) -> None:
        self._timeline, self._compiling, self._device = timeline, compiling, current_device()
        self._start, self._earlier = time.perf_counter(), timeline.seconds.get(COMPILE, 0.0)

    def compiling(self) -> float:
        if self._device:  # its compilers tell nobody whether they had a cache
            return self._timeline.seconds.get(COMPILE, 0.0) - self._earlier
        return self._compiling.seconds

    def spent(self) -> float:
        """Since the start, less compilation, which happens once after installing."""
        return time.perf_counter() - self._start - self.compiling()

    def timed(self, work: Callable[[], Result]) -> tuple[Result, float]:
        """The seconds leave out the loading of kernels too."""
        with stopwatch() as watch:
            result = work()
            if self._device:
                self._device.synchronize()
        return result, max(watch.seconds, 1e-9)


@contextmanager
def started_clock() -> Iterator[Clock]:
    """The trials' own phases are merged into one, since there are dozens and the candidates report them."""
    compiling = _Compiling()
    with recording() as timeline, event.install_listener("numba:compile", compiling):
        with phase(TUNE):
            earlier = dict(timeline.seconds)
            yield Clock(timeline, compiling)
        kept = earlier | {name: spent for name, spent in timeline.seconds.items() if name == COMPILE}
        kept[TUNE] = kept.get(TUNE, 0.0) + sum(timeline.seconds.values()) - sum(kept.values())
        timeline.seconds = kept
