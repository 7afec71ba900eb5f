"""Each partitioner against its definition."""

import itertools
import math
import sys

import numpy as np
import partition_reference as reference
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from partition_reference import BALANCING, METHODS, VERTEX_CUTS, cap_of, pairs_of, random_graph, typed_graph
from support import build, raw_graphs, skewed_graph

import graphmill as gm
from graphmill.preprocess import _native
from graphmill.runtime.random import permutation, stream

KAMINPAR = pytest.param("kaminpar", marks=pytest.mark.slow)
both_kinds = pytest.mark.parametrize("directed", [True, False])


def assigned(graph, method, parts, **parameters):
    return gm.partition(graph, method, parts=parts, **parameters).assignment.tolist()


def check(graph, result):
    assert len(result.assignment) == (graph.num_edges if result.kind == "vertex-cut" else graph.num_vertices)
    assert {*result.assignment.tolist(), *result.owners.tolist()} <= set(range(result.parts))
    assert dict(result.metrics) == pytest.approx(reference.metrics(graph, result))


def test_every_method_is_listed():
    assert {step.method for step in gm.methods() if step.family == "partition"} == {*METHODS, "kaminpar"}


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=10)
@given(raw_graphs(min_vertices=1), st.data())
def test_any_small_graph(method, raw, data):
    graph = build(raw)[0]
    parts = data.draw(st.integers(1, graph.num_vertices))
    result = gm.partition(graph, method, parts=parts)
    check(graph, result)
    assert assigned(gm.prepare(graph, "reorder:random"), method, parts) == result.assignment.tolist()
    assert result.kind == ("vertex-cut" if method in VERTEX_CUTS else "edge-cut")
    if parts == 1:
        assert result.metrics.get("edge_cut", 0) == 0 and result.metrics.get("replication_factor", 1) == 1


@pytest.mark.parametrize("parts", [7, 100, 300])  # one word of bits, two, and hash tables
@pytest.mark.parametrize("method", METHODS)
def test_metrics_at_any_number_of_parts(method, parts):
    graph = random_graph(1, 300, 500, directed=parts != 100)
    check(graph, gm.partition(graph, method, parts=parts))


@pytest.mark.slow
@pytest.mark.parametrize("method", [*METHODS, "kaminpar"])
def test_neither_threads_nor_a_reordering_change_the_result(method):
    graph = skewed_graph(method < "h", 3000, 70_000)
    gm.set_threads(1)
    first = gm.partition(graph, method, parts=5, seed=3)
    gm.set_threads(4)
    second = gm.partition(gm.prepare(graph, "reorder:random"), method, parts=5, seed=3)
    assert np.array_equal(first.assignment, second.assignment) and first.metrics == second.metrics
    assert np.array_equal(first.owners, second.owners)
    if "seed" in first.step.parameters:
        assert assigned(graph, method, 5, seed=4) != first.assignment.tolist()


@pytest.mark.parametrize("method", ["hash", "random"])
def test_chance_cuts_all_but_one_part_in_k(method):
    ids = np.arange(20_000) * 8  # v mod k would put them all in one part
    result = gm.partition(gm.Graph.from_edges(ids[:-1], ids[1:]), method, parts=8)
    assert result.metrics["edge_cut"] == pytest.approx(7 / 8, abs=0.01)
    assert result.metrics["balance"] <= (1.06 if method == "hash" else 1)


@pytest.mark.parametrize("ids", [list(range(-50, 50)), [f"é{n}" for n in range(99)] + [""]])
def test_a_hash_depends_only_on_the_id(ids):
    whole = assigned(gm.Graph.from_edges([], [], ids=ids), "hash", 4)
    assert assigned(gm.Graph.from_edges([], [], ids=ids[::-3]), "hash", 4) == whole[::-3]
    assert set(whole) == {0, 1, 2, 3}


@both_kinds
@pytest.mark.parametrize("parts", [2, 5, 60])
def test_chunks_are_ranges_near_their_targets(directed, parts):
    graph = random_graph(2, directed=directed)
    assignment, weights = np.array(assigned(graph, "chunk", parts)), graph.degrees() + 8 * (parts - 1)
    assert (np.diff(assignment) >= 0).all() and len(set(assignment)) == parts
    for part in range(parts - 1):
        target, own = weights[assignment >= part].sum() / (parts - part), weights[assignment == part]
        assert abs(own.sum() - target) <= weights.max() and (own.sum() <= target or len(own) == 1)
    assert not (np.flatnonzero(np.diff(assigned(graph, "chunk", parts, align=8), prepend=0)) % 8).any()


