import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from devices import device, gpu  # noqa: F401
from gnn_reference import MODELS, MODES, assert_close, awkward_graph, features, reference
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from support import build_prepared, graph_cases, run_python

import graphmill as gm
from graphmill import gnn
from graphmill.gnn import passing
from graphmill.runtime.phases import recording

VARIANTS = [
    *((name, {}) for name in MODELS),
    ("gcn", {"use_weights": True}),
    ("gcn", {"aggregation": "max"}),
    ("gcn", {"aggregation": "mean"}),
    ("gin", {"aggregation": "max"}),
    ("sage", {"include_self": True}),
    ("sage", {"aggregation": "max"}),
    ("gat", {"heads": 4}),
    ("gatv2", {"heads": 4}),
]


@pytest.mark.parametrize(("name", "options"), VARIANTS, ids=str)
def test_every_mode_matches_the_reference(name, options, device, monkeypatch):  # noqa: F811
    monkeypatch.setattr(passing, "MESSAGE_FLOATS", 1 << 13)
    monkeypatch.setattr(passing, "DEVICE_MESSAGE_FLOATS", 1 << 13)
    for directed, width, density in [(True, 40, 0.1), (False, 3, 1.0)]:
        graph, x = awkward_graph(directed=directed), features(300, width, density)
        model = gnn.random_model(name, width, hidden=12, outputs=5, layers=3, **options)
        expected = reference(model, graph, x)
        for mode in MODES:
            assert_close(model(graph, x, mode=mode, device=device), expected)
            assert_close(model(gm.prepare(graph, "reorder:random"), x, mode=mode, device=device), expected)


@settings(max_examples=60)
@given(
    graph_cases(),
    st.sampled_from([one for one in VARIANTS if "use_weights" not in one[1]]),
    st.sampled_from(MODES),
)
def test_small_graphs_of_every_kind(case, variant, mode):
    graph = build_prepared(case)[0]
    model, x = gnn.random_model(variant[0], 6, hidden=8, **variant[1]), features(graph.num_vertices, 6, 0.2)
    assert_close(model(graph, x, mode=mode), reference(model, graph, x))


@pytest.mark.parametrize("name", MODELS)
def test_the_result_is_the_same_at_any_thread_count(name):
    graph, x = awkward_graph(20_000, 200_000), features(20_000, 16)
    model, results = gnn.random_model(name, 16), []
    for count in (1, 3):
        gm.set_threads(count)
        results.append(model(graph, x))
    np.testing.assert_array_equal(*results)
    assert_close(results[0], reference(model, graph, x))


def test_features_in_every_form_give_the_same_result():
    x = np.abs(features(300, 20, 0.1))
    graph = awkward_graph().with_columns(vertex={"x": x, "head": x[:, 0], "tail": x[:, 1:]})
    model, halves = gnn.random_model("sage", 20), sparse.coo_array(x / 2)
    twice = sparse.csr_array(
        (np.repeat(halves.data, 2), np.repeat(halves.col, 2), 2 * halves.tocsr().indptr), x.shape
    )
    forms = [
        None,
        "x",
        ["head", "tail"],
        x.astype(float),
        np.asfortranarray(x),
        x.tolist(),
        sparse.csc_matrix(x),
        twice,
    ]
    for one in (graph, gm.prepare(graph, "reorder:random")):
        for form in [*forms, gnn.Features(x)]:
            for mode in ("fused", "mp"):
                assert_close(model(one, form, mode=mode), reference(model, graph, x))


@pytest.mark.parametrize("x", [np.abs(features(300, 20, 0.1)), features(300, 20, 0.1), features(300, 20) + 9])
def test_normalizing_features_shifts_to_zero_and_scales_rows_down_to_one(x):
    graph, model = awkward_graph(), gnn.random_model("gin", 20, normalize_features=True)
    shifted = x - x.min()
    expected = reference(model, graph, shifted / np.maximum(shifted.sum(axis=1, keepdims=True), 1))
    for form in (x, sparse.csr_array(x)):
        assert_close(model(graph, form), expected)


def test_an_array_changed_between_calls_is_read_again(device):  # noqa: F811
    graph, model, x = awkward_graph(), gnn.random_model("gcn", 8), features(300, 8)
    model(graph, x, device=device)
    x *= 2
    assert_close(model(graph, x, device=device), reference(model, graph, x))


def test_graph_weights_and_features_stay_on_the_device(gpu):  # noqa: F811
    graph, x = awkward_graph(), gnn.Features(features(300, 8))
    for name in MODELS:
        for mode in MODES:
            model = gnn.random_model(name, 8)
            with recording() as first:
                model(graph, x, mode=mode, device=gpu)
            with recording() as second:
                model(graph, x, mode=mode, device=gpu)
            assert "copy to device" in first.seconds and "copy to device" not in second.seconds


@pytest.mark.parametrize(
    ("mode", "name", "floats_per_arc"),
    [("mp", "gin", 8), ("mp", "gat", 8), ("fused", "gat", 1), ("mp", "gatv2", 12), ("fused", "gatv2", 4)],
)
def test_messages_are_never_all_alive(mode, name, floats_per_arc):
    graph, x = gm.uniform_random(11, edge_factor=256), features(2048, 64)
    model = gnn.random_model(name, 64, hidden=64, layers=1)
    model(graph, x, mode=mode)
    tracemalloc.start()
    model(graph, x, mode=mode)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * graph.num_arcs * floats_per_arc


@pytest.mark.parametrize("size", [30, 1e4, 1e12])
def test_attention_survives_scores_far_apart(size, device):  # noqa: F811
    graph, x = awkward_graph(), np.random.default_rng(0).permutation(300)[:, None] - 150.0
    weights = {"lin.weight": [[1.0]], "att_src": [[[size / 150]]], "att_dst": [[[0.0]]], "bias": [0.0]}
    model = gnn.load("gat", {f"convs.0.{key}": value for key, value in weights.items()})
    for mode in MODES:
        assert_close(model(graph, x, mode=mode, device=device), reference(model, graph, x))


