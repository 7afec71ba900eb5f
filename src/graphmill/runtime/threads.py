"""How many threads graphmill uses."""

import os

from .checks import whole_number

MAX_THREADS = 1024


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


_threads = min(available_cores(), MAX_THREADS)


def get_threads() -> int:
    """The number of threads in use: by default, one for each core that the process may run on."""
    return _threads


def set_threads(count: int) -> None:
    """Use `count` threads from now on. Seeded results do not depend on it."""
    global _threads
    _threads = whole_number("threads", count, 1, MAX_THREADS)
