from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from devices import device  # noqa: F401
from doc_examples import blocks
from gnn_reference import MODELS, MODES, assert_close, awkward_graph, features, reference
from planetoid_fixture import write_planetoid
from support import run_python

import graphmill as gm
from graphmill import gnn

SGC = blocks("gnn.md", "python")[-1][1]


@pytest.fixture
def case(tmp_path):
    graph, x, model = awkward_graph(), features(300, 6), gnn.random_model("sage", 6, outputs=3)
    gm.write(graph, tmp_path / "graph.gm")
    np.save(tmp_path / "x.npy", x)
    gnn.load("sage", model.weights).save(tmp_path / "w.safetensors")
    return graph, x, reference(model, graph, x)


def values_in(table):
    return table.drop(columns="id").to_numpy(np.float32)


@pytest.mark.parametrize("mode", MODES)
def test_embeddings_are_written_by_id(cli, case, mode, device):  # noqa: F811
    graph, x, expected = case
    pd.DataFrame(x).rename(columns=str).assign(id=graph.ids).sample(frac=1, random_state=0).to_parquet(
        "x.parquet"
    )
    for source, read, output in [
        ("x.npy", pd.read_csv, "o.csv"),
        ("x.parquet", pd.read_parquet, "o.parquet"),
    ]:
        flags = f"--features {source} --mode {mode} --device {device} --prep reorder:random -o {output}"
        report = cli(f"infer graphsage graph.gm --weights w.safetensors {flags} --json")
        assert read(output)["id"].tolist() == graph.ids.tolist()
        assert_close(values_in(read(output)), expected)
        assert report["model"]["widths"] == [6, 16, 3] and "accuracy" not in report
        assert ("copy to device" in [phase["name"] for phase in report["phases"]]) == (device != "cpu")


def test_a_classifier_gives_predictions_and_its_accuracy(cli, tmp_path):
    write_planetoid(tmp_path)
    graph = gm.read("cora", data_dir=tmp_path)
    topics = (np.arange(48) % 4 == np.arange(4)[:, None]).astype(np.float32)
    model = gnn.load("gcn", {"convs.0.lin.weight": topics})
    model.save("w.safetensors")
    report = cli("infer gcn cora --data-dir . --weights w.safetensors -o o.csv --values predictions --json")
    table, logits = pd.read_csv("o.csv"), reference_logits(graph, topics)
    tested = graph.vertex_columns["test_mask"]
    assert report["accuracy"] == (table["prediction"] == graph.vertex_columns["y"])[tested].mean() > 0.8
    assert np.allclose(
        table["probability"], (np.exp(logits) / np.exp(logits).sum(1, keepdims=True)).max(1), atol=1e-5
    )
    cli("infer gcn cora --data-dir . --weights w.safetensors -o o.csv")
    assert_close(values_in(pd.read_csv("o.csv")), logits)
    assert "accuracy" not in cli("infer gcn cora --data-dir . --json")


def reference_logits(graph, weight):
    model = gnn.load("gcn", {"convs.0.lin.weight": weight, "convs.0.bias": np.zeros(len(weight))})
    return reference(model, graph, graph.vertex_columns["x"])


@pytest.mark.parametrize(
    ("line", "kernels"),
    [
        ("gcn --mode mp", {"index-select", "scatter", "gemm"}),
        ("gcn --mode spmm", {"spgemm", "spmm", "gemm"}),
        ("gat --mode spmm", {"edge-softmax", "spmm", "gemm"}),
        ("gat --heads 2", {"attention", "gemm"}),
    ],
)
def test_random_weights_are_labelled_and_kernels_are_timed(cli, line, kernels):
    report = cli(f"infer {line} kron:7 --layers 3 --hidden 8 --repeat 3 --json")
    assert (report["model"]["weights"], report["model"]["features"]) == ("random", "random")
    assert report["model"]["widths"] == [16, 8, 8, 8] and len(report["run_seconds"]) == 3
    assert (
        kernels
        <= {kernel["name"] for kernel in report["kernels"]}
        <= {phase["name"] for phase in report["phases"]}
    )


def test_a_config_file_gives_way_to_the_weights_file_and_to_typed_flags(cli):
    gnn.random_model("gcn", 4, activation="elu").save("w.safetensors")
    Path("c.toml").write_text(
        'normalize_features = true\nsetting = ["activation=silu", "negative_slope=0.1"]\n'
    )
    for flags, expected in [("", "silu"), ("--activation tanh", "tanh"), ("--weights w.safetensors", "elu")]:
        settings = cli(f"infer gcn kron:5 --config c.toml {flags} --json")["model"]["settings"]
        assert (settings["activation"], settings["normalize_features"]) == (expected, expected != "elu")


