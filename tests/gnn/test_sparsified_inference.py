"""Models that skip as they run, or whose edges were chosen for them. Nothing here needs PyTorch."""

import pickle
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from gnn_reference import ATTENDING, MODELS, MODES, assert_close, awkward_graph, features, reference

import graphmill as gm
from graphmill.gnn.selections import Selection, keys_of, masked
from graphmill.gnn.weight_files import read_weights
from graphmill.graph.derive import listed_by_source
from graphmill.measure.comparison import unprepared

X = features(300, 12)
ALL_NEIGHBOURS = "sample:sage,fanouts=-1/-1,batch_size=70"


def model_of(name, **options):
    return gm.gnn.random_model(name, 12, **{"hidden": 8, "outputs": 4} | options)


def pruning(edge=0.0, vertex=0.0):
    return gm.step("sparsify:dynamic-pruning", edge_threshold=edge, vertex_threshold=vertex)


def layer(model, number, graph, x):
    """One layer by itself, from the plain reference."""
    prefix = f"convs.{number}."
    own = {key.replace(prefix, "convs.0."): one for key, one in model.weights.items() if prefix in key}
    return reference(SimpleNamespace(name=model.name, settings=model.settings, weights=own), graph, x)


def pruned_gcn(model, graph, x, edge, vertex):
    """The documented rules on a dense matrix. Also the arcs dropped and vertices frozen after each layer."""
    sources, targets, _ = graph.to_coo()
    matrix = np.zeros((len(x), len(x)))
    np.add.at(matrix, (targets, sources), 1)
    np.fill_diagonal(matrix, 1)
    matrix /= np.sqrt(np.outer(matrix.sum(axis=1), matrix.sum(axis=1)))
    frozen, layers, counts = np.zeros(len(x), bool), len(model.layers), []
    for number in range(layers):
        is_hidden, lengths = number < layers - 1, np.linalg.norm(x, axis=1)
        frozen &= is_hidden
        if number:
            units = x / lengths[:, None]
            moves = (
                (1 - units @ units.T < edge) & ~np.eye(len(x), dtype=bool) & ~frozen[:, None] & (matrix > 0)
            )
            matrix = matrix * ~moves + np.diag((matrix * moves) @ lengths / lengths)
        out = (
            matrix @ x @ model.weights[f"convs.{number}.lin.weight"].T + model.weights[f"convs.{number}.bias"]
        )
        out = np.maximum(out, 0) if is_hidden else out
        if number and is_hidden:
            out[frozen] = x[frozen]
            frozen |= np.linalg.norm(out - x, axis=1) < vertex * lengths
        counts.append((moves.sum() if number else 0, frozen.sum()))
        x = out
    return x, counts


def settling_gcn():
    """Its hidden layers only smooth, so that rows settle."""
    weights = dict(model_of("gcn", layers=5).weights) | {"convs.0.bias": np.ones(8)}
    for number in (1, 2, 3):
        weights |= {f"convs.{number}.lin.weight": np.eye(8), f"convs.{number}.bias": np.zeros(8)}
    return gm.gnn.load("gcn", weights)


@pytest.mark.parametrize("name", MODELS)
def test_zero_thresholds_change_nothing(name):
    graph, model = awkward_graph(), model_of(name, layers=4)
    assert np.array_equal(model(pruning()(graph), X), model(graph, X))
    two = model_of(name)
    assert_close(two(pruning(1e-12, 1e-12)(graph), X), reference(two, graph, X))


@pytest.mark.parametrize(("edge", "vertex"), [(0.05, 0), (0, 0.15), (0.05, 0.15), (1, 1)])
@pytest.mark.parametrize("directed", [True, False])
def test_dynamic_pruning_follows_its_rules(edge, vertex, directed, threads):
    graph, model = awkward_graph(directed=directed), settling_gcn()
    expected, counts = pruned_gcn(model, graph, X.astype(float), edge, vertex)
    assert (counts[1][0] > 50) == bool(edge) and (counts[2][1] > 50) == bool(vertex)
    assert np.abs(expected - reference(model, graph, X)).max() > 0.01
    for mode in MODES:
        assert_close(
            model(gm.prepare(graph, pruning(edge, vertex), "reorder:random"), X, mode=mode), expected
        )


