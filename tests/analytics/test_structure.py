"""Spectral scores, local structure, communities, forests, flows and matchings."""

from collections import Counter

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import build_prepared, by_id, checked, graph_cases, simple_reference, skewed_graph

import graphmill as gm
from graphmill.analytics.registry import ALGORITHMS
from graphmill.analytics.structure import triangles as triangles_module


def underlying(reference):
    return simple_reference(nx.MultiGraph(reference))


def groups(graph, labels):
    return [set(graph.ids[labels == label].tolist()) for label in np.unique(labels)]


@given(case=graph_cases(1), weighted=st.booleans())
def test_personalized_pagerank(threads, case, weighted):
    graph, reference = build_prepared(case)
    jumps = dict(zip(reference, [1, 3], strict=False))
    expected = nx.pagerank(
        reference, personalization=jumps, tol=1e-14, max_iter=1000, weight="weight" if weighted else None
    )
    ranks = checked("pagerank", graph, personalization=jumps, tol=1e-12, weighted=weighted)
    assert by_id(graph, ranks) == pytest.approx(expected, abs=1e-10)


def test_a_walk_that_restarts_at_a_sink_stays_there():
    assert checked("personalized-pagerank", gm.Graph.from_edges([1], [2]), sources=2).tolist() == [0, 1]


@given(case=graph_cases(1), transpose=st.booleans())
def test_spmv_and_hits_against_dense_algebra(threads, case, transpose):
    graph, reference = build_prepared(case)
    matrix, vector = nx.to_numpy_array(reference), np.arange(len(reference))
    product = checked("spmv", graph, vector=vector, transpose=transpose)
    np.testing.assert_array_equal(product, (matrix.T if transpose else matrix) @ vector)
    expected = np.linalg.matrix_power(matrix @ matrix.T, 5).sum(axis=1)
    hubs, _ = checked("hits", graph, iterations=5, weighted=True)
    np.testing.assert_allclose(hubs, expected / (expected.sum() or 1))


@pytest.mark.parametrize("directed", [True, False])
def test_hits_converges_to_networkx(directed):
    graph = skewed_graph(directed, 200, 1500).with_weights(None)
    for scores, expected in zip(checked("hits", graph, tol=1e-12), nx.hits(graph.to_networkx()), strict=True):
        assert by_id(graph, scores) == pytest.approx(expected, abs=1e-8)


@given(case=graph_cases())
def test_triangles_clustering_cores_and_colours(threads, case):
    graph, reference = build_prepared(case)
    plain, arcs = underlying(reference), nx.DiGraph(simple_reference(reference))
    assert by_id(graph, checked("triangles", graph)) == nx.triangles(plain)
    assert by_id(graph, checked("core-numbers", graph)) == nx.core_number(plain)
    assert by_id(graph, checked("coloring", graph)) == nx.greedy_color(plain, "largest_first")
    expected = {v: arcs.subgraph(plain[v]).number_of_edges() / max(k * (k - 1), 1) for v, k in plain.degree}
    assert by_id(graph, checked("clustering", graph)) == pytest.approx(expected)


def test_more_colours_than_fit_in_a_word():
    assert gm.coloring(gm.Graph.from_dense(np.ones((200, 200)))).tolist() == list(range(200))


@given(case=graph_cases())
def test_spanning_forest_and_strong_components(threads, case):
    graph, reference = build_prepared(case)
    chosen, expected = (
        checked("spanning-forest", graph),
        nx.minimum_spanning_tree(nx.MultiGraph([(u, v, data) for u, v, data in reference.edges(data=True)])),
    )
    assert (chosen.sum(), graph.weights[chosen].sum()) == (
        expected.number_of_edges(),
        expected.size("weight"),
    )
    parts = nx.strongly_connected_components(nx.DiGraph(reference))
    assert by_id(graph, checked("strong-components", graph)) == {v: min(part) for part in parts for v in part}


@given(case=graph_cases(2))
def test_max_flow(case):
    (ids, edges, directed), steps = case
    graph, reference = build_prepared(((ids, [(u, v, 4 * w) for u, v, w in edges], directed), steps))
    network = nx.from_numpy_array(nx.to_numpy_array(reference), create_using=nx.DiGraph)
    assert checked("max-flow", graph, source=ids[0], sink=ids[1]).value == nx.maximum_flow_value(
        network, 0, 1, "weight"
    )


def test_each_capacity_is_whole_and_below_two_to_the_31():
    for weights, message in [([0.5, 1], "1 -> 2 has 0.5"), ([2**31, 1], "whole numbers")]:
        with pytest.raises(gm.InputError, match=message):
            gm.max_flow(gm.Graph.from_edges([1, 1], [2, 2], weights), 1, 2)
    wide = gm.Graph.from_edges([0, 0, 1, 1], [1, 1, 3, 3], [2**31 - 1] * 4, directed=False)
    assert checked("max-flow", wide, source=0, sink=3).value == 2**32 - 2


@given(case=graph_cases())
def test_bipartite_matching(case):
    (ids, edges, directed), steps = case
    left = ids[::2]
    graph, reference = build_prepared(
        ((ids, [e for e in edges if (e[0] in left) != (e[1] in left)], directed), steps)
    )
    expected = len(nx.bipartite.maximum_matching(nx.Graph(reference), left)) // 2
    assert (
        checked("bipartite-matching", graph).sum()
        == checked("bipartite-matching", graph, left=left).sum()
        == expected
    )


