"""The weights make each estimator right: seeded Monte Carlo against dense products."""

import dataclasses

import numpy as np
import pytest
from sampling_support import aggregate, arcs, arcs_in, matrix, random_graph

import graphmill as gm

AGGREGATIONS = ("gcn", "mean", "sum")
SEEDS = [0, 1, 4, 4, 9, 11]  # a hub, a repeat and an isolated vertex among them
X = np.random.default_rng(1).uniform(1, 3, 12)
UNBIASED = [
    "sage,fanouts=2/2",
    "sage,fanouts=3/2,replace",
    "labor,fanouts=2/2",
    "fastgcn,sizes=5/5",
    "ladies,sizes=5/5,unbiased",
    "asgcn,sizes=5/5",
]
draw_counts = pytest.mark.parametrize(
    ("draws", "directed"), [(400, True), pytest.param(5000, False, marks=pytest.mark.slow)]
)
either_way = pytest.mark.parametrize("directed", [True, False])


def agrees(samples, exact):
    samples = np.array(samples)
    error = samples.std(axis=0) / np.sqrt(len(samples))
    return bool((abs(samples.mean(axis=0) - exact) <= 4.5 * error + 1e-5).all())


def through(batch, aggregation):
    """The seeds' rows after every layer's aggregation."""
    x = X[batch.positions]
    for layer in batch.layers(aggregation=aggregation):
        x = aggregate(layer, x)
    return x


def errors(batch, aggregation, exact):
    """For each layer: the seeds' errors, and the sum of those of its other targets."""
    found = []
    for layer in batch.layers(aggregation=aggregation):
        error = aggregate(layer, X[batch.positions]) - exact[batch.positions[: layer.num_targets]]
        found += [*error[: batch.num_seeds], error[batch.num_seeds :].sum()]
    return found


@draw_counts
@pytest.mark.parametrize("method", UNBIASED)
def test_each_layer_is_unbiased_and_would_not_be_without_its_weights(method, draws, directed):
    graph = random_graph(12, 50, directed=directed)
    sampler = gm.sampler(graph, method)
    if method.startswith("asgcn"):
        sampler.scores = np.random.default_rng(2).uniform(0.3, 3, 12)
    batches = [sampler.sample(SEEDS) for _ in range(draws)]
    for aggregation in AGGREGATIONS:
        exact = matrix(graph, aggregation) @ X
        assert agrees([errors(batch, aggregation, exact) for batch in batches], 0), aggregation
    unweighted = (dataclasses.replace(batch, weights=np.ones(batch.num_edges)) for batch in batches[:400])
    assert not agrees([errors(batch, "sum", exact) for batch in unweighted], 0)


def test_ladies_is_biased_by_default():
    graph = random_graph(12, 50)
    sampler, exact = gm.sampler(graph, "ladies", sizes=[2]), matrix(graph, "gcn") @ X
    assert not agrees([errors(sampler.sample(SEEDS), "gcn", exact) for _ in range(300)], 0)


@either_way
@pytest.mark.parametrize("aggregation", AGGREGATIONS)
@pytest.mark.parametrize("method", ["sage", "labor", "vrgcn"])
def test_a_fanout_of_the_largest_degree_is_exact(method, aggregation, directed):
    graph = random_graph(12, 30, directed=directed)
    batch = gm.sampler(graph, method, fanouts=[-1, int(graph.degrees("in").max()), -1]).sample(SEEDS)
    exact = np.linalg.matrix_power(matrix(graph, aggregation), 3) @ X
    np.testing.assert_allclose(through(batch, aggregation), exact[SEEDS], rtol=1e-5)


@either_way
@pytest.mark.parametrize(
    "method", ["cluster,parts=3,per_batch=2", "ripple,batch_size=7", "hgsampling,width=1"]
)
def test_unweighted_subgraphs_are_graphs_of_their_own(method, directed):
    graph = random_graph(12, 50, directed=directed)
    batch = gm.sampler(graph, method).sample([0])
    assert 1 < batch.num_vertices < 12
    inside = graph.subgraph(batch.ids)
    for aggregation in AGGREGATIONS:
        exact = (matrix(inside, aggregation) @ X[inside.ids])[inside.positions(batch.ids)]
        np.testing.assert_allclose(through(batch, aggregation), exact, rtol=1e-5)


