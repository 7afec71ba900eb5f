"""A label among the features is refused, however it got there."""

import numpy as np
import pandas as pd
import pytest
from construct.built_graph import csv_data, edge_entry, feature, node_entry, write_inputs
from scipy import sparse

import graphmill as gm

RANDOM = np.random.default_rng(0)
COIN, DIE, NOISE = RANDOM.integers(2, size=400), RANDOM.integers(6, size=400), RANDOM.normal(size=(400, 5))
LOST = np.arange(400) % 33 == 0
RARE = (np.arange(400) % 20 == 1) * 1
GAPS = np.where(np.arange(400) % 3 == 0, -1, DIE)


def joined(labels, x, **more):
    graph = gm.grid(20).subgraph(np.arange(len(labels))).with_columns(vertex={"f": x, "y": labels})
    return gm.gnn.with_xy(graph, "f", **more)


@pytest.mark.parametrize(
    ("labels", "x", "named"),
    [
        (COIN, COIN, "'f'"),
        (DIE, np.column_stack([NOISE, 7.5 - DIE / 3]), "column 5 of 'f'"),
        (DIE, np.column_stack([np.eye(6)[DIE], NOISE]), "column 0 of 'f', column 1"),
        (DIE, np.column_stack([NOISE, np.eye(6)[DIE][:, 1:]]), "column 5 of 'f', column 6"),
        (GAPS, np.where(GAPS < 0, NOISE[:, 0], DIE), "'f'"),
    ],
    ids=["copy", "scaled", "one-hot", "dummies", "only where labelled"],
)
def test_columns_that_are_one_to_one_with_the_label(labels, x, named):
    with pytest.raises(gm.InputError, match=f"one-to-one with {named}.*allow_label_feature=True"):
        joined(labels, x)
    assert "x" in joined(labels, x, allow_label_feature=True).vertex_columns


