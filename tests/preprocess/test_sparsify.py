"""The sparsifiers that need no gradients, and the pure parts of those that do."""

import math
from collections import Counter

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats
from scipy.sparse.csgraph import connected_components
from support import assert_same_graph, build, edges_of, raw_graphs, skewed_graph
from typed_fixture import by_type, shops

import graphmill as gm
from graphmill.preprocess.sparsify.common import cholesky as _cholesky
from graphmill.preprocess.sparsify.common.choosing import gumbel_noise, top_k, without_lowest
from graphmill.preprocess.sparsify.common.resistance import leverages

THINNING = ["sparsify:dropedge,rate=0.4", "sparsify:dropedge,symmetric=false", "sparsify:fastgat,samples=9"]


def numbered(graph):
    return graph.with_columns(
        vertex={"v": np.arange(graph.num_vertices)}, edge={"e": np.arange(graph.num_edges)}
    )


def of_networkx(graph, weights=None):
    sources, targets = np.array(graph.edges).T
    return gm.Graph.from_edges(sources, targets, weights, np.arange(len(graph)), directed=False)


def laplacian(graph):
    matrix = graph.to_dense() + (graph.to_dense().T if graph.directed else 0)
    return np.diag(matrix.sum(axis=1)) - matrix


def circuit_of(graph):
    sources, targets = map(graph.positions, graph.edges())
    weights, proper = np.ones(graph.num_edges) if graph.weights is None else graph.weights, sources != targets
    return sources[proper].astype(np.int32), targets[proper].astype(np.int32), weights[proper]


@pytest.mark.parametrize("step", [*THINNING, "sparsify:dynamic-pruning"])
@settings(max_examples=60)
@given(raw=raw_graphs())
def test_edges_are_a_subset_and_the_vertices_stay(step, raw):
    graph = numbered(build(raw)[0])
    thin = gm.prepare(graph, step)
    assert thin.ids.tolist() == graph.ids.tolist()
    assert thin.vertex_columns["v"].tolist() == list(range(graph.num_vertices))
    before, origins = edges_of(graph), thin.edge_columns["e"].tolist()
    for (source, target, weight), origin in zip(edges_of(thin), origins, strict=True):
        assert before[origin][:2] in [(source, target), *[(target, source)] * (not graph.directed)]
        assert weight == before[origin][2] or "fastgat" in step
    assert len({(*edge[:2], origin) for edge, origin in zip(edges_of(thin), origins)}) == thin.num_edges  # noqa: B905
    counts = thin.history[-1].counts
    assert counts.get("dropped_edges", graph.num_edges - thin.num_edges) == graph.num_edges - thin.num_edges
    assert counts.get("dropped_arcs", graph.num_arcs - thin.num_arcs) == graph.num_arcs - thin.num_arcs


@pytest.mark.parametrize("step", ["dropedge", "dropedge,symmetric=false", "fastgat,projections=24"])
@pytest.mark.parametrize("directed", [True, False])
def test_only_the_seed_changes_the_result(step, directed):
    graph, step = numbered(skewed_graph(directed, 2000, 20_000)), f"sparsify:{step}"
    gm.set_threads(1)
    expected = gm.prepare(graph, step)
    assert edges_of(gm.prepare(graph, step, seed=1)) != edges_of(expected)
    gm.set_threads(3)
    assert_same_graph(gm.prepare(graph, step), expected)
    for other in ("reorder:random", "partition:hash,parts=3"):
        before, after = gm.prepare(graph, other, step), gm.prepare(graph, step, other)
        assert_same_graph(before, expected)
        assert_same_graph(after, expected)
        assert np.array_equal(before.order, gm.prepare(graph, other).order)
        assert np.array_equal(before.to_dense(), expected.to_dense())


