"""The one home of compiler options.

A kernel runs without the GIL and without reference counting, so it cannot allocate: its caller
passes every array in. Negative indices do not wrap around. There is no fast-math, since infinity
means unreachable. GRAPHMILL_CHECK_BOUNDS=1 checks every index in graphmill's own kernels too.
"""

import functools
import os
from collections.abc import Callable
from typing import Any

from numba.core import types
from numba.core.registry import CPUDispatcher

from . import vectors
from .cache import KernelCache
from .captures import captures, fingerprint
from .lowering import KernelCompiler
from .phases import COMPILE, phase

_OPTIONS = {
    "nopython": True,
    "nogil": True,
    "_nrt": False,
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
    "boundscheck": os.environ.get("GRAPHMILL_CHECK_BOUNDS") == "1",
}


class Compiled(CPUDispatcher):
    """A function that other compiled code calls."""

    def __init__(self, function: Any, salt: object = None, **options: object) -> None:
        super().__init__(function, targetoptions=_OPTIONS | options, pipeline_class=KernelCompiler)
        self._salt = salt

    @functools.cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.py_func, (self.targetoptions, self._salt))

    @functools.cached_property
    def holds_vectors(self) -> bool:
        """Whether it or a callee uses `vectors`, so that its speed depends on the registers' width."""
        return any(
            value.holds_vectors
            if isinstance(value, Compiled)
            else getattr(value, "__module__", None) == vectors.__name__
            for value in captures(self.py_func).values()
        )

    def compile(self, signature: Any) -> Any:
        # The linker merges symbols of one name, and code from different runs meets in the cache.
        self.py_func.__qualname__ = f"{self.py_func.__name__}_{self.fingerprint}"
        return super().compile(signature)

    def get_call_template(self, args: Any, kws: Any) -> Any:
        # Otherwise each constant argument would compile its own copy.
        return super().get_call_template([types.unliteral(type_) for type_ in args], kws)


class Kernel(Compiled):
    """A function that Python calls, compiled on first use and kept on disk."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache = KernelCache(self)

    def compile(self, signature: Any) -> Any:
        with phase(COMPILE):
            return super().compile(signature)


def kernel(function: Callable[..., Any]) -> Any:
    return Kernel(function)


def helper(function: Callable[..., Any], **options: object) -> Any:
    """Mark a function that only kernels call. It is inlined into them."""
    return Compiled(function, no_cpython_wrapper=True, forceinline=True, **options)
