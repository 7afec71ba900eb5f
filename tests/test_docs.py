import re

import pytest
from devices import need_opencl
from doc_examples import DOCS, ROOT, python_of
from support import run_python

import graphmill as gm
from graphmill.cli.main import cli

PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if python_of(page) and "tutorial" not in page.name],
    ids=lambda page: page.name,
)
def test_the_examples_run(page, tmp_path):
    if '"opencl"' in python_of(page):
        need_opencl()
    (tmp_path / "example.py").write_text(python_of(page))
    done = run_python("example.py", cwd=tmp_path)
    assert done.returncode == 0, done.stderr


def test_the_reference_lists_every_public_name_and_flag():
    reference = "".join(page.read_text() for page in PAGES)
    members = [*vars(gm.Graph), *vars(gm.HeteroGraph)]
    names = [*gm.__all__, *gm.gnn.__all__, *(name for name in members if not name.startswith("_"))]
    assert all(getattr(gm, name) for name in gm.__all__)
    assert [name for name in names if not re.search(rf"`[\w.]*\b{name}\b", reference)] == []
    flags = {param.opts[-1] for command in cli.commands.values() for param in command.params}
    assert [flag for flag in flags if flag.startswith("--") and f"`{flag}" not in reference] == []
    assert [step.name for step in gm.methods() if f"`{step.name}`" not in reference] == []


def test_links_lead_somewhere():
    links = [
        page.parent / link for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    ]
    assert links and [link for link in links if not link.exists()] == []
