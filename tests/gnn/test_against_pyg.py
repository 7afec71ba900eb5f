"""PyG's own models, with every parameter drawn at random, loaded from their state_dict."""

import pickle

import numpy as np
import pytest
from gnn_reference import ATTENDING, MODELS, MODES, assert_close, awkward_graph, features, pyg_module

import graphmill as gm
from graphmill import gnn

pytestmark = pytest.mark.slow
NO_LOOPS = {"negative_slope": 0.5, "add_self_loops": False}


def scrambled(module):
    for key, tensor in module.state_dict().items():
        if tensor.ndim == 1:
            tensor.uniform_(0.5, 1.5) if key.endswith("running_var") else tensor.normal_(0, 0.3)
    return module.eval().requires_grad_(False)


def pyg_model(name, *widths, **options):
    import torch

    torch.manual_seed(0)
    return scrambled(pyg_module(name, *widths, **options))


def in_pyg(module, graph, x, weighted=False):
    import torch

    src, dst, weights = graph.to_coo()
    extra = {"edge_weight": torch.tensor(weights, dtype=torch.float32)} if weighted else {}
    return module(torch.tensor(x), torch.tensor(np.stack([src, dst]).astype(np.int64)), **extra).numpy()


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("data_set", ["cora", "citeseer", "pubmed"])
def test_the_citation_sets(name, data_set, data):
    graph = gm.read(data_set, data_dir=data)
    x = graph.vertex_columns["x"]
    for hidden in (16, 128):
        module = pyg_model(name, x.shape[1], hidden, 2, 7, **{"heads": 2} if name in ATTENDING else {})
        expected, model = in_pyg(module, graph, x), gnn.load(name, module.state_dict())
        for mode in MODES:
            assert_close(model(graph, mode=mode), expected)


@pytest.mark.parametrize(
    ("name", "theirs", "ours"),
    [
        *((name, {}, {}) for name in MODELS),
        *((name, {"norm": "batch_norm", "act": "elu"}, {"activation": "elu"}) for name in MODELS),
        *((name, {"jk": jk}, {"jk": jk}) for name in MODELS for jk in ("last", "cat")),
        *(
            (name, {"aggr": how}, {"aggregation": how})
            for name in MODELS[:3]
            for how in ("sum", "mean", "max")
        ),
        *(
            ("gcn", {"act": act}, {"activation": act})
            for act in ("leaky_relu", "gelu", "tanh", "sigmoid", "silu")
        ),
        ("gcn", {}, {"use_weights": True}),
        ("gcn", {"improved": True}, {"improved": True, "use_weights": True}),
        ("gcn", {"improved": True}, {"improved": True}),
        ("gcn", {"normalize": False}, {"normalize": False, "use_weights": True}),
        ("gcn", {"add_self_loops": False}, {"add_self_loops": False}),
        ("gcn", {"bias": False}, {}),
        ("gin", {"train_eps": True}, {}),
        ("sage", {"project": True, "aggr": "max"}, {"aggregation": "max"}),
        ("sage", {"project": True}, {}),
        ("sage", {"root_weight": False, "bias": False}, {}),
        ("sage", {"normalize": True}, {"normalize": True}),
        *((name, {"heads": 4}, {}) for name in ATTENDING),
        *((name, {"heads": 3, "concat": False}, {}) for name in ATTENDING),
        *((name, {"heads": 4, "residual": True}, {}) for name in ATTENDING),
        *((name, {"heads": 4, "bias": False}, {"last_heads": "mean"}) for name in ATTENDING),
        *((name, NO_LOOPS, NO_LOOPS) for name in ATTENDING),
        ("gatv2", {"heads": 2, "share_weights": True}, {}),
    ],
    ids=str,
)
def test_directed_graphs_with_loops_repeats_and_isolated_vertices(name, theirs, ours):
    graph = awkward_graph()
    for width, density in [(50, 0.1), (3, 1.0)]:
        module, x = pyg_model(name, width, 20, 3, 5, **theirs), features(300, width, density)
        expected = in_pyg(module, graph, x, ours.get("use_weights", False))
        for mode in MODES:
            assert_close(gnn.load(name, module.state_dict(), **ours)(graph, x, mode=mode), expected)


