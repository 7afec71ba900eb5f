"""The CuPy adapter without a card: on a stand-in for CuPy, and on the real wheel as far as that goes.

The stand-in checks the adapter's logic only. It keeps "device" memory in NumPy and runs no kernel.
"""

import ctypes
import itertools
import os
import subprocess
import sys
from types import SimpleNamespace

import gpu_tools
import numpy as np
import pytest

import graphmill as gm
from graphmill.runtime.gpu.cupy import CupyDevice
from graphmill.runtime.gpu.sources import Source
from graphmill.runtime.work import metering

SOURCE = Source("example", "KERNEL go() {}")


class StatusError(RuntimeError):
    def __init__(self, status):
        super().__init__(f"status {status}")
        self.status = status


class CompileException(Exception):
    pass


def raising(error):
    def fail(*args, **options):
        raise error

    return fail


class Memory:
    def __init__(self, size):
        self.bytes = np.zeros(size, np.uint8)

    def copy_from_host(self, mem, size):
        ctypes.memmove(self.bytes.ctypes.data, mem, size)

    def copy_to_host(self, mem, size):
        ctypes.memmove(mem, self.bytes.ctypes.data, size)


class Card:
    id, cublas_handle = 0, 1

    def __enter__(self):
        return self

    def __exit__(self, *error):
        pass


@pytest.fixture
def stand_in(monkeypatch):
    log, milliseconds = [], itertools.count(step=2)

    class Event:
        def record(self):
            self.at = next(milliseconds)

    class RawModule:
        def __init__(self, *, code):
            self.code = code

        def compile(self):
            log.append(self.code)

        def get_function(self, name):
            return lambda grid, block, args: log.append((name, grid, block, args))

    properties = {"name": b"Stand-in", "totalGlobalMem": 2**20, "multiProcessorCount": 4}
    properties |= {"major": 7, "minor": 5}
    runtime = SimpleNamespace(
        is_hip=False,
        getDeviceCount=lambda: 1,
        runtimeGetVersion=lambda: 13000,
        getDeviceProperties=lambda device: properties,
        deviceSynchronize=lambda: None,
    )
    cuda = SimpleNamespace(runtime=runtime, Device=Card, Event=Event, alloc=Memory)
    cuda.compiler = SimpleNamespace(CompileException=CompileException)
    cuda.get_elapsed_time = lambda start, end: end.at - start.at
    cupy = SimpleNamespace(cuda=cuda, RawModule=RawModule, matmul=np.matmul, log=log)
    cupy.ndarray = lambda shape, dtype, memptr: np.ndarray(shape, dtype, memptr.bytes)
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    monkeypatch.delenv("CUPY_TF32", raising=False)
    return cupy


def test_copies_launches_and_timing_on_the_stand_in(stand_in):
    device = CupyDevice("cuda")
    assert (device.description, device.memory_bytes, device.compute_units) == ("Stand-in", 2**20, 4)
    values = np.arange(12, dtype=np.int16).reshape(3, 4).T
    array = device.upload(values)
    np.testing.assert_array_equal(np.asarray(array), values)
    device.launch(SOURCE, "go", 3, array, np.int64(5))
    with metering() as meter:
        device.launch(SOURCE, "go", 1, label="second")
        device.synchronize()
    assert stand_in.log == [SOURCE.text, ("go", (3,), (256,), (array.buffer, 5)), ("go", (1,), (256,), ())]
    assert {name: (work.calls, work.seconds) for name, work in meter.items()} == {"second": (1, 0.002)}


def test_products_on_the_stand_in_are_timed_and_never_in_reduced_precision(stand_in, monkeypatch):
    device, (left, right) = CupyDevice("cuda"), np.arange(24, dtype=np.float32).reshape(2, 3, 4)
    arrays = device.upload(left), device.upload(right.T), device.empty((3, 3), np.float32)
    with metering() as meter:
        assert device.blas_multiply(*arrays, "product")
        np.testing.assert_array_equal(np.asarray(arrays[2]), left @ right.T)
    assert meter["product"].seconds == 0.002
    monkeypatch.setenv("CUPY_TF32", "1")
    assert not device.blas_multiply(*arrays, "product")


