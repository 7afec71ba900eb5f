"""What each reorganization builds, and which chains of steps are allowed."""

import math
import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_same_graph, build, raw_graphs, skewed_graph

import graphmill as gm
from graphmill.operators.blocks.reading import CHUNK

METHODS = ["shards", "gshards", "grid", "nxgraph", "neugraph"]


def blocks_of(graph, step):
    return gm.prepare(graph, f"reorganize:{step}").topology.layouts["blocks"]


def each_block(blocks):
    """Its row, its column, and its arcs' sources and targets, as docs/reference/store-format.md has them."""
    bounds, columns, rows, offsets = blocks.table
    bits = 4 * blocks.arcs.itemsize
    for column in range(len(bounds) - 1):
        for block in range(columns[column], columns[column + 1]):
            words = blocks.arcs[offsets[block] : offsets[block + 1]].astype(np.int64)
            yield rows[block], column, bounds[rows[block]] + words % 2**bits, bounds[column] + (words >> bits)


@given(
    raw=raw_graphs(), method=st.sampled_from(METHODS), intervals=st.integers(0, 14), seed=st.integers(0, 3)
)
def test_blocks_hold_each_arc_with_its_weight(raw, method, intervals, seed):
    plain, reference = build(raw)
    graph = gm.prepare(plain, f"reorder:random,seed={seed}", f"reorganize:{method},intervals={intervals}")
    assert_same_graph(graph, plain)
    blocks, ids = graph.topology.layouts["blocks"], graph.ids[graph.order]
    blocks.validate(graph.topology)
    assert (np.diff(blocks.table.offsets) > 0).all()
    weights, found = iter(blocks.weights_of(graph).tolist()), Counter()
    for row, column, sources, targets in each_block(blocks):
        assert (np.searchsorted(blocks.table.bounds, sources, "right") == row + 1).all()
        assert (np.searchsorted(blocks.table.bounds, targets, "right") == column + 1).all()
        found.update(zip(ids[sources].tolist(), ids[targets].tolist(), weights, strict=False))
    assert found == Counter(reference.to_directed().edges(data="weight"))


@pytest.mark.parametrize("method", METHODS)
def test_blocks_do_not_depend_on_the_threads(method):
    graph, built = skewed_graph(directed=False, edges=80_000), []
    for threads in (1, 4):
        gm.set_threads(threads)
        built.append(blocks_of(graph, f"{method},intervals=7").arrays)
    np.testing.assert_equal(*built)


def test_shards_balance_in_arcs_and_hold_one_window_for_each_interval():
    graph = skewed_graph(directed=True)
    blocks = blocks_of(graph, "shards,memory=20K")
    wanted, sizes = math.ceil(8 * graph.num_arcs / 20480), np.diff(blocks.table.offsets[blocks.table.columns])
    last_degrees = graph.degrees("in")[blocks.table.bounds[1:] - 1]
    assert wanted // 2 < len(sizes) <= wanted  # a hub takes several shares, and is not split
    assert (sizes - last_degrees <= graph.num_arcs / wanted).all()
    for shard in range(len(sizes)):
        sources = np.concatenate([block[2] for block in each_block(blocks) if block[1] == shard] or [[]])
        assert (np.diff(sources) >= 0).all()


def test_gshards_have_windows_of_a_warp_and_a_map_onto_all_entries():
    graph = gm.read("urand:12")
    blocks = blocks_of(graph, "gshards")
    size, arcs, count = graph.num_vertices, graph.num_arcs, len(blocks.table.bounds) - 1
    assert blocks.widest == pytest.approx(math.sqrt(32 * size**2 / arcs), rel=0.03)
    assert np.diff(blocks.table.offsets).mean() == arcs / count**2 == pytest.approx(32, rel=0.03)
    offsets, (starts, windows) = blocks.table.offsets, blocks.by_row
    entries = np.concatenate([np.arange(offsets[window], offsets[window + 1]) for window in windows])
    assert sorted(entries) == list(range(arcs))
    assert (blocks.table.rows[windows] == np.repeat(np.arange(count), np.diff(starts))).all()


def test_grid_chunks_differ_by_one_and_a_column_has_one_chunk_of_targets():
    blocks = blocks_of(skewed_graph(directed=True, size=103, edges=2000), "grid,intervals=5")
    assert np.diff(blocks.table.bounds).tolist() == [21, 21, 21, 20, 20]
    targets = np.concatenate([block[3] for block in each_block(blocks)])
    assert (np.diff(np.searchsorted(blocks.table.bounds, targets, "right")) >= 0).all()
    for size, chunks in [(5, 1), (2**21 - 1, 1), (2**21, 2)]:
        assert (
            len(blocks_of(gm.Graph.from_coo([0], [1], num_vertices=size), "grid").table.bounds) == chunks + 1
        )


@pytest.mark.parametrize("step", ["nxgraph,intervals=3", "nxgraph,intervals=90", "neugraph,intervals=4"])
def test_sub_shards_are_sorted_by_target_and_then_source(step):
    for _, _, sources, targets in each_block(blocks_of(skewed_graph(directed=True), step)):
        arcs = list(zip(targets.tolist(), sources.tolist(), strict=True))
        assert arcs == sorted(arcs)


