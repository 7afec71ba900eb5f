"""On random graphs the backend gives NetworkX's values, types, orders and exceptions."""

import math
import random
from collections.abc import Iterator

import networkx as nx
import pytest

from graphmill.interop.networkx_backend.info import MODULE_OF

pytestmark = pytest.mark.filterwarnings("ignore:Note. conversions to backend graphs")

GRAPHS = 150
UNKNOWN = "no such node"
LABELS = [*range(-3, 9), *"abcdef", (0, 1), (1, 0), (), 2.5, frozenset([1]), 2**70]
WEIGHTS = {
    "count": lambda rng: rng.randint(1, 4),
    "real": lambda rng: rng.choice([0.1, 0.2, 0.3, 1.0, 2.5]),
    "zero": lambda rng: rng.randint(0, 2),
    "signed": lambda rng: rng.randint(-1, 9),
}


def random_graph(rng):
    graph = rng.choice([nx.Graph, nx.DiGraph] * 2 + [nx.MultiGraph, nx.MultiDiGraph])(name="random")
    nodes = rng.sample(LABELS, rng.choice([0, 1, 2, *range(3, len(LABELS), 2)]))
    graph.add_nodes_from(nodes, colour="red")
    loops, one_way = rng.random() < 0.4, rng.random() < 0.3
    for _ in range(int(len(nodes) * rng.choice([0.5, 1, 2, 4, 6]))):
        u, v = rng.choices(nodes, k=2)
        if (u != v or loops) and not (one_way and graph.has_edge(v, u)):
            attributes = {name: draw(rng) for name, draw in WEIGHTS.items()}
            graph.add_edge(
                u, v, **attributes, **({"weight": rng.randint(1, 5)} if rng.random() < 0.8 else {})
            )
    views = [graph.subgraph(nodes[1:]), graph.edge_subgraph(list(graph.edges)[::2])]
    return rng.choice([graph] * 8 + views + ([graph.reverse(copy=False)] if graph.is_directed() else []))


class Draw:
    """Random arguments for one graph."""

    def __init__(self, rng, graph):
        self.rng, self.nodes = rng, list(graph)

    def one(self, *options):
        return self.rng.choice(options)

    def flag(self):
        return self.one(True, False)

    def node(self):
        return self.one(*self.nodes) if self.nodes and self.rng.random() < 0.93 else UNKNOWN

    def several(self):
        return [self.node() for _ in range(self.one(0, 2, 5, 9))]

    def nbunch(self):
        return self.one(None, None, self.node(), self.several())

    def weight(self, *more):
        return self.one(None, "weight", "count", "real", "absent", *more)

    def cutoff(self):
        return self.one(None, None, -1, 0, 0.3, 1, 1.5, 2, 5, math.inf)

    def shares(self):
        return {node: self.one(1, 2, 0.5) for node in [*self.nodes[:1], *self.several()]}


def nothing(d):
    return {}


def extremes(d):
    weight = d.weight("zero")
    return {"weight": weight, "usebounds": weight != "real" and d.flag()}


def flow(d):
    methods = ["boykov_kolmogorov", "dinitz", "edmonds_karp", "preflow_push", "shortest_augmenting_path"]
    return {
        "_s": d.node(),
        "_t": d.node(),
        "capacity": d.one("weight", "count", "zero", "signed"),
        "flow_func": d.one(None, getattr(nx.flow, d.one(*methods))),
    }


def tree(d):
    return {"weight": d.weight("zero", "signed")}


def tree_edges(d):
    return tree(d) | {"keys": d.flag(), "data": d.flag()}


def any_lengths(d):
    method = d.one("dijkstra", "bellman-ford")
    weight = d.weight("zero" if method == "dijkstra" else "signed")
    return {
        "source": d.one(None, d.node()),
        "target": d.one(None, d.node()),
        "weight": weight,
        "method": method,
    }


