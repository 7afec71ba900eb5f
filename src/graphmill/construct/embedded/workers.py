"""Threads for work that releases the GIL. The calling thread only waits, so that it sees Ctrl-C."""

import collections
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Result = TypeVar("Result")


class Workers:
    def __init__(self, threads: int) -> None:
        self.threads = threads
        self._pool = ThreadPoolExecutor(threads, "graphmill-build")
        self._stopping = threading.Event()

    def submit(self, task: Callable[[], Result]) -> Future[Result]:
        return self._pool.submit(task)

    def in_order(self, tasks: Iterable[Callable[[], Result]]) -> Iterator[Result]:
        """Only a few tasks are drawn ahead, since each may hold a block of input."""
        running: collections.deque[Future[Result]] = collections.deque()
        for task in tasks:
            running.append(self._pool.submit(task))
            if len(running) > 2 * self.threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()

    def check(self) -> None:
        """For long tasks to call now and then."""
        if self._stopping.is_set():
            raise InterruptedError("the build has stopped")

    def stop(self) -> None:
        self._stopping.set()
        self._pool.shutdown(cancel_futures=True)
