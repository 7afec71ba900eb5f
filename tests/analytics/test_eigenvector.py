import networkx as nx
import numpy as np
import pytest
from engines import on_engine  # noqa: F401
from hypothesis import given
from support import build_prepared, checked, graph_cases, skewed_graph

import graphmill as gm

# ruff: noqa: F811
GRAPHS = {
    "weighted": nx.karate_club_graph(),
    "bipartite": nx.complete_bipartite_graph(2, 7),
    "unequal parts": nx.disjoint_union(nx.complete_graph(4), nx.path_graph(9)),
    "equal parts": nx.disjoint_union(nx.cycle_graph(5), nx.star_graph(4)),
    "directed": nx.gnp_random_graph(60, 0.04, seed=1, directed=True),
    "periodic, with tails": nx.DiGraph([(0, 1), (1, 2), (2, 0), (3, 0), (2, 4), (4, 5)]),
    "one loop": nx.DiGraph([(0, 1), (1, 1), (1, 2)]),
    "no edges": nx.empty_graph(4, nx.DiGraph),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_it_agrees_with_networkx(name):
    graph, weighted = gm.Graph.from_networkx(GRAPHS[name]), name == "weighted"
    expected = nx.eigenvector_centrality(GRAPHS[name], 10**5, 1e-13, weight="weight" if weighted else None)
    found = checked("eigenvector", graph, weighted=weighted)
    np.testing.assert_allclose(found, [expected[one] for one in graph.ids], atol=1e-6)


@pytest.mark.parametrize("directed", [True, False])
def test_every_engine_agrees_with_numpy(on_engine, directed):
    graph = skewed_graph(directed, 300, 3000)
    values, vectors = np.linalg.eig(graph.to_scipy().toarray().T)
    found = gm.eigenvector(on_engine(graph), weighted=True)
    np.testing.assert_allclose(found, abs(vectors[:, values.real.argmax()]), atol=1e-6)


@given(graph_cases())
def test_any_undirected_graph_passes_the_verifier(case):
    checked("eigenvector", build_prepared(case)[0].with_weights(None).to_undirected())


def test_a_long_path_gives_a_sine():
    size = 3000
    path = gm.Graph.from_edges(np.arange(size - 1), np.arange(1, size), directed=False)
    sine = np.sin(np.pi * np.arange(1, size + 1) / (size + 1))
    np.testing.assert_allclose(checked("eigenvector", path), sine / np.linalg.norm(sine), atol=1e-7)


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("scale", [1e-140, 1e140])
def test_the_scale_of_the_weights_makes_no_difference(directed, scale):
    graph = skewed_graph(directed, 50, 400)
    scaled = checked("eigenvector", graph.with_weights(graph.weights * scale), weighted=True)
    np.testing.assert_allclose(scaled, gm.eigenvector(graph, weighted=True), atol=1e-7)


def test_it_stops_where_there_is_no_good_answer(monkeypatch):
    with pytest.raises(gm.InputError, match="no cycle"):
        gm.eigenvector(gm.Graph.from_edges([0, 0, 1, 2], [1, 2, 3, 3]))
    with pytest.raises(gm.InputError, match="at least 0"):
        gm.eigenvector(gm.Graph.from_edges([0, 1], [1, 0], [1, -1]), weighted=True)
    monkeypatch.setattr("graphmill.analytics.centrality.eigenvector._MOST_STEPS", 2000)
    with pytest.raises(gm.LimitError, match="a path of 2,000 edges comes before any cycle"):
        gm.eigenvector(gm.Graph.from_edges(np.arange(3000), np.arange(1, 3001)), tol=0.1)
    chained_loops = gm.Graph.from_edges([0, 0, 1], [0, 1, 1])
    with pytest.raises(gm.LimitError, match="too close for 2,000 steps; tol=1e-06"):
        gm.eigenvector(chained_loops)
    assert checked("eigenvector", chained_loops, tol=1e-5)[1] == pytest.approx(1, abs=1e-4)


def test_the_verifier_rejects_another_eigenvector():
    graph = gm.Graph.from_networkx(nx.disjoint_union(nx.complete_graph(4), nx.cycle_graph(4)))
    with pytest.raises(gm.VerificationError, match="larger eigenvalue"):
        gm.verify("eigenvector", graph, np.repeat([0, 0.5], 4))
    with pytest.raises(gm.VerificationError, match="length 1"):
        gm.verify("eigenvector", graph, np.repeat([1.0, 0], 4))


def test_a_memory_limit_is_kept_or_refused(cli):
    limited = "--prep reorganize:nxgraph --memory-limit 16M"
    cli("convert grid:20 small.gm"), cli("convert grid:500 large.gm")
    expected = cli("run eigenvector small.gm --verify --json")["result"]["top_values"]
    assert cli(f"run eigenvector small.gm {limited} --json")["result"]["top_values"] == pytest.approx(
        expected
    )
    assert "the scores of 250,000 vertices cannot fit" in cli(f"run eigenvector large.gm {limited}", status=2)
