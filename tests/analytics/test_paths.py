"""Shortest paths, centralities built on them, and the searches."""

import itertools
import math
import os
import signal
import threading
import time

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import dijkstra
from support import build_prepared, by_id, checked, graph_cases, simple_reference, skewed_graph

import graphmill as gm


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"delta": 0.3},
        {"method": "bellman-ford", "direction": "pull"},
        {"direction": "pull", "balance": "vertices"},
    ],
    ids=str,
)
@given(case=graph_cases(1))
def test_sssp(threads, case, options):
    graph, reference = build_prepared(case)
    source = next(iter(reference))
    distances, parents = checked("sssp", graph, source=source, parents=True, **options)
    expected = nx.single_source_dijkstra_path_length(reference, source)
    assert by_id(graph, distances) == {vertex: expected.get(vertex, math.inf) for vertex in reference}
    assert np.array_equal(parents.mask, np.isinf(distances))


@given(case=graph_cases(1), shift=st.sampled_from([0.25, 1]))
def test_negative_weights_and_cycles(threads, case, shift):
    (ids, edges, directed), steps = case
    graph, reference = build_prepared(((ids, [(u, v, w - shift) for u, v, w in edges], directed), steps))
    reachable = reference.subgraph({ids[0], *nx.descendants(reference, ids[0])})
    if nx.negative_edge_cycle(reachable.copy()):
        with pytest.raises(gm.NegativeCycleError) as caught:
            gm.sssp(graph, ids[0])
        cycle = caught.value.cycle
        assert nx.path_weight(reference, [*cycle, cycle[0]], "weight") < 0
    else:
        expected = nx.single_source_bellman_ford_path_length(reachable, ids[0])
        assert by_id(graph, checked("sssp", graph, source=ids[0])) == {
            v: expected.get(v, math.inf) for v in ids
        }


@pytest.mark.parametrize("weights", ["small", "spread", "huge", "subnormal", "infinite"])
@pytest.mark.parametrize("balance", ["edges", "vertices"])
def test_sssp_on_a_larger_graph_with_awkward_weights(threads, weights, balance):
    graph, random = skewed_graph(False).to_undirected(merge="min"), np.random.default_rng(0)
    values = {
        "small": graph.weights,
        "spread": 10 ** random.uniform(-30, 30, graph.num_edges),
        "huge": np.where(random.random(graph.num_edges) < 0.4, 1e300, 1.0),
        "subnormal": graph.weights * 5e-324,
        "infinite": np.where(graph.weights > 4, math.inf, 1.0),
    }
    graph = graph.with_weights(values[weights])
    expected = dijkstra(graph.to_scipy(), indices=3)
    for delta in (None, 1e-9):
        np.testing.assert_array_equal(gm.sssp(graph, graph.ids[3], delta=delta, balance=balance), expected)


def test_a_negative_edge_is_handled_or_refused_up_front():
    graph = gm.Graph.from_edges([0], [1], [-1])
    assert gm.sssp(graph, 0).tolist() == [0, -1]
    with pytest.raises(gm.InputError, match="0 -> 1 has -1"):
        gm.sssp(graph, 0, method="delta-stepping")


def test_a_negative_cycle_in_a_large_graph_is_found_in_few_rounds():
    graph = gm.grid(300, weights=True)
    with gm.traversals() as log, pytest.raises(gm.NegativeCycleError, match=r"0 -> 1 -> 0|1 -> 0 -> 1"):
        gm.sssp(graph.with_weights(np.r_[-1, graph.weights[1:]]), 0)
    assert sum(one.rounds for one in log) < 100


@pytest.mark.parametrize("weighted", [False, True])
@given(case=graph_cases(), endpoints=st.booleans())
def test_betweenness(threads, case, weighted, endpoints):
    (ids, edges, directed), steps = case
    graph, reference = build_prepared(((ids, [(u, v, w + 1) for u, v, w in edges], directed), steps))
    weight = "weight" if weighted else None
    expected = nx.betweenness_centrality(
        simple_reference(reference), normalized=False, weight=weight, endpoints=endpoints
    )
    assert by_id(
        graph, checked("betweenness", graph, weighted=weighted, endpoints=endpoints)
    ) == pytest.approx(expected)


def test_sampled_betweenness_is_unbiased_and_the_same_at_any_thread_count():
    graph = gm.kronecker(6)
    exact = gm.betweenness(graph)
    mean = np.mean([gm.betweenness(graph, samples=16, seed=seed) for seed in range(400)], axis=0)
    assert np.abs(mean - exact).sum() < 0.05 * exact.sum()
    halves = [checked("betweenness", graph, sources=graph.ids[start::2]) for start in (0, 1)]
    np.testing.assert_allclose(sum(halves), exact)
    results, larger = set(), gm.kronecker(11)
    for count in (1, 2, 5):
        gm.set_threads(count)
        results.add(checked("betweenness", larger, samples=40, seed=3).tobytes())
    assert len(results) == 1


