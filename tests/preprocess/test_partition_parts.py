"""A partition's parts as graphs, its folder, its growth, and all of it under a memory limit."""

import json
import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import partition_reference as reference
import pytest
from partition_reference import METHODS, STREAMING, VERTEX_CUTS, pairs_of, random_graph, typed_graph
from support import assert_same_graph, edges_of

import graphmill as gm
from graphmill.preprocess.partition.common import source as _source
from graphmill.preprocess.partition.common.batches import assign_batches
from graphmill.preprocess.partition.common.running import partitioner

FIXTURES = Path(__file__).parent.parent / "fixtures" / "partition-1"
both_kinds = pytest.mark.parametrize("directed", [True, False])


def with_features(graph, text=True):
    names = {"name": [f"e{n}" for n in range(graph.num_edges)]} if text else {}
    return graph.with_columns(
        vertex={"x": np.arange(2.0 * graph.num_vertices).reshape(-1, 2)},
        edge={"year": np.arange(graph.num_edges) + 1900, **names},
    )


def assert_same_partition(one, other):
    assert (one.kind, one.parts, one.step, one.metrics) == (
        other.kind,
        other.parts,
        other.step,
        other.metrics,
    )
    assert np.array_equal(one.assignment[:], other.assignment[:]) and np.array_equal(one.owners, other.owners)


@pytest.mark.parametrize("kind", ["directed", "undirected", "typed"])
@pytest.mark.parametrize("method", ["fennel", "pagraph", "hdrf", "hybrid"])
def test_each_store_has_its_part_with_copies_columns_and_maps(method, kind, tmp_path):
    graph = typed_graph() if kind == "typed" else with_features(random_graph(0, directed=kind == "directed"))
    result = gm.partition(gm.prepare(graph, "reorder:dbg"), method, parts=3)
    result.write(tmp_path / "out")
    for number, (vertices, edges) in enumerate(reference.holdings(graph, result)):
        part, vertices = gm.read(tmp_path / "out" / f"part-{number}.gm"), sorted(vertices)
        assert type(part) is type(graph) and part.directed == graph.directed
        assert part.vertex_columns["global_position"].tolist() == vertices
        assert part.edge_columns["global_edge"].tolist() == edges
        assert np.array_equal(part.vertex_columns["owner_part"], result.owners[vertices])
        assert np.array_equal(part.ids, graph.ids[vertices])
        assert edges_of(part) == [edges_of(graph)[edge] for edge in edges]
        for own, whole, rows in [
            (part.vertex_columns, graph.vertex_columns, vertices),
            (part.edge_columns, graph.edge_columns, edges),
        ]:
            assert all(np.array_equal(own[name], column[rows]) for name, column in whole.items())
    assert_same_partition(gm.Partition.read(tmp_path / "out", graph), result)
    assert json.loads((tmp_path / "out" / "partition.json").read_text())["metrics"] == result.metrics


@pytest.mark.parametrize("method", ["hash", "dbh"])
def test_empty_parts_and_no_edges(method, tmp_path):
    graph = gm.Graph.from_edges([], [], ids=list("abcdef"))
    result = gm.partition(graph, method, parts=6)
    result.write(tmp_path / "out")
    assert sorted(id_ for n in range(6) for id_ in gm.read(tmp_path / f"out/part-{n}.gm").ids) == list(
        "abcdef"
    )
    assert_same_partition(gm.Partition.read(tmp_path / "out", graph), result)


def test_only_a_folder_of_ours_is_replaced(tmp_path):
    gm.partition(gm.grid(3), "hash", parts=3).write(tmp_path / "out")
    result = gm.partition(gm.grid(3), "hash", parts=2)
    result.write(tmp_path / "out")
    assert not (tmp_path / "out" / "part-2.gm").exists()
    (tmp_path / "out" / "notes.txt").write_text("mine")
    with pytest.raises(gm.OutputError, match=r"notes\.txt"):
        result.write(tmp_path / "out")


