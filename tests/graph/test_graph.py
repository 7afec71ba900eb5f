import pickle
import sys
from collections import Counter

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from support import assert_same_graph, build, by_id, edges_of, raw_graphs, skewed_graph

import graphmill as gm
from graphmill.graph.csr import offsets_of
from graphmill.graph.grouping import Grouping
from graphmill.runtime.arrays import index_dtype

from_edges = gm.Graph.from_edges


@given(raw_graphs())
def test_edges_are_listed_as_they_were_given(raw):
    graph, _ = build(raw)
    assert (graph.ids.tolist(), edges_of(graph)) == raw[:2]


@given(raw_graphs())
def test_without_ids_the_vertices_are_those_that_appear_ascending(raw):
    src, dst = ([edge[end] for edge in raw[1]] for end in (0, 1))
    graph = from_edges(src, dst)
    assert graph.ids.tolist() == sorted({*src, *dst})
    assert edges_of(graph) == list(zip(src, dst, strict=True))


@given(raw_graphs(min_vertices=1), st.booleans())
def test_every_matrix_form_agrees_with_networkx_and_converts_back(raw, reordered):
    graph, reference = build(raw)
    graph = gm.prepare(graph, "reorder:random") if reordered else graph
    expected, directed = nx.to_numpy_array(reference), graph.directed
    np.testing.assert_array_equal(graph.to_dense(), expected)
    for layout in ("csr", "csc", "coo"):
        matrix = graph.to_scipy(layout)
        assert matrix.format == layout
        np.testing.assert_array_equal(matrix.toarray(), expected)
    for back in [
        gm.Graph.from_scipy(graph.to_scipy(), directed),
        gm.Graph.from_csr(*graph.to_csr(), directed=directed),
        gm.Graph.from_csc(*graph.to_csc(), directed=directed),
        gm.Graph.from_coo(*graph.to_coo(), num_vertices=graph.num_vertices, directed=directed),
    ]:
        assert (back.num_edges, back.ids.tolist()) == (graph.num_edges, list(range(len(expected))))
        np.testing.assert_array_equal(back.to_dense(), expected)
    np.testing.assert_array_equal(gm.Graph.from_dense(expected, directed).to_dense(), expected)


@given(raw_graphs())
def test_arrow_and_pickle_keep_everything(raw):
    graph, _ = build(raw)
    features = np.arange(graph.num_vertices * 6, dtype=np.float32).reshape(-1, 2, 3)
    graph = graph.with_columns(vertex={"x": features}, edge={"n": np.arange(graph.num_edges)})
    assert_same_graph(gm.Graph.from_arrow(*graph.to_arrow()), graph)
    assert_same_graph(pickle.loads(pickle.dumps(graph)), graph)


@given(raw_graphs(min_vertices=1))
def test_degrees_neighbours_and_statistics(raw):
    graph, reference = build(raw)
    graph = gm.prepare(graph, "reorder:random")
    arcs = [edge[:2] for edge in raw[1]]
    arcs += [] if graph.directed else [(v, u) for u, v in arcs if u != v]
    for direction, end in (("out", 0), ("in", 1)):
        assert +Counter(by_id(graph, graph.degrees(direction))) == Counter(arc[end] for arc in arcs)
    first = raw[0][0]
    assert graph.neighbors(first).tolist() == sorted((v for u, v in arcs if u == first), key=raw[0].index)
    facts, simple = gm.describe(graph), (nx.DiGraph if graph.directed else nx.Graph)(reference)
    assert facts["loops"] == nx.number_of_selfloops(reference)
    assert facts["isolated_vertices"] == nx.number_of_isolates(reference)
    assert facts["parallel_edges"] == reference.number_of_edges() - simple.number_of_edges()
    spans = [abs(int(np.diff(graph.internal_positions(arc))[0])) for arc in arcs] or [0]
    assert {key: facts["locality"][key] for key in ("bandwidth", "mean_log_span")} == {
        "bandwidth": max(spans),
        "mean_log_span": pytest.approx(np.log2(np.add(spans, 1)).mean()),
    }


@pytest.mark.parametrize(
    ("merge", "combine"),
    [("min", min), ("max", max), ("sum", sum), ("mean", np.mean), ("first", lambda w: w[0])],
)
@given(raw=raw_graphs())
def test_making_undirected_merges_and_counts(raw, merge, combine):
    graph, _ = build(raw)
    groups = {}
    for u, v, weight in edges_of(graph):
        groups.setdefault(frozenset((u, v)), []).append(weight)
    merged = graph.to_undirected(merge=merge)
    assert merged.num_edges == len(groups)
    assert {frozenset(edge[:2]): edge[2] for edge in edges_of(merged)} == {
        k: combine(w) for k, w in groups.items()
    }
    assert merged.history[-1].counts == {"merged_edges": graph.num_edges - len(groups)}


