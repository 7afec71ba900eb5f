"""Compiled kernels on disk: one self-checking file for each kernel and signature.

Numba's cache keeps an index beside the source and numbers its files, so two processes that compile
different signatures at once can load each other's code. Here the file's name is a hash of everything
that shaped the code, and a file appears by rename, so there is nothing to race over.

A kernel is sought in the user's cache, compiled for this very CPU, and then among those that were
precompiled into the package, for a portable target. What neither has is compiled, and kept in the first.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

from .folders import user_cache
from .phases import LOG, notice
from .processors import portable_targets
from .whole_files import whole_file

_DIGEST_BYTES = hashlib.sha256().digest_size
_SOURCE = Path(__file__).absolute()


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
    return None


@functools.cache
def _toolchain() -> str:
    """Intrinsics and lowering shape every kernel, and no function's fingerprint sees inside them."""
    sources = b"".join(path.read_bytes() for path in sorted(_SOURCE.parent.glob("*.py")))
    # Machine code depends only on the ABIs of Python and NumPy, so a wheel's kernels outlast their updates.
    abis = sys.implementation.cache_tag, getattr(sys, "abiflags", ""), np.__version__.partition(".")[0]
    versions = repr((abis, numba.__version__, llvmlite.__version__))
    return hashlib.sha256(versions.encode() + sources).hexdigest()[:16]


def precompiled_folder() -> Path:
    """Where the package keeps kernels. Any folder beside it is for another toolchain."""
    return _SOURCE.parent.with_name("_kernels") / _toolchain()


def uses_precompiled() -> bool:
    return os.environ.get("GRAPHMILL_PRECOMPILED") != "0"


def _is_as_safe(path: Path, source: Path) -> bool:
    """Whether only those who could change `source`, and so run any code, can change `path`."""
    if not hasattr(os, "getuid"):
        return True
    status, model = path.stat(), source.stat()
    allowed = model.st_mode & (0o022 if status.st_gid == model.st_gid else 0o002)
    return status.st_uid in (0, os.getuid(), model.st_uid) and not status.st_mode & 0o022 & ~allowed


def is_trusted(precompiled: Path) -> bool:
    """Whether a precompiled kernel is there, with its file and folders as well guarded as the source."""
    try:
        folders = precompiled.parents[:2]
        return _is_as_safe(precompiled, _SOURCE) and all(_is_as_safe(one, _SOURCE.parent) for one in folders)
    except OSError:
        return False


@functools.cache
def _announce_compiling() -> None:
    if cache_folder():
        LOG.info("compiling kernels; they are kept, so later runs start quickly")
    else:
        notice("no private, writable folder for compiled kernels; set GRAPHMILL_CACHE_DIR to keep them")


class KernelCache:
    """Stands in for the cache of a Numba dispatcher."""

    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel

    def _name(self, signature: Any, target: tuple[str, str] | None = None) -> str:
        triple, *native = self._kernel.targetctx.codegen().magic_tuple()
        types = [str(type_) for type_ in signature]
        key = repr((self._kernel.fingerprint, types, triple, *(target or native), _toolchain()))
        return f"{hashlib.sha256(key.encode()).hexdigest()[:40]}.kernel"

    def _paths(self, signature: Any) -> Iterator[Path]:
        if folder := cache_folder():
            yield folder / self._name(signature)
        for rank, target in enumerate(portable_targets() if uses_precompiled() else ()):
            if rank and self._kernel.holds_vectors:  # narrower registers would slow it for good
                return
            if is_trusted(path := precompiled_folder() / self._name(signature, target)):
                yield path

    def load_overload(self, signature: Any, context: Any) -> Any:
        for path in self._paths(signature):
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
        folder = cache_folder()
        if folder is None or result.library.has_dynamic_globals:
            return
        payload = dumps(result._reduce())
        # A full disk costs the next run a compilation, no more.
        with contextlib.suppress(OSError), whole_file(folder / self._name(signature)) as file:
            file.write(hashlib.sha256(payload).digest() + payload)
