import signal
import subprocess
import sys

import numpy as np
import pytest
from gnn_reference import MODELS, assert_close, pyg_module
from report_pages import Page
from support import run_python

import graphmill as gm
from graphmill import gnn
from graphmill.gnn.models.built_in import GCN
from graphmill.workloads.train import train

pytestmark = pytest.mark.slow


@pytest.fixture
def cli(cli, monkeypatch, folder):
    monkeypatch.setenv("GRAPHMILL_DATA", str(folder))
    return cli


def only(graph, *names):
    return graph.with_parts(vertex_columns={name: graph.vertex_columns[name] for name in names})


@pytest.mark.parametrize(("name", "published"), [("cora", 81.5), ("citeseer", 70.3), ("pubmed", 79.0)])
def test_gcn_reaches_its_papers_accuracy(name, published, data, cli):
    scores = []
    for seed in range(5):
        cli(f"train gcn {name} --data-dir {data} --seed {seed} -o w.safetensors")
        report = cli(f"infer gcn {name} --data-dir {data} --weights w.safetensors --json")
        assert report["model"]["settings"]["normalize_features"]
        scores.append(100 * report["accuracy"])
    assert np.mean(scores) == pytest.approx(published, abs=1.5)


@pytest.mark.parametrize("name", MODELS)
def test_each_model_learns_and_infer_agrees(name, cli):
    report = cli(f"train {name} cora -o w.safetensors --epochs 80 --json")
    assert report["accuracy"] > 0.7  # of four classes
    assert report["training"]["classes"] == 4 and report["model"]["widths"] == [48, 16, 4]
    assert cli(f"infer {name} cora --weights w.safetensors --json")["accuracy"] == report["accuracy"]


@pytest.mark.parametrize(
    ("name", "ours", "theirs"),
    [
        *((name, {}, {}) for name in MODELS),
        *((name, {"jk": jk}, {"jk": jk}) for name in ("gcn", "gin") for jk in ("last", "cat")),
        ("gat", {"heads": 2}, {"heads": 2}),
        ("gatv2", {"heads": 2}, {"heads": 2}),
        ("gat", {"heads": 2, "jk": "cat"}, {"heads": 2, "jk": "cat"}),
        ("sage", {"aggregation": "max"}, {"aggr": "max"}),
    ],
    ids=str,
)
def test_pygs_models_load_the_file(name, ours, theirs, graph, tmp_path):
    from safetensors.torch import load_file
    from torch_geometric.transforms import NormalizeFeatures

    model = train(name, graph, layers=3, hidden=8, epochs=3, **ours)
    model.save(tmp_path / "w.safetensors")
    module, data = pyg_module(name, 48, 8, 3, 4, **theirs), NormalizeFeatures()(graph.to_pyg())
    module.load_state_dict(load_file(tmp_path / "w.safetensors"))
    assert_close(model(graph), module.eval()(data.x, data.edge_index).detach().numpy())


@pytest.mark.parametrize("name", MODELS)
def test_a_seed_fixes_the_weights_in_any_vertex_order(name, graph):
    def weights(on, seed):
        model = train(name, on, epochs=5, seed=seed)
        return np.concatenate([one.ravel() for key, one in model.weights.items() if "att_dst" not in key])

    first = weights(graph, 1)
    assert np.array_equal(weights(graph, 1), first) and np.abs(weights(graph, 2) - first).max() > 0.1
    assert np.abs(weights(gm.prepare(graph, "reorder:random"), 1) - first).max() < 1e-3


def test_the_best_epoch_is_kept_and_the_test_labels_play_no_part(graph):
    model = train("gcn", graph, learning_rate=0.3, patience=3)
    best = model.origin["best_epoch"]
    assert best + 3 <= model.origin["epochs_run"] < 200
    y, test = graph.vertex_columns["y"], graph.vertex_columns["test_mask"]
    spoiled = graph.with_columns(vertex={"y": np.where(test, (y + 1) % 4, y)})
    again = train("gcn", spoiled, learning_rate=0.3, patience=0, epochs=best)
    assert all(np.array_equal(again.weights[key], value) for key, value in model.weights.items())
    assert again.origin["accuracy"]["test"] < 0.3 < model.origin["accuracy"]["test"]


def test_only_bags_of_words_are_normalised_by_default(graph):
    def normalizes(x, **settings):
        return train("gcn", graph, x, epochs=1, **settings).settings["normalize_features"]

    words = graph.vertex_columns["x"]
    assert normalizes(words) and not normalizes(words, normalize_features=False)
    assert (
        not normalizes(-words)
        and not normalizes(words + 1)
        and normalizes(words + 1, normalize_features=True)
    )


def test_a_graph_with_no_masks_or_no_validation(graph, caplog):
    origin = train("gcn", only(graph, "x", "y"), epochs=40).origin
    assert origin["split"]["drawn"] == ["train", "val", "test"] and origin["accuracy"]["test"] > 0.75
    everything = only(graph, "x", "y").with_columns(vertex={"train_mask": np.ones(1200, bool)})
    origin = train("gcn", everything, epochs=15).origin
    assert (origin["best_epoch"], origin["accuracy"]["test"]) == (15, None) and "last epoch" in caplog.text


