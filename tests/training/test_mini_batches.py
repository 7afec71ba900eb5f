import threading

import numpy as np
import pytest
from gnn_reference import ATTENDING, MODELS, assert_close, awkward_graph, features

import graphmill as gm
from graphmill import gnn

pytestmark = pytest.mark.slow
SAMPLERS = [step.method for step in gm.methods() if step.family == "sample"]


@pytest.fixture(autouse=True)
def _pytorch_on_one_thread(_one_thread):
    from graphmill.training.pytorch import equal_threads

    with equal_threads():
        yield


def epochs_of(model, graph, x, trained):
    from graphmill.training.epochs import MiniBatches
    from graphmill.training.network import Network
    from graphmill.training.step_plugins import plugins_for

    network = Network(model, graph, gnn.Features(x))
    plugins = plugins_for(network, trained)
    labels = np.arange(graph.num_vertices) % model.outputs
    return network, plugins, MiniBatches(network, labels, trained, trained, plugins)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        *((name, {}) for name in MODELS),
        *((name, {"jk": "cat"}) for name in MODELS),
        *((name, {"aggregation": "max"}) for name in MODELS[:3]),
        ("gcn", {"use_weights": True, "aggregation": "mean"}),
        ("sage", {"include_self": True, "hidden": 37}),
    ],
    ids=str,
)
@pytest.mark.parametrize(("width", "density"), [(50, 0.1), (6, 1.0)])
def test_all_neighbours_give_the_full_batchs_gradients_even_with_dropout(name, settings, width, density):
    import torch

    from graphmill.training.dropout import Dropout
    from graphmill.training.epochs import FullBatch

    graph = gm.prepare(awkward_graph(), "reorder:random", "sample:sage,fanouts=-1/-1")
    model, trained = gnn.random_model(name, width, outputs=5, **settings), np.arange(3, 300, 7)
    network, _, batches = epochs_of(model, graph, features(300, width, density), trained)
    learned = [one for one in network.parameters.values() if one.requires_grad]
    found, expected = (
        torch.autograd.grad(labelled.loss(network(Dropout(0.5, 5), labelled.view)), learned)
        for epochs in (batches, FullBatch(network, np.arange(300) % 5, trained, trained, []))
        for labelled in epochs.views(1)
    )
    for mine, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(mine, theirs, atol=2e-4 * theirs.abs().max() + 1e-6)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("method", SAMPLERS)
def test_each_model_learns_with_each_sampler(graph, name, method):
    prepared = gm.prepare(graph, f"sample:{method}")
    if name in ATTENDING and method == "vrgcn":
        with pytest.raises(gm.InputError, match="cannot serve attention"):
            gm.train(name, prepared)
        return
    is_subgraph = gm.sampler(graph, method).kind == "subgraph"
    model = gm.train(name, prepared, epochs=15 if is_subgraph else 40, learning_rate=0.03, dropout=0.2)
    tested, y = graph.vertex_columns["test_mask"], graph.vertex_columns["y"]
    assert model.origin["accuracy"]["test"] == pytest.approx(
        (model(graph).argmax(1) == y)[tested].mean(), abs=0.004
    )
    assert model.origin["accuracy"]["test"] > 0.6  # of four classes


@pytest.mark.parametrize("name", MODELS[:3])
@pytest.mark.parametrize("step", ["vrgcn,batch_size=20", "sse,batch_size=20"])
def test_stored_activations_converge_to_the_exact_outputs_while_the_weights_stay(name, step):
    graph, x, trained = awkward_graph(60, 400), features(60, 6), np.arange(0, 60, 2)
    model = gnn.random_model(name, 6, layers=2 + step.startswith("sse"), outputs=5)
    network, plugins, epochs = epochs_of(model, gm.prepare(graph, f"sample:{step}"), x, trained)
    exact, errors = model(graph, x), []
    for epoch in range(1, 201 if step.startswith("vrgcn") else 31):
        for labelled in epochs.views(epoch):
            out, batch = network(view=labelled.view, plugins=plugins).detach().numpy(), labelled.view.batch
            errors.append(np.abs(out - exact[batch.positions[: batch.num_seeds]]).max() / np.abs(exact).max())
            plugins[0].after_step()
    assert errors[0] > 0.01 and max(errors[-4:]) < 1e-4


def test_learned_scores_lower_the_variance():
    """A tenth of the vertices send far more than the rest, and only their features say which."""
    import torch

    random = np.random.default_rng(0)
    graph = gm.Graph.from_edges(*random.integers(200, size=(2, 4000)))
    x = np.eye(2, dtype=np.float32)[(np.arange(200) % 10 == 0).astype(int)]
    model = gnn.random_model("gcn", 2, layers=1, outputs=2)
    prepared = gm.prepare(graph, "sample:asgcn,sizes=30")
    network, (plugin,), epochs = epochs_of(model, prepared, x * [0.05, 1], np.arange(50))
    plugin.projection.data[:] = torch.tensor([[20.0], [1.0]])  # equal scores
    exact, errors = torch.from_numpy(model(graph, x * [0.05, 1])), []
    optimizer = torch.optim.Adam(plugin.parameters(), 0.2)
    for epoch in range(1, 241):
        (labelled,) = epochs.views(epoch)
        out = network(view=labelled.view, plugins=[plugin]).detach()
        errors.append((out - exact[labelled.view.batch.positions[:50]]).square().mean().item())
        if epoch > 80:
            optimizer.zero_grad()
            plugin.penalty(labelled.view).backward()
            optimizer.step()
    assert np.mean(errors[-80:]) < np.mean(errors[:80]) / 2