@pytest.mark.parametrize("step", THINNING)
def test_a_typed_graph_keeps_its_types_and_columns_in_a_store(step, tmp_path):
    graph = shops()
    thin = gm.prepare(graph, step)
    assert isinstance(thin, gm.HeteroGraph) and 0 < thin.num_edges < graph.num_edges

    def rows(ends, columns):
        return Counter(zip(*ends, *columns.values(), strict=True))

    (vertices, edges), (all_vertices, all_edges) = by_type(thin), by_type(graph)
    assert vertices == all_vertices and list(edges) == list(all_edges)
    assert all(rows(*edges[relation]) <= rows(*all_edges[relation]) for relation in edges)
    gm.write(thin, tmp_path / "thin.gm")
    stored = gm.read(tmp_path / "thin.gm")
    assert by_type(stored) == by_type(thin) and edges_of(stored) == edges_of(thin)


@pytest.mark.parametrize(("rate", "left"), [(0, 30), (0.1, 27), (0.25, 22), (0.9, 3), (0.99, 0), (1, 0)])
def test_dropedge_keeps_an_exact_count(rate, left):
    ring = of_networkx(nx.cycle_graph(30))
    assert gm.prepare(ring, gm.step("sparsify:dropedge", rate=rate)).num_edges == left
    arcs = gm.prepare(of_networkx(nx.cycle_graph(15)), f"sparsify:dropedge,rate={rate},symmetric=false")
    assert arcs.directed and arcs.num_edges == left


@pytest.mark.parametrize("symmetric", [True, False])
def test_dropedge_is_uniform(symmetric):
    graph, seen = of_networkx(nx.lollipop_graph(4, 4)), Counter()
    for seed in range(600):
        seen.update(edges_of(gm.step("sparsify:dropedge", rate=0.7, symmetric=symmetric, seed=seed)(graph)))
    assert len(seen) == (10 if symmetric else 20) and stats.chisquare(list(seen.values())).pvalue > 0.01


@pytest.mark.parametrize("directed", [True, False])
def test_leverages_match_the_pseudoinverse(directed):
    graph, draws = skewed_graph(directed, 80, 150), 4000
    graph = graph.with_weights(10.0 ** np.random.default_rng(0).uniform(-2, 2, graph.num_edges))
    sources, targets, weights = circuit_of(graph)
    inverse = np.linalg.pinv(laplacian(graph), rcond=1e-10)  # by default a rounded 0 may be inverted
    exact = weights * (inverse[sources, sources] + inverse[targets, targets] - 2 * inverse[sources, targets])
    found = leverages(80, sources, targets, weights, draws, 0)
    np.testing.assert_allclose(found, exact, rtol=4.5 * math.sqrt(2 / draws))
    components = connected_components(graph.to_scipy(), directed=False)[0]
    assert components > 1 and found.sum() == pytest.approx(80 - components, rel=0.01)


def test_a_bridge_has_a_leverage_of_one():
    reference = nx.barbell_graph(6, 200)
    graph = of_networkx(reference, np.random.default_rng(0).uniform(0.1, 10, len(reference.edges)))
    bridges = {tuple(sorted(edge)) for edge in nx.bridges(reference)}
    is_bridge = np.array([edge[:2] in bridges for edge in edges_of(graph)])
    found = leverages(graph.num_vertices, *circuit_of(graph), 8, 0)
    assert is_bridge.sum() == 201 and np.abs(found[is_bridge] - 1).max() < 1e-3


def test_the_factor_may_outgrow_its_first_room(monkeypatch):
    graph, sizes, resize = gm.read("urand:11"), [], np.resize
    monkeypatch.setattr(_cholesky.np, "resize", lambda array, size: sizes.append(size) or resize(array, size))
    found = leverages(graph.num_vertices, *circuit_of(graph), 16, 0)
    assert sizes and found.sum() == pytest.approx(graph.num_vertices - 1, rel=0.02)