@pytest.mark.parametrize(
    ("name", "settings"),
    [*((name, {}) for name in MODELS), ("sage", {"aggregation": "max"}), ("gat", {"heads": 2})],
)
def test_messages_that_equal_the_targets_row_are_dropped_at_no_loss(name, settings, monkeypatch):
    """Within a clique of equal features all rows stay equal."""
    sources, targets = np.nonzero(np.kron(np.eye(6), 1 - np.eye(5)))
    graph, x, model = (
        gm.Graph.from_edges(sources, targets),
        X[:6].repeat(5, axis=0),
        model_of(name, **settings),
    )
    sizes, on_matrix = [], type(model).on_matrix

    def counting(self, number, matrix, *rest):
        sizes.append(len(matrix.columns))
        return on_matrix(self, number, matrix, *rest)

    monkeypatch.setattr(type(model), "on_matrix", counting)
    assert_close(model(pruning(1e-6)(graph), x), reference(model, graph, x))
    assert sizes == [30]


def test_pruning_grows_with_the_thresholds():
    from graphmill.gnn.skipping import SkippingPass, Thresholds

    graph, model, entries, frozen = awkward_graph(), settling_gcn(), [], []
    hidden = np.maximum(layer(model, 0, graph, X), 0).astype(np.float32)
    for limit in (0.001, 0.01, 0.05, 0.2):
        for thresholds in (Thresholds(limit, 0), Thresholds(0, limit)):
            (skipping := SkippingPass(model, thresholds, 300))(1, graph, hidden, "fused")
            entries += [len(skipping._matrix.columns)] * bool(thresholds.edge)
        frozen.append(skipping._is_frozen)
    assert all(np.diff(entries) < 0) and frozen[-1].sum() > frozen[0].sum()
    assert not (np.diff(np.array(frozen, int), axis=0) < 0).any()


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(
    "other", [ALL_NEIGHBOURS, "sample:vrgcn", "reorganize:grid", "partition:hash,parts=3"]
)
def test_dynamic_pruning_is_the_same_after_other_steps(name, other, tmp_path):
    if name in ATTENDING and other == "sample:vrgcn":
        other = "sample:sse"
    graph, model = awkward_graph(), model_of(name)
    expected = model(pruning(0.1)(graph), X)
    assert np.abs(expected - model(graph, X)).max() > 0.01
    gm.write(gm.prepare(graph, pruning(0.1), other), tmp_path / "g.gm")
    assert_close(model(gm.read(tmp_path / "g.gm"), X), expected)


@pytest.mark.parametrize("size", [0, 3])
def test_dynamic_pruning_with_no_edges(size):
    graph, model = gm.Graph.from_edges([], [], ids=range(size)), settling_gcn()
    assert_close(model(pruning(0.5, 0.5)(graph), X[:size]), reference(model, graph, X[:size]))


def chosen(model, graph, method, rows):
    """The model as training saves it, with random masks in place of learned ones."""
    masks, step = np.random.default_rng(3).random((rows, graph.num_edges)) < 0.6, f"sparsify:{method}"
    selection = Selection.of(step, masks, graph, masked(graph, step, masks).graph)
    return type(model)(dict(model.weights) | keys_of([selection]), **model.settings), masks


