"""JSON and HDF5 tables, and split files: against Python's json module and the arrays that were saved."""

import gzip
import json
import pickle
import sys

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from construct.built_graph import edge_entry, feature, node_entry, write_inputs
from hypothesis import given, settings
from hypothesis import strategies as st

import graphmill as gm
from graphmill.construct.plan import CustomSplit, EdgeInput, EdgeTable, InputTable, Label, NodeTable, Plan
from graphmill.construct.sources import Sources
from graphmill.construct.storage import Prefix
from graphmill.construct.tables import hdf5, json_lines
from graphmill.construct.tables.files import FAULT, ORIGIN
from graphmill.construct.tables.reading import Inputs
from graphmill.errors import InputError, MissingExtraError


def table_of(reading):
    pieces = pickle.loads(pickle.dumps(reading.pieces))
    return pa.Table.from_batches([block() for piece in pieces for block in piece()], reading.schema)


def read(folder, format, *columns):
    """The columns, and under "place" the file and the line or row."""
    inputs = Inputs(Prefix.of(folder))
    table = table_of(inputs.open(InputTable(format, ("*",)), {name: name for name in columns}))
    places = [
        " ".join(f"{key} {one}" for key, one in inputs.place(origin).items())
        for origin in table[ORIGIN].to_pylist()
    ]
    return table.drop_columns([ORIGIN, FAULT]).append_column("place", pa.array(places, pa.string()))


@pytest.fixture(params=[5, 1 << 20], ids=["small-blocks", "one-block"])
def read_json(request, file, monkeypatch):
    monkeypatch.setattr(json_lines, "BLOCK_BYTES", request.param)
    return lambda content, *columns: read(file(content, "t").parent, "json", *columns or "x")


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["1", str(2**63 - 1), "null", "-3"], [1, 2**63 - 1, None, -3]),
        (["1", str(2**64 + 1)], ["1", str(2**64 + 1)]),
        (["1", "2.5", "1e2", "-Infinity"], [1.0, 2.5, 100.0, -np.inf]),
        (["0.50", str(2**53 + 1)], ["0.50", str(2**53 + 1)]),
        (["1", str(2**53 + 1), "0.5"], ["1", str(2**53 + 1), "0.5"]),
        (["0.5", "1e300"], [0.5, 1e300]),
        (["1", "NaN", "2"], [1, None, 2]),
        (['"a"', "NaN", '"NaN"'], ["a", None, "NaN"]),
        (['"007"', "7", "1.10", "true"], ["007", "7", "1.10", "true"]),
        (["null", "true", "false"], [None, True, False]),
        (["1", "true"], ["1", "true"]),
        (['"2024-02-01"', '"2024-02-01 10:00:00"'], ["2024-02-01", "2024-02-01 10:00:00"]),
        (["null", "null"], [None, None]),
        (["[]", "[1, null]", "null", "[0.5]", "NaN"], [[], [1.0, None], None, [0.5], None]),
        (["[1]", '["a"]'], [["1"], ["a"]]),
    ],
)
def test_json_values_are_kept(read_json, written, expected):
    table = read_json("".join(f'{{"other": {{"x": [[1], 2]}}, "x": {one}}}\n' for one in written))
    assert repr(table["x"].to_pylist()) == repr(expected)


