"""How many threads graphmill uses."""

from .allowance import available_cores
from .checks import whole_number

MAX_THREADS = 1024
_threads = min(available_cores(), MAX_THREADS)


def get_threads() -> int:
    """The number of threads in use: by default, one for each core that affinity and quota allow."""
    return _threads


def set_threads(count: int) -> None:
    """Use `count` threads from now on. Seeded results do not depend on it."""
    global _threads
    _threads = whole_number("threads", count, 1, MAX_THREADS)
