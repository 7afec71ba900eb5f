"""Tasks that each need scratch memory: a search for each source, or a table for each vertex.

A lane is one row of the state's scratch arrays. Only one task uses a lane at a time. Lanes run
only on the CPU.
"""

import functools
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import numpy as np

from ..runtime import atomic
from ..runtime.allowance import total_memory
from ..runtime.arrays import Array
from ..runtime.intrinsics import load_shared
from ..runtime.parallel import parallel
from ..runtime.phases import progress
from ..runtime.portable import portable_state
from ..runtime.threads import get_threads
from .functions import compiled
from .meter import timed

_NEXT, _STOP = 0, 16


def lane_count(tasks: int, bytes_each: int) -> int:
    """One for each thread, unless their scratch would take over half the memory."""
    return max(1, min(get_threads(), tasks, total_memory() // max(2 * bytes_each, 1)))


@functools.cache
def _lane_loop(action: Any) -> Callable[..., None]:
    @parallel
    def run_lanes(start: int, stop: int, tasks: int, batch: int, control: Array, state: Any) -> None:
        for lane in range(start, stop):
            while not load_shared(control, _STOP):
                first = atomic.add(control, _NEXT, batch)
                if first >= tasks:
                    break
                for task in range(first, first + batch if first + batch < tasks else tasks):
                    action(task, lane, state)

    return run_lanes


def for_each_task(action: Callable[..., Any], tasks: int, lanes: int, state: Any, *, batch: int = 1) -> None:
    """Call `action(task, lane, state)` for each task, claimed `batch` at a time."""
    loop = _lane_loop(compiled(action, "task, lane, state"))
    with timed("lanes", action):
        loop(lanes, tasks, batch, np.zeros(_STOP + 1, np.int64), portable_state(state), grain=1)


def for_each_long_task(
    action: Callable[..., Any], tasks: int, lanes: int, state: Any, stop: Array, *, batch: int = 1
) -> None:
    """The same, showing progress and open to Ctrl-C, which sets `stop[0]` for a long action to poll."""
    loop = _lane_loop(compiled(action, "task, lane, state"))
    control, state = np.zeros(_STOP + 1, np.int64), portable_state(state)
    loop(lanes, 0, batch, control, state, grain=1)  # compiles on this thread, where that is timed
    control[_NEXT] = 0
    outcome: Future[None] = Future()

    def work() -> None:
        try:
            outcome.set_result(loop(lanes, tasks, batch, control, state, grain=1))
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=work)
    try:
        with timed("lanes", action):
            thread.start()
            while not outcome.done():
                progress(f"{min(control[_NEXT] / max(tasks, 1), 1):.0%}")
                thread.join(0.1)
    except BaseException:
        control[_STOP] = stop[0] = 1
        raise
    outcome.result()
