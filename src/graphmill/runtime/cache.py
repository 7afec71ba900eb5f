"""Compiled kernels on disk: one self-checking file for each kernel and signature.

Numba's cache keeps an index beside the source and numbers its files, so two processes that compile
different signatures at once can load each other's code. Here the file's name is a hash of everything
that shaped the code, and a file appears by rename, so there is nothing to race over.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import sys
import tempfile
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

from .folders import user_cache
from .phases import LOG, notice
from .whole_files import whole_file

_DIGEST_BYTES = hashlib.sha256().digest_size


def _candidate_folders() -> list[Path]:
    user = getattr(os, "getuid", str)()
    folders = [Path(tempfile.gettempdir(), f"graphmill-kernels-{user}")]
    with contextlib.suppress(ImportError, RuntimeError):
        folders.insert(0, user_cache() / "kernels")
    if chosen := os.environ.get("GRAPHMILL_CACHE_DIR"):
        folders.insert(0, Path(chosen, "kernels"))
    return folders


def _is_private(folder: Path) -> bool:
    """The files are machine code, so nobody else may be able to write them."""
    if not hasattr(os, "getuid"):
        return True
    status = folder.stat()
    return status.st_uid == os.getuid() and not status.st_mode & 0o022


@functools.cache
def cache_folder() -> Path | None:
    for folder in _candidate_folders():
        with contextlib.suppress(OSError):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if _is_private(folder) and os.access(folder, os.W_OK):
                return folder
    notice("no private, writable folder for compiled kernels; set GRAPHMILL_CACHE_DIR to keep them")
    return None


@functools.cache
def _toolchain() -> tuple[object, ...]:
    """Intrinsics and lowering shape every kernel, and no function's fingerprint sees inside them."""
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
    return *versions, hashlib.sha256(sources).hexdigest()


@functools.cache
def _announce_compiling() -> None:
    LOG.info("compiling kernels; they are kept, so later runs start quickly")


class KernelCache:
    """Stands in for the cache of a Numba dispatcher."""

    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel

    def _path(self, signature: Any) -> Path | None:
        folder = cache_folder()
        if folder is None:
            return None
        processor = self._kernel.targetctx.codegen().magic_tuple()
        key = repr((self._kernel.fingerprint, [str(type_) for type_ in signature], processor, _toolchain()))
        return folder / f"{hashlib.sha256(key.encode()).hexdigest()[:40]}.kernel"

    def load_overload(self, signature: Any, context: Any) -> Any:
        if path := self._path(signature):
            # The same code may have been kept from a module or class that has since moved.
            with contextlib.suppress(OSError, ImportError, AttributeError):
                content = path.read_bytes()
                digest, payload = content[:_DIGEST_BYTES], content[_DIGEST_BYTES:]
                if digest == hashlib.sha256(payload).digest():
                    result = CompileResult._rebuild(context, *pickle.loads(payload))
                    # A state's class is made at run time, so the unpickled one is a different type.
                    return result._replace(signature=result.signature.replace(args=tuple(signature)))
        _announce_compiling()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        path = self._path(signature)
        if path is None or result.library.has_dynamic_globals:
            return
        payload = dumps(result._reduce())
        # A full disk costs the next run a compilation, no more.
        with contextlib.suppress(OSError), whole_file(path) as file:
            file.write(hashlib.sha256(payload).digest() + payload)
