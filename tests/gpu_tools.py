"""The compilers and checkers of GPU code that `make tools` installs. None of them needs a GPU."""

import ctypes
import functools
import multiprocessing
import os
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

ROOT = Path(__file__).parent.parent
TOOLS = ROOT / "build" / "tools"
OPENCL_VENDORS = TOOLS / "opencl" / "etc" / "OpenCL" / "vendors"  # from `make opencl-driver`


class CompileError(Exception):
    """The compiler's log."""


def _installed(folder, pattern):
    found = sorted((TOOLS / folder).glob(pattern))
    assert found, f"{TOOLS / folder / pattern} is missing: run `make tools`"
    return found[0]


def _program(name):
    found = shutil.which(name)
    assert found, f"{name} is missing: run `make tools`"
    return Path(found)


def cuda12():
    """The prefix of a CUDA 12 toolkit: bin/nvcc, bin/cuobjdump, and the shared runtime in lib."""
    return _installed("cuda12", "bin/nvcc").parent.parent


def nvcc():
    """The machine's own, which suits its card and driver; or else that of `make tools`."""
    return shutil.which("nvcc") or cuda12() / "bin" / "nvcc"


def hipcc():
    """Set HIP_PLATFORM=amd for it, or it calls nvcc if it finds one."""
    return _program("hipcc")


def cupy_wheel():
    """A folder for PYTHONPATH that holds CuPy for CUDA 13."""
    return _installed("cupy", "cupy").parent


@functools.cache
def _nvrtc():
    ctypes.CDLL(_installed("nvrtc", "nvidia/*/lib/libnvrtc-builtins.so*"))
    return ctypes.CDLL(_installed("nvrtc", "nvidia/*/lib/libnvrtc.so*"))


@functools.cache
def _hiprtc():
    return ctypes.CDLL(_installed("hip", "lib/libhiprtc.so"))


@functools.cache
def _compilers():
    """hipRTC and PoCL each bring an LLVM, and abort if they meet in one process."""
    return ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))


def compile_kernels(text, architecture, output=None):
    """Machine code, made as CuPy would: by NVRTC for "sm_80" and the like, by hipRTC for "gfx90a"."""
    return _compilers().submit(_compile, text, architecture, output).result()


def _compile(text, architecture, output):
    if architecture.startswith("sm_"):
        library, prefix, output = _nvrtc(), "nvrtc", output or "CUBIN"
        options = [f"-arch={architecture}", "-ftz=true"]
    else:
        library, prefix, output = _hiprtc(), "hiprtc", "Code"
        options = [f"--offload-arch={architecture}", "-fcuda-flush-denormals-to-zero"]
    options = [option.encode() for option in ["--std=c++17", *options]]
    program = ctypes.c_void_p()

    def call(name, *args):
        return getattr(library, prefix + name)(*args)

    def fetch(what):
        size = ctypes.c_size_t()
        assert call(f"Get{what}Size", program, ctypes.byref(size)) == 0
        buffer = ctypes.create_string_buffer(size.value + 1)
        call(f"Get{what}", program, buffer)
        return buffer.raw[: size.value]

    assert call("CreateProgram", ctypes.byref(program), text.encode(), b"kernels.cu", 0, None, None) == 0
    try:
        if call("CompileProgram", program, len(options), (ctypes.c_char_p * len(options))(*options)):
            raise CompileError(fetch("ProgramLog").decode(errors="replace"))
        return fetch(output)
    finally:
        call("DestroyProgram", ctypes.byref(program))


def under_oclgrind(log, *args, timeout=600):
    """Run Python on Oclgrind's simulated device. It exits 0 whatever it finds, so this returns its log."""
    checks = ["--data-races", "--uniform-writes", "--check-api", "--max-errors", "1000000", "--log", log]
    # Optimised code would lose accesses, and gain instructions that Oclgrind cannot run.
    checks += ["--build-options", "-cl-opt-disable"]
    paths = [str(ROOT / "tests"), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = {"PYTHONPATH": os.pathsep.join(paths), "GRAPHMILL_OPENCL_DEVICE": "oclgrind"}
    done = subprocess.run(
        list(map(str, [_program("oclgrind"), *checks, sys.executable, *args])),
        env=os.environ | environment | {"PYOPENCL_NO_CACHE": "1"},
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert done.returncode == 0, done.stderr[-4000:]
    return Path(log).read_text(errors="replace")
