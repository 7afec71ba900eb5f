"""Exported programs, built by their Makefiles. OpenCL's run on PoCL; CUDA's and HIP's need a card."""

import os
import re
import shutil
import subprocess
import sys

import gpu_tools
import numpy as np
import pytest
from export_cases import WIDTH, WORKLOADS, export, make, pip_pocl, rough_graph, run, write
from ptx_rules import violations
from scipy import sparse

import graphmill as gm

pytestmark = pytest.mark.slow
QUICKLY = "CXXFLAGS=-O0 -Wall -Werror"
# Between them they have every kernel file and each kind of host code.
VARIED = ["gcn-spmm", "gat-mp", "bfs", "pagerank"]


@pytest.fixture(scope="module")
def graph():
    return rough_graph()


def launches(printed):
    return {name: int(count) for name, count in re.findall(r"^(\w+) +(\d+) +[\d.]+ +[\d.]+%", printed, re.M)}


def passes(folder):
    printed = make(folder, "run", QUICKLY)
    assert "PASSED" in printed
    return printed


@pytest.mark.parametrize("workload", WORKLOADS)
@pytest.mark.opencl
def test_the_opencl_program_passes_and_notices_one_wrong_value(workload, graph, tmp_path):
    folder = write(workload, graph, tmp_path, "opencl")
    ran = launches(passes(folder))
    assert set(ran) == set(re.findall(r"LAUNCH\((\w+)", (folder / "main.cpp").read_text()))
    if workload.endswith(("fused", "spmm")):
        assert "merge_pieces" in ran
    path = folder / "data" / "expected.bin"
    expected = np.fromfile(path, {"bfs": np.int32, "pagerank": np.float64}.get(workload, np.float32))
    expected[-1] += {"bfs": 1, "pagerank": 1e-9}.get(workload, 0.05 * np.abs(expected).mean())
    expected.tofile(path)
    done = run(folder / "program")
    assert done.returncode == 1 and "FAILED: 1 of" in done.stdout
    assert f"row {graph.num_vertices - 1} " in done.stdout


@pytest.mark.opencl
def test_other_settings_and_shapes(tmp_path, monkeypatch):
    reordered = gm.prepare(rough_graph(directed=False), "reorder:dbg")
    monkeypatch.setattr("graphmill.gnn.passing.DEVICE_MESSAGE_FLOATS", 1 << 15)
    in_blocks = write(
        "sage-mp", reordered, tmp_path / "blocks", "opencl", aggregation="max", activation="gelu"
    )
    assert launches(passes(in_blocks))["paste_rows"] > 2
    few = sparse.random(reordered.num_vertices, WIDTH, 0.1, random_state=0)
    weighted = gm.gnn.random_model("gcn", WIDTH, use_weights=True)
    export(weighted, reordered, tmp_path / "sparse", target="opencl", features=few)
    assert launches(passes(tmp_path / "sparse"))["spmm"] == 3
    passes(write("gin-mp", gm.Graph.from_edges([], [], ids=[4]), tmp_path / "no edges", "opencl"))
    export("pagerank", reordered, tmp_path / "start", target="opencl", iterations=0)
    assert "sum_rows" not in launches(passes(tmp_path / "start"))


@pytest.mark.opencl
@pytest.mark.parametrize(
    ("workload", "kernel"), [("pagerank", "sum_shards"), ("gcn-fused", "aggregate_shards")]
)
def test_a_program_runs_over_shards(workload, kernel, tmp_path):
    graph = gm.prepare(rough_graph(), "reorganize:gshards")
    assert kernel in launches(passes(write(workload, graph, tmp_path, "opencl")))


@pytest.mark.opencl
def test_a_search_with_more_rounds_than_its_log_and_an_odd_source(tmp_path):
    odd = 'é"); %s %n ??/ */ $(shell touch made) \\'
    ids = [odd, *map(str, range(5000))]
    folder = tmp_path / "a b $(c) 'd'"
    export("bfs", gm.Graph.from_edges(ids[:-1], ids[1:]), folder, target="opencl", source=odd)
    printed = passes(folder)
    assert f"bfs from {odd!r}, on" in printed and launches(printed)["advance_plan"] > 1
    assert not list(tmp_path.rglob("made"))


def test_make_finds_the_pocl_that_pip_installed(graph, tmp_path):
    folder = write("gin-fused", graph, tmp_path, "opencl")
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("OCL_", "MAKE"))}
    command = ["make", "run", QUICKLY, f"PYTHON={sys.executable}", "OTHER_DRIVERS="]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=300)
    assert "libpocl" in done.stdout, done.stderr
    assert "PASSED" in done.stdout or "can compile a kernel" in done.stderr  # it does not know recent CPUs
    assert "libpocl" not in make(folder, "--dry-run", "run", f"PYTHON={sys.executable}")  # a driver is named


@pytest.mark.opencl
def test_a_driver_that_cannot_compile_is_passed_over(graph, tmp_path):
    folder = write("gin-fused", graph, tmp_path / "out", "opencl")
    vendors = shutil.copytree(gpu_tools.OPENCL_VENDORS, tmp_path / "vendors")
    (vendors / "pip.icd").write_text(f"{pip_pocl()}\n")
    make(folder, QUICKLY)
    done = run(folder / "program", env={"OCL_ICD_VENDORS": str(vendors)})
    assert "PASSED" in done.stdout and not done.stderr
    done = run(
        folder / "program", env={"OCL_ICD_VENDORS": str(vendors), "POCL_EXTRA_BUILD_FLAGS": "-Dvoid=?"}
    )
    assert done.returncode == 2 and "can compile a kernel" in done.stderr and "pocl-cpu" in done.stderr


