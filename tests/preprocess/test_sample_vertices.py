"""What the node-wise and layer-wise samplers draw."""

import itertools
from collections import Counter

import numpy as np
import pytest
from sampling_support import aggregate, arcs_in, fits, matrix, random_graph, shop, star

import graphmill as gm


def sources_drawn(batch, size):
    return np.bincount(batch.positions[batch.sources], minlength=size)


def test_one_of_three_in_neighbours_30000_times():
    graph = gm.Graph.from_edges([1, 2, 3, 0], [0, 0, 0, 4])
    counts = sources_drawn(gm.sampler(graph, "sage", fanouts=[1]).sample([0] * 30_000), 5)
    assert counts.sum() == 30_000 and fits(counts, [0, 1, 1, 1, 0])
    assert not fits(counts, [0, 1.1, 1, 1, 0])


@pytest.mark.parametrize("calls", [900, pytest.param(30_000, marks=pytest.mark.slow)])
def test_one_of_three_in_neighbours_call_by_call(calls):
    sampler = gm.sampler(star(3), "sage", fanouts=[1])
    drawn = np.array([sampler.sample([0]).ids[1] for _ in range(calls)]) - 1
    assert fits(np.bincount(drawn), [1] * 3)
    assert fits(np.bincount(3 * drawn[::2] + drawn[1::2]), [1] * 9)  # one call says nothing of the next


@pytest.mark.parametrize(("degree", "fanout"), [(7, 3), (33, 32), (90, 33), (60, 59), (4, 9)])
def test_sage_includes_each_neighbour_with_probability_s_over_d(degree, fanout):
    batch, drawn = gm.sampler(star(degree), "sage", fanouts=[fanout]).sample([0] * 2000), min(fanout, degree)
    assert len(set(zip(batch.targets, batch.sources, strict=True))) == batch.num_edges == 2000 * drawn
    chance = drawn / degree
    error = np.sqrt(chance * (1 - chance) / 2000)
    assert (abs(sources_drawn(batch, degree + 1)[1:] / 2000 - chance) <= 4.5 * error).all()
    np.testing.assert_allclose(batch.weights, 1 / chance, rtol=1e-6)


def test_sage_draws_every_subset_alike_or_with_replacement_every_sequence():
    for replace, outcomes in ((False, 10), (True, 25)):
        batch = gm.sampler(star(5), "sage", fanouts=[2], replace=replace).sample([0] * 5000)
        pairs = batch.ids[batch.sources].reshape(-1, 2)
        counts = Counter(map(tuple, pairs if replace else np.sort(pairs)))
        assert len(counts) == outcomes and fits(list(counts.values()), [1] * outcomes)
    assert gm.sampler(star(2), "sage", fanouts=[5, 5], replace=True).sample([0]).edge_counts == (5, 0)
    assert gm.sampler(star(2), "sage", fanouts=[-1], replace=True).sample([0]).ids.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "fanouts",
    [
        {("item", "bought", "user"): [3, 1], "follows": [-1, 0], "buys": [2, 2], "marks": [0, 2]},
        "2/2+item:bought:user:3/1+follows:-1/0+marks:0/2",
    ],
)
def test_sage_draws_by_relation(fanouts):
    graph, limits = shop(), np.array([[3, 999, 2, 0], [1, 0, 2, 2]])
    sampler = gm.sampler(graph, "sage", fanouts=fanouts)
    assert gm.step(str(sampler.step)) == sampler.step
    batch = sampler.sample({"user": range(10), "item": range(10)})
    degrees, drawn, weights = (np.zeros((graph.num_vertices, 4)) for _ in range(3))
    np.add.at(degrees, (graph.positions(graph.edges()[1]), graph.type_of_edge), 1)
    for total, values in ((drawn, 1), (weights, batch.weights)):
        np.add.at(total, (batch.positions[batch.targets], batch.edge_types), values)
    for hop, rows in enumerate(np.split(batch.positions, np.cumsum(batch.vertex_counts))[:2]):
        np.testing.assert_array_equal(drawn[rows], np.minimum(degrees[rows], limits[hop]))
        np.testing.assert_allclose(weights[rows], degrees[rows] * (limits[hop] > 0), rtol=1e-5)