def test_betweenness_survives_more_paths_than_a_float_holds():
    layers = np.arange(3 * 1200).reshape(-1, 3)  # each joined wholly to the next: 3^1199 paths
    src, dst = np.repeat(layers[:-1], 3, axis=1).ravel(), np.tile(layers[1:], 3).ravel()
    scores = gm.betweenness(gm.Graph.from_edges(src, dst), sources=[0]).reshape(-1, 3)
    np.testing.assert_allclose(scores[1:, 0], np.arange(1198, -1, -1), rtol=1e-9)


def test_ctrl_c_stops_exact_betweenness():
    graph = gm.uniform_random(18)
    gm.betweenness(graph, samples=1)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        gm.betweenness(graph)  # hours of work
    signal.signal(signal.SIGINT, before)
    deadline = time.monotonic() + 60
    while any(not one.daemon and one is not threading.main_thread() for one in threading.enumerate()):
        assert time.monotonic() < deadline, "the kernel went on"
        time.sleep(0.01)


@pytest.mark.parametrize("weighted", [False, True])
@given(case=graph_cases())
def test_closeness(threads, case, weighted):
    graph, reference = build_prepared(case)
    expected = nx.closeness_centrality(reference, distance="weight" if weighted else None)
    assert by_id(graph, checked("closeness", graph, weighted=weighted)) == pytest.approx(expected)


@given(case=graph_cases(1), hops=st.integers(0, 3))
def test_k_hop(threads, case, hops):
    graph, reference = build_prepared(case)
    sources = list(reference)[:2]
    expected = nx.multi_source_dijkstra_path_length(reference, sources, hops, weight=lambda *_: 1)
    assert by_id(graph, checked("k-hop", graph, sources=sources, hops=hops)) == {
        v: expected.get(v, -1) for v in reference
    }


@given(case=graph_cases(1))
def test_diameter(threads, case):
    graph, reference = build_prepared(case)
    reference, exact = nx.Graph(reference), checked("diameter", graph, sweeps=None)
    expected = nx.diameter(reference.subgraph(nx.node_connected_component(reference, exact.ends[0])))
    rough = checked("diameter", graph, sweeps=1)
    assert rough.lower <= exact.lower == expected == exact.upper <= rough.upper


def preorder(graph, reference, source):
    place = by_id(graph, np.arange(graph.num_vertices))
    order = nx.dfs_preorder_nodes(
        reference, source, sort_neighbors=lambda found: sorted(found, key=place.get)
    )
    return dict.fromkeys(reference, -1) | dict(zip(order, itertools.count()))


@given(case=graph_cases(1))
def test_dfs_order(case):
    graph, reference = build_prepared(case)
    source = next(iter(reference))
    assert by_id(graph, checked("dfs-order", graph, source=source)) == preorder(graph, reference, source)


def test_dfs_order_through_hubs():
    graph = skewed_graph(True, 500, 5000)
    source = graph.ids[17].item()
    assert by_id(graph, checked("dfs-order", graph, source=source)) == preorder(
        graph, graph.to_networkx(), source
    )
    star = gm.Graph.from_edges(np.zeros(10**6, int), np.arange(1, 10**6 + 1))
    np.testing.assert_array_equal(gm.dfs_order(star, 0), star.ids)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda g: gm.sssp(g, 5), "source: 5 is not a vertex"),
        (lambda g: gm.sssp(g, 1, delta=0), "delta must be"),
        (lambda g: gm.sssp(g.with_weights([-math.inf]), 1), "1 -> 2 has -inf"),
        (lambda g: gm.betweenness(g, weighted=True), "above 0; 1 -> 2 has 0"),
        (lambda g: gm.betweenness(g, samples=0), "samples must be"),
        (lambda g: gm.betweenness(g.with_weights([1e308]), weighted=True), "rescale"),
        (lambda g: gm.k_hop(g, []), "sources is empty"),
        (lambda g: gm.closeness(g.with_weights([-1]), weighted=True), "at least 0"),
    ],
)
def test_bad_arguments_are_refused(call, message):
    with pytest.raises(gm.InputError, match=message):
        call(gm.Graph.from_edges([1], [2], [0]))


def test_rounding_does_not_make_a_weightless_cycle_negative():
    graph = gm.Graph.from_edges([9, 0, 1, 2], [0, 1, 2, 0], [5.9, 0.1, 0.1, -0.2])
    with gm.traversals() as log:
        distances, parents = checked("sssp", graph, source=9, parents=True)
    assert (distances.tolist(), parents.tolist()) == (pytest.approx([5.9, 6, 6.1, 0]), [9, 0, 1, 9])
    assert [one.rounds for one in log] == [4]
