"""The same weights in PyG's and DGL's own layers."""

import json
import sys

import numpy as np
import pytest
from gnn_reference import ATTENDING, MODELS, MODES, assert_close, awkward_graph, features, pyg_module
from planetoid_fixture import write_planetoid
from support import run_python

import graphmill as gm
from graphmill import gnn
from graphmill.gnn.models.built_in import GCN
from graphmill.interop.frameworks import run_in_framework
from graphmill.interop.frameworks.running import network_class

slow = pytest.mark.slow
FRAMEWORKS = ["pyg", "dgl"]


@pytest.fixture(autouse=True)
def _one_thread():
    gm.set_threads(1)  # PyTorch's threads crawl on a busy machine


def model_of(name, width, shape, settings):
    """PyG makes the weights, since it can make every shape of them."""
    import torch

    torch.manual_seed(0)
    state = pyg_module(name, width, 12, 2, 5, **shape).state_dict()
    for tensor in state.values():
        if tensor.ndim == 1:
            tensor.uniform_(0.2, 0.8)
    return gnn.load(name, state, **settings)


def on_every_route(framework, model, graph, x):
    kind, x = network_class(framework), gnn.Features(x)
    for route in kind.routes(model, graph, x):
        network = kind(model, graph, x, route)
        with network.running():
            yield network.by_id(network())


IN_BOTH = [
    *((name, {}, {}) for name in MODELS),
    *((name, {"norm": "batch_norm", "jk": "cat"}, {"jk": "cat", "activation": "elu"}) for name in MODELS),
    *((name, {}, {"normalize_features": True}) for name in MODELS),
    ("gcn", {"jk": "last"}, {"jk": "last", "aggregation": "mean"}),
    ("gcn", {"bias": False}, {"use_weights": True, "improved": True}),
    ("gcn", {}, {"use_weights": True, "normalize": False}),
    ("gcn", {}, {"add_self_loops": False}),
    ("gin", {}, {"aggregation": "mean"}),
    ("gin", {}, {"aggregation": "max"}),
    ("sage", {"project": True}, {"aggregation": "max"}),
    ("sage", {"root_weight": False}, {"include_self": True, "normalize": True}),
    *((name, {"heads": 4, "residual": True}, {}) for name in ATTENDING),
    *(
        (
            name,
            {"heads": 3, "bias": False},
            {"last_heads": "mean", "negative_slope": 0.5, "add_self_loops": False},
        )
        for name in ATTENDING
    ),
]
NOT_IN_DGL = [
    ("gcn", {}, {"aggregation": "max"}),
    ("sage", {}, {"aggregation": "sum"}),
    ("sage", {}, {"aggregation": "max"}),
    ("sage", {"project": True}, {}),
]


@slow
@pytest.mark.parametrize(
    ("framework", "name", "shape", "settings"),
    [*(("dgl", *case) for case in IN_BOTH), *(("pyg", *case) for case in IN_BOTH + NOT_IN_DGL)],
    ids=str,
)
def test_every_route_matches_every_mode(framework, name, shape, settings):
    for graph, width, density in [
        (awkward_graph(), 50, 0.03),
        (gm.prepare(awkward_graph(), "reorder:random"), 3, 1.0),
        (awkward_graph().to_undirected(merge="min"), 20, 1.0),
    ]:
        model, x = model_of(name, width, shape, settings), features(300, width, density)
        outputs = list(on_every_route(framework, model, graph, x))
        for mode in MODES:
            found = model(graph, x, mode=mode)
            for expected in outputs:
                assert_close(found, expected)


@slow
@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("data_set", ["cora", "citeseer", "pubmed"])
def test_dgl_on_the_citation_sets(name, data_set, data):
    graph = gm.read(data_set, data_dir=data)
    model = gnn.random_model(name, graph.vertex_columns["x"].shape[1], outputs=7)
    expected = run_in_framework("dgl", model, graph).output
    for mode in MODES:
        assert_close(model(graph, mode=mode), expected)


@slow
def test_dgls_own_normalisation_is_ours_on_an_undirected_graph():
    network_class("dgl")
    import dgl
    import torch

    graph, x, model = (
        gm.prepare(gm.kronecker(7), "reorder:dbg"),
        features(128, 6),
        gnn.random_model("gcn", 6, layers=1),
    )
    theirs = dgl.graph(tuple(torch.tensor(ends) for ends in graph.to_coo()[:2]), num_nodes=128)
    conv = dgl.nn.GraphConv(6, 16)
    conv.load_state_dict(
        {
            "weight": torch.tensor(model.layers[0].linear.weight),
            "bias": torch.tensor(model.layers[0].linear.bias),
        }
    )
    assert_close(
        model(graph, x), conv(theirs.remove_self_loop().add_self_loop(), torch.tensor(x)).detach().numpy()
    )


@slow
@pytest.mark.parametrize("framework", FRAMEWORKS)
@pytest.mark.parametrize("name", MODELS)
def test_a_graph_with_no_edges(framework, name):
    graph, x, model = gm.Graph.from_edges([], [], ids=[4, 2, 9]), features(3, 20), gnn.random_model(name, 20)
    assert_close(run_in_framework(framework, model, graph, x).output, model(graph, x))


