"""Edges keep the order of their rows, and whatever carries labels is matched by label."""

import pickle
from pathlib import Path
from typing import NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from support import assert_same_graph, assert_written_as_released, by_id, edges_of

import graphmill as gm
from graphmill.preprocess.sparsify.common.thinning import Thinned

from_edges = gm.Graph.from_edges
ROADS = pd.DataFrame({"src": list("cab"), "dst": list("abc"), "km": [30, 10, 20]})
VERSION_5 = Path(__file__).parents[1] / "fixtures" / "version5.gm"


def graph_of(frame, **options):
    return from_edges(frame.src, frame.dst, **options)


# Edges


@pytest.mark.parametrize(
    "km",
    [
        ROADS.km,
        ROADS.km.to_numpy(),
        ROADS.sort_values("km").km,
        ROADS.set_index(["src", "dst"]).km.sort_index(),
        {("a", "b"): 10, ("b", "c"): 20, ("c", "a"): 30},
        "km",
    ],
)
def test_weights_go_to_their_own_edges(km):
    graph = graph_of(ROADS, edge_columns={"km": km if not isinstance(km, str) else ROADS.km})
    assert graph.edge_columns["km"].tolist() == [30, 10, 20]
    assert gm.sssp(graph.with_weights(km), "a").tolist() == [0, 10, 30]


def test_a_frames_own_column_is_its_graphs_weights():
    for km in (ROADS.km, ROADS.km.to_numpy()):
        assert gm.sssp(gm.Graph.from_pandas(ROADS).with_weights(km), "a").tolist() == [0, 10, 30]


def test_series_given_together_are_matched_by_their_index():
    backwards = ROADS[::-1]
    assert edges_of(from_edges(ROADS.src, backwards.dst, backwards.km)) == edges_of(
        from_edges(list("cab"), list("abc"), [30, 10, 20])
    )
    assert edges_of(gm.Graph.from_coo(ROADS.km, backwards.km + 1, num_vertices=40))[0] == (30, 31)
    relation = ("town", "road", "town")
    typed = gm.HeteroGraph.from_types(
        {"town": list("abc")},
        {relation: (backwards.src, ROADS.dst)},
        vertex_columns={"town": {"size": {"c": 3, "a": 1, "b": 2}}},
        edge_columns={relation: {"km": ROADS.km}},
    )
    assert typed.vertex_columns["size"].tolist() == [1, 2, 3]
    for km in ("km", ROADS.km):
        assert edges_of(typed.with_weights(km)) == [("b", "c", 20), ("a", "b", 10), ("c", "a", 30)]


@pytest.mark.parametrize(
    ("graph", "km", "message"),
    [
        (graph_of(ROADS), ROADS.km[1:], "no value for the edge of the row 0"),
        (graph_of(ROADS[1:].reset_index()), ROADS.km, "its index has 2, but no edge"),
        (graph_of(ROADS.set_axis([0, 0, 1])), ROADS.km, "labels repeat"),
        (from_edges(list("cab"), list("abc")), ROADS.km[::-1], "bare arrays"),
        (graph_of(ROADS), {("a", "b"): 1}, r"no value for the edge \('c', 'a'\)"),
        (graph_of(ROADS), {("b", "a"): 1}, r"\('b', 'a'\) is not an edge"),
        (graph_of(ROADS, directed=False), {("b", "a"): 1, ("a", "b"): 2}, "more than one value"),
        (graph_of(ROADS, edge_columns={"km": ROADS.km}), "miles", "the graph has 'km'"),
    ],
)
def test_edge_values_that_cannot_be_matched_are_refused(graph, km, message):
    with pytest.raises(gm.InputError, match=message):
        graph.with_weights(km)


def test_a_graph_from_a_text_file_takes_a_series_only_by_pairs(read):
    graph = read("c a\na b\nb c\n")
    with pytest.raises(gm.InputError, match=r"read from a file.*from_pandas.*pairs"):
        graph.with_weights(ROADS.km)
    assert gm.sssp(graph.with_weights(ROADS.set_index(["src", "dst"]).km), "a").tolist() == [0, 10, 30]


