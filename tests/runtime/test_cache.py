import hashlib

import pytest
from support import run_python

PROGRAM = """
import collections, logging, graphmill as gm, rules
logging.basicConfig(level=logging.INFO)
State = collections.namedtuple("State", "offset")
def value(vertex, state):
    return rules.scaled(vertex) + state.offset
graph = gm.Graph.from_edges([0, 1], [1, 2])
print(gm.reduce(graph, gm.Frontier.all_vertices(graph), value, State(1)))
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)

    def run(factor=10, operator="*"):
        rules = f"FACTOR = {factor}\ndef scaled(vertex):\n    return vertex {operator} FACTOR\n"
        (tmp_path / "rules.py").write_text(rules)
        done = run_python("-B", tmp_path / "program.py", env={"GRAPHMILL_CACHE_DIR": str(tmp_path / "cache")})
        assert done.returncode == 0, done.stderr
        return int(done.stdout), "compiling" in done.stderr

    return run


def test_kernels_are_reused_until_a_callee_or_constant_in_another_file_changes(run, tmp_path):
    assert run() == (33, True)
    assert run() == (33, False)
    assert run(factor=20) == (63, True)
    assert run(operator="+") == (36, True)
    assert run() == (33, False)

    for kernel in (tmp_path / "cache" / "kernels").iterdir():
        kernel.write_bytes(kernel.read_bytes()[:-100])
    assert run() == (33, True)

    moved = b"cgraphmill.gone\nkernel\n."  # a sound pickle, of a name in a module that is no longer there
    for kernel in (tmp_path / "cache" / "kernels").iterdir():
        kernel.write_bytes(hashlib.sha256(moved).digest() + moved)
    assert run() == (33, True)


def test_a_folder_that_others_can_write_is_not_used(tmp_path):
    (tmp_path / "open" / "kernels").mkdir(parents=True)
    (tmp_path / "open" / "kernels").chmod(0o777)
    settings = {"GRAPHMILL_CACHE_DIR": str(tmp_path / "open"), "XDG_CACHE_HOME": str(tmp_path / "home")}
    done = run_python("-c", "from graphmill.runtime.cache import *; print(cache_folder())", env=settings)
    assert done.stdout.strip() == str(tmp_path / "home" / "graphmill" / "kernels")
