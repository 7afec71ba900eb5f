"""Refuse a job that cannot fit before any of it is allocated."""

import contextlib
import functools
import os
from pathlib import Path

from ..errors import LimitError

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


@functools.cache
def total_memory() -> int:
    """Bytes of physical memory, or the container's limit if that is lower."""
    limits = [2**40]
    if hasattr(os, "sysconf"):
        limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for path in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return min(limits)


def require_memory(size: int, what: str) -> None:
    if size > total_memory():
        raise LimitError(
            f"{what} would need about {size >> 30:,} GiB of memory; "
            f"this machine has {total_memory() / 2**30:,.0f} GiB"
        )
