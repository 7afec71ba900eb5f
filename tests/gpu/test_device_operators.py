"""The operators on every device, against NumPy."""

import math
import re
import runpy
from collections import namedtuple
from contextlib import nullcontext

import numpy as np
import pytest
from devices import device, gpu  # noqa: F401
from doc_examples import python_of
from gpu_workloads import STRATEGIES, all_steps_wide
from hypothesis import given, settings
from hypothesis import strategies as st
from support import build_prepared, graph_cases, skewed_graph

import graphmill as gm
from graphmill.operators.elementwise import scan
from graphmill.operators.gpu import traversal_control as control
from graphmill.operators.gpu.programs import program
from graphmill.operators.gpu.scan import exclusive_scan
from graphmill.operators.neighbor_sum import sum_neighbors

# ruff: noqa: F811
Tally = namedtuple("Tally", "visits weights ends blocked")
Values = namedtuple("Values", "values")
slow = pytest.mark.slow


@pytest.fixture(params=[nullcontext, all_steps_wide], ids=["by-size", "wide"])
def steps(request):
    with request.param():
        yield


def tally(src, dst, edge, weight, state):
    gm.atomic.add(state.visits, edge, 1)
    gm.atomic.add(state.weights, dst, weight)
    gm.atomic.exchange(state.ends, edge, src + dst)
    return weight > 1


def is_open(dst, state):
    return not state.blocked[dst]


def value_of(vertex, state):
    return state.values[vertex]


def check_advance(graph, chosen, blocked, output="vertices", **options):
    """`chosen` and `blocked` are vertex masks."""
    size, count = graph.num_vertices, graph.num_edges
    state = Tally(np.zeros(count, int), np.zeros(size), np.full(count, -1), graph.to_internal(blocked))
    found = gm.advance(graph, np.tile(graph.ids[chosen], 2), tally, state, is_open, output=output, **options)
    (src, dst), edges = map(graph.positions, graph.edges()), np.arange(count)
    if not graph.directed:
        proper = src != dst
        src, dst, edges = np.r_[src, dst[proper]], np.r_[dst, src[proper]], np.r_[edges, edges[proper]]
    src, dst, edges = (part[chosen[src] & ~blocked[dst]] for part in (src, dst, edges))
    weights, place, ends = graph.weights[edges], np.argsort(graph.order), np.full(count, -1)
    ends[edges] = place[src] + place[dst]
    assert state.visits.tolist() == np.bincount(edges, minlength=count).tolist()
    assert graph.from_internal(state.weights).tolist() == np.bincount(dst, weights, size).tolist()
    assert state.ends.tolist() == ends.tolist()
    expected = np.unique((place[dst] if output == "vertices" else edges)[weights > 1])
    assert sorted(found.items.tolist()) == expected.tolist()


@slow
@pytest.mark.parametrize("direction", ["push", "pull", "auto"])
@pytest.mark.parametrize("balance", [*STRATEGIES, "edges", "vertices"])
@pytest.mark.parametrize("directed", [True, False])
def test_every_strategy_visits_each_edge_once(device, steps, balance, direction, directed):
    graph, random = gm.prepare(skewed_graph(directed, 6007), "reorder:random"), np.random.default_rng(1)
    with gm.on_device(device):
        for share in (0, 0.002, 0.3, 1):
            chosen, blocked = random.random((2, graph.num_vertices)) < [[share], [0.1]]
            chosen[17], blocked[17] = share > 0, False  # the hub
            check_advance(graph, chosen, blocked, direction=direction, balance=balance)


@slow
@pytest.mark.parametrize("way", [{"direction": "push"}, {"direction": "pull"}, {"output": "edges"}], ids=str)
@settings(max_examples=40)
@given(case=graph_cases(), balance=st.sampled_from(STRATEGIES), seed=st.integers(0, 99))
def test_advance_on_tiny_graphs(device, steps, way, case, balance, seed):
    graph = build_prepared(case)[0]
    chosen, blocked = np.random.default_rng(seed).random((2, graph.num_vertices)) < [[0.6], [0.2]]
    with gm.on_device(device):
        check_advance(graph, chosen, blocked, balance=balance, **way)


