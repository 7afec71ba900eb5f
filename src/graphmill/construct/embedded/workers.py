"""Threads for work that releases the GIL. The calling thread only waits, so that it sees Ctrl-C."""

import collections
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from ..engine import Result


class Workers:
    def __init__(self, threads: int) -> None:
        self.threads = threads
        self.pool = ThreadPoolExecutor(threads, "graphmill-build")
        self._stopping = threading.Event()

    def in_order(self, function: Callable[[Any], Result], items: Iterable[Any]) -> Iterator[Result]:
        """Only a few items are drawn ahead, since each may hold a batch of input."""
        running: collections.deque[Future[Result]] = collections.deque()
        for item in items:
            running.append(self.pool.submit(function, item))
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
        self.pool.shutdown(cancel_futures=True)