@both_kinds
@pytest.mark.parametrize("parts", [3, 8, 60])
@pytest.mark.parametrize(
    ("method", "parameters"),
    [
        ("ldg", {}),
        ("ldg", {"passes": 3, "imbalance": 1.3}),
        ("fennel", {}),
        ("fennel", {"passes": 3, "gamma": 2.0}),
        ("fennel", {"alpha": 0.0}),
    ],
)
def test_vertex_streams_equal_their_references(method, parameters, parts, directed):
    graph, settled = (
        random_graph(parts, directed=directed),
        {"imbalance": 1.0 if method == "ldg" else 1.1} | parameters,
    )
    found = assigned(graph, method, parts, **parameters)
    assert found == reference.vertex_stream(graph, parts, method, **settled)
    assert np.bincount(found).max() <= cap_of(60, parts, settled["imbalance"])


def cliques(count, size, seed=0):
    pairs = [
        pair for n in range(count) for pair in itertools.combinations(range(n * size, (n + 1) * size), 2)
    ]
    pairs += [(n * size, (n + 1) * size + 1) for n in range(count - 1)]
    ids = np.random.default_rng(seed).permutation(count * size)
    return gm.Graph.from_edges(*np.array(pairs).T, ids=ids, directed=False)


@pytest.mark.parametrize("method", ["ldg", "fennel"])
def test_restreaming_lowers_the_cut(method):
    graph = gm.prepare(gm.grid(40), "reorder:random").relabel()
    cuts = [gm.partition(graph, method, parts=4, passes=passes).metrics["edge_cut"] for passes in (1, 6)]
    assert cuts[1] < 0.85 * cuts[0]


@pytest.mark.parametrize("method", ["metis", KAMINPAR])
class TestMultilevel:
    @pytest.mark.parametrize(("count", "size"), [(2, 5), (5, 12), (6, 40)])
    def test_recovers_cliques(self, method, count, size):
        graph = cliques(count, size)
        result = gm.partition(graph, method, parts=count)
        assert (
            round(result.metrics["edge_cut"] * graph.num_edges) == count - 1
            and result.metrics["balance"] == 1
        )

    def test_a_directed_path_is_symmetrised(self, method):
        assert assigned(gm.Graph.from_edges([0, 1, 2], [1, 2, 3]), method, 2) in ([0, 0, 1, 1], [1, 1, 0, 0])

    def test_parallel_edges_weigh_more(self, method):
        for heavy in (0, 1):
            sources = [v for v in range(4) for _ in range(5 if v % 2 == heavy else 1)]
            parts = assigned(gm.Graph.from_edges(sources, [(v + 1) % 4 for v in sources]), method, 2)
            assert parts[heavy] == parts[heavy + 1]

    @pytest.mark.parametrize(
        "edges",
        [[], [(3, 3), (3, 3)], [(0, 1)], [(0, 1), (1, 0), (0, 1), (2, 2)], [(0, v) for v in range(40)]],
    )
    def test_odd_graphs_stay_balanced_and_quiet(self, method, edges, capfd):
        graph = gm.Graph.from_edges([u for u, _ in edges], [v for _, v in edges], ids=range(40))
        for parts in (2, 17, 39, 40):
            sizes = np.bincount(assigned(graph, method, parts), minlength=parts)
            assert sizes.min() >= 1 and sizes.max() <= cap_of(40, parts, 1.03)
        assert capfd.readouterr() == ("", "")


def test_metis_gives_the_same_parts_in_its_own_process(monkeypatch):
    graph = random_graph(0, 300, 900)
    here = assigned(graph, "metis", 4)
    monkeypatch.setattr(_native, "_BRIEF_WORK", 0)
    assert assigned(graph, "metis", 4) == here


def test_kaminpar_without_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "kaminpar", None)
    assert "partition:kaminpar" in [step.name for step in gm.methods()]
    with pytest.raises(gm.MissingExtraError, match=r"graphmill\[kaminpar\]"):
        gm.partition(gm.grid(3), "kaminpar", parts=2)


