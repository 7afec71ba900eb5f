"""Inference on mini-batches, against an edge-by-edge reference and against the whole graph."""

from pathlib import Path

import numpy as np
import pytest
from gnn_reference import ATTENDING, MODELS, assert_close, awkward_graph, features, reference

import graphmill as gm
from graphmill import gnn
from graphmill.measure.losses import peak_bytes
from graphmill.runtime.phases import recording

SAMPLERS = [step.method for step in gm.methods() if step.family == "sample"]
EVERYONE = "sample:sage,fanouts=-1/-1,batch_size=70"
slow = pytest.mark.slow


def test_a_mini_batch_gcn_uses_the_whole_graphs_degrees():
    graph = gm.prepare(gm.Graph.from_edges([1, 2, 3], [0, 1, 1]), "sample:sage,fanouts=-1,batch_size=1")
    model = gnn.load("gcn", {"convs.0.lin.weight": np.ones((1, 1))})
    assert model(graph, np.array([0, 1, 0, 0]))[0, 0] == pytest.approx(6**-0.5)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("mode", ["fused", pytest.param("spmm", marks=slow), pytest.param("mp", marks=slow)])
@pytest.mark.parametrize(("width", "density"), [(6, 1.0), (40, 0.1)])
def test_all_neighbours_give_the_whole_graphs_outputs(name, mode, width, density):
    graph, x = awkward_graph(), features(300, width, density)
    model = gnn.random_model(name, width, hidden=8, outputs=5, heads=1 + (name in ATTENDING))
    assert_close(model(gm.prepare(graph, EVERYONE), x, mode=mode), reference(model, graph, x))


@slow
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        *((name, {"aggregation": how}) for name in MODELS[:3] for how in ("sum", "mean", "max")),
        *((name, {"jk": "cat", "normalize_features": True}) for name in MODELS),
        ("gcn", {"use_weights": True, "improved": True}),
        ("gcn", {"use_weights": True, "aggregation": "max"}),
        ("gcn", {"use_weights": True, "normalize": False}),
        ("gcn", {"add_self_loops": False}),
        ("sage", {"include_self": True, "normalize": True}),
        ("gat", {"add_self_loops": False}),
    ],
    ids=str,
)
@pytest.mark.parametrize("directed", [True, False])
def test_so_do_they_for_any_settings_and_order(name, settings, directed):
    graph, x = awkward_graph(directed=directed), features(300, 6)
    model = gnn.random_model(name, 6, hidden=8, outputs=5, **settings)
    steps = [EVERYONE, "sample:sse,batch_size=70", "sample:cluster,parts=1"]
    for step in steps:
        assert_close(model(gm.prepare(graph, "reorder:random", step), x), model(graph, x))


@slow
@pytest.mark.parametrize("method", SAMPLERS)
def test_every_vertex_gets_an_output_from_every_sampler(method):
    """With no neighbours' weights, a vertex's output must be that of its own features."""
    graph, x = awkward_graph(), features(300, 6)
    prepared = gm.prepare(graph, f"sample:{method},batch_size=64")
    weights = gnn.random_model("sage", 6, layers=3).weights
    model = gnn.load("sage", {key: one * ("lin_l.weight" not in key) for key, one in weights.items()})
    assert_close(model(prepared, x), model(graph, x))
    for name in MODELS[: 3 if method == "vrgcn" else None]:
        model = gnn.random_model(name, 6)
        out = model(prepared, x)
        assert np.isfinite(out).all()
        assert_close(model(gm.prepare(graph, "reorder:random", f"sample:{method},batch_size=64"), x), out)


@slow
@pytest.mark.parametrize("name", ["gcn", "sage"])
@pytest.mark.parametrize(
    "step", ["sage,fanouts=2", "labor,fanouts=2", "fastgcn,sizes=30", "ladies,sizes=30,unbiased=true"]
)
def test_one_layer_is_unbiased(name, step):
    graph, x = awkward_graph(40, 300), features(40, 3)
    model = gnn.random_model(name, 3, layers=1, outputs=2, **{"use_weights": True} if name == "gcn" else {})
    outs = np.array([model(gm.prepare(graph, f"sample:{step}", seed=seed), x) for seed in range(300)])
    errors = outs.std(0) / np.sqrt(len(outs))
    assert errors.max() > 1e-3
    assert (np.abs(outs.mean(0) - model(graph, x)) <= 5 * errors + 1e-5).all()


@slow
@pytest.mark.parametrize("name", MODELS)
def test_a_cluster_is_a_graph_of_its_own(name):
    graph, x = awkward_graph(directed=False), features(300, 6)
    step, model = "sample:cluster,parts=6,per_batch=2", gnn.random_model(name, 6)
    out = model(gm.prepare(graph, step), x)
    for batch in gm.sampler(graph, step).epoch(shuffle=False):
        rows = np.sort(batch.positions)
        assert_close(out[rows], reference(model, graph.subgraph(batch.ids), x[rows]))


@slow
@pytest.mark.parametrize("step", ["ladies,sizes=200", "pinsage,fanouts=3"])
def test_shares_of_a_row_add_up_to_its_true_total(step):
    random = np.random.default_rng(0)
    graph = gm.Graph.from_edges(*random.integers(60, size=(2, 900))).to_undirected()
    for name in ("gcn", "sage", "gin"):
        model, x = gnn.random_model(name, 2, layers=1), np.ones((60, 2))
        assert_close(model(gm.prepare(graph, f"sample:{step}"), x), model(graph, x))