def test_fanouts_by_relation_are_checked_and_any_name_survives_as_text():
    for fanouts, message in [
        ({"bought": [1]}, "none for the relation user:follows:user"),
        ({"sold": [1]}, "no relation 'sold'; it has item:bought:user"),
        ({"bought": [1], "buys": [1, 1]}, "as many hops"),
        ("1+buys:1+buys:2", "twice"),
    ]:
        with pytest.raises(gm.InputError, match=message):
            gm.sampler(shop(), "sage", fanouts=fanouts)
    odd = "a+b, c=d/e%"
    graph = gm.HeteroGraph.from_types({"v": [0, 1, 2]}, {("v", odd, "v"): ([1, 2], [0, 0])})
    assert gm.sampler(graph, str(gm.step("sample:sage", fanouts={odd: [1]}))).sample([0]).num_edges == 1


def test_labor_has_the_fanout_of_sage_and_fewer_vertices():
    graph = gm.Graph.from_edges(*zip(*itertools.product(range(20, 120), range(20)), strict=True))
    labor, sage = (gm.sampler(graph, method, fanouts=[5]) for method in ("labor", "sage"))
    batches = [labor.sample(range(20)) for _ in range(300)]
    assert np.mean([batch.num_edges for batch in batches]) == pytest.approx(20 * 5, rel=0.1)
    assert all(batch.num_edges == 20 * batch.vertex_counts[1] for batch in batches)  # all targets agree
    assert sage.sample(range(20)).vertex_counts[1] > 40


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("bipartite", [False, True])
def test_the_shares_of_pinsage_converge_to_those_of_the_truncated_walk(bipartite, directed):
    graph = random_graph(12, 25, directed=directed)
    counts = matrix(graph, "sum")
    counts = counts + counts.T if bipartite and directed else counts
    move = np.linalg.matrix_power(counts / np.maximum(counts.sum(1, keepdims=True), 1), 1 + bipartite)
    visits = sum(0.7**taken * np.linalg.matrix_power(move, taken + 1) for taken in range(3))[1]
    options = {"walks": 40_000, "length": 3, "stop": 0.3, "bipartite": bipartite}
    batch = gm.sampler(graph, "pinsage", fanouts=[-1], **options).sample([1])
    shares = np.bincount(batch.positions[batch.sources], batch.weights, 12)
    np.testing.assert_allclose(shares, visits / visits.sum(), atol=0.006)
    top = gm.sampler(graph, "pinsage", fanouts=[3], **options).sample([1])
    np.testing.assert_allclose(top.weights, np.sort(shares)[:-4:-1] / np.sort(shares)[-3:].sum(), rtol=1e-5)
    assert top.ids[top.sources].tolist() == np.argsort(-shares)[:3].tolist()


def test_pinsage_reaches_beyond_the_neighbours_and_keeps_to_its_side():
    path = gm.Graph.from_edges([1, 2, 3], [0, 1, 2])
    assert gm.sampler(path, "pinsage", fanouts=[3], stop=0).sample([0]).ids.tolist() == [0, 1, 2]
    bought = gm.Graph.from_edges(["ann", "ann", "bob", "bob"], ["p", "q", "q", "r"])
    sampler = gm.sampler(bought, "pinsage", bipartite=True, walks=200)
    assert [set(sampler.sample([seed]).ids) for seed in ("p", "ann")] == [{"p", "q", "r"}, {"ann", "bob"}]


def simple_graph():
    return random_graph(12, 40, directed=False).to_undirected(merge="min")


