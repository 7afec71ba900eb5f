"""The docstrings of the public names, from which the Python reference is generated."""

import doctest
import inspect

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


@pytest.mark.slow  # some need PyTorch
@pytest.mark.parametrize("name", [name for name, value in PUBLIC.items() if ">>>" in (value.__doc__ or "")])
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if "opencl" in PUBLIC[name].__doc__.partition(">>>")[2]:
        need_opencl()
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, {"gm": gm, "np": np}, name, None, 0)
    runner, report = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE), []
    assert runner.run(example, out=report.append).failed == 0, "".join(report)
