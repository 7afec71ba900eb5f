import math
from collections import namedtuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import build, edges_of, raw_graphs, skewed_graph

import graphmill as gm

Tally = namedtuple("Tally", "visits weights ends blocked")
Depths = namedtuple("Depths", "depth")
Distances = namedtuple("Distances", "distance")
DIRECTIONS = ["push", "pull", "auto"]


def tally(src, dst, edge, weight, state):
    gm.atomic.add(state.visits, edge, 1)
    gm.atomic.add(state.weights, dst, weight)
    state.ends[edge] = src + dst
    return weight > 1


def is_open(dst, state):
    return not state.blocked[dst]


def claim(src, dst, edge, weight, state):
    return gm.atomic.compare_and_swap(state.depth, dst, -1, state.depth[src] + 1) == -1


def unclaimed(dst, state):
    return state.depth[dst] < 0


def relax(src, dst, edge, weight, state):
    distance = state.distance[src] + weight
    return distance < gm.atomic.min(state.distance, dst, distance)


def check_against_a_serial_loop(graph, frontier, blocked, direction, output="vertices"):
    state = Tally(
        np.zeros(graph.num_edges, int),
        np.zeros(graph.num_vertices),
        np.full(graph.num_edges, -1),
        graph.to_internal(np.array([vertex in blocked for vertex in graph.ids.tolist()], bool)),
    )
    result = gm.advance(graph, frontier, tally, state, is_open, direction=direction, output=output)
    place = dict(zip(graph.ids[graph.order].tolist(), range(graph.num_vertices), strict=True))
    expected = Tally([0] * graph.num_edges, [0] * graph.num_vertices, [-1] * graph.num_edges, None)
    found, sources = set(), set(frontier)
    for edge, (u, v, weight) in enumerate(edges_of(graph)):
        for src, dst in {(u, v)} if graph.directed else {(u, v), (v, u)}:
            if src in sources and dst not in blocked:
                expected.visits[edge] += 1
                expected.weights[place[dst]] += weight
                expected.ends[edge] = place[src] + place[dst]
                found |= {dst if output == "vertices" else edge} if weight > 1 else set()
    assert [array.tolist() for array in state[:3]] == list(expected[:3])
    assert sorted((result.ids if output == "vertices" else result.items).tolist()) == sorted(found)


@pytest.mark.parametrize(
    ("direction", "output"), [("push", "vertices"), ("pull", "vertices"), ("auto", "edges")]
)
@given(raw=raw_graphs(), reordered=st.booleans(), draws=st.data())
def test_each_edge_is_visited_once_with_its_own_index_and_weight(raw, reordered, draws, direction, output):
    graph = gm.prepare(build(raw)[0], ["reorder:random"] * reordered)
    some = st.lists(st.sampled_from(raw[0])) if raw[0] else st.just([])
    check_against_a_serial_loop(graph, draws.draw(some), set(draws.draw(some)), direction, output)


@pytest.mark.parametrize("direction", DIRECTIONS)
@pytest.mark.parametrize("directed", [True, False])
def test_hubs_that_span_chunks(threads, direction, directed):
    graph = gm.prepare(skewed_graph(directed), "reorder:hubcluster")
    ids = graph.ids.tolist()
    check_against_a_serial_loop(graph, ids[:5000], set(ids[1::7]), direction)


def test_a_frontier_of_edges_advances_from_their_targets():
    for directed, expected in [(True, [4]), (False, [1, 2, 3, 4])]:
        graph = gm.Graph.from_edges([1, 2, 3], [2, 3, 4], directed=directed)
        found = gm.advance(graph, gm.Frontier.of_edges(graph, [1]), lambda s, d, e, w, state: w == 1.0, None)
        assert sorted(found.ids) == expected


@pytest.mark.parametrize("direction", DIRECTIONS)
def test_a_bfs_of_ones_own_in_a_python_loop(threads, direction):
    graph = skewed_graph(True)
    source, state = graph.ids[3].item(), Depths(np.full(graph.num_vertices, -1))
    frontier = gm.Frontier.of(graph, [source])
    state.depth[frontier.items] = 0
    while frontier:
        frontier = gm.advance(graph, frontier, claim, state, unclaimed, True, direction=direction)
    gm.verify("bfs", graph, graph.from_internal(state.depth), source=source)