def test_fastgat_keeps_the_laplacian_on_average():
    sources, targets = [0, 0, 0, 1, 1, 2, 3, 4, 4, 6], [1, 1, 2, 2, 3, 3, 4, 4, 5, 7]
    graph = gm.Graph.from_edges(sources, targets, [1, 2, 5, 0.5, 3, 1, 2, 7, 0, 4], range(9), directed=False)
    thinned = [gm.step("sparsify:fastgat", samples=12, projections=8, seed=n)(graph) for n in range(400)]
    found = np.array([laplacian(one) for one in thinned])
    assert (np.abs(found.mean(axis=0) - laplacian(graph)) <= 4 * found.std(axis=0) / 20 + 1e-9).all()
    assert all((4, 4, 7) in edges_of(one) and one.weights.min() > 0 for one in thinned)


def test_fastgat_makes_the_papers_number_of_draws():
    """On a tree every edge has the same chance, so the weights count the hits."""
    samples = math.ceil(0.16 * 500 * math.log(500) / 0.9**2)
    thin = gm.prepare(of_networkx(nx.path_graph(500)), "sparsify:fastgat,epsilon=0.9")
    hits = thin.weights * samples / 499
    assert np.abs(hits - hits.round()).max() < 0.01 and hits.round().sum() == samples


def test_fastgat_keeps_the_spectrum_where_a_uniform_draw_cuts_the_graph():
    cliques = of_networkx(nx.ring_of_cliques(12, 40))
    thin = gm.prepare(cliques, "sparsify:fastgat,samples=7000")
    uniform = gm.step("sparsify:dropedge", rate=1 - thin.num_edges / cliques.num_edges)(cliques)
    assert thin.num_edges < 0.6 * cliques.num_edges and len(set(gm.components(uniform))) > 1
    before, after = (np.linalg.eigvalsh(laplacian(one))[1:] for one in (cliques, thin))
    assert np.abs(after / before - 1).max() < 0.7


@pytest.mark.slow
def test_fastgat_on_epinions(data):
    graph = gm.read(data / "graphs" / "soc-Epinions1.txt.gz")
    size, circuit = graph.num_vertices, circuit_of(graph)
    found = leverages(size, *circuit, 64, 0)
    assert found.sum() == pytest.approx(size - connected_components(graph.to_scipy(), False)[0], rel=0.002)
    degrees = graph.degrees("in") + graph.degrees("out")
    is_leaf = (degrees[circuit[0]] == 1) | (degrees[circuit[1]] == 1)
    assert is_leaf.sum() > 10_000 and np.abs(found[is_leaf] - 1).max() < 0.01
    thin, x = gm.prepare(graph, "sparsify:fastgat"), np.random.default_rng(0).normal(size=(size, 4))
    matrices = [
        sparse.csgraph.laplacian(one.to_scipy().astype(float), symmetrized=True) for one in (graph, thin)
    ]
    before, after = ((x * (matrix @ x)).sum(axis=0) for matrix in matrices)
    assert thin.num_edges < 0.6 * graph.num_edges and np.abs(after / before - 1).max() < 0.02


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -2], "from 1 to 2 weighs -2"),
        ([math.inf, 1], "weighs inf"),
        ([1e-10, 1e10], "differ by a factor"),
    ],
)
def test_fastgat_refuses_weights_that_are_no_conductances(weights, message):
    with pytest.raises(gm.InputError, match=message):
        gm.prepare(gm.Graph.from_edges([0, 1], [1, 2], weights), "sparsify:fastgat")


@given(st.lists(st.lists(st.integers(0, 5), max_size=12), max_size=8), st.integers(0, 13))
def test_top_k_keeps_each_rows_best(rows, k):
    offsets, scores = np.cumsum([0, *map(len, rows)]), np.array([one for row in rows for one in row], float)
    mask = top_k(offsets, scores, k)
    for row, own in zip(rows, np.split(mask, offsets[1:-1]), strict=False):
        assert np.flatnonzero(own).tolist() == sorted(sorted(range(len(row)), key=lambda at: -row[at])[:k])


