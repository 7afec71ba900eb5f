import re

import networkx as nx
import numpy as np
import pytest
from engines import on_engine  # noqa: F401
from hypothesis import given
from support import build_prepared, checked, graph_cases, skewed_graph

import graphmill as gm

# ruff: noqa: F811
CASES = {
    "default": (nx.karate_club_graph(), {}),
    "weighted": (nx.karate_club_graph(), {"alpha": 0.04, "weighted": True}),
    "bipartite, near the limit": (nx.complete_bipartite_graph(2, 8), {"alpha": 0.249}),
    "disconnected": (nx.disjoint_union(nx.complete_graph(4), nx.path_graph(9)), {"alpha": 0.3}),
    "directed": (nx.gnp_random_graph(60, 0.04, seed=1, directed=True), {"alpha": 0.3}),
    "acyclic, at any alpha": (nx.gn_graph(30, seed=1), {"alpha": 5}),
    "no edges": (nx.empty_graph(4), {}),
}


@pytest.mark.parametrize("name", CASES)
def test_it_agrees_with_networkx(name):
    reference, options = CASES[name]
    weight = "weight" if options.get("weighted") else None
    expected = nx.katz_centrality_numpy(reference, options.get("alpha", 0.1), weight=weight)
    graph = gm.Graph.from_networkx(reference)
    np.testing.assert_allclose(checked("katz", graph, **options), [expected[one] for one in graph.ids], 1e-8)


@pytest.mark.parametrize("directed", [True, False])
def test_every_engine_agrees_with_numpy(on_engine, directed):
    graph = skewed_graph(directed, 300, 3000)
    matrix = graph.to_scipy().toarray().T
    alpha = 0.8 / np.linalg.eigvals(matrix).real.max()
    expected = np.linalg.solve(np.eye(300) - alpha * matrix, np.ones(300))
    found = gm.katz(on_engine(graph), alpha=alpha, weighted=True)
    np.testing.assert_allclose(found, expected / np.linalg.norm(expected), 1e-8)


@given(graph_cases())
def test_any_graph_passes_the_verifier(case):
    graph = build_prepared(case)[0]
    checked("katz", graph, alpha=0.4 / (graph.num_edges + 1))


@pytest.mark.parametrize(("alpha", "tol"), [(0.25, 1e-9), (0.2501, 0.01), (0.3, 1e-9), (0.3, 5), (1e9, 1e-9)])
def test_too_large_an_alpha_is_an_error_that_names_one_that_works(alpha, tol):
    graph = gm.Graph.from_networkx(nx.complete_bipartite_graph(2, 8))  # whose largest eigenvalue is 4
    with pytest.raises(gm.InputError, match="longer walks go on adding") as caught:
        gm.katz(graph, alpha=alpha, tol=tol)
    suggested = float(re.search(r"try alpha=(.*)", str(caught.value))[1])
    assert 0.1 <= suggested < 0.25


def test_the_verifier_rejects_the_solution_for_too_large_an_alpha():
    graph = gm.Graph.from_networkx(nx.complete_graph(4))
    with pytest.raises(gm.VerificationError):
        gm.verify("katz", graph, np.full(4, 0.5), alpha=0.5)


def test_the_command_keeps_a_memory_limit(cli):
    cli("convert grid:20 grid.gm")
    expected = cli("run katz grid.gm --alpha 0.2 --verify --json")["result"]["top_values"]
    limited = cli("run katz grid.gm --alpha 0.2 --prep reorganize:nxgraph --memory-limit 16M --json")
    assert limited["result"]["top_values"] == pytest.approx(expected)
    assert "try --alpha 0.1" in cli("run katz grid.gm --alpha 0.5", status=2)
