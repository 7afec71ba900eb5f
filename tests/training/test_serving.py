"""A model on other data than it was trained on, where no build made the graph."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from gnn_reference import assert_close
from safetensors import safe_open

import graphmill as gm
from graphmill.interop.frameworks import run_in_framework

pytestmark = pytest.mark.slow
RANDOM = np.random.default_rng(0)
AT, TABLE = np.arange(300), pd.DataFrame(RANDOM.normal(size=(300, 2)), columns=["a", "b"]).rename_axis("id")
Y = (TABLE.a > TABLE.b).to_numpy() * 1
ENDS = RANDOM.integers(300, size=(2, 600))
WORDS = (RANDOM.random((300, 20)) < 0.1) * 1.0


def graph_of(x=None, **columns):
    columns |= {} if x is None else {"x": x}
    size = len(next(iter(columns.values()), AT))
    return gm.Graph.from_edges(*ENDS, ids=np.arange(size), vertex_columns={"y": np.resize(Y, size)} | columns)


def with_outlier(x):
    return graph_of(np.vstack([x, np.full(x.shape[1], -9999)]))


def saved(model, folder):
    model.save(folder / "w.safetensors")
    return pickle.loads(pickle.dumps(gm.gnn.load(model.name, folder / "w.safetensors")))


@pytest.mark.parametrize("x", [WORDS, TABLE.to_numpy()], ids=["sparse", "dense"])
def test_an_outlier_with_no_edges_changes_no_other_vertex(x, tmp_path):
    model = saved(gm.train("sage", graph_of(x), epochs=3, normalize_features=True), tmp_path)
    shifted = x - x.min()
    plain = gm.gnn.load("sage", model.weights)
    expected, later = plain(graph_of(), shifted / shifted.sum(1, keepdims=True).clip(1)), with_outlier(x)
    assert_close(model(later)[:300], expected)
    assert_close(model(later, mode="mp")[:300], expected)
    assert_close(model(gm.prepare(later, "sample:sage,fanouts=-1/-1"))[:300], expected)
    assert_close(model(gm.prepare(later, "quantize:fp16"))[:300], expected, 2e-3)
    assert_close(run_in_framework("pyg", model, later).output[:300], expected)
    brought = gm.gnn.load("sage", model.weights, normalize_features=True, trained_on=graph_of(x))
    assert_close(brought(later)[:300], expected)


@pytest.mark.parametrize("step", ["quantize:bigcn", "quantize:degree-quant"])
def test_a_quantizer_packs_by_the_statistics_of_training(step, tmp_path, cli):
    x = RANDOM.normal(size=(300, 20))
    model, later = saved(gm.train("gcn", graph_of(x), epochs=3, steps=step), tmp_path), with_outlier(x)
    expected = model(gm.prepare(graph_of(x), step))
    assert_close(model(later)[:300], expected)
    with pytest.raises(gm.InputError, match=r"this graph's statistics.*model\.quantizer"):
        model(gm.prepare(later, step))
    assert_close(model(gm.prepare(later, model.quantizer))[:300], expected)
    gm.write(later, "later.gm")
    cli(f"infer gcn later.gm --weights w.safetensors --prep {step} --values embeddings -o out.csv")
    assert_close(np.loadtxt("out.csv", np.float32, delimiter=",", skiprows=1)[:300, 1:], expected)


def test_the_columns_of_a_file_are_matched_by_name(cli):
    gm.write(graph_of(), "g.gm")
    for name, table in {
        "ab": TABLE,
        "cba": TABLE.assign(c=1)[["c", "b", "a"]],
        "ac": TABLE.rename(columns={"b": "c"}),
    }.items():
        table.to_parquet(f"{name}.parquet")
    trained = cli("train sage g.gm --features ab.parquet -o w.safetensors --dropout 0 --json")["accuracy"]
    command = "infer sage g.gm --weights w.safetensors"
    assert cli(f"{command} --features cba.parquet --json")["accuracy"] == trained > 0.9
    assert cli(f"{command} --features cba.parquet --prep quantize:fp16 --json")["accuracy"] == trained
    assert "'b' is missing" in cli(f"{command} --features ac.parquet", 2)
    cli("prep g.gm --features cba.parquet -o kept.gm")
    assert cli("infer sage kept.gm --weights w.safetensors --json")["accuracy"] == trained
    with safe_open("w.safetensors", "np") as file:
        assert json.loads(file.metadata()["graphmill"])["version"] == 3  # the release reads up to 2


def test_frames_and_vertex_columns_are_matched_by_name():
    graph = graph_of(b=TABLE.b, a=TABLE.a)
    model = gm.train("sage", graph, TABLE, epochs=3)
    expected = model(graph, TABLE.to_numpy())
    turned = TABLE[["b", "a"]]
    for given in (
        None,
        ["b", "a"],
        turned,
        turned[::-1],
        turned.reset_index(),
        turned.reset_index(drop=True),
    ):
        assert np.array_equal(model(graph, given), expected)
    assert np.array_equal(model(gm.gnn.with_xy(graph, ["b", "a"])), expected)
    with pytest.raises(gm.InputError, match="'a' is missing"):
        model(graph_of(turned.to_numpy()))
    with pytest.raises(gm.InputError, match="'a' is 2 wide, and was 1 wide"):
        model(graph.with_columns(vertex={"a": TABLE.to_numpy()}))


def test_a_model_of_a_bare_matrix_does_not_take_x_unasked():
    graph = graph_of(WORDS)
    model = gm.train("gcn", graph, WORDS[::-1], epochs=1)
    with pytest.raises(gm.InputError, match="features='x'"):
        model(graph)
    assert np.array_equal(model(graph, features="x"), model(graph, WORDS))


def test_a_type_that_gained_a_column():
    def typed(**other):
        columns = {"u": {"a": TABLE.a.to_numpy(), "y": Y}, "v": other}
        return gm.HeteroGraph.from_types({"u": AT, "v": [0]}, {}, vertex_columns=columns)

    with pytest.raises(gm.InputError, match="'a' of v was not there in training"):
        gm.train("gcn", typed(), epochs=1)(typed(a=[1.0]))


def test_an_array_in_a_file_needs_ids_that_give_an_order(cli):
    Path("g.csv").write_text("src,dst\nann,bob\nbob,cy\n")
    np.save("x.npy", np.eye(3))
    assert "its rows have no ids" in cli("infer gcn g.csv --features x.npy", 2)


def test_reverse_edges_must_be_as_in_training():
    one_way = graph_of(WORDS)
    both = gm.Graph.from_edges(*np.hstack([ENDS, ENDS[::-1]]), ids=AT, vertex_columns=one_way.vertex_columns)
    model = gm.train("sage", both, epochs=1)
    with pytest.raises(gm.InputError, match=r"every edge has its reverse.*to_undirected"):
        model(one_way)
    assert model(one_way.to_undirected()).shape == (300, 2)
    with pytest.raises(gm.InputError, match="trained on a graph without reverse edges"):
        gm.train("sage", one_way, epochs=1)(both)


def test_no_accuracy_is_given_on_vertices_that_trained(cli):
    def accuracy(graph):
        gm.write(graph, "later.gm")
        return cli("infer sage later.gm --weights w.safetensors --json").get("accuracy")

    x = TABLE.to_numpy()
    model = gm.train("sage", graph_of(x, train_mask=AT < 100, test_mask=AT >= 200), epochs=9)
    model.save("w.safetensors")
    right = model(graph_of(x)).argmax(1) == Y
    assert accuracy(graph_of(x, test_mask=AT >= 250)) == right[250:].mean()
    assert accuracy(graph_of(x, test_mask=AT >= 199)) is None
    model = gm.train("sage", graph_of(x), epochs=9)
    model.save("w.safetensors")
    turned = gm.prepare(graph_of(x), "reorder:random").relabel()
    assert accuracy(turned) == accuracy(graph_of(x, test_mask=AT < 150)) == model.origin["accuracy"]["test"]


def test_an_empty_validation_split_stops_with_its_cure(cli):
    gm.write(graph_of(WORDS, val_mask=AT < 0), "g.gm")
    assert "--patience 0" in cli("train gcn g.gm -o w.safetensors --epochs 4", 2)
    assert (
        cli("train gcn g.gm -o w.safetensors --epochs 4 --patience 0 --json")["training"]["best_epoch"] == 4
    )


def test_another_edge_column_does_not_stand_for_the_weights(cli):
    edges = pd.DataFrame({"src": AT, "dst": ENDS[0, :300], "weight": 1.0, "km": RANDOM.random(300)})
    edges.to_csv("g.csv", index=False)
    edges.drop(columns="weight").rename(columns={"km": "weight"}).to_csv("renamed.csv", index=False)
    TABLE.assign(y=Y).to_parquet("x.parquet")
    cli("train gcn g.csv --features x.parquet --use-weights --weight-column km --epochs 2 -o w.safetensors")
    command = "infer gcn --features x.parquet --weights w.safetensors"
    assert "add --weight-column km" in cli(f"{command} g.csv", 2)
    cli(f"{command} g.csv --weight-column km -o one.csv")
    cli(f"{command} renamed.csv -o other.csv")
    assert Path("one.csv").read_text() == Path("other.csv").read_text()


def test_a_tensor_of_the_column_x_is_that_column():
    graph = graph_of(WORDS)
    model = gm.train("gcn", graph, graph.to_pyg().x, epochs=1)
    assert np.array_equal(model(graph), model(graph, WORDS))
    with pytest.raises(gm.InputError, match="the whole matrix with features='feat'"):
        model(graph_of(feat=WORDS))


NORMAL = np.random.default_rng(1).normal(size=(300, 20))
GROWN = np.vstack([NORMAL, 50 * NORMAL])  # the new vertices have no edges


@pytest.mark.parametrize("step", ["quantize:bifeat-sq", "quantize:bifeat-sq,bits=1", "quantize:sgquant"])
def test_a_step_that_only_rounds_does_so_as_in_training(step, tmp_path, cli):
    model, later = saved(gm.train("gcn", graph_of(NORMAL), epochs=3, steps=step), tmp_path), graph_of(GROWN)
    expected = model(gm.prepare(graph_of(NORMAL), step))
    assert np.abs(gm.gnn.load("gcn", model.weights)(gm.prepare(later, step))[:300] - expected).max() > 0.05
    with pytest.raises(gm.InputError, match=r"model\.quantizer"):
        model(gm.prepare(later, step))
    gm.write(gm.prepare(later, model.quantizer), "packed.gm")
    assert_close(model(gm.read("packed.gm"))[:300], expected)
    gm.write(later, "later.gm")
    cli(f"infer gcn later.gm --weights w.safetensors --prep {step} --values embeddings -o out.csv")
    assert_close(np.loadtxt("out.csv", np.float32, delimiter=",", skiprows=1)[:300, 1:], expected)


@pytest.mark.parametrize("step", ["quantize:bifeat-vq,centers=16", "quantize:dbq", "quantize:exact"])
def test_a_rounding_that_cannot_be_repeated_serves_only_the_graph_of_training(step, cli):
    gm.write(graph_of(NORMAL), "g.gm")
    gm.write(graph_of(GROWN), "later.gm")
    trained = cli(f"train gcn g.gm --prep {step} --epochs 3 -o w.safetensors --json")["accuracy"]
    command = "infer gcn --weights w.safetensors"
    assert cli(f"{command} g.gm --prep {step} --json")["accuracy"] == trained
    assert "use quantize:affine" in cli(f"{command} later.gm --prep {step}", 2)
    cli(f"{command} later.gm --prep quantize:affine")
    cli(f"{command} later.gm")
