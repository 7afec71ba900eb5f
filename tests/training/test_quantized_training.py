"""What quantize steps do in training, and that inference then sees the same network."""

import numpy as np
import pytest
from gnn_reference import MODELS, assert_close, awkward_graph, features
from support import run_python

import graphmill as gm
from graphmill.gnn.features import features_of

pytestmark = pytest.mark.slow
METHODS = [step.method for step in gm.methods() if step.family == "quantize"]
SMALL = awkward_graph().with_columns(vertex={"x": features(300, 20)})


def network_of(name, graph, **settings):
    from graphmill.training.network import Network

    model = gm.gnn.random_model(name, 20, hidden=32, outputs=3, **settings)
    return Network(model, graph, features_of(graph, None))


def dropout(rate, key):
    from graphmill.training.dropout import Dropout

    return Dropout(rate, key)


def gradients(network, mask):
    for parameter in network.parameters.values():
        parameter.grad = None
    out = network(mask)
    out.square().sum().backward()
    found = {key: one.grad.numpy() for key, one in network.parameters.items() if one.grad is not None}
    return out.detach().numpy(), found


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("sampling", ["", "--prep sample:sage,fanouts=5/5"], ids=["whole", "batches"])
def test_each_method_trains_and_infer_agrees(method, sampling, cli, folder):
    step = f"--data-dir {folder} --prep quantize:{method}"
    report = cli(f"train gcn cora {step} {sampling} --epochs 40 -o w.safetensors --json")
    assert report["accuracy"] > 0.5  # of four classes
    cli(f"prep cora {step} -o g.gm")
    found = cli("infer gcn g.gm --weights w.safetensors --json")["accuracy"]
    assert found == pytest.approx(report["accuracy"], abs=0.005)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("method", ["bigcn", "degree-quant,bits=4", "sgquant"])
def test_the_saved_weights_give_the_network_of_validation(name, method):
    graph = gm.prepare(SMALL, f"quantize:{method}", "reorder:dbg")
    network = network_of(name, graph, **{"jk": "last"} if name == "gcn" else {})
    expected = graph.from_internal(network().detach().numpy())
    model = type(network.model)(network.weights(), **network.model.settings)
    for mode in ("fused", "mp"):  # a value on the edge between two levels may go either way
        gaps = np.abs(model(graph, mode=mode) - expected).max(axis=1)
        assert (gaps < 1e-4 * np.abs(expected).max()).mean() > 0.95


@pytest.mark.parametrize("name", ["gcn", "sage"])
def test_packed_input_has_the_gradients_of_its_values(name, monkeypatch):
    monkeypatch.setattr(gm.PackedMatrix.decoded_blocks, "__defaults__", (1000,))
    graph = gm.prepare(SMALL, "quantize:affine,bits=4", "reorder:random")
    plain = SMALL.with_columns(vertex={"x": np.asarray(graph.vertex_columns["x"])})
    _, expected = gradients(network_of(name, plain), dropout(0.5, 1))
    monkeypatch.setattr(gm.PackedMatrix, "__array__", None)
    for key, found in gradients(network_of(name, graph), dropout(0.5, 1))[1].items():
        assert_close(found, expected[key])


@pytest.mark.parametrize("settings", ["bits=2", "bits=8,projection=16"])
def test_exact_leaves_the_forward_pass_exact_and_the_gradients_unbiased(settings):
    out, expected = gradients(network_of("gcn", SMALL), dropout(0.2, 1))
    network = network_of("gcn", gm.prepare(SMALL, f"quantize:exact,features=false,{settings}"))
    draws = [gradients(network, dropout(0.2, 1)) for _ in range(100)]
    np.testing.assert_array_equal(draws[0][0], out)
    assert_close(draws[0][1]["convs.0.bias"], expected["convs.0.bias"])  # ReLU's bits lose nothing
    for key in ("convs.0.lin.weight", "convs.1.lin.weight"):
        found = np.array([draw[1][key] for draw in draws])
        one, mean = (np.linalg.norm(part - expected[key]) for part in (found[0], found.mean(axis=0)))
        assert 0 < mean < one / 5