def test_the_callers_pytorch_settings_neither_matter_nor_change(graph, monkeypatch):
    import torch

    before, seen = torch.get_num_threads(), set()
    monkeypatch.setattr("graphmill.training.fitting.progress", lambda _: seen.add(torch.get_num_threads()))
    gm.set_threads(before + 1)
    with torch.inference_mode():
        train("gcn", graph, epochs=2)
    assert seen == {before + 1} and torch.get_num_threads() == before


def test_clear_errors(graph, monkeypatch):
    class Mine(GCN):
        name = "mine"

    for model, on, options, message in [
        ("gcn", only(graph, "x"), {}, "needs labels"),
        ("gcn", only(graph, "y"), {}, "give features"),
        ("gcn", graph, {"labels": "x"}, "one whole number for each vertex"),
        ("gcn", graph.with_columns(vertex={"y": np.zeros(1200, int)}), {}, "at least two classes"),
        ("gcn", graph, {"outputs": 3}, "at least 4"),
        ("gcn", graph, {"learning_rate": 1e25}, "diverged: the loss is (nan|inf)"),
        ("gcn", graph, {"learning_rate": 1e4, "epochs": 3}, "diverged"),
        ("gcn", graph, {"features": np.ones((3, 3))}, "3 rows"),
        ("gcn", graph, {"epoch": 3}, "unknown setting"),
        ("gat", graph, {"heads": 8, "last_heads": "concat"}, "cannot share"),
        (Mine, graph, {}, "can be trained here, not mine"),
    ]:
        with pytest.raises(gm.InputError, match=message):
            train(model, on, **options)
    monkeypatch.setattr("graphmill.runtime.memory.total_memory", lambda: 1 << 20)
    with pytest.raises(gm.LimitError, match="training gat"):
        train("gat", graph)


def test_flags_files_and_steps(cli, graph, tmp_path):
    np.save("x.npy", graph.vertex_columns["x"][:, :20])
    (tmp_path / "c.toml").write_text("[train]\nepochs = 4\ndropout = 0.1\n")
    line = "train sage cora --features x.npy --hidden 8 --include-self --config c.toml --prep reorder:rcm"
    assert "test accuracy" in cli(f"{line} -o w.safetensors")
    model = gnn.load("sage", "w.safetensors")
    assert (model.inputs, model.layers[0].outputs, model.settings["include_self"]) == (20, 8, True)
    assert (model.origin["epochs_run"], model.origin["recipe"]["dropout"]) == (4, 0.1)
    assert "is an input" in cli(f"{line} -o x.npy", 2) and "safetensors" in cli(f"{line} -o w.pt", 2)


def test_training_needs_no_pyg(folder):
    script = (
        "import sys, graphmill as gm; from graphmill.workloads.train import train\n"
        "sys.modules['torch_geometric'] = None\n"
        "print(train('gat', gm.read('cora', data_dir=sys.argv[1]), epochs=2))"
    )
    done = run_python("-c", script, folder)
    assert done.stdout == "<gat: 48 features in, 4 out>\n", done.stderr


def test_progress_shows_and_ctrl_c_leaves_no_file(folder, tmp_path):
    line = f"-m graphmill train gcn cora --data-dir {folder} --epochs 100000 --patience 0"
    line += " --threads 1 -o w.safetensors"
    with subprocess.Popen(
        [sys.executable, *line.split()], cwd=tmp_path, stderr=subprocess.PIPE, text=True
    ) as child:
        assert any("validation loss" in status for status in child.stderr)
        child.send_signal(signal.SIGINT)
        assert child.wait(60) == 130 and "Traceback" not in child.stderr.read()
    assert list(tmp_path.iterdir()) == []


def test_the_report_has_the_training_and_the_command(cli):
    found = cli("train gcn cora -o w.safetensors --epochs 5 --lr 0.02 --report r.html --json")
    page = Page.at("r.html")
    assert found["training"]["recipe"]["learning_rate"] == 0.02
    assert f"{found['accuracy']:.1%}" in page.texts["h1"][0]
    assert "train" in [row[0] for row in page.tables["Phases"]]
    assert page.texts["code"][0].startswith("graphmill train gcn cora --output w.safetensors --epochs 5")


def test_a_label_among_the_features_is_refused(graph):
    with pytest.raises(gm.InputError, match=r"the label 'y' is also a feature.* features="):
        train("gcn", graph, ["x", "y"], epochs=1)
    assert train("gcn", graph, features=["x"], epochs=1).origin["features"] == ["x"]


def test_a_model_is_served_on_edges_that_go_as_they_did_in_training():
    columns = {"x": np.eye(6), "y": np.arange(6) % 2}
    ends = np.arange(5), np.arange(1, 6)
    one_way = gm.Graph.from_edges(*ends, vertex_columns=columns)
    both_ways = gm.Graph.from_edges(np.concatenate(ends), np.concatenate(ends[::-1]), vertex_columns=columns)
    undirected = one_way.to_undirected()
    for trained_on in (undirected, both_ways):
        model = train("gcn", trained_on, epochs=1)
        np.testing.assert_allclose(model(both_ways), model(undirected), atol=1e-6)
    with pytest.raises(gm.InputError, match=r"pass graph\.to_undirected"):
        train("gcn", undirected, epochs=1)(one_way)
    with pytest.raises(gm.InputError, match="trained on a directed graph"):
        train("gcn", one_way, epochs=1)(undirected)


def test_a_module_in_place_of_its_weights():
    import torch

    with pytest.raises(gm.InputError, match=r"pass its state_dict\(\)"):
        gnn.load("gcn", torch.nn.Linear(1, 1))