@pytest.mark.parametrize(
    ("labels", "x"),
    [
        (COIN, COIN + NOISE[:, 0] / 100),
        (DIE, DIE // 2),
        (DIE // 2, DIE),
        (COIN, np.where(LOST, 1 - COIN, COIN)),
        (DIE, np.where(LOST, (DIE + 1) % 6, DIE)),
        (COIN, COIN * (NOISE[:, 0] < 0.7)),
        (np.arange(400) < 16, (np.arange(400) < 16) | LOST),
        (np.arange(16) % 2, np.r_[np.arange(15) % 2, 0.5]),
        (COIN[:8], COIN[:8]),
        (np.arange(400), np.eye(400)),
        (np.arange(400) == 7, np.eye(400)),
    ],
    ids=[
        "separable",
        "coarser",
        "finer",
        "wrong both ways",
        "wrong in every class",
        "most of one class",
        "a hint of a rare class",
        "too few for gaps",
        "tiny",
        "all classes of one",
        "one rare vertex",
    ],
)
def test_good_features_are_no_leak(labels, x):
    assert "x" in joined(labels, x).vertex_columns


@pytest.mark.parametrize("lost", [LOST, np.arange(400) < 12], ids=["spread", "first rows"])
@pytest.mark.parametrize("fill", [0, -1, "a class", 0.4])
@pytest.mark.parametrize(("labels", "x"), [(COIN, COIN), (DIE, DIE), (DIE, np.eye(6)[DIE])])
def test_a_copy_with_gaps(labels, x, fill, lost):
    filled = x[:1].T if fill == "a class" else fill
    x = np.column_stack([NOISE, np.where(lost, filled, x.T).T])
    with pytest.raises(gm.InputError, match=r"one-to-one with column \d.*apart from a few gaps"):
        joined(labels, x)


def test_an_imputed_copy_of_a_rare_label():
    with pytest.raises(gm.InputError, match="apart from a few gaps"):
        joined(RARE, np.where(LOST, RARE.mean(), RARE))


@pytest.mark.slow
def test_a_wide_sparse_matrix_is_never_made_dense():
    words = sparse.random_array((400, 5_000_000), density=1e-5, rng=RANDOM, format="csr")
    x = sparse.hstack([words, sparse.csr_array(np.eye(6)[DIE] * ~LOST[:, None])], format="csr")
    with pytest.raises(gm.InputError, match="one-to-one with column 5000000"):
        gm.train("gcn", gm.grid(20).with_columns(vertex={"y": DIE}), x)


@pytest.mark.slow
@pytest.mark.parametrize("steps", ["", "--prep quantize:affine", "--prep sparsify:neuralsparse,epochs=1"])
def test_a_copy_in_a_feature_file(steps, cli):
    gm.write(gm.grid(20), "g.gm")
    pd.DataFrame({"id": range(400), "a": NOISE[:, 0], "b": COIN / 7, "y": COIN}).to_parquet("f.parquet")
    command = f"train sage g.gm --features f.parquet -o w.safetensors --epochs 2 {steps}"
    message = cli(command, 2)
    assert "one-to-one with 'b'" in message
    cli(f"{command} {message.split()[-1]}")


@pytest.mark.slow
def test_a_sparsifier_that_learns_by_itself():
    graph = gm.grid(20).with_columns(vertex={"x": np.column_stack([NOISE, COIN]), "y": COIN})
    with pytest.raises(gm.InputError, match="give the step allow_label_feature=true"):
        gm.prepare(graph, "sparsify:glt,epochs=1,rounds=1")
    thinned = gm.prepare(graph, "sparsify:glt,epochs=1,rounds=1,allow_label_feature=true")
    assert thinned.num_edges < graph.num_edges


def built(folder, *features):
    table = pd.DataFrame({"id": range(400), "die": DIE, "low": (DIE == 0) * 1, "a": NOISE[:, 0]})
    table["answer"] = np.where(LOST, "", np.where(DIE == 0, "yes", "no"))
    table["unsure"] = np.where(LOST, "maybe", table["answer"])
    table["shop"] = np.where(DIE == 0, 0, 1 + np.arange(400) % 150 * (NOISE[:, 0] > 1.5))
    nodes = node_entry(
        "u", csv_data("n.csv"), features=list(features), labels=[{"column": "low", "type": "classification"}]
    )
    files = {"n.csv": table.to_csv(index=False), "e.csv": "src,dst\n1,2\n"}
    write_inputs(folder, files, nodes=[nodes], edges=[edge_entry("u:to:u", csv_data("e.csv"))])
    gm.build(folder / "config.json", folder / "out")
    return gm.read(folder / "out")


@pytest.mark.slow
def test_a_feature_made_from_the_labels_column(tmp_path):
    """One bucket holds both classes, so only the build record can tell."""
    hidden = feature("low", "bucket-numerical", name="z", bucket_cnt=2, range=[0, 10])
    graph = built(tmp_path, feature("a"), hidden)
    for source in (graph, graph.to_undirected(), gm.gnn.with_xy(graph, allow_label_feature=True)):
        with pytest.raises(gm.InputError, match="'z' is made from the column of the label 'low'"):
            gm.train("gcn", source)
    assert gm.train("gcn", graph, "a", epochs=1).inputs == 1
    assert gm.train("gcn", graph, epochs=1, allow_label_feature=True).inputs == 3


def test_a_finer_category_is_no_leak(tmp_path):
    graph = built(tmp_path, feature("die", "categorical"))
    assert gm.gnn.with_xy(graph).vertex_columns["x"].shape == (400, 6)
    assert gm.gnn.with_xy(built(tmp_path, feature("shop", "categorical"))).vertex_columns["x"].shape[1] > 10


@pytest.mark.parametrize("column", ["answer", "unsure"])
def test_a_category_that_is_the_label_but_for_gaps(tmp_path, column):
    with pytest.raises(gm.InputError, match=f"of '{column}'.*apart from a few gaps"):
        gm.gnn.with_xy(built(tmp_path, feature(column, "categorical")))