def test_at_k_1_the_noisy_choice_follows_the_softmax():
    chances, rows = np.array([0.5, 0.3, 0.15, 0.05]), 20_000
    scores = np.tile(np.log(chances), rows) + gumbel_noise(4 * rows, 7)
    counts = top_k(4 * np.arange(rows + 1), scores, 1).reshape(rows, 4).sum(axis=0)
    assert stats.chisquare(counts, chances * rows).pvalue > 0.01


def test_magnitude_pruning_is_nested_and_takes_the_lowest():
    mask, random = np.ones(4000, bool), np.random.default_rng(0)
    for rounds in range(1, 21):
        scores, before = random.random(4000), mask
        mask = without_lowest(before, scores, 0.05, rounds)
        assert not (mask & ~before).any() and scores[before & ~mask].max() < scores[mask].min()
        assert 0 <= 4000 * 0.95**rounds - mask.sum() < rounds
    tied = without_lowest(np.ones(4000, bool), np.zeros(4000), 0.5, 0)
    assert tied.sum() == 2000 and 900 < tied[:2000].sum() < 1100


@pytest.mark.parametrize("value", ["-0.1", "1.01", "nan", "inf", "half"])
@pytest.mark.parametrize(
    "setting",
    [
        *("dropedge,rate", "adaptivegcn,rate", "glt,rate", "glt,weight_rate", "fastgat,epsilon"),
        *("dynamic-pruning,edge_threshold", "dynamic-pruning,vertex_threshold", "neuralsparse,k"),
    ],
)
def test_a_bad_number_is_refused_by_name(setting, value):
    with pytest.raises(gm.InputError, match=f": .*{setting.partition(',')[2]}"):
        gm.step(f"sparsify:{setting}={value}")


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ("sparsify:dropedge,rate=20", "rate must be a number from 0 to 1, not 20"),
        ("sparsify:fastgat,epsilon=0", "above 0"),
        ("sparsify:fastgat,epsilon=1e-200", "raise it"),
        ("sparsify:glt,rounds=0", "rounds"),
        ("sparsify:adaptivegcn,layers=65", "layers"),
        ("sparsify:neuralsparse", "learns from labels"),
        ("reorganize:grid --prep sparsify:dropedge", "sparsify:dropedge, then reorganize:grid"),
        ("sparsify:fastgat --prep quantize:binary-dgcnn", "quantize:binary-dgcnn, then sparsify:fastgat"),
        ("sparsify:dropedge --memory-limit 1G", "whole graph in memory"),
    ],
)
def test_clear_errors(steps, message, cli, tmp_path):
    assert message in cli(f"prep grid:5 --prep {steps} -o g.gm", 2) and not (tmp_path / "g.gm").exists()


def test_the_stand_ins_are_labelled(cli):
    listed = [one for one in cli("methods --json")["methods"] if one["family"] == "sparsify"]
    assert len(listed) == 6 and not any(one["lossless"] for one in listed)
    assert {one["method"] for one in listed if "approximation" in one["summary"]} == {
        "adaptivegcn",
        "dynamic-pruning",
    }


def test_compare_shows_what_an_algorithm_loses(cli):
    found = cli("run pagerank kron:8 --prep sparsify:dropedge,rate=0.5 --compare --repeat 7 --json")[
        "comparison"
    ]
    assert found["output_error"] > 0.01 and found["memory_saved_bytes"] > 0


def test_two_fastgat_steps_with_one_seed_keep_the_weights_on_average():
    """If the second drew the first one's numbers again, the middle edge would be too light."""
    path = gm.Graph.from_edges([0, 1, 2], [1, 2, 3], directed=False)
    steps = [gm.step("sparsify:fastgat", samples=3, projections=8, seed=seed) for seed in range(300)]
    found = np.array([laplacian(step(step(path))) for step in steps])
    assert (np.abs(found.mean(axis=0) - laplacian(path)) <= 4 * found.std(axis=0) / 300**0.5 + 1e-9).all()
