"""What sparsify steps do in training, and that inference then sees the same edges without PyTorch."""

from collections import Counter

import numpy as np
import pytest
from devices import gpu  # noqa: F401
from gnn_reference import MODELS, assert_close, awkward_graph, features, reference
from support import assert_same_graph, edges_of, run_python

import graphmill as gm
from graphmill.gnn.features import features_of
from graphmill.gnn.selections import as_selected
from graphmill.preprocess.sparsify.common.thinning import Thinned

pytestmark = pytest.mark.slow
LEARNED = {"neuralsparse": ",k=3,epochs=10", "glt": ",rounds=2,epochs=10", "adaptivegcn": ",epochs=10"}
STEPS = {name: f"sparsify:{name}{own}" for name, own in LEARNED.items()}
STEPS |= {name: f"sparsify:{name}" for name in ("dropedge", "fastgat", "dynamic-pruning")}
FORMS = [
    *((name, {}) for name in MODELS),
    ("gcn", {"use_weights": True}),
    ("gcn", {"aggregation": "mean"}),
    ("sage", {"aggregation": "max"}),
    ("gat", {"heads": 2}),
]


def labelled(graph):
    size = graph.num_vertices
    vertex = {"x": features(size, 12), "y": np.arange(size) % 3}
    return graph.with_columns(vertex=vertex, edge={"e": np.arange(graph.num_edges)})


def network_of(name, graph, **settings):
    from graphmill.training.network import Network

    return Network(gm.gnn.random_model(name, 12, outputs=3, **settings), graph, features_of(graph, None))


def masked_output(network, mask):
    from graphmill.training.masked_wiring import Entries
    from graphmill.training.wiring import View

    graph = network.graph
    entries = Entries(graph, network.pooling, graph.topology.incoming_edges, graph.num_edges)
    return network(view=View(network.whole.x, [entries.masked(mask)] * 2))


def simple(directed):
    """A vertex's last loop gives its weight to GCN's own, which has no mask; so here there are none."""
    graph = awkward_graph(directed=directed)
    return labelled(Thinned(graph, np.not_equal(*graph.edges())).graph)


@pytest.mark.parametrize(("name", "settings"), FORMS)
@pytest.mark.parametrize("directed", [True, False])
def test_a_mask_of_zeros_and_ones_acts_as_the_graph_without_those_edges(name, settings, directed):
    import torch

    whole = simple(directed) if "use_weights" in settings else labelled(awkward_graph(directed=directed))
    network, mask = (
        network_of(name, whole, **settings),
        np.random.default_rng(0).random(whole.num_edges) < 0.5,
    )
    sources, targets = (ends[mask] for ends in whole.edges())
    fewer = gm.Graph.from_edges(sources, targets, whole.weights[mask], whole.ids, directed)
    found = masked_output(network, torch.from_numpy(mask).float()).detach().numpy()
    assert_close(found, reference(network.model, fewer, whole.vertex_columns["x"]))


@pytest.mark.parametrize("directed", [True, False])
def test_the_masks_gradient_is_that_of_pygs_edge_weights(directed):
    import torch
    from torch_geometric.nn import GCN

    whole = simple(directed)
    network, theirs = network_of("gcn", whole), GCN(12, 16, 2, 3)
    theirs.load_state_dict({key: torch.tensor(one) for key, one in network.model.weights.items()})
    mask = torch.tensor(whole.weights, dtype=torch.float32, requires_grad=True)
    ends = torch.from_numpy(np.array([whole.positions(one) for one in whole.edges()], np.int64))
    arcs = (ends, mask) if directed else (torch.cat([ends, ends.flip(0)], 1), mask.repeat(2))
    outputs = masked_output(network, mask), theirs(torch.tensor(whole.vertex_columns["x"]), *arcs)
    found, expected = (torch.autograd.grad(out.square().sum(), mask)[0].numpy() for out in outputs)
    assert_close(found, expected)


@pytest.mark.parametrize("method", LEARNED)
@pytest.mark.parametrize("directed", [True, False])
def test_learned_edges_are_a_subset_and_depend_only_on_the_seed(method, directed):
    whole, step = labelled(awkward_graph(directed=directed)), STEPS[method]
    thin, before = gm.prepare(whole, step), edges_of(whole)
    assert thin.ids.tolist() == whole.ids.tolist() and thin.num_arcs < whole.num_arcs
    for (source, target, weight), origin in zip(edges_of(thin), thin.edge_columns["e"], strict=True):
        assert before[origin] in [(source, target, weight), *[(target, source, weight)] * (not directed)]
    assert max(Counter(zip(edges_of(thin), thin.edge_columns["e"], strict=True)).values()) == 1
    assert edges_of(gm.prepare(whole, step, seed=1)) != edges_of(thin)
    gm.set_threads(3)
    assert_same_graph(gm.prepare(whole, "reorder:random", "partition:hash,parts=3", step), thin)


