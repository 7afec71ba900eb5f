"""The functions that operators take, checked and ready for a kernel."""

import functools
from collections.abc import Callable
from typing import Any

from ..runtime.portable import portable

Function = Callable[..., Any]
EDGE_PARAMETERS = "src, dst, edge, weight, state"
_compiled_once = functools.cache(portable)


def compiled(function: Any, parameters: str) -> Any:
    """As `portable`, which looks at all callees on each call. Those of graphmill's own never change."""
    is_own = str(getattr(function, "__module__", "")).startswith("graphmill.")
    if is_own and getattr(function, "__closure__", True) is None:
        return _compiled_once(function, parameters)
    return portable(function, parameters)