def test_a_folder_of_version_1_opens_and_grows():
    graph = gm.Graph.from_edges(list("abcdefg"), list("bcdefgh"))
    edge_cut, vertex_cut = (gm.Partition.read(FIXTURES / name, graph) for name in ("ldg", "ne"))
    assert edge_cut.assignment.tolist() == [0, 0, 0, 0, 1, 1, 1, 1] and edge_cut.step.imbalance == 1.05
    assert vertex_cut.metrics["replication_factor"] == 9 / 8 and vertex_cut.step.seed == 1
    assert gm.read(FIXTURES / "ldg" / "part-1.gm").ids.tolist() == list("defgh")
    grown = gm.Graph.from_edges(list("abcdefghi"), list("bcdefghij"))
    assert gm.Partition.read(FIXTURES / "ldg", grown, extend=True).assignment.tolist() == [0] * 4 + [
        1
    ] * 5 + [0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "upgrade graphmill"),
        ({"format": "other"}, "not the manifest"),
        ({"parts": 1}, r"the part 1 is outside 0\.\.0"),
        ({"parts": "two"}, "parts must be"),
        ({"method": "hdrf", "parameters": {}}, "not of the kind"),
        ({"method": "os.system"}, "unknown method"),
        ({"parameters": None}, "not the manifest"),
        ({"kind": "vertex-cut"}, r"masters\.parquet"),
    ],
)
def test_a_damaged_manifest(change, message, tmp_path):
    path = shutil.copytree(FIXTURES / "ldg", tmp_path / "saved") / "partition.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(gm.InputError, match=message):
        gm.Partition.read(path.parent, gm.Graph.from_edges(list("abcdefg"), list("bcdefgh")))


# Growth


def named_parts(graph, result):
    """The part of each edge, by its ends and its place among parallel edges; and of each vertex."""
    edges = {}
    for ends, part in zip(zip(*graph.edges(), strict=True), result.assignment, strict=False):
        edges.setdefault(ends if graph.directed else frozenset(ends), []).append(part)
    return edges if result.kind == "vertex-cut" else {}, dict(zip(graph.ids, result.owners, strict=True))


@pytest.mark.parametrize("kind", ["directed", "undirected"])
@pytest.mark.parametrize("method", METHODS)
def test_growth_moves_nothing(method, kind, tmp_path):
    random = np.random.default_rng(0)
    src, dst = (np.r_[2 * random.integers(0, 60, 300), random.integers(0, 160, 300)] for _ in "uv")
    old = gm.Graph.from_edges(src[:300], dst[:300], directed=kind == "directed")
    new = gm.Graph.from_edges(src, dst, ids=random.permutation(160), directed=kind == "directed")
    before = gm.partition(old, method, parts=4, seed=5)
    after = before.extend(new)
    (old_edges, old_owners), (new_edges, new_owners) = named_parts(old, before), named_parts(new, after)
    assert old_owners.items() <= new_owners.items()
    assert all(new_edges[ends][: len(parts)] == parts for ends, parts in old_edges.items())
    assert dict(after.metrics) == pytest.approx(reference.metrics(new, after))
    assert after.metrics["balance"] <= (1.4 if method in ("hash", "dbh", "hybrid", "random-edge") else 1.1)
    before.write(tmp_path / "old")
    assert_same_partition(gm.Partition.read(tmp_path / "old", new, extend=True), after)
    assert_same_partition(after.extend(new), after)


@pytest.mark.parametrize("method", ["metis,balance_types", "hdrf"])
def test_a_typed_graph_grows(method):
    old, new = typed_graph(60, 20), typed_graph(90, 30)
    before = gm.partition(old, method, parts=3)
    after = before.extend(new)
    assert np.array_equal(after.owners[new.positions(old.ids)], before.owners)
    if method == "hdrf":
        for relation in old.edge_types:
            kept = before.assignment[old.relation_edges(relation)]
            assert np.array_equal(after.assignment[new.relation_edges(relation)][: len(kept)], kept)
    else:
        assert after.metrics["type_balance"] <= 1.03


@pytest.mark.parametrize("method", ["metis", "fennel", "ne", "greedy"])
def test_what_is_new_goes_beside_its_neighbours(method):
    grid = gm.grid(30)
    before = gm.partition(grid.subgraph(grid.ids[np.arange(900) % 7 != 3]), method, parts=4)
    name = "replication_factor" if method in VERTEX_CUTS else "edge_cut"
    assert before.extend(grid).metrics[name] < before.metrics[name] + 0.1


