"""What the backend declines, and how it sits in NetworkX's dispatcher."""

import copy
import inspect
import logging
import math
import pickle
import random
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from support import run_python

import graphmill as gm
from graphmill.interop.networkx_backend import interface
from graphmill.interop.networkx_backend.info import MODULE_OF

pytestmark = pytest.mark.filterwarnings("ignore:Note. conversions to backend graphs")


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
            "options",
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


def test_importing_networkx_loads_nothing_heavy():
    done = run_python(
        "-c",
        "import sys, networkx as nx; assert 'graphmill' in nx.pagerank.backends;"
        "nx.is_connected(nx.path_graph(3)); print({'numpy', 'numba'} & set(sys.modules))",
    )
    assert (done.stdout, done.stderr) == ("set()\n", "")


@pytest.mark.parametrize("name", sorted(MODULE_OF))
def test_each_function_has_the_signature_of_networkx_and_is_in_the_manual(name):
    def parameters(function):
        return [(p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()]

    assert parameters(getattr(interface, name)) == parameters(inspect.unwrap(getattr(nx, name)))
    assert f"`{name}`" in (Path(__file__).parents[2] / "docs" / "networkx.md").read_text()
