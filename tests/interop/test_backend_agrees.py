"""On random graphs the backend gives NetworkX's values, types, orders and exceptions."""

import inspect
import math
import random
from collections.abc import Iterator

import networkx as nx
import pytest

from graphmill.interop.networkx_backend.info import MODULE_OF

GRAPHS = 150
UNKNOWN = "no such node"
TAKES_LENGTHS = "sp" in inspect.signature(nx.closeness_centrality).parameters  # since NetworkX 3.7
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
        self.rng, self.graph, self.nodes = rng, graph, list(graph)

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

    def lengths(self):
        return dict(nx.all_pairs_dijkstra_path_length(self.graph, self.one(None, 2), self.weight("zero")))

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
        **({"sp": d.one(None, d.lengths())} if TAKES_LENGTHS else {}),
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


def set_by_index(graph, edge, name, value):
    (graph[edge[0]][edge[1]][edge[2]] if graph.is_multigraph() else graph[edge[0]][edge[1]])[name] = value


def set_in_a_loop(graph, edge, name, value):
    for *_, attributes in graph.edges(edge[0], data=True):
        attributes[name] = value


def replace_the_dictionary(graph, edge, name, value):
    u, v, *key = edge
    replacement = graph.edges[edge] | {name: value}
    if key:
        graph.get_edge_data(u, v)[key[0]] = replacement
    else:
        backward = graph.reverse(copy=False) if graph.is_directed() else graph
        dict(graph.adjacency())[u][v] = dict(backward.adjacency())[v][u] = replacement


def remove_and_add_again(graph, edge, name, value):
    graph.remove_edge(*edge)
    graph.add_edge(*edge, **{name: value})


def stopped_midway(method, *items):
    def interrupted():
        yield from items
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        method(interrupted())


EDITS = [
    set_by_index,
    set_in_a_loop,
    replace_the_dictionary,
    remove_and_add_again,
    lambda graph, edge, name, value: graph.edges[edge].update({name: value}),
    lambda graph, edge, name, value: graph.edges[edge].update({name: float(graph.edges[edge].get(name, 1))}),
    lambda graph, edge, name, value: graph.edges[edge].pop(name, None),
    lambda graph, edge, name, value: graph.edges[edge].clear(),
    lambda graph, edge, name, value: graph.get_edge_data(*edge).update({name: value}),
    lambda graph, edge, name, value: graph.subgraph(edge[:2]).edges[edge].update({name: value}),
    lambda graph, edge, name, value: graph.nodes[edge[0]].update(colour=value),
    lambda graph, edge, name, value: graph.graph.update(name=value),
    lambda graph, edge, name, value: nx.set_edge_attributes(graph, {edge: value}, name),
    lambda graph, edge, name, value: nx.set_edge_attributes(graph.edge_subgraph([edge]), value, name),
    lambda graph, edge, name, value: nx.remove_edge_attributes(graph, name, ebunch=[edge]),
    lambda graph, edge, name, value: nx.remove_edge_attributes(graph.subgraph(edge[:2]), name),
    lambda graph, edge, name, value: graph.add_edge(edge[1], value, **{name: value}),
    lambda graph, edge, name, value: graph.remove_edge(*edge),
    lambda graph, edge, name, value: nx.relabel_nodes(graph, {edge[0]: (edge[0], value)}, copy=False),
    lambda graph, edge, name, value: stopped_midway(graph.add_edges_from, (edge[1], value, {name: value})),
    lambda graph, edge, name, value: stopped_midway(graph.remove_edges_from, edge),
    lambda graph, edge, name, value: stopped_midway(graph.add_nodes_from, (value, edge[0], name)),
    lambda graph, edge, name, value: stopped_midway(graph.remove_nodes_from, edge[0]),
]


def questions(graph, name):
    first, *_, last = graph
    yield "single_source_dijkstra_path_length", {"source": first, "weight": name}
    yield "shortest_path_length", {"target": last, "weight": name}
    yield "single_source_shortest_path_length", {"source": first}
    yield "pagerank", {"weight": name}
    yield "betweenness_centrality", {"weight": name}
    yield "maximum_flow_value", {"_s": first, "_t": last, "capacity": name}
    yield "minimum_spanning_tree", {"weight": name}
    yield "maximum_spanning_tree", {"weight": name}


def as_floats(result):
    """Where weights mix `int` and `float`, graphmill's sums are all floats."""
    if isinstance(result, dict):
        return {key: float(value) for key, value in result.items()}
    return float(result) if isinstance(result, int) else result


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
def test_every_edit_between_two_calls_is_seen(kind):
    rng = random.Random(kind.__name__)
    graph = kind()
    for _ in range(50):
        graph.add_edge(*rng.sample(range(14), 2), time=rng.randint(1, 9), toll=1)
    views = [
        nx.subgraph_view(graph, filter_node=lambda node: node != 3),
        graph.reverse(copy=False) if graph.is_directed() else graph.to_directed(as_view=True),
    ]
    for step, edit in enumerate(rng.sample(EDITS * 2, 2 * len(EDITS))):
        name = rng.choice(["time", "time", "toll"])
        edit(graph, rng.choice(list(graph.edges)), name, rng.randint(1, 12))
        for asked in (graph, rng.choice(views)):
            for function, arguments in questions(asked, name):
                ours, theirs = (outcome(function, asked, arguments, one) for one in ("graphmill", "networkx"))
                try:
                    assert_same(as_floats(ours), as_floats(theirs), ordered=False)
                except AssertionError as error:
                    error.add_note(f"step {step}, edit {EDITS.index(edit)}, {function}")
                    raise


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
@pytest.mark.parametrize("usebounds", [False, True])
def test_the_extremes_of_no_nodes_fail_as_in_the_installed_release(kind, usebounds):
    for name in ("diameter", "radius", "center", "periphery"):
        ours, theirs = (
            outcome(name, kind(), {"usebounds": usebounds}, one) for one in ("graphmill", "networkx")
        )
        assert isinstance(theirs, Exception) and repr(ours) == repr(theirs)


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