def test_an_odd_cycle_has_no_two_sides():
    with pytest.raises(gm.InputError, match="not bipartite: the edge 2 - 3"):
        gm.bipartite_matching(gm.Graph.from_edges([1, 2, 3], [2, 3, 1]))


@given(case=graph_cases(), weighted=st.booleans())
def test_communities(threads, case, weighted):
    graph, _ = build_prepared(case)
    reference = nx.MultiGraph()
    reference.add_nodes_from(case[0][0])
    reference.add_weighted_edges_from(case[0][1])
    weight = "weight" if weighted else None
    labels = by_id(graph, checked("label-propagation", graph, weighted=weighted))
    for vertex in reference:
        votes = Counter()
        for _, other, value in reference.edges(vertex, data=weight or "none", default=1):
            votes[labels[other]] += value * (other != vertex)
        assert votes[labels[vertex]] == max(votes.values(), default=0)
    checked("label-propagation", graph, iterations=3)
    found = checked("louvain", graph, weighted=weighted, resolution=1.5)
    if reference.size(weight):
        expected = nx.community.modularity(reference, groups(graph, found), weight, resolution=1.5)
        assert gm.modularity(graph, found, weighted=weighted, resolution=1.5) == pytest.approx(expected)


def test_planted_communities_are_found_the_same_at_any_thread_count():
    random, size = np.random.default_rng(0), 40_000
    planted = random.permutation(size).reshape(40, -1)
    src, dst = (
        np.take_along_axis(planted, random.integers(1000, size=(40, 10_000)), 1).ravel() for _ in range(2)
    )
    dst[::20] = random.integers(size, size=len(dst) // 20)
    graph, truth = gm.Graph.from_edges(src, dst, ids=np.arange(size)), np.argsort(planted.ravel()) // 1000
    for name in ("louvain", "label-propagation"):
        results = set()
        for count in (1, 2, 4):
            gm.set_threads(count)
            labels = checked(name, graph, seed=5)
            results.add(labels.tobytes())
        assert len(results) == 1
        assert gm.modularity(graph, labels) > 0.98 * gm.modularity(graph, truth)


def test_louvain_is_as_good_as_networkx():
    for reference in (nx.karate_club_graph(), nx.powerlaw_cluster_graph(1000, 4, 0.5, seed=1)):
        graph = gm.Graph.from_networkx(reference, weight=None)
        theirs = nx.community.modularity(
            reference, nx.community.louvain_communities(reference, None, seed=1), None
        )
        assert gm.modularity(graph, gm.louvain(graph)) > 0.98 * theirs


def arguments(name, graph):
    known = {
        "source": graph.ids[17].item(),
        "sources": graph.ids[16:18].tolist(),
        "sink": graph.ids[0].item(),
        "alpha": 1e-5,
    }
    return {key: value for key, value in known.items() if key in ALGORITHMS[name].parameters}


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("name", sorted(set(ALGORITHMS) - {"bipartite-matching", "closeness"}))
def test_a_larger_reordered_graph_passes_the_verifier(name, directed):
    gm.set_threads(4)
    graph = skewed_graph(directed, 20_000, 100_000)
    options = arguments(name, graph)
    gm.verify(name, graph, ALGORITHMS[name].run(gm.prepare(graph, "reorder:dbg"), **options), **options)


@pytest.mark.parametrize("name", sorted(ALGORITHMS))
def test_each_verifier_rejects_a_wrong_result(name):
    graph = gm.grid(6) if name == "bipartite-matching" else skewed_graph(True, 60, 400)
    options = arguments(name, graph)
    result = checked(name, graph, **options)
    if name == "diameter":
        wrong = result._replace(lower=result.lower - 1, upper=result.lower - 1)
    elif name == "max-flow":
        wrong = result._replace(value=0, flows=0 * result.flows)
    elif name in ("louvain", "label-propagation"):
        wrong = graph.ids
    else:
        wrong = np.array(result[0] if name == "hits" else result)
        wrong[[wrong.argmin(), wrong.argmax()]] = wrong.max(), wrong.min()
        wrong = (wrong, result[1]) if name == "hits" else wrong
    with pytest.raises(gm.VerificationError):
        gm.verify(name, graph, wrong, **options)


def test_labels_settle_along_rising_weights_and_beside_heavy_loops():
    path = gm.Graph.from_edges(np.arange(9999), np.arange(1, 10_000), np.arange(1, 10_000))
    assert not checked("label-propagation", path, weighted=True).any()
    looped = gm.Graph.from_edges([0, 0, 1, 1], [0, 1, 1, 2], [1e13, 1, 1e13, 1])
    assert not checked("label-propagation", looped, weighted=True).any()


def test_a_dense_graph_is_verified_on_a_sample(caplog, monkeypatch):
    monkeypatch.setattr(triangles_module, "_VERIFIED_WORK", 1e5)
    assert (checked("triangles", gm.Graph.from_edges(*np.triu_indices(100, 1))) == 99 * 98 // 2).all()
    assert "verifying a sample" in caplog.text
