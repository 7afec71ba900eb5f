import json
import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from dispatch.chunked_cases import assert_holds, edit_json, load_case, random_case, write_case
from support import run_python

import graphmill as gm


def entry(name):
    return {"format": {"name": {"npy": "numpy"}.get(name.split(".")[1], name.split(".")[1])}, "data": [name]}


@pytest.fixture
def chunked(tmp_path):
    """Three vertices and two edges. `x` is a feature and `ids` the raw ids, as a table or an array."""

    def save(stem, content):
        suffix = {bytes: "csv", np.ndarray: "npy"}.get(type(content), "parquet")
        path = tmp_path / f"{stem}.{suffix}"
        if suffix == "parquet":
            pq.write_table(pa.table(content) if isinstance(content, dict) else content, path)
        else:
            path.write_bytes(content) if suffix == "csv" else np.save(path, content)
        return entry(path.name)

    def make(edges=b"0 1\n2 1\n", x=None, ids=None, **changes):
        metadata = {
            "node_type": ["v"],
            "num_nodes_per_type": [3],
            "edge_type": ["v:e:v"],
            "num_edges_per_type": [2],
            "edges": {"v:e:v": save("edges", edges)},
            "node_data": {} if x is None else {"v": {"x": save("x", x)}},
            "raw_id_mappings": {} if ids is None else {"v": save("ids", ids)},
        }
        (tmp_path / "metadata.json").write_text(json.dumps(metadata | changes))
        return tmp_path

    return make


def shaped(text, values=(1, 2, 3)):
    return pa.table({"x": list(values)}).replace_schema_metadata({"shape": text})


@pytest.mark.parametrize("seed", range(6))
def test_any_mix_of_files(tmp_path, monkeypatch, tiny_blocks, seed):
    monkeypatch.setattr("graphmill.io.chunked.chunks.BATCH_ROWS", 4)
    folder = write_case(tmp_path / "in", random_case(seed), seed)
    assert_holds(gm.read(folder / "metadata.json" if seed % 2 else folder), random_case(seed))


@pytest.mark.parametrize(
    "edges",
    [
        b"0,1\n2,1",
        b"\xef\xbb\xbf0\t1\r\n\r\n2\t1\r\n",
        b' 0 ;"1"\r2;1;\r',
        b"0   1 \n2 1\n",
        b"0, 1\n" + b"0" * 30 + b"2, 1\n",
        "0 1\n2 1\n".encode("utf-16"),
        {"dst_int_id": [0, 2], "src_int_id": pa.array([1, 1], pa.uint8())},
        np.asfortranarray([[0, 1], [2, 1]], ">i4"),
    ],
)
def test_edges_go_by_position(chunked, edges):
    assert [ends.tolist() for ends in gm.read(chunked(edges)).edges_of("e")] == [[0, 2], [1, 1]]


@pytest.mark.parametrize(
    ("x", "wanted"),
    [
        ({"a": pa.array([1, 2, 3], pa.int32())}, np.array([1, 2, 3], np.int32)),
        ({"a": [1, 2, 3], "b": [0.5, None, 2]}, np.array([[1, 0.5], [2, np.nan], [3, 2]])),
        ({"a": [[1], [2], [3]]}, np.array([[1], [2], [3]])),
        ({"a": [None, [1, None], [3, 4]]}, np.array([[np.nan, np.nan], [1, np.nan], [3, 4]])),
        ({"a": [True, None, False]}, np.array([1, np.nan, 0])),
        ({"a": [2**53 + 1, 0, 1]}, np.array([2**53 + 1, 0, 1])),
        (shaped("(3, 2, 1)", [[1, 2], [3, 4], [5, 6]]), np.arange(1, 7).reshape(3, 2, 1)),
    ],
)
def test_features(chunked, x, wanted):
    np.testing.assert_array_equal(gm.read(chunked(x=x)).columns_of("v")["x"], wanted, strict=True)


def test_the_index_of_a_data_frame_is_no_feature(chunked):
    import pandas as pd

    table = pa.Table.from_pandas(pd.DataFrame({"a": [1.0, 2, 3]}, index=[7, 3, 9]))
    assert gm.read(chunked(x=table)).columns_of("v")["x"].tolist() == [1, 2, 3]


@pytest.mark.parametrize("labels", [[1, None, 0], [1, np.nan, 0]])
def test_a_missing_class_is_minus_one(chunked, labels):
    info = {"label_properties": {"v": {"COLUMN_NAME": "x", "VALUE_COUNTS": {}}}}
    graph = gm.read(chunked(x={"x": labels}, graph_info=info))
    np.testing.assert_array_equal(graph.columns_of("v")["x"], np.array([1, -1, 0]), strict=True)
    assert graph.held_vertex_columns.named("labels") == ["x"]