@pytest.mark.parametrize(("memory", "features"), [(300_000, 16), (400_000, 100), (10**8, 8)])
def test_neugraph_takes_the_fewest_chunks_whose_working_set_fits(memory, features):
    graph = skewed_graph(directed=True)
    count = len(blocks_of(graph, f"neugraph,memory={memory},features={features}").table.bounds) - 1

    def working_set(chunks):
        return 2 * math.ceil(graph.num_vertices / chunks) * features * 4 + 16 * CHUNK

    assert working_set(count) <= memory
    assert count == 1 or working_set(count - 1) > memory


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("grid,intervals=-1", "intervals must be"),
        ("shards,memory=lots", "such as 512M"),
        ("shards,memory=0", "such as 512M"),
        ("neugraph,memory=1K", "at least 262656 bytes"),
        ("neugraph,features=0", "features must be"),
    ],
)
def test_bad_settings_are_refused(step, message):
    with pytest.raises(gm.InputError, match=message):
        gm.step(f"reorganize:{step}")


@pytest.mark.parametrize(
    ("steps", "working"),
    [
        (["reorganize:grid,intervals=2", "reorder:dbg"], "reorder:dbg, then reorganize:grid,intervals=2"),
        (["reorganize:grid", "reorganize:shards"], "reorganize:shards"),
        (["reorder:dbg", "reconstruct:hag", "reorganize:grid"], "reorder:dbg, then reorganize:grid"),
        (["reconstruct:hag", "reorder:degree"], "reorder:degree, then reconstruct:hag"),
    ],
)
def test_a_wasteful_order_is_refused_with_one_that_works(steps, working):
    graph = gm.read("grid:4")
    with pytest.raises(gm.InputError, match=f"An order that works: {working}$"):
        gm.prepare(graph, steps)
    gm.prepare(graph, working.split(", then "))


def test_the_steps_in_a_store_count_but_a_dropped_layout_does_not(tmp_path, caplog):
    gm.write(gm.prepare(skewed_graph(True, 50, 200), "reorganize:grid"), tmp_path / "g.gm")
    stored = gm.read(tmp_path / "g.gm")
    for apply in (lambda: gm.prepare(stored, "reorder:dbg"), lambda: gm.step("reorder:dbg")(stored)):
        with pytest.raises(gm.InputError, match=r"reorder:dbg, then reorganize:grid$"):
            apply()
    for changed in (stored.to_undirected(merge="min"), stored.subgraph(stored.ids[:9])):
        assert not changed.topology.layouts
        gm.prepare(changed, "reorder:dbg", "reorganize:shards")
    with pytest.raises(gm.OutputError, match="cannot hold the layout of its reorganize step"):
        gm.write(stored, tmp_path / "g.csv")
    assert caplog.text.count("layout of the reorganize step is dropped") == 2


def test_blocks_survive_new_columns_new_weights_and_pickling():
    plain = skewed_graph(directed=False, size=200, edges=900)
    blocked, other = gm.prepare(plain, "reorder:dbg", "reorganize:nxgraph,intervals=3"), plain.weights[::-1]
    x = np.arange(200.0)
    for graph, expected in [
        (blocked.with_weights(other), plain.with_weights(other)),
        (blocked, plain),
        (blocked.with_weights(None), plain.with_weights(None)),
        (blocked.with_columns(vertex={"x": x}), plain),
        (pickle.loads(pickle.dumps(blocked)), plain),
    ]:
        assert "blocks" in graph.topology.layouts
        assert gm.spmv(graph, x).tolist() == (expected.to_scipy() @ x).tolist()


@pytest.mark.slow
@pytest.mark.parametrize("step", [*METHODS, "grid,intervals=1000000", "nxgraph,intervals=1000000"])
@pytest.mark.parametrize("directed", [True, False])
def test_a_star_of_a_million_leaves_gives_a_small_table(step, directed):
    leaves = np.arange(1, 10**6 + 1)
    graph = gm.prepare(gm.Graph.from_edges(leaves, 0 * leaves, directed=directed), f"reorganize:{step}")
    table = graph.topology.layouts["blocks"].table
    assert len(table.rows) <= 2 * len(table.bounds)
    gm.verify("pagerank", graph, gm.pagerank(graph, iterations=2), iterations=2)
    assert gm.bfs(graph, 5).max() == (1 if directed else 2)
    assert not gm.components(graph).any()


@pytest.mark.parametrize(
    ("size", "step", "is_used"),
    [
        (200_000, "nxgraph", True),
        (200_000, "grid", False),  # one interval of wide words
        (200_000, "gshards", False),  # a few arcs in each block
        (20_000, "nxgraph,intervals=4", False),  # it fits a core's cache
    ],
)
def test_in_memory_sums_use_only_the_blocks_that_can_gain(size, step, is_used, usual_caches):
    ends = np.random.default_rng(0).integers(0, size, (2, size))
    graph = gm.prepare(gm.Graph.from_edges(*ends, ids=np.arange(size)), f"reorganize:{step}")
    assert (
        gm.spmv(graph, np.ones(size), transpose=True).tolist()
        == np.bincount(ends[1], minlength=size).tolist()
    )
    assert graph.topology.has_incoming != is_used  # the rows need a transpose
