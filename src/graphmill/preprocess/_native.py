"""Runs one of `_native_calls`. A long call gets a process, since it holds the GIL and ignores Ctrl-C."""

import contextlib
import ctypes
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ..errors import GraphmillError
from ..runtime import forks
from ..runtime.arrays import Array
from ..runtime.extras import require
from ..runtime.phases import progress
from . import _native_calls

_BRIEF_WORK = 1 << 18  # vertices and arcs that METIS gets through in a fraction of a second
_redirecting = forks.lock()


def run_apart(library: str, call: str, arrays: Sequence[Array], settings: Sequence[float]) -> Array:
    """`arrays` begin with a graph's offsets, and the result has a number for each of its vertices."""
    progress(f"{library} is running")
    request = json.dumps([os.getpid(), call, len(arrays), settings])
    command = [sys.executable, "-P", _native_calls.__file__, request]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, map(str, sys.path)))}
    try:
        with tempfile.TemporaryFile() as file:
            for array in arrays:
                np.save(file, array)
            file.seek(0)
            # On Ctrl-C, `run` kills the process.
            done = subprocess.run(command, stdin=file, capture_output=True, env=environment)
    except OSError as error:
        raise GraphmillError(
            f"cannot hand the graph to {library} through a temporary file ({error})"
        ) from None
    if done.returncode or len(done.stdout) != 8 * (len(arrays[0]) - 1):
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise GraphmillError(f"{library} failed with status {done.returncode}: {said or 'is memory short?'}")
    return np.frombuffer(done.stdout, np.int64).copy()


@contextlib.contextmanager
def _silenced() -> Iterator[None]:
    """METIS complains to stdout when a part comes out empty, which would spoil a JSON report."""
    with _redirecting, contextlib.ExitStack() as undo:
        with contextlib.suppress(OSError, TypeError):  # no stdout, or no C library by that name
            flush = ctypes.PyDLL(None).fflush
            flush(None)
            undo.callback(os.close, stdout := os.dup(1))
            undo.callback(os.dup2, stdout, 1)
            undo.callback(flush, None)
            os.dup2(undo.enter_context(Path(os.devnull).open("wb")).fileno(), 1)
        yield


def run_metis(call: str, arrays: Sequence[Array], settings: Sequence[float], *, effort: int = 1) -> Array:
    """As `run_apart`, but in this process if the graph is small. `effort` multiplies its size."""
    require("pymetis", "metis")  # before stdout is silenced, since other threads run during an import
    if effort * (len(arrays[0]) + len(arrays[1])) > _BRIEF_WORK:
        return run_apart("METIS", call, arrays, settings)
    with _silenced():
        return np.asarray(getattr(_native_calls, call)(*arrays, *settings), np.int64)
