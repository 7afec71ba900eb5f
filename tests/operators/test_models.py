"""PageRank and shortest paths in each programming model, as docs/models.md writes them."""

import runpy

import networkx as nx
import pytest
from doc_examples import python_of
from hypothesis import given, settings
from support import build_prepared, by_id, graph_cases

import graphmill as gm

MODELS = ["vertex_centric", "edge_centric", "gather_apply_scatter"]


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "examples.py"
    path.write_text(python_of("models.md"))
    return runpy.run_path(str(path))


@pytest.mark.parametrize("model", MODELS)
@settings(max_examples=40)
@given(case=graph_cases(1))
def test_the_examples_agree_with_networkx(examples, threads, model, case):
    graph, reference = build_prepared(case)
    source = next(iter(reference))
    expected = nx.single_source_dijkstra_path_length(reference, source)
    distances = by_id(graph, examples[f"sssp_{model}"](graph, source))
    assert distances == {vertex: expected.get(vertex, float("inf")) for vertex in reference}
    ranks = by_id(graph, examples[f"pagerank_{model}"](graph))
    assert ranks == pytest.approx(nx.pagerank(reference, weight=None, tol=1e-12, max_iter=999), abs=1e-6)


def test_a_refill_that_names_no_vertex_is_an_error():
    def refill(queue, state):
        queue[0] = 99
        return 1

    with pytest.raises(gm.KernelError, match="refill must"):
        gm.traverse(gm.grid(2), [0], lambda src, dst, edge, weight, state: False, None, refill=refill)


@pytest.mark.slow
def test_the_own_algorithm_page_runs_in_notebook_cells_and_notices_an_edit():
    from jupyter_client.manager import KernelManager

    manager = KernelManager(transport="ipc")
    manager.start_kernel()
    client = manager.client()
    client.start_channels()
    try:
        client.wait_for_ready(timeout=120)

        def cell(code):
            return client.execute_interactive(code, timeout=300, output_hook=lambda _: None)["content"]

        assert cell(python_of("own-algorithm.md"))["status"] == "ok"
        assert cell("def visit(src, dst, edge, weight, state):\n    return False")["status"] == "ok"
        assert cell("assert bfs(graph, 1).max() == 0")["status"] == "ok"
        failure = cell("def visit(src, dst, edge, weight, state):\n    return [1]\nbfs(graph, 1)")
        assert (failure["ename"], "line 2" in failure["evalue"]) == ("KernelError", True)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
