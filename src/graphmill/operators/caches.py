"""The sizes of this machine's caches."""

import contextlib
import functools
import re
from pathlib import Path

_USUAL_CORE_CACHE, _USUAL_SHARED_CACHE = 512 << 10, 16 << 20


@functools.cache
def cache_sizes() -> tuple[int, ...]:
    """In bytes, of every L2 and L3 cache; none where the system does not say."""
    caches = {}
    for cache in Path("/sys/devices/system/cpu").glob("cpu[0-9]*/cache/index[23]"):
        with contextlib.suppress(OSError):
            if size := re.fullmatch(r"(\d+)K\s*", (cache / "size").read_text()):
                caches[cache.name, (cache / "shared_cpu_list").read_text()] = int(size[1]) << 10
    return tuple(caches.values())


def core_cache_bytes() -> int:
    return min(cache_sizes(), default=_USUAL_CORE_CACHE)


def shared_cache_bytes() -> int:
    """Of the largest cache that one core can use."""
    return max(cache_sizes(), default=_USUAL_SHARED_CACHE)
