"""What the backend declines, and how it sits in NetworkX's dispatcher."""

import copy
import gc
import importlib
import inspect
import logging
import math
import pickle
import random
import weakref
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from support import run_python

import graphmill as gm
from graphmill.interop.networkx_backend.converted import Converted
from graphmill.interop.networkx_backend.info import MODULE_OF

pytestmark = pytest.mark.filterwarnings("error:Note. conversions to backend graphs")


def path(*weights, kind=nx.Graph):
    return kind([(u, u + 1, {"weight": weight}) for u, weight in enumerate(weights)])


def lengths(graph, **options):
    return nx.single_source_dijkstra_path_length(graph, 0, **options, backend="graphmill")


def reason(name, graph, **arguments):
    with pytest.raises(NotImplementedError) as caught:
        getattr(nx, name)(graph, **arguments, backend="graphmill")
    return str(caught.value.__cause__)


@pytest.mark.parametrize(
    ("weight", "why"),
    [
        (Fraction(1, 3), "Fraction"),
        (Decimal(1), "Decimal"),
        ("1", "str"),
        (None, "NoneType"),
        (np.float32(0.1), "float32"),
        (math.nan, "NaN"),
        (math.inf, "infinite"),
        (-1, "negative"),
        (2**53 + 1, "too large"),
        (10**400, "too large"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_weights_that_float64_would_change_are_declined(weight, why):
    assert why in reason("single_source_dijkstra_path_length", path(1, weight), source=0)


@pytest.mark.parametrize(
    ("name", "graph", "arguments", "why"),
    [
        ("betweenness_centrality", path(1, 2), {"weight": lambda u, v, edge: 1}, "function"),
        ("betweenness_centrality", path(1, 0), {"weight": "weight"}, "zero"),
        ("betweenness_centrality", path(1.0, 1e-20), {"weight": "weight"}, "absorb"),
        ("betweenness_centrality", path(1, 2), {"k": 0}, "empty"),
        ("pagerank", path(1), {"dangling": {0: 1}}, "sinks"),
        ("pagerank", path(1), {"alpha": 1.5}, "alpha"),
        ("pagerank", path(1), {"personalization": {0: -1}}, "negative"),
        ("pagerank", path(2, -1), {}, "weights"),
        ("clustering", path(1), {"weight": "weight"}, "weight"),
        ("transitivity", path(1, kind=nx.DiGraph), {}, "directed"),
        ("core_number", nx.DiGraph([(0, 1), (1, 0)]), {}, "both directions"),
        ("greedy_color", path(1), {"strategy": "DSATUR"}, "largest_first"),
        ("greedy_color", path(1), {"interchange": True}, "interchange"),
        ("greedy_color", nx.Graph([(0, 0)]), {}, "loops"),
        ("eccentricity", path(1), {"sp": {}}, "given"),
        ("diameter", path(1), {"e": {0: 1}}, "given"),
        ("radius", path(0.5), {"weight": "weight", "usebounds": True}, "bounds"),
        ("wiener_index", path(2**50, *[1] * 20), {"weight": "weight"}, "too large"),
        ("average_shortest_path_length", path(1), {"method": "floyd-warshall"}, "method"),
        ("bellman_ford_path_length", path(-0.1, kind=nx.DiGraph), {"source": 0, "target": 1}, "whole"),
        ("all_pairs_dijkstra_path_length", path(1), {"cutoff": Fraction(1, 2)}, "cutoff"),
        ("descendants", path(1), {"source": []}, "hashable"),
        ("maximum_flow_value", path(0.5), {"_s": 0, "_t": 1, "capacity": "weight"}, "whole"),
        ("maximum_flow_value", path(1), {"_s": 0, "_t": 1, "flow_func": print}, "function"),
        (
            "minimum_cut_value",
            path(1),
            {"_s": 0, "_t": 1, "flow_func": nx.flow.dinitz, "cutoff": 1},
            "cutoff",
        ),
        ("minimum_cut_value", path(2**31), {"_s": 0, "_t": 1, "capacity": "weight"}, "capacities"),
        ("minimum_spanning_tree", path(1), {"algorithm": "prim"}, "ties"),
        ("is_connected", nx.subgraph_view(path(1, 1), filter_edge=lambda u, v: u < v), {}, "symmetric"),
    ],
)
def test_what_cannot_be_honoured_is_declined(name, graph, arguments, why):
    assert why in reason(name, graph, **arguments)


def test_a_subclass_is_declined_only_if_it_redefines_its_edges():
    class Plain(nx.Graph):
        pass

    class Complement(nx.Graph):
        def __getitem__(self, node):
            return {other: {} for other in self if other not in self._adj[node]}

    assert type(nx.minimum_spanning_tree(path(1, kind=Plain), backend="graphmill")) is Plain
    assert "Complement" in reason("pagerank", path(1, kind=Complement))


def test_what_is_not_a_networkx_graph_is_declined():
    assert "NetworkX graph" in reason("pagerank", gm.Graph.from_edges([0], [1]))


def test_an_older_networkx_is_declined(monkeypatch):
    monkeypatch.setattr(nx, "__version__", "3.4.2")
    with pytest.raises(NotImplementedError, match="for the given arguments"):
        lengths(path(1))


def test_a_decline_leaves_the_generator_and_iterators_for_networkx():
    generator, nodes = random.Random(1), iter([0, 1])
    reason("betweenness_centrality", path(1, 0), k=2, weight="weight", seed=generator)
    reason("harmonic_centrality", path(1, -1), nbunch=nodes, distance="weight")
    assert generator.getstate() == random.Random(1).getstate() and list(nodes) == [0, 1]


def test_a_numpy_generator_draws_the_same_sample():
    graph = nx.karate_club_graph()
    ours, theirs = (
        nx.betweenness_centrality(graph, k=5, seed=np.random.default_rng(3), backend=backend)
        for backend in ("graphmill", "networkx")
    )
    assert ours == pytest.approx(theirs)


def test_lengths_are_python_numbers_with_the_source_first_and_then_the_nearest():
    assert repr(lengths(path(np.int64(2), True))) == "{0: 0, 1: 2, 2: 3}"
    assert repr(lengths(path(2, np.float64(0.5)))) == "{0: 0, 1: 2.0, 2: 2.5}"
    graph = nx.empty_graph("dcba")
    graph.add_weighted_edges_from([("a", "b", 1), ("a", "c", 1), ("a", "d", 2)])
    assert list(nx.shortest_path_length(graph, "a", weight="weight", backend="graphmill")) == list("acbd")


def test_a_changed_graph_and_its_views_are_read_again():
    graph = path(1, 2)
    view = graph.subgraph([0, 1, 2])
    assert lengths(graph)[2] == lengths(view)[2] == 3
    graph.add_edge(0, 2, weight=2)
    assert lengths(graph)[2] == lengths(view)[2] == 2


def test_a_view_sees_a_swap_of_edges_that_keeps_every_degree():
    graph = nx.DiGraph([(1, 0), (3, 2)])
    view = graph.reverse(copy=False)
    assert lengths(view) == {0: 0, 1: 1}
    graph.clear_edges()
    graph.add_edges_from([(3, 0), (1, 2)])
    assert lengths(view) == {0: 0, 3: 1}


def test_a_cached_conversion_serves_other_weights():
    graph = nx.Graph([(0, 1, {"weight": 2, "toll": 7})])
    assert [lengths(graph, weight=name)[1] for name in ("weight", None, "toll", "weight")] == [2, 1, 7, 2]


def test_a_cached_conversion_follows_edits_of_the_weights():
    graph = path(1, 2)
    for edit in (lambda: None, lambda: graph[1][2].update(weight=5), graph[1][2].clear):
        edit()
        assert lengths(graph) == nx.single_source_dijkstra_path_length(graph, 0, backend="networkx")
        assert nx.pagerank(graph, backend="graphmill") == pytest.approx(
            nx.pagerank(graph, backend="networkx")
        )


def test_an_edit_of_one_weight_or_the_removal_of_all_changes_the_answer():
    graph = nx.Graph([(0, 1, {"time": 4}), (1, 2, {"time": 4}), (0, 2, {"time": 9})])
    assert lengths(graph, weight="time")[2] == 8
    graph[0][2]["time"] = 3
    assert lengths(graph, weight="time")[2] == 3
    nx.remove_edge_attributes(graph, "time")
    assert lengths(graph, weight="time")[2] == 1


def test_an_edit_of_a_weights_type_alone_is_seen():
    graph = path(1, 2)
    assert repr(lengths(graph)[2]) == "3"
    graph[1][2]["weight"] = 2.0
    assert repr(lengths(graph)[2]) == "3.0"
    graph[1][2]["weight"] = Fraction(2)
    assert "Fraction" in reason("single_source_dijkstra_path_length", graph, source=0)
    graph[1][2]["weight"] = 2
    assert repr(lengths(graph)[2]) == "3"


def test_edges_may_share_one_dictionary():
    shared = {"weight": 2}

    class Thin(nx.Graph):
        def edge_attr_dict_factory(self):
            return shared

    graph = nx.path_graph(9, Thin)
    assert lengths(graph)[8] == 16
    shared["weight"] = 2**50 + 1
    assert "too large" in reason("single_source_dijkstra_path_length", graph, source=0)


def test_an_iterator_works_from_the_graph_as_it_was():
    graph = path(1, 2)
    edges = nx.minimum_spanning_edges(graph, data=False, backend="graphmill")
    tables = nx.all_pairs_dijkstra_path_length(graph, backend="graphmill")
    graph.remove_node(1)
    assert list(edges) == [(0, 1), (1, 2)] and dict(tables)[0] == {0: 0, 1: 1, 2: 3}


def test_a_graph_is_built_again_only_after_an_edit_or_with_the_cache_off(monkeypatch):
    built, build = [], Converted.build
    monkeypatch.setattr(Converted, "build", lambda *args: built.append(1) or build(*args))
    graph = path(1, 2)
    lengths(graph)
    graph[0][1]["label"] = "unread"
    lengths(graph)
    nx.pagerank(graph, backend="graphmill")
    assert len(built) == 1
    graph[0][1]["weight"] = 7
    lengths(graph)
    assert len(built) == 2
    with nx.config(cache_converted_graphs=False):
        lengths(graph)
    assert len(built) == 3


def test_the_cache_does_not_keep_its_graph_alive():
    graph = nx.Graph()
    graph.add_edge(0, 1, weight=2)
    gc.disable()
    try:
        lengths(graph)
        reference = weakref.ref(graph)
        del graph
        assert reference() is None
    finally:
        gc.enable()


def test_copies_and_pickles_leave_the_conversion_behind():
    graph = path(1, 2)
    lengths(graph)
    assert b"networkx_backend" not in pickle.dumps(graph)
    for other in (pickle.loads(pickle.dumps(graph)), copy.deepcopy(graph)):
        other[1][2]["weight"] = 5
        assert lengths(other)[2] == 6


def test_only_a_priority_or_the_keyword_reaches_the_backend(caplog):
    def used(function, graph):
        caplog.clear()
        with caplog.at_level(logging.DEBUG, "networkx"):
            function(graph)
        return "Using backend 'graphmill'" in caplog.text

    large = nx.path_graph(300)
    assert not used(nx.pagerank, large)
    with nx.config.backend_priority(algos=["graphmill"]):
        assert used(nx.pagerank, large)
        assert not used(nx.pagerank, nx.path_graph(5)) and not used(nx.is_connected, large)
        thirds = path(*[Fraction(1, 3)] * 300)
        assert nx.single_source_dijkstra_path_length(thirds, 0)[299] == Fraction(299, 3)


def test_a_priority_leaves_questions_about_a_few_nodes_to_networkx():
    graph = nx.path_graph(300)
    with nx.config.backend_priority(algos=["graphmill"]):
        nx.clustering(graph, 5)
        nx.triangles(graph, nodes=[5, 6])
        nx.single_source_dijkstra_path_length(graph, 5, 2)
        assert "graphmill" not in graph.__networkx_cache__
        nx.clustering(graph, range(250))
        assert "graphmill" in graph.__networkx_cache__


@pytest.fixture
def later_release(monkeypatch):
    """Puts a function in the place of NetworkX's of that name, under NetworkX's own dispatcher."""

    def install(function):
        monkeypatch.delitem(nx.utils.backends._registered_algorithms, function.__name__)
        monkeypatch.setattr(nx, function.__name__, nx._dispatchable(function))
        return getattr(nx, function.__name__)

    with nx.config.backend_priority(algos=["graphmill"]):
        yield install


def test_new_parameters_are_served_at_their_defaults_and_declined_otherwise(later_release):
    @later_release
    def wiener_index(G, scale=1.5, weight=None, *more, exact=None, **options):
        return "NetworkX"

    graph = path(*[2] * 299)
    hops = math.comb(301, 3)
    assert wiener_index(graph) == wiener_index(G=graph, exact=None, backend="graphmill") == hops
    assert wiener_index(graph, weight="weight") == 2 * hops
    assert wiener_index(graph, 3) == wiener_index(graph, 1.5, None, "more") == "NetworkX"
    for unknown in ("scale", "exact", "option"):
        arguments = {unknown: np.arange(2)}
        assert wiener_index(graph, **arguments) == "NetworkX"
        assert repr(unknown) in reason("wiener_index", graph, **arguments)


def test_a_changed_default_is_followed(later_release):
    @later_release
    def wiener_index(G, weight="weight"):
        return "NetworkX"

    assert wiener_index(path(*[2] * 299)) == 2 * math.comb(301, 3)


def test_a_renamed_or_dropped_parameter_is_declined(later_release):
    @later_release
    def single_source_dijkstra_path_length(G, start):
        return "NetworkX"

    @later_release
    def single_source_bellman_ford_path_length(G):
        return "NetworkX"

    graph = nx.path_graph(300)
    assert single_source_dijkstra_path_length(graph, 0) == "NetworkX"
    assert single_source_bellman_ford_path_length(graph) == "NetworkX"


def test_what_networkx_refuses_today_gets_its_answer_once_it_has_one(later_release):
    @later_release
    def average_shortest_path_length(G, weight=None, method=None):
        return "NetworkX"

    @later_release
    def core_number(G):
        return "NetworkX"

    graph = nx.path_graph(300)
    assert average_shortest_path_length(graph, method="new") == "NetworkX"
    assert core_number(graph)[0] == 1
    graph.add_edge(0, 0)
    assert core_number(graph) == "NetworkX"


def test_a_misspelt_argument_gets_networkxs_error_under_a_priority():
    with nx.config.backend_priority(algos=["graphmill"]), pytest.raises(TypeError, match="wieght"):
        nx.pagerank(nx.path_graph(300), wieght="time")


def test_closeness_is_served_under_a_priority():
    graph = nx.path_graph(300)
    with nx.config.backend_priority(algos=["graphmill"]):
        assert nx.closeness_centrality(graph)[0] == pytest.approx(2 / 300)
    assert "graphmill" in graph.__networkx_cache__


def test_importing_networkx_loads_nothing_heavy():
    done = run_python(
        "-c",
        "import sys, networkx as nx; assert 'graphmill' in nx.pagerank.backends;"
        "nx.is_connected(nx.path_graph(3)); print({'numpy', 'numba'} & set(sys.modules))",
    )
    assert (done.stdout, done.stderr) == ("set()\n", "")


@pytest.mark.parametrize("name", sorted(MODULE_OF))
def test_each_function_has_the_parameters_of_networkx_and_is_in_the_manual(name):
    def defaults(function):
        parameters = inspect.signature(function).parameters.values()
        return {one.name: one.default for one in parameters if one.kind is not one.VAR_KEYWORD}

    module = importlib.import_module(f"graphmill.interop.networkx_backend.{MODULE_OF[name]}")
    ours, theirs = defaults(getattr(module, name)), defaults(inspect.unwrap(getattr(nx, name)))
    assert ours.items() >= theirs.items()
    assert f"`{name}`" in (Path(__file__).parents[2] / "docs" / "networkx.md").read_text()
