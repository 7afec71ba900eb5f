"""What crosses between host and device, and how often."""

from collections import namedtuple

import numpy as np
import pytest
from devices import device, gpu  # noqa: F401
from gpu_workloads import all_steps_wide

import graphmill as gm
from graphmill.operators.placement import to_device, to_host

# ruff: noqa: F811
Pair = namedtuple("Pair", "one other")
Nested = namedtuple("Nested", "pair factor")
Copies = namedtuple("Copies", "up down")
slow = pytest.mark.slow


@pytest.fixture
def copies(gpu, monkeypatch):
    """The bytes of each copy, on the device that this makes current."""
    log = Copies([], [])
    with gm.on_device(gpu) as chosen:
        for name, sizes in [("_write", log.up), ("_read", log.down)]:

            def counted(buffer, values, copy=getattr(chosen, name), sizes=sizes):  # noqa: B008
                sizes.append(values.nbytes)
                copy(buffer, values)

            monkeypatch.setattr(chosen, name, counted)
        yield log


def path(length):
    return gm.Graph.from_edges(np.arange(length), np.arange(1, length + 1))


def test_a_long_path_needs_no_round_trip_for_each_level(copies):
    assert gm.bfs(path(10_000), 0).tolist() == list(range(10_001))
    assert len(copies.down) <= 8 and len(copies.up) <= 8


def test_nor_do_levels_that_are_too_large_for_one_block(copies):
    with all_steps_wide():
        assert gm.bfs(path(500), 0).tolist() == list(range(501))
    assert len(copies.down) <= 10


@slow
def test_nor_do_the_buckets_of_shortest_paths(copies):
    assert gm.sssp(path(5000), 0, delta=0.5).tolist() == list(range(5001))
    assert len(copies.down) <= 8


def test_the_graph_stays_between_calls(copies):
    graph = gm.kronecker(11)
    for run in (lambda: gm.bfs(graph, 1), lambda: gm.pagerank(graph)):
        run()
        copies.up.clear(), copies.down.clear()
        result = run()
        assert sum(copies.up) < 500 and copies.down.count(result.nbytes) == 1


def test_the_graph_leaves_the_device_with_its_last_reference(gpu):
    with gm.on_device(gpu) as chosen:
        graph = gm.grid(9)
        gm.bfs(graph, 0)
        key = id(graph.topology.outgoing.neighbors)
        assert key in chosen._residents
        del graph
        assert key not in chosen._residents


def double(vertex, state):
    state.one[vertex] = 2 * state.other[vertex]
    return state.other[vertex] > 4


def test_only_written_arrays_come_back_and_placed_ones_stay(copies):
    graph, state = path(999), Pair(np.zeros(1000), np.arange(1000, dtype=float))
    everything = gm.Frontier.all_vertices(graph)
    gm.filter(graph, everything, double, state)
    assert (copies.up.count(8000), copies.down.count(8000)) == (2, 1)
    assert state.one.tolist() == list(range(0, 2000, 2))
    placed = to_device(Pair(np.zeros(1000), np.arange(1000, dtype=float)))
    copies.up.clear(), copies.down.clear()
    kept = gm.filter(graph, gm.filter(graph, everything, double, placed), double, placed)
    assert len(kept) == 995 and max([*copies.up, *copies.down]) < 1000
    assert kept.ids.tolist() == list(range(5, 1000)) and to_host(placed).one.tolist() == state.one.tolist()


def test_fields_that_alias_still_do(gpu):
    graph, table = path(3), np.arange(8.0).reshape(4, 2)
    with gm.on_device(gpu):
        column = table[:, 1]
        assert gm.filter(graph, [0, 1, 2, 3], double, Pair(column, table[:, 1])).ids.tolist() == [1, 2, 3]
        assert table.tolist() == [[0, 2], [2, 6], [4, 10], [6, 14]]
        placed = to_device(Nested(Pair(column, column), 3))
        assert placed.pair.one is placed.pair.other and to_host(placed).factor == 3
        flat = np.arange(5.0)
        with pytest.raises(gm.KernelError, match="overlaps"):
            gm.filter(graph, [0], double, Pair(flat[1:], flat[:4]))
        with pytest.raises(gm.InputError, match="views of one memory"):
            to_device(Pair(flat[1:], flat[:4]))


def test_moving_does_nothing_on_the_cpu():
    state = Pair(np.zeros(3), 2)
    assert to_device(state).one is state.one and to_host(state.one) is state.one
    with pytest.raises(gm.InputError, match="not list"):
        to_device(Pair([1], 2))


def test_faults_in_a_function_or_its_state_are_named(gpu):
    graph, fixed = path(3), np.zeros(4)
    fixed.flags.writeable = False
    with gm.on_device(gpu):
        for state, message in [
            (Pair(np.zeros(2), np.zeros(4)), r"line \d+.*outside its array"),
            (Pair(fixed, np.zeros(4)), "read-only"),
            (Pair([1], np.zeros(4)), "state.one must be"),
            ({"one": 1}, "named tuple"),
        ]:
            with pytest.raises(gm.KernelError, match=message):
                gm.filter(graph, [0, 3], double, state)
        placed = to_device(Pair(np.zeros(4), np.zeros(4)))
    with pytest.raises(gm.KernelError, match="DeviceArray"):
        gm.filter(graph, [0], double, placed)


@slow
def test_a_fault_ends_a_traversal_that_would_go_on_for_ever(gpu):
    def stray(src, dst, edge, weight, state):
        state.one[dst + 9] = 1
        return True

    with gm.on_device(gpu), pytest.raises(gm.KernelError, match="outside its array"):
        gm.traverse(gm.grid(2), [0], stray, Pair(np.zeros(4), 0), direction="push")


@slow
def test_a_model_copies_the_state_once_each_way(copies):
    def offer(src, dst, edge, weight, state):
        return state.one[src] + 1

    def improve(vertex, best, state):
        improved = best < state.one[vertex]
        state.one[vertex] = min(best, state.one[vertex])
        return improved

    state = Pair(np.r_[0, np.full(40, np.inf)].astype(np.float32), 0)
    assert gm.edge_centric(path(40), offer, improve, state, combine="min") == 41
    assert state.one.tolist() == list(range(41))
    assert (copies.up.count(41 * 4), copies.down.count(41 * 4)) == (1, 1)