@pytest.mark.opencl
def test_faults_end_the_program_with_a_message(graph, tmp_path):
    built = write("gin-fused", graph, tmp_path / "built", "opencl")
    passes(built)

    def fails(message, damage=lambda copy: None, **env):
        copy = shutil.copytree(built, tmp_path / str(len(list(tmp_path.iterdir()))))
        damage(copy)
        done = run(built / "program", copy, env=env)
        assert done.returncode == 2 and message in done.stderr and "PASSED" not in done.stdout

    def idle_gemm(copy):
        path = copy / "kernels" / "gemm.cu"
        path.write_text(path.read_text().replace("tile < tiles", "tile < 0"))

    fails("expected.bin is missing", lambda copy: (copy / "data" / "expected.bin").unlink())
    fails("truncated", lambda copy: (copy / "data" / "columns_1.bin").write_bytes(bytes(8)))
    fails("cannot compile kernels/gemm.cu", lambda copy: (copy / "kernels" / "gemm.cu").write_text("?"))
    fails("no kernel ran", idle_gemm)
    fails("no OpenCL device named like nothing", GRAPHMILL_OPENCL_DEVICE="nothing")
    (tmp_path / "no drivers").mkdir()
    fails("no OpenCL driver", OCL_ICD_VENDORS=str(tmp_path / "no drivers"))


def passes_or_finds_no_card(program, message, **env):
    done = run(program, env=env)
    if done.returncode:
        assert done.returncode == 2 and message in done.stderr
    else:
        assert "PASSED" in done.stdout


@pytest.fixture(scope="module")
def cuda():
    prefix = gpu_tools.cuda12()
    return prefix, f"NVCC={prefix / 'bin' / 'nvcc'}"


@pytest.fixture(scope="module")
def simulator_builds(graph, cuda, tmp_path_factory):
    folders = {
        workload: write(workload, graph, tmp_path_factory.mktemp("sim"), "cuda") for workload in VARIED
    }
    for folder in folders.values():
        make(folder, "simulator", cuda[1])
    return folders


def test_the_cuda_program_links(graph, tmp_path):
    make(write("gcn-fused", graph, tmp_path, "cuda"), f"NVCC={gpu_tools.nvcc()}")
    passes_or_finds_no_card(tmp_path / "program", "no NVIDIA card")


@pytest.mark.parametrize("workload", VARIED)
def test_the_hip_program_links(workload, graph, tmp_path):
    make(write(workload, graph, tmp_path, "hip"), f"HIPCC={gpu_tools.hipcc()}", "GPU_ARCH=gfx90a")
    passes_or_finds_no_card(tmp_path / "program", "no AMD card", HIP_VISIBLE_DEVICES="-1")


def test_the_simulator_builds_have_every_workloads_kernels(graph, simulator_builds, tmp_path):
    def sources(folder):
        return {path.read_text() for path in (folder / "kernels").iterdir()}

    built = set().union(*map(sources, simulator_builds.values()))
    for workload in WORKLOADS:
        assert sources(write(workload, graph, tmp_path, "cuda")) <= built


@pytest.mark.parametrize("workload", VARIED)
def test_the_simulator_build_keeps_to_what_gpgpu_sim_can_run(workload, simulator_builds, cuda):
    program = simulator_builds[workload] / "program-simulator"
    passes_or_finds_no_card(program, "no simulator and no card", LD_LIBRARY_PATH=str(cuda[0] / "lib"))
    imported = set(re.findall(r" U (cuda\w+)", run("nm", "-D", program).stdout))
    served = {"Malloc", "Memcpy", "Memset", "Free", "LaunchKernel", "DeviceSynchronize", "GetLastError"}
    assert imported == {f"cuda{name}" for name in served}
    ptx = run(cuda[0] / "bin" / "cuobjdump", "-ptx", program).stdout
    launched = re.findall(r"LAUNCH\((\w+)", program.with_name("main.cpp").read_text())
    assert set(re.findall(r"\.target (\w+)", ptx)) == {"sm_70"}
    assert set(launched) <= set(re.findall(r"\.entry (\w+)", ptx))
    assert violations(ptx) == []


def test_the_simulator_target_refuses_cuda_13(graph, tmp_path):
    nvcc = tmp_path / "nvcc"
    nvcc.write_text("#!/bin/sh\necho 'Cuda compilation tools, release 13.0, V13.0.88'\n")
    nvcc.chmod(0o755)
    done = run("make", "simulator", f"NVCC={nvcc}", cwd=write("bfs", graph, tmp_path / "out", "cuda"))
    assert done.returncode and "CUDA 13 would bypass GPGPU-Sim" in done.stderr


def test_each_simulation_gets_a_folder_and_fails_if_no_simulator_ran(simulator_builds, cuda, tmp_path):
    folder, libraries = simulator_builds["bfs"], {"LD_LIBRARY_PATH": str(cuda[0] / "lib")}
    config = tmp_path / "my card"
    config.mkdir()
    assert "with CONFIG=" in run("make", "simulate", f"CONFIG={config}", cwd=folder).stderr
    (config / "gpgpusim.config").write_text("-gpgpu_n_clusters 1\n")
    for _ in range(2):
        done = run("make", "simulate", f"CONFIG={config}", cwd=folder, env=libraries)
        assert done.returncode and "the simulator did not run" in done.stderr
    assert len(list(folder.glob("runs/*/gpgpusim.config"))) == 2
