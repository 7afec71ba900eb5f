"""Weights that graphmill did not save: what is assumed, and what must be given."""

import re

import numpy as np
import pytest
from gnn_reference import assert_close
from safetensors.numpy import save_file

import graphmill as gm
from graphmill import gnn
from graphmill.gnn.layers.gat import GatLayer
from graphmill.gnn.models.built_in import GCN
from graphmill.gnn.models.stack import stacked_shapes

GRAPH = gm.grid(5).with_columns(vertex={"x": np.random.default_rng(0).normal(size=(25, 6))})


def hand_written(model, *names):
    return {
        names[int(key.split(".")[1])] + "." + key.split(".", 2)[2]: values
        for key, values in model.weights.items()
    }


@pytest.mark.slow
def test_a_hand_written_gat_stops_until_its_activation_is_given(cli):
    import torch
    from torch_geometric.nn import GATConv

    torch.manual_seed(0)
    module, data = (
        torch.nn.ModuleDict({"conv1": GATConv(6, 4, heads=2), "conv2": GATConv(8, 3)}),
        GRAPH.to_pyg(),
    )
    hidden = torch.nn.functional.elu(module.conv1(data.x.float(), data.edge_index))
    expected = module.conv2(hidden, data.edge_index).detach().numpy()
    torch.save(module.state_dict(), "gat.pt")
    gm.write(GRAPH, "g.gm")
    assert "--activation elu" in cli("infer gat g.gm --weights gat.pt", 2)
    cli("infer gat g.gm --weights gat.pt --activation elu -o out.csv")
    assert_close(np.loadtxt("out.csv", np.float32, delimiter=",", skiprows=1)[:, 1:], expected)
    with pytest.raises(gm.InputError, match="activation='elu'"):
        gnn.load("gat", module.state_dict())
    gnn.load("gat", module.state_dict(), activation="elu").save("gat.safetensors")
    assert_close(gnn.load("gat", "gat.safetensors")(GRAPH), expected)


@pytest.mark.parametrize("name", ["gcn", "gin", "sage", "gat"])
@pytest.mark.parametrize(
    "layers", [("stem", "middle", "head"), ("conv1", "conv2", "out"), ("l1", "l3", "l4")]
)
def test_layers_whose_names_give_no_order_load_by_the_flag_in_the_message(name, layers, cli):
    model = gnn.random_model(name, 6, hidden=8, outputs=3, layers=3, activation="elu")
    save_file(hand_written(model, *layers), "w.safetensors")
    gm.write(GRAPH, "g.gm")
    command = f"infer {name} g.gm --weights w.safetensors"
    order = re.search(r"--layer-order [\w,]+", cli(command, 2))[0]
    assert "--activation" in cli(f"{command} {order}", 2)
    cli(f"{command} {order} --activation elu -o out.csv")
    assert_close(np.loadtxt("out.csv", np.float32, delimiter=",", skiprows=1)[:, 1:], model(GRAPH))


def test_a_given_order_overrides_the_numbers():
    model = gnn.random_model("sage", 6, hidden=6)
    weights = hand_written(model, "conv2", "conv1")
    assert_close(
        gnn.load("sage", weights, activation="relu", layer_order=["conv2", "conv1"])(GRAPH), model(GRAPH)
    )
    with pytest.raises(gm.InputError, match="'conv3' is no layer"):
        gnn.load("sage", weights, activation="relu", layer_order="conv2,conv3")


def test_pygs_keys_load_and_the_assumed_settings_are_shown(caplog, tmp_path):
    model = gnn.load("sage", gnn.random_model("sage", 6).weights, aggregation="max")
    assert "assumed: activation relu" in caplog.text and "aggregation" not in caplog.text
    caplog.clear()
    model.save(tmp_path / "w.safetensors")
    gnn.load("sage", tmp_path / "w.safetensors")
    assert not caplog.text


@pytest.mark.parametrize(
    ("name", "shapes"),
    [
        ("gcn", GCN.shapes([6, 16, 8, 3])),
        ("gat", stacked_shapes([GatLayer.shapes(6, 16, heads=4), GatLayer.shapes(16, 3)])),
    ],
    ids=["widths", "heads"],
)
def test_a_list_called_convs_is_hand_written_if_pyg_has_no_such_shapes(name, shapes):
    weights = {key: np.ones(shape) for key, shape in shapes.items()}
    with pytest.raises(gm.InputError, match="hand-written"):
        gnn.load(name, weights)
    assert gnn.load(name, weights, activation="elu").outputs == 3
