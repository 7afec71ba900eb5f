"""Graphs to and from PyTorch Geometric's `Data`.

A `Data` does not say whether it is directed, nor whether an attribute belongs to vertices or to edges.
`to_pyg` writes both into the text attribute `graphmill`. Without that, the arcs and the names decide.
"""

import itertools
import json
from typing import Any

import numpy as np

from ..errors import InputError
from ..graph.build import EdgeList, require_room
from ..graph.columns import USUAL_MASKS, checked_columns, checked_weights
from ..graph.graph import Graph
from ..graph.ids import Ids, id_column
from ..graph.record import Record
from ..runtime.arrays import Array
from ..runtime.checks import whole_number
from ..runtime.extras import require
from ..runtime.memory import require_memory
from ..runtime.phases import notice

VERTEX, EDGE = "vertex", "edge"
_NOTE, _EXACT_WEIGHT = "graphmill", "edge_weight_float64"
_RESERVED = (_NOTE, _EXACT_WEIGHT, "ids", "num_nodes", "edge_index", "edge_weight", "adj", "adj_t")
_ONE_FOR_EACH_VERTEX = ("x", "pos", "ids", "batch", "n_id")
_KIND_OF = dict.fromkeys((*_ONE_FOR_EACH_VERTEX, "y", *USUAL_MASKS), VERTEX)
_KIND_OF["e_id"] = EDGE


class _Texts(list[Any]):
    """A list that a tensor can index, as PyG's transforms do with each attribute."""

    def __getitem__(self, index: Any) -> Any:
        if not getattr(index, "ndim", 0):
            return super().__getitem__(index)
        rows = np.arange(len(self))[_plain(index, "the index")]
        return _Texts(map(super().__getitem__, rows.tolist()))

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)  # so that a saved Data loads without graphmill


def _is_text(values: Array) -> bool:
    """Or anything else that PyTorch has no type for, such as dates."""
    return values.dtype.kind not in "biufc"


def _tensor(values: Array) -> Any:
    """A copy, since a graph's arrays must not change. PyTorch has no text and no dates."""
    if values.dtype == object:
        return _Texts(values.tolist())
    try:
        return require("torch", "pyg").from_numpy(values.copy())
    except TypeError:
        return values.copy()


def to_pyg(graph: Graph, text: bool = True) -> Any:
    data = require("torch_geometric.data", "pyg").Data()
    arcs = graph._topology.in_id_order()
    data["edge_index"] = require("torch", "pyg").from_numpy(
        np.stack([arcs.outgoing.sources(), arcs.outgoing.neighbors], dtype=np.int64)
    )
    data["num_nodes"] = graph.num_vertices
    if text or not _is_text(graph.ids):
        data["ids"] = _tensor(graph.ids)
    if graph.weights is not None:
        weights = graph.weights[arcs.outgoing_edges]
        data["edge_weight"] = _tensor(weights).float()  # what PyG's layers compute in
        if not np.array_equal(data["edge_weight"].numpy(), weights):
            data[_EXACT_WEIGHT] = _tensor(weights)
    origins: dict[str, tuple[str, str]] = {}
    for kind, prefix, columns in (
        (VERTEX, "node_", graph.vertex_columns),
        (EDGE, "edge_", graph.edge_columns),
    ):
        for name, column in columns.items():
            if not text and _is_text(column):
                continue
            key = name
            while key in origins or key in _RESERVED or _KIND_OF.get(key, kind) != kind:
                key = prefix + key
            origins[key] = kind, name
            data[key] = _tensor(column if kind == VERTEX else column[arcs.outgoing_edges])
    data[_NOTE] = json.dumps({"directed": graph.directed, "columns": origins})
    return data


def _plain(value: Any, key: str) -> Any:
    """A tensor as a NumPy array, which may share its memory; anything else as it is."""
    torch = require("torch", "pyg")
    if not isinstance(value, torch.Tensor):
        return value
    try:
        tensor = value.detach().cpu()
        if tensor.layout != torch.strided:
            require_memory(tensor.numel() * tensor.element_size(), f"{key}, as a dense array,")
            tensor = tensor.to_dense()
        if tensor.is_floating_point() and tensor.dtype not in (torch.half, torch.float, torch.double):
            tensor = tensor.float()  # NumPy has no bfloat16 and no float8; this is exact
        return getattr(tensor, "as_tensor", lambda: tensor)().numpy(force=True)  # PyG's EdgeIndex wraps one
    except (RuntimeError, TypeError) as error:
        raise InputError(f"{key} cannot be turned into an array ({error})") from None


def _joined(value: Any) -> Any:
    """A Batch joins its graphs' tensors, but keeps a list for each of them."""
    is_nested = isinstance(value, list) and all(isinstance(part, list) for part in value)
    return list(itertools.chain.from_iterable(value)) if is_nested else value


def _rows(value: Any) -> int | None:
    if isinstance(value, list | tuple):
        return len(value)
    return len(value) if isinstance(value, np.ndarray) and value.ndim else None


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


