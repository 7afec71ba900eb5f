import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from support import assert_same_graph, assert_written_as_released, build, edges_of, raw_graphs

import graphmill as gm
from graphmill.graph.csr import make_csr
from graphmill.graph.topology import Topology
from graphmill.io.formats.store_sections import explaining_damage

RELEASED = Path(__file__).parent.parent / "fixtures" / "version1.gm"
WITH_BLOCKS = RELEASED.with_name("version2.gm")


@given(raw=raw_graphs())
def test_a_store_keeps_ids_columns_order_and_history(tmp_path, raw):
    graph, _ = build(raw)
    size, edges = graph.num_vertices, graph.num_edges
    graph = graph.with_columns(
        vertex={"x": np.ones((size, 3), np.float16), "../odd name": [f"v{i}" for i in range(size)]},
        edge={
            "when": np.arange(edges).astype("datetime64[D]"),
            "gaps": [2**60 + 1, None][:edges] + [0] * (edges - 2),
        },
    )
    graph = gm.prepare(graph, "reorder:random,seed=4", "reorder:dbg")
    gm.write(graph, tmp_path / "g.gm")
    back = gm.read(tmp_path / "g.gm")
    assert_same_graph(back, graph)
    assert (back.order.tolist(), back.history) == (graph.order.tolist(), graph.history)


def test_a_store_of_version_1_opens_whole():
    graph = gm.read(RELEASED)
    assert (graph.ids.tolist(), graph.directed) == (["d", "a", "007", "é"], False)
    assert edges_of(graph) == [("a", "007", 0.5), ("a", "é", 2.0), ("007", "007", 3.0), ("007", "é", -1.0)]
    assert graph.order.tolist() == [2, 1, 3, 0]
    assert graph.vertex_columns["x"].tolist() == [[0, 1], [2, 3], [4, 5], [6, 7]]
    assert graph.edge_columns["kind"].tolist() == ["p", None, "q", "r"]
    assert [(record.step, record.parameters) for record in graph.history] == [
        ("reorder:degree", {"by": "out"})
    ]


def test_any_changed_byte_and_any_truncation_is_refused(read):
    whole = RELEASED.read_bytes()
    damaged = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(len(whole))]
    for content in [*damaged, *(whole[:at] for at in range(0, len(whole), 5)), whole + b"\0"]:
        with pytest.raises(gm.InputError, match=r"g\.gm: the store is (damaged|of version)"):
            read(content, "g.gm")


def test_a_newer_store_asks_for_an_upgrade(read):
    whole = RELEASED.read_bytes()
    with pytest.raises(gm.InputError, match=r"version 99.*upgrade"):
        read(whole[:8] + b"\x63" + whole[9:], "g.gm")


@pytest.mark.parametrize(
    ("offsets", "neighbors", "order", "message"),
    [
        ([0, 1, 2], [1, 2], None, "outside the graph"),
        ([0, 1, 2], [1, -1], None, "outside the graph"),
        ([0, 3, 2], [1, 0], None, "offsets"),
        ([0, 1, 2], [1, 0], [1, 1], "no permutation"),
    ],
)
def test_a_wrong_structure_under_valid_checksums_is_refused(tmp_path, offsets, neighbors, order, message):
    csr = make_csr(np.array(offsets), np.array(neighbors, np.int32))
    broken = Topology(csr, True, 2, order and np.array(order, np.int32))
    gm.write(gm.Graph.from_edges([0, 1], [1, 0]).with_parts(topology=broken), tmp_path / "g.gm")
    with pytest.raises(gm.InputError, match=message):
        gm.read(tmp_path / "g.gm")


def test_a_store_with_no_layout_is_still_written_as_version_1(tmp_path):
    gm.write(gm.read(RELEASED), tmp_path / "g.gm")
    assert_written_as_released(tmp_path / "g.gm", RELEASED)


