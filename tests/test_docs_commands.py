"""The manual's tutorials, commands and fragments, run on small stand-ins for the files that they name."""

import os
import re
import runpy
import shutil
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from doc_examples import DOCS, ROOT, blocks, commands_of
from planetoid_fixture import write_planetoid
from support import run_python

import graphmill as gm
from graphmill.cli.main import cli, main

PAGES = [ROOT / "README.md", *sorted(page for page in DOCS.glob("*.md") if "tutorial" not in page.name)]
# These need a card, a simulator or a cluster, so only their flags are checked.
ELSEWHERE = re.compile(r"--device (cuda|hip)|--engine spark|runs/\*")
BEFORE_A_FRAGMENT = {
    "loader.md": "from torch_geometric.nn import GCN\ndata, model = graph.to_pyg(), GCN(48, 8, 2)",
    "pyg.md": "gm.build('papers/config.json', 'built')",
}


def name_of(page):
    return page.name


@pytest.mark.parametrize(
    "user",
    [
        "analytics",
        pytest.param("ml", marks=pytest.mark.slow),
        pytest.param("architecture", marks=[pytest.mark.slow, pytest.mark.opencl]),
    ],
)
def test_a_tutorial_runs_from_top_to_bottom(user, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    parts = ["import subprocess as _subprocess"]
    for language, code in blocks(f"tutorial-{user}.md", "python", "sh"):
        shell = ["bash", "-euo", "pipefail", "-c", re.sub(r"^pip install.*", "", code, flags=re.MULTILINE)]
        parts.append(code if language == "python" else f"_subprocess.run({shell!r}, check=True)")
    assert len(parts) > 3
    (tmp_path / "tutorial.py").write_text("\n".join(parts))
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = run_python("tutorial.py", cwd=tmp_path, env={"PATH": path})
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", [page for page in PAGES if commands_of(page)], ids=name_of)
def test_the_commands_have_only_flags_that_exist(page):
    for name, *arguments in commands_of(page):
        cli.commands[name].make_context(name, arguments)


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    folder, graph = tmp_path_factory.mktemp("manual"), gm.kronecker(7, weights=True)
    for name in ("cora", "pubmed"):
        write_planetoid(folder / "data", name)
    for name in ("web.txt", "web.txt.gz", "web.gm", "bigger.gm", "edges.txt", "edges.txt.gz", "roads.gr"):
        gm.write(graph, folder / name)
    np.save(folder / "x.npy", np.ones((gm.read(folder / "edges.txt").num_vertices, 4), np.float32))
    for name in ("w", "gcn"):
        gm.gnn.random_model("gcn", 48, outputs=4).save(folder / f"{name}.safetensors")
    runpy.run_path(str(ROOT / "examples/papers/generate.py"))["generate"](folder / "papers")
    users = "".join(f"u{user},{20 + user % 7}\n" for user in range(40))
    (folder / "users.csv").write_text(f"id,age\n{users}")
    follows = "".join(f"u{user % 40},u{user * 7 % 39}\n" for user in range(120))
    (folder / "follows.csv").write_text(f"src,dst\n{follows}")
    pq.write_table(pa.table({"id": ["i0", "i1", "i2"]}), folder / "items.parquet")
    (folder / "orders").mkdir()
    orders = {"user_id": ["u0", "u1", "u1"], "item_id": ["i0", "i0", "i2"]}
    pq.write_table(pa.table(orders), folder / "orders" / "0.parquet")
    shutil.copy(ROOT / "tests/fixtures/profiles/ncu-raw.csv", folder / "ncu.csv")
    shutil.copy(ROOT / "tests/fixtures/profiles/gpgpusim.txt", folder / "simulator.log")
    return folder


@pytest.fixture
def workplace(stand_ins, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(stand_ins, tmp_path / "work"))
    monkeypatch.setenv("GRAPHMILL_DATA", "data")


def run(arguments):
    with pytest.raises(SystemExit) as exit_:
        main(arguments)
    assert exit_.value.code == 0, arguments


@pytest.mark.slow
@pytest.mark.usefixtures("workplace")
@pytest.mark.parametrize("page", [page for page in PAGES if commands_of(page)], ids=name_of)
def test_the_commands_run(page):
    if page.name in ("distdgl.md", "graphstorm.md"):  # they start from a config
        Path("tables").mkdir()
        tables = [shutil.copy(name, "tables") for name in ("users.csv", "follows.csv")]
        for config in ("graph.json", "tables/config.json"):
            run(["build", "--init", *tables, "-o", config])
    for arguments in commands_of(page):
        if not ELSEWHERE.search(" ".join(arguments)):
            run([re.sub(r"^kron:\d+", "kron:8", word) for word in arguments])


@pytest.mark.slow
@pytest.mark.usefixtures("workplace")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "py") and page.name != "spark.md"], ids=name_of
)
def test_the_fragments_run(page):
    opening = ["import graphmill as gm", "graph = gm.read('cora')", BEFORE_A_FRAGMENT.get(page.name, "")]
    Path("fragment.py").write_text("\n".join([*opening, *(code for _, code in blocks(page, "py"))]))
    done = run_python("fragment.py")
    assert done.returncode == 0, done.stderr