def test_growth_needs_the_whole_graph():
    path = gm.Graph.from_edges([0, 1, 2], [1, 2, 3])
    with pytest.raises(gm.InputError, match="0 is not a vertex of this graph; give the whole graph"):
        gm.partition(path, "ldg", parts=2).extend(gm.Graph.from_edges([3], [4]))
    with pytest.raises(gm.InputError, match="from 1 to 2; give the whole graph"):
        gm.partition(path, "hdrf", parts=2).extend(gm.Graph.from_edges([0, 2], [1, 3]))


# Under a memory limit


def streamed(graph, tmp_path, limit="4M"):
    gm.write(graph, tmp_path / "graph.gm")
    return gm.read(tmp_path / "graph.gm", memory_limit=limit)


@pytest.mark.parametrize("form", ["directed", "undirected", "reordered"])
@pytest.mark.parametrize("method", STREAMING)
def test_streaming_from_disk_changes_nothing(method, form, tmp_path, monkeypatch):
    graph = with_features(random_graph(1, 300, 900, form == "directed"), text=False)
    text = f"{method},passes=2" if method in ("ldg", "fennel") else method
    expected = gm.partition(graph, text, parts=3)
    monkeypatch.setattr(_source, "_BATCH", 100)  # which the hubs exceed
    on_disk = streamed(gm.prepare(graph, ["reorder:random"] * (form == "reordered")), tmp_path)
    result = gm.partition(on_disk, text, parts=3)
    assert_same_partition(result, expected)
    if method in ("ldg", "hdrf"):
        result.write(tmp_path / "out")
        assert_same_partition(gm.Partition.read(tmp_path / "out", graph), expected)
        for number in range(3):
            assert_same_graph(gm.read(tmp_path / "out" / f"part-{number}.gm"), expected.part(number))


def test_what_needs_all_edges_is_refused_under_a_limit(tmp_path):
    graph = streamed(with_features(random_graph(0)), tmp_path)
    for method in sorted(set(METHODS) - set(STREAMING)):
        with pytest.raises(gm.LimitError, match=f"{method} needs the whole graph"):
            gm.partition(graph, method, parts=2)
    with pytest.raises(gm.LimitError):
        gm.prepare(graph, "partition:ldg")
    result = gm.partition(graph, "dbh", parts=2)
    with pytest.raises(gm.LimitError):
        result.extend(graph)
    with pytest.raises(gm.OutputError, match="'name' under a memory limit; lossy=True"):
        result.part(0)
    assert set(result.part(0, lossy=True).edge_columns) == {"year", "global_edge"}


def test_a_column_is_replaced_by_a_parts_own_only_when_told(cli):
    gm.write(gm.grid(2).with_columns(vertex={"owner_part": [7, 7, 7, 7]}), "g.gm")
    line = "partition g.gm --method chunk --parts 2 -o out"
    assert "'owner_part', whose name a part needs; --lossy" in cli(line, 2)
    cli(f"{line} --lossy")
    assert set(gm.read("out/part-0.gm").vertex_columns["owner_part"]) == {0, 1}


@pytest.mark.slow
@pytest.mark.parametrize("method", ["fennel", "hdrf"])
def test_memory_stays_under_the_limit(method, tmp_path):
    ends = np.random.default_rng(0).integers(0, 20_000, (2, 1_500_000), np.int32)  # 12 MB
    features = {"x": np.ones((20_000, 120), np.float32)}
    graph = streamed(gm.Graph.from_edges(*ends, vertex_columns=features), tmp_path, "8M")
    for is_measured in (False, True):  # the first run compiles
        if is_measured:
            tracemalloc.start()
        gm.partition(graph, method, parts=4).write(tmp_path / "out")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 << 20


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_as_many_parts_as_vertices_take_no_table_of_both(method):
    graph = gm.grid(150)
    gm.partition(gm.grid(20), method, parts=400)
    tracemalloc.start()
    result = gm.partition(graph, method, parts=22_499)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (
        peak < 22_500 * 600 and result.parts == 22_499
    )  # a bit for each vertex and part is 2,812 bytes each


@pytest.mark.parametrize("method", ["random", "chunk", "fennel"])
def test_assigning_from_batches_of_edges(method):
    graph = typed_graph()
    pairs = np.array(pairs_of(graph))
    step = partitioner(method, parts=4, balance_types=method != "chunk")
    found = assign_batches(
        {"user": 90, "item": 30}, [part.T for part in np.array_split(pairs, 5)], step, "4M"
    )
    assert np.array_equal(found, gm.partition(graph, str(step), parts=4).assignment)
