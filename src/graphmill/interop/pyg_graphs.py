"""Graphs to and from PyTorch Geometric's `Data`.

A `Data` does not say whether it is directed, nor whether an attribute belongs to vertices or to edges.
`to_pyg` writes both into the text attribute `graphmill`. Without that, the arcs and the names decide.
"""

import copy
import itertools
import json
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..graph.build import EdgeList, require_room
from ..graph.columns import USUAL_MASKS, checked_columns, checked_weights, differing
from ..graph.edge_order import InputRows
from ..graph.graph import Graph
from ..graph.ids import Ids, id_column
from ..graph.origin import Origin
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
        rows = np.arange(len(self))[as_array(index, "the index")]
        return _Texts(map(super().__getitem__, rows.tolist()))

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)  # so that a saved Data loads without graphmill


def has_no_tensor(values: Array) -> bool:
    """PyTorch has no type for text or dates."""
    return values.dtype.kind not in "biufc"


def as_tensor(values: Array) -> Any:
    """A copy, since a graph's arrays must not change. PyTorch has no text and no dates."""
    if values.dtype == object:
        return _Texts(values.tolist())
    try:
        return require("torch", "pyg").from_numpy(values.copy())
    except TypeError:
        return values.copy()


class Others(NamedTuple):
    """Attributes that are not one for each vertex or edge, such as a whole graph's label, by their store."""

    stores: dict[Any, dict[str, Any]]
    ids: Ids  # of the graph that they came with

    def of(self, store: Any, graph: Graph) -> dict[str, Any]:
        others = self.stores.get(store, {})
        if others and graph.id_index is not self.ids and not np.array_equal(graph.ids, self.ids.values):
            for key, value in others.items():
                if isinstance(value, np.ndarray) and value.dtype.kind in "iu" and value.size > 1:
                    owner = "data" if store is None else f"data[{store!r}]"
                    raise InputError(
                        f"the attribute {key} may count vertices, which have changed since from_pyg; "
                        f"delete it from the Data first, with `del {owner}.{key}`"
                    )
        return {key: as_tensor(one) if isinstance(one, np.ndarray) else one for key, one in others.items()}


def origin_with(stores: dict[Any, dict[str, Any]], ids: Ids) -> Origin:
    return Origin(pyg=Others(copy.deepcopy(stores), ids))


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


def as_array(value: Any, key: str) -> Any:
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


def row_count(value: Any) -> int | None:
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


def unpack_adjacency(attributes: dict[str, Any]) -> None:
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


def take_ends(attributes: dict[str, Any]) -> Array:
    ends = np.asarray(attributes.pop("edge_index", np.empty((2, 0), np.int64)))
    if ends.ndim != 2 or len(ends) != 2 or (ends.size and ends.dtype.kind not in "iu"):
        raise InputError(f"edge_index must be integers of shape (2, edges), not {ends.dtype} of {ends.shape}")
    return ends.astype(np.int64, copy=False)


def take_size(attributes: dict[str, Any], ends: Array, arcs: int | None = None) -> int:
    size = attributes.pop("num_nodes", None)
    if size is None:
        named = (key for key in attributes if key in _ONE_FOR_EACH_VERTEX or key.startswith("node_"))
        size = next((rows for key in named if (rows := row_count(attributes[key])) is not None), None)
    if size is None:  # PyG's own rule, unless an attribute tells of more vertices
        size = int(ends.max(initial=-1)) + 1
        for key, value in attributes.items():
            rows = row_count(value) or 0
            is_for_edges = rows == arcs or "edge" in key or "index" in key
            if rows > size and not is_for_edges:
                raise InputError(
                    f"the edges reach {size:,} vertices, but {key} has {rows:,} rows; set num_nodes"
                )
    size = whole_number("num_nodes", size[()] if isinstance(size, np.ndarray) else size, 0)
    require_room(size, 0)
    if len(outside := ends[(ends < 0) | (ends >= size)]):
        raise InputError(f"edge_index has the vertex {outside[0]}, but there are {size} vertices")
    return size


def take_ids(attributes: dict[str, Any], size: int) -> Ids:
    if row_count(attributes.get("ids")) != size:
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
        from .pyg_typed import from_pyg as from_typed

        return from_typed(data)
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