@pytest.mark.parametrize("rows", ["shuffled", "sorted", "distinct"])
def test_a_merged_edge_stands_where_its_first_row_did(rows, threads):
    ends = np.random.default_rng(0).integers(0, 700, (2, 150_000))
    ends = ends[:, np.argsort(ends.min(axis=0), kind="stable")] if rows == "sorted" else ends
    firsts = {}
    for row, pair in enumerate(ends.T.tolist()):
        firsts.setdefault(frozenset(pair), row)
    kept = list(firsts.values())
    given = kept if rows == "distinct" else np.arange(ends.shape[1])
    merged = from_edges(*ends[:, given], given, edge_columns={"row": given}).to_undirected(merge="min")
    assert np.array_equal(merged.edges(), ends[:, kept])
    assert merged.weights.tolist() == merged.edge_columns["row"].tolist() == kept


def test_a_long_matrix_is_copied_and_checked(threads):
    weights, *ends = np.random.default_rng(0).integers(0, 70_000, (3, 100_000))
    matrix = sparse.csr_array((weights / 2, ends), (70_000, 70_000))
    graph, original = gm.Graph.from_scipy(matrix), matrix.copy()
    for part, wrong, cause in [
        (matrix.data, np.nan, "NaN"),
        (matrix.indices, 70_000, "has 70000, outside"),
        (matrix.indices, -1, "has -1, outside"),
        (matrix.indptr, 1, "must rise"),
    ]:
        before, part[-2] = part[-2], wrong
        with pytest.raises(gm.InputError, match=cause):
            gm.Graph.from_scipy(matrix)
        assert (graph.to_scipy() != original).nnz == 0
        part[-2] = before
    assert graph.to_scipy().data.flags.writeable and pickle.loads(pickle.dumps(graph)).ids[-1] == 69_999


@given(raw_graphs(), st.data())
def test_subgraph_is_induced_and_carries_its_columns(raw, draws):
    graph, _ = build(raw)
    graph = graph.with_columns(vertex={"name": list(map(repr, raw[0]))}, edge={"twice": 2 * graph.weights})
    chosen = [vertex for vertex in raw[0] if draws.draw(st.booleans())]
    part = gm.prepare(graph, "reorder:random").subgraph(chosen[::-1])
    assert part.ids.tolist() == chosen
    assert edges_of(part) == [edge for edge in edges_of(graph) if edge[0] in chosen and edge[1] in chosen]
    assert part.vertex_columns["name"].tolist() == list(map(repr, chosen))
    assert part.edge_columns["twice"].tolist() == (2 * part.weights).tolist()


def test_a_loop_made_undirected_is_stored_once():
    graph = from_edges([3, 3], [3, 4]).to_undirected()
    assert (graph.num_edges, graph.num_arcs) == (2, 3)


def test_summing_while_making_undirected():
    graph = from_edges(list("ppqpp"), list("qqppp"), [2, 3, 4, 1, 5]).to_undirected(merge="sum")
    assert graph.to_dense().tolist() == [[6, 9], [9, 0]]


def test_dropping_isolated_vertices_drops_their_rows():
    columns = {"label": [4, 5, 6], "name": ["a", None, "c"]}
    graph = from_edges([0], [2], ids=[0, 1, 2], directed=False, vertex_columns=columns).drop_isolated()
    assert graph.ids.tolist() == [0, 2]
    assert {name: column.tolist() for name, column in graph.vertex_columns.items()} == {
        "label": [4, 6],
        "name": ["a", "c"],
    }
    assert graph.history[-1].counts == {"dropped_vertices": 1, "dropped_edges": 0}


def test_a_last_vertex_with_no_edge_survives_every_conversion():
    graph = from_edges([0], [1], ids=[0, 1, 2], vertex_columns={"x": np.eye(3)})
    assert graph.to_scipy().shape == graph.to_dense().shape == (3, 3)
    assert len(graph.to_csr()[0]) == len(graph.to_csc()[0]) == 4
    assert gm.Graph.from_arrow(*graph.to_arrow()).num_vertices == len(graph.to_networkx()) == 3


def test_large_ids_stay_exact_beside_a_float_column():
    frame = pd.DataFrame({"src": [2**53], "dst": [2**53 + 1], "weight": [0.5]})
    assert edges_of(gm.Graph.from_arrow(frame)) == [(2**53, 2**53 + 1, 0.5)]
    assert from_edges([2**64 - 1], [2**63]).ids.tolist() == [2**63, 2**64 - 1]


