"""The docstrings of the public names, from which the Python reference is generated."""

import doctest
import inspect
import re

import numpy as np
import pytest
from devices import need_opencl

import graphmill as gm
from manual.references import public_members


def public_objects():
    """Every public function, class, method and property, by the name that a user writes."""
    found = {f"gm.{name}": getattr(gm, name) for name in gm.__all__}
    found |= {f"gm.gnn.{name}": getattr(gm.gnn, name) for name in gm.gnn.__all__}
    for name, kind in list(found.items()):
        if inspect.isclass(kind):
            members = [*public_members(kind), *{"__call__"}.intersection(vars(kind))]
            found |= {f"{name}.{member}": getattr(kind, member) for member in members}
    return found


PUBLIC = public_objects()
FUNCTIONS = [
    name for name, value in PUBLIC.items() if re.fullmatch(r"gm\.(gnn\.)?[a-z_]+", name) and callable(value)
]


@pytest.mark.slow  # some need PyTorch
@pytest.mark.parametrize("name", [name for name, value in PUBLIC.items() if ">>>" in (value.__doc__ or "")])
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if "opencl" in PUBLIC[name].__doc__.partition(">>>")[2]:
        need_opencl()
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, {"gm": gm, "np": np}, name, None, 0)
    runner, report = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE), []
    assert runner.run(example, out=report.append).failed == 0, "".join(report)


def section(docstring, title):
    found = re.search(rf"^{title}s?:\n(.*?)(?=^\S|\Z)", docstring, re.MULTILINE | re.DOTALL)
    return found[1] if found else ""


def test_everything_public_has_a_docstring():
    described = {
        name: value for name, value in PUBLIC.items() if callable(value) or hasattr(value, "__get__")
    }
    assert [name for name, value in described.items() if not inspect.getdoc(value)] == []


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_has_its_parameters_its_result_and_an_example(name):
    docstring, signature = inspect.getdoc(PUBLIC[name]), inspect.signature(PUBLIC[name])
    described = re.findall(r"^    \**(\w+)(?: \(.*?\))?:", section(docstring, "Arg"), re.MULTILINE)
    assert [parameter for parameter in signature.parameters if parameter not in described] == []
    if signature.return_annotation not in (None, "None"):
        assert section(docstring, "Return") or section(docstring, "Yield")
    assert ">>>" in section(docstring, "Example")