@pytest.mark.parametrize("method", [*BALANCING, KAMINPAR])
def test_types_and_training_vertices_are_spread(method):
    graph = typed_graph()
    result = gm.partition(graph, method, parts=4, balance_types=True, balance_train=True)
    check(graph, result)
    for group in np.split(result.assignment, [20, 90]):
        assert np.bincount(group).max() <= cap_of(len(group), 4, result.step.parameters.get("imbalance", 1))


def test_spreading_a_corner_of_a_mesh_keeps_the_cut_small():
    graph = gm.grid(40).with_columns(vertex={"seeds": np.arange(1600) < 160})
    result = gm.partition(graph, "metis", parts=4, balance_train=True, train_column="seeds")
    assert result.metrics["train_balance"] <= 1.03 and result.metrics["balance"] <= 1.03
    assert result.metrics["edge_cut"] < 0.15  # chance cuts 0.75


@both_kinds
@pytest.mark.parametrize("hops", [1, 2])
def test_pagraph(directed, hops):
    graph = random_graph(5, 80, 130, directed).with_columns(vertex={"train_mask": np.arange(80) % 3 == 0})
    result = gm.partition(graph, "pagraph", parts=4, hops=hops)
    check(graph, result)
    for part, own in enumerate(reference.pagraph(graph, 4, hops)):
        assert own == {v for v in range(0, 80, 3) if result.assignment[v] == part} and len(own) <= math.ceil(
            27 / 4
        )
        held = set(result.part(part).vertex_columns["global_position"].tolist())
        assert reference.within_reach(graph, own, hops) <= held


@pytest.mark.parametrize("parts", [2, 9, 70, 300])
@pytest.mark.parametrize(
    ("method", "imbalance", "weight"),
    [("greedy", 1.05, 1), ("hdrf", 1.05, 1), ("hdrf", 1000, 0), ("hdrf", 2, 3)],
)
def test_edge_streams_always_take_a_best_part(method, imbalance, weight, parts):
    graph, weighted = random_graph(parts, 300, 700), {"balance_weight": weight} if method == "hdrf" else {}
    found = assigned(graph, method, parts, shuffle=False, imbalance=imbalance, **weighted)
    assert reference.edge_stream_regret(graph, found, parts, method, imbalance, weight) == 0
    assert reference.edge_stream_regret(graph, found[::-1], parts, method, imbalance, weight) > 0


def test_greedy_adds_no_copy_where_the_ends_share_a_part():
    graph, copies = random_graph(0), [set() for _ in range(60)]
    for (u, v), part in zip(
        pairs_of(graph), assigned(graph, "greedy", 4, shuffle=False, imbalance=4), strict=True
    ):
        assert part in (copies[u] & copies[v] or {part})
        copies[u].add(part)
        copies[v].add(part)


@pytest.mark.parametrize("hub", [4, 5])
def test_hdrf_copies_the_end_of_higher_degree(hub):
    low = 9 - hub  # its part gets as many edges as the hub's, before the edge between them
    graph = gm.Graph.from_edges([0, 1, 2, 2, 4], [hub, hub, low, 3, 5])
    assert assigned(graph, "hdrf", 2, shuffle=False, imbalance=2) == [0, 0, 1, 1, 1]


@pytest.mark.parametrize("method", ["greedy", "hdrf"])
def test_a_stream_in_breadth_first_order_does_not_fill_one_part(method):
    path = gm.Graph.from_edges(range(400), range(1, 401))
    assert set(assigned(path, method, 4, shuffle=False, imbalance=4)) == {0}
    for guard in ({"shuffle": False}, {"imbalance": 4}):
        assert gm.partition(path, method, parts=4, **guard).metrics["balance"] <= 1.05


@both_kinds
@pytest.mark.parametrize("one_pass", [False, True])
def test_dbh_hashes_the_end_of_lower_degree(directed, one_pass):
    graph = random_graph(3, directed=directed)
    pairs, hashed = pairs_of(graph), assigned(graph, "hash", 5)
    for edge, ((u, v), part) in enumerate(
        zip(pairs, assigned(graph, "dbh", 5, one_pass=one_pass), strict=True)
    ):
        degrees = np.bincount(np.ravel(pairs[: edge + 1] if one_pass else pairs))
        assert part == hashed[u if degrees[u] <= degrees[v] else v]


def test_dbh_copies_only_the_hub_of_a_star():
    result = gm.partition(gm.Graph.from_edges([0] * 99, range(1, 100)), "dbh", parts=4)
    assert result.metrics["replication_factor"] == 1.03


