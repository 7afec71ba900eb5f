"""Kernels, models, the loader and the commands on packed rows, against the same on their decoded values."""

import tracemalloc

import export_cases
import gpu_tools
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


def test_a_column_that_the_step_left_out_stays_exact():
    x, model = features(SIZE, 11), gm.gnn.random_model("gcn", 11, hidden=4, outputs=3)
    graph = GRAPH.with_columns(vertex={"a": x[:, :5], "b": x[:, 5:]})
    graph = gm.prepare(graph, "quantize:affine,bits=1,column=a")
    expected = reference(model, graph, np.c_[graph.vertex_columns["a"][:], x[:, 5:]])
    assert_close(model(graph, ["a", "b"]), expected)


def trained_to_round(name, keys, width=11):
    """With the keys that training after a quantize step adds."""
    plain = gm.gnn.random_model(name, width, hidden=8, outputs=3)
    added = {f"quantized.{key}": np.float32(value) for key, value in keys.items()}
    return type(plain)(dict(plain.weights) | added)


@pytest.mark.parametrize(("step", "bits"), [("bigcn", 1), ("degree-quant,bits=4", 4)])
def test_a_model_packs_each_column_and_type_as_the_step_did(step, bits, caplog):
    x, model = features(SIZE, 11), trained_to_round("gcn", {"features": (bits, 0)})
    x[:, 5:] *= 30
    x[100:] += 2
    ends = np.arange(900) % 100, np.arange(900) ** 2 % (SIZE - 100)
    typed = gm.HeteroGraph.from_types(
        {"user": range(100), "item": range(SIZE - 100)},
        {("user", "buys", "item"): ends},
        vertex_columns={"user": {"x": x[:100, :7]}, "item": {"x": x[100:]}},
    )
    for graph, names, matrix in [
        (GRAPH.with_columns(vertex={"a": x[:, :5], "b": x[:, 5:]}), ["a", "b"], None),
        (typed, ["x"], None),
        (typed.with_columns(vertex={"x": x}), ["x"], x),
    ]:
        expected = model(gm.prepare(graph, f"quantize:{step},column={'/'.join(names)}"), names)
        assert_close(model(graph, names if matrix is None else matrix), expected)
    assert "trained on packed features" in caplog.text


def test_a_model_of_the_nearest_neighbours_refuses_the_codes_alone():
    model = trained_to_round("gcn", {"features": (1, 3)})
    assert model(prepared("quantize:binary-dgcnn,k=3")[0]).shape == (SIZE, 3)
    with pytest.raises(gm.InputError, match="binary-dgcnn,k=3"):
        model(prepared("quantize:binary-dgcnn,k=0")[0])


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(
    ("step", "keys"),
    [
        ("bigcn", {"features": (1, 0), "rows.1": (1, 0, 0)}),
        ("degree-quant,bits=4", {"features": (4, 0), "rows.1": (4, 0, 0.125)}),
    ],
)
def test_layer_by_layer_inference_rounds_the_same_rows(name, step, keys, monkeypatch):
    monkeypatch.setattr("graphmill.gnn.exact_pass._BLOCK_BYTES", 1 << 15)
    model, (graph, _) = trained_to_round(name, keys, 40), prepared(f"quantize:{step}", width=40)
    expected, splits, layer = model(graph), [], type(model.layers[0])
    split_off = layer.split_off
    monkeypatch.setattr(layer, "split_off", lambda self: splits.append(self) or split_off(self))
    gaps = np.abs(model(gm.prepare(graph, "sample:sse")) - expected).max(axis=1)
    assert len(splits) == 2  # once to plan, and once to narrow the features
    assert (
        gaps < 1e-4 * np.abs(expected).max()
    ).mean() > 0.95  # a value between two levels may go either way
    unrounded = trained_to_round(name, {"features": keys["features"]}, 40)
    assert np.abs(unrounded(graph) - expected).max() > 0.01


def test_scaling_projected_rows_is_refused():
    model = gm.gnn.load("gcn", gm.gnn.random_model("gcn", 11).weights, normalize_features=True)
    with pytest.raises(gm.InputError, match="which a projection loses"):
        model(prepared("quantize:exact,projection=4")[0])
    assert np.isfinite(model(prepared("quantize:exact")[0])).all()


def test_a_store_with_packed_labels_runs_but_cannot_be_compared(cli, tmp_path):
    graph = GRAPH.with_columns(vertex={"x": features(SIZE, 11), "y": np.arange(SIZE) % 3})
    gm.write(gm.prepare(graph, "quantize:affine,column=x/y"), tmp_path / "g.gm")
    assert cli("infer gcn g.gm --json")["model"]["widths"][-1] == 3
    assert "cannot be restored" in cli("infer gcn g.gm --compare", 2)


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
    gm.write(GRAPH.with_columns(vertex={"y": labels, "test_mask": np.ones(SIZE, bool)}), tmp_path / "g.gm")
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


def exported(name, mode, step, target, folder):
    """Its hidden rows are wider than the features, so that packed and plain rows meet the same kernels."""
    model, (graph, _) = gm.gnn.random_model(name, 11, hidden=16, outputs=3), prepared(f"quantize:{step}")
    export_cases.export(model, graph, folder, target=target, mode=mode)
    return folder


@slow
@pytest.mark.parametrize(
    ("name", "mode", "step", "kernel"),
    [
        ("gcn", "fused", "affine", "spmm_8_bits"),
        ("gat", "spmm", "fp16", "gemm_16_bits"),
        ("gin", "mp", "affine,bits=4", "index_select_4_bits"),
    ],
)
@pytest.mark.opencl
def test_an_exported_program_reads_packed_rows(name, mode, step, kernel, tmp_path):
    printed = export_cases.make(exported(name, mode, step, "opencl", tmp_path), "run", "CXXFLAGS=-O0")
    assert "PASSED" in printed and kernel in printed


@slow
def test_packed_and_plain_kernels_link_into_one_program(tmp_path):
    folder = exported("gcn", "fused", "affine", "cuda", tmp_path)
    export_cases.make(folder, f"NVCC={gpu_tools.nvcc()}")
    assert (folder / "program").exists()


def test_a_model_that_rounds_hidden_rows_is_not_exported(tmp_path):
    model = trained_to_round("gcn", {"rows.1": (1, 0, 0)})
    with pytest.raises(gm.InputError, match="the host rounds its hidden rows"):
        export_cases.export(model, prepared("quantize:affine")[0], tmp_path / "out", target="cuda")
