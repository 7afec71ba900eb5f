"""NetworkX's own tests of the functions that the backend offers."""

import json
import os
import sys
from pathlib import Path

import pytest
from support import run_python

from graphmill.interop.networkx_backend.info import MODULE_OF

MODULES = [
    "centrality.tests.test_betweenness_centrality",
    "centrality.tests.test_closeness_centrality",
    "centrality.tests.test_harmonic_centrality",
    "coloring.tests.test_coloring",
    "components.tests.test_connected",
    "components.tests.test_strongly_connected",
    "components.tests.test_weakly_connected",
    "flow.tests.test_maxflow",
    "link_analysis.tests.test_pagerank",
    "shortest_paths.tests.test_generic",
    "shortest_paths.tests.test_unweighted",
    "shortest_paths.tests.test_weighted",
    "tests.test_cluster",
    "tests.test_core",
    "tests.test_dag",
    "tests.test_distance_measures",
    "tests.test_efficiency",
    "tests.test_wiener",
    "traversal.tests.test_bfs",
    "tree.tests.test_mst",
]


@pytest.mark.slow
def test_networkx_own_tests_pass_and_reach_every_function(tmp_path, capsys):
    environment = {
        "NETWORKX_TEST_BACKEND": "graphmill",
        "NETWORKX_FALLBACK_TO_NX": "True",
        "PYTHONPATH": os.pathsep.join([str(Path(__file__).parent), *sys.path]),
        "BACKEND_COUNTS": str(tmp_path / "counts.json"),
    }
    options = ["-q", "-p", "backend_counter", "-p", "no:cacheprovider", "--pyargs"]
    modules = [f"networkx.algorithms.{module}" for module in MODULES]
    done = run_python("-m", "pytest", *options, *modules, env=environment, cwd=tmp_path)
    assert done.returncode == 0, done.stdout[-8000:] + done.stderr[-2000:]
    counts = json.loads((tmp_path / "counts.json").read_text())
    with capsys.disabled():
        print(f"\nNetworkX's tests: {done.stdout.splitlines()[-1]}")
        print(f"{'function':40}{'ran':>8}{'raised':>8}{'declined':>10}")
        for name, count in sorted(counts.items()):
            print(f"{name:40}{count['ran']:8}{count['raised']:8}{count['declined']:10}")
    assert [name for name in MODULE_OF if not counts[name]["ran"]] == []
