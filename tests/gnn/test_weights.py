import json

import numpy as np
import pytest
from gnn_reference import MODELS, assert_close, awkward_graph, features
from safetensors.numpy import load_file, save_file

import graphmill as gm
from graphmill import gnn

GRAPH, X = awkward_graph(), features(300, 6)


def weights_of(name, **options):
    return dict(gnn.random_model(name, 6, hidden=8, outputs=3, **options).weights)


def renamed(weights, *pairs):
    for old, new in pairs:
        weights = {key.replace(old, new): value for key, value in weights.items()}
    return weights


@pytest.mark.parametrize("name", MODELS)
def test_a_saved_model_comes_back_with_its_settings(name, tmp_path):
    model, path = (
        gnn.random_model(name, 6, activation="tanh", normalize_features=True, seed=3),
        tmp_path / "w",
    )
    model.save(path)
    loaded = gnn.load(name.upper(), path)
    np.testing.assert_array_equal(loaded(GRAPH, X), model(GRAPH, X))
    assert loaded.origin == {"random": True, "seed": 3} and sorted(load_file(path)) == sorted(model.weights)
    assert gnn.load(name, path, activation="relu").settings["activation"] == "relu"


def test_random_weights_follow_their_seed():
    one, same, other = (gnn.random_model("gcn", 6, seed=seed)(GRAPH, X) for seed in (1, 1, 2))
    assert (one == same).all() and (one != other).any()


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("stem", ["conv{}.", "module.gnn.convs.{}.", "layers.{}.conv.", "module_{}0."])
def test_layers_are_ordered_by_their_numbers(name, stem):
    weights = weights_of(name, layers=12)
    moved = renamed(weights, *((f"convs.{at}.", stem.format(at)) for at in range(12)))
    np.testing.assert_array_equal(
        gnn.load(name, dict(sorted(moved.items())), activation="relu")(GRAPH, X),
        gnn.load(name, weights)(GRAPH, X),
    )


@pytest.mark.parametrize(
    ("linears", "ends"),
    [(("src", "dst"), ("src", "dst")), (("l", "r"), ("l", "r")), (("dst",), ("src", "dst"))],
)
def test_older_gat_names_are_mapped(linears, ends):
    weights, old = weights_of("gat", heads=2), {}
    for end in linears:
        old |= renamed(
            weights, ("lin.", f"lin_{end}."), ("att_src", f"att_{ends[0]}"), ("att_dst", f"att_{ends[1]}")
        )
    np.testing.assert_array_equal(gnn.load("gat", old)(GRAPH, X), gnn.load("gat", weights)(GRAPH, X))


def test_the_older_gcn_weight_is_not_transposed():
    weights = weights_of("gcn", layers=3)
    old = {key.replace("lin.", ""): value.T for key, value in weights.items()}
    np.testing.assert_array_equal(gnn.load("gcn", old)(GRAPH, X), gnn.load("gcn", weights)(GRAPH, X))


def test_a_gap_between_layers_is_refused_outside_a_sequential():
    weights = weights_of("gcn", layers=2)
    with pytest.raises(gm.InputError, match="have a gap"):
        gnn.load("gcn", renamed(weights, ("convs.0.", "conv1."), ("convs.1.", "conv3.")))
    spaced = renamed(weights, ("convs.0.", "layers.0."), ("convs.1.", "layers.3."))
    np.testing.assert_array_equal(
        gnn.load("gcn", spaced, activation="relu")(GRAPH, X), gnn.load("gcn", weights)(GRAPH, X)
    )


def test_bare_weights_that_a_linear_could_have_are_refused():
    square = np.arange(36.0).reshape(6, 6)
    with pytest.raises(gm.InputError, match="transpose each and rename"):
        gnn.load("gcn", {"conv1.weight": square, "conv1.bias": np.zeros(6)})
    alone = gm.Graph.from_edges([0], [0])
    np.testing.assert_allclose(
        gnn.load("gcn", {"conv1.lin.weight": square.T})(alone, X[:1]), X[:1] @ square, 1e-4
    )


@pytest.mark.parametrize("name", MODELS)
def test_random_weights_have_the_linear_that_jk_needs(name):
    assert gnn.random_model(name, 6, outputs=3, jk="cat")(GRAPH, X).shape == (300, 3)


def without(weights, *keys):
    return {key: value for key, value in weights.items() if not key.startswith(keys)}


GCN, GAT = weights_of("gcn"), weights_of("gat", heads=2)