def test_exact_saves_no_float_row_for_the_backward_pass():
    import torch

    def saved_rows(graph):
        shapes = []
        with torch.autograd.graph.saved_tensors_hooks(lambda x: shapes.append(x.shape) or x, lambda x: x):
            network_of("gin", graph)(dropout(0.5, 1))
        return sum(shape[1] for shape in shapes if len(shape) == 2 and shape[0] == 300)

    assert saved_rows(SMALL) > 100
    assert saved_rows(gm.prepare(SMALL, "quantize:exact,features=false")) == 0


def test_degree_quant_spares_rows_by_their_probabilities():
    import torch

    from graphmill.training.dropout import NO_DROPOUT
    from graphmill.training.quantized import ByDegree

    step, x = gm.step("quantize:degree-quant,bits=4,p_max=0.8"), torch.from_numpy(features(300, 8))
    rounding, positions = ByDegree(step, SMALL, None), np.arange(300)
    spared = [(rounding.rows(1, x, positions, dropout(0, key)) == x).all(1).numpy() for key in range(400)]
    assert np.abs(np.mean(spared, axis=0) - step.probabilities(SMALL.degrees("in"))).max() < 0.11
    assert len(rounding.rows(1, x, positions, NO_DROPOUT).unique()) <= 16


def test_the_gradient_passes_a_sign_only_within_one():
    import torch

    from graphmill.training.quantized import binary

    x = torch.tensor([[0.5, -3.0, 0.0, -0.5]], requires_grad=True)
    assert binary(x).tolist() == [[1, -1, 1, -1]]
    binary(x).sum().backward()  # the signs add up to 0, so nothing passes through the scale
    assert x.grad.tolist() == [[1, 0, 1, 1]]


INFERS = """
import sys, numpy as np, graphmill as gm
np.save("out.npy", gm.gnn.load("gcn", "w.safetensors")(gm.read("cora", data_dir=sys.argv[1])))
assert "torch" not in sys.modules
"""


@pytest.mark.parametrize(("method", "magnitudes"), [("bigcn", 1), ("degree-quant,bits=4", 16)])
def test_the_weights_alone_serve_the_plain_graph_without_torch(method, magnitudes, graph, folder, tmp_path):
    prepared = gm.prepare(graph, f"quantize:{method}")
    model = gm.train("gcn", prepared, epochs=5)
    for key in ("convs.0.lin.weight", "convs.1.lin.weight"):
        assert max(len(np.unique(np.abs(row))) for row in model.weights[key]) <= magnitudes
    model.save(tmp_path / "w.safetensors")
    done = run_python("-c", INFERS, folder, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert_close(np.load(tmp_path / "out.npy"), model(prepared))


def test_what_does_not_fit_is_refused(graph):
    with pytest.raises(gm.InputError, match="binary-dgcnn,k=3"):
        gm.train("gcn", gm.prepare(graph, "quantize:binary-dgcnn,k=3"), epochs=1)(graph)
    with pytest.raises(gm.InputError, match="only one of them"):
        gm.train("gcn", gm.prepare(graph, "quantize:degree-quant", "quantize:bigcn"), epochs=1)
    model = gm.train("gcn", graph, epochs=1)
    with pytest.raises(gm.InputError, match=r"was not trained on.* quantize:affine"):
        model(gm.prepare(graph, "quantize:bigcn"))
    assert np.isfinite(model(gm.prepare(graph, "quantize:affine"))).all()


def test_bigcn_nears_its_papers_accuracy(data):
    graph = gm.prepare(gm.read("cora", data_dir=data), "quantize:bigcn")
    assert gm.train("gcn", graph, hidden=64).origin["accuracy"]["test"] > 0.75


@pytest.mark.parametrize("name", ["cora", "pubmed"])
def test_8_bits_lose_at_most_half_a_point(name, data):
    graph = gm.read(name, data_dir=data)
    plain, packed = (
        np.mean([gm.train("gcn", one, seed=seed).origin["accuracy"]["test"] for seed in range(3)])
        for one in (graph, gm.prepare(graph, "quantize:affine"))
    )
    assert packed >= plain - 0.005
