"""The cores and memory that this process may use, which in a container or a job are not the machine's."""

import contextlib
import functools
import importlib
import math
import os
from typing import Any

_LIMITS = "proclimits"  # missing on an offline GPU machine that was given only graphmill's own wheel
_UNKNOWN_MEMORY = 2**40


def _module(name: str) -> Any:
    with contextlib.suppress(ImportError):
        return importlib.import_module(name)


def available_cores() -> int:
    """Rounded down, since a thread that the quota stops keeps the others waiting."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quota = (limits := _module(_LIMITS)) and limits.get_cpu_limit()
    return max(min(cores, math.floor(quota or cores)), 1)


def address_space() -> int | None:
    """What `ulimit -v` or `ulimit -d` allows. Libraries reserve much of it that they never touch."""
    if not (resource := _module("resource")):  # Windows
        return None
    sizes = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    return min((size for size in sizes if size != resource.RLIM_INFINITY), default=None)


@functools.cache
def total_memory() -> int:
    """Bytes: the machine's, or the lowest limit on the process or on a group that it is in."""
    sizes = [address_space()]
    if limits := _module(_LIMITS):
        budget = limits.get_memory_budget()
        sizes += [limits.get_machine_memory_bytes(), budget and budget.limit]
    return min(filter(None, sizes), default=_UNKNOWN_MEMORY)
