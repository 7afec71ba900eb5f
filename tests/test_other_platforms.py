"""Ordinary jobs, in a Python that lacks what Windows lacks. `make platforms` checks the rest."""

import sys
from pathlib import Path

import pytest
from support import run_python

import graphmill as gm

EXAMPLE = Path(__file__).parents[1] / "examples" / "papers" / "generate.py"
WITHOUT_POSIX = """
import mmap, os, sys
import duckdb, filelock, numba, pyarrow, scipy.sparse  # they know their own platform
for name in "pread preadv pwrite pwritev sched_getaffinity sysconf getuid fork".split():
    delattr(os, name)
del mmap.MADV_DONTNEED
sys.modules.update(fcntl=None, resource=None, pymetis=None)
from graphmill.cli.main import main
for line in sys.argv[1:]:
    try:
        main(line.split())
    except SystemExit as ending:
        if ending.code:
            raise
"""


def test_graphs_are_built_partitioned_stored_and_ranked(tmp_path):
    assert run_python(EXAMPLE, "papers", cwd=tmp_path).returncode == 0
    done = run_python(
        "-c",
        WITHOUT_POSIX,
        "gs-processing --config-filename config.json --input-prefix papers --output-prefix built",
        "gs-partition --input-path built --output-path parts --num-parts 2 --partition-algorithm ldg",
        "prep kron:8 --prep reorganize:grid -o k.gm",
        "run pagerank k.gm --verify",
        cwd=tmp_path,
    )
    assert done.returncode == 0, done.stderr
    assert gm.read(tmp_path / "parts" / "dist_graph").num_edges == gm.read(tmp_path / "built").num_edges
    assert sorted(path.name for path in tmp_path.iterdir()) == ["built", "k.gm", "papers", "parts"]


@pytest.mark.parametrize("step", ["partition:metis,parts=2", "reorder:nested-dissection"])
def test_a_method_that_needs_metis_names_the_extra(monkeypatch, step):
    monkeypatch.setitem(sys.modules, "pymetis", None)
    with pytest.raises(gm.MissingExtraError, match=r"graphmill\[metis\].*compiler"):
        gm.prepare(gm.grid(9), step)