@slow
@pytest.mark.parametrize("mode", ["fused", "spmm", "mp"])
@pytest.mark.parametrize("name", ATTENDING)
def test_a_sampled_edge_gets_the_attention_of_those_it_stands_for(name, mode):
    star = gm.Graph.from_edges(np.arange(1, 21), np.zeros(20, int))
    x, model = np.r_[features(1, 4), np.tile(features(1, 4, seed=2), (20, 1))], gnn.random_model(name, 4)
    assert_close(model(gm.prepare(star, "sample:sage,fanouts=2/2"), x, mode=mode), model(star, x))


@slow
@pytest.mark.parametrize("name", MODELS)
@pytest.mark.opencl
def test_batches_run_on_a_device(name):
    graph, x = gm.prepare(awkward_graph(), "sample:sage,fanouts=3/3,batch_size=150"), features(300, 6)
    model = gnn.random_model(name, 6, jk="cat")
    assert_close(model(graph, x, device="opencl"), model(graph, x))


@slow
@pytest.mark.parametrize("name", MODELS)
def test_an_exact_pass_reads_wide_features_once(name, monkeypatch):
    from graphmill.gnn.feature_rows import FeatureRows

    read, gather = [], FeatureRows.__call__
    monkeypatch.setattr(FeatureRows, "__call__", lambda rows, at: read.extend(at) or gather(rows, at))
    graph, x = awkward_graph(), features(300, 40)
    weights = dict(gnn.random_model(name, 40, hidden=8).weights)
    if name in ATTENDING:
        weights |= {"convs.0.res.weight": features(8, 40), "convs.1.res.weight": features(8, 8)}
    model = gnn.load(name, weights)
    assert_close(model(gm.prepare(graph, "sample:sse,batch_size=20"), x), model(graph, x))
    assert sorted(read) == list(range(300))


@slow
@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("jk", ["none", "cat"])
@pytest.mark.parametrize(("width", "density"), [(3, 1.0), (90, 1.0), (200, 0.2)])
def test_an_exact_pass_in_many_blocks_gives_the_rows_asked_for(name, jk, width, density, monkeypatch):
    from graphmill.gnn import exact_pass as _exact
    from graphmill.gnn.mini_batches import feature_rows

    monkeypatch.setattr(_exact, "_BLOCK_BYTES", 3000)
    graph, x = awkward_graph(300, 700), features(300, width, density)
    one, other = (gnn.random_model(name, width, layers=3, hidden=8, jk=jk, seed=seed) for seed in (1, 2))
    prepared, wanted = gm.prepare(graph, "reorder:random"), np.array([0, 5, 150, 299])
    exact = _exact.ExactPass(one, prepared, feature_rows(one, prepared, gnn.Features(x)), wanted)
    for model in (one, other):
        assert_close(exact(model), model(graph, x)[wanted])


def test_inference_does_not_pay_for_graphsaints_presampling():
    graph, model = awkward_graph(), gnn.random_model("gcn", 6)
    with recording() as timeline:
        model(gm.prepare(graph, "sample:saint-rw"), features(300, 6))
    assert "set up sampler" in timeline.seconds and "presample" not in timeline.seconds


def test_inference_says_when_many_vertices_get_no_neighbour(caplog):
    graph = gm.Graph.from_edges(np.arange(100), np.arange(100, 200))  # half have none to get
    model, x = gnn.random_model("gcn", 2, layers=1), np.ones((200, 2))
    model(gm.prepare(graph, "sample:sage"), x)
    assert not caplog.text
    model(gm.prepare(graph, "sample:fastgcn,sizes=1"), x)
    assert "sample:fastgcn drew no neighbour for 50% of the vertices" in caplog.text


def test_an_algorithm_says_that_it_ignores_a_sample_step(cli, caplog):
    for name, steps in (("plain", ""), ("sampled", "--prep sample:sage,fanouts=1")):
        assert "whole graph" not in caplog.text
        cli(f"run bfs kron:6 --source 1 {steps} -o {name}.csv")
    assert "sample:sage gives batches to a model; bfs runs on the whole graph" in caplog.text
    assert Path("sampled.csv").read_text() == Path("plain.csv").read_text()


def test_memory_follows_the_batch():
    graph, x = gm.grid(150), features(150 * 150, 64)
    model = gnn.random_model("sage", 64, hidden=256, outputs=2, normalize_features=True)
    prepared = gm.prepare(graph, "sample:sage,fanouts=2/2,batch_size=128")
    model(prepared, x)
    assert peak_bytes(lambda: model(prepared, x)) < x.nbytes / 2


@pytest.mark.parametrize(
    ("name", "settings", "step", "message"),
    [
        *((name, {}, "vrgcn", "cannot serve attention") for name in ATTENDING),
        ("sage", {"aggregation": "max"}, "vrgcn", "cannot serve a maximum"),
        ("gcn", {"use_weights": True}, "pinsage", "no edge weights"),
        ("gcn", {}, "sage,fanouts=5/5/5", "has 3 hops, but the model has 2 layers"),
    ],
)
def test_pairs_that_make_no_sense_are_refused(name, settings, step, message):
    with pytest.raises(gm.InputError, match=message):
        gnn.random_model(name, 6, **settings)(gm.prepare(awkward_graph(), f"sample:{step}"), features(300, 6))


def test_bad_features_are_refused_and_an_empty_graph_has_no_rows():
    graph, x, model = gm.prepare(awkward_graph(), EVERYONE), features(300, 6), gnn.random_model("gcn", 6)
    with pytest.raises(gm.InputError, match="299 rows"):
        model(graph, x[1:])
    x[5, 2] = np.nan
    with pytest.raises(gm.InputError, match=r"row 5\) has nan in column 2"):
        model(graph, x)
    assert model(gm.prepare(gm.Graph.from_edges([], []), EVERYONE), x[:0]).shape == (0, 16)
