"""Shapes on which a textbook method takes quadratic time. The tests count work, and never time it."""

import sys

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import dijkstra, maximum_bipartite_matching, maximum_flow
from support import checked

import graphmill as gm
from graphmill.analytics.edges import _push_relabel as push_relabel
from graphmill.analytics.groups import _local_moving as local_moving
from graphmill.operators.advance import traversals


def shuffled(sources, targets, weights=None, directed=False):
    """The graph with its vertices and edges in a random order. Ids stay as given."""
    random = np.random.default_rng(0)
    order, ids = random.permutation(len(sources)), random.permutation(max(sources.max(), targets.max()) + 1)
    weights = None if weights is None else weights[order]
    return gm.Graph.from_edges(sources[order], targets[order], weights, ids, directed)


def path(size):
    return np.arange(size - 1), np.arange(1, size)


def fan(size):
    """The hub 0, joined to each of a path from 1 to `size`. The spokes come first."""
    return np.r_[np.zeros(size, int), 1:size], np.r_[1 : size + 1, 2 : size + 1]


@pytest.fixture
def passes(monkeypatch):
    """The progress reports of flows and matchings, one for each pass's worth of work."""
    reports = []

    def report(detail):
        reports.append(detail)
        assert len(reports) < 40

    monkeypatch.setattr(push_relabel, "progress", report)
    monkeypatch.setattr(sys.modules[gm.bipartite_matching.__module__], "progress", report)
    return reports


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize(("source", "value"), [(0, 40_000), (40_001, 20_000), (1, None)])
def test_a_flow_through_a_hub_beside_a_path(passes, directed, backwards, source, value):
    size, (sources, targets) = 40_000, fan(40_000)
    edges = np.r_[sources, size + 1], np.r_[targets, 0]  # a further vertex feeds the hub
    capacities = np.r_[np.ones(size, int), np.full(size - 1, size), size // 2]
    way = -1 if backwards else 1
    ends = dict(zip(("source", "sink"), (source, size)[::way], strict=True))
    flow = checked("max-flow", shuffled(*edges[::way], capacities, directed), **ends)
    assert flow.value == (value or size + (not directed))


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("largest", [1, 255, 2**20])
@pytest.mark.parametrize("name", ["grid:40", "kron:10", "urand:10"])
def test_flows_and_cuts_agree_with_scipy(name, largest, directed):
    plain, random = gm.read(name), np.random.default_rng(largest)
    ends = np.array(plain.edges())
    ends = random.permuted(np.hstack([ends, ends]), axis=0)  # each edge twice, either way round
    graph = gm.Graph.from_edges(*ends, random.integers(0, largest + 1, ends.shape[1]), plain.ids, directed)
    matrix = graph.to_scipy().astype(np.int32)
    matrix.sum_duplicates()
    for source, sink in random.choice(np.argsort(plain.degrees())[-500:], (4, 2), replace=False):
        found = checked("max-flow", graph, source=graph.ids[source], sink=graph.ids[sink])
        expected = maximum_flow(matrix, source, sink)
        assert found.value == expected.flow_value
        assert np.array_equal(
            found.source_side, np.isfinite(dijkstra((matrix - expected.flow) > 0, indices=source))
        )


def test_no_flow_is_left_in_a_dead_end():
    graph = gm.Graph.from_edges([0, 1, 2, 1, 4], [1, 2, 3, 4, 0], [9, 9, 2, 9, 0], directed=False)
    assert gm.max_flow(graph, 0, 3).flows.tolist() == [
        2 * (max(e) < 4) for e in zip(*graph.edges(), strict=True)
    ]


def test_a_flow_stops_on_ctrl_c(monkeypatch):
    def interrupt(_detail):
        raise KeyboardInterrupt

    monkeypatch.setattr(push_relabel, "progress", interrupt)
    sources, targets = gm.grid(100).edges()
    sides = np.arange(0, 10_000, 100)
    ends = np.r_[sources, [-1] * 100, sides + 99], np.r_[targets, sides, [-2] * 100]
    graph = gm.Graph.from_edges(*ends, np.random.default_rng(0).integers(1, 256, len(ends[0])))
    with pytest.raises(KeyboardInterrupt):
        gm.max_flow(graph, -1, -2)


@pytest.mark.parametrize(("edges", "pairs"), [(lambda: path(400_000), 200_000), (gm.grid(301).edges, 45_300)])
def test_matching_a_shuffled_path_or_grid(passes, edges, pairs):
    assert checked("bipartite-matching", shuffled(*edges())).sum() == pairs
    assert passes


@pytest.mark.parametrize("side", [0, 1])
def test_matching_a_hub_beside_a_path(passes, side):
    sources, targets = fan(40_000)
    ends = (end[(sources > 0) | (targets % 2 == 1)] for end in (sources, targets))
    assert checked("bipartite-matching", shuffled(*ends), left=np.arange(side, 40_001, 2)).sum() == 20_000


@pytest.mark.parametrize("spread", [500, 1900, 2000])
@pytest.mark.parametrize("degree", [1, 3, 8])
def test_matchings_are_as_large_as_scipys(degree, spread):
    lefts, rights = np.random.default_rng(degree).integers(0, [[2000], [spread]], (2, 2000 * degree))
    matrix = sparse.csr_array((np.ones(len(lefts)), (lefts, rights)))
    chosen = checked("bipartite-matching", gm.Graph.from_edges(lefts, rights + 2000))
    assert chosen.sum() == (maximum_bipartite_matching(matrix) >= 0).sum()


def test_shortest_paths_along_a_path_beside_a_hub():
    size, (sources, targets) = 50_000, fan(50_000)
    graph = shuffled(sources, targets, 11 * (targets - sources) - 1)
    with traversals() as log:
        distances, _ = checked("sssp", graph, source=0, parents=True)
    assert np.array_equal(distances, 10 * graph.ids)
    assert log[0].edges_visited.sum() < 200 * size


@pytest.mark.parametrize("way", [1, -1])
def test_labels_cross_a_shuffled_path_of_rising_weights(monkeypatch, way):
    reports = []

    def report(detail):
        reports.append(detail)
        assert len(reports) < 60

    monkeypatch.setattr(local_moving, "progress", report)
    graph = shuffled(*path(20_000), np.arange(1, 20_000)[::way])
    assert not checked("label-propagation", graph, weighted=True).any()


def test_verifiers_peel_a_long_path_without_a_round_for_each_vertex(monkeypatch):
    graph = shuffled(*path(200_000), directed=True)
    cores, components = gm.core_numbers(graph), gm.strong_components(graph)
    monkeypatch.setattr(sparse.csr_array, "__getitem__", None)  # which each round would call
    gm.verify("core-numbers", graph, cores)
    gm.verify("strong-components", graph, components)
    ring = shuffled(np.arange(200_000), np.arange(1, 200_001) % 200_000, directed=True)
    with pytest.raises(gm.VerificationError, match="higher core"):
        gm.verify("core-numbers", ring, cores)
    with pytest.raises(gm.VerificationError, match="cycle of groups"):
        gm.verify("strong-components", ring, ring.ids)


def test_every_triangle_at_a_hub_is_verified(caplog):
    graph = shuffled(*fan(40_000))
    assert checked("triangles", graph).max() == 39_999
    assert "sample" not in caplog.text
