"""Keeps a forked child from inheriting a lock that another thread of its parent holds.

A first call imports modules and compiles kernels, each under a lock, so a fork waits for both to end.
"""

import concurrent.futures.thread  # noqa: F401
import functools
import logging  # noqa: F401  # both take locks for a fork; imported first, they take them after our wait
import os
import sys
import threading
import time
import traceback
from types import FrameType
from typing import Any

_LONGEST_WAIT = 60.0  # seconds; an import may itself be waiting for the thread that forks
_locks: list[Any] = []
_forking = threading.local()


def lock() -> threading.Lock:
    """One that a forked child finds free."""
    _locks.append(made := threading.Lock())
    return made


def _is_ours(module: str) -> bool:
    return module.partition(".")[0] == "graphmill"


def _imports_for_us(frame: FrameType) -> bool:
    modules = [str(caller.f_globals.get("__name__")) for caller, _ in traceback.walk_stack(frame)]
    return any(map(_is_ours, modules)) and "importlib._bootstrap" in modules


def _compiler_locks() -> list[Any]:
    """Numba's and then LLVM's, in the order that a compilation takes them."""
    numba, llvm = map(sys.modules.get, ("numba.core.compiler_lock", "llvmlite.binding.ffi"))
    holders = getattr(numba, "global_compiler_lock", None), getattr(getattr(llvm, "lib", None), "_lock", None)
    return [holder._lock for holder in holders if holder]


def _release() -> None:
    for held in vars(_forking).pop("held", ()):
        held.release()


def _wait_for_other_threads() -> None:
    deadline = time.monotonic() + _LONGEST_WAIT
    while True:
        _forking.held = []
        for compiler_lock in _compiler_locks():
            compiler_lock.acquire()
            _forking.held.append(compiler_lock)
        frames = sys._current_frames()
        del frames[threading.get_ident()]
        if not any(map(_imports_for_us, frames.values())) or time.monotonic() > deadline:
            return
        _release()  # the import may need them
        time.sleep(0.005)


def _renew_locks() -> None:
    for held in [*vars(_forking).pop("held", ()), *_locks]:
        held._at_fork_reinit()
    if sys.version_info < (3, 12):  # where all instances share a cached property's lock
        modules = [module for name, module in list(sys.modules.items()) if _is_ours(name) and module]
        classes = {one for module in modules for one in vars(module).values() if isinstance(one, type)}
        for member in (member for one in classes for member in vars(one).values()):
            if isinstance(member, functools.cached_property):
                vars(member)["lock"] = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_wait_for_other_threads, after_in_parent=_release, after_in_child=_renew_locks)
