"""Workloads over blocks give the answers of SciPy, of NetworkX and of their verifiers."""

import json
from typing import NamedTuple

import block_workloads
import networkx as nx
import numpy as np
import pytest
from devices import device, gpu  # noqa: F401
from hypothesis import given, settings
from hypothesis import strategies as st
from support import build, by_id, checked, raw_graphs, run_python, skewed_graph

import graphmill as gm
from graphmill.operators.advance import traversals
from graphmill.operators.blocks.aggregation import BlockAggregation

pytestmark = pytest.mark.usefixtures("always_blocks")
METHODS = ["shards", "gshards", "grid", "nxgraph", "neugraph"]
steps = st.builds("reorganize:{},intervals={}".format, st.sampled_from(METHODS), st.integers(0, 6))


def blocked_case(raw, step):
    plain, reference = build(raw)
    return gm.prepare(plain, "reorder:random", step), reference


@given(raw=raw_graphs(1), step=steps)
def test_spmv_over_blocks_is_that_over_rows_in_both_directions(raw, step):
    graph, _ = blocked_case(raw, step)
    x, matrix = np.arange(graph.num_vertices) - 2.5, graph.to_dense()
    assert gm.spmv(graph, x).tolist() == (matrix @ x).tolist()
    assert gm.spmv(graph, x, transpose=True).tolist() == (x @ matrix).tolist()


@settings(max_examples=40)
@given(raw=raw_graphs(1), step=steps, direction=st.sampled_from(["auto", "pull"]))
def test_pagerank_and_bfs_pass_their_verifiers(raw, step, direction):
    graph, _ = blocked_case(raw, step)
    checked("pagerank", graph)
    checked("bfs", graph, source=raw[0][0], direction=direction)


@pytest.mark.slow
@settings(max_examples=40)
@given(raw=raw_graphs(1), step=steps, direction=st.sampled_from(["auto", "pull"]))
def test_small_graphs_agree_with_networkx(raw, step, direction):
    (graph, reference), source = blocked_case(raw, step), raw[0][0]
    depths, distances = (
        gm.bfs(graph, source, direction=direction),
        gm.sssp(graph, source, direction=direction),
    )
    for values, weight in [(np.where(depths < 0, np.inf, depths), None), (distances, "weight")]:
        reached = {vertex: value for vertex, value in by_id(graph, values).items() if value < np.inf}
        assert reached == nx.shortest_path_length(reference, source, weight=weight)
    groups = nx.connected_components(reference.to_undirected())
    assert by_id(graph, gm.components(graph)) == {vertex: min(group) for group in groups for vertex in group}


@pytest.mark.slow
@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("step", ["shards,memory=64K", "gshards", "grid,intervals=3", "nxgraph,intervals=9"])
def test_a_skewed_graph_passes_every_verifier_with_the_same_ranks_at_any_thread_count(step, directed):
    graph = gm.prepare(skewed_graph(directed, edges=200_000), "reorder:dbg", f"reorganize:{step}")
    ranks, source = [], graph.ids[17].item()
    for threads in (1, 4):
        gm.set_threads(threads)
        ranks.append(checked("pagerank", graph, iterations=3).tolist())
        checked("bfs", graph, source=source, parents=True)
        checked("sssp", graph, source=source, direction="pull")
        checked("components", graph)
    assert ranks[0] == ranks[1]


def test_blocks_with_no_active_source_are_skipped_and_small_rounds_read_only_their_rows(tmp_path):
    path = gm.Graph.from_edges(np.arange(9999), np.arange(1, 10_000))
    gm.write(gm.prepare(path, "reorganize:grid,intervals=100"), tmp_path / "path.gm")
    graph = gm.read(tmp_path / "path.gm", memory_limit="16M")
    with traversals() as log:
        for direction in ("pull", "auto"):
            assert gm.bfs(graph, 0, direction=direction).tolist() == list(range(10_000))
    assert log[0].pulled.all() and log[0].edges_visited.max() == 100
    assert log[1].edges_visited.sum() == 9999


def test_in_memory_a_search_visits_the_same_arcs_with_blocks_as_without():
    plain = gm.read("kron:10")
    with traversals() as log:
        for graph in (plain, gm.prepare(plain, "reorganize:nxgraph,intervals=4")):
            gm.bfs(graph, plain.ids[plain.degrees().argmax()].item())
    assert log[0].edges_visited.tolist() == log[1].edges_visited.tolist()
    assert log[1].edges_visited.sum() < plain.num_arcs / 2


def adjacency(graph, self_loops, weighted, loop_weight):
    """Each internal vertex's entries, as (source, weight), by plain Python."""
    rows, position = (
        [[] for _ in graph.ids],
        dict(zip(graph.ids[graph.order].tolist(), range(10**9), strict=False)),
    )
    for src, dst, weight in zip(*(part.tolist() for part in (*graph.edges(), graph.weights)), strict=True):
        for one, other in {(src, dst)} if graph.directed else {(src, dst), (dst, src)}:
            rows[position[other]].append((position[one], weight if weighted else 1))
    for vertex, row in enumerate(rows if self_loops else ()):
        loops = [(vertex, loop_weight if weighted else 1), *(entry for entry in row if entry[0] == vertex)]
        row[:] = [*(entry for entry in row if entry[0] != vertex), loops[-1]]
    return rows


def assert_aggregates(graph, form, reduce, width):
    rows, size, random = adjacency(graph, *form), graph.num_vertices, np.random.default_rng(0)
    x, scale, bias = (random.integers(-4, 5, shape).astype("f4") for shape in [(size, width), size, width])
    products = [[x[source] * weight for source, weight in row] or [0 * bias] for row in rows]
    expected = np.array([getattr(np, reduce)(row, axis=0) for row in products]).reshape(size, width)
    matrix = BlockAggregation(graph, *form)
    assert matrix.row_sums().tolist() == [sum(weight for _, weight in row) for row in rows]
    result = matrix.aggregate(x, reduce, scale=scale, bias=bias, activation="relu")
    np.testing.assert_allclose(np.asarray(result), np.maximum(expected * scale[:, None] + bias, 0), atol=1e-4)


