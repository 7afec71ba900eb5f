"""One source gives one result on every engine."""

from collections import namedtuple

import numpy as np
import pytest
from engines import on_engine  # noqa: F401

import graphmill as gm

# ruff: noqa: F811

Levels = namedtuple("Levels", "depth places cells")
Totals = namedtuple("Totals", "totals")


def stay(src, dst, edge, weight, state):
    return False


def unvisited(dst, state):
    return state.depth[dst] < 0


def reach(src, dst, edge, weight, state):
    return True


def number(vertex, index, count, state):
    state.depth[vertex] = state.cells[0]
    state.places[vertex] = count - index


def deeper(state):
    state.cells[0] += 1


@pytest.mark.parametrize("direction", ["push", "pull"])
def test_settle_sees_each_frontier_once(on_engine, direction):
    graph, state = on_engine(gm.grid(9)), Levels(np.full(81, -1), np.zeros(81, int), np.zeros(1, int))
    gm.traverse(graph, [0], reach, state, unvisited, after_round=deeper, settle=number, direction=direction)
    assert state.depth.tolist() == [row + column for row in range(9) for column in range(9)]
    for depth in range(17):
        places = np.sort(state.places[state.depth == depth])
        assert places.tolist() == list(range(1, len(places) + 1))


def begin(taken, state):
    state.places[state.cells[0]] = taken
    state.cells[0] += 1
    return 6 if state.cells[0] <= 4 else 0


def take(index, state):
    """Nothing the first two times, and then each of three vertices twice."""
    return -1 if state.cells[0] <= 2 else index // 2 + state.cells[1]


def test_a_refill_goes_on_until_it_ends_the_traversal(on_engine):
    def run(first, **options):
        state = Levels(np.zeros(1, int), np.zeros(5, int), np.array([0, first]))
        return gm.traverse(graph, [], stay, state, refill=gm.Refill(begin, take), **options), state

    graph = on_engine(gm.grid(3))
    done, state = run(0)
    assert done.frontier_sizes.tolist() == [3, 3]
    assert state.places.tolist() == [-1, 0, 0, 3 + 7, 3 + 7]
    assert sorted(run(3, max_rounds=1)[0].frontier.ids) == [3, 4, 5]
    assert run(0, max_rounds=0)[1].cells[0] == 0
    with pytest.raises(gm.KernelError, match="take of a Refill must"):
        run(7)


def test_max_work_leaves_a_frontier():
    path = gm.Graph.from_edges(np.arange(99), np.arange(1, 100))
    done = gm.traverse(path, [0], reach, None, max_work=20)
    assert 10 <= done.rounds < 20 and done.frontier.ids.tolist() == [done.rounds]


def store(vertex, total, state):
    state.totals[vertex] = total
    return total, 1.0


@pytest.mark.parametrize("outward", [False, True])
def test_sum_neighbors_is_a_product_with_the_matrix(on_engine, outward):
    random = np.random.default_rng(0)
    plain = gm.Graph.from_edges(*random.integers(0, 50, (2, 300)), random.random(300), np.arange(50))
    values, state = random.random(50), Totals(np.zeros(50))
    sums = gm.sum_neighbors(on_engine(plain), values, store, state, weighted=True, outward=outward)
    expected = plain.to_scipy() @ values if outward else values @ plain.to_scipy()
    np.testing.assert_allclose(state.totals, expected)
    assert sums == pytest.approx((expected.sum(), 50))


def test_sum_neighbors_refuses_what_it_cannot_use(on_engine):
    def one_float(vertex, total, state):
        return total

    graph = on_engine(gm.grid(2))
    for values in (np.ones(3), np.ones(4, np.float32), [1.0] * 4):
        with pytest.raises(gm.InputError, match="a float64 for each of 4 vertices"):
            gm.sum_neighbors(graph, values, store, Totals(np.zeros(4)))
    with pytest.raises(gm.KernelError, match="one_float"):
        gm.sum_neighbors(graph, np.ones(4), one_float, None)
    with pytest.raises(gm.KernelError, match="outside its array"):
        gm.sum_neighbors(graph, np.ones(4), store, Totals(np.zeros(3)))