@pytest.mark.parametrize(
    "saved",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace('"x"', '"X"').encode(),
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_json_rows_know_their_line(read_json, saved):
    table = read_json(saved('{"x": 1}\n{"x": 2}\n\n \n{}\n{"y": "é", "x": 3}'), "x", "y")
    assert table.to_pydict() == {
        "x": [1, 2, None, 3],
        "y": [None, None, None, "é"],
        "place": [f"file t line {line}" for line in (1, 2, 5, 6)],
    }


def test_json_parts_share_one_type(tmp_path):
    for name, text in enumerate(['{"x": 1}', "", '{"y": 1}', '{"x": 0.5}']):
        (tmp_path / str(name)).write_text(text)
    assert read(tmp_path, "json", "x")["x"].to_pylist() == [1.0, None, 0.5]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        ('{"y": 1}', "no column 'x' among 'y'"),
        ('[{"x": 1}, {"x": 2}]', "line 1.* is an array, not an object; write one row on each line"),
        ('[\n{"x": 1}\n]', "line 1.* is not JSON .*; write one row on each line"),
        ('{"x": 1}\n{"x": 2', "line 2.* is not JSON"),
        ('{"x": 1}\nnull\n', "line 2.* is a bare value"),
        ('{"x": 1}\n{"x": 1, "x": 2}\n', "line 2.* has a key twice"),
        ('{"x": 1}\n{"x": [1]}\n', "line 2.*'x' is a list in some rows"),
        ('{"x": [1]}\n{"x": [[1]]}\n', "line 2.*'x' holds an object or a list of lists"),
        ('{"x": {"a": 1}}', "line 1.*'x' holds an object"),
        (b'{"x": "a"}\n{"x": "\xe9"}\n', "line 2.* is not UTF-8"),
        ('{"x": "a"}\n{"x": "\\ud800"}\n', "which is not text"),
        pytest.param('{"x": ' + "[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_unusable_json(read_json, content, message):
    with pytest.raises(InputError, match=message):
        read_json(content)


_ROW = {
    "whole": st.integers(-(2**63), 2**63 - 1),
    "real": st.floats(allow_nan=False),
    "text": st.text(),
    "vector": st.lists(st.none() | st.floats(allow_nan=False, width=32), max_size=3),
}


@settings(max_examples=60, deadline=None)
@given(st.fixed_dictionaries(_ROW), st.lists(st.fixed_dictionaries({}, optional=_ROW)), st.integers(1, 300))
def test_any_json_rows_read_as_they_were_written(tmp_path_factory, whole_row, others, block):
    folder, rows = tmp_path_factory.mktemp("rows"), [whole_row, *others]
    (folder / "t").write_text("\n".join(json.dumps(row, ensure_ascii=False) for row in rows), "utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_lines, "BLOCK_BYTES", block)
        table = read(folder, "json", *_ROW).drop_columns("place")
    assert table.to_pylist() == [{name: row.get(name) for name in _ROW} for row in rows]


def save_hdf5(path, **datasets):
    with h5py.File(path, "w") as root:
        for name, values in datasets.items():
            root[name] = values


@pytest.mark.parametrize(
    ("stored", "kind", "expected"),
    [
        (np.array([2**53 + 1], ">i8"), pa.int64(), [2**53 + 1]),
        (np.array([2**63 - 1], "u8"), pa.int64(), [2**63 - 1]),
        (np.array([1, 2**63], "u8"), pa.string(), ["1", str(2**63)]),
        (np.array([True, False]), pa.bool_(), [True, False]),
        (np.array(["é".encode(), b"abc"]), pa.string(), ["é", "abc"]),
        (np.array(["é", ""], h5py.string_dtype()), pa.string(), ["é", ""]),
        (np.array([[0.5, 1], [2, 3]], "f4"), pa.list_(pa.float32()), [[0.5, 1], [2, 3]]),
        (np.array([[0.5], [2]], "f2"), pa.list_(pa.float32()), [[0.5], [2]]),
        (np.array([[b"a", b"b"]]), pa.list_(pa.string()), [["a", "b"]]),
        (np.zeros((0, 2)), pa.list_(pa.float64()), []),
    ],
)
def test_hdf5_values_are_kept(tmp_path, stored, kind, expected):
    save_hdf5(tmp_path / "t", **{"group/x": stored, "unused": np.zeros((9, 1, 1))})
    column = read(tmp_path, "hdf5", "group/x")["group/x"]
    assert (column.type, column.to_pylist()) == (kind, expected)


def test_hdf5_is_read_in_pieces_and_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(hdf5, "PIECE_BYTES", 200)
    monkeypatch.setattr(hdf5, "BATCH_BYTES", 70)
    matrix = np.arange(102, dtype="f4").reshape(-1, 2)
    save_hdf5(tmp_path / "1", id=np.arange(50, dtype="i4"), x=matrix[:50])
    save_hdf5(tmp_path / "2", id=[2**40], x=matrix[50:])
    table = read(tmp_path, "hdf5", "id", "x")
    assert max(map(len, table["id"].chunks)) < 10
    assert table.to_pydict() == {
        "id": [*range(50), 2**40],
        "x": matrix.tolist(),
        "place": [*(f"file 1 row {row + 1}" for row in range(50)), "file 2 row 1"],
    }


def virtual(root, other):
    layout = h5py.VirtualLayout((2,), "i8")
    layout[:] = h5py.VirtualSource(other, "x", (2,))
    root.create_virtual_dataset("x", layout)


@pytest.mark.parametrize(
    ("add", "message"),
    [
        (lambda root, _: None, "no column 'x' among 'id'"),
        (lambda root, _: root.update(x=[1, 2, 3]), "'id' has 2, 'x' has 3"),
        (lambda root, _: root.update(x=np.zeros((2, 2, 2))), "'x' has 3 dimensions"),
        (lambda root, _: root.update(x=1), "'x' has 0 dimensions"),
        (lambda root, _: root.update(x=[1j, 2j]), "'x' holds complex128"),
        (lambda root, _: root.update(x=np.array([b"\xe9", b"a"])), "'x' does not fit string"),
        (lambda root, _: root.create_group("x"), "'x' is not a dataset"),
        (lambda root, other: root.update(x=h5py.ExternalLink(other, "x")), "'x' is a link"),
        (
            lambda root, other: root.update(far=h5py.ExternalLink(other, "/"), x=h5py.SoftLink("/far/x")),
            "'x' is a link",
        ),
        (lambda root, other: root.create_dataset("x", 2, "i8", external=other), "in other files"),
        (virtual, "in other files"),
    ],
)
def test_unusable_hdf5(tmp_path, add, message):
    save_hdf5(tmp_path / ".other", x=[1, 2])
    with h5py.File(tmp_path / "t", "w") as root:
        root["id"] = [1, 2]
        add(root, str(tmp_path / ".other"))
    with pytest.raises(InputError, match=message):
        read(tmp_path, "hdf5", "id", "x")


@pytest.mark.parametrize("kept", [0, 7, 900, -9])
def test_hdf5_that_was_cut_short(tmp_path, kept):
    save_hdf5(tmp_path / "t", x=np.arange(100))
    (tmp_path / "t").write_bytes((tmp_path / "t").read_bytes()[:kept])
    with pytest.raises(InputError, match="t: cannot be read as HDF5"):
        read(tmp_path, "hdf5", "x")


def test_hdf5_names_its_extra(tmp_path, monkeypatch):
    save_hdf5(tmp_path / "t", x=[1])
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(MissingExtraError, match=r"graphmill\[hdf5\]"):
        read(tmp_path, "hdf5", "x")


@pytest.mark.parametrize("engine", ["duckdb", pytest.param("spark", marks=pytest.mark.slow)])
def test_a_graph_is_built_from_json_and_hdf5(tmp_path, engine):
    ids, matrix = [2**64 - 1, 5, 2**63], np.arange(6, dtype="f4").reshape(3, 2) / 7
    edges = "".join(json.dumps({"src": src, "dst": 5}) + "\n" for src in (ids[0], ids[2]))
    write_inputs(
        tmp_path,
        {"e.json": edges},
        nodes=[node_entry("n", {"format": "hdf5", "files": ["n.h5"]}, features=[feature("x")])],
        edges=[edge_entry("n:to:n", {"format": "json", "files": ["e.json"]})],
    )
    save_hdf5(tmp_path / "n.h5", id=np.array(ids, "u8"), x=matrix)
    gm.build(tmp_path / "config.json", tmp_path / "out", engine=engine)
    metadata = json.loads((tmp_path / "out" / "metadata.json").read_text())

    def saved(entry):
        return pq.read_table([str(tmp_path / "out" / name) for name in entry["data"]])

    (nodes,), (edges,) = metadata["node_data"].values(), metadata["edges"].values()
    assert saved(nodes["x"])[0].to_pylist() == matrix.tolist()
    assert [column.to_pylist() for column in saved(edges)] == [[0, 2], [1, 1]]


def split_ids(folder, files, columns=(), of_edges=False):
    write_inputs(folder, {"table": "a,b,y\n1,2,0\n", **files})
    source = InputTable("csv", ("table",))
    label = Label("classification", "y", CustomSplit(tuple(files), (), (), columns))
    if of_edges:
        plan = Plan(
            (), (EdgeTable("n:to:n", (), (label,), "", "n", "to", "n", (EdgeInput(source, ("a", "b")),)),)
        )
    else:
        plan = Plan((NodeTable("n", (), (label,), "", source, ("a",)),), ())
    opened = Sources(plan, Inputs(Prefix.of(folder))).split(label, list(files))
    return table_of(opened.reading).select(list(opened.ids)).to_pydict()


@pytest.mark.parametrize(
    ("files", "options", "expected"),
    [
        ({"s.json": f"1\n{2**53 + 1}\n"}, {}, {"raw0": [1, 2**53 + 1]}),
        ({"s.JSON": '"a"\n', "t.json": "7"}, {"columns": ("unused",)}, {"raw0": ["a", "7"]}),
        ({"s.json": ""}, {}, {"raw0": []}),
        ({"s.json": '[1, "a"]\n[2, "b"]\n'}, {"of_edges": True}, {"raw0": [1, 2], "raw1": ["a", "b"]}),
        ({"s.csv": "other,id\n1,a\n"}, {"columns": ("id",)}, {"raw0": ["a"]}),
        ({"s": {"id": [3]}}, {"columns": ("id",)}, {"raw0": [3]}),
    ],
)
def test_split_files_are_read_by_their_suffix(tmp_path, files, options, expected):
    assert split_ids(tmp_path, files, **options) == expected


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({"s.json": "[1, 2, 3]"}, {}, "3 values, not 1; write one row on each line"),
        ({"s.json": "[1, 2]\n3"}, {"of_edges": True}, "line 2.* 1 value, not 2"),
        ({"s.parquet": {"id": [1]}}, {}, 'give "column"'),
        ({"s.json": "1", "t.parquet": {"id": [1]}}, {}, "json and parquet"),
    ],
)
def test_unusable_split_files(tmp_path, files, options, message):
    with pytest.raises(InputError, match=message):
        split_ids(tmp_path, files, **options)
