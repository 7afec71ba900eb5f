"""Graphs to and from PyTorch Geometric's `Data`.

A `Data` does not say whether it is directed, nor whether an attribute belongs to vertices or to edges.
`to_pyg` writes both into the text attribute `graphmill`. Without that, the arcs and the names decide.
"""

import itertools
import json
from typing import Any

import numpy as np

from ..errors import InputError
from ..runtime.arrays import Array
from ..runtime.extras import require
from . import pyg_typed
from .build import EdgeList
from .columns import USUAL_MASKS, checked_columns, checked_weights, differing
from .edge_order import InputRows
from .graph import Graph
from .pyg_attributes import (
    ONE_FOR_EACH_VERTEX,
    as_array,
    as_tensor,
    has_no_tensor,
    origin_with,
    row_count,
    take_ends,
    take_ids,
    take_size,
    unpack_adjacency,
)
from .record import Record

VERTEX, EDGE = "vertex", "edge"
_NOTE, _EXACT_WEIGHT = "graphmill", "edge_weight_float64"
_RESERVED = (_NOTE, _EXACT_WEIGHT, "ids", "num_nodes", "edge_index", "edge_weight", "adj", "adj_t")
_KIND_OF = dict.fromkeys((*ONE_FOR_EACH_VERTEX, "y", *USUAL_MASKS), VERTEX)
_KIND_OF["e_id"] = EDGE


def _arcs(graph: Graph) -> tuple[Array, Array]:
    """`edge_index`, and the edge of each of its columns."""
    topology = graph.topology.in_id_order()
    if topology.edge_order is None or not any(part is not None for part in topology.edge_order[:2]):
        arcs = topology.outgoing
        return np.stack([arcs.sources(), arcs.neighbors], dtype=np.int64), topology.outgoing_edges
    ends, edges = np.stack(topology.edge_positions(), dtype=np.int64), np.arange(graph.num_edges)
    if graph.directed:
        return ends, edges
    proper = ends[0] != ends[1]
    return np.hstack([ends, ends[::-1, proper]]), np.r_[edges, edges[proper]]


def to_pyg(graph: Graph, text: bool = True) -> Any:
    data = require("torch_geometric.data", "pyg").Data()
    if graph.origin.pyg:
        data.update(graph.origin.pyg.of(None, graph))
    ends, edges = _arcs(graph)
    data["edge_index"] = require("torch", "pyg").from_numpy(ends)
    data["num_nodes"] = graph.num_vertices
    if text or not has_no_tensor(graph.ids):
        data["ids"] = as_tensor(graph.ids)
    if graph.weights is not None:
        weights = graph.weights[edges]
        data["edge_weight"] = as_tensor(weights).float()  # what PyG's layers compute in
        if not np.array_equal(data["edge_weight"].numpy(), weights):
            data[_EXACT_WEIGHT] = as_tensor(weights)
    origins: dict[str, tuple[str, str]] = {}
    for kind, prefix, columns in (
        (VERTEX, "node_", graph.vertex_columns),
        (EDGE, "edge_", graph.edge_columns),
    ):
        for name, column in columns.items():
            if not text and has_no_tensor(column):
                continue
            key = name
            while key in origins or key in _RESERVED or _KIND_OF.get(key, kind) != kind:
                key = prefix + key
            origins[key] = kind, name
            data[key] = as_tensor(column if kind == VERTEX else column[edges])
    data[_NOTE] = json.dumps({"directed": graph.directed, "columns": origins})
    return data


def _joined(value: Any) -> Any:
    """A Batch joins its graphs' tensors, but keeps a list for each of them."""
    is_nested = isinstance(value, list) and all(isinstance(part, list) for part in value)
    return list(itertools.chain.from_iterable(value)) if is_nested else value


def _take_note(attributes: dict[str, Any]) -> tuple[bool | None, dict[str, Any]]:
    """Whether `to_pyg` had a directed graph, and the kind and name of each of its columns."""
    notes = attributes.pop(_NOTE, [])
    try:
        parsed = [json.loads(note) for note in ([notes] if isinstance(notes, str) else notes)]  # of a Batch
        columns = {key: (kind, name) for note in parsed for key, (kind, name) in note["columns"].items()}
        if not all(kind in (VERTEX, EDGE) and isinstance(name, str) for kind, name in columns.values()):
            raise ValueError
        return any(note["directed"] for note in parsed) if parsed else None, columns
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise InputError(f"the attribute {_NOTE} is not what to_pyg wrote; delete it") from None


def _take_weights(attributes: dict[str, Any], arcs: int) -> Array | None:
    weights, exact = attributes.pop("edge_weight", None), attributes.pop(_EXACT_WEIGHT, None)
    if weights is None:
        return None
    if np.shape(weights) == (arcs, 1):
        weights = np.reshape(weights, arcs)
    with np.errstate(over="ignore"):
        is_unchanged = exact is not None and np.array_equal(np.asarray(exact, np.float32), weights)
    return checked_weights(exact if is_unchanged else weights, arcs)


