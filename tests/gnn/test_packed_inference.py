"""Kernels, models, the loader and the commands on packed rows, against the same on their decoded values."""

import tracemalloc

import numpy as np
import packed_workloads
import pytest
from devices import gpu  # noqa: F401
from gnn_reference import MODELS, MODES, assert_close, awkward_graph, features, reduce_rows, reference
from scipy import sparse

import graphmill as gm
from graphmill.graph.packed import PackedMatrix
from graphmill.operators.matrix import gemm as gemm_module

GRAPH = awkward_graph()
SIZE = GRAPH.num_vertices
METHODS = [step.method for step in gm.methods() if step.family == "quantize"]
slow = pytest.mark.slow


def prepared(*steps, width=11, x=None):
    graph = gm.prepare(GRAPH.with_columns(vertex={"x": features(SIZE, width) if x is None else x}), *steps)
    return graph, np.asarray(graph.vertex_columns["x"])


@pytest.fixture
def never_expanded(monkeypatch):
    """Call it once the references have been worked out."""
    return lambda: monkeypatch.setattr(PackedMatrix, "__array__", lambda *_, **__: pytest.fail("expanded"))


def check_sums(step, width):
    graph, x = prepared(f"quantize:{step}", width=width)
    (src, dst, weights), column = graph.to_coo(), graph.vertex_columns["x"]
    scale, bias = features(SIZE, 1)[:, 0], features(1, width)[0]
    for reduce in ("sum", "mean", "max"):
        assert_close(
            gm.gnn.spmm(gm.gnn.adjacency(graph), column, reduce), reduce_rows(x[src], dst, SIZE, reduce), 1e-5
        )
    expected = scale[:, None] * reduce_rows(x[src] * weights[:, None], dst, SIZE, "sum") + 2 * x + bias
    finish = {"scale": scale, "add": column, "add_factor": 2, "bias": bias, "activation": "relu"}
    for mode in ("fused", "mp"):
        found = gm.gnn.aggregate(gm.gnn.adjacency(graph, weighted=True), column, mode=mode, **finish)
        assert_close(found, np.maximum(expected, 0), 1e-5)


@pytest.mark.parametrize("step", ["affine", "sgquant"])
def test_aggregation_reads_packed_rows(step, threads, monkeypatch):
    monkeypatch.setattr("graphmill.operators.matrix.spmm._DECODED_FLOATS", 2000)
    monkeypatch.setattr("graphmill.gnn.passing.MESSAGE_FLOATS", 4000)
    check_sums(step, 11)


@slow
@pytest.mark.parametrize(
    ("step", "width"),
    [
        ("affine", 128),
        ("affine", 2003),
        ("affine,bits=4", 45),
        ("affine,bits=2", 7),
        ("affine,bits=1", 131),
        ("fp16", 64),
    ],
)
def test_aggregation_at_every_bit_width(step, width):
    check_sums(step, width)


def test_halves_are_summed_in_float32():
    graph = gm.Graph.from_edges(
        np.arange(1, 4097), np.zeros(4096, int), vertex_columns={"x": np.ones(4097, np.float16)}
    )
    column = gm.prepare(graph, "quantize:fp16").vertex_columns["x"]
    assert gm.gnn.spmm(gm.gnn.adjacency(graph), column)[0, 0] == 4096


def test_rows_of_a_huge_range_are_aggregated():
    graph = gm.Graph.from_edges([0, 1], [2, 0])
    column = gm.step("quantize:affine,bits=1").pack(x := np.float32([[-3e38, 3e38], [1, 2], [0, 0]]))
    np.testing.assert_array_equal(gm.gnn.spmm(gm.gnn.adjacency(graph), column), x[[1, 2, 0]])


