"""`graph.dgl`: one homogeneous graph as an edge list, with fields on its nodes and edges."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...errors import file_error
from ...runtime.arrays import Array
from .tensors import Tensor, reading, string, words, write_array, write_dict

_HEADER = words(0xDD2E4FF046B4A13F, 2, 2, 1)  # version 2; one graph of the heterogeneous kind
_PADDING = 4096 - len(_HEADER)
_GRAPH_AT = 4112
_STORED_AS_COO, _ANY_FORMAT = 0x100000001, 0x100000007
_COO = words(0xDD61FFD305DFF127)
_UNSORTED = bytes(2)
_END = words(1) + string("_N") + words(1) + string("_E") + words(16, 1, _GRAPH_AT, 16)


def _type_graph() -> bytes:
    """One node type, with one edge type from it to itself."""
    file = io.BytesIO()
    file.write(words(0xDD3C5FFE20046ABF, 0xDD6CD31205DFF127, 1, 1))
    for values in ([0, 1], [0], [0]):
        write_array(file, Tensor.of(np.array(values, np.int64)))
    return file.getvalue() + bytes(1)


_TYPE_GRAPH = _type_graph()
_START = words(_GRAPH_AT, 0, 0xDD589FBE35224ABF) + _TYPE_GRAPH + words(1, 0xDD2E60F0F6B4A127)


class LocalGraph(NamedTuple):
    sources: Array
    targets: Array
    node_fields: dict[str, Array]
    edge_fields: dict[str, Array]


def write_graph(
    path: Path,
    nodes: int,
    ends: tuple[Tensor, Tensor],
    node_fields: Mapping[str, Tensor],
    edge_fields: Mapping[str, Tensor],
) -> None:
    with path.open("wb") as file:
        file.write(_HEADER + bytes(_PADDING) + _START + words(_STORED_AS_COO, _ANY_FORMAT))
        file.write(_TYPE_GRAPH + _COO + words(nodes, nodes))
        for tensor in (*ends, Tensor.of(np.empty(0, np.int64))):  # no edge ids: they are the positions
            write_array(file, tensor)
        file.write(_UNSORTED + words(1, nodes))
        for fields in (node_fields, edge_fields):
            file.write(words(1))
            write_dict(file, fields)
        file.write(_END)


def _check(path: Path, graph: LocalGraph, nodes: int) -> None:
    edges = len(graph.sources)
    arrays = {"the sources": (graph.sources, edges), "the destinations": (graph.targets, edges)}
    for side, fields, rows in (("node", graph.node_fields, nodes), ("edge", graph.edge_fields, edges)):
        for name in ("_ID", f"inner_{side}"):
            if name not in fields:
                raise file_error(path, f"it has no {side} field {name}, so it is not a DistDGL part")
            arrays[f"the {side} field {name}"] = fields[name], rows
    for what, (array, rows) in arrays.items():
        if array.shape != (rows,) or array.dtype.kind not in "iu":
            raise file_error(path, f"{what} must be {rows:,} integers, not {array.dtype} {array.shape}")
    if edges and any(ends.min() < 0 or ends.max() >= nodes for ends in (graph.sources, graph.targets)):
        raise file_error(path, f"an edge has an end that is not among its {nodes:,} nodes")


def read_graph(path: Path) -> LocalGraph:
    with reading(path) as reader:
        reader.expect(_HEADER, "the header of a DGL file with one graph")
        reader.take(_PADDING)
        reader.expect(_START, "a graph with one node type and one edge type")
        if reader.word() != _STORED_AS_COO:
            raise file_error(path, "its edges are not stored as COO, the only form that graphmill reads")
        reader.word()
        reader.expect(_TYPE_GRAPH + _COO, "an edge list")
        nodes = reader.word()
        reader.expect(words(nodes), "a square matrix")
        sources, targets, edge_ids = reader.array(), reader.array(), reader.array()
        if edge_ids.size:
            raise reader.error("expected edges in the order of their ids")
        reader.take(len(_UNSORTED))
        reader.expect(words(1, nodes, 1), "the node count again")
        node_fields = reader.dictionary()
        reader.expect(words(1), "the fields of one edge type")
        graph = LocalGraph(sources, targets, node_fields, reader.dictionary())
        reader.expect(_END, "the closing index")
        reader.expect_end()
    _check(path, graph, nodes)
    return graph