def test_declining_weights_is_remembered():
    graph = graph_of(ROADS, edge_columns={"km": ROADS.km})
    declined = gm.prepare(graph.with_weights(None), "reorder:random").relabel().subgraph(["a", "b"])
    assert pickle.loads(pickle.dumps(declined.to_undirected())).declines_weights
    assert not graph.declines_weights and not declined.with_weights("km").declines_weights


def test_a_type_without_the_column_gets_no_weight_of_zero():
    near, far = ("a", "near", "a"), ("a", "far", "a")
    graph = gm.HeteroGraph.from_types(
        {"a": [1, 2]}, {near: ([1], [2]), far: ([2], [1])}, edge_columns={near: {"km": [5]}}
    )
    with pytest.raises(gm.InputError, match="a:far:a have no column 'km'"):
        graph.with_weights("km")


class Seen(NamedTuple):
    weights: np.ndarray


def note_weight(src, dst, edge, weight, state):
    state.weights[edge] = weight
    return False


def assert_lined_up(graph, rows):
    assert edges_of(graph) == list(zip(rows.src, rows.dst, rows.km, strict=True))
    assert graph.edge_columns["name"].tolist() == rows.name.tolist()
    table = graph.to_arrow()[0]
    assert [table[name].to_pylist() for name in ("src", "dst")] == [rows.src.tolist(), rows.dst.tolist()]
    seen = Seen(np.zeros(len(rows)))
    gm.advance(graph, gm.Frontier.all_vertices(graph), note_weight, seen)
    assert seen.weights.tolist() == rows.km.tolist()
    reference = nx.MultiDiGraph() if graph.directed else nx.MultiGraph()
    reference.add_nodes_from(graph.ids.tolist())
    reference.add_weighted_edges_from(zip(rows.src, rows.dst, rows.km, strict=True))
    start = rows.src.iloc[0]
    distances = {id_: km for id_, km in by_id(graph, gm.sssp(graph, start)).items() if km < np.inf}
    assert distances == nx.single_source_dijkstra_path_length(reference, start)
    lightest = nx.minimum_spanning_tree(nx.MultiGraph(list(reference.edges(data=True))))
    assert set(rows.km[gm.spanning_forest(graph)]) == {km for *_, km in lightest.edges(data="weight")}
    end = rows.dst[rows.dst != start].iloc[0]
    value, flows, _ = gm.max_flow(graph, start, end)
    assert flows[rows.dst == end].sum() - flows[rows.src == end].sum() == value


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("seed", range(6))
def test_shuffled_rows_stay_lined_up_with_everything_for_an_edge(seed, directed, tmp_path, monkeypatch):
    monkeypatch.setattr("graphmill.graph.stored.LARGEST_BATCH", 7)
    random = np.random.default_rng(seed)
    ids = np.array([f"v{n}" for n in range(12)], object) if seed % 2 else random.permutation(12) * 5
    ends = dict(zip(("src", "dst"), ids[random.integers(12, size=(2, 60))], strict=True))
    frame = pd.DataFrame(ends | {"km": np.arange(1, 61), "name": [f"e{n}" for n in range(60)]})
    rows = frame.sample(frac=1, random_state=seed)
    graph = graph_of(rows, ids=ids, directed=directed, edge_columns={"name": frame.name})
    graph = graph.with_weights(frame.km)
    reordered = gm.prepare(graph, f"reorder:random,seed={seed}")
    blocked = gm.prepare(reordered, "reorganize:nxgraph,intervals=2")
    gm.write(blocked, tmp_path / "g.gm")
    gm.write(graph, tmp_path / "plain.gm")
    streamed = gm.read(tmp_path / "plain.gm", memory_limit="8M")
    gm.write(gm.prepare(streamed, "reorganize:grid,intervals=2"), tmp_path / "streamed.gm")
    stored = [gm.read(tmp_path / name) for name in ("g.gm", "streamed.gm")]
    for same in (graph, reordered.relabel(), pickle.loads(pickle.dumps(reordered)), blocked, *stored):
        assert_lined_up(same, rows)
    limited = gm.read(tmp_path / "streamed.gm", memory_limit="8M")
    assert gm.sssp(limited, ids[0]).tolist() == gm.sssp(graph, ids[0]).tolist()

    inside = rows[rows.src.isin(ids[:8]) & rows.dst.isin(ids[:8])]
    mask = random.random(60) < 0.7
    for fewer, kept in [(reordered.subgraph(ids[:8]), inside), (Thinned(reordered, mask).graph, rows[mask])]:
        for km in (frame.km, kept.km.sort_index()):
            assert_lined_up(fewer.with_weights(km), kept)

    numbered = graph.with_columns(edge={"name": frame.km})
    gm.write(numbered, tmp_path / "numbered.gm")
    for whole in (numbered, gm.read(tmp_path / "numbered.gm", memory_limit="8M")):
        result = gm.partition(whole, "dbh", parts=2)
        gm.write(result.part(1), tmp_path / "part.gm")
        own = rows[result.assignment[:] == 1]
        assert edges_of(gm.read(tmp_path / "part.gm")) == list(zip(own.src, own.dst, own.km, strict=True))


