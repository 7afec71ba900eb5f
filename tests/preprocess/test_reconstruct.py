from collections import Counter
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from devices import device  # noqa: F401
from gnn_reference import MODES, assert_close, awkward_graph, features, reference
from hypothesis import given, settings
from hypothesis import strategies as st
from support import build_prepared, graph_cases, run_python

import graphmill as gm
from graphmill import gnn
from graphmill.gnn.graph_matrices import Form
from graphmill.gnn.layouts import summing
from graphmill.graph.csr import make_csr, offsets_of
from graphmill.graph.layout import LayoutFault
from graphmill.graph.merged import Merged
from graphmill.preprocess.reconstruct.common import merging as _merging
from graphmill.preprocess.reconstruct.common.merging import merge_pairs
from graphmill.runtime.work import metering

STEPS = ["reconstruct:hag,capacity=4", "reconstruct:graphact"]
ROW = st.sets(st.integers(0, 11))
ROWS = st.lists(ROW, min_size=12, max_size=12) | st.lists(ROW, min_size=1, max_size=4).flatmap(
    lambda few: st.lists(st.sampled_from(few), min_size=12, max_size=12)
)


@pytest.fixture
def always_merged(monkeypatch):
    monkeypatch.setattr("graphmill.gnn.merged.pays", lambda _graph, _mode: True)


def lists_of(csr):
    return [
        csr.neighbors[start:end].tolist() for start, end in zip(csr.offsets, csr.offsets[1:], strict=False)
    ]


def csr_of(rows):
    entries = np.array([vertex for row in rows for vertex in sorted(row)], np.int32)
    return make_csr(offsets_of(np.array([len(row) for row in rows])), entries)


def pair_counts(rows):
    return Counter(pair for row in rows for pair in combinations(sorted(row, reverse=True), 2))


def rewritten(rows, pair, merged):
    return [row - set(pair) | {merged} if row >= set(pair) else row for row in rows]


def assert_made(result, rows, pairs):
    assert [sorted(pair, reverse=True) for pair in result[1].tolist()] == [list(pair) for pair in pairs]
    assert [set(row) for row in lists_of(result[0])] == rows


@given(ROWS, st.integers(0, 30))
def test_hag_is_the_plain_greedy(rows, capacity):
    result, pairs, saved = merge_pairs(csr_of(rows), 12, capacity=capacity, least=2, reuses=True), [], 0
    before = sum(map(len, rows))
    while len(pairs) < capacity and (counts := pair_counts(rows)) and max(counts.values()) >= 2:
        pairs.append(min(counts, key=lambda pair: (-counts[pair], pair)))
        rows, saved = rewritten(rows, pairs[-1], 11 + len(pairs)), saved + counts[pairs[-1]] - 1
    assert_made(result, rows, pairs)
    assert before - saved == len(result[0].neighbors) + len(pairs)


@given(ROWS)
def test_graphact_takes_a_greedy_matching_each_round(rows):
    result, pairs = gm.step("reconstruct:graphact", rounds=3).merge(csr_of(rows)), []
    for _ in range(3):
        counts, taken = pair_counts(rows), set()
        for pair in sorted(counts, key=lambda pair: (counts[pair], pair), reverse=True):
            if counts[pair] > 2 and taken.isdisjoint(pair):
                taken.update(pair)
                pairs.append(pair)
                rows = rewritten(rows, pair, 11 + len(pairs))
    assert_made(result, rows, pairs)


@settings(max_examples=50)
@given(graph_cases(), st.sampled_from([*STEPS, "reconstruct:hag,max_degree=3"]))
def test_expanding_the_virtual_vertices_restores_every_row(case, step):
    graph = gm.prepare(build_prepared(case)[0], step)
    layout, size = graph.topology.layouts["merged"], graph.num_vertices
    layout.validate(graph.topology)  # two inputs each, from earlier levels: a DAG

    def members(vertex):
        pair = layout.pairs[2 * (vertex - size) :][:2].tolist()
        return [vertex] if vertex < size else members(pair[0]) + members(pair[1])

    rows = lists_of(layout.inputs)
    expanded = [sorted(member for vertex in row for member in members(vertex)) for row in rows]
    assert expanded == [sorted(row) for row in lists_of(graph.topology.incoming)]
    counts = graph.history[-1].counts
    assert counts["additions_before"] == sum(max(len(row) - 1, 0) for row in expanded)
    assert counts["additions_after"] == sum(max(len(row) - 1, 0) for row in rows) + len(layout.pairs) // 2


def test_more_capacity_never_costs_more():
    graph = gm.kronecker(8)
    costs = [
        gm.prepare(graph, f"reconstruct:hag,capacity={share}").history[-1].counts["additions_after"]
        for share in (0, 0.1, 0.25, 1, 10)
    ]
    assert costs == sorted(costs, reverse=True) and costs[-1] < 0.7 * costs[0]


