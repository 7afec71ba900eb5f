"""Precompiling into a copy of the package, whose jobs are cut down to two tiny kernels."""

import json
import os
import platform
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support import run_python

import graphmill as gm
from graphmill.cli import precompile_worker
from graphmill.precompiling import jobs, samples
from graphmill.runtime import cache, jit, processors, vectors

JOBS = """
from graphmill.runtime.jit import kernel

@kernel
def double(number):
    return 2 * number

Job = object
GROUPS = {"common": lambda: [lambda: double(1)], "steps": lambda: ["info missing.txt", lambda: double(1.0)]}
"""
USE = """
import logging
from graphmill.precompiling.jobs import double
logging.basicConfig(level=logging.INFO)
assert double(21) == 42
"""
# The psABI's levels, in LLVM's spelling.
V2 = "cx16 sahf popcnt sse3 sse4.1 sse4.2 ssse3"
V3 = "avx avx2 bmi bmi2 f16c fma lzcnt movbe xsave"
V4 = "avx512f avx512bw avx512cd avx512dq avx512vl"


class Install:
    def __init__(self, folder):
        self.folder, self.kernels, self._runs = folder, folder / "graphmill/_kernels", 0

    def run(self, *arguments, env=None, **options):
        """As a new user each time."""
        self._runs += 1
        own = {"PYTHONPATH": str(self.folder), "GRAPHMILL_CACHE_DIR": f"cache-{self._runs}"}
        return run_python(*arguments, env=own | (env or {}), cwd=self.folder, **options)

    def compiles(self, **settings):
        done = self.run("-c", USE, env=settings)
        assert done.returncode == 0, done.stderr
        return "compiling" in done.stderr


@pytest.fixture(scope="module")
def precompiled(tmp_path_factory):
    install = Install(tmp_path_factory.mktemp("install"))
    package = install.kernels.parent
    shutil.copytree(Path(gm.__file__).parent, package, ignore=shutil.ignore_patterns("_kernels"))
    (package / "runtime").chmod(0o755), (package / "runtime/cache.py").chmod(0o644)
    (package / "precompiling/jobs.py").write_text(JOBS)
    (package / "precompiling/samples.py").write_text("def write_samples(folder): pass")
    done = install.run("-m", "graphmill", "precompile", "common", "--json", umask=0o077)
    assert done.returncode == 0 and json.loads(done.stdout)["count"] == 1, done.stderr
    return install


@pytest.fixture
def install(precompiled, tmp_path):
    """Elsewhere than where it was precompiled."""
    return Install(shutil.copytree(precompiled.folder, tmp_path / "moved"))


def test_the_kernels_serve_any_user_until_they_are_damaged_or_stale(install):
    (kernel,) = install.kernels.glob("*/*")
    assert [path.stat().st_mode & 0o777 for path in (kernel, *kernel.parents[:2])] == [0o644, 0o755, 0o755]
    assert not install.compiles()
    assert install.compiles(GRAPHMILL_PRECOMPILED="0")
    whole = kernel.read_bytes()
    kernel.write_bytes(whole[:-1])
    assert install.compiles()
    kernel.write_bytes(whole)
    with (install.folder / "graphmill/runtime/lowering.py").open("a") as source:
        source.write("# edited\n")
    assert install.compiles()

    failed = install.run("-m", "graphmill", "precompile")
    assert failed.returncode == 2 and "info missing.txt failed" in failed.stderr
    assert not kernel.parent.exists() and len(list(install.kernels.glob("*/*"))) == 2
    assert not install.compiles()


@pytest.mark.skipif(
    [one.cpu for one in processors.portable_targets()][-1:] != ["x86-64-v3"], reason="no AVX2"
)
def test_another_cpu_uses_them_only_if_it_has_every_feature(install):
    features = ",".join(f"+{name}" for name in f"{V2} {V3}".split())
    assert not install.compiles(NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES=features)
    assert install.compiles(NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES=features.replace("+bmi2", "-bmi2"))


def test_a_kernel_that_others_could_change_is_not_trusted(install, monkeypatch):
    source = install.folder / "graphmill/runtime/cache.py"
    monkeypatch.setattr(cache, "_SOURCE", source)
    (kernel,) = install.kernels.glob("*/*")
    for path in (kernel, *kernel.parents[:2]):
        mode = path.stat().st_mode
        for bit in (0o020, 0o002):
            assert cache.is_trusted(kernel)
            path.chmod(mode | bit)
            assert not cache.is_trusted(kernel)
            path.chmod(mode)
    kernel.chmod(0o664)
    assert install.compiles()
    source.chmod(0o664)  # as a umask of 002 leaves both
    assert cache.is_trusted(kernel)
    monkeypatch.setattr(os, "getuid", lambda: 54321)
    assert cache.is_trusted(kernel)
    if os.geteuid() == 0:
        os.chown(kernel, 12345, -1)
        assert not cache.is_trusted(kernel)


def test_a_package_that_cannot_be_written_leaves_them_to_the_users_cache(install):
    shutil.rmtree(install.kernels)
    install.kernels.touch()  # which stops root too
    done = install.run("-m", "graphmill", "precompile", "common", env={"GRAPHMILL_CACHE_DIR": "own"})
    assert done.returncode == 0 and "only you" in done.stderr
    assert not install.compiles(GRAPHMILL_CACHE_DIR="own")


def test_each_missing_feature_rules_out_its_level():
    names = f"{V2} {V3} {V4}".split()
    for missing in ["none", *names]:
        features = ",".join(f"{'-' if name == missing else '+'}{name}" for name in names)
        levels = "".join(target.cpu[-1] for target in processors.targets_for("x86_64", features))
        lost = [expected for level, expected in ((V2, ""), (V3, "2"), (V4, "3")) if missing in level.split()]
        assert [levels] == (lost or ["43"])
    assert "lse" not in repr(processors.targets_for("aarch64", "+neon,+crc"))
    assert processors.targets_for("riscv64", "+m") == ()


def test_the_level_is_the_one_that_the_c_library_finds():
    loader = Path("/lib64/ld-linux-x86-64.so.2")
    if platform.machine() != "x86_64" or not loader.exists():
        pytest.skip("it needs glibc on x86-64")
    text = subprocess.run([loader, "--help"], capture_output=True, text=True).stdout
    if not (levels := re.findall(r"(x86-64-v\d) \(supported", text)):
        pytest.skip("this glibc names no levels")
    assert processors.portable_targets()[0].cpu == max(levels)


def test_a_cpu_with_wide_registers_takes_no_narrow_matrix_kernel(monkeypatch):
    @jit.helper
    def zeros():
        return vectors.filled(16, 0.0)

    monkeypatch.setattr(cache, "portable_targets", lambda: [("wide", ""), ("narrow", "")])
    monkeypatch.setattr(cache, "is_trusted", lambda _path: True)
    monkeypatch.setattr(cache, "cache_folder", lambda: None)
    kernels = jit.kernel(lambda: 0), jit.kernel(lambda: zeros())
    assert [len(list(kernel._cache._paths(()))) for kernel in kernels] == [2, 1]


def test_an_unknown_group_is_refused(cli):
    assert "algorithms" in cli("precompile algorithm", status=2)


@pytest.mark.slow
@pytest.mark.parametrize("group", [group for group in jobs.GROUPS if group != "common"])  # the wheel's test
def test_every_job_succeeds(group, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    samples.write_samples(tmp_path)
    precompile_worker.run_share(group, 0, 1)
    assert capsys.readouterr().out == ""
