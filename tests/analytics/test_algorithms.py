import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import REORDERINGS, build, by_id, raw_graphs, skewed_graph

import graphmill as gm

steps = st.lists(st.sampled_from(REORDERINGS), max_size=2)


@pytest.mark.parametrize("direction", ["auto", "push", "pull"])
@given(raw=raw_graphs(min_vertices=1), steps=steps)
def test_bfs_agrees_with_networkx(raw, steps, direction):
    graph, reference = build(raw)
    graph, source = gm.prepare(graph, steps), raw[0][-1]
    expected = nx.single_source_shortest_path_length(reference, source)
    depths, parents = result = gm.bfs(graph, source, parents=True, direction=direction)
    assert by_id(graph, depths) == {vertex: expected.get(vertex, -1) for vertex in reference}
    for vertex, parent in by_id(graph, parents).items():
        if vertex in expected and vertex != source:
            assert reference.has_edge(parent, vertex) and expected[parent] == expected[vertex] - 1
        else:
            assert parent == (source if vertex == source else None)
    gm.verify("bfs", graph, result, source=source)


@pytest.mark.parametrize("weighted", [False, True])
@given(raw=raw_graphs(), steps=steps, damping=st.sampled_from([0, 0.5, 0.85]))
def test_pagerank_agrees_with_networkx(raw, steps, damping, weighted):
    graph, reference = build(raw)
    options = {"damping": damping, "tol": 1e-12, "weighted": weighted}
    ranks = gm.pagerank(gm.prepare(graph, steps), **options)
    expected = nx.pagerank(
        reference, damping, tol=1e-14, max_iter=1000, weight="weight" if weighted else None
    )
    assert by_id(graph, ranks) == pytest.approx(expected, abs=1e-10)
    gm.verify("pagerank", graph, ranks, **options)


@given(raw=raw_graphs(), steps=steps, transposed=st.booleans())
def test_components_agree_with_networkx(raw, steps, transposed):
    graph, reference = build(raw)
    graph = gm.prepare(graph, steps)
    if transposed:
        assert graph.topology.incoming
    parts = nx.connected_components(reference.to_undirected())
    assert by_id(graph, gm.components(graph)) == {vertex: min(part) for part in parts for vertex in part}


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("edges", [30_000, 400_000])
def test_larger_graphs_pass_the_verifiers(threads, directed, edges):
    graph = skewed_graph(directed, 50_000, edges)
    for prepared in (graph, gm.prepare(graph, "reorder:dbg")):
        source = graph.ids[17].item()
        gm.verify("components", graph, gm.components(prepared))
        gm.verify("bfs", graph, gm.bfs(prepared, source, parents=True), source=source)
        gm.verify("pagerank", graph, gm.pagerank(prepared, iterations=5), iterations=5)
        gm.verify("components", graph, gm.components(prepared))


def test_a_shuffled_path_is_one_component(threads):
    order = np.random.default_rng(0).permutation(300_000)
    for ends in (order, np.arange(300_000)[::-1]):
        assert not gm.components(gm.Graph.from_edges(ends[:-1], ends[1:])).any()


def test_known_answers():
    assert gm.bfs(gm.Graph.from_edges([1, 8], [2, 9]), 1).tolist() == [0, 1, -1, -1]
    pair = gm.Graph.from_edges([1], [2])
    assert gm.pagerank(pair).tolist() == pytest.approx([0.350877, 0.649123], abs=1e-6)
    assert gm.pagerank(pair, iterations=0).tolist() == [0.5, 0.5]
    assert gm.pagerank(pair, iterations=1).tolist() == pytest.approx([0.2875, 0.7125])
    assert gm.pagerank(pair, tol=1e-300).sum() == pytest.approx(1)


def test_pagerank_is_the_same_to_the_bit_at_any_thread_count():
    graph, results = skewed_graph(True), set()
    for count in (1, 2, 7):
        gm.set_threads(count)
        results.add(gm.pagerank(graph).tobytes())
    assert len(results) == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda g: gm.bfs(g, 3), "source: 3 is not a vertex"),
        (lambda g: gm.bfs(g, "1"), "whose ids are integers"),
        (lambda g: gm.bfs(g, [1, 2]), "one vertex id"),
        (lambda g: gm.pagerank(g, damping=1.5), "damping must be"),
        (lambda g: gm.pagerank(g, damping=float("nan")), "damping must be"),
        (lambda g: gm.pagerank(g, damping=1), "give a number of iterations"),
        (lambda g: gm.pagerank(g, tol=0), "tol must be"),
        (lambda g: gm.pagerank(g, iterations=-1), "iterations must be"),
        (lambda g: gm.pagerank(g, weighted=True), "1 -> 2 has -1"),
        (lambda g: gm.pagerank(g.with_weights(None), weighted=True), "needs a graph with weights"),
    ],
)
def test_bad_arguments_are_refused(call, message):
    with pytest.raises(gm.InputError, match=message):
        call(gm.Graph.from_edges([1], [2], [-1]))


def test_the_verifiers_catch_any_one_wrong_value():
    graph = gm.Graph.from_edges([0, 0, 1, 2, 3, 5], [1, 2, 3, 3, 4, 6])
    depths, parents = gm.bfs(graph, 0, parents=True)
    cases = [
        ("bfs", depths, {"source": 0}, (-1, 1)),
        ("components", gm.components(graph), {}, (-1, 1)),
        ("pagerank", gm.pagerank(graph), {}, (1e-4, np.nan)),
        ("pagerank", gm.pagerank(graph, iterations=3), {"iterations": 3}, (1e-7, np.nan)),
    ]
    for algorithm, result, options, changes in cases:
        for vertex in range(graph.num_vertices):
            for change in changes:
                wrong = result.copy()
                wrong[vertex] += change
                with pytest.raises(gm.VerificationError):
                    gm.verify(algorithm, graph, wrong, **options)
    parents[4] = 2
    with pytest.raises(gm.VerificationError, match="vertex 4"):
        gm.verify("bfs", graph, (depths, parents), source=0)