@slow
@pytest.mark.parametrize("framework", FRAMEWORKS)
@pytest.mark.parametrize("name", MODELS)
def test_rows_of_one_column(framework, name):
    graph, x = awkward_graph(), features(300, 1)
    model = gnn.random_model(name, 1, hidden=1, activation="tanh")
    for expected in on_every_route(framework, model, graph, x):
        assert_close(model(graph, x), expected)


@slow
@pytest.mark.parametrize(("name", "shape", "settings"), NOT_IN_DGL, ids=str)
def test_dgl_refuses_what_it_would_run_differently(name, shape, settings):
    with pytest.raises(gm.InputError, match="dgl cannot run this model: its"):
        run_in_framework("dgl", model_of(name, 4, shape, settings), awkward_graph(), features(300, 4))


@slow
@pytest.mark.parametrize(
    ("framework", "name", "mode", "density", "calls"),
    [
        ("pyg", "gcn", "mp", 1, {"gemm": 2, "index-select": 2, "scatter": 2}),
        ("pyg", "gcn", "fused", 1, {"gemm": 2, "spmm": 2}),
        ("pyg", "gcn", "fused", 0.01, {"gemm": 1, "spmm": 3}),
        ("pyg", "gin", "fused", 0.01, {"spgemm": 1, "gemm": 3, "spmm": 2}),
        ("pyg", "sage", "spmm", 1, {"gemm": 4, "spmm": 2}),
        ("pyg", "gat", "mp", 1, {"gemm": 2, "index-select": 6, "edge-softmax": 2, "scatter": 2}),
        ("dgl", "gin", "mp", 1, {"gemm": 4, "spmm": 2}),
        ("dgl", "gat", "fused", 1, {"gemm": 2, "index-select": 2, "edge-softmax": 2, "spmm": 2}),
    ],
)
def test_kernels_go_by_gsuites_names(framework, name, mode, density, calls):
    model, x = gnn.random_model(name, 40), features(300, 40, density)
    run = run_in_framework(framework, model, awkward_graph(), x, mode=mode, repeat=3)
    assert len(run.run_seconds) == 3 and all(work.seconds > 0 for work in run.kernels.values())
    assert run.kernels.pop("elementwise") and run.kernels.pop("other")
    assert {kernel: work.calls / 3 for kernel, work in run.kernels.items()} == calls


@slow
def test_limits_are_refused_before_the_run(monkeypatch):
    import torch

    graph, x, model = gm.kronecker(8), features(256, 400), gnn.random_model("sage", 400)
    if not torch.cuda.is_available():
        with pytest.raises(gm.DeviceError, match="finds no cuda device"):
            run_in_framework("pyg", model, graph, x, device="cuda")
    negative = gm.Graph.from_edges([0], [1], [-2.0])
    with pytest.raises(gm.InputError, match="negative weighted in-degree"):
        run_in_framework("pyg", gnn.random_model("gcn", 1, use_weights=True), negative, np.ones(2))
    monkeypatch.setattr("graphmill.runtime.memory.total_memory", lambda: 2 << 20)
    with pytest.raises(gm.LimitError, match=r"sage in pyg \(edge_index\) would need"):
        run_in_framework("pyg", model, graph, x, mode="mp")
    assert run_in_framework("pyg", model, graph, x).path == "CSR"


def test_what_is_refused_before_any_import(monkeypatch):
    class Mine(GCN):
        name = "mine"

    monkeypatch.setitem(sys.modules, "torch", None)
    graph, x, model = gm.grid(2), np.ones((4, 3)), gnn.random_model("gcn", 3)
    with pytest.raises(gm.InputError, match="pyg has no layers for mine"):
        run_in_framework("pyg", gnn.random_model(Mine, 3), graph, x)
    with pytest.raises(gm.DeviceError, match="cannot run on opencl"):
        run_in_framework("pyg", model, graph, x, device="opencl")
    with pytest.raises(gm.InputError, match="takes 3 features"):
        run_in_framework("pyg", model, graph, x[:, :2])
    with pytest.raises(gm.MissingExtraError, match=r"graphmill\[dgl\]"):
        run_in_framework("dgl", model, graph, x)


@slow
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_the_command_prints_only_json_and_leaves_the_home_folder_alone(framework, tmp_path, monkeypatch):
    write_planetoid(tmp_path / "data")
    (home := tmp_path / "home").mkdir()
    monkeypatch.delenv("DGLBACKEND", raising=False)
    line = f"-m graphmill infer gcn cora --framework {framework} --repeat 2 --threads 1 --json"
    done = run_python(*line.split(), env={"HOME": str(home), "GRAPHMILL_DATA": str(tmp_path / "data")})
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    theirs = report["framework"]
    assert theirs["name"] == framework and theirs["version"] == network_class(framework).version
    assert theirs["relative_difference"] < 1e-5 and len(theirs["run_seconds"]) == 2
    assert {"gemm", "spmm"} <= {kernel["name"] for kernel in theirs["kernels"]}
    assert {f"{what} {framework}" for what in ("import", "load", "infer in")} <= {
        phase["name"] for phase in report["phases"]
    }
    assert list(home.iterdir()) == []
    assert [line for line in done.stderr.splitlines() if not line.startswith(("graphmill: ", "["))] == []
