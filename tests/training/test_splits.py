"""Splits and arguments, none of which needs PyTorch."""

import sys

import numpy as np
import pytest

import graphmill as gm
from graphmill.training.scoring import scorer
from graphmill.training.splits import choose_splits
from graphmill.workloads.train import train

AT = np.arange(100)
LABELS = np.where(AT % 10 == 9, -1, AT % 3)


def graph_with(**columns):
    return gm.grid(10).with_columns(vertex={"y": LABELS, **columns})


def test_a_drawn_split_covers_the_labelled_vertices_once(caplog):
    splits, record = choose_splits(graph_with(), LABELS, 4)
    assert record["sizes"] == pytest.approx({"train": 54, "val": 18, "test": 18}, abs=9)
    assert (
        "seed 4: {train} for train, {val} for val, {test} for test".format(**record["sizes"]) in caplog.text
    )
    assert np.array_equal(sum(mask.astype(int) for mask in splits.values()), LABELS >= 0)
    again, other = (
        choose_splits(gm.prepare(graph_with(), "reorder:random"), LABELS, seed)[0] for seed in (4, 5)
    )
    assert np.array_equal(again["test"], splits["test"]) and not np.array_equal(other["test"], splits["test"])


def test_only_the_missing_masks_are_drawn():
    splits, record = choose_splits(graph_with(test_mask=AT < 50), LABELS, 0)
    assert record["drawn"] == ["train", "val"] and record["sizes"]["test"] == 45
    assert record["sizes"]["train"] + record["sizes"]["val"] == 45
    assert not (splits["train"] | splits["val"])[:50].any()


def test_a_drawn_split_survives_new_and_shuffled_rows():
    def tested(ids):
        graph = gm.Graph.from_edges(ids[:1], ids[:1], ids=ids)
        return set(graph.ids[choose_splits(graph, np.zeros(len(ids), int), 3)[0]["test"]])

    old = [f"v{at}" for at in range(2000)]
    new = np.random.default_rng(0).permutation([*old, *(f"w{at}" for at in range(500))]).tolist()
    assert tested(new) & set(old) == tested(old) and 350 < len(tested(old)) < 450


def test_released_weights_are_scored_on_the_split_that_they_drew_or_not_at_all(caplog):
    """The record and the vertices are what the release drew for these labels."""
    model = gm.gnn.load("gcn", gm.gnn.random_model("gcn", 2, outputs=3).weights)
    model.origin = {
        "split": {
            "drawn": ["train", "val", "test"],
            "seed": 7,
            "labels": "33765537261c8d9a",
            "train": "895147c61e2471a8",
        }
    }
    tested = [10, 17, 20, 21, 31, 36, 41, 46, 47, 55, 61, 64, 67, 71, 82, 86, 91, 96]
    for graph in (graph_with(), graph_with(test_mask=AT < 50)):
        assert np.flatnonzero(scorer(model, graph, None, "test").keywords["chosen"]).tolist() == tested
    grown = graph_with(y=AT % 3, test_mask=AT < 50)
    assert scorer(model, grown, None, "test") is None and "have changed since" in caplog.text


@pytest.mark.parametrize(
    ("masks", "message"),
    [
        ({"train_mask": AT < 0}, "training split is empty: train_mask"),
        ({"train_mask": LABELS < 0}, "training split is empty: train_mask"),
        ({"test_mask": AT >= 0}, "training split is empty: val_mask and test_mask"),
        ({"train_mask": AT < 52, "test_mask": AT >= 50}, "train_mask and test_mask share 2 "),
        ({"train_mask": AT}, "one true or false"),
    ],
)
def test_bad_masks(masks, message):
    with pytest.raises(gm.InputError, match=message):
        choose_splits(graph_with(**masks), LABELS, 0)


@pytest.mark.parametrize(
    "option",
    [
        {"epochs": 0},
        {"learning_rate": 0},
        {"learning_rate": float("nan")},
        {"weight_decay": -1},
        {"dropout": 1},
        {"dropout": "0.5"},
        {"patience": -1},
        {"seed": 0.5},
    ],
    ids=str,
)
def test_a_bad_recipe(option):
    with pytest.raises(gm.InputError, match=next(iter(option)).replace("_", " ") + " must be"):
        train("gcn", graph_with(), **option)


def test_missing_pytorch_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(gm.MissingExtraError, match=r"graphmill\[torch\]"):
        train("gcn", graph_with())