ARGUMENTS = {
    "betweenness_centrality": lambda d: {
        "k": d.one(None, None, 1, 2, 5, len(d.nodes)),
        "normalized": d.flag(),
        "weight": d.weight(),
        "endpoints": d.flag(),
        "seed": d.one(1, 2, 3),
    },
    "closeness_centrality": lambda d: {
        "u": d.one(None, d.node()),
        "distance": d.weight("zero"),
        "wf_improved": d.flag(),
    },
    "harmonic_centrality": lambda d: {
        "nbunch": d.nbunch(),
        "distance": d.weight("zero"),
        "sources": d.nbunch(),
    },
    "pagerank": lambda d: {
        "alpha": d.one(0, 0.5, 0.85, 0.85, 1),
        "personalization": d.one(None, None, d.shares(), d.shares(), {}),
        "nstart": d.one(None, d.shares()),
        "max_iter": d.one(0, 5, 100, 100, 100),
        "tol": d.one(1e-3, 1e-6),
        "weight": d.weight("zero"),
    },
    "triangles": lambda d: {"nodes": d.nbunch()},
    "clustering": lambda d: {"nodes": d.nbunch()},
    "average_clustering": lambda d: {"nodes": d.one(None, d.several()), "count_zeros": d.flag()},
    "node_connected_component": lambda d: {"n": d.node()},
    "average_shortest_path_length": lambda d: {
        "weight": d.weight("zero"),
        "method": d.one(None, None, "unweighted", "dijkstra", "bellman-ford", "guess"),
    },
    "eccentricity": lambda d: {"v": d.nbunch(), "weight": d.weight("zero")},
    **dict.fromkeys(["center", "diameter", "periphery", "radius"], extremes),
    **dict.fromkeys(["harmonic_diameter", "wiener_index"], lambda d: {"weight": d.weight("zero")}),
    **dict.fromkeys(["maximum_flow_value", "minimum_cut_value"], flow),
    "all_pairs_bellman_ford_path_length": lambda d: {"weight": d.weight("signed", "signed")},
    "all_pairs_dijkstra_path_length": lambda d: {"cutoff": d.cutoff(), "weight": d.weight("zero")},
    "all_pairs_shortest_path_length": lambda d: {"cutoff": d.cutoff()},
    "bellman_ford_path_length": lambda d: {
        "source": d.node(),
        "target": d.node(),
        "weight": d.weight("signed"),
    },
    "dijkstra_path_length": lambda d: {"source": d.node(), "target": d.node(), "weight": d.weight("zero")},
    "shortest_path_length": any_lengths,
    "single_source_bellman_ford_path_length": lambda d: {"source": d.node(), "weight": d.weight("signed")},
    "single_source_dijkstra_path_length": lambda d: {
        "source": d.node(),
        "cutoff": d.cutoff(),
        "weight": d.weight("zero"),
    },
    "single_source_shortest_path_length": lambda d: {"source": d.node(), "cutoff": d.cutoff()},
    "single_target_shortest_path_length": lambda d: {"target": d.node(), "cutoff": d.cutoff()},
    **dict.fromkeys(["ancestors", "descendants"], lambda d: {"source": d.node()}),
    "descendants_at_distance": lambda d: {
        "source": d.node(),
        "distance": d.one(-1, 0, 1, 1.5, 2, 3, math.inf),
    },
    "has_path": lambda d: {"source": d.node(), "target": d.node()},
    **dict.fromkeys(["maximum_spanning_edges", "minimum_spanning_edges"], tree_edges),
    **dict.fromkeys(["maximum_spanning_tree", "minimum_spanning_tree"], tree),
}

# The only declines that these arguments may meet.
DECLINES = {
    **dict.fromkeys(["average_clustering", "clustering", "transitivity"], nx.is_directed),
    "core_number": lambda graph: graph.is_directed() and any(graph.has_edge(v, u) for u, v in graph.edges()),
    "greedy_color": lambda graph: (
        graph.is_directed() or graph.is_multigraph() or nx.number_of_selfloops(graph)
    ),
}


def outcome(name, graph, arguments, backend):
    try:
        result = getattr(nx, name)(graph, **arguments, backend=backend)
        return ("iterator", list(result)) if isinstance(result, Iterator) else result
    except Exception as error:
        return error


def assert_same(ours, theirs, ordered):
    assert type(ours) is type(theirs), (ours, theirs)
    if isinstance(theirs, nx.Graph):
        assert nx.utils.graphs_equal(ours, theirs) and list(ours.edges) == list(theirs.edges)
    elif isinstance(theirs, dict):
        assert list(ours) == list(theirs) if ordered else ours.keys() == theirs.keys()
        for key, value in theirs.items():
            assert_same(ours[key], value, ordered)
    elif isinstance(theirs, list | tuple):
        for one, other in zip(ours, theirs, strict=True):
            assert_same(one, other, ordered)
    elif isinstance(theirs, float):
        assert ours == pytest.approx(theirs, rel=1e-11, abs=1e-14, nan_ok=True)
    elif not isinstance(theirs, Exception):
        assert ours == theirs


@pytest.mark.parametrize("name", sorted(MODULE_OF))
def test_the_backend_agrees_with_networkx(name, threads):
    answered = 0
    for seed in range(GRAPHS):
        rng = random.Random(f"{name} {seed}")
        graph = random_graph(rng)
        if name in DECLINES and DECLINES[name](graph):
            continue
        arguments = ARGUMENTS.get(name, nothing)(Draw(rng, graph))
        ours, theirs = (outcome(name, graph, arguments, backend) for backend in ("graphmill", "networkx"))
        try:
            assert_same(ours, theirs, ordered=MODULE_OF[name] != "paths")
        except AssertionError as error:
            error.add_note(f"seed {seed}, {graph}, {arguments}")
            raise
        answered += not isinstance(theirs, Exception)
    assert answered >= GRAPHS // 10


@pytest.mark.parametrize("directed", [False, True])
def test_a_graph_large_enough_for_several_threads(directed, threads):
    graph = nx.gnm_random_graph(3000, 15_000, seed=1, directed=directed)
    rng = random.Random(1)
    for *_, attributes in graph.edges(data=True):
        attributes["weight"] = rng.randint(1, 50)
    for name, arguments in [
        ("betweenness_centrality", {"k": 8, "seed": 4}),
        ("betweenness_centrality", {"k": 4, "seed": 4, "weight": "weight"}),
        ("pagerank", {}),
        ("single_source_dijkstra_path_length", {"source": 5}),
        ("strongly_connected_components" if directed else "minimum_spanning_edges", {}),
    ]:
        theirs = outcome(name, graph, arguments, "networkx")
        assert not isinstance(theirs, Exception)
        assert_same(outcome(name, graph, arguments, "graphmill"), theirs, MODULE_OF[name] != "paths")
