"""What the subgraph samplers draw."""

import networkx as nx
import numpy as np
import pytest
from sampling_support import arcs, arcs_in, fits, matrix, random_graph, shop, star

import graphmill as gm

either_way = pytest.mark.parametrize("directed", [True, False])


def draws(graph, method, **parameters):
    """The vertices of one subgraph as they were drawn, repeats and all."""
    return gm.sampler(graph, method, **parameters)._choose(1)


@either_way
def test_saint_node_draws_by_degree(directed):
    graph = random_graph(12, 40, directed=directed)
    counts = np.bincount(draws(graph, "saint-node", batch_size=30_000), minlength=12)
    degrees = graph.degrees("in") + graph.degrees("out")
    assert fits(counts, degrees) and not fits(counts, degrees > 0)


@either_way
def test_saint_edge_draws_by_the_inverse_degrees(directed):
    graph = random_graph(12, 40, directed=directed)
    ends = draws(graph, "saint-edge", batch_size=60_000).reshape(2, -1)
    counts = np.bincount(ends.min(0) * 12 + ends.max(0), minlength=144)
    edges = matrix(graph, "sum") + matrix(graph, "sum").T * directed
    shares = edges / np.maximum(edges.sum(1, keepdims=True), 1)
    assert fits(counts, (np.triu(shares) + np.triu(shares.T, 1)).ravel())
    assert not fits(counts, np.triu(edges).ravel())


@pytest.mark.parametrize("method", ["saint-node", "saint-edge", "saint-rw", "saint-mrw"])
def test_a_batch_around_seeds_has_their_neighbours(method):
    sampler = gm.sampler(gm.grid(100), method, batch_size=40)
    batch = sampler.epoch(cover=True)[0]
    assert np.isin(np.arange(batch.num_seeds), batch.targets).mean() >= 0.8


@either_way
def test_saint_rw_walks_from_uniform_roots(directed):
    graph = random_graph(12, 40, directed=directed)
    walks = draws(graph, "saint-rw", batch_size=80_000, length=3).reshape(4, 20_000)
    moves = matrix(graph, "mean")
    moves += np.diag(moves.sum(1) == 0)  # a walk stays at a dead end
    assert fits(np.bincount(walks[0]), np.ones(12))
    for taken in range(3):
        reached = np.linalg.matrix_power(moves, taken).sum(0)
        assert fits(
            np.bincount(walks[taken] * 12 + walks[taken + 1], minlength=144), (reached * moves.T).T.ravel()
        )


def test_saint_mrw_moves_a_walker_by_its_degree():
    graph, roots = gm.Graph.from_edges([3, 4, 5, 6, 7, 8], [0, 1, 1, 2, 2, 2]), [0, 1, 2]
    sampler = gm.sampler(graph, "saint-mrw", roots=3, batch_size=4)
    counts = np.bincount([sampler.sample(roots).ids[3] for _ in range(600)])[3:]
    assert fits(counts, [1] * 6) and not fits(counts, [6, 3, 3, 2, 2, 2])
    # A walker that has moved is at a dead end here, so each moves once.
    assert gm.sampler(graph, "saint-mrw", batch_size=99).sample(roots).num_vertices == 6


def test_saint_mrw_visits_an_undirected_graph_by_degree():
    graph = random_graph(12, 40, directed=False)
    visits = np.bincount(draws(graph, "saint-mrw", roots=7, batch_size=200_000)[7:], minlength=12)
    np.testing.assert_allclose(visits / visits.sum(), graph.degrees() / graph.num_arcs, atol=0.005)


def test_cluster_has_each_vertex_once_an_epoch_and_cut_edges_by_chance():
    graph, epochs = gm.grid(12), 200
    sampler = gm.sampler(graph, "cluster", parts=6, per_batch=3)
    counts = np.zeros(graph.num_edges)
    for number in range(epochs):
        batches = list(sampler.epoch(number))
        assert len(batches) == 2
        assert sorted(np.concatenate([batch.ids for batch in batches])) == graph.ids.tolist()
        counts[np.concatenate([batch.edges for batch in batches])] += 1
    parts = gm.partition(graph, "metis", parts=6).assignment
    cut = np.not_equal(*(parts[ends] for ends in graph.edges()))
    assert 0 < cut.mean() < 0.25 and (counts[~cut] == epochs).all()
    chance = (3 - 1) / (6 - 1)
    assert (abs(counts[cut] / epochs - chance) < 4 * np.sqrt(chance * (1 - chance) / epochs)).all()


@pytest.mark.parametrize(
    ("options", "batches"),
    [("", 4), (",batch_size=50", 8), (",parts=20", 4), (",per_batch=2", 4), (",parts=20,batch_size=40", 10)],
)
def test_cluster_works_out_what_it_is_not_told(options, batches):
    assert len(gm.sampler(gm.grid(20), "cluster" + options).epoch()) == batches