@pytest.mark.parametrize(
    ("name", "weights", "message"),
    [
        (
            "gat",
            renamed(GAT, ("att_src", "attn_l")),
            "missing keys: convs.0.att_src, convs.1.att_src; unused keys: convs.0.attn_l",
        ),
        ("gcn", without(GCN, "convs.1.lin"), "missing keys: convs.1.lin.weight"),
        ("gcn", without(GCN, "convs.1.bias"), "missing keys: convs.1.bias"),
        ("gcn", without(weights_of("gcn", layers=4), "convs.1."), "missing keys: convs.1.lin.weight"),
        ("gin", without(weights_of("gin"), "convs.0.nn.lins.1"), "missing keys: convs.0.nn.lins.1.weight"),
        ("sage", without(weights_of("sage"), "convs.0.lin_r"), "missing keys: convs.0.lin_r.weight"),
        ("gcn", GAT, "unused keys: convs.0.att_src"),
        ("sage", GCN, "missing keys: convs.0.lin_l.weight"),
        ("gatv2", GAT, "missing keys: convs.0.lin_l.weight, convs.0.lin_r.weight, convs.0.att,"),
        ("gcn", {}, "missing keys: convs.0.lin.weight"),
        ("gcn", GCN | {"lin.weight": np.ones((2, 3))}, "needs the setting jk"),
        ("gcn", renamed(GCN, ("convs.0", "first"), ("convs.1", "second")), "differ only in a number"),
        (
            "gcn",
            GCN | {"convs.1.lin.weight": np.ones((3, 9))},
            r"has the shape \[3, 9\], but needs \[any, 8\]",
        ),
        ("gcn", GCN | {"convs.1.bias": np.ones(4)}, r"convs.1.bias has the shape \[4\]"),
        ("gcn", GCN | {"convs.1.bias": [0, np.nan, 0]}, "no finite float32"),
        ("gat", without(GAT, "convs.0.bias", "convs.1.bias"), "set last_heads"),
        (
            "gat",
            renamed(GAT, ("lin.", "lin_src.")) | {"convs.0.lin_dst.weight": np.ones((8, 6))},
            "bipartite",
        ),
        ("gcn", renamed(weights_of("gcn", layers=3), ("convs.1.lin.", "convs.1.")), "may be a Linear"),
        ("gcn", {f"enc{at}.{key}": value for at in (1, 2) for key, value in GCN.items()}, "not one stack"),
        ("gcn", renamed(GCN, ("convs.1", "convs.#")), "unused keys: convs.#"),
        ("gcnn", GCN, "did you mean 'gcn'"),
    ],
)
def test_wrong_weights_are_refused_by_name(name, weights, message):
    with pytest.raises(gm.InputError, match=message):
        gnn.load(name, weights)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"activation": "rellu"}, "did you mean 'relu'"),
        ({"use_weights": "no"}, "True or False"),
        ({"heads": 2}, "unknown setting of gcn"),
    ],
)
def test_wrong_settings(settings, message):
    with pytest.raises(gm.InputError, match=message):
        gnn.load("gcn", GCN, **settings)


def test_a_setting_too_large_for_a_float():
    with pytest.raises(gm.InputError, match="negative_slope must be a finite number"):
        gnn.load("gat", GAT, negative_slope=10**400)


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
def test_other_precisions(dtype, tmp_path):
    save_file({key: value.astype(dtype) for key, value in GCN.items()}, tmp_path / "w")
    assert_close(gnn.load("gcn", tmp_path / "w")(GRAPH, X), gnn.load("gcn", GCN)(GRAPH, X), 2e-3)


def test_wrong_files(tmp_path):
    def described(**changes):
        return {"graphmill": json.dumps({"version": 1, "model": "gcn", "settings": {}} | changes)}

    path = tmp_path / "w.safetensors"
    for metadata, message in [
        (described(model="gat"), "weights of 'gat', not of 'gcn'"),
        (described(version=4), "later release"),
        (described(version=3, inputs=[["x"]]), "inputs is damaged"),
        (described(settings={"weights": 1}), "unknown setting"),
        ({"graphmill": "{"}, "damaged"),
    ]:
        save_file(GCN, path, metadata)
        with pytest.raises(gm.InputError, match=f"w.safetensors: .*{message}"):
            gnn.load("gcn", path)
    for content, message in [
        (path.read_bytes()[:-5], "damaged"),
        (b"", "neither"),
        (b"version https://", "Git LFS"),
    ]:
        path.write_bytes(content)
        with pytest.raises(gm.InputError, match=message):
            gnn.load("gcn", path)
    with pytest.raises(gm.InputError, match="No such file"):
        gnn.load("gcn", tmp_path / "absent")
    with pytest.raises(gm.OutputError, match="written as safetensors"):
        gnn.load("gcn", GCN).save(tmp_path / "w.pt")
