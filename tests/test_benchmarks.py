"""The benchmarks in miniature. Each checks its peers' answers as it runs."""

import platform
from pathlib import Path

import pytest
from support import run_python

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parent.parent
MINIATURE = ["--graphs", "kron:8", "--small-graphs", "kron:8", "--lines", "20000", "--gnn-scale", "0.002"]
MINIATURE += ["--scale", "0.002", "--rounds", "1", "--wide-graphs", "urand:8"]


@pytest.mark.parametrize(
    ("suites", "expected"),
    [
        (
            "algorithms paths structure python_users",
            ["PageRank, kron:8", "Against NetworKit", "Louvain", "backend"],
        ),
        ("gnn gnn_process", ["synthetic:livejournal", "for the PyG script"]),
        ("reordering blocking reconstruction", ["rabbit", "nxgraph", "reconstruct:hag"]),
        ("reading start_up", ["graphmill, store", "--help", "infer gcn"]),
        ("building dispatching", ["a bare DuckDB script", "gs-partition"]),
        ("partitioning sampling quantizing", ["faster than METIS", "DGL", "float32"]),
        ("sampled_training lossy", ["saint-rw", "fastgat", "bifeat-vq"]),
        ("payoff", ["`sparsify:fastgat`", "of 7** families"]),
        ("tuning", ["`--prep auto`", "grid:40, shuffled, GCN"]),
        ("scaling", ["convert edges.csv", "tune SMALL", "in SciPy"]),
        ("wide", ["`strong_components`", "Geometric mean"]),
        ("growth", ["| Worst case |", "jobs ran"]),
    ],
)
def test_the_suites_write_their_tables(suites, expected, tmp_path):
    flags = [*MINIATURE, "--pages", tmp_path, "--suites", *suites.split()]
    done = run_python("-m", "benchmarks", *flags, cwd=ROOT)
    assert done.returncode == 0, done.stderr
    pages = [(tmp_path / f"{suite}.md").read_text() for suite in suites.split()]
    assert all(f"Python {platform.python_version()}" in page for page in pages)
    results = "".join(page.partition("## Results")[2] for page in pages)
    assert [part for part in expected if part not in results] == []


@pytest.mark.opencl
def test_the_gpu_command_on_opencl():
    done = run_python("-m", "benchmarks.gpu", "--device", "opencl", "--scale", "10", cwd=ROOT)
    assert done.returncode == 0, done.stderr
    assert all(part in done.stdout for part in ("road-like", "NetworkX", "| gat |", "PyG on the CPU"))
