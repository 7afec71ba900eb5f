"""Steps speak to models through a graph's attachments, and its history is only a log."""

import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import graphmill as gm
from graphmill.graph.attachments import NO_ATTACHMENTS, SplitDraw
from graphmill.io.formats import store
from graphmill.measure.comparison import unprepared

# The first release wrote these stores, each after the step of its name, and the results from them.
RELEASED = Path(__file__).parent.parent / "fixtures" / "steps-1"
NAMES = sorted(path.stem for path in RELEASED.glob("*.gm"))
MODEL = gm.gnn.load("gcn", RELEASED / "gcn.safetensors")
GRAPH = gm.read(RELEASED / "exact.gm").with_attachments(**vars(NO_ATTACHMENTS)).with_parts(history=())
SETTINGS = {"parts": 2, "epochs": 2, "rounds": 1, "centers": 4, "k": 3, "edge_threshold": 0.3}
STEPS = [
    replace(step, **{key: value for key, value in SETTINGS.items() if key in step.parameters})
    for step in gm.methods()
]


def needs_an_extra(step):
    return hasattr(step, "allow_label_feature") or step.method == "kaminpar"


def without_history(graph):
    assert graph.history
    return graph.with_parts(history=())


def first_weights(graph):
    return gm.train("gcn", graph, hidden=4, epochs=3, patience=0).weights["convs.0.lin.weight"]


def compared(baseline, prepared):
    """What does not depend on a clock."""
    result = gm.compare(MODEL, baseline, prepared, repeat=1)
    return result.accuracy_change, result.output_error, result.memory_basis


def undone(graph):
    try:
        plain = unprepared(graph)
    except gm.InputError as error:
        return str(error)
    return MODEL(plain).tolist(), plain.attachments


@pytest.mark.parametrize(
    "step",
    [pytest.param(step, id=step.name, marks=[pytest.mark.slow] * needs_an_extra(step)) for step in STEPS],
)
def test_inference_and_comparison_need_no_history(step, tmp_path):
    prepared = step(GRAPH)
    gm.write(without_history(prepared), tmp_path / "g.gm")
    for erased in (pickle.loads(pickle.dumps(without_history(prepared))), gm.read(tmp_path / "g.gm")):
        assert not erased.history and erased.attachments == prepared.attachments
        for features in ("x", "other"):
            assert np.array_equal(MODEL(erased, features), MODEL(prepared, features))
    assert undone(erased) == undone(prepared)
    assert (found := compared(GRAPH, erased)) == compared(GRAPH, prepared)
    assert (found[1] is None) == step.lossless


@pytest.mark.slow
@pytest.mark.parametrize("step", [step for step in STEPS if not step.lossless], ids=lambda step: step.name)
def test_training_needs_no_history(step):
    gm.set_threads(1)
    prepared = step(GRAPH)
    assert np.array_equal(first_weights(without_history(prepared)), first_weights(prepared))


def test_a_history_alone_changes_nothing(tmp_path):
    log = gm.prepare(GRAPH, "quantize:affine,bits=1", "sample:sage,fanouts=1/1").history
    gm.write(GRAPH.with_parts(history=log), tmp_path / "g.gm")
    assert np.array_equal(MODEL(gm.read(tmp_path / "g.gm")), MODEL(GRAPH))


def test_attachments_pass_to_derived_graphs():
    typed = gm.HeteroGraph.from_types(
        {"a": [1, 2, 3]}, {("a", "to", "a"): ([1, 1], [2, 3])}, vertex_columns={"a": {"x": np.eye(3)}}
    )
    for graph in (GRAPH, typed):
        graph = gm.prepare(
            graph, "quantize:fp16", "sparsify:dynamic-pruning", "sample:sage", "reorder:random"
        )
        derived = graph.subgraph(graph.ids[:2]), graph.relabel(), graph.to_undirected(), graph.drop_isolated()
        assert graph.attachments.sampling.name == "sample:sage"
        assert all(one.attachments == graph.attachments for one in derived)
    rewired = gm.prepare(GRAPH, "sample:sage", "quantize:binary-dgcnn,k=2").attachments
    assert rewired.sampling and rewired.packing and rewired.has_nearest_neighbors


@pytest.mark.parametrize("name", NAMES)
def test_a_released_store_gives_the_released_inference(name, tmp_path):
    graph, released = gm.read(RELEASED / f"{name}.gm"), np.load(RELEASED / "results.npz")
    gm.write(without_history(graph), tmp_path / "again.gm")
    for one in (graph, gm.read(tmp_path / "again.gm")):
        assert np.allclose(MODEL(one), released[f"{name} own"], atol=1e-5)
        assert np.allclose(MODEL(one, "other"), released[f"{name} other"], atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_a_released_store_gives_the_released_training(name):
    expected = np.load(RELEASED / "results.npz")[f"{name} trained"]
    assert np.allclose(first_weights(gm.read(RELEASED / f"{name}.gm")), expected, atol=1e-4)


def test_a_released_store_remembers_its_draws():
    again = gm.prepare(gm.read(RELEASED / "fastgat.gm"), "sparsify:fastgat,samples=80")
    assert np.allclose(again.weights, np.load(RELEASED / "results.npz")["fastgat again"])
    assert gm.read(RELEASED / "adaptivegcn.gm").attachments.learned_split == SplitDraw(5, by_id=False)
    assert gm.read(RELEASED / "sage.gm", memory_limit="64M").attachments.sampling.name == "sample:sage"


@pytest.mark.parametrize("damaged", [[], {"sampling": 3}, {"masked_layers": -1}, {"thresholds": [1]}])
def test_damaged_attachments_are_refused(damaged, tmp_path, monkeypatch):
    monkeypatch.setattr(store, "attachments_as_json", lambda _attachments: damaged)
    gm.write(GRAPH, tmp_path / "g.gm")
    with pytest.raises(gm.InputError, match="the store is damaged"):
        gm.read(tmp_path / "g.gm")


def test_edges_by_layer_are_refused_under_a_memory_limit():
    streamed = gm.read(RELEASED / "adaptivegcn.gm", memory_limit="2G")
    with pytest.raises(gm.LimitError, match="leave out memory_limit"):
        MODEL(gm.prepare(streamed, "reorganize:nxgraph"))
