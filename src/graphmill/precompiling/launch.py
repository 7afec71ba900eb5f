"""Starts the workers for each portable target, and keeps the kernels that they compile.

Numba fixes its target when it is imported, so the jobs cannot run in the caller's process.
"""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from ..errors import GraphmillError, OutputError
from ..runtime import cache
from ..runtime.allowance import total_memory
from ..runtime.checks import one_of
from ..runtime.phases import notice, phase
from ..runtime.processors import Target, portable_targets
from ..runtime.scratch import temporary_folder
from ..runtime.threads import get_threads
from ..runtime.whole_files import whole_file
from .jobs import GROUPS
from .samples import write_samples

_MOST_WORKERS = 4  # more would mostly compile the same kernels
_WORKER_BYTES = 1 << 30
_PACKAGE = Path(cache.__file__).parent
_WORKER = """
import sys
group, share, shares, *sys.path[:] = sys.argv[1:]
from graphmill.cli.precompile_worker import run_share
run_share(group, int(share), int(shares))
"""


def precompile(*groups: str) -> Path:
    """Compile kernels now, so that later runs need not. It takes some minutes.

    The kernels go into the installed package, where they serve every user, and every CPU of the same
    class. If the package cannot be written, they go into your own cache, for this CPU alone.

    Args:
        *groups: Any of "common", "algorithms", "models", "steps" and "formats". By default it is all.

    Returns:
        The folder that holds the kernels.

    Raises:
        OutputError: Neither the package nor a cache can be written.
        GraphmillError: A job failed. The other jobs' kernels are kept.

    Example:
        >>> folder = gm.precompile("common", "algorithms")  # doctest: +SKIP
    """
    groups = tuple(one_of("group", group, GROUPS) for group in groups or GROUPS)
    shared = _shared_folder()
    folder = shared or cache.cache_folder()
    if folder is None:
        raise OutputError("neither the package nor a private cache can be written; set GRAPHMILL_CACHE_DIR")
    failures = []
    with temporary_folder("precompile") as scratch:
        write_samples(scratch)
        for group in groups:
            with phase(group):
                if shared is None:
                    failures += _run_group(group, scratch, _for_own_cache(folder))
                # The lesser target comes first, and leaves the better one only what gains from it.
                for target in reversed(portable_targets() if shared else ()):
                    failures += _run_group(group, scratch, _for_target(target, scratch))
                    _publish(scratch / "kernels", folder)
    if failures:
        raise GraphmillError(f"{len(failures)} of the jobs that compile kernels failed: {failures[0]}")
    return folder


def _shared_folder() -> Path | None:
    """The package's folder of kernels, with no other toolchain's beside it; or None if it cannot serve."""
    if not (cache.uses_precompiled() and portable_targets()):
        return None
    folder = cache.precompiled_folder()
    with contextlib.suppress(OSError):
        for level in (folder.parent, folder):
            if not level.exists():
                level.mkdir(0o700)
                shutil.copymode(_PACKAGE, level)
        if os.access(folder, os.W_OK):
            for stale in set(folder.parent.iterdir()) - {folder}:
                shutil.rmtree(stale, ignore_errors=True)
            return folder
    notice(f"{folder.parent} cannot be written, so these kernels will serve only you, on this CPU")
    return None


def _for_own_cache(folder: Path) -> dict[str, str]:
    # A folder of another name is the last resort, which the workers find as we did.
    return os.environ | (
        {"GRAPHMILL_CACHE_DIR": str(folder.parent.absolute())} if folder.name == "kernels" else {}
    )


def _for_target(target: Target, scratch: Path) -> dict[str, str]:
    """None of the user's settings for Numba may shape code that others will run."""
    return {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")} | {
        "NUMBA_CPU_NAME": target.cpu,
        "NUMBA_CPU_FEATURES": target.features,
        "NUMBA_DISABLE_INTEL_SVML": "1",  # a library that may be missing where the kernels run
        "GRAPHMILL_CACHE_DIR": str(scratch),
    }


def _run_group(group: str, scratch: Path, environment: dict[str, str]) -> list[str]:
    """A line for each failure."""
    shares = max(min(get_threads(), _MOST_WORKERS, total_memory() // _WORKER_BYTES), 1)
    paths = map(os.path.abspath, sys.path)
    command, search = [sys.executable, "-c", _WORKER, group], [str(shares), *paths]
    failures = []
    with contextlib.ExitStack() as held:
        workers = []
        for share in range(shares):
            log = held.enter_context(tempfile.TemporaryFile("w+", errors="replace", dir=scratch))
            worker = subprocess.Popen(
                [*command, str(share), *search], cwd=scratch, env=environment, stdout=log, stderr=log
            )
            held.enter_context(worker)
            held.callback(worker.kill)
            workers.append((worker, log))
        for worker, log in workers:
            status = worker.wait()
            log.seek(0)
            lines = log.read().splitlines()
            failures += [line for line in lines if " failed with " in line]
            if status:
                failures.append(f"a worker ended with status {status}. {''.join(lines[-1:])}")
    return failures


def _publish(compiled: Path, folder: Path) -> None:
    """Whoever may read the source may read the kernels, whatever the umask."""
    for kernel in compiled.glob("*.kernel"):
        with whole_file(folder / kernel.name) as file:
            file.write(kernel.read_bytes())
        shutil.copymode(cache.__file__, folder / kernel.name)
        kernel.unlink()
