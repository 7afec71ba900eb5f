"""Which OpenCL driver is chosen, and what the tests do on a machine that has none."""

from pathlib import Path
from types import SimpleNamespace

import pyopencl
import pytest
from support import run_python

import graphmill as gm
from graphmill.runtime.gpu import choice


@pytest.fixture
def drivers(monkeypatch):
    """Installs stand-ins for drivers, each given as (memory, whether it compiles). All have one name."""

    def program(context, text):
        def build(flags):
            if not context.devices[0].compiles:
                raise pyopencl.RuntimeError("clBuildProgram failed\n\nerror: unknown target CPU 'generic'\n")

        return SimpleNamespace(build=build)

    def platform(memory, compiles):
        device = SimpleNamespace(
            name="cpu",
            type=pyopencl.device_type.CPU,
            platform=SimpleNamespace(name="PoCL"),
            extensions="cl_khr_fp64 cl_khr_int64_base_atomics",
            max_work_group_size=4096,
            max_compute_units=2,
            max_mem_alloc_size=memory,
            global_mem_size=memory,
            compiles=compiles,
        )
        return SimpleNamespace(get_devices=lambda: [device])

    def install(*wanted):
        monkeypatch.setattr(pyopencl, "get_platforms", lambda: [platform(*one) for one in wanted])

    monkeypatch.delenv("GRAPHMILL_OPENCL_DEVICE", raising=False)
    monkeypatch.setattr(choice, "_open", choice._open.__wrapped__)
    monkeypatch.setattr(pyopencl, "Context", lambda devices: SimpleNamespace(devices=devices))
    monkeypatch.setattr(pyopencl, "CommandQueue", lambda context, properties: None)
    monkeypatch.setattr(pyopencl, "Program", program)
    return install


@pytest.mark.parametrize("order", [1, -1])
def test_the_best_driver_that_compiles_is_chosen(drivers, order):
    drivers(*[(300, False), (200, True), (100, True)][::order])
    with gm.on_device("opencl") as chosen:
        assert chosen.memory_bytes == 200


def test_when_none_compiles_the_error_has_the_cause_and_the_cure(drivers, cli):
    drivers((300, False))
    (line,) = cli("run bfs grid:2 --device opencl", 2).splitlines()
    assert "unknown target CPU 'generic'" in line and "pocl-cpu" in line and "OCL_ICD_VENDORS" in line


@pytest.mark.opencl
def test_a_real_driver_is_chosen_in_silence():
    done = run_python("-m", "graphmill", "run", "bfs", "grid:2", "--device", "opencl", "--verify")
    assert "verified" in done.stdout and not done.stderr


@pytest.mark.parametrize(("required", "outcome"), [("", "1 skipped"), ("1", "1 error")])
def test_a_missing_driver_skips_a_test_unless_one_is_required(required, outcome):
    test = f"{__file__}::test_a_real_driver_is_chosen_in_silence"
    hidden = {"GRAPHMILL_OPENCL_DEVICE": "abacus", "GRAPHMILL_TEST_REQUIRE_OPENCL": required}
    done = run_python(
        "-m", "pytest", "-p", "no:cacheprovider", test, env=hidden, cwd=Path(__file__).parents[2]
    )
    assert outcome in done.stdout and "make opencl-driver" in done.stdout, done.stdout
