"""A packed matrix as a vertex column: derived graphs, typed graphs and the store."""

import json
import pickle
import struct
from pathlib import Path

import numpy as np
import pytest
from gnn_reference import awkward_graph, features
from support import assert_written_as_released, edges_of, run_python
from xxhash import xxh3_64_intdigest

import graphmill as gm

RELEASED = Path(__file__).parent.parent / "fixtures" / "version4.gm"
PLAIN = awkward_graph(60, 300).with_columns(vertex={"x": features(60, 21), "y": np.arange(60)})
KINDS = ["affine,bits=2", "fp16", "exact,projection=5", "dbq,bits=4", "bifeat-vq,centers=8,width=4"]


def assert_packed(column, expected):
    assert isinstance(column, gm.PackedMatrix)
    np.testing.assert_allclose(column, expected, atol=1e-6)


def test_indexing_decodes_as_numpy_would_index():
    column = gm.prepare(PLAIN, "quantize:sgquant").vertex_columns["x"]
    whole, mask = np.asarray(column), np.arange(60) % 3 == 0
    for index in [
        3,
        -1,
        slice(50, 5, -7),
        [4, -2, 4],
        [],
        mask,
        (2, 3),
        (slice(3), [1, 2]),
        ([1, 2], [3, 4]),
        ...,
    ]:
        np.testing.assert_array_equal(column[index], whole[index], strict=True)
    for index in (60, [0, -61], mask[1:]):
        with pytest.raises(IndexError):
            column[index]
    assert (column == whole).all() and (column * 2).dtype == np.float32


@pytest.mark.parametrize("step", KINDS)
def test_a_column_stays_packed_in_derived_graphs_pickles_and_stores(step, tmp_path):
    graph = gm.prepare(PLAIN, f"quantize:{step}")
    column = graph.vertex_columns["x"]
    assert graph.history[-1].counts == {"bytes_before": 4 * 60 * 21, "bytes_after": column.nbytes}
    reordered = gm.prepare(graph, "reorder:random")
    derived = [
        graph.subgraph(graph.ids[5:40:3]),
        graph.drop_isolated(),
        graph.to_undirected(merge="min"),
        reordered.relabel(),
    ]
    derived += [
        gm.prepare(graph, "partition:hash"),
        PLAIN.with_columns(vertex={"x": column}),
        graph.subgraph([]),
    ]
    for one in derived:
        gm.write(one, tmp_path / "g.gm")
        for copy in (one, gm.read(tmp_path / "g.gm"), pickle.loads(pickle.dumps(one))):
            assert_packed(copy.vertex_columns["x"], np.asarray(column)[copy.vertex_columns["y"]])
    assert derived[0].vertex_columns["x"].nbytes < column.nbytes


def test_other_tools_get_the_values(tmp_path):
    graph = gm.prepare(PLAIN, "quantize:affine")
    rows = np.asarray(graph.vertex_columns["x"]).tolist()
    assert graph.to_arrow()[1]["x"].to_pylist() == rows
    assert [x for _, x in graph.to_networkx().nodes(data="x")] == rows
    assert gm.describe(graph)["vertex_columns"] == ["x", "y"]


def typed():
    return gm.HeteroGraph.from_types(
        {"user": range(30), "tag": ["a", "b"], "item": range(20)},
        {("user", "buys", "item"): (np.arange(90) % 30, np.arange(90) ** 2 % 20)},
        vertex_columns={
            "user": {"x": features(30, 9), "age": np.arange(30.0)},
            "item": {"x": features(20, 13)},
        },
    )