@pytest.mark.parametrize("names", [("orig", "new"), ("node_str_id", "node_int_id")])
def test_raw_ids_go_by_their_new_id(chunked, names):
    graph = gm.read(chunked(ids=dict(zip(names, [["7", "007", "x"], [2, 0, 1]], strict=True))))
    assert graph.ids.tolist() == ["007", "x", "7"] and graph.edges()[0].tolist() == ["007", "7"]


@pytest.mark.parametrize("raw", [["a", "a", "b"], ["a", None, "b"]])
def test_raw_ids_that_cannot_serve_become_a_column(chunked, caplog, raw):
    graph = gm.read(chunked(ids={"orig": raw, "new": [0, 1, 2]}))
    assert graph.ids.tolist() == [0, 1, 2] and graph.columns_of("v")["raw_id"].tolist() == raw
    assert "repeated or missing" in caplog.text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"node_type": None}, "$.node_type is missing"),
        ({"node_type": ["v", "v"]}, "$.node_type[1] repeats 'v'"),
        ({"num_nodes_per_type": [3, 4]}, "$.num_nodes_per_type has 2 items, but needs 1"),
        ({"num_nodes_per_type": [-3]}, "$.num_nodes_per_type[0] must be a whole number"),
        ({"num_nodes_per_type": [10**15]}, "GiB of memory"),
        (
            {"num_edges_per_type": [3]},
            '$.edges["v:e:v"] has 2 rows in its files, but $.num_edges_per_type says 3',
        ),
        (
            {"num_nodes_per_type": [True]},
            "$.num_nodes_per_type[0] must be a whole number, 0 or more, not true",
        ),
        ({"node_type": "v"}, '$.node_type must be a list, not "v"'),
        ({"edge_type": ["v:e:v", "v:f:v"], "num_edges_per_type": None}, '$.edges["v:f:v"] is missing'),
        ({"node_data": {"v": {"a\0": entry("x.npy")}}}, '$.node_data.v["a\\u0000"] must be text without NUL'),
        ({"edge_type": ["v:e:w"]}, "$.edge_type[0] is 'v:e:w'"),
        ({"edge_data": {"v:f:v": {}}}, '$.edge_data["v:f:v"] is for a type that $.edge_type does not list'),
        ({"node_data": {"v": {"x": entry("no.npy")}}}, "$.node_data.v.x.data[0] names"),
        (
            {"node_data": {"v": {"x": entry("edges.csv")}}},
            "$.node_data.v.x.format.name must be parquet or numpy",
        ),
        (
            {"edge_data": {"v:e:v": {"x": entry("metadata.parquet") | {"data": ["edges.csv"]}}}},
            "not a readable Parquet",
        ),
        ({"x": np.ones(4)}, "$.node_data.v.x has 4 rows in its files, but its type has 3"),
        ({"x": np.array([{}, {}, {}])}, "x.npy: not a readable .npy file"),
        ({"x": np.array(["a", "b", "c"])}, "expected rows of numbers"),
        ({"x": {"a": ["a", "b", "c"]}}, "column 'a' holds string"),
        ({"x": {"a": [[1, 2], [3], [4, 5, 6]]}}, "row 2 has 1 values, but earlier rows have 2"),
        ({"x": {"a": [2**53 + 1, None, 1]}}, "9007199254740993"),
        ({"x": shaped("(4,)")}, "`shape` entry '(4,)' does not describe 3 rows"),
        ({"x": shaped("(len('abc'),)")}, "`shape` entry"),
        ({"x": pa.table({"a": [1, 2, 3]}, metadata={"pandas": "true"})}, "`pandas` entry is damaged"),
        ({"x": pa.table({"a": [1, 2, 3]}, metadata={"pandas": '{"index_columns": 1}'})}, "`pandas` entry"),
        ({"edges": b"src dst\n0 1\n2 1\n"}, "edges.csv, line 1: expected a source id"),
        ({"edges": b"0 1\n2 1 5\n"}, "edges.csv, line 2: expected 2 fields"),
        ({"edges": b"0 1\n2  %d\n" % (2**63 - 1)}, "line 2: the destination is 9223372036854775807"),
        ({"edges": b"0 1\n2  %d\n" % 2**63}, "edges.csv, line 2: expected"),
        ({"edges": b"0,1\n,2,1\n"}, "edges.csv, line 2: expected"),
        ({"edges": b"0 1\n\n2 3\n"}, "edges.csv, line 3: the destination is 3, but 'v' has 3 nodes"),
        ({"edges": {"a": [0, -1], "b": [1, 1]}}, "edges.parquet: in row 2 the source is -1"),
        ({"edges": {"a": [0, 2**32], "b": [1, 1]}}, "the source is 4294967296"),
        ({"edges": {"a": [0, None], "b": [1, 1]}}, "an edge has no source or no destination"),
        ({"edges": {"a": [0, 0.5], "b": [1, 1]}}, "two columns of integers"),
        ({"edges": {"a": [0, 1], "b": [1, 1], "c": [1, 1]}}, "two columns of integers"),
        ({"ids": {"orig": ["a", "b"], "new": [0, 1]}}, "map 2 ids, but 'v' has 3 nodes"),
        ({"ids": {"orig": ["a", "b", "c"], "new": [0, 1, 1]}}, "must be 0 to 2, once each"),
        ({"ids": {"orig": np.arange(3, dtype=np.float16), "new": [0, 1, 2]}}, "16-bit floats"),
        (
            {"ids": {"orig": pa.array([b"a", b"\xffve", b"c"]).view(pa.string()), "new": [0, 1, 2]}},
            "ids.parquet: not a readable Parquet",
        ),
        ({"node_data": {"v": {"\ud800": entry("x.npy")}}}, "node_data.v: the text is not valid Unicode"),
        ({"ids": {"a": [1, 2, 3]}}, "expected the columns orig and new"),
        ({"ids": pa.table([[0, 1, 2]] * 3, ["orig", "new", "new"])}, "expected the columns orig and new"),
        ({"node_data": {"v": {"x": entry("x" * 300 + ".npy")}}}, "x.npy, which is not there"),
    ],
)
def test_a_fault_is_named(chunked, arguments, message):
    with pytest.raises(gm.InputError) as error:
        gm.read(chunked(**arguments))
    assert message in str(error.value)