def test_a_sparse_matrix_keeps_its_stored_order():
    matrix = sparse.coo_array(([5.0, 6, 7], ([2, 0, 1], [0, 1, 2])), shape=(3, 3))
    assert edges_of(gm.Graph.from_scipy(matrix)) == [(2, 0, 5), (0, 1, 6), (1, 2, 7)]


def test_a_store_of_version_5_opens_whole(tmp_path):
    graph = gm.read(VERSION_5)
    assert not graph.directed and edges_of(graph) == [("c", "a", 30), ("a", "b", 10), ("b", "c", 20)]
    assert graph.edge_columns["road"].tolist() == ["north", "east", "south"]
    assert gm.sssp(graph, "b").tolist() == [10, 0, 20]
    for limit in (None, "4M"):
        gm.write(gm.read(VERSION_5, memory_limit=limit), tmp_path / "g.gm")
        assert_written_as_released(tmp_path / "g.gm", VERSION_5)


def test_a_store_whose_edges_are_in_no_order_is_refused(tmp_path):
    topology = (graph := graph_of(ROADS)).topology
    topology.edge_order = topology.edge_order._replace(edges=np.array([0, 1, 1], np.int32))
    gm.write(graph, tmp_path / "g.gm")
    with pytest.raises(gm.InputError, match="no permutation"):
        gm.read(tmp_path / "g.gm")
    with pytest.raises(gm.InputError, match="written wrongly"):
        gm.partition(gm.read(tmp_path / "g.gm", memory_limit="8M"), "dbh", parts=2)


# Merging


def test_a_sum_of_unweighted_edges_counts_them():
    assert edges_of(from_edges(list("abab"), list("babc")).to_undirected(merge="sum")) == [
        ("a", "b", 3),
        ("b", "c", 1),
    ]


def test_unlike_weights_are_merged_only_when_told_how():
    graph = from_edges(["a", "b"], ["b", "a"], [100, 1])
    with pytest.raises(gm.InputError, match=r"'a' and 'b' differ in weight \(100.0 and 1.0\).*merge='min'"):
        graph.to_undirected()
    assert edges_of(graph.with_weights([4, 4]).to_undirected()) == [("a", "b", 4)]


@pytest.mark.parametrize(
    ("merge", "km"), [("min", 90), ("max", 120), ("sum", 210), ("mean", 105), ("first", 120)]
)
def test_unlike_columns_follow_merge_and_without_it_cannot_be_used(merge, km, tmp_path):
    columns = {"km": np.array([120, 90], np.int8), "toll": [np.nan, np.nan], "kind": ["x", "x"]}
    graph = from_edges(["b", "a"], ["a", "b"], edge_columns=columns)
    assert edges_of(graph.to_undirected(merge=merge).with_weights("km")) == [("b", "a", km)]
    merged = graph.to_undirected().drop_isolated()
    assert list(merged.edge_columns) == ["toll", "kind"] and gm.bfs(merged, "a").tolist() == [0, 1]
    for use in (
        lambda: merged.edge_columns["km"],
        lambda: merged.with_weights("km"),
        lambda: gm.write(merged, tmp_path / "g.gm"),
        merged.to_arrow,
        merged.to_networkx,
    ):
        with pytest.raises(gm.InputError, match=f"column 'km' \\(120 and 90\\).*merge='{merge}'"):
            use()