@pytest.mark.parametrize("method", LEARNED)
def test_graphs_with_no_edges_only_loops_or_types(method, tmp_path):
    for ends in ([], [0, 0, 0, 0, 1]):
        bare = labelled(gm.Graph.from_edges(ends, ends, ids=range(20), directed=False))
        model = gm.train("gcn", bare, steps=STEPS[method], epochs=2)
        assert model(bare).shape == (20, 3) and gm.prepare(bare, STEPS[method]).num_vertices == 20
    random, buys = np.random.default_rng(0), ("user", "buys", "item")
    typed = gm.HeteroGraph.from_types(
        {"user": range(30), "item": range(20)},
        {buys: random.integers(20, size=(2, 99)), ("item", "to", "user"): random.integers(20, size=(2, 99))},
        vertex_columns={
            "user": {"x": features(30, 4), "y": np.arange(30) % 2},
            "item": {"x": features(20, 4)},
        },
        edge_columns={buys: {"paid": np.arange(99)}},
    )
    gm.write(gm.prepare(typed, STEPS[method]), tmp_path / "thin.gm")
    thin = gm.read(tmp_path / "thin.gm")
    assert thin.edge_types == typed.edge_types and thin.num_edges < typed.num_edges
    assert np.array_equal(
        thin.edges_of(buys), np.array(typed.edges_of(buys))[:, thin.columns_of(buys)["paid"]]
    )
    model = gm.train("sage", typed, steps=STEPS[method], epochs=2)
    assert as_selected(typed, model.edge_selections).num_edges < typed.num_edges


@pytest.mark.parametrize("directed", [True, False])
def test_neuralsparse_keeps_k_in_arcs(directed):
    whole = labelled(awkward_graph(directed=directed))
    thin = gm.prepare(whole, STEPS["neuralsparse"])
    assert thin.directed and np.array_equal(thin.degrees("in"), np.minimum(whole.degrees("in"), 3))


def test_glt_is_nested_and_its_weights_stay_pruned(graph):
    steps = [f"sparsify:glt,epochs=10,rounds={rounds}" for rounds in (1, 2, 3)]
    edges, weights = set(edges_of(graph)), np.ones(48 * 16 + 16 * 4, bool)
    for rounds, step in enumerate(steps, 1):
        model = gm.train("gcn", graph, steps=step, epochs=5)
        fewer = set(edges_of(as_selected(graph, model.edge_selections)))
        left = np.concatenate([model.weights[f"convs.{at}.lin.weight"].ravel() != 0 for at in (0, 1)])
        assert fewer < edges and len(fewer) == pytest.approx(0.95**rounds * graph.num_edges, abs=rounds)
        assert not (left & ~weights).any() and left.mean() == pytest.approx(0.8**rounds, abs=0.005)
        assert left[-64:].mean() > left[:-64].mean()  # one threshold serves both layers
        edges, weights = fewer, left


