"""How many threads graphmill uses."""

from .allowance import available_cores
from .checks import whole_number

MAX_THREADS = 1024
_threads = min(available_cores(), MAX_THREADS)


def get_threads() -> int:
    """Say how many threads are in use.

    Returns:
        Their number. By default there is one for each core that affinity and quota allow.

    Example:
        >>> gm.set_threads(2)
        >>> gm.get_threads()
        2
    """
    return _threads


def set_threads(count: int) -> None:
    """Choose how many threads to use from now on. Seeded results do not depend on it.

    Args:
        count: Their number, from 1 to 1,024.

    Example:
        >>> gm.set_threads(1)
        >>> gm.get_threads()
        1
    """
    global _threads
    _threads = whole_number("threads", count, 1, MAX_THREADS)
