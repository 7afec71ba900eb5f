"""Partitioning as a step: ranges of vertices that threads take whole. And progress, and Ctrl-C."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from gnn_reference import assert_close, features, reference
from partition_reference import METHODS, random_graph, typed_graph
from support import assert_same_graph, skewed_graph

import graphmill as gm
from graphmill.graph.parts import Parts, part_bounds
from graphmill.operators.matrix import gather_loops
from graphmill.operators.matrix.fused import program
from graphmill.operators.neighbor_sum import sum_neighbors
from graphmill.preprocess.partition import ne, pagraph
from graphmill.preprocess.partition.common import source as _source


def internal_parts(graph):
    bounds = part_bounds(graph.topology)
    return graph.from_internal(np.repeat(np.arange(len(bounds) - 1), np.diff(bounds)))


@pytest.mark.parametrize("method", METHODS)
def test_parts_become_ranges_and_survive_a_store(method, tmp_path):
    for graph in (random_graph(0, directed=False), typed_graph()):
        gm.write(gm.prepare(graph, f"partition:{method},parts=5"), tmp_path / "graph.gm")
        prepared = gm.read(tmp_path / "graph.gm")
        assert_same_graph(prepared, graph)
        assert np.array_equal(internal_parts(prepared), gm.partition(graph, method, parts=5).owners)


@pytest.mark.parametrize("chain", [["reorder:degree", "partition:ldg"], ["partition:ldg", "reorder:degree"]])
def test_a_reordering_holds_within_each_part(chain):
    graph = random_graph(0)
    prepared, owners = gm.prepare(graph, chain), gm.partition(graph, "ldg", parts=8).owners
    assert np.array_equal(internal_parts(prepared), owners)
    assert np.array_equal(prepared.order, np.lexsort((-graph.degrees(), owners)))


def test_chains_that_would_waste_a_step():
    for chain in (["partition:ldg", "partition:hash"], ["reorganize:grid", "partition:ldg"]):
        with pytest.raises(gm.InputError, match="cannot follow"):
            gm.prepare(gm.grid(4), chain)
    again = gm.prepare(gm.prepare(gm.grid(4), "partition:ldg"), "partition:random,parts=2")
    assert part_bounds(again.topology).tolist() == [0, 8, 16]


def test_results_are_the_same_at_any_thread_count(caplog):
    graph, x = skewed_graph(True), features(6000, 6)
    prepared, model = gm.prepare(graph, "partition:fennel,parts=7"), gm.gnn.random_model("gcn", 6, outputs=4)
    results = []
    for threads in (1, 4):
        gm.set_threads(threads)
        results.append((gm.pagerank(prepared), model(prepared, x)))
    assert all(map(np.array_equal, *results)) and not caplog.text
    np.testing.assert_allclose(results[0][0], gm.pagerank(graph), 1e-6)  # a leap rounds as float32 does
    assert_close(results[0][1], reference(model, graph, x))


class Visits(NamedTuple):
    clock: np.ndarray
    times: np.ndarray


def _stamp(vertex, total, state):
    state.times[vertex] = gm.atomic.add(state.clock, 0, 1)
    return total, 1.0


@pytest.mark.slow
def test_a_neighbour_sum_goes_through_each_part_on_one_thread():
    """Without parts, a chunk's first row is finished after all the others."""
    graph = skewed_graph(True)
    gm.set_threads(4)
    for steps in ([], ["partition:ldg,parts=3"]):
        prepared, state = gm.prepare(graph, steps), Visits(np.zeros(1, np.int64), np.zeros(6000, np.int64))
        assert sum_neighbors(prepared, np.ones(6000), _stamp, state) == (60_000, 6000)
        assert all((np.diff(times) > 0).all() for times in np.split(state.times, 3)) == bool(steps)


@pytest.mark.parametrize("mode", ["fused", pytest.param("spmm", marks=pytest.mark.slow)])
def test_an_aggregation_has_a_task_for_each_part(mode, monkeypatch):
    calls, loop_for = [], gather_loops._loop

    def watched(loop):
        def call(count, *args, grain):
            calls.extend([(count, grain, args[-1].tolist())] if len(args[-1]) else [])
            loop(count, *args, grain=grain)

        return call

    monkeypatch.setattr(gather_loops, "_loop", lambda *kind: watched(loop_for(*kind)))
    monkeypatch.setattr(program, "run_steps", watched(program.run_steps))
    prepared = gm.prepare(random_graph(0), "partition:random,parts=3")
    gm.gnn.random_model("gcn", 6, outputs=4)(prepared, features(60, 6), mode=mode)
    assert calls == [(3, 1, [0, 20, 40, 60])] * 2


def test_a_store_with_parts_keeps_opening():
    graph = gm.read(Path(__file__).parent.parent / "fixtures" / "partition-1" / "parts.gm")
    assert internal_parts(graph).tolist() == [0, 1, 0, 1] and graph.neighbors("c").tolist() == ["b"]


@pytest.mark.parametrize("bounds", [[0, 3], [0, 12, 9], [1, 9], []])
def test_a_store_with_wrong_parts_is_refused(bounds, tmp_path):
    graph, layout = gm.grid(3), Parts({}, {"bounds": np.array(bounds, np.int64)})
    gm.write(graph.with_parts(topology=graph.topology.with_layout(layout)), tmp_path / "graph.gm")
    with pytest.raises(gm.InputError, match="its parts do not fit"):
        gm.read(tmp_path / "graph.gm")


@pytest.mark.slow
def test_a_store_with_parts_can_be_streamed(tmp_path):
    graph = random_graph(0)
    gm.write(gm.prepare(graph, "partition:ldg", "reorganize:nxgraph"), tmp_path / "graph.gm")
    np.testing.assert_allclose(
        gm.pagerank(gm.read(tmp_path / "graph.gm", memory_limit="4M")), gm.pagerank(graph)
    )


@pytest.mark.parametrize("method", ["ldg", "fennel", "greedy", "hdrf", "dbh", "ne", "pagraph"])
def test_long_runs_show_progress_and_stop_between_batches(method, monkeypatch):
    shown = []

    def show(detail):
        shown.append(detail)
        if len(shown) == 2:
            raise KeyboardInterrupt

    module = {"ne": ne, "pagraph": pagraph}.get(method, _source)
    monkeypatch.setattr(_source, "_BATCH", 1000)
    monkeypatch.setattr(module, "progress", show)
    if module is not _source:
        monkeypatch.setattr(module, "_WORK_PER_CALL", 1000)
    with pytest.raises(KeyboardInterrupt):
        gm.partition(gm.grid(100), method, parts=4)
    assert 0 < int(shown[1].rpartition(" ")[2].rstrip("%")) < 20