@pytest.mark.parametrize("step", ["affine", "sgquant,bits=8/8"])
def test_each_type_is_packed_at_its_own_width(step, tmp_path):
    graph = gm.prepare(typed(), f"quantize:{step}", "reorder:random")
    assert [graph.columns_of(name)["x"].shape for name in ("user", "item")] == [(30, 9), (20, 13)]
    assert not graph.columns_of("tag") and isinstance(graph.columns_of("user")["age"], np.ndarray)
    whole = np.asarray(graph.vertex_columns["x"])
    np.testing.assert_allclose(whole, typed().vertex_columns["x"], atol=0.02)
    added = typed().with_columns(vertex={"x": graph.vertex_columns["x"]})
    for one in (graph, graph.relabel(), graph.drop_isolated(), graph.homogeneous(), added):
        gm.write(one, tmp_path / "g.gm")
        for copy in (gm.read(tmp_path / "g.gm"), pickle.loads(pickle.dumps(one))):
            assert_packed(copy.vertex_columns["x"], whole[graph.positions(copy.ids)])
    model = gm.gnn.random_model("sage", 14, outputs=3)
    expected = model(typed(), np.c_[whole, typed().vertex_columns["age"]])
    np.testing.assert_allclose(model(graph, ["x", "age"]), expected, atol=1e-4)
    with pytest.raises(gm.InputError, match="homogeneous"):
        gm.prepare(typed(), "quantize:binary-dgcnn")


def test_a_store_of_version_4_opens_whole(tmp_path):
    graph, x = gm.read(RELEASED), [[0, 1, 3], [2, 2, 2], [-4, 8, 0]]
    assert edges_of(graph) == [("a", "b"), ("c", "b")]
    columns = {name: np.asarray(column).tolist() for name, column in graph.vertex_columns.items()}
    assert [columns[name] for name in ("affine", "half", "mixed", "indexed")] == [x] * 4
    np.testing.assert_allclose(columns["projected"], np.outer(np.dot(x, [1, -1, 1]), [1, -1, 1]))
    assert graph.vertex_columns["affine"].codes.tolist() == [[0b110100], [0], [0b011100]]
    for limit in (None, "4M"):
        gm.write(gm.read(RELEASED, memory_limit=limit), tmp_path / "g.gm")
        assert_written_as_released(tmp_path / "g.gm", RELEASED)


def test_a_store_with_no_packed_column_left_is_of_an_older_version(tmp_path):
    plain = gm.grid(2).with_columns(vertex={"x": np.ones((4, 2))})
    gm.write(gm.prepare(plain, "quantize:fp16").with_columns(vertex={"x": np.ones(4)}), tmp_path / "g.gm")
    assert (tmp_path / "g.gm").read_bytes()[8] == 1


def released_with(change):
    """With a changed manifest, under a checksum that fits it."""
    whole = RELEASED.read_bytes()
    start = len(whole) - 24 - struct.unpack("<Q", whole[-24:-16])[0]
    change(manifest := json.loads(whole[start:-24]))
    text = json.dumps(manifest).encode()
    return whole[:start] + text + struct.pack("<QQ", len(text), xxh3_64_intdigest(text)) + whole[-8:]


@pytest.mark.parametrize(
    ("name", "path", "value"),
    [
        ("affine", "settings/bits", 3),
        ("affine", "settings/bits", 8),
        ("affine", "settings/width", 900),
        ("affine", "settings/width", -1),
        ("affine", "kind", "joined"),
        ("affine", "parts/scales/shape", [2, 3]),
        ("affine", "parts/codes/shape", [1, 3]),
        ("indexed", "settings/bits", 5),
        ("indexed", "parts/codebook/shape", [2, 2, 3]),
        ("mixed", "settings/width", 2),
        ("mixed", "parts/owners/dtype", "|i1"),
        ("projected", "settings/width", 4),
    ],
)
def test_parts_that_do_not_fit_each_other_are_refused(name, path, value, read):
    def change(manifest):
        entry, (*keys, last) = manifest["vertex_columns"][name], path.split("/")
        for key in keys:
            entry = entry[key]
        entry[last] = value

    with pytest.raises(gm.InputError, match="the store is damaged"):
        read(released_with(change), "g.gm")


def test_changed_codes_are_refused(read, tmp_path):
    graph = gm.prepare(PLAIN, "quantize:affine")
    gm.write(graph, tmp_path / "g.gm")
    codes = graph.vertex_columns["x"].codes.tobytes()
    with pytest.raises(gm.InputError, match="its data has changed"):
        read((tmp_path / "g.gm").read_bytes().replace(codes, codes[::-1]), "h.gm")