def test_a_hub_of_equal_messages_does_not_drift():
    star = gm.Graph.from_edges(np.arange(1, 300_001), np.zeros(300_000, int))
    for name in ("sage", "gat", "gatv2"):
        model, x = gnn.random_model(name, 1, hidden=1, layers=1), np.full((300_001, 1), 0.7)
        for mode in MODES:
            assert_close(model(star, x, mode=mode), reference(model, star, x), 2e-5)


def test_a_data_frame_is_matched_by_its_ids():
    graph, x, model = awkward_graph(), features(300, 4), gnn.random_model("gcn", 4)
    import pandas as pd  # here, so that the tests of devices run without it

    frame = pd.DataFrame(x, graph.ids.copy()).sample(frac=1, random_state=0)
    for form in (
        frame,
        frame.reset_index(names="id"),
        pickle.loads(pickle.dumps(gnn.Features(x))),
    ):
        np.testing.assert_array_equal(model(graph, form), model(graph, x))
    with pytest.raises(gm.InputError, match="index must hold the graph's ids"):
        model(graph, frame.iloc[1:])


def test_a_model_of_ones_own_lines_up_its_own_rows():
    class Offsets(gnn.Model):
        name, shapes = "offsets", None

        def build(self, weights):
            self.table = weights.take("table", None, 2)
            self.inputs = self.outputs = 2

        def forward(self, graph, x, mode):
            return gnn.elementwise(x, add=graph.to_internal(self.table))

    graph, x, table = (
        gm.prepare(awkward_graph(), "reorder:random"),
        features(300, 2),
        features(300, 2, seed=3),
    )
    assert_close(Offsets({"table": table})(graph, x), x + table)


@pytest.mark.slow
def test_the_kernels_of_a_processor_without_avx512():
    narrow = {"NUMBA_CPU_NAME": "x86-64-v3", "NUMBA_CPU_FEATURES": "+avx2,+fma"}
    chosen = "cpu and (spmm or gemm or softmax)"
    done = run_python(
        "-m", "pytest", "-q", Path(__file__).with_name("test_kernels.py"), "-k", chosen, env=narrow
    )
    assert done.returncode == 0, done.stdout


def test_gcn_normalises_by_in_degree():
    graph = gm.Graph.from_edges([1, 2, 3], [0, 1, 1])
    model = gnn.load("gcn", {"convs.0.lin.weight": [[1.0]]})
    assert model(graph, [0, 1, 0, 0])[0, 0] == pytest.approx(6**-0.5)


@pytest.mark.parametrize("mode", MODES)
def test_a_negative_degree_is_an_error_and_a_zero_one_gives_zero(mode):
    model = gnn.load("gcn", {"lin.weight": [[1.0]]}, use_weights=True)
    with pytest.raises(gm.InputError, match="vertex 1 has the negative weighted in-degree -1"):
        model(gm.Graph.from_edges([0], [1], [-2]), [1, 1], mode=mode)
    assert model(gm.Graph.from_edges([0], [1], [-1]), [1, 1], mode=mode).tolist() == [[1], [0]]


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (np.ones((3, 5)), "takes 2 features for each vertex, but these are 5 wide"),
        (np.ones((2, 3)), "have 2 rows, but the graph has 3 vertices"),
        ([[0, 0], [0, np.nan], [0, 0]], r"vertex 'b' \(row 1\) has nan in column 1"),
        (sparse.csr_array([[0, 0], [0, 0], [-np.inf, 0]]), r"vertex 'c' \(row 2\) has -inf in column 0"),
        ([[1e300, 0]] * 3, "finite float32"),
        (np.ma.masked_equal([[0, 1]] * 3, 1), "missing values"),
        (np.ones((3, 2), complex), "real numbers"),
        (np.ones((3, 2, 1)), "must be a matrix"),
        ([[1], [1, 2], []], "rows of one length"),
        (None, "no vertex column 'x'; its vertex columns are 'name'"),
        ("nam", "did you mean 'name'"),
        ("name", "'name' must hold real numbers"),
    ],
)
def test_wrong_features(x, message):
    graph = gm.Graph.from_edges(["a", "b"], ["b", "c"], vertex_columns={"name": ["p", "q", "r"]})
    with pytest.raises(gm.InputError, match=message):
        gnn.random_model("gcn", 2)(graph, x)


@pytest.mark.parametrize(
    ("weights", "message"), [(None, "the graph has none"), ([np.inf], "from 0 to 1 weighs inf")]
)
def test_wrong_edge_weights(weights, message):
    with pytest.raises(gm.InputError, match=message):
        gnn.random_model("gcn", 1, use_weights=True)(gm.Graph.from_edges([0], [1], weights), [1, 1])


def test_a_model_survives_pickling():
    model, graph, x = gnn.random_model("gat", 4, heads=2, activation="elu"), awkward_graph(), features(300, 4)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model))(graph, x), model(graph, x))


def test_native_inference_imports_no_framework(tmp_path):
    gnn.random_model("gat", 16).save(tmp_path / "w.safetensors")
    script = """
import sys
from graphmill.cli.main import main
class Spy:
    def find_spec(self, name, *_):
        assert name.partition(".")[0] not in ("torch", "torch_geometric", "dgl"), name
sys.meta_path.insert(0, Spy())
main("infer gat kron:6 --weights w.safetensors -o o.csv".split())
"""
    done = run_python("-c", script, cwd=tmp_path)
    assert done.returncode == 0 and (tmp_path / "o.csv").exists(), done.stderr
