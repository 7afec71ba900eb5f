import re

import click
import pytest
from devices import need_opencl
from doc_examples import DOCS, PAGES, python_of
from support import run_python

import graphmill as gm
from graphmill.cli.main import cli
from manual.references import expanded, public_members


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


def reference(name):
    return expanded((DOCS / "reference" / name).read_text())


def test_the_references_have_every_public_name():
    names = [f"graphmill.{name}" for name in gm.__all__ if name != "gnn"]
    assert sorted(re.findall(r"^::: (.*)", reference("python.md"), re.MULTILINE)) == sorted(names)
    assert re.findall(r"^::: graphmill.gnn.(.*)", reference("gnn.md"), re.MULTILINE) == gm.gnn.__all__
    assert "from_edges" in public_members(gm.Graph) and "with_parts" not in public_members(gm.Graph)


def test_the_reference_has_every_flag_under_its_command():
    sections = dict(re.findall(r"^## (.*?)\n(.*?)(?=^## |\Z)", reference("commands.md"), re.M | re.S))
    for name, command in cli.commands.items():
        text = sections[f"`{name}`"]
        if "#flags-for-reading-a-graph" in text:
            text += sections["Flags for reading a graph"]
        options = [one for one in command.params if isinstance(one, click.Option) and not one.hidden]
        flags = [flag for option in options for flag in (*option.opts, *option.secondary_opts)]
        assert [flag for flag in flags if not re.search(f"`{flag}[` ]", text)] == [], name


def test_the_reference_shows_flags_as_code_once():
    text = reference("commands.md")
    assert "Default: as `--like`" in text and "`graphmill run ALGORITHM --help`" in text


def test_the_reference_has_every_step_with_its_options():
    sections = dict(re.findall(r"^### `(.*?)`(.*?)(?=^#|\Z)", reference("steps.md"), re.M | re.S))
    for step in gm.methods():
        assert step.summary in sections[step.name]
        assert all(f"`{name}={default}`" in sections[step.name] for name, default in step.parameters.items())


def test_links_lead_somewhere():
    links = [
        page.parent / link for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    ]
    assert links and [link for link in links if not link.exists()] == []
