"""LDBC Graphalytics' validation graphs and their expected outputs."""

import numpy as np
import pytest

import graphmill as gm

RUNS = {
    "BFS": lambda graph, source, _: gm.bfs(graph, source),
    "SSSP": lambda graph, source, _: gm.sssp(graph, source),
    "PR": lambda graph, _, iterations: gm.pagerank(graph, iterations=iterations),
    "WCC": lambda graph, *_: gm.components(graph),
    "CDLP": lambda graph, _, iterations: gm.label_propagation(graph, iterations=iterations),
    "LCC": lambda graph, *_: gm.clustering(graph),
}
CASES = [
    *((name, "example/example-directed.e", f"example/example-directed-{name}", 1, 2) for name in RUNS),
    *((name, "example/example-undirected.e", f"example/example-undirected-{name}", 2, 2) for name in RUNS),
    ("BFS", "bfs/dir-input", "bfs/dir-output", 1, None),
    ("SSSP", "sssp/undir-input.e", "sssp/undir-output", 1, None),
    ("PR", "pr/undir-input", "pr/undir-output", None, 26),
    ("WCC", "wcc/dir-input", "wcc/dir-output", None, None),
    ("CDLP", "cdlp/undir-input", "cdlp/undir-output", None, 5),
    ("LCC", "lcc/dir-input", "lcc/dir-output", None, None),
]


@pytest.mark.parametrize(("name", "given", "output", "source", "iterations"), CASES)
@pytest.mark.parametrize("steps", [[], ["reorder:random"]])
def test_the_expected_output(data, name, given, output, source, iterations, steps):
    folder = data / "graphalytics"
    graph = gm.read(folder / given, "undir" in given, format=None if given.endswith(".e") else "adjacency")
    ids, expected = np.loadtxt(folder / output).T
    result = RUNS[name](gm.prepare(graph, steps), source, iterations)
    expected[expected == 2.0**63] = -1
    assert len(ids) == graph.num_vertices
    np.testing.assert_allclose(
        result[graph.positions(ids.astype(int))], expected, rtol=1e-4, atol=1e-6 * (name == "LCC")
    )