forms = st.tuples(st.booleans(), st.booleans(), st.sampled_from([1.0, 2.0]))


@pytest.mark.parametrize("reduce", ["sum", "mean", pytest.param("max", marks=pytest.mark.slow)])
@settings(max_examples=50)
@given(raw=raw_graphs(), step=steps, form=forms, width=st.sampled_from([1, 5, 16]))
def test_aggregation_over_blocks(raw, step, form, reduce, width):
    assert_aggregates(blocked_case(raw, step)[0], form, reduce, width)


@pytest.mark.slow
@pytest.mark.parametrize("step", ["grid,intervals=2", "neugraph,intervals=3", "gshards"])
def test_aggregation_shares_out_a_heavy_column(step, threads):
    graph = gm.prepare(skewed_graph(directed=True, edges=90_000), f"reorganize:{step}")
    assert_aggregates(graph, (True, True, 2.0), "sum", 3)
    assert not graph.topology.has_incoming


@pytest.mark.slow
@pytest.mark.parametrize("name", ["gcn", "gin", "sage"])
def test_models_give_the_same_output_over_blocks(name, device):  # noqa: F811
    plain = skewed_graph(directed=True, size=900, edges=6000)
    x, model = (
        np.random.default_rng(0).random((900, 150), np.float32),
        gm.gnn.random_model(name, 150, outputs=7, hidden=40),
    )
    expected = model(plain, x, device="cpu")
    for step in ("gshards", "neugraph,intervals=3"):
        result = model(gm.prepare(plain, "reorder:dbg", f"reorganize:{step}"), x, device=device)
        np.testing.assert_allclose(result, expected, atol=1e-4 * abs(expected).max())


@pytest.mark.slow
@pytest.mark.parametrize("step", ["grid", "nxgraph,intervals=1"])
def test_intervals_too_wide_for_16_bits(step, threads):
    graph = gm.prepare(skewed_graph(directed=True, size=90_000, edges=100_000), f"reorganize:{step}")
    assert graph.topology.layouts["blocks"].arcs.dtype == np.uint64
    checked("pagerank", graph, iterations=3, weighted=True)
    checked("sssp", graph, source=graph.ids[17].item(), direction="pull")
    assert_aggregates(graph, (False, False, 1.0), "max", 2)


class Seen(NamedTuple):
    weights: np.ndarray


def _note(src, dst, edge, weight, state):
    state.weights[edge] = weight
    return weight > 4


@pytest.mark.slow
@pytest.mark.parametrize("directed", [True, False])
def test_a_users_visit_sees_each_edge_with_its_weight(directed):
    graph = gm.prepare(skewed_graph(directed), "reorder:random", "reorganize:nxgraph,intervals=4")
    state = Seen(np.zeros(graph.num_edges))
    found = gm.advance(graph, gm.Frontier.all_vertices(graph), _note, state, output="edges")
    assert state.weights.tolist() == graph.weights.tolist()
    assert sorted(found.items) == np.flatnonzero(graph.weights > 4).tolist()


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["betweenness", "hits", "core-numbers", "coloring", "spanning-forest", "diameter"]
)
def test_other_algorithms_are_right_on_a_graph_with_blocks(name):
    checked(name, gm.prepare(skewed_graph(False, 150, 700), "reorganize:nxgraph,intervals=4"))


@pytest.mark.slow
@pytest.mark.parametrize("name", block_workloads.WORKLOADS)
def test_gshards_run_on_a_gpu(name, gpu, caplog):  # noqa: F811
    with gm.on_device(gpu):
        block_workloads.WORKLOADS[name]()
    assert "does not use" not in caplog.text


@pytest.mark.slow
def test_a_gpu_says_which_blocks_it_does_not_use(gpu, caplog):  # noqa: F811
    plain = skewed_graph(directed=True)
    with gm.on_device(gpu):
        checked("pagerank", gm.prepare(plain, "reorganize:grid"), iterations=3)
        checked("bfs", gm.prepare(plain, "reorganize:gshards"), source=plain.ids[17].item())
        assert_aggregates(gm.prepare(plain, "reorganize:gshards"), (True, True, 2.0), "mean", 3)
    assert caplog.messages == [
        "on a GPU, a sum over neighbours does not use the blocks of reorganize:grid; "
        "reorganize:gshards makes those that it can",
        "on a GPU, a traversal does not use the blocks of reorganize:gshards",
    ]


@pytest.mark.slow
def test_the_command_line_compares_a_store_and_mentions_unused_blocks(tmp_path):
    graph = gm.prepare(gm.grid(900), "reorganize:nxgraph")
    gm.write(graph, tmp_path / "g.gm")
    done = run_python(
        "-m", "graphmill", "run", "pagerank", tmp_path / "g.gm", "--compare", "--json", "--iterations", 2
    )
    assert json.loads(done.stdout)["comparison"]["prep_seconds"] == graph.history[-1].seconds
    assert "does not use" not in done.stderr
    done = run_python("-m", "graphmill", "run", "dfs-order", tmp_path / "g.gm")
    assert "dfs-order does not use the layout of the reorganize step" in done.stderr
    done = run_python(
        "-m", "graphmill", "run", "bfs", "absent", "--prep", "reorganize:grid", "--prep", "reorder:dbg"
    )
    assert (done.returncode, "An order that works" in done.stderr) == (2, True)