@pytest.mark.parametrize("step", [*KINDS, "bigcn", "degree-quant", "bifeat-sq"])
def test_a_memory_limit_changes_no_code(step, tmp_path):
    gm.write(PLAIN, tmp_path / "g.gm")
    gm.write(gm.prepare(gm.read(tmp_path / "g.gm", memory_limit="4M"), f"quantize:{step}"), tmp_path / "h.gm")
    for limit in (None, "4M"):
        columns = gm.read(tmp_path / "h.gm", memory_limit=limit).vertex_columns
        assert_packed(columns["x"], gm.prepare(PLAIN, f"quantize:{step}").vertex_columns["x"])
        assert columns["y"].tolist() == list(range(60))


REPORTS_PEAK = """
import atexit, re, sys
from graphmill.cli.main import main
peak = lambda: re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
atexit.register(lambda: print(peak(), file=sys.stderr))
main()
"""


@pytest.mark.slow
def test_a_large_matrix_is_packed_and_used_in_a_small_part_of_its_size(tmp_path):
    def run(line):
        done = run_python("-c", REPORTS_PEAK, *line.split(), "--threads", 2, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        return int(done.stderr.split()[-1]) / 1024

    def peaks(rows):
        gm.write(gm.Graph.from_edges(np.arange(rows), np.arange(rows) // 2), tmp_path / "g.gm")
        x = np.lib.format.open_memmap(tmp_path / "x.npy", "w+", np.float32, (rows, 1024))
        x[:], x[-1] = np.resize(features(100, 1024), x.shape), np.arange(1024) % 256
        x.flush()
        found = [run(line) for line in lines]
        for name in ("a", "b", "c"):
            assert gm.read(tmp_path / f"{name}.gm").vertex_columns["x"][-1].tolist() == x[-1].tolist()
        return np.array(found)

    lines = [
        "prep g.gm --features x.npy -o float.gm",
        "prep g.gm --features x.npy --prep quantize:affine -o a.gm",
        "prep float.gm --prep quantize:fp16 -o b.gm",
        "prep float.gm --prep quantize:sgquant --memory-limit 24M -o c.gm",
        "infer gcn a.gm --hidden 8",
    ]
    peaks(200)  # compiling takes memory of its own
    own = peaks(200)
    grown = peaks(100_000) - own  # 391 MiB as float32, and 98 in 8 bits
    assert (grown < [40, 40, 40, 24, 50]).all(), grown


@pytest.mark.parametrize("limit", ["", "--memory-limit 16M"])
@pytest.mark.parametrize("step", ["affine,bits=2", "dbq"])
def test_the_parts_of_a_partition_stay_packed(step, limit, cli, tmp_path):
    graph = gm.prepare(PLAIN, f"quantize:{step}")
    gm.write(graph, tmp_path / "g.gm")
    cli(f"partition g.gm --method hash --parts 2 -o parts {limit}")
    for number in range(2):
        columns = gm.read(tmp_path / "parts" / f"part-{number}.gm").vertex_columns
        assert_packed(columns["x"], graph.vertex_columns["x"][columns["y"]])


@pytest.mark.parametrize(("step", "part"), [("affine", "scales"), ("bifeat-sq", "codebook")])
def test_scales_that_are_not_finite_are_refused(step, part, tmp_path):
    column = gm.step(f"quantize:{step}").pack(features(60, 5))
    damaged = column._with(**{part: np.full_like(column.parts[part], np.nan)})
    gm.write(PLAIN.with_columns(vertex={"x": damaged}), tmp_path / "g.gm")
    for limit in (None, "4M"):
        with pytest.raises(gm.InputError, match=r"damaged: .* not finite"):
            gm.read(tmp_path / "g.gm", memory_limit=limit).vertex_columns["x"]


@pytest.mark.parametrize("limit", [None, "4M"])
def test_a_packed_edge_column_is_refused(limit, read):
    def move(manifest):
        manifest["edge_columns"]["e"] = manifest["vertex_columns"].pop("half")

    with pytest.raises(gm.InputError, match="other than a vertex column"):
        read(released_with(move), "g.gm", memory_limit=limit)
