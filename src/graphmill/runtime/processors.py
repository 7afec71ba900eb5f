"""The portable targets that kernels are compiled for ahead of time, and which of them this CPU can run."""

import functools
import platform
import sys
from typing import NamedTuple

from numba.core import codegen, config


class Target(NamedTuple):
    """A CPU and its features, as LLVM spells them."""

    cpu: str
    features: str


# The levels of the x86-64 ABI. Every feature that a level implies is listed, since the list is the test.
_V2 = "+cx16,+popcnt,+sahf,+sse3,+sse4.1,+sse4.2,+ssse3"
_V3 = _V2 + ",+avx,+avx2,+bmi,+bmi2,+f16c,+fma,+lzcnt,+movbe,+xsave"
_V4 = _V3 + ",+avx512bw,+avx512cd,+avx512dq,+avx512f,+avx512vl"


def targets_for(machine: str, features: str) -> tuple[Target, ...]:
    """The best target that a CPU can run, and then any whose scalar code is as fast."""
    choices: list[tuple[Target, ...]] = []
    if machine.lower() in ("x86_64", "amd64"):
        v2, v3, v4 = Target("x86-64-v2", _V2), Target("x86-64-v3", _V3), Target("x86-64-v4", _V4)
        choices = [(v4, v3), (v3,), (v2,)]
    elif machine == "arm64" and sys.platform == "darwin":
        return (Target("apple-m1", ""),)
    elif machine == "aarch64":
        choices = [(Target("generic", "+lse,+neon"),), (Target("generic", "+neon"),)]
    present = set(features.split(","))
    return next((targets for targets in choices if present.issuperset(targets[0].features.split(","))), ())


@functools.cache
def portable_targets() -> tuple[Target, ...]:
    """Those for this CPU. Numba's settings can take features away, but never add any."""
    features = set(codegen.get_host_cpu_features().split(","))
    if config.CPU_FEATURES is not None:
        features &= set(config.CPU_FEATURES.split(","))
    return targets_for(platform.machine(), ",".join(features))
