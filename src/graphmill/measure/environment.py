"""The machine and the software that a measurement was made on."""

import contextlib
import platform
import re
import sys
from pathlib import Path
from typing import Any

import numpy as np

from .. import __version__
from ..runtime.allowance import available_cores, total_memory
from ..runtime.gpu.choice import CPU, current_device
from ..runtime.threads import get_threads


def _processor() -> str:
    with contextlib.suppress(OSError):
        if match := re.search(r"^model name\s*:\s*(.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE):
            return match[1]
    return platform.machine()


def _numba_version() -> str:
    """Without importing it, which takes longer than a small build."""
    if loaded := sys.modules.get("numba"):
        return loaded.__version__
    from importlib import metadata

    return metadata.version("numba")


def _device() -> dict[str, Any]:
    if (device := current_device()) is None:
        return {"device": CPU}
    return {
        "device": device.target,
        "device_name": device.description,
        "device_memory_bytes": device.memory_bytes,
    }


def environment() -> dict[str, Any]:
    return {
        "graphmill": __version__,
        "python": platform.python_version(),
        "numpy": np.__version__,
        "numba": _numba_version(),
        "system": f"{platform.system()} {platform.machine()}",
        "processor": _processor(),
        "cores": available_cores(),
        "memory_bytes": total_memory(),
        **_device(),
        "threads": get_threads(),
    }