def only(graph, mask, reverse=None):
    sources, targets = graph.edges()
    if reverse is None:
        return gm.Graph.from_edges(
            sources[mask], targets[mask], graph.weights[mask], graph.ids, graph.directed
        )
    reverse = reverse & (sources != targets)
    return gm.Graph.from_edges(
        np.r_[sources[mask], targets[reverse]], np.r_[targets[mask], sources[reverse]], ids=graph.ids
    )


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("directed", [True, False])
def test_each_layer_runs_on_its_own_mask(name, directed):
    graph = awkward_graph(directed=directed)
    plain = model_of(name, **{"use_weights": True} if name == "gcn" and directed else {})
    model, masks = chosen(plain, graph, "adaptivegcn", 2)
    hidden = np.maximum(layer(plain, 0, only(graph, masks[0]), X), 0)
    expected = layer(plain, 1, only(graph, masks[1]), hidden)
    for mode in MODES:
        assert_close(model(graph, X, mode=mode), expected)
    for steps in (["reorder:random"], ["reorder:dbg", ALL_NEIGHBOURS], ["sample:sse"], ["reorganize:grid"]):
        assert_close(model(gm.prepare(graph, steps), X), expected)
    assert np.array_equal(model(graph.with_parts(), X), model(graph, X))


@pytest.mark.parametrize(("method", "rows"), [("glt", 1), ("neuralsparse", 2)])
def test_saved_edges_survive_a_file_and_a_pickle(method, rows, tmp_path):
    graph, plain = awkward_graph(directed=False), model_of("sage")
    model, masks = chosen(plain, graph, method, rows)
    model.save(tmp_path / "w.safetensors")
    for same in (gm.gnn.load("sage", tmp_path / "w.safetensors"), pickle.loads(pickle.dumps(model))):
        assert_close(same(graph, X), reference(plain, only(graph, *masks), X))
    assert_close(model(masked(graph, method, masks).graph, X), model(graph, X))


def test_on_another_graph_the_saved_edges_stop_the_model_until_its_edges_are_chosen():
    plain, other = model_of("gcn"), awkward_graph(seed=1)
    model = chosen(plain, awkward_graph(), "glt", 1)[0]
    with pytest.raises(gm.InputError, match=r"prepare\(graph, 'sparsify:dropedge,rate=0'\)"):
        model(other, X)
    assert_close(model(gm.prepare(other, "sparsify:dropedge,rate=0"), X), reference(plain, other, X))


@pytest.mark.parametrize(("method", "rows"), [("glt", 1), ("neuralsparse", 2), ("adaptivegcn", 2)])
def test_saved_edges_fit_the_same_graph_listed_by_source(method, rows):
    graph = awkward_graph(directed=False)
    model = chosen(model_of("sage"), graph, method, rows)[0]
    assert_close(model(listed_by_source(graph), X), model(graph, X))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda bits: bits[:, :-1], "damaged"),
        (lambda bits: bits.astype(int) ^ (np.arange(bits.shape[1]) == 0), "damaged"),
        (lambda bits: bits + 0.5, "whole numbers"),
        (np.ravel, "shape"),
    ],
)
def test_damaged_saved_edges_are_refused(change, message):
    graph = awkward_graph()
    weights = dict(chosen(model_of("gcn"), graph, "glt", 1)[0].weights)
    with pytest.raises(gm.InputError, match=message):
        gm.gnn.load("gcn", weights | {"sparsified.0.glt": change(weights["sparsified.0.glt"])})(graph, X)


def test_a_stored_graph_keeps_its_masks_and_refuses_another_depth(tmp_path):
    graph, plain, step = awkward_graph(), model_of("gcn"), "sparsify:adaptivegcn"
    model, masks = chosen(plain, graph, "adaptivegcn", 2)
    gm.write(masked(graph, step, masks).graph, tmp_path / "g.gm")
    stored = gm.read(tmp_path / "g.gm")
    assert_close(plain(stored, X), model(graph, X))
    assert_close(model(stored, X), model(graph, X))
    with pytest.raises(gm.InputError, match="for 2 layers, but the model has 3"):
        model_of("gcn", layers=3)(stored, X)