def test_fastgcn_draws_by_the_squared_columns_whatever_the_seeds():
    graph = gm.Graph.from_dense(random_graph(12, 50).to_dense().clip(0, 1))
    batch, squares = gm.sampler(graph, "fastgcn", sizes=[30_000] * 2).sample([11]), matrix(graph, "gcn") ** 2
    assert batch.num_edges == 0  # an empty row is legitimate
    for draws in batch.draws:
        np.testing.assert_allclose(draws.probabilities, squares.sum(0) / squares.sum())
        assert fits(draws.counts, squares.sum(0)) and not fits(draws.counts, np.sqrt(squares.sum(0)))
    assert batch.draws[0].counts.tolist() != batch.draws[1].counts.tolist()


def test_ladies_draws_neighbours_of_the_layer_above_and_normalises_rows():
    graph, seeds = simple_graph(), [2, 7, 11]
    looped = matrix(graph, "gcn") > 0
    rows = looped / looped.sum(1, keepdims=True)
    sampler = gm.sampler(graph, "ladies", sizes=[3, 4])
    for _ in range(10):
        batch = sampler.sample(seeds)
        for hop, layer in enumerate(batch.layers()[::-1]):
            above, draws = batch.positions[: layer.num_targets], batch.draws[hop]
            chances = (rows[above] ** 2).sum(0) / (rows[above] ** 2).sum()
            np.testing.assert_allclose(np.bincount(draws.positions, draws.probabilities, 12), chances)
            drawn = draws.positions[draws.counts > 0]
            assert len(drawn) == draws.counts.sum() == 3 + hop and looped[above][:, drawn].any(0).all()

            kept = np.union1d(drawn, seeds)
            expected, found = np.zeros((len(above), 12)), np.zeros((len(above), 12))
            expected[:, kept] = rows[above][:, kept] / chances[kept]
            expected /= np.maximum(expected.sum(1, keepdims=True), 1e-30)
            found[layer.targets, batch.positions[layer.sources]] = layer.weights
            found[np.arange(len(above)), above] = batch.loop_weights[hop]
            np.testing.assert_allclose(found * rows[above], expected, rtol=1e-5)
        for layer in batch.layers(aggregation="mean"):
            np.testing.assert_allclose(aggregate(layer, np.ones(12))[layer.targets], 1, rtol=1e-5)


def test_ladies_draws_in_proportion_and_no_more_than_there_are():
    graph = simple_graph()
    sampler = gm.sampler(graph, "ladies", sizes=[1])
    draws = [sampler.sample([0, 7, 9]).draws[0] for _ in range(1000)]
    counts = sum(one.counts for one in draws)
    assert fits(counts, draws[0].probabilities) and not fits(counts, np.ones(len(counts)))
    assert set(gm.sampler(graph, "ladies", sizes=[99]).sample([7]).ids) == {7, *graph.neighbors(7)}


def test_asgcn_draws_by_feature_lengths_until_it_is_given_scores():
    x, seeds = np.random.default_rng(0).normal(size=(12, 3)), [2, 7]
    graph = simple_graph().with_columns(vertex={"x": x})
    sampler, lengths = gm.sampler(graph, "asgcn", sizes=[30_000]), np.linalg.norm(x, axis=1)
    np.testing.assert_allclose(sampler.scores, lengths + 0.01 * lengths.mean())
    columns = (matrix(graph, "gcn") * matrix(graph, "sum"))[seeds].sum(0)
    for scores in (sampler.scores, np.arange(1, 13)):
        sampler.scores = scores
        batch = sampler.sample(seeds)
        (draws,) = batch.draws
        counts = np.bincount(draws.positions, draws.counts, 12)
        assert fits(counts, columns * scores) and not fits(counts, columns)
        assert draws.scores.tolist() == scores[draws.positions].tolist()
        assert {source for source, *_ in arcs_in(batch)} == set(draws.positions)
    for bad in (np.zeros(12), np.ones(11), np.full(12, np.nan), np.full(12, np.inf), "high"):
        with pytest.raises(gm.InputError, match="12 positive, finite numbers"):
            sampler.scores = bad