@draw_counts
@pytest.mark.parametrize("aggregation", AGGREGATIONS)
def test_vrgcn_is_unbiased_for_any_history(aggregation, draws, directed):
    graph = random_graph(12, 50, directed=directed)
    sampler, history = gm.sampler(graph, "vrgcn", fanouts=[1]), np.random.default_rng(3).normal(5, 1, (12, 1))
    estimates, plain = [], []
    for _ in range(draws // 2):
        batch = sampler.sample(SEEDS)
        (layer,) = batch.layers(aggregation=aggregation)
        estimates.append(sampler.estimate(batch, layer, aggregation, history, X[batch.positions, None])[:, 0])
        plain.append(aggregate(layer, X[batch.positions] - history[batch.positions, 0]))
    exact = (matrix(graph, aggregation) @ X)[SEEDS]
    assert agrees(estimates, exact)
    assert not agrees(plain, exact)  # without the history's own term


@either_way
@pytest.mark.parametrize("aggregation", AGGREGATIONS)
def test_vrgcn_is_exact_once_the_history_is_fresh(aggregation, directed):
    graph, x = random_graph(12, 50, directed=directed), np.random.default_rng(3).normal(size=(12, 4))
    sampler, history = gm.sampler(graph, "vrgcn"), np.zeros((12, 4), np.float32)
    everything = sampler.sample(graph.ids[::-1])
    sampler.remember(history, everything, x[everything.positions])
    batch = sampler.sample(SEEDS)
    for layer in batch.layers(aggregation=aggregation):
        estimate = sampler.estimate(batch, layer, aggregation, history, x[batch.positions])
        exact = (matrix(graph, aggregation) @ x)[batch.positions[: layer.num_targets]]
        np.testing.assert_allclose(estimate, exact, atol=1e-5)
    with pytest.raises(gm.InputError, match="each of the graph's 12 vertices"):
        sampler.correction(batch, layer, aggregation, history[:5])
    with pytest.raises(gm.InputError, match="rows of 4 numbers"):
        sampler.remember(history, batch, x[:2, :3])


def test_the_store_of_sse_converges_to_pagerank():
    ring = np.arange(30)
    extra = np.random.default_rng(0).integers(30, size=(2, 60))
    graph = gm.Graph.from_edges(np.r_[ring, extra[0]], np.r_[np.roll(ring, 1), extra[1]])
    sampler = gm.sampler(graph, "sse", batch_size=8, normalize=False)
    store, out_degrees = np.zeros((30, 1)), graph.degrees()
    for epoch in range(80):
        for batch in sampler.epoch(epoch):
            received = aggregate(batch.layers(1, "sum")[0], (store[:, 0] / out_degrees)[batch.positions])
            sampler.update(store, batch, (0.15 / 30 + 0.85 * received)[:, None])
    np.testing.assert_allclose(store[:, 0], gm.pagerank(graph, tol=1e-12), rtol=1e-5)


def test_sse_mixes_and_renormalises_only_the_seeds():
    sampler, store = gm.sampler(random_graph(12, 50), "sse", alpha=0.75), np.zeros((12, 2))
    store[:4] = 12, 0
    sampler.update(store, sampler.sample([2, 5]), [[0, 16 / 3], [0, 0]])
    np.testing.assert_allclose(store[:6], [[12, 0], [12, 0], [0.6, 0.8], [12, 0], [0, 0], [0, 0]])


SAINTS = ["saint-node", "saint-edge", "saint-rw", "saint-mrw"]


def saint_means(batches, aggregation):
    """Each vertex's mean aggregation over the batches that have it, and the mean weighted loss."""
    sums, counts = np.zeros(12), np.zeros(12)
    for batch in batches:
        sums[batch.positions] += through(batch, aggregation)
        counts[batch.positions] += 1
    loss = np.mean([batch.loss_weights @ X[batch.positions[: batch.num_seeds]] for batch in batches])
    return sums[counts > 0] / counts[counts > 0], counts > 0, loss


@either_way
@pytest.mark.parametrize("method", SAINTS)
def test_graphsaint_is_exact_over_its_presampled_subgraphs(method, directed):
    graph = random_graph(12, 50, directed=directed)
    sampler = gm.sampler(graph, method, batch_size=8)
    batches = [sampler._of_choice(vertices, vertices, 12) for vertices in sampler._presampled()]
    assert 50 * 12 <= sum(batch.num_vertices for batch in batches) < 51 * 12
    assert {arc for batch in batches for arc in arcs_in(batch)} == arcs(graph)
    for aggregation in AGGREGATIONS:
        means, seen, loss = saint_means(batches, aggregation)
        np.testing.assert_allclose(means, (matrix(graph, aggregation) @ X)[seen], rtol=1e-5)
    assert loss == pytest.approx(X[seen].sum() / 12, rel=1e-5)
    unweighted = [dataclasses.replace(batch, weights=np.ones(batch.num_edges)) for batch in batches]
    assert not np.allclose(saint_means(unweighted, "sum")[0], means, rtol=0.2)


@pytest.mark.slow
@pytest.mark.parametrize("method", SAINTS)
def test_graphsaint_is_nearly_right_on_fresh_subgraphs(method):
    graph, train = random_graph(12, 50, directed=False), np.array([7, 0, 3, 10])
    sampler = gm.sampler(graph, method, batch_size=8, coverage=3000)
    means, seen, loss = saint_means([batch for n in range(2500) for batch in sampler.epoch(n, train)], "gcn")
    np.testing.assert_allclose(means, (matrix(graph, "gcn") @ X)[seen], rtol=0.08)
    assert loss == pytest.approx(X[train].mean(), rel=0.04)


@either_way
def test_graphsaint_counts_appearances_as_a_plain_loop_does(directed, threads):
    graph = gm.prepare(random_graph(600, 4000, directed=directed), "reorder:random")
    sampler = gm.sampler(graph, "saint-rw", batch_size=21, coverage=40)
    inside = np.array([np.isin(np.arange(600), vertices) for vertices in sampler._presampled()])
    seen, (sources, targets) = sampler._appearances, graph.edges()
    assert seen.subgraphs == len(inside) > 1024  # which is two whole groups
    np.testing.assert_array_equal(seen.vertices, inside.sum(0))
    np.testing.assert_array_equal(seen.edges, (inside[:, sources] & inside[:, targets]).sum(0))


def test_graphsaint_gives_what_it_never_saw_a_modest_weight():
    sampler = gm.sampler(random_graph(200, 1500), "saint-rw", batch_size=30, coverage=1)
    seen, batches = sampler._appearances, [sampler.sample() for _ in range(10)]
    assert any((seen.edges[batch.edges] == 0).any() for batch in batches)
    assert max(batch.weights.max() for batch in batches) <= seen.subgraphs
    assert max(batch.loss_weights.max() for batch in batches) == pytest.approx(seen.subgraphs / (0.1 * 200))