def test_a_nullable_id_column_is_accepted_until_it_holds_a_null():
    assert edges_of(from_edges(pd.array([1, 2], "Int64"), pd.Series([2, 3], dtype="Int64"))) == [
        (1, 2),
        (2, 3),
    ]
    with pytest.raises(gm.InputError, match=r"'dst' has no id in row 2"):
        gm.Graph.from_arrow(pa.table({"src": [1, 2], "dst": [2, None]}))


def test_many_edges_widen_the_offsets_but_not_the_neighbours():
    assert offsets_of(np.array([2**31 - 1, 2], np.int32)).tolist() == [0, 2**31 - 1, 2**31 + 1]
    assert (index_dtype(10), index_dtype(2**31 - 1), index_dtype(2**31 + 1)) == (np.int32, np.int32, np.int64)
    assert [array.dtype for array in gm.grid(3).to_csr()[:2]] == [np.int64, np.int32]


def test_a_rectangular_matrix_is_bipartite():
    graph = gm.Graph.from_scipy(sparse.coo_array(([7.0], ([1], [2])), shape=(2, 3)))
    assert edges_of(graph) == [(1, 4, 7.0)]
    assert graph.vertex_columns["side"].tolist() == [0, 0, 1, 1, 1]


def test_a_graph_neither_changes_nor_shares_the_callers_arrays():
    src, dst, weights = np.array([2, 1, 0], np.int32), np.array([0, 1, 2], np.int32), np.ones(3)
    graph = from_edges(src, dst, weights)
    assert src.tolist() == [2, 1, 0]
    dst[:], weights[:] = 0, 9
    assert edges_of(graph) == [(2, 0, 1), (1, 1, 1), (0, 2, 1)]
    for array in (graph.ids, graph.weights, graph.order, *graph.to_csr()):
        assert not array.flags.writeable


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: from_edges([1, 2], [3]), "2 sources but 1 targets"),
        (lambda: from_edges([1, "a"], [3, 4]), "only integers or only text"),
        (lambda: from_edges([1.5], [3]), "not an exact integer"),
        (lambda: from_edges(np.array([2.0**53]), [3]), "not an exact integer"),
        (lambda: from_edges([True], [False]), "integers or text"),
        (lambda: from_edges([2**70], [1]), "64 bits"),
        (lambda: from_edges(np.zeros((2, 2), int), [1, 2]), "one dimension"),
        (lambda: from_edges([1], [2], [np.nan]), "missing or NaN"),
        (lambda: from_edges([1], [2], [1, 2]), "2 rows, but needs 1"),
        (lambda: from_edges([1], [2], [2**53 + 1]), "would be rounded"),
        (lambda: from_edges([1], [2], ids=[1, 3]), "2 is not a vertex"),
        (lambda: from_edges([1], [2], ids=[1, 2, 1]), "1 more than once"),
        (lambda: from_edges(["7"], ["8"]).subgraph([7]), "whose ids are text"),
        (lambda: gm.Graph.from_csr([0, 2, 1], [0]), "offsets"),
        (lambda: gm.Graph.from_csr([0, 1], [5]), "outside 0..0"),
        (lambda: gm.Graph.from_dense([[0, 1], [2, 0]], directed=False), "symmetric matrix or one triangle"),
        (lambda: gm.Graph.from_scipy(sparse.coo_array((10**12, 10**12))), "GiB of memory"),
        (lambda: gm.grid(1000).to_dense(), "GiB of memory"),
        (lambda: gm.pagerank(nx.path_graph(3)), "expected a graphmill Graph"),
    ],
)
def test_bad_input_gets_a_clear_error(make, message):
    with pytest.raises(gm.InputError, match=message):
        make()


@pytest.mark.parametrize("groups", [1, 50, 400_000])
def test_grouping_is_a_stable_sort(threads, groups):
    keys = np.random.default_rng(0).integers(0, groups, 200_000).astype(np.int32)
    np.testing.assert_array_equal(Grouping(keys, groups).order(), np.argsort(keys, kind="stable"))


@pytest.mark.parametrize("directed", [True, False])
def test_derived_structures_of_a_larger_graph(threads, directed):
    graph = skewed_graph(directed)
    assert (graph.to_scipy("csc") != graph.to_scipy("csr")).nnz == 0
    matrix = graph.to_scipy()
    matrix.sort_indices()
    np.testing.assert_array_equal(graph.topology.sorted_outgoing.neighbors, matrix.indices)


def test_networkx_round_trip():
    original = nx.karate_club_graph()
    graph = gm.Graph.from_networkx(original)
    back = graph.to_networkx()
    assert (type(back), dict(back.nodes), back.adj) == (nx.Graph, dict(original.nodes), original.adj)
    assert from_edges([1, 1], [2, 2]).to_networkx().is_multigraph()


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "networkx", None)
    with pytest.raises(gm.MissingExtraError, match=r'pip install "graphmill\[networkx\]"'):
        gm.grid(2).to_networkx()