@slow
@pytest.mark.parametrize("balance", STRATEGIES)
@pytest.mark.parametrize("directed", [True, False])
def test_frontiers_of_edges_come_out_and_go_in(device, balance, directed):
    graph = skewed_graph(directed)
    everyone = np.ones(graph.num_vertices, bool)
    with gm.on_device(device):
        check_advance(graph, everyone, ~everyone, "edges", balance=balance)
        path = gm.Graph.from_edges([1, 2, 3], [2, 3, 4], directed=directed)
        found = gm.advance(path, gm.Frontier.of_edges(path, [1]), lambda s, d, e, w, state: w == 1.0, None)
    assert sorted(found.ids) == ([4] if directed else [1, 2, 3, 4])


@slow
def test_refill_after_round_and_max_rounds(device, steps):
    def nothing(src, dst, edge, weight, state):
        return False

    def count(state):
        state.values[0] += 1

    def refill(queue, state):
        for slot in range(300):
            queue[slot] = slot + state.values[1]
        return 300 - 100 * state.values[0]

    def run(start, shift=0, **options):
        state = Values(np.array([0, shift]))
        return gm.traverse(graph, start, nothing, state, after_round=count, refill=refill, **options), state

    graph = gm.grid(20)
    with gm.on_device(device):
        done, state = run([0])
        assert (done.frontier_sizes.tolist(), state.values[0]) == ([1, 200, 100], 3)
        assert sorted(run([0], max_rounds=2)[0].frontier.items) == list(range(100))
        assert run([3, 3], max_rounds=0)[0].frontier.ids.tolist() == [3]
        assert run([])[0].rounds == 0
        with pytest.raises(gm.KernelError, match="refill must"):
            run([0], shift=350)


@pytest.mark.parametrize("count", [0, 1, 255, 256, 257, 100_003])
def test_the_prefix_sum_of_a_device_array(gpu, count):
    counts = np.random.default_rng(0).integers(0, 2**40, count)
    with gm.on_device(gpu) as chosen:
        offsets = exclusive_scan(chosen, chosen.upload(counts))
    assert np.asarray(offsets).tolist() == [0, *counts.cumsum().tolist()]


@slow
@pytest.mark.parametrize("count", [0, 1, 257, 20_011])
def test_filter_uniquify_scan_and_reduce(device, count):
    graph, random = gm.prepare(skewed_graph(True), "reorder:random"), np.random.default_rng(0)
    ids = random.choice(graph.ids, count)
    state, values = Values(graph.to_internal((graph.ids % 4) << 40)), (ids % 4) << 40
    with gm.on_device(device):
        kept = gm.filter(graph, ids, value_of, state)
        assert gm.uniquify(graph, kept).ids.tolist() == list(dict.fromkeys(ids[values > 0].tolist()))
        assert kept.ids.tolist() == ids[values > 0].tolist()
        assert scan(graph, ids, value_of, state).tolist() == [0, *values.cumsum().tolist()]
        found = [gm.reduce(graph, ids, value_of, state, op) for op in ("sum", "min", "max")]
    assert found == ([values.sum(), values.min(), values.max()] if count else [0, None, None])


@slow
def test_reduce_keeps_floats_and_unsigned_integers_and_scan_refuses_floats(device):
    graph = gm.grid(30)
    everything, floats = gm.Frontier.all_vertices(graph), np.random.default_rng(0).normal(size=900) - 9
    with gm.on_device(device):
        for op in ("sum", "min", "max"):
            expected = pytest.approx(getattr(floats, op)())
            assert gm.reduce(graph, everything, value_of, Values(floats), op) == expected
        floats[333] = math.nan
        assert math.isnan(gm.reduce(graph, everything, value_of, Values(floats), "min"))
        large = Values(np.arange(900, dtype=np.uint64) + np.uint64(2**63))
        assert gm.reduce(graph, everything, value_of, large, "max") == 2**63 + 899
        with pytest.raises(gm.KernelError, match="whole numbers"):
            scan(graph, everything, value_of, Values(floats))