def test_labels_and_masks_in_a_file_are_matched_by_id_and_are_no_features(cli):
    Path("edges.txt").write_text("".join(f"u{at} u{at}\n" for at in range(12)))
    table = pd.DataFrame({"id": [f"u{at}" for at in range(12)], "a": np.arange(12) - 5.5, "test_mask": True})
    table.assign(y=np.arange(12) > 5).to_parquet("all.parquet")
    table.drop(columns="a").assign(label=(np.arange(12) > 8) * 1.0).to_parquet("labels.parquet")
    gnn.load("gcn", {"lin.weight": [[1.0]]}).save("logit.safetensors")
    line = "infer gcn edges.txt --weights logit.safetensors --json --features"
    assert cli(f"{line} all.parquet")["accuracy"] == 1
    assert cli(f"{line} all.parquet --labels labels.parquet")["accuracy"] == 0.75
    np.save("x.npy", table["a"])
    assert "add --by-position if the rows belong to 'u0', 'u1', 'u10'" in cli(f"{line} x.npy", 2)
    in_order = table.sort_values("id")
    np.save("x.npy", in_order["a"]), np.save("y.npy", in_order["a"] > 0)
    cli(f"{line} x.npy --labels y.npy --by-position --values predictions -o o.csv")
    assert pd.read_csv("o.csv").set_index("id")["prediction"][table["id"]].tolist() == [0] * 6 + [1] * 6


@pytest.mark.slow
def test_infer_repeats_the_columns_and_the_split_of_training(cli):
    noise = np.random.default_rng(0).integers(3, size=(2, 300))
    columns = {"x": features(300, 40), "other": features(300, 40, seed=5), "y": noise[0], "label": noise[1]}
    gm.write(awkward_graph().with_columns(vertex=columns), "g.gm")
    trained = cli("train sage g.gm --features other --labels label --epochs 30 -o w.safetensors --json")
    assert cli("infer sage g.gm --weights w.safetensors -o o.csv --json")["accuracy"] == trained["accuracy"]
    assert list(pd.read_csv("o.csv")) == ["id", "prediction", "probability"]
    assert "trained on a directed graph" in cli("infer sage g.gm --weights w.safetensors --undirected", 2)
    cli("train sage g.gm --undirected --epochs 2 -o w.safetensors")
    assert "add --undirected" in cli("infer sage g.gm --weights w.safetensors", 2)
    cli("infer sage g.gm --weights w.safetensors --undirected")
    cli("train sage g.gm --aggregation max --prep reconstruct:hag --epochs 2 -o w.safetensors")


def test_out_of_core(cli, case):
    cli("prep graph.gm --prep reorganize:nxgraph,intervals=3 -o blocked.gm")
    line = "infer sage blocked.gm --weights w.safetensors --features x.npy --memory-limit 64M"
    cli(f"{line} -o o.csv")
    assert_close(values_in(pd.read_csv("o.csv")), case[2])
    assert "--mode mp needs the whole graph in memory" in cli(f"{line} --mode mp", 2)


def test_gat_is_refused_before_a_reconstruction_starts(cli):
    assert "weights each edge by itself" in cli("infer gat absent.txt --prep reconstruct:hag", 2)


def test_compare(cli):
    report = cli("infer gin kron:8 --prep reconstruct:hag --compare --repeat 7 --json")
    assert report["comparison"]["prep_seconds"] == report["history"][-1]["seconds"]


@pytest.mark.parametrize("name", MODELS)
def test_one_config_file_serves_every_model(cli, name):
    Path("c.toml").write_text(
        '[infer]\nhidden = 6\nheads = 2\nmode = "mp"\ninclude_self = true\nfeature-width = 3\n'
    )
    report = cli(f"infer {name} kron:6 --config c.toml --json")
    assert report["mode"] == "mp" and report["model"]["widths"] == [3, 6, 6]
    assert report["model"]["settings"].get("include_self") is (True if name == "sage" else None)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "give features"),
        ("--features absent.npy", "absent.npy"),
        ("--features narrow.npy", "takes 6 features for each vertex, but these are 5 wide"),
        ("--features short.npy", "299"),
        ("--features huge.npy --aggregation sum", "overflow"),
        ("--features x.npy --hidden 32", "--hidden is 32, but w.safetensors has 16"),
        ("--features x.npy --use-weights", "--use-weights does not apply to sage"),
        ("--features x.npy --setting hops=2", "unknown parameter 'hops'"),
        ("--features x.npy --labels y", "unknown vertex column for labels"),
        ("--features x.parquet -o x.parquet", "is an input"),
    ],
)
def test_bad_input(cli, case, flags, message):
    x = case[1]
    for name, values in {"narrow": x[:, 1:], "short": x[1:], "huge": np.full_like(x, 3e38)}.items():
        np.save(name, values)
    pd.DataFrame(x).rename(columns=str).to_parquet("x.parquet")
    assert message in cli(f"infer sage graph.gm --weights w.safetensors {flags}", 2)