def test_row_counts_are_checked_by_file(chunked):
    folder = chunked()
    edit_json(folder / "metadata.json", lambda it: it["edges"]["v:e:v"].update(row_counts=[5]))
    with pytest.raises(gm.InputError, match=r"row_counts\[0\] says 5 rows, but .*edges.csv has 2"):
        gm.read(folder)


def test_damaged_metadata(chunked):
    folder = chunked()
    (folder / "metadata.json").write_text('{\n"graph_name": }')
    with pytest.raises(gm.InputError, match=r"metadata.json, line 2, column 15: not valid JSON"):
        gm.read(folder)


def test_counts_by_chunk_nulls_and_unknown_keys_are_accepted(chunked):
    folder = chunked(num_nodes_per_type=None, num_nodes_per_chunk=[[2, 1]], edge_data=None, note=[1])
    assert gm.read(folder).num_vertices == 3


def test_a_graph_file_is_read_and_dispatched_without_pydantic(tmp_path):
    script = (
        "import sys, graphmill as gm; gm.write_distdgl('e.txt', 'out', 2); print('pydantic' in sys.modules)"
    )
    (tmp_path / "e.txt").write_text("0 1\n1 2\n")
    assert run_python("-c", script, cwd=tmp_path).stdout == "False\n"


def test_the_updated_metadata_comes_first(chunked):
    folder = chunked(num_nodes_per_type=[4])
    shutil.copy(folder / "metadata.json", folder / "updated_row_counts_metadata.json")
    assert gm.read(chunked()).num_vertices == 4 and gm.read(folder / "metadata.json").num_vertices == 3


def test_no_output_replaces_a_file_of_the_folder(chunked, cli):
    folder = chunked()
    assert "is an input" in cli(f"convert {folder} {folder}/edges.csv", 2)
    assert (folder / "edges.csv").read_text() == "0 1\n2 1\n"


def test_the_example(data):
    assert_holds(gm.read(data / "distdgl/input"), load_case(data / "distdgl/input/metadata.json"))


def test_every_output_of_the_original(data):
    folders = sorted(data.glob("graphstorm/*/expected/*"))
    assert len(folders) == 8
    for folder in folders:
        graph, case = gm.read(folder), load_case(folder / "updated_row_counts_metadata.json")
        raw = {
            name: pq.read_table(folder / "raw_id_mappings" / name)["orig"].to_numpy() for name in case.counts
        }
        for name, pairs in case.edges.items():
            for found, kind, ids in zip(graph.edges_of(name), name.split(":")[::2], pairs.T, strict=True):
                assert found.tolist() == raw[kind][ids].tolist()
        for key, values in case.features.items():
            found = graph.columns_of(key.split("/")[0])[key.split("/")[1]]
            assert np.array_equal(*(np.nan_to_num(one, nan=-1).ravel() for one in (found, values))), key
    users = gm.read(data / "graphstorm/small_heterogeneous_graph/expected/gsprocessing-config").columns_of(
        "user"
    )
    assert users["gender"].dtype == np.int64 and sorted(users["gender"]) == [-1, 0, 0, 0, 1]
    assert users["age"].shape == (5,) and users["train_mask"].dtype == bool