def _unpack_adjacency(attributes: dict[str, Any]) -> None:
    """Give the sparse matrix `adj_t` or `adj`, if that is all there is, as `edge_index`."""
    key = next((key for key in ("adj_t", "adj") if key in attributes), None)
    if key is None or "edge_index" in attributes:
        return
    matrix, torch = attributes.pop(key), require("torch", "pyg")
    if not isinstance(matrix, torch.Tensor) or matrix.ndim < 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"{key} must be a square PyTorch tensor; or give the edges as edge_index")
    entries = matrix.detach().to_sparse_coo()
    values = entries._values()
    attributes["edge_index"] = entries._indices().flip(0) if key == "adj_t" else entries._indices()
    attributes.setdefault("num_nodes", matrix.shape[0])
    if values.ndim > 1 or (values != 1).any():
        attributes.setdefault("edge_attr" if values.ndim > 1 else "edge_weight", values)


def _ends(attributes: dict[str, Any]) -> Array:
    ends = np.asarray(attributes.pop("edge_index", np.empty((2, 0), np.int64)))
    if ends.ndim != 2 or len(ends) != 2 or (ends.size and ends.dtype.kind not in "iu"):
        raise InputError(f"edge_index must be integers of shape (2, edges), not {ends.dtype} of {ends.shape}")
    return ends.astype(np.int64, copy=False)


def _size(attributes: dict[str, Any], ends: Array) -> int:
    size = attributes.pop("num_nodes", None)
    if size is None:
        named = (key for key in attributes if key in _ONE_FOR_EACH_VERTEX or key.startswith("node_"))
        size = next((rows for key in named if (rows := _rows(attributes[key])) is not None), None)
    if size is None:
        size = int(ends.max(initial=-1)) + 1
        notice(f"the Data has neither num_nodes nor x, so it is taken to have {size:,} vertices")
    size = whole_number("num_nodes", size[()] if isinstance(size, np.ndarray) else size, 0)
    require_room(size, 0)
    if len(outside := ends[(ends < 0) | (ends >= size)]):
        raise InputError(f"edge_index has the vertex {outside[0]}, but there are {size} vertices")
    return size


def _take_ids(attributes: dict[str, Any], size: int) -> Ids:
    if _rows(attributes.get("ids")) != size:
        return Ids.numbered(size, 0)
    try:
        ids = Ids.given(id_column(attributes["ids"], "ids"))
    except InputError as error:  # as in a batch of graphs
        notice(f"{error}; so the vertices are numbered from 0, and ids is kept as a column")
        return Ids.numbered(size, 0)
    del attributes["ids"]
    return ids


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
    """The vertex columns and the edge columns."""
    columns: dict[str, dict[str, Any]] = {kind: {} for kind in sizes}
    left_out = []
    for key, value in attributes.items():
        kind, name = origins.get(key) or (_kind(key, _rows(value), sizes, attributes), key)
        if kind in columns:
            columns[kind][name] = value
        else:
            left_out.append(key)
    if left_out:
        notice(f"not kept, since they are not one for each vertex or edge: {', '.join(left_out)}")
    return [checked_columns(columns[kind], size, kind) for kind, size in sizes.items()]


def _asymmetry(edges: EdgeList) -> str | None:
    """What keeps the arcs from pairing up with their reverses, or None."""
    weights = [] if edges.weights is None else [edges.weights]
    low, high = np.minimum(edges.sources, edges.targets), np.maximum(edges.sources, edges.targets)
    halves = (np.flatnonzero(compare(edges.sources, edges.targets)) for compare in (np.less, np.greater))
    up, down = (half[np.lexsort([key[half] for key in (*weights, high, low)])] for half in halves)
    named = [("edge_index", low), ("edge_index", high), *(("edge_weight", values) for values in weights)]
    for name, values in [*named, *edges.edge_columns.items()]:
        if not np.array_equal(values[up], values[down], equal_nan=values.dtype.kind in "fcmM"):
            return name
    return None


def from_pyg(data: Any, directed: bool | None) -> Graph:
    pyg = require("torch_geometric.data", "pyg")
    if isinstance(data, pyg.HeteroData):
        if directed is False:
            raise InputError("a HeteroData makes a directed graph; call to_undirected() on the result")
        from .pyg_typed import from_pyg as from_typed

        return from_typed(data)
    if not isinstance(data, pyg.Data):
        hint = "; pass one of its graphs, such as dataset[0]" * isinstance(data, pyg.Dataset)
        raise InputError(f"expected a PyG Data, not {type(data).__name__}{hint}")
    attributes = dict(data.items())
    was_directed, origins = _take_note(attributes)
    if isinstance(data, pyg.Batch):
        attributes = {key: _joined(value) for key, value in attributes.items()}
    _unpack_adjacency(attributes)
    attributes = {key: _plain(value, key) for key, value in attributes.items()}
    ends = _ends(attributes)
    size, arcs = _size(attributes, ends), ends.shape[1]
    edges = EdgeList(
        _take_ids(attributes, size), ends[0].copy(), ends[1].copy(), _take_weights(attributes, arcs)
    )
    edges.vertex_columns, edges.edge_columns = _sort_columns(attributes, origins, {VERTEX: size, EDGE: arcs})
    if was_directed if directed is None else directed:
        return edges.build()
    if (unpaired := _asymmetry(edges)) is None:
        return edges.build(Record("undirected", counts={"merged_edges": edges.keep_one_direction()}))
    if directed is not None:
        raise InputError(
            f"an undirected graph has each edge both ways, but {unpaired} is not symmetric; to merge the "
            "two directions, convert it as directed and call to_undirected()"
        )
    return edges.build()