@pytest.mark.parametrize("width", [1, 13, 64, 200])
@pytest.mark.parametrize("step", ["bigcn", "affine,bits=1"])
def test_binary_products_count_bits(step, width, monkeypatch):
    graph, x = prepared(f"quantize:{step}", width=width)
    weights = np.sign(features(width, 5)) * np.float32([1, 0.5, 0, 3, 7])
    monkeypatch.setattr(gemm_module, "_on_cpu", None)  # the product in floats
    assert_close(
        gm.gnn.gemm(graph.vertex_columns["x"], weights, bias=np.ones(5)), x.astype(float) @ weights + 1, 1e-5
    )


def test_a_product_goes_a_block_at_a_time():
    column, weights = gm.step("quantize:affine").pack(features(20_000, 300)), features(300, 4)
    scale, add = features(20_000, 1)[:, 0], features(20_000, 4)
    expected = scale[:, None] * (np.asarray(column, np.float64) @ weights) + add
    assert_close(gm.gnn.gemm(column, weights, scale=scale, add=add), expected)
    tracemalloc.start()
    gm.gnn.gemm(column, weights)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * column.size / 8


def check_model(name, graph, x, expanded=None, **settings):
    for hidden in (4, 16):  # narrower and wider than the features
        model = gm.gnn.random_model(name, 11, hidden=hidden, outputs=3, **settings)
        expected = reference(model, graph, x)
        if expanded:
            expanded()
        for mode in MODES:
            assert_close(model(graph, mode=mode), expected)


@pytest.mark.parametrize("name", MODELS)
def test_models_never_expand_the_matrix(name, never_expanded):
    check_model(name, *prepared("quantize:affine", "reorder:dbg"), never_expanded)


@slow
@pytest.mark.parametrize("method", METHODS)
def test_every_method_with_every_model(method, never_expanded):
    graph, x = prepared("reorder:random", f"quantize:{method}")
    for name, settings in [*((name, {}) for name in MODELS), ("gin", {"aggregation": "max"})]:
        check_model(name, graph, x, never_expanded, **settings)


@slow
@pytest.mark.parametrize(
    "chain",
    [
        ["quantize:fp16", "quantize:exact,projection=4"],
        ["quantize:affine", "partition:hash"],
        ["partition:hash", "quantize:dbq"],
        ["reorganize:grid,intervals=3", "quantize:affine"],
        ["quantize:affine", "reconstruct:hag"],
        ["quantize:affine", "sample:sage,fanouts=-1/-1"],
        ["sample:sage,fanouts=-1/-1", "quantize:bifeat-sq"],
    ],
    ids="+".join,
)
def test_chains(chain):
    for name in ("gcn", "gin", "sage"):
        check_model(name, *prepared(*chain))


@pytest.mark.parametrize("step", ["affine", "dbq", "bifeat-sq"])
def test_normalising_changes_only_scales(step, never_expanded):
    graph, x = prepared(f"quantize:{step}", "reorder:dbg")
    model = gm.gnn.random_model("gcn", 11, hidden=4, outputs=3, normalize_features=True)
    x = x - x.min()
    never_expanded()
    assert_close(model(graph), reference(model, graph, x / np.maximum(x.sum(axis=1, keepdims=True), 1)))


def test_features_beside_a_quantize_step_are_quantized_too(caplog):
    graph, own = prepared("quantize:affine,bits=2")
    other, model = features(SIZE, 11, 0.6, seed=5), gm.gnn.random_model("gcn", 11, hidden=4, outputs=3)
    for given in (graph.vertex_columns["x"], gm.gnn.Features(graph.vertex_columns["x"]), "x"):
        assert_close(model(graph, given), reference(model, graph, own))
    assert not caplog.text
    expected = reference(model, graph, gm.step("quantize:affine,bits=2").pack(other))
    for given in (other, sparse.csr_array(other), gm.gnn.Features(other)):
        assert_close(model(graph, given), expected)
    assert_close(model(graph.with_columns(vertex={"z": other}), "z"), expected)
    assert "go through quantize:affine" in caplog.text


