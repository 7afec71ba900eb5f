"""`graphmill run --device`, what is CPU-only, the errors, and the meter."""

import sys
from pathlib import Path

import numpy as np
import pytest
from devices import CARDS, device, gpu  # noqa: F401
from support import run_python

import graphmill as gm
from graphmill.analytics.registry import ALGORITHMS
from graphmill.operators.gpu import lists
from graphmill.operators.gpu.bandwidth import copy_bandwidth
from graphmill.runtime.work import metering

# ruff: noqa: F811
slow = pytest.mark.slow


def test_run_reports_the_device_its_copies_and_its_kernels(cli, gpu):
    report = cli(f"run bfs kron:9 --device {gpu} --source 1 --verify --repeat 2 --json")
    assert report["verified"] and len(report["run_seconds"]) == 2
    assert report["environment"]["device"] == gpu and report["environment"]["device_name"]
    phases = {phase["name"]: phase["seconds"] for phase in report["phases"]}
    assert {"copy to device", "copy from device", "bfs"} < set(phases) and min(phases.values()) >= 0
    kernels = {kernel.pop("name"): kernel for kernel in report["kernels"]}
    advance = kernels["advance: visit"]
    assert set(advance) == {"calls", "seconds", "bytes", "operations"} and min(advance.values()) > 0
    assert advance["operations"] == 2 * report["traversal"]["edges_visited"]
    assert cli("run bfs kron:9 --json")["environment"]["device"] == "cpu"


@slow
def test_run_compares_on_the_device(cli, gpu):
    text = cli(f"run pagerank kron:8 --device {gpu} --prep reorder:dbg --compare --verify --repeat 7")
    assert "Speed-up" in text and "sum_neighbors: update" in text


@pytest.mark.parametrize("name", [name for name, one in ALGORITHMS.items() if one.is_cpu_only])
def test_what_is_cpu_only_says_so(cli, gpu, name):
    algorithm = ALGORITHMS[name]
    required = [name for name, one in algorithm.parameters.items() if one.default is one.empty]
    with gm.on_device(gpu), pytest.raises(gm.DeviceError, match=f"{algorithm.function} is CPU-only"):
        algorithm.run(gm.grid(2), *range(len(required)))
    sink = "--sink 1" * ("sink" in required)
    assert f"{name} is CPU-only" in cli(f"run {name} absent.txt --device {gpu} {sink}", 2)


def test_host_work_goes_on_inside_a_device_block(gpu, tmp_path):
    labels = gm.louvain(gm.grid(5))
    with gm.on_device(gpu) as chosen, metering() as meter:
        gm.write(gm.prepare(gm.grid(5), "reorder:dbg"), tmp_path / "grid.gm")
        graph = gm.read(tmp_path / "grid.gm")
        gm.verify("louvain", gm.grid(5), labels)
        with gm.on_device("cpu"):
            assert gm.diameter(graph).lower == 8
        meter.clear()
        gm.describe(graph)
        chosen.synchronize()
    assert not meter


def one_line(done):
    assert done.returncode == 2 and len(done.stderr.strip().splitlines()) == 1, done.stderr
    return done.stderr


@pytest.mark.opencl
def test_no_device_is_one_error():
    command = "-m", "graphmill", "run", "bfs", "grid:2", "--device", "opencl"
    assert "no OpenCL device" in one_line(run_python(*command, env={"GRAPHMILL_OPENCL_DEVICE": "abacus"}))


def test_no_driver_is_one_error(cli, monkeypatch):
    import pyopencl

    from graphmill.runtime.gpu import choice

    def no_platforms():
        raise pyopencl.LogicError("clGetPlatformIDs failed: PLATFORM_NOT_FOUND_KHR")

    monkeypatch.setattr(choice, "_open", choice._open.__wrapped__)
    monkeypatch.setattr(pyopencl, "get_platforms", no_platforms)
    assert "no OpenCL driver" in cli("run bfs grid:2 --device opencl", 2)
    monkeypatch.setitem(sys.modules, "pyopencl", None)
    assert "graphmill[opencl]" in cli("run bfs grid:2 --device opencl", 2)


@slow
@pytest.mark.parametrize("card", CARDS)
def test_a_card_runs_or_its_absence_is_one_error(card):
    done = run_python("-m", "graphmill", "run", "bfs", "grid:2", "--device", card, "--verify")
    assert "verified" in done.stdout or "Traceback" not in one_line(done)


def test_too_little_memory_is_one_error_and_the_device_goes_on(cli, gpu, monkeypatch):
    with gm.on_device(gpu) as chosen:
        with pytest.raises(gm.LimitError, match="too little device memory"):
            chosen.empty(chosen.memory_bytes + 1, np.uint8)
        with monkeypatch.context() as patch:
            patch.setattr(chosen, "memory_bytes", 200_000)
            assert "too little device memory" in cli(f"run bfs kron:12 --device {gpu}", 2)
        assert gm.bfs(gm.grid(2), 0).tolist() == [0, 1, 1, 2]


def test_too_many_vertices_are_refused(gpu, monkeypatch):
    monkeypatch.setattr(lists, "_MOST_ITEMS", 3)
    with pytest.raises(gm.LimitError, match="at most 3 vertices"):
        gm.bfs(gm.grid(2), 0, device=gpu)


@slow
def test_the_gpu_path_imports_no_table_engine_and_no_partitioner(gpu):
    script = f"""
import atexit, sys
from graphmill.cli.main import main
atexit.register(lambda: print(sorted({{"duckdb", "pydantic", "pymetis"}} & set(sys.modules))))
main("run pagerank kron:8 --prep reorder:dbg --verify --device {gpu}".split())
"""
    done = run_python("-c", script)
    assert "Kernels" in done.stdout and done.stdout.endswith("\n[]\n"), done.stdout + done.stderr


def test_operators_charge_the_meter_on_every_device(device):
    graph = gm.kronecker(9)
    with metering() as meter, gm.traversals() as log:
        gm.bfs(graph, 1, device=device)
        gm.pagerank(graph, iterations=3, device=device)
    names = ["advance: visit", "sum_neighbors: update", "reduce: start", "for_each: share_to_rank"]
    assert all(meter[name].calls and meter[name].seconds > 0 for name in names)
    assert meter[names[0]].operations == log[0].edges_visited.sum()
    assert meter[names[1]].operations == 3 * graph.num_arcs < meter[names[1]].bytes / 12


def test_lanes_charge_their_time():
    with metering() as meter:
        gm.betweenness(gm.grid(3))
    assert meter["lanes: from_source"].seconds > 0


@slow
def test_the_copy_bandwidth_is_measured(gpu):
    with gm.on_device(gpu) as chosen, metering() as meter:
        bandwidth = copy_bandwidth(chosen, 1 << 20)
    copies = meter["copy_words"]
    assert bandwidth >= 0.999 * (2 << 20) * copies.calls / copies.seconds  # the best is at least the mean


@slow
def test_the_traversal_benchmark_runs_in_miniature(gpu):
    script = f"from benchmarks import gpu_traversal; print(gpu_traversal.measure({gpu!r}, 8, 3, 1e10, True))"
    done = run_python("-c", script, cwd=Path(__file__).parents[2])
    assert done.returncode == 0, done.stderr
    rows = [line.split(" | ") for line in done.stdout.splitlines() if "edges |" in line]
    assert len(rows) == 3 and all(float(cell) > 0 for row in rows for cell in row[1:6])
