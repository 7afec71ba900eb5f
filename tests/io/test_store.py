import mmap
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from support import assert_same_graph, build, edges_of, raw_graphs

import graphmill as gm
from graphmill.graph.csr import make_csr
from graphmill.graph.topology import Topology

RELEASED = Path(__file__).parent.parent / "fixtures" / "version1.gm"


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


def test_arrays_are_mapped_rather_than_copied():
    owner = gm.read(RELEASED).weights
    while isinstance(owner, np.ndarray):
        owner = owner.base
    assert isinstance(owner.obj, mmap.mmap)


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
    gm.write(gm.Graph.from_edges([0, 1], [1, 0])._with(topology=broken), tmp_path / "g.gm")
    with pytest.raises(gm.InputError, match=message):
        gm.read(tmp_path / "g.gm")