# Vertices


@pytest.mark.parametrize("ids", [["a", "b", "c"], [10, 20, 30], [3, 1, 2], [0, 1, 2], [2, 0, 1]])
def test_vertex_values_go_by_id(ids):
    graph = from_edges(ids[:2], ids[1:], ids=ids)
    ages = pd.Series([5, 6, 7], index=ids).iloc[[2, 1, 0]]
    for given in (ages, ages.to_dict(), ages.to_frame()):
        assert graph.with_columns(vertex={"age": given}).vertex_columns["age"].ravel().tolist() == [5, 6, 7]
    assert graph.to_internal(ages).tolist() == [5, 6, 7]
    assert gm.spmv(graph, ages).tolist() == gm.spmv(graph, [5, 6, 7]).tolist()
    assert gm.modularity(graph, ages // 6) == gm.modularity(graph, [0, 1, 1])
    assert gm.pagerank(graph, personalization=ages).tolist() == (
        gm.pagerank(graph, personalization=[5, 6, 7]).tolist()
    )


def test_an_unknown_a_missing_or_a_repeated_id_is_refused():
    graph, unknown = graph_of(ROADS), pd.Series({"c": 30, "zz": 99, "a": 10})
    with pytest.raises(gm.InputError, match="'zz' is not a vertex"):
        gm.pagerank(graph, personalization=unknown)
    for given, message in [
        (unknown, "'zz' is not a vertex"),
        (unknown.drop("zz"), "no value for the vertex 'b'"),
        (unknown.rename({"zz": "a"}), "more than one value for 'a'"),
    ]:
        with pytest.raises(gm.InputError, match=message):
            graph.with_columns(vertex={"size": given})


@pytest.mark.parametrize("ids", [["c", "a", "b"], [3, 1, 2], [2, 0, 1]])
def test_row_numbers_are_not_taken_for_ids_or_for_positions(ids):
    people, graph = pd.DataFrame({"id": ids, "age": [7, 5, 6]}), from_edges([], [], ids=ids)
    with pytest.raises(gm.InputError, match=r"set_index.*rename_axis.*to_numpy"):
        graph.with_columns(vertex={"age": people.age})
    for made in (
        graph.with_columns(vertex={"age": people.set_index("id").age[::-1]}),
        graph.with_columns(vertex={"age": people.age.to_numpy()}),
        from_edges([], [], ids=people.id, vertex_columns={"age": people.age}),
    ):
        assert made.vertex_columns["age"].tolist() == [7, 5, 6]


def test_numbers_that_are_ids_can_say_so():
    ages = pd.Series([5, 6, 7])
    for ids, given in [([0, 1, 2], ages), ([2, 0, 1], ages.rename_axis("id"))]:
        graph = from_edges([], [], ids=ids, vertex_columns={"age": given})
        assert by_id(graph, graph.vertex_columns["age"]) == {0: 5, 1: 6, 2: 7}


def test_unlike_columns_of_one_name_are_kept_under_their_types():
    typed = gm.HeteroGraph.from_types(
        {"user": [1], "item": [1]}, {}, vertex_columns={"user": {"tag": ["new"]}, "item": {"tag": [4]}}
    )
    for plain in (typed.homogeneous(), typed.to_undirected()):
        assert [plain.vertex_columns[name].tolist() for name in ("user:tag", "item:tag")] == [
            ["new", None],
            [0, 4],
        ]


# Matrices


def test_a_frame_is_a_matrix_by_its_labels():
    frame = pd.DataFrame([[1, 0, None], [0, 2, 0], [0, 0, 3]], index=list("abc"), columns=list("bca"))
    assert edges_of(gm.Graph.from_dense(frame)) == [("a", "b", 1), ("b", "c", 2), ("c", "a", 3)]
    from_csv = pd.DataFrame([[True, False], [False, False]], index=[1, 2], columns=["2", "1"])
    assert edges_of(gm.Graph.from_dense(from_csv)) == [(1, 2)]
    assert_same_graph(gm.Graph.from_dense(pd.DataFrame(np.eye(2, 3))), gm.Graph.from_dense(np.eye(2, 3)))


def test_a_frame_with_unlike_labels_is_bipartite_or_refused():
    frame = pd.crosstab(pd.Series(["a", "b"]), pd.Series(["b", "c"]))
    with pytest.raises(gm.InputError, match=r"share the label 'b'.*reindex.*add_prefix"):
        gm.Graph.from_dense(frame)
    one_kind = gm.Graph.from_dense(frame.reindex(index=list("abc"), columns=list("abc")))
    assert edges_of(one_kind) == [("a", "b", 1), ("b", "c", 1)]
    two_kinds = gm.Graph.from_dense(frame.add_prefix("item "))
    assert edges_of(two_kinds) == [("a", "item b", 1), ("b", "item c", 1)]
    assert two_kinds.vertex_columns["side"].tolist() == [0, 0, 1, 1]
    with pytest.raises(gm.InputError, match="only one side"):
        gm.Graph.from_dense(frame.reset_index(drop=True))
    with pytest.raises(gm.InputError, match=r"set_index\('row_0'\)"):
        gm.Graph.from_dense(frame.reset_index())


def test_a_masked_entry_is_no_edge():
    assert edges_of(gm.Graph.from_dense(np.ma.masked_equal([[0, 9], [2, 9]], 9))) == [(1, 0, 2)]


# NetworkX


def streets(kind):
    graph = kind(crs="EPSG:4326")
    graph.add_nodes_from([(5, {"at": (0.5, 1), "height": 2.5}), (3, {"at": (2, 3), 7: None}), (9, {})])
    graph.add_edge(5, 3, *["main"] * graph.is_multigraph(), osmid=7, length=12, weight=0.5)
    graph.add_edge(3, 9, osmid=[8, 9], length=2.5, lit=True)
    graph.add_edge(9, 5, osmid=4)
    return graph


def described(graph):
    """With reprs, which tell 12 from 12.0."""
    edges = graph.edges(data=True, keys=True) if graph.is_multigraph() else graph.edges(data=True)
    items = [*graph.nodes(data=True), *edges]
    return type(graph), graph.graph, [(*item[:-1], sorted(map(repr, item[-1].items()))) for item in items]


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
def test_a_networkx_graph_comes_back_as_it_was(kind):
    original = streets(kind)
    graph = gm.Graph.from_networkx(original, weight="length")
    assert by_id(graph, gm.sssp(graph.with_weights("length"), 3))[9] == 2.5
    for same in (graph, pickle.loads(pickle.dumps(gm.prepare(graph, "reorder:random")))):
        assert described(same.to_networkx()) == described(original)
    original.remove_node(5)
    assert described(graph.subgraph([3, 9]).to_networkx()) == described(original)


def test_changed_values_reach_networkx():
    graph = gm.Graph.from_networkx(streets(nx.DiGraph), weight="length")
    back = graph.with_weights([4, 5, 6]).with_columns(vertex={"height": [1, 2, 3]}).to_networkx()
    assert back[5][3] == {"osmid": 7, "weight": 4, "weight_4": 0.5} and back.nodes[9] == {"height": 3}


def test_a_column_of_several_types_is_written_only_as_text(tmp_path):
    osmid = pd.Series([7, [8, 9], np.nan])
    graph = graph_of(ROADS, edge_columns={"osmid": osmid})
    assert graph.edge_columns["osmid"].tolist() == [7, [8, 9], None]
    with pytest.raises(gm.OutputError, match=r"'osmid' cannot be written.*map\(str"):
        gm.write(graph, tmp_path / "g.gm")
    gm.write(
        graph.with_columns(edge={"osmid": list(map(str, graph.edge_columns["osmid"]))}), tmp_path / "g.gm"
    )
    assert gm.read(tmp_path / "g.gm").edge_columns["osmid"][1] == "[8, 9]"
