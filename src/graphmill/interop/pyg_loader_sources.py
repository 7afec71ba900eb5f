"""Where a PyG batch gets its attributes: from PyG's own data, or from a graph's columns.

A key is a vertex type or an edge type, or None if there are no types. Rows count within the key.
"""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from ..errors import InputError
from ..graph.graph import Graph
from ..graph.hetero import HeteroGraph
from ..graph.mapped import take_rows
from ..graph.pyg_attributes import as_tensor
from ..preprocess.sample.common.base import Sampling
from ..runtime.arrays import Array
from ..runtime.extras import require


class AttributeSource(Protocol):
    graph: Graph

    def blank(self) -> Any:
        """A Data or a HeteroData, with what belongs to no vertex or edge."""

    def edge_rows(self, edges: Array) -> Array:
        """For indices into `graph.edges()`."""

    def vertex_attributes(self, key: Any, rows: Array) -> dict[str, Any]: ...

    def edge_attributes(self, key: Any, rows: Array | None) -> dict[str, Any]:
        """Without `rows` the edges are not the graph's, and each attribute is None."""


def _typed_edge_rows(graph: HeteroGraph, edges: Array) -> Array:
    columns = graph.held_edge_columns
    return (edges if columns.rows is None else columns.rows[edges]) - columns.starts[
        graph.type_of_edge[edges]
    ]


def _shared(values: Array) -> Any:
    try:
        return require("torch", "pyg").from_numpy(values)
    except TypeError:
        return as_tensor(values)


class GraphAttributes:
    """Columns are read a batch's rows at a time, so those in a store stay there."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def blank(self) -> Any:
        pyg = require("torch_geometric.data", "pyg")
        return pyg.HeteroData() if isinstance(self.graph, HeteroGraph) else pyg.Data()

    def edge_rows(self, edges: Array) -> Array:
        return _typed_edge_rows(self.graph, edges) if isinstance(self.graph, HeteroGraph) else edges

    def _rows_of(self, columns: Any, key: Any, rows: Array) -> dict[str, Any]:
        table: Mapping[str, Array] = columns if key is None else columns.tables[key]
        masks = () if key is None else columns.roles.get(key, {}).get("masks", ())
        parts = {name: take_rows(column, rows) for name, column in table.items()}
        return {name: _shared(part != 0 if name in masks else part) for name, part in parts.items()}

    def vertex_attributes(self, key: Any, rows: Array) -> dict[str, Any]:
        graph = self.graph
        ids = graph.ids_of(key) if isinstance(graph, HeteroGraph) else graph.ids
        return {"ids": _shared(ids[rows])} | self._rows_of(graph.held_vertex_columns, key, rows)

    def edge_attributes(self, key: Any, rows: Array | None) -> dict[str, Any]:
        graph = self.graph
        if rows is None:
            return {}
        attributes = self._rows_of(graph.held_edge_columns, key, rows)
        if key is None:  # a Data has one set of names, and `to_pyg` settles a clash so
            attributes = {
                f"edge_{name}" if name in graph.vertex_columns else name: one
                for name, one in attributes.items()
            }
        if graph.weights is not None:
            edges = graph.relation_edges(key)[rows] if isinstance(graph, HeteroGraph) else rows
            attributes["edge_weight"] = _shared(graph.weights[edges].astype(np.float32))
        return attributes


def _vertex_names(store: Any) -> list[str]:
    return [name for name in store if name not in ("num_nodes", "edge_index") and store.is_node_attr(name)]


def _edge_names(store: Any) -> list[str]:
    return [name for name in store if name != "edge_index" and store.is_edge_attr(name)]


class DataAttributes:
    """Only the edges are copied. As in PyG, other attributes may be added or removed later."""

    def __init__(self, data: Any, step: Sampling) -> None:
        pyg = require("torch_geometric.data", "pyg")
        if not isinstance(data, pyg.Data | pyg.HeteroData):
            hint = "; pass one of its graphs, such as dataset[0]" if isinstance(data, pyg.Dataset) else ""
            raise InputError(f"expected a Data, a HeteroData or a Graph, not {type(data).__name__}{hint}")
        self._data, is_typed, read = data, isinstance(data, pyg.HeteroData), _read_by(step)
        self._vertices = dict(data.node_items()) if is_typed else {None: data._store}
        self._edges = dict(data.edge_items()) if is_typed else {None: data._store}
        bare = pyg.HeteroData() if is_typed else pyg.Data()
        for key, store in self._edges.items():
            if "edge_index" not in store:
                raise InputError(f"{':'.join(key or ['the Data'])} needs its edges as edge_index")
            names = ["edge_index", *(name for name in _edge_names(store) if name in read)]
            (bare[key] if key else bare).update({name: store[name] for name in names})
        for key, store in self._vertices.items():
            own = {name: store[name] for name in _vertex_names(store) if name in read}
            (bare[key] if key else bare).update(own | {"num_nodes": store.num_nodes})
        if not is_typed:
            bare["edge_row"] = np.arange(np.shape(data.edge_index)[-1])
        self.graph = Graph.from_pyg(bare) if is_typed else Graph.from_pyg(bare, directed=True)

    def blank(self) -> Any:
        pyg = require("torch_geometric.data", "pyg")
        if isinstance(self._data, pyg.Batch):  # whose `batch_size` would count its graphs, and not the seeds
            kind = pyg.HeteroData if isinstance(self._data, pyg.HeteroData) else pyg.Data
            return kind.from_dict(self._data.to_dict())
        return self._data.__copy__()

    def edge_rows(self, edges: Array) -> Array:
        if isinstance(self.graph, HeteroGraph):
            return _typed_edge_rows(self.graph, edges)
        return self.graph.edge_columns["edge_row"][edges]

    def _sliced(self, store: Any, name: str, rows: Array) -> Any:
        value, torch = store[name], require("torch", "pyg")
        if isinstance(value, list | tuple):
            return [value[row] for row in rows.tolist()]
        axis = self._data.__cat_dim__(name, value, store)
        if isinstance(value, np.ndarray):
            return _shared(take_rows(value, rows) if axis == 0 else value.take(rows, axis))
        index = torch.from_numpy(rows.astype(np.int64, copy=False))
        if not isinstance(value, torch.Tensor):
            return value[index]
        return value.index_select(axis if isinstance(axis, int) else 0, index.to(value.device))

    def vertex_attributes(self, key: Any, rows: Array) -> dict[str, Any]:
        store = self._vertices.get(key, {})
        return {name: self._sliced(store, name, rows) for name in _vertex_names(store)}

    def edge_attributes(self, key: Any, rows: Array | None) -> dict[str, Any]:
        store = self._edges.get(key, {})
        return {
            name: None if rows is None else self._sliced(store, name, rows) for name in _edge_names(store)
        }


def _read_by(step: Sampling) -> list[str]:
    """The attributes that a sampler itself looks at."""
    return ["x"] if step.method == "asgcn" else list(filter(None, [step.parameters.get("times")]))
