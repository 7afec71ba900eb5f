import pickle
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from typed_fixture import BUYS, EDGES, FOLLOWS, SOLD, VERTICES, by_type, shops

import graphmill as gm

FIXTURES = Path(__file__).parent.parent / "fixtures"


def in_networkx():
    graph = nx.MultiDiGraph()
    graph.add_nodes_from(f"{name}:{id_}" for name, ids in VERTICES.items() for id_ in ids)
    for (source, _, target), ends in EDGES.items():
        graph.add_edges_from((f"{source}:{u}", f"{target}:{v}") for u, v in zip(*ends, strict=True))
    return graph


def random_typed(seed):
    """Every column holds a number made from its row's ids."""
    random = np.random.default_rng(seed)
    ids = {name: random.permutation(40)[: random.integers(1, 30)] for name in "abc"}
    edges = {
        (u, "to", v): (random.choice(ids[u], count), random.choice(ids[v], count))
        for (u, v), count in zip(["ab", "ba", "cc", "ac"], random.integers(0, 60, 4), strict=True)
    }
    return gm.HeteroGraph.from_types(
        ids,
        edges,
        vertex_columns={name: {"code": 1000 * ord(name) + own} for name, own in ids.items()},
        edge_columns={key: {"code": 100 * u + v} for key, (u, v) in edges.items()},
    )


def assert_aligned(graph):
    for name in graph.vertex_types:
        assert (graph.columns_of(name)["code"] == 1000 * ord(name) + graph.ids_of(name)).all()
    for relation in graph.edge_types:
        sources, targets = graph.edges_of(relation)
        assert (graph.columns_of(relation)["code"] == 100 * sources + targets).all()
    assert graph.vertex_columns["code"].tolist() == [1000 * ord(id_[0]) + int(id_[2:]) for id_ in graph.ids]
    pairs = list(zip(*graph.edges(), strict=True))
    assert graph.edge_columns["code"].tolist() == [100 * int(u[2:]) + int(v[2:]) for u, v in pairs]
    assert [graph.edge_types[kind][::2] for kind in graph.type_of_edge] == [(u[0], v[0]) for u, v in pairs]


def test_it_keeps_each_type_as_given():
    graph = shops()
    assert (graph.vertex_types, graph.edge_types) == (tuple(VERTICES), tuple(EDGES))
    vertices, edges = by_type(graph)
    assert {name: ids for name, (ids, _) in vertices.items()} == VERTICES
    assert {relation: tuple(ends) for relation, (ends, _) in edges.items()} == EDGES
    assert graph.ids[graph.span("item")].tolist() == ["item:2", "item:3", "item:7"]
    assert graph.columns_of("buys") == graph.columns_of("user:buys:item") == graph.columns_of(BUYS)
    assert by_type(pickle.loads(pickle.dumps(graph))) == by_type(graph)


def test_one_vertex_type_keeps_its_own_ids():
    graph = gm.HeteroGraph.from_types({"user": [3, 1, 2]}, {FOLLOWS: EDGES[FOLLOWS]})
    assert graph.ids.tolist() == [3, 1, 2]
    assert gm.bfs(graph, 1).tolist() == gm.bfs(graph, ("user", 1)).tolist() == [1, 0, 1]
    with pytest.raises(gm.InputError, match="whose ids are integers"):
        gm.bfs(graph, "1")


def test_columns_across_types_are_padded():
    columns = shops().vertex_columns
    assert columns["x"][3:8].tolist() == [[9, 90], [2, 0], [3, 0], [7, 0], [0, 0]]
    assert columns["y"].tolist() == [0, 1, 1, 0, -1, -1, -1, -1, -1]
    assert columns["name"][3:6].tolist() == [None, "two", "three"]


def test_algorithms_agree_with_networkx():
    graph, peer = shops(), in_networkx()
    ranks = nx.pagerank(peer, tol=1e-12)
    assert gm.pagerank(graph, tol=1e-12) == pytest.approx([ranks[id_] for id_ in graph.ids])
    smallest = {id_: min(part) for part in nx.weakly_connected_components(peer) for id_ in part}
    assert gm.components(graph).tolist() == [smallest[id_] for id_ in graph.ids]
    depths = nx.shortest_path_length(peer, "user:1")
    for source in ("user:1", ("user", 1), 1):
        assert gm.bfs(graph, source).tolist() == [depths.get(id_, -1) for id_ in graph.ids]
    assert gm.triangles(graph).tolist() == list(nx.triangles(nx.Graph(peer)).values())