def test_adaptivegcn_has_a_mask_for_each_layer(graph):
    model = gm.train("gcn", graph, steps="sparsify:adaptivegcn,rate=0.5,epochs=10", layers=3, epochs=5)
    bits = as_selected(graph, model.edge_selections).edge_columns["layer_mask"]
    masks = [(bits >> layer) & 1 for layer in range(3)]
    assert [mask.sum() for mask in masks] == [graph.num_edges // 2] * 3 and 0 < bits.min() <= bits.max() < 8
    assert len({mask.tobytes() for mask in masks}) == 3
    assert np.array_equal(model(graph), model(graph.with_parts()))


@pytest.mark.parametrize(
    ("step", "share"), [("neuralsparse,k=4", 0.75), ("adaptivegcn,rate=0.5", 0.7), ("glt,rate=0.15", 0.55)]
)
def test_learning_drops_the_edges_that_mislead(step, share):
    """Half of the random edges join the two classes."""
    random, y = np.random.default_rng(0), np.arange(400) % 2
    columns = {"x": features(400, 8) + np.float32(y - 0.5)[:, None], "y": y}
    ends = random.integers(400, size=(2, 2400))
    noisy = gm.Graph.from_edges(*ends, ids=range(400), directed=False, vertex_columns=columns)
    sources, targets = gm.prepare(noisy, f"sparsify:{step}").edges()
    assert (y[sources] == y[targets]).mean() > share


@pytest.mark.parametrize("method", LEARNED)
def test_the_test_labels_play_no_part(method, graph):
    y, tested = graph.vertex_columns["y"], graph.vertex_columns["test_mask"]
    other = graph.with_columns(vertex={"y": np.where(tested, (y + 1) % 4, y)})
    assert edges_of(gm.prepare(other, STEPS[method])) == edges_of(gm.prepare(graph, STEPS[method]))


@pytest.mark.parametrize("symmetric", [True, False])
@pytest.mark.parametrize("others", [[], ["reorder:random", "sample:sage,fanouts=-1/-1,batch_size=999"]])
def test_dropedge_trains_on_a_fresh_draw_and_evaluates_on_all(symmetric, others, monkeypatch):
    from graphmill.training.network import Network

    whole, seen, forward = labelled(awkward_graph(directed=False)), [], Network.__call__
    step = gm.step("sparsify:dropedge", rate=0.5, symmetric=symmetric)

    def recording(network, dropout=None, view=None, plugins=()):
        if not plugins:
            return forward(network)
        out = forward(network, dropout, view, plugins)
        model = gm.gnn.load("gcn", network.weights(), **network.model.settings)
        seen.append((model, view.wirings[-1].positions[: len(out)], out.detach().numpy()))
        return out

    monkeypatch.setattr(Network, "__call__", recording)
    model, x = gm.train("gcn", whole, steps=[step, *others], epochs=3, dropout=0), whole.vertex_columns["x"]
    draws = [step.draw(whole, f"dropedge in epoch {epoch}") for epoch in (1, 2, 3)]
    assert len({draw.tobytes() for draw in draws}) == 3
    for (current, rows, out), draw in zip(seen, draws, strict=True):
        assert_close(out, reference(current, Thinned(whole, draw).graph, x)[rows])
    assert_close(model(whole), reference(model, whole, x))


@pytest.mark.parametrize("method", STEPS)
def test_each_method_trains_and_infer_agrees(method, cli, folder):
    data, step = f"cora --data-dir {folder}", f"--prep {STEPS[method]}"
    report = cli(f"train gcn {data} {step} --epochs 40 --compare -o w.safetensors --json")
    compared = report["comparison"]
    assert (
        compared["prepared_accuracy"] == report["accuracy"] > 0.6 and abs(compared["accuracy_change"]) < 0.2
    )
    assert compared["memory_saved_bytes"] == compared["baseline_bytes"] - compared["prepared_bytes"]
    line = (
        f"infer gcn {data} --weights w.safetensors --json {step * (method in ('fastgat', 'dynamic-pruning'))}"
    )
    assert cli(line)["accuracy"] == report["accuracy"]
    if method != "dropedge":
        found = cli(f"{line} --compare --repeat 7")["comparison"]
        assert found["prepared_accuracy"] == report["accuracy"] and found["output_error"] > 0
        cli(f"prep {data} {step} -o g.gm")
        assert cli("infer gcn g.gm --weights w.safetensors --json")["accuracy"] == report["accuracy"]


@pytest.mark.parametrize("name", MODELS[1:])
@pytest.mark.parametrize("method", STEPS)
def test_every_model_learns_with_every_method(name, method, graph):
    model = gm.train(name, graph, steps=STEPS[method], epochs=30, dropout=0.2)
    on = graph if method in (*LEARNED, "dropedge") else gm.prepare(graph, STEPS[method])
    right = (model(on).argmax(axis=1) == graph.vertex_columns["y"])[graph.vertex_columns["test_mask"]]
    assert right.mean() == model.origin["accuracy"]["test"] > 0.5


@pytest.mark.parametrize(
    "chain",
    [
        "fastgat glt",
        "glt adaptivegcn dynamic-pruning",
        "neuralsparse glt reorder:dbg reorganize:grid",
        "quantize:affine,bits=4 neuralsparse partition:ldg,parts=3",
        "reorder:rcm adaptivegcn quantize:fp16 sample:sage,fanouts=-1/-1",
        "sample:sage,fanouts=-1/-1 glt quantize:degree-quant",
        "glt reconstruct:hag",
        "dropedge adaptivegcn",
        "neuralsparse dropedge quantize:exact reorder:dbg",
    ],
)
def test_chains_train_and_infer_agrees(chain, cli, folder, caplog):
    steps = [f"--prep {STEPS.get(one, one)}" for one in chain.split()]
    data, again = (
        f"gcn cora --data-dir {folder} --json",
        " ".join(one for one in steps if "dropedge" not in one),
    )
    trained = cli(f"train {data} {' '.join(steps)} --epochs 40 -o w.safetensors")["accuracy"]
    assert cli(f"infer {data} {again} --weights w.safetensors")["accuracy"] == pytest.approx(
        trained, abs=0.004
    )
    assert trained > 0.6 and "another graph's" not in caplog.text


@pytest.mark.parametrize("sampler", [step.method for step in gm.methods() if step.family == "sample"])
@pytest.mark.parametrize("method", ["dropedge", "adaptivegcn"])
def test_edges_that_change_work_with_each_sampler_or_are_refused(method, sampler, graph):
    steps = [STEPS[method], f"sample:{sampler}"]
    if sampler == "pinsage" or (method, sampler) == ("adaptivegcn", "vrgcn"):
        with pytest.raises(gm.InputError, match="use sample:sage"):
            gm.train("gcn", graph, steps=steps, epochs=1)
    else:
        assert gm.train("gcn", graph, steps=steps, epochs=15).origin["accuracy"]["val"] > 0.45


def test_features_that_are_no_column_and_clear_errors(graph):
    x, bare = graph.vertex_columns["x"], graph.with_parts(vertex_columns={"y": graph.vertex_columns["y"]})
    model = gm.train("gcn", bare, x, steps=[STEPS["glt"], "quantize:affine"], epochs=3)
    assert model(bare, x).shape == (1200, 4)
    with pytest.raises(gm.InputError, match="learns from features"):
        gm.prepare(bare, "sparsify:glt")
    with pytest.raises(gm.InputError, match="give it once"):
        gm.train("gcn", graph, steps=["sparsify:dropedge", "sparsify:dropedge,rate=0.5"])
    with pytest.raises(gm.InputError, match="layers=3"):
        gm.train("gcn", gm.prepare(graph, STEPS["adaptivegcn"]), layers=3)


def test_inference_needs_no_pytorch_and_gives_the_trained_networks_outputs(graph, folder, tmp_path):
    from graphmill.training.network import Network

    model = gm.train("gcn", graph, steps=[STEPS[method] for method in LEARNED], epochs=20)
    model.save(tmp_path / "w.safetensors")
    script = f"""
import sys
sys.modules["torch"] = None
import numpy, graphmill as gm
numpy.save("out.npy", gm.gnn.load("gcn", "w.safetensors")(gm.read("cora", data_dir={str(folder)!r})))
"""
    done = run_python("-c", script, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    thin = as_selected(graph, model.edge_selections)
    assert [record.step for record in thin.history[-3:]] == [f"sparsify:{method}" for method in LEARNED]
    assert_close(
        np.load(tmp_path / "out.npy"), Network(model, thin, features_of(thin, None))().detach().numpy()
    )


def test_pyg_runs_on_the_saved_edges(graph):
    from graphmill.interop.frameworks import run_in_framework

    model = gm.train("gcn", graph, steps=STEPS["neuralsparse"], epochs=5)
    assert_close(run_in_framework("pyg", model, graph).output, model(graph))


@pytest.mark.parametrize("method", ["adaptivegcn", "dynamic-pruning"])
def test_a_device_gives_the_cpus_outputs(method, graph, gpu):  # noqa: F811
    thin = gm.prepare(graph, STEPS[method].replace(",epochs", ",layers=4,epochs"))
    model = gm.gnn.random_model("gcn", 48, layers=4)
    assert_close(model(thin, device=gpu), model(thin), 1e-2 if method == "dynamic-pruning" else 1e-4)


def test_edges_learned_beforehand_never_saw_the_test_split_of_a_later_seed(tmp_path, cli, caplog):
    plain, store = labelled(awkward_graph()), tmp_path / "thin.gm"
    gm.write(gm.prepare(plain, STEPS["glt"], seed=3), store)
    learned_on = gm.train("gcn", plain, epochs=1, seed=3).origin["split"]
    for steps in ((), STEPS["neuralsparse"]):
        assert gm.train("gcn", gm.read(store), steps=steps, epochs=1, seed=4).origin["split"] == learned_on
    for seed in (3, 4):
        gm.train("gcn", plain, epochs=1, seed=seed).save(tmp_path / "w.safetensors")
        report = cli("infer gcn thin.gm --weights w.safetensors --json")
        assert ("have seen its test labels" in caplog.text) == ("accuracy" not in report) == (seed == 4)