@pytest.mark.parametrize("size", [1, 17, 100, 500])
def test_ripple_has_its_size_and_is_connected_and_starts_at_a_training_vertex(size):
    graph = gm.grid(10)
    for batch in gm.sampler(graph, "ripple", batch_size=size).epoch(0, [55]):
        assert batch.num_vertices == min(size, 100) and batch.ids[: batch.num_seeds].tolist() == [55]
        assert nx.is_connected(graph.subgraph(batch.ids).to_networkx())


def test_ripple_restarts_at_training_vertices_and_then_at_any():
    pairs = gm.Graph.from_edges(np.arange(0, 40, 2), np.arange(1, 40, 2), directed=False)
    assert set(gm.sampler(pairs, "ripple", batch_size=6).epoch(0, [0, 8, 21])[0].ids) == {0, 1, 8, 9, 20, 21}
    assert gm.sampler(pairs, "ripple", batch_size=39).epoch(0, [0])[0].num_vertices == 39


def test_ripple_with_a_ratio_of_one_is_bfs():
    graph = gm.grid(15)
    depths = nx.shortest_path_length(graph.to_networkx(), 100)
    batch = gm.sampler(graph, "ripple", batch_size=70, ratio=1).sample([100])
    assert [depths[vertex] for vertex in batch.ids] == sorted(depths.values())[:70]


def test_ripple_takes_its_share_of_the_frontier_uniformly():
    # 0 has the neighbours 1 to 8, and each of those has 50 of its own, which then crowd the frontier.
    graph = gm.Graph.from_edges(np.arange(1, 409), np.r_[[0] * 8, np.repeat(np.arange(1, 9), 50)])
    sampler = gm.sampler(graph, "ripple", batch_size=6)
    chosen = np.array([sampler.sample([0]).ids for _ in range(200)])
    assert fits(np.bincount(chosen[:, 1:5].ravel(), minlength=409), np.r_[0, [1] * 8, [0] * 400])
    assert (chosen[:, 5] > 8).mean() > 0.9


def test_hgsampling_balances_the_types_and_stays_attached():
    graph = shop()
    batch = gm.sampler(graph, "hgsampling", width=3, rounds=2).sample({"user": [0, 1, 2]})
    assert np.bincount(batch.vertex_types[3:]).tolist() == [6, 6, 6]
    assert set(batch.sources[batch.targets < batch.sources]) >= set(range(3, batch.num_vertices))
    inside = set(batch.positions)
    assert sorted(arcs_in(batch)) == sorted(arc for arc in arcs(graph) if {arc[0], arc[1]} <= inside)


def test_hgsampling_draws_by_the_squared_budget():
    # With width 1, each seed gives its whole budget to its one neighbour: 10 gets 3, 11 gets 2 and 12 gets 1.
    graph = gm.Graph.from_edges([10, 10, 10, 11, 11, 12], range(6))
    sampler = gm.sampler(graph, "hgsampling", width=1, rounds=1)
    counts = np.bincount([sampler.sample(range(6)).ids[6] for _ in range(400)])[10:]
    assert fits(counts, [9, 4, 1]) and not fits(counts, [3, 2, 1])
    assert gm.sampler(star(50), "hgsampling", width=4, rounds=9).sample([0]).num_vertices == 5


def test_hgsampling_shares_a_budget_among_the_neighbours_taken():
    graph = gm.Graph.from_edges([10, 11, 12], [0, 1, 1])  # budgets 1, 1/2 and 1/2
    sampler = gm.sampler(graph, "hgsampling", width=2, rounds=1)
    missed = [33 - sampler.sample([0, 1]).ids[2:].sum() for _ in range(400)]
    assert fits(np.bincount(missed)[10:], [2 * 1 / 6 * 1 / 5, 7 / 15, 7 / 15])


def test_hgsampling_hands_times_on_and_skips_the_future():
    graph = gm.HeteroGraph.from_types(
        {"paper": ["a", "old", "new"], "author": ["x", "y", "z"], "venue": ["v", "w"]},
        {
            ("paper", "near", "paper"): (["old", "new"], ["a", "a"]),
            ("author", "wrote", "paper"): (["x", "y", "z"], ["a", "old", "new"]),
            ("venue", "hosts", "author"): (["v", "w", "v"], ["x", "x", "y"]),
        },
        vertex_columns={"paper": {"year": [2010, 2001, 2020]}},
        edge_columns={("venue", "hosts", "author"): {"year": [2005, 2030, 2040]}},
    )
    batch = gm.sampler(graph, "hgsampling", times="year", until=2015).sample(["a"])
    times = {"paper:a": 2010, "paper:old": 2001, "author:x": 2010, "author:y": 2001, "venue:v": 2005}
    assert dict(zip(batch.ids, batch.times, strict=True)) == times
    assert batch.num_edges == 4  # not the edge of 2040, though both its ends are there
    assert gm.sampler(graph, "hgsampling", times="year").sample(["a"]).num_vertices == 8
