"""What someone who comes from NetworkX and pandas tries first."""

import copy
import inspect
import pickle
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest
from scipy import sparse

import graphmill as gm

EDGES = pd.DataFrame({"source": ["b", "Ann"], "target": ["c", "b"], "weight": [2.0, 3.0]})


class OwnGraph(nx.DiGraph):
    pass


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        (nx.Graph(), "a networkx Graph; convert it with graphmill.Graph.from_networkx"),
        (OwnGraph(), "Graph.from_networkx"),
        (EDGES, "a pandas DataFrame; convert it with graphmill.Graph.from_pandas"),
        (sparse.eye_array(2), "Graph.from_scipy"),
        (Path("edges.csv"), "'edges.csv'; check the order of the arguments, or open a file with"),
        (None, "NoneType; see graphmill.read"),
    ],
)
def test_what_is_not_a_graph_is_told_how_to_become_one(given, advice):
    with pytest.raises(gm.InputError, match=advice):
        gm.pagerank(given)


def test_the_constructor_points_to_the_converters():
    for arguments in ([], [nx.Graph()]):
        with pytest.raises(gm.InputError, match="from_networkx"):
            gm.Graph(*arguments)
    graph = gm.Graph.from_pandas(EDGES)
    assert copy.copy(graph).num_edges == pickle.loads(pickle.dumps(graph)).num_edges == 2


def test_a_data_frame_becomes_a_graph():
    graph = gm.Graph.from_pandas(EDGES)
    assert graph.ids.tolist() == ["Ann", "b", "c"] and graph.weights.tolist() == [2, 3]
    assert gm.Graph.from_pandas(EDGES.assign(note=[1, "a"])).edge_columns["note"].tolist() == [1, "a"]


def test_an_id_in_another_case_is_suggested():
    graph = gm.Graph.from_pandas(EDGES)
    with pytest.raises(gm.InputError, match="did you mean 'Ann'"):
        gm.bfs(graph, "ann ")
    with pytest.raises(gm.InputError, match=r"of this graph$"):
        gm.bfs(graph, "Bob")


def test_from_networkx_explains_other_nodes_and_an_absent_weight(caplog):
    with pytest.raises(gm.InputError, match='backend="graphmill"'):
        gm.Graph.from_networkx(nx.grid_2d_graph(2, 2))
    assert gm.Graph.from_networkx(nx.path_graph(3)).weights is None and "attribute" not in caplog.text
    with pytest.raises(gm.InputError, match=r"no edge has the attribute 'cost'.*weight=None"):
        gm.Graph.from_networkx(nx.path_graph(3), weight="cost")
    assert gm.Graph.from_networkx(nx.karate_club_graph(), weight=None).weights is None


def test_a_data_frame_serves_as_columns():
    people = pd.DataFrame({"age": [3, 1, 2]}, index=["c", "Ann", "b"])
    graph = gm.Graph.from_pandas(EDGES).with_columns(vertex=people)
    assert dict(zip(graph.ids, graph.vertex_columns["age"], strict=True)) == {"Ann": 1, "b": 2, "c": 3}


def test_algorithms_match_a_series_by_id():
    graph = gm.Graph.from_pandas(EDGES)
    start, groups = {"c": 1.0, "Ann": 5.0, "b": 2.0}, pd.Series({"c": 1, "Ann": 0, "b": 0})
    expected = nx.pagerank(graph.to_networkx(), personalization=start, weight=None, tol=1e-9)
    ranks = gm.pagerank(graph, personalization=pd.Series(start))
    assert ranks.tolist() == pytest.approx([expected[name] for name in graph.ids], abs=1e-5)
    assert gm.spmv(graph, pd.Series(start)).tolist() == [6, 2, 0]
    assert gm.modularity(graph.to_undirected(merge="min"), groups, weighted=True) == pytest.approx(-0.08)


def test_verify_takes_the_function_or_networkx_s_name_and_asks_for_its_options():
    graph = gm.Graph.from_pandas(EDGES)
    gm.verify("connected_components", graph, gm.components(graph))
    gm.verify(gm.bfs, graph, gm.bfs(graph, "b"), source="b")
    with pytest.raises(gm.InputError, match=r"options that bfs was called with: .*'source'"):
        gm.verify(gm.bfs, graph, gm.bfs(graph, "b"))


def test_help_has_something_to_say_on_every_public_name():
    members = [getattr(gm, name) for name in gm.__all__]
    members += [getattr(gm.Graph, name) for name in dir(gm.Graph) if not name.startswith("_")]
    assert [member for member in members if not inspect.getdoc(member)] == []
