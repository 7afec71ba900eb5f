"""Labels, masks, and what the metadata says of them."""

import json
import math
from collections import defaultdict

import numpy as np
import pyarrow as pa
import pytest
from construct.memory_rows import DATA, MemoryRows, run
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chi2_contingency, chisquare

from graphmill.construct import metadata
from graphmill.construct.config.loading import plan_from
from graphmill.construct.transforms.fitting import fit
from graphmill.errors import InputError

MASKS = ("train_mask", "val_mask", "test_mask")
RATES = {"train": 0.5, "val": 0.2, "test": 0.3}
FILES = {"train": ["t"], "valid": ["v"], "test": [], "column": ["s", "d"]}


def labelled(column, task="classification", label=(), **options):
    return run({"y": column}, labels=[{"type": task, "column": "y", **dict(label)}], **options)


def masks(result, names=MASKS):
    return np.array([result.values[name] for name in names])


def test_classes_go_by_count_and_stay_integers_when_some_are_missing():
    result = labelled(["b", None, "c", "a", "c", "", "None"])
    assert (result.values["y"], result.types["y"]) == ([3, None, 0, 2, 0, None, 1], pa.int64())
    assert result.label_maps == {"y": {"c": 0, "None": 1, "a": 2, "b": 3}}
    assert result.label_properties["y"]["VALUE_COUNTS"] == {"c": 2, "None": 1, "a": 1, "b": 1, "null": 2}
    assert masks(result).sum(axis=0).tolist() == [1, 0, 1, 1, 1, 0, 1]


@pytest.mark.parametrize("word", ["None", "NaN"])
@pytest.mark.parametrize("label", [{}, {"separator": ";"}])
def test_only_gs_processing_takes_a_word_for_no_class(word, label):
    assert masks(labelled([word, "a"], label=label)).sum(axis=0).tolist() == [1, 1]
    assert masks(labelled([word, "a"], label=label, gs=True)).sum(axis=0).tolist() == [0, 1]


@pytest.mark.parametrize("gs", [False, True])
def test_many_labels_in_a_row_are_never_merged(gs):
    column = [f"all;{index:03}" for index in range(120)]
    result = labelled(column, label={"separator": ";"}, batch=50, gs=gs)
    assert np.array_equal(result.values["y"], np.column_stack([np.ones(120), np.eye(120)]))


def test_one_class_in_two_spellings_or_with_blanks_around_it():
    assert labelled(["1", "1.0", "2", "True", "true"]).values["y"] == [0, 0, 2, 1, 1]
    assert labelled(["a, b", "b,a"], label={"separator": ","}).values["y"] == [[1, 1], [1, 1]]


def test_many_classes_are_all_kept():
    column = [f"{index:04}" for index in range(5000)]
    assert labelled(column, batch=2000).values["y"] == list(range(5000))


def test_multi_label():
    result = labelled(["a;b", "b", None, "c;;b;b"], label={"separator": ";"})
    assert result.values["y"] == [[1, 1, 0], [1, 0, 0], None, [1, 0, 1]]
    assert result.label_maps["y"] == {"b": 0, "a": 1, "c": 2}
    assert masks(result).sum(axis=0).tolist() == [1, 1, 0, 1]
    assert not result.outputs[0].flat


def test_regression():
    result = labelled(["2.5", None, "NaN", "-1", "high"], "regression")
    assert repr(result.values["y"]) == repr([2.5, None, math.nan, -1.0, None])
    assert result.label_properties["y"] == {"MIN_VALUE": -1, "MAX_VALUE": 2.5}
    assert masks(result).sum(axis=0).tolist() == [1, 0, 0, 1, 0]
    assert result.problems[0].samples == ((4, "high"),)
    assert labelled(pa.array([3, 1], pa.int16()), "regression").types["y"] == pa.int16()
    with pytest.raises(InputError, match="is this a classification"):
        labelled(["high"], "regression")


@given(st.integers(-5, 2**70), st.integers(1, 40), st.integers(0, 10), st.integers(0, 10))
@settings(max_examples=25)
def test_a_rate_split_puts_each_row_in_one_mask_whatever_the_batches(seed, batch, one, other):
    low, high = sorted([one, other])
    label = {"split_rate": {"train": low / 10, "val": (high - low) / 10, "test": (10 - high) / 10}}
    drawn = masks(labelled(["a"] * 40, label=label, seed=seed, batch=batch))
    assert (drawn.sum(axis=0) == 1).all()
    assert (drawn == masks(labelled(["a"] * 40, label=label, seed=seed, batch=40))).all()
    assert not any(
        mask.any() for mask, rate in zip(drawn, label["split_rate"].values(), strict=True) if not rate
    )


