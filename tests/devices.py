"""Fixtures that run a test on each device: `from devices import device  # noqa: F401`."""

import functools
import os

import numpy as np
import pytest
from support import run_python

import graphmill as gm

CARDS = ("cuda", "hip")
SOILED_BYTES = 2**24
LAUNCH = """
import graphmill as gm
with gm.on_device("opencl") as device:
    device.download(device.full(1, 0, "i4"))
"""


@functools.cache
def _opencl_trial():
    """In a process of its own, since PoCL aborts when it cannot link a kernel."""
    return run_python("-c", LAUNCH)


def need_opencl():
    """Skip the test unless an OpenCL driver runs kernels. Under GRAPHMILL_TEST_REQUIRE_OPENCL, fail it."""
    trial = _opencl_trial()
    if trial.returncode:
        cause = trial.stderr.strip().rpartition("\n")[2]
        stop = pytest.fail if os.environ.get("GRAPHMILL_TEST_REQUIRE_OPENCL") else pytest.skip
        stop(f"needs a working OpenCL driver, which `make opencl-driver` installs ({cause})")


@functools.cache
def _why_not(name):
    try:
        with gm.on_device(name):
            return None
    except (gm.DeviceError, gm.MissingExtraError) as error:
        return f"a real GPU is needed: {error}"


def need_card(name):
    if _why_not(name):
        pytest.skip(_why_not(name))


@functools.cache
def _soil_new_buffers():
    """A card's fresh memory holds leftovers, where PoCL's is mostly zero and would hide a read of it."""
    with gm.on_device("opencl") as opened:
        allocate = opened._allocate

    def soiled(size):
        buffer = allocate(size)
        if buffer is not None and size <= SOILED_BYTES:
            opened._cl.enqueue_fill_buffer(opened._queue, buffer, np.uint8(0x7F), 0, size)
        return buffer

    opened._allocate = soiled


def _usable(name):
    if name == "opencl":
        need_opencl()
        _soil_new_buffers()
    if name in CARDS:
        need_card(name)
    return name


@pytest.fixture(params=["cpu", "opencl", *CARDS], scope="session")
def device(request):
    """The name of each device."""
    return _usable(request.param)


@pytest.fixture(params=["opencl", *CARDS], scope="session")
def gpu(request):
    """The name of each device but the CPU."""
    return _usable(request.param)