def sgc_reference(graph, x, weights, hops):
    matrix = graph.with_weights(None).to_dense().T
    np.fill_diagonal(matrix, 1)
    scale = matrix.sum(axis=1) ** -0.5
    spread = np.linalg.matrix_power(scale[:, None] * matrix * scale, hops)
    return spread @ x @ weights["lin.weight"].T + weights["lin.bias"]


def test_the_documented_sgc(cli, case, device):  # noqa: F811
    graph, x, _ = case
    Path("sgc.py").write_text(SGC)
    cli("infer sgc.py:SGC kron:5")
    model = gnn.random_model("sgc", 6, outputs=4)
    model.save("sgc.safetensors")
    for mode in MODES:
        flags = f"--setting hops=3 --mode {mode} --device {device} --prep reorder:random -o o.csv"
        cli(f"infer sgc.py:sgc graph.gm --weights sgc.safetensors --features x.npy {flags}")
        assert_close(values_in(pd.read_csv("o.csv")), sgc_reference(graph, x, model.weights, 3))
    assert "unknown model in sgc.py" in cli("infer sgc.py:other kron:5", 2)


def test_an_installed_package_registers_a_model(tmp_path):
    (tmp_path / "my_models.py").write_text(SGC)
    (info := tmp_path / "my_models-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: my-models\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[graphmill.models]\nsgc = my_models:SGC\n")
    done = run_python("-m", "graphmill", "infer", "sgc", "kron:5", env={"PYTHONPATH": str(tmp_path)})
    assert done.returncode == 0 and "sgc" in done.stdout, done.stderr


def test_mini_batches_give_every_vertex_its_row(cli, case):
    command = "infer sage graph.gm --weights w.safetensors --features x.npy"
    cli(f"{command} --prep sample:sage,fanouts=-1/-1,batch_size=64 -o o.csv")
    assert pd.read_csv("o.csv")["id"].tolist() == case[0].ids.tolist()
    assert_close(values_in(pd.read_csv("o.csv")), case[2])
    assert "whole graph" in cli(f"{command} --prep sample:sage --framework pyg", 2)
    assert "has 1 hops" in cli(f"{command} --prep sample:sage,fanouts=3", 2)


def test_compare_gives_the_output_error_of_a_stored_sample_step(cli, case):
    cli("prep graph.gm --prep sample:sage,fanouts=1/1 -o sampled.gm")
    report = cli(
        "infer sage sampled.gm --weights w.safetensors --features x.npy --compare --repeat 1 -o o.csv --json"
    )
    error = np.linalg.norm(values_in(pd.read_csv("o.csv")) - case[2]) / np.linalg.norm(case[2])
    assert error > 0.05 and report["comparison"]["output_error"] == pytest.approx(error, rel=1e-3)
    assert "accuracy_change" not in report["comparison"] and "memory_saved_bytes" in report["comparison"]


def test_compare_gives_the_accuracy_change(cli, case):
    labels = case[2].argmax(axis=1)
    gm.write(
        case[0].with_columns(vertex={"x": case[1], "y": labels, "test_mask": labels >= 0}), "labelled.gm"
    )
    command = "infer sage labelled.gm --prep sample:sage,fanouts=1/1 --compare --repeat 1 --json"
    report = cli(f"{command} --weights w.safetensors")
    assert report["comparison"]["accuracy_change"] == pytest.approx(report["accuracy"] - 1)
    assert report["accuracy"] < 1 and "accuracy_change" not in cli(command)["comparison"]  # random weights


@pytest.mark.slow
def test_mini_batches_need_no_pytorch():
    code = """
import sys, numpy as np, graphmill as gm
graph = gm.prepare(gm.grid(9).with_columns(vertex={"x": np.ones((81, 2))}), "sample:sage")
assert len(list(gm.Loader(graph))) == 1 and len(gm.gnn.random_model("gcn", 2)(graph)) == 81
assert "torch" not in sys.modules
"""
    result = run_python("-c", code)
    assert result.returncode == 0, result.stderr