@pytest.mark.parametrize("target", ["cuda", "hip"])
def test_no_cupy(monkeypatch, target):
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(gm.MissingExtraError, match=rf'pip install "graphmill\[{target}\]"'):
        CupyDevice(target)


@pytest.mark.parametrize(
    ("target", "is_hip", "count", "message"),
    [
        ("cuda", True, lambda: 1, "is for AMD cards; use device='hip'"),
        ("hip", False, lambda: 1, "is for NVIDIA cards; use device='cuda'"),
        ("cuda", False, raising(StatusError(35)), r"no working NVIDIA driver.*graphmill\[cuda12\]"),
        ("cuda", False, raising(StatusError(100)), "the NVIDIA driver finds no card"),
        ("hip", True, lambda: 0, "the AMD driver finds no card"),
    ],
)
def test_a_machine_that_is_not_set_up(stand_in, target, is_hip, count, message):
    stand_in.cuda.runtime.is_hip, stand_in.cuda.runtime.getDeviceCount = is_hip, count
    with pytest.raises(gm.DeviceError, match=message):
        CupyDevice(target)


def test_a_v100_needs_cuda_12(stand_in):
    stand_in.cuda.runtime.getDeviceProperties(0)["minor"] = 0
    with pytest.raises(gm.DeviceError, match=r"compute capability 7\.0.*graphmill\[cuda12\]"):
        CupyDevice("cuda")
    stand_in.cuda.runtime.runtimeGetVersion = lambda: 12090
    assert CupyDevice("cuda").description == "Stand-in"


@pytest.mark.parametrize("error", [MemoryError(), StatusError(2)])
def test_too_little_memory(stand_in, error):
    device = CupyDevice("cuda")
    array = device.empty((2, 2), np.float32)
    stand_in.cuda.alloc = stand_in.matmul = raising(error)
    for attempt in (lambda: device.empty(8, np.int8), lambda: device.blas_multiply(array, array, array, "")):
        with pytest.raises(gm.LimitError, match="too little device memory: Stand-in has 1 MiB"):
            attempt()


@pytest.mark.parametrize(
    ("error", "kind", "message"),
    [
        (CompileException("line 3"), gm.KernelError, "CUDA cannot compile example: line 3"),
        (RuntimeError("no headers"), gm.DeviceError, "CuPy failed on Stand-in: no headers"),
    ],
)
def test_a_failed_compilation(stand_in, error, kind, message):
    stand_in.RawModule.compile = raising(error)
    with pytest.raises(kind, match=message):
        CupyDevice("cuda").launch(SOURCE, "go", 1)


def with_real_cupy(script):
    environment = os.environ | {"PYTHONPATH": str(gpu_tools.cupy_wheel()), "CUDA_VISIBLE_DEVICES": ""}
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


@pytest.mark.slow
def test_the_real_wheel_with_no_driver_or_for_the_other_vendor():
    cuda, hip = with_real_cupy("""
import graphmill as gm
for target in ("cuda", "hip"):
    try:
        with gm.on_device(target):
            pass
    except gm.DeviceError as error:
        print(error)
""")
    assert cuda.startswith(("no working NVIDIA driver", "the NVIDIA driver finds no card"))
    assert hip.startswith("the installed CuPy is for NVIDIA cards")


@pytest.mark.slow
def test_the_real_wheel_has_every_name_that_the_stand_in_imitates():
    assert with_real_cupy("""
import cupy
from cupy import RawModule, cuda, matmul, ndarray
cuda.alloc, cuda.get_elapsed_time, cuda.Event.record, cuda.Device.cublas_handle, cuda.Device.__enter__
cuda.MemoryPointer.copy_from_host, cuda.MemoryPointer.copy_to_host, cuda.compiler.CompileException
cuda.runtime.getDeviceProperties, cuda.runtime.deviceSynchronize, RawModule(code="").get_function
cuda.runtime.runtimeGetVersion
print(issubclass(cuda.memory.OutOfMemoryError, MemoryError))
for status in (2, 100):
    print(str(cuda.runtime.CUDARuntimeError(status)).partition(":")[0])
""") == ["True", "cudaErrorMemoryAllocation", "cudaErrorNoDevice"]