@pytest.mark.parametrize(("method", "rows"), [("glt", 1), ("neuralsparse", 2), ("adaptivegcn", 2)])
def test_infer_applies_the_saved_edges_whatever_the_steps(method, rows, cli, tmp_path, caplog):
    graph = awkward_graph(directed=False).with_columns(vertex={"x": X})
    model, _ = chosen(model_of("gcn"), graph, method, rows)
    model.save(tmp_path / "w.safetensors")
    gm.write(graph, tmp_path / "g.gm")
    line, named = (
        "infer gcn g.gm --weights w.safetensors --values embeddings -o out.csv",
        f"sparsify:{method}",
    )
    for steps in ("", f"--prep {named}", "--prep reorganize:grid", f"--prep reorder:dbg --prep {named}"):
        cli(f"{line} {steps}")
        assert_close(np.loadtxt("out.csv", np.float32, delimiter=",", skiprows=1)[:, 1:], model(graph))
        (tmp_path / "out.csv").unlink()
    assert "another graph's" not in caplog.text
    assert ("not on the layout" in caplog.text) == (method == "adaptivegcn")
    found = cli(f"{line} --compare --repeat 7 --json")
    assert found["history"][-1]["step"] == named and found["comparison"]["output_error"] > 0.01


def test_export_takes_the_saved_edges_and_learns_nothing(cli, tmp_path):
    graph = awkward_graph().with_columns(vertex={"x": X})
    chosen(model_of("gcn"), graph, "glt", 1)[0].save(tmp_path / "w.safetensors")
    gm.write(graph, tmp_path / "g.gm")
    line = "export gcn g.gm --weights w.safetensors --prep sparsify:glt --target opencl -o out --json"
    assert cli(line)["history"][-1]["counts"]["dropped_edges"] > 0.3 * graph.num_edges


def test_compare_gives_a_notice_once(cli, caplog):
    cli("infer gcn grid:9 --prep sparsify:dynamic-pruning --prep reorganize:grid --compare --repeat 7")
    assert caplog.text.count("not on the layout") == 1


def test_frameworks_refuse_edges_that_differ_by_layer(cli):
    error = cli("infer gcn grid:4 --prep sparsify:dynamic-pruning --framework pyg", 2)
    assert "same edges in every layer" in error


def test_a_store_is_compared_without_its_dynamic_pruning_and_says_what_stays(caplog):
    graph, model = awkward_graph(), model_of("gcn")
    assert_close(model(unprepared(pruning(0.5)(graph)), X), reference(model, graph, X))
    assert "cannot be undone" not in caplog.text
    thin = gm.prepare(graph, "sparsify:dropedge", "reorder:rcm")
    assert unprepared(thin).num_edges == thin.num_edges
    assert "sparsify:dropedge cannot be undone" in caplog.text


def test_fastgat_refuses_to_make_infinite_weights():
    graph = gm.Graph.from_edges([0, 1, 2], [1, 2, 0], [1.7e308] * 3)
    with pytest.raises(gm.InputError, match="scale them down"):
        gm.prepare(graph, "sparsify:fastgat,samples=1")


def test_weights_of_version_2_keep_their_meaning(tmp_path, caplog):
    """The fixture was trained with degree-quant and all three learned sparsifiers. Never write it anew."""
    ring, x = np.arange(12), np.sin(np.arange(48.0).reshape(12, 4))
    graph = gm.Graph.from_edges(np.r_[ring, ring], np.r_[ring + 1, ring + 5] % 12, directed=False)
    model = gm.gnn.load("gcn", Path(__file__).parents[1] / "fixtures/version2.safetensors")
    expected = np.array([762, -321, -465, 1604, 576, 886, -104, -145, -409, -323, 604, -229]) / 1e4
    assert model(graph, x)[:, 0] == pytest.approx(expected, abs=1e-4)
    assert "another graph's" not in caplog.text
    for prefixes, version in [((), 1), (("sparsified.",), 2), (("quantized.",), 2)]:
        weights = {key: one for key, one in model.weights.items() if key.startswith(("convs.", *prefixes))}
        gm.gnn.load("gcn", weights).save(tmp_path / "w.safetensors")
        assert read_weights(tmp_path / "w.safetensors")[1]["version"] == version