@pytest.mark.parametrize("direction", DIRECTIONS)
def test_shortest_paths_by_traverse(threads, direction):
    from scipy.sparse.csgraph import dijkstra

    graph = skewed_graph(False).to_undirected(merge="min")
    state = Distances(np.full(graph.num_vertices, math.inf))
    state.distance[3] = 0
    gm.traverse(graph, graph.ids[3:4], relax, state, direction=direction)
    np.testing.assert_array_equal(state.distance, dijkstra(graph.to_scipy(), indices=3))


def search(graph, source, **options):
    state = Depths(np.full(graph.num_vertices, -1))
    state.depth[source] = 0
    return gm.traverse(graph, [source], claim, state, unclaimed, True, **options)


def test_the_switch_pulls_only_in_the_middle_of_a_low_diameter_graph():
    graph = gm.kronecker(14)
    source = int(np.flatnonzero(graph.degrees() == 1)[0])
    automatic, pushed = search(graph, source), search(graph, source, direction="push")
    assert automatic.pulled.any() and not automatic.pulled[0] and not pushed.pulled.any()
    assert automatic.frontier_sizes.tolist() == pushed.frontier_sizes.tolist()
    assert automatic.edges_visited.sum() < pushed.edges_visited.sum() / 4
    assert not search(gm.grid(100), 0).pulled.any()


def test_a_long_traversal_can_be_cut_short_and_outlasts_one_call():
    path = gm.Graph.from_edges(np.arange(10_000), np.arange(1, 10_001))
    assert search(path, 0).rounds == 10_001
    assert search(path, 0, max_rounds=5000).frontier.ids.tolist() == [5000]


def test_bad_arguments_are_refused():
    graph, state = gm.grid(2), Depths(np.zeros(4, int))
    for call, message in [
        (lambda: gm.advance(graph, [9], claim, state), "9 is not a vertex"),
        (lambda: gm.advance(graph, gm.Frontier.of(gm.grid(3), [8]), claim, state), "another graph"),
        (lambda: gm.advance(graph, [0], claim, state, direction="up"), "unknown direction"),
        (lambda: gm.Frontier.of_edges(graph, [4]), "has 4 of them"),
        (lambda: gm.advance(graph, [0], unclaimed, state), r"must take \(src, dst"),
        (lambda: gm.advance(graph, [0], claim, {"depth": 1}), "named tuple"),
        (lambda: gm.advance(graph, [0], claim, Depths([1])), "state.depth must be"),
    ]:
        with pytest.raises(gm.GraphmillError, match=message):
            call()


def is_shorter(src, dst, edge, weight, state):
    return state.distance[src] + weight < state.distance[dst]


@pytest.mark.parametrize("balance", ["edges", "vertices"])
@pytest.mark.parametrize("name", ["grid:40", "kron:13"])
def test_a_screen_changes_no_result(name, balance):
    from scipy.sparse.csgraph import dijkstra

    graph = gm.read(name)
    graph = graph.with_weights(np.random.default_rng(0).random(graph.num_edges))
    source = int(graph.degrees().argmax())
    state = Distances(np.where(graph.ids == source, 0, math.inf))
    gm.traverse(graph, [source], relax, state, screen=is_shorter, direction="push", balance=balance)
    assert np.array_equal(state.distance, dijkstra(graph.to_scipy(), indices=source))


def is_heavy(src, dst, edge, weight, state):
    return weight > 1


def test_a_push_skips_what_its_screen_rules_out():
    graph = gm.read("kron:10")
    graph = graph.with_weights(np.random.default_rng(0).integers(1, 3, graph.num_edges))
    edges = np.zeros(graph.num_edges, int)
    state = Tally(edges, np.zeros(graph.num_vertices), edges.copy(), np.zeros(0, bool))
    gm.traverse(graph, graph.ids, tally, state, screen=is_heavy, direction="push", max_rounds=1)
    assert np.array_equal(state.visits, 2 * (graph.weights > 1))