def _kind(key: str, rows: int | None, sizes: dict[str, int], attributes: dict[str, Any]) -> str | None:
    """By its name; failing that by its length, unless that fits both."""
    words = key.lower().split("_")
    if (
        key == "ptr"
        or f"{key}_index" in attributes
        or (words[-1] == "index" and np.ndim(attributes[key]) > 1)
    ):
        return None  # these describe other things, such as the pairs of a link prediction
    named = _KIND_OF.get(key) or (EDGE if "edge" in words else VERTEX if "node" in words else None)
    fitting = [kind for kind, size in sizes.items() if size == rows]
    if named and (named in fitting or key in ("x", "pos", "edge_attr")):
        return named
    if len(fitting) > 1:
        raise InputError(
            f"there are {rows} vertices and {rows} edges, so {key} could belong to either; "
            f"call it node_{key} or edge_{key}"
        )
    return fitting[0] if fitting and not (named and key != "y") else None


def _sort_columns(attributes: dict[str, Any], origins: dict[str, Any], sizes: dict[str, int]) -> list[Any]:
    """The vertex columns, the edge columns, and the attributes that are neither."""
    columns: dict[str, dict[str, Any]] = {kind: {} for kind in sizes}
    others = {}
    for key, value in attributes.items():
        kind, name = origins.get(key) or (_kind(key, row_count(value), sizes, attributes), key)
        if kind in columns:
            columns[kind][name] = value
        else:
            others[key] = value
    return [*(checked_columns(columns[kind], size, kind) for kind, size in sizes.items()), others]


def _pairs(edges: EdgeList) -> tuple[Array, Array]:
    """The arcs that lead up and those that lead down, each beside its reverse if it has one."""
    weights = [] if edges.weights is None else [edges.weights]
    low, high = np.minimum(edges.sources, edges.targets), np.maximum(edges.sources, edges.targets)
    halves = (np.flatnonzero(compare(edges.sources, edges.targets)) for compare in (np.less, np.greater))
    up, down = (half[np.lexsort([key[half] for key in (*weights, high, low)])] for half in halves)
    return up, down


def _asymmetry(edges: EdgeList, up: Array, down: Array) -> str | None:
    """What keeps the arcs from pairing up with their reverses, or None."""
    if not np.array_equal([edges.sources[up], edges.targets[up]], [edges.targets[down], edges.sources[down]]):
        return "edge_index"
    weights = {} if edges.weights is None else {"edge_weight": edges.weights}
    named = (weights | edges.edge_columns).items()
    return next((name for name, values in named if differing(values[up], values[down]).any()), None)


def from_pyg(data: Any, directed: bool | None) -> Graph:
    pyg = require("torch_geometric.data", "pyg")
    if isinstance(data, pyg.HeteroData):
        if directed is False:
            raise InputError("a HeteroData makes a directed graph; call to_undirected() on the result")
        return pyg_typed.from_pyg(data)
    if not isinstance(data, pyg.Data):
        hint = "; pass one of its graphs, such as dataset[0]" if isinstance(data, pyg.Dataset) else ""
        raise InputError(f"expected a PyG Data, not {type(data).__name__}{hint}")
    attributes = dict(data.items())
    was_directed, origins = _take_note(attributes)
    if isinstance(data, pyg.Batch):
        attributes = {key: _joined(value) for key, value in attributes.items()}
    unpack_adjacency(attributes)
    attributes = {key: as_array(value, key) for key, value in attributes.items()}
    ends = take_ends(attributes)
    size, arcs = take_size(attributes, ends, ends.shape[1]), ends.shape[1]
    edges = EdgeList(
        take_ids(attributes, size), ends[0].copy(), ends[1].copy(), _take_weights(attributes, arcs)
    )
    sizes = {VERTEX: size, EDGE: arcs}
    edges.vertex_columns, edges.edge_columns, others = _sort_columns(attributes, origins, sizes)
    edges.rows, edges.origin = InputRows(range(arcs)), origin_with({None: others}, edges.ids)
    if was_directed if directed is None else directed:
        return edges.build()
    up, down = _pairs(edges)
    if (unpaired := _asymmetry(edges, up, down)) is None:
        is_first = np.ones(arcs, np.bool_)
        is_first[np.maximum(up, down)] = edges.directed = False
        edges.keep(is_first)
        return edges.build(Record("undirected", counts={"merged_edges": len(up)}))
    if directed is not None:
        raise InputError(
            f"an undirected graph has each edge both ways, but {unpaired} is not symmetric; to merge the "
            "two directions, convert it as directed and call to_undirected()"
        )
    return edges.build()
