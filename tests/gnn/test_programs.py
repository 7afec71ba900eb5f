"""Recorded programs give the answers of plain NumPy, and keep nothing that they need not."""

import gc
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from gnn_reference import assert_close, awkward_graph, features, reference
from hypothesis import given, settings
from hypothesis import strategies as st

import graphmill as gm
from graphmill import gnn
from graphmill.gnn.model import InternalGraph
from graphmill.operators.matrix.fused import program, segments
from graphmill.runtime.work import metering

RECORDED = ["gcn", "gin", "sage", "gat"]


def launches(model, graph, x):
    with metering() as meter:
        model(graph, x)
    return sum(kernel.calls for kernel in meter.values())


@pytest.mark.parametrize(
    "widths", [(3, 7, 16), pytest.param((1, 2, 3, 7, 16, 17, 41, 64, 100, 150), marks=pytest.mark.slow)]
)
@settings(max_examples=40)
@given(
    data=st.data(),
    name=st.sampled_from(RECORDED),
    density=st.sampled_from([1, 0.1]),
    layers=st.integers(1, 3),
)
def test_any_widths_give_the_reference_at_any_thread_count(widths, data, name, density, layers):
    inputs, hidden, outputs = (data.draw(st.sampled_from(widths)) for _ in range(3))
    size = data.draw(st.sampled_from([23, 193, 900]))
    graph, x = awkward_graph(size, 5 * size), features(size, inputs, density)
    model, results = gnn.random_model(name, inputs, hidden=hidden, outputs=outputs, layers=layers), []
    for threads in (1, 3):
        gm.set_threads(threads)
        results.append(model(graph, x))
    assert_close(results[0], reference(model, graph, x))
    assert results[0].tolist() == results[1].tolist()


@pytest.mark.parametrize(("heads", "channels"), [(1, 5), (2, 4), (3, 1), (3, 2), (3, 16), (7, 4), (9, 8)])
def test_attention_reads_nothing_that_it_did_not_write(heads, channels, monkeypatch):
    def poisoned(*shape, fresh=program.aligned_at):
        buffer, address = fresh(*shape)
        buffer.fill(np.nan)
        return buffer, address

    monkeypatch.setattr(program, "aligned_at", poisoned)
    monkeypatch.setattr(program, "WIDEST_TILE", 0)  # so that no matrix stays on the stack
    model = gnn.random_model("gat", 16, hidden=heads * channels, outputs=channels, heads=heads)
    graph, x = awkward_graph(), features(300, 16)
    assert_close(model(graph, x), reference(model, graph, x))


def test_a_model_inside_another_takes_any_array_of_its_shape():
    model, graph, x = gnn.random_model("gcn", 8, outputs=3), awkward_graph(), features(300, 16)
    inner, expected = InternalGraph(graph), reference(model, graph, x[:, :8])
    for given_x in (x[:, :8], x[:, :8].astype(float), np.asfortranarray(x[:, :8])):
        assert_close(model.forward(inner, given_x, "fused"), expected)
    for wrong in (x, x[:, :4], x[:9, :8]):
        with pytest.raises(gm.InputError, match="must have the shape"):
            model.forward(inner, wrong, "fused")


@pytest.mark.parametrize("name", RECORDED)
def test_each_layer_is_one_pass(name):
    model = gnn.random_model(name, 16, hidden=16, outputs=3, layers=3)
    assert launches(model, awkward_graph(), features(300, 16)) == 4  # the first product comes before them


@pytest.mark.parametrize(
    ("name", "options"),
    [("gcn", {}), ("gcn", {"use_weights": True, "aggregation": "mean"}), ("gin", {}), ("sage", {})],
)
def test_rows_that_outgrow_the_cache_are_gathered_by_segments(name, options, monkeypatch, threads):
    random = np.random.default_rng(0)
    graph = gm.Graph.from_edges(*random.integers(0, 1000, (2, 80_000)), random.random(80_000) + 0.1)
    model, x = gnn.random_model(name, 41, hidden=70, outputs=41, **options), features(1000, 41)
    whole = launches(model, graph.with_parts(), x)
    monkeypatch.setattr(segments, "shared_cache_bytes", lambda: 1 << 16)
    assert launches(model, graph, x) >= whole + 12
    assert_close(model(graph, x), reference(model, graph, x))


def test_a_local_order_is_not_cut_into_segments(monkeypatch):
    monkeypatch.setattr(segments, "shared_cache_bytes", lambda: 1 << 16)
    targets = np.repeat(np.arange(1000), 80)
    band = gm.Graph.from_edges((targets + np.tile(np.arange(-40, 40), 1000)) % 1000, targets)
    assert launches(gnn.random_model("gcn", 32, hidden=32, outputs=32), band, features(1000, 32)) == 3


def test_a_wide_hidden_layer_is_never_stored():
    graph, x = gm.grid(150), gnn.Features(features(22_500, 1))
    model = gnn.random_model("gcn", 1, hidden=256, outputs=2)
    model(graph, x)
    tracemalloc.start()
    model(graph, x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 22_500 * 256 * 4 / 20


def test_one_program_serves_other_features_and_several_threads_at_once():
    graph, model = awkward_graph(), gnn.random_model("sage", 7, outputs=3)
    inputs = [features(300, 7, density, seed) for seed in range(8) for density in (1, 0.1)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda x: model(graph, x), inputs))
    for x, result in zip(inputs, results, strict=True):
        assert_close(result, reference(model, graph, x))


@pytest.mark.parametrize("density", [1, 0.1])
def test_a_graph_keeps_neither_the_model_nor_the_features(density):
    graph, model, x = awkward_graph(), gnn.random_model("gcn", 16), gnn.Features(features(300, 16, density))
    model(graph, x)
    form = x.matrix_for(graph, True, False)
    watched = [weakref.ref(form if density == 1 else form.columns), weakref.ref(model)]
    del x, form
    gc.collect()
    assert watched[0]() is None
    del model
    gc.collect()
    assert watched[1]() is None


@pytest.mark.parametrize("density", [1, 0.05])
@pytest.mark.parametrize("step", ["affine", "affine,bits=2", "fp16"])
def test_packed_features_cost_no_more_operations_or_passes_than_plain_ones(step, density):
    graph, model = awkward_graph(), gnn.random_model("sage", 100, hidden=16, outputs=3)
    packed = gm.step(f"quantize:{step}").pack(np.abs(features(300, 100, density)))
    work = []
    for x in (np.asarray(packed), packed):
        with metering() as meter:
            assert_close(model(graph, x), reference(model, graph, np.asarray(packed)))
        work.append({name: (kernel.calls, kernel.operations) for name, kernel in meter.items()})
    assert work[0] == work[1]