@pytest.mark.parametrize("step", STEPS)
def test_integer_features_give_identical_sums_for_less_work(step, device, always_merged):  # noqa: F811
    graph, x = gm.kronecker(8), np.random.default_rng(0).integers(-9, 9, (256, 16)).astype(np.float32)
    merged = summing(gm.prepare(graph, step), Form())
    with gm.on_device(device):
        for how in ("sum", "max"):
            with metering() as plain:
                expected = np.asarray(gnn.spmm(gnn.adjacency(graph), x, how))
            with metering() as shared:
                np.testing.assert_array_equal(merged.aggregate(x, how), expected)
            assert shared["spmm"].operations < 0.9 * plain["spmm"].operations


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("name", ["gcn", "gin", "sage"])
def test_models_give_the_same_answers(name, step, tmp_path, always_merged):
    graph, x = awkward_graph(size=120), features(120, 7)
    gm.write(gm.prepare(graph, "reorder:random", step), tmp_path / "graph.gm")
    stored = gm.read(tmp_path / "graph.gm")
    assert (
        stored.history[-1].counts["virtual_vertices"] * 2 == len(stored.topology.layouts["merged"].pairs) > 0
    )
    extras = [{"include_self": True}] * (name == "sage")
    for options in [*({"aggregation": how} for how in ("sum", "mean", "max")), *extras]:
        model = gnn.random_model(name, 7, hidden=12, outputs=3, **options)
        for mode in MODES:
            assert_close(model(stored, x, mode=mode), reference(model, graph, x))


@pytest.mark.parametrize("mode", MODES)
def test_merged_neighbours_serve_only_where_they_save_enough(mode, caplog):
    lefts, rights = np.divmod(np.arange(200 * 200), 200)
    alike = gm.Graph.from_edges(lefts, rights + 200, directed=False)
    for graph, is_used in [(alike, True), (gm.read("urand:9"), False)]:
        model, x, work = gnn.random_model("gcn", 4, layers=1), features(graph.num_vertices, 4), []
        for side in (graph, gm.prepare(graph, STEPS[0])):
            with metering() as meter:
                assert_close(model(side, x, mode=mode), reference(model, graph, x))
            work.append(sum(kernel.bytes for kernel in meter.values()))
        assert work[1] < work[0] / 2 if is_used else work[1] <= work[0]
        assert ("save too little" in caplog.text) != is_used


def test_a_released_store_and_released_weights_still_open(always_merged):
    fixtures = Path(__file__).parent.parent / "fixtures"
    graph, model = (
        gm.read(fixtures / "version2-merged.gm"),
        gnn.load("sage", fixtures / "version1.safetensors"),
    )
    assert len(graph.topology.layouts["merged"].pairs) == 2 * graph.history[-1].counts["virtual_vertices"] > 0
    assert (model.settings["aggregation"], model.origin) == ("max", {"random": True, "seed": 5})
    assert_close(model(graph, features(16, 2)), reference(model, gm.kronecker(4), features(16, 2)))


@pytest.mark.parametrize(("name", "options"), [("gat", {}), ("gcn", {"use_weights": True})])
def test_layers_that_weight_each_edge_are_refused(name, options):
    with pytest.raises(gm.InputError, match="weights each edge by itself"):
        gnn.random_model(name, 2, **options)(gm.prepare(awkward_graph(), STEPS[0]), features(300, 2))


@pytest.mark.parametrize("name", ["pairs", "levels", "offsets", "inputs"])
@pytest.mark.parametrize("value", [-1, 10**6])
def test_a_damaged_layout_is_refused(name, value):
    topology = gm.prepare(gm.kronecker(6), STEPS[0]).topology
    arrays = {key: array.copy() for key, array in topology.layouts["merged"].arrays.items()}
    arrays[name][1] = value
    with pytest.raises(LayoutFault):
        Merged({}, arrays).validate(topology)


@pytest.mark.parametrize(
    "step", ["hag,capacity=-1", "hag,capacity=nan", "hag,max_degree=1", "graphact,rounds=-1"]
)
def test_wrong_parameters(step):
    with pytest.raises(gm.InputError, match="must be"):
        gm.step(f"reconstruct:{step}")


@pytest.mark.parametrize(("step", "merged"), [("graphact", 866), ("hag", 223)])
def test_a_complete_bipartite_graph_takes_a_few_passes(monkeypatch, step, merged):
    reports = []  # one for each 2^24 entries read
    monkeypatch.setattr(_merging, "progress", reports.append)
    lefts, rights = np.divmod(np.arange(447 * 447), 447)
    graph = gm.prepare(gm.Graph.from_edges(lefts, rights + 447, directed=False), f"reconstruct:{step}")
    assert graph.history[-1].counts["virtual_vertices"] == merged and reports == []


@pytest.mark.slow
def test_hubs_make_nothing_quadratic():
    """Stars, and two hubs over a ring whose every vertex is worth merging with them."""
    script = """from pathlib import Path

import numpy as np, graphmill as gm
n = 10**6
leaves, hub = np.arange(n), np.full(n, n)
ring = np.r_[hub, hub + 1, (leaves + 1) % n, (leaves + 2) % n, (leaves + 3) % n], np.tile(leaves, 5)
for edges, directed in [((hub, leaves), True), ((leaves, hub), True), ((hub, leaves), False), (ring, True)]:
    for step in ("reconstruct:hag", "reconstruct:graphact"):
        made = gm.prepare(gm.Graph.from_edges(*edges, directed=directed), step).history[-1].counts
        assert (made["virtual_vertices"] > 10**5) == (edges is ring and "hag" in step), made
"""
    done = run_python("-c", script)
    assert done.returncode == 0, done.stderr


def test_hag_saves_a_quarter_of_the_additions_on_facebook(data):
    graph = gm.read(data / "graphs" / "facebook_combined.txt.gz", undirected=True)
    counts = gm.prepare(graph, "reconstruct:hag").history[-1].counts
    assert counts["additions_before"] >= 1.3 * counts["additions_after"]