def test_saints_weighted_loss_estimates_the_mean_loss():
    """With no neighbours' weights a vertex's loss is the same in any batch. Hubs are drawn more often."""
    graph, x, trained = awkward_graph(directed=False).drop_isolated(), features(300, 6), np.arange(0, 260, 2)
    weights = gnn.random_model("sage", 6, outputs=5).weights
    model = gnn.load("sage", {key: one * ("lin_l.weight" not in key) for key, one in weights.items()})
    x = x[: graph.num_vertices] * np.minimum(graph.degrees(), 30)[:, None]
    network, _, epochs = epochs_of(model, gm.prepare(graph, "sample:saint-rw,coverage=400"), x, trained)
    views = [labelled for epoch in range(1, 101) for labelled in epochs.views(epoch)]
    weighted = np.mean([one.loss(network(view=one.view)).item() for one in views])
    plain = np.mean([one._replace(weights=None).loss(network(view=one.view)).item() for one in views])
    assert weighted == pytest.approx(epochs.score()[1], rel=0.05) and plain > 1.1 * weighted


@pytest.mark.parametrize("method", ["sage,batch_size=20", "vrgcn,batch_size=20", "sse", "asgcn", "saint-rw"])
def test_the_same_seed_gives_the_same_weights_with_or_without_prefetching(graph, method, monkeypatch):
    prepared, models = gm.prepare(graph, f"sample:{method}"), []
    for workers in (0, 1):
        monkeypatch.setattr("graphmill.training.epochs.background_workers", lambda _, count=workers: count)
        models.append(gm.train("gcn", prepared, epochs=4, layers=3))
    for key, values in models[0].weights.items():
        np.testing.assert_array_equal(models[1].weights[key], values)
    assert not [thread for thread in threading.enumerate() if "loader" in thread.name]


def test_divergence_is_an_error_that_leaves_no_thread(graph, monkeypatch):
    monkeypatch.setattr("graphmill.training.epochs.background_workers", lambda _: 1)
    for method in ("sage", "asgcn", "vrgcn"):
        with pytest.raises(gm.InputError, match="diverged"):
            gm.train("gin", gm.prepare(graph, f"sample:{method},batch_size=8"), learning_rate=1e20)
    assert not [thread for thread in threading.enumerate() if "loader" in thread.name]


def test_a_plugin_serves_full_batches_too(graph, monkeypatch):
    from graphmill.training import plugins, step_plugins

    class Frozen(plugins.Plugin):
        def weights(self, number, own):
            return {key: one.detach() for key, one in own.items()} if number == 0 else own

    monkeypatch.setitem(step_plugins.OF_SAMPLERS, type(None), Frozen)
    weights = gm.train("gcn", graph, epochs=5).weights
    assert not weights["convs.0.bias"].any() and weights["convs.1.bias"].any()


def test_the_command_compares_and_its_weights_serve_infer(cli, folder):
    source = f"gcn cora --data-dir {folder}"
    plain = cli(f"train {source} --epochs 20 -o plain.safetensors --json")
    report = cli(
        f"train {source} --epochs 20 --prep sample:sage,batch_size=40 --compare -o w.safetensors --json"
    )
    comparison = report["comparison"]
    assert (comparison["baseline_accuracy"], comparison["prepared_accuracy"]) == (
        plain["accuracy"],
        report["accuracy"],
    )
    assert comparison["memory_saved_bytes"] == comparison["baseline_bytes"] - comparison["prepared_bytes"]
    assert report["training"]["steps"] == 40 and report["training"]["sampler"] == "sample:sage,batch_size=40"
    assert cli(f"infer {source} --weights w.safetensors --json")["accuracy"] == report["accuracy"]
    text = cli(f"train {source} --epochs 2 --prep reorder:dbg --compare -o w.safetensors")
    assert "one run each" in text and "Memory" not in text


def test_tensors_count_towards_memory():
    import torch

    from graphmill.training.pytorch import tensor_peak

    assert tensor_peak(lambda: [len(torch.empty(size)) for size in (1000, 5000, 2000)]) == 20_000


def test_features_in_a_store_are_never_converted_whole(graph, tmp_path, monkeypatch):
    monkeypatch.setattr("graphmill.graph.mapped.LARGE", 50_000)
    gm.write(
        graph.with_columns(vertex={"x": graph.vertex_columns["x"].astype(np.float16)}), tmp_path / "g.gm"
    )
    stored = gm.read(tmp_path / "g.gm")
    x = gnn.Features(stored.vertex_columns["x"])
    found, expected = (
        gm.train("sage", gm.prepare(on, "sample:sage"), one, epochs=3)
        for on, one in ((stored, x), (graph, None))
    )
    assert "_given" not in vars(x) and found.settings["normalize_features"]
    assert_close(found(graph), expected(graph), 1e-3)


@pytest.mark.parametrize("name", ["cora", "pubmed"])
def test_the_main_samplers_come_within_two_points_of_full_batches(name, data):
    graph = gm.read(name, data_dir=data)

    def mean_accuracy(*steps):
        models = (gm.train("gcn", gm.prepare(graph, *steps, seed=seed), seed=seed) for seed in range(3))
        return np.mean([model.origin["accuracy"]["test"] for model in models])

    full = mean_accuracy()
    for method in ("sage", "cluster", "saint-rw"):
        assert mean_accuracy(f"sample:{method}") > full - 0.02, method
