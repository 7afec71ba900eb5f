"""The package as users get it: from a wheel or a git URL, in a clean environment, away from the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import graphmill as gm

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parent.parent
FIRST_CALLS = """
import logging, graphmill as gm
logging.basicConfig(level=logging.INFO)
for graph in gm.Graph.from_edges(["a", "b"], ["b", "c"]), gm.kronecker(14):
    gm.bfs(graph, graph.ids[0]), gm.pagerank(graph), gm.components(graph)
"""


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=900, **options)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    shutil.copytree(ROOT / "src", folder / "src", ignore=shutil.ignore_patterns("__pycache__", "_kernels"))
    for name in ("pyproject.toml", "README.md", "LICENSE", "build_backend.py"):
        shutil.copy(ROOT / name, folder)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init"], ["add", "."], ["commit", "-m", "Test"]):
        call(*git, *step)
    return folder


def wheel_of(source, folder, python=sys.executable):
    call(python, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, source)
    (wheel,) = folder.glob("*.whl")
    return wheel


def first_runs(folder):
    """Commands on inputs that are not the samples from which the kernels were compiled."""
    (folder / "friends.csv").write_text("from,to\nann,bob\nbob,cy\n")
    gm.write(gm.kronecker(15), folder / "edges.txt.gz", lossy=True)
    graphs = [["friends.csv"], ["friends.csv", "--undirected"], ["edges.txt.gz"], ["urand:17"]]
    if data := os.environ.get("GRAPHMILL_TEST_DATA"):
        names = "graphs/web-NotreDame.txt.gz", "graphs/NY.gr.xz", "planetoid/ind.cora.x"
        graphs += [[Path(data, name).resolve()] for name in names]
    return [[*work.split(), *graph] for work in ("run bfs", "run pagerank", "infer gcn") for graph in graphs]


def test_a_failure_to_precompile_gives_a_wheel_for_any_platform(repository, tmp_path):
    source = shutil.copytree(repository, tmp_path / "source")
    (source / "src/graphmill/cli/precompile_worker.py").write_text("import os; os.abort()")
    project = source / "pyproject.toml"  # so the first attempt crashes, and the second has no Numba
    project.write_text(re.sub(r"(?ms)^dependencies = .*?^]", "dependencies = []", project.read_text()))
    wheel = wheel_of(source, tmp_path)
    names = zipfile.ZipFile(wheel).namelist()
    assert wheel.name.endswith("-py3-none-any.whl") and "graphmill/cli/main.py" in names
    assert [name for name in names if "_kernels/" in name] == []


def test_an_editable_install_neither_fetches_numba_nor_compiles(repository, tmp_path):
    install = [sys.executable, "-m", "pip", "install", "--verbose", "--no-deps", "--target", tmp_path]
    done = call(*install, "--editable", repository)
    assert "hatchling" in done.stderr and "numba" not in (done.stdout + done.stderr).lower()
    assert "precompiled" not in done.stderr and not list(tmp_path.rglob("*.kernel"))


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_main_job_runs_from_a_read_only_install_in_several_processes(repository, tmp_path, origin):
    """Only the wheel has precompiled kernels, since they take a minute."""
    call(sys.executable, "-m", "venv", tmp_path / "env")
    package = f"git+{repository.as_uri()}"
    if origin == "wheel":
        package = wheel_of(repository, tmp_path, tmp_path / "env/bin/python")
    call(tmp_path / "env/bin/pip", "install", package, env=os.environ | {"GRAPHMILL_PRECOMPILED": "0"})
    (installed,) = tmp_path.glob("env/lib/*/site-packages/graphmill")
    assert (installed / "py.typed").exists()
    before = set(installed.rglob("*"))
    call("chmod", "-R", "a-w", installed)

    data = os.environ.get("GRAPHMILL_TEST_DATA")
    graph = Path(data, "graphs/web-NotreDame.txt.gz").resolve() if data else tmp_path / "graph.txt.gz"
    if not data:
        gm.write(gm.kronecker(10), graph)
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path / "home")}
    options = {"cwd": tmp_path, "env": environment}
    command = tmp_path / "env/bin/graphmill"
    assert (installed / "_kernels").exists() == (origin == "wheel")
    if origin == "wheel":
        assert "-none-any" not in package.name and not list(repository.rglob("*.kernel"))
        runs = first_runs(tmp_path)
        assert [run for run in runs if "compiling" in call(command, *run, **options).stderr] == []
        assert "compiling" not in call(command.with_name("python"), "-c", FIRST_CALLS, **options).stderr

    def job(algorithm, output):
        flags = ["--prep", "reorder:dbg", "--compare", "--verify", "--json", "-o", output]
        return [command, "run", algorithm, graph, *flags]

    piped = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
    names = ["pagerank", "pagerank", "bfs", "core-numbers"]
    processes = [subprocess.Popen(job(name, f"{index}.csv"), **piped) for index, name in enumerate(names)]
    for name, process in zip(names, processes, strict=True):
        out, err = process.communicate(timeout=900)
        assert process.returncode == 0, err
        assert "compiling" in err or (origin == "wheel" and name != "core-numbers")
        assert json.loads(out)["verified"]
    assert "compiling" not in call(*job("pagerank", "ranks.csv"), **options).stderr
    assert (tmp_path / "ranks.csv").read_bytes() == (tmp_path / "0.csv").read_bytes()
    call(
        command, "export", "gcn", "kron:5", "--target", "cuda", "-o", "exported", **options
    )  # needs the .cu files
    failed = subprocess.run([command, "train", "gcn", "kron:5", "-o", "w.safetensors"], **piped)
    assert failed.returncode == 2 and "graphmill[torch]" in failed.stderr
    assert set(installed.rglob("*")) == before  # root ignores permissions, so look as well
    call("chmod", "-R", "u+w", installed)