@pytest.mark.parametrize("threshold", [0, 4, 10**9])
def test_hybrid_keeps_few_in_edges_with_their_master(threshold):
    graph = random_graph(4)
    result, masters = gm.partition(graph, "hybrid", parts=5, threshold=threshold), assigned(graph, "hash", 5)
    is_hub = graph.degrees("in") > threshold
    assert result.assignment.tolist() == [masters[u if is_hub[v] else v] for u, v in pairs_of(graph)]
    assert result.owners.tolist() == masters


def test_random_edges_make_the_expected_copies():
    graph = gm.uniform_random(12)
    degrees = graph.degrees()[graph.degrees() > 0]
    result = gm.partition(graph, "random-edge", parts=30)
    assert result.metrics["replication_factor"] == pytest.approx(
        (30 * (1 - (29 / 30) ** degrees)).mean(), rel=0.01
    )


@pytest.mark.parametrize("seed", range(6))
def test_ne_grows_its_first_part_by_the_rule(seed):
    graph = random_graph(seed, 120, 200, directed=False)
    found = np.array(assigned(graph, "ne", 2, seed=seed))
    must, may = reference.neighbor_expansion(graph, 2, permutation(120, stream(seed, "ne")).tolist())
    assert must and must <= set(np.flatnonzero(found == 0).tolist()) <= may


@pytest.mark.parametrize("parts", [3, 16])
def test_ne_is_level_and_beats_the_streams(parts):
    graph = gm.grid(20)
    ne, hdrf, dbh = (gm.partition(graph, method, parts=parts) for method in ("ne", "hdrf", "dbh"))
    assert np.ptp(np.bincount(ne.assignment, minlength=parts)) <= 1
    assert ne.metrics["replication_factor"] < hdrf.metrics["replication_factor"]
    assert ne.metrics["replication_factor"] < dbh.metrics["replication_factor"]


@pytest.mark.parametrize(
    ("method", "published"), [("dbh", 3.32), ("greedy", 2.30), ("hdrf", 2.12), ("ne", 1.34)]
)
def test_published_replication_factors_on_enron(data, method, published):
    graph = gm.read(data / "graphs/email-Enron.txt.gz", undirected=True)
    result = gm.partition(graph, method, parts=30)
    copies = sum(
        map(len, reference.copies_of(pairs_of(graph), result.assignment.tolist(), graph.num_vertices))
    )
    assert result.metrics["replication_factor"] == copies / graph.num_vertices <= 1.1 * published
    assert result.metrics["balance"] <= 1.05 or method == "dbh"


def test_nothing_to_split_and_nothing_to_train_on(caplog):
    with pytest.raises(gm.InputError, match="has no vertices"):
        gm.partition(gm.Graph.from_edges([], []), "ldg", parts=1)
    gm.partition(gm.grid(3).with_columns(vertex={"train_mask": np.zeros(9, bool)}), "pagraph", parts=2)
    assert "train_mask marks no vertex" in caplog.text


@pytest.mark.parametrize(
    ("method", "parameters", "message"),
    [
        ("hash", {"parts": 0}, "parts must be a whole number from 1"),
        ("metis", {"parts": 2.0}, "parts must be a whole number"),
        ("hdrf", {"parts": 10}, "9 vertices cannot be split into 10 parts"),
        ("metiss", {}, "did you mean 'metis'"),
        ("reorder:dbg", {}, "unknown method"),
        (None, {}, "must be a name"),
        ("ldg,parts=3", {}, "given as both 3 and 2"),
        ("ldg", {"passes": 0}, "passes must be"),
        ("ldg", {"imbalance": 0.05}, "imbalance must be a number from 1"),
        ("fennel", {"gamma": math.nan}, "gamma must be"),
        ("hdrf", {"shuffle": "no"}, "true or false"),
        ("hdrf", {"balance_types": True}, "unknown parameter"),
        ("hash", {"seed": -1}, "seed must be"),
        ("metis", {"balance_train": True}, "no vertex column 'train_mask'"),
        ("ldg", {"train_column": "label"}, "does nothing without balance_train"),
        ("pagraph", {"train_column": "label"}, "one true or false for each vertex"),
    ],
)
def test_bad_settings(method, parameters, message):
    graph = gm.grid(3).with_columns(vertex={"label": np.arange(9)})
    with pytest.raises(gm.InputError, match=message):
        gm.partition(graph, method, **{"parts": 2} | parameters)