def test_an_id_of_two_types_must_say_which():
    graph = shops()
    assert graph.positions({"item": [3], "user": [3]}).tolist() == [5, 0]
    assert graph.positions([("item", 3), ("shop", "7"), ("item", 2)]).tolist() == [5, 8, 4]
    with pytest.raises(gm.InputError, match="3 is an id of user and of item; say which, as in user:3"):
        gm.bfs(graph, 3)
    with pytest.raises(gm.InputError, match="9 is not a vertex"):
        gm.bfs(graph, ("item", 9))


@pytest.mark.parametrize("seed", range(6))
def test_columns_stay_aligned_through_every_change(seed, tmp_path):
    graph = random_typed(seed)
    moved = gm.prepare(graph, f"reorder:random,seed={seed}")
    assert by_type(moved) == by_type(graph)
    assert (graph.type_of_vertex[moved.order] == graph.type_of_vertex).all()
    assert moved.relabel().ids.tolist() == graph.ids[moved.order].tolist() != graph.ids.tolist()
    chosen = set(graph.ids[::2])
    part = moved.subgraph(list(chosen))
    inside = [(u, v) for u, v in zip(*graph.edges(), strict=True) if {u, v} <= chosen]
    assert list(zip(*part.edges(), strict=True)) == inside
    gm.write(part, tmp_path / "part.gm")
    assert by_type(gm.read(tmp_path / "part.gm")) == by_type(part)
    doubled = graph.with_columns(edge={"code": graph.edge_columns["code"]}).with_weights(None)
    for one in (graph, moved.relabel(), part, part.drop_isolated(), doubled):
        assert_aligned(one)


def test_the_homogeneous_view_and_foreign_formats_name_the_types(tmp_path):
    plain = shops().homogeneous()
    assert type(plain) is gm.Graph
    assert plain.vertex_columns["vertex_type"].tolist() == [id_.split(":")[0] for id_ in plain.ids]
    gm.write(shops(), tmp_path / "edges.csv", lossy=True)
    back = gm.read(tmp_path / "edges.csv", weight_column="none")
    rows = set(zip(*back.edges(), back.edge_columns["edge_type"], strict=True))
    assert ("item:2", "shop:007", ":".join(SOLD)) in rows and back.num_edges == 9


def test_a_store_of_version_3_opens_whole():
    graph = gm.read(FIXTURES / "version3.gm")
    assert by_type(graph) == by_type(shops())
    assert graph.history[-1].step == "reorder:degree" and graph.order.tolist() != list(range(9))


def test_every_changed_byte_of_a_typed_store_is_noticed(tmp_path):
    whole = (FIXTURES / "version3.gm").read_bytes()
    for at in range(8, len(whole), 37):
        (tmp_path / "bad.gm").write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        with pytest.raises(gm.InputError):
            gm.read(tmp_path / "bad.gm")


@pytest.mark.parametrize(
    ("vertices", "edges", "columns", "message"),
    [
        ({"a:b": [1]}, {}, None, "no colon"),
        ({"a": [1, 1]}, {}, None, "lists 1 more than once"),
        ({"a": [1]}, {("a", "r", "b"): ([1], [1])}, None, "unknown vertex type"),
        ({"a": [1]}, {"r": ([1], [1])}, None, "an edge type must be"),
        ({"a": [1]}, {("a", "r", "a"): ([1], [2])}, None, "the targets of a:r:a: 2 is not a vertex"),
        ({"a": [1]}, {("a", "r", "a"): ([1], [1, 1])}, None, "1 sources but 2 targets"),
        ({"a": [1]}, {}, {"a": {"x": [1, 2]}}, "has 2 rows, but needs 1"),
        ({"a": [1]}, {}, {"b": {"x": [1]}}, "no such type"),
    ],
)
def test_bad_types_are_refused(vertices, edges, columns, message):
    with pytest.raises(gm.InputError, match=message):
        gm.HeteroGraph.from_types(vertices, edges, vertex_columns=columns)


@pytest.mark.slow
def test_pyg_gets_a_hetero_data_and_gives_it_back():
    data = gm.prepare(shops(), "reorder:degree").to_pyg()
    assert data.validate(raise_on_error=False) and data.metadata() == (list(VERTICES), list(EDGES))
    assert data[BUYS].edge_index.tolist() == [[2, 0, 2, 1], [2, 0, 2, 1]]
    assert data[BUYS].paid.tolist() == [27.0, 32.0, 27.5, 13.0] and data["user"].x.shape == (4, 2)
    assert by_type(gm.Graph.from_pyg(data)) == by_type(shops())


def test_a_type_whose_name_is_not_unicode_is_refused():
    with pytest.raises(gm.InputError, match="not valid Unicode"):
        gm.HeteroGraph.from_types({"user\ud800": [0], "item": [0]}, {})