def test_draws_follow_the_rates_and_are_independent_across_rows_and_seeds():
    rows, others = 20_000, ["a", "b", "c"]
    labels = [
        {"type": "link_prediction", "split_rate": RATES},
        {"type": "link_prediction", "split_rate": RATES, "mask_field_names": others},
    ]
    first, second = (run({"y": np.zeros(rows)}, labels=labels, seed=seed, batch=5000) for seed in (0, 1))
    parts = masks(first).argmax(axis=0)
    assert chisquare(np.bincount(parts), np.array([*RATES.values()]) * rows).pvalue > 0.001
    assert (masks(first, others) == masks(first)).all()  # so no task trains on what another tests
    for other in (np.roll(parts, 1), np.roll(parts, 5000), masks(second).argmax(0)):
        assert chi2_contingency(np.bincount(3 * parts + other, minlength=9).reshape(3, 3)).pvalue > 0.001


def test_flipped_copies_repeat_their_splits_but_for_rates_under_gs_processing():
    assert masks(labelled(["a"] * 6, forward=3)).sum(axis=0).tolist() == [1] * 6
    assert masks(labelled(["a"] * 6, forward=3, gs=True)).sum(axis=0).tolist() == [1, 1, 1, 0, 0, 0]
    result = labelled(
        ["a"] * 6, label={"custom_split_filenames": FILES}, forward=3, listed={"t": [0], "v": [2]}
    )
    assert masks(result).tolist() == [[1, 0, 0] * 2, [0, 0, 1] * 2, [0] * 6]
    assert not result.notices + result.doubts


@pytest.mark.parametrize(
    ("listed", "notice"),
    [
        ({"t": [0], "v": [0]}, "1 row is in more than one"),
        ({"t": [0], "v": [1]}, "1 row in the split files has no label"),
        ({"t": [0], "v": []}, "the valid files list no row"),
    ],
)
def test_doubtful_split_files_are_noticed(listed, notice):
    result = labelled(["a", None], label={"custom_split_filenames": FILES}, listed=listed)
    (found,) = result.doubts if "more than one" in notice else result.notices
    assert notice in found


def documents(graph):
    plan = plan_from({"version": "gsprocessing-v1.0", "graph": graph}, "c.json", reverse_edges=True)
    columns = {"kind": ["x;y", "y"], "net worth": [1, 5], "age": [-2.0, 3.0]}
    fitted = [fit(table, MemoryRows(columns)) for table in plan.tables]

    class Files(defaultdict):
        def __missing__(self, folder):
            return [(f"{folder}/0", 2)]

    options = {"graph_name": "g", "config_filename": "a/c.json", "seed": 0, "rebuild": {"output": "/o"}}
    return {
        name: json.loads(text) for name, text in metadata.documents(plan, fitted, Files(), **options).items()
    }


def test_metadata_of_several_tasks_on_several_types():
    regression = {"type": "regression", "column": "net worth"}
    second = {"type": "regression", "column": "age", "mask_field_names": ["a", "b", "c"]}
    ends = {"source": {"column": "s", "type": "u"}, "dest": {"column": "d", "type": "v"}}
    multi = {
        "type": "classification",
        "column": "kind",
        "separator": ";",
        "mask_field_names": ["p", "q", "r"],
    }
    nodes = [
        {"data": DATA, "type": "u", "column": "id", "labels": [regression, second]},
        {"data": DATA, "type": "u", "column": "id", "features": [{"column": "age", "name": "f"}]},
        {"data": DATA, "type": "v", "column": "id", "labels": [second]},
    ]
    edge = {"data": DATA, **ends, "relation": {"type": "reviews"}, "labels": [regression, multi]}
    files = documents({"nodes": nodes, "edges": [edge]})
    assert list(files)[-1] == "metadata.json"
    assert files["column_substitutions.json"] == {"net worth": "net_worth"}
    assert files["c_with_transformations.json"]["graph"]["nodes"][1]["features"][0]["dim"] == [1]
    written, info = files["metadata.json"], files["metadata.json"]["graph_info"]
    assert list(written["node_data"]["u"]) == ["f", "net worth", *MASKS, "age", "a", "b", "c"]
    forward = written["edge_data"]["u:reviews:v"]
    assert written["edge_data"]["v:reviews-rev:u"] == forward
    assert len({entry["data"][0] for entry in forward.values()}) == len(forward) == 8
    assert info["ntype_label_property"] == ["net worth", "age"]
    assert (info["task_type"], info["is_multilabel"], info["label_map"]) == (
        "edge_class",
        True,
        {"y": 0, "x": 1},
    )
    assert info["label_properties"]["u"] == {"COLUMN_NAME": "age", "MIN_VALUE": -2, "MAX_VALUE": 5}


def test_graph_names():
    assert metadata.graph_name(None, "s3://bucket/2024-my-graph/") == "2024-my-graph"
    assert metadata.graph_name(None, "/data/My Tables v1.2") == "My_Tables_v1_2"
    assert metadata.graph_name(None, "/data/2024") == "graph"
    with pytest.raises(InputError, match="graph name"):
        metadata.graph_name("../up", "/data")
