"""Our differentiable models against PyG's, and against themselves in another vertex order."""

import numpy as np
import pytest
from gnn_reference import ATTENDING, MODELS, awkward_graph, features, pyg_module

import graphmill as gm
from graphmill import gnn

pytestmark = pytest.mark.slow
NO_LOOPS = {"negative_slope": 0.5, "add_self_loops": False}
INPUTS = [(50, 0.1), (6, 1.0)]  # width and density: sparse, and dense


@pytest.fixture(autouse=True)
def _one_thread():
    from graphmill.training.pytorch import equal_threads

    gm.set_threads(1)
    with equal_threads():
        yield


def gradients(out, parameters, graph=None):
    """Of a seeded random weighting of the outputs, whose rows are in the graph's internal order."""
    import torch

    weighting = np.random.default_rng(1).normal(size=out.shape).astype(np.float32)
    (out * torch.tensor(weighting if graph is None else graph.to_internal(weighting))).sum().backward()
    return {key: one.grad.numpy() for key, one in parameters.items() if one.requires_grad}


def ours(model, graph, x, rate=0.0):
    from graphmill.training.dropout import Dropout
    from graphmill.training.network import Network

    network = Network(model, graph, gnn.Features(x))
    return gradients(network(Dropout(rate, 5)), network.parameters, graph)


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    for key, values in expected.items():
        assert np.abs(values).max() > 0, key
        np.testing.assert_allclose(found[key], values, atol=2e-4 * np.abs(values).max() + 1e-5, err_msg=key)


@pytest.mark.parametrize(
    ("name", "theirs", "settings"),
    [
        *((name, {}, {}) for name in MODELS),
        *(
            (name, {"jk": jk, "act": "elu"}, {"jk": jk, "activation": "elu"})
            for name in MODELS
            for jk in ("last", "cat")
        ),
        *(
            (name, {"aggr": how}, {"aggregation": how})
            for name in MODELS[:3]
            for how in ("sum", "mean", "max")
        ),
        ("gcn", {"improved": True}, {"improved": True, "use_weights": True}),
        ("gcn", {"aggr": "max"}, {"aggregation": "max", "use_weights": True}),
        ("gcn", {"normalize": False}, {"normalize": False, "use_weights": True}),
        ("gcn", {"add_self_loops": False}, {"add_self_loops": False}),
        ("sage", {"normalize": True}, {"normalize": True}),
        ("sage", {"project": True, "bias": False}, {}),
        *((name, {"heads": 4}, {}) for name in ATTENDING),
        *((name, {"heads": 2, "concat": False, "residual": True}, {}) for name in ATTENDING),
        *((name, NO_LOOPS, NO_LOOPS) for name in ATTENDING),
    ],
    ids=str,
)
@pytest.mark.parametrize("directed", [True, False])
def test_gradients_are_pygs(name, theirs, settings, directed, monkeypatch):
    import torch

    monkeypatch.setattr("graphmill.training.attention._FLOATS_PER_RUN", 5000)
    graph = awkward_graph() if directed else awkward_graph().to_undirected(merge="min")
    src, dst, weights = graph.to_coo()
    extra = {"edge_weight": torch.tensor(weights, dtype=torch.float32)} if settings.get("use_weights") else {}
    for width, density in INPUTS:
        torch.manual_seed(0)
        module, x = pyg_module(name, width, 8, 2, 5, **theirs), features(300, width, density)
        for parameter in module.parameters():
            if parameter.ndim == 1:
                torch.nn.init.normal_(parameter, 0, 0.3)
        out = module(torch.tensor(x), torch.tensor(np.stack([src, dst]).astype(np.int64)), **extra)
        expected = gradients(out, dict(module.named_parameters()))
        assert_same(ours(gnn.load(name, module.state_dict(), **settings), graph, x), expected)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(("width", "density"), INPUTS)
def test_a_reordering_changes_no_gradient_even_with_dropout(name, width, density):
    graph, x = awkward_graph(), features(300, width, density)
    model = gnn.random_model(name, width, hidden=8, outputs=5, heads=2 if name in ATTENDING else 1)
    expected = ours(model, graph, x, 0.5)
    assert_same(ours(model, gm.prepare(graph, "reorder:random"), x, 0.5), expected)
    with pytest.raises(AssertionError):
        assert_same(ours(model, graph, x), expected)


@pytest.mark.parametrize("name", MODELS[:3])
@pytest.mark.parametrize("step", ["reconstruct:hag", "reorganize:grid"])
def test_a_layout_changes_no_gradient(name, step):
    graph, x, model = awkward_graph(), features(300, 6), gnn.random_model(name, 6)
    assert_same(ours(model, gm.prepare(graph, "reorder:random", step), x, 0.5), ours(model, graph, x, 0.5))


@pytest.mark.parametrize("name", ATTENDING)
def test_attention_refuses_merged_neighbours(name):
    with pytest.raises(gm.InputError, match=f"{name} cannot run after a reconstruct step"):
        ours(gnn.random_model(name, 6), gm.prepare(awkward_graph(), "reconstruct:hag"), features(300, 6))


@pytest.mark.parametrize("name", ATTENDING)
def test_attention_trains_without_a_row_for_each_edge(name):
    from graphmill.training.pytorch import tensor_peak

    graph, x = gm.uniform_random(10, edge_factor=128), features(1024, 8)
    model = gnn.random_model(name, 8, hidden=128, layers=1)
    assert tensor_peak(lambda: ours(model, graph, x, 0.5)) < graph.num_arcs * 128 * 4 / 3


def test_sparse_features_get_the_mask_of_dense_ones():
    graph, x, model = awkward_graph(), features(300, 50, 0.1), gnn.random_model("sage", 50)
    expected = ours(model, graph, x, 0.5)
    model.takes_sparse_features = False
    assert_same(ours(model, graph, x, 0.5), expected)


def test_dropout_keeps_the_mean_and_differentiates_through_its_own_mask():
    import torch

    from graphmill.training.dropout import Dropout

    x, names, mask = torch.ones(2000, 50, requires_grad=True), np.arange(2000), Dropout(0.2, 3)
    out = mask(x, names)
    out.sum().backward()
    assert out.unique().tolist() == [0, 1.25] and torch.equal(x.grad, out)
    assert out.mean().item() == pytest.approx(1, abs=0.01)
    both = (out > 0) & (mask.at("elsewhere")(x, names) > 0)
    assert both.float().mean().item() == pytest.approx(0.8**2, abs=0.01)


def test_the_forward_sum_is_the_layouts(monkeypatch):
    graph, x, calls = awkward_graph(), features(300, 6), []
    model = gnn.random_model("sage", 6)
    expected = ours(model, graph, x)

    class Layout:
        row_sums = None

        def aggregate(self, rows, reduce):
            calls.append(reduce)
            return gnn.adjacency(graph).to_scipy() @ rows

    monkeypatch.setattr("graphmill.training.products.summing", lambda *_: Layout())
    assert_same(ours(model, graph, x), expected)
    assert calls == ["sum", "sum"]