def test_a_store_of_version_2_opens_whole():
    graph = gm.read(WITH_BLOCKS)
    assert_same_graph(graph, gm.read(RELEASED))
    assert (graph.history[-1].step, graph.history[-1].parameters) == ("reorganize:nxgraph", {"intervals": 2})
    blocks = graph.topology.layouts["blocks"]
    sources, targets = (graph.ids[graph.order][ends].tolist() for ends in blocks.ends())
    assert list(zip(sources, targets, blocks.weights_of(graph).tolist(), strict=True)) == [
        ("007", "007", 3.0),
        ("a", "007", 0.5),
        ("007", "a", 0.5),
        ("é", "007", -1.0),
        ("é", "a", 2.0),
        ("007", "é", -1.0),
        ("a", "é", 2.0),
    ]


def use_whole(path, limit):
    """Under a limit, sections are checked as they are used, and writing a copy uses all of them."""
    gm.write(gm.read(path, memory_limit=limit), os.devnull, format="store")


@pytest.mark.parametrize("limit", [None, "4M"])
def test_a_nan_weight_under_valid_checksums_is_refused(tmp_path, limit):
    graph = gm.Graph.from_edges([0, 1], [1, 0]).with_parts(weights=np.array([1, np.nan]))
    gm.write(graph, tmp_path / "g.gm")
    with pytest.raises(gm.InputError, match="damaged: a weight is NaN"):
        use_whole(tmp_path / "g.gm", limit)


@pytest.mark.parametrize("limit", [None, "4M"])
def test_a_changed_byte_in_a_store_with_blocks_is_refused(file, limit):
    whole = WITH_BLOCKS.read_bytes()
    use_whole(WITH_BLOCKS, limit)
    for at in [8, *range(0, len(whole), 7)]:
        with pytest.raises(gm.InputError, match=r"g\.gm: the store is (damaged|of version)"):
            use_whole(file(whole[:at] + bytes([whole[at] ^ 3]) + whole[at + 1 :], "g.gm"), limit)


def test_under_a_limit_a_section_is_not_read_until_it_is_used(file):
    whole, arcs = WITH_BLOCKS.read_bytes(), gm.read(WITH_BLOCKS).topology.layouts["blocks"].arcs.tobytes()
    graph = gm.read(file(whole.replace(arcs, bytes(len(arcs))), "g.gm"), memory_limit="4M")
    assert graph.vertex_columns["x"].tolist() == [[0, 1], [2, 3], [4, 5], [6, 7]]
    for _ in range(2):
        with pytest.raises(gm.InputError, match="its data has changed"):
            gm.pagerank(graph)


@pytest.mark.parametrize("limit", [None, "4M"])
@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("bounds", lambda bounds: bounds + 1),
        ("bounds", lambda bounds: bounds[[0, 0, 2]]),
        ("columns", lambda columns: columns * 2),
        ("rows", lambda rows: rows - 1),
        ("rows", lambda rows: rows.astype(np.int64)),
        ("offsets", lambda offsets: offsets[::-1]),
        ("arcs", lambda arcs: arcs + 1),
        ("arcs", lambda arcs: arcs + 2**16),
        ("arcs", lambda arcs: arcs[1:]),
        ("arcs", lambda arcs: None),
        ("weights", lambda weights: weights - 1),
        ("weights", lambda weights: weights[1:]),
        ("row_weights", lambda weights: None),
    ],
)
def test_wrong_blocks_under_valid_checksums_are_refused(tmp_path, name, change, limit):
    graph = gm.read(WITH_BLOCKS)
    blocks = graph.topology.layouts["blocks"]
    arrays = blocks.stored_arrays(graph)
    blocks.stored_arrays = lambda _: arrays | {name: change(arrays[name])}
    gm.write(graph, tmp_path / "g.gm")
    with pytest.raises(gm.InputError, match="the store is damaged"):
        use_whole(tmp_path / "g.gm", limit)


def test_a_store_cannot_name_a_module_as_its_layout(tmp_path):
    graph = gm.read(WITH_BLOCKS)
    graph.topology.layouts = {"graph": graph.topology.layouts["blocks"]}
    gm.write(graph, tmp_path / "g.gm")
    with pytest.raises(gm.InputError, match="no layout is called 'graph'"):
        gm.read(tmp_path / "g.gm")


def test_a_type_that_numpy_cannot_parse_is_damage():
    with pytest.raises(gm.InputError, match="makes no sense"), explaining_damage(Path("g.gm")):
        np.dtype("013,i4")
