"""What a GConstruct config means to GConstruct, worked out from its documented formulas."""

import json

import numpy as np
import pytest
from construct.built_graph import MASKS, Built, process, write_inputs

import graphmill as gm

NODES = {
    "id": ["p", "q", "r"],
    "lat": [0.0, 45.0, 9.0],
    "a": [1, 2, 3],
    "b": [10.0, 30.0, 20.0],
    "vector": [[0.0, 5.0], [2.0, 6.0], [8.0, 7.0]],
    "word": ["z", "z", "10"],
    "words": ["a. b", "b", "a.a"],
    "y": [0, 1, 1],
    "sparse": [2.0, -1.0, None],
}
EDGES = {"s": ["p", "q"], "d": ["q", "r"]}
PARQUET = {"format": {"name": "parquet"}}
NODE = {"node_type": "u", "node_id_col": "id", "files": "n.pq", **PARQUET}
EDGE = {"relation": ["u", "to", "u"], "source_id_col": "s", "dest_id_col": "d", "files": "e.pq", **PARQUET}
UNKEYED_NODE = {"node_type": "u", "files": "more.pq", **PARQUET}
UNKEYED_EDGE = {"relation": ["u", "to", "u"], "files": "more.pq", **PARQUET}


@pytest.fixture
def build(tmp_path):
    def run(nodes=(NODE,), edges=(EDGE,), files=(), gs=False, **options):
        folder = write_inputs(tmp_path / "in", {"n.pq": NODES, "e.pq": EDGES, **dict(files)})
        (folder / "config.json").write_text(json.dumps({"nodes": list(nodes), "edges": list(edges)}))
        if gs:
            process(folder, tmp_path / "out")
        else:
            gm.build(folder / "config.json", tmp_path / "out", **options)
        built = Built(tmp_path / "out")
        built.check_layout()
        return built

    return run


def made(build, column, transform=None, gs=False, **more):
    feature = {"feature_col": column, "feature_name": "f", **more} | (
        {"transform": transform} if transform else {}
    )
    return build([NODE | {"features": [feature]}], gs=gs).column("_N", "f")


@pytest.mark.parametrize("gs", [False, True])
@pytest.mark.parametrize(
    ("column", "transform", "wanted"),
    [
        ("lat", {"name": "max_min_norm", "min_val": -90, "max_val": 90}, [0.5, 0.75, 0.55]),
        ("lat", {"name": "max_min_norm", "max_bound": 18}, [0, 1, 0.5]),
        ("lat", {"name": "max_min_norm", "min_bound": 5, "max_val": [25]}, [0, 1, 0.2]),
        ("vector", {"name": "max_min_norm"}, [[0, 0], [0.25, 0.5], [1, 1]]),
        ("vector", {"name": "standard", "sum": [2, 10]}, [[0, 0.5], [1, 0.6], [4, 0.7]]),
        ("a", {"name": "standard"}, [1 / 6, 2 / 6, 3 / 6]),
        (["a", "b"], None, [[1, 10], [2, 30], [3, 20]]),
        (["vector", "a"], {"name": "no-op", "truncate_dim": 1}, [[0, 1], [2, 2], [8, 3]]),
        (
            ["a", "b"],
            {"name": "max_min_norm", "min_val": 0, "max_val": 20},
            [[0.05, 0.5], [0.1, 1], [0.15, 1]],
        ),
        ("word", {"name": "to_categorical", "mapping": {"x": 0, "z": 1}}, [[0, 1], [0, 1], [0, 0]]),
        ("y", {"name": "rank_gauss", "uniquify": True, "epsilon": 0.5}, [-0.476936, 0.476936, 0.476936]),
    ],
)
def test_keys_that_both_commands_honour(build, column, transform, wanted, gs):
    assert np.allclose(made(build, column, transform, gs), wanted)


@pytest.mark.parametrize(
    ("column", "transform", "for_gconstruct", "for_gs_processing"),
    [
        ("word", {"name": "to_categorical"}, [[0, 1], [0, 1], [1, 0]], [[1, 0], [1, 0], [0, 1]]),
        (
            "words",
            {"name": "to_categorical", "separator": "."},
            [[1, 1, 0], [0, 0, 1], [0, 1, 0]],
            [[1, 1, 0], [0, 0, 1], [1, 0, 0]],
        ),
        (
            "a",
            {"name": "bucket_numerical", "range": [1, 4], "bucket_cnt": 3, "slide_window_size": 2.5},
            [[1, 1, 0], [1, 1, 1], [1, 1, 1]],
            [[1, 0, 0], [1, 1, 1], [1, 1, 1]],
        ),
    ],
)
def test_keys_that_the_two_read_differently(build, column, transform, for_gconstruct, for_gs_processing):
    assert made(build, column, transform) == for_gconstruct
    assert made(build, column, transform, gs=True) == for_gs_processing


