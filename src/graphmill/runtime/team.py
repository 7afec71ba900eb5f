"""The thread team: fork and join from inside compiled code.

Workers are Python threads parked in a kernel. They spin briefly between jobs and then sleep on a
lock, so a loop over thousands of short levels pays about a microsecond for each fork. The caller
opens a gate, claims chunks from a counter beside whichever workers come in, shuts the gate, and
waits only for those inside. No job needs any worker: it also finishes on a crowded machine, in a
forked child, or while another thread has the team.

Numba's `parallel=True` is not used: it compiles slowly, and its OpenMP layer aborts after a fork.
"""

import atexit
import ctypes
import os
import sys
import threading
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import typeof
from numba.core import cgutils, types
from numba.extending import intrinsic

from . import atomic
from .arrays import Array
from .intrinsics import array_at, call_external, load_shared, spin_pause
from .jit import helper, kernel
from .threads import MAX_THREADS, get_threads, set_threads

# Cells of the shared block. Those that threads fight over are 128 bytes apart.
_WORKERS, _TAKEN, _EPOCH, _GATE, _NEXT = 0, 16, 32, 48, 64
_BODY, _ARGS, _COUNT, _GRAIN, _FAILURE = 80, 81, 82, 83, 84
_ASLEEP = 96
_LOCKS = _ASLEEP + MAX_THREADS
_CELLS = _LOCKS + MAX_THREADS

_OPEN = 1 << 32  # in the gate; the bits below count the workers inside
_SPINS_BEFORE_SLEEP = 20_000
_SPINS_PER_YIELD = 128

_I32, _I64 = ir.IntType(32), ir.IntType(64)
BODY_TYPE = ir.FunctionType(_I64, [_I64, _I64, _I64])  # (arguments, start, stop) -> exception or 0

_block = np.zeros(_CELLS, np.int64)
_workers: list[threading.Thread] = []
_resizing = threading.Lock()

if sys.platform == "win32":
    _system_yield = ctypes.windll.kernel32.SwitchToThread
else:
    _system_yield = ctypes.CDLL(None).sched_yield

# Kernels reach these by name, so that cached code holds no addresses.
binding.add_symbol("graphmill_team", _block.ctypes.data)
for _name, _function in [
    ("graphmill_yield", _system_yield),
    ("graphmill_acquire", ctypes.pythonapi.PyThread_acquire_lock),
    ("graphmill_release", ctypes.pythonapi.PyThread_release_lock),
]:
    binding.add_symbol(_name, ctypes.cast(_function, ctypes.c_void_p).value)


@intrinsic
def _shared_block(_typing: Any) -> Any:
    array_type = types.Array(types.int64, 1, "C")

    def generate(context: Any, builder: Any, _signature: Any, _args: Any) -> Any:
        # Declared as a function so that its address comes from a table: it may be far from the code.
        symbol = cgutils.get_or_insert_function(builder.module, BODY_TYPE, "graphmill_team")
        return array_at(context, builder, array_type, symbol, _CELLS)

    return array_type(), generate


