"""Hatchling, plus a hook that puts the common kernels into a wheel, already compiled.

Hatchling's own setting for a hook's requirements would make editable installs fetch them too.
"""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
from pathlib import Path
from typing import Any

import hatchling.build
from hatchling.build import *  # noqa: F403  # the other calls of a backend
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_ROOT = Path(__file__).parent
_UNUSED_BY_COMMON_JOBS = {"duckdb", "jinja2", "matplotlib", "pymetis"}
_LONGEST_SECONDS = 1200
_PRECOMPILE = "import sys; sys.path[:0] = sys.argv[1:]; import graphmill; graphmill.precompile('common')"


def _is_wanted() -> bool:
    return os.environ.get("GRAPHMILL_PRECOMPILED") != "0"


def get_requires_for_build_wheel(config_settings: dict[str, Any] | None = None) -> list[str]:
    project = tomllib.loads((_ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    used = [one for one in project["dependencies"] if re.split(r"\W", one)[0] not in _UNUSED_BY_COMMON_JOBS]
    return hatchling.build.get_requires_for_build_wheel(config_settings) + (used if _is_wanted() else [])


def _libraries_to_try() -> list[list[str]]:
    """pip builds with the newest Numba, but keeps one that is installed already, so that one comes first."""
    installed = sysconfig.get_path("platlib")
    return [[installed], []] if Path(installed, "numba").is_dir() and installed not in sys.path else [[]]


class PrecompiledKernels(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = None
        if version == "editable" or not _is_wanted():
            return
        # In a copy, so that nothing is left in the checkout, and nothing in it is trusted.
        self._scratch = tempfile.TemporaryDirectory(prefix="graphmill-build-")
        for libraries in _libraries_to_try():
            try:
                kernels = self._compile(Path(tempfile.mkdtemp(dir=self._scratch.name)), libraries)
            except (OSError, subprocess.SubprocessError) as error:
                self.app.display_warning(f"Kernels were not precompiled: {getattr(error, 'stderr', error)}")
                continue
            if any(kernels.glob("*/*.kernel")):
                build_data["force_include"][str(kernels)] = "graphmill/_kernels"
                build_data |= {"pure_python": False, "infer_tag": True}
            return

    def _compile(self, folder: Path, libraries: list[str]) -> Path:
        unwanted = shutil.ignore_patterns("__pycache__", "_kernels")
        shutil.copytree(_ROOT / "src/graphmill", folder / "graphmill", ignore=unwanted)
        subprocess.run(
            [sys.executable, "-c", _PRECOMPILE, str(folder), *libraries],
            cwd=folder,
            env=os.environ | {"GRAPHMILL_CACHE_DIR": str(folder)},
            capture_output=True,
            text=True,
            errors="replace",
            check=True,
            timeout=_LONGEST_SECONDS,
        )
        return folder / "graphmill/_kernels"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        if self._scratch:
            self._scratch.cleanup()
