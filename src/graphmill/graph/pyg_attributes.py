"""The attributes of a PyG store as arrays, and back, for graphs with and without types."""

import copy
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..runtime.arrays import Array
from ..runtime.checks import whole_number
from ..runtime.extras import require
from ..runtime.memory import require_memory
from ..runtime.phases import notice
from .build import require_room
from .graph import Graph
from .ids import Ids, id_column
from .origin import Origin

ONE_FOR_EACH_VERTEX = ("x", "pos", "ids", "batch", "n_id")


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


def row_count(value: Any) -> int | None:
    if isinstance(value, list | tuple):
        return len(value)
    return len(value) if isinstance(value, np.ndarray) and value.ndim else None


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
        named = (key for key in attributes if key in ONE_FOR_EACH_VERTEX or key.startswith("node_"))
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