@intrinsic
def _call_body(_typing: Any, body: Any, arguments: Any, start: Any, stop: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.call(builder.inttoptr(args[0], BODY_TYPE.as_pointer()), args[1:])

    return types.int64(*[types.int64] * 4), generate


def _system_call(symbol: str, *constants: Any) -> Any:
    def call(_typing: Any, handle: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
            call_external(builder, symbol, ir.VoidType(), [args[0], *constants])
            return context.get_dummy_value()

        return types.none(types.int64), generate

    call.__name__ = symbol
    return intrinsic(call)


_sleep_on = _system_call("graphmill_acquire", _I32(1))
_wake = _system_call("graphmill_release")
_yield_core = _system_call("graphmill_yield")


@helper
def _relax(spins: int) -> None:
    spin_pause()
    if spins % _SPINS_PER_YIELD == 0:
        _yield_core(0)


@helper
def _claim_chunks(team: Array) -> None:
    count, grain = team[_COUNT], team[_GRAIN]
    while True:
        start = atomic.add(team, _NEXT, grain)
        if start >= count:
            return
        stop = start + grain if start + grain < count else count
        failure = _call_body(team[_BODY], team[_ARGS], start, stop)
        if failure:
            team[_FAILURE] = failure
            atomic.max(team, _NEXT, count)


@helper
def run_job(body: int, arguments: int, count: int, grain: int) -> int:
    """Run `body` over [0, count) in chunks of `grain`. Returns the exception of a failed chunk, or 0."""
    team = _shared_block()
    if count <= grain or team[_WORKERS] == 0 or atomic.exchange(team, _TAKEN, 1):
        start = failure = 0
        while start < count and not failure:
            failure = _call_body(body, arguments, start, start + grain if start + grain < count else count)
            start += grain
        return failure

    team[_BODY], team[_ARGS], team[_COUNT], team[_GRAIN] = body, arguments, count, grain
    team[_NEXT] = team[_FAILURE] = 0
    atomic.add(team, _GATE, _OPEN)
    atomic.add(team, _EPOCH, 1)
    for worker in range(team[_WORKERS]):
        if load_shared(team, _ASLEEP + worker) and atomic.exchange(team, _ASLEEP + worker, 0):
            _wake(team[_LOCKS + worker])
    _claim_chunks(team)
    atomic.add(team, _GATE, -_OPEN)
    spins = 0
    while load_shared(team, _GATE):
        spins += 1
        _relax(spins)
    failure = team[_FAILURE]
    atomic.exchange(team, _TAKEN, 0)
    return failure


@kernel
def _work(worker: int) -> None:
    team = _shared_block()
    seen = spins = 0
    while worker < load_shared(team, _WORKERS):
        epoch = load_shared(team, _EPOCH)
        if epoch != seen:
            seen, spins = epoch, 0
            if atomic.add(team, _GATE, 1) >= _OPEN:
                _claim_chunks(team)
            atomic.add(team, _GATE, -1)
        elif spins < _SPINS_BEFORE_SLEEP:
            spins += 1
            _relax(spins)
        else:
            # Whoever clears the flag decides: a waker that did will release the lock exactly once.
            atomic.exchange(team, _ASLEEP + worker, 1)
            idle = load_shared(team, _EPOCH) == seen and worker < load_shared(team, _WORKERS)
            if idle or not atomic.exchange(team, _ASLEEP + worker, 0):
                _sleep_on(team[_LOCKS + worker])
            spins = 0


@kernel
def _dismiss(workers: int) -> None:
    team = _shared_block()
    atomic.exchange(team, _WORKERS, 0)
    for worker in range(workers):
        if atomic.exchange(team, _ASLEEP + worker, 0):
            _wake(team[_LOCKS + worker])


def _held_lock() -> int:
    lock = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThread_allocate_lock", ctypes.pythonapi))()
    acquire = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int)
    acquire(("PyThread_acquire_lock", ctypes.pythonapi))(lock, 0)
    return lock


def _stop_workers() -> None:
    if _workers:
        _dismiss(len(_workers))
    while _workers:
        _workers.pop().join()


def ensure_workers() -> None:
    """Bring the team to the size that `set_threads` asked for."""
    wanted = get_threads() - 1
    if len(_workers) == wanted:
        return
    with _resizing:
        for entry in (_work, _dismiss):
            entry.compile((typeof(0),))
        _stop_workers()
        for worker in range(wanted):
            _block[_LOCKS + worker] = _block[_LOCKS + worker] or _held_lock()
        _block[_WORKERS] = wanted
        for worker in range(wanted):
            thread = threading.Thread(target=_work, args=(worker,), name="graphmill", daemon=True)
            try:
                thread.start()
            except RuntimeError:  # a limit on processes or on memory; no job needs any worker
                _block[_WORKERS] = worker
                set_threads(worker + 1)
                break
            _workers.append(thread)


def _forget_workers() -> None:
    global _resizing
    _resizing = threading.Lock()
    _workers.clear()
    _block[:] = 0


# A worker that is still spinning when the interpreter frees its code would crash the process.
atexit.register(_stop_workers)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_workers)
