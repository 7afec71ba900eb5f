from collections import namedtuple

import numpy as np
import pytest
from support import skewed_graph

import graphmill as gm
from graphmill.operators.neighbor_sum import sum_neighbors

Values = namedtuple("Values", "values")


def value_of(vertex, state):
    return state.values[vertex]


@pytest.fixture(scope="module")
def graph():
    return gm.prepare(skewed_graph(True), "reorder:random")


def test_filter_and_uniquify_keep_the_order(graph, threads):
    ids = np.random.default_rng(0).choice(graph.ids, 20_000)
    kept = gm.filter(graph, ids, value_of, Values(graph.to_internal(graph.ids % 2 == 0)))
    assert kept.ids.tolist() == ids[ids % 2 == 0].tolist()
    assert gm.uniquify(graph, kept).ids.tolist() == list(dict.fromkeys(kept.ids.tolist()))


def test_edge_frontiers_see_ends_index_and_weight(graph, threads):
    def is_heavy_and_rising(src, dst, edge, weight, state):
        return weight > 4 and state.values[src] < state.values[dst]

    heavy = gm.filter(
        graph, gm.Frontier.all_edges(graph), is_heavy_and_rising, Values(graph.to_internal(graph.ids))
    )
    src, dst = graph.edges()
    expected = np.flatnonzero((graph.weights > 4) & (src < dst))
    assert (heavy.kind, heavy.items.tolist()) == ("edges", expected.tolist())
    assert gm.reduce(graph, heavy, lambda s, d, edge, w, state: edge, None) == expected.sum()


@pytest.mark.parametrize("dtype", [np.int32, np.uint64, np.float32, np.float64])
def test_atomics_lose_no_update(graph, threads, dtype):
    def update(src, dst, edge, weight, state):
        gm.atomic.add(state.values, 0, 1)
        gm.atomic.max(state.values, 1, edge)
        gm.atomic.min(state.values, 2, edge + 5)
        if gm.atomic.exchange(state.values, 3, 1) == 0:
            gm.atomic.add(state.values, 4, 1)
        if gm.atomic.compare_and_swap(state.values, 5, 0, 9) == 0:
            gm.atomic.add(state.values, 4, 1)

    state = Values(np.array([0, 0, 99, 0, 0, 0], dtype))
    gm.for_each(graph, gm.Frontier.all_edges(graph), update, state)
    assert state.values.tolist() == [graph.num_edges, graph.num_edges - 1, 5, 1, 2, 9]


@pytest.mark.parametrize("op", ["sum", "min", "max"])
def test_reduce_is_exact_on_integers_and_repeatable_on_floats(graph, op):
    random, everything = np.random.default_rng(0), gm.Frontier.all_vertices(graph)
    integers, floats = (
        random.integers(2**49, 2**50, graph.num_vertices),
        random.normal(size=graph.num_vertices),
    )
    assert gm.reduce(graph, everything, value_of, Values(integers), op) == getattr(integers, op)().item()
    results = set()
    for count in (1, 2, 5):
        gm.set_threads(count)
        results.add(gm.reduce(graph, everything, value_of, Values(floats), op))
    assert list(results) == [pytest.approx(getattr(floats, op)())]
    assert gm.reduce(graph, [], value_of, Values(floats), op) == (0 if op == "sum" else None)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("directed", [False, True])
def test_the_neighbour_sum_is_a_matrix_product(threads, weighted, directed):
    def keep(vertex, total, state):
        state.values[vertex] += total
        return total, 1.0

    graph = skewed_graph(directed)
    values, state = np.arange(graph.num_vertices, dtype=float), Values(np.zeros(graph.num_vertices))
    expected = values @ (graph if weighted else graph.with_weights(None)).to_scipy()
    assert sum_neighbors(graph, values, keep, state, weighted=weighted) == (
        expected.sum(),
        graph.num_vertices,
    )
    np.testing.assert_array_equal(state.values, expected)


def test_reduce_keeps_unsigned_integers():
    values = Values(np.array([2**63 + 1, 1, 2, 3], np.uint64))
    assert gm.reduce(gm.grid(2), [0, 1, 2], value_of, values, "max") == 2**63 + 1
