"""Checks of DistDGL partitions against their input, which share no code with graphmill.

The files are opened by real DGL, or by the small parser here.
"""

import json
import struct
from typing import NamedTuple

import numpy as np

_ARRAY_MAGIC = struct.pack("<Q", 0xDD5E40F096B4A13F)


class Part(NamedTuple):
    sources: np.ndarray
    targets: np.ndarray
    nodes: dict
    edges: dict
    features: dict
    originals: dict
    node_types: np.ndarray  # as the partition book has them
    within_type: np.ndarray


def _array(data, at):
    assert data[at : at + 24] == _ARRAY_MAGIC + struct.pack("<Qii", 0, 1, 0)
    dimensions, kind, bits, lanes = struct.unpack_from("<iBBH", data, at + 24)
    *shape, size = struct.unpack_from(f"<{dimensions + 1}q", data, at + 32)
    at += 40 + 8 * dimensions
    assert lanes == 1
    return np.frombuffer(data[at : at + size], f"<{'iuf'[kind]}{bits // 8}").reshape(shape), at + size


def _dictionary(data, at):
    arrays, (count,), at = {}, struct.unpack_from("<Q", data, at), at + 8
    for _ in range(count):
        end = at + 8 + struct.unpack_from("<Q", data, at)[0]
        name = data[at + 8 : end].decode()
        arrays[name], at = _array(data, end)
    return arrays, at


def tensors(path):
    data = path.read_bytes()
    arrays, end = _dictionary(data, 16)
    assert (end, data[:16]) == (len(data), struct.pack("<QQ", 0xDD5A9FBE3FA2443F, len(arrays)))
    return arrays


def load_plainly(folder, part):
    book, own = json.loads((folder / "metadata.json").read_text()), folder / f"part{part}"
    data = (own / "graph.dgl").read_bytes()
    sources, at = _array(data, 4594)
    targets, at = _array(data, at)
    nodes, at = _dictionary(data, _array(data, at)[1] + 26)
    edges, _ = _dictionary(data, at + 8)
    assert struct.unpack_from("<qq", data, 4578) == (len(nodes["_ID"]),) * 2
    types, within = np.full((2, book["num_nodes"]), -1)
    for name, ranges in book["node_map"].items():
        ids = np.concatenate([np.arange(*pair) for pair in ranges])
        types[ids], within[ids] = book["ntypes"][name], np.arange(len(ids))
    features = tensors(own / "node_feat.dgl") | tensors(own / "edge_feat.dgl")
    originals = tensors(own / "orig_nids.dgl") | tensors(own / "orig_eids.dgl")
    return Part(
        sources, targets, nodes, edges, features, originals, types[nodes["_ID"]], within[nodes["_ID"]]
    )


def load_with_dgl(folder, part):
    import dgl

    def plain(arrays):
        return {name: values.numpy() for name, values in arrays.items()}

    graph, on_nodes, on_edges, book, *_ = dgl.distributed.load_partition(str(folder / "metadata.json"), part)
    originals = {}
    for name in ("orig_nids.dgl", "orig_eids.dgl"):
        originals |= plain(dgl.data.utils.load_tensors(str(folder / f"part{part}" / name)))
    assert book.map_to_per_etype(graph.edata["_ID"])[0].tolist() == graph.edata["_TYPE"].tolist()
    return Part(
        *(ends.numpy() for ends in graph.edges()),
        *map(plain, (graph.ndata, graph.edata, on_nodes | on_edges)),
        originals,
        *(values.numpy() for values in book.map_to_per_ntype(graph.ndata["_ID"])),
    )


def _check_layout(book, number, part):
    for side, fields in (("node", part.nodes), ("edge", part.edges)):
        wanted = {"_ID": np.int64, "_TYPE": np.int32, f"inner_{side}": np.uint8}
        assert {name: values.dtype for name, values in fields.items()} == wanted
        owned = [one for ranges in book[f"{side}_map"].values() for one in range(*ranges[number])]
        assert fields["_ID"][: len(owned)].tolist() == owned == sorted(owned)
        assert fields[f"inner_{side}"].tolist() == [1] * len(owned) + [0] * (len(fields["_ID"]) - len(owned))
    assert part.edges["inner_edge"].all()
    assert part.nodes["inner_node"][part.targets].all()
    ids, is_halo = part.nodes["_ID"], part.nodes["inner_node"] == 0
    assert ids[is_halo].tolist() == sorted(set(ids[part.sources].tolist()) - set(ids[~is_halo].tolist()))
    assert np.array_equal(part.node_types, part.nodes["_TYPE"])


def check(output, case, load=load_plainly, negatives=()):
    """Ids, layout, ownership, both ends of every edge, and every feature row. Returns the parts."""
    folder = output / "dist_graph"
    book = json.loads((folder / "metadata.json").read_text())
    assert book["ntypes"] == {name: at for at, name in enumerate(case.counts)}
    assert book["etypes"] == {name: at for at, name in enumerate(case.edges)}
    assert (book["num_nodes"], book["num_edges"]) == tuple(
        sum(map(case.rows, kinds)) for kinds in (case.counts, case.edges)
    )
    assert len(list(folder.glob("part*"))) == book["num_parts"]
    parts = [load(folder, number) for number in range(book["num_parts"])]
    joined = {
        kind: np.concatenate([one.originals[kind] for one in parts]) for kind in case.counts | case.edges
    }
    for kind, ids in joined.items():
        assert ids.dtype == np.int64 and sorted(ids.tolist()) == list(range(case.rows(kind)))
    for number, part in enumerate(parts):
        _check_layout(book, number, part)
        for name in case.counts if (output / "partition_assignment").exists() else ():
            lines = (output / "partition_assignment" / f"{name}.txt").read_text().splitlines()
            assert sorted(part.originals[name]) == [
                at for at, line in enumerate(lines) if line == str(number)
            ]
        for name, pairs in case.edges.items():
            chosen = part.edges["_TYPE"] == book["etypes"][name]
            for side, (kind, ends) in enumerate(zip(name.split(":")[::2], part[:2], strict=True)):
                assert (part.node_types[ends[chosen]] == book["ntypes"][kind]).all()
                found = joined[kind][part.within_type[ends[chosen]]]
                assert np.array_equal(found, pairs[part.originals[name], side]), name
        assert part.features.keys() == case.features.keys()
        for key, values in case.features.items():
            found, wanted = part.features[key], values[part.originals[key.split("/")[0]]]
            assert found.dtype == (np.uint8 if values.dtype == np.bool_ else values.dtype), key
            if key in negatives:
                found = np.where(found < 0, found, joined[key.split("/")[0].split(":")[2]][found])
            assert np.array_equal(found, wanted, equal_nan=True), key
    return parts


def files_in(folder):
    return {str(one.relative_to(folder)): one.read_bytes() for one in folder.rglob("*") if one.is_file()}
