"""The methods that only a graph of some size or shape reaches, against SciPy and NetworkX."""

import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from scipy.sparse import csgraph

import graphmill as gm
from graphmill.runtime.work import metering

SIZE = 40_000


def sweeps_of(graph, **options):
    with metering() as meter:
        ranks = gm.pagerank(graph, **options)
    return ranks, sum(work.calls for name, work in meter.items() if name.startswith("sum_neighbors"))


def exact_ranks(graph, damping=0.85):
    matrix = graph.to_scipy().astype(float)
    outflow = matrix.sum(axis=1)
    walk = sparse.diags_array(1 / np.where(outflow > 0, outflow, 1)) @ matrix
    system = sparse.eye_array(graph.num_vertices) - damping * walk.T
    ranks = restart = np.ones(graph.num_vertices)
    while np.abs(change := restart - system @ ranks).sum() > 1e-14 * ranks.sum():
        ranks = ranks + change
    return ranks / ranks.sum()


def shaped(name):
    up, random = np.arange(SIZE), np.random.default_rng(1)
    ends = {
        "path": (up[:-1], up[1:]),
        "in-tree": (up[1:], (up[1:] - 1) // 2),
        "in-star": (up[1:], 0 * up[1:]),
        "cycles with tails": (up, random.integers(0, SIZE, SIZE)),
        "sinks": (random.integers(0, SIZE // 3, 3 * SIZE), random.integers(0, SIZE, 3 * SIZE)),
    }
    return gm.Graph.from_edges(*ends[name]) if name in ends else gm.read(name)


@pytest.mark.parametrize("tol", [1e-6, 1e-12])
@pytest.mark.parametrize(
    "name", ["path", "in-tree", "in-star", "cycles with tails", "sinks", "grid:120", "kron:12"]
)
def test_ranks_are_as_near_as_promised_after_leaps(name, tol):
    graph = shaped(name)
    ranks, sweeps = sweeps_of(graph, tol=tol)
    assert np.abs(ranks - exact_ranks(graph)).sum() < 10 * tol
    assert ranks.sum() == pytest.approx(1, abs=1e-11)
    assert sweeps < 1.5 * np.log(tol / 2) / np.log(0.85)


def test_leaps_save_sweeps_where_the_damping_is_high():
    ranks, sweeps = sweeps_of(grid := gm.grid(120), damping=0.99)
    assert np.abs(ranks - exact_ranks(grid, 0.99)).sum() < 1e-5
    assert np.abs(ranks - gm.pagerank(grid, damping=0.99, iterations=2 * sweeps)).sum() > 1e-5


@pytest.mark.parametrize("unit", [1, 1e-9, 1e60])
def test_leaps_follow_weights(unit):
    graph = shaped("sinks")
    graph = graph.with_weights(np.random.default_rng(2).lognormal(0, 1, graph.num_edges) * unit)
    assert np.abs(gm.pagerank(graph, weighted=True) - exact_ranks(graph)).sum() < 1e-5


def test_personalised_ranks_reach_far_from_their_source():
    grid = gm.grid(120)
    assert gm.personalized_pagerank(grid, 0)[gm.k_hop(grid, 0, 70) >= 0].min() > 0


def test_leaps_give_the_same_bits_at_any_thread_count():
    graph, before, found = shaped("sinks"), gm.get_threads(), []
    try:
        for threads in (1, 3):
            gm.set_threads(threads)
            found.append(gm.pagerank(graph))
    finally:
        gm.set_threads(before)
    assert np.array_equal(*found)


WEIGHTS = {
    "whole": lambda random, count: random.integers(1, 256, count),
    "equal": lambda random, count: np.ones(count),
    "spread": lambda random, count: random.lognormal(0, 4, count),
    "some zero": lambda random, count: random.integers(0, 40, count),
    "mostly zero": lambda random, count: random.integers(0, 2, count),
    "some infinite": lambda random, count: np.where(random.random(count) < 0.3, np.inf, random.random(count)),
}


def long_rows(name, directed, random):
    """Vertex 0 is in the bulk, and the last one at the end of a tail. The two before it are apart."""
    size = 3000
    sources = (size * random.random(80_000) ** (3 if name == "skewed" else 1)).astype(int)
    targets = random.integers(0, size, len(sources))
    if name == "band":
        targets = np.minimum(sources + 1 + targets % 30, size - 1)
    tail = np.arange(size + 2, size + 200)
    sources, targets = np.r_[sources, size, tail + 1, tail[0]], np.r_[targets, size + 1, tail, 5]
    pairs = np.unique(np.sort([sources, targets], axis=0) if not directed else [sources, targets], axis=1)
    return gm.Graph.from_edges(*pairs, directed=directed)


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("name", ["uniform", "skewed", "band"])
def test_distances_by_horizons_are_dijkstras(name, directed, weights):
    random = np.random.default_rng(3)
    graph = long_rows(name, directed, random)
    graph = graph.with_weights(WEIGHTS[weights](random, graph.num_edges))
    sources = [0, 1500, 3000, graph.num_vertices - 1]
    expected = csgraph.dijkstra(graph.to_scipy(), indices=sources)
    for source, distances in zip(sources, expected, strict=True):
        assert np.array_equal(gm.sssp(graph, source), distances)


@pytest.mark.parametrize("unit", [1, 1e-6, 1e6])
@pytest.mark.parametrize("size", [2, 15, 16, 17])
def test_distances_among_a_few_vertices_with_many_parallel_edges(size, unit):
    random = np.random.default_rng(size)
    sources, targets = random.integers(1, size, 70_000), random.integers(0, size, 70_000)
    weights, lightest = random.random(70_000) * unit, np.full((size, size), np.inf)
    np.minimum.at(lightest, (sources, targets), weights)
    lightest = sparse.csr_array(np.where(lightest < np.inf, lightest, 0))
    for directed in (False, True):
        graph = gm.Graph.from_edges(sources, targets, weights, directed=directed)
        for source in (0, 1):  # no arc leaves the first
            assert np.array_equal(gm.sssp(graph, source), csgraph.dijkstra(lightest, directed, source))


@pytest.mark.parametrize(("name", "gives_up"), [("uniform", False), ("band", True)])
def test_horizons_give_up_only_where_the_sight_grows_slowly(name, gives_up):
    random = np.random.default_rng(4)
    graph = long_rows(name, False, random)
    with metering() as meter:
        gm.sssp(graph.with_weights(WEIGHTS["whole"](random, graph.num_edges)), 0)
    assert "advance: relax_in_sight" in meter and ("advance: relax_near" in meter) == gives_up


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("size", [30, 3000, 30_000])
def test_a_search_that_begins_in_a_plain_loop_agrees_with_networkx(size, directed):
    ends = np.random.default_rng(size).integers(0, size, (2, 3 * size))
    graph = gm.prepare(gm.Graph.from_edges(*ends, directed=directed), "reorder:degree")
    reference, sources = graph.to_networkx(), ends[0, :3].tolist()
    depths, parents = gm.bfs(graph, sources[0], parents=True)
    gm.verify("bfs", graph, (depths, parents), source=sources[0])
    expected = nx.single_source_shortest_path_length(reference, sources[0])
    assert depths.tolist() == [expected.get(vertex, -1) for vertex in graph.ids.tolist()]
    for hops in (0, 2, 7):
        expected = nx.multi_source_dijkstra_path_length(reference, set(sources), hops)
        assert gm.k_hop(graph, sources, hops).tolist() == [
            expected.get(one, -1) for one in graph.ids.tolist()
        ]
