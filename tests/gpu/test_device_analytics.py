"""The algorithms on every device: each passes its verifier and agrees with the CPU."""

from contextlib import nullcontext

import numpy as np
import pytest
from devices import device, gpu  # noqa: F401
from gpu_workloads import STRATEGIES, all_steps_wide
from hypothesis import given, settings
from support import build_prepared, checked, graph_cases, required_options, skewed_graph

import graphmill as gm
from graphmill.analytics.registry import ALGORITHMS

# ruff: noqa: F811
slow = pytest.mark.slow
SOURCE = object()
CASES = [
    ("bfs", {"source": SOURCE, "parents": True}),
    ("k-hop", {"sources": SOURCE, "hops": 2}),
    ("sssp", {"source": SOURCE, "parents": True}),
    ("sssp", {"source": SOURCE, "delta": 0.3}),
    ("sssp", {"source": SOURCE, "method": "bellman-ford"}),
    ("pagerank", {}),
    ("pagerank", {"weighted": True, "iterations": 3}),
    ("hits", {"iterations": 5}),
    ("hits", {"weighted": True, "tol": 1e-3}),
    ("katz", {"alpha": 1e-6, "weighted": True}),
    ("spmv", {}),
    ("spmv", {"transpose": True}),
    ("betweenness", {"samples": 3}),
    ("betweenness", {"samples": 3, "weighted": True, "endpoints": True}),
]
CASES += [
    (name, required_options(name, SOURCE))
    for name, algorithm in ALGORITHMS.items()
    if not algorithm.is_cpu_only and name not in dict(CASES)
]
every_case = pytest.mark.parametrize(
    ("name", "options"), CASES, ids=["-".join([name, *options]) for name, options in CASES]
)


def check(name, graph, options, device):
    source = graph.ids.tolist()[graph.num_vertices // 100] if graph.num_vertices else None
    options = {key: source if value is SOURCE else value for key, value in options.items()}
    found, expected = checked(name, graph, device=device, **options), ALGORITHMS[name].run(graph, **options)
    if options.get("parents"):  # any parent will do
        found, expected = found[0], expected[0]
    if name == "pagerank" and "iterations" not in options:  # the CPU may leap to the limit
        assert np.abs(found - expected).sum() < 2e-5
    elif np.asarray(expected).dtype.kind == "f":
        np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-12, strict=True)
    else:
        np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize("balance", STRATEGIES)
@pytest.mark.parametrize("direction", ["auto", "pull"])
def test_bfs_with_every_strategy(device, balance, direction):
    graph = gm.prepare(skewed_graph(True), "reorder:dbg")
    check(
        "bfs", graph, {"source": SOURCE, "parents": True, "balance": balance, "direction": direction}, device
    )


def test_pagerank(device):
    for options in ({}, {"iterations": 12}):
        check("pagerank", skewed_graph(True), options, device)


@slow
@every_case
@pytest.mark.parametrize("steps", [nullcontext, all_steps_wide], ids=["by-size", "wide"])
def test_on_hubs_and_long_paths(gpu, name, options, steps):
    hubs = [gm.prepare(skewed_graph(True, 3001, 30_000), "reorder:random"), skewed_graph(False, 777, 20_000)]
    with steps():
        for graph in (*hubs, gm.grid(23, weights=True)):
            check(name, graph, options, gpu)


@slow
@every_case
@settings(max_examples=25)
@given(case=graph_cases())
def test_on_tiny_graphs(gpu, name, options, case):
    graph = build_prepared(case)[0]
    if name == "betweenness":
        graph = graph.with_weights(graph.weights + 1)
    check(name, graph, options, gpu)


@slow
@pytest.mark.parametrize("balance", STRATEGIES)
@pytest.mark.parametrize("direction", ["push", "pull"])
@pytest.mark.parametrize("name", ["bfs", "sssp"])
def test_searches_with_every_strategy(device, name, balance, direction):
    with all_steps_wide():
        check(
            name, skewed_graph(False), {"source": SOURCE, "balance": balance, "direction": direction}, device
        )


def test_the_switch_pulls_only_in_the_middle_of_a_low_diameter_graph(device):
    graph = gm.kronecker(13)
    source = int(np.flatnonzero(graph.degrees() == 1)[0])
    with gm.traversals() as log:
        depths = gm.bfs(graph, source, device=device)
        gm.bfs(gm.grid(60), 0, device=device)
    skewed, mesh = log
    assert skewed.frontier_sizes.tolist() == np.bincount(depths[depths >= 0]).tolist()
    assert skewed.pulled.any() and not skewed.pulled[0] and skewed.edges_visited.sum() < graph.num_arcs / 4
    assert not mesh.pulled.any() and mesh.edges_visited.sum() == gm.grid(60).num_arcs


@slow
def test_a_directed_graph_is_transposed_only_when_a_round_pulls(gpu):
    path, skewed = gm.Graph.from_edges(np.arange(99), np.arange(1, 100)), skewed_graph(True)
    for graph in (path, skewed):
        gm.bfs(graph, graph.ids[17], device=gpu)
    assert (path.topology.has_incoming, skewed.topology.has_incoming) == (False, True)


@slow
def test_negative_weights_and_cycles(gpu):
    graph = gm.Graph.from_edges([0, 0, 1, 2], [1, 2, 2, 3], [5, 3, -4, 1])
    assert gm.sssp(graph, 0, device=gpu).tolist() == [0, 5, 1, 2]
    with pytest.raises(gm.NegativeCycleError, match=r"1 -> 2|2 -> 1"):
        gm.sssp(gm.Graph.from_edges([0, 1, 2], [1, 2, 1], [1, -2, 1]), 0, device=gpu)


@slow
@pytest.mark.parametrize("weighted", [False, True])
def test_betweenness_where_path_counts_overflow(gpu, weighted):
    """Each of 700 layers of three vertices is joined to the whole of the next."""
    src = np.repeat(np.arange(2100), 3)
    graph = gm.Graph.from_edges(src, src // 3 * 3 + 3 + np.arange(6300) % 3, np.ones(6300))
    layers = np.arange(2103) // 3
    scores = gm.betweenness(graph, sources=[0], weighted=weighted, device=gpu)
    np.testing.assert_allclose(scores, np.where(layers > 0, 700 - layers, 0), rtol=1e-9)


@slow
def test_a_clique_needs_many_words_of_colours(gpu):
    check("coloring", gm.Graph.from_edges(*np.triu_indices(131, 1), directed=False), {}, gpu)


@slow
@pytest.mark.parametrize("name", ["bfs", "pagerank", "components"])
def test_with_more_blocks_than_a_block_has_threads(gpu, name, monkeypatch):
    """As on a large card."""
    with gm.on_device(gpu) as chosen:
        monkeypatch.setattr(chosen, "compute_units", 60)
    options = {"bfs": {"source": SOURCE}, "pagerank": {"iterations": 2}}.get(name, {})
    check(name, skewed_graph(False, 100_003, 200_000), options, gpu)