def test_the_loader_decodes_only_its_rows(never_expanded):
    graph, x = prepared("quantize:sgquant", "reorder:dbg")
    never_expanded()
    batches = list(gm.Loader(graph, "sage", fanouts=[3], batch_size=100))
    assert len(batches) == 3
    for batch in batches:
        np.testing.assert_array_equal(batch.features, x[graph.positions(batch.ids)])


def test_a_graph_of_neighbours_cannot_follow_a_layout():
    for earlier in ("reorganize:grid", "partition:hash"):
        with pytest.raises(gm.InputError, match=r"cannot follow|must come before"):
            prepared(earlier, "quantize:binary-dgcnn")


@pytest.mark.parametrize("source", ["x.npy", "x.npz", "a,b", "store"])
def test_the_commands_quantize_the_features_that_they_are_given(source, cli, tmp_path):
    x, model = features(SIZE, 11, 0.6), gm.gnn.random_model("gcn", 11, hidden=4, outputs=3)
    gm.write(GRAPH.with_columns(vertex={"a": x[:, :5], "b": x[:, 5:]}), tmp_path / "g.gm")
    np.save(tmp_path / "x.npy", x)
    sparse.save_npz(tmp_path / "x.npz", sparse.csr_array(x))
    model.save(tmp_path / "w.safetensors")
    step, flags = gm.step("quantize:affine,bits=2"), "--prep quantize:affine,bits=2 --features"
    if source == "store":
        cli(f"prep g.gm {flags} x.npz -o h.gm")
    graph = "h.gm" if source == "store" else f"g.gm {flags} {source}"
    cli(f"infer gcn {graph} --weights w.safetensors -o out.csv")
    rows = np.hstack([step.pack(part) for part in np.hsplit(x, [5] if source == "a,b" else 1)])
    found = np.loadtxt(tmp_path / "out.csv", np.float32, delimiter=",", skiprows=1)[:, 1:]
    assert_close(found, reference(model, GRAPH, rows))


@slow
def test_compare_shows_accuracy_and_bytes(cli, tmp_path):
    x, model = features(SIZE, 4000), gm.gnn.random_model("gcn", 4000, hidden=4, outputs=3)
    model.origin = {}
    labels = model(GRAPH, x).argmax(axis=1)
    gm.write(GRAPH.with_columns(vertex={"y": labels}), tmp_path / "g.gm")
    np.save(tmp_path / "x.npy", x)
    model.save(tmp_path / "w.safetensors")
    line = "infer gcn g.gm --features x.npy --weights w.safetensors --prep quantize:affine,bits=1"
    found = cli(f"{line} --compare --json")["comparison"]
    assert found["baseline_accuracy"] == 1 and found["accuracy_change"] < 0
    assert found["memory_saved_bytes"] > x.nbytes / 3


@slow
def test_inference_under_a_memory_limit(tmp_path):
    graph, x = prepared("quantize:affine", "reorganize:grid", width=6000)  # 7 MB as float32
    gm.write(graph, tmp_path / "g.gm")
    model = gm.gnn.random_model("gcn", 6000, hidden=4, outputs=3)
    assert_close(model(gm.read(tmp_path / "g.gm", memory_limit="5M")), reference(model, graph, x))


@slow
@pytest.mark.parametrize("name", packed_workloads.WORKLOADS)
def test_the_kernels_on_a_gpu(name, gpu):  # noqa: F811
    with gm.on_device(gpu):
        packed_workloads.WORKLOADS[name]()


@slow
@pytest.mark.parametrize("step", ["affine", "affine,bits=1", "fp16", "sgquant"])
def test_models_on_a_gpu(step, gpu, never_expanded, caplog):  # noqa: F811
    graph, x = prepared(f"quantize:{step}")
    with gm.on_device(gpu):
        for name, settings in [("gcn", {}), ("gin", {"aggregation": "max"}), ("sage", {}), ("gat", {})]:
            check_model(name, graph, x, never_expanded, **settings)
    assert ("the host decodes" in caplog.text) == (step == "sgquant")
