"""Results made ahead of their use by background threads, and handed over in order."""

import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from ..runtime.phases import phase

Job = TypeVar("Job")
Result = TypeVar("Result")
THREAD_NAME = "graphmill-loader"
WAITING = "wait for batches"


@dataclass
class Waiting:
    """The time for which the consumer had no result to work on."""

    seconds: float = 0.0


def _join(name: str) -> None:
    """By name, since a pool loses track of a thread if Ctrl-C comes while it starts."""
    # The garbage collector may close a generator on any thread, and none can wait for itself.
    if not threading.current_thread().name.startswith(THREAD_NAME):
        for thread in threading.enumerate():
            if thread.name.startswith(name) and thread.is_alive():
                thread.join()


def prefetched(
    make: Callable[[Job], Result], jobs: Iterable[Job], workers: int, ahead: int, waiting: Waiting
) -> Generator[Result, None, None]:
    """`make(job)` for each job, with at most `ahead` results that nobody has asked for yet.

    The first is made here, so that compiling shows as a phase and stops on Ctrl-C. A job's error is raised
    in its turn. However the generator ends, its threads have ended too.
    """
    jobs, pending = iter(jobs), deque[Future[Result]]()
    name = f"{THREAD_NAME}-{id(pending)}-"
    pool = ThreadPoolExecutor(workers, name) if workers else None
    try:
        while True:
            start = time.perf_counter()
            with phase(WAITING):
                if pending:
                    ready = [pending.popleft().result()]
                elif not (ready := [make(job) for job in islice(jobs, 1)]):
                    return
                if pool:
                    pending.extend(pool.submit(make, job) for job in islice(jobs, ahead - len(pending)))
            waiting.seconds += time.perf_counter() - start
            yield ready.pop()  # and keep no reference to it
    finally:
        if pool:
            pool.shutdown(wait=False, cancel_futures=True)
            _join(name)