@slow
def test_edge_frontiers_see_ends_index_and_weight(device):
    def is_heavy_and_rising(src, dst, edge, weight, state):
        return weight > 4 and state.values[src] < state.values[dst]

    def mark(src, dst, edge, weight, state):
        state.values[edge] = weight

    graph = gm.prepare(skewed_graph(True), "reorder:random")
    (src, dst), marks = graph.edges(), Values(np.zeros(graph.num_edges))
    with gm.on_device(device):
        ids = Values(graph.to_internal(graph.ids))
        heavy = gm.filter(graph, gm.Frontier.all_edges(graph), is_heavy_and_rising, ids)
        gm.for_each(graph, heavy, mark, marks)
    expected = (graph.weights > 4) & (src < dst)
    assert (heavy.kind, heavy.items.tolist()) == ("edges", np.flatnonzero(expected).tolist())
    assert marks.values.tolist() == (graph.weights * expected).tolist()


@slow
@pytest.mark.parametrize("weighted", [False, True])
def test_the_neighbour_sum_finishes_each_row_once(device, weighted):
    def keep(vertex, total, state):
        state.values[vertex] += total + 1
        return total, 1.0

    star = gm.Graph.from_edges(np.arange(70_001) % 3001, np.full(70_001, 1500), np.ones(70_001))
    sparse = gm.Graph.from_edges([5, 900], [9000, 5], [2, 3], np.arange(10_001))
    for graph in (
        skewed_graph(True),
        skewed_graph(False, 257, 1024),
        star,
        sparse,
        gm.grid(70, weights=True),
    ):
        values, state = np.arange(graph.num_vertices, dtype=float), Values(np.zeros(graph.num_vertices))
        expected = values @ (graph if weighted else graph.with_weights(None)).to_scipy()
        with gm.on_device(device):
            sums = sum_neighbors(graph, values, keep, state, weighted=weighted)
        assert (sums, state.values.tolist()) == (
            (expected.sum(), graph.num_vertices),
            (expected + 1).tolist(),
        )


def run_page(page, folder):
    (folder / "page.py").write_text(python_of(page))
    return runpy.run_path(str(folder / "page.py"))


@slow
def test_the_algorithms_of_the_tutorial_run_unchanged(gpu, tmp_path):
    graph = gm.prepare(skewed_graph(True, 999, 5000), "reorder:dbg")
    source = graph.ids[3].item()
    depths, distances = gm.bfs(graph, source), gm.sssp(graph, source)
    with gm.on_device(gpu):
        page = run_page("own-algorithm.md", tmp_path)
        np.testing.assert_array_equal(page["bfs"](graph, source), depths)
        np.testing.assert_array_equal(page["shortest_paths"](graph, source), distances)


@slow
@pytest.mark.parametrize("model", ["vertex_centric", "edge_centric", "gather_apply_scatter"])
def test_the_programming_models_run_unchanged(gpu, model, tmp_path):
    graph, page = gm.prepare(skewed_graph(True, 301, 2000), "reorder:dbg"), run_page("models.md", tmp_path)
    source = graph.ids[3].item()
    with gm.on_device(gpu):
        distances, ranks = page[f"sssp_{model}"](graph, source), page[f"pagerank_{model}"](graph)
    np.testing.assert_array_equal(distances, gm.sssp(graph, source))
    np.testing.assert_allclose(ranks, gm.pagerank(graph, tol=1e-12), atol=1e-7)


def _count_arrival(src, dst, edge, weight, state):
    gm.atomic.add(state.arrivals, dst, 1)


def test_a_visit_that_returns_nothing_finds_nothing(device):
    graph = gm.grid(4)
    state = namedtuple("Counts", "arrivals")(np.zeros(16, np.int32))
    with gm.on_device(device):
        assert not gm.advance(graph, graph.ids, _count_arrival, state)
    assert (state.arrivals == graph.degrees()).all()


def test_the_host_and_the_kernels_number_the_cells_alike():
    text, numbers = re.sub("//.*", "", program("traversal_control.cuh").body), {}
    for members in re.findall(r"enum \{(.*?)\}", text, re.S):
        number = -1
        for name, given_as in re.findall(r"(\w+)(?: = (\d+))?", members):
            numbers[name.removeprefix("AT_")] = number = int(given_as or number + 1)
    numbers["LOG_ROUNDS"] = int(re.search(r"LOG_ROUNDS (\d+)", text)[1])
    on_host = {
        name: value for name, value in vars(control).items() if name.isupper() and name != "LAST_STAMP"
    }
    assert on_host == {name: numbers[name] for name in on_host}