def test_keys_beside_the_transform(build, tmp_path):
    assert made(build, "vector", truncate_dim=1, out_dtype="float16") == [[0], [2], [8]]
    assert gm.read(tmp_path / "out").vertex_columns["f"].dtype == np.float16
    with pytest.raises(gm.InputError, match=r"int8 cannot hold 0\.2"):
        made(build, "lat", {"name": "max_min_norm"}, out_dtype="int8")


def labelled(build, column, gs=False, files=(), **more):
    label = {"label_col": column, "task_type": "classification", **more}
    return build([NODE | {"labels": [label]}], gs=gs, files=files)


def test_class_numbers_are_kept(build):
    assert labelled(build, "y").column("_N", "y") == [0, 1, 1]
    assert labelled(build, "y", gs=True).column("_N", "y") == [1, 0, 0]
    assert labelled(build, "word").column("_N", "word") == [0, 0, 1]
    assert labelled(build, "vector").column("_N", "vector") == NODES["vector"]
    built = labelled(build, "sparse")
    assert built.column("_N", "sparse") == [2, None, None]
    assert np.sum([built.column("_N", mask) for mask in MASKS], axis=0).tolist() == [1, 0, 0]


def test_shares_may_leave_rows_in_no_split(build):
    files = {"n.pq": {"id": [*NODES["id"], *map(str, range(3000))], "y": [0] * 3003}}
    built = labelled(build, "y", files=files, split_pct=[0.1, 0.1, 0.2])
    masks = np.array([built.column("_N", mask) for mask in MASKS])
    assert masks.mean(axis=1) == pytest.approx([0.1, 0.1, 0.2], abs=0.025) and masks.sum(axis=0).max() == 1
    assert list(labelled(build, "y", split_pct=[0, 0, 0]).entries("_N")) == ["y"]


def test_json_split_files(build):
    split = {"train": "train.json", "test": "test.json"}
    built = labelled(
        build, "y", files={"train.json": '"r"\n"p"\n', "test.json": '"q"\n'}, custom_split_filenames=split
    )
    assert [built.column("_N", mask) for mask in MASKS] == [[1, 0, 1], [0, 0, 0], [0, 1, 0]]


def test_a_label_takes_the_place_of_a_feature_of_its_name(build):
    entry = {"features": [{"feature_col": "a"}], "labels": [{"label_col": "a", "task_type": "regression"}]}
    assert build([NODE | entry]).json("build_record.json")["types"]["_N"]["features"] == {}


def test_entries_with_no_ids_go_by_position_in_the_files_as_they_were_read(build):
    more = {"features": [{"feature_col": "x"}]}
    files = {"n.pq": {"id": ["p", None, "q", "r"]}, "more.pq": {"x": [1, 2, 3, 4]}}
    built = build([UNKEYED_NODE | more, NODE], files=files, drop_bad_rows=True)
    assert built.rows("_N") == [("p", {"x": 1}), ("q", {"x": 3}), ("r", {"x": 4})]
    files = {"e.pq": {"s": ["p", "nobody", "q"], "d": ["q", "q", "r"]}, "more.pq": {"x": [1, 2, 3]}}
    built = build(
        edges=[UNKEYED_EDGE | more, EDGE, UNKEYED_EDGE], files=files, drop_bad_rows=True, reverse_edges=True
    )
    assert [(*ends, row["x"]) for ends, row in built.rows("_N:_E:_N")] == [
        ("p", "q", 1),
        ("q", "r", 3),
        ("q", "p", 1),
        ("r", "q", 3),
    ]


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([NODE, UNKEYED_NODE | {"features": [{"feature_col": "x"}]}], "it has 1 rows, and that table 3"),
        ([UNKEYED_NODE | {"features": [{"feature_col": "x"}]}], "needs one table that lists every u"),
        ([NODE | {"features": [{"feature_name": "f", "transform": {"name": "tabular"}}]}], 'lacks "tabular"'),
        ([NODE | {"node_type": "us", "features": [{"feature_col": "a"}]}], '"u" has no node entry'),
    ],
)
def test_refusals(build, nodes, message):
    with pytest.raises(gm.InputError, match=message):
        build(nodes, files={"more.pq": {"x": [1]}})
