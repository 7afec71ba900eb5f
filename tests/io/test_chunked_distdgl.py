"""Reading DistDGL partitions that are damaged or incomplete."""

import shutil
import struct

import numpy as np
import pytest
from dispatch.chunked_cases import edit_json

import graphmill as gm
from graphmill.dispatch.job import write_distdgl

FILES = ["graph.dgl", "node_feat.dgl", "edge_feat.dgl", "orig_nids.dgl", "orig_eids.dgl"]


@pytest.fixture
def folder(tmp_path):
    graph = gm.Graph.from_edges([5, 6, 7, 8], [6, 7, 8, 5], [1, 2, 3, 4], vertex_columns={"x": np.eye(4)})
    write_distdgl(graph, tmp_path, 2, assignment=[1, 0, 0, 1])
    return tmp_path / "dist_graph"


@pytest.mark.parametrize("name", FILES)
def test_a_short_or_missing_file(folder, name):
    path = folder / "part1" / name
    whole = path.read_bytes()
    for content in (b"", whole[:20], whole[: len(whole) // 2], whole[:-1], whole + b"\0", None):
        path.unlink() if content is None else path.write_bytes(content)
        with pytest.raises(gm.InputError, match=name):
            gm.read(folder)


@pytest.mark.parametrize("name", FILES)
def test_a_wild_number_anywhere_is_an_error_or_only_a_value(folder, name):
    path, rng, refused = folder / "part0" / name, np.random.default_rng(0), 0
    whole = path.read_bytes()
    for at in rng.integers(4096 * (name == "graph.dgl"), len(whole) - 8, 40):
        wild = struct.pack("<q", rng.choice([-1, 0, 2**40, 2**62]))
        path.write_bytes(whole[:at] + wild + whole[at + 8 :])
        try:  # the format has no checksum, so a value in range cannot be caught
            assert gm.read(folder).num_edges == 4
        except gm.InputError:
            refused += 1
    assert refused > 10


def test_a_declared_size_is_not_allocated(folder):
    path = folder / "part0/orig_nids.dgl"
    whole = path.read_bytes()
    path.write_bytes(whole.replace(struct.pack("<qq", 2, 16), struct.pack("<qq", 2**40, 2**43)))
    with pytest.raises(gm.InputError, match="more bytes are needed"):
        gm.read(folder)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"num_parts": 10**12}, "$.node_map._N has 2 items"),
        ({"num_parts": 0}, "$.num_parts must not be"),
        ({"num_nodes": 5}, "$.num_nodes is 5, but $.node_map covers 4"),
        ({"node_map": {"_N": [[0, 2], [3, 4]]}}, "$.node_map._N[1] is [3, 4]"),
        ({"node_map": {"_N": [[0, 2], [2, 10**15]]}, "num_nodes": 10**15}, "its ids are not those"),
        ({"ntypes": {"_N": 1}}, "$.ntypes must number its types from 0"),
        ({"part-1": None}, '$["part-1"] is missing'),
    ],
)
def test_a_wrong_book(folder, changes, message):
    edit_json(folder / "metadata.json", lambda it: it.update(changes))
    with pytest.raises(gm.InputError) as error:
        gm.read(folder)
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("name", "message"), [("graph.dgl", "its ids are not"), ("orig_nids.dgl", "once each")]
)
def test_a_file_of_another_part(folder, name, message):
    shutil.copy(folder / "part0" / name, folder / "part1" / name)
    with pytest.raises(gm.InputError, match=message):
        gm.read(folder)


def test_raw_ids_are_never_applied_without_the_original_ids(folder, caplog):
    for path in folder.glob("part*/orig_nids.dgl"):
        path.unlink()
    with pytest.raises(gm.InputError, match=r"orig_nids.dgl: there is no such file"):
        gm.read(folder)
    shutil.rmtree(folder / "raw_id_mappings")
    assert gm.read(folder).columns_of("_N")["x"].argmax(axis=1).tolist() == [1, 2, 0, 3]
    assert "the order is that of the parts" in caplog.text