@pytest.mark.parametrize("device", ["cpu", pytest.param("opencl", marks=pytest.mark.opencl)])
@pytest.mark.parametrize(("heads", "channels"), [(1, 1), (3, 7), (2, 40)])
def test_one_gatv2conv(heads, channels, device):
    from torch_geometric.nn import GATv2Conv

    conv, graph, x = scrambled(GATv2Conv(6, channels, heads)), awkward_graph(), features(300, 6)
    for mode in MODES:
        found = gnn.load("gatv2", conv.state_dict())(graph, x, mode=mode, device=device)
        assert_close(found, in_pyg(conv, graph, x))


def test_gatv2_refuses_edge_features():
    with pytest.raises(gm.InputError, match=r"unused keys: convs\.0\.lin_edge\.weight"):
        gnn.load("gatv2", pyg_model("gatv2", 6, 4, 2, edge_dim=3).state_dict())


def test_a_module_of_ones_own_with_sequentials():
    import torch
    from torch import nn
    from torch_geometric.nn import GINConv

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv1 = GINConv(
                nn.Sequential(nn.Linear(6, 9), nn.BatchNorm1d(9), nn.ReLU(), nn.Linear(9, 8))
            )
            self.conv2 = GINConv(
                nn.Sequential(nn.Linear(8, 8), nn.BatchNorm1d(8), nn.Linear(8, 5), nn.Linear(5, 4))
            )
            self.conv3 = GINConv(nn.Linear(4, 3))

        def forward(self, x, edges):
            return self.conv3(self.conv2(self.conv1(x, edges).relu(), edges).relu(), edges)

    torch.manual_seed(0)
    module, graph, x = scrambled(Net()), awkward_graph(), features(300, 6)
    model = gnn.load("gin", module.state_dict(), activation="relu")
    assert_close(model(graph, torch.tensor(x)), in_pyg(module, graph, x))


def test_normalizing_features_is_pygs_transform():
    import torch
    from torch_geometric.data import Data
    from torch_geometric.transforms import NormalizeFeatures

    module, graph, x = pyg_model("gcn", 9, 4, 2), awkward_graph(), features(300, 9, 0.2)
    expected = in_pyg(module, graph, NormalizeFeatures()(Data(x=torch.tensor(x))).x.numpy())
    assert_close(gnn.load("gcn", module.state_dict(), normalize_features=True)(graph, x), expected)


def test_files_from_pytorch(tmp_path):
    import torch
    from safetensors.torch import save_file

    module, graph, x = (
        pyg_model("gcn", 6, 4, 2, norm="batch_norm").bfloat16(),
        awkward_graph(),
        features(300, 6),
    )
    save_file(module.state_dict(), tmp_path / "w.safetensors")
    torch.save(module.state_dict(), tmp_path / "plain.pt")
    torch.save(module.state_dict(), tmp_path / "old.pt", _use_new_zipfile_serialization=False)
    torch.save({"epoch": 3, "model_state_dict": module.state_dict()}, tmp_path / "checkpoint.pt")
    expected = in_pyg(module.float(), graph, x)
    for path in tmp_path.iterdir():
        assert_close(gnn.load("gcn", path)(graph, x), expected)


class _Hostile:
    def __init__(self, marker):
        self.marker = str(marker)

    def __reduce__(self):
        return open, (self.marker, "w")


def test_a_hostile_pickle_runs_nothing(tmp_path):
    import torch

    marker = tmp_path / "marker"
    torch.save({"convs.0.bias": _Hostile(marker)}, tmp_path / "zipped.pt")
    (tmp_path / "bare.safetensors").write_bytes(pickle.dumps(_Hostile(marker), 2))
    torch.save(pyg_model("gcn", 2, 2, 2), tmp_path / "whole.pt")
    for name in ("zipped.pt", "bare.safetensors", "whole.pt"):
        with pytest.raises(gm.InputError, match="weights-only loader refuses this file: it names"):
            gnn.load("gcn", tmp_path / name)
    assert not marker.exists()
